/* Predicts regions of code one at a time, and reports each instruction's part. */
#include <inttypes.h>
#include <math.h>

#include "base/containers/buffer.h"
#include "base/ledger.h"
#include "predict/block/code/bounds.h"
#include "predict/block/code/loops.h"
#include "predict/block/code/selection.h"
#include "predict/block/model/catalog.h"
#include "predict/block/model/model.h"
#include "predict/block/model/options.h"
#include "predict/block/x86/disassembly.h"
#include "run/symbols/demangle.h"

/* A bound is the bottleneck if it accounts for this much of the predicted cycles. */
static const double LEAST_EXPLAINED_SHARE = 0.6;

typedef struct {
    pw_block_report report; /* first, so that a pointer to it is one to this */
    pw_arena storage;
} owned_report;

typedef struct {
    const pw_block_model *model;
    pw_block_explain_options options;
    /* The input: a path, with a function or an address or neither; or a region; or else bytes. */
    pw_code_selection selection;
    const char *function;
    const uint64_t *address;
    const pw_region *region;
    pw_block_code code;

    pw_engine engine;
    pw_corpus corpus;
    pw_pass pass;
    pw_buffer joined;
    pw_block_report *first;
    pw_block_report *last;
} explainer;

static void attribute_cycles(explainer *self, pw_block_report *report,
                             pw_block_instruction *instructions)
{
    size_t only_block = 0;
    pw_batch batch = {&self->corpus, &only_block, 1, self->model->cpu, 1};
    pw_pass_forward(&self->pass, &self->engine, &batch);
    pw_readout readout = {&self->pass, &batch, self->corpus.blocks.items,
                          self->engine.network->shape.kind};
    double learned = pw_read_cycles(&readout);
    bool is_too_low = learned < readout.block->least_cycles;
    double cycles = is_too_low ? readout.block->least_cycles : learned;
    size_t position = 0;
    pw_block_instruction *last_jump = NULL;
    for (size_t i = 0; i < report->instruction_count; i++) {
        pw_block_instruction *instruction = &instructions[i];
        if (instruction->is_ignored) {
            last_jump = instruction;
            continue;
        }
        const float *shares = pw_readout_outputs(&readout, position);
        for (size_t k = 0; k < PW_RESOURCE_COUNT; k++)
            instruction->cycles += cycles * shares[k];
        if (is_too_low)
            instruction->cycles = self->corpus.features.items[position].least_cycles;
        instruction->is_on_chain = self->corpus.nodes.items[position].is_on_chain;
        instruction->is_unseen = !pw_model_has_seen(self->model, &self->corpus, position++);
        report->unseen_count += instruction->is_unseen;
    }
    report->cycles = cycles;
    if (report->is_loop && last_jump && cycles < PW_LEAST_LOOP_CYCLES) {
        last_jump->cycles = PW_LEAST_LOOP_CYCLES - cycles;
        report->cycles = PW_LEAST_LOOP_CYCLES;
    }
    report->interval =
        pw_model_interval(self->model, readout.block, report->cycles, report->unseen_count);
}

static pw_block_status add_to_corpus(explainer *self, const pw_region *region, pw_error *error)
{
    pw_join_region(region, &self->joined);
    pw_block_code code = {(const uint8_t *)self->joined.bytes, self->joined.size};
    pw_block_pointers pointers = self->options.pointers;
    if (pointers == PW_BLOCK_POINTERS_DEFAULT && region->is_loop)
        pointers = PW_BLOCK_POINTERS_DISTINCT;
    size_t offset = 0;
    pw_corpus_clear_blocks(&self->corpus);
    pw_block_status status = pw_corpus_add(&self->corpus, code.bytes, code.size, pointers, &offset);
    if (status != PW_BLOCK_OK)
        pw_fail_block(error, code, status, offset);
    if (status != PW_BLOCK_OK && self->selection.path)
        pw_error_add_prefix(error, "%s: %s at 0x%" PRIx64 ": ", self->selection.path,
                            region->name ? region->name : "the code",
                            region->parts.items[0].address);
    return status;
}

static void name_bottleneck(explainer *self, const pw_region *region, pw_block_report *report)
{
    pw_block_pointers pointers = self->options.pointers;
    bool are_equal = pointers ? pointers == PW_BLOCK_POINTERS_EQUAL : !report->is_loop;
    pw_bound_options options = {
        pw_nearest_core_resources(pw_record_core(&self->model->weights.cpus[self->model->cpu])),
        are_equal ? PW_POINTERS_EQUAL : PW_POINTERS_DISTINCT,
        .taken_jumps = report->is_loop ? region->parts.count : 0,
        .costs = &self->model->weights.costs};
    pw_block_code code = {(const uint8_t *)self->joined.bytes, self->joined.size};
    pw_bounds bounds = pw_find_bounds(code, &options, NULL);
    if (bounds.first.cycles >= LEAST_EXPLAINED_SHARE * report->cycles) {
        report->bottleneck = bounds.first;
        report->next_bottleneck = bounds.second;
    }
}

static void report_region(explainer *self, const pw_region *region)
{
    owned_report *owned = PW_NEW(owned_report, 1);
    pw_block_report *report = &owned->report;
    if (self->last)
        self->last->next = report;
    else
        self->first = report;
    self->last = report;
    if (region->name) {
        pw_demangled names = pw_demangle(region->name);
        report->name = pw_arena_strdup(&owned->storage, names.name);
        pw_demangled_free(&names);
    }
    report->is_marked = region->is_marked;
    report->is_loop = region->is_loop || self->corpus.blocks.items[0].is_loop;
    attribute_cycles(self, report,
                     pw_disassemble(region, self->options.intel_syntax, &owned->storage, report));
    report->has_inner_loops = region->has_inner_loops;
    if (report->has_calls || report->has_inner_loops)
        report->interval = (pw_block_interval){NAN, NAN};
    else
        name_bottleneck(self, region, report);
}

static bool select_regions(explainer *self, pw_error *error)
{
    if (self->address)
        return pw_select_loop_at(&self->selection, *self->address, error);
    if (self->selection.path)
        return pw_select_code(&self->selection, self->function, error);
    if (self->region) {
        pw_region *copy = pw_array_add(&self->selection.regions);
        copy->is_loop = self->region->is_loop;
        PW_EACH (part, &self->region->parts)
            pw_array_push(&copy->parts, *part);
        return true;
    }
    pw_keep_longest_path(
        pw_add_region(&self->selection.regions, NULL,
                      (pw_span){.bytes = self->code.bytes, .size = self->code.size}));
    return true;
}

/* Among several regions a bad one gets a warning, and one with nothing to predict is passed over.
 */
static bool explain_regions(void *argument, pw_error *error)
{
    explainer *self = argument;
    if (!pw_model_engine(self->model, self->options.kernels, &self->engine, error) ||
        !select_regions(self, error))
        return false;
    self->corpus.costs = &self->model->weights.costs;
    pw_error failure = {0};
    PW_EACH (region, &self->selection.regions) {
        pw_block_status status = add_to_corpus(self, region, &failure);
        if (status == PW_BLOCK_OK)
            report_region(self, region);
        else if (self->selection.regions.count > 1 &&
                 (status != PW_BLOCK_EMPTY || region->is_marked))
            pw_warn("%s", failure.message);
    }
    if (!self->first && error)
        *error = failure;
    return self->first != NULL;
}

static pw_block_report *explain(explainer *self, const pw_block_explain_options *options,
                                pw_error *error)
{
    pw_copy_options(&self->options, sizeof self->options, options);
    if (!pw_attempt(explain_regions, self, error))
        return NULL;
    pw_code_selection_free(&self->selection);
    pw_corpus_free(&self->corpus);
    pw_pass_free(&self->pass);
    pw_buffer_free(&self->joined);
    return self->first;
}

pw_block_report *pw_block_explain(const pw_block_model *model, pw_block_code code,
                                  const pw_block_explain_options *options, pw_error *error)
{
    return explain(&(explainer){.model = model, .code = code}, options, error);
}

pw_block_report *pw_explain_region(const pw_block_model *model, const pw_region *region)
{
    return explain(&(explainer){.model = model, .region = region}, NULL, NULL);
}

pw_block_report *pw_block_explain_file(const pw_block_model *model, const char *path,
                                       const char *function,
                                       const pw_block_explain_options *options, pw_error *error)
{
    return explain(&(explainer){.model = model, .selection.path = path, .function = function},
                   options, error);
}

pw_block_report *pw_block_explain_loop_at(const pw_block_model *model, const char *path,
                                          uint64_t address, const pw_block_explain_options *options,
                                          pw_error *error)
{
    return explain(&(explainer){.model = model, .selection.path = path, .address = &address},
                   options, error);
}

void pw_block_report_free(pw_block_report *report)
{
    while (report) {
        owned_report *owned = (owned_report *)report;
        report = (pw_block_report *)report->next;
        pw_arena_free(&owned->storage);
        free(owned);
    }
}
