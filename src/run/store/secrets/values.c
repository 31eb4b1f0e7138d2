/* Finds the value that follows a suspicious name: NAME=VALUE, "NAME": "VALUE", --NAME VALUE, a
 * header, or an element of XML. */
#include <ctype.h>
#include <string.h>

#include "base/text/strings.h"
#include "run/store/secrets/parts.h"

#define QUOTES "\"'"
#define BLANKS " \t\r\n" PW_ARGUMENT_BREAK

static const char headers[] = " authorization proxy-authorization cookie set-cookie ";
static const char schemes[] = " apikey basic bearer bot digest negotiate ntlm oauth token ";

/* How a value is joined to its name. */
typedef enum joint {
    BY_NOTHING,
    BY_EQUALS,
    BY_COLON,
    BY_QUOTED_KEY,
    BY_TAG,
    BY_OPTION,
    BY_SPACE, /* as in `AUTH hunter2`, and in any sentence */
} joint;

static bool is_one_of(char character, const char *set)
{
    return character && strchr(set, character);
}

static const char *skip_spaces(const char *at)
{
    return at + strspn(at, " \t");
}

static pw_phrase quoted_at(const char *quote)
{
    const char *end = quote + 1;
    while (*end && *end != *quote)
        end += *end == '\\' && end[1] ? 2 : 1;
    return pw_phrase_between(quote + 1, end);
}

static pw_phrase bracketed_at(const char *start)
{
    const char *end = start;
    for (int depth = 0; *end && (depth > 0 || end == start); end += *end != '\0') {
        depth += is_one_of(*end, "[{") - is_one_of(*end, "]}");
        if (is_one_of(*end, QUOTES))
            end = pw_phrase_end(quoted_at(end));
    }
    return pw_phrase_between(start, end);
}

/* A quote inside a word is part of it; the punctuation that ends a clause is not. */
static pw_phrase word_at(const char *start, const char *stops)
{
    const char *end = start;
    while (*end && !is_one_of(*end, BLANKS) && !is_one_of(*end, stops) &&
           !(is_one_of(*end, QUOTES) && !isalnum((unsigned char)end[1])))
        end++;
    while (end > start && is_one_of(end[-1], ",;)"))
        end--;
    return pw_phrase_between(start, end);
}

static bool starts_argument(const pw_secret_scan *scan, const char *at)
{
    return scan->is_command && (at == scan->text || at[-1] == *PW_ARGUMENT_BREAK);
}

pw_phrase pw_argument_at(const pw_secret_scan *scan, const char *start)
{
    if (starts_argument(scan, start))
        return (pw_phrase){start, strcspn(start, PW_ARGUMENT_BREAK)};
    return is_one_of(*start, QUOTES) ? quoted_at(start) : word_at(start, "");
}

const char *pw_next_argument(const char *option_end)
{
    if (is_one_of(*option_end, QUOTES) && option_end[1] == ',')
        return skip_spaces(option_end + 2);
    if (*option_end == *PW_ARGUMENT_BREAK)
        return option_end + 1;
    return is_one_of(*option_end, " \t") ? skip_spaces(option_end) : NULL;
}

static joint find_joint(const pw_secret_scan *scan, pw_phrase name, const char **value)
{
    const char *end = pw_phrase_end(name);
    const char *at = skip_spaces(end);
    const char *after_key = is_one_of(*at, QUOTES) ? skip_spaces(at + 1 + (at[1] == ']')) : "";
    bool is_quoted = is_one_of(*after_key, ":=");
    if (is_quoted)
        at = after_key;
    if (is_one_of(*at, ":=") && (at[1] != at[0] || is_quoted)) {
        *value = at + 1 + (at[0] == '=' && at[1] == '>');
        if (*at == ':' || at > end)
            *value = skip_spaces(*value);
        return is_quoted ? BY_QUOTED_KEY : *at == '=' ? BY_EQUALS : BY_COLON;
    }
    *value = end + (*end != '\0');
    if (*end == '>' && pw_scan_before(scan, name.start) == '<')
        return BY_TAG;
    if (!(*value = pw_next_argument(end)))
        return BY_NOTHING;
    /* As in {"name": "Authorization", "value": "..."}. */
    if (pw_starts_with(*value, "\"value\":")) {
        *value = skip_spaces(*value + strlen("\"value\":"));
        return BY_QUOTED_KEY;
    }
    return name.start[0] == '-' ? BY_OPTION : BY_SPACE;
}

static pw_phrase value_at(const pw_secret_scan *scan, pw_phrase name, joint how, const char *start)
{
    char before = pw_scan_before(scan, name.start);
    if (how == BY_TAG) {
        size_t size = strcspn(start, "<");
        return (pw_phrase){start, pw_starts_with(start + size, "</") ? size : 0};
    }
    if (how == BY_EQUALS && starts_argument(scan, name.start))
        return (pw_phrase){start, strcspn(start, PW_ARGUMENT_BREAK)};
    if (is_one_of(*start, QUOTES) || starts_argument(scan, start))
        return pw_argument_at(scan, start);
    if (how == BY_EQUALS && scan->source == PW_FROM_USER && is_one_of(before, QUOTES))
        return pw_phrase_between(start, pw_phrase_end(quoted_at(name.start - 1)));
    if (how == BY_QUOTED_KEY)
        return is_one_of(*start, "[{") ? bracketed_at(start) : word_at(start, ",}]");
    if (is_one_of(before, "?&;"))
        return word_at(start, before == ';' ? ";" : "&");
    if (how != BY_SPACE && pw_phrase_is_in(name, headers))
        return (pw_phrase){start, strcspn(start, "\r\n" QUOTES PW_ARGUMENT_BREAK)};
    return word_at(start, "");
}

/* "Bearer" and its like are no secret, and tell the reader what was there. */
static pw_phrase without_scheme(pw_phrase value)
{
    pw_phrase first = {value.start, strcspn(value.start, " " QUOTES PW_ARGUMENT_BREAK)};
    if (*pw_phrase_end(first) != ' ' || first.size > value.size || !pw_phrase_is_in(first, schemes))
        return value;
    const char *rest = pw_phrase_end(first) + 1;
    return first.size < value.size ? pw_phrase_between(rest, pw_phrase_end(value))
                                   : word_at(rest, "");
}

/* Whether it is the value of the option before it, and not the next option. */
static bool belongs_to_option(pw_suspicion suspicion, pw_phrase value)
{
    return value.start[0] != '-' ||
           (suspicion == PW_PASSWORD && value.size > 2 && value.start[1] != '-');
}

/* Code is full of colons: Lexer.token:12, login(password: String), "ParseToken: name". */
static bool belongs_after_colon(const pw_secret_scan *scan, pw_phrase name, pw_suspicion suspicion,
                                pw_phrase value)
{
    if (scan->source == PW_FROM_USER)
        return true;
    bool is_header = pw_phrase_is_in(name, headers) || memchr(name.start, '-', name.size);
    bool is_spaced = pw_phrase_end(name)[1] == ' ';
    return !scan->in_parameters &&
           (pw_looks_made_up(value) || (is_spaced && (is_header || suspicion == PW_PASSWORD)));
}

static bool belongs_after_space(const pw_secret_scan *scan, pw_phrase name, pw_suspicion suspicion,
                                pw_phrase value)
{
    /* In a list, as in ["Cookie", "..."], unless what follows is the next key of an object. */
    if (is_one_of(*pw_phrase_end(name), QUOTES) && pw_phrase_is_in(name, headers))
        return !pw_starts_with(pw_phrase_end(value), "\":");
    bool is_typed = scan->source == PW_FROM_USER;
    if (scan->in_parameters || value.start[0] == '-' || pw_scan_before(scan, name.start) == '/' ||
        (!is_typed && suspicion != PW_PASSWORD))
        return false;
    bool is_literal = *pw_phrase_end(name) == ' ' && is_one_of(value.start[-1], QUOTES);
    if (pw_phrase_is_in(name, " bearer ") ||
        (suspicion >= PW_TOKEN && (is_literal || pw_phrase_is_in(scan->previous, " set "))))
        return true;
    return pw_looks_made_up(value) && !memchr(value.start, '.', value.size) &&
           !memchr(value.start, '/', value.size);
}

static bool belongs(const pw_secret_scan *scan, pw_phrase name, pw_suspicion suspicion, joint how,
                    pw_phrase value)
{
    switch (how) {
    case BY_OPTION:
        return belongs_to_option(suspicion, value);
    case BY_COLON:
        return belongs_after_colon(scan, name, suspicion, value);
    case BY_SPACE:
        return belongs_after_space(scan, name, suspicion, value);
    case BY_EQUALS:
        return !scan->in_template;
    default:
        return true;
    }
}

pw_phrase pw_find_named_value(pw_secret_scan *scan, pw_phrase word)
{
    const char *start = NULL;
    joint how = find_joint(scan, word, &start);
    if (how == BY_NOTHING || (how == BY_SPACE && scan->in_parameters))
        return (pw_phrase){0};
    bool is_sql = pw_phrase_is_in(word, " by ") && pw_phrase_is_in(scan->previous, " identified ");
    pw_secret_source source = pw_starts_with(word.start, "--") ? PW_FROM_USER : scan->source;
    pw_suspicion suspicion = is_sql ? PW_PASSWORD : pw_judge_name(word, source);
    if (suspicion == PW_HARMLESS)
        return (pw_phrase){0};
    pw_phrase value = without_scheme(value_at(scan, word, how, start));
    bool is_secret =
        pw_is_condemned(suspicion, value, source) && belongs(scan, word, suspicion, how, value);
    return is_secret ? value : (pw_phrase){0};
}
