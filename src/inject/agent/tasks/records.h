/* What the task tracer sends to the recorder: batches of one worker's events, as variable-length
 * integers. A batch starts with the worker's number in its process. Times, in ticks, and labels are
 * signed differences from the batch's previous one, so that most numbers take one byte. */
#pragma once

#include "inject/agent/api.h"

enum {
    PW_RECORD_TASK_BATCH = PW_FAMILY_TASKS,
    PW_RECORD_RUNNING_TASK,
    PW_TRACE_TYPE_SLOTS = 64,
    PW_TRACE_MOST_NAME_BYTES = 4200,
    PW_TRACE_MOST_NUMBER_BYTES = 10,
};

/* Each event is one of these bytes, followed by what its comment lists. A number that may be -1 is
 * sent with 1 added. */
typedef enum pw_trace_event {
    PW_TRACE_WORKER,   /* is OpenMP, index, cpu, node, cache */
    PW_TRACE_DISTANCE, /* from, to, distance */
    PW_TRACE_TYPE,     /* slot, length, bytes: the slot's meaning from now on */
    PW_TRACE_STATE,    /* time, state; PW_TASK_STATE_COUNT when the worker ends */
    PW_TRACE_JOIN,     /* time */
    PW_TRACE_SPAWN,    /* time, label */
    /* Type's slot, flags, start, end, label, [parent, rank], [piece], [node]. Then for each
     * transfer 2 * (node + 2) + written, its size, and its producer's difference from the label or
     * 0 for none. Then 0. */
    PW_TRACE_TASK,
} pw_trace_event;

enum {
    PW_TRACE_SUSPENDED = 1 << 0,
    PW_TRACE_HAS_SPAWNER = 1 << 1,
    PW_TRACE_HAS_PARENT = 1 << 2,
    PW_TRACE_HAS_PIECE = 1 << 3,
    PW_TRACE_HAS_NODE = 1 << 4,
};

/* The last task that a thread began. It may not have ended, as in a crash. */
typedef struct pw_running_task {
    uint64_t start_ticks;
    uint64_t label;
    uint64_t parent;
    uint64_t rank;
    uint32_t piece;
    uint32_t worker;
    uint32_t type_slot;
} pw_running_task;

static inline uint64_t pw_trace_difference(uint64_t value, uint64_t base)
{
    const uint64_t difference = value - base;
    return (difference << 1) ^ (0 - (difference >> 63));
}

static inline uint64_t pw_trace_add_difference(uint64_t base, uint64_t difference)
{
    return base + ((difference >> 1) ^ (0 - (difference & 1)));
}
