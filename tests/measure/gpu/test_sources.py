"""The same analyses for ROCm and Nsight Systems, on files that are made up after published ones."""

import json
import sqlite3
import struct
from contextlib import closing

import pytest

from support.gpu_traces import US, event, rows, topics, trace_of


def stacks(perfwright, run, metric="gpu_launches"):
    lines = perfwright("export", run, "--to", "folded", "--metric", metric).stdout.splitlines()
    return {path: int(weight) for path, weight in (line.rsplit(" ", 1) for line in lines)}


def test_rocm_traces_have_the_same_breakdown(perfwright, make, tmp_path):
    """Made up, in the formats of rocprof's tables and of its timeline."""
    times = "Correlation_Id,Start_Timestamp,End_Timestamp"
    tables = {
        "kernel": f"Agent_Id,Queue_Id,Kernel_Name,{times}\n2,1,gemm,1,10000,110000\n"
        "2,2,rccl_main_kernel,2,500000,700000\n",
        "memory_copy": f"Kind,Direction,Source_Agent_Id,Destination_Agent_Id,{times}\n"
        "MEMORY_COPY,MEMORY_COPY_DEVICE_TO_HOST,2,0,3,700000,750000\n",
        "hip_api": f"Domain,Function,Process_Id,Thread_Id,{times}\n"
        "HIP,hipLaunchKernel,9,9,1,0,5000\nHIP,hipLaunchKernel,9,9,2,490000,495000\n",
    }
    (tmp_path / "rocm").mkdir()
    for name, text in tables.items():
        (tmp_path / "rocm" / f"9_{name}_trace.csv").write_text(text)
    perfwright("import", "rocm", "-o", "tables.pwr")
    names = {2: "CPU HIP API", 1: "COPY", 6: "GPU2"}
    timeline = [
        *(
            {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": names[pid]}}
            for pid in names
        ),
        event("", "CopyDeviceToHost", 700, 50, pid=1),
        event("", "gemm", 10, 100, pid=6),
        event("", "rccl_main_kernel", 500, 200, pid=6),
    ]
    make.imported("timeline.pwr", json.dumps({"traceEvents": timeline}), "json")
    for run, cause in (("tables.pwr", "idle_host"), ("timeline.pwr", "idle_unknown")):
        [row] = rows(perfwright, run, "rank")
        keys = ("gpu", "compute", "copies", "exposed_communication", cause)
        assert [row[key] for key in keys] == [2, 100 * US, 50 * US, 200 * US, 390 * US]


def test_ranks_of_rocprofv3_have_steps_operators_and_collectives(perfwright, tmp_path):
    """Made up, in the columns of rocprofv3 with `--runtime-trace -o job1_rank%rank%`."""
    times = "Correlation_Id,Start_Timestamp,End_Timestamp"
    boot = 10**12
    (tmp_path / "rocm").mkdir()
    for rank in range(2):
        late = 3_000_000 * rank
        calls = {
            "marker_api": [
                ("MARKER_CORE_RANGE_API", "step 4", 1, 0, 5_000_000),
                (
                    "MARKER_CORE_RANGE_API",
                    "aten::mm, op_id = 3, sizes = [[10, 20], [20, 50]]",
                    2,
                    1000,
                    9000,
                ),
                ("MARKER_CORE_RANGE_API", "decode", 3, 200_000, 300_000 + late),
            ],
            "rccl_api": [("RCCL_API", "ncclAllReduce", 4, 300_000 + late, 320_000 + late)],
            "hip_api": [
                ("HIP_RUNTIME_API", "hipExtModuleLaunchKernel", 5, 2000, 8000),
                ("HIP_RUNTIME_API", "hipExtLaunchKernel", 6, 305_000 + late, 310_000 + late),
                ("HIP_RUNTIME_API", "hipMemcpyWithStream", 7, 330_000 + late, 4_060_000),
            ],
        }
        kernels = [
            ("Cijk_Ailk_Bljk", 5, 10_000, 110_000),
            ("mscclKernel_Sum_half_Simple_false", 6, 320_000 + late, 4_000_000),
            ("__amd_rocclr_copyBuffer", 7, 4_000_000, 4_050_000),
        ]
        tables = {
            kind: [f"Domain,Function,Process_Id,Thread_Id,{times}"]
            + [
                f'{domain},"{name}",{70 + rank},{70 + rank},{number},{start + boot},{end + boot}'
                for domain, name, number, start, end in each
            ]
            for kind, each in calls.items()
        }
        tables["kernel"] = [f"Kind,Agent_Id,Queue_Id,Stream_Id,Kernel_Name,{times}"] + [
            f"KERNEL_DISPATCH,Agent {2 + rank},1,0,{name},{number},{start + boot},{end + boot}"
            for name, number, start, end in kernels
        ]
        for kind, lines in tables.items():
            (tmp_path / f"rocm/job1_rank{rank}_{kind}_trace.csv").write_text(
                "\n".join(lines) + "\n"
            )
    perfwright("import", "rocm", "-o", "run.pwr")
    keys = ("compute", "copies", "communication", "communication_wait")
    assert [[row[key] / US for key in keys] for row in rows(perfwright, "run.pwr", "rank")] == [
        [100, 50, 3680, 3000],
        [100, 50, 680, 0],
    ]
    [step] = rows(perfwright, "run.pwr", "step")
    assert (step["step"], step["straggler"], step["function"]) == (4, 1, "decode")
    assert [row["name"] for row in rows(perfwright, "run.pwr", "collective")] == ["allreduce"]
    [product] = rows(perfwright, "run.pwr", "operator")
    assert product["flops_per_second"] == pytest.approx(2 * 10 * 20 * 50 / 100e-6)


def test_ranks_that_rocpd_put_into_one_table_stay_apart(perfwright, tmp_path):
    """Made up. Each process numbers its calls from 1, and a kernel's row has no process id."""
    times = "Correlation_Id,Start_Timestamp,End_Timestamp"
    calls = [f"Guid,Domain,Function,Process_Id,Thread_Id,{times}"]
    kernels = [f"Guid,Kind,Agent_Id,Queue_Id,Kernel_Name,{times}"]
    for rank, number in ((0, 1), (0, 2), (1, 1), (1, 2)):
        start, pid = number * (rank + 1) * 200_000, 70 + rank
        calls.append(f"g{rank},HIP,hipLaunchKernel,{pid},{pid},{number},{start},{start + 5000}")
        span = f"{start + 10_000},{start + 110_000}"
        kernels.append(f"g{rank},KERNEL_DISPATCH,Agent {4 + rank},1,gemm,{number},{span}")
    (tmp_path / "rocm").mkdir()
    for kind, lines in (("hip_api", calls), ("kernel", kernels)):
        (tmp_path / f"rocm/out_{kind}_trace.csv").write_text("\n".join(lines) + "\n")
    perfwright("import", "rocm", "-o", "run.pwr")
    found = rows(perfwright, "run.pwr", "rank")
    assert [(row["rank"], row["gpu"], row["idle_host"] / US) for row in found] == [
        (0, 4, 100),
        (1, 5, 300),
    ]


def test_the_database_of_rocprofv3_is_refused_with_the_way_to_convert_it(perfwright, tmp_path):
    with closing(sqlite3.connect(tmp_path / "9_results.db")) as database:
        database.execute("CREATE TABLE rocpd_metadata (id)")
    assert "rocpd convert" in perfwright.error("import", "9_results.db", "-o", "run.pwr")


def on_rocm(numbered, number, call, work, launch, start, length, category="kernel", **arguments):
    """Not all versions of Kineto number the calls and the kernels."""
    flow = {"id": number, "cat": "ac2g", "name": "ac2g"}
    of_call = {} if numbered == "nothing" else {"correlation": number}
    of_work = {"correlation": number} if numbered == "both" else {}
    return [
        event("cuda_runtime", call, launch, 5, 9, 9, **of_call, **arguments),
        {**flow, "ph": "s", "pid": 9, "tid": 9, "ts": launch},
        event(category, work, start, length, 0, 2, **of_work),
        {**flow, "ph": "f", "bp": "e", "pid": 2, "tid": 0, "ts": start},
    ]


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize("numbered", ["nothing", "calls", "both"])
def test_pytorch_on_rocm_ties_kernels_to_their_launches(perfwright, make, numbered, order):
    shapes = {"Input Dims": [[100, 100], [100, 100]], "Input type": ["c10::BFloat16"] * 2}
    events = [event("cuda_runtime", "hipGetDevice", 1, 1, 9, 9)]
    for number, start in ((1, 0), (2, 1000)):
        events.append(event("cpu_op", "aten::mm", start, 10, 9, 9, **shapes))
        events += on_rocm(numbered, number, "hipLaunchKernel", "gemm", start + 2, start + 20, 100)
    events += on_rocm(numbered, 3, "hipMemcpyAsync", "Memcpy DtoH", 1402, 1420, 10, "gpu_memcpy")
    run = trace_of(make, list(order(events)))
    assert stacks(perfwright, run) == {"aten::mm;hipLaunchKernel;gemm": 2}
    assert stacks(perfwright, run, "gpu_transfers") == {"hipMemcpyAsync;Memcpy DtoH": 1}
    [row] = rows(perfwright, run, "rank")
    assert (row["gpu"], row["idle_host"]) == (2, 1200 * US)
    [product] = rows(perfwright, run, "operator")
    assert product["flops_per_second"] == pytest.approx(2 * 100**3 / 100e-6)


def test_the_timeline_of_rocprof_ties_kernels_to_their_launches(perfwright, make):
    """Its flows come last and leave at a call's end. The arguments have more exact times."""
    events = [
        {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}
        for pid, name in ((2, "CPU HIP API"), (6, "GPU0"))
    ]
    flows = []
    for number, start in enumerate((0, 1000)):
        exact = {"BeginNs": (start + 20) * US + 300, "EndNs": (start + 120) * US + 300}
        events.append(event("", "hipLaunchKernel", start, 5, 7, 2))
        events.append(event("", "gemm", start + 20, 100, 0, 6, **exact))
        flow = {"cat": "DataFlow", "name": "dep", "id": number}
        flows.append({**flow, "ph": "s", "pid": 2, "tid": 7, "ts": start + 5})
        flows.append({**flow, "ph": "t", "pid": 6, "tid": 0, "ts": start + 20})
    run = make.imported("run.pwr", json.dumps({"traceEvents": events + flows}), "json")
    assert stacks(perfwright, run) == {"hipLaunchKernel;gemm": 2}
    assert rows(perfwright, run, "rank")[0]["idle_host"] == 900 * US


@pytest.mark.parametrize(
    "call, grid, is_found",
    [
        ("hipLaunchKernel", {"grid": [38, 2, 1], "block": [256, 1, 1]}, True),
        ("hipLaunchKernel", {"grid": [512, 1, 1], "block": [256, 1, 1]}, False),
        ("hipExtModuleLaunchKernel", {"grid dim": [512, 38, 1], "block dim": [256, 1, 1]}, True),
        ("hipExtModuleLaunchKernel", {"grid": [131072, 1, 1], "block": [256, 1, 1]}, False),
        ("hipExtModuleLaunchKernel", {"grid": [304, 1, 1], "block": [256, 1, 1]}, False),
    ],
)
def test_too_few_blocks_in_pytorch_on_rocm(perfwright, make, call, grid, is_found):
    events = on_rocm("nothing", 1, call, "gemm", 0, 5, 10_000, **grid)
    found = topics(perfwright, trace_of(make, events, deviceProperties=[{"numSms": 304}]))
    assert ("too_few_blocks" in found) == is_found
    if is_found:
        assert found["too_few_blocks"]["predicted_speedup"] == pytest.approx(304 / 76, 0.01)


@pytest.mark.parametrize(
    "wave, blocks, is_found", [(64, 76, True), (64, 304, False), (32, 152, False)]
)
def test_too_few_blocks_in_rocprofv3(perfwright, tmp_path, wave, blocks, is_found):
    sizes = ",".join(f"{size}_Size_{side}" for size in ("Workgroup", "Grid") for side in "XYZ")
    tables = {
        "agent_info": f"Node_Id,Wave_Front_Size,Cu_Count\n0,0,24\n2,{wave},304\n",
        "kernel_trace": f"Kind,Agent_Id,Kernel_Name,Start_Timestamp,End_Timestamp,{sizes}\n"
        f"KERNEL_DISPATCH,Agent 2,gemm,1000,900000,64,4,1,{32 * blocks},8,1\n",
    }
    (tmp_path / "rocm").mkdir()
    for name, text in tables.items():
        (tmp_path / f"rocm/9_{name}.csv").write_text(text)
    perfwright("import", "rocm", "-o", "run.pwr")
    assert ("too_few_blocks" in topics(perfwright, "run.pwr")) == is_found
    assert "whole folder" in perfwright.error("import", "rocm/9_agent_info.csv", "-o", "no.pwr")


def test_a_kernel_of_rccl_is_described_by_the_operator_around_its_launch(perfwright, make):
    described = {"Collective name": "_allgather_base", "Process Group Name": "3", "Group size": 8}
    described |= {"In msg nelems": 100, "Out msg nelems": 800, "dtype": "BFloat16"}
    events = [
        event("cpu_op", "record_param_comms", 0, 30, 9, 9, **described),
        event("user_annotation", "nccl:_all_gather_base", 5, 20, 9, 9),
        *on_rocm("both", 1, "hipExtLaunchKernel", "rccl_main_kernel", 10, 20, 100),
    ]
    [row] = rows(perfwright, trace_of(make, events), "collective")
    assert (row["name"], row["group"], row["bytes"]) == ("allgather", "3", 1600)
    assert row["bus_bytes_per_second"] == pytest.approx(1600 / 100e-6 * 7 / 8)


NSIGHT_TABLES = {
    "StringIds": "id, value",
    "MPI_RANKS": "globalTid, rank",
    "NVTX_EVENTS": "start, end, globalTid, text, domainId, binaryData",
    "NVTX_PAYLOAD_SCHEMA_ENTRIES": "domainId, schemaId, idx, name, offset",
    "CUPTI_ACTIVITY_KIND_RUNTIME": "start, end, globalTid, correlationId, nameId",
    "CUPTI_ACTIVITY_KIND_KERNEL": "start, end, globalPid, correlationId, deviceId, shortName",
    "CUPTI_ACTIVITY_KIND_GRAPH_TRACE": "start, end, globalPid, correlationId",
    "CUDA_GPU_MEMORY_USAGE_EVENTS": "start, address, bytes, memKind, memoryOperationType",
}
PROCESS = 5 << 24


def from_nsight(perfwright, **tables):
    with closing(sqlite3.connect(perfwright.folder / "job.sqlite")) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        for name, columns in NSIGHT_TABLES.items():
            database.execute(f"CREATE TABLE {name} ({columns})")
            for row in tables.get(name, []):
                database.execute(f"INSERT INTO {name} VALUES ({','.join('?' * len(row))})", row)
    perfwright("import", "job.sqlite", "-o", "run.pwr")
    return "run.pwr"


@pytest.mark.parametrize(
    "calls, gpus, expected",
    [
        ([("AllReduce", 100), ("AllReduce", 300)], 1, ("allreduce", "abc", 400)),
        ([("AllReduce", 100), ("AllReduce", 100)], 2, ("allreduce", "abc", 100)),
        ([("Send", 100), ("Recv", 150), ("Send", 200)], 1, ("sendrecv", None, 300)),
        ([("AllReduce", 100), ("Broadcast", 300)], 1, ("allreduce", "abc", None)),
    ],
)
def test_the_size_of_a_group_of_nccl_calls_in_nsight(perfwright, calls, gpus, expected):
    ranges = [("GroupStart", None)]
    ranges += [(name, struct.pack("6Q", 1, 7, 16, 48, 0xABC, size)) for name, size in calls]
    ranges += [("GroupEnd", b"of some other form")]
    launch = 100 * len(ranges) - 90
    run = from_nsight(
        perfwright,
        NVTX_PAYLOAD_SCHEMA_ENTRIES=[
            (1, 7, 0, "NCCL communicator ID", None),
            (1, 7, 1, "Message size [bytes]", 8),
        ],
        NVTX_EVENTS=[
            (100 * at, 100 * at + 90, PROCESS, f"nccl{name}", 1, payload)
            for at, (name, payload) in enumerate(ranges)
        ],
        CUPTI_ACTIVITY_KIND_RUNTIME=[
            (launch + gpu, launch + gpu + 1, PROCESS, gpu + 1, "cuLaunchKernelEx")
            for gpu in range(gpus)
        ],
        CUPTI_ACTIVITY_KIND_KERNEL=[
            (1000, 2000, PROCESS, gpu + 1, gpu, "ncclDevKernel_SendRecv") for gpu in range(gpus)
        ],
    )
    [row] = rows(perfwright, run, "collective")
    assert (row["name"], row["group"] or None, row["bytes"] or None) == expected


def test_a_graph_that_nsight_traced_as_a_whole_keeps_its_gpu_busy(perfwright):
    run = from_nsight(
        perfwright,
        MPI_RANKS=[(PROCESS, 6)],
        CUPTI_ACTIVITY_KIND_KERNEL=[(at, at + 10, PROCESS, 0, 0, "edge") for at in (0, 990)],
        CUPTI_ACTIVITY_KIND_GRAPH_TRACE=[(10, 990, PROCESS, 1)],
    )
    [row] = rows(perfwright, run, "rank")
    assert (row["rank"], row["compute"], row["idle"]) == (6, 1000, 0)


def test_the_memory_that_nsight_traced_becomes_a_timeline(perfwright):
    """The first is pinned, and the last was allocated before the trace."""
    changes = [(1, 8, 70, 1, 0), (2, 16, 500, 2, 0), (3, 32, 40, 2, 0), (4, 16, 500, 2, 1)]
    run = from_nsight(perfwright, CUDA_GPU_MEMORY_USAGE_EVENTS=[*changes, (5, 64, 9, 2, 1)])
    query = "SELECT value FROM counters WHERE name = 'GPU 0 memory allocated'"
    timeline = perfwright.json("query", "--json", query, run)["rows"]
    assert [row["value"] for row in timeline] == [500, 540, 40, 40]
