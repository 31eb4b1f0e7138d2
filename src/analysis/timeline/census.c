/* Counts a scope's slices by name and by length. */
#include "analysis/timeline/census.h"

#include <math.h>

#include "base/map.h"

typedef struct census_taker {
    const pw_tree *tree;
    pw_id track;
    pw_map positions; /* of entries, by function and class */
    pw_census *census;
} census_taker;

static void add_totals(const pw_total *totals, size_t count, void *data)
{
    census_taker *taker = data;
    const pw_tree *tree = taker->tree;
    for (const pw_total *total = totals; total < totals + count; total++) {
        pw_id function = tree->nodes.items[tree->node_of_context[total->context]].function;
        bool added;
        uint64_t *position =
            pw_map_slot(&taker->positions, pw_map_pair(function, total->duration_class), &added);
        if (added) {
            *position = taker->census->count;
            pw_array_push(taker->census, (pw_census_entry){function, total->duration_class,
                                                           .first_track = taker->track});
        }
        pw_census_entry *entry = &taker->census->items[*position];
        entry->count += total->count;
        entry->sum_ns += total->sum;
        entry->last_track = taker->track;
    }
}

static int compare_entries(const void *left, const void *right)
{
    const pw_census_entry *a = left;
    const pw_census_entry *b = right;
    return a->function != b->function ? PW_COMPARE(a->function, b->function)
                                      : PW_COMPARE(a->duration_class, b->duration_class);
}

static bool has_chosen_slices(const pw_run *run, const pw_scope *scope, pw_id track)
{
    return pw_track_has_slices(pw_run_track(run, track)) &&
           pw_selection_has_track(&scope->selection, run, track);
}

bool pw_census_take(pw_run *run, const pw_tree *tree, const pw_scope *scope, pw_census *census,
                    pw_error *error)
{
    census_taker taker = {.tree = tree, .census = census};
    bool read = true;
    for (pw_id track = 1; read && track <= pw_run_about(run)->track_count; track++) {
        if (!has_chosen_slices(run, scope, track))
            continue;
        taker.track = track;
        pw_event_filter filter = pw_scope_filter(scope, pw_run_track(run, track));
        read = pw_run_visit_totals(run, track, &filter, add_totals, &taker, error);
    }
    pw_map_free(&taker.positions);
    pw_array_sort(census, compare_entries);
    return read;
}

static int compare_totals(const void *left, const void *right)
{
    const pw_name_total *a = left;
    const pw_name_total *b = right;
    return a->sum_ns != b->sum_ns ? PW_COMPARE(b->sum_ns, a->sum_ns)
                                  : PW_COMPARE(a->function, b->function);
}

pw_name_totals pw_census_totals(const pw_census *census)
{
    pw_name_totals totals = {0};
    PW_EACH (entry, census) {
        if (!totals.count || pw_array_last(&totals).function != entry->function)
            pw_array_push(&totals, (pw_name_total){entry->function});
        pw_array_last(&totals).count += entry->count;
        pw_array_last(&totals).sum_ns += entry->sum_ns;
    }
    pw_array_sort(&totals, compare_totals);
    return totals;
}

/* Bin 0 holds instants, and bin 1 + n starts at 2^(n / `per_octave`) ns. */
static int64_t bin_start(size_t bin, unsigned per_octave)
{
    double start_ns = bin ? ceil(exp2((double)(bin - 1) / per_octave)) : 0;
    return start_ns < 0x1p63 ? (int64_t)start_ns : INT64_MAX;
}

enum {
    FINE_BIN_COUNT = PW_DURATION_CLASS_COUNT * PW_BINS_IN_AN_OCTAVE
};

static bool count_finely(pw_run *run, const pw_scope *scope, uint64_t *counts, pw_error *error)
{
    int64_t starts[FINE_BIN_COUNT + 1];
    for (size_t bin = 0; bin <= FINE_BIN_COUNT; bin++)
        starts[bin] = bin_start(bin, PW_BINS_IN_AN_OCTAVE);
    for (pw_id track = 1; track <= pw_run_about(run)->track_count; track++) {
        if (!has_chosen_slices(run, scope, track))
            continue;
        pw_event_filter filter = pw_scope_filter(scope, pw_run_track(run, track));
        pw_event_cursor *cursor = pw_event_cursor_open(run, track, PW_ALL_LANES, &filter, false);
        for (const pw_event *event; (event = pw_event_cursor_next(cursor));) {
            size_t octave = pw_duration_class(event->duration_ns);
            size_t bin = octave ? 1 + (octave - 1) * PW_BINS_IN_AN_OCTAVE : 0;
            while (bin + 1 < FINE_BIN_COUNT && starts[bin + 1] <= event->duration_ns)
                bin++;
            counts[bin]++;
        }
        if (!pw_event_cursor_close(cursor, error))
            return false;
    }
    return true;
}

bool pw_histogram_of(pw_run *run, const pw_scope *scope, const pw_census *census,
                     uint64_t scan_limit, pw_histogram *histogram, pw_error *error)
{
    uint64_t coarse[FINE_BIN_COUNT] = {0};
    uint64_t fine[FINE_BIN_COUNT] = {0};
    uint64_t population = 0;
    PW_EACH (entry, census) {
        coarse[entry->duration_class] += entry->count;
        population += entry->count;
    }
    bool is_fine = population <= scan_limit;
    if (is_fine && population && !count_finely(run, scope, fine, error))
        return false;

    const uint64_t *counts = is_fine ? fine : coarse;
    unsigned per_octave = is_fine ? PW_BINS_IN_AN_OCTAVE : 1;
    size_t end = FINE_BIN_COUNT;
    while (end && !counts[end - 1])
        end--;
    bool started = false;
    for (size_t bin = 0; bin < end; bin++) {
        pw_duration_bin next = {bin_start(bin, per_octave), bin_start(bin + 1, per_octave),
                                counts[bin]};
        /* Instants get a bin, but not the empty ones between them and the shortest slice. */
        started |= bin && counts[bin];
        if ((started || counts[bin]) && next.shortest_ns < next.too_long_ns)
            pw_array_push(histogram, next);
    }
    return true;
}
