"""A raised program prints what the original prints, however it is built and whatever it names."""

import json
import os
import shutil
from importlib import import_module

import pytest

harness = import_module("act.raise.harness")  # The name of the folder is a keyword.

ROW_MAJOR = "#define AT(i, j) ((i) * n + (j))\n"
COLUMN_MAJOR = "#define AT(i, j) ((j) * n + (i))\n"
LOOPS = """\
    for (i = 0; i < n; i++)
        for (j = 0; j < n; j++)
            for (k = 0; k < n; k++)
                C[AT(i, j)] += A[AT(i, k)] * B[AT(k, j)];
"""
MAIN = """\
int main(void)
{
    int n = 200;
    real *A = calloc(n * n, 8), *B = calloc(n * n, 8), *C = calloc(n * n, 8);
    for (int i = 0; i < n * n; i++)
        A[i] = i % 7, B[i] = i % 11;
    multiply(n, A, B, C);
    printf("%g\\n", (double)C[5]);
}
"""
BY_ROWS, BY_COLUMNS = "3009\n", "2974\n"


def program(head=ROW_MAJOR, real="typedef double real;\n", loops=LOOPS):
    return (
        f"#include <stdio.h>\n#include <stdlib.h>\n{head}{real}"
        f"void multiply(int n, real *A, real *B, real *C)\n{{\n    int i, j, k;\n{loops}}}\n{MAIN}"
    )


def either(condition, then=COLUMN_MAJOR, otherwise=ROW_MAJOR):
    return f"#if {condition}\n{then}#else\n{otherwise}#endif\n"


@pytest.fixture(autouse=True)
def no_chosen_compiler(monkeypatch):
    monkeypatch.delenv("CC", raising=False)


def raise_and_run(perfwright, text, build="gcc -O2", told="gcc -O2"):
    """Returns the report and the output, which is checked to be the same as the original's."""
    folder = perfwright.folder
    (folder / "a.c").write_text(text)
    flags = ["--", *told.split()] if told else []
    report = perfwright.json("raise", "a.c", "-o", "raised.txt", "--json", *flags)

    def output_of(name, *libraries):
        harness.run(*build.split(), "-xc", name, *libraries, cwd=folder)
        return harness.run(folder / "a.out", env={**os.environ, "OPENBLAS_NUM_THREADS": "1"})

    output = output_of("a.c")
    if (folder / "raised.txt").read_bytes() != (folder / "a.c").read_bytes():
        assert output_of("raised.txt", "-lopenblas") == output
    return report, output


def reason_of(report):
    assert not harness.operations_of(report, "multiply")
    return next(left["reason"] for left in report["left"] if left["function"] == "multiply")


@pytest.mark.parametrize(
    "condition, build",
    [
        ("!defined(__clang__)", "gcc"),
        ("defined(__clang__)", "clang"),
        ("__GNUC__ > 4", "gcc"),
        ("VERSION > 500", "gcc"),
        ("__GNUC_PREREQ(6, 0)", "gcc"),
        ("__has_attribute(noclone)", "gcc"),
        ("!__has_builtin(__builtin_assume)", "gcc"),
        ("__has_include(<quadmath.h>)", "gcc"),
        ("__OPTIMIZE__", "gcc -O2"),
        ("__SSE4_2__ && __POPCNT__", "gcc -march=x86-64-v2"),
        ("_OPENMP", "gcc -fopenmp"),
        ("__CHAR_UNSIGNED__", "gcc -funsigned-char"),
        ("__STDC_VERSION__ == 199901 && __STRICT_ANSI__", "gcc -std=c99"),
        ("!defined(__PIE__)", "gcc -fno-pie -no-pie"),
        ("__HAVE_FLOAT128", "gcc"),
        ("COLUMNS", "gcc @flags"),
    ],
)
def test_the_source_is_read_as_its_compiler_reads_it(perfwright, condition, build):
    (perfwright.folder / "flags").write_text("-DCOLUMNS=1")
    (perfwright.folder / "version.h").write_text("#define VERSION (__GNUC__ * 100)\n")
    text = program('#include "version.h"\n' + either(condition))
    report, output = raise_and_run(perfwright, text, build, build)
    assert harness.operations_of(report, "multiply") == ["gemm"] and output == BY_COLUMNS


def test_a_flag_may_change_the_type_of_constants(perfwright):
    text = program(loops=LOOPS.replace("+=", "+= ((float)n / 200 + 16777216.0 - 16777215) *"))
    build = "gcc -fsingle-precision-constant"
    report, output = raise_and_run(perfwright, text, build, build)
    assert report["raised"] and output == BY_ROWS


def test_a_header_may_ask_which_compiler_reads_it(perfwright):
    missing = '#include "only_for_clang.h"\n'
    (perfwright.folder / "at.h").write_text(either("__clang__", missing, COLUMN_MAJOR))
    report, output = raise_and_run(perfwright, program('#include "at.h"\n'))
    assert report["raised"] and output == BY_COLUMNS


def test_the_compiler_is_not_guessed(perfwright):
    report, _ = raise_and_run(perfwright, program(either("__clang__")), "clang", "-O2")
    assert "__clang__, and the compiler is not known" in reason_of(report)


def test_a_pragma_may_change_the_compilers_macros(perfwright):
    text = program('#pragma GCC optimize("O2")\n' + either("defined __OPTIMIZE__"))
    report, output = raise_and_run(perfwright, text, "gcc", "gcc")
    assert "__OPTIMIZE__" in reason_of(report) and output == BY_COLUMNS


FLOAT_OR_DOUBLE = either("OTHER", "typedef float real;\n", "typedef double real;\n")
INDEX = "static int at(int i, int j, int n) {{ return {}; }}\n"
DEPENDENT = {
    "macro": program(either("OTHER")),
    "default": program("#ifndef OTHER\n#define OTHER 0\n#endif\n" + either("OTHER")),
    "chain": program("#ifdef OTHER\n#define COLUMNS\n#endif\n" + either("defined COLUMNS")),
    "redefined": program(ROW_MAJOR + f"#ifdef OTHER\n#undef AT\n{COLUMN_MAJOR}#endif\n"),
    "typedef": program(real=FLOAT_OR_DOUBLE),
    "keyword": program(ROW_MAJOR + "#ifdef OTHER\n#define double float\n#endif\n"),
    "header": program(either("OTHER", '#include "columns.h"\n', '#include "rows.h"\n')),
    "function": program(
        either("OTHER", INDEX.format("j * n + i"), INDEX.format("i * n + j"))
        + "#define AT(i, j) at(i, j, n)\n"
    ),
    "pasted": program(
        either("OTHER", "#define AT_0(i, j) j * n + i\n", "#define AT_0(i, j) i * n + j\n")
        + "#define JOIN(a, b) a##b\n#define AT JOIN(AT_, 0)\n"
    ),
    "unread header": program(ROW_MAJOR + '#ifdef OTHER\n#include "columns.h"\n#endif\n'),
    "packing": program(
        ROW_MAJOR + "#ifdef OTHER\n#pragma pack(1)\n#endif\nstruct cell { char a; long b; };\n",
        loops=LOOPS.replace("k < n", "k < n - (int)sizeof(struct cell)"),
    ),
    "layout": program(
        ROW_MAJOR + "struct cell { char a;\n#ifdef OTHER\nchar b;\n#endif\n};\n",
        loops=LOOPS.replace("k < n", "k < n - 9 * (int)sizeof(struct cell)"),
    ),
    "folded size": program(
        ROW_MAJOR + either("OTHER", "#define PAD 7\n", "#define PAD 2\n") + "char pad[PAD];\n",
        loops=LOOPS.replace("k < n", "k < n - (int)sizeof pad"),
    ),
}


@pytest.mark.parametrize("kind", DEPENDENT)
def test_unknown_flags_leave_a_loop_that_depends_on_them(perfwright, kind):
    (perfwright.folder / "rows.h").write_text(ROW_MAJOR)
    (perfwright.folder / "columns.h").write_text(COLUMN_MAJOR)
    report, _ = raise_and_run(perfwright, DEPENDENT[kind], "gcc -DOTHER", told=None)
    assert "and the flags are not known" in reason_of(report)
    report, _ = raise_and_run(perfwright, DEPENDENT[kind], "gcc -DOTHER", "-DOTHER")
    assert harness.operations_of(report, "multiply") == ["gemm"]


INDEPENDENT = {
    "guard": program('#include "guarded.h"\n'),
    "elsewhere": program(ROW_MAJOR + "#ifdef OTHER\n#define UNUSED 3.5\nint unused;\n#endif\n"),
    "platform": program(either("defined(_WIN32) || defined(__cplusplus)")),
    "settled": program("#define COLUMNS 0\n" + either("COLUMNS")),
    "whole file": "#ifndef SKIP\n" + program() + "#endif\n",
    "size": program(
        ROW_MAJOR + either("OTHER", "#define DEPTH 150\n", "#define DEPTH 100\n"),
        loops=LOOPS.replace("k < n", "k < DEPTH"),
    ),
    "hidden reader": program(loops=LOOPS + '#ifdef OTHER\nprintf("%d\\n", k);\n#endif\n'),
}


@pytest.mark.parametrize("kind", INDEPENDENT)
def test_unknown_flags_do_not_stop_other_loops(perfwright, kind):
    (perfwright.folder / "guarded.h").write_text(f"#ifndef G_H\n#define G_H\n{ROW_MAJOR}#endif\n")
    report, _ = raise_and_run(perfwright, INDEPENDENT[kind], "gcc -DOTHER", told=None)
    assert harness.operations_of(report, "multiply") == ["gemm"]


@pytest.mark.parametrize(
    "entries, is_raised",
    [
        ([("a.c", "-DOTHER")], True),
        ([("a.c", "-DOTHER"), ("a.c", "-DOTHER -DPIC")], True),
        ([("a.c", ""), ("a.c", "-DOTHER")], False),
        ([("similar.c", "")], False),
    ],
)
def test_the_commands_of_a_database_must_agree_on_the_loop(perfwright, entries, is_raised):
    folder = perfwright.folder
    commands = [
        {"directory": str(folder), "file": file, "command": f"gcc {flag} -MD -c {file} -o a.o"}
        for file, flag in entries
    ]
    (folder / "compile_commands.json").write_text(json.dumps(commands))
    report, output = raise_and_run(perfwright, DEPENDENT["macro"], "gcc -DOTHER", told=None)
    assert bool(report["raised"]) == is_raised and output == BY_COLUMNS
    assert not (folder / "a.o").exists() and not (folder / "a.d").exists()


@pytest.mark.parametrize("flags, is_rewritten", [("-O0 -fPIC -fopenmp", True), ("-DOTHER", False)])
def test_loops_are_rewritten_if_that_is_right_for_every_build(perfwright, flags, is_rewritten):
    folder = perfwright.folder
    commands = [
        {"directory": str(folder), "file": "a.c", "command": f"gcc -c -O2 {each} a.c"}
        for each in ("", flags)
    ]
    (folder / "compile_commands.json").write_text(json.dumps(commands))
    (folder / "a.c").write_text(program(either("defined OTHER")))
    report = perfwright.json("raise", "a.c", "--target", "loops", "-f", "multiply", "--json")
    assert bool(report["raised"]) == is_rewritten
    assert is_rewritten or "also compiled with other flags" in str(report["left"])


@pytest.mark.parametrize("layout, is_raised", [(ROW_MAJOR, True), (COLUMN_MAJOR, False)])
def test_a_file_that_another_includes_must_suit_both(perfwright, layout, is_raised):
    (perfwright.folder / "variant.c").write_text(f'{layout}#include "a.c"\n')
    report, _ = raise_and_run(perfwright, program(f"#ifndef AT\n{ROW_MAJOR}#endif\n"))
    assert bool(report["raised"]) == is_raised
    assert is_raised or "also compiled as part of variant.c" in reason_of(report)
    report = perfwright.json("raise", "a.c", "--included-by", "variant.c", "--json", "--", "gcc")
    assert report["raised"] if is_raised else "also compiled by itself" in reason_of(report)


def test_a_linked_source_is_read_with_the_headers_beside_each_link(perfwright):
    folder = perfwright.folder
    for place, layout in (".", COLUMN_MAJOR), ("common", ROW_MAJOR):
        (folder / place).mkdir(exist_ok=True)
        (folder / place / "layout.h").write_text(layout)
    (folder / "a.c").symlink_to("common/a.c")
    text = program('#include "layout.h"\n')
    entry = {"directory": str(folder), "file": "a.c", "command": "gcc -c a.c"}
    (folder / "compile_commands.json").write_text(json.dumps([entry]))
    (folder / "Makefile").touch()
    report, output = raise_and_run(perfwright, text, told=None)
    assert report["raised"] and output == BY_COLUMNS
    perfwright("raise", "common/a.c", "-o", "by_target.txt")
    assert (folder / "by_target.txt").read_text() == (folder / "raised.txt").read_text()

    report = perfwright.json("raise", "a.c", "--json", "--", "gcc")
    assert f"also compiled as {folder}/common/a.c" in reason_of(report)


def test_a_header_must_suit_every_place_that_includes_it(perfwright):
    folder = perfwright.folder
    (folder / "multiply.hpp").write_text(
        f"void multiply(int n, double *A, double *B, double *C)\n{{\n    int i, j, k;\n{LOOPS}}}\n"
    )
    include = '#include "multiply.hpp"\n'
    arguments = ["raise", "multiply.hpp", "--json", "--", "g++"]
    (folder / "a.cpp").write_text(ROW_MAJOR + include)
    assert perfwright.json(*arguments)["raised"]
    (folder / "b.cpp").write_text(COLUMN_MAJOR + include)
    assert "also compiled as part of b.cpp" in reason_of(perfwright.json(*arguments))
    (folder / "b.cpp").unlink()
    again = f"#undef AT\n{COLUMN_MAJOR}namespace columns {{\n{include}}}\n"
    (folder / "a.cpp").write_text(ROW_MAJOR + include + again)
    assert "a second #include" in reason_of(perfwright.json(*arguments))


def test_unknown_flags_may_make_a_character_unsigned(perfwright):
    text = program(loops=LOOPS.replace("+=", r"+= '\xf0' *"))
    report, _ = raise_and_run(perfwright, text, "gcc -funsigned-char", told=None)
    assert "__CHAR_UNSIGNED__" in reason_of(report)


@pytest.mark.parametrize(
    "definition, name", [("void dgemm_nn(void) {}", "dgemm_nn"), ("long gotoblas;", "gotoblas")]
)
def test_a_name_from_inside_the_blas_keeps_the_loops(perfwright, definition, name):
    report, output = raise_and_run(perfwright, program() + definition)
    assert f"a.c defines {name}" in reason_of(report) and output == BY_ROWS
    assert raise_and_run(perfwright, program() + "static " + definition)[0]["raised"]

    (perfwright.folder / "other.c").write_text(definition)
    report, _ = raise_and_run(perfwright, program(), "gcc other.c")
    assert f"other.c defines {name}" in reason_of(report)
    (perfwright.folder / "other.c").write_text(definition + " int main(void) {}")
    assert raise_and_run(perfwright, program())[0]["raised"]


@pytest.mark.parametrize(
    "text",
    [
        "#ifdef OTHER\nvoid dgemm_nn(void) {}\n#endif\n",
        'void mine(void) __asm__("dgemm_nn");\nvoid mine(void) {}\n',
    ],
)
def test_a_name_from_inside_the_blas_may_be_disguised(perfwright, text):
    report, _ = raise_and_run(perfwright, program() + text, "gcc -DOTHER", told=None)
    assert "defines dgemm_nn" in reason_of(report)


@pytest.mark.parametrize("mark", [".git", "Makefile"])
@pytest.mark.parametrize("file, linkage", [("other.c", ""), ("other.cpp", 'extern "C"')])
def test_a_name_from_inside_the_blas_is_found_anywhere_in_the_project(
    perfwright, mark, file, linkage
):
    other = f"{linkage} void dgemm_nn(void) {{}}"
    for name, text in {mark: "", "src/core/a.c": program(), f"lib/deep/{file}": other}.items():
        (perfwright.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (perfwright.folder / name).write_text(text)
    report = perfwright.json("raise", "src/core/a.c", "--json", "-o", "out.txt", "--", "gcc")
    assert f"{file} defines dgemm_nn" in reason_of(report)


@pytest.mark.parametrize("name", ["own.o", "libown.a", "libown.so.1"])
def test_a_name_from_inside_the_blas_is_found_in_what_is_already_built(perfwright, name):
    folder = perfwright.folder
    kind = "-shared" if ".so" in name else "-c"
    harness.run("cc", kind, "-xc", "-", "-o", "built", input="void dgemm_nn(void) {}", cwd=folder)
    harness.run(
        *(["ar", "rcs", name, "built"] if name.endswith(".a") else ["cp", "built", name]),
        cwd=folder,
    )
    assert f"{name} defines dgemm_nn" in reason_of(raise_and_run(perfwright, program())[0])


def test_a_program_may_have_its_own_copy_of_the_routines_that_are_not_called(perfwright):
    own = "void dgemm_(void) { abort(); } void cblas_daxpy(void) { abort(); }"
    assert raise_and_run(perfwright, program() + own)[0]["raised"]
    (perfwright.folder / "other.c").write_text("void cblas_dgemm(void) {}")
    report, _ = raise_and_run(perfwright, program(), "gcc other.c")
    assert "other.c defines cblas_dgemm" in reason_of(report)


@pytest.mark.parametrize(
    "call",
    ["./gcc", "{folder}/gcc", "gcc -specs=own.specs", "gcc -imultilib -D -specs=own.specs"]
    + ["gcc -I @flags", "gcc -Wp,-DX,-MD,ran"],
)
def test_a_database_runs_no_program_of_its_own(perfwright, call):
    folder = perfwright.folder
    (folder / "gcc").write_text('#!/bin/sh\ntouch ran; exec cc "$@"\n')
    (folder / "gcc").chmod(0o755)
    (folder / "own.specs").write_text("*trad_capable_cpp:\n./gcc -E\n")
    (folder / "flags").write_text(". -specs=own.specs")
    command = f"{call.format(folder=folder)} -c a.c"
    entry = {"directory": str(folder), "file": "a.c", "command": command}
    (folder / "compile_commands.json").write_text(json.dumps([entry]))
    raise_and_run(perfwright, DEPENDENT["macro"], "gcc -DOTHER" if "./" in call else "gcc", None)
    assert not (folder / "ran").exists()
    raise_and_run(perfwright, program(), told="./gcc")
    assert (folder / "ran").exists()


@pytest.mark.parametrize(
    "flags, is_raised",
    [
        ("-Wp,-MD,a.d,-D,OTHER", True),
        ("-Wp,-include,other.h", True),
        ("-Xpreprocessor -D -Xpreprocessor OTHER", True),
        ("-DOTHER -Wall -g3 -pipe -pedantic", True),
        ("--define-macro OTHER", False),
        ("--include=other.h", False),
    ],
)
def test_no_flag_that_may_define_a_macro_is_dropped_unnoticed(perfwright, flags, is_raised):
    (perfwright.folder / "other.h").write_text("#define OTHER 1\n")
    report, output = raise_and_run(perfwright, DEPENDENT["macro"], f"gcc {flags}", f"gcc {flags}")
    assert output == BY_COLUMNS
    assert report["raised"] if is_raised else flags.split()[0] in reason_of(report)


@pytest.mark.parametrize("factor", ["__LINE__", "REAL(2.0)"])
def test_a_number_that_the_preprocessor_made_keeps_its_value(perfwright, factor):
    head = ROW_MAJOR + "#define REAL(x) x##f\n"
    text = program(head, loops=LOOPS.replace("+=", f"+= {factor} *"))
    assert raise_and_run(perfwright, text)[0]["raised"]


def test_a_weak_accessor_may_be_replaced(perfwright):
    (perfwright.folder / "b.c").write_text("int at(int i, int j, int n) { return j * n + i; }")
    head = "__attribute__((weak)) int at(int i, int j, int n) { return i * n + j; }\n"
    text = program(head + "#define AT(i, j) at(i, j, n)\n")
    assert raise_and_run(perfwright, text, "gcc b.c")[1] == BY_COLUMNS


@pytest.mark.parametrize(
    "names",
    [
        "enum { CblasColMajor, CblasRowMajor, CblasNoTrans };\n",
        "#define CblasNoTrans 112\n",
        "#define PW_APART 3\nint three = PW_APART;\n",
        "#define cblas_dgemm(...)\n",
        "static void nothing() {}\nstatic void (*cblas_dgemm)() = nothing;\n",
        "void dgemm_naive(void) {}\n",
    ],
)
def test_the_user_may_have_names_that_the_patch_needs(perfwright, names):
    assert raise_and_run(perfwright, program(ROW_MAJOR + names))[1] == BY_ROWS


def test_line_numbers_and_the_counter_keep_their_values(perfwright):
    head = ROW_MAJOR + '#define HERE printf("%d %d\\n", __LINE__, __COUNTER__);\n'
    inside = LOOPS.replace("+= ", "+= (__LINE__ + __COUNTER__) * ")
    loops = f"    HERE\n{inside.rstrip()} HERE\n    HERE\n"
    small = program(head, loops=loops).replace("n = 200", "n = 2").replace("C[5]", "C[3]")
    for text in (program(head, loops=loops), small):
        report, output = raise_and_run(perfwright, text)
        assert report["raised"] and output.startswith("9 0\n13 2\n14 3\n")


def test_a_line_number_that_is_pasted_together_keeps_its_value(perfwright):
    head = ROW_MAJOR + "#define JOIN(a, b) a##b\n"
    loops = LOOPS + 'printf("%d\\n", JOIN(__LI, NE__));\n'
    report, output = raise_and_run(perfwright, program(head, loops=loops))
    assert report["raised"] and output.startswith("13\n")


def test_lines_are_not_numbered_where_nothing_uses_them(perfwright):
    head = f"#include <assert.h>\n{ROW_MAJOR}#define HERE __LINE__\n"
    assert raise_and_run(perfwright, program(head, loops="assert(n > HERE);\n" + LOOPS))[0][
        "raised"
    ]
    assert "#line" not in (perfwright.folder / "raised.txt").read_text()


@pytest.mark.parametrize(
    "use",
    [
        'printf("%zu\\n", sizeof(char[k]));',
        'printf("%zu\\n", BYTES);',
        '#pragma omp parallel num_threads(2) if(k == n)\nputs("a thread");',
        '_Pragma("omp parallel num_threads(2) if(k == n)") puts("a thread");',
    ],
)
def test_a_counter_keeps_its_value_for_any_text_that_names_it(perfwright, use):
    head = ROW_MAJOR + "#define BYTES sizeof(char[k])\n"
    text = program(head, loops=f"k = 1;\n{LOOPS}{use}\n")
    report, output = raise_and_run(perfwright, text, "gcc -fopenmp", "gcc -fopenmp")
    assert report["raised"] and output.startswith(("200\n", "a thread\na thread\n"))


def test_an_assertion_keeps_its_line(perfwright):
    report_line = "void __assert_fail(const char *a, const char *b, unsigned line, const char *c)"
    head = f'#include <assert.h>\n{ROW_MAJOR}{report_line} {{ printf("%u", line); exit(0); }}\n'
    report, output = raise_and_run(perfwright, program(head, loops=LOOPS + "assert(n < 0);\n"))
    assert report["raised"] and output == "14"


@pytest.mark.parametrize(
    "body",
    [
        "double x = in[i];" + "x = r * x * (1 - x);" * 32 + "out[i] += x;",
        "int m = n;" + "m = m / 3 + m / 5;" * 40 + "out[i] += r * in[i + m];",
        "out[i] += " + "twice(" * 40 + "in[i]" + ")" * 40 + ";",
        "out[i] += r * in[i + 1];" * 3000,
    ],
    ids=["values", "sizes", "inlining", "statements"],
)
def test_a_loop_that_is_too_costly_is_left_at_once(perfwright, body):
    (perfwright.folder / "a.c").write_text(
        "static double twice(double x) { return x + x; }\n"
        "void multiply(int n, double r, const double *in, double *out)\n"
        f"{{ for (int i = 0; i < n; i++) {{ {body} }} }}\n"
    )
    assert "to analyse" in reason_of(perfwright.json("raise", "a.c", "--json"))


def test_the_calls_suit_a_blas_with_wide_integers(perfwright):
    folder = perfwright.folder
    (folder / "a.c").write_text(program())
    perfwright("raise", "a.c", "-o", "raised.c")
    shutil.copy(harness.INPUTS / "wide_blas.c", folder)
    harness.run("cc", "-O2", "-flto", "-Werror", "raised.c", "wide_blas.c", cwd=folder)
    assert harness.run(folder / "a.out") == BY_ROWS


@pytest.mark.parametrize("build", ["gcc -O3 -fopenmp -D_GNU_SOURCE -D_FORTIFY_SOURCE=2", "clang"])
def test_system_headers_are_read_under_any_compiler(perfwright, build):
    names = "stdatomic tgmath limits inttypes wchar pthread cblas".split()
    head = "".join(f"#include <{name}.h>\n" for name in names) + ROW_MAJOR
    loops = "    atomic_int count = 0;\n    atomic_fetch_add(&count, INT8_MAX);\n" + LOOPS
    report, output = raise_and_run(perfwright, program(head, loops=loops), build, build)
    assert report["raised"] and output == BY_ROWS


NARROWED = "for (i = 0; i < n; i++) {\nenum { n = 3 };\n" + LOOPS.split("\n", 1)[1] + "}\n"
ONE_ARRAY = "real X[40000] = {1, 2, 3, 4, 5, 6};\nextern real Y[40000] "
IN_PLACE = LOOPS.replace("C[", "X[").replace("B[", "Y[") + "C[5] = X[5];\n"
SCALED_NORM = """\
    real scale = 1e155 + n, inverse = 1 / scale, sum = 0;
    for (i = 0; i < n * n; i++)
        A[i] *= scale;
    fflush(stdout);
    for (i = 0; i < n * n; i++)
        sum += (A[i] * inverse) * (A[i] * inverse);
    C[5] = sum;
"""
INFINITE_CHAIN = """\
    A[AT(5, 0)] = __builtin_inf();
    for (i = 0; i < n; i++)
        for (j = 0; j < n; j++)
            for (k = 0; k < n; k++)
                C[i] += A[AT(i, k)] * B[AT(k, j)] * B[j];
"""
DECEPTIVE = {
    "enumerator": program(loops=NARROWED),
    "alias": program(
        real=f'typedef double real;\n{ONE_ARRAY}__attribute__((alias("X")));\n', loops=IN_PLACE
    ),
    "assembler name": program(
        real=f'typedef double real;\n{ONE_ARRAY}__asm__("X");\n', loops=IN_PLACE
    ),
    "scaled norm": program(loops=SCALED_NORM),
    "infinite chain": program(loops=INFINITE_CHAIN),
}


@pytest.mark.parametrize("kind", DECEPTIVE)
def test_a_loop_that_only_looks_like_a_plain_product_keeps_its_results(perfwright, kind):
    report, _ = raise_and_run(perfwright, DECEPTIVE[kind], "gcc")
    if kind in ("scaled norm", "infinite chain"):
        assert report["raised"]
