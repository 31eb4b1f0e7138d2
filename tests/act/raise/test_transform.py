"""`raise --target loops` makes the transformations that gain, and changes no result."""

import re
import shutil
from collections import Counter
from importlib import import_module

harness = import_module("act.raise.harness")  # The name of the folder is a keyword.
nests = import_module("act.raise.nests")
table_nests = import_module("act.raise.table_nests")
operations_of, run = harness.operations_of, harness.run

SOURCE = harness.INPUTS / "transform.c"
STEPS = (
    "interchange distribution fusion tiling hoisting accumulator versioning simd simd_reduction "
    "parallel"
).split()


def transform(perfwright, *options, flags=("gcc", "-O2")):
    shutil.copy(SOURCE, perfwright.folder)
    arguments = ["transform.c", "--target", "loops", "-o", "new.c", "--json", *options]
    report = perfwright.json("raise", *arguments, "--", *flags)
    return report, (perfwright.folder / "new.c").read_text()


def flags_of(report, function):
    return {entry["flags"] for entry in report["raised"] if entry["function"] == function}


def check_notes(report, source):
    for note, name in re.findall(r"/\* (.*) \*/\n\w+ (?:\w+::)?(\w+)\(", source.read_text()):
        steps = " ".join(sorted(operations_of(report, name)))
        reasons = [entry["reason"] for entry in report["left"] if entry["function"] == name]
        if note.startswith("left: "):
            assert not steps and note[len("left: ") :] in " ".join(reasons), (name, reasons)
        else:
            assert steps == note, (name, reasons)


def test_loops_of_cxx_are_transformed_through_containers_and_accessors(perfwright):
    source = SOURCE.with_suffix(".cpp")
    build = ["g++", "-O2", "-std=c++17", f"-I{harness.INPUTS}"]
    arguments = [source, "--target", "loops", "-o", "new.cpp", "--json"]
    check_notes(perfwright.json("raise", *arguments, "--", *build), source)
    text = (perfwright.folder / "new.cpp").read_text()
    assert "if constexpr (__is_same(T, float) || __is_same(T, double))" in text
    assert "(&n)" not in text
    run(*build, "-Wall", "-Werror", "-fopenmp-simd", "-c", "new.cpp", cwd=perfwright.folder)


def test_a_range_for_that_is_the_whole_body_of_a_loop_is_written_once(perfwright):
    (perfwright.folder / "sum.cpp").write_text(
        "#include <vector>\nfloat sum(const std::vector<float> &row, float *a, int n) {\n"
        "  float s = 0;\n  for (int i = 0; i < n; i++)\n    for (auto &x : row)\n"
        "      s += x * a[i];\n  return s;\n}\n"
    )
    arguments = ["sum.cpp", "--target", "loops", "--parallel", "-o", "new.cpp"]
    perfwright("raise", *arguments, "--", "g++", "-O2")
    text = (perfwright.folder / "new.cpp").read_text()
    assert "position" in text and ": row)" not in text


def test_a_header_that_needs_those_before_it_is_transformed(perfwright):
    files = {
        "main.cpp": '#include "all.h"\nreal f(real *x, int n) { return total(x, n); }\n',
        "all.h": 'typedef float real;\n#include "total.h"\n',
        "total.h": "inline real total(real *x, int n) {\n  real sum = 0;\n"
        "  for (int i = 0; i < n; i++)\n    sum += x[i];\n  return sum;\n}\n",
    }
    for name, text in files.items():
        (perfwright.folder / name).write_text(text)
    report = perfwright.json("raise", "total.h", "--target", "loops", "--json", "--", "g++", "-O2")
    assert operations_of(report, "total") == ["simd_reduction"], report["left"]


def test_each_kind_of_loop_gets_its_transformation_or_a_reason(perfwright):
    report, text = transform(perfwright)
    check_notes(report, SOURCE)
    assert flags_of(report, "transpose") == {None}
    assert flags_of(report, "potential") == {"-fopenmp-simd -fno-math-errno"}
    # The user's comments, type names and braces are kept.
    assert text.count("// down a column") == text.count("// kept") == 2
    assert "real y_i = y[i];" in text and "real sum_tile[" in text
    assert "        }\n        else\n        {\n" in text
    run(
        "gcc",
        "-O2",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-DCHECK_LINES",
        "-fopenmp-simd",
        "-c",
        "new.c",
        cwd=perfwright.folder,
    )


def test_tiles_narrow_no_integer_without_a_cast(perfwright):
    (perfwright.folder / "a.c").write_text(
        "void sum(int n, double *a, double *y) { for (int i = 0; i < n; i++)\n"
        "    for (int j = 0; j < n; j++) y[i] += a[i * n + j]; }\n"
    )
    build = ["gcc", "-O2", "-fopenmp-simd", "-Wconversion", "-Werror", "-c"]
    options = ["--target", "loops", "--strict", "--min-work", "1", "-o", "new.c", "--json"]
    report = perfwright.json("raise", "a.c", *options, "--", *build)
    assert "tiling" in operations_of(report, "sum")
    run(*build, "new.c", cwd=perfwright.folder)


def test_what_the_compiler_does_itself_is_left_and_strict_reorders_no_sum(perfwright):
    report, _ = transform(perfwright, "--strict", flags=("gcc", "-O3"))
    assert not any(entry["reassociates"] for entry in report["raised"])
    assert not operations_of(report, "members") and not operations_of(report, "potential")
    assert "interchange" in operations_of(report, "columns")


def test_threads_are_used_only_on_request(perfwright):
    report, text = transform(perfwright, "--parallel", "-f", "column_means")
    assert flags_of(report, "column_means") == {"-fopenmp"}
    assert text.count("#pragma omp parallel for") == 1
    assert "--target loops" in perfwright.error("raise", "transform.c", "--parallel", status=2)


def test_the_diff_applies(perfwright):
    shutil.copy(SOURCE, perfwright.folder)
    arguments = ["transform.c", "--target", "loops", "-f", "potential", "--diff"]
    patch = perfwright("raise", *arguments, "--", "gcc", "-O2").stdout
    assert "+    #pragma omp simd private(r) reduction(+:sum)\n" in patch
    run("patch", "-p1", input=patch, cwd=perfwright.folder)


def test_traps_keep_their_results(perfwright):
    folder = perfwright.folder
    shutil.copy(harness.INPUTS / "transform_traps.c", folder / "old.c")
    command = ["gcc", "-O2", "-fopenmp"]
    arguments = ["old.c", "--target", "loops", "-o", "new.c", "--json"]
    report = perfwright.json("raise", *arguments, "--", *command)
    for name in ("split_under_pragma", "mixed_signs", "aliasing_type", "raise_ceiling"):
        assert operations_of(report, name), name
    for name in ("old", "new"):
        run(*command, f"{name}.c", "-o", name, cwd=folder)
    assert run(folder / "new") == run(folder / "old")


def test_calls_keep_their_errors_for_a_program_that_reads_errno(perfwright):
    (perfwright.folder / "a.c").write_text(
        "double log(double), exp(double), sqrt(double);\n"
        "void logs(double a[][99], int n) {\n"
        "  for (int j = 0; j < n; j++) for (int i = 0; i < n; i++) a[i][j] = log(a[i][j]); }\n"
        "void powers(double a[][99], int n) {\n"
        "  for (int j = 0; j < n; j++) for (int i = 0; i < n; i++) a[i][j] = exp(a[i][j]); }\n"
        "void roots(double *a, int n) { for (int i = 0; i < n; i++) a[i] = sqrt(a[i]); }\n"
    )
    arguments = ["a.c", "--target", "loops", "--parallel", "--min-work", "1", "--json", "--", "gcc"]
    report = perfwright.json("raise", *arguments)
    assert all("parallel" in operations_of(report, name) for name in ("logs", "powers", "roots"))
    (perfwright.folder / "main.c").write_text("#include <errno.h>\nint main() { errno = 0; }\n")
    report = perfwright.json("raise", *arguments)
    # Whichever call to exp fails last, the error is the same.
    assert [(each["function"], each["operation"]) for each in report["raised"]] == [
        ("powers", "interchange")
    ]
    assert all("reads errno" in each["reason"] for each in report["left"] if each["line"] == 6)


def test_generated_ranges_tables_and_templates_keep_their_results(perfwright, build_dir):
    command = build_dir / "bin/perfwright"
    steps, failures = nests.check_batch(command, perfwright.folder, 0, 30, table_nests.TableBatch)
    assert not failures, failures[0]
    text = (perfwright.folder / "result.cpp").read_text()
    assert steps["interchange in C++"] and "is_safe && row" in text and "if constexpr" in text


def test_generated_nests_keep_their_results(perfwright, build_dir):
    total = Counter()
    for seed in (0, 1, 3, 11):
        steps, failures = nests.check_batch(
            build_dir / "bin/perfwright", perfwright.folder, seed, 70
        )
        assert not failures, failures[0]
        total += steps
    assert all(total[f"{step} in C"] + total[f"{step} in C++"] for step in STEPS), total
    assert all(total[f"{each} in Fortran"] for each in [*STEPS, *nests.fortran.FORMS]), total
