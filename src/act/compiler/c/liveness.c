/* What the code around a region does with the region's variables. Every answer errs on the side of
 * a variable being needed. */
#include "act/compiler/c/tree.h"
#include "base/text/strings.h"

typedef enum first_use {
    USE_NONE,
    USE_OVERWRITES,
    USE_READS
} first_use;

typedef struct walk {
    const pw_c_variable *variable;
    bool *has_entered;    /* by the number of a label that a GOTO has led to */
    bool may_have_jumped; /* past what follows, so an assignment there proves nothing */
} walk;

static first_use use_in(walk *state, const pw_c_node *node);
static bool is_read_from(walk state, const pw_c_node *label);

/* For code that may or may not run. */
static first_use possible_use(walk *state, const pw_c_node *node)
{
    return use_in(state, node) == USE_READS ? USE_READS : USE_NONE;
}

static first_use possible_uses(walk *state, const pw_c_node *node, int from)
{
    for (int at = from; at < node->count; at++)
        if (possible_use(state, node->children[at]))
            return USE_READS;
    return USE_NONE;
}

/* The body of a switch may be entered at any of its statements. */
static bool has_many_entries(const pw_c_node *block)
{
    return block->parent && block->parent->kind == PW_C_OTHER;
}

static first_use use_in_sequence(walk *state, const pw_c_node *node, int from)
{
    if (has_many_entries(node))
        return possible_uses(state, node, from);
    first_use use = USE_NONE;
    for (int at = from; at < node->count && !use; at++)
        use = use_in(state, node->children[at]);
    /* The assignment protects the rest of this sequence, but a jump may have passed it. */
    return use == USE_OVERWRITES && state->may_have_jumped ? USE_NONE : use;
}

static first_use use_in_loop(walk *state, const pw_c_node *loop)
{
    first_use use = loop->kind == PW_C_LOOP ? use_in(state, loop->children[0]) : USE_NONE;
    walk inside = *state;
    return use ? use : possible_uses(&inside, loop, loop->kind == PW_C_LOOP);
}

static first_use use_in(walk *state, const pw_c_node *node)
{
    if (pw_c_assigned_variable(node) == state->variable &&
        (node->kind == PW_C_DECLARE || pw_c_is(node, PW_C_ASSIGN, "")))
        return possible_uses(state, node, node->kind == PW_C_ASSIGN) ? USE_READS : USE_OVERWRITES;
    if (pw_c_is(node, PW_C_ASSIGN, "") && node->children[0]->kind == PW_C_VARIABLE)
        return use_in(state, pw_c_without_casts(node->children[1])); /* as in a = b = 0 */
    if (node->kind == PW_C_VARIABLE)
        return node->variable == state->variable ? USE_READS : USE_NONE;
    if (node->kind == PW_C_BLOCK || pw_c_is(node, PW_C_BINARY, ","))
        return use_in_sequence(state, node, 0);
    if (node->kind == PW_C_LOOP || node->kind == PW_C_DO)
        return use_in_loop(state, node);
    if (node->kind == PW_C_OTHER && node->jump && is_read_from(*state, node->jump))
        return USE_READS;
    state->may_have_jumped |= node->kind == PW_C_BREAK || node->kind == PW_C_CONTINUE;
    return possible_uses(state, node, 0);
}

static int position_of(const pw_c_node *node)
{
    int at = 0;
    while (node->parent->children[at] != node)
        at++;
    return at;
}

static bool is_read_after(walk start, const pw_c_node *node)
{
    walk state = start;
    for (; node->parent; node = node->parent) {
        const pw_c_node *parent = node->parent;
        first_use use = USE_NONE;
        if (parent->kind == PW_C_BLOCK)
            use = use_in_sequence(&state, parent, position_of(node) + 1);
        else if (parent->kind == PW_C_LOOP || parent->kind == PW_C_DO)
            use = possible_uses(&(walk){start.variable, start.has_entered}, parent,
                                parent->kind == PW_C_LOOP);
        else if (parent->kind != PW_C_IF || position_of(node) == 0)
            use = possible_uses(&state, parent, position_of(node) + 1);
        if (use)
            return use == USE_READS;
        /* Inside an expression, such as GNU's ({ ... }), the order of evaluation is open. */
        if (parent->kind < PW_C_BLOCK || parent->kind == PW_C_DECLARE)
            return true;
    }
    return false;
}

static bool is_read_from(walk state, const pw_c_node *label)
{
    if (state.has_entered[label->number])
        return false;
    state.has_entered[label->number] = true;
    state.may_have_jumped = false;
    walk inside = state;
    first_use use = use_in(&inside, label);
    return use == USE_READS || (use == USE_NONE && is_read_after(state, label));
}

static bool may_be_used_unseen(const pw_c_region *region, const pw_c_variable *variable)
{
    return region->function->may_hide_code ||
           (variable->first_mention && variable->first_mention < region->statements[0]->start) ||
           variable->last_mention > pw_c_region_last(region)->end;
}

/* Whether it is a label that could be reached from anywhere. In Fortran, whose labels are
 * synthetic, no jump may enter a loop whose counter has been changed outside it. */
static bool is_entry(const pw_c_region *region, const pw_c_node *node,
                     const pw_c_variable *variable)
{
    for (const pw_c_node *loop = node->parent; loop && node->is_synthetic; loop = loop->parent)
        if (loop->kind == PW_C_LOOP && pw_c_assigned_variable(loop->children[0]) == variable &&
            !pw_c_contains(loop, region->statements[0]))
            return false;
    return node->kind == PW_C_LABEL && !node->jump;
}

bool pw_c_is_live_after(const pw_c_region *region, const pw_c_variable *variable)
{
    if (pw_c_region_contains(region, variable->declaration))
        return false;
    if (!variable->is_automatic || variable->is_address_taken ||
        may_be_used_unseen(region, variable))
        return true;
    const pw_c_function *function = region->function;
    walk start = {variable, PW_NEW(bool, function->node_count)};
    bool is_live = is_read_after(start, pw_c_region_last(region));
    for (int at = 0; at < function->node_count && !is_live; at++)
        is_live = is_entry(region, function->nodes[at], variable) &&
                  is_read_from(start, function->nodes[at]);
    free(start.has_entered);
    return is_live;
}

bool pw_c_region_uses(const pw_c_region *region, const pw_c_variable *variable)
{
    for (const pw_c_node *use = variable->uses; use; use = use->next_use)
        if (pw_c_region_contains(region, use))
            return true;
    return false;
}

static bool is_call_to(const pw_c_node *node, const char *name)
{
    return node->kind == PW_C_CALL && pw_equal(node->name, name);
}

static bool is_fresh_memory(const pw_c_node *node)
{
    node = pw_c_without_casts(node);
    return is_call_to(node, "malloc") || is_call_to(node, "calloc") ||
           is_call_to(node, "aligned_alloc") || is_call_to(node, "__builtin_alloca") ||
           (node->kind == PW_C_INTEGER && node->integer == 0);
}

static bool is_statement(const pw_c_node *node)
{
    return node->parent->kind == PW_C_BLOCK && !has_many_entries(node->parent);
}

/* Whether a use neither reads the memory nor lets its address out. */
static bool is_bookkeeping(const pw_c_node *use)
{
    while (use->parent->kind == PW_C_CAST)
        use = use->parent;
    const pw_c_node *parent = use->parent;
    if (pw_c_is(parent, PW_C_ASSIGN, ""))
        return parent->children[0] == use && is_fresh_memory(parent->children[1]) &&
               is_statement(parent);
    return is_call_to(parent, "free") || parent->kind == PW_C_IF ||
           pw_c_is(parent, PW_C_PREFIX, "!") || pw_c_is(parent, PW_C_BINARY, "==") ||
           pw_c_is(parent, PW_C_BINARY, "!=") || pw_c_is(parent, PW_C_BINARY, "&&") ||
           pw_c_is(parent, PW_C_BINARY, "||") ||
           (is_call_to(parent, "memset") && is_statement(parent));
}

bool pw_c_is_scratch(const pw_c_region *region, const pw_c_variable *variable)
{
    const pw_c_node *declaration = variable->declaration;
    bool is_pointer = variable->type->kind == PW_C_POINTER;
    if (may_be_used_unseen(region, variable) || !declaration || !variable->is_local ||
        (!is_pointer && variable->type->kind != PW_C_ARRAY))
        return false;
    if (is_pointer && (variable->is_address_taken ||
                       (declaration->count && !is_fresh_memory(declaration->children[0]))))
        return false;
    for (const pw_c_node *use = variable->uses; use; use = use->next_use)
        if (pw_c_region_contains(region, use) ? pw_c_assigned_variable(use->parent) == variable
                                              : !is_bookkeeping(use))
            return false;
    return true;
}

bool pw_c_starts_as_zeros(const pw_c_region *region, const pw_c_variable *variable)
{
    const pw_c_node *declaration = variable->declaration;
    if (!declaration->count ||
        !is_call_to(pw_c_without_casts(declaration->children[0]), "calloc") ||
        variable->is_assigned)
        return false;
    for (int at = 0; at < region->function->node_count; at++) {
        const pw_c_node *node = region->function->nodes[at];
        bool repeats = pw_c_is_loop(node) && !pw_c_region_contains(region, node) &&
                       pw_c_contains(node, region->statements[0]) &&
                       !pw_c_contains(node, declaration);
        if (repeats || node->kind == PW_C_LABEL || is_call_to(node, "memset"))
            return false;
    }
    return true;
}
