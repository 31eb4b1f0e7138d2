/* Accessors that use private members. New code cannot name those, so once the accessor is known to
 * be linear in its arguments, its origin and its strides are asked of the accessor itself:
 * `A(i, j)` is `(&A(0, 0))[i * (&A(1, 0) - &A(0, 0)) + j]`. One that looks up a row in a table is
 * asked for each row: `A(i, j)` is `(&A(i, 0))[j]`. */
#include <inttypes.h>

#include "act/compiler/cxx/cxx.h"
#include "base/text/strings.h"

enum {
    MOST_PARAMETERS = 6
};

typedef struct layout {
    int count;
    pw_c_variable stand_ins[1 + MOST_PARAMETERS];
    int uses[MOST_PARAMETERS];
    bool is_unit[MOST_PARAMETERS];    /* its stride is 1 */
    int64_t origins[MOST_PARAMETERS]; /* what is subtracted from it */
    bool has_table;
    int row; /* the parameter that picks a row of that table */
} layout;

static bool is_wide_integer(const pw_c_type *type)
{
    return type->kind == PW_C_NUMBER && !pw_types[type->number].is_real &&
           pw_types[type->number].bytes >= 4;
}

/* Whether it depends only on the object's own integers and pointers, and is safe to evaluate. */
static bool is_steady(const layout *state, const pw_c_node *node)
{
    const pw_c_type *type = node->type;
    if (type->is_volatile || (type->kind == PW_C_NUMBER && pw_types[type->number].is_real))
        return false;
    for (int at = 0; at < node->count; at++)
        if (!is_steady(state, node->children[at]))
            return false;
    const pw_c_node *first = node->children[0];
    switch (node->kind) {
    case PW_C_VARIABLE:
        return node->variable == state->stand_ins;
    case PW_C_MEMBER:
        return !node->shares_storage && !strstr(node->name, "(&@.") &&
               (first->kind == PW_C_VARIABLE || first->type->kind == PW_C_RECORD);
    case PW_C_SUBSCRIPT:
        return pw_c_without_casts(node->children[1])->kind == PW_C_INTEGER &&
               (first->type->kind == PW_C_ARRAY || pw_equal(first->name, "data()"));
    case PW_C_BINARY:
        return strchr("+-*", *node->sign) != NULL;
    default:
        return node->kind == PW_C_INTEGER || node->kind == PW_C_CAST;
    }
}

static int parameter_of(const layout *state, const pw_c_node *node)
{
    node = pw_c_without_casts(node);
    for (int at = 0; at < state->count; at++)
        if (node->variable == &state->stand_ins[at + 1])
            return at;
    return -1;
}

static bool is_linear(layout *state, const pw_c_node *node, bool is_unit);

/* Takes a pointer that is loaded, or that is a member of what is. */
static bool is_row_of_table(layout *state, const pw_c_node *node)
{
    while (node->kind == PW_C_MEMBER && !node->shares_storage && !node->type->is_volatile &&
           !strstr(node->name, "(&@.") && node->children[0]->type->kind == PW_C_RECORD)
        node = node->children[0];
    if (node->kind != PW_C_SUBSCRIPT || node->type->is_volatile || state->has_table ||
        !is_steady(state, node->children[0]))
        return false;
    layout before = *state;
    state->has_table = true;
    if (!is_linear(state, node->children[1], true))
        return false;
    int count = 0;
    for (int at = 0; at < state->count; at++) {
        state->row = state->uses[at] > before.uses[at] ? at : state->row;
        count += state->uses[at] - before.uses[at];
    }
    return count == 1;
}

/* Takes an integer or a pointer. */
static bool is_linear(layout *state, const pw_c_node *node, bool is_unit)
{
    if (is_steady(state, node))
        return true;
    if (node->type->kind == PW_C_POINTER &&
        (node->kind == PW_C_SUBSCRIPT || node->kind == PW_C_MEMBER))
        return is_row_of_table(state, node);
    if (!is_wide_integer(node->type) && (node->kind == PW_C_CAST || !node->type->element))
        return false;
    pw_c_node *const *parts = node->children;
    if (node->kind == PW_C_CAST)
        return is_linear(state, parts[0], is_unit);
    if (pw_c_is(node, PW_C_PREFIX, "&") && parts[0]->kind == PW_C_SUBSCRIPT)
        return is_linear(state, parts[0]->children[0], is_unit) &&
               is_linear(state, parts[0]->children[1], is_unit);
    if (pw_c_is(node, PW_C_BINARY, "+"))
        return is_linear(state, parts[0], is_unit) && is_linear(state, parts[1], is_unit);
    if (pw_c_is(node, PW_C_BINARY, "*")) {
        int fixed = is_steady(state, parts[1]);
        return is_steady(state, parts[fixed]) && is_linear(state, parts[!fixed], false);
    }
    if (pw_c_is(node, PW_C_BINARY, "-")) {
        const pw_c_node *origin = pw_c_without_casts(parts[1]);
        int parameter = parameter_of(state, parts[0]);
        if (parameter < 0 || origin->kind != PW_C_INTEGER || origin->integer < 0)
            return false;
        state->origins[parameter] = origin->integer;
        return is_linear(state, parts[0], is_unit);
    }
    int parameter = node->kind == PW_C_VARIABLE ? parameter_of(state, node) : -1;
    if (parameter >= 0)
        state->is_unit[parameter] = is_unit;
    return parameter >= 0 && !state->uses[parameter]++;
}

static bool is_linear_access(layout *state, const pw_c_node *body, bool gives_pointer)
{
    bool is_access =
        gives_pointer || body->kind == PW_C_SUBSCRIPT || pw_c_is(body, PW_C_PREFIX, "*");
    if (!is_access || body->type->is_volatile)
        return false;
    bool holds = !gives_pointer || is_linear(state, body, true);
    for (int at = 0; !gives_pointer && at < body->count; at++)
        holds = holds && is_linear(state, body->children[at], true);
    for (int at = 0; at < state->count; at++)
        holds &=
            state->uses[at] == 1 && (!state->has_table || at == state->row || state->is_unit[at]);
    return holds;
}

/* The method's expression, on the stand-ins; or NULL. */
static pw_c_node *convert_body(pw_c_converter *converter, CXCursor place, CXCursor method,
                               layout *state)
{
    pw_c_inlining call = {NULL, place, method, .stand_ins = state->stand_ins};
    CXCursor result = pw_c_accessor_expression(converter, &call);
    if (clang_Cursor_isNull(result))
        return NULL;
    converter->inlining = &call;
    pw_c_node *body = pw_c_convert(converter, result);
    converter->inlining = NULL;
    return body;
}

static CXType parameter_type(CXCursor method, int position)
{
    CXType type = clang_getCursorType(clang_Cursor_getArgument(method, position));
    return clang_getUnqualifiedType(clang_getNonReferenceType(clang_getCanonicalType(type)));
}

static bool make_stand_ins(pw_c_converter *converter, CXCursor method, layout *state)
{
    state->count = clang_Cursor_getNumArguments(method);
    CXType class = clang_getCursorType(clang_getCursorSemanticParent(method));
    state->stand_ins[0].type = pw_c_pointer_to(converter, pw_c_convert_type(converter, class));
    for (int at = 0; at < state->count; at++) {
        CXType type = parameter_type(method, at);
        if (at == MOST_PARAMETERS || type.kind == CXType_Enum ||
            !is_wide_integer(pw_c_convert_type(converter, type)))
            return false;
        state->stand_ins[at + 1].type = pw_c_convert_type(converter, type);
    }
    return true;
}

static bool are_same(const pw_c_node *a, const pw_c_node *b)
{
    if (a->kind != b->kind || a->count != b->count || a->variable != b->variable ||
        a->integer != b->integer || !pw_equal(a->sign, b->sign) || !pw_equal(a->name, b->name) ||
        a->type->number != b->type->number)
        return false;
    for (int at = 0; at < a->count; at++)
        if (!are_same(a->children[at], b->children[at]))
            return false;
    return true;
}

static bool returns_reference(CXCursor method)
{
    return clang_getCanonicalType(clang_getCursorResultType(method)).kind == CXType_LValueReference;
}

static bool is_twin(pw_c_converter *converter, CXCursor method, CXCursor other)
{
    pw_c_source *source = converter->source;
    int count = clang_Cursor_getNumArguments(method);
    bool is_alike = clang_equalCursors(clang_getCursorSemanticParent(other),
                                       clang_getCursorSemanticParent(method)) &&
                    !clang_CXXMethod_isConst(other) && returns_reference(other) &&
                    clang_getCXXAccessSpecifier(other) == CX_CXXPublic &&
                    clang_Cursor_getNumArguments(other) == count &&
                    pw_equal(pw_c_keep(source, clang_getCursorSpelling(other)),
                             pw_c_keep(source, clang_getCursorSpelling(method)));
    for (int at = 0; is_alike && at < count; at++)
        is_alike = clang_equalTypes(parameter_type(method, at), parameter_type(other, at));
    return is_alike;
}

/* The object on which the accessor gives an address; or NULL. A `const` accessor that returns a
 * copy has none, but its twin that is not `const` may name the same element. */
static const char *object_pattern(pw_c_converter *converter, const pw_c_inlining *call,
                                  const pw_c_node *object, layout *state, const pw_c_node *body)
{
    CXCursor method = call->function;
    if (returns_reference(method) || body->type->element)
        return "@";
    const char *class = pw_cxx_type_text(
        converter->source, clang_getCursorType(clang_getCursorSemanticParent(method)));
    PW_EACH (other, &converter->source->methods) {
        const pw_c_node *twin = is_twin(converter, method, *other)
                                    ? convert_body(converter, call->call, *other, state)
                                    : NULL;
        if (class && twin && are_same(body, twin) && pw_cxx_declares(object, method))
            return pw_arena_format(&converter->source->arena, "const_cast<%s &>(@)", class);
    }
    return NULL;
}

/* A call at the origin, or one step from it along `moved`. Suffixes keep to the same overload. */
static const char *call_pattern(pw_c_converter *converter, CXCursor method, const layout *state,
                                const char *object, int moved)
{
    static const char *const suffixes[] = {[CXType_UInt] = "U",
                                           [CXType_ULong] = "UL",
                                           [CXType_ULongLong] = "ULL",
                                           [CXType_Long] = "L",
                                           [CXType_LongLong] = "LL"};
    pw_arena *arena = &converter->source->arena;
    const char *name = pw_c_keep(converter->source, clang_getCursorSpelling(method));
    const char *list = "";
    for (int at = 0; at < state->count; at++) {
        enum CXTypeKind kind = parameter_type(method, at).kind;
        const char *argument =
            state->has_table && at == state->row
                ? pw_arena_format(arena, "(%s)" PW_ANY_ROW, state->stand_ins[at + 1].type->spelling)
                : pw_arena_format(arena, "%" PRId64 "%s", state->origins[at] + (at == moved),
                                  kind < PW_COUNT_OF(suffixes) && suffixes[kind] ? suffixes[kind]
                                                                                 : "");
        list = pw_arena_format(arena, "%s%s%s", list, at ? ", " : "", argument);
    }
    if (pw_equal(name, "operator[]"))
        return pw_arena_format(arena, "%s[%s]", object, list);
    if (pw_equal(name, "operator()"))
        return pw_arena_format(arena, "%s(%s)", object, list);
    return pw_arena_format(arena, "%s.%s(%s)", object, name, list);
}

static pw_c_node *computed(pw_c_converter *converter, const pw_c_inlining *call, const char *name,
                           const pw_c_type *type)
{
    return pw_cxx_computed(converter, call->call,
                           pw_cxx_convert_object(converter, call->call, call->object), name, type);
}

static pw_c_node *wide_argument(pw_c_converter *converter, const pw_c_inlining *call, int position)
{
    pw_c_node *value = pw_c_convert(
        converter, clang_Cursor_getArgument(call->call, call->first_argument + position));
    pw_cxx_mark_loaded(value);
    return pw_cxx_node(converter, call->call, PW_C_CAST, NULL, pw_cxx_long(true), value, NULL);
}

/* `address` is "&", or "" for an accessor that gives a pointer. NULL if there is only a row. */
static pw_c_node *build_offset(pw_c_converter *converter, const pw_c_inlining *call,
                               const layout *state, const char *object, const char *address)
{
    CXCursor place = call->call;
    const pw_c_type *wide = pw_cxx_long(true);
    pw_c_node *sum = NULL;
    for (int at = 0; at < state->count; at++) {
        if (state->has_table && at == state->row)
            continue;
        pw_c_node *term = wide_argument(converter, call, at);
        if (state->origins[at])
            term = pw_cxx_node(converter, place, PW_C_BINARY, "-", wide, term,
                               pw_cxx_integer(converter, place, wide, state->origins[at]));
        if (!state->is_unit[at]) {
            const char *name =
                pw_arena_format(&converter->source->arena, "(%s%s - %s%s)", address,
                                call_pattern(converter, call->function, state, object, at), address,
                                call_pattern(converter, call->function, state, object, -1));
            pw_c_node *stride = computed(converter, call, name, wide);
            stride->is_stride = true;
            term = pw_cxx_node(converter, place, PW_C_BINARY, "*", wide, term, stride);
        }
        sum = sum ? pw_cxx_node(converter, place, PW_C_BINARY, "+", wide, sum, term) : term;
    }
    return sum;
}

static pw_c_node *convert_access(pw_c_converter *converter, const pw_c_inlining *call,
                                 layout *state, const pw_c_node *body)
{
    CXCursor place = call->call;
    const pw_c_type *type = pw_c_convert_type(converter, clang_getCursorType(place));
    bool gives_pointer = type->kind == PW_C_POINTER && !returns_reference(call->function);
    /* With these, asking for an element that the loops never touch could end the program. */
    bool is_checked = pw_c_find_name(converter->source, "_GLIBCXX_ASSERTIONS")->macro != 0;
    const char *object = object_pattern(
        converter, call, pw_cxx_convert_object(converter, place, call->object), state, body);
    if (is_checked || !object || !is_linear_access(state, body, gives_pointer))
        return NULL;
    const char *address = gives_pointer ? "" : "&";
    const char *name = pw_arena_format(&converter->source->arena, gives_pointer ? "%s" : "(&%s)",
                                       call_pattern(converter, call->function, state, object, -1));
    pw_c_node *origin =
        computed(converter, call, name, gives_pointer ? type : pw_c_pointer_to(converter, type));
    pw_c_node *offset = build_offset(converter, call, state, object, address);
    if (state->has_table) {
        origin = pw_cxx_node(converter, place, PW_C_ROW, NULL, origin->type, origin,
                             wide_argument(converter, call, state->row));
        origin->name = "an accessor that takes its rows from a private table";
        offset = offset ? offset : pw_cxx_integer(converter, place, pw_cxx_long(true), 0);
    }
    if (gives_pointer)
        return pw_cxx_node(converter, place, PW_C_BINARY, "+", type, origin, offset);
    pw_c_node *element = pw_cxx_element(converter, place, origin, offset);
    element->is_loaded = !returns_reference(call->function);
    return element;
}

pw_c_node *pw_cxx_opaque_call(pw_c_converter *converter, const pw_c_inlining *call)
{
    CXCursor method = call->function;
    const char *name = pw_c_keep(converter->source, clang_getCursorSpelling(method));
    bool is_operator = pw_equal(name, "operator()") || pw_equal(name, "operator[]");
    layout state = {0};
    if (!make_stand_ins(converter, method, &state) ||
        (!is_operator && pw_starts_with(name, "operator")) ||
        clang_getSpecializedCursorTemplate(method).kind == CXCursor_FunctionTemplate)
        return NULL;
    const pw_c_node *body = convert_body(converter, call->call, method, &state);
    if (!body)
        return NULL;
    if (state.count)
        return convert_access(converter, call, &state, body);
    const pw_c_type *type = pw_c_convert_type(converter, clang_getCursorType(call->call));
    bool is_copy = type->kind == PW_C_RECORD && !returns_reference(method);
    if (is_copy || !is_steady(&state, body))
        return NULL;
    return computed(converter, call, call_pattern(converter, method, &state, "@", -1), type);
}
