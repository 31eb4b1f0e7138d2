"""`perfwright count` on real events: hardware breakpoints, software events and tracepoints."""

import ctypes.util
import json
import os
import signal
import subprocess
import time

import pytest

WEIGHTS = range(1, 13)


@pytest.fixture(scope="session")
def watched(build_dir):
    return build_dir / "tests/measure/counters" / "watched"


@pytest.fixture(scope="session")
def countable(build_dir):
    command = [build_dir / "bin" / "perfwright", "count", "--list", "--json"]
    listing = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return {event["kind"] for event in listing["events"]}


@pytest.fixture(autouse=True)
def needs_perf_events(perf_events, countable):
    assert "software" in countable


@pytest.fixture
def events(watched, kernel_allows):
    if not kernel_allows("breakpoint"):
        pytest.skip("this machine has no hardware breakpoints")
    return subprocess.check_output([watched, "events"], text=True).split()


def count(perfwright, events, *arguments, **options):
    return perfwright.json("count", "--json", "-e", ",".join(events), *arguments, **options)


def totals(result):
    return [event["count"] for event in result["events"]]


def regions(result):
    return {
        region["path"]: (region["instances"], list(region["counts"].values()))
        for region in result["regions"]
    }


def units(size):
    return [size * weight for weight in WEIGHTS]


def test_twelve_breakpoints_are_exact_in_the_fewest_runs(perfwright, watched, events):
    result = count(perfwright, [*events, "page-faults"], "--", watched, "plain")
    assert [event["name"] for event in result["events"]] == [*events, "page-faults"]
    assert totals(result)[:12] == units(10)
    assert totals(result)[12] > 10
    assert result["runs"] == len(result["plan"]) <= 3
    assert result["warnings"] == []


def test_the_plan_is_shown_and_a_dry_run_runs_nothing(perfwright, events, tmp_path):
    shown = perfwright("count", "-e", ",".join(events), "--", "true").stderr
    assert "plan: 12 events in " in shown and f"run 1: {events[0]}" in shown
    assert count(perfwright, events, "--dry-run", "--", "touch", "ran")["runs"] > 1
    assert not (tmp_path / "ran").exists()


def test_regions_have_every_event_and_the_run_reports_them(perfwright, watched, events):
    result = count(perfwright, events, "-o", "run.pwr", "--", watched, "regions")
    assert totals(result) == units(87)
    assert regions(result) == {"outer": (1, units(86)), "outer/step": (24, units(84))}
    assert all(run["links"] for run in result["plan"][1:])
    assert result["warnings"] == []
    report = perfwright.json("report", "run.pwr", "--by=function", "--metric", events[11], "--json")
    rows = {row["name"]: (row["self"], row["total"]) for row in report["rows"]}
    assert rows == {"step": (1008, 1008), "outer": (24, 1032), "[outside regions]": (12, 12)}


def test_the_report_by_region_has_every_event_and_ratio(perfwright, watched, events):
    chosen = [*events[:5], "task-clock", "page-faults", "major-faults"]
    result = count(perfwright, chosen, "-o", "run.pwr", "--", watched, "regions")
    outer, step = perfwright.json("report", "run.pwr", "--by=region", "--json")["counters"]
    assert (outer["name"], step["name"], step["depth"]) == ("outer", "step", 1)
    assert [step["counts"][name] for name in events[:5]] == units(84)[:5]
    assert outer["counts"] == result["regions"][0]["counts"]
    text = perfwright("report", "run.pwr", "--by=region").stdout
    assert all(name in text for name in [*chosen, "major_fault_rate"])


def test_counted_tasks_have_events_but_no_critical_path(perfwright, watched, events):
    count(perfwright, events[:2], "-o", "run.pwr", "--", watched, "tasks")
    report = perfwright.json("report", "run.pwr", "--by=task", "--json")
    assert report["tasks"]["critical_path"]["steps"] == []
    assert list(report["counters"][0]["counts"].values()) == units(78)[:2]
    assert "needs `record --tasks`" in perfwright("report", "run.pwr", "--by=task").stdout


def test_epd_is_1_for_behavior_and_far_more_for_labels(perfwright, watched, events):
    events, command = events[:6], ["--", watched, "regions"]
    perfwright("count", "-e", ",".join(events), "--make-references=refs", "--repeats=2", *command)
    assert count(perfwright, events, "--references", "refs", *command)["epd"] == 1
    count(perfwright, events, "--merge", "label", "-o", "label.pwr", *command)
    score = perfwright.json("count", "--epd", "label.pwr", "--references", "refs", "--json")
    assert score["epd"] > 5 and len(score["pairs"]) == 15


def test_a_survey_adds_runs_and_changes_no_count(perfwright, watched, events):
    result = count(perfwright, events[:6], "--survey", "--", watched, "regions")
    assert totals(result) == units(87)[:6]
    assert result["runs"] > len(result["plan"])


@pytest.mark.parametrize("how_many", [2, 4])
def test_totals_hold_threads_and_children_annotated_or_not(perfwright, watched, events, how_many):
    result = count(perfwright, events[:how_many], "--", "sh", "-c", '"$0" threads; :', watched)
    assert result["runs"] == 1
    assert totals(result) == units(19)[:how_many]
    assert regions(result) == {
        "main": (2, units(4)[:how_many]),
        "thread": (1, units(2)[:how_many]),
        "child": (1, units(5)[:how_many]),
    }


def test_tasks_and_the_regions_inside_them_are_counted(perfwright, watched, events):
    result = count(perfwright, events[:6], "--", watched, "tasks")
    expected = (12, units(78)[:6])
    assert regions(result) == {"task:sized": expected, "task:sized/inside": expected}


def test_multiplexing_is_one_run_of_estimates(perfwright, watched, events):
    result = count(perfwright, events, "--merge", "multiplex", "--", watched, "regions", "1")
    assert result["runs"] == 1 and regions(result)["outer/step"][0] == 24
    assert "estimates" in result["warnings"][0]
    exact = count(perfwright, events[:3], "--merge", "multiplex", "--", watched, "regions", "1")
    assert totals(exact) == units(87)[:3]
    assert regions(exact)["outer/step"] == (24, units(84)[:3])


@pytest.mark.parametrize("options", [[], ["--whole-program"]])
def test_runs_that_behave_differently_get_a_warning(perfwright, watched, events, options):
    result = count(perfwright, events[:6], *options, "--", watched, "grow", "state")
    assert "behaved too differently" in result["warnings"][0]


def test_every_run_gets_the_same_input(perfwright, watched, events, tmp_path):
    assert totals(count(perfwright, events, "--", watched, "input", input="3\n")) == units(3)
    (tmp_path / "input").write_text("2\n")
    with open(tmp_path / "input") as file:
        assert totals(count(perfwright, events, "--", watched, "input", stdin=file)) == units(2)


def test_a_crash_keeps_what_was_counted(perfwright, watched, events):
    result = count(perfwright, events[:4], "-o", "run.pwr", "--", watched, "crash", status=137)
    assert regions(result)["before"] == (1, units(2)[:4])
    report = perfwright("report", "run.pwr")
    assert "killed by signal 9" in report.stdout + report.stderr


def test_a_program_that_closes_its_counters_loses_nothing(perfwright, watched, events):
    result = count(perfwright, events[:2], "--", watched, "close")
    assert regions(result) == {"before": (1, units(2)[:2]), "after": (1, units(2)[:2])}


def test_reading_the_counters_is_not_counted(perfwright, watched, countable):
    if "tracepoint" not in countable:
        pytest.skip("tracepoints need root")
    result = count(perfwright, ["raw_syscalls:sys_enter"], "--", watched, "small")
    assert regions(result) == {"parent": (1, [1]), "parent/empty": (10000, [0])}
    assert totals(result)[0] < 1000


def test_input_that_cannot_be_kept_stops_the_count(perfwright, watched, events):
    options = {"input": "3\n", "env": {**os.environ, "TMPDIR": "/proc"}}
    message = perfwright.error("count", "-e", ",".join(events), "--", watched, "input", **options)
    assert "cannot keep standard input" in message


@pytest.mark.parametrize("goes_on_alone", [False, True])
def test_it_stops_with_a_program_that_it_traces(perfwright, watched, events, goes_on_alone):
    script = '"$0" threads; grep -q "TracerPid:.$PPID" /proc/$$/status && echo $$; read line'
    command = [perfwright.path, "count", "-e", ",".join(events[:4]), "sh", "-c", script, watched]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, process_group=0, **pipes) as job:
        program = int(job.stdout.readline())
        job.send_signal(signal.SIGTSTP)
        stop = os.waitid(os.P_PID, job.pid, os.WSTOPPED | os.WEXITED)
        os.kill(program if goes_on_alone else job.pid, signal.SIGCONT)
        job.communicate(b"go on\n", timeout=60)
    assert (stop.si_status, job.returncode) == (signal.SIGTSTP, 0)


def test_an_interruption_keeps_the_first_run(perfwright, events, tmp_path):
    script = "test -e once || exec touch once; touch twice; exec sleep 100"
    command = [perfwright.path, "count", "--json", "-e", ",".join(events), "-o", "run.pwr"]
    process = subprocess.Popen([*command, "sh", "-c", script], cwd=tmp_path, stdout=subprocess.PIPE)
    while not (tmp_path / "twice").exists() and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(signal.SIGTERM)
    counts = totals(json.loads(process.communicate(timeout=60)[0]))
    assert process.returncode == 143
    assert counts[0] == 0 and counts[11] is None
    report = perfwright("report", "run.pwr")
    assert "interrupted" in report.stdout + report.stderr


def test_tracepoints_count_exactly(perfwright, countable):
    if "tracepoint" not in countable:
        pytest.skip("tracepoints need root")
    command = ["dd", "if=/dev/zero", "of=/dev/null", "count=37", "status=none"]
    result = count(perfwright, ["syscalls:sys_e*_write"], "--", *command)
    assert {event["name"]: event["count"] for event in result["events"]} == {
        "syscalls:sys_enter_write": 37,
        "syscalls:sys_exit_write": 37,
    }


def test_the_exit_status_and_output_are_the_programs(perfwright):
    done = perfwright("count", "-e", "task-clock", "--", "sh", "-c", "echo hi; exit 3", status=3)
    assert done.stdout.startswith("hi\n") and "task-clock" in done.stdout
    assert "not on PATH" in perfwright.error("count", "-e", "faults", "--", "no-such", status=127)


@pytest.mark.parametrize(
    "event, words",
    [("page-falts", "did you mean 'page-faults'"), ("mem:0x1001/8:w", "cannot count 'mem:0x1001")],
)
def test_a_bad_event_stops_everything(perfwright, tmp_path, event, words):
    arguments = ["-e", f"task-clock,{event}", "-o", "run.pwr", "--", "touch", "ran"]
    done = perfwright("count", *arguments, status=None)
    assert done.returncode in (1, 2) and words in done.stderr
    assert os.listdir(tmp_path) == []


def test_closed_streams_do_not_spoil_the_run(perfwright, tmp_path):
    script = '"$0" count -e page-faults -o run.pwr true <&- >&- 2>&-'
    subprocess.run(["sh", "-c", script, perfwright.path], cwd=tmp_path)
    assert "page-faults" in perfwright("report", "run.pwr").stdout


def test_an_existing_run_is_not_replaced_unasked(perfwright, tmp_path):
    (tmp_path / "run.pwr").write_text("mine")
    perfwright.error("count", "-e", "faults", "-o", "run.pwr", "--", "touch", "ran")
    assert os.listdir(tmp_path) == ["run.pwr"] and (tmp_path / "run.pwr").read_text() == "mine"


def test_derived_metrics_follow_their_events(perfwright):
    result = count(perfwright, ["faults", "major-faults"], "--", "true")
    faults, major = totals(result)
    assert result["derived"] == {"major_fault_rate": major / faults}


def test_openmp_tasks_are_counted_across_suspensions(perfwright, build_dir, events):
    program = build_dir / "tests/measure/counters" / "watched_openmp"
    if not program.exists():
        pytest.skip("this compiler has no OpenMP")
    if not ctypes.util.find_library("omp"):
        pytest.skip("libomp is not installed")
    own = subprocess.check_output([program, "events"], text=True).split()
    done = perfwright("count", "--json", "-e", ",".join(own + events[:4]), "--", program)
    found = regions(json.loads(done.stdout))
    by_creator = {path.split()[0]: (number, counts[:2]) for path, (number, counts) in found.items()}
    assert len(found) == 2
    assert by_creator == {"task:main": (6, [12, 0]), "task:parent": (6, [0, 18])}


def test_an_event_named_twice_is_listed_twice_and_saved_once(perfwright):
    first, second = totals(count(perfwright, ["faults", "faults"], "-o", "run.pwr", "--", "true"))
    report = perfwright.json("report", "run.pwr", "--by=function", "--json")
    assert first == second == report["total"]
