/* Imports the JSON and CSV of Google Benchmark. A benchmark's figure is the time of one iteration.
 */
#include <inttypes.h>
#include <math.h>

#include "base/text/strings.h"
#include "run/formats/import/benchmarks/harness.h"
#include "run/formats/import/benchmarks/repeats.h"

enum {
    LEVELS_ABOVE_ROWS = 2,
    ROWS_OF_AGGREGATES = 4, /* mean, median, stddev and cv */
};

/* Any other number in a row is a counter that the benchmark set. */
#define BOOKKEEPING                                                                                \
    " family_index per_family_instance_index repetitions repetition_index threads iterations "

static const char *const headers[] = {"name,iterations,real_time,cpu_time,time_unit,error_occurred",
                                      NULL};
static const pw_table_layout layout = {headers};

typedef struct suite_reader {
    pw_import *import;
    pw_json_list rows;
    pw_intern_table repeated; /* the benchmarks that have rows of single repeats */
} suite_reader;

static bool recognizes(const pw_probe *probe)
{
    if (pw_table_has_header(probe, &layout))
        return true;
    return pw_json_starts_with_member(probe->text, "context") &&
           pw_json_starts_with_member(probe->text, "benchmarks");
}

/* Takes the aggregate off the end of a name, and returns it. "" for a single repeat. */
static const char *cut_aggregate(char *name)
{
    char *suffix = strrchr(name, '_');
    if (!suffix || !pw_is_listed(" mean median stddev cv BigO RMS ", suffix + 1))
        return "";
    *suffix = '\0';
    return suffix + 1;
}

static void note_failure(pw_import *import, const char *name, const char *message)
{
    pw_import_caveat(import, "%s failed: %s", name, message);
    pw_writer_mark_incomplete(import->writer, "a benchmark failed");
}

static char *text_in(suite_reader *reader, const pw_json_span *row, const char *key)
{
    return pw_json_text_in(row, key, &reader->import->storage);
}

/* Old versions tell an aggregate only by the end of its name. "" for a single repeat. */
static const char *split_name(suite_reader *reader, const pw_json_span *row, const char **name)
{
    char *full_name = text_in(reader, row, "name");
    *name = text_in(reader, row, "run_name");
    if (**name)
        return text_in(reader, row, "aggregate_name");
    *name = full_name;
    return cut_aggregate(full_name);
}

/* `deviations` is the row of standard deviations that goes with a row of means, or is absent. */
static void add_figures(suite_reader *reader, const char *name, const pw_json_span *row,
                        const pw_json_span *deviations)
{
    const char *time_unit = text_in(reader, row, "time_unit");
    double count = deviations->kind ? pw_json_number_in(row, "repetitions") : 0;
    pw_json_cursor cursor = pw_json_inside(row, PW_JSON_OBJECT);
    for (pw_json_span key, value; pw_json_next_member(&cursor, &key, &value);) {
        const char *metric = pw_json_text_of(&key, &reader->import->storage);
        if (value.kind != PW_JSON_NUMBER || pw_is_listed(BOOKKEEPING, metric))
            continue;
        const char *unit = "unknown";
        if (pw_is_listed(" real_time cpu_time ", metric))
            unit = *time_unit ? time_unit : "ns";
        double error = count > 1 ? pw_json_number_in(deviations, metric) / sqrt(count) : 0;
        pw_add_repeat(reader->import,
                      (pw_repeat){name, metric, unit, pw_json_number_of(&value), error, count});
    }
}

static pw_json_span find_deviations(suite_reader *reader, size_t means, const char *name)
{
    for (size_t index = means + 1; index < reader->rows.count; index++) {
        const char *other = NULL;
        const char *aggregate = split_name(reader, &reader->rows.items[index], &other);
        if (!pw_equal(name, other))
            break;
        if (pw_equal(aggregate, "stddev"))
            return reader->rows.items[index];
    }
    return (pw_json_span){0};
}

static void read_row(suite_reader *reader, size_t index)
{
    const pw_json_span *row = &reader->rows.items[index];
    const char *name = NULL;
    const char *aggregate = split_name(reader, row, &name);
    pw_json_span failed = pw_json_member(row, "error_occurred");
    pw_json_span skipped = pw_json_member(row, "skipped");
    if (pw_json_is(&failed, "true")) {
        note_failure(reader->import, name, text_in(reader, row, "error_message"));
    } else if (pw_json_is(&skipped, "true")) {
        pw_import_caveat(reader->import, "%s was skipped", name);
    } else if (!*aggregate) {
        pw_intern(&reader->repeated, name);
        add_figures(reader, name, row, &(pw_json_span){0});
    } else if (pw_equal(aggregate, "mean") &&
               pw_intern_find(&reader->repeated, name) == PW_NOT_INTERNED) {
        pw_json_span deviations = find_deviations(reader, index, name);
        add_figures(reader, name, row, &deviations);
    }
}

static void read_context(suite_reader *reader, const pw_json_span *context)
{
    static const char *const facts[][2] = {{"executable", PW_PROVENANCE_COMMAND},
                                           {"host_name", PW_PROVENANCE_HOST},
                                           {"num_cpus", "benchmark.num_cpus"},
                                           {"library_build_type", "benchmark.library_build_type"}};
    for (size_t index = 0; index < PW_COUNT_OF(facts); index++)
        pw_import_provenance(reader->import, facts[index][1],
                             text_in(reader, context, facts[index][0]));
}

static void add_json(pw_import *import, const pw_json_span *root)
{
    suite_reader reader = {import, pw_json_list_in(root, "benchmarks")};
    pw_json_span context = pw_json_member(root, "context");
    read_context(&reader, &context);
    for (size_t index = 0; index < reader.rows.count; index++)
        read_row(&reader, index);
    pw_array_free(&reader.rows);
    pw_intern_free(&reader.repeated);
}

/* The heading, spelled as the library does if it is one of the library's. */
static const char *metric_of(const pw_import_table *table, size_t column)
{
    static const char *const known[] = {"name",     "iterations", "real_time",
                                        "cpu_time", "label",      "error_message"};
    for (size_t index = 0; index < PW_COUNT_OF(known); index++)
        if (pw_csv_find(table->csv, known[index]) == column)
            return known[index];
    return pw_csv_heading(table->csv, column);
}

static const char *cell_in(const pw_import_table *table, size_t row, const char *heading)
{
    return pw_csv_cell(table->csv, row, pw_table_find(table, heading));
}

/* Gives a mean its uncertainty, from the row of deviations below it. In such rows, the iterations
 * are the number of repeats. */
static void read_spread(const pw_import_table *table, size_t means, size_t column,
                        pw_repeat *repeat)
{
    char *name = pw_format("%s_stddev", repeat->benchmark);
    size_t end = PW_MIN(means + ROWS_OF_AGGREGATES, pw_csv_row_count(table->csv));
    for (size_t row = means + 1; row < end; row++) {
        double deviation = 0;
        if (pw_equal(cell_in(table, row, "name"), name) &&
            pw_table_number(table, row, column, &deviation, NULL) &&
            pw_table_number(table, row, pw_table_find(table, "iterations"), &repeat->count, NULL))
            repeat->standard_error = repeat->count > 1 ? deviation / sqrt(repeat->count) : 0;
    }
    free(name);
}

/* A counter may be "nan", but a time that cannot be read is an error. */
static bool add_cells(const pw_import_table *table, size_t row, const char *name, pw_error *error)
{
    const char *time_unit = cell_in(table, row, "time_unit");
    if (!pw_equal(pw_base_unit(time_unit), "ns"))
        return pw_fail(error, PW_ERROR_INPUT,
                       "%s:%" PRIu64 ": the time_unit is '%.60s'; write ns, us, ms or s",
                       table->import->name, pw_csv_line(table->csv, row), time_unit);
    for (size_t column = 0; column < pw_csv_column_count(table->csv); column++) {
        const char *metric = metric_of(table, column);
        bool is_time = pw_is_listed(" real_time cpu_time ", metric);
        pw_repeat repeat = {name, metric, is_time ? time_unit : "unknown"};
        if (pw_is_listed(" name iterations label error_message ", metric))
            continue;
        if (pw_ends_with(cell_in(table, row, "name"), "_mean"))
            read_spread(table, row, column, &repeat);
        if (pw_table_number(table, row, column, &repeat.value, is_time ? error : NULL))
            pw_add_repeat(table->import, repeat);
        else if (is_time)
            return false;
    }
    return true;
}

/* A row of means counts only for a benchmark that is not among the `repeated`. */
static bool add_csv_row(const pw_import_table *table, size_t row, pw_intern_table *repeated,
                        pw_error *error)
{
    char *name = pw_arena_strdup(&table->import->storage, cell_in(table, row, "name"));
    const char *aggregate = cut_aggregate(name);
    bool stands_in =
        pw_equal(aggregate, "mean") && pw_intern_find(repeated, name) == PW_NOT_INTERNED;
    if (!*aggregate)
        pw_intern(repeated, name);
    if (strcasecmp(cell_in(table, row, "error_occurred"), "true") == 0)
        note_failure(table->import, name, cell_in(table, row, "error_message"));
    else if (!*cell_in(table, row, "real_time"))
        pw_import_caveat(table->import, "%s was skipped", name);
    else if (!*aggregate || stands_in)
        return add_cells(table, row, name, error);
    return true;
}

static bool read_suite(pw_import *import, pw_error *error)
{
    static const pw_harness harness = {"benchmark that ran", &layout, add_csv_row,
                                       LEVELS_ABOVE_ROWS, add_json};
    pw_writer_default_metric(import->writer, pw_import_metric(import, "real_time", "ns").id);
    return pw_read_harness(import, &harness, error);
}

const pw_importer pw_google_benchmark_importer = {"google-benchmark", recognizes, read_suite,
                                                  .finish = pw_finish_repeats};
