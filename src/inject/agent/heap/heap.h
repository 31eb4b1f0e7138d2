/* The heap sampler: what its wrappers share. A call that is not sampled costs one subtraction, and
 * a free costs one look at a filter. docs/internals/recording.md explains the method. */
#pragma once

#include <stdatomic.h>

#include "inject/agent/heap/records.h"
#include "inject/agent/link/next.h"

#define PW_HEAP_EXPORT __attribute__((visibility("default")))
/* NULL if no library defines it. A dlsym() that fails would call the program's allocator. */
#define PW_HEAP_OPTIONAL __attribute__((weak, visibility("default")))
#define PW_HEAP_SHARED extern __attribute__((visibility("hidden")))
#define PW_HEAP_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

enum {
    PW_HEAP_STRATA = 256,
    PW_HEAP_GRANULE_SHIFT = 5, /* glibc's smallest block */
};

/* The bytes that each stratum lets pass before its next sample. */
PW_HEAP_SHARED PW_HEAP_THREAD_LOCAL uint64_t pw_heap_countdowns[PW_HEAP_STRATA];
/* Set while a wrapper calls an allocator that may call another wrapper for the same block. */
PW_HEAP_SHARED PW_HEAP_THREAD_LOCAL bool pw_heap_is_nested;

/* Counts the sampled blocks in each granule of addresses. It has one entry until sampling starts.
 */
PW_HEAP_SHARED _Atomic uint8_t *pw_heap_filter;
PW_HEAP_SHARED uintptr_t pw_heap_filter_mask;

#define PW_HEAP_CALLER __builtin_return_address(0)
/* Calls from one place, at one depth of the stack, share a stratum. */
#define PW_HEAP_STRATUM pw_heap_stratum_at(PW_HEAP_CALLER, __builtin_dwarf_cfa())

static inline uint8_t pw_heap_stratum_at(const void *caller, const void *frame)
{
    uintptr_t sum = (uintptr_t)caller + (uintptr_t)frame;
    __asm__("" : "+r"(sum)); /* or else GCC narrows the frame's address by way of memory */
    return (uint8_t)sum;
}

/* LeakSanitizer tells leaks by who called the allocator. It would take a wrapper that waits for the
 * block to be that caller, and fail the program for the loader's blocks and for suppressed ones. */
PW_HEAP_OPTIONAL void pw_heap_leak_checker(void) __asm__("__lsan_do_leak_check");

/* If this is true, make the allocation and then call pw_heap_sample(). */
static inline bool pw_heap_is_due(uint8_t stratum, size_t size)
{
    uint64_t left = pw_heap_countdowns[stratum];
    if (__builtin_expect(left < size, 0))
        return pw_heap_leak_checker == NULL;
    pw_heap_countdowns[stratum] = left - size;
    return false;
}

static inline _Atomic uint8_t *pw_heap_filter_entry(const void *block)
{
    return &pw_heap_filter[(uintptr_t)block >> PW_HEAP_GRANULE_SHIFT & pw_heap_filter_mask];
}

/* If this is true, call pw_heap_release() before the block is freed. */
static inline bool pw_heap_may_be_sampled(const void *block)
{
    /* Whatever gave the block to this thread has ordered this after the increment. */
    return __builtin_expect(
        atomic_load_explicit(pw_heap_filter_entry(block), memory_order_relaxed) != 0, 0);
}

/* The body of a wrapper whose `call` allocates `size` bytes. */
#define PW_HEAP_RETURN_COUNTED(size, call)                                                         \
    do {                                                                                           \
        if (!pw_heap_is_due(PW_HEAP_STRATUM, size))                                                \
            return call;                                                                           \
        return pw_heap_sample(call, size, PW_HEAP_STRATUM, PW_HEAP_CALLER);                        \
    } while (0)

/* start.c */
PW_HEAP_SHARED const pw_agent_api *pw_heap_agent;
/* Whether this process is being recorded. If so, `pw_heap_agent` is set. */
bool pw_heap_connect(void);
/* True where it never will be. */
bool pw_heap_is_unwanted(void);
/* A number for the loaded file that holds `address`; 0 if there is none. */
uintptr_t pw_heap_file_of(const void *address);
/* Whether the call comes from the agent, or from an allocator that is wrapped as a whole. */
bool pw_heap_is_internal_call(const void *caller);

/* malloc.c */
typedef struct pw_allocator {
    void *(*malloc)(size_t);
    void (*free)(void *);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    void *(*memalign)(size_t, size_t);
    void *(*valloc)(size_t);
    void *(*pvalloc)(size_t);
} pw_allocator;

PW_HEAP_SHARED pw_allocator pw_heap_next;
void pw_heap_find_allocator(void);
/* Whether the program's calls go to a malloc() that is found before this library's. */
bool pw_heap_is_bypassed(void);

/* sampling.c. These leave errno alone. The first returns `block`, which may be NULL. */
void *pw_heap_sample(void *block, size_t size, uint8_t stratum, const void *caller);
void pw_heap_release(const void *block);
/* Sends a record that is not sampled. */
void pw_heap_report(pw_heap_record_type type, const void *address, size_t size);

/* live.c: the sampled blocks that have not been freed. Hold the agent's memory to add or remove. */
bool pw_live_start(void);
bool pw_live_add(const void *block, uint8_t stratum, uint64_t weight, bool is_exact);
bool pw_live_remove(const void *block, uint8_t *stratum);
uint64_t pw_live_bytes(void);  /* that they stand for, roughly */
double pw_live_variance(void); /* of that */

/* operators.c */
void pw_heap_find_operators(void);

/* python.c */
void pw_heap_hook_python(void);
