/* Makes each signal reach the program exactly once. */
#include "measure/record/supervisor.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files/files.h"
#include "base/system/clock.h"
#include "base/system/job_control.h"
#include "base/system/system_files.h"
#include "measure/record/procfs.h"

/* The time that a sender gets to reach every process of a job, one by one. */
#define SENDER_PATIENCE ((struct timespec){0, 30L * 1000 * 1000})
#define ATTACHED_POLL ((struct timespec){0, 10L * 1000 * 1000})

enum {
    POLLS_A_USAGE = 10,
    MOST_ATTEMPTS = 100 /* so that an endless stream of signals is passed on too */
};

typedef PW_ARRAY(siginfo_t) signal_list;

/* Any of these ends a recording of a process that was attached to. */
static sigset_t ending_set(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < PW_COUNT_OF(numbers); i++)
        sigaddset(&set, numbers[i]);
    return set;
}

static sigset_t passed_set(void)
{
    sigset_t set;
    sigfillset(&set);
    return set;
}

void pw_supervisor_take_signals(bool is_child, pw_signal_state *original)
{
    sigset_t set = is_child ? passed_set() : ending_set();
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &set, &original->mask);
    /* If it were ignored, the program's status would be thrown away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &original->child_action);
}

void pw_supervisor_add_witness(pw_supervisor *supervisor)
{
    sigset_t set = passed_set();
    pw_witness_start(&supervisor->witness, &set);
}

/* The kernel sends these about the recorder's own children and CPU limit. */
static bool is_about_recorder(const siginfo_t *info)
{
    return info->si_code > 0 && (info->si_signo == SIGCHLD || info->si_signo == SIGXCPU);
}

/* As an X server tells its parent that it is ready. */
static bool is_for_parent(const pw_supervisor *supervisor, const siginfo_t *info)
{
    return info->si_pid == supervisor->pid &&
           (info->si_signo == SIGUSR1 || info->si_signo == SIGUSR2);
}

/* Only real-time signals queue; two of any other that come together are one. */
static void note_signal(pw_supervisor *supervisor, const siginfo_t *info, signal_list *received)
{
    int number = info->si_signo;
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU || number == SIGCONT)
        supervisor->was_told_to_stop = number != SIGCONT;
    bool goes_up = is_for_parent(supervisor, info);
    if (is_about_recorder(info) || info->si_pid == getpid() ||
        (info->si_pid == supervisor->pid && !goes_up))
        return;
    size_t kept = 0;
    PW_EACH (earlier, received)
        if (earlier->si_signo != number || number >= SIGRTMIN ||
            is_for_parent(supervisor, earlier) != goes_up)
            received->items[kept++] = *earlier;
    received->count = kept;
    pw_array_push(received, *info);
}

/* Returns whether there were any. */
static bool take_pending(pw_supervisor *supervisor, signal_list *received)
{
    sigset_t passed = passed_set();
    siginfo_t info;
    bool took_any = false;
    for (; sigtimedwait(&passed, &info, &(struct timespec){0}) > 0; took_any = true)
        note_signal(supervisor, &info, received);
    return took_any;
}

static void send_to(int pid, const siginfo_t *info)
{
    if (info->si_code == SI_QUEUE)
        sigqueue(pid, info->si_signo, info->si_value);
    else
        kill(pid, info->si_signo);
}

static void pass_on(pw_supervisor *supervisor, const siginfo_t *first)
{
    signal_list received = {0};
    unsigned shared[NSIG] = {0};
    note_signal(supervisor, first, &received);
    nanosleep(&SENDER_PATIENCE, NULL);
    /* A signal to the group may arrive between these steps, so they go on until both agree. */
    int attempts = 0;
    do {
        pw_witness_ask(&supervisor->witness, shared);
    } while (take_pending(supervisor, &received) && ++attempts < MOST_ATTEMPTS);
    bool in_our_group = getpgid(supervisor->pid) == getpgrp();
    PW_EACH (info, &received)
        if (in_our_group && shared[info->si_signo] > 0)
            shared[info->si_signo]--;
        else if (!is_for_parent(supervisor, info))
            send_to(supervisor->pid, info);
        else if (getppid() > 1)
            send_to(getppid(), info);
    pw_array_free(&received);
}

/* Only a shell needs to know, and meanwhile the program's children would go unsampled. */
static void stop_with_program(pw_supervisor *supervisor)
{
    sigset_t pending;
    sigpending(&pending);
    if ((supervisor->was_told_to_stop || pw_has_terminal()) && !sigismember(&pending, SIGCONT) &&
        pw_stop_with_child(supervisor->pid))
        supervisor->was_told_to_stop = false;
}

/* Leaves the program a zombie, whose CPU time the collector can still read. */
static void wait_for_child(pw_supervisor *supervisor)
{
    sigset_t set = passed_set();
    for (;;) {
        siginfo_t info = {0};
        if (waitid(P_PID, (id_t)supervisor->pid, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT) !=
            0)
            return;
        if (info.si_pid != 0 && info.si_code == CLD_STOPPED)
            stop_with_program(supervisor);
        else if (info.si_pid != 0)
            return;
        if (sigwaitinfo(&set, &info) > 0 && !is_about_recorder(&info))
            pass_on(supervisor, &info);
    }
}

static void update_usage(pw_supervisor *supervisor, const pw_usage *first)
{
    pw_usage now = pw_usage_of_running(supervisor->pid);
    if (now.is_known)
        supervisor->usage = pw_usage_between(first, &now);
}

/* A process's counts go with it, so they are read now and then. */
static void wait_while_attached(pw_supervisor *supervisor)
{
    sigset_t set = ending_set();
    pw_usage first = pw_usage_of_running(supervisor->pid);
    unsigned polls = 0;
    while ((uint64_t)pw_now_ns() < supervisor->window_end_ns &&
           pw_process_is_running(supervisor->pid) && sigtimedwait(&set, NULL, &ATTACHED_POLL) < 0)
        if (++polls % POLLS_A_USAGE == 0)
            update_usage(supervisor, &first);
    update_usage(supervisor, &first);
}

/* The kernel keeps this figure until the process is reaped. */
static int64_t time_queued_ns(int pid)
{
    char *text = pw_system_text("/proc/%d/schedstat", pid);
    const char *second = text ? strchr(text, ' ') : NULL;
    int64_t queued_ns = second ? strtoll(second, NULL, 10) : 0;
    free(text);
    return queued_ns;
}

static void *supervise(void *argument)
{
    pw_supervisor *supervisor = argument;
    if (supervisor->is_child)
        wait_for_child(supervisor);
    else
        wait_while_attached(supervisor);
    supervisor->end_ns = pw_now_ns();
    if (supervisor->is_child)
        supervisor->queued_ns = time_queued_ns(supervisor->pid);
    pw_collector_stop(supervisor->collector);
    return NULL;
}

bool pw_supervisor_start(pw_supervisor *supervisor, pw_error *error)
{
    errno = pthread_create(&supervisor->thread, NULL, supervise, supervisor);
    supervisor->started = errno == 0;
    return supervisor->started || pw_fail_errno(error, "cannot start a thread");
}

void pw_supervisor_join(pw_supervisor *supervisor)
{
    if (supervisor->started)
        pthread_join(supervisor->thread, NULL);
    if (supervisor->started && supervisor->is_child)
        supervisor->usage = pw_usage_by_reaping(supervisor->pid, &supervisor->wait_status);
    supervisor->started = false;
    pw_witness_stop(&supervisor->witness);
}
