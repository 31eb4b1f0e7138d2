/* Estimates the noise in two groups of runs, and tests their differences against it. */
#include "run/analysis/compare/noise.h"

#include "base/math/statistics.h"
#include "base/text/strings.h"
#include "run/store/brief.h"
#include "run/store/names.h"
#include "run/store/value.h"

/* What is assumed of a measured run with no repeats, as standard deviations. Starting and ending
 * a process takes a varying time, and a core whose sibling and caches are in use is slower. */
static const double START_NOISE_NS = 5e6;
static const double CROWDED_CPU_NOISE = 0.08;
/* Less crowding than this may be over in a moment, so it says little about the rest of a run. */
static const double LASTING_CROWDING = 2;

void pw_group_add_elapsed(pw_run_group *into, pw_run *run)
{
    const pw_run_info *info = pw_run_about(run);
    double elapsed_ns = (double)(info->end_ns - info->start_ns);
    pw_moments_add(&into->elapsed, elapsed_ns);
    into->runs_with_length += elapsed_ns > 0;
    /* Only the main thread's wait is known, and with more threads they may be its cause.
     * It is 0 where the kernel does not keep it. */
    double queued_ns = pw_value_number(pw_attributes_find(info->provenance, PW_PROVENANCE_QUEUED));
    if (pw_run_working_threads(run) <= 1 && queued_ns > 0 && queued_ns < elapsed_ns) {
        pw_moments_add(&into->unqueued, elapsed_ns - queued_ns);
        into->runs_with_queue++;
    }
    into->is_measured = !pw_equal(info->origin, "import");
    into->crowding =
        fmax(pw_value_number(pw_attributes_find(info->provenance, PW_PROVENANCE_CROWDING)), 0);
    double cpu_ns = elapsed_ns;
    pw_id cpu_time = pw_run_find_metric(run, PW_METRIC_CPU_TIME);
    if (cpu_time)
        pw_run_metric_total(run, cpu_time, &cpu_ns, NULL);
    into->running_ns = fmin(cpu_ns, elapsed_ns);
}

bool pw_varies_between_runs(const pw_two_groups *state, const pw_run_group *side)
{
    return side->sample_count > 0 || pw_equal(state->diff->unit, "ns");
}

/* With repeats the variance of one run is measured, and otherwise it is `assumed`. Sampling adds
 * `sampling` to it in either case. */
static pw_statistic estimate_mean(const pw_run_group *side, pw_moments measured, double sampling,
                                  double assumed)
{
    double count = side->run_count;
    double mean = measured.sum / count;
    if (count < 2 && measured.stated.freedom > 0)
        return (pw_statistic){mean, measured.stated.variance, measured.stated.freedom};
    if (count < 2)
        return (pw_statistic){mean, sampling + assumed, INFINITY};
    double observed = fmax(measured.sum_of_squares - measured.sum * mean, 0) / (count - 1);
    return (pw_statistic){mean, fmax(observed, sampling) / count,
                          observed > sampling ? count - 1 : INFINITY};
}

static double sample_value(const pw_run_group *side)
{
    return side->sample_count > 0 ? fmax(side->sampled_value, 0) / side->sample_count : 0;
}

static double assumed_variance(const pw_two_groups *state, const pw_run_group *side, double value)
{
    if (!pw_varies_between_runs(state, side))
        return 0;
    return pow(state->options->single_run_noise * value, 2) +
           pow(CROWDED_CPU_NOISE * fmin(side->crowding, 1) * value, 2);
}

static double start_variance(const pw_run_group *side)
{
    return side->is_measured ? pow(START_NOISE_NS, 2) : 0;
}

static pw_statistic estimate_path(const pw_two_groups *state, const pw_run_group *side,
                                  pw_moments measured)
{
    /* Each sample lands in the path or not, which makes a binomial. */
    double mean = measured.sum / side->run_count;
    double sampling = 0;
    if (sample_value(side) > 0)
        sampling = fmax(sample_value(side) * mean * (1 - measured.sum / side->sampled_value), 0);
    return estimate_mean(side, measured, sampling, assumed_variance(state, side, mean));
}

/* The same work may always get one sample more or less. */
static pw_statistic estimate_whole(const pw_two_groups *state, const pw_run_group *side,
                                   pw_moments measured)
{
    if (state->options->function)
        return estimate_path(state, side, measured);
    double start = pw_equal(state->diff->unit, "ns") ? start_variance(side) : 0;
    return estimate_mean(side, measured, pow(sample_value(side), 2),
                         start + assumed_variance(state, side, measured.sum));
}

/* How long a single run may have waited for a CPU. Where all tasks share alike, that is `crowding`
 * times the time that it ran. Schedulers often favour some, which a crowded run shows by having
 * taken less. */
static double possible_wait_ns(const pw_two_groups *state, const pw_run_group *side)
{
    double share = 1;
    for (const pw_run_group *each = state->groups; each < state->groups + 2; each++) {
        double idle_ns = each->elapsed.sum / each->run_count - each->running_ns;
        if (each->crowding >= LASTING_CROWDING && each->running_ns > 0)
            share = fmin(share, fmax(idle_ns, 0) / (each->running_ns * each->crowding));
    }
    return share * side->crowding * (side->running_ns + START_NOISE_NS);
}

/* Waiting for a CPU is noise, unless every run measured its wait, which can then be left out. */
static pw_statistic estimate_elapsed(const pw_two_groups *state, const pw_run_group *side)
{
    bool knows_queue = state->diff->elapsed_omits_queue;
    pw_moments measured = knows_queue ? side->unqueued : side->elapsed;
    double wait_ns = knows_queue ? 0 : possible_wait_ns(state, side);
    double assumed = pow(state->options->single_run_noise * measured.sum, 2) +
                     pow(CROWDED_CPU_NOISE * fmin(side->crowding, 1) * side->running_ns, 2) +
                     pow(wait_ns / 2, 2) + start_variance(side);
    return estimate_mean(side, measured, 0, assumed);
}

/* A single run has finite degrees of freedom only if it holds repeats. NaN if unknown. */
static double repeats_of(const pw_run_group *side, pw_statistic mean)
{
    if (side->run_count >= 2 || !isfinite(mean.freedom))
        return side->run_count;
    return side->has_uncounted_repeats ? NAN : mean.freedom + 1;
}

/* Welch's test. */
static pw_change compare(const pw_two_groups *state, pw_statistic a, pw_statistic b)
{
    pw_statistic growth = pw_difference_of(b, a);
    pw_change change = {a.mean, b.mean, sqrt(growth.variance), a.mean == b.mean};
    change.run_variance = a.variance * repeats_of(&state->groups[0], a) +
                          b.variance * repeats_of(&state->groups[1], b);
    change.repeats = fmin(repeats_of(&state->groups[0], a), repeats_of(&state->groups[1], b));
    if (growth.variance > 0)
        change.p_value = pw_student_p_value(growth.mean / change.noise, growth.freedom);
    return change;
}

pw_change pw_compare_path(const pw_two_groups *state, pw_moments before, pw_moments after)
{
    return compare(state, estimate_path(state, &state->groups[0], before),
                   estimate_path(state, &state->groups[1], after));
}

void pw_compare_totals(const pw_two_groups *state, pw_moments before, pw_moments after)
{
    pw_diff *diff = state->diff;
    const pw_run_group *a = &state->groups[0];
    const pw_run_group *b = &state->groups[1];
    diff->whole = compare(state, estimate_whole(state, a, before), estimate_whole(state, b, after));
    diff->elapsed_omits_queue =
        (double)(a->runs_with_queue + b->runs_with_queue) == a->run_count + b->run_count;
    diff->elapsed = compare(state, estimate_elapsed(state, a), estimate_elapsed(state, b));
    diff->has_elapsed =
        !state->options->metric && !state->options->function &&
        (double)(a->runs_with_length + b->runs_with_length) == a->run_count + b->run_count;
    /* Two tests share the one chance of a false alarm. */
    double level = PW_FALSE_DISCOVERY_RATE / (diff->has_elapsed ? 2 : 1);
    diff->whole.significant = diff->whole.p_value <= level;
    diff->elapsed.significant = diff->elapsed.p_value <= level;
}
