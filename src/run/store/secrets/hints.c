/* Finds the passwords of programs that no list has. The surer the hint before a word, the less the
 * word need look like a password. */
#include <ctype.h>
#include <string.h>

#include "base/text/strings.h"
#include "run/store/secrets/parts.h"

#define BLANKS " \t\r\n" PW_ARGUMENT_BREAK
#define CANDIDATE_ENDS "\"',;()" BLANKS

enum {
    /* Looking no further keeps the search linear in the length of the text. */
    FURTHEST_LOOK = 128,
    SHORTEST_PLAIN_PASSWORD = 4, /* so that `journalctl -u cron -p err` stays */
    SHORTEST_PASSWORD = 7,       /* so that `mkdir -p build2` stays */
    ARGUMENTS_AFTER_NAME = 3,    /* as in `login("bob", "WORD")` */
};

/* The short options that programs have chosen for a password or a key. */
static const char usual_options[] = " -p -ap -xp ";
static const char other_options[] = " -w -a -k -x -e -t ";
static const char user_options[] = " -u --user --username -user -username -au -xu ";

static pw_phrase candidate_at(const char *start)
{
    size_t size = 0;
    while (size < FURTHEST_LOOK && !strchr(CANDIDATE_ENDS, start[size]))
        size++;
    return (pw_phrase){start, size};
}

static bool is_quote(char character)
{
    return character == '"' || character == '\'';
}

/* The end of so many more arguments after the one that `at` is in. Options and their values do not
 * count if `skips_options`. */
static const char *after_arguments(const char *at, int count, bool skips_options)
{
    bool follows_option = true;
    for (int i = 0; i < FURTHEST_LOOK && *at; i++, at++) {
        if (!strchr(BLANKS, *at))
            continue;
        bool is_option = at[1 + is_quote(at[1])] == '-';
        if (!(skips_options && (follows_option || is_option)) && count-- == 0)
            break;
        follows_option = is_option;
    }
    return at;
}

/* Unlike `python -u train.py` and `docker run -u 1000`. */
static bool introduces_user(pw_phrase option)
{
    const char *user = pw_next_argument(pw_phrase_end(option));
    if (!user || !pw_phrase_is_in(option, user_options))
        return false;
    user += is_quote(*user);
    return (isalpha((unsigned char)*user) || *user == '_') &&
           !pw_looks_like_file(candidate_at(user));
}

static bool is_before(const char *at, const char *end)
{
    return end && at < end;
}

static void extend_hint(pw_secret_scan *scan, pw_phrase word, int argument_count)
{
    const char *end = after_arguments(pw_phrase_end(word), argument_count, false);
    if (!is_before(end, scan->hint_end))
        scan->hint_end = end;
}

void pw_note_hint(pw_secret_scan *scan, pw_phrase word)
{
    if (scan->source != PW_FROM_USER && word.start[0] != '-')
        return;
    /* An operand ends a login, as it starts another command in `sudo -u bob mkdir -p out`. */
    if (introduces_user(word) || pw_phrase_is_in(word, " login --login pw passwd "))
        scan->login_end = after_arguments(pw_phrase_end(word), 0, true);
    if (pw_phrase_is_in(word, usual_options) || pw_phrase_is_in(word, other_options))
        extend_hint(scan, word, 1);
    else if (pw_phrase_is_in(word, " p ") || strncasecmp(word.start, "-u", 2) == 0)
        extend_hint(scan, word, 0); /* as in /p:WORD and -ubob:WORD */
    else if (pw_phrase_is_in(word, " user connect ") ||
             pw_starts_with(pw_phrase_end(word), " <<<") ||
             pw_judge_name(word, scan->source) != PW_HARMLESS)
        extend_hint(scan, word, ARGUMENTS_AFTER_NAME);
}

static bool follows_password_option(const pw_secret_scan *scan, pw_phrase value)
{
    bool is_usual = pw_phrase_is_in(scan->previous, usual_options);
    if ((!is_usual && !pw_phrase_is_in(scan->previous, " -w -k ")) || pw_looks_like_file(value) ||
        pw_looks_numeric(value) || memchr(value.start, ':', value.size) ||
        memchr(value.start, '=', value.size - 1) ||
        !pw_is_condemned(PW_PASSWORD, value, scan->source))
        return false;
    const char *next = pw_next_argument(pw_phrase_end(value));
    if (is_before(scan->previous.start, scan->login_end) ||
        (next && introduces_user(candidate_at(next))))
        return value.size >= SHORTEST_PLAIN_PASSWORD;
    return is_usual && value.size >= SHORTEST_PASSWORD && pw_looks_made_up(value);
}

/* As in -pWORD, unlike -pthread. */
static pw_phrase joined_password(pw_phrase option)
{
    const char *letter = option.start + 1 + (option.start[1] == 'h');
    pw_phrase value =
        tolower((unsigned char)*letter) == 'p' ? candidate_at(letter + 1) : (pw_phrase){0};
    return pw_looks_like_password(value) ? value : (pw_phrase){0};
}

/* The value of a long option that says what it is, or a name after a letter of many uses. */
static bool is_explained(const pw_secret_scan *scan, pw_phrase value)
{
    if (pw_phrase_is_in(scan->previous, other_options))
        return pw_looks_like_identifier(value);
    return scan->previous.size > 2 && pw_starts_with(scan->previous.start, "--") &&
           pw_judge_name(scan->previous, scan->source) == PW_HARMLESS;
}

pw_phrase pw_find_hinted(const pw_secret_scan *scan, pw_phrase word)
{
    if (word.start[0] == '-')
        return joined_password(word);
    bool is_hinted = is_before(word.start, scan->hint_end);
    if ((!is_hinted && scan->source != PW_FROM_USER) ||
        strchr("[/", pw_scan_before(scan, word.start)))
        return (pw_phrase){0};
    pw_phrase value = candidate_at(word.start);
    is_hinted = is_hinted && !is_explained(scan, value);
    bool is_password =
        follows_password_option(scan, value) ||
        (pw_looks_generated(value) && !pw_names_hash(scan->previous)) ||
        (pw_looks_like_password(value) && (is_hinted || pw_has_password_symbol(value)));
    return is_password ? value : (pw_phrase){0};
}
