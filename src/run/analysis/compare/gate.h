/* Judges a comparison against a threshold, as a CI job needs. */
#pragma once

#include "run/analysis/compare/diff.h"

/* From the best to the worst. */
typedef enum pw_gate_verdict {
    PW_GATE_PASSED,
    PW_GATE_INCONCLUSIVE, /* it grew by more than the threshold, but the noise could explain that */
    PW_GATE_EXCEEDED,
    PW_GATE_NOT_COMPARABLE, /* a run is incomplete, or ended differently */
} pw_gate_verdict;

extern const char *const pw_gate_verdict_names[];

typedef struct pw_gate {
    pw_gate_verdict verdict;
    char *reason;          /* a sentence, for the caller to free */
    double repeats_needed; /* on each side, to settle an inconclusive growth; NaN if unknown */
} pw_gate;

/* `threshold` is a share, such as 0.05. */
pw_gate pw_gate_judge(const pw_diff *diff, double threshold);

static inline bool pw_gate_fails(const pw_gate *gate)
{
    return gate->verdict >= PW_GATE_EXCEEDED;
}
