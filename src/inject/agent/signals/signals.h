/* Lets samples arrive as signals without the program noticing.
 *
 * The kernel's alternate stack of each thread is always the agent's, so a sample writes to no
 * memory of the program's. The alternate stack that the program sets is only remembered. A signal
 * for one of its handlers arrives on the agent's stack, and is moved to where the kernel would have
 * put it.
 */
#pragma once

#include "inject/agent/agent.h"

/* A set of signals as the kernel has it, which is the first word of a sigset_t. */
typedef uint64_t pw_signal_mask;

#define PW_SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))
#define PW_SAMPLE_SIGNAL_BIT PW_SIGNAL_BIT(PW_SAMPLE_SIGNAL)

static inline pw_signal_mask *pw_mask_in(const sigset_t *set)
{
    return (pw_signal_mask *)set->__val;
}

typedef void pw_signal_handler(int number, siginfo_t *info, void *context);

/* What the program asked for. */
typedef struct pw_signal_action {
    pw_signal_handler *handler;
    pw_signal_mask mask;
    unsigned flags;
} pw_signal_action;

static inline bool pw_is_function(pw_signal_handler *handler)
{
    struct sigaction action = {.sa_sigaction = handler};
    return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

/* actions.c. They are kept for the sample signal, and for each signal that has the relay. */
pw_signal_action pw_program_action(int number);
void pw_set_program_action(int number, pw_signal_action action);

/* sample_signal.c */
bool pw_install_sample_handler(struct sigaction *old);
/* For a program with its own use for the signal. Two that are pending merge into one, so a sample
 * could swallow one of the program's, and Go's scheduler would then wait for ever. */
void pw_give_up_sample_signal(void);

/* alternate_stack.c */
void pw_alternate_stack_begin(pw_agent_thread *thread);
void pw_alternate_stack_end(pw_agent_thread *thread);
/* False on a small stack that the program gave to the kernel behind the agent's back. */
bool pw_has_room_for_sample(const ucontext_t *context);
/* For a handler that the kernel called with all signals blocked. The program's handler runs now,
 * or as soon as that one returns. */
void pw_deliver(pw_signal_action action, siginfo_t *info, ucontext_t *context);

/* sleeps.c. If the signal cut a sleep short, sleeps on, and gives the program that result. */
void pw_resume_sleep(ucontext_t *context);

/* x86_64.c */
uint64_t pw_interrupted_stack_pointer(const ucontext_t *context);
/* The first address below what the interrupted code may be using. */
uint64_t pw_interrupted_stack_top(const ucontext_t *context);

/* Copies the kernel's frame to just below `top`, and changes `context` so that returning from it
 * enters `handler` there, as the kernel would. False if the frame would reach below `bottom`. */
bool pw_move_signal_frame(ucontext_t *context, siginfo_t *info, pw_signal_handler *handler,
                          uint64_t bottom, uint64_t top);

typedef struct pw_system_call {
    long number;
    long arguments[6];
} pw_system_call;

/* For a signal that follows a system call: where that returns to, and its number or -1. */
uint64_t pw_call_return_address(const ucontext_t *context);
long pw_finished_call_number(const ucontext_t *context);

/* The system call that has just failed with EINTR, if the code before it shows its number. */
bool pw_interrupted_call(const ucontext_t *context, pw_system_call *call);
void pw_set_call_result(ucontext_t *context, long result);
