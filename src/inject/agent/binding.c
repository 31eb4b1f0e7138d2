/* Binds the agent's own calls to libc. The loader gives them to whoever wraps the function, as
 * faketime and fakeroot do. Such a wrapper may lie about the time, count the call as the program's,
 * take a lock in a signal handler, or run before its library has started. */
#include "inject/agent/agent.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <sys/mman.h>

#pragma weak _dl_find_object

typedef struct binding {
    pw_image own;
    pw_image libc;
} binding;

pw_image pw_agent_libc(void)
{
    pw_image libc = {0};
    pw_local_image((uintptr_t)gnu_get_libc_version, &libc);
    return libc;
}

static bool lies_in(const pw_image *image, uint64_t address)
{
    pw_image holder;
    return pw_local_image(address, &holder) && holder.bias == image->bias;
}

/* A process has one allocator. */
static bool must_stay(const char *name)
{
    static const char *const allocator[] = {"malloc", "calloc", "realloc", "reallocarray", "free"};
    for (size_t i = 0; i < sizeof allocator / sizeof *allocator; i++)
        if (pw_is_same_name(name, allocator[i]))
            return true;
    return false;
}

/* The agent means its own wrappers, except those that watch for the program's system calls. */
static const pw_image *home_of(const binding *images, const char *name)
{
    bool is_watcher = pw_is_same_name(name, "syscall") || pw_is_same_name(name, "prctl");
    return !is_watcher && pw_image_symbol(&images->own, name) != NULL ? &images->own
                                                                      : &images->libc;
}

static bool bind_import(const char *name, uint64_t slot, void *data)
{
    const binding *images = data;
    const void **target = (const void **)pw_memory_at(slot);
    if (lies_in(&images->libc, (uintptr_t)*target) || must_stay(name))
        return true;
    const pw_image *home = home_of(images, name);
    const Elf64_Sym *symbol = pw_image_symbol_entry(home, name);
    if (symbol == NULL)
        return true;
    const void *function = pw_memory_at(home->bias + symbol->st_value);
    if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
        *target = function;
    else if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC) /* it picks one for this processor */
        *target = ((const void *(*)(void))function)();
    return true;
}

/* The loader has made the table of imports read-only. */
static bool protect_imports(const binding *images, int protection)
{
    const Elf64_Phdr *segment = pw_image_segment(&images->own, PT_GNU_RELRO);
    if (segment == NULL)
        return true;
    uint64_t start = (images->own.bias + segment->p_vaddr) / PW_PAGE_BYTES * PW_PAGE_BYTES;
    uint64_t end = images->own.bias + segment->p_vaddr + segment->p_memsz;
    __typeof__(&mprotect) protect = pw_image_symbol(&images->libc, "mprotect");
    return protect != NULL && protect((void *)pw_memory_at(start),
                                      end / PW_PAGE_BYTES * PW_PAGE_BYTES - start, protection) == 0;
}

static bool has_older_libc(void)
{
    return _dl_find_object == NULL;
}

typedef struct next_search {
    const char *name;
    bool has_passed_agent;
    const void *found;
} next_search;

static int look_for_next(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    next_search *search = data;
    pw_image image = {info->dlpi_name, info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
    search->found = search->has_passed_agent ? pw_image_symbol(&image, search->name) : NULL;
    search->has_passed_agent |= pw_image_symbol(&image, "pw_agent_get") != NULL;
    return search->found != NULL;
}

/* In an older glibc, dlsym() may not be loaded, and libpthread may come later in a private scope.
 */
void *pw_agent_find_next(const char *name)
{
    if (!has_older_libc())
        return dlsym(RTLD_NEXT, name);
    next_search search = {name};
    dl_iterate_phdr(look_for_next, &search);
    return (void *)search.found;
}

bool pw_agent_bind_to_libc(void)
{
    if (has_older_libc())
        return false;
    binding images = {.libc = pw_agent_libc()};
    if (!pw_local_image((uintptr_t)bind_import, &images.own) ||
        !protect_imports(&images, PROT_READ | PROT_WRITE))
        return false;
    pw_image_visit_imports(&images.own, bind_import, &images);
    return protect_imports(&images, PROT_READ);
}
