"""Raising and transforming C++."""

import shutil
from importlib import import_module

import pytest

harness = import_module("act.raise.harness")  # The name of the folder is a keyword.

HEADER = """#pragma once
template <class T> class Grid {
    T *cells;
    int width;
public:
    Grid(T *start, int n) : cells(start), width(n) {}
    T &operator()(int i, int j) { return cells[i * width + j]; }
    void add_product(Grid &a, Grid &b) {
        for (int i = 0; i < width; i++)
            for (int j = 0; j < width; j++)
                for (int k = 0; k < width; k++)
                    (*this)(i, j) += a(i, k) * b(k, j);
    }
};
"""
MAIN = """#include "grid.hpp"
static double data[3][320 * 320];
int main(int count, char **) {
    int n = 319 + count;
    for (int i = 0; i < n * n; i++)
        data[0][i] = i % 7, data[1][i] = i % 5;
    Grid<double> a(data[0], n), b(data[1], n), c(data[2], n);
    for (int round = 0; round < 3; round++)
        c.add_product(a, b);
    __builtin_printf("%.1f %d\\n", c(3, 4), __LINE__);
}
"""


def write_project(folder):
    (folder / "grid.hpp").write_text(HEADER)
    (folder / "main.cpp").write_text(MAIN)


def reasons(perfwright, text, *flags):
    (perfwright.folder / "a.cpp").write_text(text)
    report = perfwright.json("raise", "a.cpp", "--json", "--", "g++", *flags)
    assert report["raised"] == []
    return " ".join(entry["reason"] for entry in report["left"])


def test_styles_are_raised_and_traps_give_the_same_results(perfwright):
    source = (harness.INPUTS / "styles.cpp").read_text()
    report, results = harness.compare_language(perfwright, source, ".cpp")
    assert {name: failure for name, (_, failure) in results.items() if failure} == {}
    wanted = [name for name, kind in harness.cases_of(source).items() if kind != "any"]
    assert [name for name in wanted if not results[name][0]] == [], report["left"]
    assert [entry for entry in report["left"] if "not compile" in entry["reason"]] == []
    assert any(entry["reason"].startswith("with T = int, Scale = 2") for entry in report["left"])


def test_a_patch_covers_headers_and_keeps_to_the_checked_instantiation(perfwright):
    folder = perfwright.folder
    write_project(folder)
    (folder / "other.cpp").write_text(
        '#include "grid.hpp"\ntemplate class Grid<__complex__ float>;'
    )
    build = ["g++", "-O1", "-Wall", "-Wextra", "-Werror", "main.cpp", "other.cpp", "-lopenblas"]
    harness.run(*build, cwd=folder)
    before = harness.run(folder / "a.out")
    patch = perfwright("raise", "main.cpp", "--diff", "--", "g++").stdout
    assert "+++ b/grid.hpp" in patch and "if constexpr (__is_same(T, double))" in patch
    harness.run("patch", "-p1", input=patch, cwd=folder)
    harness.run(*build, cwd=folder)
    assert harness.run(folder / "a.out") == before


def test_a_header_is_read_through_a_file_that_includes_it(perfwright):
    write_project(perfwright.folder)
    report = perfwright.json("raise", "grid.hpp", "--json")
    assert harness.operations_of(report, "add_product") == ["gemm"]
    report = perfwright.json("raise", "grid.hpp", "--json", "--", "g++", "-std=c++14")
    assert "-std=c++17" in report["left"][0]["reason"]


def test_other_instantiations_do_not_rule_out_a_headers_patch(perfwright):
    write_project(perfwright.folder)
    (perfwright.folder / "other.cpp").write_text(
        'typedef int cell;\n#include "grid.hpp"\ntemplate class Grid<cell>;'
    )
    report = perfwright.json("raise", "grid.hpp", "--included-by", "main.cpp", "--json")
    assert harness.operations_of(report, "add_product") == ["gemm"]


def test_advise_verifies_a_loop_in_a_header(perfwright):
    write_project(perfwright.folder)
    build = "g++ -O1 -g main.cpp -o main"
    harness.run(*build.split(), cwd=perfwright.folder)
    perfwright("record", "-o", "run", "--", "./main")
    perfwright("advise", "run", "--verify", "--build", build, "--patch", "fix.diff")
    assert "cblas_dgemm" in (perfwright.folder / "fix.diff").read_text()


def test_loops_that_are_not_products_are_transformed(perfwright):
    source = (harness.INPUTS / "styles.cpp").read_text()
    report, results = harness.compare_language(perfwright, source, ".cpp", "--target", "loops")
    assert {name: failure for name, (_, failure) in results.items() if failure} == {}
    assert {"product", "scaled", "forward"} <= {entry["function"] for entry in report["raised"]}


def test_reasons_are_in_the_names_of_the_source(perfwright):
    loop = "for (int i = 0; i < 99; i++) y[i] += x[rows[i]] * x.at(i);"
    text = f"#include <vector>\nvoid f(std::vector<double> &x, int *rows, double *y) {{ {loop} }}"
    assert "`rows[i]`" in reasons(perfwright, text)
    assert "vector::at" in reasons(perfwright, text.replace("rows[i]", "i"))


def test_the_compilers_macros_are_obeyed(perfwright):
    text = """void f(int n, double *a, double *b, double *c) {
        for (int i = 0; i < n; i++) for (int k = 0; k < n; k++) c[i] += TERM; }"""
    choice = "#if __cplusplus > 201703\n#define TERM a[i * n + k] * b[k]\n"
    choice += "#else\n#define TERM a[k]\n#endif\n"
    assert reasons(perfwright, choice + text, "-std=c++17")
    report = perfwright.json("raise", "a.cpp", "--json", "--", "g++", "-std=c++20")
    assert harness.operations_of(report, "f") == ["gemv"]


def test_a_name_of_the_blas_rules_it_out(perfwright):
    text = """extern "C" { int dgemm_nn() { return 0; } }
    double f(int n, double *a) { double s = 0;
        for (int i = 0; i < n; i++) s += a[i] * a[i];
        return s; }"""
    assert "dgemm_nn" in reasons(perfwright, text)


def test_broken_code_gets_the_compilers_diagnostics_and_no_output(perfwright):
    (perfwright.folder / "a.cpp").write_text("int f() { return missing; }\n")
    result = perfwright("raise", "a.cpp", "--", "g++", status=1)
    assert result.returncode and not result.stdout
    assert "'missing' was not declared in this scope" in result.stderr


@pytest.mark.skipif(not shutil.which("mpicxx"), reason="MPI is not installed")
@pytest.mark.parametrize("name", ["a.c", "a.cpp"])
def test_mpi_headers_are_found(perfwright, name):
    (perfwright.folder / name).write_text(
        "#include <mpi.h>\ndouble f(int n, double *a) { double s = 0;\n"
        "for (int i = 0; i < n; i++) s += a[i] * a[i];\nMPI_Barrier(MPI_COMM_WORLD); return s; }"
    )
    assert harness.operations_of(perfwright.json("raise", name, "--json"), "f") == ["dot"]


SCALE = "void scale(int n, double *a) { for (int i = 0; i < n; i++) a[i] *= 2; }\n"


def rewritten(perfwright, text, *flags):
    (perfwright.folder / "a.cpp").write_text(text)
    arguments = ["a.cpp", "--target", "loops", "--min-work", "1", "--json"]
    return perfwright.json("raise", *arguments, "--", "g++", "-O2", *flags)["raised"]


def test_an_error_that_only_clang_sees_matters_only_in_a_template_that_is_used(perfwright):
    text = SCALE + "struct A { A(int *); };\n"
    unused = "template <class T> struct B { A a; B(const int *p) : a(p) {} };\n"
    assert rewritten(perfwright, text + unused)
    (perfwright.folder / "a.cpp").write_text(text + unused + "B<int> b(nullptr);\n")
    result = perfwright("raise", "a.cpp", "--", "g++", "-fpermissive", status=1)
    assert "but clang" in result.stderr


def test_a_template_is_left_if_its_instantiations_cannot_be_told_apart(perfwright):
    text = """template <int... S> void f(int n, int *a) {
        for (int i = 0; i < n; i++) a[i] *= sizeof...(S); }
    template <class T, int> struct C { void f(int n, T *a) {
        for (int i = 0; i < n; i++) a[i] *= 2; } };
    void g(int *a) { f<1>(99, a); C<int, 0>().f(99, a); }"""
    assert not rewritten(perfwright, text)
    assert "parameter pack" in reasons(perfwright, text)


def test_a_range_of_integers_may_be_written(perfwright):
    text = "#include <vector>\n"
    text += "void f(std::vector<int> &v, int &k) { for (auto &x : v) x += k; }"
    assert {"versioning", "simd"} <= {entry["operation"] for entry in rewritten(perfwright, text)}


def test_a_patch_has_no_needless_test_and_keeps_unchanged_lines(perfwright):
    loop = "    for (int i = 0; i < N; i++)\n        a[i] *= 2;\n"
    text = "enum { N = 999 };\nvoid f(double *a) {\n" + loop + "}\n"
    patch = rewritten(perfwright, text)[0]["patch"]
    assert "if (" not in patch and "\n-" not in patch, patch
