/* Binds the agent's own calls to libc. The loader gives them to whoever wraps the function, as
 * faketime and fakeroot do. Such a wrapper may lie about the time, count the call as the program's,
 * take a lock in a signal handler, or run before its library has started. */
#include "inject/agent/agent.h"
#include "inject/agent/link/next.h"

#include <gnu/libc-version.h>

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
    const void *function = pw_image_function(home_of(images, name), name);
    if (function != NULL)
        *target = function;
    return true;
}

bool pw_agent_bind_to_libc(void)
{
    if (pw_has_older_libc())
        return false;
    binding images = {.libc = pw_agent_libc()};
    if (!pw_local_image((uintptr_t)bind_import, &images.own))
        return false;
    pw_image_visit_imports(&images.own, bind_import, &images);
    return true;
}
