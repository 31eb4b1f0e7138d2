/* The critical path through a job's graph, and how it changes when some of the time is removed. */
#include <math.h>

#include "base/containers/search.h"
#include "run/analysis/gpu/stages.h"

/* Of the node's causes, the one that came last by `times`, or for NULL as they were measured. */
static uint32_t latest_cause(const pw_job_graph *graph, const pw_job_node *node,
                             const int64_t *times)
{
    uint32_t latest = 0;
    int64_t latest_ns = INT64_MIN;
    uint32_t edge = node->kind == PW_NODE_JOIN ? node->item : 0;
    for (size_t i = 0; i < PW_MOST_CAUSES || edge; i++) {
        uint32_t cause = i < PW_MOST_CAUSES ? node->causes[i] : graph->joins.items[edge - 1].start;
        if (i >= PW_MOST_CAUSES)
            edge = graph->joins.items[edge - 1].next;
        int64_t time_ns = times ? times[cause] : graph->nodes.items[cause].time_ns;
        if (cause && time_ns > latest_ns) {
            latest = cause;
            latest_ns = time_ns;
        }
    }
    return latest;
}

typedef void piece_visit(const pw_piece *piece, void *data);

typedef struct host_pieces {
    pw_piece piece;
    piece_visit *visit;
    void *data;
} host_pieces;

static void visit_segment(const pw_host_segment *segment, int64_t start_ns, int64_t end_ns,
                          void *data)
{
    host_pieces *pieces = data;
    pieces->piece.site = segment->site;
    pieces->piece.track = segment->track;
    pieces->piece.start_ns = start_ns;
    pieces->piece.end_ns = end_ns;
    pieces->visit(&pieces->piece, pieces->data);
}

static pw_piece_kind kind_before(const pw_job_node *node, const pw_activity *activity,
                                 int64_t length_ns)
{
    static const pw_piece_kind running[] = {[PW_ACTIVITY_COMPUTE] = PW_PIECE_KERNEL,
                                            [PW_ACTIVITY_COPY] = PW_PIECE_COPY,
                                            [PW_ACTIVITY_COLLECTIVE] = PW_PIECE_COMMUNICATION};
    if (node->kind == PW_NODE_END)
        return running[activity->kind];
    bool has_launch = activity->launch_ns != PW_NO_TIME;
    int64_t longest_ns = has_launch ? PW_LONGEST_START_NS : PW_LONGEST_HANDOVER_NS;
    return length_ns > longest_ns ? PW_PIECE_UNKNOWN : PW_PIECE_LAUNCH;
}

/* Visits in order what fills the `length_ns` before a node. */
static void visit_own_time(const pw_gpu_job *job, const pw_job_node *node, int64_t length_ns,
                           piece_visit *visit, void *data)
{
    const pw_job_rank *rank = &job->ranks.items[node->rank];
    int64_t end_ns = node->time_ns - rank->clock_offset_ns;
    pw_piece piece = {.rank = node->rank, .start_ns = end_ns - length_ns, .end_ns = end_ns};
    if (length_ns <= 0)
        return;
    if (node->kind == PW_NODE_HOST || node->kind == PW_NODE_RESUME) {
        piece.kind = node->kind == PW_NODE_HOST ? PW_PIECE_HOST : PW_PIECE_SYNCHRONIZATION;
        piece.stretch_ns = length_ns;
        pw_visit_host(&rank->trace, piece.start_ns, end_ns, visit_segment,
                      &(host_pieces){piece, visit, data});
        return;
    }
    piece.activity = &rank->trace.activities.items[node->item];
    piece.kind = kind_before(node, piece.activity, length_ns);
    piece.site = piece.activity->site;
    piece.track = piece.activity->track;
    visit(&piece, data);
}

static void keep_piece(const pw_piece *piece, void *data)
{
    pw_array_push(&((pw_gpu_job *)data)->path, *piece);
}

static int64_t comparable_start(const pw_gpu_job *job, const pw_piece *piece)
{
    return piece->start_ns + job->ranks.items[piece->rank].clock_offset_ns;
}

static int64_t overlap_ns(const pw_gpu_job *job, const pw_piece *piece, const pw_job_step *step)
{
    int64_t from_ns = comparable_start(job, piece);
    int64_t to_ns = from_ns + (piece->end_ns - piece->start_ns);
    if (step && step->number != PW_WHOLE_TRACE) {
        from_ns = PW_MAX(from_ns, step->start_ns);
        to_ns = PW_MIN(to_ns, step->end_ns);
    }
    return to_ns > from_ns ? to_ns - from_ns : 0;
}

bool pw_piece_is_in_step(const pw_gpu_job *job, const pw_piece *piece, const pw_job_step *step)
{
    return overlap_ns(job, piece, step) > 0;
}

static void share_among_steps(pw_gpu_job *job, const pw_piece *piece)
{
    pw_job_step *steps = job->steps.items;
    int64_t start_ns = comparable_start(job, piece);
    int64_t end_ns = start_ns + (piece->end_ns - piece->start_ns);
    size_t at = PW_COUNT_LEADING(i, job->steps.count - 1, steps[i].end_ns <= start_ns);
    do
        steps[at].path_ns[piece->kind] += (double)overlap_ns(job, piece, &steps[at]);
    while (++at < job->steps.count && steps[at].start_ns < end_ns);
}

void pw_find_critical_path(pw_gpu_job *job)
{
    const pw_job_graph *graph = job->graph = pw_job_graph_create(job);
    if (!graph->order.count)
        return;
    const pw_job_node *nodes = graph->nodes.items;
    PW_ARRAY(uint32_t) backwards = {0};
    uint32_t earliest = pw_array_last(&graph->order);
    for (uint32_t node = earliest; node; node = latest_cause(graph, &nodes[node], NULL)) {
        pw_array_push(&backwards, node);
        earliest = node;
    }
    /* The first node may be work with no launch, long after its rank began. */
    const pw_job_rank *first = &job->ranks.items[nodes[earliest].rank];
    int64_t reached_ns = first->trace.start_ns + first->clock_offset_ns;
    while (backwards.count) {
        const pw_job_node *node = &nodes[pw_array_pop(&backwards)];
        visit_own_time(job, node, node->time_ns - reached_ns, keep_piece, job);
        job->path_ns += (double)(node->time_ns - reached_ns);
        reached_ns = node->time_ns;
    }
    pw_array_free(&backwards);
    PW_EACH (piece, &job->path)
        share_among_steps(job, piece);
}

/* ---- Replay */

typedef struct removal {
    const pw_what_if *change;
    double removed_ns;
} removal;

static void remove_share(const pw_piece *piece, void *data)
{
    removal *state = data;
    state->removed_ns += (double)(piece->end_ns - piece->start_ns) *
                         state->change->share_removed(piece, state->change->data);
}

static bool is_dropped(const pw_gpu_job *job, const pw_job_node *node, const pw_what_if *change)
{
    if (!change->drops_synchronization || node->kind != PW_NODE_RESUME || !node->causes[0])
        return false;
    uint32_t site = job->ranks.items[node->rank].trace.waits.items[node->item].site;
    return job->sites.list.items[site].role == PW_SITE_SYNCHRONIZATION;
}

static int64_t replay_node(const pw_gpu_job *job, const pw_job_node *node, const int64_t *times,
                           const pw_what_if *change)
{
    const pw_job_graph *graph = job->graph;
    uint32_t cause = latest_cause(graph, node, NULL);
    if (!cause)
        return node->time_ns;
    if (is_dropped(job, node, change))
        return times[node->causes[0]];
    int64_t length_ns = node->time_ns - graph->nodes.items[cause].time_ns;
    removal state = {change};
    if (change->share_removed)
        visit_own_time(job, node, length_ns, remove_share, &state);
    return times[latest_cause(graph, node, times)] + length_ns - (int64_t)state.removed_ns;
}

/* The time for which a GPU of the rank still has to run kernels after the change. */
static double remaining_compute_ns(const pw_gpu_job *job, const pw_breakdown *row,
                                   const pw_what_if *change)
{
    const pw_rank_trace *trace = &job->ranks.items[row->rank].trace;
    double remaining_ns = 0;
    int64_t until_ns = INT64_MIN;
    PW_EACH (kernel, &trace->activities) {
        if (kernel->kind != PW_ACTIVITY_COMPUTE || kernel->end_ns <= until_ns ||
            trace->gpu_of_stream.items[kernel->stream] != row->gpu)
            continue;
        pw_piece piece = {PW_PIECE_KERNEL,  row->rank,      kernel->site, kernel->track,
                          kernel->start_ns, kernel->end_ns, kernel};
        double share = change->share_removed ? change->share_removed(&piece, change->data) : 0;
        remaining_ns += (1 - share) * (double)(kernel->end_ns - PW_MAX(kernel->start_ns, until_ns));
        until_ns = kernel->end_ns;
    }
    return remaining_ns;
}

/* The graph lets any number of streams run at once, but they share their GPU. */
static double most_saved_ns(const pw_gpu_job *job, const pw_what_if *change)
{
    const pw_job_graph *graph = job->graph;
    double busiest_ns = 0;
    PW_EACH (row, &job->breakdowns)
        busiest_ns = fmax(busiest_ns, remaining_compute_ns(job, row, change));
    int64_t first_ns = graph->nodes.items[graph->order.items[0]].time_ns;
    int64_t last_ns = graph->nodes.items[pw_array_last(&graph->order)].time_ns;
    return fmax((double)(last_ns - first_ns) - busiest_ns, 0);
}

double pw_path_saved_ns(const pw_gpu_job *job, const pw_what_if *change)
{
    const pw_job_graph *graph = job->graph;
    if (!graph || !graph->order.count)
        return 0;
    int64_t *times = PW_NEW(int64_t, graph->nodes.count);
    int64_t end_ns = INT64_MIN;
    PW_EACH (node, &graph->order) {
        times[*node] = replay_node(job, &graph->nodes.items[*node], times, change);
        end_ns = PW_MAX(end_ns, times[*node]);
    }
    free(times);
    int64_t saved_ns = graph->nodes.items[pw_array_last(&graph->order)].time_ns - end_ns;
    return fmin((double)saved_ns, most_saved_ns(job, change));
}

/* ---- Totals */

static int longest_first(const void *left, const void *right)
{
    return PW_COMPARE(((const pw_path_total *)right)->time_ns,
                      ((const pw_path_total *)left)->time_ns);
}

void pw_total_path(const pw_gpu_job *job, const pw_job_step *step, pw_path_totals *totals)
{
    const pw_site *sites = job->sites.list.items;
    pw_intern_table keys = {0};
    PW_EACH (piece, &job->path) {
        int64_t time_ns = overlap_ns(job, piece, step);
        if (!time_ns)
            continue;
        bool is_gap = piece->kind == PW_PIECE_LAUNCH || piece->kind == PW_PIECE_UNKNOWN;
        uint32_t site = is_gap ? 0 : pw_named_site(&job->sites, piece->site);
        const uint32_t key[] = {piece->kind, piece->rank, sites[site].name_number,
                                sites[pw_users_site(&job->sites, site)].name_number};
        uint32_t index = pw_intern_bytes(&keys, key, sizeof key, NULL);
        if (index == totals->count)
            pw_array_push(totals, (pw_path_total){piece->kind, piece->rank, site});
        totals->items[index].time_ns += (double)time_ns;
    }
    pw_array_sort(totals, longest_first);
    pw_intern_free(&keys);
}
