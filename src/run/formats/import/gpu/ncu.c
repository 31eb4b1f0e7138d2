/* Imports the CSV of Nsight Compute. Its layouts have a row for each metric of each launch
 * (details), for each launch (raw) or for each metric of each kernel (summary), or a column for
 * each launch (the raw page as its window exports it). ncu_source.c reads the source page. */
#include <inttypes.h>

#include "base/containers/map.h"
#include "base/text/number.h"
#include "base/text/strings.h"
#include "run/formats/import/gpu/ncu_source.h"
#include "run/formats/import/tables/table.h"

#define KERNEL_HEADINGS "Kernel Name,Function Name,Demangled Name"
#define TIME_METRIC "gpu__time_duration"

/* The first marks the layout with a column for each launch, and is no sure sign by itself. */
static const char *const headers[] = {"ID,0",
                                      "Kernel Name,Metric Name,Metric Unit",
                                      "ID,Process ID,Kernel Name,Context",
                                      "ID,Process ID,Kernel Name,Stream",
                                      "Kernel Name,gpu__time_duration.sum",
                                      "Process ID,Kernel Name,Invocations",
                                      "ID,Function Name,Demangled Name",
                                      "Function Name,gpu__time_duration.sum",
                                      NULL};

typedef struct ncu_reader {
    pw_import_table table;
    pw_intern_table seen; /* each launch, and each of its metrics: sections repeat some */
    pw_intern_table metrics;
    pw_map times_seen;
    bool has_time;
    size_t untimed_count;
    size_t unread_count;    /* of other figures */
    size_t garbled_count;   /* of rows */
    unsigned report_number; /* in a file of several, each of which counts its launches from 0 */
    /* The current launch, or launches of a summary: */
    uint32_t launch;
    pw_id context;
    double launch_count;
} ncu_reader;

static bool recognizes(const pw_probe *probe)
{
    bool is_transposed = strstr(probe->text, "Function Name") && strstr(probe->text, "__");
    bool is_under_long_output = !probe->whole && strstr(probe->text, "==PROF== Connected") &&
                                !strstr(probe->text, "Metric Name");
    return is_under_long_output || pw_table_has_header(probe, &pw_ncu_source_layout) ||
           pw_table_has_header(probe, &(pw_table_layout){headers + !is_transposed});
}

static const char *cell(const ncu_reader *reader, size_t row, const char *headings)
{
    return pw_csv_cell(reader->table.csv, row, pw_table_find(&reader->table, headings));
}

static void start_launch(ncu_reader *reader, const char *key, const char *kernel, double count)
{
    pw_import *import = reader->table.import;
    bool added = false;
    reader->launch = pw_intern_bytes(&reader->seen, key, strlen(key), &added);
    reader->context = pw_import_named(import, 0, PW_FUNCTION_GPU_KERNEL, kernel);
    reader->launch_count = count;
    if (added)
        pw_import_add_value(import, pw_import_metric(import, PW_METRIC_GPU_LAUNCHES, "count"),
                            reader->context, 0, count);
}

/* The smallest units are counted whole, so there "117.344" has a mark of thousands. A total may be
 * followed by its instances, as in "12 (5; 7)". */
static bool read_number(const ncu_reader *reader, size_t row, size_t column, const char *unit,
                        double *value, pw_error *error)
{
    const char *cell = pw_csv_cell(reader->table.csv, row, column);
    const char *instances = strstr(cell, " (");
    char total[PW_NUMBER_TEXT_SIZE];
    if (instances && instances - cell < PW_NUMBER_TEXT_SIZE) {
        snprintf(total, sizeof total, "%.*s", (int)(instances - cell), cell);
        cell = total;
    }
    bool is_whole = pw_is_listed(" ns nsecond byte cycle inst sector request ", unit);
    if ((cell == total || is_whole) && pw_read_ncu_count(cell, value))
        return true;
    return pw_table_number(&reader->table, row, column, value, error);
}

/* Only sums add up over launches. Rates, percentages and sizes of a launch stay in the saved rows.
 */
static bool add_figure(ncu_reader *reader, const char *name, const char *unit, size_t row,
                       size_t column, pw_error *error)
{
    pw_import *import = reader->table.import;
    bool is_time =
        strcasecmp(name, "Duration") == 0 || strcasecmp(name, TIME_METRIC) == 0 ||
        (strcasestr(name, TIME_METRIC ".") == name && !strchr(name + strlen(TIME_METRIC "."), '.'));
    bool is_sum = pw_ends_with(name, ".sum") || pw_equal(name, "Elapsed Cycles") ||
                  pw_equal(name, "Executed Instructions");
    bool is_missing = pw_csv_is_missing(reader->table.csv, row, column) ||
                      pw_starts_with(pw_csv_cell(reader->table.csv, row, column), "(!) n");
    reader->untimed_count += is_time && is_missing;
    if ((!is_time && !is_sum) || is_missing)
        return true;
    const uint32_t key[] = {reader->launch, pw_intern(&reader->metrics, is_time ? "" : name)};
    bool added = false;
    pw_intern_bytes(&reader->seen, key, sizeof key, &added);
    double value = 0;
    if (!added || (!is_time && key[1] >= PW_IMPORT_METRIC_LIMIT))
        return true;
    if (!read_number(reader, row, column, unit, &value, is_time ? error : NULL)) {
        reader->unread_count++;
        return !is_time;
    }
    unit = is_time && !*unit && import->options->unit ? import->options->unit : unit;
    if (is_time && !pw_equal(pw_base_unit(unit), "ns"))
        return pw_fail(error, PW_ERROR_INPUT,
                       "%s: the unit of '%s' is '%s'; give a unit of time with --unit",
                       import->name, name, unit);
    pw_scaled_metric metric = pw_import_metric(import, is_time ? PW_METRIC_GPU_TIME : name,
                                               pw_is_known_unit(unit) ? unit : "count");
    pw_import_add_value(import, metric, reader->context, 0, value * reader->launch_count);
    if (is_time)
        pw_writer_default_metric(import->writer, metric.id);
    reader->has_time |= is_time;
    return true;
}

/* The label is a metric's name, perhaps followed by its unit in brackets, or else is such as
 * "Duration (gpu__time_duration.sum)". */
static bool add_labelled(ncu_reader *reader, const char *label, const char *unit, size_t row,
                         size_t column, pw_error *error)
{
    const char *inner = strrchr(label, '(');
    bool is_inside = inner && strstr(inner, "__");
    char *name = is_inside ? pw_strndup(inner + 1, strcspn(inner + 1, ")")) : pw_strdup(label);
    char *own_unit = pw_strdup(unit);
    char *bracket = *unit ? NULL : strpbrk(name, "[(");
    if (bracket) {
        *bracket++ = '\0';
        bracket[strcspn(bracket, "])")] = '\0';
    }
    bool succeeded = add_figure(reader, pw_trim(name), bracket ? bracket : pw_trim(own_unit), row,
                                column, error);
    free(own_unit);
    free(name);
    return succeeded;
}

/* In a summary with `--print-details all`, ncu breaks the lines of some tables in wrong places. */
static bool is_garbled(const ncu_reader *reader, size_t row)
{
    return pw_table_find(&reader->table, "Invocations") != PW_CSV_NO_COLUMN &&
           *cell(reader, 0, "Block Size") == '(' &&
           (*cell(reader, row, "Block Size") != '(' || *cell(reader, row, "Grid Size") != '(');
}

static bool start_row(ncu_reader *reader, size_t row, pw_error *error)
{
    const pw_import_table *table = &reader->table;
    size_t invocations = pw_table_find(table, "Invocations");
    bool is_summary = invocations != PW_CSV_NO_COLUMN;
    double count = 1;
    if (is_summary && !pw_table_number(table, row, invocations, &count, NULL))
        return pw_fail(error, PW_ERROR_INPUT,
                       "%s:%" PRIu64 ": the row has no number of invocations. ncu puts cells out "
                       "of place in a raw summary by GPU; use `--print-summary per-kernel`",
                       table->import->name, pw_csv_line(table->csv, row));
    /* The leading columns say whose row it is: the process, the NVTX range, the device. */
    pw_buffer key = {0};
    pw_buffer_printf(&key, "%u|%s", reader->report_number, cell(reader, row, "ID"));
    size_t kernel = pw_table_find(table, KERNEL_HEADINGS);
    for (size_t column = 0; column <= kernel || (is_summary && column < invocations); column++)
        pw_buffer_printf(&key, "|%s", pw_csv_cell(table->csv, row, column));
    /* Where launches have no numbers, a metric that comes again is of the next launch. */
    if (!is_summary && !*cell(reader, row, "ID")) {
        char *metric =
            pw_format("%s|%s|%s", pw_buffer_text(&key), cell(reader, row, "Section Name"),
                      cell(reader, row, "Metric Name"));
        uint64_t *times_seen =
            pw_map_slot(&reader->times_seen, pw_intern(&reader->seen, metric), NULL);
        pw_buffer_printf(&key, "|%" PRIu64, (*times_seen)++);
        free(metric);
    }
    start_launch(reader, pw_buffer_text(&key), pw_csv_cell(table->csv, row, kernel), count);
    pw_buffer_free(&key);
    return true;
}

static bool read_launches(ncu_reader *reader, pw_error *error)
{
    const pw_csv *csv = reader->table.csv;
    size_t metric = pw_table_find(&reader->table, "Metric Name");
    size_t value = pw_table_find(&reader->table, "Metric Value,Average");
    size_t units = SIZE_MAX; /* the row under the header, on the raw page */
    bool succeeded = true;
    for (size_t row = 0; succeeded && row < pw_csv_row_count(csv); row++) {
        bool has_kernel = *cell(reader, row, KERNEL_HEADINGS);
        reader->report_number += pw_table_repeats_header(&reader->table, row);
        if (pw_table_is_addition(&reader->table, row))
            continue;
        units = has_kernel ? units : row;
        bool is_left_out = !has_kernel || is_garbled(reader, row);
        reader->garbled_count += has_kernel && is_left_out;
        if (is_left_out)
            continue;
        pw_table_save_row(&reader->table, row);
        if (metric != PW_CSV_NO_COLUMN && !*pw_csv_cell(csv, row, metric))
            continue; /* a rule's advice */
        succeeded = start_row(reader, row, error);
        if (succeeded && metric != PW_CSV_NO_COLUMN)
            succeeded = add_labelled(reader, pw_csv_cell(csv, row, metric),
                                     cell(reader, row, "Metric Unit"), row, value, error);
        for (size_t column = 0;
             succeeded && metric == PW_CSV_NO_COLUMN && column < pw_csv_column_count(csv); column++)
            succeeded = add_labelled(reader, pw_csv_heading(csv, column),
                                     units == SIZE_MAX ? "" : pw_csv_cell(csv, units, column), row,
                                     column, error);
    }
    return succeeded;
}

static bool read_transposed(ncu_reader *reader, pw_error *error)
{
    const pw_csv *csv = reader->table.csv;
    size_t names = 0;
    while (names < pw_csv_row_count(csv) && !pw_equal(pw_csv_cell(csv, names, 0), "Function Name"))
        names++;
    bool succeeded = true;
    for (size_t column = 1; names < pw_csv_row_count(csv) && column < pw_csv_column_count(csv);
         column++) {
        start_launch(reader, pw_csv_heading(csv, column), pw_csv_cell(csv, names, column), 1);
        for (size_t row = 0; succeeded && row < pw_csv_row_count(csv); row++)
            succeeded = add_labelled(reader, pw_csv_cell(csv, row, 0), "", row, column, error);
    }
    for (size_t row = 0; row < pw_csv_row_count(csv); row++)
        pw_table_save_row(&reader->table, row);
    return succeeded;
}

static bool read_table(ncu_reader *reader, pw_error *error)
{
    pw_import *import = reader->table.import;
    bool is_transposed = pw_table_find(&reader->table, KERNEL_HEADINGS) == PW_CSV_NO_COLUMN;
    if (!(is_transposed ? read_transposed : read_launches)(reader, error))
        return false;
    if (!reader->context && reader->table.is_cut)
        return pw_fail(error, PW_ERROR_INPUT,
                       "%s: the file is truncated before its first kernel ends; copy it again",
                       import->name);
    if (!reader->context)
        return pw_fail(error, PW_ERROR_INPUT, "%s: holds no kernel; check that ncu profiled one",
                       import->name);
    if (!reader->has_time)
        pw_import_caveat(import, "it has no times of kernels; profile with `--metrics "
                                 "gpu__time_duration.sum` to get them");
    else if (reader->untimed_count > 0)
        pw_import_caveat(import, "launches that ncu could not time, which the totals lack: %zu",
                         reader->untimed_count);
    if (reader->unread_count > 0)
        pw_import_caveat(import, "values that are not numbers, which the totals lack: %zu",
                         reader->unread_count);
    if (reader->garbled_count > 0)
        pw_import_caveat(import, "rows whose cells ncu wrote out of place, which are left out: %zu",
                         reader->garbled_count);
    return true;
}

static bool read_ncu(pw_import *import, pw_error *error)
{
    if (pw_table_lies_ahead(import, &pw_ncu_source_layout))
        return pw_read_ncu_source(import, error);
    ncu_reader reader = {0};
    bool succeeded = pw_table_load(&reader.table, import, &(pw_table_layout){headers}, error) &&
                     read_table(&reader, error);
    pw_intern_free(&reader.seen);
    pw_intern_free(&reader.metrics);
    pw_map_free(&reader.times_seen);
    return pw_table_close(&reader.table, succeeded);
}

const pw_importer pw_ncu_importer = {"ncu", recognizes, read_ncu};
