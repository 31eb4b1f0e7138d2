"""Runs clang-tidy on C and C++ files in parallel, once each, with the flags of the build."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# For files that the build does not compile, such as programs that a test builds itself.
# The paths are absolute, since clang-tidy keeps a folder's name from one file to the next.
FALLBACK_FLAGS = shlex.join(
    ["-D_GNU_SOURCE", *(f"-I{Path.cwd() / name}" for name in ("include", "src", "tests"))]
)
GCC_ONLY_FLAGS = re.compile(r" -f(no-)?(ipa-|tree-|partial-inlining|reorder-|schedule-)\S*")
# Starting clang-tidy takes about half as long as checking a file.
FILES_PER_PROCESS = 25


def compile_commands(build: Path, files: list[Path]) -> list[dict[str, str]]:
    """One command for each file, even where the build compiles it several times."""
    entries = json.loads((build / "compile_commands.json").read_text())
    known = {Path(entry["file"]).resolve(): entry for entry in reversed(entries)}
    commands = []
    for file in files:
        compiler = "cc -std=gnu17" if file.suffix == ".c" else "c++ -std=gnu++17"
        fallback = {
            "directory": os.getcwd(),
            "file": str(file),
            "command": f"{compiler} {FALLBACK_FLAGS} -c {file}",
        }
        entry = known.get(file, fallback)
        entry["command"] = GCC_ONLY_FLAGS.sub("", entry["command"])
        commands.append(entry)
    return commands


def tidy(database: str, files: list[str]) -> bool:
    result = subprocess.run(
        ["clang-tidy", "--quiet", "-p", database, *files], capture_output=True, text=True
    )
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    commands = compile_commands(Path(sys.argv[1]), [Path(name).resolve() for name in sys.argv[2:]])
    files = [entry["file"] for entry in commands]
    cores = len(os.sched_getaffinity(0))
    batch_count = min(len(files), max(cores, len(files) // FILES_PER_PROCESS))
    batches = [files[first::batch_count] for first in range(batch_count)]
    with tempfile.TemporaryDirectory() as database:
        Path(database, "compile_commands.json").write_text(json.dumps(commands))
        with ThreadPoolExecutor(cores) as pool:
            passed = list(pool.map(lambda batch: tidy(database, batch), batches))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
