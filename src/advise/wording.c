/* Puts what is known of a hot loop into a finding. */
#include "advise/steps.h"
#include "base/format.h"

/* Of a loop alone, when the compiler is helped to vectorise it. */
static const double VECTORISED_GAIN = 1.5;

static const char *summary_of(pw_advice *advice, const pw_hot_loop *loop)
{
    const pw_machine_loop *machine = &loop->machine;
    const char *share =
        pw_advice_text(advice, "%s", pw_format_share(loop->time_ns / advice->total_ns).text);
    if (!machine->is_known)
        return pw_advice_text(advice, "%s%s takes %s of the time.", loop->nest ? "A loop in " : "",
                              loop->function->name, share);
    const char *vectors =
        machine->vector_bits
            ? pw_advice_text(advice, "is vectorised with %u bits", machine->vector_bits)
            : "is not vectorised";
    return pw_advice_text(advice,
                          "A loop in %s takes %s of the time. Its machine code %s, and should take "
                          "%.1f cycles an iteration%s.",
                          loop->function->name, share, vectors, machine->cycles,
                          machine->waits_for_memory ? ", but seems to wait for memory" : "");
}

static const char *operations_of(pw_advice *advice, const pw_nest *nest)
{
    const char *text = "";
    for (int at = 0; at < nest->operation_count; at++) {
        const char *name = nest->operations[at].function ? nest->operations[at].function
                                                         : "the same loops in a better order";
        if (!strstr(text, name))
            text = pw_advice_text(advice, "%s%s%s", text, *text ? " and " : "", name);
    }
    return text;
}

static void advise_raising(pw_advice *advice, const pw_hot_loop *loop, pw_advice_item *item)
{
    const char *calls = operations_of(advice, loop->nest);
    item->finding.topic = "raisable_loop";
    if (!loop->devices.count) {
        item->finding.advice =
            pw_advice_text(advice, "It could become %s; the gain is not known.", calls);
        return;
    }
    const pw_device_time *host = loop->devices.items;
    item->basis = "model";
    item->finding.speedup = PW_MAX(host->speedup, 1);
    item->low_speedup = pw_speedup_if(advice, loop, host->time.high_seconds);
    item->high_speedup = pw_speedup_if(advice, loop, host->time.low_seconds);
    item->finding.advice =
        loop->is_patched
            ? pw_advice_text(advice, "Replace it by %s, as --patch does, and link with -lopenblas.",
                             calls)
            : pw_advice_text(advice, "It could become %s, but would gain little at its sizes.",
                             calls);
}

static const char *why_not_raised(pw_advice *advice, const pw_hot_loop *loop)
{
    if (loop->nest) {
        /* The options that a reason ends by offering are those of `raise`. */
        const char *reason = loop->nest->reason;
        const char *option = strstr(reason, "; --");
        return option ? pw_advice_text(advice, "%.*s", (int)(option - reason), reason) : reason;
    }
    if (!loop->source)
        return "its source is unknown; build with -g";
    return loop->source->reason ? loop->source->reason : "its time is not in a loop of its own";
}

static void advise_by_machine_code(pw_advice *advice, const pw_hot_loop *loop, pw_advice_item *item)
{
    const pw_machine_loop *machine = &loop->machine;
    const char *what = "Only doing less of this work would help.";
    bool is_scalar_arithmetic =
        machine->is_plain && !machine->vector_bits && machine->additions > 0;
    if (machine->waits_for_memory) {
        what = "Walk its data in the order in which it lies, or work on blocks that fit the cache.";
    } else if (is_scalar_arithmetic && machine->has_float_chain) {
        what = "Each iteration waits for the one before; if that is a sum, let it be reordered, "
               "with `#pragma omp simd reduction` or -ffast-math.";
    } else if (is_scalar_arithmetic) {
        what = "Its iterations look independent: help the compiler to vectorise it, with -O3, "
               "-march=native and `restrict`.";
        item->finding.topic = "scalar_loop";
        item->basis = "rule of thumb";
        item->finding.speedup = pw_speedup_if(advice, loop, loop->time_ns / 1e9 / VECTORISED_GAIN);
    }
    item->finding.advice = pw_advice_text(advice, "%s It is not raised to BLAS: %s.", what,
                                          why_not_raised(advice, loop));
}

pw_advice_item pw_describe_loop(pw_advice *advice, const pw_hot_loop *loop)
{
    pw_advice_item item = {
        .finding = {.topic = "hot_loop",
                    .summary = summary_of(advice, loop),
                    .share = loop->time_ns / advice->total_ns,
                    .speedup = 1,
                    .function = loop->function->name,
                    .file = loop->source ? loop->source->path : NULL,
                    .line = loop->line},
        .basis = "none",
        .loop = loop,
    };
    if (pw_loop_is_raised(loop))
        advise_raising(advice, loop, &item);
    else
        advise_by_machine_code(advice, loop, &item);
    return item;
}
