"""Runs clang-tidy on C and C++ files in parallel, once each, with the flags of the build."""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# For files that the build does not compile, such as programs that a test builds itself.
FALLBACK_FLAGS = "-D_GNU_SOURCE -Iinclude -Isrc -Itests"
GCC_ONLY_FLAGS = re.compile(r" -f(no-)?(ipa-|tree-|partial-inlining|reorder-|schedule-)\S*")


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


def tidy(database: str, file: str) -> bool:
    result = subprocess.run(
        ["clang-tidy", "--quiet", "-p", database, file], capture_output=True, text=True
    )
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    commands = compile_commands(Path(sys.argv[1]), [Path(name).resolve() for name in sys.argv[2:]])
    with tempfile.TemporaryDirectory() as database:
        Path(database, "compile_commands.json").write_text(json.dumps(commands))
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            passed = list(pool.map(lambda entry: tidy(database, entry["file"]), commands))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
