"""Who waits for whom in pipelines and sub-groups, and on clocks that differ by a little."""

import pytest

from support.gpu_traces import US, event, findings, launched, rows, topics, trace_of

MS = 1000
STEPS = 4


def write_job(make, step_ms, programs, clocks_ms=(0, 0, 0), has_names=False):
    """A program gives, for a step's number, the name, start and end of each thing that it does."""
    for rank, (program, clock_ms) in enumerate(zip(programs, clocks_ms, strict=False)):
        events = [event("cpu_op", "start", 0, 1, 9)]  # by which the files are first aligned
        for step in range(STEPS):
            zero = (100 + clock_ms + step * step_ms) * MS
            events.append(event("user_annotation", f"ProfilerStep#{step}", zero, step_ms * MS))
            for name, start_ms, end_ms in program(step):
                kind, _, group = name.partition("@")
                thread = 2 if kind == "gloo:all_reduce" else 1
                named = {"Process Group Name": group} if has_names else {}
                start, length = zero + start_ms * MS, (end_ms - start_ms) * MS
                events.append(event("user_annotation", kind, start, length, thread, **named))
        trace_of(make, events, f"job/{rank}.pwr", distributedInfo={"rank": rank})


@pytest.mark.parametrize("clocks_ms", [(0, 0, 0), (0, 0, -3), (0, -2, 0)])
def test_the_slow_stage_of_a_pipeline_is_the_straggler(perfwright, make, clocks_ms):
    stages = [
        [("stage", 0, 10), ("gloo:send", 10, 40.1)],
        [
            ("stage", 0, 10),
            ("attend", 10, 39.8),
            ("gloo:send", 39.8, 39.9),
            ("gloo:recv", 40, 40.1),
        ],
        [("stage", 0, 10), ("gloo:recv", 10, 39.9), ("loss", 39.9, 40.1)],
    ]
    write_job(make, 40.2, [lambda _, stage=stage: stage for stage in stages], clocks_ms)
    first = findings(perfwright, "job")[0]
    assert (first["function"], "rank 1 in 4 of 4" in first["summary"]) == ("attend", True)
    assert first["predicted_speedup"] == pytest.approx(40.2 / 10.4, 0.2)
    assert all(row["matched"] == STEPS for row in rows(perfwright, "job", "collective"))


@pytest.mark.parametrize("has_names, clock_ms", [(True, 0), (False, 0), (False, 9), (False, 0.3)])
def test_blame_passes_through_a_rank_that_was_waiting(perfwright, make, has_names, clock_ms):
    """Rank 0 waits for rank 1, which is waiting for rank 2 in another group."""
    ranks = [
        [("train", 0, 20), ("gloo:all_reduce@a", 20, 70.5)],
        [
            ("train", 0, 20),
            ("gloo:all_reduce@b", 20, 70.2),
            ("next", 70.25, 70.3),
            ("gloo:all_reduce@a", 70.3, 70.5),
        ],
        [("train", 0, 20), ("validate", 20, 70), ("gloo:all_reduce@b", 70, 70.2)],
    ]
    programs = [lambda _, rank=rank: [*rank, ("update", 70.6, 71)] for rank in ranks]
    write_job(make, 71, programs, (0, 0, clock_ms), has_names=has_names)
    steps = rows(perfwright, "job", "step")
    assert {(step["straggler"], step["function"]) for step in steps} == {(2, "validate")}
    assert steps[1]["delay"] == pytest.approx(50 * MS * US, 0.02)
    assert findings(perfwright, "job")[0]["predicted_speedup"] == pytest.approx(71 / 21, 0.05)


def test_a_message_that_was_not_waited_for_holds_nothing_up(perfwright, make):
    """In a ring, rank 2 has its message from rank 1 at once, but first waits for its own send."""
    ranks = [
        [("validate", 20, 70), ("gloo:send", 70, 70.2), ("gloo:recv", 70.1, 70.3)],
        [("gloo:send", 20.05, 20.3), ("gloo:recv", 20.1, 70.3)],
        [("gloo:send", 20, 70.25), ("gloo:recv", 20.1, 70.3)],
    ]
    steps = [[("train", 0, 20), *rank, ("update", 70.3, 71)] for rank in ranks]
    write_job(make, 71, [lambda _, step=step: step for step in steps])
    [only] = findings(perfwright, "job")
    assert only["predicted_speedup"] == pytest.approx(71 / 21, 0.05)


def test_a_message_goes_to_the_rank_that_the_trace_names(perfwright, make):
    """Two messages end together. By their times alone, nobody would have waited."""
    ends = [("send", 1, 5000, 5010), ("recv", 0, 10, 5030), ("send", 3, 10, 5040)]
    for rank, (kind, peer, start, end) in enumerate([*ends, ("recv", 2, 4990, 5020)]):
        events = launched(1, "ncclDevKernel_SendRecv", 0, start, end - start)
        key = "Dst Rank" if kind == "send" else "Src Rank"
        events[1]["args"] |= {"Collective name": kind, key: peer}
        trace_of(make, events, f"job/{rank}.pwr", distributedInfo={"rank": rank})
    waits = [row["communication_wait"] / US for row in rows(perfwright, "job", "rank")]
    assert waits == [0, 4990, 4980, 0]


def test_a_message_between_cpus_has_no_bandwidth(perfwright, make):
    tensor = {"Input Dims": [[1000]], "Input type": ["float"]}
    for rank, kind in enumerate(["gloo:send", "gloo:recv"]):
        events = [event("user_annotation", kind, 0, 50 * MS, **tensor)]
        trace_of(make, events, f"job/{rank}.pwr", distributedInfo={"rank": rank})
    found = [
        (row["bytes"], row["bytes_per_second"]) for row in rows(perfwright, "job", "collective")
    ]
    assert found == [(4000, None)] * 2


def test_no_rank_leaves_a_collective_before_another_enters_it(perfwright, make):
    """The ends scatter too widely to show that rank 1's clock is 1 ms ahead."""

    def program(ready_ms, ends_ms):
        return lambda step: [
            ("decode", 0, ready_ms),
            ("gloo:all_reduce", ready_ms, ends_ms[step]),
            ("update", ends_ms[step] + 0.1, 60),
        ]

    write_job(make, 60, [program(10, [50.5, 54, 50.5, 55]), program(50, [54, 50.5] * 2)], (0, 1))
    assert [step["straggler"] for step in rows(perfwright, "job", "step")] == [1] * STEPS
    assert findings(perfwright, "job")[0]["predicted_speedup"] == pytest.approx(3, 0.1)


def test_ranks_that_take_turns_at_being_a_little_late_are_no_finding(perfwright, make):
    def program(rank):
        def in_step(step):
            ready_ms = 20 + 2 * (step % 2 == rank)
            return [
                ("load", 0, ready_ms),
                ("gloo:all_reduce", ready_ms, 22.1),
                ("update", 22.2, 23),
            ]

        return in_step

    write_job(make, 23, [program(0), program(1)])
    assert [step["straggler"] for step in rows(perfwright, "job", "step")] == [0, 1, 0, 1]
    assert findings(perfwright, "job") == []


def test_collectives_with_no_partner_are_not_advised_on_as_transfers(perfwright, make):
    programs = [lambda _: [("gloo:barrier", 0, 30), ("sum", 30, 40)], lambda _: [("work", 0, 40)]]
    write_job(make, 40, programs)
    assert "exposed_communication" not in topics(perfwright, "job")
    assert "could not be matched" in perfwright("report", "job", "--by", "collective").stdout
