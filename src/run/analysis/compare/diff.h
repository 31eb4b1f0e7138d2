/* Compares two groups of repeated runs by call path, and says which changes exceed the noise.
 * docs/compare.md gives the method. */
#pragma once

#include <math.h>

#include "base/files/files.h"
#include "run/analysis/compare/call_paths.h"

typedef struct pw_diff_options {
    const pw_path_list *groups[2]; /* before and after */
    const char *metric;            /* NULL for the first run's default */
    const char *function;          /* only it and what it calls; NULL for everything */
    bool with_native_frames;       /* of a Python program, as also with `function` */
    bool is_folded;                /* as by pw_tree_build_folded */
    double single_run_noise; /* the relative standard deviation assumed of a time with no repeats */
} pw_diff_options;

typedef struct pw_change {
    double before; /* means over the repeats */
    double after;
    double noise; /* the standard error of the difference */
    double p_value;
    bool significant;
    double run_variance; /* of the difference between one run of each side */
    double repeats;      /* on the side that has fewer */
} pw_change;

static inline double pw_relative_change(const pw_change *change)
{
    return change->after == change->before
               ? 0
               : (change->after - change->before) / fabs(change->before);
}

typedef struct pw_diff_row {
    uint32_t path;
    pw_change self;
    pw_change total;
} pw_diff_row;

/* An item of provenance or metadata that is not the same in the two groups. */
typedef struct pw_difference {
    const char *key;
    const char *values[2]; /* NULL where absent; several are joined by " | " */
} pw_difference;

typedef struct pw_diff {
    const char *metric;
    const char *unit;
    bool noise_is_assumed;
    bool repeats_are_unknown; /* so the noise is the most that a file allows */
    bool is_suite;            /* both sides are imported benchmarks, and each row is one */
    pw_change whole;
    bool has_elapsed;         /* every run has a length, and no metric or function was chosen */
    bool elapsed_omits_queue; /* the time spent waiting for a CPU was taken out */
    pw_change elapsed;
    const char *flaw; /* why the groups did not do the same work, such as a crash; or NULL */
    pw_call_paths paths;
    PW_ARRAY(pw_diff_row) rows; /* largest change of self first */
    PW_ARRAY(pw_difference) differences;
    pw_arena storage;
} pw_diff;

/* Fills a zeroed `diff`, which must be freed whatever the outcome. */
bool pw_diff_runs(const pw_diff_options *options, pw_diff *diff, pw_error *error);
void pw_diff_free(pw_diff *diff);
