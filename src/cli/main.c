/* The entry point, and the table of commands. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/strings.h"
#include "base/suggest.h"
#include "cli/framework/framework.h"

#define COMMANDS(X)                                                                                \
    X(record, "Measure", "profile a program on the CPU and the GPU")                               \
    X(count, "Measure", "count any number of events, with no multiplexing")                        \
    X(import, "Measure", "turn another tool's profile or trace into a run")                        \
    X(report, "Explain", "show where the time goes")                                               \
    X(view, "Explain", "explore runs in the browser")                                              \
    X(diff, "Explain", "compare two runs, or two groups of repeats")                               \
    X(runs, "Explain", "list the runs in a folder")                                                \
    X(query, "Explain", "ask a question in SQL of one run or thousands")                           \
    X(results, "Explain", "list or print the results saved in a run")                              \
    X(merge, "Explain", "unify the runs of many ranks")                                            \
    X(export, "Explain", "write a run in another tool's format")                                   \
    X(block, "Predict", "predict the cycles that x86-64 machine code takes")                       \
    X(accel, "Predict", "predict a kernel's time on an accelerator")                               \
    X(advise, "Act", "rank what is worth changing, and write the patch")                           \
    X(raise, "Act", "replace the matrix loops of a C file by BLAS")                                \
    X(compile, "Act", "compile tensor notation or C for BLAS, GPUs or crossbars")                  \
    X(tune, "Act", "search a parameter space for the best configuration")                          \
    X(doctor, "Set up", "say what this machine allows, and how to allow more")

/* A command that is not linked into this executable has a null address, and one of its own. */
#define DECLARE(name, group, summary)                                                              \
    extern const pw_command pw_command_##name __attribute__((weak));
COMMANDS(DECLARE)

#define ENTRY(name, group, summary) {#name, group, summary, &pw_command_##name},
static const struct command_entry {
    const char *name;
    const char *group;
    const char *summary;
    const pw_command *linked;
} commands[] = {COMMANDS(ENTRY)};

static void print_overview(FILE *file)
{
    fputs("Usage: perfwright COMMAND [OPTIONS]\n\n"
          "Finds where a program's time goes, how fast it could be, and on what hardware.\n",
          file);
    for (size_t i = 0; i < PW_COUNT_OF(commands); i++) {
        if (!i || !pw_equal(commands[i].group, commands[i - 1].group))
            fprintf(file, "\n%s:\n", commands[i].group);
        fprintf(file, "  %-9s%s\n", commands[i].name, commands[i].summary);
    }
    fputs("\nExample:\n  perfwright record -- ./app\n  perfwright report\n\n"
          "'perfwright COMMAND --help' says more, and 'perfwright --version' gives the version.\n",
          file);
}

static const struct command_entry *find_command(const char *name)
{
    pw_suggestion nearest = {.typed = name};
    for (size_t i = 0; i < PW_COUNT_OF(commands); i++) {
        if (pw_equal(commands[i].name, name))
            return &commands[i];
        pw_suggestion_consider(&nearest, commands[i].name);
    }
    pw_usage_error(&(pw_arguments){.full_name = "perfwright"}, "unknown command '%s'%s", name,
                   pw_suggestion_text(&nearest));
}

static int run_separate_command(const char *name, char **words)
{
    char *file_name = pw_format("perfwright-%s", name);
    char *path = pw_module_path(file_name);
    execv(path, words);
    pw_error error;
    if (errno == ENOENT)
        pw_error_set(&error, PW_ERROR_UNSUPPORTED,
                     "this build has no '%s' command: a library that it needs was absent at build "
                     "time; 'make packages' installs them",
                     name);
    else
        pw_error_set_errno(&error, "cannot run %s", path);
    free(path);
    free(file_name);
    return pw_report_failure(&error);
}

/* `words` is the whole command line, with the command's name second. */
static int run_command(char **words)
{
    const struct command_entry *entry = find_command(words[1]);
    if (!entry->linked)
        return run_separate_command(entry->name, words);
    pw_command command = *entry->linked;
    command.summary = entry->summary;
    char *full_name = pw_format("perfwright %s", entry->name);
    int status = pw_command_dispatch(&command, full_name, words + 2);
    free(full_name);
    return status;
}

static int run(int word_count, char **words)
{
    if (word_count < 2) {
        print_overview(stderr);
        return PW_EXIT_USAGE;
    }
    if (pw_equal(words[1], "--version")) {
        puts("perfwright " PW_VERSION);
        return PW_EXIT_SUCCESS;
    }
    if (!pw_equal(words[1], "--help") && !pw_equal(words[1], "-h") && !pw_equal(words[1], "help"))
        return run_command(words);
    if (words[2])
        return run_command((char *[]){words[0], words[2], "--help", NULL});
    print_overview(stdout);
    return PW_EXIT_SUCCESS;
}

int main(int word_count, char **words)
{
    pw_console_start();
    int status = run(word_count, words);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == PW_EXIT_SUCCESS) {
        pw_error error;
        pw_error_set_errno(&error, "cannot write the output");
        return pw_report_failure(&error);
    }
    return status;
}
