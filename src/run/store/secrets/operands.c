/* Finds passwords that only their place among a well-known program's arguments gives away. */
#include <string.h>

#include "base/memory.h"
#include "base/text/strings.h"
#include "run/store/secrets/parts.h"

#define COMMAND_ENDS "|;&<>)]\n"

enum {
    /* Looking no further keeps the search linear in the length of the text. */
    MOST_ARGUMENTS = 16,
};

/* After the program, and after one of `verbs` if there are any, so many operands are harmless and
 * the rest of the command is not. An option's value passes for an operand, which hides too much
 * and never too little. */
typedef struct syntax {
    const char *programs;
    const char *verbs;
    int harmless_operands;
} syntax;

static const syntax syntaxes[] = {
    {" mkpasswd sqlplus sqlldr expdp impdp rman ", NULL, 0},
    {" htpasswd htdbm radtest smbclient wpa_passphrase ", NULL, 1},
    {" isql iusql mosquitto_passwd ", NULL, 2},
    {" openssl ", " passwd ", 0},
    {" cargo vault bao wandb ", " login unseal ", 0},
    {" mysqladmin mariadb-admin nmcli ipmitool ", " password wifi-sec.psk ", 0},
    {" redis-cli valkey-cli ", " auth requirepass masterauth ", 0},
    {" ngrok ", " authtoken add-authtoken ", 0},
    {" rclone ", " obscure ", 0},
    {" x11vnc ", " -storepasswd ", 0},
    {" db2 ", " using ", 0},
    {" rabbitmqctl ", " add_user change_password authenticate_user ", 1},
    {" samba-tool ", " add create ", 1},
    {" mc mcli ", " alias ", 3},
};

/* These read a password from a pipe, as do those whose name says so. */
static const char password_readers[] = " kinit cryptsetup --password-stdin --with-token ";

typedef struct arguments {
    pw_phrase items[MOST_ARGUMENTS];
    size_t count;
} arguments;

static arguments arguments_after(const pw_secret_scan *scan, const char *end)
{
    arguments found = {0};
    /* Those of the command itself are whole words, and those of a shell's script end with it. */
    bool are_whole = *end == *PW_ARGUMENT_BREAK;
    for (const char *at; found.count < MOST_ARGUMENTS && (at = pw_next_argument(end)) && *at;) {
        if (!are_whole && (*end == *PW_ARGUMENT_BREAK || strchr(COMMAND_ENDS, *at)))
            break;
        pw_phrase argument = pw_argument_at(scan, at);
        found.items[found.count++] = argument;
        end = pw_phrase_end(argument);
        end += argument.start != at && *end && end[1] != ','; /* a closing quote */
    }
    return found;
}

static pw_phrase all_from(const arguments *given, size_t first)
{
    return pw_phrase_between(given->items[first].start,
                             pw_phrase_end(given->items[given->count - 1]));
}

static pw_phrase secret_operands(const arguments *given, const syntax *form)
{
    bool has_verb = !form->verbs;
    int harmless = form->harmless_operands;
    for (size_t i = 0; i < given->count; i++)
        if (!has_verb)
            has_verb = pw_phrase_is_in(given->items[i], form->verbs);
        else if (given->items[i].start[0] != '-' && harmless-- == 0)
            return all_from(given, i);
    return (pw_phrase){0};
}

/* As in `echo hunter2 | sudo -S true`, unlike `echo 0 | sudo tee FILE`. */
static pw_phrase piped_password(const arguments *echoed)
{
    if (echoed->count == 0)
        return (pw_phrase){0};
    pw_phrase last = echoed->items[echoed->count - 1];
    const char *at = memchr(last.start, '|', last.size);
    at = at ? at : pw_phrase_end(last) + strspn(pw_phrase_end(last), " \"'");
    if (*at++ != '|')
        return (pw_phrase){0};
    bool is_sudo = false;
    for (int i = 0; i < MOST_ARGUMENTS && !strchr(COMMAND_ENDS, *at); i++) {
        at += strspn(at, " ");
        pw_phrase word = {at, strcspn(at, " \"'" COMMAND_ENDS PW_ARGUMENT_BREAK)};
        is_sudo |= pw_phrase_is_in(word, " sudo ");
        if ((is_sudo && pw_phrase_is_in(word, " -s -ks -sk --stdin ")) ||
            pw_phrase_is_in(word, password_readers) ||
            pw_judge_name(word, PW_FROM_USER) == PW_PASSWORD)
            return all_from(echoed, 0);
        at += word.size;
    }
    return (pw_phrase){0};
}

/* The last part of an RTMP address is the key to the stream. */
static pw_phrase stream_key(pw_phrase address)
{
    const char *slash = memrchr(address.start, '/', address.size);
    return slash ? pw_phrase_between(slash + 1, pw_phrase_end(address)) : (pw_phrase){0};
}

pw_phrase pw_find_secret_operands(const pw_secret_scan *scan, pw_phrase program)
{
    const char *end = pw_phrase_end(program);
    if (pw_starts_with(end, "://") && pw_phrase_is_in(program, " rtmp rtmps "))
        return stream_key(pw_argument_at(scan, end + strlen("://")));
    if (!pw_next_argument(end))
        return (pw_phrase){0};
    if (pw_phrase_is_in(program, " echo printf ")) {
        arguments echoed = arguments_after(scan, end);
        return piped_password(&echoed);
    }
    for (size_t i = 0; i < PW_COUNT_OF(syntaxes); i++) {
        if (pw_phrase_is_in(program, syntaxes[i].programs)) {
            arguments given = arguments_after(scan, end);
            return secret_operands(&given, &syntaxes[i]);
        }
    }
    return (pw_phrase){0};
}
