"""`perfwright diff`."""

import os
import random
import signal
import sqlite3
from contextlib import closing

import pytest


def significant(diff):
    return {";".join(row["path"]) for row in diff["rows"] if row["self"]["significant"]}


def test_sampling_noise_is_told_from_a_real_change(perfwright, make):
    before = make.stacks("a.pwr", {"main;a;f": 500, "main;b;f": 500, "main;c": 30}, flags="-O2")
    after = make.stacks("b.pwr", {"main;a;f": 510, "main;b;f": 900, "main;c": 38}, flags="-O1")
    diff = perfwright.json("diff", before, after, "--json")
    assert significant(diff) == {"main;b;f"}
    assert diff["rows"][0]["self"]["change"] == 400
    assert diff["total"]["change"] == 418 and diff["total"]["significant"]
    assert diff["differences"] == [{"key": "metadata.flags", "before": "-O2", "after": "-O1"}]
    assert "+400 *  f < b < main" in perfwright("diff", before, after).stdout


def test_recursion_is_folded_alike_in_both_runs(perfwright, make):
    """Only the second run has a stack deep enough to show that `a` and `b` are a cycle."""
    start = "_start;__libc_start_main;main;"
    depths = {start + "sort;" * depth + "swap": 10 for depth in range(1, 21)}
    before = make.stacks("a.pwr", {**depths, start + "a;b;a;leaf": 500})
    doubled = {stack: 20 for stack in depths}
    after = make.stacks("b.pwr", {**doubled, start + "a;b;a;b;a;leaf": 500})
    rows = [
        line for line in perfwright("diff", before, after).stdout.splitlines() if "main" in line
    ]
    assert [row.split() for row in rows] == ["200 400 +200 * swap < sort < main".split()]
    paths = [row["path"] for row in perfwright.json("diff", before, after, "--json")["rows"]]
    assert max(path.count("sort") for path in paths) == 20


def make_repeats(make, folder, seed, means):
    noise = random.Random(seed)
    for repeat in range(5):
        slices = [
            (name, thread, 0, round(noise.gauss(mean, spread)))
            for thread, (name, (mean, spread)) in enumerate(means.items())
        ]
        make.trace(f"{folder}/{repeat}.pwr", slices)
    return folder


def test_repeats_measure_the_noise(perfwright, make):
    before = make_repeats(make, "a", 1, {"steady": (10000, 20), "jumpy": (10000, 2000)})
    after = make_repeats(make, "b", 2, {"steady": (10200, 20), "jumpy": (10800, 2000)})
    diff = perfwright.json("diff", before, after, "--json")
    assert significant(diff) == {"steady"} and not diff["noise_is_assumed"]
    perfwright("diff", before, after, "--threshold", "1")
    assert "more than the threshold" in perfwright.error(
        "diff", "--threshold", "1", "-f", "steady", "a/0.pwr", "a/1.pwr", "a/2.pwr", "--", "b"
    )


def test_the_threshold_fails_only_growth_beyond_it(perfwright, make):
    small = make.stacks("a.pwr", {"f": 1000})
    large = make.stacks("b.pwr", {"f": 1300})
    assert perfwright.json("diff", small, large, "--threshold=20", "--json", status=1)[
        "threshold_exceeded"
    ]
    perfwright("diff", small, large, "--threshold=40")
    perfwright("diff", large, small, "--threshold=0")
    assert significant(perfwright.json("diff", small, small, "--threshold=0", "--json")) == set()


def test_runs_must_share_the_metric(perfwright, make):
    stacks = make.stacks("a.pwr", {"f": 1})
    trace = make.trace("b.pwr", [("f", 1, 0, 1)])
    assert "b.pwr has no metric 'samples'" in perfwright.error("diff", stacks, trace)
    assert "two runs" in perfwright.error("diff", stacks, status=2)


def record_shell(perfwright, name, script, status=0):
    perfwright("record", "-o", name, "--", "sh", "-c", script, status=status)
    return name


def gate(perfwright, *runs, status):
    return perfwright.json("diff", "--threshold=5", "--json", *runs, status=status)["gate"]


def test_a_run_that_ended_otherwise_fails_the_gate_though_it_is_faster(perfwright):
    good = record_shell(perfwright, "good.pwr", "sleep 0.1")
    crashed = record_shell(perfwright, "crashed.pwr", "kill -KILL $$", status=-9)
    gave_up = record_shell(perfwright, "gave-up.pwr", "exit 3", status=3)
    assert "killed by SIGKILL" in gate(perfwright, good, crashed, status=1)["reason"]
    assert "status 3, and before with 0" in gate(perfwright, good, gave_up, status=1)["reason"]
    assert gate(perfwright, good, "--", good, crashed, status=1)["verdict"] == "not_comparable"
    assert gate(perfwright, crashed, good, status=1)["verdict"] == "not_comparable"
    assert gate(perfwright, gave_up, gave_up, status=0)["verdict"] == "passed"
    assert "The runs are not alike" in perfwright("diff", good, gave_up).stdout


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_crash_that_a_pipeline_hides_fails_the_gate(perfwright, tmp_path, shell):
    good = record_shell(perfwright, "good.pwr", "sleep 0.1; yes | head -1")
    (tmp_path / "crash.sh").write_text("ulimit -c 0; kill -SEGV $$\n")
    crashed = record_shell(perfwright, "crashed.pwr", f"{shell} -c 'sh crash.sh | cat'")
    reason = gate(perfwright, good, crashed, status=1)["reason"]
    assert "1 of the processes in crashed.pwr crashed, and before 0" in reason
    assert gate(perfwright, crashed, crashed, status=0)["verdict"] == "passed"


def test_work_that_outlives_the_command_fails_the_gate(perfwright, tmp_path):
    good = record_shell(perfwright, "good.pwr", "sleep 0.1")
    left = record_shell(perfwright, "left.pwr", "sleep 100 >/dev/null 2>&1 & echo $! > pid")
    os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
    assert "later work is not in the run" in gate(perfwright, good, left, status=1)["reason"]
    assert gate(perfwright, left, left, status=0)["verdict"] == "passed"


def test_the_gate_sees_waiting_that_takes_no_cpu_time(perfwright):
    quick = record_shell(perfwright, "quick.pwr", "sleep 0")
    waits = record_shell(perfwright, "waits.pwr", "sleep 1.5")
    assert gate(perfwright, quick, waits, status=1)["reason"].startswith("elapsed time grew")


def test_the_repeats_that_an_inconclusive_gate_asks_for_settle_it(perfwright, make):
    def group(folder, mean, count):
        for repeat in range(count):
            make.trace(f"{folder}/{repeat}.pwr", [("f", 1, 0, mean + (60 if repeat % 2 else -60))])
        return folder

    unsettled = gate(perfwright, group("a", 1000, 2), group("b", 1150, 2), status=0)
    assert (unsettled["verdict"], unsettled["repeats_needed"]) == ("inconclusive", 11)
    assert "about 11 repeats" in perfwright("diff", "a", "b", "--threshold=5").stderr
    settled = gate(perfwright, group("c", 1000, 11), group("d", 1150, 11), status=1)
    assert settled["verdict"] == "exceeded"


def test_one_sample_more_is_noise(perfwright, make):
    few, more = make.stacks("a.pwr", {"f": 3}), make.stacks("b.pwr", {"f": 4})
    assert gate(perfwright, few, more, status=0)["verdict"] == "inconclusive"


def test_json_grows_with_the_depth_and_not_with_its_square(perfwright, make):
    names = [f"f{level}" for level in range(3000)]
    run = make.stacks("a.pwr", {";".join(names): 1})
    rows = {row["name"]: row for row in perfwright.json("diff", run, run, "--json")["rows"]}
    assert rows["f511"]["path"] == names[:512]
    assert rows["f2999"]["path"] == ["...", *names[-8:]]
    assert rows["f2999"]["parent"] == rows["f2998"]["id"]


def make_job(make, folder, facts_of_ranks):
    """Each rank of a job of three takes twice as long as the one before."""
    for rank, facts in enumerate(facts_of_ranks):
        run = make.stacks(f"{folder}/rank-{rank}.pwr", {"f": 100 << rank})
        facts = {"job.size": 3, "exit_status": 0, **facts}
        with closing(sqlite3.connect(make.perfwright.folder / run)) as database, database:
            database.executemany("INSERT INTO provenance VALUES (?, ?)", facts.items())
    return folder


CRASH, FAILURE = {"crashed_children": 1}, {"exit_status": 3}


@pytest.mark.parametrize(
    "before, after, reason",
    [
        ([{}, {}, {}], [{}, CRASH, {}], "1 of the processes in b"),
        ([CRASH, {}, {}], [CRASH, CRASH, CRASH], "3 of the processes in b"),
        ([{}, {}, {}], [{}, FAILURE, {}], "status 3, and before with 0"),
        ([FAILURE, {}, {}], [FAILURE, {}, FAILURE], "2 of the ranks in b"),
        ([{}, {}, {}], [{}, {}], "2 of the job's 3 ranks"),
    ],
)
def test_one_rank_that_ended_otherwise_fails_the_gate(perfwright, make, before, after, reason):
    before, after = make_job(make, "a", before), make_job(make, "b", after)
    assert reason in gate(perfwright, before, after, status=1)["reason"]
    perfwright("merge", "b/rank-0.pwr", "b/rank-1.pwr", "-o", "part.pwr")
    perfwright("merge", "part.pwr", *perfwright.folder.glob("b/rank-2.pwr"), "-o", "b.pwr")
    assert reason in gate(perfwright, before, "b.pwr", status=1)["reason"]
    assert gate(perfwright, after, "b.pwr", status=0)["verdict"] == "passed"


def test_ranks_are_not_taken_for_repeats(perfwright, make):
    job = make_job(make, "job", [{}, {}, {}])
    ranks = [f"job/rank-{rank}.pwr" for rank in range(3)]
    total = perfwright.json("diff", "--json", job, job, "--", *ranks)["total"]
    assert (total["before"], total["after"]) == (700, 700)
