"""The agreement part of `make bench-store`: real tools write files here, and the total and the hot
spot that Perfwright reports for each are set beside the tool's own. The tests use these too.
"""

import json
import os
import pstats
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

ALLOCATIONS = Path(__file__).with_name("allocations.c")
SUITE = """#include <benchmark/benchmark.h>
static void spin(benchmark::State &state) {
    for (auto _ : state)
        for (long i = 0; i < state.range(0); i++) benchmark::DoNotOptimize(i);
}
BENCHMARK(spin)->Arg(100)->Arg(100000)->Iterations(50)->Unit(benchmark::kMicrosecond);
BENCHMARK_MAIN();
"""
PAGE = """data:text/html,<script>const lengths = {};
for (const [name, ms] of [["first", 5], ["second", 50]]) {
  const start = performance.now(); while (performance.now() < start + ms);
  lengths[name] = performance.measure(name, {start}).duration * 1e6; }
document.write("<p>" + JSON.stringify(lengths))</script>"""

NCU_LAYOUTS = [
    ("details", "--page details", "gpu_time"),
    ("all details", "--print-details all --print-metric-name label-name", "gpu_time"),
    ("raw", "--page raw --print-metric-instances values", "gpu_time"),
    ("summary by kernel", "--print-summary per-kernel --print-details all", "gpu_time"),
    ("summary by GPU", "--print-summary per-gpu --print-fp", "gpu_time"),
    ("instructions", "--page source --print-source sass", "gpu_samples"),
    ("CUDA and instructions", "--page source --print-source cuda,sass", "gpu_samples"),
]
NCU_METRICS = {"gpu_time": "gpu__time_duration.sum", "gpu_samples": "smsp__pcsamp_sample_count"}


class Comparison(NamedTuple):
    """Each side has a value for each function or benchmark."""

    title: str
    theirs: dict[str, float]
    ours: dict[str, float]
    tolerance: float = 1e-9  # relative; more only where the tool rounds what it prints

    def agrees(self) -> bool:
        error = self.tolerance * sum(self.theirs.values())
        names = self.theirs.keys() | self.ours.keys()
        differences = [self.ours.get(name, 0) - self.theirs.get(name, 0) for name in names]
        return error > 0 and all(abs(each) <= error for each in [*differences, sum(differences)])


class Workplace(NamedTuple):
    perfwright: str
    folder: Path

    def run(self, *command: str | Path) -> str:
        environment = {**os.environ, "HOME": str(self.folder), "DEBUGINFOD_URLS": "", "LC_ALL": "C"}
        return subprocess.run(
            command,
            cwd=self.folder,
            env=environment,
            check=True,
            capture_output=True,
            text=True,
            timeout=240,
        ).stdout

    def read(self, name: str) -> str:
        return (self.folder / name).read_text()

    def report(self, file: str | Path, metric: str, column: str = "self") -> dict[str, float]:
        command = ("report", file, "--by", "function", "--metric", metric, "--json")
        rows = json.loads(self.run(self.perfwright, *command))["rows"]
        return add_up((row["name"], row[column]) for row in rows)

    def build_allocations(self) -> str:
        self.run("cc", "-g", ALLOCATIONS, "-o", "allocations")
        return "./allocations"


def add_up(pairs: Any) -> dict[str, float]:
    sums: Counter[str] = Counter()
    for name, value in pairs:
        sums[name] += value
    return {name: value for name, value in sums.items() if value}


def perf_stat(place: Workplace) -> Iterator[Comparison]:
    """`perf stat report` prints one recorded run in each form."""
    place.run("perf", "stat", "record", "-o", "stat.data", "-e", "page-faults:u", "true")
    for form, options in (("text", ""), ("CSV", "-x,"), ("JSON", "-j")):
        place.run("sh", "-c", f"perf stat {options} report -i stat.data 2> stat.out")
        count = re.search(r"(\d[\d.]*)[^\d\n]*page-faults", place.read("stat.out"))
        ours = sum(place.report("stat.out", "page-faults:u").values())
        theirs = float(count[1]) if count else 0
        yield Comparison(f"perf stat, {form}", {"true": theirs}, {"true": ours})


def hyperfine(place: Workplace) -> Iterator[Comparison]:
    place.run("hyperfine", "-N", "-r", "5", "--export-json", "h.json", "true", "sleep 0.02")
    results = json.loads(place.read("h.json"))["results"]
    theirs = {result["command"]: result["mean"] * 1e9 for result in results}
    yield Comparison("hyperfine", theirs, place.report("h.json", "time"))


def google_benchmark(place: Workplace) -> Iterator[Comparison]:
    (place.folder / "suite.cc").write_text(SUITE)
    place.run("c++", "suite.cc", "-lbenchmark", "-o", "suite")
    for only in ("false", "true"):
        options = ("--benchmark_repetitions=4", f"--benchmark_report_aggregates_only={only}")
        place.run("./suite", *options, "--benchmark_out=g.json")
        rows = json.loads(place.read("g.json"))["benchmarks"]
        means = [row for row in rows if row.get("aggregate_name") == "mean"]
        theirs = {row["run_name"]: row["real_time"] * 1e3 for row in means}
        title = "Google Benchmark, " + ("aggregates" if only == "true" else "repeats")
        yield Comparison(title, theirs, place.report("g.json", "real_time"))


def symbol_in(name: str) -> str:
    """For code with no symbol, heaptrack gives the address and we give the module."""
    return "no symbol" if name.startswith(("0x", "[")) else name.split(" (")[0]


def heaptrack(place: Workplace) -> Iterator[Comparison]:
    place.run("heaptrack", "-o", "heap", place.build_allocations())
    data = next(place.folder.glob("heap.*"))
    costs = {"allocations": "allocations", "peak": "peak_bytes", "leaked": "leaked_bytes"}
    for cost, metric in costs.items():
        options = ("--disable-builtin-suppressions", "--flamegraph-cost-type", cost)
        place.run("heaptrack_print", data, *options, "-F", "stacks")
        leaves = re.findall(r"([^;\n]*); (\d+)$", place.read("stacks"), re.M)
        theirs = add_up((symbol_in(name), int(value)) for name, value in leaves)
        ours = add_up(
            (symbol_in(name), value) for name, value in place.report(data, metric).items()
        )
        yield Comparison(f"heaptrack, {metric}", theirs, ours)


def massif(place: Workplace) -> Iterator[Comparison]:
    options = (
        "--massif-out-file=massif.out",
        "--xtree-memory=full",
        "--xtree-memory-file=xtree.ms",
    )
    place.run("valgrind", "--tool=massif", *options, place.build_allocations())
    for file, root, metric in (
        ("massif.out", "(heap allocation functions)", "peak_bytes"),
        ("xtree.ms", " totB :", "allocated_bytes"),
        ("xtree.ms", " totBk :", "allocations"),
        ("xtree.ms", " curB :", "leaked_bytes"),
    ):
        tree = place.run("ms_print", "--threshold=0", file).split(root)[-1].split("\n---")[0]
        sites = re.findall(r"^->.*?\(([\d,]+)B\) 0x\w+: (\w+)", tree, re.M)
        theirs = add_up((name, int(size.replace(",", ""))) for size, name in sites)
        yield Comparison(f"Massif, {metric}", theirs, place.report(file, metric))


def cprofile(place: Workplace) -> Iterator[Comparison]:
    place.run(sys.executable, "-m", "cProfile", "-o", "p.prof", "-m", "calendar")
    functions = vars(pstats.Stats(str(place.folder / "p.prof")))["stats"]
    theirs = add_up((key[2], figures[2] * 1e9) for key, figures in functions.items())
    yield Comparison("cProfile", theirs, place.report("p.prof", "time"), 1e-6)


def chromium(place: Workplace) -> Iterator[Comparison]:
    """The page times two spans itself, on a clock that Chromium blurs to 0.1 ms."""
    options = (
        "--headless --no-sandbox --disable-gpu --disable-background-networking "
        "--user-data-dir=data "
        "--trace-startup=toplevel,blink.user_timing --trace-startup-format=proto "
        "--trace-startup-duration=0 --trace-startup-file=c.pftrace --dump-dom"
    )
    offline = "--host-resolver-rules=MAP * ~NOTFOUND"
    page = place.run("chromium", offline, *options.split(), PAGE.replace("\n", " "))
    theirs = json.loads(page.split("<p>")[-1].split("<")[0])
    place.run(place.perfwright, "import", "c.pftrace", "-o", "c.pwr")
    sql = "SELECT name, duration_ns FROM slices WHERE name IN ('first', 'second')"
    rows = json.loads(place.run(place.perfwright, "query", "--json", sql, "c.pwr"))["rows"]
    ours = add_up((row["name"], row["duration_ns"]) for row in rows)
    yield Comparison("Chromium's Perfetto trace", theirs, ours, 0.01)


def sample_reports() -> list[Path]:
    """The reports that are installed with Nsight Compute, which it prints without a GPU."""
    program = shutil.which("ncu")
    folder = Path(program).resolve().parent if program else None
    homes = [folder, *folder.parent.glob("nsight-compute*")] if folder else []
    return sorted({path for home in homes for path in home.glob("extras/samples/*/*.ncu-rep")})


def nsight_compute(place: Workplace) -> Iterator[Comparison]:
    """Each layout of the sample reports is set beside their raw pages, printed as text."""
    reports = sample_reports()
    base = ("--print-units", "base")
    pages = [place.run("ncu", "--import", each, "--page", "raw", *base) for each in reports]
    kernels = [re.findall(r"^  (\S.*\)) \(\d", page, re.M)[0] for page in pages]
    for number, (title, options, metric) in enumerate(NCU_LAYOUTS):
        figures = [re.findall(rf" {NCU_METRICS[metric]} \D*(\d+)", page)[0] for page in pages]
        theirs = add_up(zip(kernels, map(int, figures)))
        folder = place.folder / str(number)
        folder.mkdir()
        for report in reports:
            page = folder / f"{report.stem}.csv"
            place.run(
                "ncu", "--import", report, "--csv", *base, *options.split(), "--log-file", page
            )
        ours = place.report(folder, metric, "total")
        yield Comparison(f"ncu, {title}", theirs, {name: ours.get(name, 0) for name in kernels})


# By the program that each needs.
TOOLS: dict[str, Callable[[Workplace], Iterator[Comparison]]] = {
    "perf": perf_stat,
    "hyperfine": hyperfine,
    "c++": google_benchmark,
    "heaptrack": heaptrack,
    "valgrind": massif,
    "python3": cprofile,
    "chromium": chromium,
}


def summarize(comparison: Comparison) -> dict[str, Any]:
    sides = {"tool": comparison.theirs, "perfwright": comparison.ours}
    figures: dict[str, Any] = {"agrees": comparison.agrees()}
    for side, values in sides.items():
        figures[f"{side}_total"] = sum(values.values())
        figures[f"{side}_hot_spot"] = max(values, key=values.__getitem__, default="")
    return figures


def measure(perfwright: str) -> dict[str, Any]:
    figures = {}
    optional = {"ncu": nsight_compute} if sample_reports() else {}
    for program, compare in (TOOLS | optional).items():
        if not shutil.which(program):
            raise RuntimeError(f"{program} is not installed")
        with tempfile.TemporaryDirectory() as folder:
            for comparison in compare(Workplace(perfwright, Path(folder))):
                figures[comparison.title] = summarize(comparison)
    return figures


def describe(figures: dict[str, Any]) -> list[str]:
    lines = ["", f"{'Files of real tools':32}{'its total':>14}{'ours':>14}  agree  hot spot"]
    for title, row in figures.items():
        lines.append(
            f"{title:32}{row['tool_total']:14,.0f}{row['perfwright_total']:14,.0f}"
            f"  {'yes' if row['agrees'] else 'NO':5}  {row['perfwright_hot_spot'][:40]}"
        )
    if not sample_reports():
        lines.append("Nsight Compute is left out: no `ncu` with sample reports is on the PATH.")
    return lines
