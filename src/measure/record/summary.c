/* Says how the recording went: the rate reached, and whatever was lost. */
#include "base/text/format.h"
#include "measure/record/capabilities.h"
#include "measure/record/recording.h"
#include "run/store/names.h"

#define TOLERATED_SHARE 0.05
/* Less than this, or than a few periods, is the ordinary error of sampling. */
#define TOLERATED_NS 30e6

enum {
    TOLERATED_PERIODS = 4,
    SAMPLES_FOR_RATE = 200, /* with fewer, one slow moment would decide the rate */
};

static void add_number(pw_recording *recording, const char *key, uint64_t number)
{
    pw_writer_provenance(recording->writer, key, pw_integer((int64_t)number));
}

static void report_timer(pw_recording *recording)
{
    const pw_tally *tally = &recording->tally;
    double period_ns = tally->timer_samples >= SAMPLES_FOR_RATE
                           ? tally->timer_ns / (double)tally->timer_samples
                           : (double)recording->plan.timer_period_ns;
    long long rate_hz = (long long)(1e9 / period_ns + 0.5);
    long long asked_hz = recording->options->frequency_hz;
    add_number(recording, "record.reached_hz", (uint64_t)rate_hz);
    if (recording->plan.perf_refusal.code == 0) {
        pw_recording_warn(recording, "sampled by timer, which reached %lld Hz of the %lld asked",
                          rate_hz, asked_hz);
        return;
    }
    pw_recording_warn(recording, "sampled by timer, which reached %lld Hz of the %lld asked: %s",
                      rate_hz, asked_hz, recording->plan.perf_refusal.message);
}

/* The weights are right all the same, so a small difference is not worth a warning. */
static void report_lowered_rate(pw_recording *recording)
{
    const pw_sampling_plan *plan = &recording->plan;
    const pw_tally *tally = &recording->tally;
    double ticked_share = (double)plan->event.period / (double)plan->timer_period_ns;
    double skipped =
        (double)tally->skipped_samples + (double)tally->crew_samples * (1 - ticked_share);
    double skipped_share = skipped / (double)PW_MAX(tally->samples, 1);
    double asked_hz = 1e9 / (double)plan->asked_period;
    double rate_hz = 1e9 / (double)plan->event.period * (1 - skipped_share);
    add_number(recording, "record.reached_hz", (uint64_t)(rate_hz + 0.5));
    if (rate_hz < asked_hz / 2 && tally->samples >= SAMPLES_FOR_RATE)
        pw_recording_warn(
            recording, "sampled at %.0f Hz of the %.0f asked, so as not to slow the program: %s",
            rate_hz, asked_hz,
            skipped_share > 0.5
                ? "its stacks are slow to walk, or its threads are short or sleep often"
                : "interrupts are slow on this machine");
}

static void report_count(pw_recording *recording, uint64_t count, const char *what)
{
    if (count > 0)
        pw_recording_warn(recording, "%s %s", pw_format_count((double)count).text, what);
}

static void report_losses(pw_recording *recording, const pw_channel *channel)
{
    const pw_tally *tally = &recording->tally;
    add_number(recording, "record.dropped_samples", tally->dropped[PW_RING_SAMPLES]);
    add_number(recording, "record.dropped_events", tally->dropped[PW_RING_EVENTS]);
    report_count(recording, tally->dropped[PW_RING_SAMPLES],
                 "samples were dropped because the recorder fell behind; sample less often");
    report_count(recording, tally->dropped[PW_RING_EVENTS],
                 "events were dropped because the recorder fell behind; raise --buffer");
    report_count(recording, tally->damaged,
                 "records were damaged: the program may have written over shared memory");
    report_count(recording, tally->threads_on_timer,
                 "threads could not have a perf event and were sampled by timer; raise `ulimit -l` "
                 "and `ulimit -n`");
    report_count(recording, channel->shared ? channel->shared->refused_claims : 0,
                 "requests for a thread's buffer were refused, so some annotations, tasks or "
                 "Python frames may be missing; a process changed its user or IPC namespace, there "
                 "are too many threads, or `ulimit -v` is too low");
}

void pw_summarize(pw_recording *recording, const pw_channel *channel)
{
    const pw_sampling_plan *plan = &recording->plan;
    if (plan->agent_sampler == PW_SAMPLER_TIMER && recording->tally.programs_with_agent > 0)
        report_timer(recording);
    else if (plan->event.is_clock)
        report_lowered_rate(recording);
    report_losses(recording, channel);
    if (channel->shared && channel->shared->crashed_children > 0)
        add_number(recording, PW_PROVENANCE_CRASHES, channel->shared->crashed_children);
    const char *compiler = recording->program ? pw_code_module_compiler(recording->program) : NULL;
    if (compiler)
        pw_writer_provenance(recording->writer, "compiler", pw_text_value(compiler));
}

static const char *why_missed(const pw_recording *recording, const pw_watch_findings *findings,
                              double missed_ns)
{
    const pw_tally *tally = &recording->tally;
    double dropped_ns = (double)(tally->dropped[PW_RING_SAMPLES] * recording->plan.event.period);
    if (dropped_ns > missed_ns / 2)
        return "the recorder fell behind and dropped samples";
    if (tally->tail_ns > missed_ns / 2)
        return "many processes or threads ran for only a few periods; a higher --freq misses less";
    if ((double)tally->hidden_ns > missed_ns / 2)
        return recording->plan.agent_sampler == PW_SAMPLER_TIMER
                   ? "the program kept the sample signal off, or ran only between the timer's "
                     "ticks, as it can on a busy machine"
                   : "the program kept the sample signal off, or started threads without libc; "
                     "try --sampler outside";
    if (findings->refusal.code != PW_OK)
        return findings->refusal.message;
    return "no sampler was on it, as when the kernel frees the memory of a large process";
}

static void add_missed_time(pw_recording *recording, const pw_watch_findings *findings,
                            pw_buffer *phrase)
{
    const pw_sampling_plan *plan = &recording->plan;
    const pw_tally *tally = &recording->tally;
    if (!plan->event.is_clock || recording->options->start_paused || tally->was_paused)
        return;
    double used_ns = (double)findings->cpu_ns;
    double missed_ns = used_ns - (tally->sampled_ns - (double)tally->hidden_ns);
    add_number(recording, "record.tree_cpu_ns", findings->cpu_ns);
    if (missed_ns <= TOLERATED_SHARE * used_ns ||
        missed_ns <= PW_MAX(TOLERATED_NS, TOLERATED_PERIODS * (double)plan->timer_period_ns))
        return;
    pw_buffer_printf(phrase, "the samples miss %s of the program's %s of CPU time, because %s",
                     pw_format_share(PW_MIN(missed_ns / used_ns, 1)).text,
                     pw_format_duration(used_ns).text, why_missed(recording, findings, missed_ns));
    if (findings->refusal.code != PW_OK)
        pw_writer_mark_incomplete(recording->writer, "part of the program could not be sampled");
}

static void add_running(const pw_watch_findings *findings, pw_buffer *phrase)
{
    if (findings->running_count == 0)
        return;
    pw_buffer_printf(phrase, "%sthe command ended and left %s", phrase->size > 0 ? "; " : "",
                     findings->running_name);
    if (findings->running_count > 1)
        pw_buffer_printf(phrase, " and %zu more", findings->running_count - 1);
    pw_buffer_add_text(phrase, " " PW_NOTE_LEFT_RUNNING);
}

char *pw_note_shortfall(pw_recording *recording, const pw_watch_findings *findings)
{
    pw_buffer phrase = {0};
    add_missed_time(recording, findings, &phrase);
    add_running(findings, &phrase);
    if (phrase.size == 0)
        return NULL;
    pw_writer_note(recording->writer, "%s", pw_buffer_text(&phrase));
    return pw_buffer_take(&phrase);
}
