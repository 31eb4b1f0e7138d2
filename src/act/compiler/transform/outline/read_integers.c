/* Turns integer expressions into polynomials over counters and sizes. */
#include "act/compiler/transform/outline/reader.h"
#include "base/text/strings.h"

/* An integer that is `poly` modulo the range of its type. Those of 64 bits count as signed, as
 * addresses wrap around with them. */
typedef struct modular {
    const pw_poly *poly;
    bool is_exact;
} modular;

bool pw_is_integer_node(const pw_c_node *node)
{
    return node->type->kind == PW_C_NUMBER && !pw_types[node->type->number].is_real;
}

bool pw_is_register(const pw_c_variable *variable)
{
    pw_c_type_kind kind = variable->type->kind;
    return variable->is_automatic && !variable->is_address_taken &&
           (kind == PW_C_NUMBER || kind == PW_C_BOOLEAN || kind == PW_C_POINTER);
}

pw_outline_integer *pw_add_integer(pw_outline_reader *reader, const char *text, pw_type type,
                                   const pw_c_variable *variable, bool is_counter)
{
    pw_outline_integer *integer = reader->outline->integers;
    for (; integer; integer = integer->next)
        if (integer->variable == variable && integer->type == type &&
            pw_equal(integer->symbol->name, text) &&
            (variable || integer->symbol->is_index == is_counter))
            return integer;
    pw_symbol *symbol = pw_symbol_create(reader->ir, text, is_counter);
    symbol->is_int = pw_types[type].bytes < 8;
    symbol->has_hint = variable && variable->has_value;
    symbol->hint = symbol->has_hint ? variable->value : 0;
    integer = PW_IR_NEW(reader->ir, pw_outline_integer);
    *integer = (pw_outline_integer){reader->outline->integers, symbol,
                                    pw_symbol_create(reader->ir, text, true), type, variable};
    reader->outline->integers = integer;
    return integer;
}

static modular symbol_for(pw_outline_reader *reader, const pw_c_node *node, const char *text)
{
    if (!text)
        return (modular){NULL};
    pw_outline_integer *integer =
        pw_add_integer(reader, text, node->type->number, node->variable, false);
    return (modular){pw_poly_symbol(reader->ir, integer->symbol), true};
}

/* A number with a name stays a symbol, so that the new code is right for any value. */
static modular read_number(pw_outline_reader *reader, const pw_c_node *node)
{
    if (!node->name)
        return (modular){pw_poly_constant(reader->ir, node->integer), true};
    modular result = symbol_for(reader, node, node->name);
    pw_symbol *symbol = (pw_symbol *)pw_poly_as_symbol(result.poly);
    if (symbol->has_hint && symbol->hint != node->integer)
        pw_refuse_outline(reader, node, "%s has more than one value here", node->name);
    symbol->has_hint = true;
    symbol->hint = node->integer;
    return result;
}

const pw_c_node *pw_definition_of(pw_outline_reader *reader, const pw_c_node *use)
{
    const pw_c_variable *variable = use->variable;
    if (!pw_is_register(variable) || reader->assignments[variable->id] != 1)
        return NULL;
    for (const pw_open_loop *open = reader->open; open; open = open->outer) {
        const pw_c_node *body = open->node->children[3];
        for (int at = body->number; at < use->number; at++) {
            const pw_c_node *node = reader->region->function->nodes[at];
            if (node->kind == PW_C_BLOCK)
                continue;
            bool defines = node->kind == PW_C_DECLARE || pw_c_is(node, PW_C_ASSIGN, "");
            if (defines && pw_c_assigned_variable(node) == variable && node->count &&
                node->last_number < use->number) {
                pw_storage_of_variable(reader, variable)->is_index = true;
                return node->children[node->count - 1];
            }
            at = node->last_number;
        }
    }
    return NULL;
}

bool pw_take_risk(pw_outline_reader *reader, const char *text)
{
    reader->met_risk = true;
    PW_EACH (risk, &reader->outline->risks)
        if (pw_equal(risk->text, text))
            return true;
    if (!reader->conditions)
        pw_array_push(&reader->outline->risks, (pw_risky_text){text, pw_current_loop(reader)});
    return !reader->conditions;
}

/* Any other expression can stand for itself, if the region does not change it. */
static modular read_opaque(pw_outline_reader *reader, const pw_c_node *node)
{
    bool is_risky = false;
    for (int at = node->number; at <= node->last_number; at++) {
        const pw_c_node *inner = reader->region->function->nodes[at];
        if (inner->kind == PW_C_CALL || inner->kind == PW_C_ROW || inner->kind == PW_C_ASSIGN ||
            inner->kind == PW_C_POSTFIX ||
            (inner->variable && reader->assignments[inner->variable->id]))
            return (modular){NULL};
        bool divides = pw_c_is(inner, PW_C_BINARY, "/") || pw_c_is(inner, PW_C_BINARY, "%");
        const pw_c_node *divisor = divides ? pw_c_without_casts(inner->children[1]) : NULL;
        is_risky |= divides ? divisor->kind != PW_C_INTEGER || divisor->integer <= 0
                            : pw_is_lvalue(inner) && !inner->variable;
    }
    pw_text_range range = pw_own_text(reader, node);
    const char *text = pw_ir_format(reader->ir, "(%s)", pw_outline_text(reader->outline, range));
    if (!range.end || node->kind == PW_C_CAST || strchr(text, '\n') ||
        (is_risky && !pw_take_risk(reader, text)))
        return (modular){NULL};
    reader->fixing++;
    pw_read_value(reader, node);
    reader->fixing--;
    return symbol_for(reader, node, text);
}

static modular read_modular(pw_outline_reader *reader, const pw_c_node *node);

static modular read_variable(pw_outline_reader *reader, const pw_c_node *node)
{
    const pw_c_variable *variable = node->variable;
    const pw_outline_integer *counter = pw_open_counter(reader, variable);
    if (counter)
        return (modular){pw_poly_symbol(reader->ir, counter->symbol), true};
    if (reader->assignments[variable->id]) {
        const pw_c_node *value = pw_definition_of(reader, node);
        return value ? read_modular(reader, value) : (modular){NULL};
    }
    bool is_constant = pw_is_register(variable) || variable->has_value;
    return symbol_for(reader, node, is_constant ? variable->name : pw_fix_element(reader, node));
}

static modular read_cast(pw_outline_reader *reader, const pw_c_node *node)
{
    const pw_c_node *operand = node->children[0];
    if (!pw_is_integer_node(operand))
        return (modular){NULL};
    const pw_type_facts *from = &pw_types[operand->type->number];
    const pw_type_facts *to = &pw_types[node->type->number];
    if (to->bytes <= from->bytes) {
        modular result = read_modular(reader, operand);
        /* C++ gives most enumerators an unsigned type, and promotes them to int. */
        bool is_promoted = operand->kind == PW_C_INTEGER && to->bytes == 4 && from->bytes == 4 &&
                           operand->integer >= 0 && operand->integer <= INT32_MAX && to->is_signed;
        result.is_exact &=
            to->bytes == 8 || node->type->number == operand->type->number || is_promoted;
        return result;
    }
    return (modular){pw_read_index(reader, operand),
                     to->bytes == 8 || to->is_signed || !from->is_signed};
}

static modular read_arithmetic(pw_outline_reader *reader, const pw_c_node *node)
{
    pw_ir *ir = reader->ir;
    modular left = {pw_poly_constant(ir, 0), true};
    if (node->count == 2)
        left = read_modular(reader, node->children[0]);
    modular right = left.poly ? read_modular(reader, node->children[node->count - 1]) : left;
    if (!right.poly)
        return right;
    const pw_poly *poly = *node->sign == '+'   ? pw_poly_add(ir, left.poly, right.poly)
                          : *node->sign == '-' ? pw_poly_subtract(ir, left.poly, right.poly)
                                               : pw_poly_multiply(ir, left.poly, right.poly);
    const pw_type_facts *type = &pw_types[node->type->number];
    bool wraps = !type->is_signed || reader->text->wraps;
    return (modular){poly, type->bytes == 8 || (left.is_exact && right.is_exact && !wraps)};
}

static modular read_modular(pw_outline_reader *reader, const pw_c_node *node)
{
    if (--reader->steps_left < 0)
        pw_refuse_outline(reader, node, PW_TOO_COSTLY);
    if (!pw_is_integer_node(node) || node->type->is_volatile)
        return (modular){NULL};
    if (node->kind == PW_C_INTEGER)
        return read_number(reader, node);
    if (node->kind == PW_C_VARIABLE)
        return read_variable(reader, node);
    if (node->kind == PW_C_CAST)
        return read_cast(reader, node);
    if (pw_is_lvalue(node))
        return symbol_for(reader, node, pw_fix_element(reader, node));
    if (pw_c_is(node, PW_C_BINARY, "+") || pw_c_is(node, PW_C_BINARY, "-") ||
        pw_c_is(node, PW_C_BINARY, "*") || pw_c_is(node, PW_C_PREFIX, "-"))
        return read_arithmetic(reader, node);
    return read_opaque(reader, node);
}

const pw_poly *pw_read_index(pw_outline_reader *reader, const pw_c_node *node)
{
    modular value = read_modular(reader, node);
    if (!value.poly || value.is_exact)
        return value.poly;
    pw_ir *ir = reader->ir;
    const pw_type_facts *type = &pw_types[node->type->number];
    int64_t count = INT64_C(1) << (8 * type->bytes);
    int64_t least = type->is_signed ? -count / 2 : 0;
    const pw_poly *sides[] = {
        pw_poly_plus(ir, value.poly, -least),
        pw_poly_subtract(ir, pw_poly_constant(ir, least + count - 1), value.poly)};
    for (size_t at = 0; at < PW_COUNT_OF(sides); at++) {
        int64_t margin;
        if (!pw_poly_is_constant(sides[at], &margin) || margin < 0)
            pw_array_push(&reader->outline->assumptions,
                          (pw_assumption){pw_current_loop(reader), sides[at]});
    }
    return value.poly;
}
