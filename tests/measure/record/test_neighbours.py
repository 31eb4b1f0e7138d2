"""The agent gets on with other preloaded libraries, other loaders and the program's own limits."""

import os
import re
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


def test_the_agent_calls_no_function_of_the_program(record, compile_c, any_sampler):
    """Clang links its sanitizers into the program, and theirs crash if called too early."""
    names = ("strcmp", "strncmp", "strlen", "memchr", "memcmp", "memcpy", "memset", "prctl")
    traps = "".join(f"void {name}(void) {{ __builtin_trap(); }}" for name in names)
    text = traps + "int main(void) { while (clock() < 20000) {} return 3; }"
    record("--sampler", any_sampler, compile_c(text, "-rdynamic", "-fno-builtin"), status=3)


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


@pytest.mark.parametrize("module", ["agent", "heap", "waits", "mpi_tracer", "gomp_guard"])
def test_an_older_glibc_can_load_what_is_preloaded(build_dir, module):
    """A static program passes it on to any other. The loader would stop at a newer version."""
    library = build_dir / f"lib/perfwright/{module}.so"
    imports = subprocess.check_output(["nm", "--dynamic", "--undefined-only", library], text=True)
    assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", imports)) <= 17
    assert set(re.findall(r" U ([^@\n]+)\n", imports)) <= {"_r_debug"}  # the others are weak


@pytest.mark.parametrize("option", ["--memory", "--wall", "--tasks"])
def test_a_static_program_can_start_one_of_musl(record, compile_c, tmp_path, option):
    (source := tmp_path / "other.c").write_text("int main(void) { return 3; }")
    subprocess.run(["musl-gcc", source, "-o", tmp_path / "other"], check=True)
    launcher = compile_c('int main(void) { execl("other", "other", (char *)0); }', "-static")
    assert "Error" not in record(option, launcher, status=3).process.stderr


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


USES_UP_A_LIMIT = """#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
int main(int count, char **arguments) {
    timer_t timer;
    int taken = 0;
    while (clock() < 20000) {}
    if (count > 1)
        setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){200, 200});
    while (TAKE)
        taken++;
    return printf("%d", taken) < 0;
}"""


@pytest.mark.parametrize("launcher", [[], ["prlimit", "--sigpending=200"]])
def test_a_program_has_all_the_timers_of_a_low_limit(record, compile_c, any_sampler, launcher):
    """The kernel counts them by user, so it gets a user of its own."""
    own_user = ["unshare", "--user", "--map-root-user"]
    if subprocess.run([*own_user, "true"]).returncode != 0:
        pytest.skip("cannot make a user namespace here")
    program = compile_c(USES_UP_A_LIMIT, "-DTAKE=!timer_create(CLOCK_MONOTONIC, NULL, &timer)")
    command = [*launcher, program] if launcher else [program, "by itself"]
    assert record("--sampler", any_sampler, *own_user, *command).process.stdout == "200"


def test_a_program_has_all_the_data_of_a_low_limit(record, compile_c):
    program = compile_c(USES_UP_A_LIMIT, "-DTAKE=malloc(200000)", "-fno-builtin")
    command = ["prlimit", "--data=8000000", program]
    assert record(*command).process.stdout == subprocess.check_output(command, text=True)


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
    [
        "syscall(SYS_clone, SIGCHLD, 0L)",
        "_Fork()",
        "clone(in_child, stack + 999936, SIGCHLD, 0)",
        "syscall(SYS_clone3, (long[8]){[4] = SIGCHLD}, 64L)",
    ],
)
def test_a_raw_child_keeps_off_the_buffers_of_its_parent(record, profile_of, compile_c, call):
    record("--memory", compile_c(FORKS_WITHOUT_HANDLERS, "-fno-builtin", f"-DFORK={call}"))
    leaked = profile_of("--metric", "leaked_bytes")
    assert (leaked.value("in_parent"), leaked.value("in_child")) == (10 * MB, 3 * MB)


PASSES_BAD_ADDRESSES = """#define _GNU_SOURCE
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(void) {
    return syscall(SYS_clone3, 8L, 64L) != -1 || prlimit(0, RLIMIT_AS, (void *)8, 0) != -1;
}"""


def test_a_bad_address_still_gives_an_error(record, compile_c):
    record("--memory", compile_c(PASSES_BAD_ADDRESSES), status=0)


KEEPS_DEBUGGERS_OFF = """#include <sys/ptrace.h>
#include <time.h>
int main(void) { ptrace(PTRACE_TRACEME, 0, 0, 0); while (clock() < 50000) {} return 3; }"""


def test_a_program_that_has_its_parent_trace_it(record, compile_c, any_sampler):
    record("--sampler", any_sampler, compile_c(KEEPS_DEBUGGERS_OFF), status=3)


SHOWS_SIGNALS = """#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int count, char **arguments) {
    int status, child = fork();
    if (child == 0)
        raise(SIGSTOP), execvp(arguments[1], arguments + 1);
    waitpid(child, &status, WUNTRACED);
    ptrace(PTRACE_SEIZE, child, 0, 0);
    kill(child, SIGCONT);
    while (wait(&status) > 0 && WIFSTOPPED(status)) {
        if (WSTOPSIG(status) == SIGURG)
            puts("SIGURG");
        ptrace(PTRACE_CONT, child, 0, 0);
    }
    return status;
}"""


def test_a_tracer_sees_no_signal_of_the_timer(record, compile_c):
    """As strace does, it takes hold of its child before the exec, when one may still be due."""
    loop = "BEGIN { for (i = 0; i < 2e6; i++); print i }"
    output = record("--sampler", "timer", compile_c(SHOWS_SIGNALS), "mawk", loop).process.stdout
    assert output.count("SIGURG") <= 2 and "2000000" in output


SLEEPS_OFTEN = """#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
int there[2], back[2];
int count_in_maps(const char *word) {
    static char text[1 << 16];
    FILE *maps = fopen("/proc/self/maps", "r");
    text[fread(text, 1, sizeof text - 1, maps)] = 0;
    fclose(maps);
    int count = 0;
    for (char *at = text; (at = strstr(at, word)); at++)
        count++;
    return count;
}
int has_event(void) { return count_in_maps("[perf_event]"); }
int has_ring(void) { return count_in_maps("/SYSV") > 1; }
void chat(void) {
    for (int i = 0, byte; i < 5000; i++)
        write(there[1], "", 1), read(back[0], &byte, 1);
}
void compute(void) { for (volatile int i = 0; i < 30000000; i++) {} }
int main(void) {
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    pipe(there), pipe(back), alarm(60);
    if (fork() == 0) {
        close(there[1]);
        for (char byte; read(there[0], &byte, 1) == 1;)
            write(back[1], "", 1);
        return 0;
    }
    do chat(); while (!has_ring() || has_event());
    clock_t start = clock();
    do compute(); while (!has_event());
    printf("%ld", (clock() - start) / 1000);
    close(there[1]);
    return wait(NULL) < 0;
}"""


@pytest.mark.parametrize("sampler", ["perf", "auto"])
def test_a_thread_has_no_perf_event_while_it_sleeps_often(record, compile_c, perf_events, sampler):
    """The program ends only once the agent has given it a timer, and then an event."""
    profile = record("--sampler", sampler, compile_c(SLEEPS_OFTEN))
    assert profile.milliseconds("compute") == pytest.approx(int(profile.process.stdout), 0.3, 20)
    assert "could not have" not in profile.notes


MORE_THREADS_THAN_RINGS = """#include <pthread.h>
void *idle(void *unused) { pause(); }
void *work(void *unused) { for (volatile long i = 0; i < 100000000; i++) {} }
int main(void) {
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 65536);
    for (int i = 0; i < 4500; i++) pthread_create(&thread, &small, idle, 0);
    return pthread_create(&thread, &small, work, 0) || pthread_join(thread, 0);
}"""


def test_a_thread_for_which_no_ring_is_left_is_sampled(record, compile_c, perf_events):
    profile = record(compile_c(MORE_THREADS_THAN_RINGS))
    assert profile.milliseconds("work") > 10 and "refused" not in profile.notes


FREES_MUCH_AS_IT_ENDS = """
#include <pthread.h>
#include <sys/mman.h>
void *work(void *unused) {
    for (int i = 0; i < 400; i++)
        mmap(0, 1 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    _exit(0);
}
int main(void) { pthread_t thread; pthread_create(&thread, 0, work, 0); pthread_exit(0); }
"""


def test_a_thread_that_is_slow_to_end_is_counted_once(record, compile_c, perf_events):
    profile = record(compile_c(FREES_MUCH_AS_IT_ENDS))
    assert profile.value("[not sampled]") < profile.total / 3


READS_AFTER_A_CHILD = """
#include <fcntl.h>
#include <time.h>
char buffer[1 << 20];
int main(void) {
    system("i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done");
    for (int zeros = open("/dev/zero", 0); clock() < 200000;)
        read(zeros, buffer, sizeof buffer);
}
"""


def test_kernel_time_is_kept_where_both_samplers_work(record, compile_c, perf_events):
    program = compile_c(READS_AFTER_A_CHILD, "-static")
    profile = record("--sampler", "perf", "--event", "task-clock:u", program)
    assert profile.milliseconds("[kernel]") > 120
