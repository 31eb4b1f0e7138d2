"""Times a begin or an end: with no tool, under `record`, and under `count`."""

import json
import os
import subprocess
import tempfile
from typing import Any

PERFWRIGHT = os.environ["PERFWRIGHT"]


def first_line(*command: str) -> Any:
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return json.loads(output.splitlines()[0])


def main() -> None:
    idle = first_line("./annotate_cost")
    with tempfile.TemporaryDirectory() as folder:
        run = f"{folder}/cost.pwr"
        recording = first_line(PERFWRIGHT, "record", "-o", run, "--", "./annotate_cost")
        report = first_line(PERFWRIGHT, "report", run, "--by=function", "--metric=calls", "--json")
    counting = first_line(PERFWRIGHT, "count", "-e", "page-faults", "--", "./annotate_cost")
    recorded = sum(row["self"] for row in report["rows"] if not row["name"].startswith("["))
    results = {
        "not_recording_ns": idle["ns"],
        "recording_ns": recording["ns"],
        "counting_ns": counting["ns"],
        "regions": recording["regions"],
        "regions_recorded": recorded,
    }
    print(f"a begin or an end, not recording  {idle['ns']:8.2f} ns")
    print(f"under record                      {recording['ns']:8.2f} ns")
    print(f"under count, with one event       {counting['ns']:8.2f} ns")
    print(f"regions in the run: {recorded} of {recording['regions']}")
    print(json.dumps(results))


if __name__ == "__main__":
    main()
