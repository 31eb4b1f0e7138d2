"""Transforms generated nests and near misses on every core. PW_BENCH_NESTS=100000 asks for more."""

import json
import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from speed import Figures, run

TESTS = Path(__file__).resolve().parents[2] / "tests"
GENERATOR = ["env", f"PYTHONPATH={TESTS}", sys.executable, "-m"]
# Of every 1,000 nests, the shares of transformations and of BLAS; and the size of a batch.
PARTS = {
    "act.raise.nests": (825, 500),
    "act.raise.table_nests": (75, 500),
    "act.raise.languages": (100, 200),
}


def measure_all(perfwright: str) -> Figures:
    workers = len(os.sched_getaffinity(0))
    wanted = int(os.environ.get("PW_BENCH_NESTS", 10000))

    def check(batch: tuple[str, int]) -> dict[str, int]:
        module, seed = batch
        # Away from this project, whose tests define names that the BLAS has.
        with tempfile.TemporaryDirectory() as folder:
            counts: dict[str, int] = json.loads(
                run(*GENERATOR, module, perfwright, folder, seed, 1)
            )
        return counts

    batches = [
        (module, seed)
        for module, (share, size) in PARTS.items()
        for seed in range(-(-wanted * share // (1000 * size)))
    ]
    total: Counter[str] = Counter()
    with ThreadPoolExecutor(workers) as pool:
        for counts in pool.map(check, batches):
            total.update(counts)
    print("\nGenerated nests")
    for name, count in sorted(total.items()):
        print(f"  {name:<28}{count:>8}")
    return {f"generated_{name}": total[name] for name in ("nests", "transformed", "different")}


if __name__ == "__main__":
    print(json.dumps(measure_all(os.environ["PERFWRIGHT"])))
