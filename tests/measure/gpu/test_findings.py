"""Findings about GPUs: on made-up traces whose answer is known, and on real ones."""

import json

import pytest


def findings_of(perfwright, trace):
    perfwright("import", trace, "-o", "run.pwr")
    report = perfwright.json("report", "--json", "run.pwr")
    return {finding["topic"]: finding for finding in report["findings"]}


def loop(folder, kernel_us, period_us, blocks_per_sm=8, call="prepare"):
    """200 rounds of a launch and then `call`, as PyTorch's profiler would write them."""
    events = []
    for number in range(1, 201):
        start = number * period_us
        link = {"correlation": number}
        for category, name, place, offset, length, arguments in (
            ("cuda_runtime", "cudaLaunchKernel", 100, 0, 1, link),
            ("cpu_op", call, 100, 1, period_us - 1, {}),
            ("kernel", "work", 0, 1, kernel_us, {**link, "blocks per SM": blocks_per_sm}),
        ):
            where = {"pid": place, "tid": place + 7, "ts": start + offset, "dur": length}
            events.append({"ph": "X", "cat": category, "name": name, "args": arguments, **where})
    path = folder / "trace.json"
    path.write_text(json.dumps({"traceEvents": events}))
    return path


@pytest.mark.parametrize(
    "shape, topics",
    [
        ((99, 100), set()),
        ((2, 10), {"launch_bound", "gpu_idle"}),
        ((100, 1000), {"gpu_idle"}),
        ((20, 300), {"gpu_idle"}),
        ((20, 300, 8, "aten::add"), {"launch_bound", "gpu_idle"}),
        ((99, 100, 0.1), {"too_few_blocks"}),
        ((99, 100, 8, "cudaStreamSynchronize"), {"gpu_synchronization"}),
    ],
)
def test_each_bottleneck_is_found_and_no_other(perfwright, tmp_path, shape, topics):
    assert set(findings_of(perfwright, loop(tmp_path, *shape))) == topics


def test_more_blocks_cannot_save_the_fixed_cost_of_a_kernel(perfwright, tmp_path):
    events = [
        {"ph": "X", "cat": "kernel", "name": "work", "pid": 0, "tid": 7, "ts": 3 * number, "dur": 3}
        | {"args": {"correlation": number, "blocks per SM": 0.01}}
        for number in range(200)
    ]
    (tmp_path / "trace.json").write_text(json.dumps({"traceEvents": events}))
    finding = findings_of(perfwright, "trace.json")["too_few_blocks"]
    assert finding["predicted_speedup"] == pytest.approx(1.5, abs=0.05)


def test_idle_time_goes_to_the_slice_that_fills_it(perfwright, tmp_path):
    idle = findings_of(perfwright, loop(tmp_path, 100, 1000))["gpu_idle"]
    assert idle["function"] == "prepare"
    assert "idle for 179 ms" in idle["summary"]  # 199 gaps of 0.9 ms


def test_a_real_trace_of_pytorch(perfwright, shared_data):
    found = findings_of(perfwright, shared_data / "formats/pytorch-trace/alexnet.json.gz")
    assert {"pageable_copies", "gpu_idle"} <= set(found)
    assert "launch_bound" not in found


def test_a_real_trace_of_nsight(perfwright, shared_data):
    found = findings_of(perfwright, shared_data / "formats/nsys-sqlite/tiny-torch.sqlite")
    assert "too_few_blocks" in found
    assert "pageable_copies" not in found  # its one copy goes to pinned memory
