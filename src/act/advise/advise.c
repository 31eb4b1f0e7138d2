/* Takes the steps of advising: gathers the facts, and applies the rules to them. */
#include "act/advise/steps.h"
#include "base/text/strings.h"
#include "run/provenance/provenance.h"
#include "run/store/value.h"

const char *pw_size_origin_name(pw_size_origin origin)
{
    static const char *const names[] = {NULL, "source", "time", "rerun", "samples"};
    return names[origin];
}

static void warn_of_caveats(const pw_advice *advice)
{
    const pw_run_info *info = pw_run_about(advice->run);
    if (info->incomplete_reason)
        pw_warn("%s is incomplete: %s", info->path, info->incomplete_reason);
    const char *host = pw_attributes_text(info->provenance, PW_PROVENANCE_HOST);
    char *here = pw_host_name();
    if (advice->loops.count && *host && !pw_equal(host, here))
        pw_warn("%s was made on %s; times with BLAS are for this machine", info->path, host);
    free(here);
}

/* A -D that is not known can change a type, and a patch for the wrong one would corrupt memory. */
static void refuse_misread_loops(pw_advice *advice)
{
    PW_EACH (loop, &advice->loops) {
        if (!pw_loop_is_raised(loop) || !loop->machine.dtype)
            continue;
        bool agrees = false;
        for (int at = 0; at < loop->nest->operation_count; at++)
            agrees |= pw_equal(loop->nest->operations[at].kernel.dtype, loop->machine.dtype);
        if (!agrees)
            loop->refusal = pw_advice_text(
                advice,
                "it ran in %s, but its source reads otherwise without the -D flags that it was "
                "built with, which go after --",
                pw_equal(loop->machine.dtype, "f32") ? "float" : "double");
    }
}

static bool size_loops(pw_advice *advice, pw_error *error)
{
    bool any_raised = false;
    PW_EACH (loop, &advice->loops)
        any_raised |= pw_loop_is_raised(loop);
    if (any_raised && advice->options->measure_sizes && !pw_measure_sizes(advice, error))
        return false;
    PW_EACH (loop, &advice->loops)
        if (pw_loop_is_raised(loop) && !loop->work.count && !pw_estimate_sizes(advice, loop, error))
            return false;
    return true;
}

static void forget_loops(pw_advice *advice)
{
    PW_EACH (loop, &advice->loops) {
        pw_array_free(&loop->addresses);
        pw_array_free(&loop->contexts);
        pw_array_free(&loop->maths_calls);
        pw_array_free(&loop->work);
        pw_array_free(&loop->devices);
    }
    PW_EACH (source, &advice->sources)
        if ((*source)->raising)
            advice->raiser->pw_raising_destroy((*source)->raising);
    pw_array_free(&advice->loops);
    pw_array_free(&advice->sources);
}

/* The first reading of the sources tells where the project is. If it may be built, they are then
 * read again as that build's compiler reads them. */
static bool find_loops(pw_advice *advice, pw_error *error)
{
    pw_read_machine_code(advice);
    pw_find_hot_loops(advice);
    pw_choose_folder(advice);
    bool has_c_loop = false;
    PW_EACH (loop, &advice->loops)
        has_c_loop |= pw_loop_has_c_source(loop);
    if (!has_c_loop || !advice->options->build_command)
        return true;
    if (!pw_observe_build(advice, error))
        return false;
    forget_loops(advice);
    pw_find_hot_loops(advice);
    return true;
}

bool pw_advise_from_run(pw_run *run, pw_advice *advice, pw_error *error)
{
    advice->run = run;
    return pw_find_times(advice, error) && pw_apply_rules(advice, error);
}

bool pw_write_run_findings(pw_run *run, pw_json *json, pw_error *error)
{
    pw_advice advice = {0};
    bool found = pw_advise_from_run(run, &advice, error);
    pw_json_begin_array(json, "findings");
    PW_EACH (finding, &advice.findings.list) {
        pw_json_begin_object(json, NULL);
        pw_finding_write_keys(finding, json);
        pw_json_end_object(json);
    }
    pw_json_end_array(json);
    pw_advice_free(&advice);
    return found;
}

bool pw_advise(pw_run *run, const pw_advise_options *options, pw_advice *advice, pw_error *error)
{
    advice->run = run;
    advice->options = options;
    if (!pw_find_times(advice, error))
        return false;
    if (!find_loops(advice, error) || !pw_find_loop_times(advice, error))
        return false;
    warn_of_caveats(advice);
    pw_explain_machine_code(advice);
    refuse_misread_loops(advice);
    pw_ask_compiler(advice);
    if (!size_loops(advice, error) || !pw_predict_devices(advice, error))
        return false;
    pw_transform_loops(advice);
    pw_write_patch(advice);
    if (!pw_apply_rules(advice, error))
        return false;
    return !options->verify || !advice->patch.size || pw_verify_patch(advice, error);
}

void pw_advice_free(pw_advice *advice)
{
    forget_loops(advice);
    pw_loop_profile_free(&advice->code);
    pw_build_free(&advice->build);
    pw_variant_destroy(advice->original);
    pw_experiment_close(advice->experiment);
    free(advice->cpu_ns);
    free(advice->span_cpu_ns);
    pw_array_free(&advice->patched);
    pw_buffer_free(&advice->patch);
    pw_findings_free(&advice->findings);
}
