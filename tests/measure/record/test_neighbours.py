"""The agent gets on with other preloaded libraries, other loaders and the program's own limits."""

import os
import shutil
import subprocess
import sys

import pytest

LOADER = "/lib64/ld-linux-x86-64.so.2"
MB = 10**6


@pytest.fixture
def compile_c(tmp_path):
    def run(text, *flags):
        command = ["gcc", "-w", "-xc", "-", *flags, "-o", tmp_path / "made"]
        subprocess.run(command, input=text, text=True, check=True)
        return tmp_path / "made"

    return run


TRAPS = "".join(
    f"void {name}(void) {{ __builtin_trap(); }}"
    for name in ("clock_gettime", "stat", "fstatat", "syscall", "getpid", "mmap")
)


@pytest.mark.parametrize("options", [[], ["--sampler", "timer"], ["--wall"]])
def test_a_wrapper_of_libc_sees_no_call_of_the_agent(record, compile_c, options):
    """As faketime and fakeroot are. awk calls none of these itself."""
    library = compile_c(TRAPS, "-shared", "-fpic")
    loop = "BEGIN { for (i = 0; i < 1e6; i++); print i }"
    profile = record(*options, "env", f"LD_PRELOAD={library}", "mawk", loop)
    assert profile.process.stdout == "1000000\n"


def test_the_recorder_is_not_misled_by_a_false_clock(record, compile_c, cases):
    frozen = "int clock_gettime(int clock, long *now) { now[0] = 1e9, now[1] = 0; return 0; }"
    environment = {**os.environ, "LD_PRELOAD": str(compile_c(frozen, "-shared", "-fpic"))}
    profile = record("env", "-u", "LD_PRELOAD", cases, "work", env=environment)
    assert profile.milliseconds("work") > 60 and "miss" not in profile.notes


def test_a_wrapper_behind_the_agent_sees_execvp(record, compile_c):
    """As fakechroot is, when allocations are recorded."""
    library = compile_c("void execvp(char *name) { exit(puts(name) < 0); }", "-shared", "-fpic")
    profile = record("--memory", "env", f"LD_PRELOAD={library}", "env", "false")
    assert profile.process.stdout == "false\n"


def test_ldd_lists_only_the_libraries_of_the_program(record):
    listed = record("ldd", "/bin/true").process.stdout
    assert "libc.so" in listed and "agent.so" not in listed


@pytest.mark.parametrize("is_foreign", [False, True])
def test_a_loader_that_is_run_by_name(record, tmp_path, is_foreign):
    """Another one may come with a libc that is too old for the agent. A copy has another date."""
    loader = shutil.copy(LOADER, tmp_path) if is_foreign else LOADER
    mappings = record("env", loader, shutil.which("cat"), "/proc/self/maps").process.stdout
    assert ("agent.so" in mappings) != is_foreign


FILLS_ITS_LIMIT = """
import mmap, resource
sum(range(10**6))
resource.setrlimit(resource.RLIMIT_AS, (100 << 20, 100 << 20))
print(int(open("/proc/self/statm").read().split()[0]) * mmap.PAGESIZE)
"""


@pytest.mark.parametrize("options", [[], ["--memory"]])
def test_a_program_that_limits_its_address_space_has_the_use_of_it(record, options):
    command = [sys.executable, "-c", FILLS_ITS_LIMIT]
    profile = record(*options, *command)
    assert int(profile.process.stdout) < int(subprocess.check_output(command)) + 4 * MB
    assert ("limited its address space" in profile.notes) == bool(options)


FORKS_WITHOUT_HANDLERS = """#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
static char stack[1 << 20];
int in_child(void *unused) { _exit(!malloc(3000000)); }
int in_parent(void) { return !malloc(5000000); }
int main(void) {
    in_parent();
    if (FORK == 0)
        in_child(NULL);
    wait(NULL);
    return in_parent();
}"""


@pytest.mark.parametrize(
    "call",
    ["syscall(SYS_clone, SIGCHLD, 0L)", "_Fork()", "clone(in_child, stack + 999936, SIGCHLD, 0)"],
)
def test_a_raw_child_keeps_off_the_buffers_of_its_parent(record, profile_of, compile_c, call):
    record("--memory", compile_c(FORKS_WITHOUT_HANDLERS, "-fno-builtin", f"-DFORK={call}"))
    leaked = profile_of("--metric", "leaked_bytes")
    assert (leaked.value("in_parent"), leaked.value("in_child")) == (10 * MB, 3 * MB)


KEEPS_DEBUGGERS_OFF = """#include <sys/ptrace.h>
#include <time.h>
int main(void) { ptrace(PTRACE_TRACEME, 0, 0, 0); while (clock() < 50000) {} return 3; }"""


def test_a_program_that_has_its_parent_trace_it(record, compile_c, any_sampler):
    record("--sampler", any_sampler, compile_c(KEEPS_DEBUGGERS_OFF), status=3)
