/* Finds the functions of a C++ file: in namespaces, in classes, as lambdas, and as instantiations.
 * libclang lists those last after everything else, if its index is told to keep to local ones. */
#include "act/compiler/cxx/cxx.h"
#include "base/text/strings.h"

/* Each costs an analysis of all its loops. */
enum {
    MOST_INSTANCES = 8
};

typedef struct pattern {
    CXCursor cursor;
    unsigned body;
    int instance_count;
} pattern;

typedef struct survey {
    pw_c_source *source;
    pw_c_function **link;
    pw_map seen;
    PW_ARRAY(pattern) patterns;
    CXCursor named;            /* the function around the lambdas that are being visited */
    pw_c_function description; /* what they take from it */
} survey;

static bool is_function(CXCursor cursor)
{
    return cursor.kind == CXCursor_FunctionDecl || cursor.kind == CXCursor_FunctionTemplate ||
           (cursor.kind >= CXCursor_CXXMethod && cursor.kind <= CXCursor_ConversionFunction &&
            cursor.kind != CXCursor_Namespace && cursor.kind != CXCursor_LinkageSpec);
}

static CXCursor body_of(CXCursor function)
{
    pw_cursor_list parts = pw_c_children(function);
    CXCursor body = parts.count ? pw_array_last(&parts) : clang_getNullCursor();
    pw_array_free(&parts);
    return body.kind == CXCursor_CompoundStmt ? body : clang_getNullCursor();
}

CXFile pw_cxx_file_of(CXCursor cursor)
{
    CXFile file;
    clang_getExpansionLocation(clang_getCursorLocation(cursor), &file, NULL, NULL, NULL);
    return file;
}

static bool is_constant_function(pw_c_source *source, CXCursor function, CXCursor body)
{
    size_t first = pw_c_token_at(
        &source->tokens, pw_c_offset_of(clang_getRangeStart(clang_getCursorExtent(function))));
    size_t end = pw_c_token_at(&source->tokens, pw_c_offset_of(clang_getCursorLocation(body)));
    for (size_t at = first; at < end; at++)
        if (pw_c_macro_holds(source, pw_c_word(&source->tokens, at), "constexpr") ||
            pw_equal(pw_c_word(&source->tokens, at), "consteval"))
            return true;
    return false;
}

static void add_function(survey *state, CXCursor cursor)
{
    CXCursor body = body_of(cursor);
    pw_c_function *function = clang_Cursor_isNull(body)
                                  ? NULL
                                  : pw_c_convert_function(state->source, cursor, state->named);
    if (!function)
        return;
    function->position = INT32_MAX;
    function->instance = state->description.instance;
    function->instance_test = state->description.instance_test;
    if (state->description.obstacle)
        function->obstacle = state->description.obstacle;
    *state->link = function;
    state->link = &function->next;
}

static enum CXChildVisitResult find_lambdas(CXCursor cursor, CXCursor parent, CXClientData data);

/* Returns whether the lambda is generic and has any. */
static bool add_lambda_instances(survey *state, CXCursor lambda)
{
    CXCursor closure = clang_getTypeDeclaration(clang_getCursorType(lambda));
    pw_c_function around = state->description;
    int count = 0;
    PW_EACH (method, &state->source->methods) {
        if (!clang_equalCursors(clang_getCursorSemanticParent(*method), closure) ||
            clang_getSpecializedCursorTemplate(*method).kind != CXCursor_FunctionTemplate ||
            ++count > MOST_INSTANCES)
            continue;
        pw_cxx_describe_generic_lambda(state->source, *method, &state->description);
        add_function(state, *method);
        clang_visitChildren(*method, find_lambdas, state);
        state->description = around;
    }
    return count > 0;
}

static enum CXChildVisitResult find_lambdas(CXCursor cursor, CXCursor parent, CXClientData data)
{
    (void)parent;
    survey *state = data;
    if (cursor.kind != CXCursor_LambdaExpr)
        return CXChildVisit_Recurse;
    bool is_new;
    pw_map_slot(&state->seen, (uintptr_t)cursor.data[1], &is_new);
    if (!is_new || add_lambda_instances(state, cursor))
        return CXChildVisit_Continue;
    add_function(state, cursor);
    return CXChildVisit_Recurse;
}

static void add_with_lambdas(survey *state, CXCursor cursor, pw_c_function description)
{
    if (is_function(cursor) && is_constant_function(state->source, cursor, body_of(cursor)))
        description.obstacle = "its function is constexpr, and a library cannot be called while "
                               "the program is compiled";
    state->named = cursor;
    state->description = description;
    if (is_function(cursor))
        add_function(state, cursor);
    clang_visitChildren(cursor, find_lambdas, state);
}

static bool is_in_template(CXCursor cursor)
{
    for (; clang_isDeclaration(cursor.kind); cursor = clang_getCursorSemanticParent(cursor))
        if (cursor.kind >= CXCursor_FunctionTemplate &&
            cursor.kind <= CXCursor_ClassTemplatePartialSpecialization)
            return true;
    return false;
}

static bool is_in_function(CXCursor cursor)
{
    do
        cursor = clang_getCursorSemanticParent(cursor);
    while (clang_isDeclaration(cursor.kind) && !is_function(cursor));
    return is_function(cursor);
}

static void visit_definition(survey *state, CXCursor cursor, CXCursor body)
{
    unsigned offset = pw_c_offset_of(clang_getCursorLocation(body));
    pw_c_function description = {0};
    PW_EACH (each, &state->patterns) {
        if (each->body != offset)
            continue;
        if (++each->instance_count <= MOST_INSTANCES) {
            pw_cxx_describe_instance(state->source, each->cursor, cursor, &description);
            add_with_lambdas(state, cursor, description);
        }
        return;
    }
    CXCursor origin = clang_getSpecializedCursorTemplate(cursor);
    bool is_instance =
        !clang_Cursor_isNull(origin) &&
        clang_equalLocations(clang_getCursorLocation(origin), clang_getCursorLocation(cursor));
    if (is_in_template(cursor) || is_in_template(clang_getCursorLexicalParent(cursor)))
        pw_array_push(&state->patterns, (pattern){cursor, offset});
    else if (!is_instance && !is_in_function(cursor))
        add_with_lambdas(state, cursor, description);
}

static enum CXChildVisitResult find_any_loop(CXCursor cursor, CXCursor parent, CXClientData data)
{
    (void)parent;
    (void)data;
    return cursor.kind == CXCursor_ForStmt || cursor.kind == CXCursor_CXXForRangeStmt
               ? CXChildVisit_Break
               : CXChildVisit_Recurse;
}

static enum CXChildVisitResult visit(CXCursor cursor, CXCursor parent, CXClientData data)
{
    (void)parent;
    survey *state = data;
    pw_c_source *source = state->source;
    if (!clang_isDeclaration(cursor.kind) || !pw_c_find_file(source, pw_cxx_file_of(cursor)))
        return CXChildVisit_Continue;
    if (cursor.kind == CXCursor_VarDecl && !is_in_template(cursor) &&
        clang_File_isEqual(pw_cxx_file_of(cursor), source->file))
        add_with_lambdas(state, cursor, (pw_c_function){0});
    if (!is_function(cursor))
        return cursor.kind == CXCursor_VarDecl ? CXChildVisit_Continue : CXChildVisit_Recurse;
    CXCursor body = body_of(cursor);
    bool is_new = false;
    if (!clang_Cursor_isNull(body))
        pw_map_slot(&state->seen, (uintptr_t)cursor.data[0], &is_new);
    pw_c_file *file = is_new ? pw_c_find_file(source, pw_cxx_file_of(body)) : NULL;
    if (file == source->files.items[0])
        visit_definition(state, cursor, body);
    else if (file && !file->has_loops)
        file->has_loops = clang_visitChildren(body, find_any_loop, NULL) != 0;
    return CXChildVisit_Continue;
}

static enum CXChildVisitResult note_method(CXCursor cursor, CXCursor parent, CXClientData data)
{
    (void)parent;
    pw_c_source *source = data;
    if (!clang_isDeclaration(cursor.kind) ||
        clang_Location_isInSystemHeader(clang_getCursorLocation(cursor)))
        return CXChildVisit_Continue;
    if (cursor.kind == CXCursor_CXXMethod && clang_isCursorDefinition(cursor))
        pw_array_push(&source->methods, cursor);
    return is_function(cursor) ? CXChildVisit_Continue : CXChildVisit_Recurse;
}

void pw_cxx_read_functions(pw_c_source *source)
{
    survey state = {source, &source->functions};
    CXCursor unit = clang_getTranslationUnitCursor(source->unit);
    clang_visitChildren(unit, note_method, source);
    clang_visitChildren(unit, visit, &state);
    PW_EACH (each, &state.patterns)
        if (!each->instance_count)
            add_with_lambdas(&state, each->cursor,
                             (pw_c_function){.obstacle =
                                                 "it is in a template that is not "
                                                 "instantiated here, so its types are unknown"});
    pw_array_free(&state.patterns);
    pw_map_free(&state.seen);
}
