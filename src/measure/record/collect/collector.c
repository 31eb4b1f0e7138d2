/* The collector's rounds, and its queue. */
#include "measure/record/collect/collector.h"

#include <errno.h>
#include <pthread.h>

#include "base/system/clock.h"
#include "measure/record/collect/outside.h"
#include "measure/record/collect/rings.h"
#include "measure/record/waits/off_cpu.h"

#define MILLISECOND INT64_C(1000000)
#define ROUND_NS (10 * MILLISECOND)
/* Each round may take a CPU from the program, so they slow down while there are only samples. */
#define CALM_ROUND_NS (35 * MILLISECOND)
#define BUSY_ROUND_NS MILLISECOND
/* Python frames are read when a sample is, so that must be soon after it was taken. */
#define PYTHON_ROUND_NS (MILLISECOND / 4)
#define CHECK_INTERVAL_NS (100 * MILLISECOND)
/* Past this the rings are left to fill, and their writers count what they drop. */
#define MOST_QUEUED_BYTES ((size_t)512 << 20)

/* A round takes at most this fraction of the time that has passed. */
enum {
    EARLY_ROUNDS = 8
};

struct pw_collector {
    const pw_sampling_plan *plan;
    pw_ring_readers rings;
    pw_outside outside;
    pw_off_cpu off_cpu;
    pw_watch watch;
    pw_handover_desk *desk;    /* its bell also asks for the stop */
    pw_handover_desk own_desk; /* where there is no channel */
    uint32_t bell_heard;
    pw_map joint_images; /* by the agent's number, the one that its records are filed under */
    int64_t checked_ns;
    int64_t woken_ns; /* the last check that the decoder was woken for */
    int64_t started_ns;
    int64_t stirred_ns; /* when a batch last was urgent */

    pthread_t thread;
    bool started;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t queued;
    pw_batch *oldest;
    pw_batch *newest;
    size_t queued_bytes;
    bool stopping;
    bool ended;
};

pw_collector *pw_collector_create(const pw_sampling_plan *plan, pw_channel *channel,
                                  const char *agent_path)
{
    pw_collector *collector = PW_NEW(pw_collector, 1);
    collector->plan = plan;
    collector->rings.channel = channel;
    collector->desk = channel ? &channel->shared->desk : &collector->own_desk;
    collector->watch.outside = &collector->outside;
    collector->outside.plan = plan;
    collector->outside.claims = &collector->rings.claims;
    collector->outside.calls.channel = channel ? channel->shared : NULL;
    collector->outside.remotes.agent_path = agent_path;
    collector->off_cpu.blocked.remotes.agent_path = agent_path;
    collector->outside.remotes.native_only = plan->native_only;
    collector->off_cpu.blocked.remotes.native_only = plan->native_only;
    collector->off_cpu.blocked.images = &collector->rings.newest_images;
    pthread_mutex_init(&collector->lock, NULL);
    pthread_cond_init(&collector->queued, NULL);
    return collector;
}

bool pw_collector_lead(pw_collector *collector, int pid)
{
    return pw_outside_lead(&collector->outside, pid);
}

bool pw_collector_add_command(pw_collector *collector, int pid, pw_error *error)
{
    pw_error *refusal = &collector->watch.findings.refusal;
    pw_process_tree_add(&collector->watch.tree, pid);
    if (collector->plan->wall && collector->plan->agent_sampler != PW_SAMPLER_TIMER)
        pw_off_cpu_follow(&collector->off_cpu, &collector->watch.tree, true);
    return !collector->plan->starts_outside ||
           pw_outside_follow(&collector->outside, pid, pid, true, refusal) ||
           pw_fail(error, refusal->code, "%s", refusal->message);
}

bool pw_collector_attach(pw_collector *collector, int pid, pw_error *error)
{
    if (!pw_watch_attach(&collector->watch, pid, error))
        return false;
    if (collector->plan->wall)
        pw_off_cpu_follow(&collector->off_cpu, &collector->watch.tree, false);
    return true;
}

/* A program that both samplers know is one program in the run. */
static uint32_t joint_image(pw_collector *collector, const pw_ring_owner *owner)
{
    bool is_new;
    uint64_t *image = pw_map_slot(&collector->joint_images, owner->image, &is_new);
    if (is_new) {
        pw_remote *process = pw_remote_find(&collector->outside.remotes, owner->pid);
        bool is_known = process && !owner->in_other_namespace;
        uint32_t theirs = is_known ? pw_remote_join_program(process, owner->start_ns) : 0;
        *image = theirs != 0 ? theirs : owner->image;
    }
    return (uint32_t)*image;
}

/* A process that is announced is a member, even if its parent ended before any scan. If it
 * is followed from outside, its loading has been sampled and needs no accounting. */
static void note_process(pw_collector *collector, const pw_ring_owner *owner,
                         pw_process_record *record)
{
    const pw_outside *outside = &collector->outside;
    if (!owner->in_other_namespace)
        pw_process_tree_add(&collector->watch.tree, owner->pid);
    if (owner->in_other_namespace ? outside->families_by_event.count > 0
                                  : pw_remote_find(&outside->remotes, owner->pid) != NULL)
        record->cpu_ns = 0;
    if (owner->image >= PW_FIRST_OUTSIDE_IMAGE)
        record->outside_image = owner->image;
}

static void note_processes(pw_collector *collector, pw_batch *batch)
{
    size_t position = 0;
    for (pw_segment *segment; (segment = (pw_segment *)pw_batch_next_segment(batch, &position));) {
        if (segment->stream != 0)
            segment->owner.image = joint_image(collector, &segment->owner);
        size_t offset = 0;
        const pw_record_header *header;
        while (segment->kind == PW_RING_SAMPLES &&
               (header = pw_segment_next_record(segment, &offset)))
            if (header->type == PW_RECORD_PROCESS && header->size >= sizeof(pw_process_record))
                note_process(collector, &segment->owner, (pw_process_record *)(header + 1));
    }
}

static pw_batch *gather(pw_collector *collector, bool is_last)
{
    const pw_sampling_plan *plan = collector->plan;
    pw_batch *batch = PW_NEW(pw_batch, 1);
    int64_t now_ns = pw_now_ns();
    bool checking = is_last || now_ns - collector->checked_ns >= CHECK_INTERVAL_NS;
    if (checking)
        pw_outside_take_counts(&collector->outside);
    if (collector->rings.channel)
        pw_rings_drain(&collector->rings, batch, checking, is_last);
    pw_outside_drain(&collector->outside, batch);
    if (!is_last && (checking || pw_outside_needs_larger_copy(&collector->outside)))
        pw_watch_regroup(&collector->watch, batch);
    note_processes(collector, batch);
    pw_watch_serve(&collector->watch, collector->desk);
    if (is_last)
        pw_watch_finish(&collector->watch);
    else
        pw_watch_patrol(&collector->watch, batch);
    if (plan->wall)
        pw_off_cpu_round(&collector->off_cpu, &collector->watch.tree, batch, is_last);
    if (checking) {
        pw_outside_settle(&collector->outside, batch);
        if (!is_last && plan->outside_leads && plan->sees_kernel)
            pw_call_if_restless(&collector->outside.calls, &collector->watch.tree, now_ns);
        pw_remotes_forget_dead(&collector->off_cpu.blocked.remotes);
        collector->checked_ns = now_ns;
    }
    batch->anchor = pw_tick_anchor_now(plan->ticks_are_cycles);
    return batch;
}

/* Whether the batch tells of a new file, which must be opened before it is gone, or of events. */
static bool is_urgent(const pw_batch *batch)
{
    size_t position = 0;
    for (const pw_segment *segment; (segment = pw_batch_next_segment(batch, &position));) {
        if (segment->kind == PW_RING_EVENTS)
            return true;
        size_t offset = 0;
        for (const pw_record_header *header; (header = pw_segment_next_record(segment, &offset));)
            if (header->type == PW_RECORD_MODULE)
                return true;
    }
    return false;
}

/* Each waking may take a CPU from the program, and mere samples can wait for the next check. */
static bool should_wake_decoder(pw_collector *collector, const pw_batch *batch)
{
    bool is_due = collector->woken_ns != collector->checked_ns;
    collector->woken_ns = collector->checked_ns;
    if (is_urgent(batch)) {
        collector->stirred_ns = pw_now_ns();
        return true;
    }
    return is_due || !collector->plan->outside_leads;
}

static void enqueue(pw_collector *collector, pw_batch *batch, bool is_last)
{
    bool wakes = should_wake_decoder(collector, batch) || is_last;
    pthread_mutex_lock(&collector->lock);
    *(collector->oldest ? &collector->newest->next : &collector->oldest) = batch;
    collector->newest = batch;
    collector->queued_bytes += batch->bytes.size;
    collector->ended = is_last;
    if (wakes)
        pthread_cond_signal(&collector->queued);
    pthread_mutex_unlock(&collector->lock);
}

static int64_t round_ns(const pw_collector *collector)
{
    if (collector->outside.remotes.has_read_python)
        return PYTHON_ROUND_NS;
    if (collector->rings.is_busy)
        return BUSY_ROUND_NS;
    int64_t longest_ns = collector->plan->wall ? ROUND_NS / 2 : ROUND_NS;
    if (collector->plan->outside_leads) {
        int64_t now_ns = pw_now_ns();
        if (now_ns - collector->stirred_ns > CHECK_INTERVAL_NS && !collector->plan->wall)
            longest_ns = CALM_ROUND_NS;
        /* A stack that is too deep for the outside sampler is often so from the start. */
        longest_ns = PW_MIN(longest_ns, (now_ns - collector->started_ns) / EARLY_ROUNDS);
    }
    int64_t patience_ns = pw_outside_patience_ns(&collector->outside);
    return PW_MAX(BUSY_ROUND_NS, PW_MIN(longest_ns, patience_ns));
}

/* Returns whether the next round is the last. */
static bool wait_for_round(pw_collector *collector)
{
    bool is_last = false;
    for (bool is_ready = false; !is_ready;) {
        pw_handover_listen(collector->desk, &collector->bell_heard, round_ns(collector));
        pthread_mutex_lock(&collector->lock);
        is_last = collector->stopping;
        is_ready = is_last || collector->queued_bytes <= MOST_QUEUED_BYTES;
        pthread_mutex_unlock(&collector->lock);
    }
    return is_last;
}

static void *run_rounds(void *argument)
{
    pw_collector *collector = argument;
    collector->started_ns = pw_now_ns();
    for (bool is_last = false; !is_last;) {
        is_last = wait_for_round(collector);
        enqueue(collector, gather(collector, is_last), is_last);
    }
    pw_outside_close(&collector->outside);
    collector->outside = (pw_outside){0};
    return NULL;
}

bool pw_collector_start(pw_collector *collector, pw_error *error)
{
    errno = pthread_create(&collector->thread, NULL, run_rounds, collector);
    collector->started = errno == 0;
    return collector->started || pw_fail_errno(error, "cannot start a thread");
}

void pw_collector_stop(pw_collector *collector)
{
    pthread_mutex_lock(&collector->lock);
    collector->stopping = true;
    pthread_mutex_unlock(&collector->lock);
    pw_handover_ring(collector->desk);
}

pw_batch *pw_collector_take(pw_collector *collector)
{
    pthread_mutex_lock(&collector->lock);
    while (!collector->oldest && !collector->ended)
        pthread_cond_wait(&collector->queued, &collector->lock);
    pw_batch *batch = collector->oldest;
    if (batch) {
        collector->oldest = batch->next;
        collector->queued_bytes -= batch->bytes.size;
    }
    pthread_mutex_unlock(&collector->lock);
    return batch;
}

const pw_watch_findings *pw_collector_findings(const pw_collector *collector)
{
    return &collector->watch.findings;
}

void pw_collector_destroy(pw_collector *collector)
{
    if (!collector)
        return;
    if (collector->started) {
        pw_collector_stop(collector);
        pthread_join(collector->thread, NULL);
        for (pw_batch *batch; (batch = pw_collector_take(collector));)
            pw_batch_destroy(batch);
    }
    pw_rings_free(&collector->rings);
    pw_outside_close(&collector->outside);
    pw_off_cpu_free(&collector->off_cpu);
    pw_watch_free(&collector->watch);
    pw_map_free(&collector->joint_images);
    free(collector);
}
