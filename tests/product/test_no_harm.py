"""No command destroys a file that it reads or runs, or leaves a temporary file behind."""

import json
import os
import re
import shutil
import signal
import subprocess
import time

import pytest

WRITES = re.compile(r"^  (?:-\w, )?(--(?:output|best|checkpoint|patch|trace|svg)) \S", re.M)
NO_OPERAND = {("accel", "measure")}


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_no_output_of_any_command_replaces_an_input_or_a_program(perfwright, helps):
    folder = perfwright.folder
    (folder / "input").write_text("precious\n")
    (folder / "soft").symlink_to("input")
    os.link(folder / "input", folder / "hard")
    shutil.copy(shutil.which("true"), folder / "app")
    before = snapshot(folder)
    tried = set()
    for words, text in helps.items():
        force = ["--force"] if "--force" in text else []
        operands = [] if words in NO_OPERAND else ["input"]
        for option in WRITES.findall(text):
            tried.add(words[0])
            for output in ["app", *(["./input", "soft", "hard"] if operands else [])]:
                message = perfwright.error(*words, *force, option, output, *operands, status=2)
                assert "choose another file" in message, (words, option, output)
    assert tried >= {"record", "count", "import", "export", "query", "merge", "tune", "accel"}
    assert snapshot(folder) == before


@pytest.mark.parametrize("command", [["record"], ["count", "-e", "task-clock"]])
def test_a_program_is_safe_however_it_is_found(perfwright, tmp_path, command):
    (tmp_path / "bin").mkdir()
    program = tmp_path / "bin/tool.pwr"
    program.write_text("true\n")
    program.chmod(0o755)
    (tmp_path / "script.py").write_text("print(1)\n")
    environment = {**os.environ, "PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    for output, words in [(program, ["tool.pwr"]), ("script.py", ["sh", "-c", "cat *.py"])]:
        perfwright(*command, "--force", "-o", output, "--", *words, env=environment, status=2)
    assert program.read_text() == "true\n" and (tmp_path / "script.py").read_text() == "print(1)\n"


def test_inputs_in_options_in_folders_and_on_standard_input(perfwright, make, tmp_path):
    make.stacks("job/a.pwr", {"f": 1})
    make.stacks("job/b.pwr", {"f": 2})
    (tmp_path / "kernels.yaml").write_text("precious\n")
    (tmp_path / "stacks.pwr").write_text("f 1\n")
    before = snapshot(tmp_path), snapshot(tmp_path / "job")
    perfwright("merge", "job", "-o", "job/a.pwr", "--force", status=2)
    perfwright("query", "SELECT 1", "job", "-o", "job/a.pwr", status=2)
    perfwright("import", "stacks.pwr", "--force", status=2)
    calibrate = ["accel", "calibrate", "t.csv", "--kernels", "kernels.yaml"]
    perfwright(*calibrate, "-o", "kernels.yaml", status=2)
    with open(tmp_path / "stacks.pwr") as text:
        perfwright("import", "-", "-o", "stacks.pwr", "--force", stdin=text, status=2)
    assert (snapshot(tmp_path), snapshot(tmp_path / "job")) == before


@pytest.mark.parametrize("command", ["raise", "compile"])
def test_a_header_and_files_of_flags_are_inputs(perfwright, helps, tmp_path, command):
    if (command,) not in helps:
        pytest.skip(f"this build has no {command}")
    (tmp_path / "a.h").write_text("void f(float *a);\n")
    (tmp_path / "a.c").write_text('#include "a.h"\nvoid f(float *a) { for (;;) *a = 0; }\n')
    (tmp_path / "flags").write_text("-O2\n")
    call = {"directory": str(tmp_path), "file": "a.c", "command": "cc -c a.c"}
    (tmp_path / "compile_commands.json").write_text(json.dumps([call]))
    for output in (["a.h"], ["flags", "--", "@flags"], ["compile_commands.json"]):
        message = perfwright.error(command, "a.c", "--target", "blas", "-o", *output, status=2)
        assert "the input itself" in message


def test_a_page_does_not_replace_the_source_that_it_shows(perfwright, helps, tmp_path):
    if ("view",) not in helps:
        pytest.skip("this build has no view")
    source = tmp_path / "a.c"
    source.write_text("precious\n")
    (tmp_path / "callgrind.out").write_text(f"events: Ir\nfl={source}\nfn=main\n1 5\n")
    perfwright("view", "callgrind.out", "--export", "a.c", status=2)
    assert source.read_text() == "precious\n"


def test_earlier_outputs_are_still_replaced(perfwright, make):
    make.stacks("job/a.pwr", {"f": 1})
    make.stacks("job/b.pwr", {"f": 2})
    for _ in range(2):
        perfwright("merge", "job", "-o", "job/all.pwr", "--force")
        perfwright("export", "job/all.pwr", "--to", "folded", "-o", "all.txt")
        perfwright("record", "--force", "-o", "no-suffix", "true")
    assert (perfwright.folder / "all.txt").read_text() == "f 3\n"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def test_a_scratch_folder_goes_when_the_whole_group_is_killed(perfwright, tmp_path):
    """A piped SQLite file is first copied into a scratch folder."""
    command = [perfwright.path, "import", "-", "--format", "nsys", "-o", "a.pwr"]
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment, stdin=subprocess.PIPE, start_new_session=True
    ) as process:
        process.stdin.write(b"SQLite format 3\0" + bytes(4 << 20))
        wait_until(lambda: list(tmp_path.glob("perfwright-*/*")))
        os.killpg(process.pid, signal.SIGKILL)
    wait_until(lambda: not os.listdir(tmp_path))


def test_a_half_built_run_goes_when_the_command_is_killed(perfwright, tmp_path):
    (tmp_path / "in.txt").write_text("".join(f"main;f{i};g{i} 1\n" for i in range(100_000)))
    with subprocess.Popen([perfwright.path, "import", "in.txt"], cwd=tmp_path) as process:
        wait_until(lambda: list(tmp_path.glob(".*.tmp")))
        process.kill()
    wait_until(lambda: not list(tmp_path.glob(".*")))


def test_no_library_is_looked_for_in_the_working_folder(build_dir):
    """The loader takes an empty entry of a search path for that folder."""
    files = [build_dir / "bin/perfwright", *(build_dir / "lib").glob("*.so")]
    files += filter(os.path.isfile, (build_dir / "lib/perfwright").iterdir())
    listing = subprocess.run(["readelf", "-d", *files], capture_output=True, text=True).stdout
    paths = re.findall(r"Library r\w*path: \[(.*)\]", listing)
    assert paths and all(entry.startswith(("/", "$ORIGIN")) for entry in ":".join(paths).split(":"))
