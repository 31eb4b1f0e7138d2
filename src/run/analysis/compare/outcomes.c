/* Tells whether the runs of two groups ended alike. */
#include "run/analysis/compare/outcomes.h"

#include <inttypes.h>
#include <string.h>

#include "base/text/strings.h"
#include "run/store/names.h"
#include "run/store/value.h"

/* NULL if the status is one that an earlier run had, or if either is unknown. */
static char *describe_other_status(const pw_outcomes *seen, const pw_run_info *run,
                                   const pw_value *status)
{
    if (seen->earlier_statuses.count == 0)
        return NULL;
    /* A run that version 0.1.0 merged has a status only if all its ranks share it. */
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

static int64_t count_in(const pw_run_info *run, const char *key, int64_t if_absent)
{
    const pw_value *found = pw_attributes_find(run->provenance, key);
    return found && found->type == PW_VALUE_INTEGER ? found->integer : if_absent;
}

/* Some commands fail on purpose, as test suites do, so only a rise counts. */
static char *note_count(int64_t *most_earlier, int group, const pw_run_info *run, int64_t count,
                        const char *things, const char *fate)
{
    if (group == 0)
        *most_earlier = PW_MAX(*most_earlier, count);
    if (count <= *most_earlier)
        return NULL;
    return pw_format("%" PRId64 " of the %s in %s %s, and before %" PRId64, count, things,
                     run->path, fate, *most_earlier);
}

/* A rank that is killed early leaves no run. A job of another size may have any number. */
static char *note_ranks(pw_outcomes *seen, int group, const pw_run_info *run)
{
    int64_t size = count_in(run, PW_PROVENANCE_JOB_SIZE, 0);
    int64_t held = count_in(run, PW_PROVENANCE_RANKS, 1);
    if (group == 0 && (!seen->fewest_earlier_ranks || held < seen->fewest_earlier_ranks)) {
        seen->fewest_earlier_ranks = held;
        seen->earlier_job_size = size;
    }
    if (size > 0 && size == seen->earlier_job_size && held < seen->fewest_earlier_ranks)
        return pw_format("%s holds %" PRId64 " of the job's %" PRId64 " ranks", run->path, held,
                         size);
    return note_count(&seen->most_earlier_failed_ranks, group, run,
                      count_in(run, PW_PROVENANCE_FAILED_RANKS, 0), "ranks", "failed");
}

/* Work that has moved into a process that outlives the command would look like a gain. */
static char *note_stragglers(pw_outcomes *seen, int group, const pw_run_info *run)
{
    for (size_t i = 0; i < run->note_count; i++) {
        if (!strstr(run->notes[i], PW_NOTE_LEFT_RUNNING))
            continue;
        seen->earlier_left_running |= group == 0;
        if (!seen->earlier_left_running)
            return pw_format("in %s %s", run->path, run->notes[i]);
    }
    return NULL;
}

void pw_outcomes_add(pw_outcomes *seen, int group, const pw_run_info *run)
{
    if (seen->flaw)
        return;
    const pw_value *status = pw_attributes_find(run->provenance, PW_PROVENANCE_EXIT_STATUS);
    if (status && status->type != PW_VALUE_INTEGER)
        status = NULL;
    if (run->incomplete_reason)
        seen->flaw = pw_format("%s is incomplete: %s", run->path, run->incomplete_reason);
    else if (group == 1)
        seen->flaw = describe_other_status(seen, run, status);
    else if (status)
        pw_array_push(&seen->earlier_statuses, status->integer);
    if (!seen->flaw)
        seen->flaw = note_count(&seen->most_earlier_crashes, group, run,
                                count_in(run, PW_PROVENANCE_CRASHES, 0), "processes", "crashed");
    if (!seen->flaw)
        seen->flaw = note_ranks(seen, group, run);
    if (!seen->flaw)
        seen->flaw = note_stragglers(seen, group, run);
}

const char *pw_outcomes_conclude(pw_outcomes *seen, pw_arena *storage)
{
    const char *flaw = seen->flaw ? pw_arena_strdup(storage, seen->flaw) : NULL;
    free(seen->flaw);
    pw_array_free(&seen->earlier_statuses);
    return flaw;
}
