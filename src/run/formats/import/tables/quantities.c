/* Reads cells that hold more than a number. */
#include "run/formats/import/tables/quantities.h"

#include <ctype.h>
#include <math.h>

#include "base/text/strings.h"
#include "run/formats/import/importer.h"

/* In a heading, these would more often mean something else: "min" is a minimum. */
static const char *const short_units[][2] = {
    {" B B/op ", "bytes"},     {" ps ", "picoseconds"},
    {" ns/op ns/iter ", "ns"}, {" us/op us/iter \u00b5s/op \u03bcs/op ", "us"},
    {" ms/op ms/iter ", "ms"}, {" s/op s/iter ", "s"},
    {" min mins ", "minutes"}, {" h hr hrs ", "hours"},
};

const char *pw_unit_of_cell(const char *text)
{
    for (size_t index = 0; index < PW_COUNT_OF(short_units); index++)
        if (pw_is_listed(short_units[index][0], text))
            return short_units[index][1];
    return text;
}

static const char *past_last_digit(const char *start, const char *end)
{
    while (end > start && !isdigit((unsigned char)end[-1]))
        end--;
    return end;
}

static const char *past_spaces(const char *text)
{
    text += strspn(text, " ");
    return text + (pw_starts_with(text, "\u00a0") ? strlen("\u00a0") : 0);
}

const char *pw_split_quantity(const char *cell, char number[PW_NUMBER_TEXT_SIZE])
{
    const char *digits_end = past_last_digit(cell, cell + strlen(cell));
    const char *unit = past_spaces(digits_end);
    const char *spread = strstr(cell, "±");
    if (spread)
        digits_end = past_last_digit(cell, spread);
    bool has_extra = spread ? past_spaces(digits_end) == spread : *unit != '\0';
    if (!has_extra || digits_end == cell || digits_end - cell >= PW_NUMBER_TEXT_SIZE)
        return NULL;
    snprintf(number, PW_NUMBER_TEXT_SIZE, "%.*s", (int)(digits_end - cell), cell);
    if (pw_number_mark(number) == PW_MARK_NOT_A_NUMBER)
        return NULL;
    if (spread && (!*unit || pw_equal(unit, "%")))
        return "";
    unit = pw_unit_of_cell(unit);
    return pw_is_known_unit(unit) ? unit : NULL;
}

double pw_seconds_of_parts(const char *cell)
{
    static const char letters[] = "hms";
    static const double lengths_s[] = {3600, 60, 1};
    double seconds = 0;
    size_t part_count = 0;
    for (size_t index = 0; letters[index] && isdigit((unsigned char)*cell); index++) {
        char *end = NULL;
        double value = pw_read_real(cell, &end);
        if (*end != letters[index])
            continue;
        seconds += value * lengths_s[index];
        part_count++;
        cell = end + 1 + strspn(end + 1, " ");
    }
    return part_count > 1 && !*cell ? seconds : NAN;
}

double pw_seconds_of_clock(const char *cell)
{
    const double day_seconds = 24 * 3600;
    size_t digit_count = strspn(cell, "0123456789");
    bool has_days = digit_count > 0 && cell[digit_count] == '-';
    double days = has_days ? pw_read_real(cell, NULL) : 0;
    cell += has_days ? digit_count + 1 : 0;
    double seconds = 0;
    size_t part_count = 0;
    for (const char *at = cell; isdigit((unsigned char)*at) && part_count < 3;) {
        char *end = NULL;
        seconds = seconds * 60 + pw_read_real(at, &end);
        part_count++;
        if (!*end && (part_count == 3 || (part_count == 2 && strchr(at, '.'))))
            return days * day_seconds + seconds;
        at = *end == ':' ? end + 1 : "";
    }
    return NAN;
}
