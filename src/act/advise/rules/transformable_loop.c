/* A loop nest that can be rewritten to run faster, with no library. */
#include "act/advise/steps.h"

static bool judge(pw_advice *advice, const pw_hot_loop *loop, pw_finding *finding)
{
    const pw_nest *nest = loop->transformed;
    if (!nest)
        return false;
    const pw_transformation *change = nest->transformation;
    finding->topic = "transformable_loop";
    finding->advice = pw_advice_text(
        advice, "From line %d, %s, as --patch does%s%s.%s", nest->line, change->summary,
        change->flags ? ", and build with " : "", change->flags ? change->flags : "",
        nest->reorders_sums ? " Its sums are then taken in another order." : "");
    finding->change = pw_change_of(advice, loop->source, nest);
    finding->change.keeps_rounding = !nest->reorders_sums;
    double on_the_clock = loop->time_ns ? loop->elapsed_ns / loop->time_ns : 1;
    finding->share += loop->maths_ns / advice->total_ns;
    finding->speedup = pw_speedup_by_saving(advice, on_the_clock * loop->transform_saves_ns);
    finding->is_rule_of_thumb = true;
    return true;
}

const pw_rule pw_rule_transformable_loop = {.for_loop = judge};
