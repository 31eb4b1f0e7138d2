/* Tells whether the runs of two groups ended alike. */
#include "run/analysis/compare/outcomes.h"

#include <inttypes.h>

#include "base/text/strings.h"
#include "run/store/names.h"
#include "run/store/value.h"

/* NULL if the status is one that an earlier run had, or if either is unknown. */
static char *describe_other_status(const pw_outcomes *seen, const pw_run_info *run,
                                   const pw_value *status)
{
    if (seen->earlier_statuses.count == 0)
        return NULL;
    /* A merged run keeps only what all its ranks share. */
    if (!status && pw_equal(run->origin, PW_ORIGIN_MERGE))
        return pw_format("the ranks of %s did not all exit with the same status", run->path);
    if (!status)
        return NULL;
    PW_EACH (earlier, &seen->earlier_statuses)
        if (*earlier == status->integer)
            return NULL;
    return pw_format("the program of %s exited with status %" PRId64 ", and before with %" PRId64,
                     run->path, status->integer, seen->earlier_statuses.items[0]);
}

/* Some commands crash children on purpose, as test suites do, so only a rise counts. */
static char *note_crashes(pw_outcomes *seen, int group, const pw_run_info *run)
{
    const pw_value *found = pw_attributes_find(run->provenance, PW_PROVENANCE_CRASHES);
    int64_t count = found && found->type == PW_VALUE_INTEGER ? found->integer : 0;
    if (group == 0)
        seen->most_earlier_crashes = PW_MAX(seen->most_earlier_crashes, count);
    if (count <= seen->most_earlier_crashes)
        return NULL;
    return pw_format("%" PRId64 " of the processes in %s crashed, and before %" PRId64, count,
                     run->path, seen->most_earlier_crashes);
}

void pw_outcomes_add(pw_outcomes *seen, int group, const pw_run_info *run)
{
    if (seen->flaw)
        return;
    const pw_value *status = pw_attributes_find(run->provenance, "exit_status");
    if (status && status->type != PW_VALUE_INTEGER)
        status = NULL;
    if (run->incomplete_reason)
        seen->flaw = pw_format("%s is incomplete: %s", run->path, run->incomplete_reason);
    else if (group == 1)
        seen->flaw = describe_other_status(seen, run, status);
    else if (status)
        pw_array_push(&seen->earlier_statuses, status->integer);
    if (!seen->flaw)
        seen->flaw = note_crashes(seen, group, run);
}

const char *pw_outcomes_conclude(pw_outcomes *seen, pw_arena *storage)
{
    const char *flaw = seen->flaw ? pw_arena_strdup(storage, seen->flaw) : NULL;
    free(seen->flaw);
    pw_array_free(&seen->earlier_statuses);
    return flaw;
}
