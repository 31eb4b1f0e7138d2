/* Reads the headers of loops: those of the region, and those around it. */
#include "act/compiler/transform/outline/reader.h"
#include "base/text/strings.h"

enum {
    MOST_LEAD = 8
};

static bool names(const pw_c_node *node, const pw_c_variable *variable)
{
    while (node->kind == PW_C_CAST && node->is_implicit)
        node = node->children[0];
    return node->kind == PW_C_VARIABLE && node->variable == variable;
}

static bool is_one(const pw_c_node *node)
{
    node = pw_c_without_casts(node);
    return node->kind == PW_C_INTEGER && node->integer == 1 && !node->name;
}

/* 1 or -1; 0 for any other step. */
static int direction_of(const pw_c_node *step, const pw_c_variable *variable)
{
    if (pw_c_assigned_variable(step) != variable || step->kind == PW_C_DECLARE)
        return 0;
    if (pw_c_is(step, PW_C_ASSIGN, "")) {
        step = step->children[1];
        if (step->kind != PW_C_BINARY || !names(step->children[0], variable))
            return 0;
    }
    if (step->count == 2 && !is_one(step->children[1]))
        return 0;
    return (*step->sign == '+') - (*step->sign == '-');
}

static bool is_assigned_in(const pw_c_function *function, const pw_c_node *node,
                           const pw_c_variable *variable)
{
    for (int at = node->number; at <= node->last_number; at++)
        if (pw_c_assigned_variable(function->nodes[at]) == variable)
            return true;
    return false;
}

static bool presets_real(const pw_c_node *node)
{
    if (!pw_c_is(node, PW_C_ASSIGN, "") || !pw_c_assigned_variable(node) ||
        node->type->kind != PW_C_NUMBER || pw_is_integer_node(node))
        return false;
    pw_c_kind value = pw_c_without_casts(node->children[1])->kind;
    return value == PW_C_REAL || value == PW_C_INTEGER;
}

const pw_c_node *pw_counter_start(const pw_c_node *loop, const pw_c_node **preset)
{
    const pw_c_node *start = pw_c_without_braces(loop->children[0]);
    *preset = NULL;
    if (!pw_c_is(start, PW_C_BINARY, ","))
        return start;
    int side = presets_real(start->children[1]);
    if (!presets_real(start->children[side]))
        return start;
    *preset = start->children[side];
    return start->children[!side];
}

bool pw_match_header(const pw_c_function *function, const pw_c_node *loop, pw_loop_header *header)
{
    const pw_c_node *preset;
    const pw_c_node *start = pw_counter_start(loop, &preset);
    const pw_c_node *test = loop->children[1];
    const pw_c_variable *variable = pw_c_assigned_variable(start);
    bool declares = start->kind == PW_C_DECLARE;
    if (!variable || !(declares ? start->count == 1 : pw_c_is(start, PW_C_ASSIGN, "")) ||
        !pw_is_register(variable) || variable->type->kind != PW_C_NUMBER ||
        variable->type->is_volatile || pw_types[variable->type->number].is_real ||
        pw_types[variable->type->number].bytes < 4)
        return false;
    int direction = direction_of(loop->children[2], variable);
    if (!direction || test->kind != PW_C_BINARY || !names(test->children[0], variable) ||
        !pw_is_integer_node(test->children[0]) ||
        is_assigned_in(function, loop->children[3], variable))
        return false;
    *header = (pw_loop_header){variable,
                               test->children[0],
                               start->children[!declares],
                               test->children[1],
                               direction < 0,
                               pw_equal(test->sign, direction < 0 ? ">=" : "<="),
                               declares,
                               preset};
    return header->includes_limit || pw_equal(test->sign, direction < 0 ? ">" : "<");
}

static void set_bounds(pw_ir *ir, const pw_loop_header *header, const pw_poly *first,
                       const pw_poly *limit, pw_counted_loop *loop)
{
    loop->descending = header->descending;
    loop->includes_limit = header->includes_limit;
    loop->lower = header->descending ? pw_poly_plus(ir, limit, !header->includes_limit) : first;
    loop->upper = header->descending ? pw_poly_plus(ir, first, 1)
                                     : pw_poly_plus(ir, limit, header->includes_limit);
}

static void set_middle(const pw_outline *outline, pw_outline_integer *counter, const pw_poly *first,
                       const pw_poly *limit)
{
    bool is_known = true;
    const pw_poly *twice = pw_poly_add(outline->ir, first, limit);
    counter->middle = pw_typical_value(outline, twice, &is_known) / 2;
    counter->has_middle = is_known;
}

/* Whether the expression names a variable that the region assigns, other than a counter of an open
 * loop if `allows_counters`. */
static bool names_changing(const pw_outline_reader *reader, const pw_c_node *node,
                           bool allows_counters)
{
    for (int at = node->number; at <= node->last_number; at++) {
        const pw_c_variable *variable = reader->region->function->nodes[at]->variable;
        if (variable && reader->assignments[variable->id] &&
            !(allows_counters && pw_open_counter(reader, variable)))
            return true;
    }
    return false;
}

/* A limit such as `rows[i].size()`. NULL for any other kind. */
static const pw_poly *read_ragged(pw_outline_reader *reader, const pw_c_node *limit,
                                  pw_counted_loop *loop)
{
    const pw_c_node *length = limit->kind == PW_C_CAST ? limit->children[0] : limit;
    if (reader->ir->is_fortran || !pw_is_integer_node(limit) || !pw_is_integer_node(length) ||
        !pw_is_lvalue(length) || length->variable)
        return NULL;
    pw_element element = pw_read_element(reader, length);
    const char *text = pw_element_text(reader->outline, &element, -1);
    if (!text)
        return NULL;
    pw_add_reference(reader, length, &element, false)->is_fixed = true;
    if (length != limit)
        text = pw_ir_format(reader->ir, "(%s)%s", pw_types[limit->type->number].c_name, text);
    loop->is_ragged = loop->stays_inside = true;
    return pw_poly_symbol(reader->ir,
                          pw_add_integer(reader, text, limit->type->number, NULL, false)->symbol);
}

/* The new code must stay right if the array's size is changed. */
static const pw_poly *read_array_size(pw_outline_reader *reader, const pw_c_node *count)
{
    pw_c_node named = *count;
    named.name = count->spelling;
    return pw_read_index(reader, &named);
}

/* `loop` is set for a limit that may be ragged. */
static const pw_poly *read_bound(pw_outline_reader *reader, const pw_c_node *node,
                                 pw_counted_loop *loop)
{
    const pw_poly *bound = names_changing(reader, node, true) ? NULL : pw_read_index(reader, node);
    if (!bound && loop)
        bound = read_ragged(reader, node, loop);
    if (!bound)
        pw_refuse_outline(reader, node,
                          "the bound `%.60s` is neither fixed nor a sum of counters and sizes",
                          pw_c_text(reader->ir, node));
    return bound;
}

/* A loop up to a plain unsigned size that is negative as a signed one would never end. */
static void assume_no_wrapping(pw_outline_reader *reader, const pw_poly *bound)
{
    const pw_symbol *symbol = pw_poly_as_symbol(bound);
    if (symbol && !symbol->is_index &&
        !pw_types[pw_integer_of(reader->outline, symbol)->type].is_signed)
        pw_array_push(&reader->outline->facts, bound);
    else
        pw_array_push(&reader->outline->assumptions,
                      (pw_assumption){pw_current_loop(reader), bound});
}

static void read_preset(pw_outline_reader *reader, const pw_c_node *preset, pw_counted_loop *loop)
{
    pw_c_node *const *sides = preset->parent->children;
    pw_text_range left = pw_own_text(reader, sides[0]);
    pw_text_range right = pw_own_text(reader, sides[1]);
    const char *gap = reader->text->text + left.end;
    if (!left.end || right.start < left.end || strspn(gap, ", \t") != right.start - left.end)
        pw_refuse_outline(reader, preset, "its header sets two variables; set one before the loop");
    loop->preset = preset == sides[0] ? left : right;
    loop->preset_with_comma = preset == sides[0] ? (pw_text_range){left.start, right.start}
                                                 : (pw_text_range){left.end, right.end};
}

void pw_read_header(pw_outline_reader *reader, const pw_loop_header *header, pw_counted_loop *loop)
{
    reader->met_risk = false;
    bool is_plain = !header->descending && !header->includes_limit;
    const pw_poly *first = read_bound(reader, header->first, NULL);
    const pw_poly *limit = read_bound(reader, header->limit, is_plain ? loop : NULL);
    if (reader->around->is_synthetic && !reader->ir->is_fortran) {
        const pw_c_node *element = reader->around->children[3]->children[0]->children[0];
        element = element->kind == PW_C_SUBSCRIPT ? element : element->children[0];
        loop->stays_inside |= names_changing(reader, element->children[0], false);
        if (header->limit->kind == PW_C_INTEGER && !loop->stays_inside)
            limit = read_array_size(reader, header->limit);
    }
    set_bounds(reader->ir, header, first, limit, loop);
    loop->has_risky_bounds = reader->met_risk;
    if (header->preset)
        read_preset(reader, header->preset, loop);
    loop->is_concurrent = header->variable->hidden != NULL;
    loop->shares_header = loop->is_concurrent && reader->around->is_synthetic;
    loop->declares_counter = header->declares_counter && !loop->is_concurrent;
    if (!reader->around->is_synthetic || loop->shares_header) {
        loop->first = pw_own_text(reader, header->first);
        loop->limit = pw_own_text(reader, header->limit);
    }
    if (loop->is_concurrent && !(loop->first.end && loop->limit.end))
        pw_refuse_outline(reader, reader->around, "a bound of its DO CONCURRENT spans two lines");
    loop->type_name = pw_type_name_of(pw_c_without_casts(header->compared));
    pw_type type = header->variable->type->number;
    pw_outline_integer *counter = pw_add_integer(reader, header->variable->name, type, NULL, true);
    set_middle(reader->outline, counter, first, limit);
    loop->counter = counter;
    if (pw_types[header->compared->type->number].is_signed && pw_types[type].is_signed)
        return;
    loop->converts_counter = header->compared->type->number != type;
    pw_array_push(&reader->outline->assumptions, (pw_assumption){loop->parent, first});
    assume_no_wrapping(reader, pw_poly_plus(reader->ir, limit,
                                            header->descending && header->includes_limit ? -1 : 0));
}

void pw_read_range(pw_outline_reader *reader, pw_open_loop *open)
{
    const pw_c_node *declaration = open->node->children[3]->children[0];
    const pw_c_variable *variable = declaration->variable;
    pw_counted_loop *loop = open->loop;
    if (!declaration->spelling)
        pw_refuse_outline(reader, open->node, "a macro writes the header of its range-for");
    loop->count = open->node->children[1]->children[1]->spelling;
    loop->binding = declaration->spelling;
    loop->assigns_variable = !pw_is_register(variable) || variable->type->is_volatile ||
                             reader->assignments[variable->id] > 1;
    if (loop->assigns_variable)
        return;
    open->binding = declaration;
    /* Every iteration finds its element, even if it uses that only under a condition. */
    (variable->type->element ? pw_read_pointer : pw_read_element)(reader, declaration->children[0]);
}

/* Whether the expression is a sum of numbers and of variables that the loop leaves alone. */
static bool is_steady(const pw_c_function *function, const pw_c_node *loop, const pw_c_node *node)
{
    for (int at = node->number; at <= node->last_number; at++) {
        const pw_c_node *inner = function->nodes[at];
        if (inner->kind == PW_C_VARIABLE) {
            if (!pw_is_register(inner->variable) || is_assigned_in(function, loop, inner->variable))
                return false;
        } else if (inner->kind != PW_C_INTEGER && inner->kind != PW_C_CAST &&
                   !pw_c_is(inner, PW_C_BINARY, "+") && !pw_c_is(inner, PW_C_BINARY, "-")) {
            return false;
        }
    }
    return true;
}

static bool can_be_jumped_into(const pw_c_function *function, const pw_c_node *loop)
{
    for (int at = loop->number; at <= loop->last_number; at++)
        if (function->nodes[at]->kind == PW_C_LABEL)
            return true;
    return false;
}

/* NULL if the value could have changed, or could have wrapped around. */
static const pw_poly *read_steady(pw_outline_reader *reader, const pw_c_node *loop,
                                  const pw_c_node *node, bool is_signed)
{
    if (!is_steady(reader->region->function, loop, node))
        return NULL;
    size_t kept = reader->outline->assumptions.count;
    const pw_poly *poly = pw_read_index(reader, node);
    bool is_exact = poly && reader->outline->assumptions.count == kept;
    reader->outline->assumptions.count = kept;
    const pw_symbol *symbol = is_exact ? pw_poly_as_symbol(poly) : NULL;
    bool is_plain = symbol && !pw_types[pw_integer_of(reader->outline, symbol)->type].is_signed;
    return is_exact && (is_signed || is_plain || pw_holds_in_loop(reader->outline, NULL, poly))
               ? poly
               : NULL;
}

/* Solvers often keep `l = i + 1` beside a counter, and a nest needs to know that l lies beyond i.
 * It is tested, since the assignment may be skipped, or may be that of the iteration before. */
static void guess_from(pw_outline_reader *reader, const pw_loop_header *header,
                       const pw_c_node *statement)
{
    const pw_c_variable *variable = pw_c_assigned_variable(statement);
    const pw_c_node *value =
        variable && statement->count ? statement->children[statement->count - 1] : NULL;
    if (!value || (statement->kind != PW_C_DECLARE && !pw_c_is(statement, PW_C_ASSIGN, "")) ||
        !pw_is_register(variable) || variable->type->kind != PW_C_NUMBER ||
        variable->type->is_volatile || variable->type->number != header->variable->type->number ||
        reader->assignments[variable->id] || !pw_c_region_uses(reader->region, variable) ||
        !pw_c_region_uses(reader->region, header->variable))
        return;
    int64_t lead = 0;
    if (pw_c_is(value, PW_C_BINARY, "+") && value->children[1]->kind == PW_C_INTEGER) {
        lead = value->children[1]->integer;
        value = value->children[0];
    }
    if (statement->number > reader->region->statements[0]->number)
        lead += header->descending ? 1 : -1;
    if (!names(value, header->variable) || lead < 1 || lead > MOST_LEAD)
        return;
    pw_ir *ir = reader->ir;
    pw_type type = variable->type->number;
    const pw_symbol *ahead = pw_add_integer(reader, variable->name, type, variable, false)->symbol;
    const pw_poly *guess = pw_poly_plus(
        ir, pw_poly_subtract(ir, pw_poly_symbol(ir, ahead), pw_read_index(reader, value)), -lead);
    pw_array_push(&reader->outline->guesses, guess);
    pw_array_push(&reader->outline->facts, guess);
}

static bool holds_nest(const pw_c_region *region)
{
    const pw_c_node *root = region->statements[0];
    for (int at = root->number + 1; at <= root->last_number; at++)
        if (region->function->nodes[at]->kind == PW_C_LOOP)
            return true;
    return false;
}

static void read_surrounding(pw_outline_reader *reader, const pw_c_node *inner)
{
    const pw_c_function *function = reader->region->function;
    const pw_c_node *node = inner->parent;
    if (!node)
        return;
    read_surrounding(reader, node);
    pw_loop_header header;
    if (node->kind != PW_C_LOOP || node->is_synthetic || inner != node->children[3] ||
        !pw_match_header(function, node, &header) || can_be_jumped_into(function, node))
        return;
    pw_ir *ir = reader->ir;
    pw_type type = header.variable->type->number;
    pw_outline_integer *integer =
        pw_add_integer(reader, header.variable->name, type, header.variable, true);
    const pw_poly *counter = pw_poly_symbol(ir, integer->symbol);
    bool is_signed = pw_types[type].is_signed && pw_types[header.compared->type->number].is_signed;
    if (header.descending && !is_signed)
        return;
    reader->around = node;
    const pw_poly *first = read_steady(reader, node, header.first, is_signed);
    const pw_poly *limit = read_steady(reader, node, header.limit, is_signed);
    for (int at = 0; is_signed && at < inner->count && holds_nest(reader->region); at++)
        if (inner->kind == PW_C_BLOCK)
            guess_from(reader, &header, inner->children[at]);
    int sign = header.descending ? -1 : 1;
    if (first && limit)
        set_middle(reader->outline, integer, first, limit);
    if (first)
        pw_array_push(&reader->outline->facts,
                      pw_poly_times(ir, pw_poly_subtract(ir, counter, first), sign));
    if (limit)
        pw_array_push(&reader->outline->facts,
                      pw_poly_plus(ir,
                                   pw_poly_times(ir, pw_poly_subtract(ir, limit, counter), sign),
                                   header.includes_limit - 1));
}

void pw_read_surroundings(pw_outline_reader *reader)
{
    if (!reader->region->function->may_hide_code)
        read_surrounding(reader, reader->region->statements[0]);
}
