"""The results of benchmark harnesses keep their repeats, and `diff --threshold` gates on them."""

import json

import pytest
from run.formats.support import SAMPLES, imported, refusal

GERMAN = """ Performance counter stats for './app':

          1.200,50 msec task-clock:u
            12.345      page-faults:u        (50,00%)

       1,250000000 seconds time elapsed
"""


@pytest.mark.parametrize(
    "source",
    [
        SAMPLES / "perf-stat.txt",
        SAMPLES / "perf-stat.csv",
        SAMPLES / "perf-stat.json",
        GERMAN.replace(":u", ""),
        GERMAN.replace(":u", "").replace(".200", " 200").replace(".345", "\u202f345"),
        "1200,50,msec,task-clock,0,50%,9,100,00,,\n12345,,page-faults,0,10%,9,100,00,,\n",
        "1200.00;msec;task-clock;9;100.00\n12345;;page-faults;9;100.00\n"
        "1201.00;msec;task-clock;9;100.00\n12345;;page-faults;9;100.00\n",
        '"1200.50","msec","task-clock","9","100.00"\n"12,345","","page-faults","9","100.00"\n',
        "Second try,,,,\n1200.50,msec,task-clock,9.0,100\n1.2345E+04,,page-faults,1.2E+11,100\n",
        GERMAN.replace(":u", "").replace(".2", " 2").replace(".3", " 3").replace(" ", "\u00a0"),
        GERMAN.replace(":u", "").replace(".", "\u2019").replace(",", "."),
        GERMAN.replace(":u", "\033[m").replace("12.3", "\033[31m12.3").replace("Pe", "\033[1mPe"),
        '{"counter-value" : "1200,500000", "unit" : "msec", "event" : "task-clock", "a" : 0,40}\n'
        '{"counter-value" : "12345,000000", "unit" : "", "event" : "page-faults", "a" : 1,00}\n',
    ],
    ids="text csv json german french commas appended quoted spreadsheet "
    "no-break-spaces swiss colours german-json".split(),
)
def test_every_form_of_perf_stat(perfwright, source):
    run = imported(perfwright, source)
    assert (run.report()["metric"], run.report()["total"]) == ("task-clock", 1200.5e6)
    assert run.report("--metric", "page-faults")["total"] == 12345


def results(run, name):
    return [row["cells"] for row in run.whole()["results"] if row["result"] == name]


def test_a_benchmark_is_the_mean_of_its_repeats(perfwright):
    run = imported(perfwright, SAMPLES / "hyperfine.json")
    assert run.self_values() == {"big": 0.9e9, "small": 0.1e9}
    assert [row["value"] for row in results(run, "repeats")[:2]] == [0.8e9, 1e9]
    run = imported(perfwright, SAMPLES / "google-benchmark.json")
    assert run.self_values() == {"big": 900, "small": 100}
    errors = {
        row["name"]: (row["standard_error"], row["repeats"])
        for row in results(run, "benchmarks")
        if row["metric"] == "real_time"
    }
    assert errors == {"big": (100, 2), "small": (3, 4)}


def gate(perfwright, before, after, status):
    for name, times in (("before", before), ("after", after)):
        rows = [{"command": key, "mean": 0, "times": value} for key, value in times.items()]
        (perfwright.folder / name).write_text(json.dumps({"results": rows}))
    return perfwright("diff", "before", "after", "--threshold", "2", status=status).stderr


def test_the_gate_judges_each_benchmark_by_its_own_noise(perfwright):
    steady, slower = [1.0, 1.001, 0.999, 1.0], [1.04, 1.041, 1.039, 1.04]
    huge = {"huge": [1000 * time for time in steady]}
    assert "time of a grew by 4.0%" in gate(
        perfwright, {"a": steady, **huge}, {"a": slower, **huge}, 1
    )
    assert "inconclusive" in gate(perfwright, {"a": [1, 2, 0.5, 1]}, {"a": [1, 3, 0.5, 2]}, 0)
    gate(perfwright, {"a": steady}, {"a": steady, "new": steady}, 0)
    assert "lacks the benchmark b" in gate(perfwright, {"a": steady, "b": steady}, {"a": steady}, 1)
    gate(perfwright, {"./old": steady}, {"./new": slower}, 1)


@pytest.mark.parametrize("before, after", [("1,200.50", "1,250.50"), ("1.250 +-", "1.300 +-")])
def test_the_gate_takes_the_spread_of_perf_stat(perfwright, tmp_path, before, after):
    sample = SAMPLES / "perf-stat.txt"
    (tmp_path / "after").write_text(sample.read_text().replace(before, after))
    assert "grew by 4." in perfwright("diff", sample, "after", "--threshold", "2", status=1).stderr


def test_a_benchmark_that_failed_fails_the_gate(perfwright, tmp_path):
    sample = SAMPLES / "google-benchmark.json"
    failed = sample.read_text().replace('"iterations": 5', '"error_occurred": true', 1)
    (tmp_path / "after").write_text(failed)
    assert "failed" in perfwright("diff", sample, "after", "--threshold", "2", status=1).stderr


def test_an_event_in_two_groups_is_no_repeat(perfwright):
    clock = "8.00,msec,task-clock,9,100.00\n"
    imported(perfwright, clock + "5,,page-faults,9,100.00\n" + clock)
    imported(perfwright, (clock + "5,,page-faults,9,100.00\n" + clock).replace("8.00", "8.10"))
    assert "With no repeats" in perfwright("diff", "run-0.pwr", "run-1.pwr").stdout


def test_hyperfines_results_with_one_command_stay_apart(perfwright):
    results = [{"command": "a", "mean": n, "times": [n], "parameters": {"n": n}} for n in (1, 3)]
    run = imported(perfwright, json.dumps({"results": results}))
    assert run.self_values() == {"a [n=1]": 1e9, "a [n=3]": 3e9}


def test_hyperfines_csv_gives_means_in_seconds(perfwright):
    header = "command,mean,stddev,median,user,system,min,max,parameter_n\n"
    run = imported(perfwright, header + "a,1,0.1,1,0.5,0,1,1,1\na,3,0.1,3,2,0,3,3,3\n")
    assert run.self_values() == {"a": 1e9, "a [2]": 3e9}
    assert run.report("--metric", "user_time")["total"] == 2.5e9


@pytest.mark.parametrize(
    "table",
    [
        "command,mean,stddev,median,user,system,min,max\na,{mean},{spread},1,1,0,1,1\n",
        "name,iterations,real_time,cpu_time,time_unit,error_occurred\n"
        "a_mean,9,{mean},1,ns,\na_median,9,1,1,ns,\na_stddev,9,{spread},1,ns,\n",
    ],
    ids=["hyperfine", "google-benchmark"],
)
@pytest.mark.parametrize("mean, spread, status", [(104, 0.1, 1), (130, 60, 0)])
def test_the_gate_takes_the_spread_of_a_csv(perfwright, tmp_path, table, mean, spread, status):
    (tmp_path / "before").write_text(table.format(mean=100, spread=spread))
    (tmp_path / "after").write_text(table.format(mean=mean, spread=spread))
    perfwright("diff", "before", "after", "--threshold", "2", status=status)


@pytest.mark.parametrize("reach, verdict", [(1, "inconclusive"), (3, "exceeded")])
def test_no_number_of_repeats_is_made_up(perfwright, tmp_path, reach, verdict):
    """Two runs can be 1 s from their mean with this deviation, but it takes ten to reach 3 s."""
    for name, mean in (("before", 100), ("after", 103)):
        row = f"a,{mean},1.414,{mean},1,0,{mean - reach},{mean + reach}\n"
        (tmp_path / name).write_text("command,mean,stddev,median,user,system,min,max\n" + row)
    diff = perfwright.json("diff", "before", "after", "--threshold=2", "--json", status=None)
    assert (diff["gate"]["verdict"], diff["gate"].get("repeats_needed")) == (verdict, None)
    assert "does not say how many repeats" in perfwright("diff", "before", "after").stdout


def test_google_benchmarks_csv_gives_means(perfwright):
    rows = [
        "a,9,1,1,us,",
        "a,9,3,3,us,",
        "a_mean,2,2,2,us,",
        "a_cv,2,353553,1,us,",
        "a_BigO,,4,4,N,",
    ]
    rows += ["b_mean,2,7,7,ns,", "b_median,2,7,7,ns,", "b_stddev,2,1,1,ns,"]
    header = "name,iterations,real_time,cpu_time,time_unit,error_occurred\n"
    for spelling in (header, header.upper()):
        assert imported(perfwright, spelling + "\n".join(rows)).self_values() == {"a": 2000, "b": 7}
    assert "c was skipped" in imported(perfwright, header + "a,9,1,1,us,\nc,,,,,false\n").warnings
    assert "bad:3: the time_unit" in refusal(perfwright, header + "a,9,1,1,us,\na,9,1,1,,\n")
