"""Says the nests of nests.py in Fortran, in free form or in the fixed form of old programs."""

import re

ARRAYS = ["a", "b", "c", "A", "B", "G"]
MODULE = """module shared
use, intrinsic :: iso_c_binding, only: c_int, c_ptr, c_f_pointer
integer, parameter :: wp = {kind}, eleven = 11
type, bind(c) :: holder
integer(c_int) :: count
real(wp) :: gain
end type
type views
real(wp), pointer :: a(:), b(:), c(:), P(:, :), Q(:, :)
end type
real(wp), bind(c, name="G"), target :: G(0:23, 0:23)
real(wp), bind(c) :: scale
{watch}end module"""
# This takes the place of the intrinsics; see watched_extreme in compare_nests.c.
WATCH = """interface
pure real(wp) function watched_extreme(x, y, sign) bind(c)
import
real(wp), value :: x, y
integer(c_int), value :: sign
end function
end interface
contains
elemental real(wp) function min(x, y)
real(wp), intent(in) :: x, y
min = watched_extreme(x, y, -1)
end function
elemental real(wp) function max(x, y)
real(wp), intent(in) :: x, y
max = watched_extreme(x, y, 1)
end function
"""
HEAD = """subroutine {name}(n, m, ld, {arrays}, box, points, rows, order, results) bind(c)
use shared
integer({size}), value :: n, m, ld
real(wp) :: results(0:*)
type(holder) :: box
integer(c_int) :: points, rows, order(0:*)
real(wp) :: s, t, u{locals}"""
PLAIN = "real(wp) :: a(0:*), b(0:*), c(0:*), P(0:23, 0:*), Q(0:23, 0:*)"
POINTERS = [
    "type(c_ptr), value :: a_at, b_at, c_at, P_at, Q_at",
    "real(wp), pointer :: flat(:), a(:), b(:), c(:), P(:, :), Q(:, :)",
    "type(views) :: own",
]
FORMS = {"pointers": "pointer", "sections": "1:3|2:4|1:5:2", "do concurrent": "concurrent"}
WORDS = {"A": "P", "B": "Q", "LESSER": "min", "GREATER": "max", "SIZE": "eleven"}
# Like C's, these give no negative number or NaN here, which the comparison relies on.
WORDS |= {"fabs": "abs", "cbrt": "atan", "log1p": "tanh", "continue": "cycle"}


def expression(text):
    text = re.sub(r"(\w+)\[([^][]+)]\[([^][]+)]", r"\1(\3, \2)", text)
    text = re.sub(r"\w+", lambda word: WORDS.get(word[0], word[0]), text)
    return text.replace("[", "(").replace("]", ")").replace("->", "%").replace("!=", "/=")


def assignment(text):
    target, adds, value = re.fullmatch(r"(?:const )?(?:T )?(.*?) (\+?)= (.*)", text).groups()
    return f"{target} = {target} + ({value})" if adds else f"{target} = {value}"


def condition(text):
    """Splits `if (test) rest` after the bracket that closes the test."""
    end = next(at for at in range(4, len(text) + 1) if text[:at].count("(") == text[:at].count(")"))
    return text[:end], text[end:].strip()


def statement(text):
    if not text.startswith("if ("):
        return [assignment(text.rstrip(";"))]
    test, rest = condition(text)
    if rest.count(";") == 1:
        return [f"{test} {'cycle' if rest == 'cycle;' else statement(rest)[0]}"]
    lines = [f"{test} then"]
    for part in rest.strip("{ }").split(";")[:-1]:
        lines += ["else"] if part.startswith(" else") else []
        lines.append("  " + assignment(part.strip().removeprefix("else ")))
    return [*lines, "end if"]


def header(text):
    pattern = r"for \((\w) = (.*); \w (<=?|>=) (.*); (.*)\)"
    counter, first, test, limit, step = re.fullmatch(pattern, text).groups()
    rest = {"<": " - 1", "<=": "", ">=": ", -1"}[test] + (", 2" if "+= 2" in step else "")
    return f"{counter} = {first}, {limit}{rest}"


def triplet(text):
    return header(expression(text.strip(" {"))).replace(", ", ":")


def is_independent(lines, start):
    """Whether each array that the loop on that line writes has its counter in one place."""
    margin = lines[start][: lines[start].index("for")]
    counter = triplet(lines[start])[0]
    inside = " ".join(lines[start + 1 : lines.index(margin + "}", start)])
    inside = re.sub(r"for \(.*?\) {", "", inside)
    for name in re.findall(r"(\w+)(?:\[[^=;]*?\])* \+?= ", inside):
        uses = re.findall(rf"\b{name}\b(?:\[([^]]*)])?(?:\[([^]]*)])?", inside)
        if not any(all(use[place] == counter for use in uses) for place in (0, 1)):
            return False
    return True


def concurrent_headers(lines, rng):
    """Maps some lines to the indices of a DO CONCURRENT, and a loop that joins one to none."""
    found = {}
    for at, line in enumerate(lines):
        if not line.lstrip().startswith("for") or not is_independent(lines, at):
            continue
        end = lines.index(line[: line.index("for")] + "}", at)
        outer = found.get(at - 1)
        if outer and lines[end + 1] == lines[end][4:] and not re.search("[ijk]", triplet(line)[1:]):
            outer.insert(rng.randrange(2), triplet(line))
            found[at] = []
        elif rng.random() < 0.7:
            found[at] = [triplet(line)]
    return found


def body(lines, rng, is_fixed, concurrent):
    """Takes lines of C in which each loop has braces. Returns labels and lines of Fortran."""
    ends, result = [], []
    for number, line in enumerate(lines, 1):
        margin = "  " * len(ends)
        code, remark = re.fullmatch(r" *(.*?) *(?:/[/*] (\w+).*)?", line).groups()
        if concurrent.get(number - 1) == []:
            ends.append(None)
        elif code.startswith("for"):
            label, name = rng.choice(
                [(number, ""), ("", "")] + [("", f"loop{number}")] * (not is_fixed)
            )
            start = f"{name}: do" if name else f"do {label}" if label else "do"
            indices = ", ".join(concurrent.get(number - 1, []))
            rest = f"concurrent ({indices})" if indices else header(expression(code[:-2]))
            result.append(("", f"{margin}{start} {rest}"))
            ends.append((label, margin + ("continue" if label else f"end do {name}".strip())))
        elif code == "}":
            result += filter(None, [ends.pop()])
        elif code:
            result += [("", margin + each) for each in statement(expression(code))]
        if remark:
            label, text = result.pop() if code else ("", margin)
            result.append((label, f"{text} ! {remark}"))
    return result


def laid_out(lines, is_fixed):
    """In fixed form, each line also gets a sequence number past its last column."""
    text = ""
    for label, line in lines:
        code, mark, remark = line.partition("!")
        width = 66 if is_fixed else 120
        parts = [code[at : at + width] for at in range(0, len(code.rstrip()), width)]
        if not is_fixed:
            text += f"{label} " * bool(label) + "&\n&".join(parts) + f"{mark}{remark}\n"
            continue
        for at, part in enumerate(parts):
            text += f"{'     +' if at else f'{label:>5} '}{part:<66}NEST0001\n"
        text += f"C    {remark}\n" if remark else ""
    return text


def module(element, is_fixed, watches=False):
    text = MODULE.format(kind=8 if element == "double" else 4, watch=WATCH * watches)
    return laid_out([("", line) for line in text.splitlines()], is_fixed)


def through_pointers(code, rng):
    """The arrays are pointers, components or associate names, and some run backwards."""
    holder = rng.choice(["", "", "own%"])
    text = " ".join(line for _, line in code)
    names = sorted(set(re.findall(r"\b([abcPQ])\(", text)))
    lines = []
    for name in names:
        size = 576 if name in "PQ" or f"{name}((" in text else 24
        bounds = "0:23, 0:23" if name in "PQ" else "0:"
        part = f"({size}:1:-1)" if rng.random() < 0.15 else ""
        lines += [f"call c_f_pointer({name}_at, flat, [{size}])"]
        lines += [f"{holder}{name}({bounds}) => flat{part}"]
    if holder and names and rng.random() < 0.5:
        lines += [f"associate ({', '.join(f'{name} => own%{name}' for name in names)})"]
        code = [*code, ("", "end associate")]
    else:
        code = [(label, re.sub(r"\b(?=[abcPQ]\()", holder, line)) for label, line in code]
    return [*(("", line) for line in lines), *code]


def subroutine(name, counter, lines, rng, is_fixed, has_pointers):
    """Counters of the default kind are sometimes left undeclared."""
    kinds = {"int": 4, "long": 8}
    names = "".join(f", {each}" for each in sorted(set(re.findall(r"\bv\d+", " ".join(lines)))))
    arrays = ", ".join(each + "_at" * has_pointers for each in "abcPQ")
    head = HEAD.format(name=name, arrays=arrays, size=kinds[counter], locals=names).splitlines()
    head += POINTERS if has_pointers else [PLAIN]
    if counter == "long" or rng.random() < 0.7:
        head.append(f"integer({kinds[counter]}) :: i, j, k")
    head += ["s = 1", "t = 2", "u = 0"]
    # Arrays that overlap, and a counter that is read afterwards, have no place in a DO CONCURRENT.
    is_plain = has_pointers or lines[-1].endswith("= j;")
    code = body(lines, rng, is_fixed, {} if is_plain else concurrent_headers(lines, rng))
    code = through_pointers(code, rng) if has_pointers else code
    return laid_out([*(("", line) for line in head), *code, ("", "end subroutine")], is_fixed)
