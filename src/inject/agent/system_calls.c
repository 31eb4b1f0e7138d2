/* Wraps libc's general ways into the kernel, for the few calls that the agent must know of.
 * They are variadic, and the ABI passes their arguments as it does these. */
#include "inject/agent/signals/signals.h"

#include <errno.h>
#include <linux/sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

PW_AGENT_THREAD_LOCAL long pw_last_general_call;

int pw_wrap_prctl(int option, long second, long third, long fourth, long fifth)
{
    pw_gate_watch_call(SYS_prctl, option, second, third);
    int result = PW_AGENT_NEXT(prctl)(option, second, third, fourth, fifth);
    if (result == 0)
        pw_gate_note_success(SYS_prctl, option, second, third);
    return result;
}

/* A traced process stops at each signal. If it asks only to keep debuggers off, its parent will not
 * let it go on. */
static void watch_tracing(long request)
{
    if ((int)request == PTRACE_TRACEME && pw_agent_is_own_process())
        pw_give_up_sample_signal();
}

PW_AGENT_EXPORT long wrap_ptrace(int request, pid_t pid, void *address,
                                 void *data) __asm__("ptrace");

long wrap_ptrace(int request, pid_t pid, void *address, void *data)
{
    watch_tracing(request);
    return PW_AGENT_NEXT(ptrace)(request, pid, address, data);
}

/* A program may pass a bad address, and expects an error for it. This is not inlined, since its
 * variables would keep the wrapper from ending with a tail call. */
static __attribute__((noinline)) bool asks_for_fork(uint64_t address)
{
    int saved_errno = errno;
    struct clone_args request;
    bool is_read = pw_local_read(&(pw_local_space){0}, address, &request, CLONE_ARGS_SIZE_VER0);
    errno = saved_errno;
    return is_read && (request.flags & CLONE_VM) == 0 && request.stack == 0;
}

/* Whether the call returns twice, each time on a stack of its own like the caller's. */
static bool is_plain_fork(long number, long first, long second)
{
    if (number == SYS_clone3)
        return pw_agent.has_event_writers && asks_for_fork((uint64_t)first);
    return number == SYS_fork || (number == SYS_clone && (first & CLONE_VM) == 0 && second == 0);
}

long pw_wrap_syscall(long number, long first, long second, long third, long fourth, long fifth,
                     long sixth)
{
    if (number == SYS_mlockall)
        return mlockall((int)first);
    /* Until the agent has started, its own calls come here too. */
    if (number == SYS_sigaltstack && pw_agent.has_signal)
        return sigaltstack(pw_memory_at((uint64_t)first),
                           (stack_t *)pw_memory_at((uint64_t)second));
    if (number == SYS_fork || number == SYS_clone || number == SYS_clone3)
        pw_agent_hand_over(PW_HANDOVER_THREAD);
    if (number == SYS_ptrace)
        watch_tracing(first);
    pw_gate_watch_call(number, first, second, third);
    pw_last_general_call = number;
    bool forks = is_plain_fork(number, first, second);
    if (!forks && number != SYS_prctl && number != SYS_seccomp) /* a tail call, as vfork needs */
        return PW_AGENT_NEXT(syscall)(number, first, second, third, fourth, fifth, sixth);
    long result = PW_AGENT_NEXT(syscall)(number, first, second, third, fourth, fifth, sixth);
    if (result == 0 && forks)
        pw_agent_notice_raw_fork();
    else if (result == 0)
        pw_gate_note_success(number, first, second, third);
    return result;
}

PW_AGENT_EXPORT __typeof__(pw_wrap_prctl) exported_prctl __asm__("prctl")
    __attribute__((alias("pw_wrap_prctl")));
PW_AGENT_EXPORT __typeof__(pw_wrap_syscall) exported_syscall __asm__("syscall")
    __attribute__((alias("pw_wrap_syscall")));
