"""Importing profiles: pprof, perf, Callgrind, TAU, Caliper, HPCToolkit, folded stacks and CSV."""

import gzip
import struct

import pytest
from run.formats.support import SAMPLES, imported, message, refusal, varint

STRINGS = [
    b"",
    b"alloc",
    b"bytes",
    b"cpu",
    b"milliseconds",
    b"main",
    b"outer",
    b"inner",
    b"job",
    b"a",
]
PPROF = message(
    (1, message((1, 1), (2, 2))),
    (1, message((1, 3), (2, 4))),
    (2, message((1, varint(20) + varint(10)), (2, varint(64) + varint(3)))),
    (2, message((1, 10), (2, -8), (2, 1), (3, message((1, 8), (2, 9))))),
    (4, message((1, 10), (4, message((1, 1), (2, 7))))),
    (4, message((1, 20), (4, message((1, 3))), (4, message((1, 2))))),
    *((5, message((1, index), (2, index + 4))) for index in (1, 2, 3)),
    *((6, text) for text in STRINGS),
)


def test_pprof_with_inlining_labels_and_mixed_packing(perfwright):
    run = imported(perfwright, gzip.compress(PPROF))
    assert run.stacks() == {"main;outer;inner": 3e6, "main": 1e6}
    assert run.stacks("alloc") == {"main;outer;inner": 64, "main": -8}
    assert run.self_values("--thread", "job=a") == {"main": 1e6}
    assert imported(perfwright, PPROF + message((14, 1))).report()["metric"] == "alloc"
    assert "not defined" in refusal(perfwright, PPROF + message((2, message((1, 5), (2, b"\1\1")))))


def test_a_truncated_pprof_keeps_its_samples_and_the_names_that_it_reached(perfwright):
    run = imported(perfwright, PPROF[: PPROF.index(b"inner") + 2])
    assert "truncated" in run.warnings and not run.report()["complete"]
    assert run.stacks() == {"main;outer;[function 3]": 3e6, "main": 1e6}
    run = imported(perfwright, PPROF[: PPROF.index(message((1, 10), (4, message((1, 1), (2, 7)))))])
    assert run.stacks("value_2") == {"[location 10];[location 20]": 3, "[location 10]": 1}
    assert "truncated before its first sample" in refusal(perfwright, PPROF[:15])


@pytest.mark.parametrize("end", ["c,1", '"c, d'])
def test_a_table_cut_inside_its_last_row_keeps_the_others(perfwright, end):
    run = imported(perfwright, "name,time_ns,calls\na,10,1\nb,20,1\n" + end)
    assert "truncated" in run.warnings and run.stacks() == {"a": 10, "b": 20}


def test_a_remark_left_out_of_the_last_row_is_no_cut(perfwright):
    run = imported(perfwright, "name,time_ns,remark\na,10,cold\nb,20")
    assert "truncated" not in run.warnings and run.stacks() == {"a": 10, "b": 20}


def test_a_table_whose_compression_stops_keeps_its_whole_rows(perfwright):
    rows = "".join(f"f{index},1000\n" for index in range(5000))
    packed = gzip.compress(f"name,time_ns\n{rows}".encode())
    run = imported(perfwright, packed[: len(packed) // 2])
    stacks = run.stacks()
    assert "truncated" in run.warnings and len(stacks) > 1000 and set(stacks.values()) == {1000}


def test_perf_script_with_every_kind_of_line(perfwright):
    run = imported(perfwright, SAMPLES / "perf-script.txt")
    assert run.stacks() == {
        "main (my app (deleted));step(int, long);app::solve": 1000,
        "main (app);Ljava/util/Map:::get": 500,
    }
    assert run.stacks("instructions") == {"memcpy": 30}
    assert run.stacks("sched:sched_switch") == {"[no stack]": 1}
    assert run.self_values("--thread", "Web Content") == {"app::solve": 1000}
    assert "Ljava/util/Map;::get" in run.self_values()


@pytest.mark.parametrize(
    "header, weight",
    [
        ("app 7 1.5: 9 cycles:", 9),
        ("my app 2 7/8 [001] 1.5: cycles:", 1),
        ("app 7 9 cycles:", 9),
        ("app 7/7 U 1.5: 9 cycles:", 9),
        ("app 7 [001] cycles:", 1),
        ("app 1.5: 9 cycles:", 9),
        (f"app {9:10} cycles:", 9),
        (f"{9:10} ", 9),
        ("PERF_RECORD_FINISHED_ROUND\napp 7 1.5: 9 cycles:\n|12    return x;", 9),
        ("app 7 1.5:", 1),
        ("app 7", 1),
        (" ", 1),
    ],
)
def test_each_field_of_perf_script_is_optional(perfwright, header, weight):
    text = f"{header}\n\t{'1f':>16} leaf\n\t{'2f':>16} main\n\n" * 2
    assert imported(perfwright, text).stacks() == {"main;leaf": 2 * weight}


def test_perf_script_with_no_stacks_and_no_times(perfwright):
    assert imported(perfwright, "app 7 9 cycles: 1f leaf\n" * 2).stacks() == {"leaf": 18}
    run = imported(perfwright, "   1f leaf\n   2f main\n", "--format", "perf-script")
    assert run.stacks() == {"leaf": 1, "main": 1}


def piped_perf_data(order):
    """One event, then a sample that was written before the mapping that it needs, and a loss."""

    def record(kind, layout, *values, misc=2):
        body = struct.pack(order + layout, *values)
        return struct.pack(order + "IHH", kind, misc, 8 + len(body)) + body

    sample_type = 1 | 2 | 4 | 32  # address, thread, time and call chain
    sample_id_all = 1 << (18 if order == "<" else 45)
    return b"".join(
        [
            struct.pack(order + "QQ", 0x32454C4946524550, 16),
            record(64, "IIQQQQQ16x", 0, 64, 1, 500, sample_type, 0, sample_id_all),
            record(9, "QIIQQqQQ", 0x1010, 7, 7, 20, 3, -512, 0x1010, 0x1021),
            record(1, "IIQQQ16sIIQ", 7, 7, 0x1000, 0x1000, 0, b"/absent/app", 7, 7, 10),
            record(2, "QQ", 0, 4),
        ]
    )


@pytest.mark.parametrize("order", "<>")
def test_perf_data_in_either_byte_order_and_out_of_order(perfwright, order):
    run = imported(perfwright, piped_perf_data(order))
    assert run.stacks("instructions") == {"app+0x20;app+0x10": 500}
    assert "perf lost: 4" in run.warnings and "/absent/app" in run.warnings
    assert "truncated" in imported(perfwright, piped_perf_data(order)[:-5]).warnings


def test_perf_data_with_branch_stacks_says_that_they_are_not_read(perfwright):
    plain = piped_perf_data("<")
    assert "branch stacks" not in imported(perfwright, plain).warnings
    data = bytearray(plain)
    data[49] |= 8  # PERF_SAMPLE_BRANCH_STACK, in the event's sample type
    data[94] += 8  # the sample grows by an empty list of branches
    data[152:152] = bytes(8)
    run = imported(perfwright, bytes(data))
    assert run.stacks("instructions") == {"app+0x20;app+0x10": 500}
    assert "branch stacks or hardware traces are not read" in run.warnings


def test_callgrind_shares_a_function_among_its_callers(perfwright):
    run = imported(perfwright, SAMPLES / "callgrind.out")
    assert run.stacks() == {
        "main": 20,
        "main;left": 100,
        "main;left;shared": 300,
        "main;right": 500,
        "main;right;shared": 100,
    }
    assert run.self_values("--metric", "Dr")["shared"] == 40
    lines = {(row["file"], row["line"]): row["self"] for row in run.report(by="line")["rows"]}
    assert (lines["shared.c", 5], lines["inline.h", 2]) == (150, 250)
    assert "hunter2" not in run.export("json")


def test_callgrind_with_more_paths_than_could_be_listed(perfwright):
    lines = ["events: Ir"]
    for level in range(200):
        for side in "ab":
            lines += [f"fn={side}{level}", "1 1000"]
            for callee in "ab" if level < 199 else "":
                lines += [f"cfn={callee}{level + 1}", "calls=1 1", f"1 {500 * (199 - level)}"]
    values = imported(perfwright, "\n".join(lines) + "\n").self_values()
    assert len(values) == 400 and set(values.values()) == {1000}


def test_tau_counts_each_timer_once_over_ranks_and_metrics(perfwright, tmp_path):
    text = (SAMPLES / "tau.profile").read_text()
    for metric in ("TIME", "PAPI_L1_DCM"):
        folder = tmp_path / "profiles" / f"MULTI__{metric}"
        folder.mkdir(parents=True)
        for rank in (0, 1):
            (folder / f"profile.{rank}.0.0").write_text(text.replace("_TIME", f"_{metric}"))
    run = imported(perfwright, tmp_path / "profiles")
    main = "main [{main.c} {5,1}-{17,1}]"
    assert run.stacks() == {main: 20e3, f"{main};solve": 60e3, f"{main};solve;dot": 120e3}
    assert run.self_values("--metric", "PAPI_L1_DCM", "--rank", "1")["dot"] == 60
    assert run.self_values("--metric", "calls")["dot"] == 4
    assert {process["host"] for process in run.whole()["processes"]} == {"a&b"}


def test_caliper_tables_and_records(perfwright):
    run = imported(perfwright, SAMPLES / "caliper.json")
    assert run.stacks() == {"main": 250e6, "main;solve": 750e6, "[no stack]": 7e6}
    assert run.report()["metrics"] == ["sum#time.duration"]
    run = imported(perfwright, SAMPLES / "caliper.records.json", "--unit", "us")
    assert run.stacks() == {"main": 3000, "main;solve": 7000}
    text = (SAMPLES / "caliper.json").read_text()
    assert "row 2: a cell names a node" in refusal(perfwright, text.replace("[1, 0,", "[9, 0,"))


def test_truncated_caliper_keeps_its_rows_and_the_names_that_it_reached(perfwright):
    text = (SAMPLES / "caliper.json").read_text()
    run = imported(perfwright, text[: text.index("solve")])
    assert run.stacks() == {"main": 250e6, "[node 1]": 750e6, "[no stack]": 7e6}
    assert "truncated" in run.warnings and not run.report()["complete"]
    assert "truncated before" in refusal(perfwright, text[: text.index("mpi.rank")])
    records = (SAMPLES / "caliper.records.json").read_text()
    run = imported(perfwright, records[: records.index("solve")], "--unit", "us")
    assert run.stacks() == {"main": 10000} and "truncated" in run.warnings


def test_truncated_hpctoolkit_keeps_the_threads_that_are_whole(perfwright, shared_data, tmp_path):
    source = shared_data / "formats/hpctoolkit/ping-pong"
    (tmp_path / "db").mkdir()
    for name, size in (("meta.db", None), ("profile.db", 5000), ("trace.db", None)):
        (tmp_path / "db" / name).write_bytes((source / name).read_bytes()[:size])
    run = imported(perfwright, tmp_path / "db")
    assert "lost the values of 1 of 2 threads" in run.warnings and not run.report()["complete"]
    whole = imported(perfwright, source)
    assert run.self_values() in [whole.self_values("--rank", rank) for rank in "01"]


def test_hpctoolkit_names_the_file_at_fault(perfwright, shared_data, tmp_path):
    source = shared_data / "formats/hpctoolkit/ping-pong"
    (tmp_path / "db").mkdir()
    (tmp_path / "db/meta.db").write_bytes((source / "meta.db").read_bytes())
    assert "profile.db" in perfwright.error("import", "db", "-o", "a.pwr")
    (tmp_path / "db/profile.db").write_bytes((source / "profile.db").read_bytes()[:2000])
    assert "profile.db: truncated" in perfwright.error("import", "db", "-o", "a.pwr")
    (tmp_path / "db/profile.db").write_bytes((source / "profile.db").read_bytes())
    assert all(";main;" in stack for stack in imported(perfwright, tmp_path / "db").stacks())


def test_folded_stacks(perfwright):
    run = imported(perfwright, "a;b c 1\n 4\n\na;b c\t2\na;a 0.5\n")
    assert run.stacks() == {"a;b c": 3, "[no stack]": 4, "a;a": 0.5}
    assert imported(perfwright, "a 2\n", "--unit", "ms").stacks() == {"a": 2e6}
    assert "bad:2: the line ends in 'a;b'" in refusal(perfwright, "a 1\na;b\na 2\n")
    assert "deeper than the limit" in refusal(perfwright, "a;" * 100001 + "a 1\n")
    assert "truncated" in imported(perfwright, "a 1\na;b 2\na;").warnings


def test_a_table_has_a_metric_for_each_column_and_is_saved(perfwright):
    run = imported(perfwright, SAMPLES / "csv.csv")
    assert run.self_values() == {"solve": 2550.75e6, "read café": 12.5e6, "dot(a, b)": 0.25e6}
    assert run.self_values("--metric", "calls", "--rank", "1") == {"solve": 3, "read café": 1}
    assert run.whole()["results"][0]["cells"] == {
        "name": "solve",
        "rank": 0,
        "time_ms": 1250.5,
        "calls": 3,
    }


def test_other_shapes_of_table(perfwright):
    run = imported(perfwright, "name,calls,time_us\ndot,1,\nDot,1,2\n")
    assert run.stacks() == {"Dot": 2000}
    assert "letter case" in run.warnings and "no value" in run.warnings
    run = imported(perfwright, "stack,metric,value,unit\na;b,heap,2,KiB\na,wait,3,us\n")
    assert (run.stacks("heap"), run.stacks("wait")) == ({"a;b": 2048}, {"a": 3000})
    run = imported(perfwright, "Kernel,Start (us),Duration (us)\ngemm,5,2.5\n")
    assert [(event["ts"], event["dur"]) for event in run.events("X")] == [(5, 2.5)]
    run = imported(perfwright, "name,seconds\na,1\nb,2\nTotal,3\n")
    assert run.report()["total"] == 3e9 and "sum up the others" in run.warnings


@pytest.mark.parametrize(
    "contents, expected",
    [
        ("name;time\na;1,234\n", "bad:2: '1,234' in column 'time' is ambiguous"),
        ("name,time\na,1\nb,#DIV/0!\nc,2\n", "bad:3: '#DIV/0!' in column 'time' is not a number"),
        ("name,time_ms,calls\na,1 or 2,2\n", "'1 or 2' in column 'time_ms' is not a number"),
        ("a,1\nb,2\n", "has no header"),
        ("name,time\n", "no rows"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(perfwright, contents, expected):
    assert expected in refusal(perfwright, contents)
