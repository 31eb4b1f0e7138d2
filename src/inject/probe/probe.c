/* The module that `count` and `tune` load into a program with regions or tasks. It logs each
 * annotation, with a reading of the thread's counters at every begin and end.
 *
 * The probe's own work is taken out of the readings: what a note costs is measured on trial notes,
 * and all that is counted while the log is drained is left out. */
#include "inject/annotate/listener.h"
#include "inject/probe/link.h"
#include "runtime/task/tool.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    TRIAL_NOTES = 16
};

static bool read_group(const pw_probe_thread *thread)
{
    size_t wanted =
        offsetof(pw_group_reading, counts) + thread->log->count_total * sizeof(uint64_t);
    int saved_errno = errno;
    /* The bare system call is neither a cancellation point nor intercepted by sanitisers. */
    long got = syscall(SYS_read, thread->group, &thread->log->reading, wanted);
    errno = saved_errno;
    return got == (long)wanted;
}

/* Leaves the program's own counts in the log's reading. A note is taken to cost the least that a
 * trial did, so none of the program's work is taken out. */
static bool read_counters(pw_probe_thread *thread)
{
    pw_probe_log *log = thread->log;
    if (!read_group(thread) && !(pw_probe_link_reopen() && read_group(thread))) {
        log->lost_counters = true;
        thread->refused = true;
        return false;
    }
    for (size_t i = 0; i < log->count_total; i++) {
        pw_probe_overhead *overhead = &log->overheads[i];
        uint64_t passed = log->reading.counts[i] - overhead->last_reading;
        uint64_t least = passed < overhead->per_note ? passed : overhead->per_note;
        overhead->last_reading += passed;
        overhead->total += thread->is_calibrating ? passed : least;
        overhead->per_note = thread->is_calibrating ? least : overhead->per_note;
        log->reading.counts[i] -= overhead->total;
    }
    return true;
}

static void write_trial(void);

/* Before a thread's first note, and whenever its log is full. The cost of a note is measured anew
 * each time, since it changes with the machine's load. */
static __attribute__((noinline)) bool start_empty_log(pw_probe_thread *thread, bool is_full)
{
    pw_probe_log *log = thread->log;
    bool reads_counters = log->count_total > 0 && !log->multiplexed;
    thread->is_calibrated = true;
    if ((reads_counters && !read_counters(thread)) || (is_full && !pw_probe_link_drain()))
        return false;
    for (size_t i = 0; reads_counters && i < log->count_total; i++)
        log->overheads[i].per_note = UINT64_MAX;
    thread->is_calibrating = true;
    for (int trial = 0; reads_counters && trial < TRIAL_NOTES; trial++) {
        write_trial();
        /* It publishes nothing. */
        atomic_store_explicit(&log->used_bytes, 0, memory_order_relaxed);
    }
    thread->is_calibrating = false;
    return !thread->refused;
}

static inline pw_note *listener_reserve(pw_note_kind kind, size_t characters, size_t *count_total)
{
    pw_probe_thread *thread = pw_probe_link_thread();
    if (!thread)
        return NULL;
    pw_probe_log *log = thread->log;
    *count_total = pw_note_is_boundary(kind) ? log->count_total : 0;
    /* This thread is the only writer while it is not waiting for a drain. */
    uint64_t used = atomic_load_explicit(&log->used_bytes, memory_order_relaxed);
    bool is_full = used + pw_note_size(*count_total, characters) > sizeof log->notes;
    if (is_full || !thread->is_calibrated) {
        if (!start_empty_log(thread, is_full))
            return NULL;
        used = 0;
    }
    return (pw_note *)&log->notes[used / sizeof(uint64_t)];
}

static void write_trial(void)
{
    listener_write(PW_NOTE_TRIAL, NULL, NULL, 0);
}

static inline void listener_commit(pw_note *note)
{
    pw_probe_thread *thread = pw_probe_link_thread();
    bool multiplexed = note->count_total > 0 && thread->log->multiplexed;
    if (note->count_total > 0 && !multiplexed) {
        if (!read_counters(thread))
            return;
        memcpy(note + 1, thread->log->reading.counts, note->count_total * sizeof(uint64_t));
    }
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    note->time = (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
    size_t bytes =
        pw_note_size(note->count_total, (size_t)note->name_bytes + pw_note_text_bytes(note));
    /* Pairs with the counting process's acquire load before it reads the notes. */
    atomic_fetch_add_explicit(&thread->log->used_bytes, bytes, memory_order_release);
    if (multiplexed)
        pw_probe_link_drain();
}

/* Whole-program totals go on through a pause, as they do under perf. */
static void listener_set_paused(bool paused)
{
    (void)paused;
}

const pw_annotate_tool *pw_annotate_tool_start(void)
{
    return pw_probe_link_start() ? &listener_table : NULL;
}

static void task_begin(void *worker, const pw_task_info *task)
{
    (void)worker;
    listener_write(PW_NOTE_TASK, task->type, NULL, (int64_t)task->label);
}

static void task_end(void *worker, const pw_task_info *task)
{
    (void)worker;
    listener_write(PW_NOTE_TASK_END, NULL, NULL, task->finished);
}

const pw_task_tool *pw_task_tool_attach(unsigned version)
{
    static const pw_task_tool tool = {
        .size = sizeof tool, .task_begin = task_begin, .task_end = task_end};
    return version >= PW_TASK_TOOL_VERSION && pw_probe_link_start() ? &tool : NULL;
}
