"""Runs real programs' self-tests alone and recorded, and compares their results and times.

PW_BENCH_PROGRAMS picks some by name, with commas between. PW_BENCH_REPEATS is the number of
rounds (3), in each of which a self-test runs recorded, alone, and under perf. Times are medians:
the self-test's own, and that of the whole `record` command, which goes on to write the run. The
time lost compares the runs of one round, since a shared machine keeps changing its speed.
"""

import json
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import debian_sources
from suites import SUITES, Suite

PERFWRIGHT = os.environ["PERFWRIGHT"]
REPEATS = int(os.environ.get("PW_BENCH_REPEATS", 3))
CHOSEN = [name for name in os.environ.get("PW_BENCH_PROGRAMS", "").split(",") if name]
SOURCES = Path.cwd() / "sources"
TIME_LIMIT_SECONDS = 120
PERF = "perf record --quiet --no-buildid --no-bpf-event -F 1000 --call-graph dwarf".split()


@dataclass
class Outcome:
    status: int
    results: list[str]
    seconds: float
    command_seconds: float


@dataclass
class Row:
    program: str
    verdict: str
    results: int
    alone_seconds: float
    recorded_seconds: float
    command_seconds: float
    sampled_share: float
    lost: float
    lost_quartiles: tuple[float, float]
    perf_lost: float | None  # unless the self-test fails under perf


def run(prefix: list[str], suite: Suite, folder: Path, home: Path) -> Outcome:
    """The recorder's own messages are left out; the program's, and its loader's, are compared."""
    stamps = home / "stamps"
    stamp = f"date +%s.%N >>{stamps}"
    stamps.write_text("")
    start = time.perf_counter()
    with subprocess.Popen(
        [*prefix, "sh", "-c", f"exec 2>&1; {stamp}; trap '{stamp}' EXIT; ({suite.script})"],
        cwd=folder,
        env={**os.environ, "HOME": str(home)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        process_group=0,
    ) as process:
        try:
            output = process.communicate(timeout=TIME_LIMIT_SECONDS)[0].decode(errors="replace")
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            output = ""
    command_seconds = time.perf_counter() - start
    times = [float(word) for word in stamps.read_text().split()]
    seconds = times[1] - times[0] if len(times) == 2 else command_seconds
    results = re.findall(suite.results, output) + re.findall(r"ld\.so: .*", output)
    return Outcome(process.returncode, results, seconds, command_seconds)


def sampled_share(run_file: Path) -> float:
    def report(by: str) -> bytes:
        return subprocess.check_output([PERFWRIGHT, "report", run_file, "--by", by, "--json"])

    if not run_file.exists():
        return 0
    used_ns = json.loads(report("provenance"))["provenance"].get("record.tree_cpu_ns")
    return float(json.loads(report("function"))["total"] / used_ns) if used_ns else 0


def judge(alone: list[Outcome], recorded: list[Outcome]) -> str:
    first = alone[0]
    if any(each.status != 0 or not each.results for each in alone):
        return "fails alone"
    if any(each.results != first.results for each in alone):
        return "varies alone"
    same = all(each.status == 0 and each.results == first.results for each in recorded)
    return "same" if same else "DIFFERENT"


def losses(alone: list[Outcome], watched: list[Outcome]) -> list[float]:
    return sorted(after.seconds / before.seconds - 1 for before, after in zip(alone, watched))


def measure(suite: Suite, home: Path) -> Row:
    folder = debian_sources.fetch(suite.source, SOURCES) if suite.source else home
    if suite.prepare:
        subprocess.run(suite.prepare, shell=True, cwd=folder, check=True)
    run_file = home / "run.pwr"
    recorder = [PERFWRIGHT, "record", "--force", "-o", str(run_file), "--"]
    perf = [*PERF, "-o", str(home / "perf.data"), "--"]
    alone, recorded, by_perf = [], [], []
    for _ in range(REPEATS):
        recorded.append(run(recorder, suite, folder, home))
        alone.append(run([], suite, folder, home))
        by_perf.append(run(perf, suite, folder, home))
    lost = losses(alone, recorded)
    return Row(
        suite.name,
        judge(alone, recorded),
        len(alone[0].results),
        statistics.median(each.seconds for each in alone),
        statistics.median(each.seconds for each in recorded),
        statistics.median(each.command_seconds for each in recorded),
        sampled_share(run_file),
        statistics.median(lost),
        (lost[len(lost) // 4], lost[-1 - len(lost) // 4]),
        None if any(each.status for each in by_perf) else statistics.median(losses(alone, by_perf)),
    )


def main() -> int:
    rows = []
    print(
        f"{'Program':16} {'Results':20} {'Alone':>8} {'Recorded':>9} {'Command':>9} {'Sampled':>8}"
        f" {'Lost':>6} {'Quartiles':>14} {'By perf':>8}"
    )
    for suite in SUITES:
        if CHOSEN and suite.name not in CHOSEN:
            continue
        with tempfile.TemporaryDirectory() as home:
            row = measure(suite, Path(home))
        rows.append(row)
        print(
            f"{row.program:16} {f'{row.results} {row.verdict}':20} {row.alone_seconds:6.2f} s "
            f"{row.recorded_seconds:7.2f} s {row.command_seconds:7.2f} s {row.sampled_share:8.0%} "
            f"{row.lost:6.0%} {row.lost_quartiles[0]:5.0%} to {row.lost_quartiles[1]:5.0%} "
            f"{'failed' if row.perf_lost is None else f'{row.perf_lost:.0%}':>8}",
            flush=True,
        )
    same = sum(row.verdict == "same" for row in rows)
    figures = {
        "programs": len(rows),
        "same_results": same,
        "median_time_ratio": 1 + statistics.median(row.lost for row in rows),
        "total_time_ratio": sum(row.recorded_seconds for row in rows)
        / sum(row.alone_seconds for row in rows),
        "rows": [asdict(row) for row in rows],
    }
    print(json.dumps(figures))
    return 0 if same == len(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
