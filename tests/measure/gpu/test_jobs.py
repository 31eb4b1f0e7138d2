"""Ranks, steps, collectives, the critical path and operators, on traces whose answer is known."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from support.gpu_traces import US, event, findings, launched, rows, topics, trace_of
from support.simulated_job import GRADIENT_FLOATS, Job, duration_us, write_traces


@pytest.fixture
def imported(perfwright, tmp_path):
    """Imports each rank's trace on its own, into one folder."""

    def import_job(job):
        (tmp_path / "job").mkdir()
        for trace in write_traces(job, tmp_path / "traces"):
            perfwright("import", trace, "-o", f"job/{trace.stem}.pwr")
        return "job"

    return import_job


def test_each_gpu_has_its_own_breakdown_and_causes_of_idle_time(perfwright, make):
    events = [
        *launched(1, "first", 0, 10, 100),
        *launched(2, "queued", 5, 113, 100),
        *launched(3, "late", 700, 713, 100),
        *launched(4, "ncclKernel_AllReduce", 705, 763, 200, stream=8),
        *launched(5, "Memcpy DtoD", 710, 900, 50, stream=9, category="gpu_memcpy"),
        *launched(6, "follower", 715, 1003, 100),
        *launched(7, "elsewhere", 2, 10, 1093, gpu=1),
    ]
    first, second = rows(perfwright, trace_of(make, events), "rank")
    expected_us = {
        "span": 1093,
        "compute": 400,
        "copies": 50,
        "communication": 200,
        "exposed_communication": 150,
        "idle": 543,
        "idle_host": 500,
        "idle_stream": 40,
        "idle_launch": 3,
    }
    assert {key: first[key] / US for key in expected_us} == expected_us
    assert (second["rank"], second["gpu"], second["idle"]) == (0, 1, 0)


@pytest.mark.parametrize("skew_us", [0, 700, -5_000_000])
def test_waiting_is_told_from_transfer_whatever_the_clocks(perfwright, imported, skew_us):
    run = imported(Job(extra_host_us=6000, clock_skew_us=skew_us))
    [collective] = rows(perfwright, run, "collective")
    assert (collective["calls"], collective["bytes"]) == (4, 4 * GRADIENT_FLOATS)
    assert collective["transfer"] == pytest.approx(4 * 2000 * US)
    assert collective["bytes_per_second"] == pytest.approx(2e9)
    assert collective["bus_bytes_per_second"] == pytest.approx(2e9 * 4 / 3)
    waits = [row["communication_wait"] / US for row in rows(perfwright, run, "rank")]
    assert waits == [24000, 0, 24000]
    steps = rows(perfwright, run, "step")
    assert [(step["step"], step["straggler"], step["function"]) for step in steps] == [
        (number, 1, "augment") for number in range(10, 14)
    ]
    assert steps[1]["delay"] == 6000 * US
    assert sum(steps[1]["critical_path"].values()) == steps[1]["time"]


@pytest.mark.parametrize(
    "planted, function, who",
    [
        ({"extra_host_us": 9000}, "augment", "rank 1"),
        ({"extra_host_us": 9000, "marks_steps": False}, "augment", "rank 1"),
        ({"extra_host_us": 9000, "takes_turns": True}, "augment", "one rank or another"),
        ({"extra_kernel_us": 2000, "late_rank": 2}, "gemm", "rank 2"),
        ({"checkpoint_us": 9000}, "checkpoint", "rank 1"),
    ],
)
def test_the_straggler_comes_first_with_its_true_gain(perfwright, imported, planted, function, who):
    job = Job(**planted)
    first = findings(perfwright, imported(job))[0]
    assert (first["topic"], first["function"]) == ("straggler", function)
    assert who in first["summary"]
    assert first["predicted_speedup"] == pytest.approx(duration_us(job) / duration_us(Job()), 0.01)


def test_a_balanced_job_has_no_straggler_and_the_gain_of_its_transfers(perfwright, imported):
    job = Job()
    found = topics(perfwright, imported(job))
    assert "straggler" not in found and "rank_imbalance" not in found
    true_gain = duration_us(job) / duration_us(replace(job, transfer_us=0))
    assert found["exposed_communication"]["predicted_speedup"] == pytest.approx(true_gain, 0.01)


def test_the_path_of_a_step_goes_through_the_late_rank(perfwright, imported):
    run = imported(Job(extra_host_us=6000))
    path = rows(perfwright, run, "path", "--step", 11)
    assert [(row["kind"], row["name"], row["time"] / US) for row in path[:3]] == [
        ("host", "augment", 6000),
        ("kernel", "gemm", pytest.approx(5000, abs=100)),
        ("communication", "ncclDevKernel_AllReduce_Sum_f32", 2000),
    ]
    assert path[0]["rank"] == path[1]["rank"] == 1
    assert "no step 99" in perfwright.error("report", run, "--by", "path", "--step", 99)


def test_a_gain_ends_where_another_path_takes_over(perfwright, make):
    """Without `prepare` the second kernel could start 900 µs sooner, but its stream is not free."""
    events = [
        *launched(1, "first", 0, 2, 600),
        event("cpu_op", "prepare", 2, 1000, pid=100),
        *launched(2, "second", 1002, 1004, 96),
    ]
    [idle] = findings(perfwright, trace_of(make, events))
    assert idle["function"] == "prepare"
    assert idle["predicted_speedup"] == pytest.approx(1100 / 698, 0.01)


def test_a_delay_that_nothing_explains_is_not_blamed_on_a_stream(perfwright, make):
    events = [*launched(1, "first", 0, 10, 100), *launched(2, "late", 308, 50_310, 100)]
    run = trace_of(make, events)
    [row] = rows(perfwright, run, "rank")
    causes = [row[f"idle_{cause}"] / US for cause in ("host", "stream", "launch", "unknown")]
    assert causes == [200, 0, 0, 50_000]
    assert rows(perfwright, run, "path")[0]["kind"] == "unknown"
    assert findings(perfwright, run) == []


def test_streams_that_share_a_gpu_cannot_all_run_at_once(perfwright, make):
    """Without the waits all four kernels are queued at once, but they still take 4 ms."""
    events = []
    for number in range(4):
        start = number * 1100
        events += launched(number + 1, "work", start, start + 10, 1000, stream=7 + number)
        events.append(event("cuda_runtime", "cudaStreamSynchronize", start + 2, 1010, pid=100))
    [waiting] = findings(perfwright, trace_of(make, events))
    assert waiting["predicted_speedup"] == pytest.approx(4312 / 4000, 0.01)
    assert "Queue more work" in waiting["advice"]


def test_the_path_covers_the_time_before_work_that_has_no_launch(perfwright, make):
    events = [*launched(1, "a", 0, 10, 700), event("kernel", "b", 600, 400, 8, 0, correlation=9)]
    path = rows(perfwright, trace_of(make, events), "path")
    assert [(row["kind"], row["time"] / US) for row in path] == [("unknown", 600), ("kernel", 400)]


def test_all_reduces_of_different_sizes_are_not_the_same_one(perfwright, make, tmp_path):
    (tmp_path / "job").mkdir()
    for rank in (0, 1):
        events = launched(1, "ncclKernel_AllReduce", 0, 10 + 500 * rank, 1000 - 500 * rank)
        events[1]["args"] |= {"In msg nelems": 1000 + rank, "dtype": "Float"}
        trace_of(make, events, f"job/{rank}.pwr", distributedInfo={"rank": rank})
    assert [row["matched"] for row in rows(perfwright, "job", "collective")] == [0, 0]


def test_the_gain_of_ranks_that_were_only_sampled_is_of_elapsed_time(perfwright, make, tmp_path):
    """Each rank is off its CPU for 2 of the job's 4 s, which removing `extra` does not change."""
    for rank in range(3):
        extra = [("extra", 1, 1_000_000, 1_000_000)] * (rank == 1)
        slices = [("begin", 1, 0, 500_000), *extra, ("end", 1, 3_500_000, 500_000)]
        run = tmp_path / make.trace(f"job/rank-{rank}.pwr", slices)
        with closing(sqlite3.connect(run)) as database, database:
            database.execute("UPDATE metrics SET name = 'cpu_time' WHERE name = 'time'")
    first = findings(perfwright, "job")[0]
    assert (first["topic"], first["function"]) == ("rank_imbalance", "extra")
    assert first["predicted_speedup"] == pytest.approx(4 / 3, 0.01)


def test_extra_work_in_a_library_is_named_by_the_users_function(perfwright, make, tmp_path):
    for rank in range(3):
        extra = {"main;augment;mm;sgemm_kernel": 100} if rank == 1 else {}
        run = make.stacks(f"job/rank-{rank}.pwr", {"main;mm;sgemm_kernel": 100, **extra})
        with closing(sqlite3.connect(tmp_path / run)) as database, database:
            database.execute("INSERT INTO files VALUES (1, 'train.py')")
            database.execute("UPDATE functions SET file = 1 WHERE name IN ('main', 'augment')")
    assert findings(perfwright, "job")[0]["function"] == "augment"


@pytest.mark.parametrize(
    "names, late", [(("rank-2", "rank-5"), "for rank 5 "), (("b", "a"), " in a.json ")]
)
def test_traces_with_no_rank_go_by_their_files_names(perfwright, tmp_path, names, late):
    (tmp_path / "traces").mkdir()
    for name, ready in zip(names, (1000, 50_000), strict=True):
        events = [
            event("user_annotation", "ProfilerStep#0", 0, 51_200),
            event("user_annotation", "load", 0, ready),
            event("user_annotation", "gloo:all_reduce", ready, 51_000 - ready, tid=2),
            event("cpu_op", "update", 51_100, 100),
        ]
        (tmp_path / f"traces/{name}.json").write_text(json.dumps({"traceEvents": events}))
    assert late in findings(perfwright, "traces")[0]["summary"]
    shown = perfwright("report", "traces", "--by", "rank").stdout
    assert ("0 is process 1 in a.json" in " ".join(shown.split())) == ("a" in names)


def test_a_folder_and_one_import_of_all_ranks_agree(perfwright, imported):
    folder = imported(Job(ranks=11, steps=2, extra_host_us=6000, late_rank=10))
    perfwright("import", "traces", "-o", "all.pwr")
    for view in ("rank", "step", "collective"):
        assert rows(perfwright, folder, view) == rows(perfwright, "all.pwr", view)
    assert [row["rank"] for row in rows(perfwright, folder, "rank", "--rank", 10)] == [10]


@pytest.mark.parametrize("late_us", [0, 100])
def test_a_job_on_cpus_waits_for_gloo(perfwright, make, late_us):
    """On a busy machine, Gloo's slice can end after the thread that waited for it has gone on."""
    for rank in range(3):
        events = []
        for step in range(3):
            start, extra = 3600 * step, 2000 * (rank == 2)
            length = 2400 - extra + late_us * (rank == 0)
            events += [
                event("user_annotation", f"ProfilerStep#{step}", start, 3600),
                event("cpu_op", "aten::mm", start, 1000),
                event("", "decode", start + 1000, extra),  # as a PyTorch with no Kineto labels it
                event("cpu_op", "aten::copy_", start + 1000, 0.9 * extra),
                event("cpu_op", "c10d::allreduce_", start + 1000 + extra, 10),
                event("user_annotation", "gloo:all_reduce", start + 1020 + extra, length, 2),
                event("cpu_op", "aten::add_", start + 3450, 150),
            ]
        trace_of(make, events, f"job/{rank}.pwr", distributedInfo={"rank": rank})
    first = findings(perfwright, "job")[0]
    assert (first["function"], "rank 2" in first["summary"]) == ("decode", True)
    assert first["predicted_speedup"] == pytest.approx(3600 / 1600, 0.02)


def test_lateness_with_no_name_gains_only_its_own_steps(perfwright, make):
    """Rank 1 decodes for 2 ms of each 3 ms step, but in the last step nothing shows its work."""
    for rank in range(2):
        events = []
        for step in range(4):
            start, ready = step * 3000, step * 3000 + 2000 * rank + 900
            events += [
                event("user_annotation", f"ProfilerStep#{step}", start, 3000),
                event("cpu_op", "aten::mm", ready - 900, 890),
                event("cpu_op", "c10d::allreduce_", ready - 10, 10),
                event("user_annotation", "gloo:all_reduce", ready, start + 2950 - ready, 2),
                event("cpu_op", "aten::add_", start + 2960, 40),
            ]
            events += [event("user_annotation", "decode", start, 2000)] * (rank == 1 and step < 3)
        trace_of(make, events, f"job/{rank}.pwr", distributedInfo={"rank": rank})
    gains = [(each["function"], each["predicted_speedup"]) for each in findings(perfwright, "job")]
    assert gains[:2] == [("decode", pytest.approx(2, 0.03)), (None, pytest.approx(1.2, 0.03))]


def test_a_second_bucket_is_not_taken_for_the_end_of_the_first_wait(perfwright, make):
    for rank in range(2):
        begun = 1000 + 9000 * rank
        events = [
            event("user_annotation", "ProfilerStep#1", 0, 11_500),
            event("user_annotation", "decode", 0, begun),
            event("cpu_op", "c10d::allreduce_", begun, 10),
            event("user_annotation", "gloo:all_reduce", begun + 10, 10_290 - begun, 2),
            event("cpu_op", "aten::mm", begun + 10, 500),
            event("cpu_op", "c10d::allreduce_", begun + 510, 10),
            event("user_annotation", "gloo:all_reduce", begun + 520, 10_480 - begun, 3),
            event("cpu_op", "aten::copy_", 10_310 + 220 * rank, 50),
            event("cpu_op", "aten::add_", 11_010, 490),
        ]
        trace_of(make, events, f"job/{rank}.pwr", distributedInfo={"rank": rank})
    first = findings(perfwright, "job")[0]
    assert first["predicted_speedup"] == pytest.approx(11_500 / 2500, 0.02)
    # Both buckets wait at once, from the first one's start until rank 1 starts the second.
    assert rows(perfwright, "job", "step")[0]["delay"] == 9510 * US


def write_ranks_on_cpus(make, others_ms, late_ms):
    """Each rank needs 40 ms of a core in each step, so three on two cores need 60 ms."""
    arrival, step_length = 120_000, 125_000
    for rank in range(3):
        work = 1000 * (late_ms if rank == 1 else others_ms)
        extra = (arrival - work) * (rank == 1)
        events = []
        for step in range(3):
            start = step * step_length
            ready = start + extra + work
            events += [
                event("user_annotation", f"ProfilerStep#{step}", start, step_length),
                event("user_annotation", "decode", start, extra),
                event("cpu_op", "aten::mm", start + extra, work - 10),
                event("cpu_op", "c10d::allreduce_", ready - 10, 10),
                event("user_annotation", "gloo:all_reduce", ready, start + 124_000 - ready, 2),
                event("cpu_op", "aten::add_", start + 124_010, 990),
            ]
        trace_of(make, events, f"job/{rank}.pwr", distributedInfo={"rank": rank})


@pytest.mark.parametrize(
    "others_ms, late_ms, balanced_ms, error",
    [
        (40, 40, 40, 0.01),  # each rank has a core
        (80, 40, 60, 0.12),  # of two cores, the late rank has one to itself
        (60, 40, 60, 0.12),  # all three take turns on two cores
    ],
)
def test_the_gain_of_ranks_that_share_cores(
    perfwright, make, others_ms, late_ms, balanced_ms, error
):
    write_ranks_on_cpus(make, others_ms, late_ms)
    first = findings(perfwright, "job")[0]
    assert first["function"] == "decode"
    assert first["predicted_speedup"] == pytest.approx(125 / (balanced_ms + 5), error)
    assert "outnumber the cores" in first["advice"]


@pytest.mark.parametrize("cpus, step_ms", [(["0-1"] * 3, 60), (["0", "1", "2"], 45)])
def test_a_straggler_that_sleeps_gains_no_more_than_the_cpus_allow(
    perfwright, make, tmp_path, cpus, step_ms
):
    """The ranks never compete, so only their CPU time shows that they would."""
    write_ranks_on_cpus(make, 40, 40)
    for rank in range(3):
        with closing(sqlite3.connect(tmp_path / f"job/{rank}.pwr")) as database, database:
            facts = {"host": "node", "affinity.cpus": cpus[rank]}.items()
            database.executemany("INSERT OR REPLACE INTO provenance VALUES (?, ?)", facts)
            metric = database.execute("INSERT INTO metrics (name, unit) VALUES ('cpu_time', 'ns')")
            database.execute(
                "INSERT INTO context_values (metric, context, thread, value) "
                "VALUES (?, 1, 0, 3 * 40e6)",
                [metric.lastrowid],
            )
    first = topics(perfwright, "job")["straggler"]
    assert first["predicted_speedup"] == pytest.approx(125 / step_ms, 0.01)
    assert "outnumber" not in first["advice"]


def test_operators_have_their_kernels_and_rates(perfwright, imported):
    [operator] = rows(perfwright, imported(Job(ranks=2)), "operator")
    assert (operator["name"], operator["calls"]) == ("aten::mm", 48)
    assert operator["kernels"] == [{"name": "gemm", "launches": 48, "time": 40_800 * US}]
    assert operator["flops_per_second"] == pytest.approx(48 * 2e9 / 0.0408)
    assert operator["bytes_per_second"] == pytest.approx(48 * 12e6 / 0.0408)


def test_memory_events_become_a_timeline_and_a_peak_by_operator(perfwright, make):
    total = 1000
    events = [event("cpu_op", name, 10 * at, 9) for at, name in enumerate(["a::a", "b::b", "c::c"])]
    for time, address, size in [
        (1, 8, 300),
        (2, 16, 50),
        (11, 16, -50),
        (12, 16, 500),
        (21, 8, -300),
    ]:
        total += size
        sizes = {"Addr": address, "Bytes": size, "Total Allocated": total, "Total Reserved": 4096}
        events.append({**event("", "[memory]", time, 0, **sizes, **{"Device Id": 0}), "ph": "i"})
    report = perfwright.json("report", trace_of(make, events), "--by", "operator", "--json")
    assert report["peak_bytes"] == 1800
    held = {row["name"]: (row["peak_bytes"], row["allocated_bytes"]) for row in report["rows"]}
    assert held == {"a::a": (300, 350), "b::b": (500, 500), "c::c": (0, 0)}
    query = "SELECT value FROM counters WHERE name = 'GPU 0 memory allocated'"
    timeline = perfwright.json("query", "--json", query, "run.pwr")["rows"]
    assert [row["value"] for row in timeline] == [1300, 1350, 1300, 1800, 1500]


@pytest.mark.parametrize(
    "view, remedy",
    [("step", "step()"), ("collective", "no collectives"), ("operator", "record_shapes=True")],
)
def test_a_bare_trace_says_how_to_record_the_rest(perfwright, make, view, remedy):
    run = trace_of(make, launched(1, "work", 0, 5, 10))
    assert remedy in perfwright("report", run, "--by", view).stdout


@pytest.mark.parametrize("view", ["rank", "step", "collective", "path", "operator"])
def test_a_run_with_no_gpu_has_no_rows(perfwright, make, view):
    assert rows(perfwright, make.stacks("plain.pwr", {"main": 1}), view) == []


def test_two_real_ranks(perfwright, shared_data):
    perfwright("import", shared_data / "formats/pytorch-trace/two-ranks", "-o", "run.pwr")
    shares = [
        [round(100 * row[key] / row["span"], 1) for key in ("idle", "exposed_communication")]
        for row in rows(perfwright, "run.pwr", "rank")
    ]
    assert shares == [[55.2, 27.6], [52.9, 24.7]]
    # These traces lack some kernels, so queued work seems to wait with nothing running.
    assert all(
        row["idle_stream"] < 0.01 * row["idle"] for row in rows(perfwright, "run.pwr", "rank")
    )
    # In step 552, rank 0 starts a collective 15 µs after rank 1 has ended another.
    waits = [row["communication_wait"] / US for row in rows(perfwright, "run.pwr", "rank")]
    assert waits == [4859 + 3302 + 84 + 22_328 + 1292, 0]
    found = topics(perfwright, "run.pwr")
    assert "54.0%" in found["gpu_idle"]["summary"]
    assert "26.1%" in found["exposed_communication"]["summary"]
