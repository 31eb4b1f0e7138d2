/* Wraps the functions that install signal handlers. The program sees what it installed, while the
 * kernel has the agent's handler for the sample signal and a relay for each with SA_ONSTACK.
 * If there is work to do at the exit, the relay also stands in for some fatal default actions. */
#include "inject/agent/signals/signals.h"

/* Each member is read and written whole. They guard no other data. */
static struct {
    _Atomic(pw_signal_handler *) handler;
    _Atomic pw_signal_mask mask;
    _Atomic unsigned flags;
} program_actions[NSIG];

/* The handlers that the program wanted the sample signal blocked in. They are sampled anyway. */
static _Atomic bool asked_to_mask[NSIG];

#define ENDING_SIGNALS (PW_SIGNAL_BIT(SIGHUP) | PW_SIGNAL_BIT(SIGINT) | PW_SIGNAL_BIT(SIGTERM))

static _Atomic bool watches_endings; /* guards no other data */

pw_signal_action pw_program_action(int number)
{
    return (pw_signal_action){program_actions[number].handler, program_actions[number].mask,
                              program_actions[number].flags};
}

void pw_set_program_action(int number, pw_signal_action action)
{
    program_actions[number].mask = action.mask;
    program_actions[number].flags = action.flags;
    program_actions[number].handler = action.handler;
}

static pw_signal_action from_libc(const struct sigaction *action)
{
    return (pw_signal_action){action->sa_sigaction, *pw_mask_in(&action->sa_mask),
                              (unsigned)action->sa_flags};
}

static struct sigaction to_libc(pw_signal_action action)
{
    struct sigaction result = {.sa_sigaction = action.handler, .sa_flags = (int)action.flags};
    *pw_mask_in(&result.sa_mask) = action.mask;
    return result;
}

static bool is_watched_ending(int number, const struct sigaction *action)
{
    return watches_endings && action->sa_handler == SIG_DFL &&
           (PW_SIGNAL_BIT(number) & ENDING_SIGNALS) != 0;
}

/* The signal is unblocked here, because the mask that a return would restore may block it. */
static void end_by_signal(int number)
{
    pw_agent_end_abruptly();
    sigset_t only = {0};
    *pw_mask_in(&only) = PW_SIGNAL_BIT(number);
    PW_AGENT_NEXT(sigaction)(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    PW_AGENT_NEXT(pthread_sigmask)(SIG_UNBLOCK, &only, NULL);
    raise(number);
}

static void relay(int number, siginfo_t *info, void *context)
{
    pw_signal_action action = pw_program_action(number);
    if (!pw_is_function(action.handler)) {
        end_by_signal(number);
        return;
    }
    /* Another handler may call it as a function, as ThreadSanitizer's does. */
    if (context != __builtin_dwarf_cfa()) {
        action.handler(number, info, context);
        return;
    }
    /* The kernel's copy of a handler's stack will not lead back to the thread's own. */
    if (pw_this_thread != NULL && pw_this_thread->program_stack.ss_size != 0 &&
        pw_has_room_for_sample(context))
        pw_sampler_take_over(pw_this_thread);
    action.mask &= ~PW_SAMPLE_SIGNAL_BIT;
    pw_deliver(action, info, context);
}

static void replace_sample_action(const struct sigaction *action, struct sigaction *old)
{
    pw_signal_action previous = pw_program_action(PW_SAMPLE_SIGNAL);
    if (action != NULL && !pw_agent_is_borrowed()) {
        pw_set_program_action(PW_SAMPLE_SIGNAL, from_libc(action));
        pw_install_sample_handler(NULL);
        /* Where nothing else can sample, the agent waits to see whether the signal ever comes. */
        if (pw_is_function(action->sa_sigaction) && pw_agent_can_be_replaced())
            pw_give_up_sample_signal();
    }
    if (old != NULL)
        *old = to_libc(previous);
}

/* Keeps what the program asks for, and returns what the kernel is to have. */
static struct sigaction translate(int number, const struct sigaction *action)
{
    struct sigaction real = *action;
    if (pw_agent_is_borrowed())
        return real;
    asked_to_mask[number] = (*pw_mask_in(&action->sa_mask) & PW_SAMPLE_SIGNAL_BIT) != 0;
    *pw_mask_in(&real.sa_mask) &= ~PW_SAMPLE_SIGNAL_BIT;
    bool needs_stack = (action->sa_flags & SA_ONSTACK) != 0 &&
                       pw_is_function(action->sa_sigaction) && action->sa_sigaction != relay;
    if (needs_stack || is_watched_ending(number, action)) {
        pw_set_program_action(number, from_libc(action));
        real.sa_sigaction = relay;
        real.sa_flags |= SA_SIGINFO;
        *pw_mask_in(&real.sa_mask) = UINT64_MAX; /* no other handler may start on its stack */
    }
    return real;
}

PW_AGENT_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (!pw_agent.has_signal || number <= 0 || number >= NSIG)
        return PW_AGENT_NEXT(sigaction)(number, action, old);
    if (number == PW_SAMPLE_SIGNAL) {
        replace_sample_action(action, old);
        return 0;
    }
    pw_signal_action relayed = pw_program_action(number);
    bool had_asked = asked_to_mask[number];
    struct sigaction real = action != NULL ? translate(number, action) : (struct sigaction){0};
    if (PW_AGENT_NEXT(sigaction)(number, action != NULL ? &real : NULL, old) != 0)
        return -1;
    if (old != NULL && old->sa_sigaction == relay)
        *old = to_libc(relayed);
    else if (old != NULL && had_asked)
        *pw_mask_in(&old->sa_mask) |= PW_SAMPLE_SIGNAL_BIT;
    return 0;
}

/* Installing the default action again puts the relay in its place. */
static void watch_if_default(int number)
{
    struct sigaction present;
    if (sigaction(number, NULL, &present) == 0 && is_watched_ending(number, &present))
        sigaction(number, &present, NULL);
}

/* The first process of a container is not ended by signals that it has no handler for. */
void pw_signals_watch_endings(void)
{
    if (!pw_agent.has_signal || !pw_gate_enter())
        return;
    watches_endings = getpid() != 1;
    pw_gate_leave();
    for (int number = SIGHUP; number <= SIGTERM; number++)
        watch_if_default(number);
}

static sighandler_t replace_handler(sighandler_t (*next)(int, sighandler_t), int number,
                                    sighandler_t handler, unsigned flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags};
    if (pw_agent.has_signal && number == PW_SAMPLE_SIGNAL)
        replace_sample_action(&action, &action);
    else
        action.sa_handler = next(number, handler);
    if (action.sa_sigaction == relay)
        action.sa_sigaction = pw_program_action(number).handler;
    if (watches_endings && handler == SIG_DFL)
        watch_if_default(number);
    return action.sa_handler;
}

PW_AGENT_EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    return replace_handler(PW_AGENT_NEXT(signal), number, handler, SA_RESTART);
}

/* What signal() means in a program that is compiled as strict ISO C. */
PW_AGENT_EXPORT sighandler_t iso_signal(int number, sighandler_t handler) __asm__("__sysv_signal");

sighandler_t iso_signal(int number, sighandler_t handler)
{
    return replace_handler(PW_AGENT_NEXT(sysv_signal), number, handler, SA_RESETHAND | SA_NODEFER);
}
