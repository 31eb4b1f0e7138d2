"""The model on real timings: this machine's CPU, and the published sets."""

import csv
import io
import os
import shutil

import pytest


@pytest.fixture
def one_cpu():
    """A single thread finds gaps between other tests' work, where several at once may not."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    yield
    os.sched_setaffinity(0, allowed)


def test_measured_timings_calibrate_this_cpu(perfwright, tmp_path, one_cpu):
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache")}
    environment.pop("PERFWRIGHT_HOST_PROFILE", None)
    command = ["accel", "measure", "--time", "1s", "--only", "empty,triad,stencil5,gemv", "--keep"]
    rows = list(csv.DictReader(io.StringIO(perfwright(*command, env=environment).stdout)))
    assert {row["kernel"] for row in rows} == {"empty", "triad", "stencil5", "gemv"}
    assert all(float(row["seconds"]) > 0 for row in rows)
    assert len(list((tmp_path / "cache" / "perfwright").iterdir())) == 1
    result = perfwright.json(
        "accel", "predict", "-d", "host", "triad", "m=8192", "--json", env=environment
    )
    assert result["basis"] == "calibrated"


@pytest.mark.skipif(not os.path.exists("/proc/self/schedstat"), reason="waits are not counted")
def test_timings_that_waited_for_a_cpu_are_never_saved(perfwright, tmp_path, one_cpu):
    """Eight threads on one CPU always keep each other waiting."""
    command = ["accel", "measure", "--time", "0.1s", "--only", "triad", "-j", "8", "-o", "t.csv"]
    assert "when the machine is idle" in perfwright.error(*command)
    assert not list(tmp_path.iterdir())


def test_measure_refuses_what_it_cannot_do(perfwright, tmp_path):
    assert "did you mean 'gemm'" in perfwright.error(
        "accel", "measure", "--only", "gemmm", status=2
    )
    if not shutil.which("nvidia-smi"):
        assert "GPU" in perfwright.error("accel", "measure", "--device", "cuda", "-o", "gpu.csv")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "name, most", [("upmem-prim", 0.056), ("llmcompass", 0.056), ("h100", 0.07)]
)
def test_held_out_error_on_real_devices(perfwright, shared_data, name, most):
    result = perfwright.json("accel", "eval", shared_data / "accel" / f"{name}.csv", "--json")
    assert result["error"] < most
    assert 0.85 < result["coverage"] < 0.95


def test_every_published_row_has_a_shipped_device_and_kernel(perfwright, shared_data):
    shipped = {each["device"] for each in perfwright.json("accel", "list", "--json")["devices"]}
    for path in (shared_data / "accel").glob("*.csv"):
        with open(path) as file:
            devices = [row["device"] for row in csv.DictReader(file)]
        assert {device.lower() for device in devices} <= shipped
        if path.stem != "data-sheets":
            output = perfwright("accel", "predict", "-d", devices[0], "--batch", path).stdout
            assert output.count("\n") == len(devices) + 1
