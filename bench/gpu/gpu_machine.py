"""Builds and records the CUDA examples, for `make bench-gpu` and `make test-gpu`.

It needs only nvcc, Python and a `perfwright`, which may be an unpacked archive's.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, Sequence

SOURCE = Path(__file__).resolve().parents[2]
EXAMPLES = SOURCE / "examples" / "cuda"
TRAIN = [sys.executable, str(EXAMPLES / "train.py")]
NVCC_FLAGS = ["-O2", "-g", "-lineinfo", "-arch=native", "-Xcompiler=-fno-optimize-sibling-calls"]


class Machine:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.perfwright = Path(
            os.environ.get("PERFWRIGHT", SOURCE / "build/bin/perfwright")
        ).resolve()
        self.nvcc = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
        self.messages = ""
        self.warnings: list[str] = []  # about GPUs, from the last recording
        if not self.perfwright.exists():
            sys.exit(f"{self.perfwright} is absent: run `make`, or set PERFWRIGHT to an archive's")
        if not shutil.which("nvidia-smi") or not shutil.which(self.nvcc):
            sys.exit("This needs an NVIDIA GPU, its driver and nvcc. Nothing was checked.")

    def run(self, command: Sequence[object], **variables: str) -> str:
        words = [str(word) for word in command]
        environment = {**os.environ, **variables}
        done = subprocess.run(words, capture_output=True, text=True, env=environment, timeout=600)
        self.messages = done.stderr
        if done.returncode != 0:
            raise RuntimeError(f"{' '.join(words)} ended with {done.returncode}:\n{done.stderr}")
        return done.stdout

    def build(self, source: Path, *flags: str) -> Path:
        product = self.folder / source.stem
        if not product.exists():
            self.run([self.nvcc, *NVCC_FLAGS, source, *flags, "-o", product])
        return product

    def example(self, name: str, rounds: int) -> list[object]:
        return [self.build(EXAMPLES / "bottlenecks.cu"), name, rounds]

    @property
    def last_run(self) -> Path:
        return self.folder / "last.pwr"

    def record(self, command: Sequence[object], *options: str, **variables: str) -> str:
        self.last_run.unlink(missing_ok=True)
        recorder = [self.perfwright, "record", "-o", self.last_run, *options, "--"]
        output = self.run([*recorder, *command], **variables)
        lines = self.messages.splitlines()
        self.warnings = [line for line in lines if "perfwright: warning" in line and "GPU" in line]
        return output

    def rows(self, query: str) -> Any:
        return json.loads(self.run([self.perfwright, "query", "--json", query, self.last_run]))[
            "rows"
        ]

    def total(self, metric: str, path: str = "%") -> float:
        """The metric's sum over the contexts of the last run whose path is LIKE `path`."""
        condition = f"metric = '{metric}' AND path LIKE '{path}'"
        return float(self.rows(f"SELECT total(self) AS n FROM contexts WHERE {condition}")[0]["n"])

    def findings(self) -> dict[str, Any]:
        report = json.loads(self.run([self.perfwright, "report", "--json", self.last_run]))
        return {finding["topic"]: finding for finding in report["findings"]}
