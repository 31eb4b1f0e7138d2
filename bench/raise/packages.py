"""Patches unmodified C++ and Fortran from Debian's source packages, and runs their own tests.

Usage: packages.py [PACKAGE...]
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from debian_sources import fetch
from speed import INPUTS, Figures

BLAS_ROUTINES = "dgemm dgemv dger dsymm dsymv dsyrk dsyr2k dtrmm dtrsm dtrmv dtrsv".split()
ENVIRONMENT = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}


def run(folder: Path, *command: object, given: str = "") -> str:
    words = [str(word) for word in command]
    return subprocess.run(
        words,
        cwd=folder,
        input=given,
        env=ENVIRONMENT,
        check=True,
        stdout=subprocess.PIPE,
        text=True,
    ).stdout


def cpu_seconds(folder: Path, program: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    run(folder, program)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before


def patch(
    perfwright: str, folder: Path, sources: list[Path], compiler: list[str], *options: str
) -> int:
    """Leaves the objects `old-NAME.o` and `new-NAME.o`, and returns how many loops were raised."""
    count = 0
    for source in sources:
        new = folder / f"raised{source.suffix}"
        report = json.loads(
            run(folder, perfwright, "raise", source, *options, "-o", new, "--json", "--", *compiler)
        )
        loops = {entry["line"]: entry["operation"] for entry in report["raised"]}
        print(f"  {source.name:<14}" + ", ".join(f"{line} {name}" for line, name in loops.items()))
        count += len(loops)
        run(folder, *compiler, "-c", source, "-o", f"old-{source.stem}.o")
        run(folder, *compiler, "-c", new, "-o", f"new-{source.stem}.o")
    return count


def gain(folder: Path, compiler: list[str], *rest: object) -> float:
    """For a program of ours that calls the package on large matrices."""
    seconds = {}
    for version in "old", "new":
        run(folder, *compiler, *rest, *folder.glob(f"{version}-*.o"), "-lopenblas", "-o", version)
        seconds[version] = cpu_seconds(folder, f"./{version}")
    return round(seconds["old"] / seconds["new"], 2)


def reference_blas(perfwright: str, root: Path, folder: Path) -> Figures:
    compiler = ["gfortran", "-O2", "-w"]
    sources = [root / "SRC" / f"{name}.f" for name in BLAS_ROUTINES]
    loops = patch(perfwright, folder, sources, compiler)
    passes = True
    for name in "dblat2", "dblat3":
        test = root / "TESTING" / name
        run(
            folder, "gfortran", "-w", f"{test}.f", *folder.glob("new-*.o"), "-lopenblas", "-o", name
        )
        run(folder, f"./{name}", given=test.with_suffix(".in").read_text())
        log = (folder / f"{name}.out").read_text()
        passes &= "PASSED THE COMPUTATIONAL" in log and "FAIL" not in log and "FATAL" not in log
    speedup = gain(folder, compiler, INPUTS / "blas_driver.f90")
    return {"loops": loops, "tests_pass": passes, "gain": speedup}


def newmat(perfwright: str, root: Path, folder: Path) -> Figures:
    compiler = ["g++", "-std=gnu++98", "-O2", "-w", f"-I{root}"]  # Its destructors throw.
    patched = [root / f"{name}.cpp" for name in ("newmat2", "newmat7", "cholesky", "hholder")]
    loops = patch(perfwright, folder, patched, compiler)
    names = (
        "newmat[1-9]",
        "newmat[ern]?",
        "bandmat",
        "submat",
        "myexcept",
        "evalue",
        "fft",
        "jacobi",
    )
    rest = {path for name in (*names, "newfft", "sort", "svd") for path in root.glob(f"{name}.cpp")}
    sources = [*(rest - set(patched) - {root / "newmatnl.cpp"}), *root.glob("tmt*.cpp")]
    run(folder, *compiler, "-O0", "-c", *sources)
    library = [f"{path.stem}.o" for path in sources if not path.name.startswith("tmt")]
    complaints = {}
    for version in "old", "new":
        objects = [*folder.glob("tmt*.o"), *library, *folder.glob(f"{version}-*.o")]
        run(folder, "g++", *objects, "-lopenblas", "-o", "tmt")
        log = run(folder, "./tmt")
        complaints[version] = log.count("Matrix type") + ("End of tests" not in log)
    speedup = gain(folder, compiler, INPUTS / "newmat_driver.cpp", *library)
    return {"loops": loops, "tests_pass": complaints["new"] <= complaints["old"], "gain": speedup}


def plink(perfwright: str, root: Path, folder: Path) -> Figures:
    """It has no tests, so its decomposition of a matrix must keep every bit."""
    compiler = ["g++", "-O3", "-DUNIX", "-w", f"-I{root}", "-ffunction-sections", "-fdata-sections"]
    options = ["--target", "loops", "--strict", "--function", "svdcmp"]
    loops = patch(perfwright, folder, [root / "stats.cpp"], compiler, *options)
    speedup = gain(folder, compiler, INPUTS / "plink_driver.cpp", "-Wl,--gc-sections")
    passes = run(folder, "./old", 300) == run(folder, "./new", 300)
    return {"loops": loops, "tests_pass": passes, "gain": speedup}


PACKAGES = {"lapack": ("BLAS", reference_blas), "newmat": (".", newmat), "plink": (".", plink)}


def measure_all(perfwright: str, folder: Path, names: list[str] | None = None) -> Figures:
    figures: Figures = {}
    for name in names or PACKAGES:
        print(f"\nLoops raised in Debian's {name}, by line", flush=True)
        part, measure = PACKAGES[name]
        work = folder / f"{name}-build"
        work.mkdir(parents=True, exist_ok=True)
        # Away from the sources around it, which define names that the BLAS has.
        with tempfile.TemporaryDirectory() as alone:
            root = shutil.copytree(fetch(name, folder) / part, Path(alone) / name)
            results = measure(perfwright, root, work)
        print(f"  {results}", flush=True)
        if not results["tests_pass"]:
            raise SystemExit(f"The tests of {name} fail once it is patched")
        figures |= {f"{name}_{key}": value for key, value in results.items()}
    return figures


if __name__ == "__main__":
    print(json.dumps(measure_all(os.environ["PERFWRIGHT"], Path.cwd() / "sources", sys.argv[1:])))
