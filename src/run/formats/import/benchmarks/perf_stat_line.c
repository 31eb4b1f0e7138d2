/* Reads one count of `perf stat`. perf writes numbers as the user's locale does. */
#include "run/formats/import/benchmarks/perf_stat_line.h"

#include <ctype.h>
#include <math.h>

#include "base/text/strings.h"
#include "run/formats/encoding/json_document.h"
#include "run/formats/import/importer.h"

#define DIGITS "0123456789"

enum {
    MOST_FIELDS = 32,
    DIGITS_IN_GROUP = 3,
    DECIMALS_OF_INTERVAL = 9,
};

typedef struct field_list {
    char *items[MOST_FIELDS];
    size_t count;
} field_list;

/* An empty field is left out unless `keeps_empty`. A spreadsheet may have put fields in quotes. */
static field_list split(char *line, char separator, bool keeps_empty)
{
    field_list fields = {0};
    for (char *rest = line; rest && fields.count < MOST_FIELDS;) {
        char *quoted = NULL;
        if (*rest == '"' && strchr(rest + 1, '"')) {
            rest++;
            quoted = strsep(&rest, "\"");
        }
        char *plain = strsep(&rest, (char[]){separator, '\0'});
        char *field = pw_trim(quoted ? quoted : plain);
        if (*field || keeps_empty)
            fields.items[fields.count++] = field;
    }
    return fields;
}

static const char *field_at(const field_list *fields, size_t index)
{
    return index < fields->count ? fields->items[index] : "";
}

/* A spreadsheet saves a large count as "1.23457E+11". */
static bool read_exponent_form(const char *text, double *value)
{
    return strcasestr(text, "E+") && pw_parse_real(text, strlen(text), value);
}

static bool is_number(const char *text)
{
    if (read_exponent_form(text, &(double){0}))
        return true;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        if (!strchr(DIGITS ".,' ", *at) && *at < 0x80)
            return false;
    return isdigit((unsigned char)*text);
}

static bool is_value(const char *text)
{
    return is_number(text) || pw_starts_with(text, "<not");
}

/* perf never prints exactly three decimals for a count, so a mark before three digits groups. */
static double number_of(const char *text)
{
    double value = 0;
    if (read_exponent_form(text, &value))
        return value;
    size_t digits_after_mark = 0;
    bool has_mark = false;
    for (const char *at = text; *at && *at != '%'; at++) {
        bool is_digit = isdigit((unsigned char)*at);
        value = is_digit ? value * 10 + (*at - '0') : value;
        digits_after_mark = is_digit ? digits_after_mark + 1 : 0;
        has_mark = is_digit ? has_mark : *at == '.' || *at == ',';
    }
    if (!isdigit((unsigned char)*text))
        return NAN;
    bool has_decimals = has_mark && digits_after_mark != DIGITS_IN_GROUP;
    return has_decimals ? value / pow(10, (double)digits_after_mark) : value;
}

static double seconds_of(char *text)
{
    char *comma = strchr(text, ',');
    if (comma)
        *comma = '.';
    return pw_read_real(text, NULL);
}

static void take_place(const field_list *fields, size_t end, pw_arena *storage,
                       pw_stat_count *count)
{
    count->place = "";
    for (size_t index = 0; index < end; index++)
        count->place = pw_arena_format(storage, "%s %s", count->place, fields->items[index]);
    const char *mark = end > 0 ? strpbrk(fields->items[0], ".,") : NULL;
    count->is_of_interval =
        mark && is_number(fields->items[0]) && strlen(mark + 1) == DECIMALS_OF_INTERVAL;
}

/* "0.2025 seconds time elapsed", "0.20 +- 0.01 seconds time elapsed" or "0.19 seconds user". */
static bool parse_seconds(const field_list *words, pw_stat_count *count)
{
    bool has_error = pw_equal(field_at(words, 1), "+-");
    size_t unit = has_error ? 3 : 1;
    const char *kind = field_at(words, unit + 1);
    if (!pw_equal(field_at(words, unit), "seconds") || !pw_is_listed(" time user sys ", kind))
        return false;
    count->event = *kind == 't' ? PW_METRIC_WALL_TIME : *kind == 'u' ? "user_time" : "system_time";
    count->unit = "s";
    count->value = seconds_of(words->items[0]);
    if (has_error && count->value > 0)
        count->relative_error = seconds_of(words->items[2]) / count->value;
    return true;
}

/* Makes one word of "<not counted>", and of digits that are grouped by spaces. */
static void join_words(char *line)
{
    for (char *at = strchr(line, ' '); at; at = strchr(at + 1, ' ')) {
        bool groups = at > line && isdigit((unsigned char)at[-1]) &&
                      strspn(at + 1, DIGITS) == DIGITS_IN_GROUP;
        if (groups || (at - line >= 4 && pw_starts_with(at - 4, "<not")))
            *at = '\'';
    }
}

bool pw_parse_stat_text(const char *line, pw_arena *storage, pw_stat_count *count)
{
    *count = (pw_stat_count){.place = ""};
    char *text = pw_arena_strdup(storage, line);
    char *spread = strstr(text, "( +-");
    if (spread)
        count->relative_error = number_of(spread + strspn(spread, "( +-")) / 100;
    text[strcspn(text, "#")] = '\0';
    char *remark = strstr(text, " (");
    if (remark)
        *remark = '\0';
    join_words(text);
    field_list words = split(text, ' ', false);
    if (parse_seconds(&words, count))
        return true;
    size_t end = words.count; /* of the value */
    while (end > 0 && !is_value(words.items[end - 1]))
        end--;
    if (end == 0 || end == words.count || words.count - end > 3)
        return false;
    /* Two words are a unit and an event, or else an event and its control group. */
    const char *first = words.items[end];
    bool has_unit = words.count - end > 1 && (pw_is_known_unit(first) || pw_equal(first, "Joules"));
    count->value = number_of(words.items[end - 1]);
    count->unit = has_unit ? first : "";
    count->event = words.items[end + has_unit];
    take_place(&words, end - 1, storage, count);
    count->place =
        pw_arena_format(storage, "%s%s", count->place, field_at(&words, end + has_unit + 1));
    return true;
}

/* After the event come, each if asked for, its control group and its spread; then the time that it
 * ran, and that as a percentage. */
static bool parse_csv_tail(const field_list *fields, size_t index, pw_arena *storage,
                           pw_stat_count *count)
{
    const char *group = field_at(fields, index);
    if (!isdigit((unsigned char)*group)) {
        count->place = pw_arena_format(storage, "%s%s", count->place, group);
        index++;
    }
    if (pw_ends_with(field_at(fields, index + 1), "%")) {
        fields->items[index + 1][-1] = '.';
        count->relative_error = number_of(fields->items[index]) / 100;
        index += 2;
    } else if (pw_ends_with(field_at(fields, index), "%")) {
        count->relative_error = number_of(fields->items[index++]) / 100;
    }
    const char *running = field_at(fields, index);
    bool is_whole = is_number(running) && number_of(running) == floor(number_of(running));
    return is_whole && is_number(field_at(fields, index + 1));
}

static bool parse_fields(char *line, char separator, pw_arena *storage, pw_stat_count *count)
{
    field_list fields = split(line, separator, true);
    size_t at = 0; /* the value, which a unit and an event follow */
    while (at + 2 < fields.count &&
           !(is_value(fields.items[at]) && !is_value(fields.items[at + 1]) &&
             *fields.items[at + 2] && !is_value(fields.items[at + 2])))
        at++;
    if (at + 2 >= fields.count)
        return false;
    *count = (pw_stat_count){.event = fields.items[at + 2], .unit = fields.items[at + 1]};
    count->value = number_of(fields.items[at]);
    /* A decimal comma splits a scaled value, which always has two decimals. */
    bool is_split = at > 0 && *count->unit && !pw_equal(count->unit, "ns") &&
                    strlen(fields.items[at]) == 2 && is_number(fields.items[at - 1]);
    if (is_split)
        count->value = number_of(fields.items[at - 1]) + count->value / 100;
    take_place(&fields, at - is_split, storage, count);
    /* The terms of an event such as cpu/event=0x3c,umask=0/ are split too. */
    size_t next = at + 3;
    for (const char *slash;
         (slash = strchr(count->event, '/')) && !strchr(slash + 1, '/') && next < fields.count;)
        count->event = pw_arena_format(storage, "%s,%s", count->event, fields.items[next++]);
    return parse_csv_tail(&fields, next, storage, count);
}

bool pw_parse_stat_csv(const char *line, pw_arena *storage, pw_stat_count *count)
{
    for (const char *separator = ";\t|,"; *separator; separator++)
        if (strchr(line, *separator) &&
            parse_fields(pw_arena_strdup(storage, line), *separator, storage, count))
            return true;
    return false;
}

bool pw_parse_stat_json(const char *line, pw_arena *storage, pw_stat_count *count)
{
    static const char *const places[] = {"interval", "cpu",  "core",   "cache",  "cluster",
                                         "die",      "node", "socket", "thread", "cgroup"};
    /* perf writes decimal commas even in JSON. */
    char *text = pw_arena_strdup(storage, line);
    for (char *at = strchr(text, ','); at; at = strchr(at + 1, ','))
        if (at > text && isdigit((unsigned char)at[-1]) && isdigit((unsigned char)at[1]))
            *at = '.';
    pw_json_span object;
    if (!pw_json_scan(&(pw_json_cursor){.at = text}, &object))
        return false;
    const char *value = pw_json_text_in(&object, "counter-value", storage);
    *count = (pw_stat_count){
        .place = "",
        .is_of_interval = !isnan(pw_json_number_in(&object, "interval")),
        .event = pw_json_text_in(&object, "event", storage),
        .unit = pw_json_text_in(&object, "unit", storage),
        .value = number_of(value),
        .relative_error = fmax(pw_json_number_in(&object, "variance"), 0) / 100,
    };
    pw_parse_real(value, strlen(value), &count->value);
    for (size_t index = 0; index < PW_COUNT_OF(places); index++)
        count->place = pw_arena_format(storage, "%s%s ", count->place,
                                       pw_json_text_in(&object, places[index], storage));
    return *value && *count->event;
}
