/* Asks for transformations of the hot loops, and keeps those that the profile says would gain. */
#include "act/advise/steps.h"
#include "base/text/strings.h"

/* Of all the time, for a nest to be worth touching. */
static const double LEAST_SHARE = 0.02;
/* Shorter loops spend too much of their time starting and ending. */
static const double FEWEST_TRIPS = 12;

static bool overlap(const pw_nest *a, const pw_nest *b)
{
    return a->start < b->end && b->start < a->end;
}

/* A call for each row or column gains less than a better order of the loops around it. */
static bool calls_only_on_vectors(const pw_nest *nest)
{
    for (int at = 0; at < nest->operation_count; at++)
        if (nest->operations[at].kernel.size_count > 1)
            return false;
    return true;
}

static bool is_candidate(const pw_advice *advice, const pw_hot_loop *loop)
{
    if (!loop->nest || loop->refusal || !pw_path_in_project(advice, loop->source->path))
        return false;
    return !pw_blas_gains(loop) || calls_only_on_vectors(loop->nest);
}

static bool is_short(const pw_hot_loop *loop)
{
    const pw_loop *code = loop->code;
    return code && code->is_innermost && !loop->machine.vector_bits && code->trips > 0 &&
           code->trips < FEWEST_TRIPS;
}

static void ask_for(pw_advice *advice, const pw_hot_loop *loop)
{
    const char *limit = loop->code ? loop->code->verdict.limit : NULL;
    pw_transform_options options = {
        .parallel = advice->options->parallel,
        .waits_for_memory = pw_equal(limit, "memory") || pw_equal(limit, "l3"),
        .runs_briefly = is_short(loop),
        .runs_scalar = loop->machine.is_known && !loop->machine.vector_bits,
    };
    advice->raiser->pw_raising_transform(loop->source->raising, (int)loop->line,
                                         (int)loop->last_line, &options);
}

/* By the frame, among those that were inlined into each other, that is in the nest's function. */
static bool was_in(const pw_run *run, pw_id context, const pw_hot_loop *loop, const pw_nest *nest)
{
    for (; context; context = pw_run_context(run, context)->parent) {
        const pw_frame *frame = pw_run_frame(run, pw_run_context(run, context)->frame);
        if (frame->line >= loop->line && frame->line <= loop->last_line)
            return (int)frame->line >= nest->line && (int)frame->line <= nest->last_line;
        if (!frame->inlined)
            break;
    }
    return nest->line <= (int)loop->line && (int)loop->last_line <= nest->last_line;
}

static double time_in(const pw_advice *advice, const pw_hot_loop *loop, const pw_nest *nest)
{
    double time_ns = 0;
    PW_EACH (context, &loop->contexts)
        time_ns += was_in(advice->run, *context, loop, nest) ? advice->cpu_ns[*context] : 0;
    PW_EACH (call, &loop->maths_calls)
        time_ns += was_in(advice->run, call->caller, loop, nest) ? call->time_ns : 0;
    return time_ns;
}

static bool is_wanted(const pw_advice *advice, const pw_hot_source *source, const pw_nest *nest)
{
    double time_ns = 0;
    PW_EACH (loop, &advice->loops) {
        if (loop->source != source || !loop->nest)
            continue;
        if (pw_blas_gains(loop) && overlap(loop->nest, nest) &&
            !(calls_only_on_vectors(loop->nest) && nest->transformation->interchanges))
            return false;
        if (!(nest->transformation->only_vectorises && loop->machine.vector_bits))
            time_ns += time_in(advice, loop, nest);
    }
    return time_ns >= LEAST_SHARE * advice->total_ns;
}

static void assign(pw_advice *advice, pw_hot_source *source, const pw_nest *nest)
{
    pw_array_push(&advice->patched, (pw_placed_nest){source, nest});
    PW_EACH (loop, &advice->loops) {
        double time_ns = loop->source == source && loop->nest ? time_in(advice, loop, nest) : 0;
        if (time_ns > 0 && !loop->transformed)
            loop->transformed = nest;
        loop->transform_saves_ns += time_ns * (1 - 1 / nest->transformation->gain);
        if (loop->source == source && pw_loop_is_raised(loop) && overlap(loop->nest, nest))
            loop->gives_way = true;
    }
}

/* The outermost loop of the nest that holds most of the time has the most telling reason. */
static void keep_original(pw_advice *advice, const pw_hot_source *source, pw_nest *nest)
{
    nest->replacement = NULL;
    PW_EACH (loop, &advice->loops)
        if (loop->source == source && loop->nest && !loop->why_kept &&
            nest->line >= (int)loop->line &&
            2 * time_in(advice, loop, nest) > loop->time_ns + loop->maths_ns)
            loop->why_kept = nest->reason;
}

void pw_transform_loops(pw_advice *advice)
{
    PW_EACH (loop, &advice->loops)
        if (is_candidate(advice, loop))
            ask_for(advice, loop);
    PW_EACH (each, &advice->sources) {
        pw_hot_source *source = *each;
        pw_nest *nest;
        for (size_t at = 0; source->raising &&
                            (nest = advice->raiser->pw_raising_transformed(source->raising, at));
             at++)
            if (nest->transformation && is_wanted(advice, source, nest))
                assign(advice, source, nest);
            else
                keep_original(advice, source, nest);
    }
}
