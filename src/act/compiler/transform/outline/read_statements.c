/* Reads what a statement does to memory, and roughly what it costs. */
#include "act/compiler/transform/outline/reader.h"
#include "base/text/strings.h"

static bool is_number(const pw_c_node *node)
{
    return node->type->kind == PW_C_NUMBER || node->type->kind == PW_C_BOOLEAN;
}

static void add_term(pw_outline_reader *reader, const pw_c_node *node,
                     const pw_reference *reference)
{
    if (reader->statement && !reader->fixing && pw_c_contains(reader->around, node))
        pw_array_push(&reader->outline->terms,
                      (pw_operand_term){reader->statement, reference, node->number,
                                        node->last_number, pw_own_text(reader, node),
                                        pw_type_name_of(node), reader->conditions > 0});
}

static bool is_in_register(pw_outline_reader *reader, const pw_c_node *node)
{
    if (node->kind != PW_C_VARIABLE)
        return false;
    if (node->type->is_volatile)
        pw_refuse_outline(reader, node, "%s is volatile", node->variable->name);
    return pw_is_register(node->variable) ||
           (node->variable->has_value && !reader->assignments[node->variable->id]);
}

/* A copy that a range-for makes counts as read where it is used, so that it can move with that. */
static void read_copy(pw_outline_reader *reader, const pw_c_node *use, const pw_open_loop *range)
{
    const pw_c_node *value = range->binding->children[0];
    pw_element element = pw_read_element(reader, value);
    pw_reference *reference = pw_add_reference(reader, value, &element, false);
    reference->position = use->number;
    reference->copied_by = range->loop;
}

static void read_access(pw_outline_reader *reader, const pw_c_node *node, bool reads, bool writes)
{
    const pw_open_loop *range = pw_open_range(reader, node->variable);
    if (range)
        read_copy(reader, node, range);
    if (is_in_register(reader, node))
        return;
    if (!is_number(node))
        pw_refuse_outline(reader, node, "`%.60s` is no plain number", pw_c_text(reader->ir, node));
    pw_element element = pw_read_element(reader, node);
    const pw_reference *reference = reads ? pw_add_reference(reader, node, &element, false) : NULL;
    if (writes)
        reference = pw_add_reference(reader, node, &element, true);
    if (!element.has_sections)
        add_term(reader, node, reference);
}

static void count_operation(pw_outline_reader *reader, const pw_c_node *node)
{
    pw_loop_statement *statement = reader->statement;
    if (!statement || reader->fixing)
        return;
    bool divides = pw_equal(node->sign, "/") || pw_equal(node->sign, "%");
    bool is_slow = divides && pw_c_without_casts(node->children[1])->kind != PW_C_INTEGER;
    statement->operations++;
    statement->divisions += is_slow;
    statement->is_scalar_only |= is_slow && pw_is_integer_node(node);
}

static bool is_one_of(const char *name, const char *const *names)
{
    while (*names && !pw_equal(name, *names))
        names++;
    return *names != NULL;
}

/* Any function that is not listed may give either error. */
static void note_errors(pw_outline *outline, const char *name)
{
    static const char *const never[] = {"fmin",  "fmax", "floor", "ceil", "round",
                                        "trunc", "cbrt", "atan",  "tanh", NULL};
    static const char *const domain[] = {"sqrt", "sin", "cos", "tan", "asin", "acos", NULL};
    static const char *const range[] = {"exp",  "exp2", "expm1", "sinh",
                                        "cosh", "erf",  "atan2", NULL};
    outline->may_set_edom |= !is_one_of(name, never) && !is_one_of(name, range);
    outline->may_set_erange |= !is_one_of(name, never) && !is_one_of(name, domain);
}

static void read_call(pw_outline_reader *reader, const pw_c_node *node)
{
    static const char *const cheap[] = {"fabs", "copysign", "abs", "labs", "llabs", NULL};
    const char *name = node->name ? node->name : "a function";
    name += pw_starts_with(name, "__builtin_") ? strlen("__builtin_") : 0;
    if (pw_ends_with(name, "f") && !pw_math_function_arity(name))
        name = pw_arena_strndup(&reader->ir->arena, name, strlen(name) - 1);
    if (!is_number(node) || (!pw_math_function_arity(name) && !is_one_of(name, cheap)))
        pw_refuse_outline(reader, node, "it is not known what the call to %s does",
                          node->name ? node->name : name);
    for (int at = 0; at < node->count; at++)
        pw_read_value(reader, node->children[at]);
    if (!is_one_of(name, cheap))
        note_errors(reader->outline, name);
    bool is_extreme = pw_equal(name, "fmin") || pw_equal(name, "fmax");
    if (is_one_of(name, cheap) || (is_extreme && reader->ir->is_fortran))
        count_operation(reader, node);
    else if (pw_equal(name, "sqrt") && reader->statement)
        reader->statement->roots++;
    else
        add_term(reader, node, NULL);
}

static void read_conditionally(pw_outline_reader *reader, const pw_c_node *node,
                               void (*read_part)(pw_outline_reader *, const pw_c_node *))
{
    pw_read_value(reader, node->children[0]);
    reader->conditions++;
    for (int at = 1; at < node->count; at++)
        read_part(reader, node->children[at]);
    reader->conditions--;
}

void pw_read_value(pw_outline_reader *reader, const pw_c_node *node)
{
    if (pw_c_without_casts(node)->kind == PW_C_INTEGER || node->kind == PW_C_REAL)
        return;
    if (pw_c_changes_operand(node))
        pw_refuse_outline(reader, node, "`%.60s` changes a value in the middle of an expression",
                          pw_c_text(reader->ir, node));
    if (node->kind >= PW_C_BLOCK)
        pw_refuse_outline(reader, node, "it holds %s",
                          node->name           ? node->name
                          : pw_c_is_loop(node) ? "a loop that is conditional or not counted"
                                               : "an unusual statement");
    if (node->type->element) {
        pw_read_pointer(reader, node);
    } else if (pw_is_lvalue(node)) {
        read_access(reader, node, true, false);
    } else if (node->kind == PW_C_CALL) {
        read_call(reader, node);
    } else if (!is_number(node)) {
        pw_refuse_outline(reader, node, "`%.60s` is no plain number", pw_c_text(reader->ir, node));
    } else if (node->kind == PW_C_CHOICE || pw_c_is(node, PW_C_BINARY, "&&") ||
               pw_c_is(node, PW_C_BINARY, "||")) {
        count_operation(reader, node);
        read_conditionally(reader, node, pw_read_value);
    } else {
        if (node->kind != PW_C_CAST)
            count_operation(reader, node);
        for (int at = 0; at < node->count; at++)
            pw_read_value(reader, node->children[at]);
    }
}

static void read_assignment(pw_outline_reader *reader, const pw_c_node *node)
{
    bool updates = !pw_c_is(node, PW_C_ASSIGN, "");
    if (node->count == 2 && pw_c_without_casts(node->children[1])->kind == PW_C_ASSIGN)
        read_assignment(reader, pw_c_without_casts(node->children[1]));
    else if (node->count == 2)
        pw_read_value(reader, node->children[1]);
    if (updates)
        count_operation(reader, node);
    read_access(reader, node->children[0], updates, true);
}

void pw_read_statement(pw_outline_reader *reader, const pw_c_node *node)
{
    pw_mark_reduction(reader, node);
    if (pw_c_changes_operand(node)) {
        read_assignment(reader, node);
    } else if (node->kind == PW_C_BLOCK || pw_c_is(node, PW_C_BINARY, ",")) {
        for (int at = 0; at < node->count; at++)
            pw_read_statement(reader, node->children[at]);
    } else if (node->kind == PW_C_DO && !pw_c_is_loop(node)) {
        pw_read_statement(reader, node->children[0]);
    } else if (node->is_section) {
        reader->statement->is_scalar_only = true;
        pw_read_statement(reader, node->children[3]);
    } else if (node->kind == PW_C_IF) {
        read_conditionally(reader, node, pw_read_statement);
    } else if (node->kind == PW_C_DECLARE) {
        if (!pw_is_register(node->variable) || node->variable->type->is_volatile)
            pw_refuse_outline(reader, node,
                              node->variable->is_address_taken
                                  ? "%s is declared in the loop, and passed on by its address"
                                  : "%s is declared in the loop, and is no plain number",
                              node->variable->name);
        if (node->count)
            pw_read_value(reader, node->children[0]);
    } else if (node->kind == PW_C_CONTINUE) {
        reader->conditions++; /* for the rest of the body */
    } else if (node->kind != PW_C_EMPTY) {
        pw_read_value(reader, node);
    }
}
