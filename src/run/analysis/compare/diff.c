/* Compares two groups of repeated runs by call path. */
#include "run/analysis/compare/diff.h"

#include <math.h>

#include "base/math/statistics.h"
#include "base/text/strings.h"
#include "run/analysis/compare/benchmarks.h"
#include "run/analysis/compare/differences.h"
#include "run/analysis/compare/noise.h"
#include "run/analysis/compare/outcomes.h"
#include "run/analysis/folding.h"
#include "run/analysis/function_name.h"
#include "run/analysis/python_view.h"
#include "run/analysis/selection.h"
#include "run/analysis/tree.h"
#include "run/store/brief.h"
#include "run/store/names.h"

/* Smaller paths are not tested: there are so many that they would drown the real changes. */
static const double LEAST_TESTED_SHARE = 0.005;

typedef struct path_value {
    uint32_t path;
    double self;
} path_value;

typedef struct run_values {
    pw_run_group *group;
    PW_ARRAY(path_value) values;
} run_values;

typedef struct comparison {
    pw_two_groups both;
    PW_ARRAY(run_values) runs;
    pw_circumstances circumstances;
    pw_outcomes outcomes;
    bool has_function;
    bool has_benchmarks;
} comparison;

static void add_tree(comparison *state, pw_run_group *into, const pw_tree *tree,
                     const pw_tree_values *values)
{
    state->has_function |= tree->nodes.count > 1;
    run_values run = {into};
    uint32_t *path_of = PW_NEW(uint32_t, tree->nodes.count);
    for (size_t id = state->both.options->function ? 1 : 0; id < tree->nodes.count; id++) {
        const pw_tree_node *node = &tree->nodes.items[id];
        if (id)
            path_of[id] = pw_call_path_of(&state->both.diff->paths, path_of[node->parent],
                                          pw_run_function(tree->run, node->function));
        if (values->self[id] != 0)
            pw_array_push(&run.values, (path_value){path_of[id], values->self[id]});
    }
    free(path_of);
    pw_array_push(&state->runs, run);
    into->run_count++;
}

/* What counts as recursion depends on the stacks seen, so all the runs are folded together. */
static void fold_paths(comparison *state)
{
    uint32_t *folded = pw_fold_recursion(&state->both.diff->paths.nodes, true);
    PW_EACH (run, &state->runs)
        PW_EACH (value, &run->values)
            value->path = folded[value->path];
    free(folded);
}

static void add_moments(const pw_call_paths *paths, const run_values *run)
{
    size_t count = pw_call_path_count(paths);
    pw_path_moments *moments = pw_array_resize(&run->group->paths, count);
    pw_tree_values sums = {PW_NEW(double, count), PW_NEW(double, count)};
    PW_EACH (value, &run->values)
        sums.self[value->path] += value->self;
    pw_tree_add_up(&paths->nodes, &sums);
    for (size_t path = 0; path < count; path++) {
        pw_moments_add(&moments[path].self, sums.self[path]);
        pw_moments_add(&moments[path].total, sums.total[path]);
    }
    pw_tree_values_free(&sums);
}

/* How many samples the metric was measured with; 0 if it was not sampled. */
static double samples_behind(pw_run *run, pw_id metric)
{
    const pw_run_info *info = pw_run_about(run);
    double count = 0;
    bool has_track = false;
    for (pw_id id = 1; id <= info->track_count; id++) {
        const pw_track *track = pw_run_track(run, id);
        bool feeds = track->metric == metric || track->count_metric == metric;
        has_track |= feeds;
        count += feeds && track->kind == PW_TRACK_SAMPLES ? (double)track->event_count : 0;
    }
    pw_id samples = pw_run_find_metric(run, PW_METRIC_SAMPLES);
    if (!has_track && samples && (metric == samples || metric == info->default_metric))
        pw_run_metric_total(run, samples, &count, NULL);
    return count;
}

static pw_id choose_metric(pw_diff *diff, const pw_run *run, pw_error *error)
{
    pw_id metric = pw_choose_metric(run, diff->metric, error);
    if (!metric)
        return 0;
    const pw_metric *about = pw_run_metric(run, metric);
    if (!diff->unit) {
        diff->metric = pw_arena_strdup(&diff->storage, about->name);
        diff->unit = pw_arena_strdup(&diff->storage, about->unit);
    }
    if (pw_equal(diff->unit, about->unit))
        return metric;
    pw_error_set(error, PW_ERROR_INPUT, "%s has '%s' in %s, but the runs before it have it in %s",
                 pw_run_about(run)->path, diff->metric, about->unit, diff->unit);
    return 0;
}

static bool add_run(comparison *state, int side, pw_run *run, pw_error *error)
{
    const pw_run_info *info = pw_run_about(run);
    if (info->incomplete_reason)
        pw_warn("%s is incomplete: %s", info->path, info->incomplete_reason);
    pw_id metric = choose_metric(state->both.diff, run, error);
    double *context_values = metric ? pw_context_values(run, metric, NULL, error) : NULL;
    const char *typed = state->both.options->function;
    pw_python_view python = {0};
    bool shows_all = typed || state->both.options->with_native_frames;
    if (!context_values || !(shows_all || pw_python_view_create(&python, run, error))) {
        free(context_values);
        return false;
    }
    pw_run_show_contexts(run, python.contexts);
    pw_tree tree;
    const char *name = typed ? pw_find_function_name(run, typed, NULL) : NULL;
    bool *is_start_up = state->both.options->is_folded && !typed ? pw_find_start_up(run) : NULL;
    pw_tree_build_shaped(&tree, run,
                         (pw_tree_shape){.left_out = is_start_up, .top_name = name ? name : typed});
    free(is_start_up);
    pw_tree_values values = pw_tree_measure(&tree, context_values);
    pw_run_show_contexts(run, NULL);
    pw_python_view_free(&python);
    pw_run_group *into = &state->both.groups[side];
    into->sample_count += samples_behind(run, metric);
    into->sampled_value += values.total[0];
    add_tree(state, into, &tree, &values);
    pw_group_add_elapsed(into, run);
    pw_outcomes_add(&state->outcomes, side, info);
    pw_circumstances_add(&state->circumstances, side, run);
    pw_tree_values_free(&values);
    pw_tree_free(&tree);
    free(context_values);
    bool added = pw_group_add_benchmarks(&state->both, into, run, error);
    state->has_benchmarks |= into->is_suite;
    return added;
}

static bool add_group(comparison *state, int side, pw_error *error)
{
    PW_EACH (path, state->both.options->groups[side]) {
        pw_run *run = pw_run_open(*path, error);
        bool added = run && add_run(state, side, run, error);
        pw_run_close(run);
        if (!added)
            return false;
    }
    return true;
}

static void mark_significant(pw_diff *diff, bool of_self)
{
    double least = LEAST_TESTED_SHARE * fmax(fabs(diff->whole.before), fabs(diff->whole.after));
    PW_ARRAY(pw_change *) tested = {0};
    PW_ARRAY(double) p_values = {0};
    PW_EACH (row, &diff->rows) {
        pw_change *change = of_self ? &row->self : &row->total;
        if (change->noise == 0) {
            change->significant = change->before != change->after;
        } else if (diff->is_suite || fmax(fabs(change->before), fabs(change->after)) >= least) {
            pw_array_push(&tested, change);
            pw_array_push(&p_values, change->p_value);
        }
    }
    double cutoff = pw_discovery_cutoff(p_values.items, p_values.count, PW_FALSE_DISCOVERY_RATE);
    PW_EACH (change, &tested)
        (*change)->significant = (*change)->p_value <= cutoff;
    pw_array_free(&p_values);
    pw_array_free(&tested);
}

static int largest_change_first(const void *left, const void *right)
{
    const pw_diff_row *a = left;
    const pw_diff_row *b = right;
    int order =
        PW_COMPARE(fabs(b->self.after - b->self.before), fabs(a->self.after - a->self.before));
    return order ? order : PW_COMPARE(a->path, b->path);
}

static void conclude(comparison *state)
{
    pw_diff *diff = state->both.diff;
    /* Benchmarks have no recursion, and their stated noise is already kept by path. */
    if (state->both.options->is_folded && !state->has_benchmarks)
        fold_paths(state);
    PW_EACH (run, &state->runs)
        add_moments(&diff->paths, run);
    size_t path_count = pw_call_path_count(&diff->paths);
    const pw_path_moments *before = pw_array_resize(&state->both.groups[0].paths, path_count);
    const pw_path_moments *after = pw_array_resize(&state->both.groups[1].paths, path_count);
    pw_compare_totals(&state->both, before[0].total, after[0].total);
    for (uint32_t path = 1; path < path_count; path++) {
        if (before[path].total.sum != 0 || after[path].total.sum != 0)
            pw_array_push(
                &diff->rows,
                (pw_diff_row){
                    path, pw_compare_path(&state->both, before[path].self, after[path].self),
                    pw_compare_path(&state->both, before[path].total, after[path].total)});
    }
    diff->is_suite = state->both.groups[0].is_suite && state->both.groups[1].is_suite;
    mark_significant(diff, true);
    mark_significant(diff, false);
    pw_array_sort(&diff->rows, largest_change_first);
    diff->repeats_are_unknown = isnan(diff->whole.run_variance);
    for (int side = 0; side < 2; side++)
        diff->noise_is_assumed |= state->both.groups[side].run_count < 2 &&
                                  (side ? after : before)->total.stated.freedom == 0 &&
                                  pw_varies_between_runs(&state->both, &state->both.groups[side]);
}

/* With no benchmark in common, the totals are compared, as for two commands of hyperfine. */
static const char *describe_missing_benchmark(pw_diff *diff)
{
    const pw_diff_row *missing = NULL;
    bool has_common = false;
    PW_EACH (row, &diff->rows) {
        has_common |= row->total.before != 0 && row->total.after != 0;
        if (row->total.after == 0)
            missing = row;
    }
    if (!missing || !has_common)
        return NULL;
    return pw_arena_format(&diff->storage, "the candidate lacks the benchmark %s",
                           pw_call_path_name(&diff->paths, missing->path));
}

bool pw_diff_runs(const pw_diff_options *options, pw_diff *diff, pw_error *error)
{
    comparison state = {.both = {options, diff}};
    diff->metric = options->metric;
    diff->paths = pw_call_paths_create();
    bool compared = add_group(&state, 0, error) && add_group(&state, 1, error);
    if (compared && options->function && !state.has_function)
        compared = pw_fail(error, PW_ERROR_NOT_FOUND, "none of the runs has a function '%s'",
                           options->function);
    if (compared)
        conclude(&state);
    diff->flaw = pw_outcomes_conclude(&state.outcomes, &diff->storage);
    /* Another metric than the time may truly be 0. */
    if (!diff->flaw && diff->is_suite && !options->metric)
        diff->flaw = describe_missing_benchmark(diff);
    pw_circumstances_conclude(&state.circumstances, diff);
    PW_EACH (run, &state.runs)
        pw_array_free(&run->values);
    pw_array_free(&state.runs);
    pw_array_free(&state.both.groups[0].paths);
    pw_array_free(&state.both.groups[1].paths);
    return compared;
}

void pw_diff_free(pw_diff *diff)
{
    pw_call_paths_free(&diff->paths);
    pw_array_free(&diff->rows);
    pw_array_free(&diff->differences);
    pw_arena_free(&diff->storage);
}
