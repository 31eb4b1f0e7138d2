/* Imports what `hyperfine --export-json` and `--export-csv` write. */
#include <math.h>

#include "base/text/strings.h"
#include "run/formats/import/benchmarks/harness.h"
#include "run/formats/import/benchmarks/repeats.h"

enum {
    LEVELS_TO_TIMES = 4
};

static const char *const headers[] = {"command,mean,stddev,median,user,system,min,max", NULL};
static const pw_table_layout layout = {headers};

static bool recognizes(const pw_probe *probe)
{
    if (pw_table_has_header(probe, &layout))
        return true;
    return pw_json_starts_with_member(probe->text, "results") &&
           strstr(probe->text, "\"command\"") && strstr(probe->text, "\"mean\"");
}

static void read_exit_codes(pw_import *import, const pw_json_span *result, int64_t *failure)
{
    pw_json_list codes = pw_json_list_in(result, "exit_codes");
    PW_EACH (code, &codes) {
        int64_t status = -1; /* null: killed by a signal */
        pw_json_decimal(code, 0, &status);
        *failure = *failure ? *failure : status;
    }
    if (codes.count > 0)
        pw_writer_provenance(import->writer, PW_PROVENANCE_EXIT_STATUS, pw_integer(*failure));
    pw_array_free(&codes);
}

static void read_result(pw_import *import, const pw_json_span *result, const char *command)
{
    pw_repeat repeat = {command, PW_METRIC_TIME, "s"};
    pw_json_list times = pw_json_list_in(result, "times");
    PW_EACH (time, &times) {
        repeat.value = pw_json_number_of(time);
        pw_add_repeat(import, repeat);
    }
    repeat.value = times.count ? NAN : pw_json_number_in(result, "mean");
    pw_add_repeat(import, repeat);
    pw_array_free(&times);
    pw_add_repeat(import,
                  (pw_repeat){command, "user_time", "s", pw_json_number_in(result, "user")});
    pw_add_repeat(import,
                  (pw_repeat){command, "system_time", "s", pw_json_number_in(result, "system")});
}

/* Results have the same command if their parameters are used only by --prepare or --setup, or not
 * by --command-name. They are not repeats, so the parameters or else a number tell them apart. */
static const char *name_of(pw_import *import, const pw_json_list *results, size_t index)
{
    pw_arena *storage = &import->storage;
    const char *command = pw_json_text_in(&results->items[index], "command", storage);
    size_t twin_count = 0;
    size_t number = 1;
    for (size_t other = 0; other < results->count; other++) {
        pw_arena scratch = {0};
        bool is_twin =
            pw_equal(command, pw_json_text_in(&results->items[other], "command", &scratch));
        pw_arena_free(&scratch);
        twin_count += is_twin && other != index;
        number += is_twin && other < index;
    }
    if (twin_count == 0)
        return command;
    const char *name = command;
    pw_json_span parameters = pw_json_member(&results->items[index], "parameters");
    pw_json_cursor cursor = pw_json_inside(&parameters, PW_JSON_OBJECT);
    for (pw_json_span key, value; pw_json_next_member(&cursor, &key, &value);)
        name = pw_arena_format(storage, "%s [%s=%s]", name, pw_json_text_of(&key, storage),
                               pw_json_text_of(&value, storage));
    return name == command ? pw_arena_format(storage, "%s [%zu]", command, number) : name;
}

static void add_json(pw_import *import, const pw_json_span *root)
{
    pw_json_list results = pw_json_list_in(root, "results");
    int64_t failure = 0;
    for (size_t index = 0; index < results.count; index++) {
        read_result(import, &results.items[index], name_of(import, &results, index));
        read_exit_codes(import, &results.items[index], &failure);
    }
    pw_array_free(&results);
}

/* The CSV does not say how many runs there were. But n values with a standard deviation of s lie
 * within s * sqrt(2 * (n - 1)) of each other, so their range shows how many there were at least. */
static void read_spread(const pw_import_table *table, size_t row, pw_repeat *repeat)
{
    double least = 0;
    double greatest = 0;
    if (!pw_table_number(table, row, pw_table_find(table, "stddev"), &repeat->deviation, NULL) ||
        !pw_table_number(table, row, pw_table_find(table, "min"), &least, NULL) ||
        !pw_table_number(table, row, pw_table_find(table, "max"), &greatest, NULL))
        return;
    repeat->least_count = fmax(floor(1 + pow((greatest - least) / repeat->deviation, 2) / 2), 2);
}

/* A row whose command came before is not a repeat of it, so its number tells it apart. */
static bool add_csv_row(const pw_import_table *table, size_t row, pw_intern_table *commands,
                        pw_error *error)
{
    static const char *const metrics[][2] = {
        {"mean", PW_METRIC_TIME}, {"user", "user_time"}, {"system", "system_time"}};
    const char *name = pw_csv_cell(table->csv, row, pw_table_find(table, "command"));
    bool is_new = pw_intern_find(commands, name) == PW_NOT_INTERNED;
    pw_intern(commands, name);
    name = pw_arena_format(&table->import->storage, is_new ? "%s" : "%s [%zu]", name, row + 1);
    for (size_t index = 0; index < PW_COUNT_OF(metrics); index++) {
        pw_repeat repeat = {name, metrics[index][1], "s"};
        size_t column = pw_table_find(table, metrics[index][0]);
        if (!pw_table_number(table, row, column, &repeat.value, error))
            return false;
        if (pw_equal(repeat.metric, PW_METRIC_TIME))
            read_spread(table, row, &repeat);
        pw_add_repeat(table->import, repeat);
    }
    return true;
}

static bool read_hyperfine(pw_import *import, pw_error *error)
{
    static const pw_harness harness = {"results of hyperfine", &layout, add_csv_row,
                                       LEVELS_TO_TIMES, add_json};
    return pw_read_harness(import, &harness, error);
}

const pw_importer pw_hyperfine_importer = {"hyperfine", recognizes, read_hyperfine,
                                           .finish = pw_finish_repeats};
