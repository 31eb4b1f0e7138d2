/* Finds Gloo's collectives in a run that was recorded with its waits. Gloo's threads rest on a
 * condition variable until there is one to do, so each time between two rests is a collective. The
 * function that meanwhile waits for messages tells its kind. Sends and receives have no such
 * thread, and show only as the waits of their callers. */
#include <string.h>

#include "base/text/patterns.h"
#include "base/text/strings.h"
#include "run/analysis/gpu/reading.h"
#include "run/analysis/waits/markers.h"

/* What a context says of the waiter's stack. */
typedef struct place {
    pw_id loop;      /* the context of Gloo's loop */
    pw_id algorithm; /* the context that waits for a message */
    pw_id exchange;  /* the context that waits for a send or a receive */
    bool is_resting;
    bool is_cause; /* beyond the waiter's stack */
} place;

static place *find_places(const pw_run *run)
{
    pw_id count = pw_run_about(run)->context_count;
    place *places = PW_NEW(place, (size_t)count + 1);
    for (pw_id id = 1; id <= count; id++) {
        pw_id parent = pw_run_context(run, id)->parent;
        const char *name = pw_run_context_function(run, id)->name;
        place *here = &places[id];
        *here = places[parent];
        here->is_cause |= pw_equal(name, PW_MARKER_WAITED_FOR);
        if (here->is_cause)
            continue;
        here->is_resting |= parent && here->loop == parent && strstr(name, "cond");
        if (pw_equal(name, PW_GLOO_LOOP))
            here->loop = id;
        else if (pw_matches("c10d::ProcessGroupGloo::@(Send|Recv)Work::wait", name))
            here->exchange = id;
        else if (here->loop && !here->algorithm && strstr(name, "UnboundBuffer::wait"))
            here->algorithm = parent;
        else if (pw_equal(name, PW_MARKER_QUEUED))
            here->algorithm = here->exchange = 0; /* its stack may be that of a nearby sample */
    }
    return places;
}

/* Each algorithm is a public function named after its kind. Only the all-reduce hands over to
 * private ones, which have other names or, in a stripped library, none. */
static void name_work(const pw_run *run, pw_event *work, pw_id algorithm)
{
    static const pw_attribute all_reduce = {PW_COLLECTIVE_NAME_KEY,
                                            {.type = PW_VALUE_TEXT, .text = "allreduce"}};
    if (pw_matches("@(*+0x*|*::@(ring|bcube))", pw_run_context_function(run, algorithm)->name))
        work->attributes = (pw_attributes){&all_reduce, 1};
    else
        work->context = algorithm;
}

static void end_work(pw_events *all, pw_event *work, int64_t end_ns)
{
    if (work->start_ns == PW_NO_TIME || end_ns - work->start_ns <= PW_LONGEST_HANDOVER_NS)
        return;
    work->duration_ns = end_ns - work->start_ns;
    pw_array_push(all, *work);
}

static bool read_thread(pw_run *run, pw_id track, const place *places, pw_events *all,
                        pw_error *error)
{
    pw_event_cursor *cursor = pw_event_cursor_open(run, track, PW_ALL_LANES, &PW_ALL_EVENTS, false);
    pw_event work = {.start_ns = PW_NO_TIME};
    const pw_function *algorithm = NULL;
    int64_t woken_ns = PW_NO_TIME;
    for (const pw_event *wait; (wait = pw_event_cursor_next(cursor));) {
        const place *here = &places[wait->context];
        int64_t end_ns = wait->start_ns + wait->duration_ns;
        if (here->exchange)
            end_work(
                all,
                &(pw_event){.start_ns = wait->start_ns, .context = here->exchange, .track = track},
                end_ns);
        if (!here->is_resting && !here->algorithm)
            continue;
        const pw_function *function =
            here->algorithm ? pw_run_context_function(run, here->algorithm) : NULL;
        /* A thread that finds the next collective queued does not rest before it. */
        if (here->is_resting || (algorithm && function != algorithm)) {
            end_work(all, &work, here->is_resting ? wait->start_ns : woken_ns);
            work = (pw_event){.start_ns = here->is_resting ? end_ns : woken_ns,
                              .context = here->loop,
                              .track = track};
        }
        if (function)
            name_work(run, &work, here->algorithm);
        algorithm = function;
        woken_ns = end_ns;
    }
    return pw_event_cursor_close(cursor, error);
}

static int compare_starts(const void *left, const void *right)
{
    return PW_COMPARE(((const pw_event *)left)->start_ns, ((const pw_event *)right)->start_ns);
}

bool pw_find_gloo_work(const pw_trace_source *source, pw_events *work, pw_error *error)
{
    pw_run *run = source->timeline->run;
    place *places = find_places(run);
    bool is_read = true;
    PW_EACH (track, &source->tracks->waits)
        is_read = is_read && read_thread(run, *track, places, work, error);
    free(places);
    pw_array_sort(work, compare_starts);
    return is_read;
}
