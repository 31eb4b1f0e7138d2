/* Which calls of GCC's OpenMP runtime LLVM's cannot take over. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define PW_LIBOMP_NAMES "libomp.so.5", "libomp.so", "libiomp5.so"

#define PW_GOMP_KEPT_WARNING                                                                       \
    "the program calls %s, which LLVM's OpenMP runtime cannot do for code built by GCC; so it "    \
    "stays on GCC's, which shows no tasks. Build it with Clang to see them"

static inline bool pw_is_openmp_call(const char *name)
{
    return strncmp(name, "GOMP_", strlen("GOMP_")) == 0 ||
           strncmp(name, "omp_", strlen("omp_")) == 0;
}

/* Besides these, any call that libomp lacks would go to libgomp, which knows nothing of libomp's
 * teams and tasks. */
static inline bool pw_openmp_call_needs_libgomp(const char *name)
{
    static const char *const prefixes[] = {
        /* Events and allocators are handles that only the runtime which made them can use. */
        "omp_fulfill_event", "omp_init_allocator",
        /* These may ask for memory that the team shares, as for a scan, and then libomp aborts. */
        "GOMP_loop_start", "GOMP_loop_ordered_start", "GOMP_loop_ull_start",
        "GOMP_loop_ull_ordered_start", "GOMP_sections2_start",
        /* With these, libomp crashes on some of libgomp's own tests, or answers otherwise. */
        "GOMP_loop_doacross", "GOMP_loop_ull_doacross", "GOMP_teams", "omp_test_nest_lock",
        "omp_pause_resource", "omp_capture_affinity", "omp_display_affinity"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    /* Unless the user allows cancelling, the call does nothing. */
    const char *cancels = strcmp(name, "GOMP_cancel") == 0 ? getenv("OMP_CANCELLATION") : NULL;
    return cancels != NULL && strcasestr(cancels, "true") != NULL;
}
