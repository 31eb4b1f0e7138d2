/* Goes through a text a word at a time, and marks the secrets in it. */
#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text/strings.h"
#include "run/store/secrets/parts.h"

enum {
    SHORTEST_KNOWN_SECRET = 5, /* so that `make test` stays where the password is "test" */
    SHORTEST_BARE_SECRET = 16,
};

static bool is_in_word(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character == '-' ||
           character == '.';
}

static pw_phrase find_private_key(pw_phrase word)
{
    if (!pw_starts_with(word.start, "-----BEGIN "))
        return (pw_phrase){0};
    const char *kind = pw_phrase_end(word);
    const char *body = strstr(kind, "-----");
    if (!body || !memmem(kind, (size_t)(body - kind), "PRIVATE KEY", strlen("PRIVATE KEY")))
        return (pw_phrase){0};
    body += strlen("-----");
    const char *end = strstr(body, "-----END");
    return pw_phrase_between(body, end ? end : strchr(body, '\0'));
}

/* Base64 has slashes and plus signs in it, and equals signs at its end. */
static pw_phrase with_base64(pw_phrase word)
{
    const char *end = pw_phrase_end(word);
    while (is_in_word(*end) || *end == '/' || *end == '+')
        end++;
    size_t padding = strspn(end, "=");
    return pw_phrase_between(word.start, is_in_word(end[padding]) ? end : end + padding);
}

/* A secret that only its looks give away. Folders often have random names, and parts of URLs that
 * do are often keys. */
static pw_phrase find_bare_secret(const pw_secret_scan *scan, pw_phrase word)
{
    if (word.size >= SHORTEST_BARE_SECRET && pw_has_token_form(word))
        return word;
    bool is_in_url = scan->url_end && word.start < scan->url_end;
    char before = pw_scan_before(scan, word.start);
    if (!is_in_url && (scan->source == PW_FROM_CODE || before == '/' || before == '+'))
        return (pw_phrase){0};
    pw_phrase whole = is_in_url ? word : with_base64(word);
    if (whole.size < SHORTEST_BARE_SECRET)
        return (pw_phrase){0};
    bool is_key = scan->source == PW_FROM_USER && pw_looks_like_hash(whole) &&
                  !scan->expects_hashes && !pw_names_hash(scan->previous);
    return is_key || (whole.start[0] != '-' && pw_looks_random(whole)) ? whole : (pw_phrase){0};
}

static pw_phrase find_secret(pw_secret_scan *scan, pw_phrase word)
{
    pw_phrase secret = find_private_key(word);
    if (!secret.size)
        secret = find_bare_secret(scan, word);
    if (!secret.size)
        secret = pw_find_login(scan, word);
    if (!secret.size)
        secret = pw_find_named_value(scan, word);
    return secret.size ? secret : pw_find_hinted(scan, word);
}

/* Traces and benchmarks name events after commands, which give themselves away by their options. */
static void note_command(pw_secret_scan *scan, pw_phrase word)
{
    bool is_option =
        word.start[0] == '-' && isalpha((unsigned char)word.start[1 + (word.start[1] == '-')]);
    bool is_env = word.size == 3 && pw_starts_with(word.start, "env ");
    if (scan->source != PW_FROM_USER && (is_option || is_env) &&
        pw_scan_before(scan, word.start) == ' ') {
        scan->source = PW_FROM_USER;
        scan->expects_hashes = true;
    }
}

static void note_context(pw_secret_scan *scan, pw_phrase word)
{
    const char *end = pw_phrase_end(word);
    scan->previous = word;
    if (scan->source == PW_FROM_CODE) {
        scan->in_parameters |= *end == '(';
        scan->in_template |= *end == '<';
    } else if (scan->source == PW_FROM_USER) {
        scan->expects_hashes |= pw_phrase_is_in(word, " git ");
    }
}

static void mark(pw_secret_scan *scan, pw_phrase secret)
{
    if (secret.size == 0)
        return;
    if (!scan->is_secret)
        scan->is_secret = PW_NEW(bool, scan->size + 1);
    memset(scan->is_secret + (secret.start - scan->text), true, secret.size);
}

/* A short secret may be a part of an ordinary word or path by chance. */
static bool stands_alone(const pw_secret_scan *scan, pw_phrase found)
{
    char before = pw_scan_before(scan, found.start);
    bool follows_letter = before != ' ' && pw_scan_before(scan, found.start - 1) == '-';
    return (follows_letter || (!is_in_word(before) && before != '/')) &&
           !is_in_word(*pw_phrase_end(found));
}

/* The shell has put the value of "$API_TOKEN" in the command, but the variable still gives it away.
 */
static void mark_variable(pw_secret_scan *scan, const char *variable)
{
    pw_phrase name = {variable, strcspn(variable, "=")};
    const char *text = pw_phrase_end(name) + (variable[name.size] == '=');
    pw_phrase value = {text, strlen(text)};
    const char *at = value.size >= SHORTEST_KNOWN_SECRET ? strstr(scan->text, text) : NULL;
    pw_suspicion suspicion = at ? pw_judge_name(name, PW_FROM_USER) : PW_HARMLESS;
    if (suspicion < PW_TOKEN || !pw_is_condemned(suspicion, value, PW_FROM_USER) ||
        (*text == '/' && access(text, F_OK) == 0)) /* as $PWD is */
        return;
    for (; at; at = strstr(at + value.size, text))
        if (value.size >= SHORTEST_BARE_SECRET || stands_alone(scan, (pw_phrase){at, value.size}))
            mark(scan, (pw_phrase){at, value.size});
}

void pw_scan_for_secrets(pw_secret_scan *scan)
{
    pw_secret_source source = scan->source;
    for (char **variable = environ; source == PW_FROM_USER && variable && *variable; variable++)
        mark_variable(scan, *variable);
    for (const char *at = scan->text; *at;) {
        if (*at == '\n') /* where a command ends */
            scan->source = source;
        const char *end = at;
        while (is_in_word(*end))
            end++;
        if (end == at) {
            at++;
            continue;
        }
        pw_phrase word = pw_phrase_between(at, end);
        note_command(scan, word);
        pw_phrase secret = find_secret(scan, word);
        pw_note_hint(scan, word);
        note_context(scan, word);
        mark(scan, secret);
        mark(scan, pw_find_secret_operands(scan, word));
        at = secret.size > 0 ? PW_MAX(end, pw_phrase_end(secret)) : end;
    }
}
