/* Imports the counts of `perf stat`, as text, CSV (-x) or JSON (-j). Counts of intervals, CPUs and
 * threads are added up. A count that comes again, as with --append, is a repeat if all
 * the others come again too. */
#include <math.h>

#include "base/containers/map.h"
#include "base/text/number.h"
#include "base/text/strings.h"
#include "run/formats/encoding/names.h"
#include "run/formats/import/benchmarks/perf_stat_line.h"
#include "run/formats/import/benchmarks/repeats.h"

#define HEADING "Performance counter stats for "
#define INTERVAL_HEADING "#           time "
#define NO_BREAK_SPACE "\u00a0"
#define UNNAMED_PROGRAM "[program]"

typedef bool count_parser(const char *line, pw_arena *storage, pw_stat_count *count);

typedef struct event_sum {
    pw_repeat repeat;
    int round; /* how often the event came before */
} event_sum;

typedef struct stat_reader {
    pw_import *import;
    count_parser *parse;
    const char *command;
    double run_count;
    bool has_intervals;
    bool awaits_elapsed; /* the text form ends with the elapsed time */
    bool ends_inside_line;
    pw_intern_table places;   /* of each event */
    pw_map times_seen;        /* by place */
    pw_intern_table sum_keys; /* an event, and which time it is seen */
    PW_ARRAY(event_sum) sums;
    pw_intern_table uncounted;
} stat_reader;

/* A title or a line of the program's output, which cannot be the header of some other table. */
static bool has_one_cell(const char *line)
{
    const char *rest = line + strcspn(line, ",;\t|");
    return *line != '{' && !rest[strspn(rest, ",;\t|\"")];
}

/* Text from a terminal has colour codes, and text from a web page has no-break spaces. */
static char *make_plain(char *text)
{
    char *kept = text;
    for (const char *at = pw_remove_colors(text); *at; at++) {
        bool is_space = pw_starts_with(at, NO_BREAK_SPACE);
        *kept++ = is_space ? ' ' : *at;
        at += is_space ? strlen(NO_BREAK_SPACE) - 1 : 0;
    }
    *kept = '\0';
    return text;
}

/* The program's own output may come before the counts. */
static count_parser *form_of(char *text, pw_arena *storage)
{
    const char *heading = strstr(text, HEADING "'");
    if ((heading && (heading == text || strchr(" \n", heading[-1]))) ||
        (strstr(text, INTERVAL_HEADING) && strstr(text, " counts unit ")))
        return pw_parse_stat_text;
    const char *line = "";
    while (text && (has_one_cell(line) || *line == '#'))
        line = pw_trim(strsep(&text, "\n"));
    count_parser *form = *line == '{' ? pw_parse_stat_json : pw_parse_stat_csv;
    pw_stat_count count;
    return form(line, storage, &count) ? form : NULL;
}

static count_parser *find_form(const pw_probe *probe)
{
    pw_arena storage = {0};
    count_parser *form = form_of(make_plain(pw_arena_strdup(&storage, probe->text)), &storage);
    pw_arena_free(&storage);
    return form;
}

static bool recognizes(const pw_probe *probe)
{
    return find_form(probe) != NULL;
}

/* An event that is in two groups is counted twice in one run, which is no repeat. */
static void end_block(stat_reader *reader)
{
    size_t *event_counts = PW_NEW(size_t, reader->sums.count + 1); /* by round */
    PW_EACH (sum, &reader->sums)
        event_counts[sum->round]++;
    PW_EACH (sum, &reader->sums) {
        sum->repeat.benchmark = reader->command ? reader->command : UNNAMED_PROGRAM;
        if (event_counts[sum->round] == event_counts[0])
            pw_add_repeat(reader->import, sum->repeat);
    }
    free(event_counts);
    reader->sums.count = 0;
    pw_intern_free(&reader->places);
    pw_intern_free(&reader->sum_keys);
    pw_map_clear(&reader->times_seen);
    reader->has_intervals = false;
}

/* `subject` is such as "'./app' (5 runs):". */
static void read_heading(stat_reader *reader, const char *subject)
{
    /* After intervals, a heading starts the summary of the same run. */
    if (!reader->has_intervals)
        end_block(reader);
    const char *first = strchr(subject, '\'');
    const char *last = strrchr(subject, '\'');
    if (first == last)
        return;
    reader->command = pw_arena_strndup(&reader->import->storage, first + 1, last - first - 1);
    reader->run_count = pw_starts_with(last, "' (") ? pw_read_real(last + 3, NULL) : 0;
    reader->awaits_elapsed = true;
    pw_import_provenance(reader->import, PW_PROVENANCE_COMMAND, reader->command);
}

static void add_count(stat_reader *reader, const pw_stat_count *count, pw_arena *scratch)
{
    pw_arena *storage = &reader->import->storage;
    uint32_t place =
        pw_intern(&reader->places, pw_arena_format(scratch, "%s\n%s", count->event, count->place));
    int times_seen = (int)(*pw_map_slot(&reader->times_seen, place, NULL))++;
    uint32_t number =
        pw_intern(&reader->sum_keys, pw_arena_format(scratch, "%s\n%d", count->event, times_seen));
    if (number == reader->sums.count) {
        pw_repeat added = {.metric = pw_arena_strdup(storage, count->event),
                           .unit = pw_arena_strdup(storage, *count->unit ? count->unit : "count"),
                           .count = reader->run_count};
        pw_array_push(&reader->sums, (event_sum){added, times_seen});
    }
    pw_repeat *sum = &reader->sums.items[number].repeat;
    sum->value += count->value;
    sum->standard_error = hypot(sum->standard_error, count->value * count->relative_error);
}

static void take_count(stat_reader *reader, const pw_stat_count *count, pw_arena *scratch)
{
    bool is_seconds = pw_equal(count->unit, "s");
    reader->awaits_elapsed &= !is_seconds;
    reader->has_intervals |= count->is_of_interval;
    if (isnan(count->value) && !count->is_of_interval)
        pw_intern(&reader->uncounted, count->event);
    else if (!isnan(count->value) && (is_seconds || count->is_of_interval == reader->has_intervals))
        add_count(reader, count, scratch);
}

static bool read_line(void *data, pw_line *line, pw_error *error)
{
    (void)error;
    stat_reader *reader = data;
    const char *text = pw_trim(make_plain(line->text));
    if (pw_starts_with(text, "# started on"))
        end_block(reader);
    if (pw_starts_with(text, HEADING))
        read_heading(reader, text + strlen(HEADING));
    if (!*text || *text == '#' || pw_starts_with(text, HEADING))
        return true;
    pw_arena scratch = {0};
    pw_stat_count count;
    bool is_count = reader->parse(text, &scratch, &count);
    /* Text has no sure shape. Its counts stand between the heading and the elapsed time, or start
     * with their interval. */
    if (is_count && reader->parse == pw_parse_stat_text && !pw_equal(count.unit, "s"))
        is_count = line->terminated && (reader->awaits_elapsed || count.is_of_interval);
    if (is_count)
        take_count(reader, &count, &scratch);
    reader->ends_inside_line = !is_count && !line->terminated;
    pw_arena_free(&scratch);
    return true;
}

static void warn_of_uncounted(const stat_reader *reader)
{
    pw_buffer events = {0};
    for (uint32_t number = 0; number < pw_intern_count(&reader->uncounted); number++)
        pw_buffer_printf(&events, "%s%s", number ? ", " : "",
                         pw_intern_text(&reader->uncounted, number));
    if (events.size > 0)
        pw_import_caveat(reader->import, "perf could not count %s", pw_buffer_text(&events));
    pw_buffer_free(&events);
}

static bool read_stat(pw_import *import, pw_error *error)
{
    pw_probe probe;
    if (!pw_probe_take(&probe, import->stream, error))
        return false;
    stat_reader reader = {import, find_form(&probe)};
    pw_probe_free(&probe);
    bool succeeded = !reader.parse || pw_import_lines(import, read_line, &reader, error);
    end_block(&reader);
    succeeded = succeeded && pw_require_repeats(import, "event that perf stat counted", error);
    if (succeeded)
        warn_of_uncounted(&reader);
    if (succeeded && (reader.awaits_elapsed || reader.ends_inside_line))
        pw_import_truncated(import);
    pw_array_free(&reader.sums);
    pw_map_free(&reader.times_seen);
    pw_intern_free(&reader.uncounted);
    return succeeded;
}

const pw_importer pw_perf_stat_importer = {"perf-stat", recognizes, read_stat,
                                           .finish = pw_finish_repeats};
