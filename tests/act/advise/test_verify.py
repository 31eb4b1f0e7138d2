"""`advise --verify` passes only right patches, and changes none of the user's files."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

INPUTS = Path(__file__).parent / "inputs"
# Only a real build shows this flag, and the program is built through a link out of the project.
MAKEFILE = """\
LAYOUT ?= column
ifeq ($(LAYOUT),column)
CFLAGS += -DCOLUMN_MAJOR
endif
build/app: layout.c
\t$(CC) -O2 -g -MMD -MF layout.d $(CFLAGS) layout.c -o build/app
"""
# Has the source read otherwise than it is built, and so gives a wrong patch.
MISREAD = ["--", "-UCOLUMN_MAJOR"]


@pytest.fixture(autouse=True)
def quick_host(source_dir, monkeypatch):
    """A fixed profile stands in for this CPU's, so that the loops are always worth patching."""
    monkeypatch.setenv("PERFWRIGHT_HOST_PROFILE", str(source_dir / "data/devices/m40.yaml"))


class Project:
    def __init__(self, top, perfwright_in):
        self.top = top
        self.folder = top / "user/project"
        self.folder.mkdir(parents=True)
        self.perfwright = perfwright_in(self.folder)
        for name in ("build", "results"):
            (top / "user" / name).mkdir()
            (self.folder / name).symlink_to(f"../{name}")
        shutil.copy(INPUTS / "layout.c", self.folder)
        (self.folder / "Makefile").write_text(MAKEFILE)
        subprocess.run(["make", "-s"], cwd=self.folder, check=True)
        self.run = top / "app.pwr"
        self.patch = top / "faster.patch"

    def record(self, mode):
        self.perfwright(
            "record", "--freq", "4000", "-o", self.run, "--", "build/app", mode, input="400"
        )

    def files(self):
        return {path: path.lstat().st_ctime_ns for path in (self.top / "user").rglob("*")}

    def verify(self, *options, status=0, **settings):
        before = self.files()
        arguments = ["advise", self.run, "--verify", "--build", "make", "--patch", self.patch]
        done = self.perfwright(*arguments, *options, status=None, **settings)
        assert self.files() == before
        if "Overlays are not available" in done.stderr:
            pytest.skip("without overlays, a build cannot write through links out of the project")
        assert done.returncode == status, done.stderr
        assert self.patch.exists() == (status == 0)
        return " ".join((done.stdout + done.stderr).split())


@pytest.fixture
def project(tmp_path, perfwright_in):
    return Project(tmp_path, perfwright_in)


def test_the_patch_follows_the_real_build_and_files_are_compared(project):
    project.record("file")
    right = float((project.folder / "results/out.txt").read_text())
    assert "results/out.bin holds other" in project.verify(*MISREAD, status=1)

    said = project.verify()
    assert "95% interval" in said and "Each patched loop ran" in said
    subprocess.run(["git", "apply", "-p1", project.patch], cwd=project.folder, check=True)
    build = "cc -O2 -DCOLUMN_MAJOR layout.c -lopenblas && ./a.out file"
    subprocess.run(build, shell=True, cwd=project.folder, check=True)
    assert float((project.folder / "results/out.txt").read_text()) == pytest.approx(right)


def test_a_file_that_the_build_compiles_in_two_ways_gets_no_patch_for_one(project):
    project.record("plain")
    build = "cc -c -Wp,-DCOLUMN_MAJOR layout.c && cc -c layout.c"
    advice = project.perfwright.json("advise", project.run, "--build", build, "--json")
    assert not any(finding["patched"] for finding in advice["findings"])
    assert "also compiled with other flags" in str(advice["findings"])


def test_a_file_that_is_only_included_is_placed_by_its_includer(project):
    (project.folder / "parts").mkdir()
    (project.folder / "layout.c").rename(project.folder / "parts/layout.c")
    (project.folder / "whole.c").write_text('#include "parts/layout.c"\n')
    build = "cc -O2 -g whole.c -o build/app"
    subprocess.run(build, shell=True, cwd=project.folder, check=True)
    project.record("plain")
    advice = project.perfwright.json("advise", project.run, "--build", "test -f whole.c", "--json")
    assert advice["findings"][0]["file"].endswith("parts/layout.c")


def test_a_link_out_of_the_project_does_not_move_its_folder(project):
    shared = project.top / "user/layout.c"
    (project.folder / "layout.c").rename(shared)
    (project.folder / "layout.c").symlink_to(shared)
    project.record("plain")
    advise = ["advise", project.run, "--patch", project.patch, "--build"]
    said = project.perfwright(*advise, "make").stderr
    assert f"{shared} is outside {project.folder}; give a --folder" in said
    assert not project.patch.exists()
    project.perfwright(*advise, "make -C project", "--folder", shared.parent)
    subprocess.run(["git", "apply", "-p1", project.patch], cwd=shared.parent, check=True)


def test_results_that_vary_are_compared_in_the_process(project):
    project.record("random")
    assert "the results of the loop at layout.c:16 change" in project.verify(*MISREAD, status=1)
    said = project.verify()
    assert "changes from run to run" in said and "identical" not in said


# Its names clash with the C library's headers, which the added checks must do without.
INFINITE = """\
#ifdef COLUMN_MAJOR
#define ADD +=
#else
#define ADD -=
#endif
#define abs(x) ((x) < 0 ? -(x) : (x))
double remove, A[400][400], B[400][400], C[400][400];
int main(void)
{
    for (int i = 0; i < 400; i++)
        A[i][0] = __builtin_inf(), B[0][i] = 1;
    for (int i = 0; i < 400; i++)
        for (int j = 0; j < 400; j++)
            for (int k = 0; k < 400; k++)
                C[i][j] ADD A[i][k] * B[k][j];
}
"""


def test_one_infinity_is_not_taken_for_the_other(project):
    (project.folder / "layout.c").write_text(INFINITE)
    subprocess.run(["make", "-sB"], cwd=project.folder, check=True)
    project.record("plain")
    assert "the results of the loop at layout.c:12 change" in project.verify(*MISREAD, status=1)


def test_a_steady_printed_time_is_not_taken_for_a_result(project):
    shutil.copy(INPUTS / "steady_clock.c", project.folder)
    (project.folder / "Makefile").write_text(MAKEFILE.replace("-o", "steady_clock.c -o"))
    subprocess.run(["make", "-sB"], cwd=project.folder, check=True)
    project.record("plain")
    assert "line 2 of the output changes" in project.verify()


def test_a_loop_that_never_runs_is_not_verified_until_it_has_its_input(project):
    project.record("input")
    said = project.verify(status=1, input="")
    assert "not verified" in said and "layout.c:16 never ran" in said and "--input" in said
    assert "Each patched loop ran" in project.verify("--input", "-", input="400")


def test_programs_that_fail_alike_are_not_verified(project):
    project.record("plain")
    said = project.verify("--command", "sh -c 'build/app plain; echo oops >&2; exit 3'", status=1)
    assert "not verified" in said and "exited with status 3 and said 'oops'" in said


def test_a_command_that_lost_a_secret_is_asked_for(project):
    project.record("--password=walnut")
    said = project.verify(status=2)
    assert "looked like a secret" in said and "--command" in said


def test_loops_of_other_shapes_check_themselves(perfwright, tmp_path):
    shutil.copy(INPUTS / "shapes.c", tmp_path)
    build = "cc -O2 -g -Wall -Werror shapes.c -o app"
    subprocess.run(build, shell=True, cwd=tmp_path, check=True)
    perfwright("record", "--freq", "4000", "-o", "app.pwr", "--", "./app")
    advice = perfwright.json("advise", "--verify", "--build", build, "--json")
    patched = {finding["function"] for finding in advice["findings"] if finding["patched"]}
    assert patched == {"update_triangle", "multiply_rows", "multiply_twice"}
    patch = advice["patch"]
    assert patch["output_matches"] and patch["rounds"] >= 4
    assert (
        patch["measured_low_speedup"] < patch["measured_speedup"] < patch["measured_high_speedup"]
    )


def processes_marked(marker):
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        try:
            if marker.encode() in path.read_bytes():
                found.append((path.parent / "comm").read_text().strip())
        except OSError:
            pass
    return found


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def test_a_killed_command_leaves_no_process_and_no_file(project, tmp_path):
    project.record("plain")
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    build = "mktemp; setsid sleep 600 & tail -f /dev/null"
    command = [project.perfwright.path, "advise", project.run, "--verify", "--build", build]
    environment = {**os.environ, "TMPDIR": str(scratch)}
    with subprocess.Popen(command, env=environment, start_new_session=True) as advise:
        started = eventually(lambda: {"sleep", "tail"} <= set(processes_marked(str(scratch))))
        os.killpg(advise.pid, signal.SIGKILL)
    assert started
    assert eventually(lambda: not processes_marked(str(scratch)))
    assert not list(scratch.iterdir())
