/* Judges a comparison against a threshold. */
#include "run/analysis/compare/gate.h"

const char *const pw_gate_verdict_names[] = {"passed", "inconclusive", "exceeded",
                                             "not_comparable"};

/* A real change is found 19 times in 20 if it is this many standard errors: 2.24 for a test at
 * the 2.5% level, and 1.64 for the power. Student's t needs a little more than the normal. */
static const double DETECTABLE_ERRORS = 3.88;
/* A growth close to the threshold needs less: once the threshold itself is this many standard
 * errors, whatever exceeds it also exceeds the noise, even if that was a little underestimated. */
static const double THRESHOLD_ERRORS = 2.6;
static const double REPEATS_FOR_STUDENT = 1.3;
static const double FEWEST_REPEATS = 3;

static double repeats_to_settle(const pw_change *change, double threshold)
{
    double standard_error = fmax((change->after - change->before) / DETECTABLE_ERRORS,
                                 threshold * fabs(change->before) / THRESHOLD_ERRORS);
    double needed = change->run_variance / pow(standard_error, 2) + REPEATS_FOR_STUDENT;
    return fmax(ceil(needed), fmax(floor(change->repeats) + 1, FEWEST_REPEATS));
}

static pw_gate judge_change(const char *name, const pw_change *change, double threshold)
{
    double growth = pw_relative_change(change);
    if (!(growth > threshold))
        return (pw_gate){PW_GATE_PASSED, pw_strdup("nothing grew by more than the threshold")};
    if (change->significant)
        return (pw_gate){PW_GATE_EXCEEDED,
                         pw_format("%s grew by %.1f%%, more than the threshold of %g%%", name,
                                   100 * growth, 100 * threshold)};
    if (isnan(change->run_variance))
        return (pw_gate){
            PW_GATE_INCONCLUSIVE,
            pw_format("inconclusive: %s grew by %.1f%%, which is over the threshold of "
                      "%g%%, but a file does not say how many repeats it has; compare "
                      "hyperfine's JSON or perf stat's plain text",
                      name, 100 * growth, 100 * threshold),
            NAN};
    double repeats = repeats_to_settle(change, threshold);
    return (pw_gate){PW_GATE_INCONCLUSIVE,
                     pw_format("inconclusive: %s grew by %.1f%%, which is over the threshold of "
                               "%g%% but within the noise; about %.0f repeats on each side would "
                               "settle it",
                               name, 100 * growth, 100 * threshold, repeats),
                     repeats};
}

/* Frees the reason of the other. */
static pw_gate worse_of(pw_gate first, pw_gate second)
{
    bool second_decides = second.verdict == first.verdict
                              ? second.repeats_needed > first.repeats_needed
                              : second.verdict > first.verdict;
    free(second_decides ? first.reason : second.reason);
    return second_decides ? second : first;
}

/* In a total, a slow benchmark would hide a quick one, and a new one would look like a loss. So
 * each that both sides have is judged alone, and the total only if there is none. */
static pw_gate judge_benchmarks(const pw_diff *diff, double threshold)
{
    pw_gate worst = {0};
    PW_EACH (row, &diff->rows) {
        if (row->total.before == 0 || row->total.after == 0)
            continue;
        char *name =
            pw_format("%s of %s", diff->metric, pw_call_path_name(&diff->paths, row->path));
        pw_gate gate = judge_change(name, &row->total, threshold);
        worst = worst.reason ? worse_of(worst, gate) : gate;
        free(name);
    }
    return worst.reason ? worst : judge_change(diff->metric, &diff->whole, threshold);
}

pw_gate pw_gate_judge(const pw_diff *diff, double threshold)
{
    if (diff->flaw)
        return (pw_gate){PW_GATE_NOT_COMPARABLE,
                         pw_format("the comparison fails, because %s", diff->flaw)};
    pw_gate gate = diff->is_suite ? judge_benchmarks(diff, threshold)
                                  : judge_change(diff->metric, &diff->whole, threshold);
    return diff->has_elapsed
               ? worse_of(gate, judge_change("elapsed time", &diff->elapsed, threshold))
               : gate;
}
