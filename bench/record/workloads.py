"""The three programs that the benchmark profiles, each sized to take a second or a few."""

import random
from pathlib import Path

CXX_SOURCE = """\
#include <regex>
#include <string>
bool matches(const std::string &text) { return std::regex_match(text, std::regex("(a|b)+c")); }
"""

PYTHON_SOURCE = """\
import collections, fractions, json, re

def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

def words(text):
    return collections.Counter(re.findall(r"\\w+", text)).most_common(5)

for turn in range(100):
    records = [{"id": i, "name": f"item {i}", "tags": [i % 7, i % 11]} for i in range(1500)]
    text = json.dumps(sorted(records, key=lambda record: record["tags"]))
    words(text), json.loads(text), fibonacci(21)
    sum(fractions.Fraction(1, i) for i in range(1, 200))
"""


def prepare(folder: Path) -> dict[str, list[str]]:
    """Writes the inputs, and returns each program's command."""
    numbers = random.Random(1)
    vocabulary = [f"{numbers.getrandbits(numbers.randrange(8, 40)):x}" for _ in range(20000)]
    (folder / "words.txt").write_text(" ".join(numbers.choices(vocabulary, k=400000)))
    (folder / "big.cpp").write_text(CXX_SOURCE)
    (folder / "script.py").write_text(PYTHON_SOURCE)
    return {
        "xz": ["xz", "-6", "-T1", "--keep", "--force", "words.txt"],
        "gxx": ["g++", "-O2", "-c", "big.cpp"],
        "python": ["/usr/bin/python3", "script.py"],
    }
