"""`perfwright block predict`, with the shipped models."""

import csv
import io
import subprocess

import pytest

CPUS = ["haswell", "skylake", "ivybridge", "zen5"]
CHAIN = "dependence_chain"


@pytest.fixture
def predict(perfwright):
    """Returns the blocks that are predicted for the arguments."""

    def run(*arguments, cpu="skylake", **options):
        command = ["block", "predict", "--cpu", cpu, "--json", *arguments]
        return perfwright.json(*command, **options)["blocks"]

    return run


def hex_of(block):
    return "".join(instruction["hex"] for instruction in block["instructions"])


def mnemonics(block):
    return [instruction["text"].split()[0] for instruction in block["instructions"]]


@pytest.mark.parametrize("cpu", CPUS)
def test_latencies_from_the_manuals(predict, cpu):
    multiply = predict("--hex", "480fafc34883c101", cpu=cpu)[0]
    assert multiply["predicted_cycles"] == pytest.approx(3, rel=0.15)
    assert multiply["instructions"][0]["on_chain"]
    assert multiply["instructions"][0]["cycles"] > 2.5
    long_chain = predict("--hex", "480fafc34801c8" * 150, cpu=cpu)[0]
    assert long_chain["predicted_cycles"] == pytest.approx(600, rel=0.3)


def test_output_for_people(perfwright):
    output = perfwright("block", "predict", "-c", "Haswell", "--hex", "0x48 0F AF C3").stdout
    assert "cycles an iteration on haswell, 1 instruction\n" in output
    assert "100%        0  imul %rbx, %rax  chain" in output
    arguments = ["block", "predict", "-c", "haswell", "--syntax", "intel", "--hex", "480fafc3"]
    assert "imul rax, rbx" in perfwright(*arguments).stdout


def test_five_pops(predict):
    cycles = predict("--hex", "5b5d415c415d415e")[0]["predicted_cycles"]
    assert cycles == pytest.approx(2.5, rel=0.15)


@pytest.mark.parametrize(
    "source, code",
    [
        ("movsx rax, r10d", "4963c2"),
        ("mov eax, [rcx + 4*rax] ; a comment", "8b0481"),
        ("inc rax; inc rcx", "48ffc048ffc1"),
        ("; inc rcx\ninc rax", "48ffc0"),
        ("inc rax // a comment", "48ffc0"),
        ("vmovups [rdi]{k1}, zmm0", "62f17c491107"),
        ("vmovups %zmm0, (%rdi){%k1}", "62f17c491107"),
        ("movl %fs:sym@TPOFF, %eax", "648b0425"),
        ("mov rax, qword ptr fs:sym@TPOFF", "64488b0425"),
        ("vaddsd .LC0(%rip), %xmm0, %xmm0", "c5fb5805"),
        ("48 01 d8\n48ffc1\n", "4801d848ffc1"),
        ("negq %rax\n.data\n.byte 0 # \0\n.text\n", "48f7d8"),
        (".intel_syntax noprefix\nadd rax, rbx", "4801d8"),
        (".loc 1 7 3\n.cfi_offset 6, -16\nnegq %rax\n.addrsig", "48f7d8"),
        ("\ufeffaddq\u00a0%rbx, %rax\r\n", "4801d8"),
    ],
)
def test_assembly_that_broke_other_analysers(predict, source, code):
    (block,) = predict("-", input=source, encoding="utf-8")
    assert hex_of(block).startswith(code)
    assert 0.2 < block["predicted_cycles"] < 6


def test_unlinked_globals_stay_apart(predict):
    listing = "movl a(%rip), %eax\nimull %eax, %eax\nmovl %eax, {}(%rip)\n"
    (same,) = predict("-", input=listing.format("a"))
    (different,) = predict("-", input=listing.format("b"))
    assert same["instructions"][1]["on_chain"]
    assert not different["instructions"][1]["on_chain"]


def test_markers(predict):
    listing = """
        nop
        # LLVM-MCA-BEGIN outer
        incq %rax
        # LLVM-MCA-BEGIN inner
        decq %rbx
        # LLVM-MCA-END outer
        negq %rcx  # LLVM-MCA-END inner
        movl $111, %ebx
        .byte 100, 103, 144
        notq %rdx
        movl $222, %ebx
        .byte 100, 103, 144
    """
    found = [(block["name"], mnemonics(block)) for block in predict("-", input=listing)]
    assert found == [("outer", ["inc", "dec"]), ("inner", ["dec", "neg"]), (None, ["not"])]


def test_markers_that_stop_vectorisation(perfwright, predict, compiled):
    assert "remove them" in perfwright("block", "predict", compiled / "att.s").stdout
    assert not predict(compiled / "vector.o", "marked")[0]["vectorized"]
    loop = predict(compiled / "vector.o", "scale")[0]
    assert (loop["vectorized"], loop["vector_bits"]) == (True, 256)


@pytest.mark.parametrize(
    "name", ["att.s", "intel.s", "loops.o", "program", "libloops.a", "libloops.so"]
)
def test_innermost_loop_of_a_function(predict, compiled, name):
    (loop,) = predict(compiled / name, "--function", "multiply")
    assert loop["name"] == "multiply" and loop["loop"] and not loop["vectorized"]
    assert {"mulsd", "addsd"} < set(mnemonics(loop)) and len(mnemonics(loop)) < 9
    assert loop["predicted_cycles"] == pytest.approx(4, rel=0.15)


def test_binary_without_markers_or_symbols(perfwright, predict, compiled):
    loops = {loop["name"]: loop for loop in predict(compiled / "program")}
    assert {"scale", "multiply", "marked"} <= set(loops)
    inner = loops["multiply"]
    inside = f"{inner['instructions'][2]['address']:x}"
    assert hex_of(predict(compiled / "stripped", "--address", inside)[0]) == hex_of(inner)
    (outer,) = predict(compiled / "stripped", "--address", f"{inner['address'] - 1:#x}")
    assert hex_of(inner) in hex_of(outer) and outer["branches"]
    assert outer["inner_loops"] and outer["high_cycles"] is None and not inner["inner_loops"]
    (straight,) = predict(compiled / "program", "straight")
    assert not straight["loop"]
    arguments = [compiled / "program", "--address", f"{straight['address']:x}"]
    assert "is in no loop" in perfwright.error("block", "predict", *arguments)


def test_a_jump_back_from_cold_code_is_no_loop(predict):
    listing = "jz 2f\n1: incq %rax\nret\n2: decq %rax\njmp 1b\n"
    assert not predict("-", input=listing)[0]["loop"]
    (loop,) = predict("-", input="1: decq %rcx\njnz 1b\n", cpu="zen5")
    assert loop["loop"] and loop["predicted_cycles"] >= 1


@pytest.mark.parametrize("end", ["decq %rcx; jnz 1b", "ret"])
def test_the_two_sides_of_a_branch_are_not_added_up(predict, end):
    sides = "divsd %xmm1, %xmm0; jmp 3f\n2: mulsd %xmm1, %xmm0; addsd %xmm1, %xmm0; incq %rdx"
    (code,) = predict("-", input=f"1: testl %eax, %eax; jz 2f\n{sides}\n3: {end}\n")
    assert mnemonics(code)[:5] == ["test", "jz", "mulsd", "addsd", "inc"] and code["branches"]
    assert code["low_cycles"] < 8 < code["high_cycles"] < 12


def test_a_loop_with_a_call_has_no_interval_and_no_bottleneck(perfwright, predict):
    listing = "1: call work; addsd %xmm1, %xmm0; decq %rbx; jnz 1b\n"
    (loop,) = predict("-", input=listing)
    assert [loop[key] for key in ("low_cycles", "high_cycles", "bottleneck")] == [None] * 3
    text = perfwright("block", "predict", "--cpu", "skylake", "-", input=listing).stdout
    assert "without its calls" in text and "very probably" not in text


def test_a_function_in_cpp(predict, tmp_path):
    source = "namespace math { long sum(long *p, long n) { long s = 1; while (n--) s *= *p++; return s; } }"  # noqa: E501
    command = ["g++", "-O1", "-xc++", "-c", "-", "-o", tmp_path / "sum.o"]
    subprocess.run(command, input=source, text=True, check=True)
    assert predict("sum.o", "math::sum")[0]["name"] == "math::sum"
    assert predict("sum.o", "sum")[0]["name"] == "math::sum"


def test_a_function_in_fortran(predict):
    listing = '__grid_MOD_smooth: incq %rax; ret\n.section .text.b, "ax"\nplain_: decq %rax; ret\n'
    assert mnemonics(predict("-", "Smooth", input=listing)[0])[0] == "inc"
    assert mnemonics(predict("-", "plain", input=listing)[0])[0] == "dec"


def test_independent_divisions_wait_for_the_divider(perfwright, predict):
    (block,) = predict("-", input="vdivsd %xmm1, %xmm2, %xmm0; vdivpd %ymm1, %ymm2, %ymm3; nop")
    assert [each["cycles"] for each in block["instructions"]] == [4, 4, 0]
    (row,) = predict("--batch", "-", input=f"hex\n{hex_of(block)}\n")
    assert row["predicted_cycles"] == block["predicted_cycles"] == 8


@pytest.mark.parametrize("cpu", ["skylake", "haswell", "zen5"])
@pytest.mark.parametrize(
    "code, latency",
    [("480fafc0", 3), ("4801d8", 1), ("488b00", 4), ("c4e2f1b9c2", 4)],
    ids=["imul", "add", "load", "fma"],
)
def test_no_chain_beats_its_latency(perfwright, cpu, code, latency):
    command = ["block", "predict", "--json", "--cpu", cpu]
    table = f"hex\n{code * 30}\n{code * 200}\n"
    short, long = perfwright.json(*command, "--batch", "-", input=table)["blocks"]
    assert short["predicted_cycles"] >= 30 * latency
    assert long["predicted_cycles"] >= 200 * latency
    (block,) = perfwright.json(*command, "--hex", code * 200)["blocks"]
    assert block["predicted_cycles"] == pytest.approx(long["predicted_cycles"], rel=1e-4)
    parts = sum(each["cycles"] for each in block["instructions"])
    assert parts == pytest.approx(block["predicted_cycles"], rel=1e-3)


def test_unseen_instructions_get_a_warning(perfwright):
    masked_store = ["block", "predict", "--cpu", "ivybridge", "--hex", "62f17c491107"]
    result = perfwright(*masked_store)
    assert "never saw" in result.stderr and "vmovups" in result.stderr
    assert "never seen" in result.stdout
    assert perfwright("block", "predict", "--cpu", "ivybridge", "--hex", "4801d8").stderr == ""


@pytest.mark.parametrize(
    "loop, measured, resource",
    [
        ("62f17d486f048662f17c48280c824883c010c5f890d162f27d4aa20c8139c77fdf", 17.2, "stores"),
        ("62f1fd485104c662f1fd482904c24883c00839c77fea", 7.55, "divider"),
        ("62f1fd486f144662f1fd486f1c424883c02062f26e4852c339c77fe4", 6.04, CHAIN),
        ("62f17d486f0c86c5f890d162f27d4a92048a62f17c482904814883c01039c77fdf", 20.0, CHAIN),
    ],
    ids=["scatter", "root", "bf16", "gather"],
)
def test_avx512_loops_that_were_timed_on_a_zen5(predict, loop, measured, resource):
    (block,) = predict("--hex", loop, cpu="zen5")
    assert block["predicted_cycles"] == pytest.approx(measured, rel=0.2)
    assert block["low_cycles"] <= measured <= block["high_cycles"]
    assert block["bottleneck"]["resource"] == resource
    (guess,) = predict("--hex", loop, cpu="skylake")
    assert guess["low_cycles"] <= measured <= guess["high_cycles"]


def test_intervals_are_wide_only_where_there_is_doubt(perfwright, predict):
    def width(code):
        (block,) = predict("--hex", code, cpu="zen5")
        assert block["low_cycles"] <= block["predicted_cycles"] <= block["high_cycles"]
        return block["high_cycles"] / block["low_cycles"]

    sine, wide_load_after_narrow_store = "d9fe", "0f1007 8907"
    assert width("480fafc0") < 1.3
    (spin,) = predict("--hex", "f39083c0ff", cpu="zen5")  # a pause, which was timed at 96 cycles
    assert spin["high_cycles"] > 96 and spin["instructions"][0]["unseen"]
    assert width(sine) > 5 and width(wide_load_after_narrow_store) > 2
    command = ["block", "predict", "--cpu", "zen5", "--intervals", "--batch", "-"]
    rows = list(csv.DictReader(io.StringIO(perfwright(*command, input="hex\n90\n06\n").stdout)))
    assert float(rows[0]["low_cycles"]) < float(rows[0]["high_cycles"])
    assert rows[1]["low_cycles"] == rows[1]["high_cycles"] == ""


@pytest.mark.parametrize(
    "code, measured",
    [
        (
            "0f180e0f184e3f4801cec4c27d19004983c008c5fe124d00c5fe165500c4e27db8e1c4e27db8eac5"
            "fe124d20c5fe165520c4e27db8f1c4e27db8fa4883c54048ffc8",
            9.0,
        ),
        (
            "0f2846100f2856200f285e300f2866400f286e500f28f5660f3a0fec0d660f3a0fe30d660f3a0fda"
            "0d660f3a0fd00d660f3a0fc10d0f28ce0f2b47100f2b57200f2b5f300f2b67400f2b6f504883c750"
            "4883c6504839f9",
            18.4,
        ),
        ("4863c348c1e0044c01e839ddf30f6f00660fd4c10f11008d4301410f4ec789c34439f0", 3.0),
        ("0f1226660f16660866410f54e7660f58c44801d648ffcf", 2.0),
    ],
    ids=["prefetches", "streaming stores", "cmov", "halves"],
)
def test_intervals_hold_what_the_timeline_cannot_foresee(predict, code, measured):
    (block,) = predict("--hex", code, cpu="zen5")
    assert block["low_cycles"] <= measured <= block["high_cycles"]


def test_slow_arithmetic_is_not_blamed_on_its_load(predict):
    conflicts = "62f27d48c40486 4883c010 39c7 7ff1"
    assert predict("--hex", conflicts, cpu="zen5")[0]["bottleneck"]["resource"] == "vector_units"


def test_rip_relative_operands_are_ordinary(perfwright, predict):
    off_rip, off_rbx = "f20f100500100000", "f20f108300100000"
    assert perfwright("block", "predict", "--cpu", "skylake", "--hex", off_rip).stderr == ""
    cycles = [predict("--hex", code)[0]["predicted_cycles"] for code in (off_rip, off_rbx)]
    assert cycles[0] == pytest.approx(cycles[1], rel=0.1)


def test_damaged_weights_for_several_cpus(perfwright, source_dir, tmp_path):
    (tmp_path / "cut.pwb").write_bytes((source_dir / "data/weights/intel.pwb").read_bytes()[:5000])
    assert "damaged" in perfwright.error("block", "predict", "--cpu", "cut.pwb", "--hex", "90")


def test_warning_when_no_model_matches(perfwright):
    result = perfwright("block", "predict", "--hex", "4801d8")
    models = perfwright.json("block", "models", "--json")["models"]
    assert set(CPUS) == {model["name"] for model in models}
    has_match = any(model["matches_host"] for model in models)
    assert ("no model matches this CPU" in result.stderr) != has_match


def test_batch_goes_on_after_bad_rows(perfwright, predict, tmp_path):
    (tmp_path / "blocks.csv").write_text(
        'id,hex,predicted_cycles\n"a,b",480fafc3,9\n=1+1,9006,9\nc,zz,9\nd,,9\ne,48,9\nf,90,9\n'
    )
    result = perfwright("block", "predict", "--cpu", "skylake", "--batch", "blocks.csv")
    rows = list(csv.reader(io.StringIO(result.stdout)))
    assert rows[0] == ["id", "hex", "predicted_cycles"]
    assert [row[0] for row in rows[1:3]] == ["a,b", "'=1+1"]
    assert [bool(row[2]) for row in rows[1:]] == [True, False, False, False, False, True]
    assert float(rows[1][2]) == predict("--hex", "480fafc3")[0]["predicted_cycles"]
    assert "blocks.csv:3: offset 1: cannot decode 06" in result.stderr
    assert "blocks.csv:4: offset 0: 'z' is not a hex digit" in result.stderr
    assert "blocks.csv:5: the block has no instructions" in result.stderr
    assert "blocks.csv:6: offset 0" in result.stderr


@pytest.mark.parametrize(
    "arguments, listing, message",
    [
        (["--hex", "4801d806"], "", "offset 3: cannot decode 06"),
        (["--hex", "4801d"], "", "offset 2: the byte has only one hex digit"),
        (["--cpu", "skylaek", "--hex", "90"], "", "did you mean 'skylake'"),
        (["missing.s"], "", "missing.s"),
        (["-"], "nop\nfrobnicate %rax\n", "standard input:2: Error: no such instruction"),
        (["-"], "nop\n# LLVM-MCA-END\n", "standard input:2: this marker ends a region"),
        (["-"], "# LLVM-MCA-BEGIN\n# LLVM-MCA-END\nnop\n", ":1: the marked region holds no"),
        (["-"], "# nothing\n", "no instructions"),
        (["-", "mian"], "main: nop\n", "did you mean 'main'"),
    ],
)
def test_errors(perfwright, tmp_path, arguments, listing, message):
    assert message in perfwright.error("block", "predict", "-o", "out", *arguments, input=listing)
    assert not (tmp_path / "out").exists()


def test_wrong_usage_and_damaged_binaries(perfwright, compiled, tmp_path):
    assert "give one of" in perfwright.error("block", "predict", status=2)
    (tmp_path / "cut").write_bytes((compiled / "program").read_bytes()[:3000])
    assert "cut: " in perfwright.error("block", "predict", "cut", "multiply")


@pytest.mark.parametrize(
    "body, resource",
    [
        ("vaddpd (%rdi), %ymm0, %ymm0", "dependence_chain"),
        ("\n".join(f"vfmadd231pd %ymm14, %ymm15, %ymm{i}" for i in range(12)), "fma_units"),
        ("vdivpd %ymm1, %ymm2, %ymm3", "divider"),
        ("\n".join(f"vmovupd {32 * i}(%rdi), %ymm{i}" for i in range(8)), "loads"),
        ("\n".join(f"vmovupd %ymm0, {32 * i}(%rdi)" for i in range(8)), "stores"),
        ("nop\n" * 30, "front_end"),
    ],
    ids=lambda value: value[:9],
)
@pytest.mark.parametrize("cpu", ["skylake", "zen5"])
def test_the_bottleneck_is_named_with_its_gain(perfwright, tmp_path, cpu, body, resource):
    (tmp_path / "loop.s").write_text(f"top:\n{body}\ndec %rcx\njnz top\n")
    command = ["block", "predict", "--cpu", cpu, tmp_path / "loop.s"]
    bottleneck = perfwright.json(*command, "--json")["blocks"][0]["bottleneck"]
    assert bottleneck["resource"] == resource and bottleneck["gain"] >= 1.4
    assert "Removing it would gain" in " ".join(perfwright(*command).stdout.split())


@pytest.mark.parametrize("flags", [[], ["-c"], ["-c", "-ffunction-sections"]])
def test_an_inlined_function_is_found_by_name(perfwright, tmp_path, flags):
    source = tmp_path / "inlined.c"
    source.write_text(
        "static inline float twice(float v) { return v * v; }\n"
        "static inline void square(int n, float *x) { while (n--) x[n] = twice(x[n]); }\n"
        "float x[99];\n"
        "int main(int n) { square(n, x); for (int i = 0; i < n; i++) x[i] /= n; }\n"
    )
    subprocess.run(["cc", "-O2", "-g", *flags, source, "-o", tmp_path / "app"], check=True)
    for name, is_loop in (("square", True), ("twice", False)):
        [block] = perfwright.json("block", "predict", tmp_path / "app", name, "--json")["blocks"]
        text = " ".join(each["text"] for each in block["instructions"])
        assert (block["name"], block["loop"]) == (name, is_loop)
        assert "mulss" in text and "div" not in text


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_a_missing_function_is_blamed_on_debug_data_only_if_there_is_none(
    perfwright, tmp_path, debug
):
    (tmp_path / "app.c").write_text("int main(void) { return 0; }")
    subprocess.run(["cc", "-c", debug, "app.c"], cwd=tmp_path, check=True)
    message = perfwright("block", "predict", tmp_path / "app.o", "transpose", status=1).stderr
    assert "no function 'transpose'" in message and "-g" not in message.replace(str(tmp_path), "")
    assert ("debug data" in message) == (debug == "-g0")
