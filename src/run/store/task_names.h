/* The names under which a run holds tasks, which the recorder and the analysis agree on.
 * docs/task-tracing.md says what each means. */
#pragma once

#define PW_TRACK_TASKS "Tasks"
#define PW_TRACK_WORKER_STATE "Worker state"
#define PW_STATE_JOINED "joined"

#define PW_RESULT_TASK_WORKERS "task_workers"
#define PW_RESULT_NUMA_DISTANCES "numa_distances"

/* On a task or a region that never ended. */
#define PW_ATTRIBUTE_UNFINISHED "unfinished"

/* Attributes whose names end in a node's number. */
#define PW_ATTRIBUTE_READ_FROM "read_from."
#define PW_ATTRIBUTE_WRITTEN_TO "written_to."
#define PW_MOST_NODES 1024
