"""The agent leaves a program's memory, stacks, sandbox and sleeps alone, and costs it little."""

import ctypes.util
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

WORK_MS = 120


def alone(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def needs(program):
    return shutil.which(program) or pytest.skip(f"{program} is absent")


@pytest.mark.parametrize("arguments", [["2048"], ["4096"], ["65536"], ["4096", "by syscall()"]])
def test_an_alternate_stack_is_never_written(record, cases, sampler, arguments):
    profile = record("--sampler", sampler, cases, "unused_stack", *arguments)
    assert profile.milliseconds("main", "unused_stack", "work") > WORK_MS / 2


def test_a_handler_with_no_alternate_stack_has_the_whole_stack(record, cases):
    profile = record(cases, "large_handler")
    assert profile.milliseconds("main", "use_large_locals", "work") > WORK_MS / 2


@pytest.mark.parametrize("case", ["handler_places", "disarming_stack", "overflow"])
def test_handlers_run_exactly_where_they_would_alone(record, cases, case):
    assert record(cases, case).process.stdout == alone(cases, case)


@pytest.mark.parametrize("case", ["ignored_sigurg", "awaited_sigurg", "repeated_sigurg", "latch"])
def test_sigurg_from_elsewhere_has_its_usual_effect(record, cases, sampler, case):
    assert record("--sampler", sampler, cases, case).process.stdout == alone(cases, case)


def test_a_wait_for_any_signal_gets_no_sample(record, cases, any_sampler):
    assert (
        record("--sampler", any_sampler, cases, "wait_after_raw_block").process.stdout == "done\n"
    )


@pytest.mark.parametrize("how", ["prctl", "syscall"])
def test_a_filter_never_meets_a_call_of_the_agent(record, cases, any_sampler, how):
    profile = record("--sampler", any_sampler, cases, "forbid_profiling", how)
    assert profile.process.stdout == "done\n"
    if any_sampler != "timer":
        assert profile.milliseconds("run_work", "work") == pytest.approx(WORK_MS, rel=0.4)


def test_a_filter_from_generated_code_is_noticed(record, cases, perf_events):
    assert record(cases, "forbid_profiling", "instruction").process.stdout == "done\n"


@pytest.mark.parametrize("parent", [[], ["sh", "-c", '"$0" || exit']])
def test_a_tight_filter_in_a_program_that_never_asks_libc(record, programs, sampler, parent):
    profile = record("--sampler", sampler, *parent, programs / "own_filter")
    assert profile.process.stdout == "done\n"
    if sampler != "timer":
        assert profile.value("main") > 0


OWN_FILTER = Path(__file__).parent / "programs/own_filter.c"


@pytest.mark.parametrize(
    "flags",
    [
        "-O0",
        "-O0 -DBY_PRCTL",
        "-O2 -DBY_PRCTL",
        "-O2 -DCOMPUTED",
        "-O2 -DCOMPUTED -fno-asynchronous-unwind-tables",
        "-O2 -shared -fpic",
    ],
)
def test_such_a_filter_however_it_was_built(record, tmp_path, flags):
    program = tmp_path / "built"
    alone("gcc", *flags.split(), OWN_FILTER, "-o", program)
    if "-shared" in flags:
        alone("gcc", program, "-o", program := tmp_path / "main_is_in_a_library")
    assert record(program).process.stdout == "done\n"


HARMLESS_CALLS = """#include <stdlib.h>
static long call_kernel(long number) {
    __asm__ volatile("syscall" : "+a"(number) :: "rcx", "r11");
    return number;
}
static __attribute__((noipa)) long any_call(long number) { return call_kernel(number); }
/* As in tcmalloc and MKL: the number waits while other registers change, and an instruction of APX
 * holds the bytes of `syscall`. */
__asm__("unused: .cfi_startproc; mov $39, %ebx; rep stosq; neg %r8d; mov %ebx, %eax; setne %dil;"
        "syscall; .byte 0xd5, 0x10, 0xb8, 0x0f, 0x05, 0x90, 0x90; ret; .cfi_endproc");
int main(void) { return any_call(39) < 0 || any_call(110) < 0 || system("echo $LD_PRELOAD"); }"""


def test_other_system_calls_without_libc_leave_the_agent_in(record, tmp_path):
    (source := tmp_path / "calls.c").write_text(HARMLESS_CALLS)
    alone("gcc", "-O2", source, "-o", tmp_path / "calls")
    assert "agent.so" in record("./calls").process.stdout


LOADS_PLUGIN = """#include <dlfcn.h>
#include <sys/prctl.h>
enum { SET_MDWE = 65 }; /* refuses writable code, since Linux 6.3 */
int main(void) { prctl(SET_MDWE, 1L, 0L, 0L, 0L); dlopen("plugin.so", RTLD_NOW); return 1; }"""


def test_such_a_filter_in_the_constructor_of_a_plugin(record, tmp_path, sampler):
    """The plugin is found only by the RUNPATH of the program that calls dlopen()."""
    flags = ["-O2", "-shared", "-fpic", "-nostartfiles", "-DCOMPUTED", "-DON_LOAD"]
    alone("gcc", *flags, OWN_FILTER, "-o", tmp_path / "plugin.so")
    (source := tmp_path / "host.c").write_text(LOADS_PLUGIN)
    alone("gcc", source, f"-Wl,--enable-new-dtags,-rpath,{tmp_path}", "-o", tmp_path / "host")
    profile = record("--sampler", sampler, "sh", "-c", "./host")
    assert profile.process.stdout == "done\n"


FORKS_WHILE_LOADING = """#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
static volatile int is_loading, status = -1;
static int stop(struct dl_phdr_info *info, size_t size, void *data) { return 1; }
/* The agent calls this as it ends its search of the library. */
static int fork_and_unmap(void *pages, size_t size) {
    if (is_loading && status == -1) {
        status = 0;
        if (fork() == 0) {
            alarm(20);
            _exit(!dl_iterate_phdr(stop, NULL) || !dlopen("libc.so.6", RTLD_NOW));
        }
        wait((int *)&status);
    }
    return munmap(pages, size);
}
static int divert(struct dl_phdr_info *info, size_t size, void *data) {
    const Elf64_Phdr *each = info->dlpi_phdr;
    for (; each < info->dlpi_phdr + info->dlpi_phnum; each++)
        if (each->p_type == PT_LOAD && each->p_flags & PF_W && strstr(info->dlpi_name, "/agent")) {
            void **imports = (void **)(info->dlpi_addr + each->p_vaddr);
            for (size_t i = 0; i < each->p_filesz / sizeof *imports; i++)
                imports[i] = imports[i] == munmap ? fork_and_unmap : imports[i];
        }
    return 0;
}
int main(void) {
    dl_iterate_phdr(divert, NULL);
    is_loading = 1;
    dlopen("libm.so.6", RTLD_NOW);
    printf("%d", status);
}"""


def test_a_child_that_is_forked_while_a_library_is_examined(record, tmp_path):
    (source := tmp_path / "host.c").write_text(FORKS_WHILE_LOADING)
    alone("gcc", source, "-o", tmp_path / "host")
    assert record("./host").process.stdout == "0"


WORKS_WHEN_TOLD = """
import os, time
print("ready", flush=True)
input()
print(os.getpid(), flush=True)
input()
while time.process_time() < 0.4:
    sum(range(20000))
"""


def test_a_debugger_that_attaches_is_soon_spared_the_signals(
    perfwright, start, profile_of, perf_events
):
    """Like lldb, this one stops at each signal. The work would bring 400."""
    seize, go_on = 0x4206, 7
    ptrace = ctypes.CDLL(None).ptrace
    script = ["/usr/bin/python3", "-S", "-c", WORKS_WHEN_TOLD]
    recorder = start(perfwright.path, "record", "-o", "run.pwr", *script)
    print(file=recorder.stdin, flush=True)
    pid = int(recorder.stdout.readline())
    if ptrace(seize, pid, None, None) != 0:
        pytest.skip("tracing is refused")
    print(file=recorder.stdin, flush=True)
    stops = 0
    while os.WIFSTOPPED(os.waitpid(pid, 0)[1]):
        stops += 1
        assert stops < 50
        time.sleep(0.2)
        ptrace(go_on, pid, None, ctypes.c_long(signal.SIGURG))
    assert recorder.wait() == 0 and profile_of().total > 200e6


STRICT_BY_CTYPES = """
import ctypes, os
libc = ctypes.CDLL("libc.so.6")
leave = libc.syscall
if libc.prctl(22, 1, 0, 0, 0) == 0:
    for _ in range(1000000):
        pass
os.write(1, b"done")
leave(60, 0)
"""


def test_a_filter_by_a_function_that_was_looked_up_in_libc(record):
    assert record("/usr/bin/python3", "-S", "-c", STRICT_BY_CTYPES).process.stdout == "done"


def test_a_filter_that_is_inherited_over_exec(record, cases, sampler):
    profile = record("--sampler", sampler, cases, "forbid_profiling", "prctl", cases, "work")
    assert profile.process.stdout == "done\n"
    if sampler != "timer":
        assert profile.milliseconds("main", "work") == pytest.approx(20 + WORK_MS, rel=0.4)


KILLS_FOR_PERF_EVENTS = """
import ctypes, os, struct, sys
load, equals, answer, perf_event_open = 0x20, 0x15, 6, 298
kill, allow = 0x80000000, 0x7FFF0000
rules = [load, 0, 0, 0, equals, 0, 1, perf_event_open, answer, 0, 0, kill, answer, 0, 0, allow]
code = ctypes.create_string_buffer(struct.pack("HBBI" * 4, *rules))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == prctl(22, 2, struct.pack("HP", 4, ctypes.addressof(code))) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


def test_record_itself_runs_under_a_filter_that_kills(perfwright, profile_of, cases):
    command = [perfwright.path, "record", "-o", perfwright.folder / "run.pwr", cases, "work"]
    assert alone("/usr/bin/python3", "-S", "-c", KILLS_FOR_PERF_EVENTS, *command) == "done\n"
    assert profile_of().value("main") > 0


def test_the_agent_returns_after_exec_if_no_filter_came(record):
    script = "def total(): return sum(range(5000000))\ntotal()"
    profile = record(needs("setpriv"), "--no-new-privs", "/usr/bin/python3", "-S", "-c", script)
    assert profile.value("total") > 0


@pytest.mark.parametrize("case", ["allow_only_output", "strict_mode"])
def test_the_tightest_sandboxes(record, cases, sampler, case):
    if subprocess.run([cases, case], capture_output=True).returncode != 0:
        pytest.skip("strict mode is refused under a container's filter")
    assert record("--sampler", sampler, cases, case).process.stdout.endswith("done\n")


LIBSECCOMP_SCRIPT = """
import ctypes, threading
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
allow, kill = ctypes.c_uint32(0x7FFF0000), ctypes.c_uint32(0x80000000)
rules = ctypes.c_void_p(seccomp.seccomp_init(allow))
for name in (b"perf_event_open", b"timer_create"):
    assert seccomp.seccomp_rule_add(rules, kill, seccomp.seccomp_syscall_resolve_name(name), 0) == 0
assert seccomp.seccomp_load(rules) == 0
threading.Thread(target=lambda: print(sum(range(1000000)))).start()
"""


def test_libseccomp(record, sampler):
    if not ctypes.util.find_library("seccomp"):
        pytest.skip("libseccomp is absent")
    profile = record("--sampler", sampler, "/usr/bin/python3", "-c", LIBSECCOMP_SCRIPT)
    assert profile.process.stdout == "499999500000\n"


needs_lockable_memory = pytest.mark.skipif(
    0 <= resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] < 8 << 20,
    reason="this machine allows little locked memory",
)


@needs_lockable_memory
def test_mlockall_under_a_filter(record, cases, any_sampler):
    assert (
        record("--sampler", any_sampler, cases, "lock_memory_in_sandbox").process.stdout == "done\n"
    )


@needs_lockable_memory
def test_mlockall_under_a_filter_while_memory_is_profiled(record, cases):
    assert record("--memory", cases, "lock_memory_in_sandbox").process.stdout == "done\n"


@needs_lockable_memory
@pytest.mark.parametrize("how", [[], ["prctl"]], ids=["no_new_privs", "tight filter"])
def test_a_confined_program_has_allocation_stacks_and_can_lock_memory(record, cases, how):
    profile = record("--memory", cases, "confine_memory", *how)
    assert profile.process.stdout == "started\ndone\n"
    assert profile.value("main", "confine_memory", "allocate_confined") == 1e6
    is_limited = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] in range(1 << 30)
    assert ("left no room" in profile.process.stderr) == (bool(how) and is_limited)


@needs_lockable_memory
def test_a_confined_program_can_lock_memory_while_other_threads_allocate(record, cases):
    profile = record("--memory", cases, "confine_threads")
    assert profile.process.stdout == "started\ndone\n"
    assert profile.value("keep_allocating") > 0


@needs_lockable_memory
@pytest.mark.parametrize("who", [[], ["without privileges"]])
def test_mlockall_locks_only_the_programs_memory(record, cases, who):
    locked_kb, resident_kb = map(int, alone(cases, "lock_memory", *who).split()[:2])
    profile = record(cases, "lock_memory", *who)
    locked_now_kb, resident_now_kb = map(int, profile.process.stdout.split()[:2])
    assert locked_kb - 100 < locked_now_kb < locked_kb + 500
    assert resident_now_kb < resident_kb + 2000
    assert profile.milliseconds("run_work", "work") > WORK_MS / 2


def test_valgrind_finds_no_errors(record, cases):
    profile = record(needs("valgrind"), "-q", "--error-exitcode=9", cases, "recursion", "10")
    assert profile.process.stdout == "done\n"


@pytest.fixture
def record_deep(perfwright):
    """Records, and returns the output and a list of each stack with its number of samples."""

    def run(*arguments):
        output = perfwright("record", "-o", "run.pwr", *arguments, timeout=60).stdout
        lines = perfwright("export", "run.pwr", "--to", "folded").stdout.splitlines()
        pairs = [line.rsplit(" ", 1) for line in lines]
        return output, [(stack.split(";"), int(count)) for stack, count in pairs]

    return run


def share(stacks, is_wanted):
    return sum(count for stack, count in stacks if is_wanted(stack)) / sum(n for _, n in stacks)


@pytest.mark.parametrize("frequency", ["1000", "20000"])
def test_deep_and_shallow_code_keep_their_weights(
    record_deep, perfwright, cases, sampler, frequency
):
    """Each takes the same time, but one has a stack that is slow to walk."""
    _, stacks = record_deep("--sampler", sampler, "--freq", frequency, cases, "deep_and_shallow")
    assert 0.35 < share(stacks, lambda stack: "descend" in stack) < 0.65
    rows = perfwright.json("report", "run.pwr", "--by", "function", "--json")["rows"]
    totals_ms = {row["name"]: row["total"] / 1e6 for row in rows}
    assert totals_ms["work"] == pytest.approx(4 * WORK_MS, rel=0.3)
    assert totals_ms["descend"] == pytest.approx(2 * WORK_MS, rel=0.3)


DEEP_JAVASCRIPT = """
function work() { let sum = 0; for (let i = 0; i < 5e7; i++) sum += i % 7; return sum; }
function down(depth) { return depth ? down(depth - 1) + 1 : work(); }
console.log(down(5000));
"""


def test_a_deep_stack_of_generated_code(record_deep):
    output, stacks = record_deep(needs("node"), "-e", DEEP_JAVASCRIPT)
    assert output == "150004997\n"
    assert max(len(stack) for stack, _ in stacks) > 5000


DEEP_PYTHON = """
import sys, time
sys.setrecursionlimit(20000)
def work():
    while time.process_time() < 0.4:
        sum(range(20000))
def down(depth):
    return down(depth - 1) if depth else work()
down(15000)
"""


def test_a_deep_python_stack(record_deep):
    _, stacks = record_deep("--freq", "20000", "/usr/bin/python3", "-S", "-c", DEEP_PYTHON)
    assert share(stacks, lambda stack: stack.count("down") == 15001) > 0.6
