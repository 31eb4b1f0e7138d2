/* Finds the passwords of programs that no list has: a word that looks like one, soon after a hint
 * that one may follow. */
#include <ctype.h>
#include <string.h>

#include "base/text/strings.h"
#include "run/store/secrets/parts.h"

#define BLANKS " \t\r\n" PW_ARGUMENT_BREAK
#define CANDIDATE_ENDS "\"',;()" BLANKS

enum {
    /* Looking no further keeps the search linear in the length of the text. */
    FURTHEST_LOOK = 128,
    SHORTEST_PASSWORD = 7,    /* so that `mkdir -p build2` stays */
    ARGUMENTS_AFTER_NAME = 3, /* as in `-u bob -p WORD`, or `login("bob", "WORD")` */
};

/* The short options that programs have chosen for a password or a key. */
static const char password_letters[] = "pPwWaAkKXE";
static const char user_options[] = " -u --user --username -user -username -au -xu ";

static pw_phrase candidate_at(const char *start)
{
    size_t size = 0;
    while (size < FURTHEST_LOOK && !strchr(CANDIDATE_ENDS, start[size]))
        size++;
    return (pw_phrase){start, size};
}

/* The end of so many more arguments after the one that `at` is in. */
static const char *after_arguments(const char *at, int count)
{
    for (int i = 0; i < FURTHEST_LOOK && *at; i++, at++)
        if (strchr(BLANKS, *at) && count-- == 0)
            break;
    return at;
}

static bool is_short_option(pw_phrase word, const char *letters)
{
    return word.size == 2 && word.start[0] == '-' && strchr(letters, word.start[1]);
}

/* Unlike `python -u train.py` and `docker run -u 1000`. */
static bool introduces_user(pw_phrase option)
{
    const char *user = pw_next_argument(pw_phrase_end(option));
    return user && pw_phrase_is_in(option, user_options) &&
           (isalpha((unsigned char)*user) || *user == '_') &&
           !pw_looks_like_file(candidate_at(user));
}

static bool is_before(const char *at, const char *end)
{
    return end && at < end;
}

static void extend_hint(pw_secret_scan *scan, pw_phrase word, int argument_count)
{
    const char *end = after_arguments(pw_phrase_end(word), argument_count);
    if (!is_before(end, scan->hint_end))
        scan->hint_end = end;
}

void pw_note_hint(pw_secret_scan *scan, pw_phrase word)
{
    if (scan->source != PW_FROM_USER && word.start[0] != '-')
        return;
    if (introduces_user(word)) {
        extend_hint(scan, word, ARGUMENTS_AFTER_NAME);
        scan->login_end = scan->hint_end;
    } else if (is_short_option(word, password_letters)) {
        extend_hint(scan, word, 1);
    } else if (pw_phrase_is_in(word, " p ") || strncasecmp(word.start, "-u", 2) == 0) {
        extend_hint(scan, word, 0); /* as in /p:WORD and -ubob:WORD */
    } else if (pw_starts_with(pw_phrase_end(word), " <<<")) {
        extend_hint(scan, word, 2);
    } else if (pw_phrase_is_in(word, " user connect ") ||
               pw_judge_name(word, scan->source) != PW_HARMLESS) {
        extend_hint(scan, word, ARGUMENTS_AFTER_NAME);
    }
}

/* So many programs take a password after -p that it need not look like much. */
static bool follows_password_option(const pw_secret_scan *scan, pw_phrase value)
{
    if (!is_short_option(scan->previous, "pP") || pw_looks_like_file(value) ||
        !pw_is_condemned(PW_PASSWORD, value, scan->source))
        return false;
    if (is_before(scan->previous.start, scan->login_end))
        return !pw_looks_numeric(value) && !memchr(value.start, ':', value.size);
    return value.size >= SHORTEST_PASSWORD && pw_looks_made_up(value);
}

/* As in -pWORD, unlike -pthread. */
static pw_phrase joined_password(pw_phrase option)
{
    const char *letter = option.start + 1 + (option.start[1] == 'h');
    pw_phrase value = *letter == 'p' ? candidate_at(letter + 1) : (pw_phrase){0};
    return pw_looks_like_password(value) ? value : (pw_phrase){0};
}

/* A part of a path, or the value of a long option that says what it is. */
static bool is_explained(const pw_secret_scan *scan, pw_phrase word)
{
    pw_phrase previous = scan->previous;
    return pw_scan_before(scan, word.start) == '/' ||
           (previous.size > 2 && pw_starts_with(previous.start, "--") &&
            pw_judge_name(previous, scan->source) == PW_HARMLESS);
}

pw_phrase pw_find_hinted(const pw_secret_scan *scan, pw_phrase word)
{
    if (word.start[0] == '-')
        return joined_password(word);
    bool is_hinted = is_before(word.start, scan->hint_end);
    if ((!is_hinted && scan->source != PW_FROM_USER) || pw_scan_before(scan, word.start) == '[')
        return (pw_phrase){0};
    pw_phrase value = candidate_at(word.start);
    bool is_password =
        follows_password_option(scan, value) ||
        (pw_looks_like_password(value) &&
         ((is_hinted && !is_explained(scan, word)) || pw_has_password_symbol(value)));
    return is_password ? value : (pw_phrase){0};
}
