/* Keeps the sample signal handled and unblocked, while the program sees the masks that it set, and
 * still gets that signal when others send it. */
#include "inject/agent/signals/signals.h"

#include <errno.h>
#include <sys/syscall.h>

/* No thread can block these. glibc keeps the last two for itself. */
#define NEVER_BLOCKED                                                                              \
    (PW_SIGNAL_BIT(SIGKILL) | PW_SIGNAL_BIT(SIGSTOP) | PW_SIGNAL_BIT(32) | PW_SIGNAL_BIT(33))

/* libc's own entry, which sanitizers leave alone: they would put the handler off until later. */
int libc_sigaction(int number, const struct sigaction *action,
                   struct sigaction *old) __asm__("__sigaction");

/* Returns the mask as it was. */
static pw_signal_mask change_real_mask(int how)
{
    pw_signal_mask old = 0;
    syscall(SYS_rt_sigprocmask, how, &(pw_signal_mask){PW_SAMPLE_SIGNAL_BIT}, &old, sizeof old);
    return old;
}

/* A mask also changes unseen, in siglongjmp() or by a raw system call. That has happened if a
 * signal that was blocked together with the sample signal no longer is. */
static bool seems_blocked(pw_signal_mask shown_mask, pw_signal_mask real_mask)
{
    pw_signal_mask others = real_mask & ~PW_SAMPLE_SIGNAL_BIT;
    return (shown_mask & ~others & ~NEVER_BLOCKED) == PW_SAMPLE_SIGNAL_BIT;
}

void pw_give_up_sample_signal(void)
{
    if (!pw_agent.stood_down && pw_gate_enter()) {
        pw_agent_stand_down();
        /* A sample that came meanwhile would swallow the program's next signal. */
        if (pw_this_thread != NULL)
            pw_source_discard_pending(pw_this_thread);
        pw_gate_leave();
    }
}

/* The program blocks the signal and someone sends it, so it must stay pending for sigwait() or a
 * signalfd to find. Samples must not be found there too, so the agent takes no more.
 * If this interrupts a handler, that handler's return unblocks the signal and brings it back here.
 */
static bool return_to_kernel(siginfo_t *info, ucontext_t *context)
{
    if (!pw_gate_enter())
        return false;
    pw_agent_stand_down();
    pw_source_discard_pending(pw_this_thread);
    *pw_mask_in(&context->uc_sigmask) |= PW_SAMPLE_SIGNAL_BIT;
    pid_t pid = getpid();
    if (info->si_code == SI_TKILL)
        syscall(SYS_rt_tgsigqueueinfo, pid, gettid(), PW_SAMPLE_SIGNAL, info);
    else if (syscall(SYS_rt_sigqueueinfo, pid, PW_SAMPLE_SIGNAL, info) != 0)
        kill(pid, PW_SAMPLE_SIGNAL);
    pw_gate_leave();
    return true;
}

static void pass_to_program(siginfo_t *info, ucontext_t *context)
{
    pw_signal_action action = pw_program_action(PW_SAMPLE_SIGNAL);
    int saved_errno = errno;
    bool is_blocked = pw_this_thread != NULL &&
                      seems_blocked(pw_this_thread->shown_mask, *pw_mask_in(&context->uc_sigmask));
    if ((is_blocked && return_to_kernel(info, context)) || !pw_is_function(action.handler)) {
        /* At a tick, one thread could take the next such signal from another that it had woken,
         * which would then have no handler to go on with its sleep. */
        if (pw_gate_enter()) {
            if (pw_agent_is_own_process())
                pw_source_stop_ticks();
            pw_gate_leave();
        }
        pw_resume_sleep(context);
        errno = saved_errno;
        return;
    }
    pw_give_up_sample_signal();
    if ((action.flags & SA_RESETHAND) != 0)
        pw_set_program_action(PW_SAMPLE_SIGNAL, (pw_signal_action){0});
    pw_deliver(action, info, context);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)number;
    if (!pw_source_sent(info)) {
        pass_to_program(info, context);
    } else if (pw_has_room_for_sample(context)) {
        int saved_errno = errno;
        /* A debugger has attached, which may stop at every signal. The id guards no data. */
        if (pw_agent.channel.shared->traced_pid == pw_agent.owner.pid && pw_agent_can_be_replaced())
            pw_give_up_sample_signal();
        pw_sampler_take(context, info->si_code == SI_TIMER);
        errno = saved_errno;
    }
}

bool pw_install_sample_handler(struct sigaction *old)
{
    pw_signal_action theirs = pw_program_action(PW_SAMPLE_SIGNAL);
    bool restarts = !pw_is_function(theirs.handler) || (theirs.flags & SA_RESTART) != 0;
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | (restarts ? SA_RESTART : 0)};
    /* All else is blocked, so that nothing can jump out of a half-written sample. That includes
     * the signal that cancels threads, which sigfillset() would leave out. */
    *pw_mask_in(&action.sa_mask) = UINT64_MAX;
    return libc_sigaction(PW_SAMPLE_SIGNAL, &action, old) == 0;
}

bool pw_signals_start(void)
{
    struct sigaction inherited;
    if (!pw_install_sample_handler(&inherited))
        return false;
    pw_set_program_action(PW_SAMPLE_SIGNAL, (pw_signal_action){.handler = inherited.sa_sigaction});
    return true;
}

void pw_signals_begin_thread(pw_agent_thread *thread)
{
    pw_alternate_stack_begin(thread);
    pw_signal_mask inherited = change_real_mask(SIG_UNBLOCK);
    if ((inherited & PW_SAMPLE_SIGNAL_BIT) != 0)
        thread->shown_mask = inherited;
}

void pw_signals_end_thread(pw_agent_thread *thread)
{
    pw_alternate_stack_end(thread);
}

void pw_signals_show_mask(bool show)
{
    if (pw_this_thread == NULL || pw_this_thread->shown_mask == 0 || !pw_gate_enter())
        return;
    if (pw_agent_is_own_process() && (show || !pw_agent.stood_down))
        change_real_mask(show ? SIG_BLOCK : SIG_UNBLOCK);
    pw_gate_leave();
}

void pw_signals_stop_hiding_mask(void)
{
    if (pw_this_thread != NULL && pw_this_thread->shown_mask != 0)
        pthread_sigmask(SIG_BLOCK, NULL, NULL);
}

static pw_signal_mask apply(int how, pw_signal_mask mask, pw_signal_mask change)
{
    return how == SIG_SETMASK ? change : how == SIG_BLOCK ? mask | change : mask & ~change;
}

static void set_shown_mask(pw_agent_thread *thread, pw_signal_mask shown)
{
    if (shown != thread->shown_mask && !pw_agent_is_borrowed())
        thread->shown_mask = shown;
}

/* Once no more samples come, the real mask is the program's again. But a signal frame or a jump
 * buffer may still hold a mask from before, so the shown one is kept until the program lifts it. */
PW_AGENT_EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    pw_agent_thread *thread = pw_this_thread;
    bool hides = pw_agent.has_signal && !pw_agent.stood_down;
    if (thread == NULL || (!hides && thread->shown_mask == 0))
        return PW_AGENT_NEXT(pthread_sigmask)(how, set, old);
    pw_signal_mask change = set != NULL ? *pw_mask_in(set) : 0;
    sigset_t real = {0};
    sigset_t before = {0};
    *pw_mask_in(&real) = hides && how != SIG_UNBLOCK ? change & ~PW_SAMPLE_SIGNAL_BIT : change;
    /* A pending signal arrives within the call that unblocks it. */
    pw_signal_mask shown = thread->shown_mask;
    if (set != NULL && (apply(how, shown, change) & PW_SAMPLE_SIGNAL_BIT) == 0)
        set_shown_mask(thread, 0);
    int result = PW_AGENT_NEXT(pthread_sigmask)(how, set != NULL ? &real : NULL, &before);
    if (result != 0)
        return result;
    bool was_shown = seems_blocked(shown, *pw_mask_in(&before));
    if (old != NULL)
        *pw_mask_in(old) = *pw_mask_in(&before) | (was_shown ? PW_SAMPLE_SIGNAL_BIT : 0);
    shown = was_shown ? shown : 0;
    shown = set != NULL ? apply(how, shown, change) : shown;
    shown = (shown & PW_SAMPLE_SIGNAL_BIT) != 0 ? shown : 0;
    /* The program has just made this very system call, so it needs no gate. */
    if (!hides && shown != 0 && (*pw_mask_in(&before) & PW_SAMPLE_SIGNAL_BIT) == 0)
        change_real_mask(SIG_BLOCK);
    set_shown_mask(thread, shown);
    return 0;
}

PW_AGENT_EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    if (!pw_agent.has_signal) /* an older glibc may have no pthread_sigmask() */
        return PW_AGENT_NEXT(sigprocmask)(how, set, old);
    int result = pthread_sigmask(how, set, old);
    if (result != 0) {
        errno = result;
        return -1;
    }
    return 0;
}
