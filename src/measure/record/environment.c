/* Builds the program's environment. */
#include "measure/record/environment.h"

#include <unistd.h>

#include "base/files/paths.h"
#include "base/text/strings.h"
#include "inject/agent/mpi/launchers.h"

#define PRELOAD "LD_PRELOAD"

/* `name` ends at an equals sign, if it has one. */
static char **find_entry(const pw_environment *environment, const char *name)
{
    size_t size = strcspn(name, "=");
    PW_EACH (entry, &environment->added)
        if (strncmp(*entry, name, size) == 0 && (*entry)[size] == '=')
            return entry;
    return NULL;
}

const char *pw_environment_get(const pw_environment *environment, const char *name)
{
    char **entry = find_entry(environment, name);
    return entry ? strchr(*entry, '=') + 1 : getenv(name);
}

void pw_environment_set(pw_environment *environment, const char *name, const char *value)
{
    char *text = pw_format("%s=%s", name, value);
    char **entry = find_entry(environment, name);
    entry = entry ? entry : pw_array_add(&environment->added);
    free(*entry);
    *entry = text;
}

void pw_environment_preload(pw_environment *environment, const char *library)
{
    pw_buffer_printf(&environment->preloads, "%s%s", environment->preloads.size ? ":" : "",
                     library);
    const char *ours = pw_buffer_text(&environment->preloads);
    const char *theirs = getenv(PRELOAD);
    char *joined = !theirs || !*theirs          ? pw_strdup(ours)
                   : environment->preloads_lead ? pw_format("%s:%s", ours, theirs)
                                                : pw_format("%s:%s", theirs, ours);
    pw_environment_set(environment, PRELOAD, joined);
    free(joined);
}

/* Gives the module's real path and its name for LD_PRELOAD, for the caller to free. */
static char *find_module(const char *name, char **library, pw_error *error)
{
    char *path = pw_module_path(name);
    char *real_path = realpath(path, NULL);
    if (!real_path)
        pw_error_set_errno(error, "this installation is damaged: cannot find %s", path);
    free(path);
    *library = real_path ? pw_preload_name(name) : NULL;
    return real_path;
}

char *pw_environment_preload_module(pw_environment *environment, const char *name, pw_error *error)
{
    char *library = NULL;
    char *real_path = find_module(name, &library, error);
    if (library)
        pw_environment_preload(environment, library);
    free(library);
    return real_path;
}

bool pw_environment_preload_in_ranks(pw_environment *environment, const char *name, pw_error *error)
{
    char *library = NULL;
    free(find_module(name, &library, error));
    if (!library)
        return false;
    if (pw_is_environment_of_rank(environ))
        pw_environment_preload(environment, library);
    else
        pw_environment_set(environment, PW_RANK_PRELOAD_VARIABLE, library);
    free(library);
    return true;
}

void pw_environment_drop_preloads(pw_environment *environment)
{
    char **entry = find_entry(environment, PRELOAD);
    if (entry) {
        free(*entry);
        *entry = pw_array_pop(&environment->added);
    }
}

bool pw_environment_pack(const pw_environment *environment, char *bytes, size_t size,
                         pw_error *error)
{
    pw_buffer packed = {0};
    PW_EACH (entry, &environment->added) {
        /* A program that drops the user's own preloads must not get them back. */
        if (pw_starts_with(*entry, PRELOAD "=")) {
            pw_buffer_add_text(&packed, PRELOAD "=");
            pw_buffer_add(&packed, environment->preloads.bytes, environment->preloads.size);
        } else {
            pw_buffer_add_text(&packed, *entry);
        }
        pw_buffer_add_char(&packed, '\0');
    }
    bool fits = packed.size < size;
    if (fits)
        memcpy(bytes, pw_buffer_text(&packed), packed.size + 1);
    pw_buffer_free(&packed);
    return fits || pw_fail(error, PW_ERROR_LIMIT,
                           "the variables for the program take more than %zu bytes", size);
}

const char **pw_environment_list(const pw_environment *environment)
{
    PW_ARRAY(const char *) list = {0};
    PW_EACH (entry, &environment->added)
        pw_array_push(&list, *entry);
    pw_array_push(&list, NULL);
    return list.items;
}

void pw_environment_free(pw_environment *environment)
{
    pw_path_list_free(&environment->added);
    pw_buffer_free(&environment->preloads);
}
