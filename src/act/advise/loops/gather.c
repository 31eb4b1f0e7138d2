/* Gathers a run's samples into the loops of the program's own code. */
#include "act/advise/steps.h"
#include "base/containers/intern.h"
#include "base/containers/map.h"
#include "base/files/paths.h"
#include "base/text/patterns.h"
#include "base/text/strings.h"
#include "run/analysis/own_code.h"

/* A function is looked at, and a loop kept, from this share of the time. */
static const double LEAST_SHARE = 0.03;

enum {
    MOST_LOOPS = 12,
    NEARBY_BYTES = 64,
};

typedef struct gathering {
    pw_advice *advice;
    pw_intern_table keys; /* numbers the loops */
    pw_map source_of_file;
    pw_map context_nearby; /* one with a source line, for each few bytes of each function */
} gathering;

static pw_hot_source *source_of(gathering *state, const pw_frame *frame, const char *module)
{
    if (!frame->file)
        return NULL;
    uint64_t *known = pw_map_slot(&state->source_of_file, (uintptr_t)frame->file, NULL);
    if (!*known)
        *known = (uintptr_t)pw_advice_source(state->advice, frame->file, module);
    return (pw_hot_source *)(uintptr_t)*known;
}

static const pw_frame *frame_of(const pw_run *run, pw_id context)
{
    return pw_run_frame(run, pw_run_context(run, context)->frame);
}

/* The context of the function that the compiler emitted, which holds any inlined ones. */
static pw_id emitted_context(const pw_run *run, pw_id context)
{
    const pw_context *place = pw_run_context(run, context);
    while (place->parent && pw_run_frame(run, place->frame)->inlined) {
        context = place->parent;
        place = pw_run_context(run, context);
    }
    return context;
}

/* The innermost source loop around a sample; or with none, the function that was emitted. */
static pw_hot_loop place_of(gathering *state, pw_id context)
{
    const pw_run *run = state->advice->run;
    pw_id emitted = emitted_context(run, context);
    const char *module = pw_run_context_function(run, emitted)->module;
    for (;; context = pw_run_context(run, context)->parent) {
        const pw_frame *frame = frame_of(run, context);
        pw_hot_loop loop = {pw_run_function(run, frame->function)->name, module,
                            source_of(state, frame, module), .line = frame->line};
        if (loop.source && loop.source->raising)
            loop.nest = state->advice->raiser->pw_raising_nest_at_line(loop.source->raising,
                                                                       (int)frame->line);
        if (loop.nest || context == emitted)
            return loop;
    }
}

/* Clang gives some instructions no line. They count with a sampled neighbour that has one. */
static pw_id context_with_line(gathering *state, pw_id context)
{
    const pw_run *run = state->advice->run;
    const pw_frame *frame = frame_of(run, context);
    uint64_t function = frame_of(run, emitted_context(run, context))->function;
    uint64_t key = (function << 40) ^ (frame->address / NEARBY_BYTES);
    if (frame->line)
        *pw_map_slot(&state->context_nearby, key, NULL) = context;
    const uint64_t neighbours[] = {key, key - 1, key + 1};
    for (size_t i = 0; i < PW_COUNT_OF(neighbours); i++) {
        pw_id found = (pw_id)*pw_map_slot(&state->context_nearby, neighbours[i], NULL);
        if (found)
            return found;
    }
    return context;
}

static pw_language language_of(const pw_hot_source *source)
{
    static const char *const patterns[PW_LANGUAGE_COUNT] = {
        [PW_LANGUAGE_C] = "*.c",
        [PW_LANGUAGE_CXX] = "*.@(cc|cpp|cxx|c++|C|h|hh|hpp|hxx)",
        [PW_LANGUAGE_FORTRAN] = "*.@([fF]?(77|90|95|03|08)|for|FOR|ftn|fpp)",
    };
    for (pw_language each = PW_LANGUAGE_C; source && each < PW_LANGUAGE_COUNT; each++)
        if (pw_matches(patterns[each], source->path))
            return each;
    return PW_LANGUAGE_OTHER;
}

/* Where the source could not be read, the machine code says which loop a sample is in. */
static const pw_loop *take_machine_loop(gathering *state, uint64_t address, pw_hot_loop *place)
{
    const pw_listed_instruction *at =
        pw_instruction_at(&state->advice->code, place->module, address);
    const pw_loop *code = at && !place->nest ? at->loop : NULL;
    if (code) {
        place->name = code->function;
        place->source = source_of(state, &(pw_frame){.file = code->file}, place->module);
        place->line = code->line;
        place->last_line = code->last_line;
    }
    return code;
}

/* The copies that inlining and vectorising make of one loop are counted together. */
static uint32_t number_of(gathering *state, const pw_hot_loop *place, const pw_loop *code,
                          bool *added)
{
    uintptr_t key[2] = {place->nest ? (uintptr_t)place->nest : (uintptr_t)place->name};
    if (code) {
        key[0] = place->source ? (uintptr_t)place->source : (uintptr_t)code;
        key[1] = code->line;
    }
    return pw_intern_bytes(&state->keys, key, sizeof key, added);
}

static pw_hot_loop *loop_at(gathering *state, pw_hot_loop place, const pw_loop *code)
{
    bool added;
    uint32_t number = number_of(state, &place, code, &added);
    if (added) {
        place.language = language_of(place.source);
        place.is_loop = place.nest || code;
        if (place.nest) {
            place.line = (uint32_t)place.nest->line;
            place.last_line = (uint32_t)place.nest->last_line;
        }
        pw_array_push(&state->advice->loops, place);
    }
    return &state->advice->loops.items[number];
}

/* Hoisting a call to libm, or sharing its loop among threads, saves the time inside it too. */
static void add_maths_call(gathering *state, pw_id caller, double value_ns)
{
    pw_hot_loop place = place_of(state, caller);
    if (!place.nest)
        return;
    pw_hot_loop *loop = loop_at(state, place, NULL);
    loop->maths_ns += value_ns;
    pw_array_push(&loop->maths_calls, (pw_maths_call){caller, value_ns});
}

static void add_sample(gathering *state, pw_id context, double value_ns)
{
    pw_hot_loop place = place_of(state, context_with_line(state, context));
    const pw_frame *frame = frame_of(state->advice->run, context);
    const pw_loop *code = take_machine_loop(state, frame->address, &place);
    pw_hot_loop *loop = loop_at(state, place, code);
    /* With no loop to name, the line is that of the heaviest sample. */
    if (!loop->is_loop && value_ns > loop->heaviest_ns)
        loop->line = loop->last_line = place.line;
    loop->heaviest_ns = PW_MAX(loop->heaviest_ns, value_ns);
    loop->time_ns += value_ns;
    pw_array_push(&loop->contexts, context);
    if (pw_equal(loop->module, place.module))
        pw_array_push(&loop->addresses, (pw_hot_address){frame->address, value_ns});
}

static double whole_time(const pw_hot_loop *loop)
{
    return loop->time_ns + loop->maths_ns;
}

static int longest_first(const void *left, const void *right)
{
    return PW_COMPARE(whole_time(right), whole_time(left));
}

bool pw_is_hot(const pw_advice *advice, double time_ns)
{
    return time_ns >= LEAST_SHARE * advice->total_ns && pw_is_well_sampled(advice, time_ns);
}

static void keep_the_hottest(pw_advice *advice)
{
    pw_array_sort(&advice->loops, longest_first);
    while (
        advice->loops.count > MOST_LOOPS ||
        (advice->loops.count && !pw_is_hot(advice, whole_time(&pw_array_last(&advice->loops))))) {
        pw_hot_loop dropped = pw_array_pop(&advice->loops);
        pw_array_free(&dropped.addresses);
        pw_array_free(&dropped.contexts);
        pw_array_free(&dropped.maths_calls);
    }
}

/* The context that called libm, for one inside it; any other context itself. */
static pw_id outside_libm(const pw_run *run, pw_id context)
{
    for (pw_id parent; (parent = pw_run_context(run, context)->parent); context = parent) {
        const char *module = pw_run_context_function(run, context)->module;
        if (!module || !pw_matches("libm?(vec)[.-]*", pw_base_name(module)))
            break;
    }
    return context;
}

static void gather(pw_advice *advice, const double *values)
{
    const pw_run *run = advice->run;
    const pw_run_info *info = pw_run_about(run);
    double *of_function = PW_NEW(double, (size_t)info->function_count + 1);
    pw_id *outside = PW_NEW(pw_id, (size_t)info->context_count + 1);
    pw_id *emitted = PW_NEW(pw_id, (size_t)info->context_count + 1);
    for (pw_id id = 1; id <= info->context_count; id++) {
        outside[id] = outside_libm(run, id);
        emitted[id] = frame_of(run, emitted_context(run, outside[id]))->function;
        of_function[emitted[id]] += values[id];
    }
    gathering state = {advice};
    PW_ARRAY(pw_id) without_line = {0};
    for (pw_id id = 1; id <= info->context_count; id++) {
        const pw_function *function = pw_run_function(run, emitted[id]);
        if (values[id] <= 0 || !pw_is_hot(advice, of_function[emitted[id]]) ||
            function->kind != PW_FUNCTION_NATIVE || !pw_is_own_code(function))
            continue;
        if (outside[id] != id)
            add_maths_call(&state, outside[id], values[id]);
        else if (frame_of(run, id)->line)
            add_sample(&state, id, values[id]);
        else
            pw_array_push(&without_line, id);
    }
    PW_EACH (id, &without_line)
        add_sample(&state, *id, values[*id]);
    pw_array_free(&without_line);
    pw_map_free(&state.context_nearby);
    pw_intern_free(&state.keys);
    pw_map_free(&state.source_of_file);
    free(emitted);
    free(outside);
    free(of_function);
}

void pw_find_hot_loops(pw_advice *advice)
{
    if (advice->cpu_ns)
        gather(advice, advice->cpu_ns);
    keep_the_hottest(advice);
}
