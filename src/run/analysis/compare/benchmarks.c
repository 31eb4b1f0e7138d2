/* Takes the noise of an imported benchmark from the repeats that its own tool made. */
#include "run/analysis/compare/benchmarks.h"

#include "base/text/strings.h"
#include "run/store/names.h"
#include "run/store/value.h"

/* A spread takes this many. */
static const double FEWEST_REPEATS = 2;

typedef struct suite {
    pw_two_groups *state;
    pw_run_group *group;
    size_t count;
    size_t repeated_count;
    pw_statistic whole;
    size_t elapsed_count;
    pw_statistic elapsed;
} suite;

static double number_in(pw_attributes cells, const char *key)
{
    return pw_value_number(pw_attributes_find(cells, key));
}

/* With no repeats, its freedom is 0. Where the file does not give their number, the fewest that
 * it can have are taken, so that the noise is never understated. */
static pw_statistic statistic_in(pw_run_group *group, pw_attributes cells)
{
    bool is_counted = number_in(cells, "repeats") >= FEWEST_REPEATS;
    double repeats =
        fmax(number_in(cells, is_counted ? "repeats" : "least_repeats"), FEWEST_REPEATS);
    double error = number_in(cells, "standard_error");
    if (isnan(error))
        error = number_in(cells, "standard_deviation") / sqrt(repeats);
    pw_statistic found = {number_in(cells, "mean")};
    if (error >= 0) {
        found.variance = error * error;
        found.freedom = repeats - 1;
        group->has_uncounted_repeats |= !is_counted;
    }
    return found;
}

static void add_benchmark(suite *seen, const char *name, pw_statistic mean)
{
    pw_call_paths *paths = &seen->state->diff->paths;
    uint32_t path = pw_call_path_of(paths, 0, &(pw_function){PW_FUNCTION_REGION, name});
    pw_array_resize(&seen->group->paths, pw_call_path_count(paths));
    seen->group->paths.items[path].self.stated = seen->group->paths.items[path].total.stated = mean;
    /* The variance of a sum is that of a difference. */
    if (mean.freedom > 0)
        seen->whole = seen->repeated_count++ ? pw_difference_of(seen->whole, mean) : mean;
    seen->count++;
}

static bool add_row(const pw_result_row *row, void *data)
{
    suite *seen = data;
    pw_short_text scratch[2];
    const char *name = pw_value_text(pw_attributes_find(row->cells, "name"), &scratch[0]);
    const char *metric = pw_value_text(pw_attributes_find(row->cells, "metric"), &scratch[1]);
    const char *only = seen->state->options->function;
    if (pw_equal(metric, seen->state->diff->metric) && (!only || pw_equal(name, only)))
        add_benchmark(seen, name, statistic_in(seen->group, row->cells));
    if (pw_equal(metric, PW_METRIC_WALL_TIME)) {
        seen->elapsed = statistic_in(seen->group, row->cells);
        seen->elapsed_count++;
    }
    return true;
}

bool pw_group_add_benchmarks(pw_two_groups *state, pw_run_group *into, pw_run *run, pw_error *error)
{
    suite seen = {state, into};
    if (!pw_run_visit_results(run, PW_RESULT_BENCHMARKS, add_row, &seen, error))
        return false;
    into->is_suite = seen.count > 0;
    if (seen.count > 0 && seen.repeated_count == seen.count)
        into->paths.items[0].total.stated = seen.whole;
    if (seen.elapsed_count == 1 && seen.elapsed.mean > 0) {
        pw_moments_add(&into->elapsed, seen.elapsed.mean);
        into->elapsed.stated = seen.elapsed;
        into->runs_with_length++;
    }
    return true;
}
