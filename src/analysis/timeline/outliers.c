/* Finds outlying slices with Tukey's fence on the logarithm of duration. */
#include "analysis/timeline/census.h"

enum {
    SMALLEST_POPULATION = 16,
    FENCE_IN_QUARTILE_RANGES = 2,
    LEAST_OCTAVES_ABOVE_QUARTILE = 2,
};

/* More than this are a second kind of slice, and no exception. */
static const double largest_outlying_share = 0.1;

typedef struct candidate {
    pw_outlier outlier;
    pw_census_entry longest_class;
} candidate;

static const pw_census_entry *entry_at_rank(const pw_census_entry *entry, uint64_t rank)
{
    for (; rank >= entry->count; entry++)
        rank -= entry->count;
    return entry;
}

/* Judges the entries of one function. The outlier's count is 0 if it has none. */
static pw_outlier judge(const pw_census_entry *first, const pw_census_entry *end)
{
    pw_outlier outlier = {.function = first->function};
    for (const pw_census_entry *entry = first; entry < end; entry++)
        outlier.population += entry->count;
    if (outlier.population < SMALLEST_POPULATION)
        return outlier;
    unsigned lower = entry_at_rank(first, outlier.population / 4)->duration_class;
    unsigned upper = entry_at_rank(first, outlier.population * 3 / 4)->duration_class;
    const pw_census_entry *median = entry_at_rank(first, outlier.population / 2);
    unsigned fence =
        upper + PW_MAX(FENCE_IN_QUARTILE_RANGES * (upper - lower), LEAST_OCTAVES_ABOVE_QUARTILE);
    if (!median->duration_class || fence >= PW_DURATION_CLASS_COUNT)
        return outlier;
    outlier.threshold_ns = INT64_C(1) << (fence - 1);
    outlier.typical_ns = median->sum_ns / (double)median->count;
    for (const pw_census_entry *entry = first; entry < end; entry++) {
        if (entry->duration_class >= fence) {
            outlier.count += entry->count;
            outlier.excess_ns += entry->sum_ns - (double)entry->count * outlier.typical_ns;
        }
    }
    if ((double)outlier.count > largest_outlying_share * (double)outlier.population)
        outlier.count = 0;
    return outlier;
}

static bool find_longest(pw_run *run, const pw_tree *tree, const pw_scope *scope,
                         const pw_census_entry *entry, pw_place *longest, pw_error *error)
{
    pw_id context_count = pw_run_about(run)->context_count;
    bool *contexts = PW_NEW(bool, (size_t)context_count + 1);
    for (pw_id id = 1; id <= context_count; id++)
        contexts[id] = tree->nodes.items[tree->node_of_context[id]].function == entry->function;
    pw_event_filter filter = scope->selection.events;
    filter.contexts = contexts;
    filter.shortest_ns = INT64_C(1) << (entry->duration_class - 1);

    bool read = true;
    for (pw_id track = entry->first_track; read && track <= entry->last_track; track++) {
        if (!pw_track_has_slices(pw_run_track(run, track)) ||
            !pw_selection_has_track(&scope->selection, run, track))
            continue;
        pw_event_cursor *cursor = pw_event_cursor_open(run, track, PW_ALL_LANES, &filter, false);
        for (const pw_event *event; (event = pw_event_cursor_next(cursor));) {
            if (event->duration_ns > longest->duration_ns)
                *longest = pw_place_of(event);
        }
        read = pw_event_cursor_close(cursor, error);
    }
    free(contexts);
    return read;
}

static int compare_candidates(const void *left, const void *right)
{
    const pw_outlier *a = &((const candidate *)left)->outlier;
    const pw_outlier *b = &((const candidate *)right)->outlier;
    return a->excess_ns != b->excess_ns ? PW_COMPARE(b->excess_ns, a->excess_ns)
                                        : PW_COMPARE(a->function, b->function);
}

bool pw_outliers_of(pw_run *run, const pw_tree *tree, const pw_scope *scope,
                    const pw_census *census, size_t limit, pw_outliers *outliers, pw_error *error)
{
    PW_ARRAY(candidate) candidates = {0};
    for (size_t first = 0, end = 0; first < census->count; first = end) {
        while (end < census->count && census->items[end].function == census->items[first].function)
            end++;
        pw_outlier outlier = judge(&census->items[first], &census->items[end]);
        if (outlier.count)
            pw_array_push(&candidates, (candidate){outlier, census->items[end - 1]});
    }
    pw_array_sort(&candidates, compare_candidates);
    bool read = true;
    for (size_t i = 0; read && i < PW_MIN(candidates.count, limit); i++) {
        candidate *chosen = &candidates.items[i];
        read =
            find_longest(run, tree, scope, &chosen->longest_class, &chosen->outlier.longest, error);
        pw_array_push(outliers, chosen->outlier);
    }
    pw_array_free(&candidates);
    return read;
}
