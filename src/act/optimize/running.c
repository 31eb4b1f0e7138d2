/* Runs versions of the program, each by the script `run` of its own recipe, so that what is
 * measured is what the user gets. */
#include <math.h>

#include "act/optimize/recipe/recipe.h"
#include "base/files/files.h"
#include "base/files/output.h"
#include "base/files/paths.h"
#include "base/system/clock.h"
#include "base/system/cpu.h"
#include "base/text/strings.h"
#include "inject/steady_clock/steady_clock.h"

/* A version that takes this many times as long as the original, and a few seconds more, hangs. */
static const double HANG_FACTOR = 8;
static const double RUN_GRACE_S = 3;
/* Tasks for each CPU: more than the program itself accounts for. */
static const double BUSY_LOAD = 1.5;

/* Without these, Python's sets and Perl's hashes are in another order in each run. */
static const char *const HASH_SEEDS[] = {"PYTHONHASHSEED", "PERL_HASH_SEED"};

double pw_seconds_left(const pw_optimizer *optimizer)
{
    return (double)(optimizer->deadline_ns - pw_now_ns()) / 1e9;
}

double pw_search_seconds(const pw_optimizer *optimizer)
{
    return (double)(optimizer->deadline_ns - optimizer->start_ns) / 1e9;
}

bool pw_is_machine_busy(void)
{
    double load;
    return getloadavg(&load, 1) == 1 && load > BUSY_LOAD * (double)pw_cpu_describe().threads;
}

int64_t pw_time_limit_ns(double seconds)
{
    return (int64_t)(fmax(seconds, 0.001) * 1e9);
}

void pw_duel_fail(pw_duel *duel, pw_fate fate, const char *format, ...)
{
    duel->fate = fate;
    va_list values;
    va_start(values, format);
    vsnprintf(duel->message, sizeof duel->message, format, values);
    va_end(values);
}

static const char *steady_clock_setting(pw_optimizer *optimizer)
{
    char *module = pw_module_path("steady-clock.so");
    char *loadable = pw_loadable_path(module);
    const char *others = getenv("LD_PRELOAD");
    const char *setting = pw_optimizer_text(optimizer, "LD_PRELOAD=%s%s%s", others ? others : "",
                                            others ? ":" : "", loadable);
    free(loadable);
    free(module);
    return setting;
}

/* It is not known how long the first run takes, or the work that a wrapper adds. */
static double run_limit_s(const pw_optimizer *optimizer, pw_launch launch)
{
    if (launch.reference->seconds == 0)
        return pw_seconds_left(optimizer);
    double limit_s = HANG_FACTOR * launch.reference->seconds + RUN_GRACE_S;
    return launch.wrapper ? fmax(limit_s, pw_seconds_left(optimizer) / 2) : limit_s;
}

/* A JVM that is started by a script gets its options from the environment, and says so. */
static bool remove_java_notices(const pw_execution *execution, pw_error *error)
{
    static const char notice[] = "Picked up JAVA_TOOL_OPTIONS:";
    pw_buffer errors = {0};
    pw_buffer kept = {0};
    bool done = pw_read_file(execution->errors_path, &errors, error);
    const char *line = pw_buffer_text(&errors);
    for (const char *end = line + errors.size; line < end;) {
        const char *last = memchr(line, '\n', (size_t)(end - line));
        const char *next = last ? last + 1 : end;
        if (!pw_starts_with(line, notice))
            pw_buffer_add(&kept, line, (size_t)(next - line));
        line = next;
    }
    if (done && kept.size < errors.size)
        done = pw_output_write(execution->errors_path, pw_buffer_text(&kept), kept.size, error);
    pw_buffer_free(&errors);
    pw_buffer_free(&kept);
    return done;
}

static pw_words environment_for(pw_optimizer *optimizer, pw_clock_kind clock)
{
    pw_words settings = {0};
    for (size_t i = 0; i < PW_COUNT_OF(HASH_SEEDS); i++)
        if (!getenv(HASH_SEEDS[i]))
            pw_array_push(&settings, pw_optimizer_text(optimizer, "%s=0", HASH_SEEDS[i]));
    if (clock != PW_CLOCK_REAL)
        pw_array_push(&settings, steady_clock_setting(optimizer));
    if (clock == PW_CLOCK_STOPPED)
        pw_array_push(&settings, PW_STOPPED_CLOCK_VARIABLE "=1");
    pw_array_push(&settings, NULL);
    return settings;
}

pw_execution *pw_run_version(pw_optimizer *optimizer, pw_launch launch, pw_error *error)
{
    pw_words words = {0};
    pw_add_words(&words, launch.wrapper);
    pw_add_words(&words, (const char *[]){"sh", "-c", pw_recipe_run_script(optimizer, launch.set),
                                          "sh", NULL});
    pw_add_words(&words, launch.reference->command);
    pw_array_push(&words, NULL);
    pw_words environment = environment_for(optimizer, launch.clock);
    /* A serial program is timed by its CPU time, and a run that only checks is not timed. */
    bool may_skip_flushes = optimizer->profile.is_serial || launch.clock != PW_CLOCK_REAL;
    pw_execution_settings settings = {words.items, environment.items,
                                      pw_time_limit_ns(run_limit_s(optimizer, launch)),
                                      may_skip_flushes};
    pw_execution *execution =
        pw_variant_run(pw_variant_of(optimizer, launch.set), &settings, error);
    pw_array_free(&environment);
    pw_array_free(&words);
    if (!execution || remove_java_notices(execution, error))
        return execution;
    pw_execution_destroy(execution);
    return NULL;
}
