"""Runs the task examples on a real Linux kernel with several NUMA nodes, under QEMU."""

import json
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

KERNEL_PACKAGE = "linux-image-cloud-amd64"
NODE_MEMORY_MIB = 192


class Unavailable(Exception):
    """QEMU or the kernel cannot be had on this machine."""


@dataclass(frozen=True)
class Job:
    policy: str
    example: str
    size: tuple[int, ...]


@dataclass(frozen=True)
class Outcome:
    """What the audit tool found, for each node."""

    nodes: list[dict[str, int]]

    def total(self, key: str) -> int:
        return sum(node[key] for node in self.nodes)

    @property
    def local_share(self) -> float:
        return self.total("local_bytes") / self.total("touched_bytes")

    def shares(self, key: str) -> list[float]:
        """Each node's part of the total, where 1 is an even part."""
        return [node[key] * len(self.nodes) / self.total(key) for node in self.nodes]


def output_of(*command: str | Path, folder: Path | None = None) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, cwd=folder, check=True, capture_output=True, text=True).stdout


def download_package(folder: Path, options: list[str]) -> Path:
    depends = output_of("apt-cache", *options, "depends", KERNEL_PACKAGE)
    for name in re.findall(r"linux-image-\d\S*", depends)[:1]:
        output_of("apt-get", *options, "download", name, folder=folder)
    return next(folder.glob("*.deb"))


def download_kernel(folder: Path) -> Path:
    """Needs no root: if the system's package lists are missing or stale, it makes its own."""
    try:
        return download_package(folder, [])
    except (subprocess.CalledProcessError, StopIteration):
        (folder / "lists" / "partial").mkdir(parents=True)
    options = ["-o", f"Dir::State::Lists={folder}/lists", "-o", f"Dir::Cache={folder}"]
    output_of("apt-get", *options, "update")
    return download_package(folder, options)


def extract_image(package: Path, image: Path) -> None:
    command = ["dpkg-deb", "--fsys-tarfile", str(package)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as unpacker:
        with tarfile.open(fileobj=unpacker.stdout, mode="r|") as archive:
            member = next(each for each in archive if each.name.startswith("./boot/vmlinuz"))
            contents = archive.extractfile(member)
            assert contents
            image.write_bytes(contents.read())
        unpacker.kill()


def fetch_kernel(cache: Path) -> Path:
    """Debian's kernel image, taken out of its package and never installed."""
    kernel = cache / "vmlinuz"
    if kernel.exists():
        return kernel
    with tempfile.TemporaryDirectory(dir=cache) as name:
        try:
            extract_image(download_kernel(Path(name)), Path(name) / "vmlinuz")
        except (OSError, subprocess.CalledProcessError, StopIteration) as problem:
            raise Unavailable(
                f"cannot download {KERNEL_PACKAGE} ({problem}); put a kernel image at {kernel}"
            ) from problem
        (Path(name) / "vmlinuz").rename(kernel)
    return kernel


def copy_with_libraries(program: Path, destination: Path, root: Path) -> None:
    shutil.copy(program, destination)
    for line in output_of("ldd", program).splitlines():
        found = re.match(r"\s*(?:(\S+) => )?(/.*) \(0x", line)
        if found:
            # The loader has no name to look up, and must be where programs expect it.
            target = root / "libraries" / found[1] if found[1] else root / found[2][1:]
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(found[2], target)


def make_image(build: Path, jobs: list[Job], folder: Path) -> Path:
    root = folder / "root"
    for name in ("proc", "sys"):
        (root / name).mkdir(parents=True)
    shutil.copy(build / "bench/numa/numa_init", root / "init")
    copy_with_libraries(build / "bench/numa/audit.so", root / "audit.so", root)
    for name in {job.example for job in jobs}:
        copy_with_libraries(build / "examples/task" / name, root / name, root)
    lines = [" ".join([job.policy, f"/{job.example}", *map(str, job.size)]) for job in jobs]
    (root / "jobs").write_text("".join(line + "\n" for line in lines))
    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    image = folder / "initial.cpio"
    with image.open("wb") as file:
        command = ["cpio", "--quiet", "-o", "-H", "newc"]
        subprocess.run(command, input=names.encode(), stdout=file, cwd=root, check=True)
    return image


def machine_options(node_count: int) -> list[str]:
    """One CPU a node. Nodes come in pairs, which are nearer to each other than to the rest."""
    options = ["-smp", f"{node_count},sockets={node_count}"]
    options += ["-m", f"{node_count * NODE_MEMORY_MIB}M"]
    for node in range(node_count):
        options += ["-object", f"memory-backend-ram,id=m{node},size={NODE_MEMORY_MIB}M"]
        options += ["-numa", f"node,nodeid={node},cpus={node},memdev=m{node}"]
    for node in range(node_count):
        for other in range(node + 1, node_count):
            distance = 16 if node // 2 == other // 2 else 22
            options += ["-numa", f"dist,src={node},dst={other},val={distance}"]
    return options


def run_jobs(
    build: Path, node_count: int, jobs: list[Job], timeout_s: int, host_cpu: int = 0
) -> list[Outcome]:
    """Boots once and runs them in order. Raises unless each one's result was correct.

    A host with fewer CPUs than the guest would run some nodes faster than others. There, the whole
    guest shares one CPU evenly: the one that `host_cpu` counts to.
    """
    for tool in ("qemu-system-x86_64", "cpio"):
        if not shutil.which(tool):
            raise Unavailable(f"{tool} is not installed; run `make packages`")
    kernel = fetch_kernel(build / "bench/numa")
    with tempfile.TemporaryDirectory() as folder:
        cpus = sorted(os.sched_getaffinity(0))
        command = (
            ["taskset", "-c", str(cpus[host_cpu % len(cpus)])] if len(cpus) < node_count else []
        )
        command += ["qemu-system-x86_64", "-accel", "tcg", "-cpu", "qemu64", "-nodefaults"]
        command += ["-nic", "none", "-display", "none", "-serial", "stdio", "-no-reboot"]
        command += ["-kernel", str(kernel), "-initrd", str(make_image(build, jobs, Path(folder)))]
        command += ["-append", "console=ttyS0 quiet panic=-1 mitigations=off no_timer_check"]
        console = subprocess.run(
            command + machine_options(node_count),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            timeout=timeout_s,
            check=True,
        ).stdout.decode(errors="replace")
    audits = re.findall(r"^audit (\[.*\])", console, re.MULTILINE)
    if len(audits) != len(jobs) or len(re.findall(r"^status 0\s", console, re.M)) != len(jobs):
        raise RuntimeError(f"a job failed in the guest:\n{console}")
    return [Outcome(json.loads(audit)) for audit in audits]
