/* Reads the numbers in a table's cells, with their units. */
#include "run/formats/import/tables/figures.h"

#include <inttypes.h>
#include <math.h>

#include "base/text/strings.h"
#include "run/formats/import/tables/quantities.h"
#include "run/formats/import/tables/words.h"

bool pw_is_figure_text(const char *cell)
{
    char number[PW_NUMBER_TEXT_SIZE];
    return pw_number_mark(cell) != PW_MARK_NOT_A_NUMBER || pw_split_quantity(cell, number) ||
           !isnan(pw_seconds_of_parts(cell));
}

double pw_column_seconds(const pw_column *column, const char *cell)
{
    bool is_clock = strchr(cell, ':') && pw_has_word(column->words, PW_DURATION_WORDS);
    return is_clock ? pw_seconds_of_clock(cell) : pw_seconds_of_parts(cell);
}

/* A column of units is for the one before it, for the main figure and for times. */
static const char *unit_of_row(const pw_columns *columns, size_t row, size_t index)
{
    const pw_column *column = &columns->items[index];
    bool has_own = index + 1 < columns->count && !column[1].numeric &&
                   pw_is_listed(" unit units ", pw_last_word(column[1].words));
    bool is_count = pw_is_listed(PW_COUNT_WORDS, column->name);
    bool is_main = index == columns->main_figure;
    if (!has_own && !is_main && !strstr(column->name, "time"))
        return is_count ? "count" : "unknown";
    const char *unit = has_own ? pw_csv_cell(columns->table->csv, row, index + 1)
                               : pw_role_cell(columns, row, PW_COLUMN_UNIT);
    unit = pw_unit_of_cell(unit);
    if (is_count && pw_is_known_unit(unit))
        return "count";
    return *unit ? unit : NULL;
}

bool pw_columns_figure(const pw_columns *columns, size_t row, size_t column, double *value,
                       const char **unit, pw_error *error)
{
    const pw_csv *csv = columns->table->csv;
    double seconds = pw_column_seconds(&columns->items[column], pw_csv_cell(csv, row, column));
    if (!isnan(seconds)) {
        *value = seconds;
        *unit = "s";
        return true;
    }
    char number[PW_NUMBER_TEXT_SIZE];
    char plain[PW_NUMBER_TEXT_SIZE];
    const char *suffix = pw_split_quantity(pw_csv_cell(csv, row, column), number);
    const char *own_unit = suffix && *suffix ? suffix : NULL;
    const char *row_unit = pw_role_cell(columns, row, PW_COLUMN_UNIT);
    const char *column_unit = columns->items[column].unit;
    *unit = own_unit ? own_unit : column_unit ? column_unit : unit_of_row(columns, row, column);
    if (!own_unit && column_unit && column == columns->main_figure &&
        pw_equal(pw_base_unit(row_unit), pw_base_unit(column_unit)) &&
        pw_unit_scale(row_unit) != pw_unit_scale(column_unit))
        return pw_fail(error, PW_ERROR_INPUT,
                       "%s:%" PRIu64 ": the row's unit is %s, and the heading's %s; remove one",
                       pw_csv_name(csv), pw_csv_line(csv, row), row_unit, column_unit);
    if (!suffix)
        return pw_csv_real(csv, row, column, value, error);
    pw_decimal_mark mark = pw_number_mark(number);
    if ((mark != PW_MARK_AMBIGUOUS || !strchr(number, ',')) &&
        pw_number_normalize(number, mark == PW_MARK_COMMA ? ',' : '.', plain) &&
        pw_parse_real(plain, strlen(plain), value))
        return true;
    return pw_fail(error, PW_ERROR_INPUT,
                   "%s:%" PRIu64 ": '%s' is ambiguous or too large; write it with no separator of "
                   "thousands, and a decimal point",
                   pw_csv_name(csv), pw_csv_line(csv, row), pw_csv_cell(csv, row, column));
}
