/* Wraps malloc() and its relatives, whichever library provides them. glibc's reallocarray() and
 * strdup() call these. */
#include <elf.h>
#include <malloc.h>
#include <stdlib.h>

#include "inject/agent/heap/heap.h"

/* Until the allocator is found, the table holds functions that find it. So no wrapper has to ask.
 */
#define DEFINE_FIRST(type, name, parameters, ...)                                                  \
    static type first_##name parameters                                                            \
    {                                                                                              \
        pw_heap_find_allocator();                                                                  \
        return pw_heap_next.name(__VA_ARGS__);                                                     \
    }

DEFINE_FIRST(void *, malloc, (size_t size), size)
DEFINE_FIRST(void *, calloc, (size_t count, size_t size), count, size)
DEFINE_FIRST(void *, realloc, (void *block, size_t size), block, size)
DEFINE_FIRST(int, posix_memalign, (void **block, size_t align, size_t size), block, align, size)
DEFINE_FIRST(void *, aligned_alloc, (size_t align, size_t size), align, size)
DEFINE_FIRST(void *, memalign, (size_t align, size_t size), align, size)
DEFINE_FIRST(void *, valloc, (size_t size), size)
DEFINE_FIRST(void *, pvalloc, (size_t size), size)

static void first_free(void *block)
{
    if (block != NULL) {
        pw_heap_find_allocator();
        pw_heap_next.free(block);
    }
}

pw_allocator pw_heap_next = {first_malloc,   first_free,           first_calloc,
                             first_realloc,  first_posix_memalign, first_aligned_alloc,
                             first_memalign, first_valloc,         first_pvalloc};

/* libc has all of these, and dlsym() allocates only when it fails. The process has one thread,
 * since starting another takes an allocation. */
void pw_heap_find_allocator(void)
{
#define FIND(name) pw_find_next(#name)
    if (pw_heap_next.malloc == first_malloc)
        pw_heap_next = (pw_allocator){FIND(malloc),   FIND(free),           FIND(calloc),
                                      FIND(realloc),  FIND(posix_memalign), FIND(aligned_alloc),
                                      FIND(memalign), FIND(valloc),         FIND(pvalloc)};
}

/* A program that takes the address of malloc() may hold a stub for it, which is no definition. */
bool pw_heap_is_bypassed(void)
{
    void *first = dlsym(RTLD_DEFAULT, "malloc");
    const Elf64_Sym *symbol = NULL;
    return pw_heap_file_of(first) != pw_heap_file_of(first_malloc) &&
           dladdr1(first, &(Dl_info){0}, (void **)&symbol, RTLD_DL_SYMENT) && symbol != NULL &&
           symbol->st_shndx != SHN_UNDEF;
}

/* The slow halves of the busiest wrappers stand apart, so that the fast halves save no register. */
static __attribute__((noinline, cold)) void *sample_malloc(size_t size, uint8_t stratum)
{
    return pw_heap_sample(pw_heap_next.malloc(size), size, stratum, PW_HEAP_CALLER);
}

static __attribute__((noinline, cold)) void release_and_free(void *block)
{
    pw_heap_release(block);
    pw_heap_next.free(block);
}

PW_HEAP_EXPORT void *malloc(size_t size)
{
    uint8_t stratum = PW_HEAP_STRATUM;
    return pw_heap_is_due(stratum, size) ? sample_malloc(size, stratum) : pw_heap_next.malloc(size);
}

PW_HEAP_EXPORT void free(void *ptr)
{
    if (pw_heap_may_be_sampled(ptr))
        release_and_free(ptr);
    else
        pw_heap_next.free(ptr);
}

PW_HEAP_EXPORT void *calloc(size_t nmemb, size_t size)
{
    PW_HEAP_RETURN_COUNTED(nmemb * size, pw_heap_next.calloc(nmemb, size));
}

/* It counts as a free and a new allocation. */
PW_HEAP_EXPORT void *realloc(void *ptr, size_t size)
{
    if (pw_heap_may_be_sampled(ptr))
        pw_heap_release(ptr);
    PW_HEAP_RETURN_COUNTED(size, pw_heap_next.realloc(ptr, size));
}

PW_HEAP_EXPORT int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    int result = pw_heap_next.posix_memalign(memptr, alignment, size);
    if (result == 0 && pw_heap_is_due(PW_HEAP_STRATUM, size))
        pw_heap_sample(*memptr, size, PW_HEAP_STRATUM, PW_HEAP_CALLER);
    return result;
}

PW_HEAP_EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    PW_HEAP_RETURN_COUNTED(size, pw_heap_next.aligned_alloc(alignment, size));
}

PW_HEAP_EXPORT void *memalign(size_t alignment, size_t size)
{
    PW_HEAP_RETURN_COUNTED(size, pw_heap_next.memalign(alignment, size));
}

PW_HEAP_EXPORT void *valloc(size_t size)
{
    PW_HEAP_RETURN_COUNTED(size, pw_heap_next.valloc(size));
}

PW_HEAP_EXPORT void *pvalloc(size_t size)
{
    PW_HEAP_RETURN_COUNTED(size, pw_heap_next.pvalloc(size));
}
