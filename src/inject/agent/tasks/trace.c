/* The tool behind `record --tasks`: encodes what each worker does and sends it to the recorder.
 * A batch grows as a draft in the thread's ring, where the recorder finds it even after a kill. */
#include <endian.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "inject/agent/tasks/pages.h"
#include "inject/agent/tasks/records.h"
#include "runtime/task/tool.h"

#define BATCH_BYTES 16384
/* A live run is no further behind than this: 200 us, or less if they are cycles. */
#define BATCH_TICKS 200000
#define EVENT_BYTES ((size_t)12 * PW_TRACE_MOST_NUMBER_BYTES)
#define TRANSFER_BYTES ((size_t)3 * PW_TRACE_MOST_NUMBER_BYTES)

typedef struct tracer {
    uint8_t *batch;
    size_t batch_size;
    bool is_oversized; /* the batch is one event that is too large for a draft, on the heap */
    uint64_t number;
    uint64_t sent_ticks;
    uint64_t last_ticks;
    uint64_t last_label;
    uint64_t start_ticks;     /* of the running task */
    pw_task_worker_info info; /* only its numbers stay valid */
    unsigned fork_count;
    bool is_openmp;
    bool is_roaming; /* not tied to a node */
    bool finds_pages;
    const char *types[PW_TRACE_TYPE_SLOTS];
} tracer;

static const pw_agent_api *_Atomic agent;
static unsigned fork_count; /* it changes while there is only one thread */

static inline uint8_t *put(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at = (uint8_t)value;
    return at + 1;
}

/* Small numbers take one store, since the runtime's next atomic operation waits for every store. */
static inline uint8_t *put_three(uint8_t *at, uint64_t first, uint64_t second, uint64_t third)
{
    if ((first | second) >= 0x80 || third >= 0x4000)
        return put(put(put(at, first), second), third);
    const bool is_long = third >= 0x80;
    const uint64_t tail = (third & 0x7f) | (uint64_t)is_long << 7 | (third >> 7) << 8;
    const uint32_t packed = htole32((uint32_t)(first | second << 8 | tail << 16));
    memcpy(at, &packed, sizeof packed);
    return at + 3 + is_long;
}

static uint64_t read_ticks(void)
{
    return pw_agent_ticks(agent);
}

static inline uint8_t *put_time(tracer *own, uint8_t *at, uint64_t ticks)
{
    at = put(at, pw_trace_difference(ticks, own->last_ticks));
    own->last_ticks = ticks;
    return at;
}

static inline uint8_t *put_label(tracer *own, uint8_t *at, uint64_t label)
{
    at = put(at, pw_trace_difference(label, own->last_label));
    own->last_label = label;
    return at;
}

/* Waits if the recorder is behind, since a graph with holes in it would mislead. */
static uint8_t *start_batch(tracer *own, size_t size_bytes)
{
    size_bytes += PW_TRACE_MOST_NUMBER_BYTES;
    own->is_oversized = size_bytes > BATCH_BYTES;
    own->batch =
        own->is_oversized ? malloc(size_bytes) : agent->reserve(PW_RECORD_TASK_BATCH, BATCH_BYTES);
    if (!own->batch && own->is_oversized)
        agent->warn("a task was left out of the trace for lack of memory");
    own->batch_size = BATCH_BYTES; /* it cannot be resumed until it is saved */
    own->last_ticks = 0;
    own->last_label = 0;
    return own->batch ? put(own->batch, own->number) : NULL;
}

/* Where to write the rest of an event of at most this size, or NULL. */
static inline uint8_t *open_event(tracer *own, pw_trace_event event, size_t size_bytes)
{
    if (!own)
        return NULL;
    uint8_t *at = own->batch_size + size_bytes <= BATCH_BYTES && agent->resume_draft(own)
                      ? own->batch + own->batch_size
                      : start_batch(own, size_bytes);
    return at ? put(at, event) : NULL;
}

static inline void close_event(tracer *own, const uint8_t *end)
{
    const size_t size_bytes = (size_t)(end - own->batch);
    if (own->is_oversized) {
        agent->send(PW_RECORD_TASK_BATCH, own->batch, size_bytes);
        free(own->batch);
    } else {
        own->batch_size = size_bytes;
        agent->save_draft(own, own->batch, (uint32_t)size_bytes);
    }
}

static void send_batch(tracer *own)
{
    if (agent->resume_draft(own))
        agent->commit();
    own->sent_ticks = own->last_ticks;
}

static void put_numbers(tracer *own, pw_trace_event event, const int64_t *numbers, size_t count)
{
    uint8_t *at = open_event(own, event, EVENT_BYTES);
    if (!at)
        return;
    for (size_t i = 0; i < count; i++)
        at = put(at, (uint64_t)numbers[i]);
    close_event(own, at);
}

static void introduce(tracer *own)
{
    const pw_task_worker_info *info = &own->info;
    const int64_t worker[] = {own->is_openmp, info->index, info->cpu + 1, info->node + 1,
                              info->cache + 1};
    put_numbers(own, PW_TRACE_WORKER, worker, 5);
    memset(own->types, 0, sizeof own->types);
    own->fork_count = fork_count;
}

/* A forked child is a new process to the recorder, and goes on with the worker that forked. */
static inline tracer *tracer_of(void *worker)
{
    tracer *own = worker;
    if (own && own->fork_count != fork_count)
        introduce(own);
    return own;
}

static void count_fork(void)
{
    fork_count++;
}

static void *begin_worker(const pw_task_worker_info *info)
{
    static _Atomic uint64_t worker_count;
    tracer *own = malloc(sizeof *own);
    if (!own) {
        agent->warn("a worker was left out of the trace for lack of memory");
        return NULL;
    }
    *own = (tracer){.number = atomic_fetch_add_explicit(&worker_count, 1, memory_order_relaxed),
                    .batch_size = BATCH_BYTES,
                    .info = *info,
                    .is_openmp = strcmp(info->runtime, "openmp") == 0,
                    .is_roaming = info->node == PW_TASK_NODE_UNKNOWN,
                    .finds_pages = pw_machine_has_several_nodes()};
    introduce(own);
    for (uint32_t i = 0; info->index == 0 && i < info->node_count * info->node_count; i++) {
        const int64_t distance[] = {info->nodes[i / info->node_count],
                                    info->nodes[i % info->node_count], info->distances[i]};
        put_numbers(own, PW_TRACE_DISTANCE, distance, 3);
    }
    return own;
}

/* A worker that stops working may stay so until the process ends, so it sends what it has. */
static void change_state(void *worker, pw_task_state state)
{
    tracer *own = tracer_of(worker);
    uint8_t *at = open_event(own, PW_TRACE_STATE, EVENT_BYTES);
    if (at) {
        close_event(own, put(put_time(own, at, read_ticks()), state));
        if (state != PW_TASK_STATE_WORKING)
            send_batch(own);
    }
}

static void end_worker(void *worker)
{
    change_state(worker, PW_TASK_STATE_COUNT);
    free(worker);
}

static void join(void *worker)
{
    tracer *own = tracer_of(worker);
    uint8_t *at = open_event(own, PW_TRACE_JOIN, EVENT_BYTES);
    if (at) {
        close_event(own, put_time(own, at, read_ticks()));
        send_batch(own);
    }
}

static void spawn_task(void *worker, uint64_t label)
{
    tracer *own = tracer_of(worker);
    uint8_t *at = open_event(own, PW_TRACE_SPAWN, EVENT_BYTES);
    if (at)
        close_event(own, put_label(own, put_time(own, at, read_ticks()), label));
}

static void define_type(tracer *own, size_t slot, const char *type)
{
    const size_t length = strnlen(type, PW_TRACE_MOST_NAME_BYTES);
    uint8_t *at = open_event(own, PW_TRACE_TYPE, EVENT_BYTES + length);
    if (!at)
        return;
    at = put(put(at, slot), length);
    memcpy(at, type, length);
    close_event(own, at + length);
    own->types[slot] = type;
    send_batch(own); /* the recorder may need the living process to find the binary */
}

static inline size_t slot_of_type(tracer *own, const char *type)
{
    const size_t slot =
        (size_t)(((uintptr_t)type * 0x9e3779b97f4a7c15u) >> 32) % PW_TRACE_TYPE_SLOTS;
    if (own->types[slot] != type)
        define_type(own, slot, type);
    return slot;
}

/* The record stays when the task ends, and the recorder sees that it has. */
static void begin_task(void *worker, const pw_task_info *task)
{
    tracer *own = tracer_of(worker);
    if (!own)
        return;
    const size_t type_slot = slot_of_type(own, task->type);
    own->start_ticks = read_ticks();
    const pw_running_task running = {.start_ticks = own->start_ticks,
                                     .label = task->label,
                                     .parent = task->parent,
                                     .rank = task->rank,
                                     .piece = task->piece,
                                     .worker = (uint32_t)own->number,
                                     .type_slot = (uint32_t)type_slot};
    agent->set_last_record(PW_RECORD_RUNNING_TASK, &running, sizeof running);
}

static unsigned flags_of(const tracer *own, const pw_task_info *task)
{
    return (task->finished ? 0 : PW_TRACE_SUSPENDED) |
           (task->has_spawner ? PW_TRACE_HAS_SPAWNER : 0) |
           (task->parent != 0 ? PW_TRACE_HAS_PARENT : 0) |
           (task->piece > 0 ? PW_TRACE_HAS_PIECE : 0) | (own->is_roaming ? PW_TRACE_HAS_NODE : 0);
}

static inline uint8_t *put_transfer(uint8_t *at, int node, bool written, uint64_t size_bytes,
                                    uint64_t producer)
{
    return put_three(at, 2 * (uint64_t)(node + 2) + written, size_bytes, producer);
}

/* Bytes that the kernel placed may lie on several nodes, and are shared out by a sample. */
static uint8_t *put_unplaced(const tracer *own, uint8_t *at, const pw_task_transfer *transfer,
                             uint64_t producer)
{
    int nodes[PW_MOST_SAMPLED_PAGES] = {0};
    const size_t count =
        own->finds_pages ? pw_sample_page_nodes(transfer->address, transfer->size_bytes, nodes) : 1;
    const uint64_t share_bytes = transfer->size_bytes / count;
    at = put_transfer(at, nodes[0], transfer->written,
                      transfer->size_bytes - (count - 1) * share_bytes, producer);
    for (size_t i = 1; i < count; i++)
        at = put_transfer(at, nodes[i], transfer->written, share_bytes, 0);
    return at;
}

static uint8_t *put_transfers(const tracer *own, uint8_t *at, const pw_task_info *task)
{
    const pw_task_transfer *end = task->transfers + task->transfer_count;
    const uint64_t label = task->label;
    for (const pw_task_transfer *transfer = task->transfers; transfer < end; transfer++) {
        const uint64_t producer =
            transfer->producer ? pw_trace_difference(transfer->producer, label) : 0;
        if (transfer->node == PW_TASK_NODE_UNKNOWN && transfer->address) {
            at = put_unplaced(own, at, transfer, producer);
        } else {
            at =
                put_transfer(at, transfer->node, transfer->written, transfer->size_bytes, producer);
        }
    }
    return put(at, 0);
}

static void end_task(void *worker, const pw_task_info *task)
{
    const uint64_t end_ticks = read_ticks();
    tracer *own = tracer_of(worker);
    if (!own)
        return;
    const size_t type_slot = slot_of_type(own, task->type);
    const size_t most_transfers =
        task->transfer_count * (own->finds_pages ? PW_MOST_SAMPLED_PAGES : 1);
    uint8_t *at = open_event(own, PW_TRACE_TASK, EVENT_BYTES + most_transfers * TRANSFER_BYTES);
    if (!at)
        return;
    const unsigned flags = flags_of(own, task);
    at = put_three(at, type_slot, flags, pw_trace_difference(own->start_ticks, own->last_ticks));
    at = put(at, pw_trace_difference(end_ticks, own->start_ticks));
    own->last_ticks = end_ticks;
    at = put_label(own, at, task->label);
    if (flags & PW_TRACE_HAS_PARENT)
        at = put(put(at, task->parent), task->rank);
    if (flags & PW_TRACE_HAS_PIECE)
        at = put(at, task->piece);
    if (flags & PW_TRACE_HAS_NODE)
        at = put(at, pw_node_of_this_thread());
    close_event(own, put_transfers(own, at, task));
    if (end_ticks - own->sent_ticks > BATCH_TICKS)
        send_batch(own);
}

const pw_task_tool *pw_task_tool_attach(unsigned version)
{
    static const pw_task_tool tool = {.size = sizeof tool,
                                      .wants_transfers = true,
                                      .worker_begin = begin_worker,
                                      .worker_end = end_worker,
                                      .task_begin = begin_task,
                                      .task_end = end_task,
                                      .state_change = change_state,
                                      .task_spawn = spawn_task,
                                      .join = join};
    agent = pw_agent_find();
    pthread_atfork(NULL, NULL, count_fork);
    return agent && version >= PW_TASK_TOOL_VERSION ? &tool : NULL;
}
