/* Finds the code of a run's hot functions, in the run or else in unchanged binaries, and lays the
 * samples on it. */
#include <math.h>

#include "base/containers/map.h"
#include "base/containers/search.h"
#include "base/text/strings.h"
#include "predict/loops/engine.h"
#include "run/analysis/own_code.h"
#include "run/analysis/recursion.h"
#include "run/analysis/source_text.h"
#include "run/store/brief.h"
#include "run/store/namesakes.h"
#include "run/store/value.h"
#include "run/symbols/symbolizer.h"

typedef struct gathering {
    pw_run *run;
    const pw_loop_question *question;
    pw_loop_profile *profile;
    double *self;  /* of each context of an emitted function, with what was inlined in it */
    double *total; /* of each context */
    pw_symbolizer *symbolizer;
    PW_ARRAY(const char *) refused_modules;
    pw_map unreadable_functions;
} gathering;

static const pw_frame *frame_of(const pw_run *run, pw_id context)
{
    return pw_run_frame(run, pw_run_context(run, context)->frame);
}

static void destroy_listing(pw_listing *listing)
{
    pw_function_code_free(&listing->code);
    pw_array_free(&listing->values);
    pw_array_free(&listing->instructions);
    pw_array_free(&listing->loops);
    free(listing);
}

static bool is_refused(const gathering *state, const char *module)
{
    PW_EACH (known, &state->refused_modules)
        if (pw_equal(*known, module))
            return true;
    return false;
}

static void refuse(gathering *state, const char *module, const char *why)
{
    pw_arena *storage = &state->profile->storage;
    if (is_refused(state, module))
        return;
    pw_array_push(&state->refused_modules, pw_arena_strdup(storage, module));
    pw_array_push(
        &state->profile->caveats,
        pw_arena_format(storage, "Some machine code of %s is not shown: %s.", module, why));
}

static bool take_saved_code(const pw_result_row *row, void *data)
{
    gathering *state = data;
    pw_listing *listing = PW_NEW(pw_listing, 1);
    bool is_sound = pw_function_code_load(&listing->code, row->cells);
    if (is_sound && listing->code.size) {
        pw_array_push(&state->profile->listings, listing);
        return true;
    }
    if (is_sound)
        refuse(state, listing->code.module, "more than one build of it ran");
    destroy_listing(listing);
    return true;
}

static pw_listing *listing_at(const pw_loop_profile *profile, const char *module, uint64_t address)
{
    PW_EACH (listing, &profile->listings)
        if (pw_function_code_holds(&(*listing)->code, address) &&
            pw_equal((*listing)->code.module, module))
            return *listing;
    return NULL;
}

/* With no build id, only its age shows that a file is the one that ran. */
static pw_code_module *open_unchanged(gathering *state, const char *path)
{
    const pw_run_info *info = pw_run_about(state->run);
    const char *build_id = NULL;
    for (pw_id id = 1; id <= info->module_count; id++)
        if (pw_equal(pw_run_module(state->run, id)->path, path))
            build_id = pw_run_module(state->run, id)->build_id;
    if (!build_id && (!info->realtime_offset_ns || pw_source_has_changed(state->run, path)))
        return NULL;
    if (!state->symbolizer) {
        state->symbolizer = pw_symbolizer_create(NULL, NULL);
        pw_symbolizer_hurry(state->symbolizer);
    }
    pw_code_module *module = pw_symbolizer_module(state->symbolizer, path, build_id, 0);
    return pw_code_module_binary(module) ? module : NULL;
}

static pw_listing *read_from_binary(gathering *state, const pw_frame *frame, const char *path)
{
    if (pw_map_find(&state->unreadable_functions, frame->function))
        return NULL;
    pw_code_module *module = open_unchanged(state, path);
    pw_listing *listing = PW_NEW(pw_listing, 1);
    if (module &&
        pw_symbolizer_read_code(state->symbolizer, module, frame->address, &listing->code)) {
        listing->code.module = pw_arena_strdup(&listing->code.storage, path);
        pw_array_push(&state->profile->listings, listing);
        return listing;
    }
    if (!module)
        refuse(state, path, "the run does not hold it, and the file is gone or has been rebuilt");
    pw_map_put(&state->unreadable_functions, frame->function, 1);
    destroy_listing(listing);
    return NULL;
}

static void sum_contexts(gathering *state)
{
    pw_id count = pw_run_about(state->run)->context_count;
    state->self = PW_NEW(double, (size_t)count + 1);
    state->total = PW_NEW(double, (size_t)count + 1);
    for (pw_id id = count; id > 0; id--) {
        pw_id parent = pw_run_context(state->run, id)->parent;
        state->self[id] += state->question->values[id];
        state->total[id] += state->question->values[id];
        state->total[parent] += state->total[id];
        if (frame_of(state->run, id)->inlined)
            state->self[parent] += state->self[id];
    }
    state->profile->whole = state->total[0] + state->question->values[0];
}

/* In a recursion, a sample counts towards the total of only the outermost call of each function. */
static void count_recursion_once(gathering *state)
{
    size_t count = (size_t)pw_run_about(state->run)->context_count + 1;
    pw_labelled_node *calls = PW_NEW(pw_labelled_node, count);
    for (pw_id id = 1; id < count; id++) {
        const pw_frame *frame = frame_of(state->run, id);
        calls[id] = (pw_labelled_node){pw_run_context(state->run, id)->parent,
                                       frame->inlined ? PW_NO_LABEL : frame->function};
    }
    uint32_t *same_above = pw_find_same_above(calls, count);
    for (pw_id id = 1; id < count; id++)
        if (same_above[id])
            state->total[id] = 0;
    free(same_above);
    free(calls);
}

static bool *choose_functions(const gathering *state)
{
    const pw_run_info *info = pw_run_about(state->run);
    pw_address_value *sums = PW_NEW(pw_address_value, (size_t)info->function_count + 1);
    bool *is_wanted = PW_NEW(bool, (size_t)info->function_count + 1);
    for (pw_id id = 1; id <= info->context_count; id++) {
        const pw_frame *frame = frame_of(state->run, id);
        const pw_function *function = pw_run_function(state->run, frame->function);
        if (frame->inlined || function->kind != PW_FUNCTION_NATIVE || !function->module)
            continue;
        pw_address_value *sum = &sums[frame->function];
        sum->self += state->self[id] / state->profile->whole;
        sum->total += state->total[id] / state->profile->whole;
        is_wanted[frame->function] = is_wanted[frame->function] ||
                                     pw_function_is_called(function, state->question->function) ||
                                     pw_is_worth_listing(function->module, sum->self, sum->total);
    }
    free(sums);
    return is_wanted;
}

static void lay_samples(gathering *state)
{
    const pw_run_info *info = pw_run_about(state->run);
    bool *is_wanted = choose_functions(state);
    pw_address_value *by_frame = PW_NEW(pw_address_value, (size_t)info->frame_count + 1);
    for (pw_id id = 1; id <= info->context_count; id++) {
        pw_address_value *value = &by_frame[pw_run_context(state->run, id)->frame];
        value->self += state->self[id];
        value->total += state->total[id];
    }
    for (pw_id id = 1; id <= info->frame_count; id++) {
        const pw_frame *frame = pw_run_frame(state->run, id);
        const char *module = pw_run_function(state->run, frame->function)->module;
        pw_address_value value = {frame->address, by_frame[id].self, by_frame[id].total};
        if (frame->inlined || !frame->address || !module || (!value.self && !value.total))
            continue;
        pw_listing *listing = listing_at(state->profile, module, frame->address);
        if (!listing && is_wanted[frame->function] && !is_refused(state, module))
            listing = read_from_binary(state, frame, module);
        if (!listing)
            continue;
        pw_array_push(&listing->values, value);
        listing->function = frame->function;
        listing->self += value.self;
        listing->total += value.total;
    }
    free(by_frame);
    free(is_wanted);
}

static int largest_first(const void *left, const void *right)
{
    const pw_listing *a = *(pw_listing *const *)left;
    const pw_listing *b = *(pw_listing *const *)right;
    return a->self != b->self ? PW_COMPARE(b->self, a->self) : PW_COMPARE(b->total, a->total);
}

static void drop_idle_listings(pw_loop_profile *profile)
{
    size_t kept = 0;
    PW_EACH (listing, &profile->listings)
        if ((*listing)->values.count)
            profile->listings.items[kept++] = *listing;
        else
            destroy_listing(*listing);
    profile->listings.count = kept;
    pw_array_sort(&profile->listings, largest_first);
}

static void describe_cpu(const pw_run *run, pw_loop_profile *profile)
{
    static const char *const caches[] = {"cache.l1d_bytes", "cache.l2_bytes", "cache.l3_bytes"};
    pw_attributes facts = pw_run_about(run)->provenance;
    const char *vendor = pw_attributes_text(facts, "cpu.vendor");
    if (*vendor)
        profile->cpu.identity = pw_arena_format(
            &profile->storage, "%.12s-%.0f-%.0f", vendor,
            pw_value_number(pw_attributes_find(facts, "cpu.family")),
            fmax(pw_value_number(pw_attributes_find(facts, "cpu.model_number")), 0));
    for (size_t i = 0; i < PW_COUNT_OF(caches); i++)
        profile->cpu.cache_bytes[i] =
            fmax(pw_value_number(pw_attributes_find(facts, caches[i])), 0);
}

static bool weigh_samples(pw_run *run, pw_id metric, pw_loop_profile *profile, pw_error *error)
{
    pw_id samples = pw_run_find_metric(run, PW_METRIC_SAMPLES);
    double total = 0;
    double count = 0;
    if (!samples || !pw_sampled_time_metric(run) ||
        (metric != samples && metric != pw_sampled_time_metric(run)))
        return true;
    if (!pw_run_metric_total(run, metric, &total, error) ||
        !pw_run_metric_total(run, samples, &count, error))
        return false;
    profile->value_a_sample = count > 0 ? total / count : 0;
    return true;
}

bool pw_loop_profile_make(pw_run *run, const pw_loop_question *question, pw_loop_profile *profile,
                          pw_error *error)
{
    const pw_loop_engine *engine = pw_loop_engine_load(error);
    gathering state = {run, question, profile};
    bool is_read =
        engine && weigh_samples(run, question->metric, profile, error) &&
        pw_run_visit_results(run, PW_RESULT_MACHINE_CODE, take_saved_code, &state, error);
    if (is_read) {
        /* Of a module that ran in several builds, even what was saved may be another's code. */
        PW_EACH (listing, &profile->listings)
            (*listing)->code.size *= !is_refused(&state, (*listing)->code.module);
        sum_contexts(&state);
        count_recursion_once(&state);
        lay_samples(&state);
        drop_idle_listings(profile);
        describe_cpu(run, profile);
        profile->may_time = question->may_time;
        engine->analyse(profile);
        PW_EACH (listing, &profile->listings)
            pw_place_loops(*listing);
    }
    pw_symbolizer_destroy(state.symbolizer);
    pw_array_free(&state.refused_modules);
    pw_map_free(&state.unreadable_functions);
    free(state.self);
    free(state.total);
    return is_read;
}

void pw_loop_profile_free(pw_loop_profile *profile)
{
    PW_EACH (listing, &profile->listings)
        destroy_listing(*listing);
    pw_array_free(&profile->listings);
    pw_array_free(&profile->caveats);
    pw_arena_free(&profile->storage);
}

const pw_listed_instruction *pw_instruction_at(const pw_loop_profile *profile, const char *module,
                                               uint64_t address)
{
    const pw_listing *listing = listing_at(profile, module, address);
    if (!listing)
        return NULL;
    const pw_listed_instruction *all = listing->instructions.items;
    size_t before = PW_COUNT_LEADING(i, listing->instructions.count, all[i].address <= address);
    return before ? &all[before - 1] : NULL;
}
