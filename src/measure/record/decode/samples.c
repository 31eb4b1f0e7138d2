/* Weighs samples, and reconciles them with each thread's CPU time. Time that gave no samples is
 * written as samples of its own, never added to the next one. */
#include "measure/record/waits/states.h"
#include "run/analysis/waits/markers.h"

/* More than this in one record is damage. */
#define LONGEST_GAP_NS (UINT64_C(1) << 48)

/* A longer gap gets fewer and heavier samples. */
enum {
    MOST_SAMPLES_IN_GAP = 1 << 20
};

/* On a busy machine a thread may run between ticks for this many periods. */
enum {
    LONGEST_TIMER_DELAY = 64
};

/* The most that is put down to starting and ending each. Time beyond that is reported as missed. */
#define PROCESS_LIFE_NS 3e6
#define THREAD_LIFE_NS 0.2e6

static const char *const gap_markers[PW_GAP_KINDS] = {
    [PW_GAP_KERNEL] = PW_MARKER_KERNEL,
    [PW_GAP_UNSAMPLED] = "[not sampled]",
    [PW_GAP_LOADING] = "[program loading]",
    [PW_GAP_FORK_AND_EXIT] = "[fork and exit]",
};

void pw_declare_metrics(pw_recording *recording)
{
    pw_writer *writer = recording->writer;
    pw_sample_metrics *metrics = &recording->metrics;
    const char *event = recording->plan.event_name;
    metrics->weight = event ? pw_writer_metric(writer, event, "count", "sampled events")
                            : pw_writer_metric(writer, PW_METRIC_CPU_TIME, "ns", "time on a CPU");
    metrics->count = pw_writer_metric(writer, PW_METRIC_SAMPLES, "count", "samples");
    if (recording->plan.wall) {
        metrics->wall =
            pw_writer_metric(writer, PW_METRIC_WALL_TIME, "ns", "time running or waiting");
        metrics->blocked = pw_writer_metric(writer, PW_METRIC_BLOCKED_TIME, "ns",
                                            "time waiting for locks, I/O, timers or children");
        metrics->queued =
            pw_writer_metric(writer, PW_METRIC_QUEUED_TIME, "ns", "time waiting for a CPU");
        metrics->idle = pw_writer_metric(writer, PW_METRIC_IDLE_TIME, "ns",
                                         "time that helper threads had nothing to do");
    }
    pw_writer_default_metric(writer, recording->plan.wall ? metrics->wall : metrics->weight);
}

void pw_write_wall_sample(pw_recording *recording, pw_thread_state *thread, int64_t time_ns,
                          pw_id context, double weight)
{
    if (thread->wall_track == 0) {
        pw_track track = {pw_origin_of(recording, thread)->thread, PW_TRACK_SAMPLES, "Wall time",
                          recording->metrics.wall};
        thread->wall_track = pw_writer_add_track(recording->writer, &track);
    }
    pw_writer_sample(recording->writer, thread->wall_track, time_ns, context, weight);
}

static void write_sample(pw_recording *recording, pw_thread_state *thread, uint64_t monotonic_ns,
                         pw_id context, double weight)
{
    int64_t time_ns = PW_MAX(pw_recording_monotonic_to_ns(recording, monotonic_ns), 0);
    if (context == thread->kernel.context)
        context = pw_next_kernel_leaf(recording, thread);
    if (thread->cpu_track == 0) {
        pw_track track = {pw_origin_of(recording, thread)->thread, PW_TRACK_SAMPLES, "Samples",
                          recording->metrics.weight, recording->metrics.count};
        thread->cpu_track = pw_writer_add_track(recording->writer, &track);
    }
    pw_writer_sample(recording->writer, thread->cpu_track, time_ns, context, weight);
    if (recording->plan.wall) {
        pw_write_wall_sample(recording, thread, time_ns, context, weight);
        pw_states_add_sample(recording, thread, monotonic_ns, context, weight);
    }
    recording->tally.samples++;
    recording->tally.sampled_ns += weight;
    PW_EACH (running, &recording->sources)
        if (running->source->sample)
            running->source->sample(running->state, &thread->origin, time_ns, context, weight);
}

/* Writes `count` samples, one a period, that end at `time_ns`. */
static void write_series(pw_recording *recording, pw_thread_state *thread, uint64_t time_ns,
                         pw_id context, uint64_t count, uint64_t period_ns)
{
    if (count > MOST_SAMPLES_IN_GAP) {
        period_ns = count * period_ns / MOST_SAMPLES_IN_GAP;
        count = MOST_SAMPLES_IN_GAP;
    }
    for (; count > 0; count--) {
        uint64_t sample_ns = time_ns - PW_MIN((count - 1) * period_ns, time_ns);
        if (sample_ns >= recording->plan.window_start_ns)
            write_sample(recording, thread, sample_ns, context, (double)period_ns);
    }
}

static uint64_t signal_period(const pw_sampling_plan *plan)
{
    return plan->agent_sampler == PW_SAMPLER_TIMER ? plan->timer_period_ns : plan->event.period;
}

/* Writes the whole periods of `*unexplained_ns`, and leaves the rest. Time in the kernel goes
 * to where the thread was last seen there. */
static void explain(pw_recording *recording, pw_thread_state *thread, pw_gap_kind kind,
                    uint64_t time_ns, int64_t *unexplained_ns)
{
    int64_t period_ns = (int64_t)signal_period(&recording->plan);
    if (*unexplained_ns < period_ns)
        return;
    bool has_stack = kind == PW_GAP_KERNEL && thread->kernel.context != 0;
    write_series(recording, thread, time_ns,
                 has_stack ? thread->kernel.context
                           : pw_marker_context(recording, 0, gap_markers[kind]),
                 (uint64_t)(*unexplained_ns / period_ns), (uint64_t)period_ns);
    if (kind == PW_GAP_UNSAMPLED)
        recording->tally.hidden_ns += (uint64_t)(*unexplained_ns / period_ns * period_ns);
    *unexplained_ns %= period_ns;
}

/* What a thread leaves over, above or below zero, passes to the next one that ends, so that many
 * short threads add up rightly. */
void pw_add_gap(pw_recording *recording, pw_thread_state *thread, pw_gap_kind kind,
                uint64_t time_ns, uint64_t cpu_ns)
{
    int64_t *unexplained_ns = &recording->tally.unexplained_ns[kind];
    *unexplained_ns += thread->unexplained_ns + (int64_t)(cpu_ns % LONGEST_GAP_NS);
    thread->unexplained_ns = 0;
    thread->last_ns = time_ns;
    explain(recording, thread, kind, time_ns, unexplained_ns);
}

static double most_gap_ns(const pw_recording *recording, const pw_thread_state *thread,
                          pw_gap_kind kind)
{
    if (thread->last_ns != 0 && !pw_plan_covers(&recording->plan, thread->last_ns))
        return 0;
    /* From outside, what a thread uses after its last whole period gives no sample. */
    if (kind == PW_GAP_UNSAMPLED)
        return recording->plan.outside_leads ? (double)recording->plan.event.period : 0;
    return thread->origin.tid == thread->origin.pid ? PROCESS_LIFE_NS : THREAD_LIFE_NS;
}

/* Shares out as much of the missed time as gaps of that kind can explain, and returns how much. */
static double share_out(pw_recording *recording, pw_gap_kind kind, uint64_t end_ns,
                        double missed_ns)
{
    double most_ns = 0;
    PW_EACH (thread, &recording->threads)
        most_ns += most_gap_ns(recording, *thread, kind);
    double share =
        recording->threads.count < 2 || most_ns == 0 ? 0 : PW_MIN(missed_ns / most_ns, 1);
    PW_EACH (each, &recording->threads) {
        pw_thread_state *thread = *each;
        thread->unexplained_ns = 0; /* it is part of what was missed */
        pw_add_gap(recording, thread, kind, thread->last_ns != 0 ? thread->last_ns : end_ns,
                   (uint64_t)(share * most_gap_ns(recording, thread, kind)));
    }
    return share * most_ns;
}

/* Without privileges, a program that has no agent is sampled only in its own code. */
static void add_unseen_kernel_time(pw_recording *recording, uint64_t end_ns, double missed_ns)
{
    pw_thread_state *latest = NULL;
    PW_EACH (thread, &recording->threads)
        latest = !latest || (*thread)->last_ns > latest->last_ns ? *thread : latest;
    if (!latest || missed_ns <= 0)
        return;
    latest->kernel.context = 0;
    pw_add_gap(recording, latest, PW_GAP_KERNEL, end_ns, (uint64_t)missed_ns);
}

/* No sampler sees a thread just after it is made, or while the kernel frees its memory. The tree's
 * CPU time holds that, but not whose it was, so it is shared out evenly. */
void pw_add_fork_and_exit_time(pw_recording *recording, const pw_watch_findings *findings)
{
    pw_tally *tally = &recording->tally;
    double missed_ns = (double)findings->cpu_ns - tally->sampled_ns;
    bool has_other_cause = findings->refusal.code != PW_OK || tally->dropped[PW_RING_SAMPLES] > 0 ||
                           tally->was_paused || recording->options->start_paused;
    if (!recording->plan.event.is_clock || has_other_cause || missed_ns <= 0)
        return;
    uint64_t end_ns = PW_MIN(recording->ended_ns, recording->plan.window_end_ns);
    missed_ns -= share_out(recording, PW_GAP_FORK_AND_EXIT, end_ns, missed_ns);
    tally->tail_ns = share_out(recording, PW_GAP_UNSAMPLED, end_ns, PW_MAX(missed_ns, 0));
    if (findings->missed_kernel)
        add_unseen_kernel_time(recording, end_ns, missed_ns - tally->tail_ns);
}

void pw_add_skipped_time(pw_recording *recording, pw_thread_state *thread, uint64_t time_ns,
                         uint64_t cpu_ns)
{
    cpu_ns %= LONGEST_GAP_NS;
    if (cpu_ns == 0 || thread->last_context == 0)
        return;
    uint64_t count = PW_MAX(cpu_ns / signal_period(&recording->plan), 1);
    write_series(recording, thread, time_ns, thread->last_context, count, cpu_ns / count);
    recording->tally.skipped_samples += count;
}

void pw_join_crew(pw_recording *recording, pw_thread_state *thread, uint64_t routine)
{
    uint64_t key = pw_identity_mix(thread->image->number, routine);
    uint64_t *crew = pw_map_slot(&recording->crews, key, NULL);
    if (*crew == 0)
        *crew = (uintptr_t)PW_ARENA_NEW(&recording->storage, pw_crew, 1);
    thread->crew = (pw_crew *)pw_memory_at(*crew);
}

/* Ticks do not find short threads in fair shares once they queue for a CPU. So a crew gets one
 * sample for each period that it really used, and the ticks say only where. */
void pw_add_crew_time(pw_recording *recording, pw_thread_state *thread, uint64_t time_ns,
                      uint64_t cpu_ns)
{
    pw_crew *crew = thread->crew;
    uint64_t period_ns = signal_period(&recording->plan);
    crew->context = thread->last_context != 0 ? thread->last_context : crew->context;
    crew->unsampled_ns += cpu_ns % LONGEST_GAP_NS;
    if (crew->context == 0)
        return;
    uint64_t count = crew->unsampled_ns / period_ns;
    write_series(recording, thread, time_ns, crew->context, count, period_ns);
    crew->unsampled_ns %= period_ns;
    recording->tally.crew_samples += count;
}

static pw_gap_kind gap_kind_of(const pw_stack_record *record)
{
    return record->flags & PW_STACK_UNSAMPLED ? PW_GAP_UNSAMPLED : PW_GAP_KERNEL;
}

/* How many of a sample's `count` periods get the stack of the sample before, which is nearer to
 * them. If none did, code that follows a stack that is slow to walk would gain time from it. */
static uint64_t periods_of_last_stack(pw_thread_state *thread, uint64_t count)
{
    thread->is_tie_for_last_stack ^= count % 2 == 0;
    return thread->last_context != 0 ? (count - 1 + thread->is_tie_for_last_stack) / 2 : 0;
}

/* A sample that stands for several periods is written once for each, so that counts stay right. */
static void add_perf_sample(pw_recording *recording, pw_thread_state *thread,
                            const pw_stack_record *record, pw_id context)
{
    uint64_t period = recording->plan.event.period;
    uint64_t count = PW_MIN(PW_MAX(record->value / period, 1), MOST_SAMPLES_IN_GAP);
    uint64_t spacing_ns = recording->plan.event.is_clock ? period : 0;
    if (record->cpu_ns != 0) {
        /* The event's clock goes on while a hypervisor has the CPU, and the thread's does not. */
        int64_t excess_ns = (int64_t)(record->cpu_ns % LONGEST_GAP_NS - count * period);
        thread->unexplained_ns = PW_MAX(thread->unexplained_ns + excess_ns, -2 * (int64_t)period);
        if (!(record->flags & PW_STACK_AWAITS_TICK))
            thread->kernel.context = 0;
        if ((record->flags & PW_STACK_UNSAMPLED) || !(record->flags & PW_STACK_AWAITS_TICK))
            explain(recording, thread, gap_kind_of(record), record->time_ns - count * period,
                    &thread->unexplained_ns);
    }
    recording->tally.skipped_samples += count - 1;
    uint64_t own = count - periods_of_last_stack(thread, count);
    for (; count > 0; count--)
        write_sample(recording, thread, record->time_ns - (count - 1) * spacing_ns,
                     count > own ? thread->last_context : context, (double)period);
}

/* The timer fires in the kernel too, so its samples stand for all of the thread's time. The first
 * comes after half a period on average. Outside a crew, it pays for the half left at the end. */
static void add_timer_sample(pw_recording *recording, pw_thread_state *thread,
                             const pw_stack_record *record, pw_id context)
{
    uint64_t period_ns = signal_period(&recording->plan);
    uint64_t tick_ns = recording->plan.timer_period_ns;
    uint64_t cpu_ns = record->cpu_ns % LONGEST_GAP_NS;
    if (!thread->has_samples && thread->crew) {
        thread->last_context = context;
        pw_add_crew_time(recording, thread, record->time_ns, cpu_ns);
        return;
    }
    if (!thread->has_samples)
        cpu_ns = PW_MAX(cpu_ns, tick_ns);
    uint64_t count = PW_MAX(record->value % LONGEST_GAP_NS / period_ns, 1);
    recording->tally.skipped_samples += count - 1;
    uint64_t earlier = periods_of_last_stack(thread, count);
    if (record->flags & PW_STACK_IN_KERNEL) {
        count = PW_MAX(cpu_ns / period_ns, 1);
        earlier = PW_MIN(earlier, count - 1);
    } else if ((record->flags & PW_STACK_UNSAMPLED) &&
               cpu_ns > count * period_ns + LONGEST_TIMER_DELAY * tick_ns) {
        pw_add_gap(recording, thread, PW_GAP_UNSAMPLED, record->time_ns,
                   cpu_ns - count * period_ns);
        cpu_ns = count * period_ns;
    }
    uint64_t each_ns = cpu_ns / count;
    write_series(recording, thread, record->time_ns - (count - earlier) * each_ns,
                 thread->last_context, earlier, each_ns);
    write_series(recording, thread, record->time_ns, context, count - earlier, each_ns);
    recording->tally.timer_samples += count;
    recording->tally.timer_ns += (double)cpu_ns;
}

void pw_add_sample(pw_recording *recording, pw_thread_state *thread, const pw_stack_record *record,
                   pw_id context)
{
    /* A thread in the kernel has no stack only as it changes programs or ends. */
    if ((record->flags & PW_STACK_IN_KERNEL) && context == 0)
        context = pw_marker_context(recording, 0, gap_markers[PW_GAP_FORK_AND_EXIT]);
    if (record->flags & PW_STACK_IN_KERNEL)
        context = pw_kernel_context(recording, thread, record->flags, context);
    if (record->flags & PW_STACK_BY_TICK) {
        thread->unexplained_ns += (int64_t)(record->cpu_ns % LONGEST_GAP_NS);
        thread->last_ns = record->time_ns;
        explain(recording, thread, gap_kind_of(record), record->time_ns, &thread->unexplained_ns);
        return;
    }
    if (context == 0)
        context = pw_marker_context(recording, 0, PW_MARKER_UNKNOWN);
    if (record->flags & PW_STACK_BY_TIMER)
        add_timer_sample(recording, thread, record, context);
    else
        add_perf_sample(recording, thread, record, context);
    thread->has_samples = true;
    thread->last_ns = record->time_ns;
    thread->last_context = context;
}
