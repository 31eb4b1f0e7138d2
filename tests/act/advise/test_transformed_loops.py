"""`advise` offers, writes and verifies transformations of hot loops that need no library."""

import shutil
import subprocess
from pathlib import Path

import pytest

BUILD = "cc -O2 -g paths.c -o paths"


def shell(perfwright, command):
    return subprocess.check_output(command, shell=True, cwd=perfwright.folder, text=True)


@pytest.fixture
def recorded(perfwright):
    shutil.copy(Path(__file__).parent / "inputs/paths.c", perfwright.folder)
    shell(perfwright, BUILD)
    perfwright("record", "--freq", "4000", "-o", "app.pwr", "--", "./paths")
    return perfwright


def test_the_patch_is_offered_verified_and_right(recorded):
    arguments = ["--build", BUILD, "--verify", "--patch", "faster.patch", "--json"]
    advice = recorded.json("advise", "app.pwr", *arguments)
    best = advice["findings"][0]
    assert (best["topic"], best["patched"]) == ("transformable_loop", True)
    assert advice["patch"]["output_matches"] and advice["patch"]["link_flags"] is None
    patch = (recorded.folder / "faster.patch").read_text()
    (offer,) = [change for change in advice["changes"] if change["patch"]]
    assert offer["patch"] == patch and "-fopenmp-simd" in offer["flags"]
    assert patch.count("@@ -") == 1, "loops that are not hot stay as they are"
    before = shell(recorded, "./paths")
    after = shell(recorded, f"patch -sp1 < faster.patch && {BUILD} {offer['flags']} && ./paths")
    assert after == before


def advise_on_statement(perfwright, statement, *options):
    (perfwright.folder / "a.c").write_text(
        f"""#include <math.h>
        double x[50000];
        int main(void) {{
            for (int round = 0; round < 240; round++) {{
                __asm__ volatile("" ::: "memory");
                for (int i = 1; i < 50000; i++)
                    {statement};
            }}
        }}"""
    )
    shell(perfwright, "cc -O2 -g a.c -o a -lm")
    perfwright("record", "--freq", "10000", "-o", "app.pwr", "--", "./a")
    findings = perfwright.json("advise", "app.pwr", "--json", *options)["findings"]
    return {finding["topic"]: finding for finding in findings}


def test_the_time_in_libm_counts_for_the_loop_that_calls_it(perfwright):
    found = advise_on_statement(perfwright, "x[i] = pow(x[i] + 1.5, 0.3)", "--parallel")
    # Alone, the loop has a few per cent. Interrupts inside libm count only for the calls.
    assert found["transformable_loop"]["share"] > 0.9 * found["maths_calls"]["share"] > 0.5
    assert "among threads" in found["transformable_loop"]["advice"]


def test_a_loop_that_is_left_has_a_reason(perfwright):
    found = advise_on_statement(perfwright, "x[i] = 3 / (2 / (x[i - 1] + 1.5) + 1)")
    assert "It is not rewritten: " in found["hot_loop"]["advice"]


@pytest.mark.parametrize("sign, is_mentioned", [("=", False), ("+=", True)])
def test_blas_is_mentioned_only_where_products_accumulate(perfwright, sign, is_mentioned):
    term = "p[at[i]].a * p[i].b" if is_mentioned else "p[at[i]].a * p[i].b + p[i].a * p[i].a"
    (perfwright.folder / "a.c").write_text(
        f"""struct {{ double a, b; }} p[2000]; double y[2000]; int at[2000];
        int main(void) {{
            for (int round = 0; round < 30000; round++) {{
                __asm__ volatile("" ::: "memory");
                for (int i = 0; i < 2000; i++)
                    y[i] {sign} {term};
            }}
        }}"""
    )
    shell(perfwright, "cc -O1 -g a.c -o a")
    perfwright("record", "--freq", "4000", "-o", "app.pwr", "--", "./a")
    findings = perfwright.json("advise", "app.pwr", "--json")["findings"]
    assert any("BLAS" in each["advice"] for each in findings) == is_mentioned, findings
