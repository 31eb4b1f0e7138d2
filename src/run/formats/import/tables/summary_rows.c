/* Finds summary rows. A function may be called `sum` or `max`, so a name is not enough: the row's
 * figure must be that of the other rows, in the whole table, in the block beside it, or in
 * the group that it names. */
#include "run/formats/import/tables/summary_rows.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "base/math/statistics.h"
#include "base/text/number.h"
#include "base/text/strings.h"
#include "run/formats/import/tables/figures.h"
#include "run/formats/import/tables/words.h"

/* These labels are not the names of functions. */
#define SURE_LABELS                                                                                \
    " total totals subtotal sub_total grand_total average overall aggregated gesamt summe "
#define SUM_LABELS                                                                                 \
    " total totals subtotal sum all overall aggregated gesamt gesamtergebnis summe somme totale "  \
    "suma totaal итого Итого 合計 合计 総計 总计 Σ ∑ "
#define DECORATION "_*-=<>.:!"

enum {
    MOST_DOUBTFUL_ROWS = 256, /* with more, they are calls of a function that has such a name */
    /* A sum of so many rows is not matched by chance in three digits. */
    CONVINCING_ROWS = 3,
    CONVINCING_DIGITS = 100,
};

typedef enum statistic {
    NONE,
    SUM,
    MEAN,
    LEAST,
    GREATEST,
    MEDIAN,
    DEVIATION,
    VARIANCE,
    VARIATION,
    GEOMETRIC_MEAN,
    PERCENTILE,
    COUNT
} statistic;

static const char *const labels[] = {
    [SUM] = (SUM_LABELS),
    [MEAN] = " average avg mean overall aggregated mittelwert durchschnitt moyenne promedio ",
    [LEAST] = " min minimum ",
    [GREATEST] = " max maximum ",
    [MEDIAN] = " median ",
    [DEVIATION] = " std stddev stdev sd deviation dev ",
    [VARIANCE] = " var variance ",
    [VARIATION] = " cv ",
    [GEOMETRIC_MEAN] = " geomean gmean geometric geo ",
    [COUNT] = " count n ",
};

typedef struct table_row {
    double value;      /* in nanoseconds or bytes, if it is a time or a size; NaN if it has none */
    double scale;      /* of its unit */
    double last_digit; /* what the last digit that is written stands for */
    const char *label;
    unsigned statistics; /* a bit for each that its label may mean */
    const char *subject; /* the name of the rows that it may sum up, as in "solve Total"; or NULL */
    bool says_total;
    bool is_sure;      /* by its label */
    bool is_confirmed; /* by the rows of its subject */
} table_row;

typedef struct summary_finder {
    const pw_columns *columns;
    table_row *rows;
    size_t count;
    PW_ARRAY(double) values;
} summary_finder;

/* The share that a label such as "p95" or "25%" stands for, or NaN. */
static double percentile_named(const char *label)
{
    bool has_prefix = tolower((unsigned char)*label) == 'p';
    if (!isdigit((unsigned char)label[has_prefix]))
        return NAN;
    char *end = NULL;
    double percent = pw_read_real(label + has_prefix, &end);
    return percent < 100 && pw_equal(end, has_prefix ? "" : "%") ? percent / 100 : NAN;
}

static unsigned statistics_named(const char *label)
{
    char *words = pw_strdup(label);
    char *last = strrchr(words, '_');
    words[strcspn(words, "_")] = '\0';
    unsigned found = *label ? 0 : 1U << SUM;
    for (statistic kind = SUM; kind <= COUNT; kind++)
        if (pw_is_listed(labels[kind], words) || (last && pw_is_listed(labels[kind], last + 1)))
            found |= 1U << kind;
    free(words);
    return isnan(percentile_named(label)) ? found : 1U << PERCENTILE;
}

/* The label stands under the names, or else in the first cell that holds text. */
static const char *label_of(const pw_columns *columns, size_t row)
{
    const char *label = pw_role_cell(columns, row, PW_COLUMN_NAME);
    for (size_t index = 0; !*label && index < columns->count; index++) {
        const char *cell = pw_csv_cell(columns->table->csv, row, index);
        pw_column_role role = columns->items[index].role;
        bool is_text = *cell && !strchr("0123456789+-.", *cell);
        label = is_text && role != PW_COLUMN_UNIT && role != PW_COLUMN_METRIC ? cell : "";
    }
    return label;
}

/* People write "** Total **", "Total:" and "Avg.". */
static const char *words_of_label(pw_arena *scratch, const char *label)
{
    char *words = pw_words_of(scratch, label, false);
    words += strspn(words, DECORATION);
    for (size_t length = strlen(words); length > 0 && strchr(DECORATION, words[length - 1]);)
        words[--length] = '\0';
    return words;
}

/* A label such as "solve Total" or "solve_mean" starts with the name of its group. */
static void read_label(const pw_columns *columns, table_row *row, pw_arena *scratch)
{
    const char *words = words_of_label(scratch, row->label);
    bool has_names = columns->of_role[PW_COLUMN_NAME] != PW_CSV_NO_COLUMN;
    row->statistics = *words || has_names ? statistics_named(words) : 0;
    row->is_sure = pw_is_listed(SURE_LABELS, words);
    row->says_total = pw_starts_with(words, "total_") || pw_starts_with(words, "overall_") ||
                      pw_ends_with(words, "_total");
    size_t length = strlen(row->label);
    while (length > 0 && !strchr(" _", row->label[length - 1]))
        length--;
    if (row->statistics && length > 1)
        row->subject = pw_arena_strndup(&columns->table->import->storage, row->label, length - 1);
}

/* The summary of one name has its label in another column, as in `solve,mean,1.5`. */
static void find_label_beside_name(const pw_columns *columns, size_t number, table_row *row,
                                   pw_arena *scratch)
{
    for (size_t index = 0; !row->statistics && index < columns->count; index++) {
        const pw_column *column = &columns->items[index];
        const char *cell = pw_csv_cell(columns->table->csv, number, index);
        bool may_label = column->role == PW_COLUMN_LABEL || column->role == PW_COLUMN_IDENTIFIER ||
                         column->role == PW_COLUMN_RANK || column->role == PW_COLUMN_THREAD;
        if (!may_label || !*cell || isdigit((unsigned char)*cell) || strpbrk(cell, " _"))
            continue;
        const char *word = words_of_label(scratch, cell);
        row->statistics = *word ? statistics_named(word) : 0;
        if (!row->statistics)
            continue;
        row->label = cell;
        row->subject = pw_role_cell(columns, number, PW_COLUMN_NAME);
        /* Among numbers of threads, "max" and "all" may be settings. */
        row->is_sure = pw_is_listed(SURE_LABELS, word) ||
                       (column->numeric && !pw_is_listed(" min max all ", word));
    }
}

static table_row describe_row(const pw_columns *columns, size_t row)
{
    table_row described = {NAN, .label = label_of(columns, row)};
    const char *unit = NULL;
    if (pw_columns_figure(columns, row, columns->main_figure, &described.value, &unit, NULL)) {
        const char *cell = pw_csv_cell(columns->table->csv, row, columns->main_figure);
        const char *mark = strrchr(cell, strchr(cell, '.') ? '.' : ',');
        described.scale = unit ? pw_unit_scale(unit) : 1;
        described.value *= described.scale;
        described.last_digit =
            described.scale * pow(0.1, mark ? (double)strspn(mark + 1, "0123456789") : 0);
    }
    pw_arena scratch = {0};
    read_label(columns, &described, &scratch);
    find_label_beside_name(columns, row, &described, &scratch);
    pw_arena_free(&scratch);
    return described;
}

static double geometric_mean(const double *values, size_t count)
{
    double sum = 0;
    for (size_t index = 0; index < count; index++)
        sum += log(values[index]);
    return exp(sum / (double)count);
}

/* Interpolated, as spreadsheets and pandas do. */
static double percentile(const double *sorted, size_t count, double share)
{
    if (isnan(share))
        return NAN;
    double position = share * (double)(count - 1);
    size_t below = (size_t)position;
    size_t above = PW_MIN(below + 1, count - 1);
    return sorted[below] + (sorted[above] - sorted[below]) * (position - (double)below);
}

static bool is_statistic(const table_row *row, statistic kind, double *values, size_t count)
{
    pw_statistic mean = pw_mean_of(values, count);
    double median = pw_median(values, count);
    double size = (double)count;
    double deviation = sqrt(mean.variance * size);
    const double expected[] = {[SUM] = mean.mean * size,
                               [MEAN] = mean.mean,
                               [LEAST] = values[0],
                               [GREATEST] = values[count - 1],
                               [MEDIAN] = median,
                               [DEVIATION] = deviation,
                               [VARIANCE] = deviation * deviation / row->scale,
                               [VARIATION] = deviation / mean.mean * row->scale,
                               [GEOMETRIC_MEAN] = geometric_mean(values, count),
                               [PERCENTILE] =
                                   percentile(values, count, percentile_named(row->label)),
                               [COUNT] = size * row->scale};
    /* Rounding may explain a difference, but for a doubtful label only a small one. */
    double rounding = row->last_digit / 2 * (kind == SUM ? size + 1 : 1);
    double one_percent = fabs(row->value) / 100;
    double tolerance = row->is_sure ? fmax(rounding, one_percent) : fmin(rounding, one_percent);
    /* A spread suffers more from the rounding of the other rows than their mean does. */
    if (kind == DEVIATION || kind == VARIANCE || kind == VARIATION)
        tolerance = fmax(tolerance, one_percent);
    if (kind == LEAST || kind == GREATEST || kind == COUNT)
        tolerance = fabs(row->value) * 1e-9;
    return fabs(row->value - expected[kind]) <= tolerance ||
           (kind == DEVIATION && fabs(row->value - deviation * sqrt(1 - 1 / size)) <= tolerance);
}

static bool have_same(const pw_columns *columns, size_t first, size_t second, pw_column_role role)
{
    return pw_equal(pw_role_cell(columns, first, role), pw_role_cell(columns, second, role));
}

/* Gathers the rows of data from `first` up to `end` that have the row's metric, and its cell of the
 * role `group`. The group of names is that of the row's subject. */
static void gather(summary_finder *finder, size_t row, size_t first, size_t end,
                   pw_column_role group)
{
    const pw_columns *columns = finder->columns;
    const char *key =
        group == PW_COLUMN_NAME ? finder->rows[row].subject : pw_role_cell(columns, row, group);
    finder->values.count = 0;
    for (size_t other = first; key && other < end; other++)
        if (!finder->rows[other].statistics && !isnan(finder->rows[other].value) &&
            have_same(columns, row, other, PW_COLUMN_METRIC) &&
            pw_equal(key, pw_role_cell(columns, other, group)))
            pw_array_push(&finder->values, finder->rows[other].value);
}

static bool sums_up(summary_finder *finder, size_t row, size_t first, size_t end,
                    pw_column_role group)
{
    gather(finder, row, first, end, group);
    const table_row *summary = &finder->rows[row];
    size_t fewest = summary->is_sure || (summary->says_total && group == PW_COLUMN_NAME) ? 1 : 2;
    for (statistic kind = SUM; kind <= COUNT && finder->values.count >= fewest; kind++)
        if ((summary->statistics & 1U << kind) &&
            is_statistic(summary, kind, finder->values.items, finder->values.count))
            return true;
    return false;
}

static size_t start_of_block_above(const summary_finder *finder, size_t row)
{
    while (row > 0 && finder->rows[row - 1].statistics)
        row--;
    while (row > 0 && !finder->rows[row - 1].statistics)
        row--;
    return row;
}

static bool agrees(summary_finder *finder, size_t row)
{
    size_t end = row;
    while (end < finder->count && finder->rows[end].statistics)
        end++;
    while (end < finder->count && !finder->rows[end].statistics)
        end++;
    return sums_up(finder, row, start_of_block_above(finder, row), row, PW_COLUMN_METRIC) ||
           sums_up(finder, row, row, end, PW_COLUMN_METRIC) ||
           sums_up(finder, row, 0, finder->count, PW_COLUMN_NAME) ||
           sums_up(finder, row, 0, finder->count, PW_COLUMN_METRIC) ||
           sums_up(finder, row, 0, finder->count, PW_COLUMN_RANK) ||
           sums_up(finder, row, 0, finder->count, PW_COLUMN_THREAD);
}

/* Whether the row sums up the rows of its subject that stand just above it. */
static bool ends_its_group(summary_finder *finder, size_t row)
{
    size_t first = row - PW_MIN(row, MOST_DOUBTFUL_ROWS);
    return sums_up(finder, row, first, row, PW_COLUMN_NAME);
}

/* A total that was measured by itself is a little more, or less, than the sum of its parts. */
static bool may_be_measured_total(summary_finder *finder, size_t row)
{
    if (!finder->rows[row].says_total)
        return false;
    gather(finder, row, 0, finder->count, PW_COLUMN_NAME);
    if (finder->values.count < 2)
        gather(finder, row, 0, finder->count, PW_COLUMN_METRIC);
    double sum = 0;
    PW_EACH (value, &finder->values)
        sum += *value;
    double own = 0; /* the label may come once for each rank or repeat */
    for (size_t other = 0; other < finder->count; other++)
        if (finder->rows[other].statistics &&
            pw_equal(finder->rows[other].label, finder->rows[row].label))
            own += finder->rows[other].value;
    return finder->values.count > 1 && own >= 0.9 * sum;
}

static double significant_digits(const table_row *row)
{
    double digits = round(row->value / row->last_digit);
    while (digits > 0 && fmod(digits, 10) == 0)
        digits /= 10;
    return digits;
}

/* The total under a list of names may have any label, in any language. */
static void find_total_by_figure(summary_finder *finder)
{
    size_t last = finder->count - 1;
    table_row *rows = finder->rows;
    while (last > 0 && (isnan(rows[last].value) ||
                        (rows[last].statistics && !(rows[last].statistics & 1U << SUM))))
        last--;
    if (rows[last].statistics || isnan(rows[last].value))
        return;
    for (size_t row = 0; row < last; row++)
        if (pw_equal(rows[row].label, rows[last].label))
            return;
    rows[last].statistics = 1U << SUM;
    rows[last].is_sure = false;
    bool is_sum = *rows[last].label && sums_up(finder, last, 0, last, PW_COLUMN_METRIC) &&
                  finder->values.count >= CONVINCING_ROWS;
    const pw_import_table *table = finder->columns->table;
    if (is_sum && (significant_digits(&rows[last]) >= CONVINCING_DIGITS ||
                   table->import->options->summary_rows))
        return;
    rows[last].statistics = 0;
    if (is_sum)
        pw_import_caveat(table->import,
                         "the row '%s' (line %" PRIu64 ") equals the sum of those above it; if it "
                         "is their total, import with --summary-rows drop",
                         rows[last].label, pw_csv_line(table->csv, last));
}

/* Makes data of the doubtful rows that agree with nothing. That changes what the others sum up, so
 * the least likely go first: those with a label of several words, or none. */
static void clear_doubts(summary_finder *finder)
{
    size_t doubtful = 0;
    for (size_t row = 0; row < finder->count; row++) {
        table_row *each = &finder->rows[row];
        each->is_confirmed = each->statistics && ends_its_group(finder, row);
        doubtful += each->statistics && !each->is_sure && !each->is_confirmed;
    }
    bool are_few = doubtful <= MOST_DOUBTFUL_ROWS;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t row = 0; row < finder->count; row++) {
            table_row *each = &finder->rows[row];
            bool is_due = pass == 1 || !*each->label || strpbrk(each->label, " _");
            if (!each->statistics || each->is_sure || each->is_confirmed || !is_due ||
                (are_few && agrees(finder, row)))
                continue;
            each->is_sure = are_few && may_be_measured_total(finder, row);
            each->statistics = each->is_sure ? each->statistics : 0;
        }
    }
}

static bool judge_rows(summary_finder *finder, bool *left_out, pw_error *error)
{
    pw_import *import = finder->columns->table->import;
    const pw_csv *csv = finder->columns->table->csv;
    bool drops = pw_equal(import->options->summary_rows, "drop");
    pw_buffer lines = {0};
    bool succeeded = true;
    for (size_t row = 0; succeeded && row < finder->count; row++) {
        const table_row *each = &finder->rows[row];
        if (!each->statistics)
            continue;
        if (each->is_sure && !each->is_confirmed && !drops && !isnan(each->value) &&
            !agrees(finder, row))
            succeeded =
                pw_fail(error, PW_ERROR_INPUT,
                        "%s:%" PRIu64 ": the row '%s' is named like a summary, but its figure "
                        "is not that of the other rows; import with --summary-rows drop to "
                        "leave it out, or --summary-rows keep to add it up",
                        import->name, pw_csv_line(csv, row), each->label);
        left_out[row] = true;
        if (lines.size < 100)
            pw_buffer_printf(&lines, "%s%" PRIu64, lines.size ? ", " : "", pw_csv_line(csv, row));
    }
    if (succeeded && lines.size > 0)
        pw_import_caveat(import,
                         "rows that sum up the others were left out (line %s); to add them "
                         "up, import with --summary-rows keep",
                         pw_buffer_text(&lines));
    pw_buffer_free(&lines);
    return succeeded;
}

bool pw_find_summary_rows(const pw_columns *columns, bool *left_out, pw_error *error)
{
    const char *choice = columns->table->import->options->summary_rows;
    if (pw_equal(choice, "keep") || pw_csv_row_count(columns->table->csv) < 2)
        return true;
    summary_finder finder = {columns, .count = pw_csv_row_count(columns->table->csv)};
    finder.rows = PW_NEW(table_row, finder.count);
    for (size_t row = 0; row < finder.count; row++) {
        /* A row that has a place in time is an event. */
        const char *start = pw_role_cell(columns, row, PW_COLUMN_START);
        bool is_event = *start && strchr("0123456789", *start);
        finder.rows[row] = left_out[row] || columns->main_figure == PW_CSV_NO_COLUMN
                               ? (table_row){NAN, .label = ""}
                               : describe_row(columns, row);
        if (is_event)
            finder.rows[row].statistics = 0;
        if (choice && *finder.rows[row].label && !strpbrk(finder.rows[row].label, " _") &&
            !finder.rows[row].subject)
            finder.rows[row].is_sure = true;
    }
    if (columns->of_role[PW_COLUMN_START] == PW_CSV_NO_COLUMN &&
        columns->of_role[PW_COLUMN_STACK] == PW_CSV_NO_COLUMN)
        find_total_by_figure(&finder);
    clear_doubts(&finder);
    bool succeeded = judge_rows(&finder, left_out, error);
    pw_array_free(&finder.values);
    free(finder.rows);
    return succeeded;
}
