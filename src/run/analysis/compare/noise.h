/* Estimates the noise in two groups of runs, and tests their differences against it.
 * docs/compare.md gives the method. */
#pragma once

#include "base/math/statistics.h"
#include "run/analysis/compare/diff.h"

#define PW_FALSE_DISCOVERY_RATE 0.05

typedef struct pw_moments {
    double sum;
    double sum_of_squares;
    pw_statistic stated; /* by the last run, from repeats of its own; `freedom` is 0 without any */
} pw_moments;

typedef struct pw_path_moments {
    pw_moments self;
    pw_moments total;
} pw_path_moments;

typedef struct pw_run_group {
    double run_count;
    double sample_count;
    double sampled_value; /* what those samples stand for */
    PW_ARRAY(pw_path_moments) paths;
    pw_moments elapsed;
    size_t runs_with_length;
    pw_moments unqueued; /* elapsed, less the time spent waiting for a CPU */
    size_t runs_with_queue;
    /* Of the last run, for a group that has only one: */
    bool is_suite;              /* its call paths are imported benchmarks */
    bool has_uncounted_repeats; /* it gives their spread, but not their number */
    bool is_measured;           /* by Perfwright, and so not imported */
    double crowding;            /* other tasks that were ready to run, for each CPU */
    double running_ns;          /* how much of the elapsed time needed a CPU */
} pw_run_group;

typedef struct pw_two_groups {
    const pw_diff_options *options;
    pw_diff *diff;
    pw_run_group groups[2];
} pw_two_groups;

static inline void pw_moments_add(pw_moments *of, double value)
{
    of->sum += value;
    of->sum_of_squares += value * value;
}

/* Notes how long the run took, and how crowded its machine was. */
void pw_group_add_elapsed(pw_run_group *into, pw_run *run);

/* False for exact counts. */
bool pw_varies_between_runs(const pw_two_groups *state, const pw_run_group *side);
/* Leaves `significant` to the caller, who knows how many paths are tested. */
pw_change pw_compare_path(const pw_two_groups *state, pw_moments before, pw_moments after);
/* Sets the diff's `whole` and `elapsed`. */
void pw_compare_totals(const pw_two_groups *state, pw_moments before, pw_moments after);
