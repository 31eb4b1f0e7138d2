"""`record --tasks` and `report` on the runtime's examples and on unmodified OpenMP programs."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest

FOUR_NODES = {**os.environ, "HWLOC_SYNTHETIC": "package:4 [numa] core:1 pu:1"}


def record(perfwright, name, *command, **options):
    return perfwright("record", "--tasks", "-o", name, "--", *command, **options)


def summary(perfwright, name, *options):
    return perfwright.json("report", name, "--by", "task", "--json", *options)["tasks"]


def counts(tasks):
    return {each["name"]: each["count"] for each in tasks["types"]}


def edge_count(tasks):
    return sum(pair["count"] for pair in tasks["worker_edges"])


def labelled_tasks(perfwright, name):
    """The type of each label."""
    perfwright("export", name, "--to", "chrome", "-o", f"{name}.json")
    events = json.loads((perfwright.folder / f"{name}.json").read_text())["traceEvents"]
    return {
        each["args"]["label"]: each["name"] for each in events if "label" in each.get("args", {})
    }


def test_tasks_dependences_and_bytes_are_all_recorded(perfwright, build_dir):
    tile_bytes = 56 * 56 * 8
    record(perfwright, "c.pwr", build_dir / "examples/task/cholesky", 6, 56, env=FOUR_NODES)
    tasks = summary(perfwright, "c.pwr")
    assert counts(tasks) == {
        "initialise_matrix": 21,
        "potrf": 6,
        "trsm": 15,
        "syrk": 15,
        "gemm": 20,
    }
    assert edge_count(tasks) == 6 + 2 * 15 + 2 * 15 + 3 * 20
    assert tasks["bytes"] == tile_bytes * (21 + 2 * 6 + 3 * 15 + 3 * 15 + 4 * 20)
    assert [worker["node"] for worker in tasks["workers"]] == [0, 1, 2, 3]

    remote = [cell for cell in tasks["traffic"] if cell["task_node"] != cell["memory_node"]]
    assert sum(cell["read_bytes"] for cell in remote) == tasks["remote_bytes"]
    assert sum(cell["written_bytes"] for cell in remote) == 0
    assert tasks["critical_path"]["steps"][0]["name"] == "initialise_matrix"
    assert tasks["critical_path"]["steps"][-1]["name"] == "potrf"

    text = perfwright("report", "c.pwr").stdout
    assert "Tasks: 77 on 4 workers" in text and "Locality:" in text
    assert "Critical path" in perfwright("report", "c.pwr", "--by", "task").stdout


def test_a_plain_recording_has_no_tasks(perfwright, build_dir):
    perfwright("record", "-o", "c.pwr", "--", build_dir / "examples/task/cholesky", 2, 8)
    assert "record with --tasks" in perfwright("report", "c.pwr", "--by", "task").stdout


def test_a_program_without_tasks_is_explained(perfwright):
    assert "--tasks saw no tasks" in record(perfwright, "t.pwr", "true").stderr


def test_tasks_spawned_by_tasks_keep_their_labels(perfwright, build_dir):
    for name in ("a.pwr", "b.pwr"):
        assert "= 144" in record(perfwright, name, build_dir / "examples/task/fibonacci", 12).stdout
    tasks = summary(perfwright, "a.pwr")
    assert counts(tasks) == {"fibonacci": 465, "constant": 233, "add": 232, "keep": 1}
    assert len(labelled_tasks(perfwright, "a.pwr")) == 931
    assert labelled_tasks(perfwright, "a.pwr") == labelled_tasks(perfwright, "b.pwr")


@pytest.fixture(scope="module", params=["gcc", "clang"])
def compile_openmp(request, tmp_path_factory, source_dir, build_dir):
    if not (build_dir / "lib/perfwright/openmp.so").exists():
        pytest.skip("this build cannot follow OpenMP")
    compiler = shutil.which(f"{request.param}-14") or shutil.which(request.param)
    if not compiler:
        pytest.skip(f"{request.param} is not installed")

    def build(name, level="-O1", *flags):
        program = tmp_path_factory.mktemp("openmp") / name
        source = source_dir / f"tests/runtime/task/inputs/{name}.c"
        command = [compiler, "-g", level, *flags, "-fopenmp", source, "-o", program]
        subprocess.run(command, check=True)
        return program

    return build


@pytest.fixture(scope="module")
def openmp_program(compile_openmp):
    return compile_openmp("openmp_tasks")


def test_samples_of_openmp_workers_hang_under_the_opener(perfwright, compile_openmp):
    quiet = {**os.environ, "OMP_WAIT_POLICY": "passive"}
    perfwright("record", "-o", "r.pwr", "--", compile_openmp("openmp_regions"), env=quiet)
    lines = perfwright("export", "r.pwr", "--to", "folded").stdout.splitlines()
    weights = {line.rsplit(" ", 1)[0]: int(line.split()[-1]) for line in lines if ";burn" in line}
    total = sum(weights.values())
    shares = [
        sum(weight for stack, weight in weights.items() if f"main;{path};" in stack) / total
        for path in ("setup;smooth", "solve;exchange", "solve;smooth")
    ]
    # The opener alone has a half, and a sixth on each path.
    assert sum(shares) > 0.8
    assert min(shares) > 0.2


def test_openmp_dependences_give_the_critical_path(perfwright, openmp_program):
    assert record(perfwright, "d.pwr", openmp_program, "diamond").stdout == "5\n"
    report = perfwright.json("report", "d.pwr", "--json")
    tasks = report["tasks"]
    assert len(tasks["types"]) == 5
    assert edge_count(tasks) == 6
    names = [step["name"] for step in tasks["critical_path"]["steps"]]
    assert len(names) == 3
    assert names[1] == "diamond (openmp_tasks.c:11)"
    assert tasks["critical_path"]["time_ns"] >= 100e6
    findings = {each["topic"]: each for each in report["findings"]}
    assert findings["task_granularity"]["line"] == 11
    assert "task_imbalance" in findings


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -fno-plt"])
def test_openmp_tasks_are_named_by_their_pragmas(perfwright, compile_openmp, flags):
    record(perfwright, "s.pwr", compile_openmp("openmp_sites", *flags.split()))
    by_place = {name.split()[1]: n for name, n in counts(summary(perfwright, "s.pwr")).items()}
    assert by_place == {"(openmp_sites.c:9)": 5, "(openmp_sites.c:11)": 5}


def test_a_task_whose_line_is_unknown_gets_no_other(perfwright, compile_openmp):
    record(perfwright, "s.pwr", compile_openmp("openmp_sites", "-O2", "-mcmodel=large"))
    found = counts(summary(perfwright, "s.pwr"))
    assert list(found.values()) == [5, 5]
    assert all(re.search(r"(:9|:11|\+0x\w+)\)", name) for name in found), found


def test_suspended_openmp_tasks_count_once_and_keep_their_labels(perfwright, openmp_program):
    for name in ("a.pwr", "b.pwr"):
        assert record(perfwright, name, openmp_program, "fibonacci").stdout == "610\n"
    assert list(counts(summary(perfwright, "a.pwr")).values()) == [986, 986]
    calls = perfwright.json("report", "a.pwr", "--by", "function", "--metric", "calls", "--json")
    assert calls["total"] == 1972
    assert len(labelled_tasks(perfwright, "a.pwr")) == 1972
    assert labelled_tasks(perfwright, "a.pwr") == labelled_tasks(perfwright, "b.pwr")


def test_other_openmp_constructs(perfwright, openmp_program):
    assert record(perfwright, "m.pwr", openmp_program, "mixture").stdout == "1002\n"
    found = counts(summary(perfwright, "m.pwr"))
    by_line = {int(re.search(r":(\d+)\)", name)[1]): count for name, count in found.items()}
    # libomp splits a long taskloop with a few tasks of its own.
    assert 100 <= by_line.pop(39) <= 110
    assert list(by_line.values()) == [1, 1, 1]


def test_tasks_made_in_the_last_barrier_keep_their_type(perfwright, openmp_program):
    record(perfwright, "l.pwr", openmp_program, "last-barrier")
    assert sorted(counts(summary(perfwright, "l.pwr")).values()) == [8, 16, 16]


def test_undeferred_tasks_and_those_of_nested_regions_keep_their_type(perfwright, compile_openmp):
    passive = {**os.environ, "OMP_WAIT_POLICY": "passive"}
    printed = record(perfwright, "c.pwr", compile_openmp("openmp_constructs"), env=passive).stdout
    assert printed.split()[1::2] == ["36"] * 10
    found = counts(summary(perfwright, "c.pwr"))
    by_line = {name.rsplit(":", 1)[-1].rstrip(")"): count for name, count in found.items()}
    assert [by_line.get(line) for line in ("27", "29", "92", "94")] == [72, 72, None, 36]


def test_undeferred_openmp_tasks_keep_their_dependences(perfwright, openmp_program):
    assert record(perfwright, "u.pwr", openmp_program, "undeferred").stdout == "10\n"
    assert edge_count(summary(perfwright, "u.pwr")) == 9


def test_taskgroups_and_awaited_clauses_give_dependences(perfwright, openmp_program):
    record(perfwright, "i.pwr", openmp_program, "indirect")
    sql = """SELECT DISTINCT attributes->>'label' FROM slices JOIN flows
             ON from_track = track AND from_ns = start_ns + duration_ns - 1 WHERE kind = 'task'"""
    assert len(perfwright.json("query", sql, "i.pwr", "--json")["rows"]) == 4


def test_a_killed_program_keeps_every_task_that_began(perfwright, openmp_program):
    record(perfwright, "k.pwr", openmp_program, "killed", status=-signal.SIGKILL)
    assert sorted(counts(summary(perfwright, "k.pwr")).values()) == [1, 99]
    sql = "SELECT kind FROM slices WHERE attributes->>'unfinished'"
    assert perfwright.json("query", sql, "k.pwr", "--json")["rows"] == [{"kind": "task"}]


def test_the_thread_that_forks_keeps_its_tasks_in_the_child(perfwright, openmp_program):
    assert "warning" not in record(perfwright, "f.pwr", openmp_program, "forked").stderr
    assert summary(perfwright, "f.pwr")["count"] == 4


def test_a_program_that_binds_its_threads_keeps_its_cpus(perfwright, openmp_program):
    bound = {**os.environ, "OMP_PROC_BIND": "true"}
    printed = record(perfwright, "b.pwr", openmp_program, "cpus", env=bound).stdout
    assert int(printed) == len(os.sched_getaffinity(0))


def test_a_program_that_libomp_would_break_stays_on_libgomp(perfwright, compile_openmp):
    program = compile_openmp("openmp_detach")
    is_gccs = b"GOMP_task" in program.read_bytes()
    for result in (
        record(perfwright, "d.pwr", program),
        perfwright("count", "-e", "task-clock", "--", program),
    ):
        assert result.stdout.startswith("7\n")
        assert ("calls omp_fulfill_event" in result.stderr) == is_gccs


OBSERVERS = {
    "record": ["record", "--tasks", "-o", "run.pwr", "--"],
    "count": ["count", "--tasks", "-e", "task-clock", "--"],
}


@pytest.mark.parametrize("observer", OBSERVERS)
def test_no_openmp_construct_is_disturbed(perfwright, compile_openmp, observer):
    settings = {**os.environ, "OMP_CANCELLATION": "true", "OMP_WAIT_POLICY": "passive"}
    program = compile_openmp("openmp_constructs")
    result = perfwright(*OBSERVERS[observer], program, env=settings, timeout=60)
    assert ("calls GOMP_cancel" in result.stderr) == (b"GOMP_cancel" in program.read_bytes())
    lines = result.stdout.splitlines()
    assert [line.split()[1] for line in lines[:10]] == ["36"] * 10, lines


@pytest.mark.parametrize("observer", OBSERVERS)
@pytest.mark.parametrize("name", ["openmp_detach", "openmp_target"])
@pytest.mark.parametrize("how", ["script", "dlopen"])
def test_code_that_libomp_would_break_is_found_anywhere(
    perfwright, compile_openmp, observer, name, how
):
    if how == "script":
        command = ["sh", "-c", '"$0"; true', compile_openmp(name)]
    else:
        library = compile_openmp(name, "-O1", "-shared", "-fPIC", "-Wl,-z,now")
        script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).main()"
        command = ["/usr/bin/python3", "-c", script, library]
    assert perfwright(*OBSERVERS[observer], *command, timeout=60).stdout.startswith("7\n")


def test_libomp_stays_out_of_programs_without_libgomp(perfwright):
    """It would hide a newer one that the program brings."""
    assert "/libomp" not in record(perfwright, "m.pwr", "cat", "/proc/self/maps").stdout


@pytest.mark.parametrize("compile_openmp", ["gcc"], indirect=True)
def test_libomp_takes_the_settings_of_libgomp(perfwright, compile_openmp):
    settings = {**os.environ, "OMP_NUM_THREADS": "", "GOMP_CPU_AFFINITY": "all"}
    command = ["sh", "-c", 'ulimit -s 102400; "$0" 2>&1', compile_openmp("openmp_settings")]
    alone = subprocess.check_output(command, env=settings, text=True)
    assert record(perfwright, "s.pwr", *command, env=settings).stdout == alone
    assert summary(perfwright, "s.pwr")["count"] == 1


@pytest.mark.parametrize("compile_openmp", ["gcc"], indirect=True)
def test_libomp_leaves_no_file_behind(perfwright, openmp_program):
    command = ["sh", "-c", 'echo $$; exec "$0" killed', openmp_program]
    before = set(os.listdir("/dev/shm"))
    process = record(perfwright, "k.pwr", *command, status=-signal.SIGKILL).stdout.split()[0]
    assert not [name for name in set(os.listdir("/dev/shm")) - before if f"_{process}_" in name]


@pytest.mark.parametrize("compile_openmp", ["gcc"], indirect=True)
def test_addresssanitizer_finds_no_fault_with_the_tracer(perfwright, compile_openmp):
    program = compile_openmp("openmp_settings", "-O1", "-fsanitize=address")
    for observer in OBSERVERS.values():
        assert "schedule" in perfwright(*observer, program).stdout


@pytest.mark.parametrize("compile_openmp", ["gcc"], indirect=True)
@pytest.mark.parametrize("name", ["openmp_scan", "openmp_doacross"])
def test_some_loops_stay_on_libgomp(perfwright, compile_openmp, name):
    result = record(perfwright, "s.pwr", "env", compile_openmp(name))
    assert result.stdout == "7\n" and "calls GOMP_loop_" in result.stderr


@pytest.mark.parametrize("compile_openmp", ["gcc"], indirect=True)
def test_loops_keep_their_bounds_and_tasks_their_copies(perfwright, compile_openmp):
    assert record(perfwright, "b.pwr", compile_openmp("openmp_bounds")).stdout == "75 190 0 44\n"
    types = counts(summary(perfwright, "b.pwr"))
    assert sorted(types.values()) == [1, 2, 3, 3]
    assert all("openmp_bounds.c" in name for name in types)
