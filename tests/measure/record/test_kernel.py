"""Time in the kernel lies under the stack that caused it, and every run says what was used."""

import json
from pathlib import Path

import pytest
from pytest import approx

PHASE_MS = 300
MEBIBYTE = 1 << 20


@pytest.fixture(scope="session")
def program(programs):
    return programs / "kernel_time"


def test_faults_and_calls_lie_under_their_stacks(record, program, any_sampler):
    profile = record("--sampler", any_sampler, program, "churn", "read", "random", "compute")
    assert profile.milliseconds("main", "churn", "[kernel]", "[page fault]") > 0.25 * PHASE_MS
    assert profile.milliseconds("read_zeros", "[kernel]", "[system call read]") > 0.7 * PHASE_MS
    assert profile.milliseconds("draw_lots", "[system call getrandom]") > 0.7 * PHASE_MS
    assert profile.milliseconds("compute") == approx(PHASE_MS, rel=0.25)
    assert profile.milliseconds("compute", "[kernel]") < 0.15 * PHASE_MS
    assert profile.milliseconds() == approx(4 * PHASE_MS, rel=0.1)


def test_kernel_time_has_its_stack_where_the_kernel_is_not_sampled(record, program, perf_events):
    """This is how a user without privileges records."""
    profile = record("--event", "task-clock:u", program, "churn", "read")
    assert profile.milliseconds("main", "churn", "[kernel]", "[page fault]") > 0.25 * PHASE_MS
    assert profile.milliseconds("read_zeros", "[kernel]", "[system call read]") > 0.7 * PHASE_MS
    assert profile.milliseconds() == approx(2 * PHASE_MS, rel=0.1)


def test_kernel_time_counts_once_after_the_events_are_reopened(record, program, perf_events):
    """They are when the agent takes Python over."""
    script = '/usr/bin/python3 -c "sum(range(10**7))" & "$0" read read; wait'
    profile = record("--event", "task-clock:u", "sh", "-c", script, program)
    assert profile.milliseconds("read_zeros") == approx(2 * PHASE_MS, rel=0.25)


def test_the_handler_of_ticks_is_no_part_of_the_profile(record, program, perf_events):
    """It runs on another stack, which must not pass for a program's that outgrew the copy."""
    profile = record("--event", "task-clock:u", "--period", "250000", program, *["compute"] * 2)
    assert profile.milliseconds("main", "compute") > PHASE_MS
    assert profile.value("[incomplete]", "compute") == 0, profile.stacks


@pytest.mark.parametrize("way", ["auto", "perf"])
def test_the_kernels_own_functions(record, program, way, perf_events):
    """A user who is shown the kernel's addresses may sample it too."""
    with Path("/proc/kallsyms").open() as symbols:
        if not any(int(symbols.readline().split()[0], 16) for _ in range(1000)):
            pytest.skip("this user may not see the kernel")
    profile = record("--sampler", way, program, "churn", "read")
    assert profile.milliseconds("churn", "[page fault]", "handle_mm_fault") > 0.05 * PHASE_MS
    assert profile.milliseconds("read_zeros", "[system call read]", "vfs_read") > 0.5 * PHASE_MS


def test_churn_is_the_first_finding_and_offers_thresholds(record, perfwright, program):
    record(program, "churn")
    advice = perfwright.json("advise", "--json")
    first = advice["findings"][0]
    assert (first["topic"], first["function"]) == ("memory_churn", "churn")
    assert first["predicted_speedup"] > 1.5
    assert any("trim_threshold" in (each.get("settings") or "") for each in advice["changes"])


def test_a_costly_call_is_named(record, program):
    (first, *_) = record(program, "random").report["findings"]
    assert (first["topic"], first["function"]) == ("kernel_time", "draw_lots")
    assert "getrandom" in first["summary"]


def test_what_was_used(record, perfwright, program):
    usage = record(program, "resources").report["usage"]
    assert 64 * MEBIBYTE < usage["peak_resident_bytes"] < 80 * MEBIBYTE
    assert usage["read_bytes"] == approx(5 * MEBIBYTE, rel=0.05)
    assert usage["written_bytes"] == 3 * MEBIBYTE
    assert usage["voluntary_switches"] >= 40 and usage["minor_faults"] > 32
    assert usage["elapsed_ns"] > 0.4e9
    summary = perfwright("report").stdout
    assert "peak resident" in summary and "2 threads" not in summary
    owners = "SELECT DISTINCT kind FROM threads WHERE thread IN (SELECT thread FROM counters)"
    assert perfwright("query", owners, "run.pwr", "--csv").stdout.split() == ["kind", "other"]
    trace = json.loads(perfwright("export", "run.pwr", "--to", "chrome").stdout)
    counters = [each for each in trace["traceEvents"] if each["ph"] == "C"]
    peak = max(max(each["args"].values()) for each in counters)
    assert peak == approx(usage["peak_resident_bytes"], rel=0.1)
