"""Tables are read rightly or refused: a user's own, Nsight Compute's and rocprof's."""

import unicodedata

import json

import pytest
from run.formats.support import SAMPLES, imported, refusal


@pytest.mark.parametrize(
    "table",
    [
        "Process ID,name,job_id,timestamp,time_ns\n500,a,7,1700000000,10\n500,b,8,1700000001,30\n",
        "name,Calls,TotalDurationNs,AverageNs,Percentage\na,5,10,2,25\nb,1,30,30,75\n",
        "name,calls,total_ns,avg_ns\na,5,10,2\nb,1,30,30\n",
        "name,time,duration_ns\na,100,10\nb,200,30\n",
        "name,start_ns,end_ns\na,1700000000000000001,1700000000000000011\nb,20,50\n",
        ",name,time_ns\n0,a,10\n1,b,30\n",
        ",time_ns\na,10\nb,30\n",
        "# name,time_ns\na,10\nb,30\n",
        "Timings, second try\nname,rank,time_ns\na,0,10\nb,0,30\n",
        "name,time\n,(ns)\na,10\nb,30\n",
        "name,time_ns\na,10\nname,time_ns\nb,30\n",
        "name,value,unit\na,10,nsecond\nb,0.03,usecond\n",
        "name,time\na,10 ns\nb,0.03us\n",
        "name,time_ns\nTotal,40\na,10\nb,30\n",
        "name,time_ns\na,10\nb,30\nTOTAL:,40\nAverage,20\nmin,10\nMax,30\nstd dev,14.14\n",
        "name,time_ns\na,4\na,6\nSubtotal,10\nb,30\nSubtotal,30\nGrand total,40\n",
        "rank,name,time_ns\n0,a,10\n0,b,30\nTotal,,40\n",
        "name,time_ns\na,10\nb,30\n,40\n",
        "name,Copy (MB/s),gflops,items_per_second,time_ns\na,9,2,7,4\na,8,3,6,6\nb,5,1,4,30\n",
        "name,rank,time_ns\na,0,4\nb,0,30\na,1,6\nTotal,0,34\nTotal,1,6\n",
        "name,launchTime,min_ns,wall_ns\na,1700000000123,1,10\nb,1700000000456,2,30\n",
        "name,id,wall,wall_unit\na,1,10,ns\nb,1,0.03,us\n",
        "name,time_ns\na,4\na,6\na Total,10\nb,30\nb Total,30\nGrand Total,40\n",
        "name,time_ns\na,4\na,6\na_mean,5\na_cv,0.2828\nb,10\nb,20\nb_mean,15\nb_stddev,7.071\n",
        "name,run,time_ns\na,1,4\nb,1,10\na,2,6\nb,2,20\na,mean,5\nb,mean,15\n",
        "name,rank,time_ns\na,0,4\na,1,6\na,Total,10\nb,0,30\nb,Total,30\n",
        "name,time_ns\na,10\nb,30\ncount,2\n25%,15\np50,20\ngeomean,17.32\nvariance,200\n",
        "name,jobid,CorrId,build,threads,parameter_n,time_ns\na,7,1,90,4,5,10\nb,8,5,91,8,6,30\n",
        "name,time_ns\na,10\nb,30\n** TOTAL **,40\nAvg.,20\nStd. Dev.,14.14\n",
        "| name | time_ns |\n|:---|--:|\n| a | 10 |\n| b | 30 |\n| **Total** | 40 |\n",
        "| name | Mean [ns] |\n|:--|--:|\n| a | 10.0 ± 1.4 |\n| b | 30.0 ± 3.0 |\n",
        "name,time\na,10 ± 1 ns\nb,0.03±0.01 us\n",
        "name,time_ns,Exitval,Signal\na,10,0,0\nb,30,1,9\n",
        "Benchmark,Threads,Score,Error,Unit\na,1,10000,5,ps\nb,1,0.03,0.001,us/op\n",
    ],
)
def test_every_shape_gives_the_same_times(perfwright, table):
    run = imported(perfwright, table)
    assert run.self_values() == {"a": 10, "b": 30} and run.report()["unit"] == "ns"
    assert set(run.report()["metrics"]) - {"calls", "gpu_launches"} == {run.report()["metric"]}


@pytest.mark.parametrize(
    "a, b", [("1m10.5s", "2 h"), ("1:10.50", "2:00:00"), ("70.5 s", "120 min")]
)
def test_hours_minutes_and_seconds(perfwright, a, b):
    run = imported(perfwright, f"name,size,elapsed\na,5,{a}\nb,9,{b}\n")
    assert run.self_values() == {"a": 70.5e9, "b": 7200e9}


def test_rates_are_never_added_to_each_other(perfwright):
    assert imported(perfwright, "name,MB/s\na,9\nb,5\n").self_values() == {"a": 9, "b": 5}
    assert "rates" in refusal(perfwright, "name,MB/s\na,9\na,8\nb,5\n")


def test_a_time_of_day_is_no_duration(perfwright):
    run = imported(perfwright, "name,time,size\na,10:00:00,5\nb,10:00:07,9\n")
    assert run.report()["metrics"] == ["size"] and "--value" in run.warnings


def test_a_setting_named_like_a_summary_is_kept(perfwright):
    run = imported(perfwright, "name,threads,op,ns\na,1,sum,9\na,2,min,6\na,max,or,2\n")
    assert run.self_values() == {"a": 17}


def test_functions_named_like_summaries_are_kept(perfwright):
    run = imported(perfwright, "name,time_ns\nsum,7\nmax,2\na,10\nb,30\nadd_total,1\nTotal,50\n")
    assert run.self_values() == {"sum": 7, "max": 2, "a": 10, "b": 30, "add_total": 1}


@pytest.mark.parametrize(
    "table, cause, options, expected",
    [
        ("name,id\na,7\n", "identifiers", ["--value", "id"], {"a": 7}),
        ("name,time\na,1700000000\n", "timestamps", ["--value", "time"], {"a": 1.7e9}),
        ("name,1,2\na,5,3\n", "no header", ["--value", "2"], {"a": 3}),
        ("name,ns\na,1\nTotal,9\n", "summary", ["--summary-rows", "drop"], {"a": 1}),
        ("name,ns\na,1\nTotal,9\n", "summary", ["--summary-rows", "keep"], {"a": 1, "Total": 9}),
        (
            "name,ns\na,10\nb,30\nTotal time,43\n",
            "summary",
            ["--summary-rows", "drop"],
            {"a": 10, "b": 30},
        ),
        (
            "name,ns\na,10\na,20\na Total,33\nb,90\n",
            "summary",
            ["--summary-rows", "drop"],
            {"a": 30, "b": 90},
        ),
        ("name,value,unit\na,1,us\nb,2,\n", "added up", ["--unit", "ns"], {"a": 1000, "b": 2}),
    ],
)
def test_an_ambiguous_table_names_the_option(perfwright, table, cause, options, expected):
    message = refusal(perfwright, table)
    assert cause in message and options[0] in message
    assert imported(perfwright, table, *options).self_values() == expected


def test_a_total_with_an_unknown_label_is_found_by_its_figure(perfwright):
    run = imported(perfwright, "name,ns\na,51\nb,32\nc,40\nYhteensä,123\n")
    assert run.self_values() == {"a": 51, "b": 32, "c": 40} and "line 5" in run.warnings
    for chance in ("a,100\nb,200\nc,300\nd,600\n", "a,51\nb,32\nc,40\nd,123\nTotal,246\n"):
        assert "d" in imported(perfwright, "name,ns\n" + chance).self_values()


@pytest.mark.parametrize("header", ["name,time_ns,time_us", "name,time_ns,time_ns"])
def test_columns_of_one_name_are_not_added_to_each_other(perfwright, header):
    run = imported(perfwright, header + "\na,10,7\nb,30,9\n")
    assert run.self_values() == {"a": 10, "b": 30} and "time_column_3" in run.warnings
    assert set(run.report()["metrics"]) == {"time", "time_column_3"}


def test_tables_side_by_side_are_refused_unless_they_have_the_same_names(perfwright):
    assert "side by side" in refusal(perfwright, "step,ns,step,ns\na,1,c,5\nb,2,d,6\n")
    assert "side by side" in refusal(perfwright, "name,ns,,kernel,us\na,1,,c,5\nb,2,,d,6\n")
    joined = imported(perfwright, "name,ns,name,bytes\na,1,a,5\nb,2,b,6\n")
    assert joined.self_values() == {"a": 1, "b": 2}


def test_the_names_may_be_chosen(perfwright):
    run = imported(perfwright, "name,host,time_ns\na,x,1\nb,x,2\n", "--name", "host")
    assert run.self_values() == {"x": 3}


def test_names_that_look_alike_are_one(perfwright):
    split = unicodedata.normalize("NFD", "café")
    assert imported(perfwright, f"name,ns\ncafé,1\n{split},2\n").stacks() == {"café": 3}
    assert imported(perfwright, f"a;café 1\na;{split} 2\n").stacks() == {"a;café": 3}


def kernels(run):
    return {row["name"]: row["self"] for row in run.report(by="kernel")["rows"]}


def test_nsight_computes_details_count_each_launch_once(perfwright):
    run = imported(perfwright, SAMPLES / "ncu.details.csv")
    assert kernels(run) == {"big(int, float *)": 19500, "small": 1000}
    assert run.stacks("gpu_launches") == {"big(int, float *)": 2, "small": 1}
    assert run.stacks("dram__bytes.sum") == {"big(int, float *)": 2500}
    assert len(run.report()["metrics"]) == 3


@pytest.mark.parametrize(
    "table",
    [
        '"ID","Process ID","Kernel Name","gpu__time_duration.sum"\n"","","","usecond"\n'
        '"0","5","big","9"\n"1","5","small","1"\n',
        "Process ID,Kernel Name,Invocations,Metric Name,Metric Unit,Minimum,Maximum,Average\n"
        '5,big,3,Duration,nsecond,1,"5,000","3,000"\n5,small,1,Duration,us,1,1,1\n',
        "ID,Function Name,Demangled Name,Duration [us]\n0,big,big(),9\n1,small,small(),1\n",
        "ID,0,1\nFunction Name,big,small\ngpu__time_duration.sum [us],9,1\n",
        "ID;Kernel Name;Metric Name;Metric Unit;Metric Value\n0;big;Duration;ms;0,009\n"
        "1;small;Duration;us;1,00\n",
        "Kernel Name,Metric Name,Metric Unit,Metric Value\nbig,Duration,us,4\nbig,Duration,us,5\n"
        "small,Duration,us,1\n",
    ],
    ids=["raw", "summary", "window", "transposed", "spreadsheet", "unnumbered"],
)
def test_nsight_computes_other_layouts(perfwright, table):
    assert kernels(imported(perfwright, table)) == {"big": 9000, "small": 1000}


def test_nsight_computes_source_page(perfwright):
    rows = imported(perfwright, SAMPLES / "ncu.source.csv").report()["rows"]
    totals = {row["name"]: row["total"] for row in rows}
    assert (totals["big"], totals["small"], rows[0]["name"]) == (1201, 4, "LDG.E R2, [R2.64]")


def test_rocprofs_statistics_and_counters(perfwright):
    expected = {"big<int, 2>()": 9000, "small()": 1000}
    assert kernels(imported(perfwright, SAMPLES / "rocprof.stats.csv")) == expected
    edited = (SAMPLES / "rocprof.stats.csv").read_text() + "Total,101,10000,,100\n"
    assert kernels(imported(perfwright, edited)) == expected
    run = imported(perfwright, SAMPLES / "rocprof.counters.csv")
    assert kernels(run) == expected and "OccupancyPercent" not in run.report()["metrics"]
    assert run.stacks("SQ_WAVES") == {"big<int, 2>()": 128, "small()": 16}
    old = (
        "Index,KernelName,gpu-id,pid,grd,DispatchNs,BeginNs,EndNs,CompleteNs\n0,k,0,9,64,1,5,8,20\n"
    )
    assert kernels(imported(perfwright, old)) == {"k": 3}


def test_a_folder_of_rocprofv3_counts_nothing_twice(perfwright, tmp_path):
    times = "Correlation_Id,Start_Timestamp,End_Timestamp"
    stats = "Name,Calls,TotalDurationNs\n"
    files = {
        "agent_info": "Node_Id,Cu_Count\n1,304\n",
        "kernel_trace": f"Kind,Agent_Id,Kernel_Name,{times}\nKERNEL_DISPATCH,1,k,4,20,29\n",
        "hip_api_trace": f"Domain,Function,Thread_Id,{times}\nHIP,hipLaunchKernel,7,4,10,12\n",
        "kernel_stats": f"{stats}k,1,9\n",
        "memory_copy_stats": f"{stats}MEMORY_COPY_HOST_TO_DEVICE,1,5\n",
        "domain_stats": f"{stats}MEMORY_COPY,1,5\n",
        "scratch_memory_trace": f"Kind,Operation,{times}\nSCRATCH_MEMORY,ALLOC,4,11,12\n",
        "memory_allocation_trace": f"Kind,Operation,Allocation_Size,{times}\nM,FREE,64,4,10,11\n",
        "marker_api_trace": "",
    }
    (tmp_path / "out").mkdir()
    for name, text in files.items():
        (tmp_path / "out" / f"7_{name}.csv").write_text(text)
    run = imported(perfwright, tmp_path / "out")
    assert run.stacks("gpu_time") == {"hipLaunchKernel;k": 9}
    assert run.stacks("gpu_transfer_time") == {"MEMORY_COPY_HOST_TO_DEVICE": 5}
    assert run.stacks("time") == {"hipLaunchKernel": 2}
    assert {"ALLOC", "FREE"} <= {event["name"] for event in run.events()}
    assert any(row["cells"].get("Allocation_Size") == 64 for row in run.whole()["results"])
    assert imported(perfwright, files["scratch_memory_trace"]).stacks() == {"ALLOC": 1}
    left_out = "left out: 7_marker_api_trace.csv"
    assert left_out in run.warnings and left_out in str(run.whole()["notes"])


@pytest.mark.parametrize(
    "events",
    [
        '{"ph":"X","cat":"mtia_runtime","name":"go","pid":1,"ts":1,"dur":1,'
        '"args":{"correlation":1}},'
        '{"ph":"X","cat":"mtia_ccp_events","name":"k","pid":9,"ts":2,"dur":9}',
        '{"ph":"M","name":"process_name","pid":2,"args":{"name":"CPU HIP API"}},'
        '{"ph":"M","name":"process_name","pid":8,"args":{"name":"GPU2"}},'
        '{"ph":"X","name":"hipMemcpy","pid":2,"ts":"1","dur":"20"},'
        '{"ph":"X","name":"k","pid":8,"ts":"2","dur":"9"}',
    ],
    ids=["mtia", "rocprof"],
)
def test_kernels_in_traces_of_other_accelerators(perfwright, events):
    assert kernels(imported(perfwright, f"[{events}]")) == {"k": 9000}


def test_copies_and_waits_of_an_mtia_are_device_time_but_not_compute(perfwright):
    events = [
        {"ph": "X", "cat": "mtia_ccp_events", "name": name, "pid": 9, "ts": start, "dur": length}
        | {"args": {"stream": 1}}
        for name, start, length in [("k", 2, 9), ("event_wait", 11, 20), ("dma_request", 31, 4)]
    ]
    run = imported(perfwright, json.dumps(events))
    assert kernels(run) == {"k": 9000, "event_wait": 20000, "dma_request": 4000}
    [rank] = perfwright.json("report", run.path, "--by", "rank", "--json")["rows"]
    assert (rank["compute"], rank["copies"], rank["idle"]) == (9000, 4000, 20000)


def test_slurms_times_have_days(perfwright):
    run = imported(perfwright, "JobName|Elapsed\nlong|1-02:00:00\nshort|00:00:05\n")
    assert run.self_values() == {"long": 26 * 3600e9, "short": 5e9}


def test_a_last_row_that_may_be_a_total_is_named(perfwright):
    table = "name,time_ns\na,10\nb,20\nc,30\neverything,60\n"
    assert "--summary-rows drop" in imported(perfwright, table).warnings
    assert "everything" not in imported(perfwright, table, "--summary-rows", "drop").self_values()


def test_a_source_page_has_a_table_for_each_file_of_each_launch(perfwright):
    def table(kernel, file, headings, cells):
        return (
            f'"File Path","{file}"\n"Function Name","{kernel}"\n'
            f'"Line No","Source","Address","Source",{headings}\n'
            f'"4","f(x);","-","-",{cells}\n"","","0x10","  MOV R1",{cells}\n'
        )

    inlined = table("a", "a.cu", '"# Samples"', '"7"') + table("a", "f.h", '"# Samples"', '"7"')
    wider = table("b", "a.cu", '"Access Size","smsp__pcsamp_sample_count"', '"32","1,003"')
    run = imported(perfwright, inlined + wider + inlined)
    assert run.stacks() == {"a;MOV R1": 14, "b;MOV R1": 1003}


@pytest.mark.parametrize("code", ["x++;\r", 'printf("a", 0x20, 3, 4);'])
def test_ncu_copies_lines_of_cuda_without_escaping_them(perfwright, code):
    page = (
        '"File Path","a.cu"\n"Function Name","k"\n'
        '"Line No","Source","Address","Source","# Samples","A","B","C"\n'
        f'"4","{code}","-","-","7","1","2","3"\n'
        '"","","0x10","  MOV R1","7","1","2","3"\n"","","...","...","-","-","-","-"\n'
    )
    assert imported(perfwright, page).stacks() == {"k;MOV R1": 7}


@pytest.mark.parametrize(
    "label, value",
    [
        ("Duration (gpu__time_duration.sum)", "5195632"),
        ("gpu__time_duration.sum", "5,195,632 (5,000,000; 195,632)"),
        ("Duration", "5.195.632"),
        ("Duration", "5\u202f195\u202f632,00"),
        ("Duration", "5'195'632"),
        ("Duration", "51,95,632"),
    ],
)
def test_ncus_spellings_of_a_time(perfwright, label, value):
    header = "ID,Kernel Name,Metric Name,Metric Unit,Metric Value\n"
    run = imported(perfwright, header + f'0,k,{label},ns,"{value}"\n')
    assert kernels(run) == {"k": 5195632} and "warning" not in run.warnings


def test_ncus_summary_repeats_metrics_and_garbles_rows(perfwright):
    launch = 'k,"(8, 1, 1)","(2, 1, 1)",3'
    run = imported(
        perfwright,
        "Range,Kernel Name,Block Size,Grid Size,Invocations,Metric Name,Metric Unit,Average\n"
        f"load,{launch},Duration,ns,10\nload,{launch},ALU,%,5\nload,{launch},ALU,%,5\n"
        f"%,5,load,{launch}\nsolve,{launch},Duration,ns,20\n",
    )
    assert kernels(run) == {"k": 90} and run.stacks("gpu_launches") == {"k": 6}
    assert "out of place" in run.warnings


def test_ncus_table_under_long_output_of_the_program(perfwright):
    first, rest = (SAMPLES / "ncu.details.csv").read_text().split("\n", 1)
    run = imported(perfwright, f"{first}\n" + "step, loss 3\n" * 30000 + rest)
    assert kernels(run) == {"big(int, float *)": 19500, "small": 1000}


@pytest.mark.parametrize(
    "page, option",
    [
        ("[5] app@127.0.0.1\n  k (2, 1, 1)x(8, 1, 1), Context 1\n    Duration  us  9\n", "--csv"),
        ('"File Name","a.cu"\n"Line No","Source"\n"1","x++;"\n', "--print-source sass"),
        ('Launch Settings\n"Launch Attribute","Value"\n"Passes","3"\n', "--page raw"),
        ("Process ID,Kernel Name,Invocations,Metric Name\n0,device__attr,,0\n", "per-kernel"),
    ],
    ids=["text", "cuda", "session", "garbled"],
)
def test_ncus_pages_that_are_not_read_name_the_option(perfwright, page, option):
    assert option in refusal(perfwright, page)


def test_colour_codes_are_no_part_of_a_table(perfwright):
    table = "\033[1mname\033[0m,time_ns\n\033[32ma\033[m,\033[1;31m10\033[0m\n"
    assert imported(perfwright, table).self_values() == {"a": 10}


def test_nsight_compute_counts_whole_nanoseconds_and_admits_gaps(perfwright):
    run = imported(
        perfwright,
        "ID,Kernel Name,Metric Name,Metric Unit,Metric Value\n"
        "0,a,gpu__time_duration_measured_user,ns,999\n0,a,gpu__time_duration.sum,ns,117.344\n"
        "1,a,gpu__time_duration.sum,,nan\n",
    )
    assert run.self_values() == {"a": 117344} and "could not time" in run.warnings


def test_nsight_computes_window_with_few_columns(perfwright):
    run = imported(perfwright, "Function Name,gpu__time_duration.sum [us],sm__x.avg\na,1.5,80\n")
    assert run.self_values("--metric", "gpu_time") == {"a": 1500}
    assert set(run.report()["metrics"]) == {"gpu_time", "gpu_launches"}


def test_rocprofv2s_calls_are_not_kernels(perfwright):
    header = "Domain,Function,Kernel_Name,Start_Timestamp,End_Timestamp\n"
    run = imported(perfwright, header + "HIP_API_DOMAIN,hipLaunchKernel,k,10,40\n")
    assert run.self_values("--metric", "time") == {"hipLaunchKernel": 30}


def test_rocprof_adds_up_neither_ratios_nor_times_with_no_start(perfwright):
    run = imported(
        perfwright,
        "Dispatch ID,Kernel Name,Start Timestamp,End Timestamp,SQ_WAVES,GPU_UTIL\n"
        "1,k,0,140000000000000,5,90\n2,k,140000000000100,140000000000130,6,80\n",
    )
    assert run.self_values("--metric", "gpu_time") == {"k": 30} and "start" in run.warnings
    assert set(run.report()["metrics"]) == {"gpu_time", "gpu_launches", "SQ_WAVES"}


@pytest.mark.parametrize(
    "table",
    [
        'ID,Kernel Name,gpu__time_duration.sum,Grid Size\n"","","ns",""\n0,k,30,8\n1,k',
        "Name,Calls,TotalDurationNs,Percentage\nk,1,30,50\nf<int, 2>(),1,3",
        "Kernel_Name,Kind,Start_Timestamp,End_Timestamp\nk,KERNEL,10,40\nk,KERNEL,50,",
    ],
    ids=["ncu", "statistics", "trace"],
)
def test_a_tools_table_cut_inside_a_row(perfwright, table):
    run = imported(perfwright, table)
    assert kernels(run) == {"k": 30} and "truncated" in run.warnings


def test_a_table_cut_inside_its_first_row_says_so(perfwright):
    assert "truncated" in refusal(perfwright, "Name,Calls,TotalDurationNs,Percentage\nk,1")


def test_a_trace_of_rocprof_cut_inside_its_last_number(perfwright):
    header = "Domain,Function,Start_Timestamp,End_Timestamp\n"
    run = imported(perfwright, header + "HIP,hipFree,1000,1030\nHIP,hipFree,2000,20")
    assert run.self_values() == {"hipFree": 30} and "truncated" in run.warnings


def test_a_tools_table_with_spaced_headings_and_a_name_in_two_lines(perfwright):
    run = imported(perfwright, 'Name,Calls,Total Duration Ns\n"a\nb",1,30\nc,1,5\n')
    assert kernels(run) == {"a\nb": 30, "c": 5}


def test_ncu_warns_of_a_value_that_is_no_number(perfwright):
    damaged = (SAMPLES / "ncu.details.csv").read_text().replace('"2.50"', '"#DIV/0!"')
    assert "not numbers" in imported(perfwright, damaged).warnings


@pytest.mark.parametrize("origin_ns", [0, 704648882296412])
def test_rocprofs_json_of_kernels_alone_has_exact_times(perfwright, origin_ns):
    events = [{"ph": "M", "name": "process_name", "pid": 6, "sort_index": 0}]
    events[0]["args"] = {"name": "GPU0"}
    for name, start, length in [("a", 5100, 300), ("b", 5500, 1990)]:
        times = {"BeginNs": str(origin_ns + start), "EndNs": str(origin_ns + start + length)}
        cut = {"ts": str(start // 1000), "dur": str(length // 1000)}
        events.append({"ph": "X", "name": name, "pid": "6", **cut, "args": times})
    run = imported(perfwright, json.dumps({"traceEvents": events}))
    assert kernels(run) == {"a": 300, "b": 1990}
    first, second = sorted(event["ts"] for event in run.events("X"))
    assert (second - first) * 1000 == 400
