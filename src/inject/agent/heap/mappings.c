/* Wraps mmap(). Each anonymous, writable mapping is reported, since there are few. One that only
 * reserves addresses is left out. */
#include <stdarg.h>
#include <sys/mman.h>

#include "inject/agent/heap/heap.h"

/* Every thread would store the same value, so no order is needed. */
#define NEXT(name)                                                                                 \
    ({                                                                                             \
        static _Atomic(void *) found;                                                              \
        if (atomic_load_explicit(&found, memory_order_relaxed) == NULL)                            \
            atomic_store_explicit(&found, pw_find_next(#name), memory_order_relaxed);              \
        (__typeof__(&(name)))atomic_load_explicit(&found, memory_order_relaxed);                   \
    })

/* Until a mapping is reported, no unmapping need be. */
static _Atomic bool has_reported;

static bool is_programs_call(const void *caller)
{
    return !pw_heap_is_nested && !pw_heap_is_internal_call(caller) && pw_heap_connect();
}

static void report_unmapping(const void *address, size_t size, const void *caller)
{
    if (has_reported && is_programs_call(caller))
        pw_heap_report(PW_HEAP_UNMAP, address, size);
}

PW_HEAP_EXPORT void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    void *pages = NEXT(mmap)(addr, len, prot, flags, fd, offset);
    if (pages == MAP_FAILED)
        return pages;
    if ((flags & MAP_FIXED) != 0)
        report_unmapping(pages, len, PW_HEAP_CALLER);
    if ((flags & (MAP_ANONYMOUS | MAP_NORESERVE)) == MAP_ANONYMOUS && (prot & PROT_WRITE) != 0 &&
        is_programs_call(PW_HEAP_CALLER)) {
        has_reported = true; /* a flag that guards no data */
        pw_heap_report(PW_HEAP_MAP, pages, len);
    }
    return pages;
}

PW_HEAP_EXPORT __typeof__(mmap) mmap64 __attribute__((alias("mmap")));

PW_HEAP_EXPORT int munmap(void *addr, size_t len)
{
    report_unmapping(addr, len, PW_HEAP_CALLER);
    return NEXT(munmap)(addr, len);
}

PW_HEAP_EXPORT void *mremap(void *addr, size_t old_len, size_t new_len, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *target = (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)) != 0 ? va_arg(rest, void *) : NULL;
    va_end(rest);
    bool is_reported = has_reported && is_programs_call(PW_HEAP_CALLER);
    if (is_reported)
        pw_heap_report(PW_HEAP_UNMAP, addr, old_len);
    void *pages = NEXT(mremap)(addr, old_len, new_len, flags, target);
    if (is_reported)
        pw_heap_report(PW_HEAP_REMAP, pages == MAP_FAILED ? addr : pages,
                       pages == MAP_FAILED ? old_len : new_len);
    return pages;
}
