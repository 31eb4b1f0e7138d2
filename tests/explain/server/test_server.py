"""The `view` command, and whom and what its server refuses."""

import fcntl
import os
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

ROUTES = """run metrics findings runs result slices timeline highlights arrows event search
neighbours statistics tasks flame children functions source variables derived longest
attribute callers callees differences""".split()


def test_prints_its_address_first_and_then_the_tunnel(start_viewer):
    viewer = start_viewer("after.pwr", "--no-open")
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[0-9a-f]{32}", viewer.url)
    assert viewer.token != start_viewer("after.pwr", "--no-open").token
    assert f"ssh -N -L {viewer.port}:127.0.0.1:{viewer.port} " in viewer.stop()


def test_listens_on_loopback_only(viewer):
    listening = [
        fields[1]
        for table in Path("/proc/net").glob("tcp*")
        for fields in map(str.split, table.read_text().splitlines())
        if fields[1].endswith(f":{viewer.port:04X}") and fields[3] == "0A"
    ]
    assert listening == [f"0100007F:{viewer.port:04X}"]


def test_opens_the_browser_unless_told_not_to(start_viewer, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" >> {tmp_path}/opened\n')
    browser.chmod(0o755)
    environment = {**os.environ, "BROWSER": str(browser)}
    start_viewer("after.pwr", "--no-open", env=environment).stop()
    viewer = start_viewer("after.pwr", env=environment)
    opened = tmp_path / "opened"
    deadline = time.monotonic() + 60
    while not (opened.exists() and opened.read_text()) and time.monotonic() < deadline:
        time.sleep(0.02)
    (address,) = opened.read_text().split()
    assert viewer.token not in address
    path = address.removeprefix(f"http://127.0.0.1:{viewer.port}")
    assert viewer.request(path).getheader("Location") == viewer.url
    assert viewer.request(path).status == 403


def test_the_page_needs_nothing_from_outside(viewer):
    page = viewer.request(f"/?token={viewer.token}")
    assert "default-src 'none'" in page.getheader("Content-Security-Policy")
    links = re.findall(r'(?:src|href)="(?!data:)([^"]*)"', page.text)
    assert len(links) == 2
    assert [viewer.request("/" + link).status for link in links] == [200, 200]


@pytest.mark.parametrize("path", ["/", "/main.js", "/api/run", "/api/nothing"])
def test_wants_the_token(viewer, path):
    for query in ["", "?token=", f"?token={viewer.token[:-1]}", f"?token={'0' * 32}"]:
        response = viewer.request(path + query)
        assert response.status == 403
        assert viewer.token not in response.text


@pytest.mark.parametrize(
    "host, status",
    [
        ("localhost:9", 200),
        ("127.0.0.1", 200),
        ("[::1]:8080", 200),
        ("viewer.example", 403),
        ("localhost.viewer.example:80", 403),
        ("127.0.0.1:80.viewer.example", 403),
        ("", 403),
    ],
)
def test_the_host_must_be_this_machine_on_any_port(viewer, host, status):
    assert viewer.request(f"/api/run?token={viewer.token}", Host=host).status == status


def source_of(viewer, name, metric):
    functions = viewer.ask("functions", metric=metric)["functions"]
    number = next(key for key, function in functions.items() if function["name"] == name)
    return viewer.ask("source", function=number, metric=metric)


def test_serves_a_named_source_file_within_an_allowed_folder(viewer):
    source = source_of(viewer, "solve", "cpu_time")
    assert source["text"].splitlines()[3] == "    for (;;) relax(1);"
    assert {"line": 4, "is_own": True, "self": 750e6, "total": 750e6} in source["lines"]


@pytest.mark.parametrize(
    "name, metric", [("report", "cpu_time"), ("linked", "gpu_samples"), ("beside", "gpu_samples")]
)
def test_dots_links_and_similar_names_do_not_lead_out_of_the_folder(viewer, name, metric):
    source = source_of(viewer, name, metric)
    assert Path(source["file"]).read_text() == "not for the page"
    assert "text" not in source
    assert "--source" in source["problem"]


def test_serves_no_source_unless_allowed(start_viewer):
    source = source_of(start_viewer("after.pwr", "--no-open"), "solve", "cpu_time")
    assert "text" not in source
    assert source["lines"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_finds_sources_that_have_moved_however_they_were_saved(start_viewer, tmp_path, encoding):
    (tmp_path / "solver.c").write_bytes("// café\r\nmain(), solve(), relax();\r\n".encode(encoding))
    named = ["--encoding", encoding] if encoding == "cp1252" else []
    viewer = start_viewer("after.pwr", "--no-open", "--source", tmp_path, *named)
    source = source_of(viewer, "solve", "cpu_time")
    assert source["read_from"] == str(tmp_path / "solver.c")
    assert source["text"].splitlines() == ["// café", "main(), solve(), relax();"]


def test_only_a_post_changes_a_run(viewer):
    target = f"/api/save_derived?token={viewer.token}&title=a&expression=1"
    assert viewer.request(target).status == 405
    assert "derived_metrics" not in viewer.ask("run")["results"]


def test_bad_parameters_get_an_error_and_do_no_harm(viewer):
    names = """run from to tracks shortest too_long view_from view_to buckets rows track lane time
    slack node base path function steps metric expression attribute name
    threads shape limit""".split()
    usual = {"track": 1, "rows": "1.0.2,3.0.1,4.0.2", "function": 1, "expression": "heap.rate"}
    values = ["-1", "0", "x", "4294967295", "1152921504606846976", "1.4294967295.9"]
    for index, route in enumerate(ROUTES):
        for offset, name in enumerate(names):
            for value in values[(index + offset) % 2 :][::2]:
                answer = viewer.ask(route, status=None, **{**usual, name: value})
                assert "error" in answer or "functions" in answer
    assert "'buckets' must be" in viewer.ask("timeline", status=400, buckets=0)["error"]


def test_an_empty_run_answers_every_question(viewer):
    for route in ROUTES:
        answer = viewer.ask(route, status=None, run=3, expression="parallelism")
        assert "error" in answer or "functions" in answer
    assert viewer.ask("statistics", run=3)["count"] == 0


def test_says_what_is_wrong_with_its_arguments(perfwright, view_runs, viewer, tmp_path):
    run = view_runs / "after.pwr"
    (tmp_path / "notes.pwr").write_text("hello")
    assert "missing.pwr" in perfwright.error("view", run, "missing.pwr")
    assert "not a Perfwright run" in perfwright.error("view", "notes.pwr")
    assert "nowhere" in perfwright.error("view", run, "--source", "nowhere")
    assert "another --port" in perfwright.error("view", run, "--port", viewer.port)
    assert "--port" in perfwright.error("view", run, "--port", 70000, status=2)


def test_a_folder_stands_for_its_runs_and_a_bad_one_spoils_none(start_viewer, view_runs, tmp_path):
    for index in range(6):
        shutil.copy(view_runs / "after.pwr", tmp_path / f"{index}.pwr")
    (tmp_path / "0-bad.pwr").write_text("hello")
    viewer = start_viewer(tmp_path, "--no-open")
    runs = viewer.ask("runs")["runs"]
    assert [run.get("metadata", {}).get("size") for run in runs] == [100] * 6 + [None]
    assert "not a Perfwright run" in runs[-1]["error"]
    for index in range(6):
        assert viewer.ask("flame", run=index, base=(index + 3) % 6)["total"] == 1e9


def test_questions_asked_at_once_get_the_answers_that_they_get_alone(viewer):
    """There are more runs than stay open, so some are closed while others are being read."""
    usual = {"track": 1, "rows": "1.0.2", "function": 1, "expression": "parallelism", "base": 1}
    questions = [(route, run) for route in ROUTES for run in range(4)]

    def answer(question):
        return viewer.ask(question[0], status=None, run=question[1], **usual)

    alone = [answer(question) for question in questions]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(answer, questions * 2)) == alone * 2


def test_a_question_that_waits_holds_up_no_other(start_viewer, view_runs, tmp_path):
    shutil.copy(view_runs / "after.pwr", tmp_path)
    viewer = start_viewer(tmp_path / "after.pwr", "--no-open")
    with ThreadPoolExecutor(1) as pool, open(tmp_path / "after.pwr") as run:
        # Saving waits for whoever else is changing the run.
        fcntl.flock(run, fcntl.LOCK_EX)
        saving = pool.submit(viewer.ask, "save_derived", method="POST", title="a", expression="1")
        waiter = re.compile(rf"-> FLOCK .* {viewer.process.pid} ")
        deadline = time.monotonic() + 5
        while time.monotonic() < deadline and not waiter.search(Path("/proc/locks").read_text()):
            time.sleep(0.01)
        assert viewer.ask("timeline", rows="1.0.2")["tracks"]
        assert viewer.ask("flame")["total"] == 1e9
        assert not saving.done()
    assert saving.result()["rows"] == [{"name": "a", "expression": "1"}]


def test_shows_another_tools_file(start_viewer, tmp_path):
    (tmp_path / "stacks.txt").write_text("main;work 3\n")
    viewer = start_viewer(tmp_path / "stacks.txt", "--no-open")
    answer = viewer.request(f"/api/run?token={viewer.token}")
    assert answer.status == 200 and str(tmp_path / "stacks.txt") in answer.text
    assert "import.stands_for" not in answer.text
