"""The recipe works without Perfwright, whatever builds the project."""

import os
import shutil

import pytest

REPLAY = "patch -p1 < ../recipe/source.patch && ../recipe/build && ../recipe/run "
CMAKE = "cmake_minimum_required(VERSION 3.13)\nproject(app C)\nadd_executable(app app.c)\n"
AUTOCONF = "AC_INIT([app],[1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\nAC_OUTPUT([Makefile])\n"
SYSTEMS = {
    "make": ({"Makefile": "app: app.o\napp.o: app.c\n\t/usr/bin/cc -O0 -c $<\n"}, ":", "make"),
    "cmake": ({"CMakeLists.txt": CMAKE}, "cmake -G Ninja .", "cmake --build ."),
    "meson": (
        {"meson.build": "project('app', 'c')\nexecutable('app', 'app.c')\n"},
        "meson setup out && ln -s out/app app",
        "ninja -C out",
    ),
    "autotools": (
        {"configure.ac": AUTOCONF, "Makefile.am": "bin_PROGRAMS = app\n"},
        "autoreconf -i && ./configure CFLAGS=-O0",
        "make",
    ),
}


@pytest.mark.parametrize("system", SYSTEMS)
def test_flags_reach_a_tree_that_is_built_already(project, system):
    files, configure, build = SYSTEMS[system]
    for name, text in files.items():
        project.write(name, text)
    if system == "autotools":  # It refuses a folder with a space in its name.
        project.folder = project.folder.rename(project.folder.with_name("plain"))
    project.shell(f"{configure} && {build} && ! ./app is-optimised")
    before = project.contents()
    result = project.optimize_until(r"-O3.*: kept", "--build", build, "./app")
    assert result["low_speedup"] > 1.5 and project.contents() == before
    project.shell(REPLAY + "./app is-optimised")


def test_fortran_keeps_its_rounding_in_a_clean_copy(project, tmp_path):
    project.add("app.f90")
    result = project.optimize_until(r"-O3.*: \w+", "--build", "gfortran app.f90 -o app", "./app")
    assert project.first_build()["status"] == "faster" and result["low_speedup"] > 1.5
    copy = shutil.copytree(project.folder, tmp_path / "copy")
    assert project.shell(REPLAY + "./app", copy) == project.shell("gfortran app.f90 && ./a.out")


def test_a_setting_needs_no_build(project):
    project.add("allocate.c")
    project.shell("cc -O2 allocate.c -o allocate")
    result = project.optimize_until(r": kept", "./allocate")
    assert [change["kind"] for change in result["changes"]] == ["setting"]
    assert sorted(os.listdir(project.folder / "../recipe")) == ["build", "run", "source.patch"]
    assert project.shell(REPLAY + "env").count("GLIBC_TUNABLES=") == 1


def test_training_leaves_the_users_results_alone(project):
    project.add("divide.c")
    project.write("result.txt", "precious\n")
    build = "gcc -O3 -march=native divide.c -o divide"
    result = project.optimize_until(r"guided optimisation: kept", "--build", build, "./divide", "2")
    assert "profile-guided optimisation" in [change["name"] for change in result["changes"]]
    assert any("flatters" in note for note in result["notes"])
    assert project.shell(REPLAY + "cat result.txt") == "precious\n"


def test_two_patches_of_one_file(project, build_dir):
    if not (build_dir / "lib/perfwright/advise-raiser.so").exists():
        pytest.skip("this build has no libclang")
    project.add("products.c")
    build = "cc -O2 products.c -o products"
    expected = project.shell(f"{build} && ./products")
    both = r"(?s)(?=.*products.c:9: kept)(?=.*products.c:17: kept)"
    result = project.optimize_until(both, "--build", build, "./products")
    patches = [change for change in result["changes"] if change["kind"] == "source"]
    assert len(patches) == 2
    assert project.shell(REPLAY + "./products").endswith(expected)


@pytest.mark.skipif(not shutil.which("cargo"), reason="Cargo is not installed")
def test_cargo(project):
    project.write("Cargo.toml", '[package]\nname = "app"\nversion = "1.0.0"\n')
    total = "(0..5_000_000u64).fold(0, |sum, i| sum ^ i * 3)"
    project.write("src/main.rs", f'fn main() {{ println!("{{}}", {total}); }}\n')
    words = ["--build", "cargo build --offline", "target/debug/app"]
    assert project.optimize_until(r"opt-level 3: kept", *words)["low_speedup"] > 1.5
    project.shell(REPLAY + "target/debug/app")


def test_cargo_trains_only_with_the_profile_tool_of_its_own_llvm(project, tmp_path, monkeypatch):
    def is_ruled_out(tool):
        (tools / tool).write_text("#!/bin/sh\n")
        (tools / tool).chmod(0o755)
        result = project.optimize_until(r"trying", "--build", "echo cargo build", "true")
        return any("llvm-profdata that matches rustc" in note for note in result["notes"])

    tools = tmp_path / "tools"
    tools.mkdir()
    (tools / "rustc").write_text("#!/bin/sh\necho 'LLVM version: 99.1.2'\n")
    (tools / "rustc").chmod(0o755)
    monkeypatch.setenv("PATH", str(tools), prepend=":")
    assert is_ruled_out("llvm-profdata-98")
    assert not is_ruled_out("llvm-profdata-99")


@pytest.mark.parametrize("target", ["../result.txt", "{project}/result.txt", "link"])
def test_no_training_where_it_would_overwrite_a_result(project, tmp_path, monkeypatch, target):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    project.write("result.txt", "precious\n")
    (project.folder / "link").symlink_to(project.folder / "result.txt")
    command = f"./app > '{target.format(project=project.folder)}'"
    result = project.optimize_until(r"trying", "--build", "cc app.c -o app", "sh", "-c", command)
    assert any("would overwrite" in note and "result.txt" in note for note in result["notes"])
