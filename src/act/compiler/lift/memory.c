/* Pointers, arrays and members. Every access becomes a base that is fixed while the region runs,
 * plus an offset. */
#include <ctype.h>

#include "act/compiler/lift/lifter.h"
#include "base/text/strings.h"

/* The identifiers before any subscript or call: `m->data` gives m_data, and `v.data()` gives v. */
static const char *name_for(pw_lifter *lifter, const char *text)
{
    char *name = pw_arena_strdup(&lifter->ir->arena, text);
    const char *cast_end = pw_starts_with(text, "((") ? strstr(text, "*)") : strstr(text, "&>(");
    const char *self = strstr(text, "this->");
    size_t length = 0;
    for (const char *at = cast_end ? cast_end
                          : self   ? self + strlen("this->")
                                   : text;
         *at && *at != '[' && !(length && *at == '(') && !pw_starts_with(at, ".data()"); at++)
        if (pw_is_in_identifier(*at))
            name[length++] = *at;
        else if (length && name[length - 1] != '_')
            name[length++] = '_';
    while (length > 1 && name[length - 1] == '_' && !pw_ends_with(text, "_"))
        length--;
    name[length] = '\0';
    return length && !isdigit((unsigned char)*name) ? name : "data";
}

static pw_base *find_base(pw_lifter *lifter, const char *text, const pw_c_type *element)
{
    for (pw_base *base = lifter->bases; base; base = base->next)
        if (pw_equal(base->text, text) && !base->row_step)
            return base;
    pw_base *base = PW_IR_NEW(lifter->ir, pw_base);
    *base = (pw_base){lifter->bases, text, name_for(lifter, text), .level_count = 1,
                      .element = element};
    base->steps[0] = pw_poly_constant(lifter->ir, 1);
    lifter->bases = base;
    return base;
}

static bool is_steady(const pw_c_node *node)
{
    for (int at = 0; at < node->count; at++)
        if (!is_steady(node->children[at]))
            return false;
    if (node->kind == PW_C_VARIABLE)
        return !node->variable->is_assigned && node->type->kind == PW_C_NUMBER &&
               !node->type->is_volatile;
    bool is_arithmetic = node->kind == PW_C_BINARY && strchr("+-*", *node->sign);
    return (is_arithmetic || node->kind == PW_C_INTEGER || node->kind == PW_C_CAST) &&
           node->type->kind == PW_C_NUMBER && !pw_types[node->type->number].is_real;
}

/* The length of an array as it was written, which reads best. A condition confirms it by sizeof. */
static const pw_poly *array_length(pw_lifter *lifter, const pw_c_type *array,
                                   const pw_c_node *written, const char *row)
{
    if (written && is_steady(written))
        return pw_lift_evaluate(lifter, written).poly;
    if (array->count >= 0)
        return pw_poly_constant(lifter->ir, array->count);
    return pw_atom_of(lifter, pw_ir_format(lifter->ir, "(sizeof %s / sizeof %s[0])", row, row),
                      PW_TYPE_UINT64, NULL)
        .poly;
}

/* A size that may not exist goes into a variable, after the tests that protect it. */
static const pw_poly *fortran_extent(pw_lifter *lifter, const pw_base *base, int dimension)
{
    pw_ir *ir = lifter->ir;
    const pw_c_variable *array = base->variable;
    const char *wide = pw_ir_format(ir, "size(%s, %d, 8)", base->text, dimension);
    if (!array || !array->is_always_there || lifter->options->stands_alone)
        return pw_declared_integer(lifter, pw_ir_format(ir, "%s_size%d", base->name, dimension),
                                   wide)
            .poly;
    const char *text =
        array->has_small_rows ? pw_ir_format(ir, "size(%s, %d)", base->text, dimension) : wide;
    pw_program_protect(lifter->program);
    const pw_poly *extent =
        pw_atom_of(lifter, text, array->has_small_rows ? PW_TYPE_INT32 : PW_TYPE_INT64, NULL).poly;
    ((pw_symbol *)pw_poly_as_symbol(extent))->is_harmless = true;
    pw_program_require(lifter->program, pw_poly_plus(ir, extent, -1));
    return extent;
}

static void measure_rows(pw_lifter *lifter, const pw_c_node *node, pw_base *base,
                         const pw_c_type *type)
{
    pw_ir *ir = lifter->ir;
    const pw_c_type *arrays[PW_C_MAX_DIMENSIONS];
    const char *rows[PW_C_MAX_DIMENSIONS];
    const char *row = base->text;
    int count = 0;
    for (type = type->element; type->kind == PW_C_ARRAY; type = type->element) {
        if (count == PW_C_MAX_DIMENSIONS)
            pw_lift_refuse(lifter, node, "%s has too many dimensions", base->text);
        arrays[count] = type;
        rows[count++] = row = pw_ir_format(ir, "%s[0]", row);
    }
    if (count && type->kind != PW_C_NUMBER)
        pw_lift_refuse(
            lifter, node,
            "%s is an array of arrays of %s; copy the element that is needed into a variable first",
            base->text, type->spelling);
    const pw_c_variable *variable = base->variable;
    for (int at = 0; variable && variable->preconditions[at]; at++) {
        pw_program_protect(lifter->program);
        pw_program_require_text(lifter->program, variable->preconditions[at]);
    }
    base->element = type;
    base->level_count = count + 1;
    base->steps[count] = pw_poly_constant(ir, 1);
    for (int level = count - 1; level >= 0; level--) {
        if (ir->is_fortran) {
            base->steps[level] = pw_poly_multiply(ir, fortran_extent(lifter, base, count - level),
                                                  base->steps[level + 1]);
            continue;
        }
        bool is_written = variable && variable->dimension_count >= count;
        const pw_poly *length =
            array_length(lifter, arrays[level],
                         is_written ? variable->dimensions[count - 1 - level] : NULL, rows[level]);
        base->steps[level] = pw_poly_multiply(ir, length, base->steps[level + 1]);
        pw_program_require_text(lifter->program,
                                pw_ir_format(ir, "sizeof %s == sizeof(%s) * (unsigned long)%s",
                                             rows[level], pw_types[type->number].c_name,
                                             pw_operand_text(lifter, base->steps[level])));
    }
}

pw_operand pw_pointer_to(pw_lifter *lifter, const pw_c_node *node, const char *text,
                         const pw_c_variable *variable, const pw_c_type *type)
{
    pw_base *base = find_base(lifter, text, type->element);
    base->variable = variable;
    base->is_object = variable && type->kind == PW_C_ARRAY && !variable->may_overlap;
    measure_rows(lifter, node, base, type);
    if (type->is_volatile || base->element->is_volatile)
        pw_lift_refuse(lifter, node, "%s is volatile, so each access must happen as written", text);
    return (pw_operand){PW_OPERAND_POINTER, pw_poly_constant(lifter->ir, 0), .base = base};
}

pw_operand pw_lift_advance(pw_lifter *lifter, pw_operand pointer, pw_operand steps, bool backwards)
{
    pw_ir *ir = lifter->ir;
    /* Addresses wrap around as 64-bit integers do. */
    const pw_poly *count =
        pw_types[steps.type].bytes == 8 ? steps.poly : pw_lift_exact(lifter, steps);
    if (!pointer.base)
        pw_lift_refuse(lifter, NULL, "it adds to a null pointer");
    count = pw_poly_multiply(ir, count, pointer.base->steps[pointer.level]);
    pointer.poly = (backwards ? pw_poly_subtract : pw_poly_add)(ir, pointer.poly, count);
    return pointer;
}

const char *pw_pointer_text(pw_lifter *lifter, const pw_c_node *node, pw_operand pointer)
{
    pw_ir *ir = lifter->ir;
    if (pointer.kind != PW_OPERAND_POINTER || !pointer.base || pw_poly_index_degree(pointer.poly))
        pw_lift_refuse(
            lifter, node,
            "%s moves with the loop in a way that is not a plain array of numbers; keep each "
            "field in an array of its own",
            pw_lift_quote(lifter, node));
    const char *text = pointer.base->text;
    if (pointer.base->level_count > 1)
        text = pw_ir_format(ir, "((%s *)%s)", pw_types[pointer.base->element->number].c_name, text);
    return pointer.poly->count
               ? pw_ir_format(ir, "(%s + %s)", text, pw_operand_text(lifter, pointer.poly))
               : text;
}

const pw_poly *pw_pointer_distance(pw_lifter *lifter, const pw_c_node *node, pw_operand a,
                                   pw_operand b)
{
    pw_ir *ir = lifter->ir;
    if (!a.base || !b.base || a.level != a.base->level_count - 1 ||
        b.level != b.base->level_count - 1 || a.base->element->kind != PW_C_NUMBER ||
        b.base->element->kind != PW_C_NUMBER || a.base->element->number != b.base->element->number)
        pw_lift_refuse(lifter, node, "%s compares pointers that are not into one array of numbers",
                       pw_lift_quote(lifter, node));
    const pw_poly *distance = pw_poly_subtract(ir, a.poly, b.poly);
    if (a.base == b.base)
        return distance;
    a.poly = b.poly = pw_poly_constant(ir, 0);
    const char *text = pw_ir_format(ir, "(%s - %s)", pw_pointer_text(lifter, node, a),
                                    pw_pointer_text(lifter, node, b));
    return pw_poly_add(ir, distance, pw_atom_of(lifter, text, PW_TYPE_INT64, NULL).poly);
}

pw_operand pw_convert_pointer(pw_lifter *lifter, const pw_c_node *node, pw_operand pointer,
                              const pw_c_type *from, const pw_c_type *to)
{
    if (!pointer.base)
        return pointer;
    const pw_c_type *old = pointer.base->element;
    const pw_c_type *new = to->element;
    if (new->is_volatile)
        pw_lift_refuse(lifter, node, "%s is volatile, so each access must happen as written",
                       pw_lift_quote(lifter, node));
    if (new->kind == PW_C_NUMBER && old->kind == PW_C_NUMBER && old->number == new->number) {
        pointer.level = pointer.base->level_count - 1;
        return pointer;
    }
    if (from->element == new)
        return pointer;
    if (new->kind != PW_C_NUMBER)
        pw_lift_refuse(lifter, node,
                       "%s is cast to %s inside the loop; cast it once, before the loop",
                       pw_lift_quote(lifter, node), to->spelling);
    const char *text = pw_ir_format(lifter->ir, "((%s *)%s)", pw_types[new->number].c_name,
                                    pw_pointer_text(lifter, node, pointer));
    return pw_pointer_to(lifter, node, text, NULL, to);
}

/* Conditions may come to read through this pointer, so they must keep their order. */
static void protect(pw_lifter *lifter, const pw_base *base)
{
    if (lifter->probing)
        return;
    if (lifter->speculating && !lifter->ir->is_fortran && !base->is_object &&
        !pw_addressed_object(lifter->ir, base->text) && !pw_equal(base->text, "this"))
        pw_program_require_text(lifter->program, base->text);
    pw_program_protect(lifter->program);
}

/* C for the element that an invariant pointer points at. */
static const char *element_text(pw_lifter *lifter, const pw_c_node *node, pw_operand pointer)
{
    pw_operand start = pointer;
    pw_pointer_text(lifter, node, pointer);
    if (lifter->ir->is_fortran) {
        const pw_base *base = pointer.base;
        protect(lifter, base);
        pw_tensor array = {
            .address = base->text, .step_count = base->level_count, .steps = base->steps};
        return pw_fortran_element(lifter->ir, &array, pointer.poly);
    }
    start.poly = pw_poly_constant(lifter->ir, 0);
    const char *text = pw_pointer_text(lifter, node, start);
    protect(lifter, pointer.base);
    const char *object = pw_addressed_object(lifter->ir, text);
    if (object && !pointer.poly->count)
        return object;
    return pw_ir_format(lifter->ir, "%s[%s]", text, pw_poly_c(lifter->ir, pointer.poly));
}

static const char *member_text(pw_lifter *lifter, const pw_c_node *node);

static const char *record_text(pw_lifter *lifter, const pw_c_node *node)
{
    if (node->type->is_volatile)
        pw_lift_refuse(lifter, node, "%s is volatile, so each access must happen as written",
                       pw_lift_quote(lifter, node));
    if (node->kind == PW_C_MEMBER)
        return member_text(lifter, node);
    if (node->kind != PW_C_VARIABLE)
        return element_text(lifter, node, pw_address_of(lifter, node));
    if (lifter->bindings[node->variable->id].is_assigned)
        pw_lift_refuse(lifter, node, "the struct %s is assigned in the loop", node->variable->name);
    return pw_lift_spell(lifter, node, node->variable->name);
}

static const char *member_text(pw_lifter *lifter, const pw_c_node *node)
{
    const pw_c_node *outer = node->children[0];
    pw_lift_spell(lifter, node, node->name);
    if (node->is_computed && !lifter->probing)
        pw_program_protect(lifter->program);
    /* A member of an anonymous struct is named as if it were the outer one's. */
    while (outer->kind == PW_C_MEMBER && !outer->is_computed &&
           (!*outer->name || strchr(outer->name, '(')))
        outer = outer->children[0];
    if (outer->type->kind == PW_C_RECORD)
        return pw_c_member_text(lifter->ir, node, record_text(lifter, outer), false);
    pw_operand pointer = pw_lift_evaluate(lifter, outer);
    const char *text = pw_pointer_text(lifter, outer, pointer);
    protect(lifter, pointer.base);
    return pw_c_member_text(lifter->ir, node, text, true);
}

static pw_operand expect(pw_lifter *lifter, const pw_c_node *node, pw_operand_kind kind)
{
    pw_operand operand = pw_lift_evaluate(lifter, node);
    if (operand.kind == PW_OPERAND_DATA && kind == PW_OPERAND_INDEX)
        pw_lift_refuse(lifter, node,
                       "the subscript %s is read from memory or computed from data; BLAS needs "
                       "evenly spaced elements",
                       pw_lift_quote(lifter, node));
    if (operand.kind != kind || (kind == PW_OPERAND_POINTER && !operand.base))
        pw_lift_refuse(lifter, node, "cannot tell where %s points", pw_lift_quote(lifter, node));
    return operand;
}

pw_operand pw_address_of(pw_lifter *lifter, const pw_c_node *node)
{
    if (node->type->is_volatile)
        pw_lift_refuse(lifter, node, "%s is volatile, so each access must happen as written",
                       pw_lift_quote(lifter, node));
    if (pw_c_is(node, PW_C_PREFIX, "*"))
        return expect(lifter, node->children[0], PW_OPERAND_POINTER);
    if (node->kind == PW_C_SUBSCRIPT) {
        pw_operand pointer = expect(lifter, node->children[0], PW_OPERAND_POINTER);
        return pw_lift_advance(lifter, pointer, expect(lifter, node->children[1], PW_OPERAND_INDEX),
                               false);
    }
    bool is_variable = node->kind == PW_C_VARIABLE;
    bool is_real = node->type->kind == PW_C_NUMBER && pw_types[node->type->number].is_real;
    if ((!is_variable && node->kind != PW_C_MEMBER) ||
        (!is_real && node->type->kind != PW_C_RECORD) ||
        (is_variable && pw_c_region_contains(lifter->region, node->variable->declaration)))
        pw_lift_refuse(
            lifter, node,
            "%s is assigned or has its address taken inside the loop; use a plain local variable",
            pw_lift_quote(lifter, node));
    const char *text = !is_variable ? member_text(lifter, node)
                       : is_real    ? pw_lift_spell(lifter, node, node->variable->name)
                                    : record_text(lifter, node);
    pw_base *base = find_base(lifter, pw_ir_format(lifter->ir, "(&%s)", text), node->type);
    base->is_object = is_variable && !node->variable->may_overlap;
    return (pw_operand){PW_OPERAND_POINTER, pw_poly_constant(lifter->ir, 0), .base = base};
}

static void add_tensor(pw_lifter *lifter, pw_base *base)
{
    pw_ir *ir = lifter->ir;
    const pw_poly *extent = pw_poly_constant(ir, 1);
    const char *name = base->name;
    for (const pw_tensor *other = lifter->program->tensors; other; other = other->next)
        name = pw_equal(other->name, name) ? pw_program_unused_name(lifter->program, name) : name;
    pw_tensor *tensor = base->tensor = pw_program_add_tensor(
        lifter->program, name, PW_TENSOR_ARGUMENT, base->element->number, 1, &extent);
    tensor->address = base->text;
    tensor->is_flattened = base->level_count > 1;
    tensor->is_object = base->is_object;
    tensor->row_step = base->row_step;
    tensor->step_count = base->level_count;
    tensor->steps = base->steps;
    const pw_c_variable *variable = base->variable;
    bool is_inside = variable && pw_c_region_contains(lifter->region, variable->declaration);
    tensor->is_scratch = is_inside || (variable && pw_c_is_scratch(lifter->region, variable));
    if (!tensor->is_scratch)
        return;
    pw_affine_note *note = PW_IR_NEW(ir, pw_affine_note);
    *note = (pw_affine_note){lifter->affine->notes, tensor,
                             pw_c_starts_as_zeros(lifter->region, variable), is_inside};
    lifter->affine->notes = note;
}

pw_ir_access pw_access_at(pw_lifter *lifter, const pw_c_node *node, pw_operand pointer)
{
    pw_base *base = pointer.base;
    if (base->element->kind != PW_C_NUMBER)
        pw_lift_refuse(lifter, node, "%s has the type %s, and BLAS takes float or double",
                       pw_lift_quote(lifter, node), base->element->spelling);
    if (lifter->probing) {
        pw_tensor *unused = PW_IR_NEW(lifter->ir, pw_tensor);
        *unused = (pw_tensor){.type = base->element->number, .rank = 1};
        return (pw_ir_access){unused, {pointer.poly}};
    }
    if (pw_poly_index_degree(pointer.poly) > 1)
        pw_lift_refuse(lifter, node, "the address of %s is not affine in the loop counters",
                       pw_lift_quote(lifter, node));
    if (!base->tensor)
        add_tensor(lifter, base);
    return (pw_ir_access){base->tensor, {pointer.poly}};
}

/* The pointer to one row of a table. The table holds that pointer, or a record that `node` is a
 * member of, as in a vector of vectors. */
static const char *row_text(pw_lifter *lifter, const pw_c_node *node, const char *rows,
                            const pw_poly *row)
{
    const char *text = pw_ir_format(lifter->ir, "%s[%s]", rows, pw_poly_c(lifter->ir, row));
    return node->kind == PW_C_MEMBER ? pw_c_member_text(lifter->ir, node, text, false) : text;
}

/* A table of row pointers is a matrix if its rows turn out to be evenly spaced. */
static pw_operand load_row(pw_lifter *lifter, const pw_c_node *node, pw_operand table)
{
    pw_ir *ir = lifter->ir;
    pw_program *program = lifter->program;
    const pw_c_type *element = node->type->element;
    if (element->kind != PW_C_NUMBER || element->is_volatile || lifter->speculating)
        pw_lift_refuse(lifter, node,
                       "%s comes from a table of pointers; keep the data in one array",
                       pw_lift_quote(lifter, node));
    if (lifter->probing)
        return pw_pointer_to(lifter, node, pw_ir_format(ir, "row%d", lifter->clock++), NULL,
                             node->type);
    const char *rows = table.base->text;
    const pw_poly *first = pw_loop_extreme(program, lifter->loop, table.poly, false);
    const pw_poly *span =
        pw_poly_subtract(ir, pw_loop_extreme(program, lifter->loop, table.poly, true), first);
    const char *key = row_text(lifter, node, rows, pw_poly_constant(ir, 0));
    pw_base *base = lifter->bases;
    while (base && !(base->row_step && pw_equal(base->table, key)))
        base = base->next;
    const char *size = pw_ir_format(ir, "(long)sizeof(%s)", pw_types[element->number].c_name);
    if (!base) {
        pw_program_require(program, pw_poly_plus(ir, span, -1));
        pw_program_protect(program);
        base = PW_IR_NEW(ir, pw_base);
        *base = (pw_base){lifter->bases,
                          row_text(lifter, node, rows, first),
                          table.base->name,
                          .level_count = 1,
                          .steps = {pw_poly_constant(ir, 1)},
                          .element = element,
                          .table = key,
                          .first_row = first};
        lifter->bases = base;
        const char *name = pw_program_unused_name(program, pw_ir_format(ir, "%s_step", base->name));
        const char *text = pw_ir_format(
            ir, "(%s = (long)((unsigned long)%s - (unsigned long)%s) / %s) > 0", name,
            row_text(lifter, node, rows, pw_poly_plus(ir, first, 1)), base->text, size);
        pw_program_require_text(program, text)->declares = name;
        base->row_step = pw_atom_of(lifter, name, PW_TYPE_INT64, NULL).poly;
    }
    pw_op *scan = pw_op_create(ir, node->line);
    const pw_symbol *counter = pw_symbol_create(ir, pw_ir_unused_name(ir, "row"), true);
    pw_op_add_index(ir, scan, counter, pw_poly_plus(ir, span, 1));
    const pw_poly *row = pw_poly_add(ir, first, pw_poly_symbol(ir, counter));
    const pw_poly *offset =
        pw_poly_multiply(ir, pw_poly_subtract(ir, row, base->first_row), base->row_step);
    pw_program_require_scan(program, scan,
                            pw_ir_format(ir,
                                         "(long)((unsigned long)%s - (unsigned long)%s) == %s * %s",
                                         row_text(lifter, node, rows, row), base->text,
                                         pw_operand_text(lifter, offset), size));
    offset =
        pw_poly_multiply(ir, pw_poly_subtract(ir, table.poly, base->first_row), base->row_step);
    return (pw_operand){PW_OPERAND_POINTER, offset, .base = base};
}

void pw_note_fixed_object(pw_lifter *lifter, const pw_c_type *type, const char *text)
{
    if (type->kind == PW_C_ARRAY || lifter->probing)
        return;
    pw_fixed_object *object = PW_IR_NEW(lifter->ir, pw_fixed_object);
    *object = (pw_fixed_object){lifter->program->fixed_objects, text};
    lifter->program->fixed_objects = object;
}

/* An integer or a pointer that lies in memory which the region does not change. */
static pw_operand load_invariant(pw_lifter *lifter, const pw_c_node *node, const char *text)
{
    pw_note_fixed_object(lifter, node->type, text);
    if (node->type->element)
        return pw_pointer_to(lifter, node, text, NULL, node->type);
    if (node->type->is_volatile ||
        (node->type->kind != PW_C_NUMBER && node->type->kind != PW_C_BOOLEAN))
        pw_lift_refuse(lifter, node, "%s has the type %s, and BLAS takes float or double",
                       pw_lift_quote(lifter, node), node->type->spelling);
    return pw_atom_of(lifter, text,
                      node->type->kind == PW_C_BOOLEAN ? PW_TYPE_UINT8 : node->type->number, NULL);
}

/* The record of a member that is a container's pointer, if another iteration has another. */
static bool finds_moving_record(pw_lifter *lifter, const pw_c_node *member, pw_operand *record)
{
    const pw_c_node *holder = member->children[0];
    if (!member->is_computed || member->type->kind != PW_C_POINTER)
        return false;
    if (holder->type->kind == PW_C_POINTER)
        *record = expect(lifter, holder, PW_OPERAND_POINTER);
    else if (holder->kind == PW_C_SUBSCRIPT)
        *record = pw_address_of(lifter, holder);
    else
        return false;
    return pw_poly_index_degree(record->poly) > 0;
}

pw_operand pw_declared_integer(pw_lifter *lifter, const char *stem, const char *value)
{
    pw_ir *ir = lifter->ir;
    const pw_declared *known = lifter->declared;
    int count = 0;
    for (; known && !pw_equal(known->value, value); known = known->next)
        count += pw_equal(known->stem, stem);
    if (!known) {
        const char *name =
            pw_ir_unused_name(ir, count ? pw_ir_format(ir, "%s%d", stem, count + 1) : stem);
        pw_declared new = {lifter->declared, stem, value, name};
        known = lifter->declared = pw_arena_copy(&ir->arena, &new, sizeof new);
    }
    pw_program_protect(lifter->program);
    pw_ir_condition *test = pw_program_require_text(
        lifter->program, ir->is_fortran ? pw_ir_format(ir, "%s > 0", known->name)
                                        : pw_ir_format(ir, "(%s = %s) > 0", known->name, value));
    test->declares = known->name;
    test->value = value;
    pw_program *program = lifter->program;
    lifter->program = pw_program_create(ir, "");
    pw_operand result = pw_atom_of(lifter, known->name, PW_TYPE_INT64, NULL);
    lifter->program = program;
    pw_program_require(program, pw_poly_subtract(ir, pw_poly_constant(ir, INT32_MAX), result.poly));
    return result;
}

pw_operand pw_lift_stride(pw_lifter *lifter, const pw_c_node *stride, pw_operand row)
{
    pw_ir *ir = lifter->ir;
    if (row.kind != PW_OPERAND_INDEX || !row.poly->count)
        return pw_index_operand(pw_poly_constant(ir, 1), PW_TYPE_INT64, true);
    if (!lifter->probing)
        pw_program_require(
            lifter->program,
            pw_poly_plus(ir, pw_loop_extreme(lifter->program, lifter->loop, row.poly, true), -1));
    const char *text = member_text(lifter, stride);
    return pw_declared_integer(lifter, pw_ir_format(ir, "%s_stride", name_for(lifter, text)),
                               pw_ir_format(ir, "%.*s", (int)strlen(text) - 2, text + 1));
}

pw_operand pw_lift_load(pw_lifter *lifter, const pw_c_node *node)
{
    const pw_c_type *type = node->type;
    bool is_real = type->kind == PW_C_NUMBER && pw_types[type->number].is_real;
    pw_operand record;
    if (node->kind == PW_C_MEMBER && !pw_has_side_effects(node) &&
        finds_moving_record(lifter, node, &record))
        return load_row(lifter, node, record);
    if (node->kind == PW_C_MEMBER && !is_real)
        return load_invariant(lifter, node, member_text(lifter, node));
    pw_operand pointer = pw_address_of(lifter, node);
    if (type->kind == PW_C_ARRAY && pointer.level + 1 < pointer.base->level_count) {
        pointer.level++;
        return pointer;
    }
    bool moves = pw_poly_index_degree(pointer.poly) > 0;
    if (type->kind == PW_C_POINTER && moves)
        return load_row(lifter, node, pointer);
    bool is_number = type->kind == PW_C_NUMBER;
    if (!is_real && !moves && !(is_number && lifter->options->allows_integers)) {
        if (lifter->speculating && pointer.poly->count && !pw_poly_is_constant(pointer.poly, NULL))
            pw_lift_refuse(
                lifter, node,
                "%s is read only under a condition; read it into a variable before the loop",
                pw_lift_quote(lifter, node));
        lifter->reads_bare_memory = true;
        return load_invariant(lifter, node, element_text(lifter, node, pointer));
    }
    lifter->reads_bare_memory |= !is_real;
    pw_ir_access access = pw_access_at(lifter, node, pointer);
    return pw_data_operand(pw_ir_value_read(lifter->ir, &access));
}
