/* Judges what a name, such as --api-key or DB_PASSWORD, says about its value. */
#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "run/store/secrets/parts.h"

enum {
    LONGEST_LISTED_WORD = 24
};

/* These count at the end of a longer word too, as in PGPASSWORD. */
static const struct {
    const char *text;
    pw_suspicion suspicion;
} endings[] = {
    {"password", PW_PASSWORD},    {"passwd", PW_PASSWORD},        {"passphrase", PW_PASSWORD},
    {"secret", PW_PASSWORD},      {"secrets", PW_PASSWORD},       {"credential", PW_PASSWORD},
    {"credentials", PW_PASSWORD}, {"authorization", PW_PASSWORD}, {"token", PW_TOKEN},
    {"apikey", PW_TOKEN},         {"accesskey", PW_TOKEN},        {"secretkey", PW_TOKEN},
    {"privatekey", PW_TOKEN},     {"authkey", PW_TOKEN},          {"sessionid", PW_TOKEN},
    {"storepass", PW_PASSWORD},   {"keypass", PW_PASSWORD},       {"setcookie", PW_TOKEN},
    {"passwort", PW_PASSWORD},    {"pwd", PW_PASSWORD},           {"pw", PW_TOKEN},
};

static const char password_words[] = " bearer pswd passcode passin passout "
                                     "mnemonic sshpass requirepass masterauth dbpass ";
static const char token_words[] =
    " auth authenticate cookie cookies creds jwt otp pas pat psk puk phpsessid webhook ";
/* These have other meanings too. */
static const char vague_words[] = " community encrypt hmac salt ";
/* These count only at the end of a name, or after an owner. */
static const char doubtful_words[] = " key keys pass sig signature session sid login ";
static const char owners[] = " access account admin api app aws client db encryption license "
                             "master private proxy root service shared signing smtp ssh storage "
                             "subscription user ";
static const char harmless_owners[] =
    " cache dispatch foreign group hash partition primary public sort ";
/* As in --no-password or MAX_TOKEN. */
static const char harmless_first_words[] =
    " ask bos cls disable enable eos has is mask max min no num pad sep show skip unk use ";
/* As in --password-file, token_count or secret.py. */
static const char harmless_last_words[] =
    " algorithm bits budget bytes c cc config count cpp dir enabled endpoint env file go h helper "
    "host index java js json label len length limit method mode name path policy port provider py "
    "rb rs size stdin store timeout ts ttl txt type user username version width yaml ";
static const char hash_words[] =
    " base baseline build checkout checksum commit container digest fingerprint git hash head id "
    "image md recv ref rev revision sha tag trace uuid version ";

bool pw_phrase_is_in(pw_phrase word, const char *list)
{
    if (word.size == 0 || word.size > LONGEST_LISTED_WORD)
        return false;
    char spaced[LONGEST_LISTED_WORD + 3] = " ";
    for (size_t i = 0; i < word.size; i++)
        spaced[i + 1] = (char)tolower((unsigned char)word.start[i]);
    spaced[word.size + 1] = ' ';
    return strstr(list, spaced) != NULL;
}

/* Takes the first word off `rest`; one of size 0 if there is none. Words are parted by anything
 * but letters, and by a change to upper case. */
static pw_phrase take_word(pw_phrase *rest)
{
    const unsigned char *text = (const unsigned char *)rest->start;
    size_t start = 0;
    while (start < rest->size && !isalpha(text[start]))
        start++;
    size_t end = PW_MIN(start + 1, rest->size);
    while (end < rest->size && isalpha(text[end]) &&
           !(isupper(text[end]) && islower(text[end - 1])))
        end++;
    pw_phrase word = {rest->start + start, end - start};
    *rest = (pw_phrase){rest->start + end, rest->size - end};
    return word;
}

static bool is_in_capitals(pw_phrase word)
{
    return isupper((unsigned char)word.start[word.size - 1]);
}

static pw_suspicion judge_doubtful_word(pw_phrase word, pw_phrase previous, bool is_last,
                                        pw_secret_source source)
{
    bool is_pass = pw_phrase_is_in(word, " pass ");
    bool names_credential = is_pass || pw_phrase_is_in(word, " key ");
    if (names_credential && pw_phrase_is_in(previous, owners))
        return is_pass ? PW_PASSWORD : PW_TOKEN;
    if (!is_last || pw_phrase_is_in(previous, harmless_owners))
        return PW_HARMLESS;
    if (names_credential && is_in_capitals(word))
        return is_pass ? PW_PASSWORD : PW_TOKEN;
    if (isdigit((unsigned char)*pw_phrase_end(word)) && !is_pass) /* as in key1=a,key2=b */
        return PW_HARMLESS;
    /* In a trace, a pass is more often a compiler's. */
    return is_pass && source == PW_FROM_USER ? PW_TOKEN : PW_MAYBE_KEY;
}

static bool ends_with(pw_phrase word, const char *ending)
{
    size_t size = strlen(ending);
    return word.size >= size && strncasecmp(pw_phrase_end(word) - size, ending, size) == 0;
}

static pw_suspicion judge_vague_word(pw_phrase word)
{
    if (ends_with(word, "key") || ends_with(word, "pass"))
        return is_in_capitals(word) && !ends_with(word, "bypass") ? PW_TOKEN : PW_MAYBE_PASSWORD;
    if (pw_phrase_is_in(word, " pin "))
        return PW_PIN;
    return pw_phrase_is_in(word, vague_words) ? PW_MAYBE_PASSWORD : PW_HARMLESS;
}

static pw_suspicion judge_word(pw_phrase word, pw_phrase previous, bool is_last,
                               pw_secret_source source)
{
    for (size_t i = 0; i < PW_COUNT_OF(endings); i++)
        if (ends_with(word, endings[i].text))
            return endings[i].suspicion;
    if (pw_phrase_is_in(word, password_words))
        return PW_PASSWORD;
    if (pw_phrase_is_in(word, token_words))
        return is_in_capitals(word) ? PW_PASSWORD : PW_TOKEN;
    if (pw_phrase_is_in(word, doubtful_words))
        return judge_doubtful_word(word, previous, is_last, source);
    if (pw_phrase_is_in(word, " id ") && pw_phrase_is_in(previous, " session "))
        return PW_MAYBE_KEY;
    return is_last && source == PW_FROM_USER ? judge_vague_word(word) : PW_HARMLESS;
}

pw_suspicion pw_judge_name(pw_phrase name, pw_secret_source source)
{
    if (name.size > 2 && strncmp(name.start, "-D", 2) == 0)
        name = (pw_phrase){name.start + 2, name.size - 2};
    pw_phrase first = take_word(&name);
    pw_phrase previous = {0};
    pw_suspicion worst = PW_HARMLESS;
    for (pw_phrase word = first; word.size;) {
        pw_phrase next = take_word(&name);
        pw_suspicion found =
            judge_word(word, previous, !next.size || pw_phrase_is_in(next, " value "), source);
        worst = PW_MAX(worst, found);
        previous = word;
        word = next;
    }
    if (worst == PW_HARMLESS || pw_phrase_is_in(first, harmless_first_words) ||
        pw_phrase_is_in(previous, harmless_last_words))
        return PW_HARMLESS;
    return worst;
}

bool pw_names_password(const char *name)
{
    return pw_judge_name((pw_phrase){name, strlen(name)}, PW_FROM_DATA) == PW_PASSWORD;
}

bool pw_names_hash(pw_phrase name)
{
    for (pw_phrase word; name.size && (word = take_word(&name)).size;)
        if (pw_phrase_is_in(word, hash_words))
            return true;
    return false;
}
