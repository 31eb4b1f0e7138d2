"""Generates loop nests and near misses, transforms them, and compares each with its original.

Usage, in `tests`: python3 -m act.raise.nests PERFWRIGHT FOLDER FIRST_SEED BATCHES
It prints one line of JSON.
"""

import json
import os
import random
import re
import sys
from collections import Counter
from importlib import import_module
from pathlib import Path

harness = import_module("act.raise.harness")  # The name of the folder is a keyword.
fortran = import_module("act.raise.fortran_nests")
INPUTS, run = harness.INPUTS, harness.run

BATCH = 500
TYPES = ["double", "unsigned", "float"]
# Narrow vectors suit short loops, and the passes that are left out do not help to vectorise.
VECTORISING = (
    "-O1 -march=native -mprefer-vector-width=128 --param=vect-epilogues-nomask=0 -fno-ivopts "
    "-fno-tree-dominator-opts -fno-move-loop-invariants -fno-tree-pta -fno-forward-propagate "
    "-fno-dse -fira-region=one"
).split()
BUILDS = {"old": [], "threads": ["-fopenmp"], "vectors": ["-fopenmp", *VECTORISING]}
SUFFIXES = ["c", "cpp", "f90", "c", "f", "cpp", "c"]
COUNTER_TYPES = ["int"] * 5 + ["long", "size_t", "unsigned"]
ARRAYS = ["a", "b", "c", "A", "B", "G", "box->data", "points", "rows"]


class Nest:
    """One function. Few arrays and small offsets make about half of all reorderings illegal."""

    def __init__(self, rng, real, is_cxx):
        self.rng = rng
        self.is_cxx = is_cxx
        self.overlaps = True
        self.real = real
        self.type = rng.choice(COUNTER_TYPES)
        self.signed = self.type in ("int", "long")
        self.declares = self.chance(0.7)
        self.arrays = rng.sample(ARRAYS[:8], 3) if self.chance(0.9) else ["rows", "a", "A"]
        self.flat = {name: self.chance(0.4) for name in ARRAYS}
        self.shifts = rng.choice([0, 0.1, 0.4])
        self.locals = 0

    def chance(self, probability):
        return self.rng.random() < probability

    def chance_in_c(self, probability):
        """For what Fortran cannot say."""
        return self.chance(probability)

    def numbers(self, counter):
        return ["3", counter]

    def subscript(self, counter):
        return counter + self.rng.choice([" + 1", " - 1"]) if self.chance(self.shifts) else counter

    def element(self, counters, name=None):
        name = name or self.rng.choice(self.arrays)
        pool = counters if len(counters) > 1 and self.chance(0.9) else counters + ["1"]
        row, column = (self.subscript(each) for each in self.rng.sample(pool, 2))
        if name == "B" and self.is_cxx:
            return f"view({row}, {column})"
        if name == "c" and self.is_cxx:
            return f"span[({row}) * ld + {column}]" if self.flat[name] else f"span[{row}]"
        if name in ("A", "B", "G", "rows"):
            return f"{name}[{row}][{column}]"
        if name == "points":
            return f"points[{row}].{self.rng.choice('xy')}"
        if self.flat[name]:
            plain = f"{name}[({row}) * ld + {column}]"
            return f"AT({name}, {row}, {column})" if self.chance_in_c(0.2) else plain
        if self.chance(0.03):
            return f"{name}[order[{row}]]"
        return f"*({name} + {row})" if self.chance_in_c(0.05) else f"{name}[{row}]"

    def value(self, counters, scalars, depth=2):
        roll = self.rng.random()
        if depth == 0 or roll < 0.3:
            if self.chance(0.2):
                return self.rng.choice(
                    [*scalars, "scale", "box->gain", *self.numbers(counters[-1])]
                )
            return self.element(
                counters, None if self.chance(0.5) else self.rng.choice(self.arrays[1:])
            )
        left, right = (self.value(counters, scalars, depth - 1) for _ in range(2))
        if roll < 0.7:
            return f"{left} + {right}"
        if roll < 0.8:
            return f"({left}) * {self.element(counters, self.arrays[2])}"
        if roll < 0.88 or (roll >= 0.95 and not self.chance_in_c(1)):
            return f"{self.rng.choice(['LESSER', 'GREATER'])}({left}, {right})"
        if roll < 0.95 and self.real:
            return f"{self.rng.choice(['sqrt', 'fabs', 'cbrt', 'log1p'])}({left})"
        return f"({left} < {right} ? {left} : 2)"

    def update(self, target, counters, scalars):
        value = self.value(counters, scalars)
        plain = self.element(counters, self.arrays[1])
        forms = [f"{target} = {value};", f"{target} += {value};"] * 4 + [
            f"{target} = {target} + {value};",
            f"{target} = {value} + {target} / 2;",
            f"{target} = LESSER({target}, {value});",
            f"{target} = GREATER({plain}, {target});",
            f"if ({plain} > {target}) {target} = {plain};",
            f"if ({plain} < {target}) {{ {target} = {plain}; u = {counters[-1]}; }}",
            f"if ({plain} > 4) {target} += {value};",
            f"if ({counters[0]} != {counters[-1]}) {target} += {value}; else {target} = 1;",
        ]
        return self.rng.choice(forms)

    def statement(self, counters, scalars):
        roll = self.rng.random()
        if roll < 0.2:
            return [self.update(self.rng.choice(scalars), counters, scalars)]
        if roll < 0.22:
            return [self.update(self.rng.choice(["scale", "box->gain"]), counters, scalars)]
        target = self.element(counters, self.arrays[0] if self.chance(0.8) else None)
        remark = self.rng.choice([""] * 8 + [" // why", " /* how */"])
        return [self.update(target, counters, scalars) + remark]

    def header(self, counter, outer):
        first, end = "1", self.rng.choice(["n", "n", "m", "m", "box->count", "SIZE"])
        if outer and self.chance(0.3):
            near = self.rng.choice(outer)
            first, end = self.rng.choice([(near, end), (f"{near} + 1", end), ("1", near)])
        start = f"{self.type} {counter}" if self.declares else counter
        if self.chance(0.12) and self.signed:
            return f"for ({start} = {end} - 1; {counter} >= {first}; {counter}--)"
        if self.chance(0.02):
            return f"for ({start} = {first}; {counter} < {end}; {counter} += 2)"
        test = "<=" if self.chance(0.12) else "<"
        return f"for ({start} = {first}; {counter} {test} {end}; ++{counter})"

    def loop(self, header, body):
        inside = ["    " + line for line in body]
        if len(body) == 1 or (
            body[0].startswith("for") and all(line[0] in " }" for line in body[1:])
        ):
            if self.chance_in_c(0.6):
                return [header, *inside]
        return [header + " {", *inside, "}"]

    def local(self):
        self.locals += 1
        return f"v{self.locals}"

    def accumulation(self, counters, scalars, depth):
        """A scalar that is set, updated by an inner loop, and stored."""
        name = self.local() if self.chance(0.5) else "t"
        inner = "ijk"[len(counters)]
        start = [f"{'' if name == 't' else 'T '}{name} = {self.value(counters, scalars, 0)};"]
        body = [self.update(name, counters + [inner], scalars)]
        if self.chance(0.3):
            body += self.body(counters + [inner], scalars + [name], depth - 1)
        return [
            *(start if name != "t" or self.chance(0.85) else []),
            *self.loop(self.header(inner, counters), body),
            f"{self.element(counters, self.arrays[0])} = {name};",
        ]

    def temporary(self, counters, scalars):
        name, row, column = self.local(), counters[0], counters[-1]
        value = self.value(counters, scalars, 1)
        if self.chance_in_c(0.25):
            return [f"{self.type} {name} = {row} * ld + {column};", f"a[{name}] += {value};"]
        if self.chance_in_c(0.3):
            return [f"T *{name} = b + {row} * ld;", f"{name}[{column}] = {value};"]
        return self.rng.choice(
            [
                [f"t = {value};", self.update(self.element(counters), counters, ["t"])],
                [
                    f"const T {name} = {value};",
                    self.update(self.element(counters), counters, [name]),
                ],
            ]
        )

    def body(self, counters, scalars, depth):
        lines = ["/* note */"] if self.chance(0.05) else []
        if depth == 0 and self.chance(0.04):
            lines += [f"if ({self.element(counters)} > 6) continue;"]
        count = self.rng.choice([1, 1, 1, 2, 2, 3])
        looping = self.rng.randrange(count)
        for position in range(count):
            if depth > 0 and (position == looping or self.chance(0.3)):
                if self.chance(0.3):
                    lines += self.accumulation(counters, scalars, depth)
                else:
                    lines += self.nest(counters, scalars, depth - 1)
            elif self.chance(0.12):
                lines += self.temporary(counters, scalars)
            else:
                lines += self.statement(counters, scalars)
        return lines

    def range_loop(self, outer, scalars):
        counters = outer or ["2"]
        targets = ["x", *scalars, self.element(counters, self.arrays[0])]
        updates = self.rng.choices(targets, k=self.rng.choice([1, 1, 2]))
        body = [self.update(each, counters, [*scalars, "x", "x"]) for each in updates]
        body += [f"{self.rng.choice(targets)} += x * {self.element(counters)};"] * self.chance(0.5)
        return self.loop(f"for ({self.rng.choice(['T', 'auto &'])} x : few)", body)

    def nest(self, outer, scalars, depth, header=None):
        if self.is_cxx and depth == 0 and self.chance(0.15):
            return self.range_loop(outer, scalars)
        counter = "ijk"[len(outer)]
        body = self.body(outer + [counter], scalars, depth)
        return self.loop(header or self.header(counter, outer), body)

    def triangular_solve(self):
        start = f"{self.type} " if self.declares else ""
        inner = self.loop(f"for ({start}j = 1; j < i; j++)", self.statement(["i", "j"], ["s"]))
        return self.loop(f"for ({start}i = 1; i < n; i++)", inner + self.statement(["i"], ["s"]))

    def shortest_paths(self):
        cell = self.rng.choice(["A[{}][{}]", "G[{}][{}]", "a[({}) * ld + {}]"]).format
        own, through = (
            cell("j", "k"),
            f"{cell('j', self.subscript('i'))} + {cell('i', self.subscript('k'))}",
        )
        body = [self.rng.choice([f"{own} = LESSER({own}, {through});", f"{own} = {through} + 1;"])]
        if self.chance(0.3):
            body.insert(self.rng.randrange(2), f"s += {cell('j', 'i')};")
        for counter in "kji":
            start = f"{self.type} {counter}" if self.declares else counter
            body = self.loop(
                f"for ({start} = 1; {counter} < {self.rng.choice('nnnm')}; {counter}++)", body
            )
        return body

    def lines(self):
        roll = self.rng.random()
        if roll < 0.06:
            lines = self.triangular_solve()
        elif roll < 0.12:
            lines = self.shortest_paths()
        elif roll < 0.3:
            header = self.header("i", [])
            depth = self.rng.choice([0, 0, 1])
            lines = self.nest([], ["s"], depth, header) + self.nest([], ["s"], depth, header)
        else:
            lines = self.nest([], ["s"], self.rng.choice([0, 1, 1, 1, 2]))
        kept = ["s", "u"] + (["t"] if self.chance(0.2) else [])
        kept += ["j"] if not self.declares and self.chance(0.05) else []
        return [*lines, *(f"results[{at}] = {each};" for at, each in enumerate(kept))]

    def text(self, name):
        lines = [
            "T s = 1, t = 2, u = 0;",
            *(["View view(B[0], ld);", "Span span(c, 500), few(c, n);"] if self.is_cxx else []),
            *([] if self.declares else [f"{self.type} i = 0, j = 0, k = 0;"]),
            *self.lines(),
        ]
        size = self.type if self.chance(0.7) else "int"
        return f"void {name}(PARAMETERS({size}))\n{{\n    " + "\n    ".join(lines) + "\n}\n", size


class FortranNest(Nest):
    def __init__(self, rng, is_fixed):
        super().__init__(rng, True, False)
        self.is_fixed = is_fixed
        self.type = rng.choice(["int"] * 5 + ["long"])
        self.signed, self.declares = True, False
        self.arrays = rng.sample(fortran.ARRAYS, 3)
        self.sections = rng.choice([0, 0.3])
        self.is_sweep = self.chance(0.25)
        self.overlaps = not self.is_sweep and self.chance(0.3)

    def chance_in_c(self, probability):
        return False

    def numbers(self, counter):
        return ["3._wp", f"real({counter}, wp)"]

    def element(self, counters, name=None):
        """A sweep uses its output in one way only, so that some of its loops are independent."""
        name = name or self.rng.choice(self.arrays)
        if not self.is_sweep or name != self.arrays[0] or len(counters) < 2:
            return super().element(counters, name)
        if name not in "ABG":
            return f"{name}[{counters[0]}]"
        pair = [self.subscript(counters[0]), counters[1]][:: 1 if self.flat[name] else -1]
        return "{}[{}][{}]".format(name, *pair)

    def section(self, counters, spans, name=None):
        """Sections of one shape, which often overlap."""
        name = name or self.rng.choice(self.arrays)
        parts = [self.rng.choice(each) for each in spans]
        if name not in "ABG":
            return f"{name}[{parts[0]}]" if len(parts) == 1 else "scale"
        parts += [self.subscript(self.rng.choice(counters))] * (len(parts) == 1)
        return "{}[{}][{}]".format(name, *self.rng.sample(parts, 2))

    def statement(self, counters, scalars):
        if self.is_sweep:
            return [self.update(self.element(counters, self.arrays[0]), counters, scalars)]
        if not self.chance(self.sections):
            return super().statement(counters, scalars)
        own = self.rng.choice(counters)
        three = ["1:3", "1:3", "2:4", "1:5:2", "4:2:-1", f"{own}:{own} + 2"]
        spans = self.rng.choice([[three], [three], [[f"1:{own}", f"2:{own} + 1"]]])
        if self.chance(0.25):
            total = f"sum({self.section(counters, spans)})"
            target = self.rng.choice([*scalars, self.element(counters, self.arrays[0])])
            return [f"{target} {self.rng.choice(['=', '+='])} {total};"]
        spans += [three] * (self.arrays[0] in "ABG" and spans == [three] and self.chance(0.3))
        target = self.section(counters, spans, self.arrays[0])
        value = f"{self.section(counters, spans)} + {self.value(counters, scalars, 0)}"
        return [f"{target} {self.rng.choice(['=', '+='])} {value};"]

    def text(self, name):
        lines = ["j = 0;", *self.lines()]
        text = fortran.subroutine(name, self.type, lines, self.rng, self.is_fixed, self.overlaps)
        return text, self.type


class Batch:
    """Nests of one language and element type, which share each call of a compiler."""

    def __init__(self, seed, count):
        rng = random.Random(seed)
        self.suffix = SUFFIXES[seed % len(SUFFIXES)]
        self.is_fortran = self.suffix.startswith("f")
        self.element = TYPES[seed % len(TYPES)]
        self.compiler = ["cc", f"-I{INPUTS}", "-ffp-contract=off"]
        if self.is_fortran:
            self.element = "float" if self.element == "float" else "double"
            self.head = fortran.module(self.element, self.suffix == "f")
            self.compiler[0] = "gfortran"
            nests = [FortranNest(rng, self.suffix == "f") for _ in range(count)]
        else:
            self.head = f'#define T {self.element}\n#include "nests.h"\n'
            self.compiler += ["-std=c++20"] * (self.suffix == "cpp")
            nests = [
                Nest(rng, self.element != "unsigned", self.suffix == "cpp") for _ in range(count)
            ]
        self.add(nests)

    def add(self, nests):
        self.overlaps = {f"f{at}": nest.overlaps for at, nest in enumerate(nests)}
        made = {f"f{at}": nest.text(f"f{at}") for at, nest in enumerate(nests)}
        self.texts = {name: text for name, (text, _) in made.items()}
        self.sizes = {name: size for name, (_, size) in made.items()}

    def functions_in(self, text):
        pattern = r"^( *(?:void|subroutine) (f\d+)\(.*?^(?:}| *end subroutine).*?\n)"
        return {name: body for body, name in re.findall(pattern, text, re.M | re.S)}

    def compile(self, folder, name, functions, flags):
        prefix = "" if self.is_fortran else "EXPORT "
        source = folder / f"{name}.{self.suffix}"
        head = self.head
        if self.is_fortran and name == "old":
            head = fortran.module(self.element, self.suffix == "f", watches=True)
        text = head + "".join(prefix + function for function in functions)
        source.write_text(text.replace("shared", f"of_{name}"))  # Fortran's module
        compiler = "clang" if not flags and not self.is_fortran else self.compiler[0]
        run(compiler, *self.compiler[1:], *flags, "-w", "-c", source, cwd=folder)
        return f"{name}.o"


def build_for(text):
    """Compiling takes most of the time. So only the new `simd` loops get the optimiser. What has
    no directive goes to clang, which is three times as quick as GCC when neither optimises."""
    if re.search("omp.*simd", text, re.I):
        return "vectors"
    return "threads" if re.search("omp parallel", text, re.I) else "old"


def find_different(batch, folder, new, reorders):
    """A compiler may fold a call to libm into another last bit than the library gives. So a nest
    that differs from an original that was built otherwise meets one that is built alike."""
    wrong = compare_forms(batch, folder, new, reorders, "old")
    certain = [name for name in wrong if build_for(new[name]) == "old"]
    for build in "threads", "vectors":
        again = {name: reorders[name] for name in wrong if build_for(new[name]) == build}
        certain += compare_forms(batch, folder, new, again, build) if again else []
    return certain


def compare_forms(batch, folder, new, reorders, build_for_old):
    """Builds the nests that were transformed in both forms, and runs them side by side."""
    # Renamed within its length, since columns matter in fixed form.
    old = [re.sub(r"\bf(?=\d+\()", "g", batch.texts[name]) for name in reorders]
    files = {"old": (BUILDS[build_for_old], old)}
    for name in reorders:
        build = build_for(new[name])
        files.setdefault(build, (BUILDS[build], []))[1].append(new[name])
    objects = [batch.compile(folder, name, texts, flags) for name, (flags, texts) in files.items()]
    cases = [
        f"CASE({name[1:]}, {batch.sizes[name]}, {reorders[name]}, {batch.overlaps[name]:d})\n"
        for name in reorders
    ]
    (folder / "cases.h").write_text("".join(cases))
    flags = [f"-DT={batch.element}", "-I.", "-fopenmp"]
    run("cc", *flags, INPUTS / "compare_nests.c", *objects, "-lstdc++", "-lm", cwd=folder)
    threads = {"OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive"}
    return run(folder / "a.out", env=os.environ | threads).split()


def check_batch(perfwright, folder, seed, count=BATCH, kind=Batch):
    """Returns how often each transformation was made, and the text of the nests that went wrong."""
    batch = kind(seed, count)
    source, result = (folder / f"{name}.{batch.suffix}" for name in ("nests", "result"))
    source.write_text(batch.head + "".join(batch.texts.values()))
    options = ["--parallel"] if seed % 4 == 3 else ["--strict"] if seed % 8 == 5 else []
    command = ["raise", source, "--target", "loops", "--min-work", "1", "-o", result, "--json"]
    level = "-O3" if seed % 5 == 4 else "-O2"
    report = json.loads(
        run(perfwright, *command, *options, "--", *batch.compiler, level, cwd=folder)
    )
    broken = {each["function"] for each in report["left"] if "would not compile" in each["reason"]}
    reorders = Counter()
    for entry in report["raised"]:
        reorders[entry["function"]] += entry["reassociates"]
    assert "--strict" not in options or not any(reorders.values())

    # Small tiles, so that these small loops have several.
    new = batch.functions_in(re.sub(r"\b256\b", "5", result.read_text()))
    wrong = find_different(batch, folder, new, reorders)
    language = {"c": "C", "cpp": "C++"}.get(batch.suffix, "Fortran")
    steps = {(each["function"], each["operation"]) for each in report["raised"]}
    counts = Counter(f"{step} in {language}" for _, step in steps)
    counts.update(
        f"{form} in Fortran"
        for name in reorders
        for form, sign in fortran.FORMS.items()
        if batch.is_fortran and re.search(sign, batch.texts[name])
    )
    counts.update({"nests": count, f"nests in {language}": count, "transformed": len(reorders)})
    return counts, [f"seed {seed}:\n{batch.texts[name]}{new[name]}" for name in [*wrong, *broken]]


def main(kind):
    total, failures = Counter(), []
    first, batches = map(int, sys.argv[3:5])
    for each_seed in range(first, first + batches):
        counts, texts = check_batch(sys.argv[1], Path(sys.argv[2]), each_seed, kind=kind)
        total += counts
        failures += texts
    print(*failures, sep="\n", file=sys.stderr)
    print(json.dumps({**total, "different": len(failures)}))


if __name__ == "__main__":
    main(Batch)
