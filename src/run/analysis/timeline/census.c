/* Counts a scope's slices by name and by length. */
#include "run/analysis/timeline/census.h"

#include <math.h>

#include "base/containers/map.h"
#include "run/analysis/recursion.h"

enum {
    CLASSES_IN_A_BLOCK = 8,
    BLOCK_COUNT = PW_DURATION_CLASS_COUNT / CLASSES_IN_A_BLOCK,
};

/* One reader's counts. A name gets its entries a block of classes at a time. */
typedef struct tally {
    uint32_t *blocks; /* by function and block: the position of its entries plus one, or 0 */
    PW_ARRAY(pw_census_entry) entries;
    int64_t candidate_count;
} tally;

typedef struct census_taker {
    const bool *is_repeat;  /* see find_repeats */
    const pw_id *functions; /* by context; UNCHOSEN where the scope leaves it out */
    size_t block_count;
    tally tallies[PW_MOST_READERS];
} census_taker;

#define UNCHOSEN UINT32_MAX

static uint32_t add_block(tally *counts, pw_id function, unsigned block)
{
    for (unsigned i = 0; i < CLASSES_IN_A_BLOCK; i++)
        pw_array_push(&counts->entries,
                      (pw_census_entry){function, block * CLASSES_IN_A_BLOCK + i});
    return (uint32_t)(counts->entries.count - CLASSES_IN_A_BLOCK + 1);
}

static void add_totals(const pw_slice_total *totals, size_t count, size_t reader, void *data)
{
    census_taker *taker = data;
    tally *counts = &taker->tallies[reader];
    if (!counts->blocks)
        counts->blocks = PW_NEW(uint32_t, taker->block_count);
    int64_t candidate_count = 0;
    for (const pw_slice_total *total = totals; total < totals + count; total++) {
        candidate_count += total->count;
        pw_id function = taker->functions[total->context];
        if (function == UNCHOSEN)
            continue;
        unsigned block = total->duration_class / CLASSES_IN_A_BLOCK;
        uint32_t *first = &counts->blocks[(size_t)function * BLOCK_COUNT + block];
        if (!*first)
            *first = add_block(counts, function, block);
        pw_census_entry *entry =
            &counts->entries.items[*first - 1 + total->duration_class % CLASSES_IN_A_BLOCK];
        entry->count += total->count;
        entry->sum_ns += total->sum_ns;
        if (total->is_cut)
            entry->outside_ns += total->outside_ns;
        if (taker->is_repeat && total->nested && taker->is_repeat[total->context])
            entry->nested_ns += total->sum_ns;
    }
    counts->candidate_count += candidate_count;
}

static int compare_entries(const void *left, const void *right)
{
    const pw_census_entry *a = left;
    const pw_census_entry *b = right;
    return a->function != b->function ? PW_COMPARE(a->function, b->function)
                                      : PW_COMPARE(a->duration_class, b->duration_class);
}

/* Drops the entries that are empty or outside the classes given, and counts the rest. */
static void tidy(pw_census *census, unsigned first_class, unsigned end_class)
{
    size_t kept = 0;
    census->count = 0;
    PW_EACH (entry, &census->entries) {
        if (entry->count <= 0 || entry->duration_class < first_class ||
            entry->duration_class >= end_class)
            continue;
        census->count += (uint64_t)entry->count;
        census->entries.items[kept++] = *entry;
    }
    census->entries.count = kept;
}

/* Moves the readers' entries to the census, in order and each once. */
static void join_tallies(census_taker *taker, pw_census *census)
{
    int64_t candidate_count = 0;
    for (tally *counts = taker->tallies; counts < taker->tallies + PW_MOST_READERS; counts++) {
        candidate_count += counts->candidate_count;
        PW_EACH (entry, &counts->entries)
            if (entry->count || entry->sum_ns != 0 || entry->outside_ns != 0 ||
                entry->nested_ns != 0)
                pw_array_push(&census->entries, *entry);
        pw_array_free(&counts->entries);
        free(counts->blocks);
    }
    census->candidate_count = (uint64_t)candidate_count;
    pw_array_sort(&census->entries, compare_entries);
    pw_census_entry *kept = NULL;
    PW_EACH (entry, &census->entries) {
        if (kept && compare_entries(kept, entry) == 0) {
            kept->count += entry->count;
            kept->sum_ns += entry->sum_ns;
            kept->outside_ns += entry->outside_ns;
            kept->nested_ns += entry->nested_ns;
            entry->count = 0;
        } else {
            kept = entry;
        }
    }
}

/* By context, whether a caller has its name; NULL if that is so of none. */
static bool *find_repeats(const pw_tree *tree)
{
    const pw_run_info *info = pw_run_about(tree->run);
    uint32_t *same_above = pw_find_outer_calls(&tree->nodes);
    bool has_any = false;
    for (size_t node = 1; node < tree->nodes.count; node++)
        has_any |= same_above[node] != 0;
    bool *is_repeat = has_any ? PW_NEW(bool, (size_t)info->context_count + 1) : NULL;
    for (pw_id context = 1; has_any && context <= info->context_count; context++)
        is_repeat[context] = same_above[tree->node_of_context[context]] != 0;
    free(same_above);
    return is_repeat;
}

bool pw_census_take(pw_run *run, const pw_tree *tree, const pw_scope *scope, pw_census *census,
                    pw_error *error)
{
    const pw_run_info *info = pw_run_about(run);
    bool *tracks = PW_NEW(bool, (size_t)info->track_count + 1);
    for (pw_id track = 1; track <= info->track_count; track++)
        tracks[track] = pw_scope_has_slices_on(scope, run, track);
    pw_id *functions = PW_NEW(pw_id, (size_t)info->context_count + 1);
    for (size_t context = 0; context <= info->context_count; context++)
        functions[context] = !scope->named || scope->named[context]
                                 ? pw_merged_function(tree, (pw_id)context)
                                 : UNCHOSEN;
    bool *is_repeat = find_repeats(tree);
    census_taker taker = {is_repeat, functions, ((size_t)info->function_count + 1) * BLOCK_COUNT};
    bool read = pw_run_visit_slice_totals(run, tracks, &scope->selection.events, false, add_totals,
                                          &taker, error);
    join_tallies(&taker, census);
    tidy(census, 0, PW_DURATION_CLASS_COUNT);
    free(is_repeat);
    free(functions);
    free(tracks);
    return read;
}

static bool starts_a_class(int64_t duration_ns)
{
    return (duration_ns & (duration_ns - 1)) == 0;
}

bool pw_census_narrow(pw_run *run, const pw_tree *tree, const pw_scope *scope, pw_census *census,
                      pw_error *error)
{
    const pw_event_filter *band = &scope->selection.events;
    bool has_end = band->too_long_ns < INT64_MAX;
    if (!starts_a_class(band->shortest_ns) || (has_end && !starts_a_class(band->too_long_ns))) {
        census->entries.count = 0;
        return pw_census_take(run, tree, scope, census, error);
    }
    tidy(census, pw_duration_class(band->shortest_ns),
         has_end ? pw_duration_class(band->too_long_ns) : PW_DURATION_CLASS_COUNT);
    return true;
}

void pw_census_free(pw_census *census)
{
    pw_array_free(&census->entries);
}

static int compare_totals(const void *left, const void *right)
{
    const pw_name_total *a = left;
    const pw_name_total *b = right;
    return a->covered_ns != b->covered_ns ? PW_COMPARE(b->covered_ns, a->covered_ns)
                                          : PW_COMPARE(a->function, b->function);
}

/* Adds the time of a track's matching slices, less that of those within another of their name. */
static bool cover_track(pw_run *run, const pw_tree *tree, pw_id track,
                        const pw_event_filter *filter, pw_name_total *const *of_function,
                        pw_error *error)
{
    pw_map covered_until = {0};
    bool do_slices_nest = pw_run_track(run, track)->kind == PW_TRACK_SLICES;
    pw_event_cursor *cursor = pw_event_cursor_open(run, track, PW_ALL_LANES, filter, false);
    for (const pw_event *event; (event = pw_event_cursor_next(cursor));) {
        pw_id function = pw_merged_function(tree, event->context);
        bool is_first;
        uint64_t *until_ns = pw_map_slot(&covered_until, function, &is_first);
        int64_t from_ns = PW_MAX(event->start_ns, filter->from_ns);
        int64_t to_ns = PW_MIN(event->start_ns + event->duration_ns, filter->to_ns);
        if (do_slices_nest && !is_first && from_ns < (int64_t)*until_ns)
            continue;
        of_function[function]->covered_ns += (double)(to_ns - from_ns);
        *until_ns = (uint64_t)to_ns;
    }
    pw_map_free(&covered_until);
    return pw_event_cursor_close(cursor, error);
}

/* A band with an upper end may hold a slice and not the one around it, which sums cannot tell. */
static bool cover_exactly(pw_run *run, const pw_tree *tree, const pw_scope *scope,
                          pw_name_totals *totals, pw_error *error)
{
    const pw_run_info *info = pw_run_about(run);
    pw_name_total **of_function = PW_NEW(pw_name_total *, (size_t)info->function_count + 1);
    bool *contexts = PW_NEW(bool, (size_t)info->context_count + 1);
    bool has_any = false;
    PW_EACH (total, totals) {
        if (total->covered_ns == total->sum_ns)
            continue;
        of_function[total->function] = total;
        total->covered_ns = 0;
        has_any = true;
    }
    for (pw_id id = 1; id <= info->context_count; id++)
        contexts[id] = of_function[pw_merged_function(tree, id)] != NULL;
    pw_event_filter filter = scope->selection.events;
    filter.contexts = contexts;
    bool read = true;
    for (pw_id track = 1; has_any && read && track <= info->track_count; track++)
        if (pw_scope_has_slices_on(scope, run, track))
            read = cover_track(run, tree, track, &filter, of_function, error);
    free(contexts);
    free(of_function);
    return read;
}

bool pw_census_totals(pw_run *run, const pw_tree *tree, const pw_scope *scope,
                      const pw_census *census, pw_name_totals *totals, pw_error *error)
{
    PW_EACH (entry, &census->entries) {
        if (!totals->count || pw_array_last(totals).function != entry->function)
            pw_array_push(totals, (pw_name_total){entry->function});
        pw_name_total *total = &pw_array_last(totals);
        total->count += (uint64_t)entry->count;
        total->sum_ns += entry->sum_ns;
        total->covered_ns += entry->sum_ns - entry->nested_ns;
        total->whole_ns += entry->sum_ns + entry->outside_ns;
    }
    bool read = scope->selection.events.too_long_ns == INT64_MAX ||
                cover_exactly(run, tree, scope, totals, error);
    pw_array_sort(totals, compare_totals);
    return read;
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
        if (!pw_scope_has_slices_on(scope, run, track))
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
    PW_EACH (entry, &census->entries)
        coarse[entry->duration_class] += (uint64_t)entry->count;
    bool is_fine = census->candidate_count <= scan_limit;
    if (is_fine && census->count && !count_finely(run, scope, fine, error))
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
