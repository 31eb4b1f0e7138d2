"""What `perfwright raise` reads, writes and refuses."""

import json
import re
from importlib import import_module

import pytest

harness = import_module("act.raise.harness")  # The name of the folder is a keyword.

HEAD = (
    b"/* caf\xe9 */\n#define N 40\n"
    b"void f(int n, double *A, double *B, double *C)\n{\n\tint i, j, k;\n\t"
)
NEST = (
    b"for (i = 0; i < n; i++)\n\t\tfor (j = 0; j < N; j++)\n\t\t\tfor (k = 0; k < n; k++)\n"
    b"\t\t\t\tC[i * N + j] += A[i * n + k] * B[k * N + j];"
)
TAIL = b" /* done */\n}"


@pytest.fixture
def source(tmp_path):
    (tmp_path / "a.c").write_bytes(HEAD + NEST + TAIL)
    return tmp_path / "a.c"


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_only_the_nest_changes_and_the_patch_says_the_same(perfwright, source, newline):
    source.write_bytes(source.read_bytes().replace(b"\n", newline))
    perfwright("raise", "a.c", "-o", "out.c")
    raised = (source.parent / "out.c").read_bytes()
    assert raised.startswith(HEAD.replace(b"\n", newline) + b"{")
    assert raised.endswith(b"}" + TAIL.replace(b"\n", newline))
    assert raised.count(b"\n") == raised.count(newline)
    perfwright("raise", "a.c", "--diff", "-o", "a.patch")
    harness.run("patch", "-p1", "--binary", "--fuzz=0", "-i", "a.patch", cwd=source.parent)
    assert source.read_bytes() == raised


def test_a_patch_of_many_nests_applies(perfwright, tmp_path):
    (tmp_path / "a.c").write_text((harness.INPUTS / "styles.c").read_text())
    flags = ["--", f"-I{harness.INPUTS}"]
    whole = perfwright("raise", "a.c", *flags).stdout
    patch = perfwright("raise", "a.c", "--diff", *flags).stdout
    assert "offset" not in harness.run("patch", "-p1", "--fuzz=0", cwd=tmp_path, input=patch)
    assert (tmp_path / "a.c").read_text() == whole


def test_output_builds_with_the_strictest_flags(perfwright, source):
    flags = "-std=c89 -pedantic -Wall -Wextra -Wshadow -Werror -fopenmp -fno-tree-pre -c".split()
    flags += ["-Wnested-externs", "-Werror=redundant-decls", "-Wfloat-equal"]
    assert "reassociated" in perfwright("raise", "a.c", "-o", "out.c", "--", *flags).stderr
    harness.run("cc", *flags, "out.c", cwd=source.parent)


def test_a_file_may_include_cblas_itself(perfwright, source):
    source.write_bytes(b"#include <cblas.h>\n" + source.read_bytes())
    assert perfwright.json("raise", "a.c", "-o", "out.c", "--json")["raised"]
    harness.run("cc", "-Werror", "-c", "out.c", cwd=source.parent)


def test_an_implementation_of_blas_does_not_call_itself(perfwright, source):
    source.write_bytes(source.read_bytes().replace(b"void f", b"void cblas_dgemm"))
    calls = [entry["call"] for entry in perfwright.json("raise", "a.c", "--json")["raised"]]
    assert "cblas_dgemm" not in calls


def test_json_gives_the_kernel_and_the_patch_of_a_line(perfwright, source):
    (entry,) = perfwright.json("raise", "a.c", "--line", 8, "--json")["raised"]
    assert (entry["function"], entry["line"], entry["operation"]) == ("f", 6, "gemm")
    sizes = {"m": "n", "n": "N", "k": "n"}
    assert entry["kernel"] == {
        "kernel": "gemm",
        "dtype": "f64",
        "sizes": sizes,
        "values": {"n": 40},
    }
    assert "+\t\t\tcblas_dgemm(CblasRowMajor" in entry["patch"]
    assert perfwright.json("raise", "a.c", "--line", 2, "--json") == {"raised": [], "left": []}


def test_small_and_huge_sizes_keep_the_loops(perfwright, tmp_path):
    (tmp_path / "a.c").write_text(
        "#include <sys/mman.h>\nlong calls;\n"
        "void cblas_daxpy(int n, double a, const double *x, int dx, double *y, int dy);\n"
        "void f(long n, long step, double *x, double *y) {\n"
        "  for (long i = 0; i < n; i++) y[i] += 2 * x[i * step]; }\n"
        "int main(void) { static double y[200];\n"
        "  double *x = mmap(0, 1L << 43, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);\n"
        "  if (x == MAP_FAILED) return 0;\n"
        "  f(4, 1, x, y); f(200, (1L << 32) + 1, x, y); if (calls) return 1;\n"
        "  f(200, 2, x, y); return calls != 1; }\n"
    )
    perfwright("raise", "a.c", "-o", "out.c")
    (tmp_path / "blas.c").write_text("extern long calls; void cblas_daxpy() { calls++; }")
    harness.run("cc", "out.c", "blas.c", cwd=tmp_path)
    harness.run(tmp_path / "a.out")


def test_strict_reorders_loops_and_calls_nothing(perfwright):
    styles = (harness.INPUTS / "styles.c").read_text()
    report, results = harness.compare(perfwright, styles, "--strict")
    assert harness.operations_of(report, "accumulator") == ["interchange"]
    assert set(results.values()) == {(0, "")}


def test_every_level_prints(perfwright, source):
    printed = perfwright("raise", "a.c", "--print-after", "all").stderr
    passes = dict(re.findall(r"# f, line 6, after (\w+)\n([^#]*)", printed))
    assert "loop (k = 0; k < n; k++)" in passes["parse"]
    assert "for j_ in 0:N" in passes["lift"]
    assert "C(i_, j_) += A(i_, k_) * B(k_, j_) where" in passes["distribute"]
    assert "gemm(i: n, j: N, k: n" in passes["tactics"]
    assert "call cblas_dgemm(" in passes["calls"]
    assert "chains" in perfwright.error("raise", "a.c", "--print-after", "chain", status=2)


def test_flags_come_from_the_compilation_database(perfwright, source):
    folder = source.parent
    (folder / "build").mkdir()
    (folder / "build" / "size.h").write_text("enum { N = SIZE };")
    source.write_bytes(source.read_bytes().replace(b"#define N 40", b"#include <size.h>"))
    command = "gcc -I. -DSIZE=64 -MD -fconserve-stack -o a.o -c ../a.c"
    entry = {"directory": str(folder / "build"), "file": "../a.c", "command": command}
    (folder / "build" / "compile_commands.json").write_text(json.dumps([entry]))
    (raised,) = perfwright.json("raise", "a.c", "-o", "out.c", "--json")["raised"]
    assert raised["kernel"]["values"] == {"n": 64}
    assert (folder / "out.c").exists()


def test_c_that_does_not_compile_gets_diagnostics_and_no_output(perfwright, source):
    source.write_bytes(source.read_bytes().replace(b"int i, j, k", b"int i, j"))
    message = perfwright.error("raise", "a.c", "-o", "out.c")
    assert re.search(r"a\.c:8:\d+: error: .*undeclared", message)
    assert not (source.parent / "out.c").exists()


def test_a_tactic_of_ones_own_needs_no_c(perfwright, source_dir, tmp_path):
    examples = source_dir / "examples" / "raise"
    arguments = ["raise", examples / "layer.c", "--json", "-o", "out.c"]
    assert harness.operations_of(perfwright.json(*arguments), "scale") == []
    report = perfwright.json(*arguments, "--tactics", examples / "scale.tactics")
    assert harness.operations_of(report, "scale") == ["scal"]
    assert "cblas_dscal(count, factor, x, 1);" in (tmp_path / "out.c").read_text()


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "holds no tactic"),
        ("version 2", "bad.tactics:1:10: this release reads version 1"),
        ("tactic t\n  mach y(i) += x(i)", "2:3: unknown clause 'mach'; did you mean 'match'?"),
        ("tactic t\n  match y(i += x(i)", "expected an index"),
        ("tactic t\n  match y(i) += x(i)", "bad.tactics:1: tactic t needs either"),
        ("tactic t\n  match y(i) += alpha * x(i)\n  call f(x, y)", "alpha is matched but not"),
        ("tactic t\n  match y(i) += x(i)\n  call f(x, y, ld(x))", "ld() does not suit x"),
        ("tactic t\n  match y(i) += x(i)\n  like gem", "did you mean"),
        ("tactic t\n  match y(i) += x(i)\n  build x(i) = y(i)", "x is an input"),
    ],
)
def test_bad_tactics_are_explained(perfwright, source, text, message):
    (source.parent / "bad.tactics").write_text(text)
    assert message in perfwright.error("raise", "a.c", "--tactics", "bad.tactics")


def test_mlir_says_which_version_of_the_loops_it_is(perfwright, source):
    text = source.read_bytes().replace(b"int n,", b"int n, int adds,")
    source.write_bytes(text.replace(b"C[i * N", b"if (adds) C[i * N"))
    first_line = perfwright("raise", "a.c", "--target=mlir").stdout.splitlines()[0]
    assert first_line.startswith("// This is the version of the loops for") and "adds" in first_line
