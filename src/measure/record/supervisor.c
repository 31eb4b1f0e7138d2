/* Waits for a child while relaying its signals, or watches a process that was attached to. */
#include "measure/record/supervisor.h"

#include <errno.h>
#include <unistd.h>

#include "base/files/files.h"
#include "base/system/clock.h"
#include "measure/record/procfs.h"

#define ATTACHED_POLL ((struct timespec){0, 10L * 1000 * 1000})

enum {
    POLLS_A_USAGE = 10
};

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

void pw_supervisor_take_signals(bool is_child, pw_signal_state *original)
{
    if (is_child) {
        pw_relay_take_signals(original);
        return;
    }
    sigset_t set = ending_set();
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

/* Leaves the program a zombie, whose CPU time the collector can still read. */
static void wait_for_child(pw_supervisor *supervisor)
{
    while (!pw_child_has_ended(supervisor->pid)) {
        pw_relay_stop_with_program(&supervisor->relay, NULL);
        pw_relay_pass_on(&supervisor->relay, NULL);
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

static void *supervise(void *argument)
{
    pw_supervisor *supervisor = argument;
    if (supervisor->is_child)
        wait_for_child(supervisor);
    else
        wait_while_attached(supervisor);
    supervisor->end_ns = pw_now_ns();
    if (supervisor->is_child)
        supervisor->queued_ns =
            (int64_t)pw_read_schedule_totals(supervisor->pid, supervisor->pid).queued_ns;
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
    pw_relay_end(&supervisor->relay);
}
