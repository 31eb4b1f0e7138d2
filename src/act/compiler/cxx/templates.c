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
    if (type.kind == CXType_Pointer)
        return is_known_everywhere(source, clang_getPointeeType(type));
    CXCursor declaration = clang_getTypeDeclaration(type);
    if (source->unit_path == source->full_path || !clang_isDeclaration(declaration.kind))
        return true;
    CXFile handle;
    clang_getExpansionLocation(clang_getCursorLocation(declaration), &handle, NULL, NULL, NULL);
    const pw_c_file *file = pw_c_find_file(source, handle);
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

static void pin(pinning *state, CXCursor specialization, unsigned position)
{
    pw_c_source *source = state->source;
    pw_arena *arena = &source->arena;
    enum CXTemplateArgumentKind kind =
        clang_Cursor_getTemplateArgumentKind(specialization, position);
    CXCursor parameter = state->parameters.items[state->next++];
    const char *name = pw_c_keep(source, clang_getCursorSpelling(parameter));
    const char *value = NULL;
    /* A class's own name, and so whatever is derived from it, depends on its unnamed parameters. */
    state->is_possible &= *name || specialization.kind == CXCursor_FunctionDecl ||
                          specialization.kind == CXCursor_CXXMethod;
    if (!*name)
        return;
    if (kind == CXTemplateArgumentKind_Type) {
        CXType type = clang_Cursor_getTemplateArgumentType(specialization, position);
        value = is_known_everywhere(source, type) ? argument_text(source, type) : NULL;
    } else if (kind == CXTemplateArgumentKind_Integral) {
        long long number = clang_Cursor_getTemplateArgumentValue(specialization, position);
        enum CXTypeKind type = clang_getCanonicalType(clang_getCursorType(parameter)).kind;
        /* With `template <auto N>`, the value alone does not tell 1 from 1u. */
        if (type != CXType_Auto)
            value = pw_arena_format(arena, "%lld", type == CXType_Bool ? number != 0 : number);
    }
    state->is_possible &= value && !strchr(name, ':');
    if (!state->is_possible)
        return;
    state->words = pw_arena_format(arena, "%s%s%s = %s", state->words, *state->words ? ", " : "",
                                   name, value + (pw_starts_with(value, "::") ? 2 : 0));
    const char *test = pw_arena_format(
        arena, kind == CXTemplateArgumentKind_Type ? "__is_same(%s, %s)" : "(long)%s == %s", name,
        value);
    state->test = pw_arena_format(arena, "%s%s%s", state->test, *state->test ? " && " : "", test);
}

static void pin_scope(pinning *state, CXCursor scope)
{
    if (!clang_isDeclaration(scope.kind))
        return;
    pin_scope(state, clang_getCursorSemanticParent(scope));
    enum CXCursorKind origin = clang_getSpecializedCursorTemplate(scope).kind;
    int count = clang_Cursor_getNumTemplateArguments(scope);
    state->is_possible &= origin != CXCursor_ClassTemplatePartialSpecialization &&
                          !(count < 0 && origin == CXCursor_FunctionTemplate);
    for (int at = 0; at < count && state->is_possible; at++) {
        state->is_possible = state->next < state->parameters.count;
        if (state->is_possible)
            pin(state, scope, at);
    }
}

void pw_cxx_describe_instance(pw_c_source *source, CXCursor pattern, CXCursor instance,
                              pw_c_function *description)
{
    pinning state = {source, parameters_of(pattern), 0, "", "", true};
    pin_scope(&state, instance);
    if (!state.is_possible || state.next != state.parameters.count || !*state.test)
        description->obstacle =
            "it is in a template whose arguments cannot be named there, so "
            "new code could not be kept to the instantiations that were checked";
    else if (source->flags.cxx_standard < 201703)
        description->obstacle = "it is in a template, and keeping new code to the instantiations "
                                "that were checked needs -std=c++17 or later";
    description->instance = state.is_possible && *state.words ? state.words : NULL;
    description->instance_test = state.test;
    pw_array_free(&state.parameters);
}
