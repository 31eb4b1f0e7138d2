"""Accuracy, scheduling and speed of the accelerator model, beside a fitted Roofline.

ACCEL_SPLITS sets the number of splits and of streams (10).
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean
from typing import Any

PERFWRIGHT = os.environ["PERFWRIGHT"]
DEVICES = Path(os.environ["PW_SOURCE_DIR"]) / "data" / "devices"
TIMINGS = Path(os.environ["PW_SHARED_DIR"]) / "data" / "accel"
SPLITS = os.environ.get("ACCEL_SPLITS", "10")

# The most mean error, in percent, that each set of timings may have.
TARGETS = {
    "upmem-prim": 5.6,
    "llmcompass": 5.6,
    "h100": 7.0,
    "vidur-gemm": 6.9,
    "neusight-vector": 5.0,
    "neusight-linear": 9.3,
    "neusight-bmm": 12.7,
    "deepbench-gemm": 12.6,
    "gemmini-conv": 20.0,
    "upmem-tasklets": None,
}
SCHEDULED = [name for name in TARGETS if name.startswith(("llm", "vidur", "neusight", "deep"))]

Result = dict[str, Any]


def accel(*arguments: object) -> Result:
    command = [PERFWRIGHT, "accel", *map(str, arguments), "--json"]
    finished = subprocess.run(command, capture_output=True, text=True)
    if finished.returncode != 0:
        sys.exit(finished.stderr)
    result: Result = json.loads(finished.stdout)
    return result


def percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.1f}%"


def print_table(title: str, rows: list[list[str]]) -> None:
    widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
    print(f"\n{title}")
    for first, *rest in rows:
        cells = (cell.rjust(width) for cell, width in zip(rest, widths[1:]))
        print(first.ljust(widths[0]), *cells, sep="  ")


def evaluate(name: str) -> Result:
    common = ["eval", TIMINGS / f"{name}.csv", "--splits", SPLITS]
    result = accel(*common)
    result["timings_alone_error"] = accel(*common, "--base", "none")["error"]
    # One set has a single size, and so no larger ones.
    larger = {} if name == "upmem-tasklets" else accel(*common, "--larger")
    for key in ("error", "roofline_error", "coverage"):
        result[f"larger_{key}"] = larger.get(key)
    return result


def print_accuracy(sets: dict[str, Result]) -> None:
    keys = ["error", "roofline_error", "coverage"]
    rows = [["Set, device and kernel", "Error", "Roofline", "Interval holds"]]
    for name, result in sets.items():
        for score in result.pop("kernels"):
            label = f"{name} {score['device']} {score['kernel']} {score['dtype']}"
            rows.append([label, *(percent(score[key]) for key in keys)])
    print_table("Held-out error of each kernel", rows)

    keys += ["timings_alone_error", "larger_error", "larger_roofline_error", "larger_coverage"]
    rows = [
        ["Set", "Target", "Error", "Roofline", "Holds", "No sheet", "Larger", "Roofline", "Holds"]
    ]
    for name, result in sets.items():
        target = TARGETS[name]
        rows.append([name, f"{target}%" if target else "", *(percent(result[key]) for key in keys)])
    print_table(
        "Mean held-out error; with no data sheet; on sizes larger than any calibrated", rows
    )


def judge(name: str) -> Result:
    verdict = accel("schedule", "--judge", TIMINGS / f"{name}.csv", "--streams", SPLITS)
    shares = {policy["policy"]: policy["share"] for policy in verdict["policies"]}
    planned = verdict["policies"][0]["share_without_stealing"]
    return {**shares, "model_without_stealing": planned, "shapes": verdict["shared_shapes"]}


def print_scheduling(verdicts: dict[str, Result]) -> None:
    keys = ["model", "roofline", "round-robin", "model_without_stealing"]
    rows = [["Set", "Shapes", "Model", "Roofline", "Round-robin", "Model, no stealing"]]
    for name, verdict in verdicts.items():
        rows.append([name, str(verdict["shapes"]), *(percent(verdict[key]) for key in keys)])
    rows.append(
        ["mean", "", *(percent(mean(each[key] for each in verdicts.values())) for key in keys)]
    )
    print_table(
        "Throughput by measured times, as a share of perfect knowledge's (target 95%)", rows
    )


def data_sheet_of(device: str, folder: Path) -> Path:
    """A shipped profile without its kernel parameters."""
    path = folder / f"{device}.yaml"
    path.write_text((DEVICES / path.name).read_text().split("\nkernels:")[0] + "\n")
    return path


def from_data_sheets(folder: Path) -> Result:
    """Every GPU's timings, predicted as if it had never been measured."""
    scores = []
    for name in ["h100", *SCHEDULED]:
        with open(TIMINGS / f"{name}.csv") as file:
            devices = sorted({row["device"] for row in csv.DictReader(file)})
        for device in devices:
            sheet = data_sheet_of(device.lower(), folder)
            scores.append(accel("eval", file.name, "--device", device, "--profile", sheet))
    return {
        key: mean(score[key] for score in scores) for key in ("error", "roofline_error", "coverage")
    }


def carried_to_h200(folder: Path) -> Result:
    """The only H200 timings that can be held out: fma_chain, from copy and the H100."""
    header, *lines = (TIMINGS / "h200-micro.csv").read_text().splitlines(keepends=True)
    seen, unseen, profile = folder / "seen.csv", folder / "unseen.csv", folder / "carried.yaml"
    seen.write_text(header + "".join(line for line in lines if "fma_chain" not in line))
    unseen.write_text(header + "".join(line for line in lines if "fma_chain" in line))
    accel(
        "calibrate", seen, "--base", data_sheet_of("h200", folder), "--like", "h100", "-o", profile
    )
    carried = accel("eval", unseen, "--profile", profile)
    unchanged = accel("eval", unseen, "--profile", "h100")
    return {
        "error": carried["error"],
        "coverage": carried["coverage"],
        "h100_unchanged_error": unchanged["error"],
    }


def calibration_seconds(folder: Path) -> Result:
    cases = {"h100": ["h100.csv"], "neusight-bmm": ["neusight-bmm.csv", "--device", "H100"]}
    seconds = {}
    bases: dict[str, list[str]] = {"": [], " with no sheet": ["--base", "none"]}
    for name, (file, *options) in cases.items():
        for suffix, base in bases.items():
            start = time.perf_counter()
            accel("calibrate", TIMINGS / file, *options, *base, "-o", folder / "timed.yaml")
            seconds[name + suffix] = time.perf_counter() - start
    return seconds


def main() -> None:
    if not TIMINGS.is_dir():
        sys.exit(f"{TIMINGS} is absent; this benchmark needs its timings")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sets = dict(zip(TARGETS, pool.map(evaluate, TARGETS)))
        scheduling = dict(zip(SCHEDULED, pool.map(judge, SCHEDULED)))
    print_accuracy(sets)
    print_scheduling(scheduling)
    with tempfile.TemporaryDirectory() as scratch:
        sheets = from_data_sheets(Path(scratch))
        h200 = carried_to_h200(Path(scratch))
        calibration = calibration_seconds(Path(scratch))
    speed = json.loads(subprocess.check_output([sys.argv[1], DEVICES / "h100.yaml"]))

    rows = [[f"From the data sheet alone: {key}", percent(value)] for key, value in sheets.items()]
    rows += [[f"H200 fma_chain, held out: {key}", percent(value)] for key, value in h200.items()]
    rows += [
        [f"Calibrating all of {name} (target 2 s)", f"{value:.2f} s"]
        for name, value in calibration.items()
    ]
    rows += [
        [f"Predictions a second, {name} (target 1,000,000)", f"{value:,}"]
        for name, value in speed.items()
    ]
    print_table("Other figures", rows)
    figures = {
        "sets": sets,
        "scheduling": scheduling,
        "data_sheet": sheets,
        "h200_held_out": h200,
        "calibration_seconds": calibration,
        "predictions_per_second": speed,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
