/* perfwright optimize: makes a program faster, and proves it. */
#include "cli/optimize/optimize.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/system/interrupts.h"
#include "base/text/escape.h"
#include "base/text/strings.h"
#include "cli/command.h"

static const int64_t DEFAULT_TIME_NS = INT64_C(600000000000);
static const double DEFAULT_TOLERANCE = 1e-4;

static void tell(const char *news)
{
    pw_notice("%s", news);
}

/* `optimize -- ./app < file` means that file. A pipe may never end, so it is read only on request.
 */
static const char *redirected_input(pw_arena *storage)
{
    struct stat status = {0};
    fstat(STDIN_FILENO, &status);
    if (S_ISFIFO(status.st_mode))
        pw_notice("the program's standard input is empty; --input - gives it the pipe's data");
    if (!S_ISREG(status.st_mode) || !status.st_size)
        return NULL;
    char *path = realpath("/dev/stdin", NULL);
    const char *kept = path ? pw_arena_strdup(storage, path) : "-";
    free(path);
    return kept;
}

static pw_optimize_options read_options(const pw_arguments *arguments, pw_arena *storage)
{
    const char *other = pw_option_text(arguments, "also", NULL);
    pw_optimize_options options = {
        .command = (const char *const *)arguments->rest,
        .other_command = other ? pw_split_shell_words(storage, other) : NULL,
        .build_command = pw_option_text(arguments, "build", NULL),
        .check_command = pw_option_text(arguments, "check", NULL),
        .input_path = pw_option_text(arguments, "input", NULL),
        .allows_network = pw_option_given(arguments, "network"),
        .run_path = pw_option_text(arguments, "output", "optimize.pwr"),
        .recipe_folder = pw_option_text(arguments, "recipe", "recipe"),
        .time_limit_ns = pw_option_duration_ns(arguments, "time", DEFAULT_TIME_NS),
        .may_end_early = !pw_option_given(arguments, "time"),
        .tolerance = pw_option_real(arguments, "tolerance", DEFAULT_TOLERANCE, 0, 1),
        .allows_fast_math = pw_option_given(arguments, "fast-math"),
        .allows_threads = pw_option_given(arguments, "threads"),
        .restart = pw_option_given(arguments, "restart"),
        .is_random = pw_equal(pw_option_text(arguments, "search", NULL), "random"),
        .tell = tell,
    };
    if (!arguments->rest_count)
        pw_usage_error(arguments, "name the command to make faster, as in -- ./app input");
    PW_EACH (given, &arguments->options)
        if (given->value && !given->value[strspn(given->value, " ")])
            pw_usage_error(arguments, "--%s is empty", given->option->name);
    if (options.time_limit_ns <= 0)
        pw_usage_error(arguments, "--time must be more than 0");
    if (pw_equal(options.run_path, "-"))
        pw_usage_error(arguments, "-o needs the name of a file");
    if (!options.input_path)
        options.input_path = redirected_input(storage);
    return options;
}

static int run_optimize(const pw_arguments *arguments)
{
    pw_optimization result = {0};
    pw_optimize_options options = read_options(arguments, &result.storage);
    pw_catch_interrupts();
    pw_error error;
    bool done = pw_optimize(&options, &result, &error);
    if (done && pw_option_given(arguments, "json"))
        pw_print_optimization_json(&options, &result);
    else if (done)
        pw_print_optimization(&options, &result);
    pw_optimization_free(&result);
    return done ? PW_EXIT_SUCCESS : pw_report_failure(&error);
}

const pw_command pw_command_optimize = {
    .name = "optimize",
    .usage = "[OPTIONS] -- COMMAND...",
    .description =
        "Records COMMAND, tries the settings, compiler flags and source changes that its profile "
        "suggests, and keeps those that make it faster with the same results. It then measures "
        "the gain afresh, and writes a recipe that works without Perfwright.\n"
        "Start it in the project's top folder. Everything is built and run in a sandbox, so your "
        "files stay as they are. Ctrl-C keeps the best result so far, and the same command "
        "resumes the search.",
    .example = "perfwright optimize --build make -- ./app input\n"
               "perfwright optimize --time 2m -- python3 analyse.py",
    .options =
        (const pw_option[]){
            {"build", 0, "COMMAND", "the shell command that builds it [try settings only]"},
            {"time", 0, "TIME", "stop after this long [10m, or less for a quick program]"},
            {"recipe", 0, "FOLDER", "where to write the recipe [recipe]"},
            {"output", 'o', "RUN", "the run that holds the trials [optimize.pwr]"},
            {"input", 0, "FILE",
             "give it this standard input, or with - all of ours [the file after <]"},
            {"network", 0, NULL, "let builds and runs reach the network and other programs"},
            {"check", 0, "COMMAND",
             "a shell command that reads the program's output, and fails if the results are wrong "
             "[compare them with the original's]"},
            {"also", 0, "COMMAND", "check and time the result with this second command too"},
            {"fast-math", 0, NULL, "also try flags that let the compiler reorder all arithmetic"},
            {"threads", 0, NULL, "also try threads that the program does not use"},
            {"tolerance", 0, "RATIO", "by which rounding may change printed reals [0.0001]"},
            {"restart", 0, NULL, "do not resume an unfinished search"},
            {"search", 0, "guided|random", "random is a yardstick for the guided search [guided]"},
            PW_JSON_OPTION,
            {0},
        },
    .rest = PW_REST_PROGRAM,
    .run = run_optimize,
};
