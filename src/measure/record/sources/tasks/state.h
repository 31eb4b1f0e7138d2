/* What is known of a trace's workers while it is read, shared by the files that read its events. */
#pragma once

#include "base/containers/bytes.h"
#include "base/containers/intern.h"
#include "inject/agent/tasks/records.h"
#include "measure/record/sources/tasks/attributes.h"
#include "measure/record/sources/tasks/edges.h"
#include "measure/record/sources/tasks/trace.h"
#include "runtime/task/tool.h"

/* A thread keeps its tracks from one runtime to the next. */
typedef struct pw_traced_thread {
    pw_id thread;
    pw_id task_track;
    pw_id state_track;
    int64_t free_ns; /* the end of its last task */
    pw_task_state state;
    int64_t state_since_ns;
} pw_traced_thread;

typedef struct pw_traced_worker {
    size_t thread; /* in `threads` */
    size_t process;
    bool is_openmp;
    int index;
    int node;
    uint64_t ended_start_ticks;       /* when the last task that it ended had begun */
    pw_id types[PW_TRACE_TYPE_SLOTS]; /* frames */
} pw_traced_worker;

struct pw_task_trace {
    pw_recording *recording;
    pw_writer *writer;
    bool has_libomp;
    uint64_t task_count;
    int64_t latest_ns;
    pw_id calls_metric;
    pw_id state_frames[PW_TASK_STATE_COUNT];

    PW_ARRAY(pw_traced_thread) threads;
    PW_ARRAY(pw_traced_worker) workers;
    PW_ARRAY(pw_edges) processes;
    pw_map thread_by_id;
    pw_map worker_by_number; /* and process */
    pw_map process_by_id;
    pw_map known_distances;
    pw_intern_table sites;
    PW_ARRAY(pw_id) site_frames;

    pw_task_attributes attributes;
    PW_ARRAY(uint64_t) producers;
};

typedef struct pw_task_batch {
    pw_task_trace *trace;
    const pw_origin *origin;
    pw_traced_worker *worker;
    pw_bytes bytes;
    uint64_t last_ticks;
    uint64_t last_label;
} pw_task_batch;

static inline uint64_t pw_batch_number(pw_task_batch *batch)
{
    return pw_bytes_uleb(&batch->bytes);
}

/* A number that must be below `limit`; otherwise the batch fails, and the result is 0. */
static inline int pw_batch_below(pw_task_batch *batch, int limit)
{
    const uint64_t number = pw_batch_number(batch);
    batch->bytes.failed |= number >= (uint64_t)limit;
    return batch->bytes.failed ? 0 : (int)number;
}

static inline int64_t pw_batch_time(pw_task_batch *batch)
{
    batch->last_ticks = pw_trace_add_difference(batch->last_ticks, pw_batch_number(batch));
    return pw_recording_ticks_to_ns(batch->trace->recording, batch->last_ticks);
}

static inline pw_traced_thread *pw_batch_thread(const pw_task_batch *batch)
{
    return &batch->trace->threads.items[batch->worker->thread];
}

/* Each of these reads one event, after its first byte. */
void pw_batch_read_type(pw_task_batch *batch);
void pw_batch_read_spawn(pw_task_batch *batch);
void pw_batch_read_task(pw_task_batch *batch);

void pw_batch_add_unfinished(pw_task_batch *batch, const pw_running_task *task, int64_t start_ns,
                             int64_t end_ns);
