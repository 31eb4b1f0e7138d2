"""The real module and recorder, on a STAND-IN for the driver and CUPTI (replay/stand_in.h)."""

import functools
import json
import os
import shutil
import signal
import struct
import subprocess
import sys
from pathlib import Path

import pytest


class Run:
    def __init__(self, perfwright, command, options, variables, status=0):
        self.perfwright = perfwright
        environment = {**os.environ, **variables}
        self.result = perfwright(
            "record", "-o", "run.pwr", *options, "--", *command, env=environment, status=status
        )
        self.warnings = [line for line in self.result.stderr.splitlines() if "GPU" in line]

    def rows(self, query):
        return self.perfwright.json("query", "--json", query, "run.pwr")["rows"]

    def paths(self, metric):
        """The metric's values, by the part of their path that is below main."""
        rows = self.rows(
            "SELECT path, total(self) AS n FROM contexts "
            f"WHERE metric = '{metric}' AND self > 0 GROUP BY path"
        )
        return {row["path"].split(";main;")[-1]: row["n"] for row in rows}

    def findings(self):
        report = self.perfwright.json("report", "--json", "run.pwr")
        return {finding["topic"]: finding for finding in report["findings"]}


@pytest.fixture
def play(perfwright, build_dir):
    def record(scene, *options, status=0, **variables):
        return Run(
            perfwright,
            [build_dir / "tests/measure/gpu/gpu_scenes", scene],
            options,
            variables,
            status,
        )

    return record


def test_work_lies_beneath_the_calls_that_started_it(play):
    run = play("mixed")
    assert run.warnings == []
    assert run.paths("gpu_time") == {
        "mixed;forward;cuLaunchKernel;scale": 300_000,
        "mixed;backward;cuLaunchKernel;scale": 100_000,
        "mixed;cuGraphLaunch;node": 50_000,
    }
    assert run.paths("gpu_transfer_time") == {
        "mixed;cuMemcpyHtoD;Memcpy HtoD (Pageable -> Device)": 1_000_000,
        "mixed;cuMemsetD8Async;Memset (Device)": 1000,
    }
    assert sum(run.paths("gpu_calls").values()) == 8
    attributes = {
        row["name"]: json.loads(row["attributes"])
        for row in run.rows("SELECT name, attributes FROM slices")
    }
    assert attributes["scale"]["gridX"] == 1024
    assert attributes["scale"]["theoreticalOccupancy"] == 0.5
    assert attributes["Memcpy HtoD (Pageable -> Device)"]["bytesPerSecond"] == pytest.approx(4e9)
    copies = run.findings()["pageable_copies"]
    assert (copies["function"], Path(copies["file"]).name) == ("mixed", "scenes.c")


def test_operators_come_from_ranges_and_otherwise_from_stacks(play, perfwright):
    assert play("operators").paths("calls") == {"aten::mm": 2}
    product, add = perfwright.json("report", "run.pwr", "--by", "operator", "--json")["rows"]
    assert (product["name"], product["shapes"], product["calls"]) == (
        "aten::mm",
        "[[100, 200], [200, 50]]",
        2,
    )
    assert product["flops_per_second"] == pytest.approx(2 * 100 * 200 * 50 / 100e-6)
    assert product["bytes_per_second"] is None
    assert (add["name"], add["calls"], add["gpu_time"]) == ("aten::add_", None, 100_000)
    assert add["cpu_time"] > 0


def test_collectives_have_the_sizes_that_nccl_gives(perfwright, build_dir):
    scene = [build_dir / "tests/measure/gpu/gpu_scenes", "collectives"]
    for rank in "01":
        perfwright(
            "record",
            "-o",
            "job",
            "--",
            *scene,
            env={**os.environ, "RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": "2"},
        )
    rows = perfwright.json("report", "job", "--by", "collective", "--json")["rows"]
    assert {row["name"]: (row["bytes"] or 0, row["group"] or "") for row in rows} == {
        "allreduce": (4000, "abc"),
        "allgather": (2 * 500, "abc"),
        "broadcast": (300, ""),
        "reduce": (10 + 20, ""),
    }


def test_the_waits_of_gloos_thread_show_its_collectives(play, perfwright):
    """Each takes 0.1 s. An all-reduce leads straight to the fifth broadcast, which ends the thread,
    so no rest marks the end of that one."""
    play("gloo", "--wall")
    [row] = perfwright.json("report", "run.pwr", "--by", "rank", "--json")["rows"]
    assert 0.29e9 < row["exposed_communication"] <= row["communication"] < row["span"] - 0.1e9
    rows = perfwright.json("report", "run.pwr", "--by", "collective", "--json")["rows"]
    calls = {row["name"]: row["calls"] for row in rows}
    assert calls["allreduce"] == 1 and calls["broadcast"] in (3, 4)  # the first may find no rest
    assert calls["recv"] == 1


def test_threads_streams_and_devices_share_the_clock_of_the_cpu(play):
    run = play("threads")
    assert sum(run.paths("gpu_launches").values()) == 2000
    streams = run.rows("SELECT name FROM threads WHERE kind = 'gpu_stream' ORDER BY name")
    assert [row["name"] for row in streams] == [
        "GPU 0 stream 0",
        "GPU 0 stream 2",
        "GPU 1 stream 1",
        "GPU 1 stream 3",
    ]
    [flows] = run.rows("SELECT count(*) AS n, min(to_ns - from_ns) AS delay_ns FROM flows")
    assert flows["n"] == 2000
    assert abs(flows["delay_ns"]) < 1e6
    assert "too_few_blocks" in run.findings()


@pytest.mark.parametrize("mode", ["continuous", "serialized"])
def test_samples_add_up_beneath_their_launches(play, mode):
    run = play("mixed", "--pc-sampling-mode", mode)
    samples = run.paths("gpu_samples")
    assert sum(samples.values()) == pytest.approx(1800)
    assert samples["mixed;cuGraphLaunch;node;node;selected"] == pytest.approx(50)
    if mode == "serialized":
        assert samples["mixed;forward;cuLaunchKernel;scale;scale;long_scoreboard"] == 900
    notes = " ".join(row["text"] for row in run.rows("SELECT text FROM notes"))
    assert ("are shared" in notes) == (mode == "continuous")
    stall = run.findings()["gpu_stall"]
    assert stall["function"] == "scale"
    assert "75.0%" in stall["summary"]


@pytest.fixture(scope="module")
def cubin(tmp_path_factory):
    """Compiles replay/inlined.cu to a real GPU binary."""
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if not nvcc:
        pytest.skip("nvcc is absent")

    @functools.cache
    def build(*flags):
        binary = tmp_path_factory.mktemp("cubin") / "inlined.cubin"
        source = Path(__file__).parent / "replay/inlined.cu"
        subprocess.run([nvcc, "-cubin", "-lineinfo", *flags, source, "-o", binary], check=True)
        return str(binary)

    return build


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
def test_loops_and_calls_in_a_real_gpu_binary(play, cubin, architecture):
    run = play("loops", "--pc-sampling", STAND_IN_BINARY=cubin(f"-arch={architecture}"))
    samples = run.paths("gpu_samples")
    assert sum(samples.values()) == (1024 + 384) / 16
    outer = "loops;cuLaunchKernel;looped;looped;loop at inlined.cu:34"
    assert samples[f"{outer};long_scoreboard"] >= 3
    assert samples[f"{outer};row_sum;loop at inlined.cu:26;long_scoreboard"] >= 4
    assert samples["loops;cuLaunchKernel;calling;calling;apart;long_scoreboard"] >= 2


@pytest.mark.parametrize("mode", ["continuous", "serialized"])
def test_a_function_compiled_separately_lies_beneath_the_kernel_that_calls_it(play, cubin, mode):
    binary = cubin("-arch=sm_90", "-rdc=true")
    run = play("separate", "--pc-sampling-mode", mode, STAND_IN_BINARY=binary)
    assert run.paths("gpu_samples")["separate;cuLaunchKernel;calling;apart;long_scoreboard"] == 3000


def test_inlined_calls_in_a_real_gpu_binary(play, cubin):
    run = play("inlined", "--pc-sampling", STAND_IN_BINARY=cubin("-arch=sm_90"))
    assert (
        run.paths("gpu_samples")["inlined;cuLaunchKernel;nested;nested;outer;inner;long_scoreboard"]
        == 3000
    )
    frames = run.rows("SELECT DISTINCT name, line, inlined FROM contexts WHERE kind = 'gpu_code'")
    assert {tuple(frame.values()) for frame in frames} == {
        ("nested", 14, 0),
        ("outer", 9, 1),
        ("inner", 4, 1),
        ("flat", 19, 0),
    }
    by_line = run.perfwright("report", "--metric", "gpu_samples", "--by", "line", "run.pwr")
    assert "inlined.cu:4" in by_line.stdout


def test_samples_that_come_late_are_shared_among_their_own_launches(perfwright, build_dir):
    run = Run(
        perfwright, [build_dir / "tests/measure/gpu/gpu_scenes", "wide", 3], ["--pc-sampling"], {}
    )
    assert list(run.paths("gpu_samples").values()) == pytest.approx([15000] * 3)


def test_idle_time_is_blamed_on_the_code_that_ran(play):
    run = play("starved")
    idle = run.paths("gpu_idle_time")
    assert max(idle, key=idle.get).startswith("starved;load_batch")
    assert sum(idle.values()) < 100e6  # the first of four batches precedes all GPU work
    assert "gpu_idle" in run.findings()


def test_labels_of_nvtx_and_kokkos(play):
    run = play("labels")
    assert run.paths("gpu_launches") == {
        "labels;forward;step;layer;cuLaunchKernel;scale": 3,
        "labels;backward;layer;cuLaunchKernel;scale": 1,
        "labels;kokkos_loop;3D sweep;cuLaunchKernel;scale": 1,
        "labels;kokkos_loop;mesh::Dot;cuLaunchKernel;scale": 1,
    }
    regions = run.rows("SELECT name FROM slices WHERE kind = 'region' ORDER BY name")
    assert [row["name"] for row in regions] == [
        "3D sweep",
        "checkpoint",
        "epoch",
        "layer",
        "mesh::Dot",
        "step",
    ]


PYTHON_GPU = """
import ctypes, struct, sys
gpu = ctypes.CDLL(sys.argv[1])
ctypes.pythonapi.strdup.restype = ctypes.c_void_p
def kernel(name):
    return struct.pack("PIIIIIP", ctypes.pythonapi.strdup(name), 1000, 1, 0, 0, 0, 0)
gpu.stand_in_start()
"""


def run_python(perfwright, build_dir, program):
    library = build_dir / "tests/measure/gpu/libgpu_autograd.so"  # which brings the stand-in
    return Run(perfwright, [sys.executable, "-c", PYTHON_GPU + program, library], [], {})


def test_python_frames_lead_to_the_kernel(perfwright, build_dir):
    program = "def train(): gpu.stand_in_launch(kernel(b'add'), 1)\ntrain()"
    [path] = run_python(perfwright, build_dir, program).paths("gpu_launches")
    assert ";train;" in path and path.endswith(";cuLaunchKernel;add")


def test_a_backward_thread_works_beneath_the_caller_of_backward(perfwright, build_dir):
    program = """
exec(compile('''
def backward(name):
    gpu.stand_in_launch(kernel(b"fill"), 1)
    gpu.run_backward(kernel(name))
''', "torch/autograd/__init__.py", "exec"))
def train_critic(): backward(b"critic")
def train_actor(): backward(b"actor")
for _ in range(2):
    train_critic()
    train_actor()
gpu.stand_in_launch(kernel(b"update"), 1)
gpu.run_backward(kernel(b"stray"))
"""
    run = run_python(perfwright, build_dir, program)
    launches = run.paths("gpu_launches")
    for name in ("critic", "actor"):
        inside = f";train_{name};torch::autograd::Engine::thread_main"
        assert [
            n for path, n in launches.items() if path.endswith(f"{inside};cuLaunchKernel;{name}")
        ] == [2]
        assert any(inside in path for path in run.paths("cpu_time"))
    assert not any("train_" in path for path in launches if path.endswith("stray"))


KERNEL_RECORD, SAMPLES_RECORD = 0x405, 0x409


def check_replay(perfwright, build_dir, stream):
    """All kernels and samples of a captured stream reach the run, beneath their launches."""
    data, kernels, samples = stream.read_bytes(), 0, 0
    position = 0
    while position < len(data):
        _, kind, size = struct.unpack_from("QII", data, position)
        kernels += kind == KERNEL_RECORD
        if kind == SAMPLES_RECORD:
            samples += struct.unpack_from("QQI", data, position + 16)[2]
        position += 16 + size
    options = ["--pc-sampling"] if samples else []
    run = Run(perfwright, [build_dir / "tests/measure/gpu/gpu_play", stream], options, {})
    assert run.warnings == []
    for metric, count in (("gpu_launches", kernels), ("gpu_samples", samples)):
        placed = [n for path, n in run.paths(metric).items() if "Launch" in path]
        assert sum(placed) == pytest.approx(count)
    return kernels, samples


def test_a_stream_is_captured_and_replayed(perfwright, build_dir, tmp_path):
    variables = {
        "GPU_STREAM": tmp_path / "mixed.stream",
        "LD_PRELOAD": build_dir / "tests/measure/gpu/libgpu_capture.so",
        "CUDA_INJECTION64_PATH": build_dir / "lib/perfwright/cuda.so",
        "PERFWRIGHT_PC_SAMPLING": "continuous",
    }
    subprocess.run([build_dir / "tests/measure/gpu/gpu_scenes", "mixed"], env=variables, check=True)
    assert check_replay(perfwright, build_dir, variables["GPU_STREAM"]) == (9, 1800)


@pytest.mark.parametrize("stream", sorted(Path(__file__).parent.glob("inputs/*.stream")), ids=str)
def test_a_stream_from_a_real_gpu(perfwright, build_dir, stream):
    """`make test-gpu` leaves such streams behind."""
    assert check_replay(perfwright, build_dir, stream)[0] > 0


def test_a_remembered_stack_is_not_taken_for_another(play):
    assert play("shifting").paths("gpu_launches") == {
        "shifting;far_caller;padded;cuLaunchKernel;scale": 48,
        "shifting;padded;cuLaunchKernel;scale": 48,
    }


def test_a_fork_repeats_nothing(play):
    assert sum(play("forks").paths("gpu_launches").values()) == 4


def test_a_worker_that_leaves_by_exit_keeps_its_kernels_and_samples(play):
    run = play("abrupt", "--pc-sampling")
    assert sum(run.paths("gpu_launches").values()) == 3
    assert sum(run.paths("gpu_samples").values()) == 1200


def test_the_launches_that_a_killed_job_loses_are_counted(play):
    run = play("busy", status=None)
    [warning] = run.warnings
    kept = sum(run.paths("gpu_launches").values())
    assert kept > 0
    assert f"the last launches ({1000 - kept:.0f})" in warning


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_cancelled_job_loses_nothing_and_still_dies_of_its_signal(perfwright, build_dir, number):
    command = [build_dir / "tests/measure/gpu/gpu_scenes", "cancelled", int(number)]
    run = Run(perfwright, command, ["--pc-sampling"], {}, status=None)
    assert run.result.returncode in (-number, 128 + number)
    assert run.warnings == []
    assert sum(run.paths("gpu_launches").values()) == 3
    assert sum(run.paths("gpu_samples").values()) == 1200


def test_a_killed_job_keeps_its_kernels(play):
    assert sum(play("killed", status=None).paths("gpu_launches").values()) == 3


def test_work_started_before_the_delay_is_left_out(play):
    run = play("mixed", "--delay", "100s", "--pc-sampling")
    assert run.paths("gpu_launches") == run.paths("gpu_samples") == {}
    assert run.warnings == []


@pytest.mark.parametrize(
    "variables, reason",
    [
        ({"STAND_IN_VERSION": "12"}, "CUPTI has version 12"),
        ({"STAND_IN_FAULT": "subscribed"}, "another tool"),
        ({"PERFWRIGHT_CUPTI": "/absent.so"}, "names no usable library"),
        ({"PERFWRIGHT_CUPTI": "libm.so.6"}, "cuptiGetVersion"),
        ({"CUDA_INJECTION64_PATH": "/other.so"}, "names another tool"),
    ],
)
def test_a_fault_costs_one_message(play, variables, reason):
    run = play("mixed", **variables)
    assert run.result.stdout == "done\n"
    [warning] = run.warnings
    assert reason in warning
    assert run.rows("SELECT complete FROM runs") == [{"complete": 1}]


@pytest.mark.parametrize(
    "variables, reason",
    [({"STAND_IN_FAULT": "refused"}, "administrators"), ({"STAND_IN_VERSION": "21"}, "CUDA 12.4")],
)
def test_tracing_goes_on_when_sampling_is_refused(play, variables, reason):
    run = play("mixed", "--pc-sampling", **variables)
    [warning] = run.warnings
    assert reason in warning
    assert sum(run.paths("gpu_launches").values()) == 9


def notes_of(run):
    return " ".join(row["text"] for row in run.rows("SELECT text FROM notes"))


@pytest.mark.parametrize("mode", ["continuous", "serialized"])
def test_contexts_and_modules_come_and_go_without_losing_samples(play, mode):
    run = play("churn", "--pc-sampling-mode", mode)
    assert run.warnings == []
    assert sum(run.paths("gpu_samples").values()) == pytest.approx(6 * 400)


@pytest.mark.parametrize("fault", ["", "blackwell"])
def test_samples_are_read_only_on_threads_that_have_the_context(play, fault):
    run = play("steady", "--pc-sampling", STAND_IN_FAULT=fault)
    assert run.warnings == []
    assert sum(run.paths("gpu_samples").values()) == pytest.approx(8 * 400)


def test_sampling_starts_again_after_an_overflow(play):
    run = play("steady", "--pc-sampling-mode", "serialized", STAND_IN_FAULT="overflow")
    [warning] = run.warnings
    assert "a buffer was full" in warning
    assert sum(run.paths("gpu_samples").values()) == 7 * 400


def test_samples_that_cupti_discards_are_counted(play):
    run = play("huge", "--pc-sampling")
    kept = sum(run.paths("gpu_samples").values())
    [warning] = run.warnings
    assert kept > 0 and f"of {33000 - kept:.0f} GPU instructions" in warning


def test_samples_with_no_instruction_are_counted(play):
    notes = notes_of(play("mixed", "--pc-sampling", STAND_IN_FAULT="lossy"))
    assert "dropped 30 PC samples" in notes and "12 PC samples in the driver" in notes


def test_dropped_and_unfinished_records_are_counted(play):
    run = play("mixed", STAND_IN_FAULT="drops")
    [warning] = run.warnings
    assert "3 GPU kernels or copies are left out" in warning
    assert sum(run.paths("gpu_launches").values()) == 8


@pytest.mark.parametrize(
    "fault, reason", [("fatal", "the stand-in gave up"), ("flush", "a failure of the stand-in")]
)
def test_tracing_stops_with_the_reason_when_cupti_fails(play, fault, reason):
    run = play("steady", "--pc-sampling", STAND_IN_FAULT=fault)
    assert run.result.stdout == "done\n"
    assert f"GPU tracing stopped early: {reason}" in notes_of(run)


def test_device_memory_by_calling_context(play):
    run = play("memory")
    assert run.paths("gpu_allocated_bytes") == {
        "memory;load_weights;cuMemAlloc": 5000,
        "memory;make_scratch;cuMemAlloc": 1000,
        "memory;cuMemAlloc": 2000,
    }
    assert run.paths("gpu_peak_bytes") == {
        "memory;load_weights;cuMemAlloc": 5000,
        "memory;make_scratch;cuMemAlloc": 700,
    }
    timeline = run.rows("SELECT value FROM counters WHERE name = 'GPU 0 memory allocated'")
    assert [row["value"] for row in timeline] == [5000, 5300, 5000, 5700, 5000, 0, 2000]


@pytest.mark.parametrize("fault", ["", "hot"])
def test_power_clocks_and_throttling(play, build_dir, fault):
    run = play("steady", STAND_IN_FAULT=fault, LD_LIBRARY_PATH=str(build_dir / "tests/measure/gpu"))
    readings = run.rows("SELECT DISTINCT name, value FROM counters WHERE name LIKE 'GPU%'")
    assert {row["name"]: row["value"] for row in readings} == {
        "GPU 0 power": 350.5,
        "GPU 0 clock": 1980,
        "GPU 0 throttled by power": 0,
        "GPU 0 throttled by heat": fault == "hot",
    }
    assert ("gpu_throttled" in run.findings()) == (fault == "hot")


def test_the_inner_frames_of_a_static_runtime_are_hidden(play):
    assert play("linked").paths("gpu_launches") == {"linked;cuLaunchKernel;scale": 1}


START_CUDA_FIRST = """
import ctypes, os, sys
ctypes.CDLL(sys.argv[1])
ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).InitializeInjection()
print({line.split()[-1] for line in open("/proc/self/maps") if "libcupti" in line})
"""


@pytest.mark.parametrize(
    "variables, chosen",
    [
        ({}, "cu13/lib/libcupti.so.13"),
        ({"STAND_IN_DRIVER": "12040"}, "cuda_cupti/lib/libcupti.so.12"),
        ({"STAND_IN_FAULT": "subscribed"}, None),
    ],
)
def test_the_cupti_that_pytorch_will_need_is_chosen(perfwright, build_dir, variables, chosen):
    built = build_dir / "tests/measure/gpu"
    environment = perfwright.folder / "venv"
    packages = environment / "lib/python{}.{}/site-packages/nvidia".format(*sys.version_info)
    for name in ("cu13/lib/libcupti.so.13", "cuda_cupti/lib/libcupti.so.12"):
        (packages / name).parent.mkdir(parents=True)
        shutil.copy(built / "libcupti.so.13", packages / name)
    variables = {"VIRTUAL_ENV": str(environment), "LD_LIBRARY_PATH": str(built), **variables}
    command = [sys.executable, "-c", START_CUDA_FIRST, built / "libcuda.so.1"]
    run = Run(perfwright, command, [], variables)
    assert run.result.stdout.strip() == str({str(packages / chosen)} if chosen else set())
    named = [row["value"] for row in run.rows("SELECT * FROM provenance WHERE key = 'cuda.cupti'")]
    assert str(packages) in (named if chosen else run.warnings)[0]


def test_the_real_cupti_without_a_driver(play):
    library = Path("/usr/local/cuda/lib64/libcupti.so.13")
    if not library.exists() or Path("/dev/nvidiactl").exists():
        pytest.skip("needs NVIDIA's CUPTI and no driver")
    run = play("mixed", PERFWRIGHT_CUPTI=str(library))
    assert run.result.stdout == "done\n"
    [warning] = run.warnings
    assert "driver" in warning
