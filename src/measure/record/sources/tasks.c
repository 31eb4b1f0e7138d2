/* `record --tasks`: has the program's task runtimes load the tracer, and takes in its batches.
 *
 * A task takes far longer to store than a brief one takes to run, and the program's workers want
 * every CPU. So batches wait in memory, and each round gives them only a little time. */
#include <string.h>

#include "base/files/paths.h"
#include "base/system/clock.h"
#include "inject/agent/tasks/records.h"
#include "measure/record/sources/tasks/trace.h"
#include "measure/task_launch/environment.h"
#include "measure/task_launch/gomp.h"

#define ROUND_BUDGET_NS 500000
#define MOST_WAITING_BYTES ((size_t)256 << 20)

typedef struct waiting_batch {
    struct waiting_batch *next;
    pw_origin origin;
    size_t size;
    char payload[];
} waiting_batch;

typedef struct unfinished_task {
    pw_origin origin;
    pw_running_task task;
    int64_t end_ns;
} unfinished_task;

typedef struct task_source {
    pw_recording *recording;
    pw_task_trace *trace;
    waiting_batch *first;
    waiting_batch *last;
    size_t waiting_bytes;
    PW_ARRAY(unfinished_task) unfinished;
} task_source;

static void set_variable(void *recording, const char *name, const char *value)
{
    pw_recording_set_variable(recording, name, value);
}

static void replace_libgomp(pw_recording *recording, const char *libomp)
{
    const char *const *command = pw_recording_options(recording)->command;
    char *obstacle = command ? pw_program_needs_libgomp_for(command[0], libomp) : NULL;
    char *replacement = pw_libgomp_replacement();
    if (obstacle)
        pw_recording_warn(recording, PW_GOMP_KEPT_WARNING, obstacle);
    else
        pw_recording_preload(recording, replacement);
    free(replacement);
    free(obstacle);
}

static bool start(pw_recording *recording, void **state, pw_error *error)
{
    (void)error;
    if (!pw_recording_options(recording)->tasks)
        return true;
    char *tool = pw_module_path("task_trace.so");
    char *libomp = pw_task_tool_environment(tool, set_variable, recording);
    if (libomp)
        replace_libgomp(recording, libomp);
    task_source *source = PW_NEW(task_source, 1);
    source->recording = recording;
    source->trace = pw_task_trace_create(recording, libomp != NULL);
    *state = source;
    free(libomp);
    free(tool);
    return true;
}

static void store_oldest(task_source *source)
{
    waiting_batch *batch = source->first;
    source->first = batch->next;
    source->waiting_bytes -= sizeof *batch + batch->size;
    pw_task_trace_add_batch(source->trace, &batch->origin, batch->payload, batch->size);
    free(batch);
}

static void record(void *state, const pw_origin *origin, uint16_t type, const void *payload,
                   size_t size)
{
    task_source *source = state;
    if (source && type == PW_RECORD_RUNNING_TASK && size == sizeof(pw_running_task)) {
        int64_t now_ns = pw_recording_monotonic_to_ns(source->recording, (uint64_t)pw_now_ns());
        pw_array_push(&source->unfinished,
                      (unfinished_task){*origin, *(const pw_running_task *)payload, now_ns});
    }
    if (!source || type != PW_RECORD_TASK_BATCH)
        return;
    waiting_batch *batch = pw_resize(NULL, 1, sizeof *batch + size);
    *batch = (waiting_batch){.origin = *origin, .size = size};
    memcpy(batch->payload, payload, size);
    *(source->first ? &source->last->next : &source->first) = batch;
    source->last = batch;
    source->waiting_bytes += sizeof *batch + size;
    while (source->first && source->waiting_bytes > MOST_WAITING_BYTES)
        store_oldest(source);
}

static void end_round(void *state)
{
    task_source *source = state;
    const int64_t deadline_ns = pw_now_ns() + ROUND_BUDGET_NS;
    while (source && source->first && pw_now_ns() < deadline_ns)
        store_oldest(source);
}

static void finish(void *state)
{
    task_source *source = state;
    if (!source)
        return;
    while (source->first)
        store_oldest(source);
    PW_EACH (each, &source->unfinished)
        pw_task_trace_add_unfinished(source->trace, &each->origin, &each->task, each->end_ns);
    pw_array_free(&source->unfinished);
    pw_task_trace_finish(source->trace);
    free(source);
}

const pw_source pw_source_tasks = {.family = PW_FAMILY_TASKS,
                                   .start = start,
                                   .record = record,
                                   .end_round = end_round,
                                   .finish = finish};
