/* Makes each signal reach the program exactly once. */
#include "base/system/relay.h"

#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/containers/array.h"
#include "base/system/interrupts.h"
#include "base/system/job_control.h"

/* The time that a sender gets to reach every process of a job, one by one. */
#define SENDER_PATIENCE ((struct timespec){0, 30L * 1000 * 1000})

enum {
    MOST_ATTEMPTS = 100 /* so that an endless stream of signals is passed on too */
};

typedef PW_ARRAY(siginfo_t) signal_list;

static sigset_t all_signals(void)
{
    sigset_t set;
    sigfillset(&set);
    return set;
}

void pw_relay_take_signals(pw_signal_state *original)
{
    sigset_t all = all_signals();
    sigprocmask(SIG_BLOCK, &all, &original->mask);
    /* If it were ignored, the program's status would be thrown away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &original->child_action);
}

void pw_relay_begin(pw_relay *relay, pid_t program)
{
    sigset_t all = all_signals();
    *relay = (pw_relay){.program = program};
    pw_witness_start(&relay->witness, &all);
}

/* The kernel sends these about this process's own children and CPU limit. */
static bool is_about_us(const siginfo_t *info)
{
    return info->si_code > 0 && (info->si_signo == SIGCHLD || info->si_signo == SIGXCPU);
}

/* As an X server tells its parent that it is ready. */
static bool is_for_parent(const pw_relay *relay, const siginfo_t *info)
{
    return info->si_pid == relay->program &&
           (info->si_signo == SIGUSR1 || info->si_signo == SIGUSR2);
}

/* Only real-time signals queue; two of any other that come together are one. */
static void note_signal(pw_relay *relay, const siginfo_t *info, signal_list *received)
{
    int number = info->si_signo;
    pw_note_interruption(number);
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU || number == SIGCONT)
        relay->was_told_to_stop = number != SIGCONT;
    bool goes_up = is_for_parent(relay, info);
    if (is_about_us(info) || info->si_pid == getpid() ||
        (info->si_pid == relay->program && !goes_up))
        return;
    size_t kept = 0;
    PW_EACH (earlier, received)
        if (earlier->si_signo != number || number >= SIGRTMIN ||
            is_for_parent(relay, earlier) != goes_up)
            received->items[kept++] = *earlier;
    received->count = kept;
    pw_array_push(received, *info);
}

/* Returns whether there were any. */
static bool take_pending(pw_relay *relay, signal_list *received)
{
    sigset_t all = all_signals();
    siginfo_t info;
    bool took_any = false;
    for (; sigtimedwait(&all, &info, &(struct timespec){0}) > 0; took_any = true)
        note_signal(relay, &info, received);
    return took_any;
}

static void send_to(int pid, const siginfo_t *info)
{
    if (info->si_code == SI_QUEUE)
        sigqueue(pid, info->si_signo, info->si_value);
    else
        kill(pid, info->si_signo);
}

void pw_relay_pass_on(pw_relay *relay, const struct timespec *patience)
{
    sigset_t all = all_signals();
    siginfo_t first;
    if (sigtimedwait(&all, &first, patience) < 0 || is_about_us(&first))
        return;
    signal_list received = {0};
    unsigned shared[NSIG] = {0};
    note_signal(relay, &first, &received);
    nanosleep(&SENDER_PATIENCE, NULL);
    /* A signal to the group may arrive between these steps, so they go on until both agree. */
    int attempts = 0;
    do {
        pw_witness_ask(&relay->witness, shared);
    } while (take_pending(relay, &received) && ++attempts < MOST_ATTEMPTS);
    bool in_our_group = getpgid(relay->program) == getpgrp();
    PW_EACH (info, &received)
        if (in_our_group && shared[info->si_signo] > 0)
            shared[info->si_signo]--;
        else if (!is_for_parent(relay, info))
            send_to(relay->program, info);
        else if (getppid() > 1)
            send_to(getppid(), info);
    pw_array_free(&received);
}

/* The signal that has stopped the program, or 0. `keep` is WNOWAIT or 0. */
static int untraced_stop(const pw_relay *relay, int keep)
{
    siginfo_t stop = {0};
    waitid(P_PID, (id_t)relay->program, &stop, WSTOPPED | WNOHANG | keep);
    return stop.si_code == CLD_STOPPED ? stop.si_status : 0;
}

/* Only a shell needs to know, and meanwhile the program's children would go unmeasured. */
static bool should_stop(const pw_relay *relay)
{
    sigset_t pending;
    sigpending(&pending);
    return (relay->was_told_to_stop || pw_has_terminal()) && !sigismember(&pending, SIGCONT);
}

void pw_relay_stop_with_program(pw_relay *relay, int *traced_stop)
{
    int number = traced_stop ? *traced_stop : untraced_stop(relay, WNOWAIT);
    if (number == 0 || !should_stop(relay))
        return;
    if (traced_stop)
        *traced_stop = 0;
    else if (untraced_stop(relay, 0) == 0)
        return;
    pw_stop_with_child(relay->program, number);
    relay->was_told_to_stop = false;
}

void pw_relay_end(pw_relay *relay)
{
    if (relay->program == 0)
        return;
    signal_list late = {0};
    take_pending(relay, &late);
    pw_array_free(&late);
    pw_witness_stop(&relay->witness);
    *relay = (pw_relay){0};
}
