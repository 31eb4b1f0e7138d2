"""Every signal that is sent to `record` or `count` reaches the program, once, and whoever started
them sees the program stop and close its pipes."""

import ctypes
import fcntl
import os
import re
import select
import signal
import subprocess
import sys
import termios

import pytest

STOPPING = {signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU}
CATCHABLE = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}


@pytest.fixture(params=["record --sampler outside -o run.pwr", "count -e task-clock"])
def start_logging(request, start, perfwright, programs):
    """`--sampler outside` keeps the sample signal, SIGURG, the program's alone."""

    def run(count):
        return start(perfwright.path, *request.param.split(), programs / "signal_log", count)

    return run


def received(recorder):
    lines = re.findall(r"^\d+ \d+$", recorder.stdout.read(), re.MULTILINE)
    assert recorder.wait() == 0
    return sorted(tuple(int(word) for word in line.split()) for line in lines)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("left_out", [STOPPING, {signal.SIGCONT}], ids=["continue", "stop"])
def test_every_catchable_signal(start_logging, perf_events, send, left_out):
    """SIGCONT and the stopping signals cancel one another, so they are sent apart."""
    numbers = sorted(CATCHABLE - left_out)
    recorder = start_logging(len(numbers))
    for number in numbers:
        send(recorder.pid, number)
    assert received(recorder) == [(number, 0) for number in numbers]


def test_real_time_signals_keep_their_count_and_values(start_logging, perf_events):
    recorder = start_logging(3)
    for value in (7, 8, 9):
        assert ctypes.CDLL(None).sigqueue(recorder.pid, int(signal.SIGRTMIN), value) == 0
    assert received(recorder) == [(signal.SIGRTMIN, value) for value in (7, 8, 9)]


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_the_shell_sees_the_job_stop_and_continue(perfwright, send):
    command = [perfwright.path, "record", "-o", "run.pwr", "sh", "-c", "echo ready; exec cat"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=perfwright.folder, process_group=0, **pipes) as recorder:
        assert recorder.stdout.readline() == b"ready\n"
        send(recorder.pid, signal.SIGTSTP)
        stop = os.waitid(os.P_PID, recorder.pid, os.WSTOPPED | os.WEXITED)
        send(recorder.pid, signal.SIGCONT)
        assert (stop.si_code, stop.si_status) == (os.CLD_STOPPED, signal.SIGTSTP)
        assert recorder.communicate(b"again\n", timeout=60)[0] == b"again\n"
    assert recorder.returncode == 0


# It plays the shell: it starts a job in the foreground, and continues it once it has stopped.
SHELL = """
import os, signal, subprocess, sys
signal.signal(signal.SIGTTOU, signal.SIG_IGN)
def lead():
    os.setpgid(0, 0)
    os.tcsetpgrp(0, os.getpid())
job = subprocess.Popen(sys.argv[2:], preexec_fn=lead, stdout=subprocess.PIPE)
program = int(job.stdout.readline())
print(os.waitid(os.P_PID, job.pid, os.WSTOPPED | os.WEXITED).si_status)
if sys.argv[1] == "fg":
    os.tcsetpgrp(0, job.pid)
os.kill(-job.pid if sys.argv[1] == "fg" else program, signal.SIGCONT)
print(job.wait())
"""

# As an interactive shell does at `suspend`.
SUSPENDS_ITSELF = """
import os, signal
os.setpgid(0, 0)
os.tcsetpgrp(0, os.getpid())
print(os.getpid(), flush=True)
signal.raise_signal(signal.SIGSTOP)
exit(7 if os.tcgetpgrp(0) == os.getpid() else 1)
"""


@pytest.mark.parametrize("command", ["record -o run.pwr", "count -e task-clock"])
@pytest.mark.parametrize("going_on", ["fg", "alone"])
def test_a_program_that_stops_itself_on_a_terminal(perfwright, perf_events, command, going_on):
    job = [perfwright.path, *command.split(), "--", sys.executable, "-c", SUSPENDS_ITSELF]
    keyboard, terminal = os.openpty()
    seen = subprocess.check_output(
        [sys.executable, "-c", SHELL, going_on, *job],
        cwd=perfwright.folder,
        stdin=terminal,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        timeout=60,
    )
    os.close(keyboard)
    os.close(terminal)
    assert seen.split() == [b"%d" % signal.SIGSTOP, b"7"]


def test_a_pipe_ends_when_the_program_closes_it(start, perfwright):
    script = "echo ready; exec >&-; read line"
    recorder = start(perfwright.path, "record", "-o", "run.pwr", "sh", "-c", script)
    assert select.select([recorder.stdout], [], [], 60)[0] and recorder.stdout.read() == ""
    recorder.communicate("go on\n")
    assert recorder.returncode == 0


@pytest.mark.parametrize("target", ["$PPID", "0"])
def test_a_program_tells_its_parent_that_it_is_ready(start, perfwright, target):
    """The parent hears it once, also if it went to the whole job."""
    parent = """
import signal, subprocess, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
job = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE)
if signal.sigtimedwait([signal.SIGUSR1], 60):
    print("ready", flush=True)
job.communicate(b"")
print(len(signal.sigpending()))
"""
    script = f"trap '' USR1; kill -USR1 {target}; read line"
    job = [perfwright.path, "record", "-o", "run.pwr", "sh", "-c", script]
    assert start(sys.executable, "-c", parent, *job).communicate()[0] == "0\n"
