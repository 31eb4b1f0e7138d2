"""`perfwright advise`, on programs that are really built and recorded."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

INPUTS = Path(__file__).parent / "inputs"
BUILD = "cc -O2 -g -Iinclude src/main.c -o app"


@pytest.fixture(scope="module", autouse=True)
def quick_host(source_dir):
    """A fixed profile stands in for this CPU's, which would make the figures vary."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PERFWRIGHT_HOST_PROFILE", str(source_dir / "data/devices/m40.yaml"))
        yield


def build_habits(folder, level):
    """From a copy, since `advise` searches the whole project that holds a source."""
    source = shutil.copy(INPUTS / "habits.c", folder)
    subprocess.run(["cc", level, "-g", source, "-o", folder / "app"], check=True)


def describe_build(folder, command):
    entry = {"directory": str(folder), "file": "src/main.c", "command": command}
    (folder / "compile_commands.json").write_text(json.dumps([entry]))


@pytest.fixture(scope="module")
def project(perfwright_in, tmp_path_factory):
    folder = tmp_path_factory.mktemp("advise") / "my project"
    shutil.copytree(INPUTS / "product", folder)
    source = folder / "src/main.c"
    source.write_text(source.read_text(), encoding="utf-8-sig")  # as some editors save it
    subprocess.run(BUILD, shell=True, cwd=folder, check=True)
    describe_build(folder, BUILD)
    perfwright = perfwright_in(folder)
    perfwright("record", "-o", "app.pwr", "--", "./app", "it's", "320")
    (folder / "ran").unlink()
    return perfwright


def test_a_hot_product_comes_first_and_nothing_is_run(project):
    first = project.json("advise", "app.pwr", "--json")["findings"][0]
    assert (first["function"], first["line"]) == ("hot", 9) and first["file"].endswith("src/main.c")
    assert first["share"] > 0.6 and first["predicted_speedup"] > 1.5
    assert "cblas_dgemm" in first["advice"] and first["sizes_from"] == "samples"
    assert 0.5 < first["machine_code"]["predicted_cycles"] < 10
    assert not first["machine_code"]["vectorized"]
    devices = {device["device"]: device for device in first["devices"]}
    assert devices["h100"]["transfer_seconds"] > 0 == devices["host"]["transfer_seconds"]
    assert not (project.folder / "ran").exists()
    saved = project.json("results", "app.pwr", "advice", "--json")["rows"]
    assert saved[0]["function"] == "hot"
    patches = project.json("results", "app.pwr", "advice_patches", "--json")["rows"]
    assert "cblas_dgemm" in patches[0]["patch"]


def test_given_flags_are_added_to_the_header_folders(project):
    advice = project.json("advise", "app.pwr", "--json", "--no-save", "--", "-DUNUSED")
    assert advice["findings"][0]["topic"] == "raisable_loop"


def test_blas_is_timed_when_no_profile_is_named(project, monkeypatch, tmp_path):
    monkeypatch.delenv("PERFWRIGHT_HOST_PROFILE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    host = project.json("advise", "app.pwr", "--json", "--no-save")["findings"][0]["devices"][0]
    assert 0 < host["low_seconds"] < host["predicted_seconds"] < host["high_seconds"]
    parts = [host[f"{part}_seconds"] for part in ("compute", "memory", "invocation")]
    assert sum(parts) == pytest.approx(host["predicted_seconds"])
    assert not list(tmp_path.iterdir())  # no profile was calibrated


def test_a_type_that_a_flag_sets_is_never_guessed(perfwright, tmp_path):
    shutil.copytree(INPUTS / "product", tmp_path, dirs_exist_ok=True)
    subprocess.run(f"{BUILD} -DREAL=float", shell=True, cwd=tmp_path, check=True)
    perfwright("record", "-o", "app.pwr", "--", "./app", "300")
    (tmp_path / "Makefile").write_text("CFLAGS = -Iinclude -DREAL=double\n")
    advice = perfwright.json("advise", "--json")
    assert "patch" not in advice and "depends on the macro REAL" in advice["findings"][0]["advice"]
    advice = perfwright.json("advise", "--json", "--", "-DREAL=double")
    assert "patch" not in advice and "it ran in float" in advice["findings"][0]["advice"]

    assert "cblas_sgemm" in perfwright("advise", "--patch", "-", "--", "-DREAL=float").stdout
    describe_build(tmp_path, f"{BUILD} -DREAL=float")
    assert "cblas_sgemm" in perfwright("advise", "--patch", "-").stdout


def test_a_name_from_inside_the_blas_is_found_in_the_program(perfwright, tmp_path):
    shutil.copytree(INPUTS / "product", tmp_path, dirs_exist_ok=True)
    (tmp_path / "other.c").write_text("void dgemm_nn(void) {}")
    subprocess.run(f"{BUILD} other.c", shell=True, cwd=tmp_path, check=True)
    perfwright("record", "-o", "app.pwr", "--", "./app", "300")
    advice = perfwright.json("advise", "--json", "--", "-Iinclude")
    assert "app defines dgemm_nn" in advice["findings"][0]["advice"]
    assert not any("cblas_" in (change["patch"] or "") for change in advice["changes"])


def test_the_patch_applies_where_the_program_was_built(project, tmp_path):
    text = project("advise", "app.pwr", "--patch", tmp_path / "faster.patch").stdout
    assert "c[i * n + j] +=" in text and "this CPU, BLAS" in text
    copy = shutil.copytree(project.folder, tmp_path / "copy")
    subprocess.run(["git", "apply", "-p1", tmp_path / "faster.patch"], cwd=copy, check=True)
    hot, cold = (copy / "src/main.c").read_text().split("void cold")
    assert "cblas_dgemm" in hot and "cblas_dgemm" not in cold


def test_verifying_counts_the_sizes_and_works_in_a_copy(project):
    before = sorted(os.listdir(project.folder)), (project.folder / "src/main.c").read_text()
    build = BUILD.replace("cc", shutil.which("cc"))  # by its full path, as CMake names it
    advice = project.json("advise", "app.pwr", "--verify", "--build", build, "--json")
    first = advice["findings"][0]
    assert first["sizes_from"] == "rerun"
    assert [(each["calls"], each["sizes"]) for each in first["operations"]] == [
        (6, {"m": 320, "n": 310, "k": 300})
    ]
    assert advice["patch"]["output_matches"] and advice["patch"]["measured_speedup"] > 0
    assert before == (
        sorted(os.listdir(project.folder)),
        (project.folder / "src/main.c").read_text(),
    )


def test_full_paths_to_the_project_lead_into_the_copy(project):
    folder = project.folder
    (folder / "self").symlink_to(folder)
    (folder / "build.sh").write_text(f"cd '{folder}' && {BUILD} && touch by_script self/by_link")
    before = {path: path.lstat().st_mtime_ns for path in folder.iterdir()}
    build = f"sh build.sh && touch '{folder}/by_command'"
    options = ["--measure-sizes", "--build", build, "--no-save", "--json"]
    assert project.json("advise", "app.pwr", *options)["findings"][0]["sizes_from"] == "rerun"
    assert before == {path: path.lstat().st_mtime_ns for path in folder.iterdir()}
    (folder / "self").unlink()


def test_a_patch_that_changes_the_output_is_withheld(project):
    command = "sh -c './app 320 && grep -c cblas_dgemm src/main.c; true'"
    options = ["--verify", "--build", BUILD, "--command", command, "--patch", "bad.patch"]
    error = project.error("advise", "app.pwr", *options)
    assert "line 2 of the output" in error and not (project.folder / "bad.patch").exists()


def test_mistakes_are_named(project):
    assert "--build" in project.error("advise", "app.pwr", "--verify", status=2)
    (project.folder / "rules.mk").write_text("app: src/main.c\n")
    for precious in ("src/main.c", "app.pwr", "rules.mk"):
        assert precious in project.error("advise", "app.pwr", "--patch", precious, status=2)
    error = project.error("advise", "app.pwr", "--measure-sizes", "--build", "echo oops; exit 3")
    assert "status 3" in error and "oops" in error


@pytest.mark.parametrize(
    "level, mode, topic, function",
    [
        ("-O2", "allocate", "allocation", "churn"),
        ("-O2", "print", "formatted_io", "print_unbuffered"),
        ("-O0", "scramble", "unoptimised", "scramble"),
        ("-O2", "uneven", "thread_imbalance", "scramble"),
        ("-O2", "columns", "strided_loop", "multiply"),
        ("-O2", "scramble", "hot_loop", "scramble"),
    ],
)
def test_other_bottlenecks(perfwright, tmp_path, level, mode, topic, function):
    build_habits(tmp_path, level)
    perfwright("record", "-o", "app.pwr", "--", "./app", mode)
    first = perfwright.json("advise", "--json", "--patch", "none.patch")["findings"][0]
    assert (first["topic"], first["function"]) == (topic, function)
    assert (first["predicted_speedup"] > 1.05) == (topic == "thread_imbalance")
    assert not (tmp_path / "none.patch").exists()


def test_kernel_time_is_not_blamed_on_formatting_in_memory(perfwright, tmp_path):
    build_habits(tmp_path, "-O2")
    perfwright("record", "-o", "app.pwr", "--", "./app", "fault")
    findings = perfwright.json("advise", "--json")["findings"]
    assert "formatted_io" not in [finding["topic"] for finding in findings]
