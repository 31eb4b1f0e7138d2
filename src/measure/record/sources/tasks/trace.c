/* Reads batches, and in them the events about workers: who they are and what state they are in. */
#include "measure/record/sources/tasks/state.h"

static const char *const state_names[PW_TASK_STATE_COUNT] = {
    [PW_TASK_STATE_PROGRAM] = "program",     [PW_TASK_STATE_WORKING] = "working",
    [PW_TASK_STATE_SEARCHING] = "searching", [PW_TASK_STATE_SLEEPING] = "sleeping",
    [PW_TASK_STATE_WAITING] = "waiting",
};

pw_task_trace *pw_task_trace_create(pw_recording *recording, bool has_libomp)
{
    pw_task_trace *trace = PW_NEW(pw_task_trace, 1);
    trace->recording = recording;
    trace->has_libomp = has_libomp;
    return trace;
}

static size_t find_thread(pw_task_trace *trace, pw_id thread, bool *is_new)
{
    uint64_t *place = pw_map_slot(&trace->thread_by_id, thread, is_new);
    if (!*is_new)
        return *place;
    pw_writer *writer = trace->writer;
    trace->calls_metric = pw_writer_metric(writer, PW_METRIC_CALLS, "count", NULL);
    const pw_track tasks = {.thread = thread,
                            .kind = PW_TRACK_SLICES,
                            .name = PW_TRACK_TASKS,
                            .metric = pw_writer_metric(writer, PW_METRIC_TIME, "ns", NULL),
                            .count_metric = trace->calls_metric};
    const pw_track states = {
        .thread = thread, .kind = PW_TRACK_SLICES, .name = PW_TRACK_WORKER_STATE};
    pw_traced_thread made = {.thread = thread, .state = PW_TASK_STATE_COUNT};
    made.task_track = pw_writer_add_track(writer, &tasks);
    made.state_track = pw_writer_add_track(writer, &states);
    *place = trace->threads.count;
    pw_array_push(&trace->threads, made);
    return *place;
}

static size_t find_process(pw_task_trace *trace, pw_id process)
{
    bool is_new;
    uint64_t *place = pw_map_slot(&trace->process_by_id, process, &is_new);
    if (is_new) {
        *place = trace->processes.count;
        pw_array_resize(&trace->processes, trace->processes.count + 1);
    }
    return *place;
}

static void read_worker(pw_task_batch *batch, uint64_t key)
{
    pw_task_trace *trace = batch->trace;
    pw_traced_worker worker = {.is_openmp = pw_batch_below(batch, 2)};
    worker.index = pw_batch_below(batch, INT32_MAX);
    const int cpu = pw_batch_below(batch, INT32_MAX) - 1;
    worker.node = pw_batch_below(batch, PW_MOST_NODES) - 1;
    const int cache = pw_batch_below(batch, INT32_MAX) - 1;
    if (batch->bytes.failed)
        return;
    bool is_new;
    worker.thread = find_thread(trace, batch->origin->thread, &is_new);
    worker.process = find_process(trace, batch->origin->process);
    pw_map_put(&trace->worker_by_number, key, trace->workers.count);
    pw_array_push(&trace->workers, worker);
    batch->worker = &pw_array_last(&trace->workers);

    const pw_attribute cells[] = {
        {"thread", pw_integer(batch->origin->thread)},
        {"worker", pw_integer(worker.index)},
        {"runtime", pw_text_value(worker.is_openmp ? "openmp" : "perfwright")},
        {"cpu", pw_integer(cpu)},
        {"node", pw_integer(worker.node)},
        {"cache", pw_integer(cache)}};
    if (is_new)
        pw_writer_result_row(trace->writer, PW_RESULT_TASK_WORKERS,
                             (pw_attributes){cells, PW_COUNT_OF(cells)});
}

static void read_distance(pw_task_batch *batch)
{
    const int from = pw_batch_below(batch, PW_MOST_NODES);
    const int to = pw_batch_below(batch, PW_MOST_NODES);
    const pw_attribute cells[] = {{"from", pw_integer(from)},
                                  {"to", pw_integer(to)},
                                  {"distance", pw_integer(pw_batch_below(batch, INT32_MAX))}};
    bool is_new;
    pw_map_slot(&batch->trace->known_distances, pw_map_pair(from, to), &is_new);
    if (is_new && !batch->bytes.failed)
        pw_writer_result_row(batch->trace->writer, PW_RESULT_NUMA_DISTANCES,
                             (pw_attributes){cells, PW_COUNT_OF(cells)});
}

static void change_state(pw_task_trace *trace, pw_traced_thread *thread, pw_task_state state,
                         int64_t time_ns)
{
    const int64_t start_ns = thread->state_since_ns;
    if (thread->state != PW_TASK_STATE_COUNT && time_ns > start_ns &&
        (pw_recording_in_window(trace->recording, start_ns) ||
         pw_recording_in_window(trace->recording, time_ns))) {
        pw_id *frame = &trace->state_frames[thread->state];
        if (!*frame)
            *frame =
                pw_writer_named_frame(trace->writer, PW_FUNCTION_STATE, state_names[thread->state]);
        const pw_slice slice = {
            .start_ns = start_ns, .duration_ns = time_ns - start_ns, .frame = *frame};
        pw_writer_slice(trace->writer, thread->state_track, &slice);
    }
    thread->state = state;
    thread->state_since_ns = PW_MAX(time_ns, start_ns);
    trace->latest_ns = PW_MAX(trace->latest_ns, time_ns);
}

static void read_state(pw_task_batch *batch)
{
    const int64_t time_ns = pw_batch_time(batch);
    const pw_task_state state = (pw_task_state)pw_batch_below(batch, PW_TASK_STATE_COUNT + 1);
    if (!batch->bytes.failed)
        change_state(batch->trace, pw_batch_thread(batch), state, time_ns);
}

/* An instant between two slices of the state, so that it is nested in neither. */
static void read_join(pw_task_batch *batch)
{
    pw_task_trace *trace = batch->trace;
    pw_traced_thread *thread = pw_batch_thread(batch);
    const int64_t time_ns = pw_batch_time(batch);
    if (batch->bytes.failed || !pw_recording_in_window(trace->recording, time_ns))
        return;
    change_state(trace, thread, thread->state, time_ns);
    const pw_id frame = pw_writer_named_frame(trace->writer, PW_FUNCTION_STATE, PW_STATE_JOINED);
    pw_writer_slice(
        trace->writer, thread->state_track,
        &(pw_slice){.start_ns = thread->state_since_ns++, .duration_ns = 1, .frame = frame});
}

static void read_event(pw_task_batch *batch, int event)
{
    static void (*const readers[])(pw_task_batch *) = {
        [PW_TRACE_DISTANCE] = read_distance,    [PW_TRACE_TYPE] = pw_batch_read_type,
        [PW_TRACE_STATE] = read_state,          [PW_TRACE_JOIN] = read_join,
        [PW_TRACE_SPAWN] = pw_batch_read_spawn, [PW_TRACE_TASK] = pw_batch_read_task};
    readers[event](batch);
}

void pw_task_trace_add_batch(pw_task_trace *trace, const pw_origin *origin, const void *payload,
                             size_t size)
{
    trace->writer = pw_recording_writer(trace->recording);
    pw_task_batch batch = {
        .trace = trace, .origin = origin, .bytes = {payload, (const uint8_t *)payload + size}};
    const uint64_t key = pw_map_pair(origin->process, (uint32_t)pw_batch_number(&batch));
    const uint64_t *place = pw_map_find(&trace->worker_by_number, key);
    batch.worker = place ? &trace->workers.items[*place] : NULL;
    while (pw_bytes_remain(&batch.bytes)) {
        const int event = pw_batch_below(&batch, PW_TRACE_TASK + 1);
        if (event == PW_TRACE_WORKER) {
            read_worker(&batch, key);
        } else if (batch.worker) {
            read_event(&batch, event);
        } else {
            batch.bytes.failed = true;
            break;
        }
    }
    if (batch.bytes.failed)
        pw_recording_warn(trace->recording, "some tasks are missing: their records were damaged");
}

void pw_task_trace_add_unfinished(pw_task_trace *trace, const pw_origin *origin,
                                  const pw_running_task *task, int64_t end_ns)
{
    const uint64_t *place =
        pw_map_find(&trace->worker_by_number, pw_map_pair(origin->process, task->worker));
    if (!place || trace->workers.items[*place].ended_start_ticks == task->start_ticks)
        return;
    pw_task_batch batch = {trace, origin, &trace->workers.items[*place]};
    const int64_t start_ns = pw_recording_ticks_to_ns(trace->recording, task->start_ticks);
    change_state(trace, pw_batch_thread(&batch), PW_TASK_STATE_WORKING, start_ns);
    pw_batch_add_unfinished(&batch, task, start_ns, end_ns);
}

static void explain_absence(const pw_task_trace *trace)
{
    if (trace->has_libomp)
        pw_recording_warn(trace->recording,
                          "--tasks saw no tasks; it follows libperfwright-task, and OpenMP's "
                          "explicit tasks where the OpenMP runtime is a shared library");
    else
        pw_recording_warn(
            trace->recording,
            "--tasks saw no tasks; for an OpenMP program, install LLVM's runtime "
            "(libomp-dev), which GCC's programs need too, and build Perfwright again");
}

void pw_task_trace_finish(pw_task_trace *trace)
{
    PW_EACH (thread, &trace->threads)
        change_state(trace, thread, PW_TASK_STATE_COUNT, trace->latest_ns);
    if (trace->task_count == 0)
        explain_absence(trace);
    PW_EACH (edges, &trace->processes)
        pw_edges_free(edges);
    pw_array_free(&trace->threads);
    pw_array_free(&trace->workers);
    pw_array_free(&trace->processes);
    pw_array_free(&trace->site_frames);
    pw_array_free(&trace->producers);
    pw_map_free(&trace->thread_by_id);
    pw_map_free(&trace->worker_by_number);
    pw_map_free(&trace->process_by_id);
    pw_map_free(&trace->known_distances);
    pw_intern_free(&trace->sites);
    pw_task_attributes_free(&trace->attributes);
    free(trace);
}
