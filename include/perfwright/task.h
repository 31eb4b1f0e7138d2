/* A data-flow task runtime that keeps data local on NUMA machines.
 *
 * A program names its data (buffers and streams) and spawns tasks that say what they read and
 * write. The result is that of running the tasks one by one in the order they were spawned; the
 * runtime finds the dependences, and decides where each task runs and where each byte lives.
 *
 *     static void twice(const pw_task *task)
 *     {
 *         const double *in = task->data[0];
 *         double *out = task->data[1];
 *         *out = 2 * *in;
 *     }
 *     ...
 *     PW_TASK_SPAWN(runtime, twice, pw_task_read(x), pw_task_write(y));
 *     if (!pw_task_wait(runtime, &error)) ...
 *
 * A runtime may be used by the thread that created it and by its own tasks. The first failure of
 * any call is kept: tasks that have not started are dropped and pw_task_wait reports it, so that
 * is the one result a program must check. Link with -lperfwright-task. */
#ifndef PERFWRIGHT_TASK_H
#define PERFWRIGHT_TASK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <perfwright/error.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct pw_task_runtime pw_task_runtime;
typedef struct pw_task_buffer pw_task_buffer;
typedef struct pw_task_stream pw_task_stream;

/* ---- The runtime ---- */

/* All-zero fields ask for the defaults, which need no tuning. */
typedef struct pw_task_options {
    size_t size;         /* sizeof(pw_task_options) */
    size_t worker_count; /* default: $PERFWRIGHT_TASK_WORKERS, or one for each usable CPU */
    size_t
        memory_limit_bytes; /* for buffers' and streams' contents; default: the process's limit */
    /* For comparisons. A comma-separated list; default: $PERFWRIGHT_TASK_POLICY, or "data-flow".
     * Baselines: random, hierarchical, interleaved, migration. Single switches: no-deferred,
     * no-pools, no-pushing, no-topology, no-broadcast, no-reuse, no-dependence-aware, no-inlining.
     */
    const char *policy;
} pw_task_options;

/* Starts the workers. The calling thread is one of them: it runs tasks while it waits, and inside
 * pw_task_spawn when it is far ahead. `options` and `error` may be NULL. NULL on failure. */
pw_task_runtime *pw_task_runtime_create(const pw_task_options *options, pw_error *error);

/* Finishes the tasks that can finish, then frees everything, buffers and streams included. */
void pw_task_runtime_destroy(pw_task_runtime *runtime);

/* Returns once every task has run, those spawned by tasks included. Not for use inside a task.
 * On failure fills `error` (which may be NULL); the runtime can then only be destroyed.
 * A graph that can never finish is PW_ERROR_USAGE. */
bool pw_task_wait(pw_task_runtime *runtime, pw_error *error);

/* Stops the computation: pw_task_wait will fail with `code` and a copy of `message`. */
void pw_task_fail(pw_task_runtime *runtime, pw_error_code code, const char *message);

typedef struct pw_task_statistics {
    size_t size; /* set by the caller to sizeof(pw_task_statistics) */
    uint64_t worker_count;
    uint64_t node_count;
    uint64_t tasks;            /* run so far */
    uint64_t pushes;           /* tasks sent to another node */
    uint64_t steals;           /* tasks taken from another worker */
    uint64_t remote_steals;    /* of those, from another node */
    uint64_t broadcast_copies; /* per-node copies made of buffers with many readers */
    uint64_t updates_in_place; /* updates that needed no copy */
    uint64_t data_bytes;       /* held from the system for contents */
    uint64_t record_bytes;     /* held from the system for the graph */
} pw_task_statistics;

/* Call it after pw_task_wait. */
void pw_task_get_statistics(const pw_task_runtime *runtime, pw_task_statistics *statistics);

/* ---- Buffers: variables whose every value is kept apart, so only true dependences wait ---- */

/* A buffer takes no memory until a task that writes it starts. One of size 0 only orders its
 * readers after its writer. NULL on failure, which other calls accept. */
pw_task_buffer *pw_task_buffer_create(pw_task_runtime *runtime, size_t size_bytes);

/* Creates `count` buffers of one size, such as the blocks of an array, into `buffers`.
 * Neighbours start on the same node. */
bool pw_task_buffer_create_many(pw_task_runtime *runtime, size_t size_bytes,
                                pw_task_buffer **buffers, size_t count);

/* Gives up the name. Tasks already spawned keep the values they use. */
void pw_task_buffer_destroy(pw_task_buffer *buffer);

/* Copies a new value from the program's memory, for the tasks spawned from now on. */
bool pw_task_buffer_set(pw_task_buffer *buffer, const void *contents);

/* The latest value, or NULL if its writer has not finished. It stays valid until the buffer is
 * next written, updated or destroyed. */
const void *pw_task_buffer_get(pw_task_buffer *buffer);

/* ---- Streams: queues whose readers and writers are matched by position ---- */

/* Readers may be spawned before writers, and their windows need not line up. */
pw_task_stream *pw_task_stream_create(pw_task_runtime *runtime, size_t element_size_bytes);

/* Gives up the name and the elements that no spawned task reads. */
void pw_task_stream_destroy(pw_task_stream *stream);

/* ---- Tasks ---- */

/* What a running task is given. `data[i]` and `size_bytes[i]` belong to its i-th access, and are
 * valid until it returns. Data is aligned to 16 bytes (a part or a window: as its offset allows).
 * What it only reads it must not change; what it only writes starts undefined. */
typedef struct pw_task {
    pw_task_runtime *runtime;
    const void *argument;
    void *const *data;
    const size_t *size_bytes;
    size_t access_count;
} pw_task;

typedef void pw_task_function(const pw_task *task);

typedef enum pw_task_mode {
    PW_TASK_READ = 0,
    PW_TASK_WRITE = 1,
    PW_TASK_UPDATE = 2,
    PW_TASK_WRITE_PART = 3,
    PW_TASK_PUSH = 4,
    PW_TASK_PEEK = 5
} pw_task_mode;

/* Made by the functions below. */
typedef struct pw_task_access {
    pw_task_mode mode;
    void *object;
    size_t length;
    size_t offset;
} pw_task_access;

/* The value that the last writer spawned so far leaves in the buffer. */
static inline pw_task_access pw_task_read(pw_task_buffer *buffer)
{
    pw_task_access made = {PW_TASK_READ, buffer, 0, 0};
    return made;
}

/* A whole new value. It waits for neither earlier readers nor earlier writers. */
static inline pw_task_access pw_task_write(pw_task_buffer *buffer)
{
    pw_task_access made = {PW_TASK_WRITE, buffer, 0, 0};
    return made;
}

/* Reads the value and changes it: in place, unless others still read it or the node changes. */
static inline pw_task_access pw_task_update(pw_task_buffer *buffer)
{
    pw_task_access made = {PW_TASK_UPDATE, buffer, 0, 0};
    return made;
}

/* One part of a new value. The value is complete when disjoint parts have covered the buffer. */
static inline pw_task_access pw_task_write_part(pw_task_buffer *buffer, size_t offset_bytes,
                                                size_t size_bytes)
{
    pw_task_access made = {PW_TASK_WRITE_PART, buffer, size_bytes, offset_bytes};
    return made;
}

/* Writes the stream's next `count` elements. */
static inline pw_task_access pw_task_push(pw_task_stream *stream, size_t count)
{
    pw_task_access made = {PW_TASK_PUSH, stream, count, 0};
    return made;
}

/* Reads the stream's next `count` elements; the next reader starts `advance` elements on. */
static inline pw_task_access pw_task_peek(pw_task_stream *stream, size_t count, size_t advance)
{
    pw_task_access made = {PW_TASK_PEEK, stream, count, advance};
    return made;
}

/* Reads and removes the stream's next `count` elements. */
static inline pw_task_access pw_task_pop(pw_task_stream *stream, size_t count)
{
    return pw_task_peek(stream, count, count);
}

/* Spawns a task. `type` names it in traces and errors, and must outlive the runtime. The argument
 * is copied. Spawns that race for a buffer or a stream take effect whole, in some order.
 * This or other tasks may run inside the call, so hold no lock that they take. False once the
 * runtime has failed. */
bool pw_task_spawn(pw_task_runtime *runtime, const char *type, pw_task_function *function,
                   const void *argument, size_t argument_size_bytes, const pw_task_access *accesses,
                   size_t access_count);

/* PW_TASK_SPAWN(runtime, function, ACCESS...) spawns a task whose type is the function's name. */
#define PW_TASK_SPAWN(runtime, function, ...)                                                      \
    PW_TASK_SPAWN_LIST(runtime, #function, function, NULL, 0, __VA_ARGS__)

/* The same, with a copy of the variable `argument`. */
#define PW_TASK_SPAWN_WITH(runtime, function, argument, ...)                                       \
    PW_TASK_SPAWN_LIST(runtime, #function, function, &(argument), sizeof(argument), __VA_ARGS__)

/* The first element only keeps the array from being empty. */
#define PW_TASK_SPAWN_LIST(runtime, type, function, argument, argument_size, ...)                  \
    __extension__({                                                                                \
        const pw_task_access pw_task_list[] = {pw_task_read(NULL), __VA_ARGS__};                   \
        pw_task_spawn(runtime, type, function, argument, argument_size, pw_task_list + 1,          \
                      sizeof pw_task_list / sizeof *pw_task_list - 1);                             \
    })

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
