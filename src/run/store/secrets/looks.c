/* Judges a value by its looks. */
#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "run/store/secrets/parts.h"

#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SMALL_LETTERS "abcdefghijklmnopqrstuvwxyz"

enum {
    SHORTEST_WORD = 3,
    SHORTEST_PIN = 4,
    SHORTEST_PASSWORD = 5,
    SHORTEST_KEY = 8, /* so that `sort --key 2,2n` stays */
    SHORTEST_GENERATED = 10,
    SHORTEST_TOKEN_BODY = 12,
    SHORTEST_NUMERIC_TOKEN = 16,
    SHORTEST_RANDOM_WORD = 20,
    SHORTEST_RUN_OF_LETTERS = 30,
    SHORTEST_HASH = 32,
    WALLET_KEY_SIZE = 66,      /* 0x and 256 bits */
    LONGEST_RANDOM_WORD = 256, /* a longer one is data, such as a picture */
    LONGEST_EXTENSION = 4,
    MOST_UNDERSCORES = 3,
};

static const char *const sure_prefixes[] = {
    "ghp_",   "gho_",      "ghs_",     "ghu_",     "ghr_",   "github_pat_", "glpat-",
    "glrt-",  "xoxb-",     "xoxp-",    "xoxa-",    "xoxs-",  "xapp-",       "AKIA",
    "ya29.",  "sk_live_",  "sk_test_", "rk_live_", "whsec_", "nvapi-",      "sk-ant-",
    "shpat_", "dckr_pat_", "dop_v1_",  "GOCSPX-",  "hvs.",   "sk-proj-",    "AGE-SECRET-KEY-"};
/* Ordinary names start with these too, as hf_train_model.py does. */
static const char *const likely_prefixes[] = {"sk-",  "hf_", "npm_", "pypi-", "ASIA",
                                              "AIza", "eyJ", "SG.",  "dapi",  "gsk_"};
static const char settings[] = " true false yes no on off none null nil auto default basic oauth "
                               "oauth2 kerberos ldap required optional all ";
static const char file_extensions[] =
    " bin cfg conf crt csv dat env gpg ini json key lst p12 pem pfx toml txt xml yaml yml ";

static size_t count_of(pw_phrase text, const char *set)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += strchr(set, text.start[i]) != NULL;
    return count;
}

static bool starts_with(pw_phrase text, const char *prefix)
{
    return text.size > 0 && text.start[0] == prefix[0] && text.size >= strlen(prefix) &&
           strncmp(text.start, prefix, strlen(prefix)) == 0;
}

/* Of letters and digits. */
static pw_phrase longest_run(pw_phrase text)
{
    pw_phrase longest = {text.start, 0};
    for (size_t i = 0, run = 0; i < text.size; i++) {
        run = isalnum((unsigned char)text.start[i]) ? run + 1 : 0;
        if (run > longest.size)
            longest = (pw_phrase){text.start + i + 1 - run, run};
    }
    return longest;
}

bool pw_looks_numeric(pw_phrase value)
{
    return count_of(value, DIGITS ".,:+-e[] ") == value.size &&
           longest_run(value).size < SHORTEST_NUMERIC_TOKEN;
}

bool pw_looks_made_up(pw_phrase value)
{
    return value.size >= SHORTEST_PASSWORD && count_of(value, DIGITS) > 0 &&
           count_of(value, " ()[]{}<>,:") == 0 && !pw_looks_numeric(value);
}

bool pw_has_token_form(pw_phrase word)
{
    for (size_t i = 0; i < PW_COUNT_OF(sure_prefixes); i++)
        if (starts_with(word, sure_prefixes[i]))
            return word.size >= strlen(sure_prefixes[i]) + SHORTEST_TOKEN_BODY;
    for (size_t i = 0; i < PW_COUNT_OF(likely_prefixes); i++) {
        if (!starts_with(word, likely_prefixes[i]))
            continue;
        pw_phrase run = longest_run(word);
        return run.size >=
               (count_of(run, DIGITS) ? SHORTEST_NUMERIC_TOKEN : SHORTEST_RUN_OF_LETTERS);
    }
    return false;
}

/* What tells random text from a name. */
typedef struct texture {
    size_t small, capitals, digits;
    size_t changes;  /* from one of these kinds to another, other than after a word's capital */
    size_t in_words; /* letters in stretches that can be pronounced */
} texture;

static texture texture_of(pw_phrase text)
{
    texture found = {count_of(text, SMALL_LETTERS), count_of(text, CAPITALS),
                     count_of(text, DIGITS)};
    const unsigned char *at = (const unsigned char *)text.start;
    for (size_t start = 0, end = 1; start < text.size; start = end++) {
        while (end < text.size && isalpha(at[start]) && islower(at[end]))
            end++;
        pw_phrase part = {text.start + start, end - start};
        if (part.size >= SHORTEST_WORD && count_of(part, "aeiouyAEIOU") * 5 >= part.size)
            found.in_words += part.size;
        if (end < text.size && isalnum(at[end - 1]) && isalnum(at[end]))
            found.changes += islower(at[end - 1]) || !isdigit(at[end - 1]) != !isdigit(at[end]);
    }
    return found;
}

/* Mangled C++ and Rust symbols look random too, but start with _Z or _R. */
bool pw_looks_random(pw_phrase word)
{
    if (word.size < SHORTEST_RANDOM_WORD || word.size > LONGEST_RANDOM_WORD ||
        starts_with(word, "_Z") || starts_with(word, "_R"))
        return false;
    texture found = texture_of(word);
    return (found.small + found.capitals + found.digits) * 8 >= word.size * 7 && found.small > 0 &&
           found.capitals * 5 >= word.size && found.digits > 0 && found.changes * 4 >= word.size &&
           longest_run(word).size >= SHORTEST_TOKEN_BODY && count_of(word, "_") <= MOST_UNDERSCORES;
}

bool pw_looks_generated(pw_phrase value)
{
    if (value.size < SHORTEST_GENERATED || count_of(value, "=:./\\<>[]{}$") > 0 ||
        starts_with(value, "_"))
        return false;
    texture found = texture_of(value);
    bool is_mixed = PW_MIN(found.small, found.capitals) * 6 >= value.size &&
                    found.in_words * 2 < value.size && count_of(value, "_-") * 6 <= value.size;
    bool is_long = value.size >= SHORTEST_RANDOM_WORD && count_of(value, "_-") == 0 &&
                   found.changes * 3 >= value.size && found.in_words * 4 < value.size * 3 &&
                   !pw_looks_like_hash(value);
    return (is_mixed || is_long) && found.changes * 4 >= value.size &&
           found.digits * 2 <= value.size;
}

bool pw_looks_like_hash(pw_phrase word)
{
    if (word.size >= WALLET_KEY_SIZE && starts_with(word, "0x"))
        word = (pw_phrase){word.start + 2, word.size - 2};
    return word.size >= SHORTEST_HASH && count_of(word, DIGITS "abcdefABCDEF") == word.size &&
           count_of(word, DIGITS) < word.size;
}

static bool looks_like_path(pw_phrase value)
{
    bool is_absolute = starts_with(value, "/") && count_of(value, "/.") > 1;
    return (is_absolute || starts_with(value, "./") || starts_with(value, "../") ||
            starts_with(value, "~/")) &&
           !pw_looks_random(value);
}

static pw_phrase extension_of(pw_phrase value)
{
    const char *dot = memrchr(value.start, '.', value.size);
    return dot ? pw_phrase_between(dot + 1, pw_phrase_end(value)) : (pw_phrase){0};
}

static bool has_extension(pw_phrase value)
{
    pw_phrase extension = extension_of(value);
    return extension.start && extension.size <= LONGEST_EXTENSION;
}

bool pw_looks_like_file(pw_phrase value)
{
    return count_of(value, "/") > 0 || has_extension(value);
}

bool pw_has_password_symbol(pw_phrase value)
{
    return count_of(value, "!@#") > 0 && count_of(value, CAPITALS) > 0;
}

/* Programmers join words and put digits anywhere, as in TestConv2D or ResNet50. People end a
 * password with digits: Walnut7, or BlueWalnut2024. */
bool pw_looks_like_identifier(pw_phrase value)
{
    texture found = texture_of(value);
    const char *stem_end = pw_phrase_end(value);
    while (stem_end > value.start + 1 && isdigit((unsigned char)stem_end[-1]))
        stem_end--;
    bool is_counted = stem_end < pw_phrase_end(value) && islower((unsigned char)stem_end[-1]) &&
                      value.size >= SHORTEST_GENERATED && strncasecmp(value.start, "test", 4) != 0;
    return count_of(value, "!@#$%&*") == 0 &&
           (count_of(value, "_-") > 0 || (found.capitals > 1 && found.in_words > 0 && !is_counted));
}

bool pw_looks_like_password(pw_phrase value)
{
    bool has_both_cases = count_of(value, CAPITALS) > 0 && count_of(value, SMALL_LETTERS) > 0;
    return (has_both_cases || count_of(value, "!#") > 0) &&
           value.size + count_of(value, DIGITS) >= SHORTEST_KEY && pw_looks_made_up(value) &&
           count_of(value, "=") == 0 && !pw_looks_like_file(value);
}

/* Such as $DB_PASSWORD, or what an earlier pass of this filter left. */
static bool is_placeholder(pw_phrase value)
{
    if (starts_with(value, "$"))
        return count_of(value, CAPITALS "_${}") == value.size;
    return value.size == strlen(PW_REDACTED) && starts_with(value, PW_REDACTED);
}

bool pw_is_condemned(pw_suspicion name, pw_phrase value, pw_secret_source source)
{
    if (name == PW_HARMLESS || value.size < 2 || pw_phrase_is_in(value, settings) ||
        is_placeholder(value) || looks_like_path(value) ||
        pw_phrase_is_in(extension_of(value), file_extensions))
        return false;
    if (name == PW_PIN && count_of(value, DIGITS) == value.size)
        return source == PW_FROM_USER && value.size >= SHORTEST_PIN;
    if (name <= PW_PIN)
        return source == PW_FROM_USER && value.size > SHORTEST_PASSWORD &&
               pw_looks_made_up(value) && !pw_looks_like_file(value);
    if (name == PW_PASSWORD)
        return true;
    if (pw_looks_numeric(value))
        return name == PW_TOKEN && source == PW_FROM_USER && value.size >= SHORTEST_KEY &&
               count_of(value, DIGITS) == value.size;
    if (name == PW_TOKEN)
        return true;
    if (source == PW_FROM_USER)
        return value.size >= SHORTEST_KEY && !has_extension(value);
    return pw_looks_made_up(value) && longest_run(value).size >= SHORTEST_KEY;
}
