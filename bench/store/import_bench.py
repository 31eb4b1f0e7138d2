"""The import part of `make bench-store`: speed, memory and size for Chrome JSON, beside two peers.

`measure` returns the figures and `describe` makes table rows of them. `PARTS=import make
bench-store` runs this part alone. So does the following, which can also choose a smaller size:
    import_bench.py PERFWRIGHT MAKE_TRACE [BYTES]
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

FULL_SIZE = 2_000_000_000
REPEATS = 7
Figures = dict[str, Any]


def timed(command: list[str], source: Path) -> tuple[Figures, bytes]:
    """Runs a command with `source` as its input, and returns its figures and its output."""
    with source.open("rb") as given:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=given, stdout=subprocess.PIPE)
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    size = source.stat().st_size
    figures = {
        "bytes": size,
        "seconds": round(seconds, 3),
        "user_seconds": round(usage.ru_utime, 3),
        "system_seconds": round(usage.ru_stime, 3),
        "mb_per_second": round(size / seconds / 1e6, 1),
        "peak_memory_mb": round(usage.ru_maxrss * 1024 / 1e6, 1),
    }
    return figures, output


def import_once(perfwright: str, trace: Path, slice_count: int) -> Figures:
    run = trace.with_suffix(".pwr")
    # Every import starts from the page cache. How fast the bytes come at all is reported too.
    first_read, _ = timed(["wc", "-l"], trace)
    figures, output = timed([perfwright, "import", str(trace), "-o", str(run), "--json"], trace)
    if json.loads(output)["events"] != slice_count:
        raise RuntimeError(f"the run of {trace} does not hold all its slices")
    figures["size_ratio"] = round(run.stat().st_size / figures["bytes"], 4)
    figures["first_read_mb_per_second"] = first_read["mb_per_second"]
    run.unlink()
    return figures


def import_often(perfwright: str, make_trace: str, trace: Path, size: int, order: str) -> Figures:
    """Makes a trace, and returns the figures of the median import with the range of speeds."""
    made = subprocess.run([make_trace, trace, str(size), order], check=True, capture_output=True)
    os.sync()  # Otherwise the kernel takes a core to write the trace during the imports.
    imports = [import_once(perfwright, trace, int(made.stdout)) for _ in range(REPEATS)]
    imports.sort(key=lambda figures: float(figures["mb_per_second"]))
    return imports[REPEATS // 2] | {
        "slowest_mb_per_second": imports[0]["mb_per_second"],
        "fastest_mb_per_second": imports[-1]["mb_per_second"],
    }


def measure_peers(trace: Path) -> Figures:
    """Both only parse: neither sorts, nests or stores anything."""
    load = "import json, sys; json.load(sys.stdin)"
    peers = {"python_json_load": timed([sys.executable, "-c", load], trace)[0]}
    if shutil.which("json_verify"):
        peers["yajl_parse_only"] = timed(["json_verify", "-q"], trace)[0]
    return peers


def measure(perfwright: str, make_trace: str, size: int = FULL_SIZE) -> Figures:
    """Imports synthetic traces of `size` bytes and of a tenth of that, in the current folder."""
    figures: Figures = {}
    with tempfile.TemporaryDirectory(dir=".") as folder:
        trace = Path(folder) / "trace.json"
        for order in ("sorted", "shuffled"):
            full = import_often(perfwright, make_trace, trace, size, order)
            tenth = import_often(perfwright, make_trace, trace, size // 10, order)
            full["tenfold_time_ratio"] = round(full["seconds"] / tenth["seconds"], 2)
            figures[order] = full
            figures[f"{order}_tenth"] = tenth
        peers = measure_peers(trace)
        figures["bare_tenth"] = import_often(perfwright, make_trace, trace, size // 10, "bare")
        figures.update(peers)
    return figures


def describe(figures: Figures) -> list[str]:
    heading = f"{'MB':>8}{'MB/s':>8}{'peak MB':>9}{'run/file':>10}{'10x costs':>11}{'range':>12}"
    lines = [f"{'Chrome JSON import':20}{heading}"]
    for name, row in figures.items():
        speeds = [row.get(f"{end}_mb_per_second") for end in ("slowest", "fastest")]
        lines.append(
            f"{name:20}{row['bytes'] / 1e6:8.0f}{row['mb_per_second']:8.0f}"
            f"{row['peak_memory_mb']:9.0f}{row.get('size_ratio', ''):>10}"
            f"{row.get('tenfold_time_ratio', ''):>11}"
            f"{'-'.join(f'{speed:.0f}' for speed in speeds if speed):>12}"
        )
    lines.append(f"{'target':20}{2000:8}{'>= 400':>8}{'< 500':>9}{'<= 0.1':>10}{'<= 12':>11}")
    return lines


if __name__ == "__main__":
    results = measure(sys.argv[1], sys.argv[2], int(sys.argv[3]) if sys.argv[3:] else FULL_SIZE)
    print("\n".join(describe(results)))
    print(json.dumps(results))
