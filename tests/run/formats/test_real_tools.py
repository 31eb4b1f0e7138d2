"""What real tools write here and now imports to the figures of their own reports."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BUILD_DIR
from run.formats.support import imported

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "bench" / "store"))
import agreement_bench  # noqa: E402


@pytest.fixture(scope="module")
def workload(tmp_path_factory):
    path = tmp_path_factory.mktemp("workload") / "workload"
    source = Path(__file__).parent / "inputs" / "workload.c"
    subprocess.run(["cc", "-O0", "-g", "-no-pie", source, "-o", path], check=True)
    return path


def tool(folder, *command):
    """Returns the tool's output. Its home is the test's folder, so it leaves no litter."""
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    environment = {**os.environ, "HOME": str(folder), "DEBUGINFOD_URLS": ""}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
    if result.returncode and command[1] == "record":
        pytest.skip(f"perf cannot record here: {result.stderr[:200]!r}")
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize(
    "options",
    ["--call-graph dwarf,4096", "-g -z", "-g -z --threads", "-g -o -", "-g -e page-faults:u"],
)
def test_perf_data_and_its_text_agree_with_perf(perfwright, tmp_path, workload, options):
    command = ["perf", "record", "-N", "-e", "cpu-clock:u", "-F", "2000", "-o", "perf.data"]
    command += options.split()
    piped = tool(tmp_path, *command, workload, "10000000")
    data = tmp_path / "perf.data"
    if piped:
        data.write_bytes(piped)
    fields = tool(
        tmp_path, "perf", "script", "-i", data, "-G", "-F", "event,period,ip,sym"
    ).decode()
    periods = re.findall(r"(\d+) +cpu-clock:u: +\w+ (.*)", fields)
    text = tool(tmp_path, "perf", "script", "-i", data, "--no-inline")
    for run in (imported(perfwright, data), imported(perfwright, text)):
        stacks = run.stacks("cpu-clock:u")
        assert sum(stacks.values()) == sum(int(period) for period, _ in periods)
        heavy = sum(weight for stack, weight in stacks.items() if stack.endswith("heavy"))
        assert heavy == sum(int(period) for period, name in periods if name == "heavy") > 0
        assert max(stacks, key=stacks.get).endswith((";main;heavy", ";main;light"))


@pytest.mark.parametrize("doubt", ["ran on another host", "have changed since"])
def test_perf_data_without_build_ids_names_no_doubtful_binary(
    perfwright, tmp_path, workload, doubt
):
    command = ["perf", "record", "-q", "--no-buildid", "-e", "cpu-clock:u", "-o", "perf.data"]
    tool(tmp_path, *command, workload, "10000000")
    data = tmp_path / "perf.data"
    assert "heavy" in imported(perfwright, data).self_values()
    if "host" in doubt:
        host = os.uname().nodename.encode()
        data.write_bytes(data.read_bytes().replace(b"\0" + host + b"\0", b"\0?" + host[1:] + b"\0"))
    else:
        os.utime(data, (0, workload.stat().st_mtime - 5))
    run = imported(perfwright, data)
    assert doubt in run.warnings and "heavy" not in run.self_values()
    assert any(name.startswith("workload+0x") for name in run.self_values())


@pytest.mark.parametrize("options", ["", "--dump-instr=yes --collect-jumps=yes --cache-sim=yes"])
def test_callgrind_agrees_with_callgrind_annotate(perfwright, tmp_path, workload, options):
    command = ["valgrind", "--tool=callgrind", "--callgrind-out-file=out", *options.split()]
    tool(tmp_path, *command, workload, "1000")
    run = imported(perfwright, tmp_path / "out")
    assert "warning" not in run.warnings
    rows = {row["name"]: row for row in run.report()["rows"]}
    for column, inclusive in (("self", "no"), ("total", "yes")):
        annotate = ["callgrind_annotate", "--show=Ir", "--auto=no", "--threshold=100"]
        text = tool(tmp_path, *annotate, f"--inclusive={inclusive}", "out").decode()
        for name in ("heavy", "light", "main"):
            cost = re.search(rf"([\d,]+) .*workload.c:{name}\b", text)[1].replace(",", "")
            assert rows[name][column] == pytest.approx(int(cost), rel=0.002 * (column == "total"))


@pytest.mark.parametrize("program", agreement_bench.TOOLS)
def test_every_value_agrees_with_the_tools_own(tmp_path, program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    if program == "perf" and subprocess.run(["perf", "stat", "-e", "faults:u", "true"]).returncode:
        pytest.skip("perf cannot count here")
    place = agreement_bench.Workplace(str(BUILD_DIR / "bin" / "perfwright"), tmp_path)
    comparisons = list(agreement_bench.TOOLS[program](place))
    assert comparisons and [each for each in comparisons if not each.agrees()] == []


def test_the_addresses_that_samply_saves_are_named(perfwright, tmp_path, workload):
    build_id = re.search(r"Build ID: (\w+)", tool(tmp_path, "readelf", "-n", workload).decode())[1]
    address = re.search(r"(\w+) T heavy", tool(tmp_path, "nm", workload).decode())[1]
    offset = int(address, 16) - 0x400000 + 4
    thread = {
        "stringArray": [hex(offset)],
        "resourceTable": {"lib": [0]},
        "funcTable": {"name": [0], "resource": [0]},
        "frameTable": {"func": [0], "address": [offset]},
        "stackTable": {"frame": [0], "prefix": [None]},
        "samples": {"stack": [0], "time": [0]},
    }
    for code_id, name in ((build_id, "heavy"), ("00" * 20, hex(offset))):
        libraries = [{"path": str(workload), "codeId": code_id}]
        profile = {"meta": {"interval": 1}, "libs": libraries, "threads": [thread]}
        assert imported(perfwright, json.dumps(profile)).stacks() == {name: 1}
