/* Tells whether the runs of two groups ended alike. A program that crashed or gave up did less
 * work, so its time says nothing. A zeroed one is ready. */
#pragma once

#include "base/containers/arena.h"
#include "base/containers/array.h"
#include "perfwright/run.h"

typedef struct pw_outcomes {
    char *flaw;
    PW_ARRAY(int64_t) earlier_statuses;
    int64_t most_earlier_crashes;
    int64_t most_earlier_failed_ranks;
    int64_t fewest_earlier_ranks;
    int64_t earlier_job_size; /* of the run with that many */
    bool earlier_left_running;
} pw_outcomes;

/* Notes how a run ended. All the runs of group 0 come before those of group 1. */
void pw_outcomes_add(pw_outcomes *seen, int group, const pw_run_info *run);
/* Returns what is wrong, in `storage`, or NULL. Frees `seen`. */
const char *pw_outcomes_conclude(pw_outcomes *seen, pw_arena *storage);
