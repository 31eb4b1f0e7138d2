/* Reads the events about tasks. A piece of a task becomes a slice, with a flow from each task that
 * it waited for, from the moment that it was spawned, and from its own previous piece. */
#include "measure/record/sources/tasks/state.h"
#include "run/symbols/task_site.h"

/* Labels have 53 bits, and name the ends of tasks. Other sources of edges set a higher bit. */
#define SPAWN_KEY ((uint64_t)1 << 62)
#define PIECE_KEY ((uint64_t)1 << 61)
#define MOST_TRANSFER_BYTES ((uint64_t)1 << 47)

typedef struct piece {
    pw_slice slice;
    unsigned flags;
    uint64_t label;
    uint64_t parent;
    uint64_t rank;
    uint64_t number;
    int node;
} piece;

static pw_id frame_of_site(pw_task_batch *batch, const char *site)
{
    pw_task_trace *trace = batch->trace;
    const uint32_t number = pw_intern(&trace->sites, site);
    if (number == trace->site_frames.count) {
        const char *debug_folder = pw_recording_options(trace->recording)->debug_folder;
        pw_task_site found = pw_task_site_find(site, batch->origin->pid, debug_folder);
        pw_array_push(&trace->site_frames, pw_task_site_frame(trace->writer, &found));
        pw_task_site_free(&found);
    }
    return trace->site_frames.items[number];
}

void pw_batch_read_type(pw_task_batch *batch)
{
    const int slot = pw_batch_below(batch, PW_TRACE_TYPE_SLOTS);
    const int length = pw_batch_below(batch, PW_TRACE_MOST_NAME_BYTES + 1);
    const pw_bytes text = pw_bytes_take(&batch->bytes, (size_t)length);
    if (batch->bytes.failed)
        return;
    char *name = pw_strndup((const char *)text.next, (size_t)length);
    batch->worker->types[slot] =
        batch->worker->is_openmp
            ? frame_of_site(batch, name)
            : pw_writer_named_frame(batch->trace->writer, PW_FUNCTION_TASK, name);
    free(name);
}

static uint64_t read_label(pw_task_batch *batch)
{
    batch->last_label = pw_trace_add_difference(batch->last_label, pw_batch_number(batch));
    return batch->last_label;
}

static pw_edges *edges_of(const pw_task_batch *batch)
{
    return &batch->trace->processes.items[batch->worker->process];
}

void pw_batch_read_spawn(pw_task_batch *batch)
{
    const int64_t time_ns = pw_batch_time(batch);
    const uint64_t label = read_label(batch);
    if (!batch->bytes.failed && pw_recording_in_window(batch->trace->recording, time_ns))
        pw_edges_add_source(edges_of(batch), batch->trace->writer, SPAWN_KEY | label, false,
                            pw_batch_thread(batch)->task_track, time_ns);
}

/* Rounding must not make one task seem to lie within another. */
static void set_times(const pw_task_batch *batch, piece *read, int64_t start_ns, int64_t end_ns)
{
    read->slice.start_ns = PW_MAX(start_ns, pw_batch_thread(batch)->free_ns);
    read->slice.duration_ns = end_ns > read->slice.start_ns ? end_ns - read->slice.start_ns : 1;
}

static void read_header(pw_task_batch *batch, piece *read)
{
    read->slice.frame = batch->worker->types[pw_batch_below(batch, PW_TRACE_TYPE_SLOTS)];
    read->flags = (unsigned)pw_batch_number(batch);
    const int64_t start_ns = pw_batch_time(batch);
    batch->worker->ended_start_ticks = batch->last_ticks;
    set_times(batch, read, start_ns, pw_batch_time(batch));
    read->label = read_label(batch);
    read->parent = read->flags & PW_TRACE_HAS_PARENT ? pw_batch_number(batch) : 0;
    read->rank = read->parent ? pw_batch_number(batch) : read->label - 1;
    read->number = read->flags & PW_TRACE_HAS_PIECE ? pw_batch_number(batch) : 0;
    read->node = read->flags & PW_TRACE_HAS_NODE ? pw_batch_below(batch, PW_MOST_NODES)
                                                 : batch->worker->node;
}

static void start_attributes(pw_task_batch *batch, const piece *read)
{
    pw_task_attributes *attributes = &batch->trace->attributes;
    pw_task_attributes_clear(attributes);
    pw_task_attributes_add(attributes, "label", (int64_t)read->label);
    pw_task_attributes_add(attributes, "parent", (int64_t)read->parent);
    pw_task_attributes_add(attributes, "rank", (int64_t)read->rank);
    pw_task_attributes_add(attributes, "worker", batch->worker->index);
    pw_task_attributes_add(attributes, "node", read->node);
    if (read->number > 0 || read->flags & PW_TRACE_SUSPENDED)
        pw_task_attributes_add(attributes, "piece", (int64_t)read->number);
}

static void read_transfers(pw_task_batch *batch, const piece *read)
{
    pw_task_trace *trace = batch->trace;
    trace->producers.count = 0;
    for (int kind; (kind = pw_batch_below(batch, 2 * (PW_MOST_NODES + 2))) >= 2;) {
        const uint64_t size_bytes = pw_batch_number(batch) % MOST_TRANSFER_BYTES;
        const uint64_t producer = pw_batch_number(batch);
        pw_task_attributes_count(&trace->attributes, kind / 2 - 2, kind % 2, (int64_t)size_bytes);
        if (producer != 0)
            pw_array_push(&trace->producers, pw_trace_add_difference(read->label, producer));
    }
}

static int compare_labels(const void *left, const void *right)
{
    return PW_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void add_edges(pw_task_batch *batch, const piece *read)
{
    pw_task_trace *trace = batch->trace;
    pw_edges *edges = edges_of(batch);
    const pw_id track = pw_batch_thread(batch)->task_track;
    const int64_t start_ns = read->slice.start_ns;
    pw_array_sort(&trace->producers, compare_labels);
    PW_EACH (producer, &trace->producers)
        if (producer == trace->producers.items || *producer != producer[-1])
            pw_edges_add_target(edges, trace->writer, *producer, true, track, start_ns);
    const uint64_t own_key = PIECE_KEY | pw_task_label(read->label, read->number);
    if (read->number > 0)
        pw_edges_add_target(edges, trace->writer, own_key, false, track, start_ns);
    else if (read->flags & PW_TRACE_HAS_SPAWNER)
        pw_edges_add_target(edges, trace->writer, SPAWN_KEY | read->label, false, track, start_ns);

    const bool has_finished = !(read->flags & PW_TRACE_SUSPENDED);
    const uint64_t key =
        has_finished ? read->label : PIECE_KEY | pw_task_label(read->label, read->number + 1);
    pw_edges_add_source(edges, trace->writer, key, has_finished, track,
                        start_ns + read->slice.duration_ns - 1);
}

static void write_piece(pw_task_batch *batch, piece *read)
{
    pw_task_trace *trace = batch->trace;
    pw_traced_thread *thread = pw_batch_thread(batch);
    batch->bytes.failed |= read->slice.frame == 0;
    if (batch->bytes.failed || !pw_recording_in_window(trace->recording, read->slice.start_ns))
        return;
    read->slice.attributes = pw_task_attributes_finish(&trace->attributes, read->node);
    pw_writer_slice(trace->writer, thread->task_track, &read->slice);
    add_edges(batch, read);
    /* The track counts every slice as a call, and a task is one call however it was cut. */
    if (read->number > 0)
        pw_writer_add_value(trace->writer, trace->calls_metric,
                            pw_writer_context(trace->writer, 0, read->slice.frame), thread->thread,
                            -1);
    thread->free_ns = read->slice.start_ns + read->slice.duration_ns;
    trace->latest_ns = PW_MAX(trace->latest_ns, thread->free_ns);
    trace->task_count++;
}

void pw_batch_read_task(pw_task_batch *batch)
{
    piece read = {0};
    read_header(batch, &read);
    start_attributes(batch, &read);
    read_transfers(batch, &read);
    write_piece(batch, &read);
}

void pw_batch_add_unfinished(pw_task_batch *batch, const pw_running_task *task, int64_t start_ns,
                             int64_t end_ns)
{
    piece read = {.slice.frame = batch->worker->types[task->type_slot % PW_TRACE_TYPE_SLOTS],
                  .flags = task->parent ? PW_TRACE_HAS_SPAWNER : 0,
                  .label = task->label,
                  .parent = task->parent,
                  .rank = task->rank,
                  .number = task->piece,
                  .node = batch->worker->node};
    set_times(batch, &read, start_ns, end_ns);
    start_attributes(batch, &read);
    pw_task_attributes_add(&batch->trace->attributes, PW_ATTRIBUTE_UNFINISHED, 1);
    batch->trace->producers.count = 0;
    write_piece(batch, &read);
}
