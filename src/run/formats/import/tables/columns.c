/* Works out what each column of a user's table holds. */
#include "run/formats/import/tables/columns.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "base/text/number.h"
#include "base/text/strings.h"
#include "run/formats/import/tables/quantities.h"

/* Whole headings, without their unit. */
static const char *const headings[PW_COLUMN_ROLE_COUNT] = {
    [PW_COLUMN_NAME] = " function name kernel kernel_name function_name region symbol benchmark "
                       "command task label test ",
    [PW_COLUMN_STACK] = " stack path call_path callpath call_stack context ",
    [PW_COLUMN_METRIC] = " metric metric_name event counter counter_name ",
    [PW_COLUMN_UNIT] = " unit units time_unit metric_unit ",
    [PW_COLUMN_RANK] = " rank mpi_rank pid process process_id ",
    [PW_COLUMN_THREAD] = " thread tid thread_id ",
    [PW_COLUMN_START] = " start begin start_time begin_time start_timestamp begin_timestamp "
                        "start_ts t_start time_start starttime ",
    [PW_COLUMN_END] = " end stop finish end_time stop_time finish_time end_timestamp end_ts t_end "
                      "time_end endtime ",
};

/* The last words of moments in time, and of numbers that only name or place something. */
#define MOMENTS                                                                                    \
    " timestamp stamp ts date datetime at start begin end stop finish started ended unix utc "
#define IDENTIFIERS                                                                                \
    " id ids uid uuid guid pid tid ppid index idx no nr number line lineno iteration iter step "   \
    "epoch run repeat repetition rep trial seed version port year month day core cpu gpu device "  \
    "node stream queue socket rank address addr pc seq sequence commit hash revision code status " \
    "row ctx strm correlation build when exit exitval exitcode returncode rc errno signal ticket "
/* The last words of numbers that say how something was run. */
#define SETTINGS " threads nthreads procs nprocs processes ranks nodes cores gpus workers "
#define WORDS_ENDING_IN_ID " valid invalid fluid solid liquid hybrid rigid sigmoid multigrid "
/* The last words of how uncertain another column is. */
#define SPREADS " error stderr sem ci cv "
/* Under these words "0:01:10" is a duration, and not a time of day. */
#define DURATIONS " elapsed duration runtime walltime wall real user sys cputime took "
#define DURATIONS_NAMED_LIKE_MOMENTS " end_to_end cold_start warm_start "
/* Any word of a heading. */
#define STATISTICS                                                                                 \
    " min max minimum maximum median med stddev stdev std sd dev deviation variance percent "      \
    "percentage pct perc share ratio p25 p50 p75 p90 p95 p99 p999 q1 q3 inclusive incl "           \
    "cumulative "                                                                                  \
    "cum cumtime percall "
#define KINDS_OF_DURATION                                                                          \
    " cpu gpu wall real user sys system total self exec execution elapsed kernel "
#define RATES                                                                                      \
    " throughput bandwidth bw rate speed speedup efficiency utilization utilisation ipc cpi fps "  \
    "qps tps iops mbps gbps mflops gflops tflops hz mhz ghz "
#define MEANS " mean avg average "
#define COUNTS " calls count samples iterations instances "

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

char *pw_words_of(pw_arena *storage, const char *text, bool splits_camel_case)
{
    char *words = PW_ARENA_NEW(storage, char, 2 * strlen(text) + 1);
    size_t length = 0;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        bool is_gap = strchr(splits_camel_case ? " \t\n_()[]#-.:" : " \t\n_()[]#", *at);
        bool starts_word = splits_camel_case && length > 0 && isupper(*at) && islower(at[-1]) &&
                           !(*at == 'B' && !isalpha(at[1])); /* as in "KiB" */
        if ((is_gap || starts_word) && length > 0 && words[length - 1] != '_')
            words[length++] = '_';
        if (!is_gap)
            words[length++] = (char)tolower(*at);
    }
    words[length - (length > 0 && words[length - 1] == '_')] = '\0';
    return words;
}

static const char *last_word(const char *words)
{
    const char *gap = strrchr(words, '_');
    return gap ? gap + 1 : words;
}

static bool has_word(const char *words, const char *list)
{
    char *copy = pw_strdup(words);
    bool found = false;
    for (char *rest = copy; rest && !found;)
        found = pw_is_listed(list, strsep(&rest, "_"));
    free(copy);
    return found;
}

static bool is_figure_text(const char *cell)
{
    char number[PW_NUMBER_TEXT_SIZE];
    return pw_number_mark(cell) != PW_MARK_NOT_A_NUMBER || pw_split_quantity(cell, number) ||
           !isnan(pw_seconds_of_parts(cell));
}

/* The seconds of a cell that is written in hours, minutes and seconds, or NaN. */
static double seconds_in(const pw_column *column, const char *cell)
{
    bool is_clock = strchr(cell, ':') && has_word(column->words, DURATIONS);
    return is_clock ? pw_seconds_of_clock(cell) : pw_seconds_of_parts(cell);
}

static bool is_mostly_numbers(const pw_columns *columns, const pw_column *column, size_t index)
{
    const pw_csv *csv = columns->table->csv;
    size_t numbers = 0;
    size_t others = 0;
    for (size_t row = columns->first_row; row < pw_csv_row_count(csv); row++) {
        const char *cell = pw_csv_cell(csv, row, index);
        if (!pw_csv_is_missing(csv, row, index))
            *(is_figure_text(cell) || !isnan(seconds_in(column, cell)) ? &numbers : &others) += 1;
    }
    return numbers > 0 && numbers >= others;
}

/* A first row that has units and no numbers, over one that has numbers there, is part of the
 * header. */
static bool has_row_of_units(const pw_columns *columns)
{
    const pw_csv *csv = columns->table->csv;
    bool has_unit = false;
    for (size_t index = 0; pw_csv_row_count(csv) > 1 && index < columns->count; index++) {
        const char *cell = pw_csv_cell(csv, 0, index);
        if (is_figure_text(cell))
            return false;
        has_unit |= pw_is_known_unit(pw_words_of(&columns->table->import->storage, cell, false)) &&
                    is_figure_text(pw_csv_cell(csv, 1, index));
    }
    return has_unit;
}

/* Takes the unit off the end of `words`, and returns it or NULL. */
static const char *cut_unit(char *words)
{
    char *gap = strrchr(words, '_');
    if (!gap)
        return pw_is_known_unit(words) && strlen(words) > 1 ? words : NULL;
    if (!pw_is_known_unit(gap + 1) || (gap - words >= 3 && pw_starts_with(gap - 3, "per")))
        return NULL;
    *gap = '\0';
    return gap + 1;
}

static bool names_identifier(const char *words)
{
    const char *last = last_word(words);
    return !*last || pw_is_listed(IDENTIFIERS "context ", last) || pw_is_listed(SETTINGS, last) ||
           pw_ends_with(last, "job") ||
           (pw_ends_with(last, "id") && !pw_is_listed(WORDS_ENDING_IN_ID, last)) ||
           has_word(words, " unnamed param parameter grd blk ");
}

static pw_column_role role_by_heading(const pw_column *column)
{
    for (pw_column_role role = PW_COLUMN_NAME; role < PW_COLUMN_ROLE_COUNT; role++) {
        bool fits =
            role >= PW_COLUMN_RANK ? column->numeric : role == PW_COLUMN_NAME || !column->numeric;
        if (fits && pw_is_listed(headings[role], column->words))
            return role;
    }
    const char *last = last_word(column->words);
    bool is_moment =
        pw_is_listed(MOMENTS, last) && !pw_is_listed(DURATIONS_NAMED_LIKE_MOMENTS, column->words);
    if (is_moment || has_word(column->words, " timestamp date datetime ") ||
        (column->numeric && !column->unit && !has_word(column->words, " per ") &&
         names_identifier(column->words)))
        return PW_COLUMN_IDENTIFIER;
    if (!column->numeric)
        return PW_COLUMN_LABEL;
    bool is_statistic = strchr(column->words, '%') || has_word(column->words, STATISTICS) ||
                        pw_is_listed(SPREADS, last);
    return is_statistic ? PW_COLUMN_STATISTIC : PW_COLUMN_FIGURE;
}

static pw_column describe_column(const pw_columns *columns, size_t index)
{
    const pw_csv *csv = columns->table->csv;
    pw_arena *storage = &columns->table->import->storage;
    const char *heading = pw_csv_heading(csv, index);
    char *name = pw_words_of(storage, heading, false);
    char *words = pw_words_of(storage, heading, true);
    pw_column column = {pw_arena_strdup(storage, name), name, words, cut_unit(name)};
    const char *unit_in_words = cut_unit(words);
    if (!column.unit && unit_in_words) {
        column.unit = unit_in_words;
        column.name = words;
    }
    if (columns->first_row > 0 && *pw_csv_cell(csv, 0, index))
        column.unit = pw_words_of(storage, pw_csv_cell(csv, 0, index), false);
    /* A heading with a unit promises numbers, so text under it is an error and not a label. */
    column.numeric = (column.unit && pw_is_known_unit(column.unit)) ||
                     is_mostly_numbers(columns, &column, index);
    column.unit = column.numeric ? column.unit : NULL;
    column.role = role_by_heading(&column);
    return column;
}

typedef struct column_trend {
    size_t count;
    double least;
    double greatest;
    bool rises;  /* never falls, and is not constant */
    bool counts; /* each is one more than the last */
} column_trend;

static column_trend trend_of(const pw_columns *columns, size_t index)
{
    column_trend trend = {0, INFINITY, -INFINITY, true, true};
    double last = NAN;
    for (size_t row = columns->first_row; row < pw_csv_row_count(columns->table->csv); row++) {
        double value = 0;
        if (!pw_csv_real(columns->table->csv, row, index, &value, NULL))
            continue;
        trend.rises &= !(value < last);
        trend.counts &= trend.count == 0 || value == last + 1;
        trend.least = fmin(trend.least, value);
        trend.greatest = fmax(trend.greatest, value);
        trend.count++;
        last = value;
    }
    trend.rises &= trend.greatest > trend.least;
    return trend;
}

/* Unix time from 2001 to 2096, within about two years. */
static bool is_unix_time(const pw_column *column, const column_trend *trend)
{
    double per_second = pow(1000, floor(log10(trend->least) / 3) - 3);
    if (column->unit)
        per_second =
            pw_equal(pw_base_unit(column->unit), "ns") ? 1e9 / pw_unit_scale(column->unit) : NAN;
    else if (!has_word(column->words, " time t when clock unixtime created updated ") ||
             has_word(column->words, KINDS_OF_DURATION))
        return false;
    return trend->count > 0 && per_second >= 1 && trend->least >= 1e9 * per_second &&
           trend->greatest < 4e9 * per_second && trend->greatest < trend->least * 1.04;
}

static bool has_other_figure(const pw_columns *columns, size_t index, const char *words)
{
    for (size_t other = 0; other < columns->count; other++)
        if (other != index && columns->items[other].role == PW_COLUMN_FIGURE &&
            (!words || has_word(columns->items[other].words, words)))
            return true;
    return false;
}

static bool names_rate(const pw_column *column)
{
    static const char *const endings[] = {"/s",    "/sec",    "/second",
                                          "per_s", "per_sec", "per_second"};
    for (size_t index = 0; index < PW_COUNT_OF(endings); index++)
        if (pw_ends_with(column->words, endings[index]))
            return true;
    return !column->unit && has_word(column->words, RATES);
}

/* Whether two rows have the same name and stack, so that their figures would be added. */
static bool has_repeated_rows(const pw_columns *columns)
{
    pw_intern_table seen = {0};
    bool is_new = true;
    size_t row_count = pw_csv_row_count(columns->table->csv);
    for (size_t row = columns->first_row; is_new && row < row_count; row++) {
        char *place = pw_format("%s;%s", pw_role_cell(columns, row, PW_COLUMN_STACK),
                                pw_role_cell(columns, row, PW_COLUMN_NAME));
        pw_intern_bytes(&seen, place, strlen(place), &is_new);
        free(place);
    }
    pw_intern_free(&seen);
    return !is_new;
}

static bool has_rates(const pw_columns *columns)
{
    for (size_t index = 0; index < columns->count; index++)
        if (columns->items[index].role == PW_COLUMN_FIGURE && names_rate(&columns->items[index]))
            return true;
    return false;
}

/* Some columns show only by their cells that they are a clock, or the number of the row. */
static pw_column_role role_by_cells(const pw_columns *columns, size_t index, bool adds_rates)
{
    const pw_column *column = &columns->items[index];
    if (adds_rates && names_rate(column))
        return PW_COLUMN_STATISTIC;
    column_trend trend = trend_of(columns, index);
    bool is_plain_time = pw_is_listed(" time t ", column->words);
    if (is_plain_time && trend.rises && has_other_figure(columns, index, " duration dur "))
        return PW_COLUMN_START;
    bool has_names = columns->of_role[PW_COLUMN_NAME] != PW_CSV_NO_COLUMN ||
                     columns->of_role[PW_COLUMN_STACK] != PW_CSV_NO_COLUMN;
    bool leads = index == 0 && trend.count >= 3 && has_other_figure(columns, index, NULL);
    bool is_series = leads && is_plain_time && trend.rises && !has_names;
    bool is_numbering = leads && trend.counts && trend.least <= 1 && !column->unit &&
                        !has_word(column->words, COUNTS "time value ");
    return is_series || is_numbering || is_unix_time(column, &trend) ? PW_COLUMN_IDENTIFIER
                                                                     : PW_COLUMN_FIGURE;
}

static void index_roles(pw_columns *columns)
{
    for (pw_column_role role = 0; role < PW_COLUMN_ROLE_COUNT; role++)
        columns->of_role[role] = PW_CSV_NO_COLUMN;
    for (size_t index = columns->count; index-- > 0;)
        columns->of_role[columns->items[index].role] = index;
    if (columns->of_role[PW_COLUMN_NAME] == PW_CSV_NO_COLUMN &&
        columns->of_role[PW_COLUMN_STACK] == PW_CSV_NO_COLUMN)
        columns->of_role[PW_COLUMN_NAME] = columns->of_role[PW_COLUMN_LABEL];
}

static rating rate(const pw_columns *columns, const pw_column *column)
{
    const char *words = column->words;
    bool is_time = column->unit ? pw_equal(pw_base_unit(column->unit), "ns")
                                : strstr(words, "time") || has_word(words, DURATIONS);
    bool has_stacks = columns->of_role[PW_COLUMN_STACK] != PW_CSV_NO_COLUMN;
    bool may_stand_in = column->role == PW_COLUMN_STATISTIC && is_time && !has_stacks &&
                        !has_word(words, " inclusive incl cumulative cum ") && !strchr(words, '%');
    if (may_stand_in && has_word(words, " median med p50 "))
        return MEDIAN;
    if (may_stand_in && has_word(words, " min minimum "))
        return MINIMUM;
    if (column->role != PW_COLUMN_FIGURE || (has_stacks && pw_equal(words, "total")))
        return NO_FIGURE;
    if (pw_equal(words, "self") || (is_time && has_word(words, " self exclusive excl tottime ")))
        return SELF;
    if (pw_is_listed(" value metric_value counter_value duration dur score ", words))
        return VALUE;
    if (pw_is_listed(" time seconds elapsed real_time total_time total_duration ", words))
        return TIME;
    if (pw_equal(words, "total"))
        return TOTAL;
    if (has_word(words, MEANS))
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

static bool check_header(const pw_columns *columns, pw_error *error)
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
            (is_figure_text(heading) || pw_is_listed(" NA N/A NaN nan null - ", heading)))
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

/* The figures of a second table, to the right of the first, would get the first one's names. */
static bool check_is_one_table(const pw_columns *columns, pw_error *error)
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
    columns->first_row = has_row_of_units(columns);
    for (size_t index = 0; index < columns->count; index++)
        columns->items[index] = describe_column(columns, index);
    index_roles(columns);
    bool adds_rates = has_rates(columns) && has_repeated_rows(columns);
    for (size_t index = 0; index < columns->count; index++)
        if (columns->items[index].role == PW_COLUMN_FIGURE)
            columns->items[index].role = role_by_cells(columns, index, adds_rates);
    if (!check_header(columns, error) ||
        !obey_option(columns, options->name_column, PW_COLUMN_NAME, error) ||
        !obey_option(columns, options->value_column, PW_COLUMN_FIGURE, error))
        return false;
    index_roles(columns);
    if (!choose_main_figure(columns, error))
        return false;
    /* Beside a better figure, a mean or a total of callees is only a statistic. */
    for (size_t index = 0; index < columns->count; index++) {
        pw_column *column = &columns->items[index];
        if (index == columns->main_figure)
            column->role = PW_COLUMN_FIGURE;
        else if (column->role == PW_COLUMN_FIGURE &&
                 (pw_equal(column->words, "total") || has_word(column->words, MEANS)))
            column->role = PW_COLUMN_STATISTIC;
    }
    if (!check_is_one_table(columns, error))
        return false;
    tell_figures_apart(columns);
    return true;
}

/* A column of units is for the one before it, for the main figure and for times. */
static const char *unit_of_row(const pw_columns *columns, size_t row, size_t index)
{
    const pw_column *column = &columns->items[index];
    bool has_own = index + 1 < columns->count && !column[1].numeric &&
                   pw_is_listed(" unit units ", last_word(column[1].words));
    bool is_count = pw_is_listed(COUNTS, column->name);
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
    double seconds = seconds_in(&columns->items[column], pw_csv_cell(csv, row, column));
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
