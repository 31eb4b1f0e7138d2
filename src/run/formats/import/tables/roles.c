/* Guesses the role of each column of a table, from its heading and its cells. */
#include "run/formats/import/tables/roles.h"

#include <math.h>

#include "base/text/strings.h"
#include "run/formats/import/tables/figures.h"
#include "run/formats/import/tables/words.h"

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

static bool is_mostly_numbers(const pw_columns *columns, const pw_column *column, size_t index)
{
    const pw_csv *csv = columns->table->csv;
    size_t numbers = 0;
    size_t others = 0;
    for (size_t row = columns->first_row; row < pw_csv_row_count(csv); row++) {
        const char *cell = pw_csv_cell(csv, row, index);
        if (!pw_csv_is_missing(csv, row, index))
            *(pw_is_figure_text(cell) || !isnan(pw_column_seconds(column, cell)) ? &numbers
                                                                                 : &others) += 1;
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
        if (pw_is_figure_text(cell))
            return false;
        has_unit |= pw_is_known_unit(pw_words_of(&columns->table->import->storage, cell, false)) &&
                    pw_is_figure_text(pw_csv_cell(csv, 1, index));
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
    const char *last = pw_last_word(words);
    return !*last || pw_is_listed(IDENTIFIERS "context ", last) || pw_is_listed(SETTINGS, last) ||
           pw_ends_with(last, "job") ||
           (pw_ends_with(last, "id") && !pw_is_listed(WORDS_ENDING_IN_ID, last)) ||
           pw_has_word(words, " unnamed param parameter grd blk ");
}

static pw_column_role role_by_heading(const pw_column *column)
{
    for (pw_column_role role = PW_COLUMN_NAME; role < PW_COLUMN_ROLE_COUNT; role++) {
        bool fits =
            role >= PW_COLUMN_RANK ? column->numeric : role == PW_COLUMN_NAME || !column->numeric;
        if (fits && pw_is_listed(headings[role], column->words))
            return role;
    }
    const char *last = pw_last_word(column->words);
    bool is_moment =
        pw_is_listed(MOMENTS, last) && !pw_is_listed(DURATIONS_NAMED_LIKE_MOMENTS, column->words);
    if (is_moment || pw_has_word(column->words, " timestamp date datetime ") ||
        (column->numeric && !column->unit && !pw_has_word(column->words, " per ") &&
         names_identifier(column->words)))
        return PW_COLUMN_IDENTIFIER;
    if (!column->numeric)
        return PW_COLUMN_LABEL;
    bool is_statistic = strchr(column->words, '%') || pw_has_word(column->words, STATISTICS) ||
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
    else if (!pw_has_word(column->words, " time t when clock unixtime created updated ") ||
             pw_has_word(column->words, KINDS_OF_DURATION))
        return false;
    return trend->count > 0 && per_second >= 1 && trend->least >= 1e9 * per_second &&
           trend->greatest < 4e9 * per_second && trend->greatest < trend->least * 1.04;
}

static bool has_other_figure(const pw_columns *columns, size_t index, const char *words)
{
    for (size_t other = 0; other < columns->count; other++)
        if (other != index && columns->items[other].role == PW_COLUMN_FIGURE &&
            (!words || pw_has_word(columns->items[other].words, words)))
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
    return !column->unit && pw_has_word(column->words, RATES);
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
                        !pw_has_word(column->words, PW_COUNT_WORDS "time value ");
    return is_series || is_numbering || is_unix_time(column, &trend) ? PW_COLUMN_IDENTIFIER
                                                                     : PW_COLUMN_FIGURE;
}

void pw_columns_index_roles(pw_columns *columns)
{
    for (pw_column_role role = 0; role < PW_COLUMN_ROLE_COUNT; role++)
        columns->of_role[role] = PW_CSV_NO_COLUMN;
    for (size_t index = columns->count; index-- > 0;)
        columns->of_role[columns->items[index].role] = index;
    if (columns->of_role[PW_COLUMN_NAME] == PW_CSV_NO_COLUMN &&
        columns->of_role[PW_COLUMN_STACK] == PW_CSV_NO_COLUMN)
        columns->of_role[PW_COLUMN_NAME] = columns->of_role[PW_COLUMN_LABEL];
}

void pw_columns_guess_roles(pw_columns *columns)
{
    columns->first_row = has_row_of_units(columns);
    for (size_t index = 0; index < columns->count; index++)
        columns->items[index] = describe_column(columns, index);
    pw_columns_index_roles(columns);
    bool adds_rates = has_rates(columns) && has_repeated_rows(columns);
    for (size_t index = 0; index < columns->count; index++)
        if (columns->items[index].role == PW_COLUMN_FIGURE)
            columns->items[index].role = role_by_cells(columns, index, adds_rates);
}
