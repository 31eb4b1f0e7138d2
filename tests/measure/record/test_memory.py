"""`record --memory` on programs that allocate in known amounts."""

import ctypes.util
import os
import shutil
import subprocess
import sys

import pytest
from pytest import approx

MB = 1e6


@pytest.fixture
def heap_of(perfwright, profile_of):
    """Records a command, and returns a function from a metric to its profile."""

    def run(*command, **options):
        process = perfwright("record", "--memory", "-o", "run.pwr", "--", *command, **options)
        assert "warning" not in process.stderr
        return lambda metric: profile_of("--metric", metric)

    return run


def preloading(allocator):
    """The start of a command that replaces malloc."""
    if not allocator:
        return []
    library = ctypes.util.find_library(allocator)
    if not library:
        pytest.skip(f"{allocator} is not installed")
    return ["env", f"LD_PRELOAD={library}"]


@pytest.mark.parametrize("allocator", [None, "jemalloc", "mimalloc"])
def test_peak_leaks_and_temporaries(heap_of, programs, allocator):
    heap = heap_of(*preloading(allocator), programs / "heap", "sites")
    peak, leaked = heap("peak_bytes"), heap("leaked_bytes")
    assert peak.total == approx(32 * MB, rel=0.05)
    assert peak.value("main", "leak_small") == approx(12 * MB, rel=0.05)
    assert peak.value("main", "scratch") == 20 * MB
    assert leaked.total == approx(12 * MB, rel=0.05)
    assert leaked.value("scratch") == leaked.value("flicker") == 0
    assert heap("allocations").value("flicker") == approx(3e6, rel=0.1)
    temporary = heap("temporary_bytes")
    assert temporary.value("flicker") > 0.7 * 192 * MB and temporary.value("leak_small") == 0


def test_brief_blocks_make_no_peak_and_are_advised_against(heap_of, perfwright, programs):
    peak = heap_of(programs / "heap", "flicker")("peak_bytes")
    assert peak.total == approx(12 * MB, rel=0.05)
    assert peak.value("flicker") < 0.01 * peak.total
    findings = {each["topic"]: each for each in perfwright.json("advise", "--json")["findings"]}
    assert findings["memory_at_exit"]["function"] == "leak_small"
    assert findings["temporary_allocations"]["function"] == "flicker"


def test_every_kind_of_allocation(heap_of, programs):
    leaked = heap_of(programs / "heap", "kinds")("leaked_bytes")
    assert leaked.value("relatives") == 7 * MB
    assert leaked.value("mappings") == 5 * 1024 * 4096


def test_blocks_that_another_thread_frees(heap_of, programs):
    heap = heap_of(programs / "heap", "threads")
    assert heap("peak_bytes").value("produce") == approx(10 * MB, rel=0.05)
    assert heap("leaked_bytes").value("produce") == 0


def test_a_forked_child_counts_only_its_own(heap_of, programs):
    leaked = heap_of(programs / "heap", "fork")("leaked_bytes")
    assert leaked.value("leak_small") == approx(12 * MB, rel=0.05)
    assert leaked.value("relatives") == 7 * MB


@pytest.mark.parametrize("way", ["plain", "jemalloc", "plugin"])
def test_operators(heap_of, programs, way):
    command = [*preloading("jemalloc" if way == "jemalloc" else None), programs / "heap_operators"]
    if way == "plugin":
        command = [programs / "heap", "load", programs / "heap_plugin.so"]
    heap = heap_of(*command)
    assert heap("leaked_bytes").value("leak_objects") == approx(4.024 * MB, rel=0.05)
    assert heap("leaked_bytes").value("free_objects") == 0
    assert heap("allocated_bytes").value("free_objects") == approx(4.024 * MB, rel=0.05)


def test_python_objects_belong_to_their_function(heap_of):
    script = """
def floats():
    return [index + 0.5 for index in range(500_000)]
def buffer():
    return bytearray(30_000_000)
kept = floats(), buffer()
"""
    peak = heap_of(sys.executable, "-c", script)("peak_bytes")
    assert peak.value("floats") == approx(500_000 * (24 + 8.3), rel=0.1)
    own = sum(value for stack, value in peak.stacks if stack[-1] == "buffer")
    assert own == approx(30 * MB, rel=0.01)


SOURCES = {
    "gfortran": ("a.f90", "real(8), allocatable :: a(:)\nallocate(a(1000000))\na = 1\nend\n"),
    "rustc": ("a.rs", "fn main() { std::hint::black_box(vec![1u64; 1000000]); }"),
}


@pytest.mark.parametrize("compiler", SOURCES)
def test_other_languages(heap_of, perfwright, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    name, text = SOURCES[compiler]
    (perfwright.folder / name).write_text(text)
    subprocess.run([compiler, name, "-o", "app"], cwd=perfwright.folder, check=True)
    assert heap_of("./app")("peak_bytes").value("main") == approx(8 * MB, rel=0.01)


@pytest.mark.skipif(os.environ.get("PW_SANITIZE") == "1", reason="ASan needs its own allocator")
def test_the_users_own_preload_and_diff(perfwright, programs):
    environment = dict(os.environ, LD_PRELOAD=preloading("jemalloc")[1].split("=")[1])
    for case in ("threads", "sites"):
        command = [programs / "heap", case]
        perfwright("record", "--memory", "-o", f"{case}.pwr", *command, env=environment)
    assert "scratch" in perfwright("diff", "threads.pwr", "sites.pwr").stdout


def test_an_allocator_that_cannot_be_wrapped_is_named(perfwright, programs):
    process = perfwright("record", "--memory", "-o", "run.pwr", programs / "own_malloc")
    assert process.stdout == "done\n" and "malloc built into it" in process.stderr


def test_a_leak_checker_sees_who_allocates(perfwright):
    """It would fail the program if a wrapper hid the function that its suppression names."""
    (perfwright.folder / "a.c").write_text(
        """#include <stdlib.h>
        const char *__lsan_default_suppressions(void) { return "leak:known_leak"; }
        void known_leak(void) { for (int i = 0; i < 9; i++) *(char *)malloc(1 << 20) = 1; }
        int main(void) { known_leak(); }"""
    )
    subprocess.run(["gcc", "-fsanitize=address", "a.c"], cwd=perfwright.folder, check=True)
    assert "sanitizer" in perfwright("record", "--memory", "-o", "run.pwr", "./a.out").stderr
