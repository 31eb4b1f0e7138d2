/* Opens the advice's experiment, and builds the program in it as it is. */
#include "act/advise/verify/rebuild.h"

#include "base/text/escape.h"
#include "base/text/strings.h"
#include "run/store/names.h"
#include "run/store/secrets/secrets.h"
#include "run/store/value.h"

static const char *provenance_text(const pw_run *run, const char *key)
{
    const char *text = pw_attributes_text(pw_run_about(run)->provenance, key);
    return *text ? text : NULL;
}

static bool open_experiment(pw_advice *advice, pw_error *error)
{
    const pw_advise_options *options = advice->options;
    const char *given = options->run_command;
    const char *line = given ? given : provenance_text(advice->run, PW_PROVENANCE_COMMAND);
    const char *folder = given ? advice->folder : provenance_text(advice->run, "folder");
    if (!options->measure_sizes) { /* Nothing will be run. */
        line = "true";
        folder = advice->folder;
    }
    if (!line || !folder)
        return pw_fail(error, PW_ERROR_USAGE,
                       "the run does not hold its command; give it with --command");
    if (strstr(line, PW_REDACTED))
        return pw_fail(error, PW_ERROR_USAGE,
                       "a word of the run's command looked like a secret and was not stored; give "
                       "the whole command with --command");
    const char **command = pw_split_shell_words(&advice->findings.storage, line);
    if (!command[0])
        return pw_fail(error, PW_ERROR_USAGE, "the command to run is empty");
    pw_experiment_options experiment = {
        advice->folder, options->build_command, command,
        folder,         options->input_path,    options->allows_network};
    advice->experiment = pw_experiment_open(&experiment, error);
    return advice->experiment != NULL;
}

static bool build_well(pw_advice *advice, pw_variant *variant, pw_compiler_changes changes,
                       const char *what, pw_build *build, pw_error *error)
{
    if (!pw_variant_build(variant, &(pw_build_settings){changes, .keeps_objects = true}, build,
                          error))
        return false;
    if (pw_outcome_is_good(&build->outcome))
        return true;
    const char *hint = "";
    if (strstr(build->log, "undefined reference to `cblas_"))
        hint = "Make the build link with -lopenblas.";
    else if (variant == advice->original)
        hint = pw_experiment_limits(advice->experiment);
    char *ending = pw_outcome_text(&build->outcome);
    pw_error_set(error, PW_ERROR_SYSTEM, "the build of %s %s, in %s:\n%s%s%s", what, ending,
                 advice->folder, pw_trim(build->log), *hint ? "\n" : "", hint);
    free(ending);
    return false;
}

bool pw_rebuild(pw_advice *advice, pw_variant *variant, pw_compiler_changes changes,
                const char *what, pw_error *error)
{
    pw_build build;
    bool built = build_well(advice, variant, changes, what, &build, error);
    pw_build_free(&build);
    return built;
}

pw_compiler_changes pw_changes_for_patch(pw_advice *advice, const char *first)
{
    const pw_change *needs = &advice->patch_needs;
    pw_arena *storage = &advice->findings.storage;
    const char *flags = pw_advice_text(advice, "%s %s", first, needs->flags ? needs->flags : "");
    return (pw_compiler_changes){
        pw_split_shell_words(storage, flags),
        pw_split_shell_words(storage, needs->link_flags ? needs->link_flags : "")};
}

static bool touch_includer(pw_variant *variant, const pw_hot_source *source, pw_error *error)
{
    return !source->includer || pw_variant_touch(variant, source->includer, error);
}

bool pw_write_hot_source(pw_variant *variant, const pw_hot_source *source, const pw_buffer *text,
                         pw_error *error)
{
    return pw_variant_write(variant, source->path, text->bytes, text->size, error) &&
           touch_includer(variant, source, error);
}

bool pw_observe_build(pw_advice *advice, pw_error *error)
{
    if (!open_experiment(advice, error))
        return false;
    advice->original = pw_variant_create(advice->experiment, error);
    if (!advice->original)
        return false;
    PW_EACH (loop, &advice->loops)
        if (pw_loop_has_c_source(loop) && pw_path_in_project(advice, loop->source->path) &&
            !(pw_variant_touch(advice->original, loop->source->path, error) &&
              touch_includer(advice->original, loop->source, error)))
            return false;
    return build_well(advice, advice->original, (pw_compiler_changes){0}, "the program as it is",
                      &advice->build, error);
}
