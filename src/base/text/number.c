/* Strict parsing of numbers, the same in every locale. */
#include "base/text/number.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
    EXPONENT_LIMIT = 1000000,
    GROUP_DIGITS = 3,
    DIGITS_THAT_FIT = 19, /* in 64 bits */
};

/* The parts of a number in scientific notation. */
typedef struct {
    bool negative;
    const char *whole;
    size_t whole_length;
    const char *fraction;
    size_t fraction_length;
    int64_t exponent;
} number_parts;

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && is_digit(*at))
        at++;
    return at;
}

static const char *skip_sign(const char *at, const char *end, bool *negative)
{
    *negative = at < end && *at == '-';
    return at < end && (*at == '-' || *at == '+') ? at + 1 : at;
}

static bool append_digit(uint64_t *magnitude, unsigned base, unsigned digit)
{
    return !__builtin_mul_overflow(*magnitude, base, magnitude) &&
           !__builtin_add_overflow(*magnitude, digit, magnitude);
}

static bool apply_sign(uint64_t magnitude, bool negative, int64_t *value)
{
    if (magnitude > (uint64_t)INT64_MAX + (negative ? 1 : 0))
        return false;
    *value = (int64_t)(negative ? 0 - magnitude : magnitude);
    return true;
}

static unsigned digit_value(char character)
{
    if (is_digit(character))
        return (unsigned)(character - '0');
    unsigned lower = (unsigned char)character | 0x20U;
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : 16;
}

static bool parse_digits(const char *at, const char *end, unsigned base, uint64_t *value)
{
    if (at == end)
        return false;
    uint64_t magnitude = 0;
    for (; at < end; at++) {
        unsigned digit = digit_value(*at);
        if (digit >= base || !append_digit(&magnitude, base, digit))
            return false;
    }
    *value = magnitude;
    return true;
}

static bool has_hex_prefix(const char *text, size_t length)
{
    return length > 2 && text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
}

bool pw_parse_integer(const char *text, size_t length, int64_t *value)
{
    bool negative = false;
    const char *digits = skip_sign(text, text + length, &negative);
    uint64_t magnitude = 0;
    return parse_digits(digits, text + length, 10, &magnitude) &&
           apply_sign(magnitude, negative, value);
}

bool pw_parse_hex(const char *text, size_t length, uint64_t *value)
{
    return parse_digits(text + (has_hex_prefix(text, length) ? 2 : 0), text + length, 16, value);
}

bool pw_parse_unsigned(const char *text, size_t length, uint64_t *value)
{
    if (has_hex_prefix(text, length))
        return pw_parse_hex(text, length, value);
    return parse_digits(text, text + length, 10, value);
}

static bool parse_exponent(const char *at, const char *end, int64_t *exponent)
{
    bool negative = false;
    at = skip_sign(at, end, &negative);
    if (at == end || skip_digits(at, end) != end)
        return false;
    int64_t magnitude = 0;
    for (; at < end && magnitude < EXPONENT_LIMIT; at++)
        magnitude = magnitude * 10 + (*at - '0');
    *exponent = negative ? -magnitude : magnitude;
    return true;
}

static bool split_number(const char *text, size_t length, number_parts *parts)
{
    const char *end = text + length;
    parts->whole = skip_sign(text, end, &parts->negative);
    const char *at = skip_digits(parts->whole, end);
    parts->whole_length = (size_t)(at - parts->whole);
    parts->fraction = at;
    if (at < end && *at == '.') {
        parts->fraction = at + 1;
        at = skip_digits(at + 1, end);
    }
    parts->fraction_length = (size_t)(at - parts->fraction);
    parts->exponent = 0;
    if (parts->whole_length + parts->fraction_length == 0)
        return false;
    return at == end ||
           ((*at == 'e' || *at == 'E') && parse_exponent(at + 1, end, &parts->exponent));
}

/* The digit at `index`, counting through the whole part, the fraction and then zeros. */
static char digit_at(const number_parts *parts, size_t index)
{
    if (index < parts->whole_length)
        return parts->whole[index];
    index -= parts->whole_length;
    if (index < parts->fraction_length)
        return parts->fraction[index];
    return '0';
}

double pw_read_real(const char *text, char **end)
{
    /* The C locale is a constant of the C library, so this neither allocates nor fails. */
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", NULL);
    double value = strtod_l(text, end, c_locale);
    freelocale(c_locale);
    return value;
}

float pw_read_float(const char *text, char **end)
{
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", NULL);
    float value = strtof_l(text, end, c_locale);
    freelocale(c_locale);
    return value;
}

bool pw_parse_real(const char *text, size_t length, double *value)
{
    /* strtod also takes white space, hexadecimal and words such as "nan". */
    number_parts parts;
    if (!split_number(text, length, &parts))
        return false;
    char *terminated = pw_strndup(text, length);
    double number = pw_read_real(terminated, NULL);
    free(terminated);
    if (!isfinite(number))
        return false;
    *value = number;
    return true;
}

/* The usual case, in one pass: digits and perhaps a point, with nothing to round or overflow. */
static bool parse_short_decimal(const char *at, const char *end, int scale, int64_t *value)
{
    uint64_t magnitude = 0;
    const char *start = at;
    for (; at < end && is_digit(*at); at++)
        magnitude = magnitude * 10 + (unsigned)(*at - '0');
    if (at == start || scale < 0 || at - start + scale > DIGITS_THAT_FIT)
        return false;
    if (at != end && *at == '.')
        at++;
    for (; scale > 0; scale--)
        magnitude = magnitude * 10 + (at < end && is_digit(*at) ? (unsigned)(*at++ - '0') : 0);
    return at == end && apply_sign(magnitude, false, value);
}

bool pw_parse_decimal(const char *text, size_t length, int scale, int64_t *value)
{
    if (parse_short_decimal(text, text + length, scale, value))
        return true;
    number_parts parts;
    if (!split_number(text, length, &parts))
        return false;
    int64_t kept = (int64_t)parts.whole_length + parts.exponent + scale;
    int64_t written = (int64_t)(parts.whole_length + parts.fraction_length);
    uint64_t magnitude = 0;
    for (int64_t index = 0; index < kept && (index < written || magnitude != 0); index++)
        if (!append_digit(&magnitude, 10, (unsigned)(digit_at(&parts, (size_t)index) - '0')))
            return false;
    bool rounds_up = kept >= 0 && digit_at(&parts, (size_t)kept) >= '5';
    return append_digit(&magnitude, 1, rounds_up ? 1 : 0) &&
           apply_sign(magnitude, parts.negative, value);
}

/* Reads one character of a typed number as its ASCII equal. Group spaces become ' '. */
static char next_plain_character(const char **cursor)
{
    static const struct {
        const char *spelling;
        char plain;
    } equals[] = {{"\u2212", '-'}, {"\u2013", '-'}, {"\u00a0", ' '}, {"\u202f", ' '},
                  {"\u2009", ' '}, {"\u2019", ' '}, {"'", ' '}};
    const unsigned char *at = (const unsigned char *)*cursor;
    if (at[0] == 0xef && at[1] == 0xbc && at[2] >= 0x8b && at[2] <= 0x99) {
        *cursor += 3;
        return (char)(at[2] - 0x60); /* Full-width forms of "+,-./" and the digits. */
    }
    bool may_differ = at[0] >= 0x80 || at[0] == '\'';
    for (size_t index = 0; may_differ && index < PW_COUNT_OF(equals); index++) {
        size_t length = strlen(equals[index].spelling);
        if (strncmp(*cursor, equals[index].spelling, length) == 0) {
            *cursor += length;
            return equals[index].plain;
        }
    }
    return *(*cursor)++;
}

/* Removes the group separators from the whole part that starts at `digits`. */
static bool remove_groups(char *digits, char separator)
{
    size_t leading = strspn(digits, "0123456789");
    char *at = digits + leading;
    while (*at == separator || *at == ' ') {
        size_t size = strspn(at + 1, "0123456789");
        /* In India, all groups but the last have two digits: "51,95,632". */
        bool is_pair = size == 2 && leading <= 2 && *at == ',' && at[size + 1] == ',';
        if (leading == 0 || leading > GROUP_DIGITS || digits[0] == '0' ||
            (size != GROUP_DIGITS && !is_pair))
            return false;
        memmove(at, at + 1, strlen(at));
        at += size;
    }
    return true;
}

bool pw_number_normalize(const char *text, char mark, char plain[PW_NUMBER_TEXT_SIZE])
{
    size_t length = 0;
    while (*text != '\0') {
        if (length + 1 == PW_NUMBER_TEXT_SIZE)
            return false;
        plain[length++] = next_plain_character(&text);
    }
    plain[length] = '\0';
    char separator = mark == '.' ? ',' : '.';
    char *digits = plain + (plain[0] == '-' || plain[0] == '+' ? 1 : 0);
    if (!remove_groups(digits, separator) || strchr(plain, separator) != NULL)
        return false;
    char *found = strchr(plain, mark);
    if (found != NULL)
        *found = '.';
    number_parts parts;
    return split_number(plain, strlen(plain), &parts);
}

pw_decimal_mark pw_number_mark(const char *text)
{
    char with_point[PW_NUMBER_TEXT_SIZE];
    char with_comma[PW_NUMBER_TEXT_SIZE];
    bool point = pw_number_normalize(text, '.', with_point);
    bool comma = pw_number_normalize(text, ',', with_comma);
    if (point && comma)
        return strcmp(with_point, with_comma) == 0 ? PW_MARK_NONE : PW_MARK_AMBIGUOUS;
    if (point)
        return PW_MARK_POINT;
    return comma ? PW_MARK_COMMA : PW_MARK_NOT_A_NUMBER;
}
