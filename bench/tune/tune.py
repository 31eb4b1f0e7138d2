"""Measures two search spaces exhaustively, then replays model-guided and random search on them.

The tables are kept in the build folder, and `perfwright tune` resumes them, so only the first
invocation measures. Remove the .pwr files there to measure again.
"""

import json
import os
import statistics
import subprocess
from typing import Any

EXAMPLES = f"{os.environ['PW_BUILD_DIR']}/examples/tune"


def output_of(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def compare(name: str) -> dict[str, Any]:
    spec, table = f"{EXAMPLES}/{name}.yaml", f"{name}.pwr"
    output_of(os.environ["PERFWRIGHT"], "tune", spec, "--search", "exhaustive", "-o", table)
    result: dict[str, Any] = json.loads(output_of("./tune_replay", spec, table))
    for strategy in ("model", "random"):
        result[strategy] = statistics.median(result[strategy])
    result["ratio"] = round(result["model"] / result["random"], 3)
    return result


def main() -> None:
    print("Trials to come within 5% of the best: the median of 20 seeds, replayed.")
    print("space    configurations  bad  within 5%   model  random  ratio", flush=True)
    results = {}
    for name in ("tiled", "solver"):
        results[name] = compare(name)
        row = "{configurations:14} {bad:4} {close:10} {model:7.1f} {random:7.1f} {ratio:6.2f}"
        print(f"{name:8} " + row.format(**results[name]), flush=True)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
