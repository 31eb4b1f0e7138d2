"""Says the nests of nests.py in Fortran, in free form or in the fixed form of old programs."""

import re

ARRAYS = ["a", "b", "c", "A", "B", "G"]
MODULE = """module shared
use, intrinsic :: iso_c_binding
integer, parameter :: wp = {kind}, eleven = 11
type, bind(c) :: holder
integer(c_int) :: count
real(wp) :: gain
end type
real(wp), bind(c, name="G") :: G(0:23, 0:23)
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
HEAD = """subroutine {name}(n, m, ld, a, b, c, P, Q, box, points, rows, order, results) bind(c)
use shared
integer({size}), value :: n, m, ld
real(wp) :: a(0:*), b(0:*), c(0:*), P(0:23, 0:*), Q(0:23, 0:*), results(0:*)
type(holder) :: box
integer(c_int) :: points, rows, order(0:*)
real(wp) :: s, t, u{locals}"""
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


def body(lines, rng, is_fixed):
    """Takes lines of C in which each loop has braces. Returns labels and lines of Fortran."""
    ends, result = [], []
    for number, line in enumerate(lines, 1):
        margin = "  " * len(ends)
        code, remark = re.fullmatch(r" *(.*?) *(?:/[/*] (\w+).*)?", line).groups()
        if code.startswith("for"):
            label, name = rng.choice(
                [(number, ""), ("", "")] + [("", f"loop{number}")] * (not is_fixed)
            )
            start = f"{name}: do" if name else f"do {label}" if label else "do"
            result.append(("", f"{margin}{start} {header(expression(code[:-2]))}"))
            ends.append((label, margin + ("continue" if label else f"end do {name}".strip())))
        elif code == "}":
            result.append(ends.pop())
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


def subroutine(name, counter, lines, rng, is_fixed):
    """Counters of the default kind are sometimes left undeclared."""
    kinds = {"int": 4, "long": 8}
    names = "".join(f", {each}" for each in sorted(set(re.findall(r"\bv\d+", " ".join(lines)))))
    head = HEAD.format(name=name, size=kinds[counter], locals=names).splitlines()
    if counter == "long" or rng.random() < 0.7:
        head.append(f"integer({kinds[counter]}) :: i, j, k")
    head += ["s = 1", "t = 2", "u = 0"]
    labelled = [*(("", line) for line in head), *body(lines, rng, is_fixed), ("", "end subroutine")]
    return laid_out(labelled, is_fixed)
