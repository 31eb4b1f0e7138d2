"""accel on imported PyTorch traces."""

import json

import pytest


def select(perfwright, *arguments):
    return perfwright.json("accel", "select", *arguments, "--json")


def operator(name, start, length, identity, shapes, concrete=()):
    types = ["c10::Half"] * len(shapes)
    arguments = {
        "External id": identity,
        "Input Dims": shapes,
        "Input type": types,
        "Concrete Inputs": concrete,
    }
    return dict(ph="X", cat="cpu_op", name=name, pid=1, tid=1, ts=start, dur=length, args=arguments)


def gpu_kernel(start, length, identity):
    arguments = {"External id": identity, "device": 0, "stream": 7, "correlation": identity}
    return dict(ph="X", cat="kernel", name="k", pid=0, tid=7, ts=start, dur=length, args=arguments)


OPERATORS = [
    operator("aten::linear", 0, 20, 1, [[8, 128, 512], [256, 512], [256]]),
    operator("aten::addmm", 5, 10, 2, [[256], [1024, 512], [512, 256]]),
    operator("aten::linear", 20, 20, 3, [[1024, 512], [256, 512], []]),
    operator("aten::conv2d", 40, 30, 4, [[4, 3, 224, 224], [64, 3, 7, 7]]),
    operator(
        "aten::convolution",
        41,
        28,
        5,
        [[4, 3, 224, 224], [64, 3, 7, 7]],
        ["", "", "", "[2, 2]", "[3, 3]"],
    ),
    operator("aten::relu_", 70, 10, 6, [[4, 64, 112, 112]]),
    operator("aten::sort", 80, 20, 7, [[1000]]),
]


@pytest.mark.parametrize(
    "kernels, share, measure, count",
    [
        ([], 20 / 98, "operator time", 3),
        ([gpu_kernel(100, 90, 2), gpu_kernel(200, 10, 7)], 0.1, "GPU kernel time", 1),
    ],
)
def test_a_pytorch_trace_is_a_workload(perfwright, tmp_path, kernels, share, measure, count):
    trace = {"schemaVersion": 1, "deviceProperties": [], "traceEvents": OPERATORS + kernels}
    (tmp_path / "trace.json").write_text(json.dumps(trace))
    perfwright("import", "trace.json", "-o", "trace.pwr")
    result = select(perfwright, "trace.pwr", "-d", "h100,p4")
    assert result["devices"][0]["device"] == "h100"
    assert (result["trace"]["unmodelled_share"], result["trace"]["of"]) == (
        pytest.approx(share),
        measure,
    )
    assert result["trace"]["unmodelled"][0]["operator"] == "aten::sort"
    found = perfwright.json("accel", "predict", "-d", "h100", "trace.pwr", "--json")["kernels"]
    # On a GPU, an operator that launched no kernel is no part of the workload.
    expected = [
        ("linear", "f16", 1024 * 512 * 256),
        ("conv", "f16", 4 * 112 * 112 * 64 * 3 * 49),
        ("relu", "f16", 4 * 64 * 112 * 112),
    ]
    assert {(each["kernel"], each["dtype"], each["aios"]) for each in found} == {*expected[:count]}


def predicted_for(perfwright, *operators):
    trace = {"schemaVersion": 1, "deviceProperties": [], "traceEvents": operators}
    (perfwright.folder / "trace.json").write_text(json.dumps(trace))
    perfwright("import", "trace.json", "--force", "-o", "trace.pwr")
    return select(perfwright, "trace.pwr", "-d", "h100")["devices"]


def test_operators_that_do_the_same_work_take_the_same_time(perfwright):
    def one(name, shapes, concrete=()):
        return predicted_for(perfwright, operator(f"aten::{name}", 0, 9, 1, shapes, concrete))

    filters, steps = [64, 16, 2, 2], ["", "", "", "[2, 2]", "[0, 0]", "[1, 1]"]
    transposed = one("convolution", [[8, 64, 99, 99], filters], [*steps, "True", "[0, 0]", "1"])
    assert transposed == one("convolution", [[8, 16, 198, 198], filters], [*steps, "False"])
    assert one("cat", [[[4000, 1000], [2000, 1000]]]) == one("copy_", [[6000, 1000]])
    step = [[1024], [8, 384], [384, 1024]]
    products = [operator("aten::addmm", 10 * i, 9, i + 1, step) for i in range(3)]
    layer = one("mkldnn_rnn_layer", [[3, 8, 128], [1024, 128], [1024, 256]])
    assert layer == predicted_for(perfwright, *products)


V100 = [{"name": "Tesla V100-SXM2-16GB", "numSms": 80, "totalGlobalMem": 16945512448}]


def launched(index, name, shapes, kernel, microseconds, dtype="float", concrete=()):
    """An operator, its launch and its kernel. As in older traces, their ids do not match."""
    start, link = 100_000 * index, {"correlation": index + 2, "External id": index + 2}
    call = operator(name, start, 50, index + 1, shapes, concrete)
    call["args"]["Input type"] = [dtype] * len(shapes)
    launch = dict(call, cat="cuda_runtime", name="cudaLaunchKernel", ts=start + 9, dur=5, args=link)
    run = dict(launch, cat="kernel", name=kernel, pid=0, tid=7, ts=start + 20, dur=microseconds)
    return [call, launch, run]


def imported(perfwright, *groups, devices=V100):
    trace = {"schemaVersion": 1, "deviceProperties": devices, "traceEvents": sum(groups, [])}
    (perfwright.folder / "trace.json").write_text(json.dumps(trace))
    perfwright("import", "trace.json", "--force", "-o", "trace.pwr")


def predict(perfwright, device, *options):
    return perfwright.json("accel", "predict", "-d", device, "trace.pwr", *options, "--json")


SQUARES = [[4096, 4096], [4096, 4096]]


def test_kernels_belong_to_the_operator_that_launched_them(perfwright):
    product = launched(0, "aten::mm", [[256, 256], [256, 256]], "sgemm", 10)
    imported(perfwright, product, launched(1, "fbgemm::lookup", [[256]], "lookup", 990))
    result = predict(perfwright, "v100")
    assert result["modelled_share"] == pytest.approx(0.01)
    rows = [(row["operator"], row["measured_seconds"]) for row in result["operators"]]
    assert rows == [("fbgemm::lookup", pytest.approx(990e-6)), ("aten::mm", pytest.approx(10e-6))]
    assert "Not modelled: 99.0%" in perfwright("accel", "predict", "-d", "v100", "trace.pwr").stdout


def test_kernels_with_no_model_are_scaled_by_what_limits_them(perfwright):
    def scaled(kernel, device):
        imported(perfwright, launched(0, "my::operator", [[9]], kernel, 1000))
        result = predict(perfwright, device)["scaled"]
        return result["predicted_seconds"], result["high_seconds"] / result["predicted_seconds"]

    assert scaled("lookup", "v100") == pytest.approx((1e-3, 1.03), rel=0.01)
    assert scaled("lookup", "a100")[0] == pytest.approx(1e-3 * 900 / 2039, rel=0.1)
    assert scaled("volta_sgemm_128x64_nn", "a100")[0] == pytest.approx(1e-3 * 15.7 / 19.5, rel=0.15)
    assert scaled("ncclKernel_AllReduce", "a100")[0] == pytest.approx(0.5e-3)
    assert scaled("lookup", "a100")[1] > 1.5


def test_a_trace_that_names_no_device_is_scaled_from_the_one_given(perfwright):
    imported(perfwright, launched(0, "aten::mm", SQUARES, "sgemm", 20_000), devices=[])
    assert predict(perfwright, "a100")["scaled"] is None
    scaled = predict(perfwright, "a100", "--from", "a100")["scaled"]
    assert scaled["predicted_seconds"] == pytest.approx(0.02)


@pytest.mark.parametrize(
    "kernel, dtype",
    [
        ("ampere_sgemm_128x64_nn", "f32"),
        ("sm80_xmma_gemm_f32f32_f32f32_f32_nn_n_tilesize64x64x8_stage3_ffma", "f32"),
        ("cutlass_80_tensorop_s1688gemm_128x64_32x6_nt_align4", "tf32"),
        ("sm90_xmma_gemm_f32f32_tf32f32_f32_tn_n", "tf32"),
    ],
)
def test_tf32_is_read_from_the_kernels_name(perfwright, kernel, dtype):
    imported(perfwright, launched(0, "aten::mm", SQUARES, kernel, 1200))
    result = predict(perfwright, "a100")
    (row,) = result["operators"]
    assert (row["dtype"], row["tensor_cores"]) == (dtype, dtype == "tf32")
    assert (result["predicted_seconds"] < 2e-3) == (dtype == "tf32")


def test_an_operator_far_from_what_the_device_can_do_is_pointed_out(perfwright):
    quick = launched(0, "aten::mm", SQUARES, "volta_h884gemm_128x128", 1500, "c10::Half")
    imported(
        perfwright, quick, launched(1, "aten::mm", SQUARES, "hgemm_128x128", 9000, "c10::Half")
    )
    assert [row["slow"] for row in predict(perfwright, "h100")["operators"]] == [True, False]
    assert "not on tensor cores" in perfwright("accel", "predict", "-d", "v100", "trace.pwr").stdout


def test_causal_attention_is_half_the_work(perfwright):
    def aios(flag):
        shapes, concrete = [[1, 8, 2048, 64]] * 3, ["", "", "", "", "0.", flag]
        name = "aten::scaled_dot_product_attention"
        imported(perfwright, launched(0, name, shapes, "flash_fwd", 99, "c10::Half", concrete))
        return predict(perfwright, "a100")["kernels"][0]["aios"]

    assert aios("True") / aios("False") == pytest.approx(0.5, rel=0.01)


@pytest.mark.parametrize(
    "name, kernel, size",
    [
        ("cat", "CatArrayBatchedCopy<long, unsigned int, 2, 128, 1>", 2 * 8),
        ("cat", "CatArrayBatchedCopy_aligned16_contig<at::native::OpaqueType<2u>, int>", 2 * 2),
        ("_foreach_add_", "multi_tensor_apply_kernel<List<2>, AlphaFunctor<c10::Half, 2>>", 3 * 2),
    ],
)
def test_a_list_of_tensors_has_the_type_that_its_kernel_names(perfwright, name, kernel, size):
    shapes = [[[4000, 1000], [2000, 1000]]]
    imported(
        perfwright, launched(0, f"aten::{name}", shapes, f"void {kernel}(int)", 9, "TensorList")
    )
    assert predict(perfwright, "a100")["kernels"][0]["bytes"] == 6e6 * size


def test_operators_whose_work_the_trace_leaves_open_are_not_modelled(perfwright):
    imported(
        perfwright,
        launched(0, "aten::mm", SQUARES, "sgemm", 100),
        launched(1, "aten::convolution", [[4, 3, 224, 224], [64, 3, 7, 7]], "convolve", 100),
        launched(2, "aten::scaled_dot_product_attention", [[1, 8, 2048, 64]] * 3, "fmha", 100),
        launched(3, "aten::cat", [[[4000], [2000]]], "copy", 100, "TensorList"),
    )
    assert predict(perfwright, "a100")["modelled_share"] == pytest.approx(0.25)
    rows = perfwright.json("report", "trace.pwr", "--by", "operator", "--json")["rows"]
    assert [row["name"] for row in rows if row["bytes_per_second"]] == ["aten::mm"]


@pytest.mark.parametrize("wanted, calls", [("[True, True, False]", 2), ("[False, True, True]", 1)])
def test_a_convolution_computes_only_the_gradients_that_are_wanted(perfwright, wanted, calls):
    shapes = [[4, 64, 112, 112], [4, 3, 224, 224], [64, 3, 7, 7]]
    values = ["", "", "", "[0]", "[2, 2]", "[3, 3]", "[1, 1]", "False", "[0, 0]", "1", wanted]
    imported(perfwright, launched(0, "aten::convolution_backward", shapes, "k", 9, concrete=values))
    assert predict(perfwright, "a100")["kernels"][0]["calls"] == calls


def test_the_footprint_holds_every_layers_weights_or_else_the_measured_peak(perfwright):
    shapes = [[8, 16384], [16384, 16384], []]
    layers = [launched(index, "aten::linear", shapes, "sgemm", 99) for index in range(20)]
    imported(perfwright, *layers, devices=[])
    assert predict(perfwright, "h100")["footprint_bytes"] == pytest.approx(20 * 2**30, rel=0.06)
    assert (
        "too small" in select(perfwright, "trace.pwr", "-d", "h100,t4")["devices"][1]["ruled_out"]
    )
    peak = {"Device Type": 1, "Bytes": 9, "Total Allocated": 3 * 10**9}
    event = dict(ph="i", s="t", name="[memory]", pid=1, tid=1, ts=5, args=peak)
    imported(perfwright, *layers, [event])
    assert predict(perfwright, "h100")["footprint_bytes"] == 3e9


def test_calibrate_learns_from_a_run(perfwright):
    sizes = [2**power for power in range(22, 30)]
    calls = [launched(i, "aten::relu", [[n]], "relu", 8 * n / 3e5) for i, n in enumerate(sizes)]
    imported(perfwright, *calls)
    perfwright("accel", "calibrate", "trace.pwr", "-o", "mine.yaml")
    result = perfwright.json("accel", "predict", "-d", "mine.yaml", "relu", "m=3e8", "--json")
    assert (result["device"], result["basis"]) == ("v100", "calibrated")
    assert result["predicted_seconds"] == pytest.approx(8 * 3e8 / 3e11, rel=0.03)


def test_a_trace_without_shapes_says_how_to_get_them(perfwright, shared_data):
    path = shared_data / "formats" / "pytorch-trace" / "alexnet.json.gz"
    perfwright("import", path, "-o", "a.pwr")
    assert "record_shapes=True" in perfwright("accel", "select", "a.pwr").stdout
    assert "record_shapes=True" in perfwright.error("accel", "calibrate", "a.pwr", "-o", "a.yaml")


def test_a_real_trace(perfwright, shared_data):
    path = shared_data / "formats" / "pytorch-trace" / "recommender-v100.json.gz"
    perfwright("import", path, "-o", "trace.pwr")
    result = predict(perfwright, "v100")
    assert result["trace"]["seconds"] == pytest.approx(0.801858)
    assert result["measured_seconds"] == pytest.approx(result["modelled_share"] * 0.801858)
    assert result["predicted_seconds"] == pytest.approx(result["measured_seconds"], rel=0.15)
