/* Gives each thread the agent's alternate stack, and plays the kernel's part for the program's. */
#include "inject/agent/signals/signals.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* Two constants of the kernel's that glibc does not define. */
#define DISARMS_ITSELF INT32_MIN /* SS_AUTODISARM */
#define SMALLEST_STACK_BYTES 2048

enum {
    /* Handlers that are installed behind libc's back, as sanitizers do, run on it too. */
    ALTERNATE_STACK_BYTES = 256 * 1024,
    SAMPLE_STACK_BYTES = 8 * 1024,
};

static const stack_t no_stack = {.ss_flags = SS_DISABLE};

static int set_real_stack(const stack_t *stack, stack_t *old)
{
    return (int)syscall(SYS_sigaltstack, stack, old);
}

static bool holds(const stack_t *stack, uint64_t address)
{
    return address - (uintptr_t)stack->ss_sp - 1 < stack->ss_size;
}

static bool is_running_on(const stack_t *stack, uint64_t stack_pointer)
{
    return (stack->ss_flags & DISARMS_ITSELF) == 0 && holds(stack, stack_pointer);
}

void pw_alternate_stack_begin(pw_agent_thread *thread)
{
    if (thread->has_alternate_stack) /* from before a fork */
        return;
    if (thread->alternate_stack.ss_sp == NULL) {
        uint8_t *pages = pw_agent_map_lasting(PW_PAGE_BYTES + ALTERNATE_STACK_BYTES);
        if (pages == NULL)
            return;
        mprotect(pages, PW_PAGE_BYTES, PROT_NONE);
        thread->alternate_stack =
            (stack_t){.ss_sp = pages + PW_PAGE_BYTES, .ss_size = ALTERNATE_STACK_BYTES};
    }
    thread->has_alternate_stack =
        set_real_stack(&thread->alternate_stack, &thread->program_stack) == 0;
}

void pw_alternate_stack_end(pw_agent_thread *thread)
{
    if (thread->has_alternate_stack)
        set_real_stack(&thread->program_stack, NULL);
}

bool pw_has_room_for_sample(const ucontext_t *context)
{
    return (uintptr_t)context - (uintptr_t)context->uc_stack.ss_sp >= SAMPLE_STACK_BYTES;
}

/* The kernel's reason to refuse `stack`, or 0. */
static int check_stack(const stack_t *stack, bool is_on_present_one)
{
    int mode = stack->ss_flags & ~DISARMS_ITSELF;
    if (is_on_present_one)
        return EPERM;
    if (mode != 0 && mode != SS_ONSTACK && mode != SS_DISABLE)
        return EINVAL;
    return mode != SS_DISABLE && stack->ss_size < SMALLEST_STACK_BYTES ? ENOMEM : 0;
}

PW_AGENT_EXPORT int sigaltstack(const stack_t *stack, stack_t *old)
{
    pw_agent_thread *thread = pw_this_thread;
    if (thread == NULL || !thread->has_alternate_stack || pw_agent_is_borrowed())
        return set_real_stack(stack, old);
    stack_t present = thread->program_stack;
    bool is_on_it = is_running_on(&present, (uintptr_t)__builtin_frame_address(0));
    int refusal = stack != NULL ? check_stack(stack, is_on_it) : 0;
    if (refusal != 0) {
        errno = refusal;
        return -1;
    }
    if (stack != NULL) {
        stack_t wanted = (stack->ss_flags & SS_DISABLE) != 0 ? no_stack : *stack;
        /* A signal in between finds no stack, and never half of one. */
        volatile stack_t *kept = &thread->program_stack;
        kept->ss_size = 0;
        kept->ss_sp = wanted.ss_sp;
        kept->ss_flags = wanted.ss_flags & ~SS_ONSTACK;
        kept->ss_size = wanted.ss_size;
    }
    present.ss_flags |= is_on_it ? SS_ONSTACK : 0;
    if (old != NULL)
        *old = present;
    return 0;
}

static void run_disarmed(int number, siginfo_t *info, void *context)
{
    pw_agent_thread *thread = pw_this_thread;
    stack_t stack = thread->program_stack;
    thread->program_stack = no_stack;
    pw_program_action(number).handler(number, info, context);
    thread->program_stack = stack;
}

static bool move_to_program_stack(const pw_agent_thread *thread, pw_signal_action action,
                                  siginfo_t *info, ucontext_t *context)
{
    const stack_t *stack = &thread->program_stack;
    uint64_t interrupted = pw_interrupted_stack_pointer(context);
    uint64_t below = pw_interrupted_stack_top(context);
    uint64_t bottom = (uintptr_t)stack->ss_sp;
    if (is_running_on(stack, interrupted))
        return pw_move_signal_frame(context, info, action.handler, bottom, below);
    bool wants_stack = (action.flags & SA_ONSTACK) != 0;
    if (wants_stack && stack->ss_size != 0) {
        bool disarms = (stack->ss_flags & DISARMS_ITSELF) != 0;
        return pw_move_signal_frame(context, info, disarms ? run_disarmed : action.handler, bottom,
                                    bottom + stack->ss_size);
    }
    /* A runtime with stacks of its own, such as Go in a library, asks the kernel directly. It has
     * then found the agent's alternate stack, and relies on it. */
    bool is_on_thread_stack = interrupted >= thread->stack_low && interrupted < thread->stack_high;
    return (is_on_thread_stack || !wants_stack) &&
           pw_move_signal_frame(context, info, action.handler, 0, below);
}

void pw_deliver(pw_signal_action action, siginfo_t *info, ucontext_t *context)
{
    const pw_agent_thread *thread = pw_this_thread;
    pw_signal_mask mask = *pw_mask_in(&context->uc_sigmask) | action.mask;
    mask |= (action.flags & SA_NODEFER) == 0 ? PW_SIGNAL_BIT(info->si_signo) : 0;
    bool has_changed_stack =
        thread != NULL && holds(&thread->alternate_stack, (uintptr_t)context) &&
        !holds(&thread->alternate_stack, pw_interrupted_stack_pointer(context));
    if (has_changed_stack && move_to_program_stack(thread, action, info, context)) {
        *pw_mask_in(&context->uc_sigmask) = mask;
        return;
    }
    if (pw_gate_enter()) {
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
        pw_gate_leave();
    }
    action.handler(info->si_signo, info, context);
}
