"""Where the agent cannot go, the program runs as it does alone and is sampled from outside, once.
What a run still misses, it tells."""

import os
import re
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent / "inputs/portable_work.c"
WORK_MS = 200
LOADER_32 = "/lib/ld-linux.so.2"
COMPILERS = {
    "glibc": ["gcc"],
    "static": ["gcc", "-static"],
    "musl": ["musl-gcc"],
    "32-bit": [
        "gcc",
        "-m32",
        "-fno-omit-frame-pointer",
        "-nostdlib",
        "-pie",
        "-fpie",
        f"-Wl,-emain,-I{LOADER_32}",
    ],
}
NEW_USER = ["unshare", "--user", "--map-root-user"]
OTHER_CLOCK = [*NEW_USER, "--time", "--monotonic", "100000", "--fork"]

pytestmark = pytest.mark.usefixtures("perf_events")


def require(*command):
    """Skips where this machine lacks the tool, or does not allow what it does."""
    if not shutil.which(command[0]) or subprocess.run(command, capture_output=True).returncode:
        pytest.skip(f"cannot run {' '.join(map(str, command))} here")


@pytest.fixture(scope="session")
def build():
    """Builds the program into a folder that every user may read."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)

        def run(kind):
            program = Path(folder) / kind
            require(COMPILERS[kind][0], "--version")
            if kind == "32-bit":
                require(LOADER_32, "--version")
            if not program.exists():
                subprocess.run([*COMPILERS[kind], "-O1", "-g", SOURCE, "-o", program], check=True)
            return program

        yield run


def assert_sampled_once(profile, *names, expected=WORK_MS):
    """The event's clock goes on while a hypervisor has the CPU, so a little more is allowed."""
    assert profile.process.stdout == "done\n"
    assert re.fullmatch(r"perfwright: wrote [^\n]*\n", profile.process.stderr)
    assert 0.85 * expected < profile.milliseconds(*names) < 1.5 * expected, profile.stacks
    assert "miss" not in profile.notes


@pytest.mark.parametrize("kind", ["static", "musl", "32-bit"])
@pytest.mark.parametrize("parent", ["none", "shell", "static"])
def test_program_that_cannot_load_the_agent(record, build, programs, kind, parent):
    """A static parent passes LD_PRELOAD on without knowing what it runs."""
    parents = {
        "none": [],
        "shell": ["sh", "-c", '"$0"; true'],
        "static": [programs / "static_cases", "run"],
    }
    assert_sampled_once(record(*parents[parent], build(kind)), "main", "work")


def test_stacks_end_in_a_c_library_that_has_no_tables(record, build):
    profile = record(build("musl"))
    assert profile.value("main", "work") > 0
    assert profile.value("[incomplete]", "main", "work") == 0


@pytest.mark.parametrize(
    "container",
    [
        [*NEW_USER, "--ipc"],
        [*NEW_USER, "--pid", "--fork"],
        [*NEW_USER, "--pid", "--fork", "--ipc"],
        ["bwrap", "--unshare-all", "--dev-bind", "/", "/"],
        ["bwrap", "--unshare-pid", "--dev-bind", "/", "/"],
        ["setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups"],
    ],
    ids=["ipc", "pid", "pid-and-ipc", "bwrap", "bwrap-pid", "user"],
)
@pytest.mark.parametrize("kind", ["glibc", "static"])
def test_other_namespace_or_user(record, build, container, kind):
    require(*container, "true")
    assert_sampled_once(record(*container, build(kind)), "main", "work")


def test_other_clock(record, build):
    require(*OTHER_CLOCK, "true")
    assert_sampled_once(record("--sampler", "perf", *OTHER_CLOCK, build("glibc")), "main", "work")


def test_recorder_with_another_clock(perfwright, profile_of, build):
    """With a duration, a sample whose time was wrong would be left out."""
    require(*OTHER_CLOCK, "true")
    command = [perfwright.path, "record", "-o", "run.pwr", "--duration", "1000s", build("static")]
    process = subprocess.run(
        [*OTHER_CLOCK, *command], cwd=perfwright.folder, capture_output=True, text=True
    )
    profile = profile_of()
    profile.process = process
    assert_sampled_once(profile, "main", "work")


@pytest.fixture
def other_root(build, tmp_path):
    require(*NEW_USER, "true")
    for path in ("lib64/ld-linux-x86-64.so.2", "lib/x86_64-linux-gnu/libc.so.6"):
        (tmp_path / "root" / path).parent.mkdir(parents=True)
        shutil.copy2(Path("/") / path, tmp_path / "root" / path)
    shutil.copy(build("glibc"), tmp_path / "root/app")


@pytest.mark.parametrize("parent", ["dynamic", "static"])
def test_other_root(record, other_root, programs, parent):
    enter = ["--root=root"] if parent == "dynamic" else [programs / "static_chroot", "root"]
    assert_sampled_once(record(*NEW_USER, *enter, "/app"), "main", "work")


@pytest.fixture(params=["internal", "external"])
def build_launcher(request, tmp_path):
    """The first is static, and the second has a loader, which preloads the agent."""
    require("go", "version")

    def run(setting):
        text = SOURCE.with_name("enter_root.go").read_text()
        (tmp_path / "enter.go").write_text(text.replace('Chroot: "root"', setting))
        command = ["go", "build", f"-ldflags=-linkmode={request.param}", "enter.go"]
        subprocess.run(command, cwd=tmp_path, check=True)
        return "./enter"

    return run


def test_go_starts_a_program_in_another_root(record, other_root, build_launcher):
    profile = record(*NEW_USER, build_launcher('Chroot: "root"'), "/app")
    assert_sampled_once(profile, "main", "work")


def test_go_passes_the_agent_on_otherwise(record, build_launcher):
    profile = record(build_launcher("Pdeathsig: syscall.SIGKILL"), "env")
    assert re.search("^LD_PRELOAD=.*agent.so", profile.process.stdout, re.MULTILINE)


def test_program_with_little_address_space(record, build):
    script = 'ulimit -v 8000; "$0" || exit'
    assert_sampled_once(record("sh", "-c", script, build("glibc")), "main", "work")


def test_tracer_sees_no_samples(record, build, tmp_path):
    require("strace", "true")
    profile = record("strace", "-o", "trace", "-e", "trace=none", build("glibc"))
    assert_sampled_once(profile, "main", "work")
    assert (tmp_path / "trace").read_text() == "+++ exited with 0 +++\n"


def test_the_copy_grows_where_the_agent_has_stood_down(record, cases):
    """400 frames take 45 KB, which is more than the first copy and less than the largest."""
    require("strace", "true")
    if os.geteuid() != 0 and 0 <= resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] < 8 << 20:
        pytest.skip("this machine allows little locked memory")
    script = '"$0" recursion 400; "$0" recursion 400'
    profile = record("strace", "-f", "-o", "trace", "-e", "trace=none", "sh", "-c", script, cases)
    assert profile.milliseconds("main", *["descend"] * 400, "work") > 100


@pytest.mark.parametrize("step", ["/bin/true", "(:)"])
def test_time_of_short_processes_is_kept(record, perfwright, step):
    profile = record("sh", "-c", f"for i in $(seq 300); do {step}; done")
    facts = perfwright.json("report", "run.pwr", "--by", "provenance", "--json")["provenance"]
    assert profile.total == pytest.approx(facts["record.tree_cpu_ns"], rel=0.05, abs=20e6)
    assert profile.value("[fork and exit]") > 0
    assert "miss" not in profile.process.stderr


def test_what_follows_the_last_samples_of_many_processes_is_told(record, cases):
    profile = record("--freq", "50", "sh", "-c", 'for i in $(seq 16); do "$0" work 15; done', cases)
    assert profile.milliseconds("[fork and exit]") <= 120  # 3 ms for each fork and each exec
    # The kernel may carry a period over to the next process. Up to four periods are not told.
    assert (
        "ran for only a few periods" in profile.notes or profile.milliseconds("[not sampled]") <= 80
    )


def test_short_static_programs_are_sampled_from_their_start(record, programs):
    script = 'for i in 1 2 3 4 5 6 7 8 9 10; do "$0" work 20 >/dev/null; done; echo done'
    assert_sampled_once(record("sh", "-c", script, programs / "static_cases"), "work")


def test_time_before_an_exec_into_the_agent_is_counted_once(record, programs, cases):
    profile = record(programs / "static_cases", "work_and_run", cases, "work")
    assert_sampled_once(profile, "work", expected=240)
    assert profile.milliseconds("[program loading]") < 20


@pytest.mark.parametrize("place", ["timer_threads", "clone"])
def test_threads_that_bypass_pthread_create(record, programs, place):
    profile = record(programs / "stray", place)
    assert_sampled_once(profile, "work")
    assert_sampled_once(profile, "main", "work_beside")


def test_time_before_a_raw_thread_is_found_is_marked(record, programs):
    profile = record("--sampler", "perf", programs / "stray", "raw_thread")
    marked = profile.milliseconds("[not sampled]")
    assert marked > 0 and 0.85 * WORK_MS < marked + profile.milliseconds("work") < 1.5 * WORK_MS


def test_raw_system_calls_are_sampled_from_their_start(record, programs, build):
    assert_sampled_once(record(programs / "stray", "raw_fork"), "work")
    profile = record("--force", programs / "stray", "raw_exec", build("musl"))
    assert_sampled_once(profile, "main", "work")


@pytest.mark.parametrize("how", ["prctl", "syscall"])
def test_program_that_installs_a_seccomp_filter(record, cases, build, how):
    profile = record(cases, "forbid_profiling", how, build("glibc"))
    assert_sampled_once(profile, "main", "work")


def test_program_that_forbids_the_cycle_counter(record, programs):
    assert_sampled_once(record(programs / "stray", "no_cycle_counter"), "main", "work_beside")


def test_program_under_valgrind(record, build):
    require("valgrind", "--version")
    profile = record("valgrind", "-q", build("glibc"))
    assert profile.process.stdout == "done\n"
    assert profile.total > WORK_MS * 1e6 and "miss" not in profile.notes


def test_missed_time_is_told_with_its_cause(perfwright, profile_of, cases, build):
    script = ["sh", "-c", '"$0"; "$1"', build("glibc"), build("static")]
    command = [cases, "without_perf", perfwright.path, "record", "-o", "run.pwr", *script]
    result = subprocess.run(command, cwd=perfwright.folder, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "done\ndone\n")
    for text in (result.stderr.splitlines()[-1], profile_of().notes):
        missed = re.search(r"miss ([\d.]+)% of .* because .*seccomp", text)
        assert missed and 40 < float(missed[1]) < 65, text
    assert not profile_of().report["complete"]


def test_process_left_running_is_told(record):
    reading, writing = os.pipe()
    script = "exec 3<&0; cat <&3 >/dev/null 2>&1 & until grep -q cat /proc/$!/comm; do :; done"
    profile = record("sh", "-c", script, stdin=reading)
    os.close(reading)
    os.close(writing)
    assert "left cat running" in profile.process.stderr.splitlines()[-1]
    assert "left cat running" in profile.notes
