/* Turns the task tracer's batches into slices, flows and results. */
#pragma once

#include "inject/agent/tasks/records.h"
#include "measure/record/source.h"

typedef struct pw_task_trace pw_task_trace;

pw_task_trace *pw_task_trace_create(pw_recording *recording, bool has_libomp);
void pw_task_trace_add_batch(pw_task_trace *trace, const pw_origin *origin, const void *payload,
                             size_t size);
/* After the thread's last batch. */
void pw_task_trace_add_unfinished(pw_task_trace *trace, const pw_origin *origin,
                                  const pw_running_task *task, int64_t end_ns);
/* Closes the states that are open, and frees the trace. */
void pw_task_trace_finish(pw_task_trace *trace);
