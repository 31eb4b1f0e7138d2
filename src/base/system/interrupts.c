/* Notes signals in a handler, and wakes the main loop through a pipe. */
#include "base/system/interrupts.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/memory.h"

static const int INTERRUPTS[] = {SIGINT, SIGTERM, SIGHUP};

static int signal_pipe[2] = {-1, -1};
static volatile sig_atomic_t interruption;

static void note_signal(int number)
{
    int saved_errno = errno;
    if (number != SIGCHLD)
        interruption = number;
    ssize_t written = write(signal_pipe[1], "", 1);
    (void)written; /* A full pipe is readable already. */
    errno = saved_errno;
}

static void catch_signal(int number)
{
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigaction(number, &action, NULL);
}

/* A forked process gets a pipe of its own, or it and its siblings would take each other's bytes. */
int pw_signal_descriptor(void)
{
    static pid_t owner;
    if (owner != getpid() && pipe2(signal_pipe, O_CLOEXEC | O_NONBLOCK) == 0) {
        owner = getpid();
        catch_signal(SIGCHLD);
    }
    return signal_pipe[0];
}

/* A signal that was ignored, as under nohup, stays so for us and for the program. */
void pw_catch_interrupts(void)
{
    pw_signal_descriptor();
    for (size_t i = 0; i < PW_COUNT_OF(INTERRUPTS); i++) {
        struct sigaction old;
        if (sigaction(INTERRUPTS[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            catch_signal(INTERRUPTS[i]);
    }
}

void pw_note_interruption(int number)
{
    struct sigaction action;
    if (number != SIGCHLD && sigaction(number, NULL, &action) == 0 &&
        action.sa_handler == note_signal)
        interruption = number;
}

int pw_interruption(void)
{
    sigset_t blocked;
    sigpending(&blocked);
    for (size_t i = 0; i < PW_COUNT_OF(INTERRUPTS); i++)
        if (sigismember(&blocked, INTERRUPTS[i]))
            pw_note_interruption(INTERRUPTS[i]);
    return interruption;
}

void pw_forget_interruption(void)
{
    interruption = 0;
    pw_take_signals();
}

void pw_take_signals(void)
{
    char bytes[64];
    while (read(signal_pipe[0], bytes, sizeof bytes) > 0)
        continue;
}
