"""`report --by loop` and `--by instruction`, on programs that are really built and recorded."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

INPUTS = Path(__file__).parent / "inputs"


def line_of(name, mark):
    lines = (INPUTS / name).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if mark in line)


def build(folder, *flags):
    subprocess.run(
        ["cc", "-O2", "-g", *flags, INPUTS / "nests.c", "-o", folder / "app"], check=True
    )


def loops_of(perfwright, run="app.pwr"):
    return perfwright.json("report", run, "--by", "loop", "--json")["rows"]


def recorded(perfwright, mode, *options):
    build(perfwright.folder)
    perfwright("record", "-o", "app.pwr", *options, "--", "./app", mode)
    return loops_of(perfwright)


@pytest.mark.parametrize("compiler", ["cc", "clang"])
def test_an_innermost_loop_starts_at_its_do(perfwright, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"there is no {compiler}")
    (perfwright.folder / "a.c").write_text(
        """volatile int n = 20000000, sink;
        int main(void) {
            do {
                sink = 1;
            } while (--n);
        }"""
    )
    subprocess.run([compiler, "-O2", "-g", "a.c", "-o", "app"], cwd=perfwright.folder, check=True)
    perfwright("record", "--freq", "10000", "-o", "app.pwr", "--", "./app")
    rows = [row for row in loops_of(perfwright) if row["name"] == "main"]
    assert {(row["line"], row["last_line"]) for row in rows} == {(3, 5)}


def test_a_loop_that_is_steered_from_its_end_covers_the_loops_inside(perfwright):
    (perfwright.folder / "a.c").write_text(
        """volatile int rounds = 3000, n = 9000, sink;
        int main(void) {
            do {
                for (int i = 0; i < n; i++)
                    sink = i;
            } while (--rounds);
        }"""
    )
    subprocess.run(["cc", "-O2", "-g", "a.c", "-o", "app"], cwd=perfwright.folder, check=True)
    perfwright("record", "--freq", "10000", "-o", "app.pwr", "--", "./app")
    rows = [row for row in loops_of(perfwright) if row["name"] == "main"]
    assert {(row["line"], row["last_line"]) for row in rows if not row["depth"]} == {(3, 6)}


def test_a_nest_has_its_lines_shares_and_trips(perfwright):
    rows = recorded(perfwright, "nest")
    inner, outer = [row for row in rows if row["name"] == "nest"]
    assert (inner["line"], inner["depth"]) == (line_of("nests.c", "/* columns */"), 1)
    assert (outer["line"], inner["parent"]) == (line_of("nests.c", "/* rows */"), outer["address"])
    assert outer["total"] == pytest.approx(outer["self"] + inner["total"])
    assert (inner["trips"], outer["trips"]) == pytest.approx((998, 40), rel=0.1)
    assert (inner["limit"], inner["vector_bits"]) == ("divider", 0)
    roofline = inner["roofline"]
    assert 0 < roofline["flops_per_cycle"] < roofline["roof"] <= roofline["peak"]
    calling = max(row["total"] for row in rows if row["name"] == "main")
    assert calling >= outer["total"]


@pytest.mark.parametrize(
    "compiler, name",
    [
        ("g++ -O2", "inlined.cpp"),
        ("clang++ -O2", "inlined.cpp"),
        ("gfortran -O2", "inlined.f90"),
        ("rustc -O", "inlined.rs"),
    ],
)
def test_loops_are_found_through_inlining(perfwright, compiler, name):
    if not shutil.which(compiler.split()[0]):
        pytest.skip(f"there is no {compiler}")
    command = [*compiler.split(), "-g", INPUTS / name, "-o", "app"]
    subprocess.run(command, cwd=perfwright.folder, check=True)
    perfwright("record", "-o", "app.pwr", "--", "./app")
    places = {(Path(row["file"]).name, row["line"]) for row in loops_of(perfwright)[:2]}
    assert places == {(name, line_of(name, mark)) for mark in (" first", " second")}


@pytest.mark.parametrize(
    "mode, kind", [("chain", "chain"), ("branches", "branches"), ("scattered", "memory")]
)
def test_the_limit_is_named(perfwright, mode, kind):
    [loop] = [row for row in recorded(perfwright, mode) if row["emitted_in"] == mode]
    assert loop["limit_kind"] == kind, loop["evidence"]


def test_a_predictable_branch_is_not_blamed(perfwright):
    assert recorded(perfwright, "sorted")[0]["limit_kind"] in (None, "unit")


def test_a_loop_around_a_jump_table_is_found(perfwright):
    first = recorded(perfwright, "switch")[0]
    assert (first["name"], first["line"]) == ("interpret", line_of("nests.c", "/* switch */"))


def test_recursion_is_counted_once(perfwright):
    rows = recorded(perfwright, "descend")
    whole = perfwright.json("report", "--by", "loop", "--json")["total"]
    assert whole / 2 < max(row["total"] for row in rows if row["name"] == "descend") <= whole


def test_a_few_samples_give_no_verdict(perfwright):
    first = recorded(perfwright, "chain", "--freq", "50")[0]
    assert first["limit"] is None and "too few samples" in first["evidence"]


def test_instructions_have_samples_cycles_and_source(perfwright):
    loop = recorded(perfwright, "chain")[0]
    rows = perfwright.json("report", "--by", "instruction", "--json")["rows"]
    body = [row for row in rows if row["loop"] == loop["address"]]
    assert sum(row["self"] for row in body) == pytest.approx(loop["self"])
    cycles = sum(row["predicted_cycles"] for row in body)
    assert cycles == pytest.approx(loop["predicted_cycles"], abs=0.01)
    assert {row["text"].split()[0] for row in body if row["on_chain"]} == {"mulsd", "addsd"}
    text = perfwright("report", "--by", "instruction", "--function", "horner").stdout
    assert text.index("sum = sum * 0.5 + x[i];") < text.index("* mulsd")


def test_a_run_holds_its_code_and_never_shows_another_builds(perfwright):
    before = recorded(perfwright, "chain")
    shutil.copy(perfwright.folder / "app.pwr", perfwright.folder / "bare.pwr")
    perfwright("results", "bare.pwr", "machine_code", "--remove")  # as the first release saved it
    from_binary = loops_of(perfwright, "bare.pwr")[0]
    assert (from_binary["line"], from_binary["limit"]) == (before[0]["line"], None)

    build(perfwright.folder, "-O1")
    assert loops_of(perfwright) == before
    result = perfwright("report", "bare.pwr", "--by", "instruction")
    assert "has been rebuilt" in result.stderr and "mulsd" not in result.stdout

    perfwright("merge", "app.pwr", "app.pwr", "-o", "same.pwr")
    assert loops_of(perfwright, "same.pwr")[0]["limit"] == "dependence_chain"
    perfwright("record", "-o", "other.pwr", "--", "./app", "chain")
    perfwright("merge", "app.pwr", "other.pwr", "-o", "mixed.pwr")
    assert [row for row in loops_of(perfwright, "mixed.pwr") if row["name"] == "horner"] == []


@pytest.mark.parametrize("key", ["code", "names", "places", "lines", "loops", "accesses"])
def test_damaged_code_does_no_harm(perfwright, key):
    recorded(perfwright, "chain", "--duration", "50ms")
    for text in ("", "9 " * 99, "1e18 " * 24, "ebfe" * 9, "-1 nan x"):
        with closing(sqlite3.connect(perfwright.folder / "app.pwr")) as run, run:
            run.execute("UPDATE results SET value = ? WHERE key = ?", (text, key))
        perfwright("report", "--by", "loop")
        perfwright("report", "--by", "instruction", "--all")


def test_advise_times_the_loop_where_no_model_fits(perfwright, build_dir, tmp_path):
    recorded(perfwright, "chain")
    fits = perfwright.json("report", "--by", "loop", "--json")
    other = "intel.pwb" if fits["cpu"] == "zen5" else "zen5.pwb"
    weights = tmp_path / "prefix/share/perfwright/weights"
    weights.mkdir(parents=True)
    shutil.copy(build_dir / "share/perfwright/weights" / other, weights)
    (tmp_path / "prefix/lib/perfwright").mkdir(parents=True)
    shutil.copy(build_dir / "lib/perfwright/loops.so", tmp_path / "prefix/lib/perfwright")
    (tmp_path / "prefix/bin").mkdir()
    program = shutil.copy(build_dir / "bin/perfwright", tmp_path / "prefix/bin")
    command = [program, "advise", perfwright.folder / "app.pwr", "--json", "--no-save"]
    for _ in range(5):  # on a very busy core a timing is given up
        output = subprocess.run(command, capture_output=True, check=True).stdout
        code = json.loads(output)["findings"][0]["machine_code"]
        if code["timed"]:
            break
    assert code["timed"] and 4 < code["predicted_cycles"] < 12
