/* Stops and continues together with a child. */
#include "base/system/job_control.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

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

/* The state follows the program's name, which may hold any character. */
static bool is_stopped(int status_file)
{
    char text[128] = "";
    const char *name_end =
        pread(status_file, text, sizeof text - 1, 0) > 0 ? strrchr(text, ')') : NULL;
    return name_end && name_end[2] == 'T';
}

/* Someone may continue or kill the child alone, and a stopped parent cannot notice that. */
static pid_t start_waker(pid_t child)
{
    char path[sizeof "/proc/2147483647/stat"];
    snprintf(path, sizeof path, "/proc/%d/stat", child);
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

bool pw_stop_with_child(pid_t child)
{
    siginfo_t stop = {0};
    if (waitid(P_PID, (id_t)child, &stop, WSTOPPED | WNOHANG) != 0 || stop.si_code != CLD_STOPPED)
        return false;
    pid_t waker = start_waker(child);
    if (waker < 0)
        return false;
    stop_keeping_foreground(stop.si_status, getpgid(child));
    kill(waker, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(waker, NULL, 0));
    return true;
}
