"""The nests of nests.py in C++, with range-for loops, tables of rows and templates.

Usage, in `tests`: python3 -m act.raise.table_nests PERFWRIGHT FOLDER FIRST_SEED BATCHES
It prints one line of JSON.
"""

import random
from importlib import import_module

nests = import_module("act.raise.nests")  # The name of the folder is a keyword.

TABLES = ["rows", "own", "other", "hidden", "grid", "second"]
# In some trials these share their memory, as `second` and `line` do with `grid`.
VARIABLES = {
    "own": "Pointers own_rows(A[0], ld, n); T **own = own_rows.rows;",
    "other": "Pointers other_rows(n == 10 ? A[0] + 11 : B[0], ld, n); T **other = other_rows.rows;",
    "hidden": "Pointers hidden_rows(c + 1, ld, n); Hidden hidden(hidden_rows.rows);",
    "grid": "Nested first(G[0]); auto &grid = first.rows;",
    "second": "Nested next(box->data); auto &second = m == 9 ? grid : next.rows;",
    "line": "Nested last(b); auto &line = m % 2 ? last.rows[2] : grid[3];",
    "few": "Span few(c, n), more(a, n); std::span<T *> some(rows, n); View view(B[0], ld);",
}
RANGES = ["few"] * 5 + ["more", "line", "G[2]"]
ROW_RANGES = ["grid", "grid", "second", "some", "G"]


class TableNest(nests.Nest):
    def __init__(self, rng, real):
        super().__init__(rng, real, False)
        self.declares = True
        self.is_template = self.chance(0.25)
        self.arrays = rng.sample(TABLES, 2) + rng.sample(["a", "A", "line"], 1)
        rng.shuffle(self.arrays)
        self.variables = []  # of the open range-for loops, each with its range

    def element(self, counters, name=None):
        name = name or self.rng.choice(self.arrays)
        index = self.subscript(self.rng.choice(counters))
        if self.variables and self.chance(0.45):
            variable, source = self.rng.choice(self.variables)
            return f"{variable}[{index}]" if source in ROW_RANGES else variable
        if name == "line":
            return f"line[{index}]"
        if name not in TABLES:
            return super().element(counters, name)
        element = super().element(counters, "rows").replace("rows", name)
        if name == "hidden" and self.chance(0.5):
            return element.replace("][", ", ").replace("[", "(").replace("]", ")")
        return element

    def range_loop(self, outer, scalars, depth):
        name = "xyz"[len(self.variables)]
        rows = [row for row, source in self.variables if source in ("grid", "second", "G")]
        source = self.rng.choice(ROW_RANGES + RANGES + rows * 20)
        kind = "auto &" if source in ROW_RANGES else self.rng.choice(["T ", "auto ", "auto &&"])
        self.variables.append((name, source))
        body = self.body(outer, scalars, depth)
        self.variables.pop()
        return self.loop(f"for ({kind}{name} : {source})", body)

    def nest(self, outer, scalars, depth, header=None):
        if self.chance(0.6 if header else 0.4) and len(self.variables) < 3:
            return self.range_loop(outer, scalars, depth)
        counter = next(each for each in "ijkl" if each not in outer)
        header = header or self.header(counter, [each for each in outer if each != "2"])
        body = self.body([*outer, counter], scalars, depth)
        return self.loop(header, body)

    def body(self, counters, scalars, depth):
        counters = [each for each in counters if each != "2"]
        return super().body(counters or ["2"], scalars, depth)

    def accumulation(self, counters, scalars, depth):
        name = self.local()
        start = f"T {name} = {self.value(counters, scalars, 0)};"
        inner = self.nest(counters, [name] * 3, depth - 1)
        return [start, *inner, f"{self.element(counters, self.arrays[0])} += {name};"]

    def reflections(self):
        """As in Numerical Recipes: `l` mostly lies beyond `i`, and a header sets the sum too."""
        start = self.rng.choice(["t = 0, k = i", "k = l, t = 1"])
        cell = self.rng.choice(["grid[{}][{}]", "own[{}][{}]", "A[{}][{}]"]).format
        last = self.rng.choice([[f"{cell('k', 'j')} += {cell('k', 'i')} / (t + 1);"], []])
        body = [
            *self.loop(
                f"for ({start}; k < n; k++)", [f"t += {cell('k', 'i')} * {cell('k', 'j')};"]
            ),
            *self.loop("for (k = i; k < n; k++)", last or self.statement(["i", "j", "k"], ["t"])),
        ]
        steps = [
            [f"l = i + {self.rng.randrange(3)};"],
            ["if (i == 4) l = 2;"],
            self.loop("for (j = l; j < m; j++)", body),
        ]
        self.rng.shuffle(steps)
        lines = [line for step in steps for line in step]
        outer = self.rng.choice(["i = 1; i < n; i++", "i = 8; i > 0; i--"])
        return ["int i, j, k, l = 3;", *self.loop(f"for ({outer})", [*lines, "if (n > 99) break;"])]

    def prologue(self, text):
        used = [key for key in VARIABLES if key in text or key == "few"]
        used += ["grid"] * ("second" in used or "line" in used)
        return [line for key, line in VARIABLES.items() if key in used]

    def text(self, name):
        size = self.type
        self.type = "Index" if self.is_template else size
        lines = self.reflections() if self.chance(0.1) else self.lines()
        lines = ["T s = 1, t = 2, u = 0;", *self.prologue("".join(lines)), *lines]
        head = f"void {name}(PARAMETERS({size}))"
        if not self.is_template:
            return f"{head}\n{{\n    " + "\n    ".join(lines) + "\n}\n", size
        lines[0] = "Sum s = 1; T t = 2, u = 0;"
        indices = ["int", "long"] + ["size_t", "unsigned"] * (not self.signed)
        sums = ["T", "T", "double"] + ["Fussy"] * self.suits_class("".join(lines))
        arguments = "n, m, ld, a, b, c, A, B, box, points, rows, order, results"
        calls = [
            f"    {name}({self.rng.choice(indices)}(), {self.rng.choice(sums)}(0), {arguments});\n"
            for _ in range(3)
        ]
        template = f"template <class Index, class Sum> void {name}(Index, Sum, PARAMETERS({size}))"
        body = "\n    ".join(lines)
        return (
            f"{head};\n{template}\n  {{\n    {body}\n  }}\n{head}\n{{\n{''.join(calls)}}}\n",
            size,
        )

    def suits_class(self, text):
        return "?" not in text and "LESSER" not in text and "GREATER" not in text


class TableBatch(nests.Batch):
    def __init__(self, seed, count):
        rng = random.Random(seed)
        self.suffix, self.is_fortran = "cpp", False
        self.element = nests.TYPES[seed % len(nests.TYPES)]
        self.compiler = ["cc", f"-I{nests.INPUTS}", "-ffp-contract=off", "-std=c++20"]
        self.head = f'#define T {self.element}\n#include "table_nests.h"\n'
        self.add([TableNest(rng, self.element != "unsigned") for _ in range(count)])


if __name__ == "__main__":
    nests.main(TableBatch)
