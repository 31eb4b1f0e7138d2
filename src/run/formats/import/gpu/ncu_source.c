/* Reads the source page of Nsight Compute's CSV. It is a series of tables, each with its own
 * columns: one for each launch or, where lines of CUDA are shown, for each file of each launch.
 * Lines such as `"Kernel Name","saxpy"` and `"File Path","a.cu"` stand above a table. */
#include "run/formats/import/gpu/ncu_source.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/containers/map.h"
#include "base/syntax/csv_split.h"
#include "base/text/number.h"
#include "base/text/strings.h"

static const char *const headers[] = {"Address,Source,# Samples",
                                      "Address,Source,Instructions Executed",
                                      "Address,Source,Warp Stall Sampling (All Samples)",
                                      "Address,Source,smsp__pcsamp_sample_count",
                                      "Address,Source,inst_executed",
                                      "Line No,Source,# Samples",
                                      "Line No,Source,Instructions Executed",
                                      NULL};
const pw_table_layout pw_ncu_source_layout = {headers};

static const struct {
    const char *metric;
    const char *headings[4];
} figures[] = {
    {PW_METRIC_GPU_SAMPLES,
     {"# Samples", "Warp Stall Sampling (All Samples)", "smsp__pcsamp_sample_count"}},
    {"Instructions Executed", {"Instructions Executed", "inst_executed"}},
};

typedef struct source_reader {
    pw_import *import;
    const char *kernel;
    const char *file;
    pw_intern_table seen; /* the files of each kernel, and the instructions of each launch */
    pw_map launch_counts; /* by kernel and file */
    bool has_rows;
    /* Of the current table: */
    pw_csv_grid header;
    uint64_t launch;
} source_reader;

static const char *cell_at(const pw_csv_grid *line, size_t column)
{
    return line->records.count ? pw_csv_grid_cell(line, line->records.items, column) : "";
}

/* The last one, since "Source" heads first the CUDA and then the instruction. */
static size_t column_of(const source_reader *reader, const char *heading)
{
    for (size_t column = reader->header.cells.count; column-- > 0;)
        if (strcasecmp(cell_at(&reader->header, column), heading) == 0)
            return column;
    return PW_CSV_NO_COLUMN;
}

/* Frees `key`. */
static uint32_t remember(source_reader *reader, char *key, bool *added)
{
    uint32_t number = pw_intern_bytes(&reader->seen, key, strlen(key), added);
    free(key);
    return number;
}

/* A file that comes again for a kernel is of its next launch. */
static void start_table(source_reader *reader, pw_csv_grid *header)
{
    pw_csv_grid_free(&reader->header);
    reader->header = *header;
    *header = (pw_csv_grid){0};
    bool added = false;
    uint32_t table = remember(reader, pw_format("%s\n%s", reader->kernel, reader->file), &added);
    reader->launch = (*pw_map_slot(&reader->launch_counts, table, NULL))++;
}

bool pw_read_ncu_count(const char *cell, double *count)
{
    pw_decimal_mark kind = pw_number_mark(cell);
    bool has_decimal_comma =
        kind == PW_MARK_COMMA || (kind == PW_MARK_AMBIGUOUS && strchr(cell, '.'));
    char plain[PW_NUMBER_TEXT_SIZE];
    return kind != PW_MARK_NOT_A_NUMBER &&
           pw_number_normalize(cell, has_decimal_comma ? ',' : '.', plain) &&
           pw_parse_real(plain, strlen(plain), count);
}

static void save_row(const source_reader *reader, const pw_csv_grid *row)
{
    PW_ARRAY(pw_attribute) cells = {0};
    for (size_t column = 0; column < reader->header.cells.count; column++) {
        const char *heading = cell_at(&reader->header, column);
        const char *cell = cell_at(row, column);
        if (*heading && *cell && !pw_equal(cell, "-"))
            pw_array_push(&cells, (pw_attribute){heading, pw_value_parse(cell)});
    }
    pw_writer_result_row(reader->import->writer, "measurements",
                         (pw_attributes){cells.items, cells.count});
    pw_array_free(&cells);
}

static bool add_figures(source_reader *reader, const pw_csv_grid *row, pw_error *error)
{
    pw_import *import = reader->import;
    char *code = pw_strdup(cell_at(row, column_of(reader, "Source")));
    pw_id kernel = pw_import_named(import, 0, PW_FUNCTION_GPU_KERNEL, reader->kernel);
    pw_id context = pw_import_named(import, kernel, PW_FUNCTION_GPU_CODE, pw_trim(code));
    free(code);
    for (size_t index = 0; index < PW_COUNT_OF(figures); index++) {
        const char *cell = "";
        for (const char *const *heading = figures[index].headings; *heading && !*cell; heading++)
            cell = cell_at(row, column_of(reader, *heading));
        double count = 0;
        if (!*cell || pw_is_listed(" - n/a ", cell))
            continue;
        if (!pw_read_ncu_count(cell, &count))
            return pw_fail(error, PW_ERROR_INPUT, "'%.60s' is not a count; export the page again",
                           cell);
        pw_import_add_value(import, pw_import_metric(import, figures[index].metric, "count"),
                            context, 0, count);
    }
    save_row(reader, row);
    reader->has_rows = true;
    return true;
}

/* Beside instructions, a line of CUDA repeats their figures. ncu copies it with its quotes and
 * carriage returns as they are, so only its first cell is sure, which an instruction leaves empty.
 * An inlined instruction may be listed under its caller too. */
static bool read_row(source_reader *reader, const pw_csv_grid *row, pw_error *error)
{
    const char *line = cell_at(row, column_of(reader, "Line No"));
    size_t addresses = column_of(reader, "Address");
    if (addresses == PW_CSV_NO_COLUMN)
        return !isdigit((unsigned char)*line) || add_figures(reader, row, error);
    const char *address = cell_at(row, addresses);
    bool is_new = false;
    if (!*line && isdigit((unsigned char)*address))
        remember(reader, pw_format("%s\n%" PRIu64 "\n%s", reader->kernel, reader->launch, address),
                 &is_new);
    return !is_new || add_figures(reader, row, error);
}

static bool read_line(void *data, pw_line *line, pw_error *error)
{
    source_reader *reader = data;
    pw_arena *storage = &reader->import->storage;
    char delimiter = line->text[strcspn(line->text, ",;\t")];
    pw_csv_grid cells = {0};
    /* The program's own output may stand between the tables. */
    bool is_whole = delimiter && pw_csv_split(&cells, line->text, delimiter, 1, NULL);
    const char *first = is_whole ? cell_at(&cells, 0) : "";
    bool succeeded = true;
    if (!line->terminated && *line->text != '=' && cells.cells.count < reader->header.cells.count)
        pw_import_truncated(reader->import);
    else if (strcasecmp(first, "Kernel Name") == 0 || strcasecmp(first, "Function Name") == 0)
        reader->kernel = pw_arena_strdup(storage, cell_at(&cells, 1));
    else if (strcasecmp(first, "File Path") == 0 || strcasecmp(first, "File Name") == 0)
        reader->file = pw_arena_strdup(storage, cell_at(&cells, 1));
    else if (is_whole && pw_table_is_header(line->text, &pw_ncu_source_layout))
        start_table(reader, &cells);
    else if (is_whole)
        succeeded = read_row(reader, &cells, error);
    pw_csv_grid_free(&cells);
    return succeeded;
}

bool pw_read_ncu_source(pw_import *import, pw_error *error)
{
    source_reader reader = {import, "", ""};
    bool succeeded = pw_import_lines(import, read_line, &reader, error);
    if (succeeded && !reader.has_rows)
        succeeded =
            pw_fail(error, PW_ERROR_INPUT,
                    "%s: holds no instruction; check that ncu profiled a kernel", import->name);
    pw_csv_grid_free(&reader.header);
    pw_intern_free(&reader.seen);
    pw_map_free(&reader.launch_counts);
    return succeeded;
}
