/* Walks a function from its outermost loops inwards, raising the largest regions that gain. */
#include "act/compiler/raise/raising.h"
#include "base/text/strings.h"

enum {
    MAX_RUN = 12
};

typedef struct search {
    pw_raising *raising;
    const pw_c_function *function;
} search;

static void visit(const search *state, pw_c_node *const *place, const char *outer_reason);

static int line_at(const pw_c_source *source, const pw_c_node *from, size_t offset)
{
    int line = from->line;
    for (size_t at = from->start; at < offset && at < source->text.size; at++)
        line += source->text.bytes[at] == '\n';
    return line;
}

pw_nest pw_locate_nest(const pw_c_source *source, const pw_c_region *region)
{
    const pw_c_node *first = region->statements[0];
    const pw_c_node *last = pw_c_region_last(region);
    int last_line = last->starts_elsewhere ? last->line : line_at(source, last, last->end);
    return (pw_nest){region->function->name, first->line, last_line};
}

static bool is_wanted(const search *state, const pw_c_region *region)
{
    int line = state->raising->options.line;
    pw_nest nest = line ? pw_locate_nest(&state->raising->source, region) : (pw_nest){0};
    return nest.line <= line && line <= nest.last_line;
}

static void keep_printed(const search *state, const pw_attempt *attempt)
{
    if (state->raising->options.printed)
        pw_buffer_add(state->raising->options.printed, attempt->printed.bytes,
                      attempt->printed.size);
}

/* A raised nest of another instantiation, in the same text; or NULL. */
static pw_nest *find_overlap(const pw_raising *raising, size_t start, size_t end)
{
    PW_EACH (nest, &raising->nests)
        if (nest->replacement && nest->start < end && start < nest->end)
            return nest;
    return NULL;
}

/* The instantiations of a template share one replacement, if they raise the same loops. */
static bool joins_other_instance(const search *state, pw_attempt *attempt)
{
    pw_nest *nest = find_overlap(state->raising, attempt->extent.start, attempt->extent.end);
    if (!nest || !state->function->instance_test)
        return false;
    pw_array_push(&state->raising->attempts, attempt);
    if (nest->start == attempt->extent.start && nest->end == attempt->extent.end) {
        attempt->other_instance = nest->attempt;
        pw_write_replacements(attempt, nest);
    }
    return true;
}

static void accept(const search *state, pw_attempt *attempt, const pw_c_region *reported)
{
    pw_raising *raising = state->raising;
    if (joins_other_instance(state, attempt))
        return;
    pw_nest nest = pw_locate_nest(&state->raising->source, reported);
    nest.program = attempt->versions[0];
    nest.original = attempt->original;
    if (raising->options.target != PW_RAISE_TENSORS) {
        nest.start = attempt->extent.start;
        nest.end = attempt->extent.end;
        nest.reorders_sums = !raising->options.strict;
        if (!raising->options.backend)
            pw_describe_operations(&nest);
        pw_write_replacements(attempt, &nest);
    }
    keep_printed(state, attempt);
    pw_array_push(&raising->nests, nest);
    pw_array_push(&raising->attempts, attempt);
}

static bool makes_same_call(const pw_attempt *outer, const pw_attempt *inner)
{
    const pw_op *a = pw_main_operation(outer->versions[0]);
    const pw_op *b = inner->reason ? NULL : pw_main_operation(inner->versions[0]);
    return a && b && a->named->routine == b->named->routine &&
           (a->named->tactic == b->named->tactic || !a->named->tactic->window);
}

/* Keeps the outermost loop as it is, if that only makes the temporaries smaller. */
static pw_attempt *peel(const search *state, pw_attempt *outer)
{
    const pw_c_node *loop = outer->region.statements[0];
    pw_c_node *const *place = &loop->children[loop->count - 1];
    while ((*place)->kind == PW_C_BLOCK && (*place)->count == 1)
        place = (*place)->children;
    if (!outer->suits_inner_loops || (*place)->kind != PW_C_LOOP)
        return outer;
    pw_attempt *inner =
        pw_attempt_create(state->raising, &(pw_c_region){state->function, place, 1});
    bool is_better = makes_same_call(outer, inner);
    pw_attempt_destroy(is_better ? outer : inner);
    return is_better ? inner : outer;
}

static bool is_product(const pw_c_node *node)
{
    return pw_c_is(pw_c_without_casts(node), PW_C_BINARY, "*");
}

static bool reads(pw_ir *ir, const pw_c_node *node, const char *text)
{
    for (int at = 0; at < node->count; at++)
        if (reads(ir, node->children[at], text))
            return true;
    return pw_equal(pw_c_text(ir, node), text);
}

/* Whether it has a statement such as `s += a * b` or `s = s + a * b`, as linear algebra does. */
static bool accumulates_product(pw_ir *ir, const pw_c_node *node)
{
    for (int at = 0; at < node->count; at++)
        if (accumulates_product(ir, node->children[at]))
            return true;
    if (node->kind != PW_C_ASSIGN || !pw_types[node->type->number].is_real)
        return false;
    const pw_c_node *value = pw_c_without_casts(node->children[1]);
    if (*node->sign)
        return strchr("+-", *node->sign) && is_product(value);
    return (pw_c_is(value, PW_C_BINARY, "+") || pw_c_is(value, PW_C_BINARY, "-")) &&
           (is_product(value->children[0]) || is_product(value->children[1])) &&
           reads(ir, value, pw_c_text(ir, node->children[0]));
}

static void visit_children(const search *state, const pw_c_node *node, const char *outer_reason);

static void visit_loop(const search *state, pw_c_node *const *place, const char *outer_reason)
{
    pw_raising *raising = state->raising;
    pw_c_region region = {state->function, place, 1};
    if (!is_wanted(state, &region))
        return;
    pw_attempt *attempt = pw_attempt_create(raising, &region);
    if (!attempt->reason) {
        accept(state, peel(state, attempt), &region);
        return;
    }
    pw_nest nest = pw_locate_nest(&state->raising->source, &region);
    const char *instance = state->function->instance;
    nest.reason =
        instance ? pw_arena_format(&raising->source.arena, "with %s: %s", instance, attempt->reason)
                 : pw_arena_strdup(&raising->source.arena, attempt->reason);
    nest.reason_code = attempt->reason_code;
    if (nest.reason_code == PW_REASON_OTHER && !accumulates_product(&attempt->ir, *place))
        nest.reason_code = PW_REASON_NO_PRODUCTS;
    bool shares_line = outer_reason && pw_array_last(&raising->nests).reason &&
                       pw_array_last(&raising->nests).line == nest.line;
    PW_EACH (other, &raising->nests)
        shares_line |= state->function->instance_test && other->line == nest.line &&
                       pw_equal(other->reason, nest.reason);
    if (!pw_equal(nest.reason, outer_reason) && !shares_line) {
        keep_printed(state, attempt);
        pw_array_push(&raising->nests, nest);
    }
    pw_attempt_destroy(attempt);
    visit_children(state, *place, nest.reason);
}

/* Whether a nest shares a work array with others of the run, and nothing else uses that. */
static bool shares_scratch(const pw_c_region *run, int position)
{
    pw_c_region nest = {run->function, run->statements + position, 1};
    for (const pw_c_variable *variable = run->function->variables; variable;
         variable = variable->next)
        if (variable->type->element && pw_c_region_uses(&nest, variable) &&
            pw_c_is_scratch(run, variable) && !pw_c_is_scratch(&nest, variable))
            return true;
    return false;
}

/* Raises adjacent nests as one where that lets a work array go: a transpose, a copy, or a link of a
 * chain. Returns how many it took. */
static int try_run(const search *state, const pw_c_node *block, int first)
{
    bool takes_all = state->raising->options.target == PW_RAISE_TENSORS;
    pw_c_region run = {state->function, block->children + first};
    while (run.count < MAX_RUN && first + run.count < block->count &&
           run.statements[run.count]->kind == PW_C_LOOP)
        run.count++;
    for (; run.count > 1 && is_wanted(state, &run); run.count--) {
        if (!takes_all && !(shares_scratch(&run, 0) && shares_scratch(&run, run.count - 1)))
            continue;
        pw_attempt *attempt = pw_attempt_create(state->raising, &run);
        if (!attempt->reason && (takes_all || attempt->drops_scratch)) {
            accept(state, attempt, &run);
            return run.count;
        }
        pw_attempt_destroy(attempt);
    }
    return 0;
}

static void visit_children(const search *state, const pw_c_node *node, const char *outer_reason)
{
    for (int at = 0; at < node->count;) {
        int taken = node->kind == PW_C_BLOCK ? try_run(state, node, at) : 0;
        if (!taken)
            visit(state, &node->children[at], outer_reason);
        at += PW_MAX(taken, 1);
    }
}

static void visit(const search *state, pw_c_node *const *place, const char *outer_reason)
{
    if (pw_c_is_loop(*place) && !((*place)->is_synthetic && state->raising->source.fortran))
        visit_loop(state, place, outer_reason);
    else
        visit_children(state, *place, outer_reason);
}

void pw_search_function(pw_raising *raising, const pw_c_function *function)
{
    visit(&(search){raising, function}, &function->body, NULL);
}
