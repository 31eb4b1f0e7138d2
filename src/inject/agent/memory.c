/* The agent's own memory. It is large and mostly untouched, so it is kept out of the program's
 * mlockall(), which would fill it and count it against the limit on locked memory. */
#include "inject/agent/agent.h"
#include "inject/agent/api.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum {
    RESERVE_BYTES = 48 << 20, /* for the stacks of each thread that has a ring in a sandbox */
};

typedef struct span {
    uint64_t start;
    uint64_t end;
} span;

/* Lies in the last page of each mapping, which is never unmapped. */
typedef struct own_mapping {
    struct own_mapping *next;
    span addresses;
    bool is_lasting;
} own_mapping;

static _Atomic(own_mapping *) own_mappings;
static _Atomic bool locks_new_mappings;
static uint8_t *reserve; /* it is published as the gate shuts */
static _Atomic size_t reserve_used;

static void *map_unlocked(size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    if (!locks_new_mappings)
        return mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    /* A mapping that grows stays as it is, locked or not. */
    void *page = mmap(NULL, PW_PAGE_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (page == MAP_FAILED)
        return page;
    syscall(SYS_munlock, page, PW_PAGE_BYTES);
    void *pages = mremap(page, PW_PAGE_BYTES, size, MREMAP_MAYMOVE);
    if (pages == MAP_FAILED)
        munmap(page, PW_PAGE_BYTES);
    return pages;
}

static void *map_and_list(size_t size, bool is_lasting)
{
    size = (size + sizeof(own_mapping) + PW_PAGE_BYTES - 1) / PW_PAGE_BYTES * PW_PAGE_BYTES;
    uint8_t *pages = map_unlocked(size);
    if (pages == MAP_FAILED)
        return NULL;
    madvise(pages, size, MADV_NOHUGEPAGE);
    own_mapping *mapping = (own_mapping *)(pages + size) - 1;
    *mapping = (own_mapping){own_mappings, {(uintptr_t)pages, (uintptr_t)pages + size}, is_lasting};
    /* Pairs with the load in first_own_span(). */
    while (!atomic_compare_exchange_weak(&own_mappings, &mapping->next, mapping)) {
    }
    return pages;
}

void pw_agent_reserve_memory(void)
{
    if (pw_fits_address_space(RESERVE_BYTES))
        reserve = map_and_list(RESERVE_BYTES, false);
}

static void *take_from_reserve(size_t size)
{
    size = (size + PW_PAGE_BYTES - 1) / PW_PAGE_BYTES * PW_PAGE_BYTES;
    size_t start = atomic_fetch_add(&reserve_used, size); /* only hands out distinct places */
    return reserve != NULL && start + size <= RESERVE_BYTES ? reserve + start : NULL;
}

void *pw_agent_map(size_t size)
{
    if (!pw_gate_enter())
        return take_from_reserve(size);
    void *pages = map_and_list(size, false);
    pw_gate_leave();
    return pages;
}

void *pw_agent_map_lasting(size_t size)
{
    if (!pw_gate_enter())
        return NULL;
    void *pages = map_and_list(size, true);
    pw_gate_leave();
    return pages;
}

static void unmap_all_but_last_page(own_mapping *own)
{
    uint64_t start = own->addresses.start;
    own->addresses.start = own->addresses.end - PW_PAGE_BYTES;
    munmap((void *)pw_memory_at(start), own->addresses.start - start);
}

/* Under a filter, mlockall() cannot be told to leave this memory out. */
void pw_agent_unmap_sample_memory(void)
{
    pw_channel_unmap_banks(&pw_agent.channel, PW_RING_SAMPLES);
    /* Pairs with the exchange that adds a thread to the list. */
    for (pw_agent_thread *thread = atomic_load(&pw_agent.threads); thread != NULL;
         thread = thread->next) {
        uintptr_t sender = (uintptr_t)thread->sample_stacks;
        thread->sample_stacks = NULL;
        /* Pairs with the exchange in map_and_list(). */
        for (own_mapping *own = atomic_load(&own_mappings); own != NULL; own = own->next)
            if (own->addresses.start == sender)
                unmap_all_but_last_page(own);
    }
}

void pw_agent_clear(void *pages, size_t size)
{
    size_t whole = size / PW_PAGE_BYTES * PW_PAGE_BYTES;
    size_t dropped = 0;
    if (pw_gate_enter()) {
        dropped = madvise(pages, whole, MADV_DONTNEED) == 0 ? whole : 0;
        pw_gate_leave();
    }
    memset((uint8_t *)pages + dropped, 0, size - dropped);
}

/* The first part of `within` that the agent has mapped; if there is none, an empty one at its end.
 * The kernel joins mappings that are alike, so one may be partly the program's. */
static span first_own_span(span within)
{
    span first = {within.end, within.end};
    if (pw_channel_is_mapped_at(&pw_agent.channel, pw_memory_at(within.start)))
        return within;
    for (const own_mapping *own = atomic_load(&own_mappings); own != NULL; own = own->next)
        if (own->addresses.end > within.start && own->addresses.start < first.start)
            first = own->addresses;
    return (span){first.start > within.start ? first.start : within.start,
                  first.end < within.end ? first.end : within.end};
}

typedef struct locking {
    int flags; /* of mlockall(); with none, the program's memory is only measured */
    uint64_t program_bytes;
} locking;

/* Errors are ignored, as mlockall() ignores the mappings that it cannot fill. */
static void visit_mapping(span rest, locking *state)
{
    int lock_flags = (state->flags & MCL_ONFAULT) != 0 ? MLOCK_ONFAULT : 0;
    while (rest.start < rest.end) {
        span own = first_own_span(rest);
        state->program_bytes += own.start - rest.start;
        if (state->flags != 0) {
            syscall(SYS_mlock2, rest.start, own.start - rest.start, lock_flags);
            syscall(SYS_munlock, own.start, own.end - own.start);
        }
        rest.start = own.end;
    }
}

/* Each line of the file starts with "START-END ", in hexadecimal. */
static bool visit_mappings(locking *state)
{
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    char text[512];
    uint64_t bounds[2] = {0};
    size_t field = 0;
    for (long size; (size = syscall(SYS_read, file, text, sizeof text)) > 0;) {
        for (const char *next = text; next < text + size; next++) {
            if (*next == '\n') {
                visit_mapping((span){bounds[0], bounds[1]}, state);
                field = bounds[0] = bounds[1] = 0;
            } else if (*next == '-' || *next == ' ') {
                field++;
            } else if (field < 2) {
                int digit = *next <= '9' ? *next - '0' : *next - 'a' + 10;
                bounds[field] = bounds[field] * 16 + (uint64_t)digit;
            }
        }
    }
    syscall(SYS_close, file);
    return true;
}

static int lock_in_kernel(int flags)
{
    return (int)PW_AGENT_NEXT(syscall)(SYS_mlockall, flags);
}

static int lock_program_memory(int flags)
{
    int saved_errno = errno;
    locking measured = {0};
    struct rlimit limit = {0};
    if ((flags & MCL_CURRENT) == 0 || !visit_mappings(&measured))
        return lock_in_kernel(flags);
    /* This fills nothing, and checks the flags and the privilege. */
    if (lock_in_kernel(flags | MCL_ONFAULT) != 0 &&
        (errno != ENOMEM || getrlimit(RLIMIT_MEMLOCK, &limit) != 0 ||
         measured.program_bytes > limit.rlim_cur))
        return -1;
    visit_mappings(&(locking){.flags = flags});
    errno = saved_errno;
    return (flags & MCL_FUTURE) != 0 ? lock_in_kernel(flags & ~MCL_CURRENT) : 0;
}

/* Returns whether every thread has let go. Sleeping would be a system call. */
static bool wait_for_holds(void)
{
    uint64_t turns = 0;
    /* Pairs with the exchange that adds a thread to the list. */
    for (pw_agent_thread *thread = atomic_load(&pw_agent.threads); thread != NULL;
         thread = thread->next)
        while (atomic_load(&thread->memory_holds) > 0) /* pairs with pw_memory_release() */
            if (++turns == PW_MOST_WAITING_TURNS)
                return false;
    return true;
}

static void unmap_all_that_is_not_lasting(void)
{
    for (pw_agent_thread *thread = pw_agent.threads; thread != NULL; thread = thread->next)
        thread->sample_stacks = thread->captured_stacks = thread->module_memory = NULL;
    for (int kind = 0; kind < PW_RING_KINDS; kind++)
        pw_channel_unmap_banks(&pw_agent.channel, kind);
    pw_channel_unmap_unused(&pw_agent.channel);
    for (own_mapping *own = atomic_load(&own_mappings); own != NULL; own = own->next)
        if (!own->is_lasting)
            unmap_all_but_last_page(own);
}

bool pw_agent_give_up_memory(const char *warning)
{
    if (!pw_gate_enter_for(PW_ERRAND_UNMAPPING))
        return false;
    if (pw_agent.has_event_writers)
        pw_agent_get(PW_AGENT_API_VERSION)->warn(warning);
    pw_agent.gave_up_sample_rings = true;
    /* The exchange pairs with the fence in pw_memory_hold(). */
    bool is_unused = !atomic_exchange(&pw_agent.gave_up_memory, true) && wait_for_holds();
    if (is_unused)
        unmap_all_that_is_not_lasting();
    pw_gate_leave();
    return is_unused;
}

/* The kernel refuses mlockall() by the size of the address space, so events give way to it. */
static bool make_room_for_locking(void)
{
    return pw_agent_give_up_memory(
        "a process locked its memory in a tight sandbox, which left no room for the profiler's; "
        "its later allocations, frees and annotations are not in the run");
}

/* The agent's memory cannot be left out there, but need not be filled. */
static int lock_in_tight_sandbox(int flags)
{
    int saved_errno = errno;
    flags |= (flags & MCL_CURRENT) != 0 ? MCL_ONFAULT : 0;
    int result = lock_in_kernel(flags);
    if (result == 0 || errno != ENOMEM || !make_room_for_locking())
        return result;
    errno = saved_errno;
    return lock_in_kernel(flags);
}

PW_AGENT_EXPORT int mlockall(int flags)
{
    if (!pw_agent.attached)
        return lock_in_kernel(flags);
    if (!pw_gate_enter_for(PW_ERRAND_LOCKING))
        return lock_in_tight_sandbox(flags);
    if ((flags & MCL_FUTURE) != 0) {
        pw_channel_attach_banks(&pw_agent.channel, PW_RING_SAMPLES, UINT32_MAX);
        if (pw_agent.has_event_writers)
            pw_channel_attach_banks(&pw_agent.channel, PW_RING_EVENTS, UINT32_MAX);
        pw_channel_seal(&pw_agent.channel);
        locks_new_mappings = true; /* a flag that guards no data */
    }
    int result = lock_program_memory(flags);
    pw_gate_leave();
    return result;
}
