"""What a task costs on a 3-point stencil with two workers, on this runtime and on its peers.

Runtimes differ in how long a graph suits them (libgomp's cost grows with it), so each is timed at
several lengths and keeps its best. BENCH_ROUNDS sets how often everything is repeated.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

BUILD = Path(os.environ["PW_BUILD_DIR"])
HERE = Path(__file__).resolve().parent
ROUNDS = int(os.environ.get("BENCH_ROUNDS", "3"))
OURS = str(BUILD / "bench/tasks/stencil_perfwright")
# Steps between two waits, and how many times that is timed.
LENGTHS = {8: 41, 32: 15, 256: 3}
# Long enough for the median to fall after the recorder's own start-up.
TRACED_LENGTH = (256, 63)


@dataclass
class Runtime:
    name: str
    command: list[str]
    variables: dict[str, str] = field(default_factory=dict)

    def time(self, steps: int, repeats: int, spins: int = 0) -> tuple[float, float]:
        """The median wall time a task, and the time of its body alone."""
        result = subprocess.run(
            [*self.command, str(steps), str(spins), str(repeats)],
            env={**os.environ, **self.variables},
            capture_output=True,
            text=True,
            check=True,
        )
        task_ns, body_ns = result.stdout.split()
        return float(task_ns), float(body_ns)


def flags_of(package: str) -> list[str]:
    command = ["pkg-config", "--cflags", "--libs", package]
    return subprocess.run(command, capture_output=True, text=True).stdout.split()


def build_peers(folder: Path) -> list[Runtime]:
    recipes = {
        "libgomp": ["gcc", "openmp.c", "-fopenmp"],
        "libomp": ["clang", "openmp.c", "-fopenmp=libomp"],
        "StarPU": ["gcc", "starpu.c", *flags_of("starpu-1.3")],
        "oneTBB": ["gcc", "onetbb.cc", *flags_of("tbb"), "-lstdc++"],
    }
    variables = {"STARPU_SILENT": "1", "STARPU_HOME": str(folder)}
    peers = []
    for name, (compiler, *rest) in recipes.items():
        program = str(folder / name)
        command = [compiler, "-O2", "-I../../src", "main.c", *rest, "-o", program]
        try:
            subprocess.run(command, cwd=HERE, check=True)
            peers.append(Runtime(name, [program], variables))
        except (OSError, subprocess.CalledProcessError):
            print(f"{name} is left out: it did not build", file=sys.stderr)
    return peers


def time_lengths(runtimes: list[Runtime]) -> dict[str, dict[int, float]]:
    """The runtimes take turns, so that a disturbance does not fall on one alone."""
    times = {each.name: dict.fromkeys(LENGTHS, math.inf) for each in runtimes}
    for _ in range(ROUNDS):
        for runtime in runtimes:
            own = times[runtime.name]
            for steps, repeats in LENGTHS.items():
                own[steps] = min(own[steps], runtime.time(steps, repeats)[0])
    return times


def smallest_efficient_task(runtime: Runtime, steps: int) -> float:
    """The body's length at which two workers are as fast as one that pays nothing for tasks."""
    before: tuple[float, float] | None = None
    for spins in (round(64 * 1.5**power) for power in range(20)):
        task_ns, body_ns = min(runtime.time(steps, 5, spins) for _ in range(min(ROUNDS, 2)))
        efficiency = body_ns / (2 * task_ns)
        if efficiency >= 0.5:
            if before is None:
                return body_ns
            part = (0.5 - before[1]) / (efficiency - before[1])
            return before[0] + part * (body_ns - before[0])
        before = body_ns, efficiency
    return math.nan


def time_tracing(folder: Path) -> tuple[float, float]:
    """The time a task without the recorder, and under `record --tasks`."""
    run = folder / "stencil.pwr"
    plain = Runtime("plain", [OURS])
    traced = Runtime(
        "traced", [os.environ["PERFWRIGHT"], "record", "--tasks", "-o", str(run), "--", OURS]
    )
    pairs = []
    for _ in range(ROUNDS):
        run.unlink(missing_ok=True)
        pairs.append((plain.time(*TRACED_LENGTH)[0], traced.time(*TRACED_LENGTH)[0]))
    report = [os.environ["PERFWRIGHT"], "report", str(run), "--by", "task", "--json"]
    steps, repeats = TRACED_LENGTH
    spawned = 64 * (steps * repeats + steps // 4 + 1)
    recorded = json.loads(subprocess.check_output(report))["tasks"]["count"]
    if recorded != spawned:
        sys.exit(f"the trace has {recorded} of {spawned} tasks")
    return min(plain for plain, _ in pairs), min(traced for _, traced in pairs)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        runtimes = [
            Runtime("Perfwright", [OURS]),
            Runtime("Perfwright, no-inlining", [OURS], {"PERFWRIGHT_TASK_POLICY": "no-inlining"}),
            *build_peers(Path(name)),
        ]
        times = time_lengths(runtimes)
        best = {each: min(by_length.values()) for each, by_length in times.items()}
        smallest = {each.name: smallest_efficient_task(each, 32) for each in runtimes}
        plain_ns, traced_ns = time_tracing(Path(name))

    print("Nanoseconds an empty task: 3-point stencil, 64 wide, two workers\n")
    lengths = "".join(f"{f'{steps} steps':>11}" for steps in LENGTHS)
    print(f"{'runtime':24}{lengths}{'best':>9}{'smallest task at 50%':>23}")
    for each, by_length in times.items():
        cells = "".join(f"{value:11.0f}" for value in by_length.values())
        print(f"{each:24}{cells}{best[each]:9.0f}{smallest[each]:23.0f}")
    print("\noneTBB is given its edges; the others find them.")
    print(f"Under record --tasks a task takes {traced_ns:.0f} ns, and without it {plain_ns:.0f}.\n")

    openmp_ns = min(best[each] for each in ("libgomp", "libomp") if each in best)
    figures = {
        "stencil_ns": best["Perfwright"],
        "best_openmp_stencil_ns": openmp_ns,
        "speedup": round(openmp_ns / best["Perfwright"], 2),
        "smallest_efficient_task_ns": round(smallest["Perfwright"], 1),
        "tracing_ns": round(traced_ns - plain_ns, 1),
        "stencil_ns_by_runtime": best,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
