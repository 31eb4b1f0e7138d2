/* The statements in which C++ differs from C, and what its references do to variables. */
#include "act/compiler/cxx/cxx.h"
#include "base/text/strings.h"

static pw_c_node *declare(pw_c_converter *converter, CXCursor place, pw_c_variable *variable,
                          pw_c_node *value)
{
    pw_c_node *node =
        pw_cxx_node(converter, place, PW_C_DECLARE, NULL, variable->type, value, NULL);
    node->variable = variable;
    variable->declaration = node;
    return node;
}

typedef struct range {
    pw_c_node *start;
    pw_c_node *count;
} range;

/* `start` is NULL unless the elements lie side by side, and can be named again and again. */
static range read_range(pw_c_converter *converter, CXCursor cursor)
{
    const pw_c_type *size = pw_cxx_long(false);
    pw_c_node *object = pw_c_convert(converter, cursor);
    bool is_from_getter = object->is_computed && object->type->kind == PW_C_RECORD;
    if (pw_c_has_effects(object) || !(pw_cxx_is_lvalue(object) || is_from_getter))
        return (range){0};
    if (object->type->kind == PW_C_ARRAY && object->type->count >= 0)
        return (range){object, pw_cxx_integer(converter, cursor, size, object->type->count)};
    CXCursor class = clang_getTypeDeclaration(clang_getCanonicalType(clang_getCursorType(cursor)));
    return (range){
        pw_cxx_container_data(converter, cursor, class, object),
        pw_cxx_computed(converter, cursor, pw_c_convert(converter, cursor), "size()", size)};
}

static bool are_alike(const pw_c_type *a, const pw_c_type *b)
{
    return a->kind == b->kind && a->number == b->number && a->identity == b->identity;
}

static pw_c_node *prepend(pw_c_converter *converter, CXCursor body, pw_c_node *statement)
{
    pw_c_node *old = pw_c_convert(converter, body);
    bool is_block = body.kind == CXCursor_CompoundStmt;
    int count = is_block ? old->count : 1;
    pw_c_node *block = pw_c_new_node(converter, body, PW_C_BLOCK, count + 1);
    block->is_synthetic = !is_block;
    block->children[0] = statement;
    for (int at = 0; at < count; at++)
        block->children[at + 1] = is_block ? old->children[at] : old;
    return block;
}

/* Loops that lie side by side get the same name, so that they can be fused. */
static const char *counter_name(pw_c_converter *converter)
{
    const char *name = "position";
    for (int number = 2, outer = converter->range_depth;; number++) {
        if (!pw_c_find_name(converter->source, name)->text && outer-- == 0)
            return name;
        name = pw_arena_format(&converter->source->arena, "position%d", number);
    }
}

static const char *text_between(pw_c_source *source, size_t first_token, size_t last_token)
{
    unsigned start = source->tokens.items[first_token].start;
    return pw_arena_strndup(&source->arena, source->text.bytes + start,
                            source->tokens.items[last_token].end - start);
}

/* Spells the count and the variable's declaration as a loop with a counter would have them, unless
 * a macro writes the header. */
static void spell_with_counter(pw_c_source *source, const pw_c_node *loop, pw_c_node *count,
                               pw_c_node *declaration)
{
    const pw_c_token_list *tokens = &source->tokens;
    size_t first = pw_c_token_at(tokens, loop->start);
    size_t colon = pw_c_token_at(tokens, count->start) - 1;
    size_t close = pw_c_token_at(tokens, loop->children[3]->start) - 1;
    if (loop->starts_elsewhere || !pw_equal(pw_c_word(tokens, first), "for") ||
        !pw_equal(pw_c_word(tokens, colon), ":") || !pw_equal(pw_c_word(tokens, close), ")"))
        return;
    const char *elements = text_between(source, colon + 1, close - 1);
    if (*elements == '*' || pw_c_find_name(source, pw_c_word(tokens, colon + 1))->macro)
        elements = pw_arena_format(&source->arena, "(%s)", elements);
    count->spelling = pw_arena_format(
        &source->arena, count->is_computed ? "%s.size()" : "(sizeof %1$s / sizeof %1$s[0])",
        elements);
    declaration->spelling =
        pw_arena_format(&source->arena, "%s = %s[%s]", text_between(source, first + 2, colon - 1),
                        elements, loop->children[0]->variable->name);
}

/* `for (x : v)` is `for (size_t at = 0; at < v.size(); at++) { x = v.data()[at]; ... }`. */
static pw_c_node *convert_range_loop(pw_c_converter *converter, CXCursor cursor,
                                     const CXCursor *parts)
{
    const pw_c_type *size = pw_cxx_long(false);
    range elements = read_range(converter, parts[1]);
    if (parts[0].kind != CXCursor_VarDecl || !elements.start)
        return NULL;
    pw_c_variable *variable = pw_c_convert_variable(converter, parts[0]);
    const pw_c_type *element = elements.start->type->element;
    if (variable->is_reference ? !are_alike(variable->type->element, element)
                               : element->kind != PW_C_NUMBER && element->kind != PW_C_POINTER)
        return NULL;
    pw_c_variable *counter = pw_c_add_variable(converter, counter_name(converter), size);
    pw_c_node *value = pw_cxx_element(converter, parts[0], elements.start,
                                      pw_cxx_use(converter, parts[0], counter));
    value->spelling = pw_c_keep(converter->source, clang_getCursorSpelling(parts[0]));
    value = variable->is_reference ? pw_cxx_address_of(converter, parts[0], value) : value;
    pw_c_node *loop = pw_c_new_node(converter, cursor, PW_C_LOOP, 4);
    loop->is_synthetic = true;
    loop->children[0] =
        declare(converter, parts[0], counter, pw_cxx_integer(converter, parts[0], size, 0));
    loop->children[1] = pw_cxx_node(converter, parts[0], PW_C_BINARY, "<", size,
                                    pw_cxx_use(converter, parts[0], counter), elements.count);
    loop->children[2] = pw_cxx_node(converter, parts[0], PW_C_POSTFIX, "++", size,
                                    pw_cxx_use(converter, parts[0], counter), NULL);
    pw_c_node *declaration = declare(converter, parts[0], variable, value);
    declaration->is_synthetic = true;
    converter->range_depth++;
    loop->children[3] = prepend(converter, parts[2], declaration);
    converter->range_depth--;
    spell_with_counter(converter->source, loop, elements.count, declaration);
    loop->children[1]->children[0]->type_name = elements.count->is_computed ? "std::size_t" : NULL;
    return loop;
}

/* A loop whose condition nothing can read. */
static pw_c_node *convert_opaque_loop(pw_c_converter *converter, CXCursor cursor,
                                      const CXCursor *parts)
{
    pw_c_node *loop = pw_c_new_node(converter, cursor, PW_C_LOOP, 4);
    loop->children[0] = pw_c_new_node(converter, parts[0], PW_C_EMPTY, 0);
    loop->children[1] = pw_cxx_node(converter, parts[1], PW_C_OTHER, NULL, loop->type,
                                    pw_c_convert(converter, parts[1]), NULL);
    bool copies = clang_getCanonicalType(clang_getCursorType(parts[0])).kind == CXType_Record &&
                  read_range(converter, parts[1]).start;
    loop->children[1]->name =
        copies ? "a range-for that copies an object each time, where `const auto &` would not"
               : "a range that is not a plain array, vector or span";
    loop->children[2] = pw_c_new_node(converter, parts[0], PW_C_EMPTY, 0);
    loop->children[3] = pw_c_convert(converter, parts[2]);
    return loop;
}

static pw_c_node *convert_range_for(pw_c_converter *converter, CXCursor cursor)
{
    pw_cursor_list parts = pw_c_children(cursor);
    /* libclang does not show the statement that may come before the range. */
    bool hides_start = pw_c_header_parts(converter, cursor) != 1;
    converter->function->may_hide_code |= hides_start;
    pw_c_node *loop = NULL;
    if (parts.count == 3 && !hides_start)
        loop = convert_range_loop(converter, cursor, parts.items);
    if (parts.count == 3 && !loop)
        loop = convert_opaque_loop(converter, cursor, parts.items);
    converter->function->is_too_deep |= !loop;
    pw_array_free(&parts);
    return loop;
}

static bool has_plain_condition(pw_c_converter *converter, CXCursor statement)
{
    pw_cursor_list parts = pw_c_children(statement);
    bool is_plain = parts.count >= 2 && parts.count <= 3 && clang_isExpression(parts.items[0].kind);
    pw_array_free(&parts);
    return is_plain && pw_c_header_parts(converter, statement) == 1;
}

pw_c_node *pw_cxx_convert_statement(pw_c_converter *converter, CXCursor cursor)
{
    if (cursor.kind == CXCursor_CXXForRangeStmt)
        return convert_range_for(converter, cursor);
    if (cursor.kind == CXCursor_IfStmt && !has_plain_condition(converter, cursor))
        return pw_c_convert_all(converter, cursor, PW_C_OTHER, "an `if` with a declaration");
    return NULL;
}

/* An assignment or a prefix increment yields its variable, and not only the value. */
static bool may_be_bound(const pw_c_node *node)
{
    const pw_c_node *parent = node->parent;
    if (node->is_loaded || parent->kind == PW_C_POSTFIX)
        return false;
    bool passes_on = parent->kind == PW_C_ASSIGN || pw_c_is(parent, PW_C_PREFIX, "++") ||
                     pw_c_is(parent, PW_C_PREFIX, "--") || pw_c_is(parent, PW_C_BINARY, ",");
    if (passes_on)
        return may_be_bound(parent);
    bool is_dropped = parent->kind == PW_C_BLOCK || parent->kind == PW_C_LOOP ||
                      parent->kind == PW_C_DO || parent->kind == PW_C_IF ||
                      parent->kind == PW_C_LABEL || parent->type->kind == PW_C_VOID;
    return !is_dropped || parent->kind == PW_C_CALL || parent->kind == PW_C_OTHER;
}

static bool shares_name(const pw_c_function *function, const pw_c_variable *variable)
{
    for (const pw_c_variable *other = function->variables; other; other = other->next)
        if (other != variable && pw_equal(other->written_name, variable->written_name))
            return true;
    return false;
}

void pw_cxx_finish_function(pw_c_function *function)
{
    for (pw_c_variable *variable = function->variables; variable; variable = variable->next) {
        bool is_scalar = variable->type->kind != PW_C_RECORD && variable->type->kind != PW_C_ARRAY;
        for (const pw_c_node *use = variable->uses; use; use = use->next_use) {
            variable->is_address_taken |= is_scalar && may_be_bound(use);
            if (use->is_captured && shares_name(function, variable))
                function->obstacle = "a lambda uses a variable whose name another one has too; "
                                     "rename one of them";
        }
        variable->has_value &=
            !variable->is_address_taken || pw_starts_with(variable->type->spelling, "const ");
    }
}
