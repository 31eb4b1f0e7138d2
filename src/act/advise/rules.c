/* The table of rules, and how it is applied to a run and to its hot loops. */
#include "act/advise/gpu.h"
#include "act/advise/steps.h"
#include "base/text/strings.h"

#define RULE(name) extern const pw_rule pw_rule_##name;
#include "rules.inc"
#undef RULE

static const pw_rule *const rules[] = {
#define RULE(name) &pw_rule_##name,
#include "rules.inc" // NOLINT(readability-duplicate-include): a list, expanded twice
};

static void keep_offer(pw_advice *advice, const pw_finding *finding)
{
    const pw_change *change = &finding->change;
    PW_EACH (other, &advice->findings.offers)
        if (change->patch && pw_equal(other->change.patch, change->patch))
            return;
    if (change->patch || change->flags || change->link_flags || change->settings)
        pw_array_push(&advice->findings.offers, *finding);
}

void pw_add_finding(pw_advice *advice, pw_finding finding)
{
    pw_array_push(&advice->findings.list, finding);
    keep_offer(advice, &finding);
}

static bool is_better(const pw_finding *new, const pw_finding *old)
{
    /* A patch is worth more than a rule of thumb, even where its gain is not known. */
    if (!new->change.patch != !old->change.patch)
        return new->change.patch != NULL;
    if (new->speedup && old->speedup &&new->is_rule_of_thumb != old->is_rule_of_thumb)
        return old->is_rule_of_thumb;
    return new->speedup > old->speedup || !old->advice;
}

static void judge_loop(pw_advice *advice, const pw_hot_loop *loop)
{
    const pw_finding plain = pw_describe_loop(advice, loop);
    pw_finding best = plain;
    for (size_t i = 0; i < PW_COUNT_OF(rules); i++) {
        pw_finding finding = plain;
        if (!rules[i]->for_loop || !rules[i]->for_loop(advice, loop, &finding))
            continue;
        keep_offer(advice, &finding);
        if (is_better(&finding, &best))
            best = finding;
    }
    const char *why = pw_why_not_patched(advice, loop);
    if (why)
        best.advice = best.advice ? pw_advice_text(advice, "%s %s", best.advice, why) : why;
    pw_array_push(&advice->findings.list, best);
}

bool pw_apply_rules(pw_advice *advice, pw_error *error)
{
    pw_gpu_facts gpu;
    bool applied = pw_gpu_facts_gather(&gpu, advice, error);
    for (size_t i = 0; applied && i < PW_COUNT_OF(rules); i++) {
        if (rules[i]->for_gpu && gpu.gpu_count && gpu.mean.span_ns > 0)
            rules[i]->for_gpu(&gpu);
        if (rules[i]->for_job && gpu.mean.span_ns > 0)
            rules[i]->for_job(&gpu);
        applied = !rules[i]->for_run || rules[i]->for_run(advice, error);
    }
    pw_gpu_facts_free(&gpu);
    /* A loop that is hot only by its calls to libm has the finding about those. */
    PW_EACH (loop, &advice->loops)
        if (loop->transformed || pw_is_hot(advice, loop->time_ns))
            judge_loop(advice, loop);
    pw_findings_rank(&advice->findings);
    return applied;
}
