/* Decides whether a version of the program gives the original's results.
 *
 * Nothing that varies is ever excused. Where results depend on the time, as printed timings do,
 * they are compared in runs under a steady clock. Where they still vary, the user must say how to
 * check them. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "act/optimize/recipe/recipe.h"
#include "base/files/files.h"
#include "base/text/strings.h"

enum {
    SHOWN_BYTES = 400,
    RUNS_OF_A_KIND = 2,
    STATUS_NOT_FOUND = 127, /* a shell's */
    FEW_SLEEPS = 4,         /* starting and ending take two */
};

/* A run under the steady clock that does less of the work than this met a time limit of the
 * program's own, and shows too little. */
static const double LEAST_STEADY_WORK = 0.25;

/* Runs the command, and then gives its output to the check, which is $0. */
static const char CHECK_SCRIPT[] =
    "output=$(mktemp) && \"$@\" >\"$output\" && exec sh -c \"$0\" <\"$output\" >&2";

/* Runs of the original, all under one kind of clock. */
typedef struct repeats {
    pw_execution *runs[RUNS_OF_A_KIND];
    bool are_usable;
} repeats;

static const char *output_tail(pw_optimizer *optimizer, const pw_execution *execution)
{
    int file = open(execution->output_path, O_RDONLY | O_CLOEXEC);
    char *tail = pw_read_tail(file, SHOWN_BYTES);
    const char *kept = pw_optimizer_text(optimizer, "%s", pw_trim(tail));
    free(tail);
    if (file >= 0)
        close(file);
    return kept;
}

static const char *likely_cure(pw_optimizer *optimizer, const pw_outcome *outcome)
{
    if (outcome->ending == PW_ENDED_AT_TIME_LIMIT)
        return "Allow more with --time, or give it a smaller input.";
    if (outcome->status == STATUS_NOT_FOUND)
        return "Name a program as you would in a shell, as in ./app, and give --build if it must "
               "be built first.";
    return pw_optimizer_text(optimizer, "%s%s", pw_experiment_limits(optimizer->experiment),
                             optimizer->options->input_path ? ""
                                                            : " Its input was empty: see --input.");
}

static bool require_success(pw_optimizer *optimizer, const char *what, pw_execution *execution,
                            pw_error *error)
{
    const pw_outcome *outcome = &execution->outcome;
    if (pw_outcome_is_good(outcome))
        return true;
    if (outcome->ending == PW_ENDED_BY_INTERRUPTION)
        return pw_fail(error, PW_ERROR_SYSTEM, "interrupted");
    const char *said = pw_trim(execution->errors_tail);
    said = *said ? said : output_tail(optimizer, execution);
    char *ending = pw_outcome_text(outcome);
    pw_error_set(error, PW_ERROR_INPUT, "before any change, %s %s%s%s\n%s", what, ending,
                 *said ? ":\n" : ".", said, likely_cure(optimizer, outcome));
    free(ending);
    return false;
}

/* Temporary files and the hidden ones in the home folder, such as caches, do not count. */
static bool is_users_file(const pw_optimizer *optimizer, const char *path)
{
    const char *home = getenv("HOME");
    bool is_hidden = home && pw_is_within(home, path) && strstr(path + strlen(home), "/.");
    return pw_is_within(optimizer->project, path) ||
           (!is_hidden && !pw_is_within(pw_temporary_folder(), path));
}

static void note_written_files(pw_optimizer *optimizer, pw_reference *reference,
                               const pw_execution *run, bool ran_in_copy)
{
    reference->writes_files |= run->files.list.count > 0;
    PW_EACH (file, &run->files.list)
        if (!reference->file_beyond_copy && is_users_file(optimizer, file->path) &&
            (ran_in_copy || !pw_is_within(optimizer->project, file->path)))
            reference->file_beyond_copy = pw_optimizer_text(optimizer, "%s", file->path);
}

/* A recipe trains the compiler in a copy of the project. Only such a run shows whether a link or a
 * compiled-in path leads from there back to the user's files. */
static bool rehearse_training(pw_optimizer *optimizer, pw_reference *reference, pw_error *error)
{
    if (reference != optimizer->references.items || !optimizer->options->build_command ||
        !reference->writes_files || reference->file_beyond_copy)
        return true;
    const char *const script[] = {"sh", "-c", pw_recipe_training_run(optimizer), NULL};
    pw_execution *run = pw_run_version(optimizer, (pw_launch){0, reference, script}, error);
    if (!run)
        return false;
    note_written_files(optimizer, reference, run, true);
    pw_execution_destroy(run);
    return true;
}

static bool run_plainly(pw_optimizer *optimizer, pw_reference *reference, repeats *plain,
                        pw_error *error)
{
    for (size_t i = 0; i < RUNS_OF_A_KIND; i++) {
        pw_execution *run = pw_run_version(optimizer, (pw_launch){0, reference}, error);
        plain->runs[i] = run;
        if (!run || !require_success(optimizer, "the program", run, error))
            return false;
        reference->seconds = (double)run->outcome.elapsed_ns / 1e9;
        reference->peak_bytes = run->outcome.peak_bytes;
        reference->seldom_sleeps |= run->outcome.sleep_count <= FEW_SLEEPS;
        note_written_files(optimizer, reference, run, false);
    }
    plain->are_usable = true;
    return rehearse_training(optimizer, reference, error);
}

static pw_comparison compare(pw_execution *original, const pw_execution *other, double tolerance)
{
    pw_comparison found = pw_compare_executions(&original, 1, other, tolerance);
    if (tolerance == PW_NO_ROUNDING && found.agreement == PW_AGREES_BUT_FOR_ROUNDING)
        return pw_comparison_of(PW_DIFFERS, "the white space is not the same");
    return found;
}

/* Binary data that only seems to be rounded otherwise does not agree: it may be anything. */
static bool agree(pw_execution *original, const pw_execution *other, double tolerance)
{
    return compare(original, other, tolerance).agreement <= PW_AGREES_BUT_FOR_ROUNDING;
}

/* One run is enough if it shows that the results do not depend on the time. */
static bool run_steadily(pw_optimizer *optimizer, pw_launch launch, repeats *by_clock,
                         pw_error *error)
{
    pw_execution *const *plain = by_clock[PW_CLOCK_REAL].runs;
    double least_cpu_ns =
        LEAST_STEADY_WORK * (double)PW_MIN(plain[0]->outcome.cpu_ns, plain[1]->outcome.cpu_ns);
    for (size_t i = 0; i < RUNS_OF_A_KIND; i++) {
        pw_execution *run = pw_run_version(optimizer, launch, error);
        by_clock[launch.clock].runs[i] = run;
        if (!run)
            return false;
        if (!pw_outcome_is_good(&run->outcome) || (double)run->outcome.cpu_ns < least_cpu_ns ||
            agree(plain[0], run, PW_NO_ROUNDING))
            return true;
    }
    by_clock[launch.clock].are_usable = true;
    return true;
}

/* Takes a run as the reference if its repeat agrees with it. A steady clock comes first, since a
 * printed time may be the same in two real runs, and change only when the program is faster. */
static bool choose_reference(pw_reference *reference, repeats *by_clock, double tolerance)
{
    static const pw_clock_kind order[] = {PW_CLOCK_STEPPING, PW_CLOCK_STOPPED, PW_CLOCK_REAL};
    for (size_t i = 0; i < PW_COUNT_OF(order); i++) {
        pw_execution **runs = by_clock[order[i]].runs;
        if (!by_clock[order[i]].are_usable || !agree(runs[0], runs[1], tolerance))
            continue;
        reference->execution = runs[0];
        reference->clock = order[i];
        reference->rounding_varies = tolerance != PW_NO_ROUNDING;
        runs[0] = NULL;
        return true;
    }
    return false;
}

static bool find_reference(pw_optimizer *optimizer, pw_reference *reference, repeats *by_clock,
                           pw_error *error)
{
    bool is_java = pw_equal(pw_base_name(reference->command[0]), "java");
    for (pw_clock_kind clock = is_java ? PW_CLOCK_STOPPED : PW_CLOCK_STEPPING;
         clock < PW_CLOCK_KIND_COUNT; clock++) {
        if (!run_steadily(optimizer, (pw_launch){0, reference, .clock = clock}, by_clock, error))
            return false;
        if (choose_reference(reference, by_clock, PW_NO_ROUNDING))
            return true;
    }
    double tolerance = optimizer->options->tolerance;
    if (choose_reference(reference, by_clock, tolerance))
        return true;
    pw_execution **runs =
        by_clock[by_clock[PW_CLOCK_STOPPED].are_usable ? PW_CLOCK_STOPPED : PW_CLOCK_REAL].runs;
    return pw_fail(error, PW_ERROR_INPUT,
                   "the program's results change from run to run, so a change cannot be shown to "
                   "keep them: %s.\nFix its random seed, or give --check a command that tests the "
                   "results, such as --check 'grep -q PASSED'",
                   compare(runs[0], runs[1], tolerance).reason);
}

static const char *const *check_wrapper(pw_optimizer *optimizer)
{
    const char *words[] = {"sh", "-c", CHECK_SCRIPT, optimizer->options->check_command, NULL};
    return pw_arena_copy(&optimizer->result->storage, words, sizeof words);
}

bool pw_learn_results(pw_optimizer *optimizer, pw_reference *reference, pw_error *error)
{
    repeats by_clock[PW_CLOCK_KIND_COUNT] = {0};
    bool learnt = run_plainly(optimizer, reference, &by_clock[PW_CLOCK_REAL], error);
    if (learnt && optimizer->options->check_command) {
        pw_launch launch = {0, reference, check_wrapper(optimizer)};
        pw_execution *check = pw_run_version(optimizer, launch, error);
        learnt = check && require_success(optimizer, "the check", check, error);
        pw_execution_destroy(check);
    } else if (learnt) {
        learnt = find_reference(optimizer, reference, by_clock, error);
    }
    for (size_t clock = 0; clock < PW_CLOCK_KIND_COUNT; clock++)
        for (size_t i = 0; i < RUNS_OF_A_KIND; i++)
            pw_execution_destroy(by_clock[clock].runs[i]);
    return learnt;
}

static void judge_ending(pw_launch launch, pw_execution *execution, pw_duel *duel)
{
    const pw_outcome *outcome = &execution->outcome;
    pw_fate fate = launch.wrapper ? PW_FATE_DIFFERS : PW_FATE_CRASHED;
    if (outcome->ending == PW_ENDED_BY_INTERRUPTION)
        fate = PW_FATE_UNFINISHED;
    else if (outcome->ending == PW_ENDED_AT_TIME_LIMIT)
        fate = PW_FATE_HUNG;
    const char *said = pw_trim(execution->errors_tail);
    said = strrchr(said, '\n') ? strrchr(said, '\n') + 1 : said;
    char *ending = pw_outcome_text(outcome);
    pw_duel_fail(duel, fate, "%s %s%s%s", launch.wrapper ? "the check" : "it", ending,
                 *said ? ": " : "", said);
    free(ending);
}

void pw_judge_execution(const pw_optimizer *optimizer, pw_launch launch, pw_execution *execution,
                        pw_duel *duel)
{
    const pw_reference *reference = launch.reference;
    if (!pw_outcome_is_good(&execution->outcome)) {
        judge_ending(launch, execution, duel);
        return;
    }
    if (!reference->execution || launch.clock != reference->clock)
        return;
    bool may_round =
        reference->rounding_varies || pw_set_alters_rounding(&optimizer->remedies, launch.set);
    pw_comparison found = compare(reference->execution, execution,
                                  may_round ? optimizer->options->tolerance : PW_NO_ROUNDING);
    if (found.agreement > PW_AGREES_BUT_FOR_ROUNDING)
        pw_duel_fail(duel, PW_FATE_DIFFERS, "its results differ: %s", found.reason);
}

static bool check_on(pw_optimizer *optimizer, pw_launch launch, pw_duel *duel, pw_error *error)
{
    bool has_check = optimizer->options->check_command != NULL;
    bool is_timed = launch.reference == optimizer->references.items;
    launch.clock = launch.reference->clock;
    if (is_timed && !has_check && launch.clock == PW_CLOCK_REAL)
        return true; /* Every timed run is compared. */
    launch.wrapper = has_check ? check_wrapper(optimizer) : NULL;
    pw_execution *execution = pw_run_version(optimizer, launch, error);
    if (!execution)
        return false;
    pw_judge_execution(optimizer, launch, execution, duel);
    pw_execution_destroy(execution);
    return true;
}

bool pw_check_version(pw_optimizer *optimizer, pw_remedy_set set, pw_duel *duel, pw_error *error)
{
    bool is_known = set == 0;
    PW_EACH (checked, &optimizer->checked)
        is_known |= *checked == set;
    if (is_known)
        return true;
    PW_EACH (reference, &optimizer->references)
        if (!pw_duel_has_failed(duel) &&
            !check_on(optimizer, (pw_launch){set, reference}, duel, error))
            return false;
    if (!pw_duel_has_failed(duel))
        pw_array_push(&optimizer->checked, set);
    return true;
}

static bool is_empty_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_size == 0;
}

const char *pw_describe_results(pw_optimizer *optimizer)
{
    const pw_reference *reference = optimizer->references.items;
    if (optimizer->options->check_command)
        return "It passes your check.";
    if (!reference->writes_files && is_empty_file(reference->execution->output_path) &&
        is_empty_file(reference->execution->errors_path))
        return "The program prints and writes nothing, so only its exit status was compared.";
    bool may_round =
        reference->rounding_varies || pw_set_alters_rounding(&optimizer->remedies, optimizer->best);
    return pw_optimizer_text(
        optimizer, "Its %s%s%s.", reference->writes_files ? "output and files are " : "output is ",
        may_round ? "the same but for rounding" : "identical",
        reference->clock == PW_CLOCK_REAL ? "" : ", apart from readings of the clock");
}
