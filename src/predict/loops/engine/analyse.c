/* The module's entry points. Lists each function's instructions and loops, and holds an inquiry
 * into each innermost loop that has samples. */
#include <math.h>

#include "base/files/paths.h"
#include "base/text/strings.h"
#include "predict/block/model/catalog.h"
#include "predict/block/model/model.h"
#include "predict/block/x86/disassembly.h"
#include "predict/block/x86/host.h"
#include "predict/loops/engine/inquiry.h"

enum {
    NONE = PW_FLOW_NONE,
    PATIENCE_NS = 100000000, /* for a quiet core, in timing one loop */
};

/* A colder loop is not predicted, and a much warmer one may be timed. */
static const double LEAST_PREDICTED_SHARE = 0.001;
static const double LEAST_TIMED_SHARE = 0.03;

typedef struct analysis {
    pw_loop_profile *profile;
    pw_block_model *model;
    const pw_core_resources *core;
    bool times_blocks;
} analysis;

static bool steers_loop(const pw_control_flow *flow, const pw_flow_node *node)
{
    int32_t next = node->successors[0];
    int32_t target = node->successors[1];
    if (node->loop == NONE || target == NONE)
        return false;
    return target == flow->nests.loops.items[node->loop].header ||
           !pw_flow_holds(flow, node->loop, target) ||
           (next != NONE && !pw_flow_holds(flow, node->loop, next));
}

static void list_instructions(pw_listing *listing, const pw_control_flow *flow)
{
    pw_function_code *code = &listing->code;
    const pw_code_place *place = code->places.items;
    size_t line = 0;
    for (size_t i = 0; i < flow->nests.nodes.count && flow->nests.nodes.items[i].size; i++) {
        const pw_flow_node *node = &flow->nests.nodes.items[i];
        for (; line < code->lines.count && code->lines.items[line].offset <= node->offset; line++)
            place = &code->places.items[code->lines.items[line].place];
        pw_span span = pw_flow_span(flow, (int32_t)i);
        pw_array_push(&listing->instructions,
                      (pw_listed_instruction){
                          span.address, node->size, pw_instruction_text(&span, &code->storage),
                          place, node->loop == NONE ? NULL : &listing->loops.items[node->loop],
                          steers_loop(flow, node), .cycles = NAN});
        if (i && listing->instructions.items[i].steers_loop)
            listing->instructions.items[i - 1].steers_loop |= node[-1].loop == node->loop;
    }
}

static void list_loops(pw_listing *listing, const pw_control_flow *flow)
{
    PW_EACH (found, &flow->nests.loops)
        pw_array_push(&listing->loops,
                      (pw_loop){listing, .is_innermost = true,
                                .address = pw_flow_span(flow, found->header).address});
    for (size_t i = 0; i < listing->loops.count; i++) {
        pw_loop *loop = &listing->loops.items[i];
        const pw_loop_sighting *seen = pw_sighting_of(listing, loop);
        int32_t parent = flow->nests.loops.items[i].parent;
        loop->trips = seen ? seen->trips : 0;
        if (parent != NONE) {
            loop->parent = &listing->loops.items[parent];
            listing->loops.items[parent].is_innermost = false;
        }
    }
}

static void lay_values(pw_listing *listing, pw_control_flow *flow)
{
    PW_EACH (value, &listing->values) {
        int32_t node = pw_flow_node_at(flow, value->address);
        int32_t loop = flow->nests.nodes.items[node].loop;
        double total = fmax(value->self, value->total);
        flow->weights[node] += total;
        listing->instructions.items[node].self += value->self;
        listing->instructions.items[node].total += total;
        if (loop != NONE)
            listing->loops.items[loop].self += value->self;
        for (; loop != NONE; loop = flow->nests.loops.items[loop].parent) {
            listing->loops.items[loop].inside += value->self;
            listing->loops.items[loop].total += value->total;
        }
    }
    PW_EACH (loop, &listing->loops)
        loop->total = fmax(loop->total, loop->inside);
}

/* Each part after the first is reached by a jump, as the first is. */
static pw_region region_of(const pw_inquiry *inquiry)
{
    pw_region region = {.is_loop = true};
    PW_EACH (step, &inquiry->path) {
        pw_span span = pw_flow_span(inquiry->flow, step->node);
        if (step != inquiry->path.items && step->node == step[-1].node + 1)
            pw_array_last(&region.parts).size += span.size;
        else
            pw_array_push(&region.parts, span);
    }
    return region;
}

/* A path that is entered in its middle ends by falling into its header, with no jump. */
static size_t taken_jumps(const pw_inquiry *inquiry, const pw_region *region)
{
    bool falls_round = pw_array_last(&inquiry->path).node + 1 == inquiry->path.items[0].node;
    return region->parts.count - falls_round;
}

/* A block is timed with all its pointers equal, which must not give it a chain that it lacks. A
 * timing on a shared core is too high, so it can only lower what the model and the bounds say. */
static double time_block(const pw_inquiry *inquiry, pw_block_code code)
{
    pw_bounds if_equal =
        pw_find_bounds(code, &(pw_bound_options){inquiry->core, PW_POINTERS_EQUAL}, NULL);
    pw_block_measure_options options = {sizeof options, .patience_ns = PATIENCE_NS,
                                        .tolerance = 0.1};
    pw_block_measurement timing;
    if (!inquiry->bounds.first.resource ||
        if_equal.chain_cycles > inquiry->bounds.first.cycles * 1.1 ||
        !pw_block_measure(&code, 1, &options, &timing, NULL))
        return NAN;
    double expected = fmax(inquiry->report->cycles, inquiry->bounds.first.cycles);
    return timing.outcome == PW_BLOCK_SHARED ? fmin(timing.cycles, expected) : timing.cycles;
}

static void predict_cycles(const analysis *self, pw_inquiry *inquiry, const pw_region *region)
{
    pw_machine_loop *machine = &inquiry->loop->machine;
    const pw_block_report *report = inquiry->report;
    pw_buffer joined = {0};
    pw_join_region(region, &joined);
    pw_block_code code = {(const uint8_t *)joined.bytes, joined.size};
    bool *is_on_chain = PW_NEW(bool, inquiry->path.count);
    pw_bound_options options = {self->core, PW_POINTERS_DISTINCT, taken_jumps(inquiry, region)};
    inquiry->bounds = pw_find_bounds(code, &options, is_on_chain);
    machine->has_chain = inquiry->bounds.chain_cycles >= 2;
    bool is_hot = inquiry->loop->self >= LEAST_TIMED_SHARE * self->profile->whole;
    double timed = self->times_blocks && is_hot ? time_block(inquiry, code) : NAN;
    machine->was_timed = timed > 0;
    machine->cycles = machine->was_timed ? fmax(timed, PW_LEAST_LOOP_CYCLES) : report->cycles;
    size_t position = 0;
    for (size_t i = 0; i < inquiry->path.count; i++) {
        pw_listed_instruction *listed =
            &inquiry->listing->instructions.items[inquiry->path.items[i].node];
        listed->cycles = report->instructions[i]->cycles * machine->cycles / report->cycles;
        listed->is_on_chain =
            !report->instructions[i]->is_ignored && is_on_chain[position++] && machine->has_chain;
    }
    free(is_on_chain);
    pw_buffer_free(&joined);
}

static void inquire(const analysis *self, pw_listing *listing, const pw_control_flow *flow,
                    int32_t number)
{
    pw_inquiry inquiry = {self->profile,
                          self->core,
                          flow,
                          listing,
                          number,
                          &listing->loops.items[number],
                          pw_busiest_path(flow, number)};
    bool passes_inner_loop = false;
    PW_EACH (step, &inquiry.path)
        passes_inner_loop |= step->inner_loop != NONE;
    pw_region region = region_of(&inquiry);
    pw_block_report *report =
        inquiry.path.count && !passes_inner_loop ? pw_explain_region(self->model, &region) : NULL;
    if (report) {
        inquiry.report = report;
        predict_cycles(self, &inquiry, &region);
        pw_read_body(&inquiry);
        pw_locate_data(&inquiry);
        pw_judge(&inquiry);
    }
    pw_block_report_free(report);
    pw_array_free(&region.parts);
    pw_array_free(&inquiry.path);
}

static void analyse_listing(const analysis *self, pw_listing *listing)
{
    pw_control_flow flow;
    pw_flow_open(&flow, &listing->code);
    list_loops(listing, &flow);
    list_instructions(listing, &flow);
    lay_values(listing, &flow);
    PW_EACH (loop, &listing->loops)
        if (self->model && loop->self > LEAST_PREDICTED_SHARE * self->profile->whole)
            inquire(self, listing, &flow, (int32_t)(loop - listing->loops.items));
    pw_flow_close(&flow);
}

/* The model of the CPU that made the run, or else the one that is most like it. */
static void open_model(analysis *self)
{
    pw_loop_profile *profile = self->profile;
    char host[PW_CPU_IDENTITY_SIZE];
    pw_host_cpu_identity(host);
    const char *core = pw_core_name(profile->cpu.identity ? profile->cpu.identity : host);
    const pw_core_kind *kind = pw_core_kind_by_name(core);
    bool is_this_cpu = pw_equal(core, pw_core_name(host));
    self->core = pw_nearest_core_resources(core);
    self->model = is_this_cpu ? NULL : pw_block_model_open(core, NULL);
    if (!self->model && !is_this_cpu && kind)
        self->model = pw_block_model_open(kind->stand_in, NULL);
    if (!self->model)
        self->model = pw_block_model_open(NULL, NULL);
    if (!self->model)
        return;
    profile->model = pw_arena_strdup(&profile->storage, pw_block_model_name(self->model));
    profile->model_fits =
        profile->cpu.identity &&
        pw_equal(pw_record_core(&self->model->weights.cpus[self->model->cpu]), core);
    self->times_blocks = profile->may_time && is_this_cpu && !profile->model_fits;
}

static void analyse(pw_loop_profile *profile)
{
    analysis self = {profile};
    if (profile->listings.count)
        open_model(&self);
    PW_EACH (listing, &profile->listings)
        analyse_listing(&self, *listing);
    pw_block_model_close(self.model);
}

PW_EXPORT const pw_loop_engine pw_engine_functions = {pw_set_out_of_memory_handler,
                                                      pw_observe_loops, analyse};
