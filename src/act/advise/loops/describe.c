/* Puts into words what is known of a hot loop, whichever rule applies to it. */
#include "act/advise/steps.h"

static const double MOST_OF_ITS_TIME = 0.75;

/* A compiler moves a parallel loop into a function with a name such as main._omp_fn.0. */
static const char *name_of(const pw_hot_loop *loop)
{
    const char *name = loop->name;
    return loop->nest && strchr(name, '.') ? loop->nest->function : name;
}

static const char *summary_of(pw_advice *advice, const pw_hot_loop *loop)
{
    pw_buffer text = {0};
    pw_buffer_printf(&text, "%s%s takes %s of the time.", loop->is_loop ? "A loop in " : "",
                     name_of(loop), pw_format_share(loop->time_ns / advice->total_ns).text);
    if (pw_is_hot(advice, loop->maths_ns))
        pw_buffer_printf(&text, " The mathematical functions that it calls take another %s.",
                         pw_format_share(loop->maths_ns / advice->total_ns).text);
    if (loop->code) {
        if (loop->machine_ns < MOST_OF_ITS_TIME * loop->time_ns)
            pw_buffer_printf(&text, " Its hottest part, at line %u, takes %s.", loop->code->line,
                             pw_format_share(loop->machine_ns / advice->total_ns).text);
        char *diagnosis = pw_loop_diagnosis(loop->code);
        pw_buffer_printf(&text, " %s", diagnosis);
        free(diagnosis);
    }
    if (loop->vector_remark)
        pw_buffer_printf(&text, " The compiler's reason for not vectorising it is \"%s\".",
                         loop->vector_remark);
    const char *summary = pw_advice_text(advice, "%s", pw_buffer_text(&text));
    pw_buffer_free(&text);
    return summary;
}

pw_finding pw_describe_loop(pw_advice *advice, const pw_hot_loop *loop)
{
    return (pw_finding){.topic = "hot_loop",
                        .summary = summary_of(advice, loop),
                        .share = loop->time_ns / advice->total_ns,
                        .function = name_of(loop),
                        .file = loop->source ? loop->source->path : NULL,
                        .line = loop->line,
                        .loop = loop};
}

static const char *obstacle_of(const pw_hot_loop *loop)
{
    if (loop->refusal)
        return loop->refusal;
    if (!loop->nest)
        return NULL;
    switch (loop->nest->reason_code) {
    case PW_REASON_NO_PRODUCTS:
        return NULL;
    case PW_REASON_TOO_SMALL:
        return "it does too few multiplications at a time to gain";
    case PW_REASON_TEXT:
        return loop->nest->reason;
    default:
        return loop->machine.sums_products ? loop->nest->reason : NULL;
    }
}

const char *pw_why_not_patched(pw_advice *advice, const pw_hot_loop *loop)
{
    if (!loop->source)
        return "It was not analysed further, as the run has no source lines for it.";
    if (loop->language && loop->source->reason)
        return pw_advice_text(advice, "It was not analysed further, as %s.", loop->source->reason);
    const char *obstacle = obstacle_of(loop);
    if (obstacle)
        return pw_advice_text(advice, "It is not raised to BLAS: %s.", obstacle);
    return loop->why_kept && !loop->transformed && !pw_loop_is_raised(loop)
               ? pw_advice_text(advice, "It is not rewritten: %s.", loop->why_kept)
               : NULL;
}
