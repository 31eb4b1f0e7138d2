"""Recording MPI jobs on Open MPI and MPICH, and finding who waited for whom.

A loaded machine delays ranks at random, so the tests ask only which cause is the largest.
"""

import json
import os
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest

INPUTS = Path(__file__).parent / "inputs"
LIBRARIES = ["openmpi", "mpich"]
ENVIRONMENT = {
    **os.environ,
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "UCX_TLS": "self,sm",
}


def run(*command, **options):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    options = {"env": ENVIRONMENT, "timeout": 300, "stdin": subprocess.DEVNULL, **options}
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


class Jobs:
    """Builds each program, and records each job, once."""

    def __init__(self, perfwright):
        self.perfwright = perfwright
        self.outputs = {}

    def build(self, library, name, *words, compiler="mpicc"):
        path = self.perfwright.folder / f"{name}-{library}"
        if not path.exists():
            run(f"{compiler}.{library}", "-O2", "-g", "-w", *words, "-o", path, cwd=INPUTS)
        return path

    def record(self, name, *command, library="openmpi", ranks=2, options=("--wall",)):
        path = self.perfwright.folder / f"{name}-{library}-job"
        if not path.exists():
            record = [self.perfwright.path, "record", *options, "-o", path, "--"]
            launch = [f"mpirun.{library}", "-n", ranks]
            self.outputs[path] = run(*launch, *record, *command, cwd=self.perfwright.folder)
        return path

    def case(self, name, library="openmpi", **options):
        program = self.build(library, "cases", "cases.c")
        return self.record(name, program, name, library=library, **options)


@pytest.fixture(scope="module")
def jobs(perfwright_in, tmp_path_factory):
    return Jobs(perfwright_in(tmp_path_factory.mktemp("mpi")))


def report(perfwright, job, view, *options):
    return perfwright.json("report", job, "--by", view, "--json", *options)


def waits(perfwright, job, *options):
    return [
        row for row in report(perfwright, job, "wait", *options)["rows"] if row["kind"] == "mpi"
    ]


def worst_wait(perfwright, job, waiter, *options):
    """Leaves out the late rank's time in MPI. Rows in which it mostly lacked a CPU come last: the
    planted cause is one of those if it took longer to wake than it slept."""
    rows = [
        row
        for row in waits(perfwright, job, *options)
        if row["waiter"] == waiter and "in MPI_" not in str(row["meanwhile"])
    ]
    return min(rows, key=lambda row: "CPU" in str(row["meanwhile"]))


def pairs(perfwright, job):
    rows = report(perfwright, job, "mpi")["pairs"]
    return {(row["from"], row["to"]): (row["messages"], row["bytes"]) for row in rows}


def arrows(perfwright, job):
    """The start and the end of each, in the merged job."""
    perfwright("merge", job, "--force", "-o", "merged.pwr")
    events = json.loads(perfwright("export", "merged.pwr", "--to", "chrome").stdout)["traceEvents"]
    starts = {event["id"]: event for event in events if event["ph"] == "s"}
    return [(starts[event["id"]], event) for event in events if event["ph"] == "f"]


def findings(perfwright, job):
    return perfwright.json("advise", job, "--json")["findings"]


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_form_of_message_is_counted_and_joined(perfwright, jobs, library):
    job = jobs.case("forms", library, options=())
    assert sorted(jobs.outputs[job].splitlines()) == ["rank 0 is well", "rank 1 is well"]
    assert pairs(perfwright, job) == {(0, 1): (12, 312), (1, 0): (12, 312)}
    calls = {row["name"]: row for row in report(perfwright, job, "mpi")["rows"]}
    assert (calls["MPI_Waitany"]["calls"], calls["MPI_Waitany"]["bytes"]) == (18, 2 * 60)
    assert calls["MPI_Alltoallv"]["bytes"] == 2 * 16
    joined = arrows(perfwright, job)
    assert len(joined) == 24
    assert all(start["pid"] != end["pid"] and start["ts"] < end["ts"] for start, end in joined)


def test_wildcard_receives_get_their_own_messages(perfwright, jobs):
    job = jobs.case("wildcards", "mpich", options=())
    assert len(arrows(perfwright, job)) == 12
    events = json.loads(perfwright("export", "merged.pwr", "--to", "chrome").stdout)["traceEvents"]
    sent, received = (
        {event["args"]["id"]: event["args"]["bytes"] for event in events if event["name"] == name}
        for name in ("MPI_SEND", "MPI_RECV")
    )
    assert len(sent) == 12 and sent == received


@pytest.mark.parametrize("library", LIBRARIES)
def test_all_three_bindings_of_fortran(perfwright, jobs, library):
    flags = ["-O0", "-ffree-line-length-none", "bindings.F90"]
    program = jobs.build(library, "bindings", *flags, compiler="mpif90")
    job = jobs.record("bindings", program, library=library, options=())
    assert pairs(perfwright, job) == {(0, 1): (3, 240), (1, 0): (3, 240)}
    folded = perfwright.json("report", job, "--by", "function", "-m", "mpi_calls", "--json")["rows"]
    counts = {row["name"].rstrip("_"): row["total"] for row in folded}
    assert [counts[name] for name in ("with_header", "with_module", "with_f08")] == [8, 8, 8]


def test_a_chain_of_late_senders_is_blamed_on_the_first_ones_sleep(perfwright, jobs):
    job = jobs.case("chain", ranks=3)
    for rank in (1, 2):
        row = worst_wait(perfwright, job, "receive", "--rank", rank)
        assert row["cause"] == "read_input"
        assert row["object"] == "late sender in MPI_Recv" and "rank 0" in row["meanwhile"]
    first, *others = findings(perfwright, job)
    assert first["function"] == "read_input" and first["predicted_speedup"] > 1.05
    assert "read_input" not in [finding["function"] for finding in others]


def test_the_librarys_own_threads_and_naps_are_not_listed(perfwright, jobs):
    rows = report(perfwright, jobs.case("chain", ranks=3), "wait")["rows"]
    assert {row["waiter"] for row in rows if row["kind"] != "mpi" and row["total"] > 2e8} == {
        "read_input"
    }


def test_late_receivers_polling_and_late_arrivals(perfwright, jobs):
    job = jobs.case("kinds", "mpich")
    for waiter, cause, kind in [
        ("send_large", "write_output", "late receiver in MPI_Ssend"),
        ("poll_for", "read_input", "late sender in MPI_Test"),
        ("reduce", "load_table", "late arrival in MPI_Allreduce"),
    ]:
        row = worst_wait(perfwright, job, waiter)
        assert (row["cause"], row["object"]) == (cause, kind)


def test_uneven_work_is_found_without_wall_with_the_launcher_inside(perfwright, jobs):
    program = jobs.build("openmpi", "cases", "cases.c")
    command = f"mpirun.openmpi -n 2 {program} uneven"
    perfwright("record", "-o", "all.pwr", "--", "sh", "-c", command, env=ENVIRONMENT)
    row = worst_wait(perfwright, "all.pwr", "reduce")
    assert (row["cause"], row["meanwhile"][-6:]) == ("refine", "rank 1")


def test_work_that_all_ranks_do_is_to_be_shared_out(perfwright, jobs):
    first = findings(perfwright, jobs.case("lopsided"))[0]
    assert first["function"] == "common_work" and "more evenly" in first["advice"]


def test_two_waits_are_listed_but_are_no_finding(perfwright, jobs):
    job = jobs.case("few")
    assert worst_wait(perfwright, job, "reduce")["cause"] == "read_input"
    assert "late_rank" not in [finding["topic"] for finding in findings(perfwright, job)]


def test_a_million_calls_have_exact_totals_and_a_small_run(perfwright, jobs):
    job = jobs.case("many")
    assert pairs(perfwright, job)[1, 1] == (1000000, 8000000)
    kept = perfwright("query", "SELECT count(*) FROM slices", job / "rank-00001.pwr", "--csv")
    assert int(kept.stdout.split()[-1]) < 500000
    # The ranks last met in a message that was not kept. What came before it is not to blame.
    row = worst_wait(perfwright, job, "receive")
    assert row["cause"] == "read_input" and row["total"] > 100e6


def test_ranks_keep_the_same_messages_whatever_their_clocks_say(perfwright, jobs):
    sql = "SELECT name FROM slices WHERE name GLOB 'MPI_?[a-z]*' AND attributes->>'bytes' = 16"
    rows = perfwright.json("query", sql, jobs.case("stream", options=()), "--json")["rows"]
    assert sorted(row["name"] for row in rows) == ["MPI_Recv", "MPI_Send"]


def test_a_programs_own_tool_still_sees_its_calls(perfwright, jobs):
    """Rank 0 has the tool built in, and rank 1 has it as a library."""
    library = jobs.build("openmpi", "tool.so", "-shared", "-fPIC", "tool.c")
    for rank, tool in enumerate(["tool.c", library]):
        program = jobs.build("openmpi", f"with-tool-{rank}", "-O0", "cases.c", tool)
    script = f"exec {program.parent}/with-tool-$OMPI_COMM_WORLD_RANK-openmpi forms"
    job = jobs.record("tool", "sh", "-c", script, options=())
    assert jobs.outputs[job].count("the tool saw 4 sends") == 2
    assert pairs(perfwright, job) == {(0, 1): (12, 312), (1, 0): (12, 312)}


def test_python_loads_mpi_by_dlopen(perfwright, jobs):
    if subprocess.run(["/usr/bin/python3", "-c", "import mpi4py"]).returncode:
        pytest.skip("mpi4py is not installed")
    job = jobs.record("python", "/usr/bin/python3", INPUTS / "late.py")
    assert worst_wait(perfwright, job, "consume")["cause"] == "read_input"
    assert pairs(perfwright, job)[0, 1][0] == 20


def test_only_ranks_get_the_tracer(perfwright):
    script = "echo $LD_PRELOAD; PMI_RANK=0 printenv LD_PRELOAD"
    lines = perfwright("record", "-o", "run.pwr", "--", "sh", "-c", script).stdout.splitlines()
    assert ["mpi_tracer" in line for line in lines] == [False, True]


def totals(rows):
    sums = {}
    for row in rows:
        sums[row["waiter"]] = sums.get(row["waiter"], 0) + row["total"]
    return sums


@pytest.mark.parametrize("ahead_ns", [-50_000_000, 3600_000_000_000])
def test_another_hosts_clock_is_corrected(perfwright, jobs, tmp_path, ahead_ns):
    """The other host is simulated, by editing one rank's file."""
    job = jobs.case("lopsided")
    shutil.copytree(job, tmp_path / "skewed")
    with sqlite3.connect(tmp_path / "skewed/rank-00001.pwr") as run_file:
        run_file.execute("UPDATE processes SET host = 'other'")
        run_file.execute(
            "UPDATE run SET value = value + ? WHERE key = 'realtime_offset_ns'", [ahead_ns]
        )
    expected = pytest.approx(totals(waits(perfwright, job))["reduce"], rel=0.25)
    assert totals(waits(perfwright, "skewed"))["reduce"] == expected
    perfwright("merge", "skewed", "--keep", "sums", "-o", "sums.pwr")
    assert totals(waits(perfwright, "sums.pwr"))["reduce"] == expected
    assert all(start["ts"] < end["ts"] for start, end in arrows(perfwright, "skewed"))


def test_a_parallel_merge_shares_out_the_analysis(perfwright, jobs, tmp_path):
    job = jobs.case("chain", ranks=3)
    merge = [perfwright.path, "merge", job, "--keep", "sums", "-o", tmp_path / "sums.pwr"]
    run("mpirun.openmpi", "-n", 3, *merge)
    assert totals(waits(perfwright, "sums.pwr")) == pytest.approx(totals(waits(perfwright, job)))
    assert pairs(perfwright, "sums.pwr") == {(0, 1): (24, 192), (1, 2): (24, 192)}
    assert findings(perfwright, "sums.pwr")[0]["function"] == "read_input"


def test_an_otf2_trace_gets_the_same_analysis(perfwright, shared_data):
    trace = shared_data / "formats/otf2/ping-pong/traces.otf2"
    assert [count for count, _ in pairs(perfwright, trace).values()] == [8, 8]
    calls = {row["name"]: row["time"] for row in report(perfwright, trace, "mpi")["rows"]}
    late = [row for row in waits(perfwright, trace) if row["object"] == "late sender in MPI_Recv"]
    assert 0 < sum(row["total"] for row in late) < calls["MPI_Recv"]
