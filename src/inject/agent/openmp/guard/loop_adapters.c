/* Starts the unsigned loops that libomp's functions for GCC would skip: those that count down, or
 * whose step looks as if it had the other sign. Its functions for Clang serve instead. */
#include <string.h>

#include "inject/agent/openmp/guard/adapters.h"

typedef bool loop_call(bool is_upward, uint64_t start, uint64_t end, int64_t step, int64_t chunk,
                       uint64_t *from, uint64_t *to);
typedef bool runtime_loop_call(bool is_upward, uint64_t start, uint64_t end, int64_t step,
                               uint64_t *from, uint64_t *to);

enum {
    STATIC = 34,
    DYNAMIC,
    GUIDED,
    RUNTIME,
    ORDERED = 32
};

typedef struct source_place {
    int32_t unused[4];
    const char *text;
} source_place;

static struct {
    int32_t (*thread_number)(const source_place *place);
    void (*start)(const source_place *place, int32_t thread, int schedule, uint64_t first,
                  uint64_t last, int64_t step, int64_t chunk);
    int (*next)(const source_place *place, int32_t thread, int32_t *is_last, uint64_t *first,
                uint64_t *last, int64_t *step);
} loops;

static bool start_loop(int schedule, bool is_upward, uint64_t start, uint64_t end, int64_t step,
                       int64_t chunk, uint64_t *chunk_start, uint64_t *chunk_end)
{
    static source_place place = {.text = ";unknown;unknown;0;0;;"};
    if (is_upward ? start >= end : start <= end)
        return false;
    /* A step of over half the range leaves at most two iterations, which one thread is given. */
    bool is_one_chunk = is_upward || step > 0;
    int32_t thread = loops.thread_number(&place);
    if (is_one_chunk)
        loops.start(&place, thread, schedule, 0, 0, 1, chunk);
    else
        loops.start(&place, thread, schedule, start, end + 1, step, chunk);
    if (!loops.next(&place, thread, NULL, chunk_start, chunk_end, &step))
        return false;
    *chunk_start = is_one_chunk ? start : *chunk_start;
    *chunk_end = is_one_chunk ? end : *chunk_end - 1;
    return true;
}

#define ADAPT_LOOP(name, schedule)                                                                 \
    static loop_call *libomp_##name;                                                               \
    static bool adapt_##name(bool is_upward, uint64_t start, uint64_t end, int64_t step,           \
                             int64_t chunk, uint64_t *from, uint64_t *to)                          \
    {                                                                                              \
        return is_upward && step > 0                                                               \
                   ? libomp_##name(true, start, end, step, chunk, from, to)                        \
                   : start_loop(schedule, is_upward, start, end, step, chunk, from, to);           \
    }
#define ADAPT_RUNTIME_LOOP(name, schedule)                                                         \
    static runtime_loop_call *libomp_##name;                                                       \
    static bool adapt_##name(bool is_upward, uint64_t start, uint64_t end, int64_t step,           \
                             uint64_t *from, uint64_t *to)                                         \
    {                                                                                              \
        return is_upward && step > 0                                                               \
                   ? libomp_##name(true, start, end, step, from, to)                               \
                   : start_loop(schedule, is_upward, start, end, step, 0, from, to);               \
    }
#define LOOPS(X)                                                                                   \
    X(GOMP_loop_ull_static_start, STATIC)                                                          \
    X(GOMP_loop_ull_dynamic_start, DYNAMIC)                                                        \
    X(GOMP_loop_ull_guided_start, GUIDED)                                                          \
    X(GOMP_loop_ull_nonmonotonic_dynamic_start, DYNAMIC)                                           \
    X(GOMP_loop_ull_nonmonotonic_guided_start, GUIDED)                                             \
    X(GOMP_loop_ull_ordered_static_start, ORDERED + STATIC)                                        \
    X(GOMP_loop_ull_ordered_dynamic_start, ORDERED + DYNAMIC)                                      \
    X(GOMP_loop_ull_ordered_guided_start, ORDERED + GUIDED)
#define RUNTIME_LOOPS(X)                                                                           \
    X(GOMP_loop_ull_runtime_start, RUNTIME)                                                        \
    X(GOMP_loop_ull_nonmonotonic_runtime_start, RUNTIME)                                           \
    X(GOMP_loop_ull_maybe_nonmonotonic_runtime_start, RUNTIME)                                     \
    X(GOMP_loop_ull_ordered_runtime_start, ORDERED + RUNTIME)
LOOPS(ADAPT_LOOP)
RUNTIME_LOOPS(ADAPT_RUNTIME_LOOP)

const void *pw_loop_adapter(const pw_image *libomp, const char *name)
{
    if (loops.start == NULL) {
        loops.thread_number = pw_image_function(libomp, "__kmpc_global_thread_num");
        loops.start = pw_image_function(libomp, "__kmpc_dispatch_init_8u");
        loops.next = pw_image_function(libomp, "__kmpc_dispatch_next_8u");
    }
#define ENTRY(name, schedule) {#name, adapt_##name, (const void **)&libomp_##name},
    static const struct {
        const char *name;
        const void *adapter;
        const void **target;
    } entries[] = {LOOPS(ENTRY) RUNTIME_LOOPS(ENTRY)};
    for (size_t i = 0; i < sizeof entries / sizeof *entries; i++) {
        if (strcmp(name, entries[i].name) == 0) {
            *entries[i].target = pw_image_function(libomp, name);
            return entries[i].adapter;
        }
    }
    return NULL;
}
