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
#include <gnu/libc-version.h>
#include <limits.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum {
    JUMP_BYTES = 5,
    OPCODE_JUMP = 0xe9,
    OPCODE_END_BRANCH = 0x11e,
};

/* The loader's lock guards these. New libraries come at the end of its list. */
static size_t examined_count;
static unsigned long long known_removals;

static pw_image find_libc(void)
{
    pw_image libc = {0};
    pw_local_image((uintptr_t)gnu_get_libc_version, &libc);
    return libc;
}

/* The wrappers see to libc, and the others make no filters. */
static bool is_trusted(const pw_image *image)
{
    pw_image own = {0};
    pw_local_image((uintptr_t)is_trusted, &own);
    return image->name[0] != '\0' &&
           (image->bias == own.bias || image->bias == find_libc().bias ||
            image->bias == _r_debug.r_ldbase || image->bias == getauxval(AT_SYSINFO_EHDR));
}

static int examine(struct dl_phdr_info *info, size_t size, void *position)
{
    (void)size;
    if (info->dlpi_subs != known_removals)
        examined_count = 0;
    known_removals = info->dlpi_subs;
    if ((*(size_t *)position)++ < examined_count)
        return false;
    examined_count++;
    pw_image image = {info->dlpi_name, info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
    return !is_trusted(&image) && pw_image_may_filter(pw_agent.channel.shared, &image);
}

bool pw_libraries_may_filter(void)
{
    return dl_iterate_phdr(examine, &(size_t){0}) != 0;
}

static void on_change(void)
{
    if (!pw_gate_enter())
        return;
    int saved_errno = errno;
    bool may_filter = pw_libraries_may_filter();
    pw_gate_leave();
    if (may_filter)
        pw_gate_expect_filter();
    errno = saved_errno;
}

/* Other threads may be using the word, so it is aligned and written at once. */
static void overwrite(const pw_image *image, uint64_t address, uint64_t word)
{
    int protection = 0;
    for (const Elf64_Phdr *each = image->segments; each < image->segments + image->segment_count;
         each++)
        if (each->p_type == PT_LOAD && address - image->bias - each->p_vaddr < each->p_memsz)
            protection = PROT_READ | ((each->p_flags & PF_X) != 0 ? PROT_EXEC : 0);
    void *page = (void *)pw_memory_at(address - address % PW_PAGE_BYTES);
    if (protection == 0 || mprotect(page, PW_PAGE_BYTES, protection | PROT_WRITE) != 0)
        return;
    *(volatile uint64_t *)pw_memory_at(address) = word;
    mprotect(page, PW_PAGE_BYTES, protection);
}

static pw_instruction instruction_at(uint64_t address)
{
    return pw_instruction_decode(
        pw_bytes_over(pw_memory_at(address), PW_LONGEST_INSTRUCTION_BYTES));
}

static bool is_empty_function(uint64_t address, size_t size)
{
    bool has_returned = false;
    for (uint64_t at = address; at < address + size;) {
        pw_instruction step = instruction_at(at);
        has_returned |= step.control == PW_CONTROL_RETURN;
        if (step.control != PW_CONTROL_RETURN && step.opcode != OPCODE_END_BRANCH &&
            !(has_returned && pw_instruction_is_padding(&step)))
            return false;
        at += step.size;
    }
    return true;
}

/* The jump takes the place of the function and its padding, unless a debugger was there first. */
static void hook_loader(void)
{
    pw_image loader;
    uint64_t at = _r_debug.r_brk;
    int64_t distance = (int64_t)((uintptr_t)on_change - at - JUMP_BYTES);
    if (at % sizeof at == 0 && distance == (int32_t)distance && pw_local_image(at, &loader) &&
        is_empty_function(at, sizeof at))
        overwrite(&loader, at, OPCODE_JUMP | (uint64_t)distance << CHAR_BIT);
}

/* A lookup in libc itself, as by Python's ctypes or under RTLD_DEEPBIND, would pass a wrapper by.
 * But another library's wrapper, if one comes after the agent's, must still find libc's own. */
static void export_wrapper(const char *name, pw_wrapped_function function, uintptr_t wrapper)
{
    pw_image libc = find_libc();
    const Elf64_Sym *symbol = pw_image_symbol_entry(&libc, name);
    if (symbol != NULL && libc.bias + symbol->st_value == (uintptr_t)pw_agent_next(function))
        overwrite(&libc, (uintptr_t)&symbol->st_value, wrapper - libc.bias);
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
