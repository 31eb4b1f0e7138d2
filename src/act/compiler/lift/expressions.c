/* Evaluates expressions, assignments among them. */
#include "act/compiler/backends/fortran.h"
#include "act/compiler/lift/lifter.h"
#include "base/text/strings.h"

/* Each pair of statements is tested for a dependence. */
enum {
    MOST_STATEMENTS = 100
};

static const struct {
    const char *sign;
    pw_ir_value_kind kind;
} operators[] = {
    {"+", PW_IR_ADD},          {"-", PW_IR_SUBTRACT},       {"*", PW_IR_MULTIPLY},
    {"/", PW_IR_DIVIDE},       {"%", PW_IR_REMAINDER},      {"<<", PW_IR_SHIFT_LEFT},
    {">>", PW_IR_SHIFT_RIGHT}, {"<", PW_IR_LESS},           {"<=", PW_IR_LESS_EQUAL},
    {">", PW_IR_GREATER},      {">=", PW_IR_GREATER_EQUAL}, {"==", PW_IR_EQUAL},
    {"!=", PW_IR_NOT_EQUAL},   {"&&", PW_IR_AND},           {"||", PW_IR_OR},
};

/* PW_IR_CONSTANT for an operator that the IR lacks. */
static pw_ir_value_kind kind_of(const char *sign)
{
    for (size_t at = 0; at < PW_COUNT_OF(operators); at++)
        if (pw_equal(operators[at].sign, sign))
            return operators[at].kind;
    return PW_IR_CONSTANT;
}

bool pw_has_side_effects(const pw_c_node *node)
{
    for (int at = 0; at < node->count; at++)
        if (pw_has_side_effects(node->children[at]))
            return true;
    return node->kind == PW_C_ASSIGN || node->kind == PW_C_POSTFIX ||
           pw_c_is(node, PW_C_PREFIX, "++") || pw_c_is(node, PW_C_PREFIX, "--");
}

pw_operand pw_data_operand(const pw_ir_value *value)
{
    return (pw_operand){PW_OPERAND_DATA, .type = value->type, .value = value};
}

const pw_ir_value *pw_as_value(pw_lifter *lifter, const pw_c_node *node, pw_operand operand)
{
    int64_t constant;
    if (operand.kind == PW_OPERAND_DATA)
        return operand.value;
    if (operand.kind != PW_OPERAND_INDEX)
        pw_lift_refuse(lifter, node, "%s uses a pointer as a value", pw_lift_quote(lifter, node));
    if (operand.is_exact && pw_poly_is_constant(operand.poly, &constant))
        return pw_ir_value_integer(lifter->ir, operand.type, constant);
    /* The cast wraps around just as the original did. */
    return pw_ir_value_cast(lifter->ir, operand.type, pw_ir_value_index(lifter->ir, operand.poly));
}

static pw_operand convert_number(pw_lifter *lifter, const pw_c_node *node, pw_operand operand,
                                 pw_type type)
{
    if (operand.kind == PW_OPERAND_INDEX && !pw_types[type].is_real)
        return pw_convert_index(lifter, operand, type);
    return pw_data_operand(pw_ir_value_cast(lifter->ir, type, pw_as_value(lifter, node, operand)));
}

pw_operand pw_lift_convert(pw_lifter *lifter, const pw_c_node *node, pw_operand operand,
                           const pw_c_type *from, const pw_c_type *to)
{
    if (to->kind == PW_C_VOID)
        return (pw_operand){0};
    if (to->kind == PW_C_NUMBER)
        return convert_number(lifter, node, operand, to->number);
    if (to->element && operand.kind == PW_OPERAND_POINTER)
        return from == to ? operand : pw_convert_pointer(lifter, node, operand, from, to);
    if (to->element && operand.kind == PW_OPERAND_INDEX && !operand.poly->count)
        return (pw_operand){PW_OPERAND_POINTER, operand.poly};
    pw_lift_refuse(lifter, node, "%s is converted to %s, and BLAS takes float or double",
                   pw_lift_quote(lifter, node), to->spelling);
}

/* The part of `value` that is added to `own`, or NULL if it is not such a sum. */
static const pw_ir_value *added_part(pw_ir *ir, const pw_ir_value *value, const pw_ir_access *own)
{
    if (value->kind != PW_IR_ADD && value->kind != PW_IR_SUBTRACT)
        return NULL;
    for (int side = 0; side < (value->kind == PW_IR_ADD ? 2 : 1); side++) {
        const pw_ir_value *part = value->operands[side];
        const pw_ir_value *other = value->operands[!side];
        const pw_ir_value *read = part->kind == PW_IR_CAST ? part->operands[0] : part;
        if (read->kind == PW_IR_READ && pw_access_equal(read->access, own))
            return value->kind == PW_IR_ADD ? other : pw_ir_value_negate(ir, other);
        const pw_ir_value *rest = added_part(ir, part, own);
        if (rest)
            return pw_ir_value_binary(ir, value->kind, rest, other);
    }
    return NULL;
}

void pw_lift_emit(pw_lifter *lifter, const pw_c_node *node, const pw_ir_access *output,
                  const pw_ir_value *value)
{
    const pw_type_facts *type = &pw_types[output->tensor->type];
    if (!type->is_real && output->tensor->role == PW_TENSOR_ARGUMENT &&
        !lifter->options->allows_integers)
        pw_lift_refuse(lifter, node, "%s stores integers, and BLAS has only float and double",
                       pw_lift_quote(lifter, node));
    if (lifter->probing)
        return;
    if (++lifter->statement_count > MOST_STATEMENTS)
        pw_lift_refuse(lifter, NULL, "it has too many statements to analyse");
    pw_statement statement = {
        NULL, node->line, lifter->loop, lifter->guard_count, .output = *output, .value = value};
    memcpy(statement.guards, lifter->guards, sizeof statement.guards);
    const pw_ir_value *sum = value->kind == PW_IR_CAST ? value->operands[0] : value;
    const pw_ir_value *added = lifter->options->strict ? NULL : added_part(lifter->ir, sum, output);
    if (added && pw_types[sum->type].is_real == type->is_real &&
        pw_types[sum->type].bytes >= type->bytes) {
        statement.update = PW_UPDATE_SUM;
        statement.value = added;
    }
    pw_affine_append(lifter->affine, &statement);
}

static pw_operand combine(pw_lifter *lifter, const pw_c_node *node, const char *sign, pw_operand a,
                          pw_operand b)
{
    pw_ir_value_kind kind = kind_of(sign);
    bool adds = kind == PW_IR_ADD || kind == PW_IR_SUBTRACT;
    if (adds && a.kind == PW_OPERAND_POINTER && b.kind == PW_OPERAND_INDEX)
        return pw_lift_advance(lifter, a, b, kind == PW_IR_SUBTRACT);
    if (adds && a.kind == PW_OPERAND_INDEX && b.kind == PW_OPERAND_POINTER)
        return pw_lift_advance(lifter, b, a, false);
    if (adds && a.kind == PW_OPERAND_POINTER && b.kind == PW_OPERAND_POINTER)
        return pw_index_operand(pw_pointer_distance(lifter, node, a, b), PW_TYPE_INT64, true);
    if (adds && (a.kind == PW_OPERAND_POINTER || b.kind == PW_OPERAND_POINTER))
        pw_lift_refuse(
            lifter, node,
            "%s moves a pointer by an amount from the data; BLAS needs evenly spaced elements",
            pw_lift_quote(lifter, node));
    if (a.kind == PW_OPERAND_INDEX && b.kind == PW_OPERAND_INDEX && kind < PW_IR_LESS)
        return pw_combine_indices(lifter, node, sign, a, b);
    if (kind == PW_IR_CONSTANT)
        pw_lift_refuse(lifter, node, "%s applies %s to data, which is not linear algebra",
                       pw_lift_quote(lifter, node), sign);
    const pw_ir_value *left = pw_as_value(lifter, node, a);
    const pw_ir_value *right = pw_as_value(lifter, node, b);
    if (kind < PW_IR_AND)
        right = pw_ir_value_cast(lifter->ir, left->type, right);
    return pw_data_operand(pw_ir_value_binary(lifter->ir, kind, left, right));
}

/* The type in which C computes `a op= b`. */
static pw_type common_type(pw_type a, pw_type b, const char *sign)
{
    a = pw_types[a].bytes < 4 ? PW_TYPE_INT32 : a;
    b = pw_types[b].bytes < 4 ? PW_TYPE_INT32 : b;
    /* From int32 on, the types are listed in the order of C's conversions. */
    return *sign == '<' || *sign == '>' ? a : PW_MAX(a, b);
}

static pw_operand update(pw_lifter *lifter, const pw_c_node *node, const char *sign, pw_operand old,
                         pw_operand amount)
{
    if (old.kind == PW_OPERAND_POINTER)
        return combine(lifter, node, sign, old, amount);
    pw_type type = common_type(old.type, amount.type, sign);
    pw_operand wide = convert_number(lifter, node, old, type);
    pw_operand result =
        combine(lifter, node, sign, wide, convert_number(lifter, node, amount, type));
    return convert_number(lifter, node, result, old.type);
}

/* Assignments, increments and decrements. */
static pw_operand assign(pw_lifter *lifter, const pw_c_node *node)
{
    const pw_c_node *target = node->children[0];
    bool is_step = node->kind != PW_C_ASSIGN;
    const char *sign = is_step ? node->sign + 1 : node->sign;
    pw_operand result = is_step
                            ? pw_index_operand(pw_poly_constant(lifter->ir, 1), PW_TYPE_INT32, true)
                            : pw_lift_evaluate(lifter, node->children[1]);
    if (!*sign)
        result = pw_lift_convert(lifter, node, result, node->children[1]->type, target->type);
    bool is_variable = target->kind == PW_C_VARIABLE && !pw_lives_in_memory(target->variable);
    pw_ir_access place = {0};
    pw_operand old = {0};
    if (!is_variable) {
        place = pw_access_at(lifter, target, pw_address_of(lifter, target));
        old = pw_data_operand(pw_ir_value_read(lifter->ir, &place));
    } else if (*sign) {
        old = pw_read_variable(lifter, target, target->variable);
    }
    if (*sign)
        result = update(lifter, node, sign, old, result);
    if (is_variable)
        pw_write_variable(lifter, node, target->variable, result);
    else
        pw_lift_emit(lifter, node, &place, pw_as_value(lifter, node, result));
    if (is_variable && !lifter->bindings[target->variable->id].is_data)
        return node->kind == PW_C_POSTFIX ? old : result;
    /* Data is read back from where it went. Its old value is gone by then. */
    if (node->kind == PW_C_POSTFIX)
        return (pw_operand){0};
    if (node->parent->kind != PW_C_ASSIGN && node->parent->kind != PW_C_CAST)
        return (pw_operand){0};
    if (result.kind == PW_OPERAND_DATA && result.value->kind == PW_IR_CONSTANT)
        return result;
    return is_variable ? pw_read_variable(lifter, target, target->variable) : old;
}

static pw_operand evaluate_prefix(pw_lifter *lifter, const pw_c_node *node)
{
    pw_ir *ir = lifter->ir;
    const char *sign = node->sign;
    if (pw_equal(sign, "++") || pw_equal(sign, "--"))
        return assign(lifter, node);
    if (pw_equal(sign, "*"))
        return pw_lift_load(lifter, node);
    if (pw_equal(sign, "&"))
        return pw_address_of(lifter, node->children[0]);
    pw_operand operand = pw_lift_evaluate(lifter, node->children[0]);
    pw_operand zero = pw_index_operand(pw_poly_constant(ir, 0), operand.type, true);
    if (pw_equal(sign, "+") || pw_equal(sign, "__extension__"))
        return operand;
    if (pw_equal(sign, "~") && operand.kind == PW_OPERAND_INDEX)
        return pw_index_operand(pw_poly_plus(ir, pw_poly_times(ir, operand.poly, -1), -1),
                                operand.type, operand.is_exact && pw_types[operand.type].is_signed);
    if (pw_equal(sign, "-") && operand.kind == PW_OPERAND_INDEX)
        return pw_combine_indices(lifter, node, sign, zero, operand);
    const pw_ir_value *value = pw_as_value(lifter, node, operand);
    if (pw_equal(sign, "-"))
        return pw_data_operand(pw_ir_value_negate(ir, value));
    if (pw_equal(sign, "!"))
        return pw_data_operand(
            pw_ir_value_binary(ir, PW_IR_EQUAL, value, pw_ir_value_integer(ir, value->type, 0)));
    pw_lift_refuse(lifter, node, "%s applies %s to data, which is not linear algebra",
                   pw_lift_quote(lifter, node), sign);
}

static pw_operand evaluate_binary(pw_lifter *lifter, const pw_c_node *node)
{
    if (pw_equal(node->sign, ",")) {
        pw_lift_evaluate(lifter, node->children[0]);
        return pw_lift_evaluate(lifter, node->children[1]);
    }
    bool is_lazy = kind_of(node->sign) >= PW_IR_AND;
    if (is_lazy && pw_has_side_effects(node->children[1]))
        pw_lift_refuse(lifter, node, "%s assigns inside a condition", pw_lift_quote(lifter, node));
    pw_operand a = pw_lift_evaluate(lifter, node->children[0]);
    if (node->children[1]->is_stride)
        return combine(lifter, node, node->sign, a, pw_lift_stride(lifter, node->children[1], a));
    lifter->speculating += is_lazy;
    pw_operand b = pw_lift_evaluate(lifter, node->children[1]);
    lifter->speculating -= is_lazy;
    return combine(lifter, node, node->sign, a, b);
}

static pw_operand evaluate_call(pw_lifter *lifter, const pw_c_node *node)
{
    pw_ir *ir = lifter->ir;
    char *name = pw_arena_strdup(&ir->arena, node->name);
    bool is_real = node->type->kind == PW_C_NUMBER && pw_types[node->type->number].is_real;
    if (is_real && node->type->number == PW_TYPE_FLOAT && pw_ends_with(name, "f"))
        name[strlen(name) - 1] = '\0';
    if (ir->is_fortran && !pw_fortran_needs_intrinsic(name + (*name == 'f')))
        pw_lift_refuse(lifter, node, "it computes %s, which BLAS cannot; move that out of the loop",
                       pw_lift_quote(lifter, node));
    bool is_fma =
        (pw_equal(name, "fma") || pw_equal(name, "__builtin_fma")) && !lifter->options->strict;
    if (!is_real || !node->count || node->count != (is_fma ? 3 : pw_math_function_arity(name)))
        pw_lift_refuse(lifter, node,
                       "it calls %s, whose effects are unknown; move the call out of the loop",
                       node->name);
    const pw_ir_value *arguments[3] = {0};
    for (int at = 0; at < node->count; at++)
        arguments[at] = pw_ir_value_cast(
            ir, node->type->number,
            pw_as_value(lifter, node, pw_lift_evaluate(lifter, node->children[at])));
    if (is_fma)
        return pw_data_operand(pw_ir_value_binary(
            ir, PW_IR_ADD, pw_ir_value_binary(ir, PW_IR_MULTIPLY, arguments[0], arguments[1]),
            arguments[2]));
    return pw_data_operand(pw_ir_value_call(ir, name, arguments[0], arguments[1]));
}

static pw_operand evaluate_real(pw_lifter *lifter, const pw_c_node *node)
{
    if (node->type->kind != PW_C_NUMBER)
        pw_lift_refuse(lifter, node, "%s has the type %s, and BLAS takes float or double",
                       pw_lift_quote(lifter, node), node->type->spelling);
    pw_ir_value *value = PW_IR_NEW(lifter->ir, pw_ir_value);
    *value = *pw_ir_value_real(lifter->ir, node->type->number, node->real);
    if (!node->name || lifter->options->stands_alone)
        return pw_data_operand(value);
    if (node->real == 0 || node->real == 1)
        pw_program_require_text(lifter->program,
                                pw_ir_format(lifter->ir, "%s == %g", node->name, node->real));
    else
        value->spelling = node->name;
    return pw_data_operand(value);
}

static bool is_assertion(const pw_c_node *node)
{
    for (int at = 0; at < node->count; at++)
        if (is_assertion(node->children[at]))
            return true;
    return node->kind == PW_C_CALL && pw_equal(node->name, "__assert_fail");
}

pw_operand pw_lift_evaluate(pw_lifter *lifter, const pw_c_node *node)
{
    switch (node->kind) {
    case PW_C_INTEGER:
        return pw_lift_constant(lifter, node);
    case PW_C_REAL:
        return evaluate_real(lifter, node);
    case PW_C_VARIABLE:
        return pw_lives_in_memory(node->variable) ? pw_lift_load(lifter, node)
                                                  : pw_read_variable(lifter, node, node->variable);
    case PW_C_MEMBER:
    case PW_C_SUBSCRIPT:
        return pw_lift_load(lifter, node);
    case PW_C_PREFIX:
        return evaluate_prefix(lifter, node);
    case PW_C_POSTFIX:
    case PW_C_ASSIGN:
        return assign(lifter, node);
    case PW_C_BINARY:
        return evaluate_binary(lifter, node);
    case PW_C_CHOICE:
        return pw_lift_choice(lifter, node);
    case PW_C_CAST:
        return pw_lift_convert(lifter, node, pw_lift_evaluate(lifter, node->children[0]),
                               node->children[0]->type, node->type);
    case PW_C_CALL:
        return evaluate_call(lifter, node);
    case PW_C_EMPTY:
        return (pw_operand){0};
    default:
        if (node->is_section && !node->name)
            return pw_lift_evaluate(lifter, node->children[2]);
        if (is_assertion(node))
            pw_lift_refuse(lifter, node,
                           "it holds an assert; add -DNDEBUG, or assert before the loop");
        pw_lift_refuse(lifter, node, "it holds %s; move that out of the loop",
                       node->name ? node->name
                                  : "a `continue` that is not the whole body of an `if`");
    }
}
