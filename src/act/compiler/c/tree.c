/* Small questions about the loops level, with its printer and its verifier. */
#include "act/compiler/c/tree.h"

#include <inttypes.h>

#include "base/text/strings.h"

bool pw_c_is(const pw_c_node *node, pw_c_kind kind, const char *sign)
{
    return node->kind == kind && pw_equal(node->sign, sign);
}

bool pw_c_is_loop(const pw_c_node *node)
{
    /* `do { ... } while (0)` is a macro's way to write a block. */
    if (node->kind == PW_C_DO)
        return node->children[1]->kind != PW_C_INTEGER || node->children[1]->integer;
    return node->kind == PW_C_LOOP;
}

bool pw_c_changes_operand(const pw_c_node *node)
{
    return node->kind == PW_C_ASSIGN || node->kind == PW_C_POSTFIX ||
           pw_c_is(node, PW_C_PREFIX, "++") || pw_c_is(node, PW_C_PREFIX, "--");
}

pw_c_variable *pw_c_assigned_variable(const pw_c_node *node)
{
    if (node->kind == PW_C_DECLARE)
        return node->variable;
    bool assigns = pw_c_changes_operand(node);
    return assigns && node->children[0]->kind == PW_C_VARIABLE ? node->children[0]->variable : NULL;
}

const pw_c_node *pw_c_without_casts(const pw_c_node *node)
{
    while (node->kind == PW_C_CAST)
        node = node->children[0];
    return node;
}

pw_c_node *pw_c_without_braces(pw_c_node *node)
{
    while (node->kind == PW_C_BLOCK && node->count == 1)
        node = node->children[0];
    return node;
}

typedef PW_ARRAY(pw_c_node *) node_list;

static void note_use(pw_c_node *node)
{
    pw_c_variable *variable = node->variable;
    node->next_use = variable->uses;
    variable->uses = node;
    const pw_c_node *parent = node->parent;
    variable->is_assigned |=
        parent->kind != PW_C_DECLARE && pw_c_assigned_variable(parent) == variable;
    variable->is_address_taken |= pw_c_is(parent, PW_C_PREFIX, "&");
    variable->has_value &= !variable->is_assigned && !variable->is_address_taken;
}

static void link_nodes(pw_c_node *node, node_list *nodes)
{
    node->number = (int)nodes->count;
    pw_array_push(nodes, node);
    if (node->kind == PW_C_VARIABLE)
        note_use(node);
    for (int at = 0; at < node->count; at++) {
        node->children[at]->parent = node;
        link_nodes(node->children[at], nodes);
    }
    node->last_number = (int)nodes->count - 1;
}

void pw_c_link_function(pw_arena *arena, pw_c_function *function)
{
    node_list nodes = {0};
    link_nodes(function->body, &nodes);
    function->node_count = (int)nodes.count;
    function->nodes = pw_arena_copy(arena, nodes.items, nodes.count * sizeof *nodes.items);
    pw_array_free(&nodes);
}

const char *pw_c_member_text(pw_ir *ir, const pw_c_node *member, const char *holder,
                             bool is_pointer)
{
    const char *record = is_pointer ? pw_addressed_object(ir, holder) : holder;
    if (!strchr(member->name, '@'))
        return pw_ir_format(ir, record ? "%s.%s" : "%s->%s", record ? record : holder,
                            member->name);
    record = record ? record : pw_ir_format(ir, "(*%s)", holder);
    const char *text = "";
    const char *rest = member->name;
    for (const char *mark; (mark = strchr(rest, '@')); rest = mark + 1)
        text = pw_ir_format(ir, "%s%.*s%s", text, (int)(mark - rest), rest, record);
    return pw_ir_format(ir, "%s%s", text, rest);
}

static const char *operand_text(pw_ir *ir, const pw_c_node *parent, int at)
{
    const pw_c_node *node = pw_c_without_casts(parent->children[at]);
    bool is_loose = node->kind == PW_C_BINARY || node->kind == PW_C_ASSIGN ||
                    node->kind == PW_C_CHOICE ||
                    (node->kind == PW_C_PREFIX && parent->kind != PW_C_BINARY);
    is_loose &= !node->spelling;
    if (parent->kind == PW_C_BINARY && strchr("+-<>", *parent->sign) &&
        pw_c_is(node, PW_C_BINARY, "*"))
        is_loose = false;
    return pw_ir_format(ir, is_loose ? "(%s)" : "%s", pw_c_text(ir, node));
}

static const char *list_text(pw_ir *ir, const pw_c_node *node)
{
    const char *list = "";
    for (int at = 0; at < node->count; at++)
        list = pw_ir_join(ir, list, ", ", pw_c_text(ir, node->children[at]));
    return list;
}

const char *pw_c_text(pw_ir *ir, const pw_c_node *node)
{
    if (node->spelling)
        return node->spelling;
    switch (node->kind) {
    case PW_C_INTEGER:
        return node->name ? node->name : pw_ir_format(ir, "%" PRId64, node->integer);
    case PW_C_REAL:
        return node->name ? node->name : pw_ir_format(ir, "%g", node->real);
    case PW_C_VARIABLE:
        return node->variable->name;
    case PW_C_MEMBER:
        return pw_c_member_text(ir, node, operand_text(ir, node, 0),
                                node->children[0]->type->kind != PW_C_RECORD);
    case PW_C_SUBSCRIPT:
        return pw_ir_format(ir, "%s[%s]", operand_text(ir, node, 0),
                            pw_c_text(ir, node->children[1]));
    case PW_C_PREFIX:
        return pw_ir_format(ir, "%s%s", node->sign, operand_text(ir, node, 0));
    case PW_C_POSTFIX:
        return pw_ir_format(ir, "%s%s", operand_text(ir, node, 0), node->sign);
    case PW_C_BINARY:
        return pw_ir_format(ir, "%s %s %s", operand_text(ir, node, 0), node->sign,
                            operand_text(ir, node, 1));
    case PW_C_ASSIGN:
        return pw_ir_format(ir, "%s %s= %s", pw_c_text(ir, node->children[0]), node->sign,
                            pw_c_text(ir, node->children[1]));
    case PW_C_CHOICE:
        return pw_ir_format(ir, "%s ? %s : %s", operand_text(ir, node, 0),
                            operand_text(ir, node, 1), operand_text(ir, node, 2));
    case PW_C_CAST:
        return pw_c_text(ir, node->children[0]);
    case PW_C_CALL:
        return pw_ir_format(ir, "%s(%s)", node->name ? node->name : "", list_text(ir, node));
    case PW_C_DECLARE:
        return pw_ir_format(ir, "%s %s%s%s", node->variable->type->spelling, node->variable->name,
                            node->count ? " = " : "", list_text(ir, node));
    case PW_C_BLOCK:
        return list_text(ir, node);
    case PW_C_CONTINUE:
        return "continue";
    case PW_C_BREAK:
        return "break";
    case PW_C_EMPTY:
        return "";
    default:
        return pw_ir_format(ir, "<%s>", node->name ? node->name : "a statement");
    }
}

static void print_statement(pw_ir *ir, const pw_c_node *node, int depth, pw_buffer *out)
{
    pw_c_node *const *parts = node->children;
    if (node->kind == PW_C_BLOCK) {
        for (int at = 0; at < node->count; at++)
            print_statement(ir, parts[at], depth, out);
    } else if (node->kind == PW_C_LOOP) {
        pw_buffer_printf(out, "%*sloop (%s; %s; %s)\n", 2 * depth, "", pw_c_text(ir, parts[0]),
                         pw_c_text(ir, parts[1]), pw_c_text(ir, parts[2]));
        print_statement(ir, parts[3], depth + 1, out);
    } else if (node->kind == PW_C_DO) {
        pw_buffer_printf(out, "%*sdo while (%s)\n", 2 * depth, "", pw_c_text(ir, parts[1]));
        print_statement(ir, parts[0], depth + 1, out);
    } else if (node->kind == PW_C_IF) {
        pw_buffer_printf(out, "%*sif (%s)\n", 2 * depth, "", pw_c_text(ir, parts[0]));
        print_statement(ir, parts[1], depth + 1, out);
        if (node->count == 3) {
            pw_buffer_printf(out, "%*selse\n", 2 * depth, "");
            print_statement(ir, parts[2], depth + 1, out);
        }
    } else if (node->kind != PW_C_EMPTY) {
        pw_buffer_printf(out, "%*s%s\n", 2 * depth, "", pw_c_text(ir, node));
    }
}

void pw_c_print(pw_ir *ir, const pw_c_region *region, pw_buffer *out)
{
    for (int at = 0; at < region->count; at++)
        print_statement(ir, region->statements[at], 0, out);
}

static bool is_well_formed(const pw_c_node *node)
{
    static const struct {
        int least;
        int most;
    } counts[] = {
        [PW_C_MEMBER] = {1, 1},  [PW_C_SUBSCRIPT] = {2, 2}, [PW_C_PREFIX] = {1, 1},
        [PW_C_POSTFIX] = {1, 1}, [PW_C_BINARY] = {2, 2},    [PW_C_ASSIGN] = {2, 2},
        [PW_C_CHOICE] = {3, 3},  [PW_C_CAST] = {1, 1},      [PW_C_DECLARE] = {0, 1},
        [PW_C_LOOP] = {4, 4},    [PW_C_DO] = {2, 2},        [PW_C_IF] = {2, 3},
        [PW_C_LABEL] = {1, 1},   [PW_C_ROW] = {2, 2},       [PW_C_OTHER] = {0, 0},
    };
    bool takes_any =
        node->kind == PW_C_CALL || node->kind == PW_C_BLOCK || node->kind == PW_C_OTHER;
    if (!takes_any &&
        (node->count < counts[node->kind].least || node->count > counts[node->kind].most))
        return false;
    for (int at = 0; at < node->count; at++)
        if (node->children[at]->parent != node)
            return false;
    bool has_sign = node->kind >= PW_C_PREFIX && node->kind <= PW_C_ASSIGN;
    bool has_variable = node->kind == PW_C_VARIABLE || node->kind == PW_C_DECLARE;
    return node->type && has_sign == (node->sign != NULL) &&
           has_variable == (node->variable != NULL);
}

bool pw_c_verify(const pw_c_region *region, pw_error *error)
{
    for (int at = region->statements[0]->number; at <= pw_c_region_last(region)->last_number; at++)
        if (!is_well_formed(region->function->nodes[at]))
            return pw_fail(error, PW_ERROR_INPUT, "invalid IR for line %d: a malformed node",
                           region->function->nodes[at]->line);
    return true;
}
