/* Rewrites text, JSON and commands without the secrets that a scan marks in them. */
#include "run/store/secrets/secrets.h"

#include <ctype.h>

#include "base/text/escape.h"
#include "base/text/strings.h"
#include "run/store/secrets/parts.h"
#include "run/store/value.h"

enum {
    UNICODE_ESCAPE_SIZE = 6
};

static const char command_keys[] =
    " argv cmd cmdline command command_args command_line commandline ";

/* Adds `size` bytes of `text`, whose marks are `is_secret`, or NULL for none. */
static void add_unmarked(pw_buffer *out, const char *text, const bool *is_secret, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (!is_secret || !is_secret[i])
            pw_buffer_add_char(out, text[i]);
        else if (i == 0 || !is_secret[i - 1])
            pw_buffer_add_text(out, PW_REDACTED);
}

static size_t character_size(const char *json)
{
    if (*json != '\\')
        return 1;
    return strnlen(json, json[1] == 'u' ? UNICODE_ESCAPE_SIZE : 2);
}

/* What the scan should see of an escape. A quote differs from those that end the string. */
static char escaped_character(const char *escape, size_t size)
{
    char last = escape[size - 1];
    if (size == UNICODE_ESCAPE_SIZE) {
        char digits[] = {escape[2], escape[3], escape[4], escape[5], '\0'};
        long code = strtol(digits, NULL, 16);
        last = code >= ' ' && code <= '~' ? (char)code : '*';
    } else if (isalpha((unsigned char)last)) {
        return '\n';
    }
    return last == '"' ? '\'' : last == '\\' ? '*' : last;
}

/* Returns the JSON with one byte for each escape, for the caller to free. */
static char *without_escapes(const char *json)
{
    pw_buffer plain = {0};
    for (size_t size; *json; json += size) {
        size = character_size(json);
        pw_buffer_add_char(&plain, *json == '\\' ? escaped_character(json, size) : *json);
    }
    return pw_buffer_take(&plain);
}

/* `is_secret` has one mark for each escape. All punctuation stays, so the result is still JSON. */
static void add_unmarked_json(pw_buffer *out, const char *json, const bool *is_secret)
{
    bool in_string = false;
    bool was_hidden = false;
    for (size_t size; *json; json += size, is_secret++) {
        size = character_size(json);
        bool is_punctuation = *json == '"' || (!in_string && strchr("{}[],: \t\r\n", *json));
        bool is_hidden = *is_secret && !is_punctuation;
        if (!is_hidden)
            pw_buffer_add(out, json, size);
        else if (!was_hidden)
            pw_buffer_add_text(out, in_string ? PW_REDACTED : "\"" PW_REDACTED "\"");
        in_string ^= *json == '"';
        /* A number or a constant goes whole. */
        while (is_hidden && !in_string && !strchr("{}[],: \t\r\n\"", json[size])) {
            size++;
            is_secret++;
        }
        was_hidden = is_hidden;
    }
}

static char *redact_within(pw_secret_scan *scan, const pw_value *value)
{
    bool is_json = value->type == PW_VALUE_JSON;
    char *plain = is_json && strchr(value->text, '\\') ? without_escapes(value->text) : NULL;
    scan->text = plain ? plain : value->text;
    scan->size = strlen(scan->text);
    pw_scan_for_secrets(scan);
    free(plain);
    if (!scan->is_secret)
        return NULL;
    pw_buffer out = {0};
    if (is_json)
        add_unmarked_json(&out, value->text, scan->is_secret);
    else
        add_unmarked(&out, value->text, scan->is_secret, scan->size);
    free(scan->is_secret);
    return pw_buffer_take(&out);
}

char *pw_redact(pw_secret_source source, const char *name, const pw_value *value)
{
    bool is_json = value->type == PW_VALUE_JSON;
    pw_phrase key = {name, name ? strlen(name) : 0};
    const char *dot = name ? strrchr(name, '.') : NULL;
    if (pw_phrase_is_in(dot ? pw_phrase_between(dot + 1, pw_phrase_end(key)) : key, command_keys))
        source = PW_FROM_USER;
    pw_suspicion suspicion = name ? pw_judge_name(key, source) : PW_HARMLESS;
    if (suspicion != PW_HARMLESS) {
        pw_short_text scratch;
        const char *text = pw_value_text(value, &scratch);
        if (pw_is_condemned(suspicion, (pw_phrase){text, strlen(text)}, source))
            return pw_strdup(is_json ? "[\"" PW_REDACTED "\"]" : PW_REDACTED);
    }
    if (value->type != PW_VALUE_TEXT && !(is_json && strchr(value->text, '"')))
        return NULL;
    return redact_within(&(pw_secret_scan){.source = source, .previous = key}, value);
}

char *pw_redact_command(const char *const *words)
{
    pw_buffer joined = {0};
    for (const char *const *word = words; *word; word++)
        pw_buffer_printf(&joined, "%s" PW_ARGUMENT_BREAK, *word);
    pw_secret_scan scan = {pw_buffer_text(&joined), joined.size, PW_FROM_USER, .is_command = true};
    pw_scan_for_secrets(&scan);

    pw_buffer command = {0};
    pw_buffer safe = {0};
    for (size_t offset = 0; *words; offset += strlen(*words++) + 1) {
        safe.size = 0;
        add_unmarked(&safe, *words, scan.is_secret ? scan.is_secret + offset : NULL,
                     strlen(*words));
        if (offset > 0)
            pw_buffer_add_char(&command, ' ');
        pw_escape_shell(&command, pw_buffer_text(&safe));
    }
    free(scan.is_secret);
    pw_buffer_free(&safe);
    pw_buffer_free(&joined);
    return pw_buffer_take(&command);
}
