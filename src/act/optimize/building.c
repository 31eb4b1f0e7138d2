/* Builds versions of the program, each by the script `build` of its own recipe, and keeps them. */
#include <math.h>
#include <unistd.h>

#include "act/optimize/recipe/recipe.h"
#include "base/system/parallel.h"
#include "base/text/strings.h"

#define PATCH_NAME ".perfwright.patch"

/* Builds with more optimisation take longer than the original's. */
static const double BUILD_FACTOR = 1.3;
static const double RUNS_IN_TRAINING = 2;
/* A build that takes this many times as long as the original's, and a minute more, hangs. */
static const double HANG_FACTOR = 8;
static const double GRACE_S = 60;
/* Of the machine's memory, for the builds that run at once. */
static const double MEMORY_SHARE = 0.25;

/* So that __DATE__ and __TIME__ are the same in every version. */
static const char *const BUILD_ENVIRONMENT[] = {"SOURCE_DATE_EPOCH=1600000000", NULL};

bool pw_build_original(pw_optimizer *optimizer, pw_build *build, pw_error *error)
{
    pw_variant *variant = pw_variant_create(optimizer->experiment, error);
    if (!variant)
        return false;
    pw_array_push(&optimizer->versions, (pw_built_version){0, variant});
    if (!optimizer->options->build_command)
        return true;
    /* Debug data leads from the profile to the source, and does not change the code. */
    pw_build_settings settings = {.compilers.flags = (const char *[]){"-g", NULL},
                                  .environment = BUILD_ENVIRONMENT,
                                  .time_limit_ns = pw_time_limit_ns(pw_seconds_left(optimizer))};
    if (!pw_variant_build(variant, &settings, build, error))
        return false;
    optimizer->original_build = build->outcome;
    optimizer->build_seconds = (double)build->outcome.elapsed_ns / 1e9;
    optimizer->versions.items[0].fingerprint = pw_variant_fingerprint(variant);
    if (pw_outcome_is_good(&build->outcome))
        return true;
    if (build->outcome.ending == PW_ENDED_BY_INTERRUPTION)
        return pw_fail(error, PW_ERROR_SYSTEM, "interrupted");
    char *ending = pw_outcome_text(&build->outcome);
    bool is_late = build->outcome.ending == PW_ENDED_AT_TIME_LIMIT;
    pw_error_set(error, PW_ERROR_INPUT, "before any change, the build %s:\n%s\n%s", ending,
                 pw_trim(build->log),
                 is_late ? "Allow more with --time." : pw_experiment_limits(optimizer->experiment));
    free(ending);
    return false;
}

static pw_built_version *find_version(const pw_optimizer *optimizer, pw_remedy_set set)
{
    PW_EACH (version, &optimizer->versions)
        if (version->builds == pw_set_of_builds(&optimizer->remedies, set))
            return version;
    return NULL;
}

pw_variant *pw_variant_of(const pw_optimizer *optimizer, pw_remedy_set set)
{
    const pw_built_version *version = find_version(optimizer, set);
    return version ? version->variant : NULL;
}

bool pw_are_same_program(const pw_optimizer *optimizer, pw_remedy_set first, pw_remedy_set second)
{
    PW_EACH_IN_SET (remedy, &optimizer->remedies, first ^ second)
        if (remedy->settings || remedy->java_options)
            return false;
    uint64_t fingerprint = find_version(optimizer, first)->fingerprint;
    return fingerprint && fingerprint == find_version(optimizer, second)->fingerprint;
}

double pw_build_seconds(const pw_optimizer *optimizer, pw_remedy_set set)
{
    double build_s = BUILD_FACTOR * optimizer->build_seconds;
    double run_s = optimizer->references.items[0].seconds / optimizer->best_speedup;
    return pw_set_trains(&optimizer->remedies, set) ? 2 * build_s + RUNS_IN_TRAINING * run_s
                                                    : build_s;
}

/* With the network, two training runs could meet at one port or database. */
size_t pw_builds_at_once(const pw_optimizer *optimizer)
{
    if (!pw_experiment_can_build_several(optimizer->experiment) ||
        optimizer->options->allows_network || pw_is_machine_busy())
        return 1;
    const pw_outcome *build = &optimizer->original_build;
    double cpus_each = fmax(round((double)build->cpu_ns / (double)build->elapsed_ns), 1);
    double bytes_each = fmax(cpus_each * (double)build->peak_bytes,
                             (double)optimizer->references.items[0].peak_bytes);
    double memory_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    double room =
        fmin((double)pw_cpu_count() / cpus_each, MEMORY_SHARE * memory_bytes / bytes_each);
    return (size_t)fmin(fmax(room, 1), PW_MOST_BUILDS_AT_ONCE);
}

void pw_discard_build(pw_optimizer *optimizer, pw_remedy_set set)
{
    pw_built_version *version = find_version(optimizer, set);
    if (!version || !version->builds || version == find_version(optimizer, optimizer->best))
        return;
    pw_variant_destroy(version->variant);
    *version = pw_array_last(&optimizer->versions);
    optimizer->versions.count--;
}

/* The first line that speaks of an error, or else the last. */
static const char *telling_line(char *log)
{
    const char *last = "";
    for (char *rest = pw_trim(log); rest && !strstr(last, "error");)
        last = strsep(&rest, "\n");
    return last;
}

static void judge_build(const pw_optimizer *optimizer, pw_build *build, pw_duel *duel)
{
    pw_ending ending = build->outcome.ending;
    if (ending == PW_ENDED_BY_INTERRUPTION ||
        (ending == PW_ENDED_AT_TIME_LIMIT && pw_seconds_left(optimizer) <= 0))
        duel->fate = PW_FATE_UNFINISHED;
    else if (ending == PW_ENDED_AT_TIME_LIMIT)
        pw_duel_fail(duel, PW_FATE_HUNG, "its build does not end");
    else if (!pw_outcome_is_good(&build->outcome))
        pw_duel_fail(duel, PW_FATE_BUILD_FAILED, "it does not build: %s", telling_line(build->log));
}

static bool start_recipe(pw_optimizer *optimizer, pw_variant *variant, pw_remedy_set set,
                         pw_build *build, pw_error *error)
{
    const char *patch = pw_recipe_patch(optimizer, set);
    const char *patch_path = pw_optimizer_text(optimizer, "%s/" PATCH_NAME, optimizer->project);
    if (*patch && !pw_variant_write(variant, patch_path, patch, strlen(patch), error))
        return false;
    double usual_s = optimizer->build_seconds + optimizer->references.items[0].seconds;
    pw_build_settings settings = {
        .command = pw_optimizer_text(optimizer, "%s%s",
                                     *patch ? "patch -p1 --batch < " PATCH_NAME " || exit\n" : "",
                                     pw_recipe_build_script(optimizer, set)),
        .keeps_objects = true,
        .environment = BUILD_ENVIRONMENT,
        .time_limit_ns =
            pw_time_limit_ns(fmin(HANG_FACTOR * usual_s + GRACE_S, pw_seconds_left(optimizer))),
    };
    return pw_variant_start_build(variant, &settings, build, error);
}

/* A failure is kept too, so that the build is not tried again. */
static bool finish_recipe(pw_optimizer *optimizer, pw_built_version version, pw_build *build,
                          pw_error *error)
{
    bool ran = pw_finish_build(build, error);
    if (ran)
        judge_build(optimizer, build, &version.failure);
    pw_build_free(build);
    if (ran && !pw_duel_has_failed(&version.failure)) {
        version.fingerprint = pw_variant_fingerprint(version.variant);
    } else {
        pw_variant_destroy(version.variant);
        version.variant = NULL;
    }
    if (ran && version.failure.fate != PW_FATE_UNFINISHED)
        pw_array_push(&optimizer->versions, version);
    return ran;
}

bool pw_build_ahead(pw_optimizer *optimizer, const pw_remedy_set *builds, size_t count,
                    pw_error *error)
{
    if (!count)
        return true;
    if (find_version(optimizer, *builds))
        return pw_build_ahead(optimizer, builds + 1, count - 1, error);
    pw_built_version version = {*builds, pw_variant_create(optimizer->experiment, error)};
    pw_build build;
    if (!version.variant || !start_recipe(optimizer, version.variant, *builds, &build, error)) {
        pw_variant_destroy(version.variant);
        return false;
    }
    bool others_ran = pw_build_ahead(optimizer, builds + 1, count - 1, error);
    return finish_recipe(optimizer, version, &build, error) && others_ran;
}

bool pw_build_version(pw_optimizer *optimizer, pw_remedy_set set, pw_duel *duel, pw_error *error)
{
    pw_remedy_set builds = pw_set_of_builds(&optimizer->remedies, set);
    if (!pw_build_ahead(optimizer, &builds, 1, error))
        return false;
    const pw_built_version *version = find_version(optimizer, set);
    if (!version)
        pw_duel_fail(duel, PW_FATE_UNFINISHED, "its build was stopped");
    else if (!version->variant)
        pw_duel_fail(duel, version->failure.fate, "%s", version->failure.message);
    return true;
}
