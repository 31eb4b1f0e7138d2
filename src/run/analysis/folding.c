/* Searches the run's contexts for start-up code, and a tree for repeated calls. */
#include "run/analysis/folding.h"

#include "base/text/patterns.h"
#include "base/text/strings.h"
#include "run/analysis/own_code.h"
#include "run/analysis/recursion.h"

static bool starts_program(const pw_function *function)
{
    return function && pw_matches("@(__libc_start_*main*|libc_start_main_stage2)", function->name);
}

/* A Java class's `main`, or the top level of a script that is not one of Node's own. */
static bool is_generated_main(const pw_function *function)
{
    if (function->kind != PW_FUNCTION_NATIVE || !function->file)
        return false;
    if (pw_ends_with(function->name, ".main"))
        return !function->module || *function->module == '[';
    return !function->module && pw_matches("<anonymous> *:1", function->name);
}

/* Marks the callers of `main`, if they all belong to a runtime. */
static void mark_launcher(const pw_run *run, pw_id main, bool *found)
{
    pw_id caller = pw_run_context(run, main)->parent;
    for (pw_id at = caller; at; at = pw_run_context(run, at)->parent) {
        const pw_function *function = pw_run_context_function(run, at);
        if (function->kind != PW_FUNCTION_NATIVE || is_generated_main(function) ||
            pw_is_own_code(function))
            return;
    }
    for (pw_id at = caller; at; at = pw_run_context(run, at)->parent)
        found[pw_run_frame(run, pw_run_context(run, at)->frame)->function] = true;
}

bool *pw_find_start_up(const pw_run *run)
{
    const pw_run_info *info = pw_run_about(run);
    bool *is_start_up = PW_NEW(bool, (size_t)info->function_count + 1);
    bool *is_main = PW_NEW(bool, (size_t)info->function_count + 1);
    for (pw_id id = 1; id <= info->function_count; id++) {
        is_start_up[id] = starts_program(pw_run_function(run, id));
        is_main[id] = is_generated_main(pw_run_function(run, id));
    }
    bool *found = PW_NEW(bool, (size_t)info->function_count + 1);
    for (pw_id id = 1; id <= info->context_count; id++) {
        const pw_context *context = pw_run_context(run, id);
        const pw_context *above = pw_run_context(run, context->parent);
        pw_id callee = pw_run_frame(run, context->frame)->function;
        pw_id caller = above ? pw_run_frame(run, above->frame)->function : 0;
        const pw_function *outer = pw_run_function(run, caller);
        const pw_function *inner = pw_run_function(run, callee);
        /* The entry point may have no name, and nor may the C library's own helper. */
        found[callee] |= is_start_up[callee] ||
                         (is_start_up[caller] && pw_starts_with(inner->name, "libc.so.6+0x"));
        found[caller] |=
            above && is_start_up[callee] && !above->parent && outer->kind == PW_FUNCTION_NATIVE;
        if (is_main[callee])
            mark_launcher(run, id, found);
    }
    free(is_main);
    free(is_start_up);
    return found;
}

static uint64_t call_into(const pw_tree_node *nodes, uint32_t node)
{
    return pw_map_pair(nodes[nodes[node].parent].function, nodes[node].function);
}

/* What is known of a node of the folded tree, to search the nodes above it without visiting each.
 */
typedef struct ancestry {
    uint32_t height;
    uint32_t jump;     /* a node above, placed so that any other is a logarithm of steps away */
    uint32_t namesake; /* the nearest node above with the same function, or 0 */
} ancestry;

/* Returns the calls that some stack makes more than once. A function that merely appears twice,
 * like a wrapper, has none. */
static pw_map find_repeated_calls(const pw_tree_nodes *nodes)
{
    pw_map labels = {0};
    pw_labelled_node *calls = PW_NEW(pw_labelled_node, nodes->count);
    for (uint32_t id = 1; id < nodes->count; id++) {
        uint64_t *label = pw_map_slot(&labels, call_into(nodes->items, id), NULL);
        *label = *label ? *label : id;
        calls[id] = (pw_labelled_node){nodes->items[id].parent, (uint32_t)*label};
    }
    uint32_t *same_above = pw_find_same_above(calls, nodes->count);
    pw_map repeated = {0};
    for (uint32_t id = 1; id < nodes->count; id++)
        if (same_above[id])
            pw_map_put(&repeated, call_into(nodes->items, id), 1);
    free(same_above);
    free(calls);
    pw_map_free(&labels);
    return repeated;
}

/* Two jumps of the same length merge into one, as in Myers's random-access stack. */
static ancestry ancestry_below(const ancestry *known, uint32_t parent, uint32_t namesake)
{
    const ancestry *near = &known[parent];
    const ancestry *far = &known[near->jump];
    bool merges = near->height - far->height == far->height - known[far->jump].height;
    return (ancestry){near->height + 1, merges ? far->jump : parent, namesake};
}

/* The first of `candidate` and its namesakes that is at or above `node`, or 0. A node has a higher
 * number than those above it. */
static uint32_t find_above(const pw_tree_node *nodes, const ancestry *known, uint32_t node,
                           uint32_t candidate)
{
    for (; candidate; candidate = known[candidate].namesake) {
        while (node > candidate)
            node = known[node].jump >= candidate ? known[node].jump : nodes[node].parent;
        if (node == candidate)
            break;
    }
    return candidate;
}

uint32_t *pw_fold_recursion(pw_tree_nodes *nodes, bool through_others)
{
    pw_tree_nodes whole = *nodes;
    *nodes = (pw_tree_nodes){0};
    pw_array_push(nodes, (pw_tree_node){0});
    pw_map children = {0};
    uint32_t *namesakes =
        through_others ? pw_find_outer_calls(&whole) : PW_NEW(uint32_t, whole.count);
    pw_map repeated = through_others ? find_repeated_calls(&whole) : (pw_map){0};
    ancestry *known = PW_NEW(ancestry, whole.count);
    uint32_t *folded = PW_NEW(uint32_t, whole.count);
    uint32_t *depth = PW_NEW(uint32_t, whole.count);
    for (uint32_t id = 1; id < whole.count; id++) {
        const pw_tree_node *call = &whole.items[id];
        uint32_t caller = folded[call->parent];
        bool is_direct = nodes->items[caller].function == call->function;
        bool may_fold = is_direct || pw_map_find(&repeated, call_into(whole.items, id));
        uint32_t outer =
            is_direct ? caller : find_above(nodes->items, known, caller, folded[namesakes[id]]);
        depth[id] = may_fold ? depth[call->parent] + (outer != 0) : 0;
        if (may_fold && outer) {
            folded[id] = outer;
            nodes->items[outer].recursion = PW_MAX(nodes->items[outer].recursion, depth[id]);
        } else {
            folded[id] = pw_tree_child(nodes, &children, caller, *call);
            known[folded[id]] = ancestry_below(known, caller, outer);
        }
    }
    free(depth);
    free(known);
    free(namesakes);
    pw_map_free(&repeated);
    pw_map_free(&children);
    pw_array_free(&whole);
    return folded;
}
