/* Reads the tree of loops and statements, and decides which variables each iteration has to itself.
 */
#include "act/compiler/transform/outline/reader.h"
#include "base/text/strings.h"

enum {
    MOST_STATEMENTS = 80,
    MOST_STEPS = 20000,
    MOST_QUESTIONS = 6000,
};

void pw_refuse_outline(pw_outline_reader *reader, const pw_c_node *node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *reason = pw_vformat(format, arguments);
    va_end(arguments);
    reader->reason = pw_ir_format(reader->ir, "line %d: %s", node->line, reason);
    free(reason);
    longjmp(reader->escape, 1);
}

const pw_counted_loop *pw_current_loop(const pw_outline_reader *reader)
{
    return reader->open ? reader->open->loop : NULL;
}

const pw_outline_integer *pw_open_counter(const pw_outline_reader *reader,
                                          const pw_c_variable *variable)
{
    for (const pw_open_loop *open = reader->open; open; open = open->outer)
        if (open->variable == variable)
            return open->loop->counter;
    return NULL;
}

const pw_open_loop *pw_open_range(const pw_outline_reader *reader, const pw_c_variable *variable)
{
    const pw_open_loop *open = reader->open;
    while (open && !(open->binding && open->binding->variable == variable))
        open = open->outer;
    return open;
}

static pw_text_range locate(pw_outline_reader *reader, const pw_c_node *node)
{
    pw_text_range range;
    const char *problem =
        reader->text->locate(reader->text->source, reader->region->function, node, &range);
    if (problem)
        pw_refuse_outline(reader, node, "%s", problem);
    return range;
}

static bool outlives(const pw_outline_reader *reader, const pw_c_node *node,
                     const pw_c_variable *variable)
{
    pw_c_node *const *place = &reader->region->function->nodes[node->number];
    return pw_c_is_live_after(&(pw_c_region){reader->region->function, place, 1}, variable);
}

/* The innermost open loop whose iterations pass on no value in the variable. */
static const pw_counted_loop *home_of(const pw_outline_reader *reader,
                                      const pw_c_variable *variable)
{
    for (const pw_open_loop *open = reader->open; open; open = open->outer) {
        const pw_c_node *body = open->node->children[3];
        if (pw_c_contains(body, variable->declaration))
            return open->loop;
        if (!open->loop->skips && !outlives(reader, body, variable))
            return open->loop;
    }
    return NULL;
}

static void read_register(pw_outline_reader *reader, const pw_c_node *node)
{
    const pw_c_variable *variable = node->variable;
    if (reader->counts[variable->id])
        pw_refuse_outline(reader, node, "%s is used outside the loop that it counts",
                          variable->name);
    pw_element element = {pw_storage_of_variable(reader, variable)};
    bool declares = node->kind == PW_C_DECLARE;
    bool is_write = declares || (pw_c_assigned_variable(node->parent) == variable &&
                                 node->parent->children[0] == node);
    const pw_counted_loop *home = home_of(reader, variable);
    if (is_write && !declares && !pw_c_is(node->parent, PW_C_ASSIGN, ""))
        pw_add_reference(reader, node, &element, false)->home = home;
    pw_reference *reference = pw_add_reference(reader, node, &element, is_write);
    reference->home = home;
    reference->is_declaration = declares;
    if (declares)
        reference->text = reader->text->declarator(reader->text->source, node);
}

/* Variables that the region only reads need no references. */
static void read_variables(pw_outline_reader *reader, const pw_c_node *statement)
{
    for (int at = statement->number; at <= statement->last_number; at++) {
        const pw_c_node *node = reader->region->function->nodes[at];
        /* What a Fortran statement declares only spells out its sections. */
        if (!node->variable ||
            (reader->ir->is_fortran && pw_c_contains(statement, node->variable->declaration)))
            continue;
        const pw_open_loop *range = pw_open_range(reader, node->variable);
        const pw_outline_integer *counter =
            range ? range->loop->counter : pw_open_counter(reader, node->variable);
        if (counter)
            pw_array_push(
                &reader->outline->counter_uses,
                (pw_counter_use){reader->statement, counter, at, pw_own_text(reader, node)});
        else if (pw_is_register(node->variable) && reader->assignments[node->variable->id])
            read_register(reader, node);
    }
}

static bool holds(const pw_outline_reader *reader, const pw_c_node *node, pw_c_kind kind)
{
    for (int at = node->number; at <= node->last_number; at++) {
        const pw_c_node *inner = reader->region->function->nodes[at];
        if (inner->kind == kind)
            return true;
        if (inner->kind == PW_C_LOOP)
            at = inner->last_number;
    }
    return false;
}

static pw_piece *read_statement(pw_outline_reader *reader, const pw_c_node *node)
{
    if (reader->outline->statement_count == MOST_STATEMENTS)
        pw_refuse_outline(reader, node, "the loop has too many statements to analyse");
    pw_loop_statement *statement = PW_IR_NEW(reader->ir, pw_loop_statement);
    *statement = (pw_loop_statement){reader->outline->statement_count++, pw_current_loop(reader)};
    reader->statement = statement;
    reader->around = node;
    pw_read_statement(reader, node);
    read_variables(reader, node);
    statement->is_preset = pw_c_is(node->parent, PW_C_BINARY, ",");
    if (statement->is_preset) {
        statement->text = pw_own_text(reader, node);
    } else if (!node->is_synthetic || node->is_section) {
        statement->text = locate(reader, node);
        pw_read_comments(reader, statement->text.start, &statement->comments);
    }
    reader->statement = NULL;
    pw_piece *piece = PW_IR_NEW(reader->ir, pw_piece);
    piece->statement = statement;
    return piece;
}

static pw_piece *read_loop(pw_outline_reader *reader, const pw_c_node *node);

static pw_piece *read_list(pw_outline_reader *reader, pw_c_node *const *nodes, int count)
{
    pw_piece *first = NULL;
    pw_piece **link = &first;
    for (int at = 0; at < count; at++) {
        bool is_loop = nodes[at]->kind == PW_C_LOOP && !nodes[at]->is_section;
        const pw_c_node *preset = NULL;
        if (is_loop && nodes[at] != reader->region->statements[0])
            pw_counter_start(nodes[at], &preset);
        if (preset && !reader->open)
            pw_refuse_outline(reader, preset, "a statement stands between its loops");
        if (preset) {
            *link = read_statement(reader, preset);
            link = &(*link)->next;
        }
        *link = is_loop ? read_loop(reader, nodes[at]) : read_statement(reader, nodes[at]);
        link = &(*link)->next;
    }
    return first;
}

static pw_piece *read_body(pw_outline_reader *reader, const pw_c_node *node, pw_counted_loop *loop)
{
    const pw_c_node *body = node->children[3];
    bool is_list = body->kind == PW_C_BLOCK;
    loop->has_braces = is_list && !body->is_synthetic;
    loop->skips = holds(reader, body, PW_C_CONTINUE);
    if (loop->skips && holds(reader, body, PW_C_LOOP))
        pw_refuse_outline(reader, node, "some iterations skip the loops inside it");
    int first = reader->open->binding != NULL;
    if (body->kind == PW_C_EMPTY || (loop->has_braces && body->count == first))
        pw_refuse_outline(reader, node, "its body is empty");
    bool is_made_up_list = is_list && body->is_synthetic;
    unsigned start = locate(reader, is_made_up_list ? body->children[body->count - 1] : body).start;
    loop->header.start = loop->whole.start;
    loop->header.end = reader->text->gap_before(reader->text->source, start).start;
    if (!loop->has_braces)
        return read_list(reader, is_list ? body->children + first : node->children + 3,
                         is_list ? body->count - first : 1);
    pw_read_comments(reader, start, NULL);
    pw_piece *pieces = read_list(reader, body->children + first, body->count - first);
    pw_read_comments(reader, loop->whole.end - 1, NULL);
    reader->last_comments = NULL;
    return pieces;
}

/* What is not understood may change the counter, and is then the better reason. */
static _Noreturn void refuse_header(pw_outline_reader *reader, const pw_c_node *loop)
{
    for (int at = loop->number; at <= loop->last_number; at++) {
        const pw_c_node *node = reader->region->function->nodes[at];
        if (node->kind == PW_C_OTHER && node->name && !node->is_section)
            pw_refuse_outline(reader, node, "it holds %s", node->name);
    }
    pw_refuse_outline(reader, loop, "the loop does not count a local integer in steps of 1");
}

static pw_piece *read_loop(pw_outline_reader *reader, const pw_c_node *node)
{
    pw_loop_header header;
    if (!pw_match_header(reader->region->function, node, &header))
        refuse_header(reader, node);
    if (node->is_synthetic && reader->ir->is_fortran && !header.variable->hidden)
        pw_refuse_outline(reader, node, "it holds a DO that is not in this file");
    /* A DO CONCURRENT may become a plain DO, which changes the variable that its index hides. */
    if (outlives(reader, node, header.variable->hidden ? header.variable->hidden : header.variable))
        pw_refuse_outline(reader, node, "%s may be used after its loop; %s", header.variable->name,
                          reader->ir->is_fortran ? "give the loop a counter of its own"
                                                 : "declare it in the loop");
    int depth = 1;
    for (const pw_open_loop *outer = reader->open; outer; outer = outer->outer)
        depth++;
    if (depth >= PW_DEEPEST_OUTLINE)
        pw_refuse_outline(reader, node, "the loops are nested too deeply to analyse");
    pw_counted_loop *loop = PW_IR_NEW(reader->ir, pw_counted_loop);
    loop->parent = pw_current_loop(reader);
    loop->whole = locate(reader, node);
    reader->around = node;
    pw_read_header(reader, &header, loop);
    if (node != reader->region->statements[0] && !loop->shares_header)
        pw_read_comments(reader, loop->whole.start, &loop->comments);
    reader->last_comments = &loop->comments;

    pw_open_loop open = {reader->open, node, header.variable, loop};
    reader->open = &open;
    if (node->is_synthetic && !reader->ir->is_fortran)
        pw_read_range(reader, &open);
    pw_piece *piece = PW_IR_NEW(reader->ir, pw_piece);
    *piece = (pw_piece){.loop = loop, loop->lower, loop->upper, .is_intact = true};
    if (reader->text->is_movable)
        piece->is_intact =
            !loop->shares_header && reader->text->is_movable(reader->text->source, loop->whole);
    piece->body = read_body(reader, node, loop);
    reader->open = open.outer;
    reader->conditions = 0;
    return piece;
}

static const pw_c_node *scope_of(const pw_c_node *declaration)
{
    while (declaration->kind == PW_C_DECLARE || declaration->is_declaration_list)
        declaration = declaration->parent;
    bool is_range_body = declaration->parent && declaration->parent->kind == PW_C_LOOP &&
                         declaration->parent->is_synthetic;
    return is_range_body ? declaration->parent : declaration;
}

static const char *name_of(const pw_c_variable *variable)
{
    return variable->is_reference ? variable->written_name : variable->name;
}

/* The first value and the limit of a range-for have the text of its header, but name nothing. */
static bool is_made_up_bound(const pw_c_node *node)
{
    const pw_c_node *loop = node->parent->parent;
    return node->kind == PW_C_INTEGER && loop && loop->kind == PW_C_LOOP && loop->is_synthetic;
}

/* Text that moves must mean the same in its new place. */
static void check_name(pw_outline_reader *reader, const pw_c_variable *declared)
{
    const pw_c_region *region = reader->region;
    for (const pw_c_variable *other = region->function->variables; other; other = other->next) {
        if (other == declared || !pw_equal(name_of(other), name_of(declared)) ||
            !pw_c_region_uses(region, other))
            continue;
        if (!pw_c_region_contains(region, other->declaration) ||
            pw_c_contains(scope_of(other->declaration), declared->declaration))
            pw_refuse_outline(reader, declared->declaration,
                              "%s hides another variable of that name; rename one of them",
                              name_of(declared));
    }
    for (int at = region->statements[0]->number; at <= pw_c_region_last(region)->last_number;
         at++) {
        const pw_c_node *node = region->function->nodes[at];
        if (!pw_c_contains(scope_of(declared->declaration), node) && !is_made_up_bound(node) &&
            pw_names_no_variable(reader, node, name_of(declared)))
            pw_refuse_outline(reader, declared->declaration,
                              "%s hides something else of that name; rename one of them",
                              name_of(declared));
    }
}

/* The variable of a range-for stands for an element, as a subscript does. */
static bool is_integer_of_range(const pw_c_node *node)
{
    const pw_c_variable *variable =
        node->kind == PW_C_PREFIX ? pw_c_without_casts(node->children[0])->variable : NULL;
    return pw_is_integer_node(node) && variable && variable->is_reference &&
           variable->declaration && variable->declaration->is_synthetic;
}

/* What a call such as `size()` reads is not known, so no member may change beside it. */
static void check_computed_members(pw_outline_reader *reader, int first, int last)
{
    const pw_c_node *computed = NULL;
    const pw_c_node *changed = NULL;
    for (int at = first; at <= last; at++) {
        const pw_c_node *node = reader->region->function->nodes[at];
        const pw_c_node *target = pw_c_changes_operand(node) ? node->children[0] : NULL;
        computed = node->is_computed ? node : computed;
        if (target && (pw_is_integer_node(target) || target->type->element) &&
            (target->kind == PW_C_MEMBER || target->kind == PW_C_PREFIX) &&
            !is_integer_of_range(target))
            changed = target;
    }
    if (computed && changed)
        pw_refuse_outline(reader, changed, "`%.60s` changes, and `%.60s` may depend on it",
                          pw_c_text(reader->ir, changed), pw_c_text(reader->ir, computed));
}

static void survey(pw_outline_reader *reader)
{
    const pw_c_region *region = reader->region;
    int first = region->statements[0]->number;
    int last = pw_c_region_last(region)->last_number;
    if (last - first > MOST_STEPS)
        pw_refuse_outline(reader, region->statements[0], "the loop is too long to analyse");
    check_computed_members(reader, first, last);
    pw_arena *arena = &reader->ir->arena;
    reader->assignments = PW_ARENA_NEW(arena, int, region->function->variable_count + 1);
    reader->counts = PW_ARENA_NEW(arena, bool, region->function->variable_count + 1);
    reader->reductions = PW_ARENA_NEW(arena, pw_reduction, last - first + 1);
    for (int at = first; at <= last; at++) {
        const pw_c_node *node = region->function->nodes[at];
        const pw_c_variable *variable = pw_c_assigned_variable(node);
        if (variable)
            reader->assignments[variable->id]++;
        if (node->kind == PW_C_DECLARE && !reader->ir->is_fortran &&
            (node->spelling || !node->parent->is_synthetic))
            check_name(reader, node->variable);
        if (node->kind == PW_C_LOOP)
            variable = pw_c_assigned_variable(pw_counter_start(node, &(const pw_c_node *){NULL}));
        if (node->kind == PW_C_LOOP && variable)
            reader->counts[variable->id] = true;
        if (variable && variable->hidden) {
            reader->assignments[variable->hidden->id]++;
            reader->counts[variable->hidden->id] = true;
        }
    }
}

/* A value may pass between two references unless their homes lie side by side. */
static void share_homes(pw_outline *outline)
{
    PW_EACH (inner, &outline->references)
        PW_EACH (outer, &outline->references)
            if ((*inner)->element.storage == (*outer)->element.storage &&
                pw_loop_is_within((*inner)->home, (*outer)->home))
                (*inner)->home = (*outer)->home;
}

static void check_fixed(pw_outline_reader *reader)
{
    PW_EACH (read, &reader->outline->references) {
        PW_EACH (write, &reader->outline->references) {
            const pw_storage *storage = (*write)->element.storage;
            if (!(*write)->is_write || (*read)->element.storage != storage)
                continue;
            if ((*read)->is_fixed)
                pw_refuse_outline(reader, reader->region->statements[0],
                                  "the loop changes %s, on which its bounds or subscripts depend",
                                  storage->text);
            if ((*read)->copied_by && pw_loop_is_within((*write)->loop, (*read)->copied_by))
                pw_refuse_outline(reader, reader->region->statements[0],
                                  "a range-for changes %s while it copies the elements",
                                  storage->text);
        }
    }
}

static void read_region(pw_outline_reader *reader)
{
    if (setjmp(reader->escape))
        return;
    pw_outline *outline = reader->outline;
    survey(reader);
    pw_read_surroundings(reader);
    outline->pieces = read_list(reader, reader->region->statements, reader->region->count);
    pw_link_pieces(outline->pieces, NULL);
    share_homes(outline);
    pw_join_tables(outline);
    check_fixed(reader);
    pw_recover_rows(outline);
}

const char *pw_read_outline(pw_outline *outline, pw_ir *ir, const pw_c_region *region,
                            const pw_text_reader *text)
{
    *outline = (pw_outline){ir, text->text, .types_separate = text->types_separate,
                            .questions_left = MOST_QUESTIONS};
    pw_outline_reader *reader = PW_IR_NEW(ir, pw_outline_reader);
    *reader = (pw_outline_reader){ir, outline, region, text, .steps_left = MOST_STEPS};
    read_region(reader);
    return !reader->reason && ir->overflowed ? PW_TOO_COSTLY : reader->reason;
}
