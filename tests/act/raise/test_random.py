"""Random loop nests and near misses give the same results raised as written.

PW_RAISE_SEEDS=100 tries more seeds than the usual one.
"""

import os
from importlib import import_module

import pytest

generator = import_module("act.raise.generator")  # The name of the folder is a keyword.
languages = import_module("act.raise.languages")
harness = import_module("act.raise.harness")


@pytest.mark.parametrize("seed", range(int(os.environ.get("PW_RAISE_SEEDS", 1))))
def test_results_agree(perfwright, seed):
    source = generator.generate(seed, 240)
    report, results = harness.compare(perfwright, source)
    assert {name: failure for name, (_, failure) in results.items() if failure} == {}
    broken = [entry for entry in report["left"] if "invalid IR" in entry["reason"]]
    assert broken + [entry for entry in report["left"] if "not compile" in entry["reason"]] == []
    plain = [name for name, kind in harness.cases_of(source).items() if kind == "plain"]
    assert sum(results[name][0] > 0 for name in plain) >= 0.95 * len(plain)


def test_a_new_order_of_sums_is_told_from_a_fault_where_results_feed_on_themselves(tmp_path):
    nest = """void %s(PARAMETERS) {
        for (int i = 0; i < 6 * m; i++) {
            double sum = 0; for (%s) sum += %s; C[i + 6] = sum; } }\n"""
    term = "C[i + k] * C[i + 5 - k] * A[k]"
    forms = {
        "reversed": ("int k = 5; k >= 0; k--", term),
        "short_of_one": ("int k = 5; k > 0; k--", term),
        "slightly_off": ("int k = 5; k >= 0; k--", term + " * (1 + 1e-9)"),
    }
    text = '#include "case.h"\n'
    for name, form in forms.items():
        text += nest % (name, *form) + nest % (f"original_{name}", "int k = 0; k < 6; k++", term)
    (tmp_path / "cases.c").write_text(text)
    (tmp_path / "cases.h").write_text("".join(f"CASE({name})\n" for name in forms))
    sources = [harness.INPUTS / "compare.c", "cases.c"]
    harness.run("cc", "-I.", f"-I{harness.INPUTS}", *sources, "-lm", cwd=tmp_path)
    rows = [line.split("\t") for line in harness.run(tmp_path / "a.out").splitlines()]
    assert [name for name, _, failure in rows if failure] == ["short_of_one", "slightly_off"]


@pytest.mark.parametrize("target", ["blas", "loops"])
@pytest.mark.parametrize("suffix", [".cpp", ".f90"])
def test_results_agree_in_other_languages(perfwright, suffix, target):
    plain, report, results = languages.check_batch(perfwright, suffix, 0, 44, target)
    assert {name: failure for name, (_, failure) in results.items() if failure} == {}
    assert [entry for entry in report["left"] if "invalid IR" in entry["reason"]] == []
    assert [entry for entry in report["left"] if "not compile" in entry["reason"]] == []
    if target == "blas":
        assert sum(results[name][0] > 0 for name in plain) >= 0.4 * len(plain), report["left"]
    else:
        assert len(report["raised"]) >= 5, report["left"]
