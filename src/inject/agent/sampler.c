/* Takes samples, and keeps their cost bounded. Where stacks are slow to walk, a thread lets signals
 * pass, and each sample says how many there were since the one before. */
#include "inject/agent/agent.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum {
    NAME_CHECK_INTERVAL = 128, /* samples */
    LONG_GAP_NS = 50 * 1000 * 1000,
    /* Of a thread's time. The signals have an allowance of their own, which the recorder keeps. */
    WALKING_PER_MILLE = 15,
    TICK_WALKING_PER_MILLE = 10,   /* more, for the stacks that enter the kernel */
    COSTLESS_WALK_NS = 300 * 1000, /* ahead of that allowance, as while the caches fill */
    /* What was overspent is made up over this many samples. So the stride depends little on the
     * last stack, and code that runs just before or after a deep one keeps its fair weight. */
    CATCH_UP_SAMPLES = 8,
    /* Signals that are let pass cost time too, so with a long stride they come less often. */
    SLOW_PERIODS = 4,
};

static const pw_channel_settings *settings(void)
{
    return &pw_agent.channel.shared->settings;
}

static void announce_thread(pw_agent_thread *thread, bool even_if_unchanged)
{
    pw_thread_record record = {.sampler = thread->sampler.kind,
                               .chose_timer =
                                   thread->is_one_of_many || thread->sampler.sleeps.is_often,
                               .routine = (uintptr_t)thread->start};
    prctl(PR_GET_NAME, record.name);
    if (even_if_unchanged || memcmp(record.name, thread->sampler.name, sizeof record.name) != 0) {
        memcpy(thread->sampler.name, record.name, sizeof record.name);
        pw_send_record(&thread->samples, PW_RECORD_THREAD, &record, sizeof record);
    }
}

static bool is_over(uint64_t time_ns)
{
    /* A flag that guards no data. */
    return atomic_load_explicit(&pw_agent.channel.shared->stopped, memory_order_relaxed) != 0 ||
           time_ns >= settings()->window_end_ns;
}

static uint64_t system_time_ns(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return ((uint64_t)usage.ru_stime.tv_sec * 1000000 + (uint64_t)usage.ru_stime.tv_usec) * 1000;
}

void pw_sampler_skip_to_now(pw_agent_thread *thread)
{
    if (pw_gate_enter()) {
        thread->sampler.accounted_cpu_ns = pw_agent_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        thread->sampler.skipped = 0;
        pw_gate_leave();
    }
}

void pw_sampler_accept_calls(const pw_agent_thread *thread, bool accepts)
{
    if (thread->is_on_call && thread->has_alternate_stack && !pw_agent.owner.in_other_namespace &&
        pw_gate_enter()) {
        pw_channel_set_on_call(pw_agent.channel.shared, thread->tid,
                               accepts && !pw_agent.stood_down);
        pw_gate_leave();
    }
}

static void open_and_announce(pw_agent_thread *thread)
{
    if (pw_agent.has_signal && !pw_agent.stood_down && !is_over(pw_agent_clock_ns(CLOCK_MONOTONIC)))
        pw_source_open_first(thread);
    pw_sampler_accept_calls(thread, true);
    if (thread->is_on_call) {
        if (thread->sampler.timer_plus_one != 0)
            thread->sampler.kernel_ns = system_time_ns();
        return;
    }
    announce_thread(thread, true);
    pw_channel_mark_sampling(&thread->samples, thread->sampler.kind != PW_SAMPLER_NONE,
                             pw_agent_clock_ns(CLOCK_MONOTONIC));
    pw_sampler_skip_to_now(thread);
}

void pw_sampler_start(pw_agent_thread *thread)
{
    pw_thread_sampler *sampler = &thread->sampler;
    thread->busy = 1;
    sampler->in_first_period = true;
    sampler->sample_count = 0;
    sampler->kernel_ns = 0;
    sampler->overspent_ns = 0;
    sampler->stride = 1;
    sampler->next_tick_walk_ns = 0;
    if (pw_gate_enter()) {
        open_and_announce(thread);
        pw_gate_leave();
    }
    atomic_signal_fence(memory_order_seq_cst); /* pairs with the handler's test of `busy` */
    thread->busy = 0;
}

void pw_sampler_stop(pw_agent_thread *thread)
{
    if (!pw_gate_enter())
        return;
    thread->busy = 1;
    pw_sampler_accept_calls(thread, false);
    if (thread->samples.ring != NULL)
        announce_thread(thread, false);
    pw_source_close(thread);
    pw_channel_mark_sampling(&thread->samples, false, pw_agent_clock_ns(CLOCK_MONOTONIC));
    thread->busy = 0;
    pw_gate_leave();
}

void pw_sampler_ignore(pw_agent_thread *thread)
{
    pw_sampler_stop(thread);
    if (pw_agent_need_sample_ring(thread))
        pw_channel_mark_sampling(&thread->samples, true, pw_agent_clock_ns(CLOCK_MONOTONIC));
}

static uint64_t take_cpu_time(pw_agent_thread *thread, clockid_t clock)
{
    uint64_t now = pw_agent_clock_ns(clock);
    /* Pairs with the same exchange in a thread that exits the process: one of them gets the time.
     */
    uint64_t before = atomic_exchange(&thread->sampler.accounted_cpu_ns, now);
    return now > before ? now - before : 0;
}

/* CPU time with no samples is the kernel's, unless the kernel's own coarse count denies it. Then
 * the program has kept the signal off by means that the agent does not see. */
static uint32_t explain_gap(pw_thread_sampler *sampler, uint64_t gap_ns)
{
    if (gap_ns >= LONG_GAP_NS && system_time_ns() < (sampler->kernel_ns + gap_ns) / 4)
        return PW_STACK_UNSAMPLED;
    sampler->kernel_ns += gap_ns;
    return 0;
}

static void settle(pw_agent_thread *thread, uint32_t kind)
{
    /* This is how the kernel numbers the CPU clock of a thread. */
    int32_t tid = thread->tid;
    clockid_t clock = (clockid_t)(~(uint32_t)tid << 3 | 6U);
    pw_cpu_time_record record = {.time_ns = pw_agent_clock_ns(CLOCK_MONOTONIC), .tid = tid};
    uint64_t cpu_ns = take_cpu_time(thread, clock);
    /* Pairs with the increment in the handler: each signal is counted once. */
    uint64_t skipped_ns = atomic_exchange(&thread->sampler.skipped, 0) * thread->sampler.signal_ns;
    record.skipped_ns = skipped_ns < cpu_ns ? skipped_ns : cpu_ns;
    record.cpu_ns = cpu_ns - record.skipped_ns;
    if (thread == pw_this_thread)
        record.flags = explain_gap(&thread->sampler, record.cpu_ns);
    /* A timer's first sample has already paid for the end of a main thread. */
    if (kind == PW_SAMPLER_TIMER && thread->start == NULL && record.cpu_ns < LONG_GAP_NS)
        record.cpu_ns = 0;
    if (pw_agent_is_recording_at(record.time_ns))
        pw_agent_tell(PW_RECORD_CPU_TIME, &record, sizeof record);
}

void pw_sampler_settle(pw_agent_thread *thread)
{
    uint32_t kind = thread->sampler.kind;
    if (kind != PW_SAMPLER_NONE && settings()->event.is_clock && pw_gate_enter()) {
        settle(thread, kind);
        pw_gate_leave();
    }
}

static void describe_period(pw_agent_thread *thread, const void *context, pw_stack_record *record)
{
    pw_thread_sampler *sampler = &thread->sampler;
    record->value = sampler->stride * settings()->event.period;
    uint64_t cpu_ns =
        take_cpu_time(thread, CLOCK_THREAD_CPUTIME_ID); /* the cost counts from here */
    if (!settings()->event.is_clock)
        return;
    record->value = sampler->stride * sampler->signal_ns;
    record->cpu_ns = cpu_ns;
    if (record->cpu_ns > record->value && pw_agent_is_recording_at(record->time_ns))
        record->flags = explain_gap(sampler, record->cpu_ns - record->value);
    if (sampler->kind == PW_SAMPLER_TIMER)
        record->flags |= PW_STACK_BY_TIMER | pw_kernel_cause(&sampler->kernel, context);
    else if (sampler->timer_plus_one != 0)
        record->flags |= PW_STACK_AWAITS_TICK;
}

static void send_sample(pw_agent_thread *thread, const void *context, pw_stack_record record)
{
    pw_registers registers;
    pw_registers_from_signal(&registers, context);
    if (thread->sampler.sample_count++ % NAME_CHECK_INTERVAL == 0)
        announce_thread(thread, false);
    pw_stack_sender *sender =
        pw_stack_sender_prepare(&thread->sample_stacks, thread->stack_low, thread->stack_high);
    if (sender == NULL || !pw_send_sample(sender, &thread->samples, &registers, record))
        pw_ring_count_drop(&thread->samples);
}

/* The monotonic clock is cheap to read, but goes on while the thread waits for a CPU. */
static uint64_t measure_cost(pw_thread_sampler *sampler, uint64_t start_ns, uint64_t allowance_ns)
{
    uint64_t cost_ns = pw_agent_clock_ns(CLOCK_MONOTONIC) - start_ns;
    if (cost_ns <= allowance_ns)
        return cost_ns;
    cost_ns = pw_agent_clock_ns(CLOCK_THREAD_CPUTIME_ID) - sampler->accounted_cpu_ns;
    /* Of the signals that came meanwhile one is pending. The others' time is nobody's. */
    if (cost_ns > sampler->signal_ns)
        sampler->accounted_cpu_ns += cost_ns - sampler->signal_ns;
    return cost_ns;
}

static uint64_t allowance_for(uint64_t cpu_ns)
{
    return cpu_ns * WALKING_PER_MILLE / 1000;
}

static uint32_t stride_for(const pw_thread_sampler *sampler, uint64_t signal_ns)
{
    return (uint32_t)(1 + sampler->overspent_ns / CATCH_UP_SAMPLES / allowance_for(signal_ns));
}

static void choose_signal_rate(pw_agent_thread *thread)
{
    uint64_t period = settings()->event.period;
    uint32_t stride = stride_for(&thread->sampler, period);
    bool is_slow = thread->sampler.signal_ns > period;
    bool must_change = is_slow ? stride < SLOW_PERIODS : stride >= 2 * SLOW_PERIODS;
    if (must_change && pw_source_reopen(thread, is_slow ? 1 : SLOW_PERIODS))
        pw_source_discard_pending(thread);
}

static void choose_stride(pw_agent_thread *thread, uint64_t start_ns)
{
    pw_thread_sampler *sampler = &thread->sampler;
    uint64_t allowance_ns = allowance_for(sampler->stride * sampler->signal_ns);
    uint64_t spent_ns = sampler->overspent_ns + measure_cost(sampler, start_ns, allowance_ns);
    sampler->overspent_ns = spent_ns > allowance_ns ? spent_ns - allowance_ns : 0;
    if (sampler->kind == PW_SAMPLER_PERF && settings()->event.is_clock)
        choose_signal_rate(thread);
    sampler->stride = stride_for(sampler, sampler->signal_ns);
}

static void take_sample(pw_agent_thread *thread, const void *context)
{
    pw_thread_sampler *sampler = &thread->sampler;
    pw_stack_record record = {.time_ns = pw_agent_clock_ns(CLOCK_MONOTONIC)};
    if (is_over(record.time_ns)) {
        pw_source_close(thread);
        return;
    }
    describe_period(thread, context, &record);
    bool is_first = sampler->in_first_period;
    bool has_new_source = is_first && pw_source_reopen(thread, 1);
    sampler->in_first_period = false;
    if (!pw_agent.stood_down && pw_agent_is_recording_at(record.time_ns))
        send_sample(thread, context, record);
    /* The short first period may have run out again while the handler was starting. */
    if (has_new_source)
        pw_source_discard_pending(thread);
    /* The first sample fills the caches, and says nothing of what the others will cost. */
    if (!is_first)
        choose_stride(thread, record.time_ns);
}

/* Takes the CPU time since the last sample, but for what the next one will stand for. */
static uint64_t take_kernel_time(pw_thread_sampler *sampler, uint64_t cpu_ns)
{
    uint64_t known_ns = sampler->accounted_cpu_ns + (sampler->skipped + 1) * sampler->signal_ns -
                        settings()->event.period;
    uint64_t gap_ns = cpu_ns > known_ns ? cpu_ns - known_ns : 0;
    sampler->accounted_cpu_ns += gap_ns;
    return gap_ns;
}

/* A thread on call knows nothing of its samples, so it goes by the kernel's own estimate. */
static uint64_t count_kernel_time(const pw_thread_sampler *sampler)
{
    uint64_t counted_ns = system_time_ns();
    return counted_ns > sampler->kernel_ns ? counted_ns - sampler->kernel_ns : 0;
}

/* The perf event's samples leave out the kernel. A tick there says where that time went. */
static void take_tick(pw_agent_thread *thread, const void *context)
{
    pw_thread_sampler *sampler = &thread->sampler;
    uint32_t cause = pw_kernel_cause(&sampler->kernel, context);
    if (cause == 0) {
        pw_kernel_follow(thread, context, 0);
        return;
    }
    pw_stack_record record = {.time_ns = pw_agent_clock_ns(CLOCK_MONOTONIC)};
    if (is_over(record.time_ns)) {
        pw_source_close(thread);
        return;
    }
    uint64_t start_ns = pw_agent_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t credit_ns = UINT64_C(1000) * COSTLESS_WALK_NS / TICK_WALKING_PER_MILLE;
    if (start_ns + credit_ns < sampler->next_tick_walk_ns)
        return;
    record.cpu_ns =
        thread->is_on_call ? count_kernel_time(sampler) : take_kernel_time(sampler, start_ns);
    record.flags = PW_STACK_BY_TICK | cause | explain_gap(sampler, record.cpu_ns);
    if (!pw_agent_is_recording_at(record.time_ns) || !pw_agent_need_sample_ring(thread))
        return;
    pw_kernel_follow(thread, context, cause);
    if (!pw_agent.stood_down)
        send_sample(thread, context, record);
    uint64_t cost_ns = pw_agent_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    uint64_t paid_ns =
        sampler->next_tick_walk_ns > start_ns ? sampler->next_tick_walk_ns : start_ns;
    sampler->next_tick_walk_ns = paid_ns + cost_ns * 1000 / TICK_WALKING_PER_MILLE;
}

static void answer_call(pw_agent_thread *thread)
{
    if (pw_agent.stood_down || !pw_agent_need_sample_ring(thread))
        return;
    pw_sampler_accept_calls(thread, false);
    pw_agent_remember_call();
    thread->is_on_call = false;
    pw_sampler_start(thread);
}

void pw_sampler_take_over(pw_agent_thread *thread)
{
    int saved_errno = errno;
    if (thread->is_on_call && !thread->busy && pw_agent_is_own_process()) {
        pw_gate_look_for_filter();
        if (pw_gate_enter()) {
            answer_call(thread);
            pw_gate_leave();
        }
    }
    errno = saved_errno;
}

/* Returns whether it has, which uses up the signal. */
static bool change_unsuited_source(pw_agent_thread *thread)
{
    if (!pw_gate_enter())
        return false;
    bool changes = (thread->is_on_call || thread->sampler.kind != PW_SAMPLER_NONE) &&
                   pw_source_is_unsuited(thread);
    if (changes && thread->is_on_call)
        pw_sampler_take_over(thread);
    else if (changes)
        pw_source_renew(thread);
    pw_gate_leave();
    return changes;
}

void pw_sampler_take(const void *context, bool is_by_timer)
{
    pw_agent_thread *thread = pw_this_thread;
    if (thread == NULL || thread->busy || (is_by_timer && change_unsuited_source(thread)))
        return;
    pw_thread_sampler *sampler = &thread->sampler;
    if (thread->is_on_call || (is_by_timer && sampler->kind == PW_SAMPLER_PERF)) {
        if (pw_gate_enter()) {
            if (is_by_timer)
                take_tick(thread, context);
            else
                answer_call(thread);
            pw_gate_leave();
        }
        return;
    }
    /* The increment pairs with the exchange in settle(). */
    if (sampler->kind == PW_SAMPLER_NONE || ++sampler->skipped < sampler->stride ||
        !pw_gate_enter())
        return;
    sampler->skipped = 0;
    take_sample(thread, context);
    pw_gate_leave();
}
