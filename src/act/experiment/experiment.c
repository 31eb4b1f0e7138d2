/* Opens an experiment, and takes each command of its variants through the sandbox. */
#include "act/experiment/experiment.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "act/experiment/variant.h"
#include "base/containers/words.h"
#include "base/files/files.h"
#include "base/text/strings.h"

enum {
    SHOWN_BYTES = 600,
    COPIED_BYTES = 64 * 1024,
};

static int create_file(const char *path, pw_error *error)
{
    int file = open(path, O_RDWR | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        pw_error_set_errno(error, "cannot write %s", path);
    return file;
}

static bool copy_bytes(int from, int to)
{
    char bytes[COPIED_BYTES];
    ssize_t size;
    while ((size = read(from, bytes, sizeof bytes)) > 0)
        if (!pw_write_all(to, bytes, (size_t)size))
            return false;
    return size == 0;
}

/* A pipe can be read only once, and a program could write to the user's file through /dev/stdin. */
static bool keep_input(pw_experiment *experiment, pw_error *error)
{
    const char *path = experiment->options.input_path;
    pw_sandbox *sandbox = &experiment->sandbox;
    experiment->input_path = "/dev/null";
    if (!path)
        return true;
    int from = pw_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return pw_fail_errno(error, "cannot open %s", path);
    experiment->input_path = pw_arena_format(&sandbox->storage, "%s/input", sandbox->scratch);
    int to = create_file(experiment->input_path, error);
    bool kept = to >= 0 && (copy_bytes(from, to) || pw_fail_errno(error, "cannot copy %s", path));
    if (to >= 0)
        close(to);
    close(from);
    return kept;
}

static const char *real_folder(const char *path, pw_arena *storage, pw_error *error)
{
    char *real = realpath(path, NULL);
    const char *kept = real && pw_is_folder(real) ? pw_arena_strdup(storage, real) : NULL;
    free(real);
    if (!kept)
        pw_error_set(error, PW_ERROR_NOT_FOUND, "there is no folder %s", path);
    return kept;
}

/* A word of the command may name where the program writes, as in `--out=/scratch/me/result`. */
static void want_named_folders(pw_experiment *experiment)
{
    pw_sandbox *sandbox = &experiment->sandbox;
    pw_array_push(&sandbox->wanted, experiment->run_folder);
    for (const char *const *word = experiment->options.command; *word; word++) {
        const char *path = strchr(*word, '=') ? strchr(*word, '=') + 1 : *word;
        if (*path != '/')
            path = pw_arena_format(&sandbox->storage, "%s/%s", experiment->run_folder, path);
        char *around = pw_folder_of(path);
        pw_array_push(&sandbox->wanted,
                      pw_is_folder(path) ? path : pw_arena_strdup(&sandbox->storage, around));
        free(around);
    }
}

static bool set_up(pw_experiment *experiment, pw_error *error)
{
    const pw_experiment_options *options = &experiment->options;
    pw_sandbox *sandbox = &experiment->sandbox;
    sandbox->project = real_folder(options->project, &sandbox->storage, error);
    if (!sandbox->project)
        return false;
    if (pw_equal(sandbox->project, "/"))
        return pw_fail(error, PW_ERROR_USAGE,
                       "/ cannot be a project; name the project's own folder");
    experiment->run_folder = real_folder(
        options->run_folder ? options->run_folder : sandbox->project, &sandbox->storage, error);
    if (!experiment->run_folder)
        return false;
    sandbox->allows_network = options->allows_network;
    want_named_folders(experiment);
    return pw_sandbox_open(sandbox, error) && keep_input(experiment, error);
}

pw_experiment *pw_experiment_open(const pw_experiment_options *options, pw_error *error)
{
    pw_experiment *experiment = PW_NEW(pw_experiment, 1);
    experiment->options = *options;
    if (set_up(experiment, error))
        return experiment;
    pw_experiment_close(experiment);
    return NULL;
}

void pw_experiment_close(pw_experiment *experiment)
{
    if (experiment)
        pw_sandbox_close(&experiment->sandbox);
    free(experiment);
}

const char *pw_experiment_limits(const pw_experiment *experiment)
{
    return experiment->sandbox.isolation->limits;
}

bool pw_experiment_can_build_several(const pw_experiment *experiment)
{
    return experiment->sandbox.isolation->allows_concurrent_visits;
}

/* Two lists as one, with their paths as commands must have them. */
static const char **inward_words(const pw_sandbox *sandbox, const char *const *first,
                                 const char *const *second, pw_arena *storage)
{
    pw_words words = {0};
    for (; first && *first; first++)
        pw_array_push(&words, pw_sandbox_inward(sandbox, *first, storage));
    for (; second && *second; second++)
        pw_array_push(&words, pw_sandbox_inward(sandbox, *second, storage));
    pw_array_push(&words, NULL);
    const char **kept = pw_arena_copy(storage, words.items, words.count * sizeof *words.items);
    pw_array_free(&words);
    return kept;
}

/* Takes over the step's descriptors, which are open or -1. */
static bool start_confined(pw_step *step, pw_started_command *command, pw_error *error)
{
    const int *files = step->launch.descriptors;
    step->confine = pw_sandbox_enter;
    step->confinement = &command->visit;
    bool started = files[0] >= 0 && files[1] >= 0 && files[2] >= 0 &&
                   pw_sandbox_arrive(&command->visit, error) &&
                   pw_step_start(step, &command->keeper, error);
    command->errors = files[STDERR_FILENO];
    for (int i = 0; i <= STDERR_FILENO; i++)
        if (files[i] >= 0 && (i != STDERR_FILENO || !started))
            close(files[i]);
    if (!started)
        pw_sandbox_leave(&command->visit);
    return started;
}

/* Returns the end of the command's errors. */
static char *leave_confinement(const pw_started_command *command)
{
    pw_sandbox_leave(&command->visit);
    char *tail = pw_read_tail(command->errors, SHOWN_BYTES);
    close(command->errors);
    return tail;
}

static int open_input(const char *path, pw_error *error)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        pw_error_set_errno(error, "cannot open %s", path);
    return file;
}

static void restore_paths(const pw_sandbox *sandbox, pw_compiler_calls *calls)
{
    PW_EACH (call, &calls->list) {
        call->folder = pw_sandbox_outward(sandbox, call->folder, &calls->storage);
        for (const char **word = call->arguments; *word; word++)
            *word = pw_sandbox_outward(sandbox, *word, &calls->storage);
    }
}

bool pw_variant_start_build(pw_variant *variant, const pw_build_settings *settings, pw_build *build,
                            pw_error *error)
{
    *build = (pw_build){0};
    const pw_sandbox *sandbox = &variant->experiment->sandbox;
    const char *usual = variant->experiment->options.build_command;
    const char *shell[] = {"sh", "-c", settings->command ? settings->command : usual, NULL};
    if (!shell[2])
        return pw_fail(error, PW_ERROR_USAGE, "there is no build command");
    if (!settings->keeps_objects && !pw_variant_touch_sources(variant, error))
        return false;

    pw_arena storage = {0};
    pw_compiler_changes compilers = settings->compilers;
    if (compilers.flags)
        compilers.flags = inward_words(sandbox, compilers.flags, NULL, &storage);
    if (compilers.link_flags)
        compilers.link_flags = inward_words(sandbox, compilers.link_flags, NULL, &storage);
    /* ccache would answer without calling the compiler, from a build with other flags. */
    const char *ours[] = {"CCACHE_DISABLE=1", pw_arena_format(&storage, "PWD=%s", sandbox->root),
                          sandbox->setting, NULL};
    const char *log = pw_arena_format(&storage, "%s.log", variant->folder);
    pw_step step = {
        .launch = {inward_words(sandbox, shell, NULL, &storage),
                   inward_words(sandbox, ours, settings->environment, &storage),
                   sandbox->root,
                   {open_input("/dev/null", error), create_file(log, error),
                    create_file(log, error)}},
        .time_limit_ns = settings->time_limit_ns,
        .compilers = &compilers,
    };
    build->started.visit = (pw_visit){sandbox, variant->layer};
    bool started = start_confined(&step, &build->started, error);
    pw_arena_free(&storage);
    return started;
}

bool pw_finish_build(pw_build *build, pw_error *error)
{
    bool ran = pw_step_finish(&build->started.keeper, &build->outcome, &build->calls, error);
    build->log = leave_confinement(&build->started);
    restore_paths(build->started.visit.sandbox, &build->calls);
    return ran;
}

bool pw_variant_build(pw_variant *variant, const pw_build_settings *settings, pw_build *build,
                      pw_error *error)
{
    return pw_variant_start_build(variant, settings, build, error) && pw_finish_build(build, error);
}

void pw_build_free(pw_build *build)
{
    free(build->log);
    pw_compiler_calls_free(&build->calls);
}

/* Where the project has moved and the run's folder has not, the program runs in the project, and
 * the relative paths in its command are made whole so that they still lead to their files. */
static const char *place_command(const pw_experiment *experiment, const char **words,
                                 pw_arena *storage)
{
    const pw_sandbox *sandbox = &experiment->sandbox;
    const char *folder = experiment->run_folder;
    if (pw_equal(sandbox->root, sandbox->project) || pw_is_within(sandbox->project, folder))
        return pw_sandbox_inward(sandbox, folder, storage);
    for (; *words; words++) {
        const char *path = pw_arena_format(storage, "%s/%s", folder, *words);
        char *real = **words && **words != '/' ? realpath(path, NULL) : NULL;
        if (real)
            *words = pw_sandbox_inward(sandbox, real, storage);
        free(real);
    }
    return sandbox->root;
}

static bool execute(const pw_visit *visit, const pw_experiment *experiment,
                    const pw_execution_settings *settings, pw_execution *execution, pw_error *error)
{
    const pw_sandbox *sandbox = visit->sandbox;
    pw_arena *storage = &execution->files.storage;
    execution->output_path = pw_arena_format(storage, "%s/output", execution->folder);
    execution->errors_path = pw_arena_format(storage, "%s/errors", execution->folder);
    const char **command =
        inward_words(sandbox, settings->command ? settings->command : experiment->options.command,
                     NULL, storage);
    const char *folder = place_command(experiment, command, storage);
    const char *ours[] = {pw_arena_format(storage, "PWD=%s", folder), sandbox->setting, NULL};
    pw_step step = {
        .launch = {command,
                   inward_words(sandbox, ours, settings->environment, storage),
                   folder,
                   {open_input(experiment->input_path, error),
                    create_file(execution->output_path, error),
                    create_file(execution->errors_path, error)}},
        .time_limit_ns = settings->time_limit_ns,
    };
    pw_started_command started = {*visit};
    if (!start_confined(&step, &started, error))
        return false;
    bool ran = pw_step_finish(&started.keeper, &execution->outcome, NULL, error);
    execution->errors_tail = leave_confinement(&started);
    if (!ran)
        return false;
    sandbox->isolation->list_changes(visit, &execution->files);
    pw_sort_changes(&execution->files);
    return true;
}

pw_execution *pw_variant_run(pw_variant *variant, const pw_execution_settings *settings,
                             pw_error *error)
{
    pw_experiment *experiment = variant->experiment;
    pw_execution *execution = PW_NEW(pw_execution, 1);
    execution->folder = pw_experiment_add_layer(experiment, error);
    if (execution->folder) {
        pw_visit visit = {&experiment->sandbox, variant->layer, pw_base_name(execution->folder),
                          .keeps_flushes = !settings->may_skip_flushes};
        if (execute(&visit, experiment, settings, execution, error))
            return execution;
    }
    pw_execution_destroy(execution);
    return NULL;
}

void pw_execution_destroy(pw_execution *execution)
{
    if (!execution)
        return;
    if (execution->folder)
        pw_remove_tree(execution->folder);
    free(execution->folder);
    free(execution->errors_tail);
    pw_array_free(&execution->files.list);
    pw_arena_free(&execution->files.storage);
    free(execution);
}
