/* Names what limits a loop, where the model and the samples agree, and says why. */
#include <inttypes.h>
#include <math.h>

#include "base/text/format.h"
#include "base/text/strings.h"
#include "predict/block/x86/host.h"
#include "predict/loops/engine/inquiry.h"

enum {
    FEWEST_SAMPLES = 20,
    FEWEST_TRIPS = 8,
};

/* One cost is clearly above another at this ratio. */
static const double CLEARLY = 1.3;
/* A loop that is this much slower than every known limit has one that is not known. */
static const double UNEXPLAINED = 2;
static const double WORTH_REMOVING = 1.15;
/* Shares of a loop's samples. */
static const double SOME = 0.25;
static const double MUCH = 0.45;
static const double MOST = 0.7;

static const char *const level_names[] = {"l1", "l2", "l3", "memory"};
static const char *const level_phrases[] = {"the L1 cache", "the L2 cache", "the L3 cache",
                                            "memory"};

#define sentence(inquiry, ...) pw_arena_format(&(inquiry)->listing->code.storage, __VA_ARGS__)

/* The pace of a counter between samples is believed only if its loop cannot have ended and begun
 * again meanwhile. An outer loop's counter serves too, if the trips within it are steady. */
static double measure_cycles(const pw_inquiry *inquiry)
{
    double least = fmax(inquiry->bounds.first.cycles, inquiry->data.cycles / UNEXPLAINED);
    double cycle_ns = inquiry->listing->code.cycle_ns;
    double iterations = 1;
    for (const pw_loop *loop = inquiry->loop; loop && cycle_ns; loop = loop->parent) {
        const pw_loop_sighting *seen = pw_sighting_of(inquiry->listing, loop);
        if (!seen || !seen->has_steady_trips)
            return 0;
        if (seen->iteration_ns &&
            seen->trips * iterations * least * cycle_ns > CLEARLY * seen->interval_ns) {
            double cycles =
                seen->iteration_ns / cycle_ns / iterations * inquiry->loop->self / loop->total;
            /* Fewer cycles than are possible show that the inner loop is often skipped. */
            return cycles * CLEARLY > inquiry->bounds.first.cycles ? cycles : 0;
        }
        iterations *= seen->trips;
    }
    return 0;
}

static double chain_share(const pw_inquiry *inquiry)
{
    double share = 0;
    for (size_t i = 0; i < inquiry->path.count; i++)
        share += pw_step_listed(inquiry, i)->is_on_chain ? pw_share_after(inquiry, i) : 0;
    return share;
}

/* The largest share of the samples that blames one access to memory. */
static double worst_access_share(const pw_inquiry *inquiry)
{
    double worst = 0;
    for (size_t i = 0; i < inquiry->path.count; i++)
        if (pw_step_touches_data(&inquiry->path.items[i]))
            worst = fmax(worst, pw_share_after(inquiry, i));
    return worst;
}

static const char *measured_text(const pw_inquiry *inquiry)
{
    double cycles = inquiry->loop->verdict.measured_cycles;
    return cycles ? sentence(inquiry, " Its counters show that it took %.1f.", cycles) : "";
}

static void blame_branches(const pw_inquiry *inquiry, const pw_branch_facts *branches)
{
    const pw_code_place *place = branches->worst->place;
    const char *where = place->file
                            ? sentence(inquiry, "%s:%u", pw_base_name(place->file), place->line)
                            : sentence(inquiry, "0x%" PRIx64, branches->worst->address);
    pw_verdict *verdict = &inquiry->loop->verdict;
    verdict->kind = PW_LIMIT_BRANCHES;
    verdict->limit = "branches";
    verdict->phrase = "mispredicted branches";
    verdict->evidence =
        sentence(inquiry,
                 "%.0f%% of its samples fell on cheap instructions just after a branch, on both of "
                 "its sides, "
                 "most of all at %s. With no mispredictions an iteration would take %.1f cycles.%s",
                 100 * fmin(branches->share, 1), where, inquiry->loop->machine.cycles,
                 measured_text(inquiry));
    verdict->gain = verdict->measured_cycles / inquiry->loop->machine.cycles;
}

static void blame_memory(const pw_inquiry *inquiry)
{
    const pw_data_facts *data = &inquiry->data;
    pw_verdict *verdict = &inquiry->loop->verdict;
    double core_cycles = inquiry->bounds.first.cycles;
    verdict->kind = PW_LIMIT_MEMORY;
    verdict->limit = data->is_level_sure ? level_names[data->level] : "l3_or_memory";
    verdict->phrase =
        sentence(inquiry, "the %s of %s", data->waits_for_each ? "latency" : "throughput",
                 data->is_level_sure ? level_phrases[data->level] : "the L3 cache or memory");
    const char *waiting =
        verdict->measured_cycles
            ? ""
            : sentence(inquiry, ", but typically waits %.1f for its data", data->cycles);
    verdict->evidence = sentence(
        inquiry,
        "Its data spans %s, more than %s holds, and %.0f%% of its samples follow accesses to that. "
        "An iteration needs %.1f cycles in the core%s.%s",
        pw_format_bytes(data->working_set_bytes).text, level_phrases[data->level - 1],
        100 * data->far_share, core_cycles, waiting, measured_text(inquiry));
    verdict->gain =
        (verdict->measured_cycles ? verdict->measured_cycles : data->cycles) / core_cycles;
}

static void blame_core(const pw_inquiry *inquiry)
{
    const pw_bounds *bounds = &inquiry->bounds;
    const pw_data_facts *data = &inquiry->data;
    pw_verdict *verdict = &inquiry->loop->verdict;
    bool is_chain = bounds->first.resource == PW_BLOCK_CHAIN;
    bool data_is_next = data->cycles > bounds->second.cycles;
    double next = fmin(fmax(data->cycles, bounds->second.cycles), bounds->first.cycles);
    verdict->kind = is_chain ? PW_LIMIT_CHAIN : PW_LIMIT_UNIT;
    verdict->limit = pw_block_resource_name(bounds->first.resource);
    verdict->phrase = pw_block_resource_phrase(bounds->first.resource);
    verdict->gain = next ? bounds->first.cycles / next : 0;
    pw_buffer text = {0};
    pw_buffer_printf(&text, "That costs %.1f cycles an iteration", bounds->first.cycles);
    if (is_chain)
        pw_buffer_printf(&text, ", and %.0f%% of the samples follow its instructions",
                         100 * chain_share(inquiry));
    pw_buffer_printf(&text, ".%s", measured_text(inquiry));
    const char *next_phrase = data_is_next ? level_phrases[data->level]
                                           : pw_block_resource_phrase(bounds->second.resource);
    if (verdict->gain >= WORTH_REMOVING)
        pw_buffer_printf(&text, " Removing it would gain up to %.1fx; the next limit is %s.",
                         verdict->gain, next_phrase);
    else if (bounds->first.resource == PW_BLOCK_FRONT_END && !data_is_next)
        pw_buffer_add_text(&text, " The units are about as busy, so it needs fewer instructions.");
    else if (next)
        pw_buffer_printf(&text, " Removing it would gain little, with %s close behind.",
                         next_phrase);
    verdict->evidence = sentence(inquiry, "%s", pw_buffer_text(&text));
    pw_buffer_free(&text);
}

static bool is_limited_by_data(const pw_inquiry *inquiry)
{
    const pw_data_facts *data = &inquiry->data;
    double core_cycles = inquiry->bounds.first.cycles;
    double measured = inquiry->loop->verdict.measured_cycles;
    if (data->level == 0 || data->far_share < MUCH)
        return false;
    if (measured)
        return measured > CLEARLY * CLEARLY * core_cycles && data->cycles > SOME * measured;
    return data->cycles > CLEARLY * core_cycles && !data->may_be_reused;
}

/* Why nothing can be said of the loop; NULL if it can be judged. */
static const char *obstacle_to_judging(const pw_inquiry *inquiry)
{
    const pw_loop *loop = inquiry->loop;
    const pw_loop_profile *profile = inquiry->profile;
    if (!profile->value_a_sample)
        return "only sampled CPU time shows that";
    if (loop->self < FEWEST_SAMPLES * profile->value_a_sample)
        return "it has too few samples";
    if (inquiry->report->has_calls)
        return "it calls other functions";
    if (!inquiry->bounds.first.resource)
        return "it has x87, string or atomic instructions";
    if (!inquiry->data.was_seen || !profile->cpu.identity)
        return "the run does not show where its data lay";
    return NULL;
}

/* Why the core's highest bound may not be what limits the loop; NULL if nothing speaks against it.
 */
static const char *doubt_about_core(const pw_inquiry *inquiry, const pw_branch_facts *branches)
{
    const pw_loop *loop = inquiry->loop;
    const pw_data_facts *data = &inquiry->data;
    const pw_bounds *bounds = &inquiry->bounds;
    double cycles = bounds->first.cycles;
    double measured = loop->verdict.measured_cycles;
    bool is_chain = bounds->first.resource == PW_BLOCK_CHAIN;
    bool is_slow_unit = bounds->first.resource == PW_BLOCK_DIVIDER;
    if (!pw_core_resources_of(pw_core_name(inquiry->profile->cpu.identity)) &&
        cycles < UNEXPLAINED * bounds->second.cycles)
        return "the units of this kind of core are not known";
    if (measured && measured < CLEARLY * cycles)
        return NULL;
    if ((loop->trips && loop->trips < FEWEST_TRIPS) || branches->exit_share > SOME)
        return "it ends so soon that entering and leaving it may cost as much";
    if (branches->share > SOME)
        return "its branches may be mispredicted";
    if (data->unseen_share > SOME && !is_slow_unit)
        return "many samples follow accesses whose addresses were not seen";
    if (data->cycles * CLEARLY > cycles)
        return sentence(inquiry, "its data, which spans %s, may take as long as its instructions",
                        pw_format_bytes(data->working_set_bytes).text);
    if (fmax(measured, loop->machine.cycles) > UNEXPLAINED * cycles)
        return "no one resource accounts for its cycles";
    if (is_chain ? chain_share(inquiry) < MUCH
                 : !is_slow_unit && cycles >= 2 && worst_access_share(inquiry) > MOST)
        return "its samples did not fall where the model expects them";
    return NULL;
}

static void place_on_roofline(const pw_inquiry *inquiry)
{
    pw_loop *loop = inquiry->loop;
    const pw_data_facts *data = &inquiry->data;
    const pw_core_resources *core = inquiry->core;
    double bytes = data->bytes;
    for (size_t i = 0; data->level == 0 && i < inquiry->path.count; i++) {
        const pw_instruction *facts = &inquiry->path.items[i].facts;
        bytes += facts->address.size_bytes * (facts->loads + facts->stores);
    }
    double cycles = loop->verdict.measured_cycles;
    bool can_predict = loop->verdict.kind && loop->verdict.kind != PW_LIMIT_BRANCHES;
    if (!cycles && can_predict)
        cycles = fmax(fmax(loop->machine.cycles, inquiry->bounds.first.cycles), data->cycles);
    if (!loop->machine.flops || !cycles)
        return;
    double lanes = core->datapath_bits / (pw_equal(loop->machine.dtype, "f32") ? 32.0 : 64.0);
    pw_roofline *roofline = &loop->roofline;
    *roofline = (pw_roofline){level_names[data->level], loop->machine.flops / bytes,
                              loop->machine.flops / cycles, .peak = 2 * core->fma * lanes};
    roofline->roof =
        fmin(roofline->flops_a_byte * core->bytes_a_cycle[data->level], roofline->peak);
    roofline->roof = fmax(roofline->roof, roofline->flops_a_cycle);
}

/* With no sightings, all that can be seen is a load that draws far more samples than its due. */
static bool has_stalled_load(const pw_inquiry *inquiry)
{
    const pw_loop *loop = inquiry->loop;
    for (size_t i = 0; i < inquiry->path.count; i++) {
        double due = pw_step_listed(inquiry, i)->cycles / loop->machine.cycles;
        if (pw_step_touches_data(&inquiry->path.items[i]) &&
            pw_share_after(inquiry, i) > fmax(MUCH, CLEARLY * due))
            return loop->self >= FEWEST_SAMPLES * inquiry->profile->value_a_sample;
    }
    return false;
}

void pw_judge(pw_inquiry *inquiry)
{
    pw_loop *loop = inquiry->loop;
    const char *doubt = obstacle_to_judging(inquiry);
    if (!doubt) {
        loop->verdict.measured_cycles = measure_cycles(inquiry);
        pw_branch_facts branches = pw_weigh_branches(inquiry);
        if (branches.sure_share >= MUCH)
            blame_branches(inquiry, &branches);
        else if (is_limited_by_data(inquiry))
            blame_memory(inquiry);
        else if (!(doubt = doubt_about_core(inquiry, &branches)))
            blame_core(inquiry);
        place_on_roofline(inquiry);
    }
    if (doubt)
        loop->verdict.evidence = sentence(
            inquiry,
            "What limits it is not clear, as %s. With its data in cache an iteration "
            "should take %.1f cycles%s.%s",
            doubt, loop->machine.cycles, inquiry->report->has_calls ? ", besides the calls" : "",
            measured_text(inquiry));
    bool may_be_far = inquiry->data.has_unseen || inquiry->data.level > 0;
    loop->machine.waits_for_memory =
        loop->verdict.kind == PW_LIMIT_MEMORY || (doubt && may_be_far && has_stalled_load(inquiry));
}
