/* How long each rank waited for others in its collectives, and whom that blames in each step. */
#include "base/containers/search.h"
#include "run/analysis/gpu/stages.h"

enum {
    LONGEST_CHAIN = 64
};

/* Of a step's time: a rank that delays it by less is on time. */
static const double LEAST_DELAY_SHARE = 0.02;

/* On the comparable clock. */
typedef struct wait {
    int64_t from_ns;
    int64_t until_ns;
    const pw_collective_match *match; /* NULL if it is unknown for whom */
} wait;

typedef PW_ARRAY(wait) wait_list;

/* What one rank cost, in one step, the ranks that depended on it. */
typedef struct blame {
    pw_job_step *step;
    uint32_t rank;
    uint32_t last_waiter;
    double waiter_count;
    double waited_ns;
} blame;

typedef struct blamer {
    pw_gpu_job *job;
    wait_list *waits; /* by rank */
    PW_ARRAY(blame) blames;
    pw_map index_of_blame; /* by step and rank */
    uint32_t waiter;
} blamer;

/* Several collectives can wait at the same time, as gradients' buckets do, which counts once. */
static void list_waits(const pw_gpu_job *job, const pw_job_rank *rank, wait_list *waits)
{
    int64_t until_ns = INT64_MIN;
    PW_EACH (collective, &rank->collectives) {
        if (!collective->match && !collective->wait_ns)
            continue;
        int64_t start_ns = collective->start_ns + rank->clock_offset_ns;
        int64_t from_ns = PW_MAX(until_ns, start_ns);
        until_ns = PW_MAX(from_ns, start_ns + collective->wait_ns);
        pw_array_push(
            waits, (wait){from_ns, until_ns,
                          collective->match ? &job->matches.items[collective->match - 1] : NULL});
    }
}

static void add_blame(blamer *state, const pw_collective_match *match, int64_t waited_ns)
{
    pw_gpu_job *job = state->job;
    const pw_job_step *step = pw_find_job_step(job, match->step);
    if (!step)
        return;
    uint32_t at = (uint32_t)(step - job->steps.items);
    bool added;
    uint64_t *index =
        pw_map_slot(&state->index_of_blame, pw_map_pair(at, match->last_rank), &added);
    if (added) {
        *index = state->blames.count;
        pw_array_push(&state->blames, (blame){&job->steps.items[at], match->last_rank, PW_NO_RANK});
    }
    blame *sum = &state->blames.items[*index];
    sum->waited_ns += (double)waited_ns;
    sum->waiter_count += sum->last_waiter != state->waiter;
    sum->last_waiter = state->waiter;
}

/* For the time in which the late rank was itself waiting, it passes the blame on. */
static void follow_wait(blamer *state, wait one, int depth)
{
    if (!one.match || one.match->last_rank == state->waiter)
        return;
    const wait_list *waits = &state->waits[one.match->last_rank];
    int64_t own_ns = one.until_ns - one.from_ns;
    size_t at = PW_COUNT_LEADING(i, waits->count, waits->items[i].until_ns <= one.from_ns);
    for (; depth < LONGEST_CHAIN && at < waits->count && waits->items[at].from_ns < one.until_ns;
         at++) {
        const wait *earlier = &waits->items[at];
        wait part = {PW_MAX(earlier->from_ns, one.from_ns), PW_MIN(earlier->until_ns, one.until_ns),
                     earlier->match};
        own_ns -= part.until_ns - part.from_ns;
        if (part.until_ns > part.from_ns)
            follow_wait(state, part, depth + 1);
    }
    add_blame(state, one.match, own_ns);
}

static void choose_stragglers(const blamer *state)
{
    PW_EACH (sum, &state->blames) {
        double delay_ns = sum->waited_ns / sum->waiter_count;
        if (delay_ns > PW_MAX(sum->step->delay_ns, LEAST_DELAY_SHARE * sum->step->time_ns)) {
            sum->step->straggler = sum->rank;
            sum->step->delay_ns = delay_ns;
        }
    }
}

void pw_blame_waits(pw_gpu_job *job)
{
    blamer state = {job, PW_NEW(wait_list, job->ranks.count + 1)};
    for (size_t rank = 0; rank < job->ranks.count; rank++)
        list_waits(job, &job->ranks.items[rank], &state.waits[rank]);
    PW_EACH (row, &job->breakdowns) {
        PW_EACH (one, &state.waits[row->rank])
            row->peer_wait_ns += (double)(one->until_ns - one->from_ns);
        row->peer_wait_ns = PW_MIN(row->peer_wait_ns, row->communication_ns);
    }
    for (; state.waiter < job->ranks.count; state.waiter++)
        PW_EACH (one, &state.waits[state.waiter])
            follow_wait(&state, *one, 0);
    choose_stragglers(&state);
    for (size_t rank = 0; rank < job->ranks.count; rank++)
        pw_array_free(&state.waits[rank]);
    free(state.waits);
    pw_array_free(&state.blames);
    pw_map_free(&state.index_of_blame);
}
