"""`perfwright tune` on shell scripts whose best configuration is known."""

import json
import signal
import subprocess
import time

import pytest

# Logs its arguments, and prints a cost that is least at x = 3 and y = 5; y counts for little.
BOWL = """echo "$1 $2" >> log
echo "cost: $(( 100 + 50 * ($1 - 3) * ($1 - 3) + ($2 - 5) * ($2 - 5) ))"
"""
SPEC = """
parameters:
  x: {min: 1, max: 4}
  y: [7, 5, 6]
run: sh program {x} {y}
objective: {printed: cost}
"""


@pytest.fixture
def tune(perfwright, tmp_path):
    """Writes the files, and returns the JSON of the search, or its message if it must fail."""

    def run(spec=SPEC, program=BOWL, *options, status=0):
        (tmp_path / "spec.yaml").write_text(spec)
        (tmp_path / "program").write_text(program)
        done = perfwright("tune", "spec.yaml", "--json", *options, status=status)
        return done.stderr if status else json.loads(done.stdout)

    return run


def logged(tmp_path, name="log"):
    path = tmp_path / name
    return path.read_text().splitlines() if path.exists() else []


@pytest.mark.parametrize("search", ["exhaustive", "random", "model"])
def test_the_best_comes_with_its_gain_and_what_mattered(tune, tmp_path, search):
    result = tune(SPEC, BOWL, "--search", search)
    assert result["best"] == {"parameters": {"x": 3, "y": 5}, "objective": 100}
    assert result["baseline"] == {"parameters": {"x": 1, "y": 7}, "objective": 304}
    assert result["gain"]["low"] == result["gain"]["high"] == pytest.approx(3.04)
    assert result["importance"]["x"] > 0.95
    assert (tmp_path / "spec.best.yaml").read_text() == "x: 3\ny: 5\n"
    assert result["configurations"] == len(set(logged(tmp_path))) == 12
    assert len(logged(tmp_path)) == result["trials"] <= 12 + 4, "no noise, so few repeats"


def test_a_printed_objective_may_be_on_standard_error(tune):
    result = tune(SPEC + "check: 'true'\n", "echo result; exec >&2\n" + BOWL)
    assert result["best"] == {"parameters": {"x": 3, "y": 5}, "objective": 100}


@pytest.mark.parametrize("name", ["spec.yaml", "spec.pwr"])
def test_the_best_replaces_neither_the_spec_nor_the_run(tune, tmp_path, name):
    assert "choose another file" in tune(SPEC, BOWL, "--best", name, status=2)
    assert (tmp_path / "spec.yaml").read_text() == SPEC


def test_the_run_holds_the_trials_and_the_verdict(perfwright, tune):
    result = tune()
    rows = perfwright("results", "spec.pwr", "trials", "--csv").stdout.splitlines()
    assert len(rows) == 1 + result["trials"]
    assert rows[0].startswith("trial,configuration,repeat,status,objective,param.x,param.y,")
    assert rows[1].startswith("1,1,1,ok,304,1,7,")
    assert "x=3 y=5" in " ".join(perfwright("report", "spec.pwr").stdout.split())


def test_only_close_rivals_are_repeated_under_noise(tune, tmp_path):
    program = 'echo $1 >> log; echo "cost $(( $1 * (100 + $(wc -l < log) * 37 % 11) ))"'
    spec = "parameters: {x: [200, 100, 101, 300]}\nrun: sh program {x}\nobjective: {printed: cost}"
    result = tune(spec + "\nprecision: 0\nsearch: exhaustive", program)
    trials = logged(tmp_path)
    assert trials.count("300") == 1 and min(trials.count("100"), trials.count("101")) > 1
    assert 1 < result["gain"]["low"] < result["gain"]["value"] < result["gain"]["high"] < 2.5


def test_bad_trials_are_recorded_and_the_search_goes_on(tune, tmp_path):
    program = """case $1 in
      fails) echo broken >&2; exit 3;;
      crashes) kill -9 $$;;
      hangs) sleep 100 & echo $! > sleeper; wait;;
      wrong) echo answer 41 cost 1;;
      silent) echo answer 42;;
      *) echo answer 42 cost 9;;
    esac"""
    spec = """
parameters: {mode: [fails, crashes, hangs, wrong, silent, unbuilt, good]}
build: test {mode} != unbuilt
run: [sh, program, {mode}]
check: grep -q "answer 42"
objective: {printed: cost}
timeout: 2s
"""
    result = tune(spec, program)
    assert result["best"]["parameters"] == {"mode": "good"}
    del result["statuses"]["ok"]
    assert result["statuses"] == dict(failed=2, timeout=1, wrong=1, build_failed=1, no_value=1)
    stat = tmp_path / "/proc" / logged(tmp_path, "sleeper")[0] / "stat"
    assert not stat.exists() or " Z " in stat.read_text()


def test_values_reach_commands_as_arguments(tune, tmp_path):
    values = ["a b", "$(touch owned)", "; touch owned", "{value}", "*", "'"]
    spec = f"""
parameters: {{value: {json.dumps(values + [["two", "words"]])}}}
environment: {{SEEN: "<{{value}}>"}}
run: sh program {{value}}
max_repeats: 1
"""
    tune(spec, 'echo "$# $1 $SEEN" >> log')
    expected = [f"1 {value} <{value}>" for value in values] + ["2 two <two words>"]
    assert sorted(logged(tmp_path)) == sorted(expected)
    assert not (tmp_path / "owned").exists()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_search_resumes_and_loses_nothing(perfwright, tune, tmp_path, how):
    program = BOWL + 'test "$(wc -l < log)" != 6 || exec sleep 100'
    (tmp_path / "spec.yaml").write_text(SPEC)
    (tmp_path / "program").write_text(program)
    process = subprocess.Popen([perfwright.path, "tune", "spec.yaml"], cwd=tmp_path)
    while len(logged(tmp_path)) < 6 and process.poll() is None:
        time.sleep(0.01)
    assert "another search is writing" in perfwright.error("tune", "spec.yaml")
    process.send_signal(how)
    assert process.wait(timeout=60) != 0
    result = tune(SPEC, program)
    assert result["resumed_trials"] == 5 and result["configurations"] == 12
    assert len(logged(tmp_path)) == result["trials"] + 1
    assert result["best"]["parameters"] == {"x": 3, "y": 5}
    again = tune(SPEC, program)
    assert again["resumed_trials"] == again["trials"] == result["trials"]


def test_a_wider_space_keeps_the_trials_and_other_commands_do_not(tune):
    first = tune()
    wider = tune(SPEC.replace("[7, 5, 6]", "[7, 5, 6, 4]"))
    assert (wider["resumed_trials"], wider["configurations"]) == (first["trials"], 16)
    other = SPEC.replace("{x} {y}", "{y} {x}")
    assert "--restart" in tune(other, status=1)
    assert tune(other, BOWL, "--restart")["resumed_trials"] == 0


def test_failures_are_tried_again_only_when_asked(tune, tmp_path):
    program = "test -e mended || { echo no >&2; exit 1; }\n" + BOWL
    assert "the last said: sh exited with status 1: no" in tune(SPEC, program, status=1)
    (tmp_path / "mended").touch()
    assert "--retry" in tune(SPEC, program, status=1)
    assert tune(SPEC, program, "--retry")["best"]["objective"] == 100


def test_builds_happen_only_when_their_arguments_change(tune, tmp_path):
    spec = SPEC + "build: [sh, -c, 'echo $1 >> builds', sh, '{x}']\nsearch: exhaustive\n"
    tune(spec + "baseline: {y: 5}\nmax_repeats: 1")
    assert logged(tmp_path, "builds") == ["1", "2", "3", "4", "3"]


def test_constraints_and_maximizing(tune, tmp_path):
    spec = SPEC + "constraints: [x + y <= 9, x != 1]\ngoal: maximize"
    assert tune(spec)["best"]["parameters"] == {"x": 2, "y": 7}
    assert set(logged(tmp_path)) == {"2 5", "2 6", "2 7", "3 5", "3 6", "4 5"}


def test_the_time_limit_stops_a_trial_without_blaming_it(tune):
    result = tune(SPEC + "time_limit: 2s\nsearch: exhaustive", BOWL + "test $2 = 7 || sleep 100")
    assert result["configurations"] == 1 and result["statuses"]["timeout"] == 0


def test_annotated_values_and_regions_are_objectives(perfwright, tune, build_dir):
    spec = f"""
parameters: {{smoother: [jacobi, redblack], levels: [1, 5]}}
run: ["{build_dir}/examples/tune/solver", 32, "{{smoother}}", 0.8, 1, 1, "{{levels}}"]
max_repeats: 1
"""
    result = tune(spec + "objective: {value: v_cycles}")
    assert result["best"]["parameters"] == {"smoother": "redblack", "levels": 5}
    assert result["statuses"]["failed"] == 2
    result = tune(spec + "objective: {region: solve}", BOWL, "--restart")
    assert result["unit"] == "ns" and result["best"]["objective"] > 1000
    message = tune(spec + "objective: {region: solv}", BOWL, "--restart", status=1)
    assert "did you mean 'solve'" in message


def test_a_counter_is_an_objective(tune, perf_events):
    spec = "parameters: {n: [6, 1, 3]}\nrun: sh program {n}\nobjective: {counter: page-faults}"
    result = tune(spec, "for i in $(seq $1); do /bin/true; done")
    assert result["best"]["parameters"] == {"n": 1} and result["unit"] == "count"


@pytest.mark.parametrize(
    "old, new, words",
    [
        ("objective", "objectve", "did you mean 'objective'"),
        ("{y}", "{y} {yy}", "spec.yaml:5: run: {yy} is not a parameter"),
        (" {y}", "", "spec.yaml:4: y: it would change nothing"),
        ("sh program {x}", "sh -c 'echo {x}'", "inside a shell script"),
        ("{y}", "{y} > out", "no shell runs this command"),
        ("sh program", "A={x} sh program", "put it under `environment`"),
        ("max: 4", "max: 0", "spec.yaml:3: x: min is above max"),
        ("[7, 5, 6]", "[7, 5, 7]", "listed twice"),
        ("run:", "constraints: x > 9\nrun:", "no configuration"),
        ("run:", "baseline: {y: 8}\nrun:", "not one of this parameter's values"),
        ("printed: cost", "counter: page-falts", "did you mean 'page-faults'"),
        ("sh program", "./missing", "cannot run ./missing"),
    ],
)
def test_mistakes_are_named_before_any_trial(tune, tmp_path, old, new, words):
    assert words in tune(SPEC.replace(old, new), status=1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["program", "spec.yaml"]


@pytest.mark.parametrize(
    "build",
    ["\n  - touch a\n  - touch b", '["touch a", "touch b"]', "[[touch, a], [touch, b]]"]
    + ["[touch, a, b]", "touch\u00a0a 'b'"],
)
def test_a_build_is_one_command_or_several(tune, tmp_path, build):
    tune(f"{SPEC}max_configurations: 1\nbuild: {build}")
    assert (tmp_path / "a").exists() and (tmp_path / "b").exists()


def test_a_changed_program_gets_new_trials_and_the_old_are_kept_aside(perfwright, tune, tmp_path):
    first = tune()
    moved = BOWL.replace("$1 - 3", "$1 - 2")
    second = tune(SPEC, moved)
    assert (second["resumed_trials"], second["best"]["parameters"]["x"]) == (0, 2)
    stale = perfwright.json("results", "spec.pwr", "stale_trials", "--json")
    assert len(stale["rows"]) == first["trials"]
    assert tune(SPEC, moved + "# A comment.", "--keep-trials")["resumed_trials"] == second["trials"]


@pytest.mark.parametrize("name", ["project/best.txt", "best.txt", "project/data/new.txt"])
def test_an_input_that_no_command_names_counts(perfwright, tmp_path, name):
    project = tmp_path / "project"
    (project / "data").mkdir(parents=True)
    for folder in (project, tmp_path):
        (folder / "best.txt").write_text("+1")
    (project / "app.sh").write_text(
        "off=$(($1 - ($(cat best.txt ../best.txt; ls $2 | wc -l | sed s/^/+/))))\n"
        "echo cost $((9 + off * off))"
    )
    (project / "t.yaml").write_text(
        "parameters: {x: [1, 2, 3]}\nrun: sh app.sh {x} data\nobjective: {printed: cost}"
    )

    def search():
        result = perfwright.json("tune", "project/t.yaml", "--json")
        return result["best"]["parameters"]["x"], result["resumed_trials"] > 0

    assert [search(), search()] == [(2, False), (2, True)]
    (tmp_path / name).write_text("+2")
    assert search() == (3, False)


def test_variables_patterns_and_programs_on_path_count(
    tune, tmp_path, tmp_path_factory, monkeypatch
):
    def put_on_path(text):
        helper = tmp_path_factory.mktemp("bin") / "helper"
        helper.write_text(f"#!/bin/sh\necho cost {text}\n")
        helper.chmod(0o755)
        monkeypatch.setenv("PATH", f"{helper.parent}:/usr/bin:/bin")

    def resumes_with(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        run = "[sh, -c, 'helper $1 $SIZE $API_TOKEN data/*.csv', sh, '{x}']"
        spec = f"parameters: {{x: [1]}}\nrun: {run}\nobjective: {{printed: cost}}"
        return tune(spec)["resumed_trials"] > 0

    (tmp_path / "data").mkdir()
    put_on_path(1)
    assert not resumes_with(API_TOKEN="first")
    assert resumes_with(UNRELATED="1", API_TOKEN="second")
    assert not resumes_with(SIZE="9")
    assert not resumes_with(OMP_NUM_THREADS="37")
    put_on_path(1)
    assert resumes_with()
    put_on_path(2)
    assert not resumes_with()
    (tmp_path / "data/new.csv").touch()
    assert not resumes_with()


def test_make_rebuilds_and_a_header_counts_but_what_trials_write_does_not(perfwright, tmp_path):
    (tmp_path / "include").mkdir()
    header = tmp_path / "include/best.h"
    header.write_text("BEST=1\n")
    (tmp_path / "app.in").write_text(". include/best.h; echo cost $((9 + (X-BEST) * (X-BEST)))\n")
    (tmp_path / "Makefile").write_text("app.sh: app.in\n\t(echo X=$(X); cat app.in) > app.sh\n")
    (tmp_path / "t.yaml").write_text(
        "parameters: {x: [3, 2, 1]}\nbuild: make X={x}\nrun: sh app.sh\nobjective: {printed: cost}"
    )

    def search():
        result = perfwright.json("tune", "t.yaml", "--json")
        return result["best"]["parameters"]["x"], result["resumed_trials"] > 0

    assert search() == (1, False)
    (tmp_path / "notes.txt").write_text("This is no part of the program.")
    header.touch()
    assert search() == search() == (1, True)
    header.write_text("BEST=2\n")
    assert search() == (2, False)


def test_the_best_does_not_replace_a_file_that_the_commands_read(tune, tmp_path):
    assert "choose another file" in tune(SPEC, BOWL, "--best", "program", status=2)
    assert (tmp_path / "program").read_text() == BOWL


SPARSE = """
parameters:
  a: {min: 1, max: 1024}
  c: {min: 1, max: 64}
  e: {min: 1, max: 64}
  b: {min: 1, max: 1024}
  d: {min: 1, max: 64}
  f: {min: 1, max: 64}
run: sh program {a} {b} {c} {d} {e} {f}
objective: {printed: cost}
max_repeats: 1
"""
SUM = 'echo "$@" >> log; echo cost $(($1 + $2 + $3 + $4 + $5 + $6))'


def test_the_best_of_a_sparse_space_is_found(perfwright, tune):
    result = tune(SPARSE + "constraints: [a * b == 1024, c * d == 64 and e * f == 64]", SUM)
    assert result["best"]["objective"] == 32 + 32 + 4 * 8
    assert f"out of {11 * 7 * 7}" in perfwright("tune", "spec.yaml").stdout


def test_a_sparse_space_with_too_many_points_to_list_is_sampled(tune, tmp_path):
    result = tune(SPARSE + "constraints: a * b * c == 4096\nmax_configurations: 12", SUM)
    points = {tuple(map(int, line.split())) for line in logged(tmp_path)}
    assert result["configurations"] == len(points) == 12
    assert {a * b * c for a, b, c, *_ in points} == {4096}


@pytest.mark.parametrize(
    "lines, warns",
    [
        ("build: echo -DTILE={x}", True),
        ("environment: {CFLAGS: '-O{x}'}", True),
        ("build: echo -DTILE={x}\ncheck: {contains: cost}", False),
        ("build: echo {x}", False),
    ],
)
def test_compiler_flags_with_no_check_get_a_warning(perfwright, tmp_path, lines, warns):
    (tmp_path / "spec.yaml").write_text(SPEC + lines)
    (tmp_path / "program").write_text(BOWL)
    messages = perfwright("tune", "spec.yaml", "--max-configurations=1").stderr
    assert ("there is no `check`" in messages) == warns
