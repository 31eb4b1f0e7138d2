"""`advise` and `report` need neither libclang nor the block model."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

INPUTS = Path(__file__).parent / "inputs"


@pytest.fixture(scope="module")
def recorded(perfwright_in, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    subprocess.run(["cc", "-O0", "-g", INPUTS / "loops.c", "-o", folder / "app"], check=True)
    perfwright = perfwright_in(folder)
    perfwright("record", "-o", "app.pwr", "--", "./app", "thin")
    return perfwright


@pytest.mark.parametrize("arguments", [["--version"], ["report", "app.pwr"]])
def test_light_commands_load_no_heavy_library(recorded, build_dir, arguments):
    command = [build_dir / "bin/perfwright", *arguments]
    options = {"cwd": recorded.folder, "env": {**os.environ, "LD_DEBUG": "files"}}
    loaded = subprocess.run(command, capture_output=True, text=True, check=True, **options).stderr
    assert "libsqlite3" in loaded
    assert not [name for name in ("libclang", "libZydis", "libopenblas") if name in loaded]


def install_with(kept, build_dir, folder):
    modules = folder / "lib/perfwright"
    modules.mkdir(parents=True)
    (folder / "share").symlink_to(build_dir / "share")
    if kept and not (build_dir / "lib/perfwright" / kept).exists():
        pytest.skip(f"this build has no {kept}")
    if kept:
        (modules / kept).symlink_to(build_dir / "lib/perfwright" / kept)
    else:
        (modules / "advise-raiser.so").touch()  # there, but it does not load
    return shutil.copy(build_dir / "bin/perfwright", folder)


@pytest.mark.parametrize("kept", [None, "loops.so", "advise-raiser.so"])
def test_advise_goes_on_with_fewer_rules(recorded, build_dir, tmp_path, kept):
    program = install_with(kept, build_dir, tmp_path)
    command = [program, "advise", recorded.folder / "app.pwr", "--json", "--no-save"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)

    has_block, has_raiser = kept == "loops.so", kept == "advise-raiser.so"
    [line] = [each for each in result.stderr.splitlines() if "fewer rules" in each]
    assert ("libclang" in line, "block model" in line) == (not has_raiser, not has_block)
    findings = json.loads(result.stdout)["findings"]
    assert "unoptimised" in [each["topic"] for each in findings]
    [loop] = [each for each in findings if "seconds" in each and each["function"] == "product"]
    is_rewritten = loop["topic"] in ("raisable_loop", "transformable_loop")
    assert ("machine_code" in loop, is_rewritten) == (has_block, has_raiser)


def test_a_build_for_remarks_that_fails_gets_the_hint_of_network(recorded, build_dir, tmp_path):
    """With libclang, an earlier build that learns the flags would fail first."""
    program = install_with("loops.so", build_dir, tmp_path)
    command = [program, "advise", recorded.folder / "app.pwr", "--no-save", "--folder", INPUTS]
    command += ["--build", "echo cannot download >&2; false"]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "was not asked" in said and "cannot download" in said and "with --network" in said
