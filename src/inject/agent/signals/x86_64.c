/* Signal frames and system calls as Linux has them on x86-64. */
#include "inject/agent/signals/signals.h"

#include <errno.h>
#include <sys/syscall.h>

enum {
    RED_ZONE_BYTES = 128,
    FLOAT_STATE_ALIGNMENT = 64,
    FLAGS_CLEARED_FOR_HANDLERS = 0x100 | 0x400 | 0x10000, /* trap, direction and resume */
    SYSTEM_CALL_BYTES = 2,
    LOAD_NUMBER_BYTES = 5, /* mov $NUMBER, %eax */
    LOAD_NUMBER_OPCODE = 0xb8,
    MOST_BYTES_AFTER_LOAD = 24,
    MOST_SYSTEM_CALLS = 1024,
};

uint64_t pw_interrupted_stack_pointer(const ucontext_t *context)
{
    return (uint64_t)context->uc_mcontext.gregs[REG_RSP];
}

uint64_t pw_interrupted_stack_top(const ucontext_t *context)
{
    return pw_interrupted_stack_pointer(context) - RED_ZONE_BYTES;
}

static size_t float_state_bytes(const struct _libc_fpstate *state)
{
    const struct _fpx_sw_bytes *notes = (const struct _fpx_sw_bytes *)(state + 1) - 1;
    return notes->magic1 == FP_XSTATE_MAGIC1 ? notes->extended_size : sizeof *state;
}

/* From the bottom, the frame holds a return address, the context, the siginfo_t and the state of
 * the floating-point unit. */
bool pw_move_signal_frame(ucontext_t *context, siginfo_t *info, pw_signal_handler *handler,
                          uint64_t bottom, uint64_t top)
{
    uint64_t frame = (uintptr_t)context - sizeof(uint64_t);
    uint64_t state = (uintptr_t)context->uc_mcontext.fpregs;
    if (state < frame)
        return false;
    size_t state_bytes = float_state_bytes(context->uc_mcontext.fpregs);
    uint64_t distance = ((top - state_bytes) & -(uint64_t)FLOAT_STATE_ALIGNMENT) - state;
    uint64_t moved_frame = frame + distance;
    uint64_t moved_info = (uintptr_t)info + distance;
    if (moved_frame <= bottom)
        return false;
    pw_copy_unchecked((void *)pw_memory_at(moved_frame), pw_memory_at(frame),
                      state + state_bytes - frame);
    ucontext_t *moved = (ucontext_t *)pw_memory_at((uintptr_t)context + distance);
    moved->uc_mcontext.fpregs = (fpregset_t)pw_memory_at(state + distance);

    greg_t *registers = context->uc_mcontext.gregs;
    registers[REG_RIP] = (greg_t)handler;
    registers[REG_RSP] = (greg_t)moved_frame;
    registers[REG_RDI] = info->si_signo;
    registers[REG_RSI] = (greg_t)moved_info;
    registers[REG_RDX] = (greg_t)moved;
    registers[REG_RAX] = 0;
    registers[REG_EFL] &= ~(greg_t)FLAGS_CLEARED_FOR_HANDLERS;
    context->uc_mcontext.fpregs = NULL; /* the kernel then resets the unit, as for any handler */
    return true;
}

/* The result has replaced the number in its register, but libc loads it just before the call. */
static long find_call_number(uint64_t call_address)
{
    pw_image image;
    if (!pw_local_image(call_address, &image) || image.bias != pw_agent_libc().bias)
        return -1;
    /* The last two moves of syscall(), whose wrapper has noted the number. */
    static const uint8_t shift_arguments[] = {0x4d, 0x89, 0xc8, 0x4c, 0x8b, 0x4c, 0x24, 0x08};
    if (memcmp(pw_memory_at(call_address - sizeof shift_arguments), shift_arguments,
               sizeof shift_arguments) == 0)
        return (unsigned long)pw_last_general_call < MOST_SYSTEM_CALLS ? pw_last_general_call : -1;
    static const uint8_t clear_number[] = {0x31, 0xc0}; /* xor %eax, %eax */
    if (memcmp(pw_memory_at(call_address - sizeof clear_number), clear_number,
               sizeof clear_number) == 0)
        return SYS_read;
    for (uint64_t gap = 0; gap <= MOST_BYTES_AFTER_LOAD; gap++) {
        const uint8_t *code = pw_memory_at(call_address - gap - LOAD_NUMBER_BYTES);
        uint32_t number;
        memcpy(&number, code + 1, sizeof number);
        if (code[0] == LOAD_NUMBER_OPCODE && number < MOST_SYSTEM_CALLS)
            return number;
    }
    return -1;
}

uint64_t pw_call_return_address(const ucontext_t *context)
{
    return (uint64_t)context->uc_mcontext.gregs[REG_RCX];
}

long pw_finished_call_number(const ucontext_t *context)
{
    return find_call_number(pw_call_return_address(context) - SYSTEM_CALL_BYTES);
}

bool pw_interrupted_call(const ucontext_t *context, pw_system_call *call)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    if (saved[REG_RAX] != -EINTR || saved[REG_RCX] != saved[REG_RIP])
        return false;
    *call = (pw_system_call){find_call_number((uint64_t)saved[REG_RIP] - SYSTEM_CALL_BYTES),
                             {saved[REG_RDI], saved[REG_RSI], saved[REG_RDX], saved[REG_R10],
                              saved[REG_R8], saved[REG_R9]}};
    return call->number >= 0;
}

void pw_set_call_result(ucontext_t *context, long result)
{
    context->uc_mcontext.gregs[REG_RAX] = result;
}
