/* Examines each library for ways to install a seccomp filter that no wrapper would see, before any
 * of its code runs.
 *
 * The loader calls an empty function, for debuggers to stop at, once it has mapped new libraries.
 * At a program's first dlopen(), that function is made to jump here. */
#include "inject/agent/agent.h"
#include "inject/channel/hazards.h"
#include "inject/unwind/instruction.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

enum {
    JUMP_BYTES = 5,
    OPCODE_JUMP = 0xe9,
    OPCODE_END_BRANCH = 0x11e,
    BATCH_IMAGES = 16,
};

typedef struct batch {
    size_t position; /* in the loader's list */
    size_t count;
    pw_image images[BATCH_IMAGES];
} batch;

/* The loader's lock guards these. New libraries come at the end of its list. */
static size_t examined_count;
static unsigned long long known_removals;

/* The wrappers see to libc, and the others make no filters. */
static bool is_trusted(const pw_image *image)
{
    pw_image own = {0};
    pw_local_image((uintptr_t)is_trusted, &own);
    return image->name[0] != '\0' &&
           (image->bias == own.bias || image->bias == pw_agent_libc().bias ||
            image->bias == _r_debug.r_ldbase || image->bias == getauxval(AT_SYSINFO_EHDR));
}

static int collect(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    batch *fresh = data;
    if (info->dlpi_subs != known_removals)
        examined_count = 0;
    known_removals = info->dlpi_subs;
    if (fresh->position++ < examined_count)
        return false;
    examined_count++;
    fresh->images[fresh->count++] =
        (pw_image){info->dlpi_name, info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
    return fresh->count == BATCH_IMAGES;
}

/* The search is slow, so it is done outside dl_iterate_phdr(). A child that another thread forked
 * meanwhile would inherit that function's lock, and hang at its first use. */
bool pw_libraries_may_filter(void)
{
    for (bool has_more = true; has_more;) {
        batch fresh = {0};
        has_more = dl_iterate_phdr(collect, &fresh) != 0;
        for (const pw_image *each = fresh.images; each < fresh.images + fresh.count; each++)
            if (!is_trusted(each) && pw_image_may_filter(pw_agent.channel.shared, each))
                return true;
    }
    return false;
}

/* It waits until the loader's list is whole, since a child must not inherit half a change. */
static void on_change(void)
{
    if (_r_debug.r_state != RT_CONSISTENT || !pw_gate_enter())
        return;
    int saved_errno = errno;
    bool may_filter = pw_libraries_may_filter();
    pw_gate_leave();
    if (may_filter)
        pw_gate_expect_filter();
    errno = saved_errno;
}

/* Writes as a debugger does. So no page is ever both writable and executable, which SELinux and
 * hardened services forbid. */
static bool overwrite(uint64_t address, const void *bytes, size_t size)
{
    long memory = syscall(SYS_openat, AT_FDCWD, "/proc/self/mem", O_WRONLY | O_CLOEXEC);
    if (memory < 0)
        return false;
    bool is_written = syscall(SYS_pwrite64, memory, bytes, size, address) == (long)size;
    syscall(SYS_close, memory);
    return is_written;
}

static pw_instruction instruction_at(uint64_t address)
{
    return pw_instruction_decode(
        pw_bytes_over(pw_memory_at(address), PW_LONGEST_INSTRUCTION_BYTES));
}

static bool is_padding(uint64_t start, uint64_t end)
{
    for (uint64_t at = start; at < end;) {
        pw_instruction step = instruction_at(at);
        if (!pw_instruction_is_padding(&step))
            return false;
        at += step.size;
    }
    return true;
}

/* The jump takes the place of the function's return, unless a debugger was there first. Other
 * threads may be running it, so the distance goes into the padding before one byte makes it count.
 */
static void hook_loader(void)
{
    uint64_t at = _r_debug.r_brk;
    if (instruction_at(at).opcode == OPCODE_END_BRANCH)
        at += instruction_at(at).size;
    int64_t distance = (int64_t)((uintptr_t)on_change - at - JUMP_BYTES);
    if (distance == (int32_t)distance && instruction_at(at).control == PW_CONTROL_RETURN &&
        is_padding(at + 1, at + JUMP_BYTES) && overwrite(at + 1, &distance, JUMP_BYTES - 1))
        overwrite(at, &(uint8_t){OPCODE_JUMP}, 1);
}

/* A lookup in libc itself, as by Python's ctypes or under RTLD_DEEPBIND, would pass a wrapper by.
 * But another library's wrapper, if one comes after the agent's, must still find libc's own. */
static void export_wrapper(const char *name, pw_wrapped_function function, uintptr_t wrapper)
{
    pw_image libc = pw_agent_libc();
    const Elf64_Sym *symbol = pw_image_symbol_entry(&libc, name);
    if (symbol != NULL && libc.bias + symbol->st_value == (uintptr_t)pw_agent_next(function))
        overwrite((uintptr_t)&symbol->st_value, &(uint64_t){wrapper - libc.bias}, sizeof wrapper);
}

static __attribute__((noinline)) void prepare_to_load(void)
{
    static _Atomic bool is_prepared; /* the exchange only picks one thread to go on */
    if (!pw_agent.attached || atomic_exchange(&is_prepared, true) || !pw_gate_enter())
        return;
    int saved_errno = errno;
    hook_loader();
    export_wrapper("prctl", PW_NEXT_prctl, (uintptr_t)pw_wrap_prctl);
    export_wrapper("syscall", PW_NEXT_syscall, (uintptr_t)pw_wrap_syscall);
    errno = saved_errno;
    pw_gate_leave();
}

/* The loader looks at its caller, for the paths to search. So both end with a tail call. */
PW_AGENT_EXPORT void *dlopen(const char *path, int flags)
{
    prepare_to_load();
    return PW_AGENT_NEXT(dlopen)(path, flags);
}

/* Another namespace has a libc of its own, and no wrappers at all. */
PW_AGENT_EXPORT void *dlmopen(Lmid_t namespace, const char *path, int flags)
{
    if (namespace == LM_ID_BASE)
        prepare_to_load();
    else if (pw_agent.attached)
        pw_gate_expect_filter();
    return PW_AGENT_NEXT(dlmopen)(namespace, path, flags);
}
