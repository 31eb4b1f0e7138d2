/* Chooses the allocations to sample, and keeps the cost of that bounded.
 *
 * The bytes that a stratum allocates are cut into cells, and one random byte of each is sampled. It
 * stands for its whole cell. A cell's size is fixed before its first byte, so there is no bias. */
#include <errno.h>

#include "inject/agent/heap/heap.h"

#define SECOND_NS 1e9

enum {
    /* With time to spare, a busy stratum is sampled this many times a second. */
    MOST_SAMPLES_A_SECOND = 8192,
    /* Whatever it costs, a busy thread is sampled this many times. */
    FEWEST_SAMPLES_A_SECOND = 512,
    /* No cell need be smaller than this fraction of all that is live. */
    LIVE_FRACTION = 16384,
    /* Near a new peak, cells are at most this fraction of the heap, or of a megabyte. */
    PEAK_FRACTION = 2048,
    FINE_BYTES = 512,
    SMALLEST_RECORD_BYTES = 64 * 1024,
    /* They stay so for this many times as long as the heap's last step of growth took. */
    FINE_STEPS = 6,
    FEWEST_FINE_SAMPLES = 512,
    MOST_FINE_SAMPLES = 12288,
    /* Growth within so many standard deviations may be the sampling's own noise. */
    DOUBTED_DEVIATIONS = 3,
    /* Where each sample has another stack, as in recursion, samples cost this many times more. */
    VARIED_COARSENESS = 4,
    /* A stratum whose samples die young so many times in a row adds little to the peak. */
    BRIEF_STREAK = 256,
    BRIEF_COARSENESS = 8,
    /* A cell is at least half of the last, so an allocation of this many is always sampled. */
    CERTAIN_CELLS = 3,
    /* Sampling may take one part in so many of the CPU time. Cells double for each step beyond. */
    COST_FRACTION = 100,
    DEBT_STEP_NS = 100 * 1000,
    MOST_DEBT_NS = 9 * DEBT_STEP_NS,
    CPU_CHECK_INTERVAL_NS = 1000 * 1000,
    LONGEST_COST_NS = 100 * 1000, /* more than this is taken for a wait for the CPU */
};

/* What was allocated in about the last second of CPU time. */
typedef struct recent_bytes {
    double sum;
    uint64_t worked_ns; /* when it was last added to */
} recent_bytes;

typedef struct stratum_state {
    uint64_t cell_bytes;
    uint64_t bytes_from_point; /* to the end of the cell that holds the next sample */
    recent_bytes recent;
    const void *last_block; /* the last sample, while it lives */
    uint64_t last_countdown;
    uint64_t brief_streak;
    uint64_t last_stack;
    bool repeats_stacks;
} stratum_state;

typedef struct thread_state {
    uint64_t random;
    uint64_t checked_ns; /* when `cpu_ns` was read */
    uint64_t cpu_ns;
    uint64_t worked_ns; /* the CPU time of this thread and of those whose place it has taken */
    recent_bytes recent;
    stratum_state strata[PW_HEAP_STRATA];
} thread_state;

PW_HEAP_THREAD_LOCAL uint64_t pw_heap_countdowns[PW_HEAP_STRATA];
PW_HEAP_THREAD_LOCAL bool pw_heap_is_nested;
static PW_HEAP_THREAD_LOCAL bool is_busy;

/* These guard no data. */
static _Atomic uint64_t last_sequence;
static _Atomic uint64_t most_live_bytes;
static _Atomic uint64_t samples_since_record;
static _Atomic uint64_t fine_samples; /* that follow that record */
static _Atomic uint64_t debt_ns;      /* the cost beyond the allowance */

/* A new thread takes over the state of one that has ended, but starts with no cells. */
static thread_state *this_thread(void)
{
    static PW_HEAP_THREAD_LOCAL bool has_begun;
    thread_state *thread = pw_heap_agent->thread_memory(sizeof *thread);
    for (size_t i = 0; thread != NULL && !has_begun && i < PW_HEAP_STRATA; i++) {
        stratum_state *state = &thread->strata[i];
        if (state->recent.sum != 0)
            *state = (stratum_state){.recent = state->recent};
    }
    has_begun = true;
    return thread;
}

/* Steele, Lea and Flood's SplitMix64. */
static uint64_t next_random(thread_state *thread, uint64_t now_ns)
{
    uint64_t word = (thread->random += UINT64_C(0x9e3779b97f4a7c15)) + now_ns;
    word = (word ^ word >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    word = (word ^ word >> 27) * UINT64_C(0x94d049bb133111eb);
    return word ^ word >> 31;
}

static uint64_t excess(uint64_t value, uint64_t bound)
{
    return value > bound ? value - bound : 0;
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t wall_ns(void)
{
    return pw_heap_agent->clock_ns(CLOCK_MONOTONIC);
}

/* Threads that change the debt together may lose a change, which matters little. */
static void change_debt(uint64_t added_ns, uint64_t paid_ns)
{
    uint64_t present_ns = atomic_load_explicit(&debt_ns, memory_order_relaxed);
    atomic_store_explicit(&debt_ns, smaller(excess(present_ns + added_ns, paid_ns), MOST_DEBT_NS),
                          memory_order_relaxed);
}

static void charge(uint64_t start_ns)
{
    uint64_t cost_ns = excess(wall_ns(), start_ns);
    change_debt(smaller(cost_ns, LONGEST_COST_NS), 0);
}

/* Returns the time. Now and then it reads the CPU clock too, which is dearer, and whose time pays
 * for the samples. */
static uint64_t update_clocks(thread_state *thread)
{
    uint64_t now_ns = wall_ns();
    if (now_ns - thread->checked_ns < CPU_CHECK_INTERVAL_NS)
        return now_ns;
    uint64_t cpu_ns = pw_heap_agent->clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t used_ns = smaller(excess(cpu_ns, thread->cpu_ns), now_ns - thread->checked_ns);
    change_debt(0, used_ns / COST_FRACTION);
    thread->worked_ns += used_ns;
    thread->cpu_ns = cpu_ns;
    thread->checked_ns = wall_ns();
    return thread->checked_ns;
}

static double coarseness(void)
{
    uint64_t owed_ns = atomic_load_explicit(&debt_ns, memory_order_relaxed);
    return (1 << owed_ns / DEBT_STEP_NS) * (1 + (double)(owed_ns % DEBT_STEP_NS) / DEBT_STEP_NS);
}

/* True for some samples after the heap has outgrown its record by an eighth. It can do that only so
 * often, so the cost of sampling those finely is bounded. */
static bool is_near_new_peak(uint64_t live_bytes)
{
    uint64_t record_bytes = atomic_load_explicit(&most_live_bytes, memory_order_relaxed);
    uint64_t count = atomic_load_explicit(&samples_since_record, memory_order_relaxed) + 1;
    double growth =
        (double)excess(live_bytes, larger(record_bytes + record_bytes / 8, SMALLEST_RECORD_BYTES));
    if (growth * growth > DOUBTED_DEVIATIONS * DOUBTED_DEVIATIONS * pw_live_variance()) {
        most_live_bytes = live_bytes;
        fine_samples = smaller(larger(FINE_STEPS * count, FEWEST_FINE_SAMPLES), MOST_FINE_SAMPLES);
        count = 0;
    }
    atomic_store_explicit(&samples_since_record, count, memory_order_relaxed);
    return count < fine_samples;
}

/* Returns the new sum. */
static double add_recent(recent_bytes *recent, uint64_t weight, uint64_t worked_ns)
{
    recent->sum /= 1 + (double)excess(worked_ns, recent->worked_ns) / SECOND_NS;
    recent->worked_ns = worked_ns;
    return recent->sum += (double)weight;
}

static uint64_t next_cell_bytes(thread_state *thread, stratum_state *state, uint64_t weight)
{
    state->brief_streak = state->last_block == NULL ? state->brief_streak + 1 : 0;
    bool is_brief = state->brief_streak >= BRIEF_STREAK;
    double factor = coarseness();
    double share = factor / MOST_SAMPLES_A_SECOND * (is_brief ? BRIEF_COARSENESS : 1);
    uint64_t bytes =
        smaller((uint64_t)(add_recent(&state->recent, weight, thread->worked_ns) * share),
                (uint64_t)(add_recent(&thread->recent, weight, thread->worked_ns) /
                           FEWEST_SAMPLES_A_SECOND));
    uint64_t live_bytes = pw_live_bytes();
    uint64_t fine_bytes = larger(live_bytes / PEAK_FRACTION, FINE_BYTES);
    fine_bytes *= state->repeats_stacks ? 1 : VARIED_COARSENESS;
    /* When time is short, the strata that allocate little give way first. */
    bytes = larger(bytes, smaller((uint64_t)(8 * (factor * factor - 1)), fine_bytes));
    if (!is_brief && is_near_new_peak(live_bytes))
        bytes = smaller(bytes, fine_bytes);
    return larger(larger(bytes, live_bytes / LIVE_FRACTION), state->cell_bytes / 2);
}

/* Moves past an allocation that holds the sampled byte, and returns the bytes that it stands for.
 * Any part of it beyond the cell counts as it is. */
static uint64_t advance(thread_state *thread, uint8_t stratum, size_t size, uint64_t now_ns)
{
    stratum_state *state = &thread->strata[stratum];
    uint64_t to_cell_end = pw_heap_countdowns[stratum] + state->bytes_from_point;
    bool is_certain = size > CERTAIN_CELLS * state->cell_bytes;
    uint64_t weight = is_certain ? size : state->cell_bytes + excess(size, to_cell_end);
    state->cell_bytes = next_cell_bytes(thread, state, weight);
    uint64_t point = next_random(thread, now_ns) % larger(state->cell_bytes, 1);
    state->bytes_from_point = state->cell_bytes - point;
    pw_heap_countdowns[stratum] = (is_certain ? 0 : excess(to_cell_end, size)) + point;
    state->last_countdown = pw_heap_countdowns[stratum];
    state->last_block = NULL;
    return weight;
}

static void send(pw_heap_record_type type, pw_heap_record record)
{
    record.sequence = ++last_sequence;
    pw_heap_agent->send((uint16_t)type, &record, sizeof record);
}

static void take_sample(void *block, size_t size, uint8_t stratum, const void *caller)
{
    thread_state *thread = this_thread();
    if (thread == NULL)
        return;
    uint64_t now_ns = update_clocks(thread);
    uint64_t weight = advance(thread, stratum, size, now_ns);
    if (pw_heap_is_nested || pw_heap_is_internal_call(caller) || !pw_heap_agent->is_recording())
        return;
    bool is_followed = pw_live_add(block, stratum, weight, weight == size);
    uint64_t stack = pw_heap_agent->capture_stack_warily();
    stratum_state *state = &thread->strata[stratum];
    state->repeats_stacks |= stack == state->last_stack;
    state->last_stack = stack;
    state->last_block = block;
    send(is_followed ? PW_HEAP_ALLOCATE : PW_HEAP_ALLOCATE_UNFOLLOWED,
         (pw_heap_record){0, now_ns, (uintptr_t)block, size, weight, stack});
    charge(now_ns);
}

void *pw_heap_sample(void *block, size_t size, uint8_t stratum, const void *caller)
{
    /* The allocator may itself have called a wrapper, and so started a new cell. */
    if (block == NULL || is_busy || !pw_heap_is_due(stratum, size))
        return block;
    int saved_errno = errno;
    is_busy = true;
    bool is_connected = pw_heap_connect();
    if (is_connected && pw_heap_agent->hold_memory()) {
        take_sample(block, size, stratum, caller);
        pw_heap_agent->release_memory();
    } else if (is_connected || pw_heap_is_unwanted()) {
        pw_heap_countdowns[stratum] = UINT64_MAX;
    }
    is_busy = false;
    errno = saved_errno;
    return block;
}

static void send_free(const void *block, uint8_t stratum)
{
    pw_heap_record record = {0, wall_ns(), (uintptr_t)block, .weight = UINT64_MAX};
    thread_state *thread = this_thread();
    if (thread != NULL && thread->strata[stratum].last_block == block) {
        record.weight = excess(thread->strata[stratum].last_countdown, pw_heap_countdowns[stratum]);
        thread->strata[stratum].last_block = NULL;
    }
    send(PW_HEAP_FREE, record);
    charge(record.time_ns);
}

void pw_heap_release(const void *block)
{
    if (!pw_heap_agent->hold_memory())
        return;
    uint8_t stratum;
    if (pw_live_remove(block, &stratum) && !is_busy) {
        int saved_errno = errno;
        is_busy = true;
        send_free(block, stratum);
        is_busy = false;
        errno = saved_errno;
    }
    pw_heap_agent->release_memory();
}

void pw_heap_report(pw_heap_record_type type, const void *address, size_t size)
{
    if (is_busy || (type != PW_HEAP_UNMAP && !pw_heap_agent->is_recording()))
        return;
    is_busy = true;
    send(type, (pw_heap_record){0, wall_ns(), (uintptr_t)address, size, size,
                                type == PW_HEAP_UNMAP ? 0 : pw_heap_agent->capture_stack_warily()});
    is_busy = false;
}
