"""What `import` does with any input: encodings, compression, pipes, and its own failures."""

import gzip

import pytest
from run.formats.support import SAMPLES, Run, imported, refusal

TEXT_SAMPLES = [
    "chrome.json",
    "folded.txt",
    "csv.csv",
    "perf-script.txt",
    "callgrind.out",
    "tau.profile",
    "caliper.json",
]


def zstd_frame(data):
    """One frame of one raw block."""
    header = b"\x28\xb5\x2f\xfd\xa0" + len(data).to_bytes(4, "little")
    return header + (len(data) << 3 | 1).to_bytes(3, "little") + data


@pytest.mark.parametrize("name", TEXT_SAMPLES)
def test_text_reads_the_same_however_it_was_saved(perfwright, name):
    text = (SAMPLES / name).read_text(encoding="utf-8")
    clean = imported(perfwright, text).stacks()
    for saved in (
        gzip.compress(text.replace("\n", "\r\n").encode("utf-16")),
        zstd_frame(text.replace("\n", "\r").encode("utf-8-sig")),
        ("\n" + text.replace("\n", "\n\n")).encode("utf-32"),
        ("\ufeff" + text.rstrip()).encode("utf-16-be"),
    ):
        run = imported(perfwright, saved)
        assert run.stacks() == clean and "truncated" not in run.warnings


@pytest.mark.parametrize(
    "whole",
    [
        "name,ns\na,10\nb,30\n",
        "main;a 10\nmain;b 30\n",
        "main;a 10 20\nmain;b 30 40\n",
        "1.5,msec,task-clock,9,100.00,0.9,CPUs utilized\n",
        "command,mean,stddev,median,user,system,min,max\na,1,0.1,1,0.5,0,1,1.25\n",
    ],
    ids=["table", "folded", "folded-diff", "perf-stat", "hyperfine"],
)
def test_a_last_line_that_may_be_cut_is_not_read_in_silence(perfwright, whole):
    assert "cut short" not in imported(perfwright, whole).warnings
    assert "may be cut short" in imported(perfwright, whole[:-2]).warnings


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16be"])
def test_a_table_in_another_encoding_needs_the_option(perfwright, tmp_path, encoding):
    saved = (SAMPLES / "csv.csv").read_text(encoding="utf-8").encode(encoding)
    (tmp_path / "old.csv").write_bytes(saved)
    assert "--encoding" in perfwright("import", "old.csv", "-o", "old.pwr", status=1).stderr
    run = imported(perfwright, saved, "--encoding", encoding)
    assert run.stacks() == imported(perfwright, SAMPLES / "csv.csv").stacks()


def test_a_stray_byte_in_a_symbol_does_not_stop_an_import(perfwright):
    trace = b'[{"ph": "X", "name": "f\xff", "ts": 0, "dur": 1, "pid": 1, "tid": 1}]'
    for saved in (b"f\xff 1000\n", trace):
        run = imported(perfwright, saved)
        assert run.stacks() == {"f\ufffd": 1000} and "not UTF-8" in run.warnings


def test_a_spreadsheet_from_another_country(perfwright):
    saved = "Timings;;;\n;;;\nName;RANK;Time (ms);Calls\nsolve;0;1.250,5;3\n"
    saved += 'dot(a, b);0;0,25;1.000\n\n"solve";1;1300,25;3\nread café;1;12,5;1\n'
    run, clean = imported(perfwright, saved), imported(perfwright, SAMPLES / "csv.csv")
    assert (run.stacks("time"), run.stacks("calls")) == (clean.stacks(), clean.stacks("calls"))


def test_standard_input_metadata_and_the_summary(perfwright):
    summary = perfwright.json(
        "import", "-", "-o", "a.pwr", "--meta", "size=3", "--json", input="a 1"
    )
    assert (summary["format"], summary["metrics"]) == ("folded", ["samples"])
    assert Run(perfwright, "a.pwr").whole()["metadata"] == {"size": 3}


def test_an_existing_run_is_replaced_only_on_request_and_success(perfwright, tmp_path):
    perfwright("import", SAMPLES / "folded.txt")
    before = (tmp_path / "folded.pwr").read_bytes()
    assert "--force" in perfwright.error("import", SAMPLES / "folded.txt")
    perfwright.error("import", "-", "-o", "folded.pwr", "--force", input="a 1\nb\nc 1\n")
    perfwright.error("import", "folded.pwr", "-o", "folded.pwr", "--force", status=2)
    assert (tmp_path / "folded.pwr").read_bytes() == before
    assert "if it is a run" in refusal(perfwright, before)
    perfwright("import", "-", "-o", "folded.pwr", "--force", input="a 1\n")
    assert Run(perfwright, "folded.pwr").stacks() == {"a": 1}


@pytest.mark.parametrize(
    "contents, expected",
    [
        (b"", "the file is empty"),
        (b"just some words\n", "--format"),
        (bytes(range(256)) * 9, "known format"),
        (b"NVIDIA Tegra Profiler Report 2\n\0", "nsys export"),
        (b"Benchmark 1: ls\n  Time (mean \xc2\xb1 s):  4.5 ms  [User: 1 ms, Sy\n", "--export-json"),
        (b"\x1f\x8b not really gzip", "damaged"),
    ],
    ids=["empty", "prose", "binary", "nsys-rep", "console", "gzip"],
)
def test_what_is_no_profile_is_refused(perfwright, contents, expected):
    assert expected in refusal(perfwright, contents)


def test_missing_and_mixed_inputs(perfwright, tmp_path):
    assert "absent: cannot open" in perfwright.error("import", "absent", "-o", "a.pwr")
    assert "holds no profile" in perfwright.error("import", tmp_path, "-o", "a.pwr")
    assert "choose with --format" in perfwright.error("import", SAMPLES, "-o", "a.pwr")
    both = (SAMPLES / "folded.txt", SAMPLES / "csv.csv")
    assert "perfwright merge" in perfwright.error("import", *both, "-o", "a.pwr")
