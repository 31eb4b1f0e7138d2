"""Regions, counters and metadata from Python."""

import json
import subprocess
import sys
import zipfile

import pytest

from support.pythons import VERSIONS, find_python

EVERYTHING = """\
import inspect, sys, threading, perfwright

@perfwright.region
def bare(x, *, y):
    "Its own text."
    return x + y

@perfwright.region("named", kind="größe")
def named():
    raise KeyError

@perfwright.region
def numbers():
    yield 1

class Odd:
    def __str__(self):
        raise RuntimeError

def elsewhere():
    with perfwright.region("elsewhere"):
        pass

perfwright.metadata(model="small", batch=1)
with perfwright.region("step", batch=32, rate=0.5, warm=True, iteration=7):
    with perfwright.region("inner", batch=8, huge=10**30, odd=Odd(), torn="\\ud800"):
        assert bare(1, y=2) == 3
    thread = threading.Thread(target=elsewhere)
    thread.start()
    thread.join()
try:
    named()
except KeyError:
    perfwright.counter("loss", 0.25)
perfwright.pause()
with perfwright.region("paused"):
    perfwright.counter("loss", 9)
perfwright.resume()
assert list(numbers()) == [1] and inspect.isgeneratorfunction(numbers)
assert bare.__doc__ == "Its own text." and str(inspect.signature(bare)) == "(x, *, y)"
print(perfwright.is_recorded(), getattr(sys, "_is_gil_enabled", lambda: True)())
"""

OVERLAPPING = """\
import asyncio, perfwright

@perfwright.region("second")
async def second(first_has_ended):
    await first_has_ended.wait()
    await asyncio.sleep(0.03)

async def main():
    ended = asyncio.Event()
    with perfwright.region("first", number=1):
        task = asyncio.create_task(second(ended))
        await asyncio.sleep(0.01)
    ended.set()
    await task

asyncio.run(main())
"""


TASKS = """\
import asyncio, perfwright

async def handle(name, started, may_end):
    with perfwright.region("handle", **{name: 1}):
        with perfwright.region("fetch"):
            started.set()
            await may_end.wait()

async def main():
    started, ended = asyncio.Event(), asyncio.Event()
    slow = asyncio.create_task(handle("slow", started, ended))
    await started.wait()
    await handle("quick", started, started)
    ended.set()
    await slow

asyncio.run(main())
with perfwright.region("after"):
    pass
"""

GENERATORS = """\
import perfwright

@perfwright.region
def numbers():
    yield 1

first, second = numbers(), numbers()
next(first), next(second), list(first), list(second)
"""


def query(perfwright, sql):
    return perfwright.json("query", sql, "run.pwr", "--json")["rows"]


@pytest.mark.parametrize("version", VERSIONS)
def test_one_build_serves_every_python(record_script, perfwright, version):
    process = record_script(EVERYTHING, python=find_python(version))
    assert process.stdout.split() == ["True", str(not version.endswith("t"))]
    assert "region" not in process.stderr
    regions = {
        row["path"]: json.loads(row["metadata"])
        for row in query(perfwright, "SELECT path, metadata FROM regions")
    }
    shared = {"model": "small", "batch": 1}
    step = {**shared, "batch": 32, "rate": 0.5, "warm": True, "iteration": 7}
    inner = {**step, "batch": 8, "huge": str(10**30), "odd": "Odd", "torn": "\\ud800"}
    assert regions == {
        "step": step,
        "step;inner": inner,
        "step;inner;bare": inner,
        "elsewhere": shared,
        "named": {**shared, "kind": "größe"},
        "numbers": shared,
    }
    assert query(perfwright, "SELECT value FROM counters WHERE name = 'loss'") == [{"value": 0.25}]


def test_regions_of_coroutines_may_overlap(record_script, perfwright):
    assert "region" not in record_script(OVERLAPPING).stderr
    first, second = query(
        perfwright,
        "SELECT name, start_ns, start_ns + duration_ns AS end_ns, metadata FROM regions ORDER BY 2",
    )
    assert (first["name"], second["name"]) == ("first", "second")
    assert second["start_ns"] < first["end_ns"] < second["end_ns"] - 25e6
    assert json.loads(first["metadata"]) == {"number": 1}
    tree = perfwright.json("report", "run.pwr", "--by", "region", "--json")["tree"]
    assert {(row["name"], row["total"]) for row in tree} == {
        (row["name"], row["end_ns"] - row["start_ns"]) for row in (first, second)
    }


@pytest.mark.parametrize("version", ["3.11", "3.14t"])
def test_a_region_is_not_inside_another_tasks(record_script, perfwright, version):
    record_script(TASKS, python=find_python(version))
    rows = query(perfwright, "SELECT path, metadata FROM regions ORDER BY start_ns")
    assert [(row["path"], *json.loads(row["metadata"])) for row in rows] == [
        ("handle", "slow"),
        ("handle;fetch", "slow"),
        ("handle", "quick"),
        ("handle;fetch", "quick"),
        ("after",),
    ]


def test_regions_of_generators_may_overlap(record_script, perfwright):
    assert "region" not in record_script(GENERATORS).stderr
    assert query(perfwright, "SELECT path FROM regions") == 2 * [{"path": "numbers"}]


CROWD = """\
import asyncio, perfwright

@perfwright.region
async def request():
    await asyncio.sleep(0)

async def main():
    await asyncio.gather(*(request() for _ in range(1500)))

asyncio.run(main())
"""


def test_any_number_of_coroutines_may_have_regions_open(record_script, perfwright):
    record_script(CROWD)
    rows = query(perfwright, "SELECT path, count(*) AS count FROM regions GROUP BY path")
    assert rows == [{"path": "request", "count": 1500}]


def test_they_do_nothing_unless_recorded(package):
    def function():
        pass

    assert not package.is_recorded()
    assert package.region(function) is function
    assert package.region("name", batch=1)(function) is function
    with pytest.raises(KeyError), package.region("step", batch=32):
        raise KeyError
    with pytest.raises(TypeError, match="takes a name"):
        package.region()


def test_the_wheel_installs_and_is_typed(source_dir, build_dir, tmp_path):
    subprocess.run([source_dir / "tools/make-wheel", build_dir, tmp_path], check=True)
    [wheel] = tmp_path.glob("perfwright-*.whl")
    assert "perfwright/py.typed" in zipfile.ZipFile(wheel).namelist()
    install = ["install", "-q", "--no-index", "--no-compile", "--target", "installed", wheel]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, cwd=tmp_path)
    (tmp_path / "installed/job.py").write_text(EVERYTHING + "perfwright.open('absent.pwr')")
    result = subprocess.run(
        [sys.executable, "-S", "installed/job.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.stdout == "False True\n"
    assert "absent.pwr" in result.stderr.splitlines()[-1] and ".Error" in result.stderr
