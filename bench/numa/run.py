"""Locality of the task examples: on a real kernel under QEMU, and on a simulated machine.

BENCH_PARTS=guest or BENCH_PARTS=simulated runs one half only.
"""

import json
import os
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import guest

BUILD = Path(os.environ["PW_BUILD_DIR"])
NODES = 8
BASELINES = ("random", "hierarchical", "interleaved", "migration")
STENCILS = ("jacobi", "seidel")

# Blocks, width and steps. Blocks are just large enough to be pushed, since emulation is slow.
GUEST_SIZES = {
    "jacobi": (12, 96, 24),
    "seidel": (12, 96, 32),
    "kmeans": (96, 528, 10),
    "bitonic": (256, 8448, 1),
    "cholesky": (32, 54, 1),
    "shifting": (128, 8448, 32),
}


def run_guest() -> dict[str, object]:
    policies = ("data-flow", "random", "hierarchical")
    jobs = [guest.Job(p, name, size) for p in policies for name, size in GUEST_SIZES.items()]
    results = guest.run_jobs(BUILD, NODES, jobs, timeout_s=3000)
    outcomes = {(job.policy, job.example): result for job, result in zip(jobs, results)}

    print(f"Linux under QEMU, {NODES} nodes: the share of bytes that move_pages finds local, and")
    print("the least and the most that a node was busy under data-flow (1 is an even share)\n")
    print(f"{'example':10}" + "".join(f"{policy:>14}" for policy in policies) + f"{'busy':>14}")
    for name in GUEST_SIZES:
        busy = outcomes["data-flow", name].shares("busy_ns")
        cells = "".join(f"{outcomes[policy, name].local_share:14.1%}" for policy in policies)
        print(f"{name:10}{cells}{min(busy):8.2f}-{max(busy):.2f}")
    means = {
        policy: statistics.mean(outcomes[policy, name].local_share for name in GUEST_SIZES)
        for policy in policies
    }
    print(f"{'mean':10}" + "".join(f"{means[policy]:14.1%}" for policy in policies) + "\n")
    ours = {name: outcomes["data-flow", name] for name in GUEST_SIZES}
    return {
        "local_share": means["data-flow"],
        "stealing_local_share": max(means["random"], means["hierarchical"]),
        "local_share_by_example": {name: each.local_share for name, each in ours.items()},
        "busiest_node_ratio": max(max(each.shares("busy_ns")) for each in ours.values()),
        "idlest_node_ratio": min(min(each.shares("busy_ns")) for each in ours.values()),
    }


def simulate(case: tuple[str, str]) -> dict[str, float]:
    command = [str(BUILD / "bench/numa/numa_simulate"), *case]
    result: dict[str, float] = json.loads(subprocess.check_output(command))
    return result


def run_simulated() -> dict[str, object]:
    cases = [(name, policy) for name in GUEST_SIZES for policy in ("data-flow", *BASELINES)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = dict(zip(cases, pool.map(simulate, cases)))

    def speedup(name: str, baseline: str) -> float:
        return results[name, baseline]["seconds"] / results[name, "data-flow"]["seconds"]

    print("SIMULATED, 192 cores in 24 nodes: the local share under data-flow; then its speed-up")
    print("over each baseline, with that baseline's local share\n")
    print(f"{'example':10}{'local':>8}" + "".join(f"{policy:>15}" for policy in BASELINES))
    local = {name: results[name, "data-flow"]["local_share"] for name in GUEST_SIZES}
    for name in GUEST_SIZES:
        cells = "".join(
            f"{speedup(name, policy):8.2f}x ({results[name, policy]['local_share']:3.0%})"
            for policy in BASELINES
        )
        print(f"{name:10}{local[name]:8.1%}{cells}")
    means = {
        policy: statistics.geometric_mean(speedup(name, policy) for name in GUEST_SIZES)
        for policy in BASELINES
    }
    cells = "".join(f"{means[policy]:8.2f}x      " for policy in BASELINES)
    print(f"{'mean':10}{statistics.mean(local.values()):8.1%}{cells}".rstrip() + "\n")
    return {
        "simulated_local_share": statistics.mean(local.values()),
        "simulated_stencil_local_share": min(local[name] for name in STENCILS),
        "simulated_speedups": means,
    }


def main() -> None:
    parts = os.environ.get("BENCH_PARTS", "guest simulated")
    figures = run_simulated() if "simulated" in parts else {}
    if "guest" in parts:
        sys.stdout.flush()
        try:
            figures = {**run_guest(), **figures}
        except guest.Unavailable as problem:
            sys.exit(f"bench-numa: {problem}")
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
