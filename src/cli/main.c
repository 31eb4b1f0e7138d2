/* The entry point, and the table of commands. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files/paths.h"
#include "base/text/strings.h"
#include "base/text/suggest.h"
#include "cli/framework/framework.h"
#include "run/store/brief.h"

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
    X(optimize, "Act", "make a program faster, and prove it")                                      \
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

static bool starts_group(size_t index)
{
    return !index || !pw_equal(commands[index].group, commands[index - 1].group);
}

static void print_overview(FILE *file)
{
    fputs("Usage: perfwright COMMAND [OPTIONS]\n\n"
          "Finds where a program's time goes, how fast it could be, and on what hardware.\n",
          file);
    for (size_t i = 0; i < PW_COUNT_OF(commands); i++) {
        if (starts_group(i))
            fprintf(file, "\n%s:\n", commands[i].group);
        fprintf(file, "  %-10s%s\n", commands[i].name, commands[i].summary);
    }
    fputs("\nExample:\n  perfwright optimize --build make -- ./app\n"
          "  perfwright record -- ./app\n  perfwright report\n\n"
          "'perfwright COMMAND --help' says more, and 'perfwright --version' gives the version.\n",
          file);
}

static void print_main_manual(void)
{
    pw_manual_begin("perfwright",
                    "find where the time goes, how fast it could be, and on what hardware",
                    PW_VERSION);
    puts(".SH SYNOPSIS\n.B perfwright\nCOMMAND [OPTIONS]\n.SH COMMANDS\n"
         "Each has a page of its own, such as\n.BR perfwright\\-record (1).");
    for (size_t i = 0; i < PW_COUNT_OF(commands); i++) {
        if (starts_group(i))
            printf(".SS %s\n", commands[i].group);
        pw_manual_entry(commands[i].name, commands[i].summary);
    }
    puts(".SH OPTIONS");
    pw_manual_entry("--help [COMMAND]", "show the commands, or one command's options");
    pw_manual_entry("--manual [COMMAND]", "print this page, or a command's, in troff");
    pw_manual_entry("--complete WORD...", "print what the last word could become, for shells");
    pw_manual_entry("--version", "show the version");
    puts(".SH EXIT STATUS\n0 for success, 1 for a failure and 2 for wrong usage.\n"
         "\\fBrecord\\fR and \\fBcount\\fR pass on the status of the program that they run.");
}

static const struct command_entry *find_command(const char *name)
{
    for (size_t i = 0; i < PW_COUNT_OF(commands); i++)
        if (pw_equal(commands[i].name, name))
            return &commands[i];
    return NULL;
}

_Noreturn static void fail_unknown_command(const char *name)
{
    pw_suggestion nearest = {.typed = name};
    for (size_t i = 0; i < PW_COUNT_OF(commands); i++)
        pw_suggestion_consider(&nearest, commands[i].name);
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
                     "this build has no '%s' command, for want of a library: use the full archive "
                     "(make dist-full), or build again after 'make packages'",
                     name);
    else
        pw_error_set_errno(&error, "cannot run %s", path);
    free(path);
    free(file_name);
    return pw_report_failure(&error);
}

typedef enum request {
    REQUEST_RUN,
    REQUEST_HELP,
    REQUEST_MANUAL,
    REQUEST_COMPLETION,
} request;

static request request_of(const char *word)
{
    if (pw_equal(word, "--help") || pw_equal(word, "-h") || pw_equal(word, "help"))
        return REQUEST_HELP;
    if (pw_equal(word, "--manual"))
        return REQUEST_MANUAL;
    return pw_equal(word, "--complete") ? REQUEST_COMPLETION : REQUEST_RUN;
}

/* `rest` is what follows the command's name. */
static int serve(request wanted, const struct command_entry *entry, char **rest)
{
    pw_command command = *entry->linked;
    command.summary = entry->summary;
    char *full_name = pw_format("perfwright %s", entry->name);
    int status = PW_EXIT_SUCCESS;
    if (wanted == REQUEST_MANUAL)
        pw_print_manual(&command, PW_VERSION);
    else if (wanted == REQUEST_COMPLETION)
        pw_complete(&command, rest);
    else if (wanted == REQUEST_HELP)
        pw_print_help(&command, full_name);
    else
        status = pw_command_dispatch(&command, full_name, rest);
    free(full_name);
    return status;
}

static void serve_without_command(request wanted, const char *typed)
{
    if (wanted == REQUEST_HELP)
        print_overview(stdout);
    else if (wanted == REQUEST_MANUAL)
        print_main_manual();
    for (size_t i = 0; wanted == REQUEST_COMPLETION && i < PW_COUNT_OF(commands); i++)
        pw_offer(typed ? typed : "", commands[i].name, commands[i].summary);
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
    request wanted = request_of(words[1]);
    char **name = wanted == REQUEST_RUN ? &words[1] : &words[2];
    const struct command_entry *entry = find_command(*name);
    if (!*name || (wanted == REQUEST_COMPLETION && (!entry || !name[1]))) {
        serve_without_command(wanted, *name);
        return PW_EXIT_SUCCESS;
    }
    if (!entry)
        fail_unknown_command(*name);
    return entry->linked ? serve(wanted, entry, name + 1)
                         : run_separate_command(entry->name, words);
}

/* A message must never land in a file that took the number of a closed stream. The stand-ins refuse
 * to be used, and programs that are started find the streams closed. */
static void reserve_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", (stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
}

int main(int word_count, char **words)
{
    reserve_closed_streams();
    pw_console_start();
    pw_store_prepare_process();
    int status = run(word_count, words);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == PW_EXIT_SUCCESS) {
        pw_error error;
        pw_error_set_errno(&error, "cannot write the output");
        return pw_report_failure(&error);
    }
    return status;
}
