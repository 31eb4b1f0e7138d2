"""Native code that is hard to name or to unwind, when it is recorded and when perf.data is read."""

import functools
import http.server
import os
import re
import subprocess
import threading

import pytest

SPIN = """
static inline __attribute__((always_inline)) unsigned long inner(unsigned long x) {
    for (int i = 0; i < 1000; i++) x = x * 6364136223846793005UL + (x >> 29);
    return x;
}
__attribute__((noinline)) unsigned long hot(unsigned long x) {
    for (int i = 0; i < 20000; i++) x = inner(x) + i;
    return x;
}
__attribute__((noinline)) unsigned long outer(unsigned long x) { return hot(x) + 1; }
"""
MAIN = "unsigned long outer(unsigned long); int main(int n, char **w) { return outer(n) == 42; }"
WHOLE = "main;outer;hot"


@pytest.fixture
def shell(tmp_path):
    """Writes files, whose names have "_" for ".", and runs a script beside them."""

    def run(script, **files):
        for name, text in {"spin_c": SPIN, "main_c": MAIN, **files}.items():
            (tmp_path / name.replace("_", ".")).write_text(text + "\n")
        done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture
def profile(perfwright, request):
    """Makes run.pwr in one of three ways, and returns the messages."""

    def run(*command, way="auto", **options):
        if way != "auto":
            request.getfixturevalue("perf_events")
        if way != "perf.data":
            record = ["record", "--force", "-o", "run.pwr", "--sampler", way, "--"]
            return perfwright(*record, *command, **options).stderr
        perf = ["perf", "record", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-F1000"]
        perf += ["--call-graph=dwarf", "-o", "perf.data", *command]
        subprocess.run(perf, cwd=perfwright.folder, check=True, capture_output=True)
        return perfwright("import", "--force", "perf.data", "-o", "run.pwr", **options).stderr

    return run


def stacks(perfwright):
    lines = perfwright("export", "run.pwr", "--to", "folded").stdout.splitlines()
    pairs = [line.rsplit(" ", 1) for line in lines]
    return {stack: float(weight) for stack, weight in pairs if not re.match(r"\[(?!inc)", stack)}


def hottest(perfwright):
    found = stacks(perfwright)
    stack = max(found, key=found.get)
    assert not stack.startswith("[incomplete]")
    return stack


# As x264 has it: no sizes and no unwind table, a realigned stack, and rbp put to other use.
ASSEMBLY = """
    .globl outer
    .p2align 4
outer:
    push %rbp
    mov %rsp, %rax
    and $-64, %rsp
    sub $192, %rsp
    mov %rax, 128(%rsp)
    mov $300, %ebp
outer.again:
    call kernel
    dec %ebp
    jnz outer.again
    mov 128(%rsp), %rsp
    pop %rbp
    ret
    .p2align 4
kernel:
    push %rbx
    sub $72, %rsp
    mov $10000, %ecx
kernel.loop:
    .rept 8
    imul %rbx, %rbx
    .endr
    dec %ecx
    jnz kernel.loop
    add $72, %rsp
    pop %rbx
    xor %eax, %eax
    ret
    .section .note.GNU-stack, "", @progbits
"""


@pytest.mark.parametrize("way", ["perf", "outside", "perf.data"])
def test_assembly_without_sizes_or_tables(perfwright, shell, profile, way):
    shell("gcc -O2 -g main.c k.s -o app", k_s=ASSEMBLY)
    profile("./app", way=way)
    assert hottest(perfwright).endswith(";main;outer;kernel")


def test_stripped_assembly_keeps_one_name_for_a_routine(perfwright, shell, profile):
    script = "gcc -O2 -rdynamic main.c k.s -o app; nm app | grep ' kernel$'; strip app"
    address = int(shell(script, k_s=ASSEMBLY).split()[0], 16)
    profile("./app")
    callees = {stack.split(";outer;")[1] for stack in stacks(perfwright) if ";outer;" in stack}
    assert {stack.split(";")[0] for stack in callees} - {"[kernel]"} == {f"app+{address:#x}"}


MINI = """gcc -O2 -Wl,--export-dynamic-symbol=outer main.c spin.c -o app
objcopy --only-keep-debug --strip-symbol=outer app names; xz names; strip app
objcopy --add-section .gnu_debugdata=names.xz app"""
SPLIT = "-O2 -g -gsplit-dwarf -c main.c spin.c; gcc main.o spin.o -o app"
BUILDS = {
    "mini": MINI,
    "zlib": "gcc -O2 -g -Wl,--compress-debug-sections=zlib main.c spin.c -o app",
    "zstd": "gcc -O2 -g -Wl,--compress-debug-sections=zstd main.c spin.c -o app",
    "dwo": f"gcc {SPLIT}",
    "dwp4": f"gcc -gdwarf-4 {SPLIT}; dwp -e app -o app.dwp; rm *.dwo",
    "dwp5": f"clang {SPLIT}; llvm-dwp -e app -o app.dwp; rm *.dwo",
}


@pytest.mark.parametrize("form", BUILDS)
def test_forms_of_debug_data(perfwright, shell, profile, form):
    shell(BUILDS[form])
    assert "cannot read" not in profile("./app", way="perf.data" if form == "dwp4" else "auto")
    assert hottest(perfwright).endswith(WHOLE if form == "mini" else WHOLE + ";inner")
    if form != "mini":
        row = perfwright.json("report", "run.pwr", "--by", "function", "--json")["rows"][0]
        assert (row["file"], row["line"]) == (str(perfwright.folder / "spin.c"), 2)


# Only the table can tell how to leave a function that never returns.
ENDLESS = """#include <unistd.h>
unsigned long outer(unsigned long);
int main(int n, char **w) { volatile long pad[9] = {n}; for (;;) if (outer(pad[0])) _exit(0); }"""


@pytest.mark.parametrize("way", ["perf", "outside", "perf.data"])
def test_debug_frame(perfwright, shell, profile, way):
    shell("gcc -O2 -g -fno-asynchronous-unwind-tables main.c spin.c -o app", main_c=ENDLESS)
    profile("./app", way=way)
    assert hottest(perfwright).endswith(f"main;{WHOLE};inner")


def damaged(section):
    build = "gcc -O2 -g main.c spin.c -o app"
    return f"{build}; yes | head -c 999 > junk; objcopy --update-section {section}=junk app"


@pytest.mark.parametrize(
    "script, cause",
    [
        (damaged(".debug_info"), "damaged"),
        (damaged(".debug_line"), "damaged"),
        (f"gcc {SPLIT}; rm *.dwo", ".dwo files"),
    ],
)
def test_unreadable_debug_data_gives_one_true_message(perfwright, shell, profile, script, cause):
    shell(script)
    messages = profile("./app", way="perf.data" if "dwo" in script else "auto")
    (message,) = re.findall("cannot read the debug data of .*/app: .*", messages)
    assert cause in message
    assert WHOLE in hottest(perfwright)
    assert " -g" not in messages + perfwright("report", "run.pwr", "--by", "line").stdout


@pytest.fixture
def debug_server(tmp_path):
    """Serves the folder `served` on the loopback interface, and gives the environment to use it."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield {
            **{key: value for key, value in os.environ.items() if "proxy" not in key.lower()},
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
            "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"),
        }
        server.shutdown()


def test_debuginfod(perfwright, shell, profile, debug_server):
    folder = "served/buildid/" + "12" * 20
    shell(f"gcc -O2 -g main.c spin.c -Wl,--build-id=0x{'12' * 20} -o full; strip full -o app")
    shell(f"mkdir -p {folder}; cp full {folder}/debuginfo; cp app {folder}/executable")
    profile("./app", way="perf.data")
    assert "hot" not in hottest(perfwright)
    assert "DEBUGINFOD" not in profile("./app", env=debug_server)
    assert hottest(perfwright).endswith(WHOLE + ";inner")
    shell("rm app")
    perfwright("import", "--force", "perf.data", "-o", "run.pwr", env=debug_server)
    assert hottest(perfwright).endswith(WHOLE + ";inner")


LOADER = """#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>
int main(int count, char **words) {
    char path[64] = "./plugin.so", how = words[1][0];
    if (how == 'm') {
        int file = memfd_create("plugin", 0);
        sendfile(file, open(path, O_RDONLY), 0, 1 << 24);
        sprintf(path, "/proc/self/fd/%d", file);
    }
    void *library = dlopen(path, RTLD_NOW);
    if ((how == 'c' && chdir("/")) || (how == 'u' && unlink(path))) return 1;
    return ((long (*)(long))dlsym(library, "outer"))(3) == 42 || usleep(how == 'c' ? 0 : 300000);
}"""


@pytest.mark.parametrize("way", ["perf", "outside"])
@pytest.mark.parametrize("how", ["memfd", "chdir", "unlink"])
def test_a_library_that_no_path_leads_to(perfwright, shell, profile, perf_events, how, way):
    shell("gcc -O2 main.c -o app; gcc -O2 -g -shared -fPIC spin.c -o plugin.so", main_c=LOADER)
    command = ["record", "-o", "run.pwr", "--sampler", way, "./app", how]
    if os.getuid() == 0 and how != "chdir":  # root could open /proc/PID/map_files
        unprivileged = ["setpriv", "--bounding-set=-sys_admin,-checkpoint_restore", perfwright.path]
        subprocess.run([*unprivileged, *command], cwd=perfwright.folder, check=True)
    else:
        profile("./app", how, way=way)
    assert WHOLE in hottest(perfwright)
    row = perfwright.json("report", "run.pwr", "--by", "function", "--json", "-f", "hot")["rows"][0]
    assert row["module"].endswith("/memfd:plugin" if how == "memfd" else "/plugin.so")


FORTRAN = """module solver
contains
  subroutine Relax(x)
    call sweep(x)
    x = x + 1
  end subroutine
end module
subroutine sweep(x)
  do i = 1, 3000000
    x = sqrt(x + i)
  end do
end subroutine
program heat
  use solver
  real :: x = 1
  call relax(x)
  if (x < 0) print *, x
end program"""


@pytest.mark.parametrize("debug, program", [("-g", "heat"), ("", "main program")])
def test_fortran_names(perfwright, shell, profile, debug, program):
    shell(f"gfortran {debug} m.f90 -o app", m_f90=FORTRAN)
    profile("./app")
    assert hottest(perfwright).endswith(f";{program};solver::relax;sweep")
    for typed in "relax", "RELAX", "solver::relax", "__solver_MOD_relax":
        rows = perfwright.json("report", "run.pwr", "--json", "-f", typed)["rows"]
        assert rows[0]["name"] == "solver::relax"


def test_any_depth_of_inlining(perfwright, shell, profile):
    inline = "static inline __attribute__((always_inline)) long"
    chain = [f"{inline} f{i}(long x) {{ return f{i - 1}(x + {i}) ^ {i}; }}" for i in range(1, 300)]
    source = SPIN.replace("inner", "f0", 1).replace("inner", "f299")
    source = source.replace("__attribute__((noinline))", "\n".join(chain) + "\n", 1)
    shell("gcc -O1 -g main.c spin.c -o app", spin_c=source)
    profile("./app")
    assert hottest(perfwright).endswith(";".join(f"f{i}" for i in reversed(range(300))))


def test_an_untouched_array_is_passed_from_outside(perfwright, perf_events, shell, profile_of):
    """The kernel's copy of a stack ends at a page that is not in memory."""
    source = """#include <sys/mman.h>
    #include <time.h>
    __attribute__((noinline)) void spin(void) {
        while (clock() < CLOCKS_PER_SEC / 3) for (volatile int i = 0; i < 100000; i++);
    }
    int main(void) {
        char unused[8192];
        madvise((void *)((long)(unused + 4095) & -4096), 4096, MADV_DONTNEED);
        spin();
    }"""
    shell("gcc main.c -o app", main_c=source)
    perfwright("record", "-o", "run.pwr", "--sampler", "outside", "./app")
    profile = profile_of()
    assert profile.value("_start", "main", "spin") > 0.7 * profile.value("spin")


def test_the_loader_leaves_plain_names_to_others(perfwright, tmp_path):
    modules = "/usr/lib/ld-linux-x86-64.so.2", "/usr/bin/sort"
    sample = "sort 7 1.0: 1000 cpu-clock:\n\t4010 _start+0x1 ({})\n\n"
    (tmp_path / "perf.txt").write_text("".join(map(sample.format, modules)))
    perfwright("import", "perf.txt", "-o", "run.pwr")
    lines = perfwright("export", "run.pwr", "--to", "folded").stdout.splitlines()
    names = {line.rsplit(" ", 1)[0].split(";")[-1] for line in lines}
    assert names == {"_start", "_start (ld-linux-x86-64.so.2)"}


def helper(caller, millions):
    return f"""static void helper(void) {{ for (volatile long i = 0; i < {millions}000000; i++); }}
    __attribute__((constructor)) void {caller}(void) {{ helper(); }}"""


@pytest.mark.parametrize("debug", ["-g", ""])
def test_static_functions_of_one_name(perfwright, shell, profile, debug):
    files = {"a_c": helper("left", 60), "b_c": helper("right", 30), "main_c": "int main() {}"}
    shell(f"gcc {debug} main.c a.c b.c -o app", **files)
    profile("./app")
    rows = perfwright.json("report", "run.pwr", "--by", "function", "--json")["rows"]
    labels = {row["label"] for row in rows if row["name"] == "helper"}
    assert labels == {"helper (a.c)", "helper (b.c)"}
    for view in "tree", "function", "callers":
        text = perfwright("report", "run.pwr", "--by", view).stdout
        assert "helper (a.c)" in text and "helper (b.c)" in text
    for form in "folded", "csv", "svg", "chrome":
        assert "helper (b.c)" in perfwright("export", "run.pwr", "--to", form, "-o", "-").stdout
    for typed, callers in ("helper (b.c)", {"right"}), ("helper", {"left", "right"}):
        rows = perfwright.json("report", "run.pwr", "--by", "callers", "-f", typed, "--json")[
            "rows"
        ]
        assert {row["name"] for row in rows if row["depth"] == 1} == callers


def import_stacks(perfwright, run, *stacks):
    """Each stack is a list of "name (module)", outermost first."""
    text = "".join(
        f"app 1 {time}.0: 1000 cpu-clock:\n" + "".join(f"\t1 {at}\n" for at in stack[::-1]) + "\n"
        for time, stack in enumerate(stacks, 1)
    )
    (perfwright.folder / "script.txt").write_text(text)
    perfwright("import", "script.txt", "-o", run)


def test_diff_matches_a_function_that_has_a_namesake_in_one_run_only(perfwright):
    one, two = (["main (/app)", f"step (/{module}.so)"] for module in ("one", "two"))
    import_stacks(perfwright, "before.pwr", two, two)
    import_stacks(perfwright, "after.pwr", one, two, two)
    text = perfwright("diff", "before.pwr", "after.pwr", "--json").stdout
    assert "step (one.so)" in text and "step (two.so)" in text and '"step"' not in text


def test_python_functions_of_one_name(perfwright, shell, profile):
    work = "def main():\n    for i in range(2000000): pass\n"
    shell(":", first_py=work, second_py=f"import first\n{work}main(); first.main()")
    profile("/usr/bin/python3", "-BS", "second.py")
    leaves = {stack.split(";")[-1] for stack in stacks(perfwright)}
    assert {"main (first.py)", "main (second.py)"} <= leaves


def test_an_import_says_when_perf_copied_too_little(shell, profile):
    large = MAIN.replace("return outer(n)", "volatile char a[20000]; return outer(a[n] = 1)")
    shell("gcc -O2 main.c spin.c -o app", main_c=large)
    assert "record with --call-graph dwarf,65528" in profile("./app", way="perf.data")


def printed_tree(perfwright, *stacks):
    start = "_start;__libc_start_main;__libc_start_call_main;main"
    (perfwright.folder / "a.folded").write_text("".join(f"{start};{s} 10\n" for s in stacks))
    perfwright("import", "a.folded", "-o", "run.pwr")
    lines = perfwright("report", "run.pwr").stdout.splitlines()
    return [re.split("[*├└] ", line)[-1].strip() for line in lines if re.match(r" *\d+ .*%", line)]


def test_printed_tree_folds_mutual_recursion_and_start_up(perfwright):
    names = printed_tree(perfwright, "even;odd;" * 50 + "leaf", "even;odd;" * 7 + "even")
    assert names == ["main", "even (50 deep)", "odd", "leaf"]
    assert len(perfwright.json("report", "run.pwr", "--json")["rows"]) == 105


def test_a_wrapper_that_appears_twice_is_no_recursion(perfwright):
    assert printed_tree(perfwright, "wrap;f;wrap;g") == ["main", "wrap", "f", "wrap", "g"]
