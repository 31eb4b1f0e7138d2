"""`perfwright report`, on runs whose figures are known."""

import os
import sqlite3

import pytest

STACKS = {
    "main;solve;step": 60,
    "main;solve": 10,
    "main;walk;walk;walk;step": 20,
    "main;walk": 9,
    "idle": 1,
}
SLICES = [("outer", 1, 0, 100), ("inner", 1, 20, 50), ("other", 2, 0, 40)]


def figures(report):
    return {row["name"]: (row["self"], row["total"]) for row in report["rows"]}


def test_the_tree_opens_the_hot_path_and_folds_recursion(perfwright, make):
    text = perfwright("report", make.stacks("a.pwr", STACKS)).stdout
    assert text.splitlines()[3:] == [
        "total  share   self    function",
        "   99  99.0%         * main",
        "   70  70.0%  10.0%  * ├ solve",
        "   60  60.0%  60.0%  * │ └ step",
        "   29  29.0%   9.0%    └ walk (3 deep)",
        "   20  20.0%  20.0%      └ step",
        "    1   1.0%   1.0%    idle",
        "* marks the hot path.",
    ]


def test_functions_count_recursion_once(perfwright, make):
    report = perfwright.json("report", make.stacks("a.pwr", STACKS), "--by", "function", "--json")
    assert report["total"] == 100 and report["metric"] in report["metrics"]
    assert list(figures(report).items()) == [
        ("step", (80, 80)),
        ("solve", (10, 70)),
        ("walk", (9, 29)),
        ("idle", (1, 1)),
        ("main", (0, 99)),
    ]


def test_the_json_tree_is_flat_and_keeps_every_level(perfwright, make):
    run = make.stacks("deep.pwr", {";".join(["f"] * 3000): 5})
    rows = perfwright.json("report", run, "--json")["rows"]
    assert [row["depth"] for row in rows] == list(range(3000))
    assert [row["parent"] for row in rows[1:]] == [row["id"] for row in rows[:-1]]
    assert "f (3000 deep)" in perfwright("report", run).stdout


def test_callers_share_out_a_function(perfwright, make):
    run = make.stacks("a.pwr", STACKS)
    rows = perfwright.json("report", run, "--by", "callers", "-f", "step", "--json")["rows"]
    chain = [(row["depth"], row["name"], row["total"]) for row in rows]
    assert chain[:4] == [(0, "step", 80), (1, "solve", 60), (2, "main", 60), (1, "walk", 20)]


def test_a_function_can_be_the_root(perfwright, make):
    run = make.stacks("a.pwr", STACKS)
    report = perfwright.json("report", run, "--by", "function", "-f", "walk", "--json")
    assert figures(report) == {"step": (20, 20), "walk": (9, 29)}


@pytest.mark.parametrize(
    "options, expected",
    [
        ([], {"outer": 50, "inner": 50, "other": 40}),
        (["--thread", "2"], {"other": 40}),
        (["--process", "1", "--thread", "1"], {"outer": 50, "inner": 50}),
        (["--from", "10us", "--to", "30us"], {"outer": 10, "inner": 10, "other": 20}),
        (["--from", "60us"], {"outer": 30, "inner": 10}),
    ],
)
def test_filters(perfwright, make, options, expected):
    run = make.trace("t.pwr", SLICES)
    report = perfwright.json("report", run, "--by", "function", "--json", *options)
    assert {row["name"]: row["self"] / 1000 for row in report["rows"]} == expected
    threads = perfwright.json("report", run, "--by", "thread", "--json", *options)
    assert sum(row["total"] for row in threads["rows"]) == report["total"]


def test_every_view_fits_80_columns_and_keeps_names_as_text(perfwright, make):
    long_name = "ns::detail::" + "Vector<" * 12 + "int" + ">" * 12 + "::operator<<(char const*)"
    deep = {";".join(f"f{i}" for i in range(depth)) + ";leaf": 1 for depth in range(1, 60)}
    run = make.stacks("a.pwr", {f"main;{long_name}": 50, "main;\x1b[2Jred": 9, **deep})
    for view in ("tree", "callers", "function", "line", "kernel", "region", "thread"):
        text = perfwright("report", run, "--by", view, "--all").stdout
        assert max(len(line) for line in text.splitlines()) <= 80
        assert "\x1b" not in text
    assert "Vector<…>::operator<<(…)" in perfwright("report", run, "--by", "function").stdout


def test_lines_show_their_source(perfwright, make, tmp_path):
    source = tmp_path / "solve.c"
    source.write_text("int solve(void)\n{\n\treturn step();\n}\n")
    run = make.stacks("a.pwr", STACKS)
    with sqlite3.connect(tmp_path / run) as database:
        database.execute("INSERT INTO files VALUES (1, ?)", [str(source)])
        database.execute(
            "UPDATE frames SET file = 1, line = 3"
            " WHERE function = (SELECT id FROM functions WHERE name = 'solve')"
        )
    ranked = perfwright("report", run, "--by", "line").stdout
    assert "solve.c:3 in solve" in ranked and "return step();" in ranked
    listing = perfwright("report", run, "--by", "line", "-f", "solve").stdout
    assert "10.0%  70.0%      3     return step();" in listing and "int solve(void)" in listing


def test_with_no_argument_it_takes_the_newest_run(perfwright, make, tmp_path):
    assert "perfwright record" in perfwright.error("report")
    make.stacks("b.pwr", {"new": 1})
    make.stacks("z.pwr", {"old": 1})
    os.utime(tmp_path / "z.pwr", (1, 1))
    assert perfwright.json("report", "--json")["run"] == "b.pwr"


def test_mistakes_are_named(perfwright, make):
    run = make.stacks("a.pwr", STACKS)
    assert "did you mean 'samples'" in perfwright.error("report", run, "--metric", "sample")
    assert "did you mean 'solve'" in perfwright.error("report", run, "-f", "slove")
    assert "no thread 'x'" in perfwright.error("report", run, "--thread", "x")
    assert "no timeline" in perfwright.error("report", run, "--from", "1s")
    assert "did you mean 'callers'" in perfwright.error("report", run, "--by", "caller", status=2)
    assert "before --to" in perfwright.error("report", run, "--from=2", "--to=1", status=2)


def test_a_run_with_no_gpu_has_no_kernels(perfwright, make):
    report = perfwright.json("report", make.stacks("a.pwr", STACKS), "--by", "kernel", "--json")
    assert (report["total"], report["rows"]) == (0, [])


def test_callers_of_a_deep_stack_with_time_at_every_level_stay_linear(perfwright, make):
    depth = 2000
    slices = [(f"f{level}", 1, level, 2 * (depth - level)) for level in range(depth)]
    lines = perfwright("report", make.trace("a.pwr", slices), "--by=callers", "--all").stdout
    assert 64 * depth < lines.count("\n") < depth * depth // 10


def test_a_long_cycle_folds_into_its_first_turn(perfwright, make):
    turn = "".join(f"f{level};" for level in range(300))
    run = make.stacks("a.pwr", {f"main;{turn}leaf": 1, f"main;{turn * 3}leaf": 2})
    text = perfwright("report", run, "--all").stdout
    assert text.count(" f150") == 1 and text.count(" leaf") == 1


def test_a_wait_for_a_very_deep_stack_keeps_its_inner_part(perfwright, make, tmp_path):
    holder = ";".join(f"f{level}" for level in range(1000))
    run = make.stacks("a.pwr", {f"main;victim;[waited for];{holder};[lock: mutex]": 7})
    with sqlite3.connect(tmp_path / run) as database:
        database.execute("UPDATE metrics SET name = 'wait_time', unit = 'ns'")
        database.execute("UPDATE functions SET kind = 'marker' WHERE name LIKE '[%'")
    (row,) = perfwright.json("report", run, "--by=wait", "--json")["rows"]
    assert (row["waiter"], row["cause"], row["total"]) == ("victim", "f999", 7)
    assert row["cause_stack"].split(";") == ["...", *holder.split(";")[-256:]]


def test_callers_of_one_deep_stack_reach_its_root(perfwright, make):
    run = make.stacks("a.pwr", {";".join(f"f{level}" for level in range(20_000)): 1})
    assert perfwright.json("report", run, "--by=callers", "--json")["rows"][-1]["name"] == "f0"
