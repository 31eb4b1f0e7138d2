/* Finds passwords that no name announces: in URLs and database addresses, and after the short
 * options of well-known programs. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text/patterns.h"
#include "base/text/strings.h"
#include "run/store/secrets/parts.h"

#define ADDRESS_ENDS " \t\r\n\"" PW_ARGUMENT_BREAK

enum {
    /* Looking no further keeps the search linear in the length of the text. */
    FURTHEST_LOOK = 512,
    LONGEST_PROGRAM_NAME = 32,
    SHORTEST_PASSWORD = 4, /* so that `sshpass -e ssh -p 22` stays */
};

/* Whether a value is joined to its option, as in -pWORD, or is the next argument. */
enum {
    JOINED = 1,
    APART = 2
};

static const struct {
    char letter;
    int forms;
    const char *programs;
} password_options[] = {
    {'p', JOINED, "@(mysql*|mariadb*|7z*|rar|unrar)"},
    {'p', JOINED | APART,
     "@(sshpass|login|mongo*|cqlsh|user@(add|mod)|groupadd|unar|lsar|fence_*|pkcs11-tool)"},
    {'P', JOINED | APART, "@(sqlcmd|[ot]sql|bcp|zip|unzip|ipmitool|mosquitto_*|ssh-keygen|p4|ab)"},
    {'a', JOINED | APART,
     "@(redis-*|valkey-*|keydb-*|memtier_benchmark|ldappasswd|sipsak|http?(s))"},
    {'w', JOINED | APART, "@(ldap*|vsql|kadmin|smbpasswd)"},
    {'k', APART, "@(openssl|nuget|choco|mcrypt|ss-local|ss-server)"},
    {'t', APART, "@(doctl|k3s)"},
    {'u', APART, "lftp"},
    {'b', JOINED | APART, "@(curl|oathtool)"},
    {'A', JOINED | APART, "@(ab|snmp*)"},
    {'X', JOINED | APART, "snmp*"},
    {'N', JOINED | APART, "ssh-keygen"},
    {'s', JOINED | APART, "@(slappasswd|ldappasswd)"},
    {'c', JOINED | APART, "snmp*"},
};

static const char login_options[] =
    " -u -su --user --username --proxy-user --cert --proxy-cert --userpwd ";
/* In other URLs, a lone word before the host may be a token. */
static const char user_schemes[] = " ssh scp sftp ftp rsync mysql postgres postgresql ";

/* `programs` is a pattern. */
static bool follows_program(const pw_secret_scan *scan, const char *at, const char *programs)
{
    const char *word = at - PW_MIN((size_t)(at - scan->text), (size_t)FURTHEST_LOOK);
    for (size_t size; word < at; word += size + 1) {
        size = strcspn(word, "/:='" ADDRESS_ENDS);
        char name[LONGEST_PROGRAM_NAME];
        snprintf(name, sizeof name, "%.*s", (int)PW_MIN(size, sizeof name), word);
        if (isalnum((unsigned char)*word) && word[size] != ':' && pw_matches(programs, name))
            return true;
    }
    return false;
}

static pw_phrase address_at(const char *start)
{
    size_t size = 0;
    while (size < FURTHEST_LOOK && !strchr(ADDRESS_ENDS, start[size]))
        size++;
    return (pw_phrase){start, size};
}

/* A password may hold any character, though it should not. But so may a path: /@scope/name. */
static pw_phrase login_in_url(pw_secret_scan *scan, pw_phrase scheme)
{
    const char *start = pw_phrase_end(scheme) + 1;
    pw_phrase url = address_at(start + strspn(start, "/"));
    scan->url_end = pw_phrase_end(url);
    const char *slash = memchr(url.start, '/', url.size);
    pw_phrase host = slash ? pw_phrase_between(url.start, slash) : url;
    const char *sign = memrchr(host.start, '@', host.size);
    const char *colon = memchr(host.start, ':', host.size);
    if (!sign && colon && !pw_looks_numeric(pw_phrase_between(colon, pw_phrase_end(host))))
        sign = memrchr(url.start, '@', url.size);
    pw_phrase login = pw_phrase_between(url.start, sign ? sign : url.start);
    bool is_only_user =
        strcspn(login.start, ":%@") >= login.size && pw_phrase_is_in(scheme, user_schemes);
    return is_only_user ? (pw_phrase){0} : login;
}

/* USER:PASSWORD@HOST, unlike image:tag@sha256:... or space::function@plt. */
static pw_phrase login_before_host(const pw_secret_scan *scan, pw_phrase user)
{
    const char *start = pw_phrase_end(user) + 1;
    bool is_qualified = scan->source != PW_FROM_USER && pw_scan_before(scan, user.start) == ':';
    if (*start == ':' || *start == '/' || is_qualified || pw_phrase_is_in(user, " mailto sip ") ||
        pw_phrase_is_in(scan->previous, " --member "))
        return (pw_phrase){0};
    pw_phrase rest = address_at(start);
    const char *sign = memrchr(rest.start, '@', rest.size);
    if (!sign || pw_starts_with(sign, "@sha256:") || memmem(rest.start, rest.size, "://", 3))
        return (pw_phrase){0};
    bool is_database = pw_starts_with(sign, "@tcp(") || pw_starts_with(sign, "@unix(");
    return is_database || scan->source != PW_FROM_CODE ? pw_phrase_between(start, sign)
                                                       : (pw_phrase){0};
}

/* USER:PASSWORD, unlike HOST:PORT or UID:GID. */
static pw_phrase login_after_option(const pw_secret_scan *scan, pw_phrase option)
{
    const char *end = pw_phrase_end(option);
    const char *start = *end == '=' ? end + 1 : pw_next_argument(end);
    if (!start)
        return (pw_phrase){0};
    pw_phrase login = pw_argument_at(scan, start);
    const char *mark = memchr(login.start, ':', login.size);
    if (!mark)
        mark = memchr(login.start, '%', login.size);
    if (!mark || pw_starts_with(mark, "://") ||
        (mark[1] && isdigit((unsigned char)mark[1]) && pw_looks_numeric(login)))
        return (pw_phrase){0};
    return login;
}

static pw_phrase password_after_letter(const pw_secret_scan *scan, pw_phrase option)
{
    bool is_joined = !pw_next_argument(option.start + 2);
    for (size_t i = 0; i < PW_COUNT_OF(password_options); i++) {
        if (password_options[i].letter != option.start[1] ||
            !(password_options[i].forms & (is_joined ? JOINED : APART)) ||
            !follows_program(scan, option.start, password_options[i].programs))
            continue;
        pw_phrase value =
            pw_argument_at(scan, is_joined ? option.start + 2 : pw_next_argument(option.start + 2));
        if (is_joined && scan->is_command && pw_scan_before(scan, option.start) != ' ')
            value = (pw_phrase){option.start + 2, strcspn(option.start + 2, PW_ARGUMENT_BREAK)};
        if (value.size >= SHORTEST_PASSWORD && pw_is_condemned(PW_PASSWORD, value, scan->source))
            return value;
    }
    return (pw_phrase){0};
}

pw_phrase pw_find_login(pw_secret_scan *scan, pw_phrase word)
{
    const char *end = pw_phrase_end(word);
    if (pw_starts_with(end, "://"))
        return login_in_url(scan, word);
    bool is_in_url = scan->url_end && end < scan->url_end;
    if (*end == ':' && !is_in_url)
        return login_before_host(scan, word);
    if (word.start[0] != '-' || word.size < 2)
        return (pw_phrase){0};
    pw_phrase password = password_after_letter(scan, word);
    return !password.size && pw_phrase_is_in(word, login_options) ? login_after_option(scan, word)
                                                                  : password;
}
