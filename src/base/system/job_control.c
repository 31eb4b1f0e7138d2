/* Stops and continues together with a child. */
#include "base/system/job_control.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    STATUS_BYTES = 8192
};

static const struct timespec WAKER_POLL = {0, 20L * 1000 * 1000};

static int open_terminal(void)
{
    return open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

bool pw_has_terminal(void)
{
    int terminal = open_terminal();
    if (terminal >= 0)
        close(terminal);
    return terminal >= 0;
}

/* A traced child stays stopped after SIGCONT, which is pending until its tracer lets it go on. */
static bool is_stopped(int status_file)
{
    static const char pending_label[] = "\nShdPnd:\t";
    char text[STATUS_BYTES + 1] = "";
    if (pread(status_file, text, STATUS_BYTES, 0) <= 0)
        return false;
    const char *pending = strstr(text, pending_label);
    if (pending && (strtoull(pending + strlen(pending_label), NULL, 16) >> (SIGCONT - 1) & 1))
        return false;
    return strcasestr(text, "\nState:\tT") != NULL;
}

/* Someone may continue or kill the child alone, and a stopped parent cannot notice that. */
static pid_t start_waker(pid_t child)
{
    char path[sizeof "/proc/2147483647/status"];
    snprintf(path, sizeof path, "/proc/%d/status", child);
    siginfo_t call = {.si_signo = SIGCONT, .si_code = SI_QUEUE};
    call.si_pid = getpid();
    pid_t waker = _Fork();
    if (waker != 0)
        return waker;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int file = open(path, O_RDONLY); getppid() == call.si_pid; nanosleep(&WAKER_POLL, NULL))
        if (!is_stopped(file))
            syscall(SYS_rt_sigqueueinfo, call.si_pid, SIGCONT, &call);
    _exit(0);
}

static void stop_by(int number)
{
    sigset_t only;
    sigset_t before;
    sigemptyset(&only);
    sigaddset(&only, number);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &only, &before);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* The shell gives the terminal back to this process's group, but the child may have its own. */
static void stop_keeping_foreground(int number, pid_t child_group)
{
    int terminal = open_terminal();
    bool was_in_foreground = tcgetpgrp(terminal) == child_group;
    stop_by(number);
    if (was_in_foreground && tcgetpgrp(terminal) == getpgrp())
        tcsetpgrp(terminal, child_group);
    if (terminal >= 0)
        close(terminal);
}

void pw_stop_with_child(pid_t child, int number)
{
    pid_t waker = start_waker(child);
    if (waker < 0)
        return;
    stop_keeping_foreground(number, getpgid(child));
    kill(waker, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(waker, NULL, 0));
}
