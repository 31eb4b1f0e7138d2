/* Creates tasks as libgomp does. libomp runs an undeferred one without copying its private objects
 * and arrays, and aborts on an empty list of dependences. Its task loops copy those wrongly too,
 * and overrun their bounds if they count down, cross zero or are empty. */
#include <alloca.h>
#include <string.h>

#include "inject/agent/openmp/guard/adapters.h"

enum {
    TASK_KIND = 7, /* untied, final and mergeable */
    TASK_HAS_DEPENDENCES = 1 << 3,
    LOOP_IS_UPWARD = 1 << 8,
    LOOP_HAS_GRAIN = 1 << 9,
    LOOP_IS_DEFERRED = 1 << 10,
    LOOP_HAS_NO_GROUP = 1 << 11,
    LOOP_HAS_REDUCTIONS = 1 << 12,
    LOOP_IS_STRICT = 1 << 14,
};

typedef void task_body(void *arguments);
typedef void argument_copier(void *destination, void *source);

static struct {
    void (*task)(task_body *body, void *data, argument_copier *copy, long size, long alignment,
                 bool is_deferred, unsigned flags, void **dependences, int priority, void *event);
    void (*start_group)(void);
    void (*end_group)(void);
    void (*register_reductions)(void *reductions);
    int (*team_size)(void);
} runtime;

static __attribute__((noinline)) void run_on_copy(task_body *body, void *data,
                                                  argument_copier *copy, long size, long alignment,
                                                  unsigned flags, void **dependences)
{
    char *room = alloca(size + alignment);
    room += -(uintptr_t)room % alignment;
    copy(room, data);
    runtime.task(body, room, NULL, size, alignment, false, flags, dependences, 0, NULL);
}

/* The usual case is a tail call, so that libomp sees the program's return address. */
static void create_task(task_body *body, void *data, argument_copier *copy, long size,
                        long alignment, bool is_deferred, unsigned flags, void **dependences,
                        int priority, void *event)
{
    if ((flags & TASK_HAS_DEPENDENCES) && dependences[0] == NULL && dependences[1] == NULL)
        flags &= ~TASK_HAS_DEPENDENCES;
    if (copy != NULL && !is_deferred)
        run_on_copy(body, data, copy, size, alignment, flags, dependences);
    else
        runtime.task(body, data, copy, size, alignment, is_deferred, flags, dependences, priority,
                     event);
}

/* How the arguments of a loop's body begin. */
typedef struct loop_header {
    uint64_t bounds[2];
    void *reductions;
} loop_header;

typedef struct loop_chunk {
    loop_header *data;
    argument_copier *copy;
    long size;
    uint64_t bounds[2];
} loop_chunk;

static void copy_for_chunk(void *destination, void *source)
{
    const loop_chunk *chunk = source;
    if (chunk->copy != NULL)
        chunk->copy(destination, chunk->data);
    else
        memcpy(destination, chunk->data, chunk->size);
    memcpy(destination, chunk->bounds, sizeof chunk->bounds);
}

/* `wanted` is a grain size, a number of tasks, or 0. */
static uint64_t next_chunk_size(unsigned flags, uint64_t wanted, uint64_t total, uint64_t index)
{
    if ((flags & LOOP_HAS_GRAIN) && (flags & LOOP_IS_STRICT) && wanted != 0)
        return wanted;
    uint64_t count = wanted != 0 ? wanted : (uint64_t)runtime.team_size();
    if ((flags & LOOP_HAS_GRAIN) && wanted != 0)
        count = total > wanted ? total / wanted : 1;
    return total / count + (index < total % count);
}

static uint64_t count_iterations(bool is_upward, uint64_t start, uint64_t end, uint64_t step)
{
    return is_upward ? (end - start - 1) / step + 1 : (start - end - 1) / -step + 1;
}

static void create_chunks(task_body *body, loop_chunk chunk, long alignment, unsigned flags,
                          uint64_t wanted, uint64_t total, uint64_t step)
{
    if (!(flags & LOOP_HAS_NO_GROUP))
        runtime.start_group();
    if (flags & LOOP_HAS_REDUCTIONS)
        runtime.register_reductions(chunk.data->reductions);
    for (uint64_t index = 0, left = total; left > 0; index++) {
        uint64_t count = next_chunk_size(flags, wanted, total, index);
        count = count < left ? count : left;
        left -= count;
        chunk.bounds[1] = chunk.bounds[0] + count * step;
        create_task(body, &chunk, copy_for_chunk, chunk.size, alignment,
                    (flags & LOOP_IS_DEFERRED) != 0, flags & TASK_KIND, NULL, 0, NULL);
        chunk.bounds[0] = chunk.bounds[1];
    }
    if (!(flags & LOOP_HAS_NO_GROUP))
        runtime.end_group();
}

static void create_signed_loop(task_body *body, void *data, argument_copier *copy, long size,
                               long alignment, unsigned flags, uint64_t wanted, int priority,
                               long start, long end, long step)
{
    (void)priority;
    bool is_empty = step > 0 ? start >= end : start <= end;
    create_chunks(body, (loop_chunk){data, copy, size, {start}}, alignment, flags, wanted,
                  is_empty ? 0 : count_iterations(step > 0, start, end, step), step);
}

static void create_unsigned_loop(task_body *body, void *data, argument_copier *copy, long size,
                                 long alignment, unsigned flags, uint64_t wanted, int priority,
                                 uint64_t start, uint64_t end, uint64_t step)
{
    (void)priority;
    bool is_upward = (flags & LOOP_IS_UPWARD) != 0;
    bool is_empty = is_upward ? start >= end : start <= end;
    create_chunks(body, (loop_chunk){data, copy, size, {start}}, alignment, flags, wanted,
                  is_empty ? 0 : count_iterations(is_upward, start, end, step), step);
}

const void *pw_task_adapter(const pw_image *libomp, const char *name)
{
    if (runtime.task == NULL) {
        runtime.task = pw_image_function(libomp, "GOMP_task");
        runtime.start_group = pw_image_function(libomp, "GOMP_taskgroup_start");
        runtime.end_group = pw_image_function(libomp, "GOMP_taskgroup_end");
        runtime.register_reductions =
            pw_image_function(libomp, "GOMP_taskgroup_reduction_register");
        runtime.team_size = pw_image_function(libomp, "omp_get_num_threads");
    }
    if (strcmp(name, "GOMP_task") == 0)
        return create_task;
    if (strcmp(name, "GOMP_taskloop") == 0)
        return create_signed_loop;
    return strcmp(name, "GOMP_taskloop_ull") == 0 ? create_unsigned_loop : NULL;
}
