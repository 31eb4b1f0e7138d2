/* Loads a table, leaving out what a tool prints around it. */
#include "run/formats/import/tables/table.h"

#include <inttypes.h>

#include "base/text/number.h"
#include "base/text/strings.h"
#include "run/formats/encoding/names.h"

#define DELIMITERS ",;\t|"
#define WORD_GAPS "_- "

typedef struct table_loader {
    pw_import_table *table;
    const pw_table_layout *layout;
    pw_buffer text;
    char delimiter;         /* 0 until the header */
    size_t delimiter_count; /* in the header */
    size_t line_count;      /* of the table so far */
    size_t least_width;     /* of those lines, in cells */
    size_t loose_column;
    bool is_in_quotes; /* a cell goes on in the next line */
} table_loader;

/* The end of `heading` at the start of `text`, or NULL. People respell "Kernel_Name" as "Kernel
 * Name", and "TotalDurationNs" as "Total Duration Ns". */
static const char *past_heading(const char *text, const char *heading, size_t size)
{
    for (size_t index = 0; index < size; index++) {
        if (strchr(WORD_GAPS, heading[index]))
            continue;
        text += index > 0 ? strspn(text, WORD_GAPS) : 0;
        if (strncasecmp(text++, &heading[index], 1) != 0)
            return NULL;
    }
    return text;
}

/* Which cell of the line is `heading`, perhaps with a unit in brackets, or SIZE_MAX. Only for
 * headings with no delimiter in them. */
static size_t position_in(const char *line, size_t length, const char *heading, size_t size)
{
    size_t position = 0;
    for (const char *cell = line; cell < line + length; position++) {
        const char *end = past_heading(cell + strspn(cell, "\" "), heading, size);
        if (end && strchr(DELIMITERS "\n[", end[strspn(end, "\" ")]))
            return position;
        cell += strcspn(cell, DELIMITERS "\n") + 1;
    }
    return SIZE_MAX;
}

static bool is_header(const char *line, size_t length, const pw_table_layout *layout)
{
    for (const char *const *header = layout->headers; *header; header++) {
        const char *heading = *header;
        for (size_t size; (size = strcspn(heading, ",")) > 0 &&
                          position_in(line, length, heading, size) != SIZE_MAX;)
            heading += size + (heading[size] == ',');
        if (!*heading)
            return true;
    }
    return false;
}

bool pw_table_is_header(const char *line, const pw_table_layout *layout)
{
    return is_header(line, strlen(line), layout);
}

bool pw_table_has_header(const pw_probe *probe, const pw_table_layout *layout)
{
    for (const char *line = probe->text; *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        if (is_header(line, length, layout))
            return true;
        line += length;
    }
    return false;
}

bool pw_table_lies_ahead(pw_import *import, const pw_table_layout *layout)
{
    pw_probe probe;
    bool found = pw_probe_take(&probe, import->stream, NULL) && pw_table_has_header(&probe, layout);
    pw_probe_free(&probe);
    return found;
}

static size_t count_delimiters(const table_loader *loader, const char *line)
{
    size_t count = 0;
    for (bool is_quoted = false; *line; line++) {
        is_quoted ^= *line == '"';
        count += *line == loader->delimiter && !is_quoted;
    }
    return count;
}

static void take_header(table_loader *loader, const char *line)
{
    loader->delimiter = line[strcspn(line, DELIMITERS)];
    loader->delimiter_count = count_delimiters(loader, line);
    loader->table->groups_with_commas = loader->delimiter == ',';
    for (const char *heading = loader->layout->loose_column; heading && *heading;) {
        size_t size = strcspn(heading, ",");
        loader->loose_column =
            PW_MIN(loader->loose_column, position_in(line, strlen(line), heading, size));
        heading += size + (heading[size] == ',');
    }
}

/* Whether a line that has no line end stops before the header and every other row do. Tools leave
 * cells at the end out or empty, so the first row may lack one. */
static bool stops_short(table_loader *loader, const char *line, bool is_terminated)
{
    size_t width = count_delimiters(loader, line) + (line[strlen(line) - 1] != loader->delimiter);
    size_t least = loader->line_count > 1 ? loader->least_width : loader->delimiter_count;
    loader->least_width = PW_MIN(loader->least_width, width);
    loader->line_count++;
    return !is_terminated && width < least;
}

/* Puts quotes around the loose column, if the row has too many commas and no quotes. */
static void add_row(table_loader *loader, const char *line)
{
    size_t count = count_delimiters(loader, line);
    if (loader->delimiter != ',' || loader->loose_column > loader->delimiter_count ||
        count <= loader->delimiter_count || strchr(line, '"')) {
        pw_buffer_add_text(&loader->text, line);
        return;
    }
    const char *start = line;
    for (size_t passed = 0; passed < loader->loose_column; passed++)
        start = strchr(start, ',') + 1;
    const char *end = start + strcspn(start, ",");
    for (; count > loader->delimiter_count; count--)
        end += 1 + strcspn(end + 1, ",");
    pw_buffer_printf(&loader->text, "%.*s\"%.*s\"%s", (int)(start - line), line, (int)(end - start),
                     start, end);
}

/* The line under a header in Markdown, or around a table that a database prints. */
static bool is_ruler(const char *line)
{
    return !line[strspn(line, "-=+|: ")] && strstr(line, "--");
}

/* A line that is left out leaves a blank one, so that the others keep their numbers. */
static void add_line(table_loader *loader, const pw_line *line)
{
    pw_import_table *table = loader->table;
    char *text = pw_compose_unicode(pw_remove_colors(line->text));
    if (loader->layout && !loader->delimiter && pw_table_is_header(text, loader->layout))
        take_header(loader, text);
    if (!loader->is_in_quotes && is_ruler(text))
        *text = '\0';
    size_t start = loader->text.size;
    bool opens_long_cell =
        loader->delimiter && line->terminated && *text == '"' && !strchr(text + 1, '"');
    if (!loader->layout || loader->is_in_quotes || opens_long_cell)
        pw_buffer_add_text(&loader->text, text);
    else if (!loader->delimiter || !strchr(text, loader->delimiter) || pw_starts_with(text, "=="))
        table->is_cut |= !line->terminated && *text == '"';
    else if (stops_short(loader, text, line->terminated))
        table->is_cut = true;
    else
        add_row(loader, text);
    for (size_t at = start; at < loader->text.size; at++)
        loader->is_in_quotes ^= loader->text.bytes[at] == '"';
    table->ends_inside_line = !line->terminated;
    if (line->terminated)
        pw_buffer_add_char(&loader->text, '\n');
    free(text);
}

static bool read_lines(table_loader *loader, pw_error *error)
{
    pw_import *import = loader->table->import;
    pw_text *text =
        pw_text_open_stream(import->stream, loader->layout ? PW_TEXT_FROM_TOOL : PW_TEXT_FROM_USER);
    pw_line line;
    bool succeeded = true;
    while (succeeded && (succeeded = pw_text_read_line(text, &line, error)) && line.text) {
        if (line.terminated || !pw_text_truncated(text))
            add_line(loader, &line);
        if (loader->text.size > PW_CSV_SIZE_LIMIT)
            succeeded =
                pw_fail(error, PW_ERROR_LIMIT, "%s: larger than the limit of %zu bytes for a table",
                        import->name, PW_CSV_SIZE_LIMIT);
    }
    loader->table->is_cut |= pw_text_truncated(text);
    pw_text_close(text);
    return succeeded;
}

bool pw_table_load(pw_import_table *table, pw_import *import, const pw_table_layout *layout,
                   pw_error *error)
{
    *table = (pw_import_table){import};
    table_loader loader = {table, layout, .least_width = SIZE_MAX, .loose_column = SIZE_MAX};
    bool succeeded = read_lines(&loader, error);
    if (succeeded && layout && !loader.delimiter)
        succeeded = pw_fail(error, PW_ERROR_INPUT,
                            "%s: no line is a header that the tool writes; for a table of your "
                            "own, use --format csv",
                            import->name);
    if (succeeded) {
        pw_text *text = pw_text_open_memory(import->name, pw_buffer_text(&loader.text),
                                            loader.text.size, error);
        bool is_cut = false;
        table->csv =
            pw_csv_read_whole_rows(pw_text_set_origin(text, PW_TEXT_FROM_PRODUCT), &is_cut, error);
        table->is_cut |= is_cut;
        pw_text_close(text);
    }
    pw_buffer_free(&loader.text);
    if (table->csv && table->is_cut && pw_csv_row_count(table->csv) == 0 &&
        import->file_count <= 1) {
        pw_csv_close(table->csv);
        table->csv = NULL;
        pw_error_set(error, PW_ERROR_INPUT,
                     "%s: the file is truncated before its first row ends; copy it again",
                     import->name);
    }
    return table->csv != NULL;
}

bool pw_table_close(pw_import_table *table, bool succeeded)
{
    table->import->lacks_line_end = table->ends_inside_line;
    if (succeeded && table->is_cut)
        pw_import_truncated(table->import);
    pw_csv_close(table->csv);
    return succeeded;
}

size_t pw_table_find(const pw_import_table *table, const char *headings)
{
    char *list = pw_strdup(headings);
    size_t column = PW_CSV_NO_COLUMN;
    for (char *rest = list; rest && column == PW_CSV_NO_COLUMN;)
        column = pw_csv_find(table->csv, strsep(&rest, ","));
    free(list);
    return column;
}

bool pw_table_repeats_header(const pw_import_table *table, size_t row)
{
    for (size_t column = 0; column < pw_csv_column_count(table->csv); column++)
        if (!pw_equal(pw_csv_cell(table->csv, row, column), pw_csv_heading(table->csv, column)))
            return false;
    return true;
}

bool pw_table_is_addition(const pw_import_table *table, size_t row)
{
    return pw_table_repeats_header(table, row) ||
           pw_is_listed(" Total TOTAL Total: Average ", pw_csv_cell(table->csv, row, 0));
}

bool pw_table_number(const pw_import_table *table, size_t row, size_t column, double *value,
                     pw_error *error)
{
    const char *cell = pw_csv_cell(table->csv, row, column);
    char plain[PW_NUMBER_TEXT_SIZE];
    if (table->groups_with_commas && strchr(cell, ',') &&
        pw_number_mark(cell) == PW_MARK_AMBIGUOUS && pw_number_normalize(cell, '.', plain))
        return pw_parse_real(plain, strlen(plain), value);
    return pw_csv_real(table->csv, row, column, value, error);
}

void pw_table_save_row(const pw_import_table *table, size_t row)
{
    PW_ARRAY(pw_attribute) cells = {0};
    for (size_t column = 0; column < pw_csv_column_count(table->csv); column++) {
        const char *heading = pw_csv_heading(table->csv, column);
        if (!*heading || pw_csv_is_missing(table->csv, row, column))
            continue;
        pw_value value = pw_value_parse(pw_csv_cell(table->csv, row, column));
        double number = 0;
        if (value.type != PW_VALUE_INTEGER && pw_table_number(table, row, column, &number, NULL))
            value = pw_real(number);
        pw_array_push(&cells, (pw_attribute){heading, value});
    }
    pw_writer_result_row(table->import->writer, "measurements",
                         (pw_attributes){cells.items, cells.count});
    pw_array_free(&cells);
}
