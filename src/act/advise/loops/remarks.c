/* Asks the user's own compiler why it did not vectorise the hot loops. The project is built in a
 * sandbox to see the compiler's calls, and the one for each hot file is repeated with remarks on.
 */
#include "act/advise/steps.h"
#include "base/files/files.h"
#include "base/text/patterns.h"
#include "base/text/strings.h"
#include "run/analysis/source_text.h"

enum {
    MOST_CALLS_FOR_A_HEADER = 6
};

static const int64_t TIME_LIMIT_NS = INT64_C(300000000000);

typedef struct asking {
    pw_advice *advice;
    pw_experiment *experiment;
    pw_variant *variant;
    pw_build build;
} asking;

typedef struct remark {
    const char *path;
    unsigned long line;
    bool is_note; /* GCC indents those */
    const char *text;
} remark;

static bool needs_reason(const pw_advice *advice, const pw_hot_loop *loop)
{
    const pw_loop *code = loop->code;
    return code && code->is_innermost && code->file && !code->machine.vector_bits &&
           loop->language && !loop->vector_remark && pw_path_in_project(advice, code->file) &&
           !pw_source_has_changed(advice->run, code->file);
}

/* Cuts "a.c:5:3: missed: TEXT", or Clang's "a.c:5:3: remark: TEXT [-Rpass...]", where it lies. */
static bool parse_remark(char *line, remark *found)
{
    char *kind = strstr(line, ": missed: ");
    kind = kind ? kind : strstr(line, ": remark: ");
    char *colon = strchr(line, ':');
    if (!kind || colon == kind)
        return false;
    char *flag = strstr(kind, " [-Rpass");
    if (flag)
        *flag = '\0';
    *colon = '\0';
    char *text = kind + strlen(": missed: ");
    *found = (remark){line, strtoul(colon + 1, NULL, 10), *text == ' '};
    found->text = pw_trim(text);
    return true;
}

static bool is_within(const remark *found, const pw_loop *code)
{
    return found->line >= code->line && found->line <= code->last_line &&
           pw_equal(pw_base_name(found->path), pw_base_name(code->file));
}

static const char *cause_in(const remark *found)
{
    const char *cause = strstr(found->text, "not vectorized: ");
    return cause ? cause + strlen("not vectorized: ") : found->text;
}

/* GCC tries each vector width in turn, and its last word is mostly on the narrowest, which fits
 * nothing. So the most telling of its notes on the way is taken; 0 is one that tells nothing. */
static int worth_of(const remark *found)
{
    static const char *const causes[] = {"dependence", "would need", "cost"};
    if (strstr(found->text, "no vectype") || strstr(found->text, "unsupported data-type"))
        return 1;
    if (cause_in(found) != found->text)
        return 3;
    for (size_t i = 0; i < PW_COUNT_OF(causes); i++)
        if (strstr(found->text, causes[i]))
            return 2;
    return 0;
}

/* GCC's notes on a loop come before the line that names it. Clang gives each reason at the loop, or
 * at a statement in it. */
static const char *reason_in(pw_advice *advice, const char *output, const pw_loop *code)
{
    const char *reason = NULL;
    remark best = {.text = ""};
    char *copy = pw_strdup(output);
    remark found;
    for (char *rest = copy; rest && !reason;) {
        char *line = strsep(&rest, "\n");
        if (strstr(line, ": optimized: "))
            best.text = ""; /* The notes were on a loop that it vectorised in the end. */
        if (!parse_remark(line, &found))
            continue;
        if (pw_equal(found.text, "couldn't vectorize loop")) {
            reason = is_within(&found, code) && worth_of(&best) ? cause_in(&best) : NULL;
            best.text = "";
        } else if (pw_starts_with(found.text, "loop not vectorized: ") ||
                   strstr(found.text, "that vectorization")) {
            reason = is_within(&found, code) ? cause_in(&found) : NULL;
        } else if (found.is_note && worth_of(&found) > worth_of(&best)) {
            best = found;
        }
    }
    size_t length = reason ? strlen(reason) - pw_ends_with(reason, ".") : 0;
    reason = reason ? pw_advice_text(advice, "%.*s", (int)length, reason) : NULL;
    free(copy);
    return reason;
}

static void repeat_with_remarks(asking *state, const pw_observed_call *call)
{
    bool is_clang = pw_matches("*@(lang|icx|icpx)*", pw_base_name(call->program));
    PW_ARRAY(const char *) words = {0};
    const char *const start[] = {"sh", "-c", "cd \"$0\" && exec \"$@\"", call->folder,
                                 call->program};
    for (size_t i = 0; i < PW_COUNT_OF(start); i++)
        pw_array_push(&words, start[i]);
    /* Clang takes its language from the name that it is called by. */
    if (is_clang && strstr(call->arguments[0], "++"))
        pw_array_push(&words, "--driver-mode=g++");
    for (const char **word = call->arguments + 1; *word; word++)
        pw_array_push(&words, *word);
    pw_array_push(&words, is_clang ? "-Rpass-analysis=loop-vectorize"
                                   : "-fopt-info-vec-optimized-missed-internals");
    /* GCC's notes on straight-line code would pass for notes on the next loop. */
    if (!is_clang)
        pw_array_push(&words, "-fno-tree-slp-vectorize");
    pw_array_push(&words, "-fno-lto");
    pw_array_push(&words, "-fdiagnostics-color=never");
    pw_array_push(&words, NULL);
    pw_execution_settings settings = {words.items, (const char *const[]){"LC_ALL=C", NULL},
                                      TIME_LIMIT_NS};
    pw_execution *execution = pw_variant_run(state->variant, &settings, NULL);
    pw_buffer output = {0};
    if (execution && pw_read_file(execution->errors_path, &output, NULL)) {
        PW_EACH (loop, &state->advice->loops)
            if (needs_reason(state->advice, loop))
                loop->vector_remark = reason_in(state->advice, pw_buffer_text(&output), loop->code);
    }
    pw_buffer_free(&output);
    pw_execution_destroy(execution);
    pw_array_free(&words);
}

/* No call names a header, but only those that include it were made again. */
static void ask_about(asking *state, const pw_hot_loop *loop, bool *was_repeated)
{
    const pw_compiler_calls *calls = &state->build.calls;
    bool is_named = false;
    PW_EACH (call, &calls->list)
        is_named |= pw_observed_call_reads(call, loop->code->file);
    size_t tries = 0;
    for (size_t i = 0; i < calls->list.count && !loop->vector_remark; i++) {
        const pw_observed_call *call = &calls->list.items[i];
        if (was_repeated[i] || (is_named ? !pw_observed_call_reads(call, loop->code->file)
                                         : tries++ >= MOST_CALLS_FOR_A_HEADER))
            continue;
        was_repeated[i] = true;
        repeat_with_remarks(state, call);
    }
}

static bool build_and_ask(asking *state, pw_error *error)
{
    pw_advice *advice = state->advice;
    PW_EACH (loop, &advice->loops)
        if (needs_reason(advice, loop) &&
            !pw_variant_touch(state->variant, loop->code->file, error))
            return false;
    if (!pw_variant_build(state->variant, &(pw_build_settings){.keeps_objects = true},
                          &state->build, error))
        return false;
    if (!pw_outcome_is_good(&state->build.outcome))
        return pw_fail(error, PW_ERROR_SYSTEM, "the build failed in %s:\n%s\n%s", advice->folder,
                       pw_trim(state->build.log), pw_experiment_limits(state->experiment));
    bool *was_repeated = PW_NEW(bool, state->build.calls.list.count);
    PW_EACH (loop, &advice->loops)
        if (needs_reason(advice, loop))
            ask_about(state, loop, was_repeated);
    free(was_repeated);
    return true;
}

void pw_ask_compiler(pw_advice *advice)
{
    bool is_needed = false;
    PW_EACH (loop, &advice->loops)
        is_needed |= needs_reason(advice, loop) && !pw_loop_is_raised(loop);
    if (!is_needed || !advice->options->build_command)
        return;
    pw_error error;
    pw_experiment_options options = {advice->folder, advice->options->build_command,
                                     (const char *const[]){"true", NULL},
                                     .allows_network = advice->options->allows_network};
    pw_experiment *experiment = pw_experiment_open(&options, &error);
    asking state = {advice, experiment, experiment ? pw_variant_create(experiment, &error) : NULL};
    if (!state.variant || !build_and_ask(&state, &error))
        pw_warn("the compiler was not asked why loops are not vectorised: %s", error.message);
    pw_build_free(&state.build);
    pw_variant_destroy(state.variant);
    pw_experiment_close(experiment);
}
