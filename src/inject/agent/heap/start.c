/* Connects the heap sampler to the agent. Allocations come before any constructor has run, so the
 * first of them that finds the agent ready does this. */
#include <gnu/libc-version.h>

#include "inject/agent/heap/heap.h"

PW_HEAP_OPTIONAL const pw_agent_api *pw_agent_get(uint32_t version);
PW_HEAP_OPTIONAL void throw_exception(void) __asm__("__cxa_throw");

const pw_agent_api *pw_heap_agent;

typedef enum stage {
    WAITING,
    CONNECTING,
    CONNECTED,
    UNWANTED,
} stage;

static _Atomic stage present_stage;

uintptr_t pw_heap_file_of(const void *address)
{
    struct dl_find_object found;
    if (pw_has_older_libc())
        return (uintptr_t)address;
    return _dl_find_object((void *)address, &found) == 0 ? (uintptr_t)found.dlfo_link_map : 0;
}

bool pw_heap_is_internal_call(const void *caller)
{
    uintptr_t file = pw_heap_file_of(caller);
    return file == pw_heap_file_of(pw_agent_get) || (file == pw_heap_file_of(pw_heap_next.malloc) &&
                                                     file != pw_heap_file_of(gnu_get_libc_version));
}

bool pw_heap_connect(void)
{
    stage seen = atomic_load(&present_stage); /* pairs with the store below */
    if (seen != WAITING)
        return seen == CONNECTED;
    const pw_agent_api *agent = pw_agent_get ? pw_agent_get(PW_AGENT_API_VERSION) : NULL;
    /* The exchange only picks one thread to go on. */
    if (agent == NULL || !atomic_compare_exchange_strong(&present_stage, &seen, CONNECTING))
        return false;
    pw_heap_agent = agent;
    agent->hide_frames_of(pw_heap_connect);
    bool is_ready = pw_live_start();
    atomic_store(&present_stage, is_ready ? CONNECTED : UNWANTED);
    return is_ready;
}

bool pw_heap_is_unwanted(void)
{
    return atomic_load(&present_stage) == UNWANTED; /* it guards no data */
}

__attribute__((constructor)) static void on_load(void)
{
    pw_heap_find_allocator();
    if (throw_exception != NULL)
        pw_heap_find_operators();
    if (!pw_heap_connect()) {
        present_stage = UNWANTED;
        return;
    }
    pw_heap_hook_python();
    if (pw_heap_leak_checker != NULL)
        pw_heap_agent->warn("a program runs under a sanitizer that checks for leaks, so --memory "
                            "leaves its allocations alone; build it without -fsanitize");
    else if (pw_heap_is_bypassed())
        pw_heap_agent->warn("a program has malloc built into it, so --memory shows only the "
                            "mappings from which that allocator takes its blocks");
}
