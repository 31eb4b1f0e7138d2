"""Compares behaviour clustering with label order and multiplexing, by EPD.

TASKS (default 1000) sets the tasks in each program, and REPEATS (default 3) the profiles that
are scored for each method.
"""

import json
import os
import statistics
import subprocess
import tempfile
from typing import Any

PERFWRIGHT = os.environ["PERFWRIGHT"]
TASKS = os.environ.get("TASKS", "1000")
REPEATS = int(os.environ.get("REPEATS", "3"))
PROGRAMS = os.environ.get("PROGRAMS", "records particles").split()
METHODS: dict[str, list[str]] = {
    "behavior": [],
    "behavior_surveyed": ["--references", "{survey}"],
    "label": ["--merge", "label"],
    "multiplex": ["--merge", "multiplex"],
}


def output_of(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    return done.stdout


def count(*arguments: str) -> Any:
    return json.loads(output_of(PERFWRIGHT, "count", "--json", *arguments) or "null")


def score_methods(program: str, folder: str) -> dict[str, dict[str, float]]:
    """Groups are chosen from a survey of their own, never from the runs that score them."""
    events = ["-e", output_of(program, "--events")]
    command = ["--", program, TASKS]
    references, survey, run = (f"{folder}/{name}" for name in ("references", "survey", "run.pwr"))
    count(*events, "--make-references", references, *command)
    count(*events, "--make-references", survey, "--repeats", "1", *command)
    scores = {}
    for method, options in METHODS.items():
        options = [option.format(survey=survey) for option in options]
        values = []
        for _ in range(REPEATS):
            runs = count(*events, *options, "-o", run, "--force", *command)["runs"]
            values.append(count("--epd", run, "--references", references)["epd"])
        scores[method] = {"epd": round(statistics.median(values), 3), "runs": runs}
    return scores


def totals_are_exact(program: str) -> bool:
    """With a fixed seed, the fused tasks must sum to what perf counts four events at a time."""
    events = output_of(program, "--events").split(",")
    command = ["--", program, "200", "7"]
    fused = count("-e", ",".join(events), *command)
    expected = []
    for first in range(0, len(events), 4):
        options = [word for event in events[first:][:4] for word in ("-e", event)]
        lines = output_of("perf", "stat", "-x,", "--log-fd", "1", *options, *command)
        expected += [int(line.split(",")[0]) for line in lines.splitlines()]
    summed = [sum(each["counts"][event] for each in fused["regions"]) for event in events]
    return bool(expected == [event["count"] for event in fused["events"]] == summed)


def main() -> None:
    results: dict[str, Any] = {"tasks": int(TASKS), "events": 12, "programs": {}}
    print(f"{'program':10} {'method':18} {'runs':>4} {'EPD':>7}", flush=True)
    for name in PROGRAMS:
        with tempfile.TemporaryDirectory() as folder:
            results["programs"][name] = score_methods(f"./fuse_{name}", folder)
        for method, score in results["programs"][name].items():
            print(f"{name:10} {method:18} {score['runs']:4} {score['epd']:7.2f}", flush=True)
    results["totals_exact"] = all(totals_are_exact(f"./fuse_{name}") for name in PROGRAMS)
    results["million_tasks_seconds"] = json.loads(output_of("./fuse_million"))["seconds"]
    print(f"totals equal perf's on a deterministic program: {results['totals_exact']}")
    print(f"a million synthetic tasks fuse in {results['million_tasks_seconds']:.2f} s")
    print(json.dumps(results))


if __name__ == "__main__":
    main()
