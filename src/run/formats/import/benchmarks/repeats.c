/* Gathers the repeats of benchmarks, and writes their means. */
#include "run/formats/import/benchmarks/repeats.h"

#include <math.h>

#include "base/math/statistics.h"

/* One metric of one benchmark, in the run's unit. */
typedef struct series {
    const char *benchmark;
    const char *metric_name;
    pw_id metric;
    pw_id context;
    PW_ARRAY(double) values;
    double stated_error; /* of the last value */
    double stated_count;
    double stated_deviation;
    double least_count;
} series;

typedef struct repeat_store {
    pw_intern_table keys;
    PW_ARRAY(series) series;
} repeat_store;

void pw_add_repeat(pw_import *import, pw_repeat repeat)
{
    if (!isfinite(repeat.value))
        return;
    repeat_store *store = import->state = import->state ? import->state : PW_NEW(repeat_store, 1);
    pw_scaled_metric metric = pw_import_metric(import, repeat.metric, repeat.unit);
    const pw_id key[] = {metric.id,
                         pw_import_named(import, 0, PW_FUNCTION_REGION, repeat.benchmark)};
    bool added = false;
    uint32_t number = pw_intern_bytes(&store->keys, key, sizeof key, &added);
    if (added)
        pw_array_push(&store->series,
                      (series){pw_arena_strdup(&import->storage, repeat.benchmark),
                               pw_arena_strdup(&import->storage, repeat.metric), key[0], key[1]});
    series *into = &store->series.items[number];
    pw_array_push(&into->values, pw_scale_value(metric, repeat.value));
    into->stated_error = repeat.standard_error * metric.scale;
    into->stated_count = repeat.count;
    into->stated_deviation = repeat.deviation * metric.scale;
    into->least_count = repeat.least_count;
}

bool pw_require_repeats(const pw_import *import, const char *what, pw_error *error)
{
    return import->state ||
           pw_fail(error, PW_ERROR_INPUT, "%s: holds no %s; check that the tool finished",
                   import->name, what);
}

static void write_series(pw_writer *writer, const series *written)
{
    pw_statistic mean = pw_mean_of(written->values.items, written->values.count);
    bool is_stated =
        written->values.count == 1 && (written->stated_error > 0 || written->stated_deviation > 0);
    bool has_only_deviation = is_stated && written->stated_deviation > 0;
    double count = is_stated ? written->stated_count : (double)written->values.count;
    double standard_error = is_stated ? written->stated_error : sqrt(mean.variance);
    if (mean.mean != 0 && isfinite(mean.mean))
        pw_writer_add_value(writer, written->metric, written->context, 0, mean.mean);
    pw_attribute cells[] = {
        {"name", pw_text_value(written->benchmark)},
        {"metric", pw_text_value(written->metric_name)},
        {"mean", pw_real(mean.mean)},
        {"standard_error", (is_stated && !has_only_deviation) || count > 1 ? pw_real(standard_error)
                                                                           : pw_text_value(NULL)},
        {"repeats", count > 0 ? pw_integer(llround(count)) : pw_text_value(NULL)},
        {"standard_deviation", pw_real(written->stated_deviation)},
        {"least_repeats", pw_real(written->least_count)},
    };
    size_t cell_count = PW_COUNT_OF(cells) - (has_only_deviation ? 0 : 2);
    pw_writer_result_row(writer, PW_RESULT_BENCHMARKS, (pw_attributes){cells, cell_count});
    for (size_t index = 0; !is_stated && index < written->values.count; index++) {
        pw_attribute row[] = {cells[0],
                              cells[1],
                              {"repeat", pw_integer((int64_t)index + 1)},
                              {"value", pw_real(written->values.items[index])}};
        pw_writer_result_row(writer, "repeats", (pw_attributes){row, PW_COUNT_OF(row)});
    }
}

void pw_finish_repeats(pw_import *import)
{
    repeat_store *store = import->state;
    PW_EACH (each, &store->series) {
        write_series(import->writer, each);
        pw_array_free(&each->values);
    }
    pw_array_free(&store->series);
    pw_intern_free(&store->keys);
    free(store);
}
