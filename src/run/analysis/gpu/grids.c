/* How much of its GPU each kernel has blocks for. */
#include <math.h>

#include "base/containers/hash.h"
#include "base/syntax/json_scan.h"
#include "base/text/strings.h"
#include "run/analysis/gpu/reading.h"

enum {
    DIMENSIONS = 3
};

/* Traces number their GPUs in several ways, so the smallest stands for all. NaN if none is known.
 */
static double fewest_multiprocessors(const pw_run *run)
{
    pw_attributes provenance = pw_run_about(run)->provenance;
    double fewest = NAN;
    for (size_t i = 0; i < provenance.count; i++) {
        const pw_attribute *fact = &provenance.items[i];
        pw_short_text scratch;
        if (pw_ends_with(fact->key, ".smCount") || pw_ends_with(fact->key, ".numSms"))
            fewest = fmin(fewest, strtod(pw_value_text(&fact->value, &scratch), NULL));
    }
    return fewest;
}

/* Versions of PyTorch's profiler have two names for each. */
static bool read_sides(const pw_event *call, const char *key, const char *old_key, int64_t *sides)
{
    const char *text = pw_attributes_text(call->attributes, key);
    pw_json_cursor cursor = {.at = *text ? text : pw_attributes_text(call->attributes, old_key)};
    if (!pw_json_enter(&cursor, '['))
        return false;
    pw_json_span side;
    for (size_t i = 0; i < DIMENSIONS; i++)
        if (!pw_json_next_value(&cursor, &side) || !pw_json_decimal(&side, 0, &sides[i]) ||
            sides[i] <= 0)
            return false;
    return true;
}

/* Two of HIP's calls take the grid in threads. It is then a multiple of the block. */
static double blocks_of_call(const pw_event *call, const char *name)
{
    int64_t grid[DIMENSIONS];
    int64_t block[DIMENSIONS];
    if (!read_sides(call, "grid", "grid dim", grid) ||
        !read_sides(call, "block", "block dim", block))
        return NAN;
    bool is_in_threads =
        pw_starts_with(name, "hipExtModule") || pw_starts_with(name, "hipHccModule");
    double count = 1;
    double threads = 1;
    for (size_t i = 0; i < DIMENSIONS; i++) {
        is_in_threads &= grid[i] % block[i] == 0;
        count *= (double)grid[i];
        threads *= (double)block[i];
    }
    return is_in_threads ? count / threads : count;
}

static uint64_t key_of_call(pw_id track, int64_t start_ns)
{
    return pw_hash_integer((uint64_t)start_ns) ^ track;
}

/* On ROCm, PyTorch's profiler has the grid on the launch, and only there is its unit known. */
bool pw_read_grids(pw_grids *grids, const pw_trace_source *source, pw_error *error)
{
    const pw_run *run = source->timeline->run;
    *grids = (pw_grids){fewest_multiprocessors(run)};
    pw_id count = pw_run_about(run)->context_count;
    bool *launches = PW_NEW(bool, (size_t)count + 1);
    bool has_launches = false;
    for (pw_id id = 1; grids->multiprocessors > 0 && id <= count; id++) {
        const char *name = pw_run_context_function(run, id)->name;
        launches[id] = pw_starts_with(name, "hip") && pw_ends_with(name, "Kernel");
        has_launches |= launches[id];
    }
    pw_event_merge merge = {0};
    PW_EACH (id, &source->tracks->threads)
        if (has_launches)
            pw_event_merge_add(&merge, source, *id, launches, true);
    for (const pw_event_reader *next; (next = pw_event_merge_next(&merge));) {
        const pw_event *call = next->event;
        double blocks = blocks_of_call(call, pw_site_of_event(source, call)->name);
        if (blocks < grids->multiprocessors)
            pw_map_put(&grids->few_blocks, key_of_call(call->track, call->start_ns),
                       (uint64_t)blocks);
    }
    free(launches);
    return pw_event_merge_close(&merge, error);
}

float pw_fill_of_kernel(const pw_grids *grids, const pw_event *kernel, const pw_flow *launch)
{
    double fill = pw_event_number(kernel, "blocks per SM");
    if (isnan(fill)) {
        double blocks = pw_event_number(kernel, "gridX") * pw_event_number(kernel, "gridY") *
                        pw_event_number(kernel, "gridZ");
        blocks = isnan(blocks) ? pw_event_number(kernel, "blocks") : blocks;
        if (isnan(blocks) && launch)
            blocks = (double)pw_map_get(&grids->few_blocks,
                                        key_of_call(launch->from_track, launch->from_ns), 0);
        double count = pw_event_number(kernel, "smCount");
        fill = blocks / (isnan(count) ? grids->multiprocessors : count);
    }
    return fill > 0 && fill < 1 ? (float)fill : 1;
}
