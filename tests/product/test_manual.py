"""The manual: its tutorial runs, its links lead somewhere, and its commands and options exist."""

import os
import re
import shlex
import shutil
import subprocess


def pages(source_dir):
    return [source_dir / "README.md", *sorted((source_dir / "docs").rglob("*.md"))]


def test_the_tutorial_runs_as_written(source_dir, build_dir, tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (source_dir / "docs/tutorial.md").read_text(), re.S)
    shutil.copytree(source_dir / "examples/demo", tmp_path / "examples/demo")
    environment = {
        **os.environ,
        "PATH": f"{build_dir / 'bin'}:{os.environ['PATH']}",
        # A fixed profile stands in for this CPU's, which would take seconds to measure.
        "PERFWRIGHT_HOST_PROFILE": str(source_dir / "data/devices/m40.yaml"),
    }
    # What is timed again and again does a quarter of the work, so that a short search gets as far.
    script = re.sub(r".* --time .*", lambda line: re.sub(r" 4\b", " 1", line[0]), "".join(blocks))
    result = subprocess.run(
        ["bash", "-ec", script.replace("--time 2m", "--time 10s")],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    for expected in ("Where the time goes", "the last median", "interleaved runs", "write_log"):
        assert expected in result.stdout


def test_links_lead_to_files(source_dir):
    broken = [
        f"{page.name}: {target}"
        for page in pages(source_dir)
        for target in re.findall(r"\]\(([\w./-]+)(?:#[\w-]*)?\)", page.read_text())
        if not (page.parent / target).exists()
    ]
    assert broken == []


def test_commands_and_options_in_examples_exist(perfwright, source_dir):
    checked = 0
    for page in pages(source_dir):
        for block in re.findall(r"```\w*\n(.*?)```", page.read_text(), re.S):
            for line in re.findall(r"^(?:\$ )?perfwright ([a-z][^\"'\n#|\\]*)", block, re.M):
                words = shlex.split(line.split(" -- ")[0])
                names = words[:2] if words[0] in ("accel", "block") else words[:1]
                help_text = perfwright(*names, "--help").stdout
                for option in (word.split("=")[0] for word in words if word.startswith("--")):
                    assert option in help_text, f"{page.name}: {line}"
                checked += 1
    assert checked > 30
