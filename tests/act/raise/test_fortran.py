"""Raising and transforming Fortran."""

import json
import re
import shutil
from importlib import import_module

import pytest

harness = import_module("act.raise.harness")  # The name of the folder is a keyword.
languages = import_module("act.raise.languages")

# Each is the rest of a subroutine. Those whose names start with "trap" need only stay right.
CASES = {
    "allocatable": """real(8), allocatable :: x(:, :), y(:, :)
        allocate(x(-1:7, 0:8), y(2:10, 9))
        x = reshape(A(1:81), [9, 9]); y = 0
        do j = 1, n
          do k = 0, size(x, 2) - 3
            do i = 2, m + 1
              y(i, j) = y(i, j) + alpha * x(i - 3, k) * B(k + 9 * j)
            end do
          end do
        end do
        C(1:81) = reshape(y, [81])""",
    "sections": """real(8) :: x(7, 7), y(7, 7)
        x = reshape(A(1:49), [7, 7])
        do j = 1, 7
          y(:, j) = 0
          do k = 1, 7
            y(:, j) = y(:, j) + x(:, k) * x(k, j)
          end do
        end do
        do i = 1, m
          C(i) = dot_product(y(i, 1:n), B(1:n)) + sum(x(1:p, i) * D(1:p))
        end do""",
    "components": """type layer
          integer :: inputs
          real(8), allocatable :: w(:, :)
        end type
        class(layer), allocatable :: it
        allocate(it); it%w = reshape(A(1:64), [8, 8]); it%inputs = n
        do concurrent (i = 1:m)
          do k = 1, it%inputs
            C(i) = C(i) + it%w(i, k) * B(k)
          end do
        end do""",
    "labels": """if (n > 3) goto 5
        C(1) = 7
      5 do 10 j = 1, n
          do 10 i = 1, m
     10 C(i) = C(i) + A(i + 8 * j) * B(j)
        out(0) = i; out(1) = j""",
    "trap_changing_bound": """l = n
        do i = 1, l
          out(0) = out(0) + A(i) * B(i)
          l = l - 1
        end do""",
    "trap_named_cycle": """rows: do i = 1, m
          do k = 1, n
            if (k > i) cycle rows
            C(i) = C(i) + A(i + 8 * k) * B(k)
          end do
          C(i) = 0
        end do rows""",
    "trap_equivalence": """real(8) :: x(9), y(9)
        equivalence (x(2), y(1))
        x = A(1:9)
        do i = 1, m
          y(i) = y(i) + alpha * x(i)
        end do
        C(1:9) = x""",
    "trap_overlapping_sections": """do k = 1, n
          C(2:m + 1) = C(2:m + 1) + C(1:m) * B(k)
        end do""",
    "trap_counter_read_inside": """do i = 1, n
          out(0) = out(0) + A(i) * B(i)
        end do
        call show
        contains
        subroutine show
          out(1) = i
        end subroutine""",
    "trap_statement_function": """shifted(x) = x + i
        do i = 1, n
          out(0) = out(0) + A(i) * B(i)
        end do
        out(1) = shifted(1.0)""",
    "trap_counter_in_a_type": """character(:), allocatable :: text
        i = 9
        do i = 1, n
          out(0) = out(0) + A(i) * B(i)
        end do
        allocate(character(i) :: text)
        out(1) = len(text)""",
    "trap_negative_step": """do i = 6, 1, 2 - m * 2 + 1
          out(0) = out(0) + A(i) * B(i)
        end do""",
}
FIXED = """      SUBROUTINE OLD(M, N, P, ALPHA, BETA, A, B, C, D, F, G, H, OUT)
     &  BIND(C, name="old")
      INTEGER, VALUE :: M, N, P
      REAL*8, VALUE :: ALPHA, BETA
      REAL*8 A(M,*), B(P,*), C(M,*), D(*), OUT(*), T
      REAL F(*), G(*), H(*)
C     DO 99 I = 1, N
      DO 30 J = 1, N                                                    SEQ00010
         DO20K=1,P
            T = ALPHA *
     1          B(K,J)
\t    DO 10 I = 1, M
               C(I,J) = C(I,J) + T*A(I,K)
   10       CONTINUE
   20    CONTINUE
   30 CONTINUE
      END
"""
# With a constant for `first`, gfortran would work out every element each time it compiles this.
PROGRAM = """program main
  implicit none
  integer, parameter :: n = 260, shift = 1
  real :: a(n, 0:n), b(n, n), c(n, n)
  integer :: i, j, k, round, first = 1
  a = reshape([(mod(i, 7), i = first, size(a))], shape(a))
  b = reshape([(mod(i, 5), i = first, size(b))], shape(b))
  c = 0
  do round = 1, 4
    do i = 1, n
      do j = 1, n
        do k = 1, n
          c(i, j) = c(i, j) + a(i, k - shift) * b(k, j)
        end do
      end do
    end do
    print *, c(3, 4), LINE
  end do
end program
"""


def output_of(folder, name, *flags):
    harness.run("gfortran", *flags, name, "-lopenblas", cwd=folder)
    return harness.run(folder / "a.out")


def reasons(perfwright, text, *flags, name="a.f90"):
    (perfwright.folder / name).write_text(text)
    report = perfwright.json("raise", name, "--json", *flags)
    assert report["raised"] == []
    return " ".join(entry["reason"] for entry in report["left"])


def test_styles_are_raised_and_traps_give_the_same_results(perfwright):
    head = languages.FORTRAN_HEAD
    source = "".join(f"{head.format(name=name)}{body}\nend\n" for name, body in CASES.items())
    report, results = harness.compare_language(perfwright, source, ".f90", flags=["-w"])
    assert {name: failure for name, (_, failure) in results.items() if failure} == {}
    unraised = [name for name in CASES if "trap" not in name and not results[name][0]]
    assert unraised == [], report["left"]
    assert [entry for entry in report["left"] if "not compile" in entry["reason"]] == []


def test_fixed_form(perfwright):
    report, results = harness.compare_language(perfwright, FIXED, ".f", flags=["-w"])
    assert harness.operations_of(report, "old") == ["gemm"], report["left"]
    assert results["old"][0] > 0 and results["old"][1] == ""


@pytest.mark.parametrize("flag, call", [("-O0", "sgemm"), ("-fdefault-real-8", "dgemm")])
def test_flags_macros_and_constants_are_followed(perfwright, flag, call):
    folder = perfwright.folder
    text = PROGRAM.replace("260", "40").replace("LINE", "__LINE__")
    (folder / "a.F90").write_text(text)
    raised = perfwright("raise", "a.F90", "--", "gfortran", flag).stdout
    assert f"call cblas_{call}" in raised
    for edit in "shift = 1", "shift = 0":
        (folder / "a.F90").write_text(text.replace("shift = 1", edit))
        (folder / "b.F90").write_text(raised.replace("shift = 1", edit))
        assert output_of(folder, "b.F90", flag) == output_of(folder, "a.F90", flag)


@pytest.mark.parametrize("flag", ["-freal-4-real-8", "-fdefault-real-8"])
def test_unknown_flags_may_change_the_kinds_of_reals(perfwright, flag):
    folder = perfwright.folder
    (folder / "a.f90").write_text(PROGRAM.replace("260", "40").replace("LINE", "0"))
    assert perfwright.json("raise", "a.f90", "-o", "b.f90", "--json")["raised"]
    assert output_of(folder, "b.f90", flag) == output_of(folder, "a.f90", flag)


def test_a_file_that_is_built_in_two_precisions_is_left(perfwright):
    commands = [
        {"directory": str(perfwright.folder), "file": "a.f90", "command": f"gfortran {flag} a.f90"}
        for flag in ("-c", "-c -fdefault-real-8")
    ]
    (perfwright.folder / "compile_commands.json").write_text(json.dumps(commands))
    loops = "do j = 1, n\ndo i = 1, n\ny(i) = y(i) + a(i, j) * x(j)\nend do\nend do\n"
    text = f"subroutine apply(n, a, x, y)\nreal a(n, n), x(n), y(n)\n{loops}end\n"
    assert "also compiled with other flags" in reasons(perfwright, text)


def test_no_flag_is_asked_for_that_would_turn_comments_into_code(perfwright):
    loops = "do i = 1, n\ndo j = 1, n\na(i, j) = 2 * b(i, j)\nend do\nend do\n"
    (perfwright.folder / "a.f90").write_text(
        f"subroutine scale(n, a, b)\nreal a(n, n), b(n, n)\n{loops}end\n"
    )
    arguments = ["raise", "a.f90", "--target", "loops", "--min-work", 1, "--", "gfortran", "-O2"]
    assert "-fopenmp-simd" in perfwright(*arguments).stdout
    (perfwright.folder / "other.f90").write_text("module m\n  !$ use omp_lib\nend module\n")
    patched = perfwright(*arguments).stdout
    assert "Interchanged" in patched and "omp" not in patched


def test_loops_are_left_where_the_build_is_not_known_or_clashes(perfwright):
    assert "flags are not known" in reasons(perfwright, "#define LINE 1\n" + PROGRAM, name="a.F90")
    clash = PROGRAM.replace("LINE", "0") + "subroutine dgemm_nn() bind(c)\nend\n"
    assert "dgemm_nn" in reasons(perfwright, clash)


def test_old_loops_are_transformed_within_their_columns(perfwright):
    folder = perfwright.folder
    source = harness.INPUTS / "transform.f"
    arguments = [source, "--target", "loops", "-o", "new.f", "--json"]
    report = perfwright.json("raise", *arguments, "--", "gfortran", "-O2", "-w")
    assert "tiling" in harness.operations_of(report, "sums")
    assert {"interchange", "hoisting"} <= set(harness.operations_of(report, "factor"))
    assert "simd_reduction" in harness.operations_of(report, "top")
    assert "interchange" in harness.operations_of(report, "jumps")
    assert not harness.operations_of(report, "skips")
    assert not harness.operations_of(report, "overlaid")
    text = (folder / "new.f").read_text()
    assert "\nC        start at zero\n" in text and "! the last term" in text and "END DO" in text
    assert output_of(folder, "new.f", "-w", "-O2", "-fopenmp-simd") == output_of(
        folder, source, "-w"
    )


def test_pointers_sections_and_concurrent_loops_are_transformed(perfwright):
    folder = perfwright.folder
    source = harness.INPUTS / "transform.f90"
    arguments = [source, "--target", "loops", "-o", "new.f90", "--json"]
    report = perfwright.json("raise", *arguments, "--", "gfortran", "-O2")
    steps = {each["function"] for each in report["raised"]}
    steps = {name: set(harness.operations_of(report, name)) for name in steps}
    assert steps == {
        "pointers": {"interchange", "versioning", "simd"},
        "renamed": {"interchange", "versioning", "simd"},
        "one_record": {"interchange", "simd"},
        "two_records": {"interchange", "versioning", "simd"},
        "stencil": {"simd"},
        "sections": {"interchange"},
    }, report["left"]
    text = (folder / "new.f90").read_text()
    assert "do concurrent (j = 2:n-1)" in text and " ! inside\n" in text
    flags = ["-fopenmp-simd", "-fcheck=bounds,pointer"]
    assert output_of(folder, "new.f90", *flags) == output_of(folder, source)


def test_reasons_are_in_the_names_of_the_source(perfwright):
    text = "subroutine f(x, y, rows)\nreal x(9), y(9)\ninteger rows(9)\n"
    text += "do i = 1, 9\ny(i) = y(i) + x(rows(i)) * x(i)\nend do\nend\n"
    assert "line 5: the subscript `rows(i)`" in reasons(perfwright, text)


def test_broken_code_gets_the_compilers_diagnostics_and_no_output(perfwright):
    (perfwright.folder / "a.f90").write_text("module m\nend\nimplicit none\nx = 1\nend\n")
    result = perfwright("raise", "a.f90", status=1)
    assert not result.stdout and "a.f90:4:" in result.stderr and "no IMPLICIT type" in result.stderr
    assert not (perfwright.folder / "m.mod").exists()


def test_advise_verifies_the_patch_in_the_process(perfwright):
    (perfwright.folder / "a.f90").write_text(PROGRAM.replace("LINE", "0"))
    build = "gfortran -O1 -g a.f90 -o main"
    harness.run(*build.split(), cwd=perfwright.folder)
    perfwright("record", "-o", "run", "--", "./main")
    perfwright("advise", "run", "--verify", "--build", build, "--patch", "fix.diff")
    assert "cblas_sgemm" in (perfwright.folder / "fix.diff").read_text()


def test_sizes_that_always_exist_are_tested_in_one_statement(perfwright):
    (perfwright.folder / "a.f90").write_text(
        """subroutine f(n, a, x, y)
          real :: a(n, n), x(99, 99), y(n)
          do i = 1, n
            do k = 1, n
              y(i) = y(i) + a(i, k) * x(k, 2)
            end do
          end do
        end"""
    )
    patch = perfwright("raise", "a.f90", "--diff").stdout
    assert "sgemv" in patch and "_size1" not in patch and "size(x, 1) <=" not in patch, patch


def test_mpi_modules_are_found(perfwright):
    if not shutil.which("mpif90"):
        pytest.skip("there is no mpif90")
    text = re.sub(
        r"(?m)^program .*", r"\g<0>\n  use mpi_f08", PROGRAM.replace("LINE", "MPI_UNDEFINED")
    )
    (perfwright.folder / "a.f90").write_text(text)
    assert "call cblas_sgemm" in perfwright("raise", "a.f90", "--", "mpif90").stdout
