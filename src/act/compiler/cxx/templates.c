/* Templates. What is proved of one instantiation says nothing of another, which may even be in
 * another file. So new code goes under a constant that is true only for the one that was read. */
#include "act/compiler/cxx/cxx.h"
#include "base/text/strings.h"

const char *pw_cxx_type_text(pw_c_source *source, CXType type)
{
    static const char anonymous[] = "(anonymous namespace)::";
    type = clang_getUnqualifiedType(clang_getCanonicalType(type));
    char *text = (char *)pw_c_keep(source, clang_getTypeSpelling(type));
    for (char *found; (found = strstr(text, anonymous));)
        memmove(found, found + strlen(anonymous), strlen(found) - strlen(anonymous) + 1);
    bool is_builtin = type.kind >= CXType_FirstBuiltin && type.kind <= CXType_LastBuiltin;
    if (strchr(text, '(') ||
        (!is_builtin && type.kind != CXType_Record && type.kind != CXType_Enum))
        return NULL;
    return is_builtin ? text : pw_arena_format(&source->arena, "::%s", text);
}

static enum CXChildVisitResult add_parameter(CXCursor cursor, CXCursor parent, CXClientData list)
{
    (void)parent;
    if (cursor.kind >= CXCursor_TemplateTypeParameter &&
        cursor.kind <= CXCursor_TemplateTemplateParameter)
        pw_array_push((pw_cursor_list *)list, cursor);
    return CXChildVisit_Continue;
}

static int by_offset(const void *a, const void *b)
{
    return PW_COMPARE(pw_c_offset_of(clang_getCursorLocation(*(const CXCursor *)a)),
                      pw_c_offset_of(clang_getCursorLocation(*(const CXCursor *)b)));
}

/* The parameters that the definition can name, from the outermost. */
static pw_cursor_list parameters_of(CXCursor pattern)
{
    pw_cursor_list list = {0};
    for (CXCursor scope = pattern;
         clang_isDeclaration(scope.kind) && scope.kind != CXCursor_Namespace;
         scope = clang_getCursorLexicalParent(scope))
        clang_visitChildren(scope, add_parameter, &list);
    pw_array_sort(&list, by_offset);
    return list;
}

typedef struct pinning {
    pw_c_source *source;
    CXCursor instance;
    pw_cursor_list parameters;
    size_t next;
    const char *words;
    const char *test;
    bool is_possible;
} pinning;

/* Other files that include a header need not have declared the classes that this one has. */
static bool is_known_everywhere(pw_c_source *source, CXType type)
{
    type = clang_getCanonicalType(type);
    if (clang_getPointeeType(type).kind != CXType_Invalid)
        return is_known_everywhere(source, clang_getPointeeType(type));
    CXCursor declaration = clang_getTypeDeclaration(type);
    if (source->unit_path == source->full_path || !clang_isDeclaration(declaration.kind))
        return true;
    const pw_c_file *file = pw_c_find_file(source, pw_cxx_file_of(declaration));
    while (file && file != source->files.items[0])
        file = file->includer;
    bool is_known = file != NULL;
    for (int at = 0; at < clang_Type_getNumTemplateArguments(type); at++)
        is_known &= is_known_everywhere(source, clang_Type_getTemplateArgumentAsType(type, at));
    return is_known;
}

/* With its qualifiers; or NULL. */
static const char *argument_text(pw_c_source *source, CXType type)
{
    type = clang_getCanonicalType(type);
    if (type.kind == CXType_LValueReference || type.kind == CXType_RValueReference) {
        const char *target = argument_text(source, clang_getPointeeType(type));
        const char *sign = type.kind == CXType_LValueReference ? "&" : "&&";
        return target ? pw_arena_format(&source->arena, "%s %s", target, sign) : NULL;
    }
    bool is_pointer = type.kind == CXType_Pointer;
    const char *text = is_pointer ? argument_text(source, clang_getPointeeType(type))
                                  : pw_cxx_type_text(source, type);
    if (!text || clang_isVolatileQualifiedType(type) || clang_isRestrictQualifiedType(type))
        return NULL;
    const char *constant = clang_isConstQualifiedType(type) ? "const " : "";
    return is_pointer ? pw_arena_format(&source->arena, "%s%s*%.5s", text,
                                        pw_ends_with(text, "*") ? "" : " ", constant)
                      : pw_arena_format(&source->arena, "%s%s", constant, text);
}

/* `value` is NULL if it cannot be written. */
static void add_test(pinning *state, const char *format, const char *name, const char *value)
{
    pw_arena *arena = &state->source->arena;
    state->is_possible &= value != NULL;
    if (!value)
        return;
    state->words = pw_arena_format(arena, "%s%s%s = %s", state->words, *state->words ? ", " : "",
                                   name, value + (pw_starts_with(value, "::") ? 2 : 0));
    state->test = pw_arena_format(arena, "%s%s%s", state->test, *state->test ? " && " : "",
                                  pw_arena_format(arena, format, name, value));
}

static void pin_type(pinning *state, const char *name, CXType type)
{
    add_test(state, "__is_same(%s, %s)", name,
             is_known_everywhere(state->source, type) ? argument_text(state->source, type) : NULL);
}

static void pin_type_of(pinning *state, const char *name, CXType type)
{
    pin_type(state, pw_arena_format(&state->source->arena, "decltype(%s)", name), type);
}

typedef struct lookup {
    pw_c_source *source;
    const char *name;
    CXCursor cursor;
} lookup;

/* An instantiation has a reference to nothing where its template names a value parameter. */
static enum CXChildVisitResult find_value(CXCursor cursor, CXCursor parent, CXClientData data)
{
    (void)parent;
    lookup *state = data;
    if (cursor.kind != CXCursor_DeclRefExpr ||
        !clang_Cursor_isNull(clang_getCursorReferenced(cursor)))
        return CXChildVisit_Recurse;
    unsigned offset = pw_c_offset_of(clang_getCursorLocation(cursor));
    const pw_c_token_list *tokens = &state->source->tokens;
    state->cursor = cursor;
    return clang_File_isEqual(pw_cxx_file_of(cursor), state->source->file) &&
                   pw_equal(pw_c_word(tokens, pw_c_token_at(tokens, offset)), state->name)
               ? CXChildVisit_Break
               : CXChildVisit_Continue;
}

static void pin_value(pinning *state, CXCursor parameter, const char *name, long long value)
{
    CXType type = clang_getCanonicalType(clang_getCursorType(parameter));
    /* With `template <auto N>`, the value alone does not tell 1 from 1u. */
    if (type.kind == CXType_Auto) {
        lookup use = {state->source, name};
        state->is_possible &= clang_visitChildren(state->instance, find_value, &use) != 0;
        if (!state->is_possible)
            return;
        type = clang_getCanonicalType(clang_getCursorType(use.cursor));
        pin_type_of(state, name, type);
    }
    add_test(state, "(long)%s == %s", name,
             pw_arena_format(&state->source->arena, "%lld",
                             type.kind == CXType_Bool ? value != 0 : value));
}

static void pin(pinning *state, CXCursor specialization, unsigned position)
{
    enum CXTemplateArgumentKind kind =
        clang_Cursor_getTemplateArgumentKind(specialization, position);
    CXCursor parameter = state->parameters.items[state->next++];
    const char *name = pw_c_keep(state->source, clang_getCursorSpelling(parameter));
    /* A class's own name, and so whatever is derived from it, depends on its unnamed parameters. */
    if (!*name)
        state->is_possible &= specialization.kind == CXCursor_FunctionDecl;
    else if (kind == CXTemplateArgumentKind_Type)
        pin_type(state, name, clang_Cursor_getTemplateArgumentType(specialization, position));
    else if (kind == CXTemplateArgumentKind_Integral)
        pin_value(state, parameter, name,
                  clang_Cursor_getTemplateArgumentValue(specialization, position));
    else
        state->is_possible = false;
}

/* Another declaration of the name of `cursor`. A capture such as `x = 1` shows only as a reference.
 */
static enum CXChildVisitResult find_namesake(CXCursor cursor, CXCursor parent, CXClientData data)
{
    (void)parent;
    lookup *state = data;
    if (cursor.kind == CXCursor_VariableRef)
        cursor = clang_getCursorReferenced(cursor);
    return clang_isDeclaration(cursor.kind) &&
                   !clang_equalLocations(clang_getCursorLocation(cursor),
                                         clang_getCursorLocation(state->cursor)) &&
                   pw_equal(pw_c_keep(state->source, clang_getCursorSpelling(cursor)), state->name)
               ? CXChildVisit_Break
               : CXChildVisit_Recurse;
}

/* The type behind an `auto` has no name, so the function can know it only by its parameter. */
static void pin_auto_parameters(pinning *state, CXCursor function)
{
    CXType own = clang_getCanonicalType(clang_getCursorType(function));
    CXType general =
        clang_getCanonicalType(clang_getCursorType(clang_getSpecializedCursorTemplate(function)));
    for (int at = 0; at < clang_Cursor_getNumArguments(function); at++) {
        CXCursor parameter = clang_Cursor_getArgument(function, at);
        const char *name = pw_c_keep(state->source, clang_getCursorSpelling(parameter));
        if (!*name || clang_equalTypes(clang_getArgType(own, at), clang_getArgType(general, at)))
            continue;
        pin_type_of(state, name, clang_getCursorType(parameter));
        state->is_possible &= !clang_visitChildren(function, find_namesake,
                                                   &(lookup){state->source, name, parameter});
    }
}

static void pin_arguments(pinning *state, CXCursor scope)
{
    enum CXCursorKind origin = clang_getSpecializedCursorTemplate(scope).kind;
    /* libclang gives the arguments of a method only if it is asked as for a plain function. */
    if (origin == CXCursor_FunctionTemplate)
        scope.kind = CXCursor_FunctionDecl;
    state->is_possible &= origin != CXCursor_ClassTemplatePartialSpecialization;
    bool has_auto = false;
    for (int at = 0; at < clang_Cursor_getNumTemplateArguments(scope) && state->is_possible; at++) {
        has_auto = state->next == state->parameters.count;
        if (!has_auto)
            pin(state, scope, at);
        else
            state->is_possible =
                origin == CXCursor_FunctionTemplate &&
                clang_Cursor_getTemplateArgumentKind(scope, at) == CXTemplateArgumentKind_Type;
    }
    if (has_auto && state->is_possible)
        pin_auto_parameters(state, scope);
}

static void pin_scope(pinning *state, CXCursor scope)
{
    if (!clang_isDeclaration(scope.kind))
        return;
    pin_scope(state, clang_getCursorSemanticParent(scope));
    pin_arguments(state, scope);
}

static void describe(pinning *state, pw_c_function *description)
{
    if (!state->is_possible || state->next != state->parameters.count || !*state->test)
        description->obstacle =
            "it is in a template with a parameter pack or another argument that cannot be named "
            "there, so new code could not be kept to the instantiations that were checked";
    else if (state->source->flags.cxx_standard < 201703)
        description->obstacle = "it is in a template, and keeping new code to the instantiations "
                                "that were checked needs -std=c++17 or later";
    description->instance = state->is_possible && *state->words ? state->words : NULL;
    description->instance_test = state->test;
    pw_array_free(&state->parameters);
}

void pw_cxx_describe_instance(pw_c_source *source, CXCursor pattern, CXCursor instance,
                              pw_c_function *description)
{
    pinning state = {source, instance, parameters_of(pattern), 0, "", "", true};
    pin_scope(&state, instance);
    describe(&state, description);
}

void pw_cxx_describe_generic_lambda(pw_c_source *source, CXCursor instance,
                                    pw_c_function *description)
{
    pinning state = {source, instance, .words = description->instance ? description->instance : "",
                     .test = description->instance_test ? description->instance_test : "",
                     .is_possible = true};
    clang_visitChildren(clang_getSpecializedCursorTemplate(instance), add_parameter,
                        &state.parameters);
    pin_arguments(&state, instance);
    describe(&state, description);
}
