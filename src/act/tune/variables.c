/* The environment variables that change what a program does, or how fast. */
#include "act/tune/variables.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/text/patterns.h"
#include "run/store/secrets/secrets.h"
#include "run/store/value.h"

static const char RUNTIME_VARIABLES[] =
    "OMP_* GOMP_* KMP_* MKL_* OPENBLAS_* BLIS_* MALLOC_* GLIBC_TUNABLES LD_PRELOAD LD_LIBRARY_PATH "
    "PYTHONPATH CLASSPATH JAVA_TOOL_OPTIONS CC CXX FC CFLAGS CXXFLAGS CPPFLAGS FFLAGS LDFLAGS";
/* These differ between two shells or batch jobs that run the same program. */
static const char PASSING_VARIABLES[] =
    "@(_|PATH|*PWD|SHLVL|HOSTNAME|DISPLAY|TERM|*TMP*|*JOB*|SLURM_*|PBS_*|LSB_*|SSH_*)";
static const char NAME_CHARACTERS[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

void pw_list_runtime_variables(pw_path_list *names)
{
    char *copy = pw_strdup(RUNTIME_VARIABLES);
    for (char *rest = copy; rest;)
        pw_array_push(names, pw_format("$%s", strsep(&rest, " ")));
    free(copy);
}

void pw_list_variables_in(const char *script, pw_path_list *names)
{
    for (const char *at = script; (at = strchr(at, '$'));) {
        at += at[1] == '{' ? 2 : 1;
        char *name = pw_strndup(at, strspn(at, NAME_CHARACTERS));
        if (pw_matches("[!0-9]*", name) && !pw_matches(PASSING_VARIABLES, name))
            pw_array_push(names, pw_format("$%s", name));
        free(name);
    }
}

static uint64_t mark_of(const char *name, const char *text)
{
    pw_value value = pw_text_value(text);
    char *redacted = pw_redact(PW_FROM_USER, name, &value);
    char *entry = pw_format("%s=%s", name, redacted ? redacted : text);
    uint64_t mark = crc32_z(0, (const Bytef *)entry, strlen(entry));
    free(entry);
    free(redacted);
    return mark;
}

const char *pw_digest_variables(const char *name, pw_arena *storage)
{
    uint64_t sum = 0; /* so that their order does not matter */
    for (char **entry = environ; *entry; entry++) {
        const char *equals = strchrnul(*entry, '=');
        char *key = pw_strndup(*entry, (size_t)(equals - *entry));
        if (*equals && pw_matches(name + strlen("$"), key))
            sum += mark_of(key, equals + 1);
        free(key);
    }
    return sum ? pw_arena_format(storage, "variable-%" PRIx64, sum) : "absent";
}
