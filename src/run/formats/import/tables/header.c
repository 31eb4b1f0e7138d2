/* Refuses a table whose first line is not the header of one table of measurements. */
#include "run/formats/import/tables/header.h"

#include "base/text/strings.h"
#include "run/formats/import/tables/figures.h"

bool pw_columns_check_header(const pw_columns *columns, pw_error *error)
{
    const pw_import *import = columns->table->import;
    if (pw_csv_row_count(columns->table->csv) == 0)
        return pw_fail(
            error, PW_ERROR_INPUT,
            "%s: read as CSV, it has no rows; a table of measurements has a header such as "
            "`name,time_ms` and rows such as `solve,1.5`. For another format, use --format",
            import->name);
    for (size_t index = 0; !import->options->value_column && index < columns->count; index++) {
        const char *heading = pw_csv_heading(columns->table->csv, index);
        if (columns->items[index].numeric &&
            (pw_is_figure_text(heading) || pw_is_listed(" NA N/A NaN nan null - ", heading)))
            return pw_fail(
                error, PW_ERROR_INPUT,
                "%s: the table has no header, since '%s' is a value; add a first line such "
                "as `name,time_ms`, or if it is a heading, import with --value '%s'",
                import->name, heading, heading);
    }
    return true;
}

static bool have_same_cells(const pw_columns *columns, size_t first, size_t second)
{
    const pw_csv *csv = columns->table->csv;
    for (size_t row = columns->first_row; row < pw_csv_row_count(csv); row++)
        if (!pw_equal(pw_csv_cell(csv, row, first), pw_csv_cell(csv, row, second)))
            return false;
    return true;
}

bool pw_columns_check_one_table(const pw_columns *columns, pw_error *error)
{
    const pw_column *items = columns->items;
    size_t names = columns->of_role[PW_COLUMN_NAME];
    size_t other_names = 0;
    bool has_figure = false;
    for (size_t index = names; index < columns->count; index++) {
        bool starts_table =
            has_figure && (pw_equal(items[index].key, items[names].key) ||
                           (items[index].role == PW_COLUMN_NAME && !*items[index - 1].key));
        if (starts_table && !items[index].numeric && *items[index].key &&
            !have_same_cells(columns, names, index))
            other_names = index;
        has_figure |= items[index].role == PW_COLUMN_FIGURE;
        if (other_names && items[index].role == PW_COLUMN_FIGURE)
            return pw_fail(error, PW_ERROR_INPUT,
                           "%s: columns %zu and %zu hold different names, so these are two tables "
                           "side by side; save each in a file of its own",
                           columns->table->import->name, names + 1, other_names + 1);
    }
    return true;
}
