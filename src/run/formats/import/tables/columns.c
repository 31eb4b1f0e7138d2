/* Settles what each column of a user's table holds, and which is the main figure. */
#include "run/formats/import/tables/columns.h"

#include <ctype.h>

#include "base/text/strings.h"
#include "run/formats/import/tables/header.h"
#include "run/formats/import/tables/roles.h"
#include "run/formats/import/tables/words.h"

/* How surely a column is what the table measures. */
typedef enum rating {
    NO_FIGURE,
    SOME_NUMBER,
    MINIMUM,
    MEDIAN,
    HAS_UNIT,
    MEAN,
    TOTAL,
    TIME,
    VALUE,
    SELF
} rating;

static rating rate(const pw_columns *columns, const pw_column *column)
{
    const char *words = column->words;
    bool is_time = column->unit ? pw_equal(pw_base_unit(column->unit), "ns")
                                : strstr(words, "time") || pw_has_word(words, PW_DURATION_WORDS);
    bool has_stacks = columns->of_role[PW_COLUMN_STACK] != PW_CSV_NO_COLUMN;
    bool may_stand_in = column->role == PW_COLUMN_STATISTIC && is_time && !has_stacks &&
                        !pw_has_word(words, " inclusive incl cumulative cum ") &&
                        !strchr(words, '%');
    if (may_stand_in && pw_has_word(words, " median med p50 "))
        return MEDIAN;
    if (may_stand_in && pw_has_word(words, " min minimum "))
        return MINIMUM;
    if (column->role != PW_COLUMN_FIGURE || (has_stacks && pw_equal(words, "total")))
        return NO_FIGURE;
    if (pw_equal(words, "self") || (is_time && pw_has_word(words, " self exclusive excl tottime ")))
        return SELF;
    if (pw_is_listed(" value metric_value counter_value duration dur score ", words))
        return VALUE;
    if (pw_is_listed(" time seconds elapsed real_time total_time total_duration ", words))
        return TIME;
    if (pw_equal(words, "total"))
        return TOTAL;
    if (pw_has_word(words, PW_MEAN_WORDS))
        return MEAN;
    return column->unit || is_time ? HAS_UNIT : SOME_NUMBER;
}

/* Gives the column that an option names its role, in place of any other of that role. */
static bool obey_option(pw_columns *columns, const char *heading, pw_column_role role,
                        pw_error *error)
{
    size_t chosen = heading ? pw_csv_find(columns->table->csv, heading) : 0;
    if (chosen == PW_CSV_NO_COLUMN)
        return pw_fail(error, PW_ERROR_INPUT,
                       "%s: the table has no column '%s'; name one of its header",
                       columns->table->import->name, heading);
    for (size_t index = 0; heading && role == PW_COLUMN_NAME && index < columns->count; index++)
        if (columns->items[index].role == role)
            columns->items[index].role = PW_COLUMN_LABEL;
    if (heading)
        columns->items[chosen].role = role;
    return true;
}

/* Two columns are never added to each other, be they `time_s` and `time_ms`, or `time` twice. */
static void tell_figures_apart(pw_columns *columns)
{
    pw_import *import = columns->table->import;
    pw_intern_table names = {0};
    if (columns->main_figure != PW_CSV_NO_COLUMN)
        pw_intern(&names, columns->items[columns->main_figure].name);
    for (size_t index = 0; index < columns->count; index++) {
        pw_column *column = &columns->items[index];
        if (column->role != PW_COLUMN_FIGURE || index == columns->main_figure)
            continue;
        if (pw_intern_find(&names, column->name) != PW_NOT_INTERNED) {
            const char *name =
                pw_arena_format(&import->storage, "%s_column_%zu", column->name, index + 1);
            pw_import_caveat(import,
                             "another column is also called '%s', so column %zu is the "
                             "metric '%s'",
                             column->name, index + 1, name);
            column->key =
                pw_arena_format(&import->storage, "%s_column_%zu", column->key, index + 1);
            column->name = name;
        }
        pw_intern(&names, column->name);
    }
    pw_intern_free(&names);
}

static bool fail_no_figure(const pw_columns *columns, pw_error *error)
{
    pw_buffer others = {0};
    for (size_t index = 0; index < columns->count && others.size < 200; index++)
        if (columns->items[index].numeric)
            pw_buffer_printf(&others, "%s'%s'", others.size ? ", " : "",
                             pw_csv_heading(columns->table->csv, index));
    if (others.size > 0)
        pw_error_set(
            error, PW_ERROR_INPUT,
            "%s: no column is surely a measurement: the numbers in %s look like identifiers, "
            "timestamps, rates or statistics, which do not add up. If one does, import with "
            "--value "
            "COLUMN",
            columns->table->import->name, pw_buffer_text(&others));
    else
        pw_error_set(
            error, PW_ERROR_INPUT,
            "%s: read as CSV, it has no column of plain numbers; a table of measurements has "
            "a header such as `name,time_ms` and rows such as `solve,1.5`. For another format, use "
            "--format",
            columns->table->import->name);
    pw_buffer_free(&others);
    return false;
}

/* A column of text that starts like a number may be the measurement, in a form that is not read. */
static size_t count_unread_figures(const pw_columns *columns)
{
    size_t count = 0;
    for (size_t index = 0; index < columns->count; index++)
        count +=
            !columns->items[index].numeric && index != columns->of_role[PW_COLUMN_NAME] &&
            isdigit((unsigned char)*pw_csv_cell(columns->table->csv, columns->first_row, index));
    return count;
}

static bool choose_main_figure(pw_columns *columns, pw_error *error)
{
    pw_import *import = columns->table->import;
    rating best = NO_FIGURE;
    size_t rivals = 0;
    for (size_t index = 0; index < columns->count; index++) {
        rating rated = rate(columns, &columns->items[index]);
        rivals = rated > best ? 0 : rivals + (rated == best);
        columns->main_figure = rated > best ? index : columns->main_figure;
        best = PW_MAX(best, rated);
    }
    bool has_span = columns->of_role[PW_COLUMN_START] != PW_CSV_NO_COLUMN &&
                    columns->of_role[PW_COLUMN_END] != PW_CSV_NO_COLUMN;
    if (import->options->value_column)
        columns->main_figure = pw_csv_find(columns->table->csv, import->options->value_column);
    else if (has_span && best <= HAS_UNIT)
        columns->main_figure = PW_CSV_NO_COLUMN;
    else if (best == NO_FIGURE)
        return fail_no_figure(columns, error);
    else if (best == SOME_NUMBER && rivals + count_unread_figures(columns) > 0)
        pw_import_caveat(import,
                         "no heading says which column is the measurement, so '%s' is shown "
                         "first; choose another with --metric, or import with --value COLUMN",
                         pw_csv_heading(columns->table->csv, columns->main_figure));
    return true;
}

bool pw_columns_assign(pw_columns *columns, const pw_import_table *table, pw_error *error)
{
    const pw_import_options *options = table->import->options;
    *columns = (pw_columns){table, .count = pw_csv_column_count(table->csv)};
    columns->items = PW_ARENA_NEW(&table->import->storage, pw_column, columns->count);
    pw_columns_guess_roles(columns);
    if (!pw_columns_check_header(columns, error) ||
        !obey_option(columns, options->name_column, PW_COLUMN_NAME, error) ||
        !obey_option(columns, options->value_column, PW_COLUMN_FIGURE, error))
        return false;
    pw_columns_index_roles(columns);
    if (!choose_main_figure(columns, error))
        return false;
    /* Beside a better figure, a mean or a total of callees is only a statistic. */
    for (size_t index = 0; index < columns->count; index++) {
        pw_column *column = &columns->items[index];
        if (index == columns->main_figure)
            column->role = PW_COLUMN_FIGURE;
        else if (column->role == PW_COLUMN_FIGURE &&
                 (pw_equal(column->words, "total") || pw_has_word(column->words, PW_MEAN_WORDS)))
            column->role = PW_COLUMN_STATISTIC;
    }
    if (!pw_columns_check_one_table(columns, error))
        return false;
    tell_figures_apart(columns);
    return true;
}
