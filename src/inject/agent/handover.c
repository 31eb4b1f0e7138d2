/* Has the recorder sample from outside what the agent cannot. The recorder would find such threads
 * by itself within a few rounds; asking first gets them sampled from their start. */
#include "inject/agent/agent.h"

#include <errno.h>
#include <sched.h>
#include <stdarg.h>
#include <unistd.h>

static bool is_followed_already(const pw_channel_settings *settings, pw_handover_scope scope)
{
    if (scope == PW_HANDOVER_THREAD && pw_this_thread != NULL && pw_this_thread->is_on_call)
        return true;
    return settings->sampler == PW_SAMPLER_NONE ||
           (scope == PW_HANDOVER_EXEC && settings->outside_leads);
}

void pw_agent_hand_over(pw_handover_scope scope)
{
    pw_channel_shared *shared = pw_agent.channel.shared;
    if (!pw_agent.attached || shared->stopped || is_followed_already(&shared->settings, scope) ||
        !pw_gate_enter())
        return;
    int saved_errno = errno;
    pw_handover_ask(&shared->desk, (pw_handover_request){gettid(), scope});
    errno = saved_errno;
    pw_gate_leave();
}

/* libc starts the threads for such a timer without pthread_create(). */
PW_AGENT_EXPORT int timer_create(clockid_t clock, struct sigevent *event, timer_t *timer)
{
    if (event != NULL && event->sigev_notify == SIGEV_THREAD)
        pw_agent_hand_over(PW_HANDOVER_THREAD);
    return PW_AGENT_NEXT(timer_create)(clock, event, timer);
}

PW_AGENT_EXPORT pid_t _Fork(void) /* NOLINT(bugprone-reserved-identifier) */
{
    pid_t child = PW_AGENT_NEXT(_Fork)();
    if (child == 0)
        pw_agent_notice_raw_fork();
    return child;
}

typedef struct clone_start {
    int (*start)(void *);
    void *argument;
} clone_start;

/* `data` lies in the child's copy of its parent's stack. */
static int run_forked_clone(void *data)
{
    const clone_start *child = data;
    pw_agent_notice_raw_fork();
    return child->start(child->argument);
}

PW_AGENT_EXPORT int clone(int (*start)(void *), void *stack, int flags, void *argument, ...)
{
    va_list rest;
    va_start(rest, argument);
    pid_t *parent_tid = va_arg(rest, pid_t *);
    void *thread_pointer = va_arg(rest, void *);
    pid_t *child_tid = va_arg(rest, pid_t *);
    va_end(rest);
    if ((flags & CLONE_VFORK) == 0)
        pw_agent_hand_over(PW_HANDOVER_THREAD);
    clone_start child = {start, argument};
    bool forks = start != NULL && (flags & (CLONE_VM | CLONE_SETTLS)) == 0;
    return PW_AGENT_NEXT(clone)(forks ? run_forked_clone : start, stack, flags,
                                forks ? &child : argument, parent_tid, thread_pointer, child_tid);
}
