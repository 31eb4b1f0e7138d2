/* `record --tasks`: has the program's task runtimes load the tracer, and takes in its batches. */
#include "agent/tasks/records.h"
#include "base/paths.h"
#include "record/sources/tasks/trace.h"
#include "task/launch/environment.h"

static void set_variable(void *recording, const char *name, const char *value)
{
    pw_recording_set_variable(recording, name, value);
}

static bool start(pw_recording *recording, void **state, pw_error *error)
{
    (void)error;
    if (!pw_recording_options(recording)->tasks)
        return true;
    char *tool = pw_module_path("task_trace.so");
    char *libomp = pw_task_tool_environment(tool, set_variable, recording);
    if (libomp)
        pw_recording_preload(recording, libomp);
    *state = pw_task_trace_create(recording, libomp != NULL);
    free(libomp);
    free(tool);
    return true;
}

static void record(void *trace, const pw_origin *origin, uint16_t type, const void *payload,
                   size_t size)
{
    if (trace && type == PW_RECORD_TASK_BATCH)
        pw_task_trace_add_batch(trace, origin, payload, size);
}

static void finish(void *trace)
{
    if (trace)
        pw_task_trace_finish(trace);
}

const pw_source pw_source_tasks = {
    .family = PW_FAMILY_TASKS, .start = start, .record = record, .finish = finish};
