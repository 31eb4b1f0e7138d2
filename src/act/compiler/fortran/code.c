/* The statements of a procedure, from the lines of gfortran's tree. */
#include <ctype.h>

#include "act/compiler/fortran/fortran.h"
#include "base/text/strings.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
    MOST_DEPTH = 60
};

/* How a label is reached. */
enum {
    BY_GOTO_ALONE,
    BY_ANY_JUMP
};

typedef PW_ARRAY(pw_c_node *) node_list;

static const pw_tree_line *next_line(const pw_fortran_converter *converter)
{
    static const pw_tree_line none = {0, 0, ""};
    return converter->next_line < converter->procedure->end_code
               ? &converter->source->fortran->lines.items[converter->next_line]
               : &none;
}

static pw_fortran_statement *marked(const pw_fortran_file *file, int label)
{
    const uint64_t *position = label ? pw_map_find(&file->marks, label) : NULL;
    return position ? &file->statements.items[*position] : NULL;
}

/* The user's own labels repeat from one procedure to the next, so a mark nearby must decide. */
static pw_fortran_statement *find_labelled(const pw_fortran_converter *converter, int label,
                                           bool opens)
{
    const pw_fortran_file *file = converter->source->fortran;
    pw_fortran_statement *found = NULL;
    for (size_t at = converter->next_line;
         (opens || !converter->place) && !found && at < converter->procedure->end_code; at++)
        found = marked(file, file->lines.items[at].label);
    int step = found ? -1 : 1;
    found = found ? found : converter->place;
    ptrdiff_t count = (ptrdiff_t)file->statements.count;
    for (ptrdiff_t at = found ? found - file->statements.items : -1; at >= 0 && at < count;
         at += step)
        if (file->statements.items[at].label == label && !file->statements.items[at].is_seen)
            return &file->statements.items[at];
    return NULL;
}

/* Moves past a line, and returns its statement if that can be told. */
static pw_fortran_statement *take_line(pw_fortran_converter *converter)
{
    const pw_tree_line *line = next_line(converter);
    pw_fortran_statement *statement = marked(converter->source->fortran, line->label);
    if (!statement && line->label)
        statement = find_labelled(converter, line->label, pw_starts_with(line->text, "DO "));
    if (statement) {
        statement->is_seen = true;
        converter->place = statement;
    }
    converter->next_line++;
    return statement;
}

static pw_c_node *plain_node(pw_fortran_converter *converter, pw_c_kind kind, int count)
{
    return pw_fortran_new_node(converter, kind, pw_fortran_other_type(), count);
}

static pw_c_node *entry_point(pw_fortran_converter *converter)
{
    pw_c_node *node = plain_node(converter, PW_C_LABEL, 1);
    node->name = "a label that is jumped to, or a SELECT";
    node->is_synthetic = true;
    node->children[0] = plain_node(converter, PW_C_EMPTY, 0);
    return node;
}

static pw_c_node *labelled_point(pw_fortran_converter *converter, int label)
{
    pw_c_node *node = entry_point(converter);
    node->integer = *pw_map_find(&converter->jump_targets, label) == BY_GOTO_ALONE ? label : 0;
    return node;
}

/* 0 unless the line is a plain GOTO. */
static int label_of_goto(const char *text)
{
    return pw_starts_with(text, "GOTO ") ? (int)strtol(text + strlen("GOTO "), NULL, 10) : 0;
}

static pw_c_node *convert_statement(pw_fortran_converter *converter);

/* Up to a line that closes a construct, or up to and with the statement that has `last_label`. */
static pw_c_node *convert_block(pw_fortran_converter *converter, int last_label)
{
    const pw_fortran_file *file = converter->source->fortran;
    pw_c_node *block = plain_node(converter, PW_C_BLOCK, 0);
    node_list nodes = {0};
    block->start = block->end;
    converter->function->is_too_deep |= ++converter->depth > MOST_DEPTH;
    while (converter->next_line < converter->procedure->end_code &&
           !converter->function->is_too_deep) {
        const pw_tree_line *line = next_line(converter);
        if (pw_matches_any(line->text, LIST("END DO", "ENDIF", "ELSE", "ELSE IF *", "END BLOCK",
                                            "END ASSOCIATE")))
            break;
        if (pw_matches_any(line->text,
                           LIST("CASE*", "END SELECT", "TYPE IS*", "CLASS*", "RANK*", "ENTRY*")))
            pw_array_push(&nodes, entry_point(converter));
        else if (line->label && pw_map_find(&converter->jump_targets, line->label))
            pw_array_push(&nodes, labelled_point(converter, line->label));
        pw_c_node *node = convert_statement(converter);
        if (node)
            pw_array_push(&nodes, node);
        if (last_label && file->lines.items[converter->next_line - 1].label == last_label)
            break;
    }
    converter->depth--;
    block->count = (int)nodes.count;
    block->children = PW_ARENA_NEW(&converter->source->arena, pw_c_node *, nodes.count + 1);
    for (size_t at = 0; at < nodes.count; at++)
        block->children[at] = nodes.items[at];
    block->end = converter->place ? converter->place->end : 0;
    pw_array_free(&nodes);
    return block;
}

static void close_construct(pw_fortran_converter *converter, const char *text)
{
    if (pw_equal(next_line(converter)->text, text))
        take_line(converter);
    else
        converter->function->is_too_deep = true;
}

static pw_c_node *read_condition(pw_fortran_converter *converter, const char *text)
{
    const char *rest = text;
    const char *problem = "an arithmetic IF";
    pw_c_node *node = pw_fortran_read_expression(converter, &rest, &problem);
    return node && !*rest ? node : pw_fortran_unknown(converter, problem, text);
}

/* ELSE IF and END IF have no label in the copy, but each is the next statement of the text. */
static bool pass_statement(pw_fortran_converter *converter, const char *start)
{
    const pw_fortran_file *file = converter->source->fortran;
    bool is_next = converter->place && converter->place < &pw_array_last(&file->statements) &&
                   !strncasecmp(converter->place[1].text, start, strlen(start));
    converter->place += is_next;
    return is_next;
}

/* Clears `*is_placed` if a condition's statement cannot be told. */
static pw_c_node *convert_branches(pw_fortran_converter *converter, const char *condition,
                                   bool *is_placed)
{
    pw_c_node *node = plain_node(converter, PW_C_IF, 3);
    node->children[0] = read_condition(converter, condition);
    node->children[1] = convert_block(converter, 0);
    const char *text = next_line(converter)->text;
    node->count = pw_starts_with(text, "ELSE") ? 3 : 2;
    if (node->count == 2)
        return node;
    take_line(converter);
    if (!pw_starts_with(text, "ELSE IF ")) {
        node->children[2] = convert_block(converter, 0);
        return node;
    }
    *is_placed &= pass_statement(converter, "elseif");
    converter->function->is_too_deep |= ++converter->depth > 4 * MOST_DEPTH;
    node->children[2] = converter->function->is_too_deep
                            ? entry_point(converter)
                            : convert_branches(converter, text + strlen("ELSE IF "), is_placed);
    converter->depth--;
    return node;
}

static pw_c_node *convert_if(pw_fortran_converter *converter, const char *condition)
{
    const pw_fortran_statement *first = converter->place;
    bool is_placed = true;
    pw_c_node *node = convert_branches(converter, condition, &is_placed);
    close_construct(converter, "ENDIF");
    if (first && pw_ends_with(pw_fortran_lowered(&converter->source->arena, first->text), ")then"))
        node->end = pass_statement(converter, "endif") && is_placed ? converter->place->end : 0;
    return node;
}

typedef struct header {
    pw_c_variable *counter;
    pw_c_node *parts[3]; /* start, end and step */
    const char *problem;
} header;

/* `separators` come before the start, the end and the step. */
static header read_header(pw_fortran_converter *converter, const char **text,
                          const char *separators)
{
    header result = {.problem = "a counter that is not a plain local integer"};
    const pw_c_node *counter = pw_fortran_read_expression(converter, text, &result.problem);
    bool is_read = counter && counter->variable && pw_fortran_is_plain(counter->variable);
    for (int at = 0; is_read && at < 3; at++) {
        is_read = **text == separators[at];
        *text += is_read;
        result.parts[at] =
            is_read ? pw_fortran_read_expression(converter, text, &result.problem) : NULL;
        is_read = result.parts[at] && result.parts[at]->type->kind == PW_C_NUMBER &&
                  result.parts[at]->type->number == counter->type->number;
    }
    if (is_read && counter->type->kind == PW_C_NUMBER && !pw_types[counter->type->number].is_real)
        result.counter = counter->variable;
    return result;
}

static bool mentions(const pw_c_node *node, const pw_c_variable *variable)
{
    for (int at = 0; at < node->count; at++)
        if (mentions(node->children[at], variable))
            return true;
    return node->variable == variable;
}

/* The bounds of a DO are evaluated once, and those of the loops level at each iteration. */
static bool changes_bounds(const pw_c_node *node, const header *loop)
{
    for (int at = 0; at < node->count; at++)
        if (changes_bounds(node->children[at], loop))
            return true;
    const pw_c_node *target = node->kind == PW_C_ASSIGN ? node->children[0] : NULL;
    while (target && target->kind == PW_C_SUBSCRIPT)
        target = target->children[0];
    return target && (mentions(loop->parts[1], target->variable) ||
                      mentions(loop->parts[2], target->variable));
}

static void fill_loop(pw_fortran_converter *converter, pw_c_node *loop, header *from,
                      const char *text)
{
    pw_c_node **parts = loop->children;
    if (from->counter &&
        (changes_bounds(parts[3], from) || mentions(from->parts[1], from->counter) ||
         mentions(from->parts[2], from->counter)))
        *from = (header){.problem = "a bound that the loop itself changes"};
    if (!from->counter) {
        parts[0] = plain_node(converter, PW_C_EMPTY, 0);
        parts[1] = pw_fortran_unknown(converter, from->problem, text);
        parts[2] = plain_node(converter, PW_C_EMPTY, 0);
        return;
    }
    const pw_c_type *type = from->counter->type;
    pw_c_node *step = from->parts[2];
    bool descends = step->kind == PW_C_INTEGER && step->integer < 0 && !step->name;
    step->integer = descends ? -step->integer : step->integer;
    parts[0] = pw_fortran_node(converter, PW_C_ASSIGN, "", type,
                               pw_fortran_use(converter, from->counter), from->parts[0]);
    parts[1] = pw_fortran_node(converter, PW_C_BINARY, descends ? ">=" : "<=", type,
                               pw_fortran_use(converter, from->counter), from->parts[1]);
    parts[2] = pw_fortran_node(converter, PW_C_ASSIGN, descends ? "-" : "+", type,
                               pw_fortran_use(converter, from->counter), step);
}

/* How far apart the elements are that a counter steps through, as a rough weight. */
static double reach_of(const pw_c_node *node, const pw_c_variable *counter)
{
    double reach = node->kind == PW_C_SUBSCRIPT && mentions(node->children[1], counter);
    for (const pw_c_type *type = node->type; type->element; type = type->element)
        reach *= 1000;
    for (int at = 0; at < node->count; at++)
        reach += reach_of(node->children[at], counter);
    return reach;
}

/* The indices of one header have no order. gfortran puts those of the last dimensions outside. */
static void order_indices(pw_c_node *loop)
{
    for (pw_c_node *inner; (inner = loop->children[3])->kind == PW_C_LOOP; loop = inner) {
        if (!inner->children[0]->variable || !loop->children[0]->variable ||
            reach_of(inner, inner->children[0]->variable) <=
                reach_of(inner, loop->children[0]->variable))
            return;
        for (int at = 0; at < 3; at++) {
            pw_c_node *part = loop->children[at];
            loop->children[at] = inner->children[at];
            inner->children[at] = part;
        }
    }
}

/* Each index is a variable of the construct's own. */
static pw_c_node *convert_concurrent(pw_fortran_converter *converter, const char *text,
                                     const char *whole)
{
    pw_c_node *loop = plain_node(converter, PW_C_LOOP, 4);
    header from = read_header(converter, &text, " ::");
    pw_c_variable *shared = from.counter;
    const char *name = shared ? shared->name : NULL;
    if (!shared || (*text != ',' && !pw_equal(text, "()"))) {
        from = (header){.problem = shared ? "a DO CONCURRENT with a mask" : from.problem};
        shared = NULL;
    }
    if (shared) {
        from.counter = pw_fortran_temporary(converter, name, shared->type);
        from.counter->hidden = shared;
        converter->variable_scopes.items[from.counter->id] =
            converter->variable_scopes.items[shared->id];
    }
    bool goes_on = shared && *text == ',';
    loop->children[3] =
        goes_on ? convert_concurrent(converter, text + 1, whole) : convert_block(converter, 0);
    loop->children[3]->is_synthetic = goes_on;
    pw_c_variable *own = from.counter;
    fill_loop(converter, loop, &from, whole);
    if (own)
        converter->variable_scopes.items[own->id] = NULL;
    if (own && from.counter) {
        pw_c_node *start = loop->children[0];
        *start = (pw_c_node){PW_C_DECLARE,
                             start->type,
                             .variable = own,
                             .count = 1,
                             .children = start->children + 1,
                             .line = start->line};
        own->declaration = start;
    }
    order_indices(loop);
    return loop;
}

/* A bound that is a named constant keeps its name, so that the new code follows its value. */
static void name_bounds(pw_fortran_converter *converter, const pw_fortran_statement *statement,
                        header *from)
{
    for (int at = 0; statement && from->counter && at < 3; at++)
        if (from->parts[at]->kind == PW_C_INTEGER)
            from->parts[at]->name =
                pw_fortran_named_bound(&converter->source->arena, statement, at);
}

static pw_c_node *convert_loop(pw_fortran_converter *converter,
                               const pw_fortran_statement *statement, const char *text)
{
    pw_c_node *loop;
    char *rest;
    int last_label = (int)strtol(text, &rest, 10);
    text = rest + strspn(rest, " ");
    if (pw_starts_with(text, "CONCURRENT ")) {
        loop = convert_concurrent(converter, text + strlen("CONCURRENT "), text);
    } else {
        const char *unread = text;
        header from = pw_starts_with(text, "WHILE ")
                          ? (header){.problem = "a DO that has no counter"}
                          : read_header(converter, &unread, "=  ");
        name_bounds(converter, statement, &from);
        loop = plain_node(converter, PW_C_LOOP, 4);
        loop->children[3] = convert_block(converter, last_label);
        pw_fortran_statement *last = converter->place;
        converter->place = statement ? (pw_fortran_statement *)statement : last;
        fill_loop(converter, loop, &from, text);
        converter->place = last;
    }
    if (!last_label)
        close_construct(converter, "END DO");
    for (pw_c_node *each = loop; each->kind == PW_C_LOOP; each = each->children[3])
        each->end = converter->place ? converter->place->end : 0;
    loop->is_synthetic = !statement;
    return loop;
}

static pw_c_node *convert_scope(pw_fortran_converter *converter, const char *text)
{
    pw_fortran_scope *outer = converter->scope;
    pw_fortran_scope *scope = converter->source->fortran->scopes;
    while (scope && (scope->name || scope->first_code != converter->next_line - 1))
        scope = scope->next;
    pw_c_node *node = plain_node(converter, PW_C_BLOCK, 2);
    node->children[0] = pw_fortran_unknown(converter, "a BLOCK or an ASSOCIATE", text);
    for (const pw_fortran_symbol *each = scope ? scope->symbols : NULL; each; each = each->next)
        converter->next_line = PW_MAX(converter->next_line, each->end_line);
    converter->scope = scope ? scope : outer;
    node->children[1] = convert_block(converter, 0);
    converter->scope = outer;
    close_construct(converter, pw_equal(text, "BLOCK") ? "END BLOCK" : "END ASSOCIATE");
    return node;
}

/* The tree does not say which construct is meant, so only the text can. */
static pw_c_node *convert_jump(pw_fortran_converter *converter, const char *text)
{
    pw_arena *arena = &converter->source->arena;
    const char *word = pw_starts_with(text, "CYCLE") ? "cycle" : "exit";
    const char *written = converter->place ? pw_fortran_lowered(arena, converter->place->text) : "";
    bool is_innermost =
        pw_equal(written, word) || pw_ends_with(written, pw_arena_format(arena, ")%s", word));
    converter->function->may_hide_code |= !is_innermost;
    pw_c_node *node =
        plain_node(converter, is_innermost && *word == 'c' ? PW_C_CONTINUE : PW_C_BREAK, 0);
    node->name = *word == 'c' ? "a CYCLE" : "an EXIT";
    return node;
}

static const char *describe(pw_arena *arena, const char *text)
{
    if (pw_starts_with(text, "CALL "))
        return pw_arena_format(arena, "a call to %.*s", (int)strcspn(text + strlen("CALL "), " "),
                               text + strlen("CALL "));
    return pw_arena_format(arena, "a statement %.*s", (int)strcspn(text, " "), text);
}

static bool is_arithmetic_if(const char *text)
{
    const char *comma = strrchr(text, ',');
    return comma && isdigit((unsigned char)comma[2]) && !strpbrk(comma, ")]'");
}

/* NULL for a line that does nothing. */
static pw_c_node *convert_statement(pw_fortran_converter *converter)
{
    const char *text = next_line(converter)->text;
    pw_fortran_statement *statement = take_line(converter);
    if (statement && pw_starts_with(text, "DO ") && strchr(statement->text, '='))
        statement->opens_loop = true;
    if (pw_matches_any(text, LIST("", "NOP", "CONTINUE", "!$OMP END *", "!$ACC END *")))
        return NULL;
    if (pw_starts_with(text, "ASSIGN "))
        return pw_fortran_read_assignment(converter, text + strlen("ASSIGN "));
    if (pw_starts_with(text, "DO "))
        return convert_loop(converter, statement, text + strlen("DO "));
    if (pw_starts_with(text, "IF ") && !is_arithmetic_if(text))
        return convert_if(converter, text + strlen("IF "));
    if (pw_equal(text, "BLOCK") || pw_starts_with(text, "ASSOCIATE "))
        return convert_scope(converter, text);
    if (pw_matches_any(text, LIST("CYCLE*", "EXIT*")))
        return convert_jump(converter, text);
    /* The clauses of these name only variables that the loop sets. Its text is checked later. */
    if (pw_matches_any(text, LIST("!$OMP SIMD*", "!$OMP PARALLEL DO*")) && !strstr(text, "FIRST") &&
        !strstr(text, "IF(") && !strstr(text, "NUM_THREADS") && !strstr(text, "SCHEDULE"))
        return NULL;
    pw_c_node *node =
        pw_fortran_unknown(converter, describe(&converter->source->arena, text), text);
    node->integer = label_of_goto(text);
    return node;
}

/* Any number in a statement that is not understood may be a label. A call's alternate returns are
 * spelled out after it. */
static bool note_jump_targets(pw_fortran_converter *converter)
{
    const pw_fortran_file *file = converter->source->fortran;
    bool has_loop = false;
    for (size_t at = converter->procedure->first_code; at < converter->procedure->end_code; at++) {
        const char *text = file->lines.items[at].text;
        has_loop |= pw_starts_with(text, "DO ") && file->lines.items[at].label;
        if (pw_matches_any(
                text, LIST("ASSIGN *", "DO *", "ELSE IF *", "CALL *", "POINTER *", "TRANSFER *")) ||
            (pw_starts_with(text, "IF ") && !is_arithmetic_if(text)))
            continue;
        bool is_goto = label_of_goto(text);
        for (char *end; *(text += strcspn(text, "0123456789")); text = end) {
            uint64_t number = strtoull(text, &end, 10);
            if (!pw_map_find(&file->marks, number) &&
                !(is_goto && pw_map_find(&converter->jump_targets, number)))
                pw_map_put(&converter->jump_targets, number, is_goto ? BY_GOTO_ALONE : BY_ANY_JUMP);
        }
    }
    return has_loop;
}

static void link_jumps(const pw_c_function *function)
{
    pw_c_node **end = function->nodes + function->node_count;
    for (pw_c_node **label = function->nodes; label < end; label++) {
        if ((*label)->kind != PW_C_LABEL || !(*label)->integer)
            continue;
        for (pw_c_node **jump = function->nodes; jump < end; jump++)
            if ((*jump)->kind == PW_C_OTHER && (*jump)->integer == (*label)->integer) {
                (*jump)->jump = *label;
                (*label)->jump = *jump;
            }
    }
}

/* A variable may be saved from one call to the next, so the start counts as a place to jump to. */
static void convert_body(pw_fortran_converter *converter)
{
    pw_c_function *function = converter->function;
    pw_c_node *start = entry_point(converter);
    pw_c_node *code = convert_block(converter, 0);
    function->is_too_deep |= converter->next_line < converter->procedure->end_code;
    function->body = pw_fortran_node(converter, PW_C_BLOCK, NULL, code->type, start, code);
    pw_c_link_function(&converter->source->arena, function);
    link_jumps(function);
    pw_fortran_place_expressions(converter);
}

pw_c_function *pw_fortran_convert(pw_c_source *source, pw_fortran_scope *procedure)
{
    pw_c_function *function = PW_ARENA_NEW(&source->arena, pw_c_function, 1);
    pw_fortran_converter converter = {source, function, procedure, procedure,
                                      procedure->first_code};
    function->name = procedure->name;
    function->origin = procedure;
    bool has_loop = note_jump_targets(&converter);
    if (has_loop)
        convert_body(&converter);
    pw_map_free(&converter.jump_targets);
    pw_array_free(&converter.variable_scopes);
    pw_array_free(&converter.mentions);
    return has_loop ? function : NULL;
}
