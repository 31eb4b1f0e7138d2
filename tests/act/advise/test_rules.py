"""The rules of `perfwright advise` say only what the evidence supports."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

INPUTS = Path(__file__).parent / "inputs"


@pytest.fixture(scope="module")
def loops(tmp_path_factory):
    program = tmp_path_factory.mktemp("rules") / "loops"
    flags = ["-O2", "-g", "-fno-tree-vectorize"]
    source = shutil.copy(INPUTS / "loops.c", program.parent)
    subprocess.run(["cc", *flags, source, "-o", program], check=True)
    return program


def findings_of(perfwright, *command, options=()):
    perfwright("record", "-o", "app.pwr", *options, "--", *command)
    return perfwright.json("advise", "app.pwr", "--json")["findings"]


def test_a_rule_offers_its_change(perfwright, loops):
    first = findings_of(perfwright, loops, "smooth")[0]
    assert (first["topic"], first["function"]) == ("transformable_loop", "smooth")
    assert "BLAS" not in first["advice"]
    changes = perfwright.json("advise", "--json")["changes"]
    (change,) = [each for each in changes if each["topic"] == "scalar_loop"]
    assert (change["function"], change["flags"]) == ("smooth", "-O3 -march=native")


def test_a_loop_without_a_gain_is_not_called_nothing(perfwright, loops):
    first = findings_of(perfwright, loops, "recur")[0]
    assert (first["topic"], first["predicted_speedup"]) == ("hot_loop", 1)
    text = perfwright("advise").stdout
    assert "waits for the one before" in text and "Nothing" not in text and "BLAS" not in text


@pytest.mark.parametrize("mode, topic", [("smooth", "transformable_loop"), ("churn", "allocation")])
def test_a_usual_gain_is_not_printed_as_a_prediction(perfwright, loops, mode, topic):
    first = findings_of(perfwright, loops, mode, "4")[0]
    assert (first["topic"], first["predicted_speedup"], first["basis"]) == (topic, 1, "none")
    text = perfwright("advise").stdout
    assert "Worth trying" in text and "x faster" not in text and "perfwright optimize" in text


@pytest.mark.parametrize("mode", ["smooth", "churn"])
def test_a_handful_of_samples_gives_no_finding(perfwright, loops, mode):
    assert findings_of(perfwright, loops, mode, options=["--freq", "50"]) == []
    assert perfwright.json("report", "--json")["findings"] == []


def test_tiny_calls_are_not_taken_for_a_large_one(perfwright, loops):
    first = findings_of(perfwright, loops, "tiny")[0]
    assert (first["topic"], first["predicted_speedup"]) == ("raisable_loop", 1)


def test_thin_calls_are_sized_by_their_trip_counts(perfwright, loops):
    first = findings_of(perfwright, loops, "flat")[0]
    sizes = first["operations"][0]["sizes"]
    assert first["sizes_from"] == "samples" and (sizes["m"], sizes["n"]) == (2, 3)
    assert sizes["k"] == pytest.approx(300, rel=0.1)


def test_a_gain_from_guessed_sizes_is_not_printed(perfwright, loops):
    findings_of(perfwright, loops, "flat")
    perfwright("results", "app.pwr", "machine_code", "--remove")
    first = perfwright.json("advise", "--json")["findings"][0]
    assert (first["sizes_from"], first["basis"]) == ("time", "none") and "devices" not in first
    assert "faster" not in perfwright("advise").stdout


@pytest.mark.parametrize(
    "compiler, reason", [("g++", "dependence"), ("clang++", "could not be identified as reduction")]
)
def test_each_cpp_loop_gets_its_own_finding_and_the_compilers_reason(
    perfwright, tmp_path, compiler, reason
):
    shutil.copy(INPUTS / "recurrences.cpp", tmp_path)
    build = f"{compiler} -O2 -g recurrences.cpp -o app"
    subprocess.run(build, shell=True, cwd=tmp_path, check=True)
    built = (tmp_path / "app").stat().st_mtime_ns
    findings_of(perfwright, "./app")
    findings = perfwright.json("advise", "--json", "--build", build)["findings"]
    assert sorted(each["line"] for each in findings) == [9, 11]
    for each in findings:
        assert each["machine_code"]["limit"] == "dependence_chain"
        assert reason in each["machine_code"]["compiler_remark"]
    assert (tmp_path / "app").stat().st_mtime_ns == built


def test_the_compilers_reason_is_not_one_that_it_gave_for_other_code(perfwright, tmp_path):
    (tmp_path / "a.c").write_text(
        """#define APART __attribute__((noipa))
        APART void first(int *p, int *q) { *p = *q; }
        APART void second(int n, int *p, int *q) { for (int i = 0; i < n; i++) p[i] += q[i]; }
        int a[999], b[999];
        int main(void) { for (int i = 0; i < 200000; i++) first(a, b), second(999, a, b); }"""
    )
    build = "gcc -O2 -g a.c -o app"
    subprocess.run(build, shell=True, cwd=tmp_path, check=True)
    perfwright("record", "--freq", "4000", "--", "./app")
    best = perfwright.json("advise", "--json", "--build", build)["findings"][0]
    assert "alias" in best["machine_code"]["compiler_remark"]


def test_a_load_that_stops_vectorising_is_named(perfwright, loops):
    first = findings_of(perfwright, loops, "relax")[0]
    assert first["topic"] == "transformable_loop" and "hoist" in first["advice"]
    changes = perfwright.json("advise", "--json")["changes"]
    assert any("local variable" in each["advice"] for each in changes if not each["patch"])


def test_a_product_in_fortran_gets_a_patch(perfwright, tmp_path):
    source = shutil.copy(INPUTS / "product.f90", tmp_path)
    subprocess.run(["gfortran", "-O2", "-g", source, "-o", tmp_path / "app"], check=True)
    first = findings_of(perfwright, "./app")[0]
    assert first["patched"] and first["topic"] == "raisable_loop"


def test_fortran_is_told_to_run_down_columns(perfwright, tmp_path):
    # The loop may stop early, so that there is no patch to offer.
    text = (INPUTS / "product.f90").read_text()
    source = tmp_path / "sums.f90"
    source.write_text(text.replace("b(k, j)\n", "b(k, j)\nif (c(i, j) < 0) stop\n"))
    subprocess.run(["gfortran", "-O2", "-g", source, "-o", tmp_path / "app"], check=True)
    first = findings_of(perfwright, "./app")[0]
    assert first["topic"] == "strided_loop"
    assert "first subscript" in first["advice"] and "rows" not in first["advice"]


def test_an_interpreter_is_not_the_users_code(perfwright):
    script = "x = 0\nfor i in range(4_000_000): x += i * i"
    findings = findings_of(perfwright, sys.executable, "-c", script)
    assert [each for each in findings if "seconds" in each] == []


def test_a_vectorised_product_is_not_larger_than_its_time_allows(perfwright, source_dir, tmp_path):
    shutil.copy(source_dir / "examples/demo/demo.c", tmp_path)
    build = "cc -g -O3 -march=native demo.c -o demo -lm"
    subprocess.run(build, shell=True, cwd=tmp_path, check=True)
    findings = findings_of(perfwright, "./demo", "4")
    (product,) = [each for each in findings if each["function"] == "multiply"]
    assert 100 < product["operations"][0]["sizes"]["m"] < 1600  # It is 400.
