"""Profiles, traces and heap profiles of other tools, whole and cut short."""

import json

import pytest
from run.formats import binary_samples
from run.formats.support import SAMPLES, imported, refusal


@pytest.mark.parametrize(
    "name, metric, expected",
    [
        ("firefox.processed.json", None, {"main;big": 9, "main;small": 1}),
        ("firefox.processed.json", "cpu_time", {"main;big": 11000, "main;small": 5000}),
        ("firefox.gecko.json", None, {"main": 1, "main;big": 2}),
        ("speedscope.json", None, {"main": 1e6, "main;big": 11e6, "main;small": 1e6}),
        ("folded-diff.txt", None, {"main;big": 90, "main;small": 10}),
        ("folded-diff.txt", "before", {"main;big": 70, "main;small": 30}),
        ("cali.txt", None, {"main": 0.1e9, "main;big<a,b=1>": 0.9e9}),
        ("cprofile.bin", None, {"main": 0.25e9, "main;größe": 0.75e9}),
        ("cube.bin", None, {"main": 1e9, "main;a": 3e9, "main;a;b<1>": 4e9, "main;b<1>": 2e9}),
        ("cube.bin", "visits", {"main": 1, "main;a": 2, "main;a;b<1>": 3, "main;b<1>": 4}),
        ("perfetto.bin", None, {"main": 1000, "main;big": 9000}),
        ("heaptrack.txt", "allocated_bytes", {"main": 20, "main;hold": 200}),
        ("heaptrack.txt", "allocations", {"main": 2, "main;hold": 2}),
        ("heaptrack.txt", "peak_bytes", {"main;hold": 200}),
        ("heaptrack.txt", "leaked_bytes", {"main": 20}),
        ("massif.out", "peak_bytes", {"main;hold(int)": 995, "[below threshold]": 5}),
    ],
)
def test_a_sample_has_its_stacks(perfwright, name, metric, expected):
    run = imported(perfwright, SAMPLES / name)
    assert run.stacks(metric) == expected and run.report()["complete"]


@pytest.mark.parametrize(
    "name, before, expected",
    [
        ("firefox.processed.json", b', 2, 1], "time', {"main;big": 1}),
        ("speedscope.json", b'"evented"', {"[frame 0];[frame 1]": 9e6, "[frame 0];[frame 2]": 1e6}),
        ("cali.txt", b".9=0.5", {"main": 1e9}),
        ("cprofile.bin", "größe".encode(), {"main": 0.25e9}),
        ("cube.bin", b"1.index", {"main": 1, "main;a": 2, "main;a;b<1>": 3, "main;b<1>": 4}),
        ("heaptrack.txt", b"- 0", {"main;hold": 200}),
        ("massif.out", b"main", {"hold(int)": 995, "[no stack]": 5}),
        ("ncu.details.csv", b'.01"', {"big(int, float *)": 9500, "small": 1000}),
        ("rocprof.stats.csv", b"00,10,", {"big<int, 2>()": 9000}),
        ("perf-stat.txt", b"faults", {"./app": 1200.5e6}),
        ("hyperfine.json", b'"small"', {"big": 0.9e9}),
        ("hyperfine.csv", b"0.05", {"big": 0.9e9}),
        ("google-benchmark.json", b"small", {"big": 900}),
        ("google-benchmark.csv", b"100,ns", {"big": 900}),
    ],
)
def test_a_cut_file_gives_what_it_holds(perfwright, name, before, expected):
    whole = (SAMPLES / name).read_bytes()
    run = imported(perfwright, whole[: whole.index(before) + 1])
    assert run.stacks() == expected and "truncated" in run.warnings


def test_a_cube_archive_cut_between_two_members_says_so(perfwright):
    whole = (SAMPLES / "cube.bin").read_bytes()
    assert "truncated" in imported(perfwright, whole[: whole.index(b"1.index")]).warnings


def test_heaptracks_frames_with_no_symbol_go_by_their_module(perfwright):
    addresses = "i 10 1\ni 20 1\ni 30 0\nt 3 0\nt 1 1\nt 2 1\n"
    text = (
        f"v 10400 3\nX ./app\ns c /lib/libz.so\n{addresses}a 5 2\na 7 3\n+ 0\n+ 1\n# strings: 1\n"
    )
    assert imported(perfwright, text.encode()).stacks() == {"[unknown];[libz.so]": 12}


def test_firefoxs_addresses_are_placed_in_their_libraries(perfwright):
    profile = json.loads((SAMPLES / "firefox.gecko.json").read_text())
    process = profile["processes"][0]
    process["libs"] = [{"start": 0x5000, "end": 0x6000, "offset": 0x100, "path": "/gone/libx.so"}]
    process["threads"][0]["stringTable"] = ["0x5011", "0x5020"]
    stacks = imported(perfwright, json.dumps(profile).encode()).stacks()
    assert stacks == {"libx.so+0x110": 1, "libx.so+0x110;libx.so+0x120": 2}


def test_what_an_import_skips_is_counted(perfwright):
    profile = json.loads((SAMPLES / "firefox.processed.json").read_text())
    profile["threads"][0]["markers"] = {"data": [None, None], "name": [0, 0], "length": 2}
    run = imported(perfwright, json.dumps(profile).encode())
    assert "markers, which are not read: 2" in run.warnings
    message = binary_samples.message
    nested = message((10, b"options"), (11, message((10, b"size"), (4, 3))))
    packet = message((1, message((10, 2), (8, 9), (11, message((9, 3), (23, b"go"), (4, nested))))))
    run = imported(perfwright, binary_samples.perfetto() + packet)
    assert "nested arguments and pointers, which are not read: 1" in run.warnings


def test_perfettos_tracks_and_arguments(perfwright):
    run = imported(perfwright, binary_samples.perfetto()[:-1])
    assert "truncated" in run.warnings and run.self_values("--thread", "worker")["big"] == 9000
    events = imported(perfwright, binary_samples.perfetto()).events()
    by_name = {event["name"]: event for event in events if event["ph"] in "XCb"}
    assert (by_name["big"]["ts"], by_name["big"]["args"]) == (5002, {"size": 3})
    assert list(by_name["depth"]["args"].values()) == [7] and "request" in by_name


@pytest.mark.parametrize("version", [1, 2])
def test_cprofile_of_older_pythons(perfwright, version):
    run = imported(perfwright, binary_samples.cprofile(version))
    assert run.stacks("calls") == {"main": 1, "main;größe": 2**40}


def test_a_name_that_ends_in_a_number_is_no_second_weight(perfwright):
    assert imported(perfwright, "a;step 1 5\na;step 2 7\n").stacks() == {
        "a;step 1": 5,
        "a;step 2": 7,
    }


@pytest.mark.parametrize(
    "name, total, hottest, its_value",
    [
        ("firefox/simple.json", 39, "gamma", 27),
        ("speedscope/two-sampled.json", 28e9, "c", 10e9),
        ("caliper-cali/lulesh.cali", 0.493788e9, "CalcEnergyForElems", 0.095906e9),
        ("cprofile/cycle.pstats", 23.045403e9, "recursive", 22.7388e9),
        ("cube/kripke.cubex", 148.6315e9, None, None),
    ],
)
def test_public_files(perfwright, shared_data, name, total, hottest, its_value):
    report = perfwright.json("report", shared_data / "formats" / name, "--by", "function", "--json")
    values = {row["name"]: row["self"] for row in report["rows"]}
    assert report["total"] == pytest.approx(total, rel=1e-6) and min(values.values()) >= 0
    if hottest:
        assert values[hottest] == max(values.values()) == pytest.approx(its_value, rel=1e-6)


def test_a_public_trace_of_an_mtia(perfwright, shared_data):
    trace = shared_data / "formats/pytorch-trace/mtia.json.gz"
    report = perfwright.json("report", trace, "--by", "kernel", "--json")
    assert report["total"] == pytest.approx(812_125_170, abs=10)
    assert report["rows"][0]["name"] == "event_wait"


@pytest.mark.parametrize(
    "contents, name, command",
    [
        (b"FLR\0\0\2\0\0", "JFR", "jfrconv"),
        (b"gmon\1" + bytes(20), "gprof", "perfwright record"),
        (bytes(8) + b"\3" + bytes(15) + b"\x10\x27", "gperftools", "pprof -proto"),
        (b'<?xml version="1.0"?>\n<!DOCTYPE HPCToolkitExperiment [', "HPCToolkit", "hpcprof"),
        (b"NVR\0\x08\x01", ".ncu-rep", "ncu --import"),
        (b"NVIDIA Tegra Profiler Report 2\n\0", ".nsys-rep", "nsys export"),
        (b"v8-version,10,2\ntick,1,2\n", "node --prof", "--cpu-prof"),
        (b'{"head":{"selfSize":0}}', "heap profile", "--cpu-prof"),
    ],
    ids=["jfr", "gprof", "gperftools", "hpctoolkit", "ncu", "nsys", "v8-log", "v8-heap"],
)
def test_a_format_that_is_not_read_is_named(perfwright, tmp_path, contents, name, command):
    messages = [refusal(perfwright, contents), perfwright.error("report", "bad")]
    messages.append(perfwright.error("import", tmp_path, "-o", "a.pwr"))
    assert all(name in message and command in message for message in messages)


def test_commands_take_other_tools_files_and_leave_nothing(perfwright, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    sample = SAMPLES / "speedscope.json"
    report = perfwright.json("report", sample, "--by", "function", "--json")
    assert (report["run"], report["total"]) == (str(sample), 13e6)
    assert perfwright.json("report", "-", "--by", "function", "--json", input="a 3\n")["total"] == 3
    assert perfwright.json("diff", sample, sample, "--json")["total"]["after"] == 13e6
    assert not list(tmp_path.iterdir())


def test_a_compressed_file_cut_before_its_first_byte_is_not_called_empty(perfwright):
    assert "truncated" in refusal(perfwright, b"\x1f\x8b\x08" + bytes(7))
