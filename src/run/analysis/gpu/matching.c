/* Finds which collectives of different ranks are the same one, aligns the ranks' clocks by them,
 * and so tells each rank's waiting from the transfer. A send and its receive count as one. */
#include <math.h>

#include "base/text/strings.h"
#include "run/analysis/gpu/stages.h"
#include "run/analysis/timelines.h"

enum {
    END_JITTER_NS = 50 * 1000,
    CPU_END_JITTER_NS = 10 * 1000 * 1000,  /* a thread may have to wait for a CPU */
    PROFILERS_APART_NS = 20 * 1000 * 1000, /* clocks' likely error, if some find no partner */
    PROFILERS_CLOSE_NS = 1000 * 1000,      /* and if all do */
    SHORTEST_TRANSFER_NS = 1000,
    IN_ORDER = -1, /* in place of a slack */
};

/* Of a rank's collectives: its clock is set by their order only if it then fits this many. */
static const double LEAST_FITTING_SHARE = 0.75;

typedef enum direction {
    AMONG_ALL,
    SENT,
    RECEIVED,
} direction;

typedef struct member {
    pw_collective *collective;
    uint32_t rank;
    int32_t step;
    uint32_t kind;
    direction direction;
    uint64_t channel; /* the sender and the receiver of a message, or 0 if they are unknown */
} member;

/* One rank's collectives that have the same group, kind, channel, direction and step. */
typedef struct queue {
    member *next;
    member *end;
} queue;

/* What a collective says of a rank's clock offset, relative to another rank's. */
typedef struct clock_evidence {
    uint32_t other_rank; /* which has a lower index */
    double likely_ns;    /* at which the two ended together; NaN if they need not have */
    double bounds_ns[2]; /* outside which one ended before the other started */
} clock_evidence;

typedef PW_ARRAY(clock_evidence) evidence_list;

typedef struct matcher {
    pw_gpu_job *job;
    PW_ARRAY(member) members;
    PW_ARRAY(queue) queues;  /* of one group, kind and step */
    PW_ARRAY(queue *) set;   /* those whose next members are taken for one collective */
    evidence_list *evidence; /* by rank */
    bool are_clocks_aligned;
} matcher;

typedef void set_visit(matcher *state);

static const char *kind_of(const matcher *state, const member *one)
{
    return pw_intern_text(&state->job->sites.texts, one->kind);
}

/* In the others, a rank can finish before the last one has arrived. */
static bool holds_every_rank(const matcher *state, const member *one)
{
    const char *kind = kind_of(state, one);
    return pw_starts_with(kind, "all") || pw_equal(kind, "reducescatter") ||
           pw_equal(kind, "barrier") || pw_equal(kind, "sendrecv") || pw_equal(kind, "other");
}

static int64_t start_of(const matcher *state, const member *one)
{
    return one->collective->start_ns + state->job->ranks.items[one->rank].clock_offset_ns;
}

static int64_t end_of(const matcher *state, const member *one)
{
    return one->collective->end_ns + state->job->ranks.items[one->rank].clock_offset_ns;
}

static int compare_keys(const member *a, const member *b)
{
    int order = PW_COMPARE(a->collective->group, b->collective->group);
    order = order ? order : PW_COMPARE(a->kind, b->kind);
    order = order ? order : PW_COMPARE(a->channel, b->channel);
    return order ? order : PW_COMPARE(a->step, b->step);
}

static int compare_members(const void *left, const void *right)
{
    const member *a = left;
    const member *b = right;
    int order = compare_keys(a, b);
    order = order ? order : PW_COMPARE(a->rank, b->rank);
    order = order ? order : PW_COMPARE(a->direction, b->direction);
    return order ? order : PW_COMPARE(a->collective->start_ns, b->collective->start_ns);
}

static uint64_t channel_of(const pw_job_rank *rank, const member *one)
{
    uint32_t own = (uint32_t)rank->number + 1;
    uint32_t peer = one->collective->peer;
    if (!peer || rank->process)
        return 0;
    return one->direction == SENT ? pw_map_pair(own, peer) : pw_map_pair(peer, own);
}

/* Waits do not show a collective's kind on every rank, so there all kinds are matched as one.
 * Of a send and its receive they show only the one that came first, which was all waiting. */
static void list_members(matcher *state)
{
    uint32_t any_kind = pw_intern(&state->job->sites.texts, "other");
    uint32_t send = pw_intern(&state->job->sites.texts, "send");
    for (uint32_t index = 0; index < state->job->ranks.count; index++) {
        const pw_job_rank *rank = &state->job->ranks.items[index];
        PW_EACH (collective, &rank->collectives) {
            int64_t time_ns =
                collective->launch_ns == PW_NO_TIME ? collective->start_ns : collective->launch_ns;
            int64_t step = rank->steps.items[pw_rank_step_at(rank, time_ns)].number;
            member one = {collective, index, (int32_t)step,
                          state->job->is_sampled ? any_kind : collective->kind};
            if (pw_is_message(pw_intern_text(&state->job->sites.texts, collective->kind))) {
                one.kind = send;
                one.direction = collective->kind == send ? SENT : RECEIVED;
                one.channel = channel_of(rank, &one);
            }
            if (one.direction && state->job->is_sampled)
                collective->wait_ns = collective->end_ns - collective->start_ns;
            else
                pw_array_push(&state->members, one);
        }
    }
    pw_array_sort(&state->members, compare_members);
}

/* Makes the queues of the members that have the key of `first`, and gives the next key's first. */
static member *fill_queues(matcher *state, member *first)
{
    member *end = state->members.items + state->members.count;
    member *at = first;
    for (state->queues.count = 0; at < end && compare_keys(first, at) == 0; at++) {
        if (at == first || at->rank != at[-1].rank || at->direction != at[-1].direction)
            pw_array_push(&state->queues, (queue){at, at});
        pw_array_last(&state->queues).end++;
    }
    return at;
}

/* ---- Taking the next set */

/* The queues are all as long as each other. */
static bool take_in_order(matcher *state)
{
    state->set.count = 0;
    PW_EACH (each, &state->queues)
        pw_array_push(&state->set, each);
    return state->queues.items[0].next < state->queues.items[0].end;
}

/* NULL if all queues are empty. */
static queue *first_to_end(const matcher *state)
{
    queue *found = NULL;
    PW_EACH (each, &state->queues)
        if (each->next < each->end &&
            (!found || end_of(state, each->next) < end_of(state, found->next)))
            found = each;
    return found;
}

/* What ends well after `end_ns`, and after something else has started, was waiting for that. */
static int64_t latest_shared_end(const matcher *state, int64_t end_ns)
{
    int64_t next_start_ns = INT64_MAX;
    PW_EACH (each, &state->queues)
        for (const member *one = each->next; one < PW_MIN(each->next + 2, each->end); one++)
            if (start_of(state, one) > end_ns)
                next_start_ns = PW_MIN(next_start_ns, start_of(state, one));
    int64_t jitter_ns = state->job->kernel_count ? PW_LONGEST_START_NS : CPU_END_JITTER_NS;
    return PW_MAX(next_start_ns, end_ns + jitter_ns);
}

/* A likely partner ends soon after `first` does, and its late start explains why `first` waited. */
static int64_t misfit_ns(const matcher *state, const member *first, const member *other)
{
    int64_t arrival_ns = PW_MIN(start_of(state, other), end_of(state, first));
    return end_of(state, other) - PW_MAX(arrival_ns, start_of(state, first));
}

/* The first to end and those that ran with it, which are all the ranks of a group that has a name.
 * The likeliest partner, which is the only one of a send or a receive, may be `slack_ns` later. */
static bool take_by_time(matcher *state, int64_t slack_ns)
{
    queue *earliest = first_to_end(state);
    if (!earliest)
        return false;
    const member *first = earliest->next;
    bool needs_all = !first->direction && first->collective->group;
    int64_t end_ns = end_of(state, first);
    int64_t latest_end_ns = needs_all ? INT64_MAX : latest_shared_end(state, end_ns + slack_ns);
    queue *likeliest = NULL;
    state->set.count = 0;
    pw_array_push(&state->set, earliest);
    PW_EACH (each, &state->queues) {
        const member *other = each->next;
        if (other == each->end || other->rank == first->rank ||
            (first->direction && other->direction == first->direction) ||
            start_of(state, other) > end_ns + slack_ns || end_of(state, other) > latest_end_ns)
            continue;
        if (!first->direction && start_of(state, other) <= end_ns)
            pw_array_push(&state->set, each);
        if (!likeliest || misfit_ns(state, first, other) < misfit_ns(state, first, likeliest->next))
            likeliest = each;
    }
    if (likeliest && (first->direction || start_of(state, likeliest->next) > end_ns))
        pw_array_push(&state->set, likeliest);
    if (needs_all && state->set.count < state->queues.count)
        state->set.count = 1;
    return true;
}

/* ---- Going through the sets */

static const member *last_to_start(const matcher *state)
{
    const member *found = state->set.items[0]->next;
    PW_EACH (each, &state->set)
        found = start_of(state, (*each)->next) > start_of(state, found) ? (*each)->next : found;
    return found;
}

static bool set_overlaps(const matcher *state)
{
    int64_t last_start_ns = start_of(state, last_to_start(state));
    PW_EACH (each, &state->set)
        if (end_of(state, (*each)->next) + END_JITTER_NS < last_start_ns)
            return false;
    return true;
}

/* Every rank gives an all-reduce, a broadcast or a message the same number of bytes. */
static bool sizes_agree(const matcher *state)
{
    const char *kind = kind_of(state, state->set.items[0]->next);
    if (!pw_equal(kind, "allreduce") && !pw_equal(kind, "broadcast") && !pw_equal(kind, "send"))
        return true;
    double bytes = 0;
    PW_EACH (each, &state->set) {
        double own = (*each)->next->collective->bytes;
        if (own > 0 && bytes > 0 && own != bytes)
            return false;
        bytes = fmax(bytes, own);
    }
    return true;
}

typedef struct set_counts {
    ptrdiff_t whole; /* in which all ranks ran together */
    ptrdiff_t lone;
} set_counts;

/* Of the members that have the key of `first`. `visit` may be NULL. */
static set_counts visit_sets(matcher *state, member *first, int64_t slack_ns, set_visit *visit)
{
    set_counts counts = {0};
    while (slack_ns == IN_ORDER ? take_in_order(state) : take_by_time(state, slack_ns)) {
        counts.whole += state->set.count == state->queues.count && set_overlaps(state);
        counts.lone += state->set.count == 1;
        if (visit && state->set.count > 1 && sizes_agree(state))
            visit(state);
        PW_EACH (each, &state->set)
            (*each)->next++;
    }
    fill_queues(state, first);
    return counts;
}

/* Within a step, the ranks' collectives pair up in order, unless they turn out to be those of
 * different groups with no names. A trace with no steps may have been cut anywhere, so there the
 * order is used only if the clocks are of no use. */
static bool should_match_by_time(matcher *state, member *first)
{
    ptrdiff_t length = state->queues.items[0].end - first;
    PW_EACH (each, &state->queues)
        if (first->direction || each->end - each->next != length)
            return true;
    if (!holds_every_rank(state, first))
        return false;
    if (state->are_clocks_aligned && !first->collective->group &&
        visit_sets(state, first, IN_ORDER, NULL).whole * 2 <= length)
        return true;
    if (first->step != PW_WHOLE_TRACE)
        return false;
    ptrdiff_t whole = visit_sets(state, first, 0, NULL).whole;
    return whole + 2 >= length && whole * 2 > length;
}

/* A PyTorch with no Kineto traces only CPUs, and counts time from each profiler's own start. */
static int64_t choose_slack(matcher *state, member *first)
{
    if (!should_match_by_time(state, first))
        return IN_ORDER;
    if (state->are_clocks_aligned || state->job->kernel_count || state->job->is_sampled)
        return 0;
    if (visit_sets(state, first, 0, NULL).lone)
        return PROFILERS_APART_NS;
    return first->direction ? 0 : PROFILERS_CLOSE_NS;
}

static void visit_all_sets(matcher *state, set_visit *visit)
{
    for (size_t at = 0; at < state->members.count;) {
        member *first = &state->members.items[at];
        at += (size_t)(fill_queues(state, first) - first);
        if (state->queues.count > 1)
            visit_sets(state, first, choose_slack(state, first), visit);
    }
}

/* ---- Clocks */

static void add_evidence(matcher *state, const member *a, const member *b)
{
    const pw_collective *own = (a->rank > b->rank ? a : b)->collective;
    const pw_collective *other = (a->rank > b->rank ? b : a)->collective;
    clock_evidence evidence = {PW_MIN(a->rank, b->rank),
                               a->direction ? NAN : (double)(other->end_ns - own->end_ns),
                               {(double)(other->start_ns - own->end_ns) + SHORTEST_TRANSFER_NS,
                                (double)(other->end_ns - own->start_ns) - SHORTEST_TRANSFER_NS}};
    pw_array_push(&state->evidence[PW_MAX(a->rank, b->rank)], evidence);
}

/* Each rank is compared with the lowest, and with the last to start, which bounds it closely. */
static void gather_evidence(matcher *state)
{
    const member *last = last_to_start(state);
    const member *lowest = last;
    if (!last->direction && !holds_every_rank(state, last))
        return;
    PW_EACH (each, &state->set)
        lowest = (*each)->next->rank < lowest->rank ? (*each)->next : lowest;
    PW_EACH (each, &state->set) {
        const member *one = (*each)->next;
        if (one != lowest)
            add_evidence(state, one, lowest);
        if (one != lowest && one != last && last != lowest)
            add_evidence(state, one, last);
    }
}

/* Of all offsets, those between the two middle bounds break the bounds least. They are of use only
 * on CPUs, where the scheduler scatters the ends. On GPUs, scatter means that the pairs are wrong.
 */
static int64_t clock_offset_from(const pw_gpu_job *job, evidence_list *evidence)
{
    size_t count = evidence->count;
    double *likely_ns = PW_NEW(double, count);
    double *bounds_ns = PW_NEW(double, 2 * count);
    size_t likely_count = 0;
    for (size_t i = 0; i < count; i++) {
        clock_evidence *one = &evidence->items[i];
        double base_ns = (double)job->ranks.items[one->other_rank].clock_offset_ns;
        if (!isnan(one->likely_ns))
            likely_ns[likely_count++] = base_ns + one->likely_ns;
        for (size_t side = 0; side < 2; side++)
            bounds_ns[2 * i + side] = one->bounds_ns[side] += base_ns;
    }
    int64_t offset_ns = likely_count ? pw_clock_error_ns(likely_ns, likely_count) : 0;
    pw_sort(bounds_ns, 2 * count, sizeof *bounds_ns, pw_compare_doubles);
    double bounded_ns = fmin(fmax((double)offset_ns, bounds_ns[count - 1]), bounds_ns[count]);
    double fitting = 0;
    PW_EACH (one, evidence)
        fitting += one->bounds_ns[0] <= bounded_ns && bounded_ns <= one->bounds_ns[1];
    free(likely_ns);
    free(bounds_ns);
    bool fits = !job->kernel_count && fitting >= LEAST_FITTING_SHARE * (double)count;
    return fits ? (int64_t)bounded_ns : offset_ns;
}

/* ---- Matches */

static void record_match(matcher *state)
{
    const member *last = last_to_start(state);
    bool holds_all = holds_every_rank(state, last);
    /* With no group's name, they may be collectives of different groups. */
    if (holds_all && !last->collective->group && !set_overlaps(state))
        return;
    pw_collective_match match = {last->step, start_of(state, last), last->rank};
    PW_EACH (each, &state->set) {
        pw_collective *collective = (*each)->next->collective;
        int64_t early_ns = match.all_arrived_ns - start_of(state, (*each)->next);
        int64_t length_ns = collective->end_ns - collective->start_ns;
        collective->wait_ns = early_ns < length_ns ? early_ns : holds_all ? length_ns : 0;
        collective->match = (uint32_t)state->job->matches.count + 1;
        if (!collective->group_size && state->job->world_size <= (int64_t)state->job->ranks.count)
            collective->group_size = (uint32_t)state->set.count;
        if (!collective->bytes)
            collective->bytes = collective->message_bytes * collective->group_size;
    }
    pw_array_push(&state->job->matches, match);
}

void pw_match_collectives(pw_gpu_job *job)
{
    if (job->ranks.count < 2)
        return;
    matcher state = {job, .evidence = PW_NEW(evidence_list, job->ranks.count)};
    list_members(&state);
    visit_all_sets(&state, gather_evidence);
    for (size_t rank = 0; rank < job->ranks.count; rank++) {
        if (state.evidence[rank].count)
            job->ranks.items[rank].clock_offset_ns = clock_offset_from(job, &state.evidence[rank]);
        pw_array_free(&state.evidence[rank]);
    }
    state.are_clocks_aligned = true;
    visit_all_sets(&state, record_match);
    free(state.evidence);
    pw_array_free(&state.members);
    pw_array_free(&state.queues);
    pw_array_free(&state.set);
}
