/* Keeps a slip in the name of an output from destroying an input, a program or a run. */
#include "cli/framework/overwrite.h"

#include <elf.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/files/files.h"
#include "base/files/protected_files.h"
#include "base/files/same_file.h"
#include "base/system/process.h"
#include "base/text/strings.h"
#include "cli/framework/framework.h"
#include "run/store/brief.h"

/* An option means the same in every command. The file of any other option counts as an input. */
static const char *const output_options[] = {"output", "best", "checkpoint", "patch",
                                             "trace",  "svg",  "export"};

static bool is_output(const pw_given_option *given)
{
    for (size_t i = 0; given->value && i < PW_COUNT_OF(output_options); i++)
        if (pw_equal(given->option->name, output_options[i]))
            return true;
    return false;
}

static bool may_name_input(const pw_given_option *given)
{
    return given->value && !is_output(given) && !pw_option_has_choices(given->option) &&
           !pw_equal(given->option->value, "NAME") && !pw_equal(given->option->value, "KEY=VALUE");
}

/* A word may hold files as in NAME=FILE, FILE,FILE or @FILE, or be a line for a shell. */
static void protect_word(const char *word)
{
    pw_protect_file(word);
    char *copy = pw_strdup(word);
    for (char *rest = copy; rest;)
        pw_protect_file(strsep(&rest, "=,@ <;&|'\""));
    free(copy);
}

static void protect_inputs(const pw_arguments *arguments)
{
    PW_EACH (operand, &arguments->operands)
        protect_word(*operand);
    PW_EACH (given, &arguments->options)
        if (may_name_input(given))
            protect_word(given->value);
    for (int i = 0; i < arguments->rest_count; i++)
        protect_word(arguments->rest[i]);
    char *program = arguments->rest_count ? pw_find_program(arguments->rest[0]) : NULL;
    pw_protect_file(program);
    free(program);
    pw_protect_file("/dev/stdin");
}

/* A wrapper, a Makefile or a run can lead to a program that the command line does not name. */
static bool is_program(const char *path)
{
    char start[SELFMAG + 1] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    start[fread(start, 1, SELFMAG, file)] = '\0';
    fclose(file);
    return pw_equal(start, ELFMAG) || pw_starts_with(start, "#!");
}

static bool is_run(const char *path)
{
    if (pw_ends_with(path, ".pwr"))
        return true;
    pw_run *run = pw_run_open_brief(path, NULL);
    bool opened = run != NULL;
    pw_run_close(run);
    return opened;
}

/* NULL if the file may be replaced. Only a run replaces a run, and it replaces nothing else. */
static const char *what_would_be_lost(const pw_given_option *output)
{
    struct stat status;
    if (stat(output->value, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return NULL;
    if (is_program(output->value))
        return "a program";
    bool writes_run = pw_equal(output->option->value, "RUN");
    if (is_run(output->value))
        return writes_run ? NULL : "a run";
    return writes_run ? "a file that is not a run" : NULL;
}

static void check_output(const pw_arguments *arguments, const pw_given_option *output)
{
    const char *name = output->option->name;
    const char *path = output->value;
    pw_error error;
    if (!pw_check_unprotected(path, &error))
        pw_usage_error(arguments, "%s", error.message);
    const char *lost = what_would_be_lost(output);
    if (lost)
        pw_usage_error(arguments, "--%s names %s, %s, which would be lost; choose another file",
                       name, path, lost);
    PW_EACH (other, &arguments->options) {
        if (is_output(other) && other->option != output->option &&
            (pw_equal(other->value, path) || pw_is_same_file(other->value, path)))
            pw_usage_error(arguments, "--%s and --%s both name %s; choose another file", name,
                           other->option->name, path);
    }
}

void pw_guard_files(const pw_arguments *arguments)
{
    protect_inputs(arguments);
    PW_EACH (given, &arguments->options)
        if (is_output(given) && !pw_equal(given->value, "-"))
            check_output(arguments, given);
}
