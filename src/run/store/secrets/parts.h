/* What the parts of the filter for secrets share. */
#pragma once

#include <stddef.h>

#include "run/store/secrets/secrets.h"

/* Stands between the arguments of a command while it is searched. */
#define PW_ARGUMENT_BREAK "\x1f"

typedef struct pw_phrase {
    const char *start;
    size_t size;
} pw_phrase;

/* ---- names.c */

typedef enum pw_suspicion {
    PW_HARMLESS,
    PW_MAYBE_PASSWORD, /* "salt" or "hostkey": a secret only if the value has letters and digits */
    PW_PIN,            /* the same, or a number too long for a CPU's */
    PW_MAYBE_KEY,      /* "key" or "session": a secret only if the value looks the part */
    PW_TOKEN,          /* a secret unless the value is a number, as in --token 5 */
    PW_PASSWORD,
} pw_suspicion;

/* Whether `word` is in `list`, in any letter case. The list is in lower case, with a space on
 * either side of each word. */
bool pw_phrase_is_in(pw_phrase word, const char *list);
pw_suspicion pw_judge_name(pw_phrase name, pw_secret_source source);
/* Whether a hash is to be expected after this name, as after "commit". */
bool pw_names_hash(pw_phrase name);

/* ---- looks.c */

bool pw_is_condemned(pw_suspicion name, pw_phrase value, pw_secret_source source);
/* Digits and punctuation, as in a size, a port or a list of ids. */
bool pw_looks_numeric(pw_phrase value);
/* Letters mixed with digits, as in a password and unlike a word, a type or a line number. */
bool pw_looks_made_up(pw_phrase value);
/* Made up, and with both cases or a symbol, as rules for passwords demand. */
bool pw_looks_like_password(pw_phrase value);
bool pw_looks_like_identifier(pw_phrase value);
/* As from a password generator. Too eager for anything but what a user typed. */
bool pw_looks_generated(pw_phrase value);
bool pw_has_password_symbol(pw_phrase value);
bool pw_looks_like_file(pw_phrase value);
bool pw_has_token_form(pw_phrase word);
bool pw_looks_random(pw_phrase word);
bool pw_looks_like_hash(pw_phrase word);

/* ---- scan.c, and the finders that it calls for each word */

typedef struct pw_secret_scan {
    const char *text;
    size_t size;
    pw_secret_source source;
    bool is_command;    /* its arguments are parted by PW_ARGUMENT_BREAK */
    pw_phrase previous; /* the word before this one, or at first the text's own name */
    const char *url_end;
    const char *hint_end;  /* up to here a password is to be expected */
    const char *login_end; /* up to here, that of a user who was just named */
    bool in_parameters;    /* of a function, where a name is followed by its type */
    bool in_template;
    bool expects_hashes;
    bool *is_secret; /* for each byte; NULL while none is. The caller frees it. */
} pw_secret_scan;

void pw_scan_for_secrets(pw_secret_scan *scan);

/* Each gives the secret that `word` leads to, or one of size 0. */
pw_phrase pw_find_login(pw_secret_scan *scan, pw_phrase word);        /* logins.c */
pw_phrase pw_find_named_value(pw_secret_scan *scan, pw_phrase word);  /* values.c */
pw_phrase pw_find_hinted(const pw_secret_scan *scan, pw_phrase word); /* hints.c */
void pw_note_hint(pw_secret_scan *scan, pw_phrase word);
/* operands.c. The words before this secret are still to be searched. */
pw_phrase pw_find_secret_operands(const pw_secret_scan *scan, pw_phrase program);

/* The argument at `start`, without its quotes. */
pw_phrase pw_argument_at(const pw_secret_scan *scan, const char *start);
/* Where the argument after an option starts, in a command or a list of strings; or NULL. */
const char *pw_next_argument(const char *option_end);

static inline const char *pw_phrase_end(pw_phrase phrase)
{
    return phrase.start + phrase.size;
}

static inline pw_phrase pw_phrase_between(const char *start, const char *end)
{
    return (pw_phrase){start, (size_t)(end - start)};
}

/* The character before `at`, or a space at the start of the text. */
static inline char pw_scan_before(const pw_secret_scan *scan, const char *at)
{
    return at > scan->text ? at[-1] : ' ';
}
