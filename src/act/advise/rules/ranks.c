/* Finds imbalance between the ranks of a merged run. */
#include <math.h>

#include "act/advise/rule.h"
#include "base/text/strings.h"
#include "run/analysis/compare/spread.h"
#include "run/analysis/gpu/sites.h"
#include "run/analysis/own_code.h"
#include "run/analysis/waits/markers.h"
#include "run/store/names.h"
#include "run/store/value.h"

/* Of the busiest rank's whole. */
static const double LEAST_LOST_SHARE = 0.05;
/* The blame moves down to a child that has this much of the excess. */
static const double EXPLAINING_SHARE = 0.75;
/* A library's function is at least this much of the caller that stands for it. */
static const double CALLERS_SHARE = 0.5;
/* Of the busiest rank's time in a function: the others do less than this of extra work. */
static const double MOST_COMMON_SHARE = 0.05;

static bool stop_at_first(const pw_spread *spread, void *data)
{
    (void)spread;
    *(bool *)data = true;
    return false;
}

static double excess_of(const pw_spread *spread)
{
    return spread->maximum - spread->mean;
}

/* Ranks that finish early wait in the message library, which is the symptom and not the cause.
 * Nor is waiting for a CPU work that could be removed. */
static bool is_waiting(const char *name)
{
    return pw_starts_with(name, "MPI_") || pw_starts_with(name, "PMPI_") ||
           pw_starts_with(name, "nccl") || pw_equal(name, PW_MARKER_QUEUED);
}

/* The user knows work in a library by their own function that does little else. */
static uint32_t users_caller(const pw_tree *tree, const pw_spread *spread, uint32_t node)
{
    for (uint32_t id = node; id && spread[node].maximum >= CALLERS_SHARE * spread[id].maximum;
         id = tree->nodes.items[id].parent) {
        const pw_function *function = pw_run_function(tree->run, tree->nodes.items[id].function);
        if (pw_is_users_frame(function, function->file) && !tree->nodes.items[id].inlined)
            return id;
    }
    return node;
}

static uint32_t most_imbalanced(const pw_tree *tree, const pw_spread *spread)
{
    bool *waits = PW_NEW(bool, tree->nodes.count);
    double largest = 0;
    for (uint32_t id = 1; id < tree->nodes.count; id++) {
        const pw_tree_node *node = &tree->nodes.items[id];
        waits[id] =
            waits[node->parent] || is_waiting(pw_run_function(tree->run, node->function)->name);
        if (!waits[id])
            largest = PW_MAX(largest, excess_of(&spread[id]));
    }
    /* Children come after their parents, so the last that explains it is the most specific. */
    uint32_t found = 0;
    for (uint32_t id = 1; id < tree->nodes.count; id++)
        if (!waits[id] && largest > 0 && excess_of(&spread[id]) >= EXPLAINING_SHARE * largest &&
            !tree->nodes.items[id].inlined)
            found = id;
    free(waits);
    return users_caller(tree, spread, found);
}

/* Work that the other ranks hardly do can be removed. Work that all do can only be shared out. */
static bool is_extra_work(const pw_run *run, const pw_spread *spread)
{
    double ranks =
        pw_value_number(pw_attributes_find(pw_run_about(run)->provenance, PW_PROVENANCE_RANKS));
    return (spread->mean * ranks - spread->maximum) / (ranks - 1) <
           MOST_COMMON_SHARE * spread->maximum;
}

static bool note_duration(const pw_result_row *row, void *data)
{
    double *longest_ns = data;
    *longest_ns = fmax(*longest_ns, pw_value_number(pw_attributes_find(row->cells, "duration_ns")));
    return true;
}

static void add_finding(const pw_run *run, const pw_function *function, const pw_spread *spread,
                        double whole, pw_advice *advice)
{
    const char *unit = pw_run_metric(run, spread->metric)->unit;
    bool is_extra = is_extra_work(run, spread);
    double lost_ns = is_extra ? spread->maximum - spread->minimum : excess_of(spread);
    double lost_share = lost_ns / whole;
    pw_add_finding(
        advice,
        (pw_finding){
            .topic = "rank_imbalance",
            .summary = pw_advice_text(
                advice,
                "The ranks are out of balance in %s: rank %lld has %s of it, against a mean of %s.",
                function->name, (long long)spread->maximum_rank,
                pw_format_metric(spread->maximum, unit).text,
                pw_format_metric(spread->mean, unit).text),
            .advice = is_extra ? "Remove this work or do it in the background, since the others "
                                 "wait for the slowest. Sharing it out would gain less."
                               : "Share this work out more evenly, since the others wait for the "
                                 "slowest.",
            .share = lost_share,
            .speedup = lost_share < 1 ? 1 / (1 - lost_share) : 0,
            .function = function->name,
            .file = function->file,
            .line = function->line,
        });
}

static bool find(pw_advice *advice, pw_error *error)
{
    pw_run *run = advice->run;
    pw_id metric = pw_run_about(run)->default_metric;
    bool is_merged = false;
    if (metric && !pw_run_visit_spread(run, metric, stop_at_first, &is_merged, error))
        return false;
    if (!is_merged || advice->has_matched_collectives)
        return true;
    /* CPU time leaves out what a rank spends blocked, or waiting for a CPU that it shares with
     * other ranks. Removing its work does not shorten that. */
    double elapsed_ns = 0;
    if (metric == pw_sampled_time_metric(run) &&
        !pw_run_visit_results(run, PW_RESULT_RANKS, note_duration, &elapsed_ns, error))
        return false;
    pw_tree tree;
    pw_tree_build(&tree, run);
    pw_spread *spread;
    bool read = pw_spread_of_tree(run, &tree, metric, &spread, error);
    uint32_t node = spread ? most_imbalanced(&tree, spread) : 0;
    if (node && excess_of(&spread[node]) >= LEAST_LOST_SHARE * spread[0].maximum &&
        (metric != pw_sampled_time_metric(run) ||
         pw_is_well_sampled(advice, excess_of(&spread[node]))))
        add_finding(run, pw_run_function(run, tree.nodes.items[node].function), &spread[node],
                    fmax(spread[0].maximum, elapsed_ns), advice);
    free(spread);
    pw_tree_free(&tree);
    return read;
}

const pw_rule pw_rule_ranks = {.for_run = find};
