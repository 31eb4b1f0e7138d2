/* Imports a table of measurements: a row for each name or stack, and a column for each metric. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "base/containers/map.h"
#include "base/text/number.h"
#include "base/text/strings.h"
#include "run/formats/import/profiles/folded.h"
#include "run/formats/import/tables/figures.h"
#include "run/formats/import/tables/summary_rows.h"
#include "run/formats/import/threads.h"

typedef struct table_reader {
    pw_import_table table;
    pw_columns columns;
    pw_intern_table units;
    pw_map unit_of_metric;
    bool has_default;
    PW_ARRAY(pw_attribute) cells;
    /* Of the current row: */
    size_t row;
    int64_t pid;
    int64_t tid;
    pw_id context;
} table_reader;

static bool recognizes(const pw_probe *probe)
{
    const char *text = probe->text + strspn(probe->text, " \n");
    return strpbrk(text, ",;\t|") && strchr(text, '\n') && !strchr("<{", *text) &&
           strlen(probe->text) * 5 > probe->size;
}

static bool fail_in_row(const table_reader *reader, pw_error *error)
{
    return pw_fail_within(error, "%s:%" PRIu64 ": ", reader->table.import->name,
                          pw_csv_line(reader->table.csv, reader->row));
}

/* The name, if there is one, is the leaf: unlike a stack it may hold semicolons. */
static bool find_context(table_reader *reader, pw_error *error)
{
    pw_import *import = reader->table.import;
    const char *name = pw_role_cell(&reader->columns, reader->row, PW_COLUMN_NAME);
    char *stack = pw_strdup(pw_role_cell(&reader->columns, reader->row, PW_COLUMN_STACK));
    char *leaf = strrchr(stack, ';');
    if (*name)
        *(leaf ? leaf : stack) = '\0';
    bool has_stack = *stack || !*name;
    reader->context = has_stack ? pw_folded_context(import, stack, error) : 0;
    free(stack);
    if (has_stack && !reader->context)
        return fail_in_row(reader, error);
    if (*name)
        reader->context = pw_import_named(import, reader->context, PW_FUNCTION_NATIVE, name);
    return true;
}

static bool find_thread(table_reader *reader, pw_error *error)
{
    const pw_csv *csv = reader->table.csv;
    size_t rank = reader->columns.of_role[PW_COLUMN_RANK];
    size_t thread = reader->columns.of_role[PW_COLUMN_THREAD];
    reader->pid = reader->tid = 0;
    if ((!pw_csv_is_missing(csv, reader->row, rank) &&
         !pw_csv_integer(csv, reader->row, rank, &reader->pid, error)) ||
        (!pw_csv_is_missing(csv, reader->row, thread) &&
         !pw_csv_integer(csv, reader->row, thread, &reader->tid, error)))
        return false;
    if (rank != PW_CSV_NO_COLUMN && strstr(reader->columns.items[rank].name, "rank"))
        pw_describe_process(reader->table.import, reader->pid)->rank = reader->pid;
    return true;
}

/* Units may change from row to row, but what they measure may not. */
static bool add_figure(table_reader *reader, const char *name, const char *unit, double value,
                       bool is_main, pw_error *error)
{
    pw_import *import = reader->table.import;
    unit = unit ? unit : import->options->unit ? import->options->unit : "unknown";
    pw_scaled_metric metric = pw_import_metric(import, name, unit);
    bool added = false;
    uint64_t *first = pw_map_slot(&reader->unit_of_metric, metric.id, &added);
    uint32_t base = pw_intern(&reader->units, pw_base_unit(unit));
    *first = added ? base : *first;
    if (*first != base) {
        pw_error_set(
            error, PW_ERROR_INPUT,
            "the unit of '%s' is '%s' here and '%s' above, which cannot be added up; give "
            "rows with no unit one with --unit, or name each row's metric in a column 'metric'",
            name, pw_base_unit(unit), pw_intern_text(&reader->units, (uint32_t)*first));
        return fail_in_row(reader, error);
    }
    if (reader->unit_of_metric.count > PW_IMPORT_METRIC_LIMIT)
        return pw_fail(error, PW_ERROR_LIMIT, "%s: more than the limit of %d metrics", import->name,
                       PW_IMPORT_METRIC_LIMIT);
    pw_import_add_value(import, metric, reader->context,
                        pw_import_thread_id(import, reader->pid, reader->tid), value);
    if (is_main && !reader->has_default)
        pw_writer_default_metric(import->writer, metric.id);
    reader->has_default |= is_main;
    return true;
}

/* Reads a start or an end. Unix time in nanoseconds has more digits than a double. */
static bool read_moment(table_reader *reader, pw_column_role role, const char **unit,
                        long double *moment, pw_error *error)
{
    size_t index = reader->columns.of_role[role];
    double value = 0;
    int64_t whole = 0;
    const char *own_unit = NULL;
    if (!pw_columns_figure(&reader->columns, reader->row, index, &value, &own_unit, error))
        return false;
    *unit = own_unit && pw_is_known_unit(own_unit) ? own_unit : *unit;
    bool is_whole = pw_csv_integer(reader->table.csv, reader->row, index, &whole, NULL) &&
                    (double)whole == value;
    *moment = (is_whole ? (long double)whole : value) * (*unit ? pw_unit_scale(*unit) : 1);
    return true;
}

/* With a start and a duration in known units, a row is a slice of the timeline. */
static bool add_slice(table_reader *reader, double duration, const char *unit, pw_error *error)
{
    pw_import *import = reader->table.import;
    unit = unit ? unit : import->options->unit;
    if (!unit || !pw_equal(pw_base_unit(unit), "ns") ||
        reader->columns.of_role[PW_COLUMN_START] == PW_CSV_NO_COLUMN)
        return true;
    const char *name = pw_role_cell(&reader->columns, reader->row, PW_COLUMN_NAME);
    pw_slice slice = {.duration_ns = llround(duration * pw_unit_scale(unit)),
                      .frame = pw_writer_named_frame(import->writer, PW_FUNCTION_SLICE,
                                                     *name ? name : PW_UNKNOWN_NAME)};
    long double start_ns = 0;
    if (!read_moment(reader, PW_COLUMN_START, &unit, &start_ns, error))
        return false;
    slice.start_ns = llroundl(start_ns);
    pw_track track = {pw_import_thread_id(import, reader->pid, reader->tid), PW_TRACK_SPANS,
                      "rows"};
    pw_writer_slice(import->writer, pw_import_track(import, &track), &slice);
    return true;
}

static bool add_span(table_reader *reader, pw_error *error)
{
    const char *unit = reader->table.import->options->unit;
    long double start = 0;
    long double end = 0;
    if (!read_moment(reader, PW_COLUMN_START, &unit, &start, error) ||
        !read_moment(reader, PW_COLUMN_END, &unit, &end, error))
        return false;
    if (end < start) {
        pw_error_set(error, PW_ERROR_INPUT, "the row ends before it starts; correct it");
        return fail_in_row(reader, error);
    }
    double duration = (double)((end - start) / (unit ? pw_unit_scale(unit) : 1));
    return add_figure(reader, "duration", unit, duration, true, error) &&
           add_slice(reader, duration, unit, error);
}

static bool add_cell(table_reader *reader, size_t index, pw_error *error)
{
    const pw_column *column = &reader->columns.items[index];
    const char *text = pw_csv_cell(reader->table.csv, reader->row, index);
    pw_attribute cell = {column->key, column->numeric ? pw_value_parse(text) : pw_text_value(text)};
    bool is_figure = column->role == PW_COLUMN_FIGURE;
    double value = 0;
    const char *unit = NULL;
    bool is_read = (is_figure || column->role == PW_COLUMN_STATISTIC) &&
                   pw_columns_figure(&reader->columns, reader->row, index, &value, &unit, error);
    if (is_read && !isalpha((unsigned char)text[strlen(text) - 1]))
        cell.value = pw_real(value);
    if (*column->key)
        pw_array_push(&reader->cells, cell);
    if (!is_figure || !is_read)
        return !is_figure;
    bool is_main = index == reader->columns.main_figure;
    const char *metric =
        is_main ? pw_role_cell(&reader->columns, reader->row, PW_COLUMN_METRIC) : "";
    return add_figure(reader, *metric ? metric : column->name, unit, value, is_main, error) &&
           (!is_main || add_slice(reader, value, unit, error));
}

static bool add_row(table_reader *reader, pw_error *error)
{
    if (!find_context(reader, error) || !find_thread(reader, error) ||
        (reader->columns.main_figure == PW_CSV_NO_COLUMN && !add_span(reader, error)))
        return false;
    reader->cells.count = 0;
    for (size_t index = 0; index < reader->columns.count; index++)
        if (!pw_csv_is_missing(reader->table.csv, reader->row, index) &&
            !add_cell(reader, index, error))
            return false;
    pw_writer_result_row(reader->table.import->writer, "measurements",
                         (pw_attributes){reader->cells.items, reader->cells.count});
    return true;
}

/* Names are case-sensitive, as in code, but in a typed table such a pair is more often a slip. */
static void warn_of_near_twins(const table_reader *reader)
{
    pw_intern_table keys = {0};
    PW_ARRAY(const char *) spellings = {0};
    for (size_t row = 0; row < pw_csv_row_count(reader->table.csv); row++) {
        const char *name = pw_role_cell(&reader->columns, row, PW_COLUMN_NAME);
        char *key = pw_strdup(name);
        for (char *at = key; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        uint32_t number = pw_intern(&keys, key);
        free(key);
        if (number >= spellings.count) {
            pw_array_push(&spellings, name);
        } else if (!pw_equal(name, spellings.items[number])) {
            pw_import_caveat(reader->table.import,
                             "line %" PRIu64
                             ": '%s' and '%s' differ only in letter case, and are kept apart",
                             pw_csv_line(reader->table.csv, row), name, spellings.items[number]);
            break;
        }
    }
    pw_array_free(&spellings);
    pw_intern_free(&keys);
}

static bool add_rows(table_reader *reader, pw_error *error)
{
    const pw_csv *csv = reader->table.csv;
    size_t main_figure = reader->columns.main_figure;
    bool *left_out = PW_NEW(bool, pw_csv_row_count(csv));
    for (size_t row = 0; row < pw_csv_row_count(csv); row++)
        left_out[row] =
            row < reader->columns.first_row || pw_table_repeats_header(&reader->table, row);
    bool succeeded = pw_find_summary_rows(&reader->columns, left_out, error);
    size_t missing = 0;
    for (; succeeded && reader->row < pw_csv_row_count(csv); reader->row++) {
        if (left_out[reader->row])
            continue;
        succeeded = add_row(reader, error);
        missing +=
            main_figure != PW_CSV_NO_COLUMN && pw_csv_is_missing(csv, reader->row, main_figure);
    }
    free(left_out);
    if (succeeded && missing)
        pw_import_caveat(reader->table.import, "rows with no value for '%s': %zu",
                         pw_csv_heading(csv, main_figure), missing);
    if (succeeded)
        warn_of_near_twins(reader);
    return succeeded;
}

static bool read_csv(pw_import *import, pw_error *error)
{
    table_reader reader = {0};
    bool succeeded = pw_table_load(&reader.table, import, NULL, error) &&
                     pw_columns_assign(&reader.columns, &reader.table, error) &&
                     add_rows(&reader, error);
    /* Many editors and spreadsheets write no last line end, which matters only to a figure. */
    if (succeeded && reader.columns.items[reader.columns.count - 1].role != PW_COLUMN_FIGURE)
        reader.table.ends_inside_line = false;
    pw_intern_free(&reader.units);
    pw_map_free(&reader.unit_of_metric);
    pw_array_free(&reader.cells);
    return pw_table_close(&reader.table, succeeded);
}

const pw_importer pw_csv_importer = {"csv", recognizes, read_csv, .guessed = true};
