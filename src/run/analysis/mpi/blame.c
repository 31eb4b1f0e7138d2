/* Blames waits on code. Since two ranks last met, the late one has spent more time than the one
 * that waits in some functions, and these share the blame by that excess. Where the late rank was
 * itself waiting, the blame passes on to whatever held it up. */
#include <math.h>

#include "base/text/strings.h"
#include "run/analysis/mpi/job.h"
#include "run/analysis/waits/markers.h"

/* A cause is a function, numbered by its name among the job's texts, or one of these. */
#define CAUSE_OFF_CPU UINT32_C(0x7ffffffe)
#define CAUSE_QUEUED UINT32_C(0x7fffffff)
#define CAUSE_IN_MPI UINT32_C(0x80000000) /* plus the site of the call */

enum {
    /* A heavier sample is spread over the time after it, and a lighter one is a point. */
    LONGEST_POINT_NS = 5 * 1000 * 1000,
    /* A rank can seem to be off the CPU for so long just because no sample fell there. */
    UNSAMPLED_NS = 10 * 1000 * 1000,
    LONGEST_CHAIN = 4096,
};

/* An excess below this share of the largest in code is taken for noise. */
static const double LEAST_EXCESS_SHARE = 0.1;
/* The waiters share some work if they do at least this much of what the late rank does. */
static const double LEAST_COMMON_SHARE = 0.05;

/* A stack, in words that outlast its run. */
typedef struct doing {
    uint32_t cause;
    uint32_t caller;
    const char *stack;
    const char *inside; /* the library's function that the program's own code called, or NULL */
} doing;

typedef struct activity {
    int64_t start_ns;
    int64_t end_ns;
    double weight_ns;
    pw_id context;
    const pw_mpi_slice *call; /* instead of the context, or NULL */
    bool was_counted;
} activity;

/* One cause in one group. */
typedef struct tally {
    uint32_t group;
    uint32_t cause;
    double late_ns;
    double waiter_ns;
    double evidence_ns;
    doing usual; /* the stack with most of the late time, if one has most, by Boyer and Moore's vote
                  */
    double votes_ns;
} tally;

typedef struct blamer {
    pw_mpi_job *job;
    PW_ARRAY(tally) tallies;
    pw_map tallies_by_key;
    const pw_mpi_approach *next_approach;

    /* Of the party that is being read. */
    pw_run *run;
    int64_t shift_ns;
    const pw_mpi_slice *next_call;
    const pw_mpi_slice *end_of_calls;
    PW_ARRAY(activity) activities;
    PW_ARRAY(activity) open_regions;
    PW_ARRAY(doing) doings;
    pw_map doings_by_context;
    pw_stack_guide *guide;
} blamer;

/* ---- What each party was doing */

static const char *function_called_by(const pw_run *run, pw_id context, const char *caller)
{
    const char *called = NULL;
    for (; context; context = pw_run_context(run, context)->parent) {
        const pw_function *function = pw_run_context_function(run, context);
        if (pw_equal(function->name, caller))
            break;
        called = function->kind == PW_FUNCTION_MARKER ? called : function->name;
    }
    return called;
}

static const char *stack_of(blamer *state, pw_id context, bool only_own)
{
    pw_buffer text = {0};
    pw_add_stack_text(&text, state->guide, context, only_own);
    const char *stack = pw_mpi_keep_text(state->job, pw_buffer_text(&text));
    pw_buffer_free(&text);
    return stack;
}

static doing doing_at(blamer *state, pw_id context)
{
    bool is_new;
    uint64_t *index = pw_map_slot(&state->doings_by_context, context, &is_new);
    if (!is_new)
        return state->doings.items[*index];
    *index = state->doings.count;
    pw_mpi_job *job = state->job;
    doing found = {.caller = pw_mpi_caller_of(job, state->guide, context)};
    const pw_mpi_caller *caller = pw_mpi_caller_at(job, found.caller);
    const char *function = caller->place.function;
    const pw_function *leaf = pw_run_context_function(state->run, context);
    if (caller->call)
        found.cause = CAUSE_IN_MPI + caller->site;
    else if (leaf && pw_equal(leaf->name, PW_MARKER_QUEUED))
        found.cause = CAUSE_QUEUED;
    else
        found.cause = pw_intern(&job->texts, function ? function : "");
    found.stack = stack_of(state, context, caller->place.is_own);
    found.inside = pw_mpi_keep_text(job, function_called_by(state->run, context, function));
    pw_array_push(&state->doings, found);
    return found;
}

static doing doing_in(blamer *state, const activity *at)
{
    if (!at->call)
        return doing_at(state, at->context);
    const pw_mpi_caller *caller = pw_mpi_caller_at(state->job, at->call->caller);
    return (doing){CAUSE_IN_MPI + caller->site, at->call->caller, .inside = caller->call};
}

static void add_calls(blamer *state, int64_t until_ns)
{
    for (const pw_mpi_slice *call;
         (call = state->next_call) < state->end_of_calls && call->start_ns <= until_ns;
         state->next_call++)
        if (call->end_ns > call->start_ns)
            pw_array_push(&state->activities,
                          (activity){call->start_ns, call->end_ns,
                                     (double)(call->end_ns - call->start_ns), .call = call});
}

/* A call that was kept is known exactly, on the CPU or off it, so its samples are left out. */
static bool read_sample(const pw_event *event, void *data)
{
    blamer *state = data;
    int64_t start_ns = event->start_ns + state->shift_ns;
    add_calls(state, start_ns);
    const activity *last = state->activities.count ? &pw_array_last(&state->activities) : NULL;
    if (last && last->call && last->end_ns > start_ns)
        return true;
    int64_t span_ns = event->value > LONGEST_POINT_NS ? (int64_t)fmin(event->value, 0x1p60) : 1;
    pw_array_push(&state->activities,
                  (activity){start_ns, start_ns + span_ns, event->value, event->context});
    return true;
}

/* Gives the time up to `until_ns` to the innermost region that is open at each moment. */
static void advance_regions(blamer *state, int64_t until_ns)
{
    while (state->open_regions.count) {
        activity piece = pw_array_last(&state->open_regions);
        bool is_over = piece.end_ns <= until_ns;
        piece.end_ns = PW_MIN(piece.end_ns, until_ns);
        if (state->activities.count)
            piece.start_ns = PW_MAX(piece.start_ns, pw_array_last(&state->activities).end_ns);
        piece.weight_ns = (double)(piece.end_ns - piece.start_ns);
        if (piece.weight_ns > 0)
            pw_array_push(&state->activities, piece);
        if (!is_over)
            break;
        state->open_regions.count--;
    }
}

static bool read_region(const pw_event *event, void *data)
{
    blamer *state = data;
    int64_t start_ns = event->start_ns + state->shift_ns;
    advance_regions(state, start_ns);
    pw_array_push(&state->open_regions,
                  (activity){start_ns, start_ns + event->duration_ns, .context = event->context});
    return true;
}

/* ---- The sums */

static tally *tally_of(blamer *state, uint32_t group, uint32_t cause)
{
    bool is_new;
    uint64_t *index = pw_map_slot(&state->tallies_by_key, pw_map_pair(group, cause), &is_new);
    if (is_new) {
        *index = state->tallies.count;
        pw_array_push(&state->tallies, (tally){group, cause});
    }
    return &state->tallies.items[*index];
}

static tally *add_time(blamer *state, const pw_mpi_approach *approach, doing what, double time_ns)
{
    tally *sum = tally_of(state, approach->group, what.cause);
    time_ns *= approach->weight;
    *(approach->is_late ? &sum->late_ns : &sum->waiter_ns) += time_ns;
    if (approach->is_late) {
        sum->usual = sum->votes_ns > 0 ? sum->usual : what;
        sum->votes_ns += what.stack == sum->usual.stack ? time_ns : -time_ns;
        sum->usual = sum->votes_ns < 0 ? what : sum->usual;
        sum->votes_ns = fabs(sum->votes_ns);
    }
    return sum;
}

static activity *first_ending_after(const blamer *state, int64_t time_ns)
{
    size_t low = 0;
    for (size_t high = state->activities.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (state->activities.items[middle].end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return state->activities.items + low;
}

static void add_approach(blamer *state, const pw_mpi_approach *approach, bool sees_only_cpu)
{
    double unseen_ns = (double)(approach->to_ns - approach->from_ns);
    const activity *end = state->activities.items + state->activities.count;
    for (activity *at = first_ending_after(state, approach->from_ns);
         at < end && at->start_ns < approach->to_ns; at++) {
        int64_t overlap_ns =
            PW_MIN(at->end_ns, approach->to_ns) - PW_MAX(at->start_ns, approach->from_ns);
        double time_ns = at->weight_ns * (double)overlap_ns / (double)(at->end_ns - at->start_ns);
        tally *sum = add_time(state, approach, doing_in(state, at), time_ns);
        unseen_ns -= time_ns;
        if (approach->is_late && !at->was_counted) {
            sum->evidence_ns += time_ns;
            at->was_counted = true;
        }
    }
    if (sees_only_cpu)
        add_time(state, approach, (doing){CAUSE_OFF_CPU}, unseen_ns)->evidence_ns +=
            approach->is_late ? unseen_ns : 0;
}

static bool read_party(pw_mpi_job *job, pw_run *run, uint32_t number, void *data, pw_error *error)
{
    blamer *state = data;
    const pw_mpi_party *party = &job->parties.items[number];
    const pw_mpi_approach *first = state->next_approach;
    const pw_mpi_approach *end = first;
    int64_t from_ns = INT64_MAX;
    int64_t to_ns = INT64_MIN;
    for (; end < job->approaches.items + job->approaches.count && end->party == number; end++) {
        from_ns = PW_MIN(from_ns, end->from_ns);
        to_ns = PW_MAX(to_ns, end->to_ns);
    }
    state->next_approach = end;
    state->next_call = state->end_of_calls;
    while (state->end_of_calls < job->slices.items + job->slices.count &&
           state->end_of_calls->party == number)
        state->end_of_calls++;
    const pw_track *track = pw_run_track(run, party->tracks.activity);
    if (first == end || !track)
        return true;
    state->run = run;
    state->guide = pw_stack_guide_create(run);
    state->shift_ns = party->shift_ns + job->host_offsets_ns.items[party->host];
    state->activities.count = state->doings.count = 0;
    pw_array_reserve(&state->activities, 1);
    pw_map_clear(&state->doings_by_context);
    bool is_read = pw_run_visit_events(
        run, party->tracks.activity, from_ns - state->shift_ns, to_ns - state->shift_ns,
        track->kind == PW_TRACK_SAMPLES ? read_sample : read_region, state, error);
    if (track->kind == PW_TRACK_SAMPLES)
        add_calls(state, INT64_MAX);
    else
        advance_regions(state, INT64_MAX);
    bool sees_only_cpu = pw_equal(pw_run_metric(run, track->metric)->name, PW_METRIC_CPU_TIME);
    for (; first < end; first++)
        add_approach(state, first, sees_only_cpu);
    pw_stack_guide_destroy(state->guide);
    return is_read;
}

/* ---- The verdicts */

/* A group's tallies, the largest excess first. */
typedef struct causes {
    const tally *items;
    size_t count;
    double excess_ns;
    double least_ns;
} causes;

static double excess_of(const tally *sum)
{
    bool is_noise = sum->cause == CAUSE_OFF_CPU && sum->evidence_ns < UNSAMPLED_NS;
    return is_noise ? 0 : fmax(sum->late_ns - fmax(sum->waiter_ns, 0), 0);
}

static int compare_tallies(const void *left, const void *right)
{
    const tally *a = left;
    const tally *b = right;
    return a->group != b->group ? PW_COMPARE(a->group, b->group)
                                : PW_COMPARE(excess_of(b), excess_of(a));
}

static causes *list_causes(blamer *state)
{
    pw_array_sort(&state->tallies, compare_tallies);
    causes *lists = PW_NEW(causes, state->job->groups.count);
    PW_EACH (sum, &state->tallies) {
        causes *list = &lists[sum->group];
        list->items = list->items ? list->items : sum;
        if (list->least_ns == 0 && sum->cause != CAUSE_OFF_CPU && sum->cause != CAUSE_QUEUED)
            list->least_ns = LEAST_EXCESS_SHARE * excess_of(sum);
        if (excess_of(sum) > list->least_ns) {
            list->count++;
            list->excess_ns += excess_of(sum);
        }
    }
    return lists;
}

/* For time in MPI: the group of the late party's own waits there, or NULL. */
static const pw_mpi_group *waits_within(const pw_mpi_job *job, const causes *lists,
                                        const tally *sum)
{
    uint64_t key = pw_map_pair(job->groups.items[sum->group].late_party, sum->cause - CAUSE_IN_MPI);
    const uint64_t *group = sum->cause >= CAUSE_IN_MPI ? pw_map_find(&job->main_groups, key) : NULL;
    return group && lists[*group].count ? &job->groups.items[*group] : NULL;
}

/* Follows such waits by their main causes, to one that is no wait. A cycle leads nowhere. */
static const tally *root_of(const pw_mpi_job *job, const causes *lists, const tally *sum)
{
    const tally *at = sum;
    for (int step = 0; step < LONGEST_CHAIN; step++) {
        const pw_mpi_group *next = waits_within(job, lists, at);
        if (!next)
            return at;
        at = lists[next - job->groups.items].items;
    }
    return sum;
}

static pw_mpi_lateness lateness_of(const tally *sum)
{
    if (!sum || sum->cause >= CAUSE_IN_MPI)
        return PW_MPI_OWN_CALLS;
    if (sum->cause == CAUSE_QUEUED)
        return PW_MPI_QUEUED;
    if (sum->cause == CAUSE_OFF_CPU)
        return PW_MPI_OFF_CPU;
    return sum->waiter_ns < LEAST_COMMON_SHARE * sum->late_ns ? PW_MPI_EXTRA_WORK
                                                              : PW_MPI_UNEVEN_WORK;
}

static char *describe(const tally *sum, int64_t rank)
{
    if (!sum)
        return NULL;
    if (sum->cause == CAUSE_OFF_CPU)
        return pw_format("off the CPU on rank %lld; `record --wall` shows where", (long long)rank);
    if (sum->cause == CAUSE_QUEUED)
        return pw_format("waiting for a CPU on rank %lld", (long long)rank);
    if (sum->usual.inside)
        return pw_format("in %s on rank %lld", sum->usual.inside, (long long)rank);
    return pw_format("running on rank %lld", (long long)rank);
}

/* Where no stack tells more, the cause is the place that made the late call.
 *
 * Removing extra work saves what each of the other ranks waits, and sharing out uneven work saves
 * the mean over all ranks. */
static void add_delay(const pw_mpi_job *job, const pw_mpi_group *group, double share,
                      const tally *root, pw_mpi_delays *delays)
{
    const pw_mpi_group *origin = root ? &job->groups.items[root->group] : group;
    bool is_placed = root && root->cause != CAUSE_OFF_CPU;
    const pw_mpi_caller *waiter = pw_mpi_caller_at(job, group->caller);
    int64_t rank = job->parties.items[origin->late_party].rank;
    char *object = pw_format("%s in %s", group->why, waiter->call);
    char *meanwhile = describe(root, rank);
    pw_mpi_delay delay = {
        {.object = object,
         .waiter = waiter->place,
         .cause =
             pw_mpi_caller_at(job, is_placed ? root->usual.caller : origin->late_caller)->place,
         .total_ns = share * group->wait_ns,
         .cause_stack = is_placed ? root->usual.stack : NULL,
         .meanwhile = meanwhile},
        .lateness = lateness_of(root),
        .late_rank = rank,
        .count = share * group->count,
        .occasions = group->occasions,
        .evidence_ns = root && origin == group ? root->evidence_ns : 0};
    delay.lost_ns =
        delay.wait.total_ns / (double)(job->rank_count - (delay.lateness != PW_MPI_UNEVEN_WORK));
    if (delay.wait.total_ns >= 1)
        pw_mpi_delays_add(delays, &delay);
    free(object);
    free(meanwhile);
}

static int compare_parties(const void *left, const void *right)
{
    return PW_COMPARE(((const pw_mpi_approach *)left)->party,
                      ((const pw_mpi_approach *)right)->party);
}

bool pw_mpi_blame(pw_mpi_job *job, pw_mpi_delays *delays, pw_error *error)
{
    if (!job->approaches.count)
        return true;
    pw_array_sort(&job->approaches, compare_parties);
    blamer state = {job, .next_approach = job->approaches.items, .end_of_calls = job->slices.items};
    bool is_read = pw_mpi_visit_parties(job, read_party, &state, error);
    causes *lists = list_causes(&state);
    PW_EACH (group, &job->groups) {
        const causes *list = &lists[group - job->groups.items];
        if (!list->count)
            add_delay(job, group, 1, NULL, delays);
        for (const tally *sum = list->items; sum && sum < list->items + list->count; sum++) {
            const pw_mpi_group *within = waits_within(job, lists, sum);
            double share = excess_of(sum) / list->excess_ns;
            double passed_on = within ? fmin(within->all_ns / sum->evidence_ns, 1) : 0;
            add_delay(job, group, share * (1 - passed_on), sum, delays);
            add_delay(job, group, share * passed_on, root_of(job, lists, sum), delays);
        }
    }
    free(lists);
    pw_array_free(&state.tallies);
    pw_map_free(&state.tallies_by_key);
    pw_array_free(&state.activities);
    pw_array_free(&state.open_regions);
    pw_array_free(&state.doings);
    pw_map_free(&state.doings_by_context);
    return is_read;
}
