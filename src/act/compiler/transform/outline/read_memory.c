/* Finds the storage and the subscripts that an expression names. */
#include <math.h>

#include "act/compiler/transform/outline/reader.h"
#include "base/text/strings.h"

enum {
    MOST_REFERENCES = 400,
    LONG_SECTION = 500,
};

bool pw_is_lvalue(const pw_c_node *node)
{
    return node->kind == PW_C_VARIABLE || node->kind == PW_C_SUBSCRIPT ||
           node->kind == PW_C_MEMBER || pw_c_is(node, PW_C_PREFIX, "*");
}

static pw_storage *add_storage(pw_outline_reader *reader, pw_storage wanted)
{
    pw_storage *storage = reader->outline->storages;
    for (; storage; storage = storage->next)
        if (storage->variable == wanted.variable && storage->is_pointee == wanted.is_pointee &&
            pw_equal(storage->text, wanted.text))
            return storage;
    wanted.next = reader->outline->storages;
    reader->outline->storages = pw_arena_copy(&reader->ir->arena, &wanted, sizeof wanted);
    return reader->outline->storages;
}

pw_storage *pw_storage_of_variable(pw_outline_reader *reader, const pw_c_variable *variable)
{
    const pw_storage *owner =
        variable->record ? add_storage(reader, (pw_storage){.text = variable->record}) : NULL;
    return add_storage(reader, (pw_storage){.text = variable->name,
                                            .variable = variable,
                                            .object = variable,
                                            .owner = owner,
                                            .is_alias = variable->is_alias,
                                            .is_target = variable->is_address_taken,
                                            .is_register = pw_is_register(variable)});
}

static void add_subscript(pw_outline_reader *reader, const pw_c_node *node, pw_element *element,
                          const char *member)
{
    if (element->rank == PW_MOST_SUBSCRIPTS)
        pw_refuse_outline(reader, node, PW_TOO_COSTLY);
    element->row_length = 0;
    element->members[element->rank] = member;
    element->subscripts[element->rank++] = member ? NULL : pw_poly_constant(reader->ir, 0);
}

static pw_element pointee(pw_outline_reader *reader, const pw_c_node *node, pw_storage storage)
{
    storage.is_pointee = true;
    pw_element element = {add_storage(reader, storage)};
    add_subscript(reader, node, &element, NULL);
    return element;
}

static pw_element unknown_pointee(pw_outline_reader *reader, const pw_c_node *node)
{
    const char *text = pw_ir_format(reader->ir, "what %s points to", pw_c_text(reader->ir, node));
    pw_element element = pointee(reader, node, (pw_storage){.text = text, .is_unknown = true});
    element.subscripts[0] = NULL;
    return element;
}

static void advance(pw_outline_reader *reader, pw_element *element, const pw_c_node *steps,
                    int sign)
{
    const pw_poly **last = &element->subscripts[element->rank - 1];
    const pw_poly *poly = pw_read_index(reader, steps);
    if (!poly && pw_c_contains(reader->around, steps))
        pw_read_value(reader, steps);
    *last = poly && *last ? pw_poly_add(reader->ir, *last, pw_poly_times(reader->ir, poly, sign))
                          : NULL;
}

/* A section may be any part of its dimension, and costs an operation for each element. */
static void take_section(pw_outline_reader *reader, pw_element *element, const pw_c_node *section)
{
    pw_ir *ir = reader->ir;
    const pw_poly *parts[3] = {[2] = pw_poly_constant(ir, 1)};
    for (int at = 0; at < (section->name ? 3 : 2); at++)
        if (!(parts[at] = pw_read_index(reader, section->children[at])))
            pw_read_value(reader, section->children[at]);
    bool is_known = parts[0] && parts[1] && parts[2];
    element->has_sections = true;
    element->subscripts[element->rank - 1] = NULL;
    if (is_known)
        element->members[element->rank - 1] =
            pw_ir_format(ir, "%s, %s, %s", pw_poly_c(ir, parts[0]), pw_poly_c(ir, parts[1]),
                         pw_poly_c(ir, parts[2]));
    double span = is_known ? pw_typical_value(reader->outline,
                                              pw_poly_subtract(ir, parts[1], parts[0]), &is_known)
                           : 0;
    reader->statement->operations += is_known ? (int)fmin(fabs(span), LONG_SECTION) : LONG_SECTION;
}

static pw_element read_pointer_variable(pw_outline_reader *reader, const pw_c_node *node)
{
    const pw_c_variable *variable = node->variable;
    if (reader->assignments[variable->id]) {
        const pw_c_node *value = pw_definition_of(reader, node);
        return value ? pw_read_pointer(reader, value) : unknown_pointee(reader, node);
    }
    pw_storage storage = {.text = variable->name, .variable = variable};
    if (!pw_is_register(variable)) {
        pw_fix_element(reader, node);
    } else if (!variable->declaration && !variable->is_assigned &&
               !reader->region->function->may_hide_code) {
        storage.is_parameter = true;
        storage.is_exclusive = strstr(variable->type->spelling, "restrict") &&
                               !strstr(variable->type->element->spelling, "restrict");
    }
    return pointee(reader, node, storage);
}

/* What a pointer from a table points to. `fixed` is its text, if the loops do not change that. */
static pw_element read_row(pw_outline_reader *reader, const pw_c_node *node, pw_storage table,
                           const pw_poly *row, const char *fixed)
{
    if (fixed)
        return pointee(reader, node, (pw_storage){.text = fixed, .table = table.text, .row = row});
    if (!table.text || !row || strstr(strstr(table.text, PW_ANY_ROW) + 1, PW_ANY_ROW))
        return unknown_pointee(reader, node);
    table.is_table = true;
    pw_element element = pointee(reader, node, table);
    element.subscripts[0] = row;
    add_subscript(reader, node, &element, NULL);
    return element;
}

/* The last subscript of a pointer's place, if those before it stay the same; otherwise -1. */
static int row_level(const pw_outline_reader *reader, const pw_element *pointer)
{
    int level = pointer->rank - 1;
    while (level >= 0 && pointer->members[level])
        level--;
    if (reader->ir->is_fortran || pointer->storage->is_table || pw_element_varies(pointer, NULL))
        return -1;
    for (int at = 0; at < level; at++)
        if (!pointer->members[at] &&
            pw_uses_counters(pw_current_loop(reader), pointer->subscripts[at]))
            return -1;
    return level;
}

static pw_element read_loaded_pointer(pw_outline_reader *reader, const pw_c_node *node)
{
    const char *fixed = pw_fix_element(reader, node);
    if (!fixed) {
        pw_element place = pw_read_element(reader, node);
        pw_add_reference(reader, node, &place, false);
    }
    pw_reference *load = pw_array_last(&reader->outline->references);
    int level = row_level(reader, &load->element);
    if (level < 0)
        return read_row(reader, node, (pw_storage){0}, NULL, fixed);
    load->is_fixed = true;
    pw_storage table = {.text = pw_element_text(reader->outline, &load->element, level),
                        .holder = level ? NULL : load->element.storage,
                        .owns_rows = node->owns_elements};
    return read_row(reader, node, table, load->element.subscripts[level], fixed);
}

static pw_element read_private_row(pw_outline_reader *reader, const pw_c_node *node)
{
    pw_element accessor = pw_read_element(reader, node->children[0]);
    const pw_poly *row = pw_read_index(reader, node->children[1]);
    if (!row || accessor.rank)
        pw_refuse_outline(reader, node, "it is not known which row `%.60s` is in",
                          pw_c_text(reader->ir, node));
    const char *table = accessor.storage->text;
    const char *fixed = pw_row_text(reader->ir, table, pw_wide_text(reader->outline, row));
    if (pw_uses_counters(pw_current_loop(reader), row) || !pw_take_risk(reader, fixed))
        fixed = NULL;
    return read_row(reader, node, (pw_storage){.text = table}, row, fixed);
}

pw_element pw_read_pointer(pw_outline_reader *reader, const pw_c_node *node)
{
    if (--reader->steps_left < 0)
        pw_refuse_outline(reader, node, PW_TOO_COSTLY);
    if (node->type->kind == PW_C_ARRAY) {
        pw_element element = pw_read_element(reader, node);
        add_subscript(reader, node, &element, NULL);
        /* A flexible member lies wholly beyond its structure. */
        bool is_flexible = node->kind == PW_C_MEMBER && node->type->count < 1;
        element.row_length = is_flexible ? 1 : node->type->count;
        return element;
    }
    if (node->type->kind != PW_C_POINTER || node->type->is_volatile)
        pw_refuse_outline(reader, node, "`%.60s` is no plain pointer", pw_c_text(reader->ir, node));
    if (node->kind == PW_C_VARIABLE)
        return read_pointer_variable(reader, node);
    if (pw_is_lvalue(node))
        return read_loaded_pointer(reader, node);
    if (node->kind == PW_C_ROW)
        return read_private_row(reader, node);
    if (pw_c_is(node, PW_C_PREFIX, "&") && node->children[0]->kind == PW_C_SUBSCRIPT)
        return pw_read_element(reader, node->children[0]);
    if (!pw_c_is(node, PW_C_BINARY, "+") && !pw_c_is(node, PW_C_BINARY, "-"))
        pw_refuse_outline(reader, node, "it is not known where `%.60s` points",
                          pw_c_text(reader->ir, node));
    int side = node->children[0]->type->element ? 0 : 1;
    pw_element element = pw_read_pointer(reader, node->children[side]);
    advance(reader, &element, node->children[!side], *node->sign == '+' ? 1 : -1);
    return element;
}

/* A member of one fixed structure is a storage by itself, as it may run past the structure's end.
 */
static pw_element read_member(pw_outline_reader *reader, const pw_c_node *node)
{
    const pw_c_node *holder = node->children[0];
    if (node->shares_storage)
        pw_refuse_outline(reader, node, "%s shares its bytes with other members", node->name);
    bool is_arrow = holder->type->kind != PW_C_RECORD;
    pw_element element =
        is_arrow ? pw_read_pointer(reader, holder) : pw_read_element(reader, holder);
    pw_storage *owner = element.storage;
    bool is_first =
        element.rank == 1 && element.subscripts[0] && pw_poly_is(element.subscripts[0], 0);
    if (element.rank && !(is_first && is_arrow && owner->is_pointee)) {
        add_subscript(reader, node, &element, node->name);
        return element;
    }
    const char *text =
        *node->name ? pw_c_member_text(reader->ir, node, owner->text, element.rank > 0) : NULL;
    if (!text)
        pw_refuse_outline(reader, node, "it uses a member that has no name");
    return (pw_element){add_storage(reader, (pw_storage){.text = text,
                                                         .object = owner->object,
                                                         .owner = owner,
                                                         .is_computed = node->is_computed})};
}

pw_element pw_read_element(pw_outline_reader *reader, const pw_c_node *lvalue)
{
    if (lvalue->kind == PW_C_OTHER && lvalue->name)
        pw_refuse_outline(reader, lvalue, "it holds %s", lvalue->name);
    if (lvalue->type->is_volatile || !pw_is_lvalue(lvalue))
        pw_refuse_outline(reader, lvalue, "`%.60s` is volatile, or is no plain variable or element",
                          pw_c_text(reader->ir, lvalue));
    if (lvalue->kind == PW_C_VARIABLE)
        return (pw_element){pw_storage_of_variable(reader, lvalue->variable)};
    if (lvalue->kind == PW_C_MEMBER)
        return read_member(reader, lvalue);
    pw_element element = pw_read_pointer(reader, lvalue->children[0]);
    if (lvalue->kind == PW_C_SUBSCRIPT && lvalue->children[1]->is_section)
        take_section(reader, &element, lvalue->children[1]);
    else if (lvalue->kind == PW_C_SUBSCRIPT)
        advance(reader, &element, lvalue->children[1], 1);
    return element;
}

pw_reference *pw_add_reference(pw_outline_reader *reader, const pw_c_node *node,
                               const pw_element *element, bool is_write)
{
    if (reader->outline->references.count == MOST_REFERENCES)
        pw_refuse_outline(reader, node, PW_TOO_COSTLY);
    if (is_write && pw_element_varies(element, NULL))
        pw_refuse_outline(reader, node, "it is not known where `%.60s` lies",
                          pw_c_text(reader->ir, node));
    const pw_c_type *type = node->variable ? node->variable->type : node->type;
    pw_reference *reference = PW_IR_NEW(reader->ir, pw_reference);
    *reference = (pw_reference){
        *element,
        *element,
        pw_current_loop(reader),
        reader->statement,
        node->number,
        type->kind == PW_C_NUMBER ? type->number : PW_TYPE_UINT8,
        pw_type_name_of(node),
        type->kind == PW_C_POINTER,
        is_write,
        reader->conditions > 0 || element->has_sections,
        reader->fixing > 0,
        reader->reductions[node->number - reader->region->statements[0]->number],
        .text = pw_own_text(reader, node),
    };
    pw_array_push(&reader->outline->references, reference);
    return reference;
}

/* NULL if the element changes from one iteration to the next. */
static const char *invariant_text(pw_outline_reader *reader, const pw_element *element)
{
    for (int at = 0; at < element->rank; at++) {
        const pw_poly *subscript = element->subscripts[at];
        if (element->members[at])
            continue;
        bool is_object = !at && subscript && pw_poly_is(subscript, 0) &&
                         pw_addressed_object(reader->ir, element->storage->text);
        if (!subscript || pw_uses_counters(pw_current_loop(reader), subscript) ||
            (reader->ir->is_fortran && !is_object)) /* whose subscripts are written otherwise */
            return NULL;
    }
    return pw_element_text(reader->outline, element, -1);
}

/* Where one member of a structure is certainly read, the others can be. */
static const char *whole_structure(pw_outline_reader *reader, const pw_element *element)
{
    const pw_storage *storage = element->storage;
    while (storage->owner)
        storage = storage->owner;
    return pw_ir_format(reader->ir, "%s->", storage->text);
}

const char *pw_fix_element(pw_outline_reader *reader, const pw_c_node *lvalue)
{
    pw_outline *outline = reader->outline;
    size_t references = outline->references.count;
    size_t terms = outline->terms.count;
    pw_element element = pw_read_element(reader, lvalue);
    const char *text = invariant_text(reader, &element);
    const pw_storage *storage = element.storage;
    bool is_safe = storage->object && !element.rank && !(storage->is_alias && storage->owner);
    bool is_member = !element.rank && !storage->is_alias;
    if (text && !is_safe &&
        !pw_take_risk(reader, is_member ? whole_structure(reader, &element) : text))
        text = NULL;
    if (text) {
        pw_add_reference(reader, lvalue, &element, false)->is_fixed = true;
    } else { /* The caller reads it again, as data. */
        outline->references.count = references;
        outline->terms.count = terms;
    }
    return text;
}
