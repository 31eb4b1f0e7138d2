/* Calls in C++: to the standard library, to accessors, to lambdas, and to everything else. */
#include "act/compiler/cxx/cxx.h"
#include "base/text/strings.h"

enum {
    LONGEST_SPELLING = 200
};

const char *pw_cxx_text_of(pw_c_converter *converter, CXCursor cursor)
{
    CXSourceRange range = clang_getCursorExtent(cursor);
    CXFile files[2];
    unsigned offsets[2];
    size_t size = 0;
    clang_getFileLocation(clang_getRangeStart(range), &files[0], NULL, NULL, &offsets[0]);
    clang_getFileLocation(clang_getRangeEnd(range), &files[1], NULL, NULL, &offsets[1]);
    const char *text = files[0] && clang_File_isEqual(files[0], files[1])
                           ? clang_getFileContents(converter->source->unit, files[0], &size)
                           : NULL;
    if (!text || offsets[0] >= offsets[1] || offsets[1] > size)
        return "";
    return pw_arena_strndup(&converter->source->arena, text + offsets[0],
                            PW_MIN(offsets[1] - offsets[0], LONGEST_SPELLING));
}

static CXCursor without_casts(CXCursor cursor)
{
    while (cursor.kind == CXCursor_UnexposedExpr || cursor.kind == CXCursor_ParenExpr)
        cursor = pw_c_only_child(cursor, 0);
    return cursor;
}

/* A local lambda that starts with `[&]` names the caller's own variables. */
static bool is_transparent_lambda(pw_c_converter *converter, CXCursor object)
{
    CXCursor variable = clang_getCursorReferenced(without_casts(object));
    CXCursor lambda = without_casts(clang_Cursor_getVarDeclInitializer(variable));
    if (lambda.kind != CXCursor_LambdaExpr || converter->inlining || converter->is_lambda ||
        clang_Cursor_hasVarDeclGlobalStorage(variable))
        return false;
    const char *text = pw_cxx_text_of(converter, lambda);
    return pw_starts_with(text, "[&]") || pw_starts_with(text, "[]");
}

/* Finds a method's object. Fails if the call names the method's class too, as in `a.Base::at(i)`.
 */
static bool read_method_call(pw_c_converter *converter, CXCursor callee, pw_c_inlining *call)
{
    pw_cursor_list parts = pw_c_children(call->call);
    CXCursor access = parts.count ? parts.items[0] : clang_getNullCursor();
    pw_array_free(&parts);
    call->first_argument =
        clang_Cursor_getNumArguments(call->call) - clang_Cursor_getNumArguments(callee);
    if (call->first_argument == 1) {
        call->object = clang_Cursor_getArgument(call->call, 0);
        call->is_lambda = is_transparent_lambda(converter, call->object);
        return true;
    }
    call->object = pw_c_only_child(access, 0);
    return !call->first_argument && access.kind == CXCursor_MemberRefExpr &&
           !pw_cxx_is_qualified(access);
}

static pw_c_node *convert_own_call(pw_c_converter *converter, pw_c_inlining *call, bool is_method)
{
    if (is_method && !call->is_lambda &&
        pw_c_has_effects(pw_cxx_convert_object(converter, call->call, call->object)))
        return NULL;
    if (converter->inlining)
        return pw_c_inline(converter, call);
    bool was_hidden = converter->met_hidden;
    converter->met_hidden = false;
    pw_c_node *node = pw_c_inline(converter, call);
    if (node && (converter->met_hidden || pw_c_has_effects(node)))
        node = is_method && !call->is_lambda ? pw_cxx_opaque_call(converter, call) : NULL;
    converter->met_hidden = was_hidden;
    return node;
}

static pw_c_node *convert_known_call(pw_c_converter *converter, CXCursor cursor, CXCursor callee)
{
    bool is_method = callee.kind == CXCursor_CXXMethod && !clang_CXXMethod_isStatic(callee);
    bool is_library =
        clang_Location_isInSystemHeader(clang_getCursorLocation(callee)) ||
        pw_starts_with(pw_c_keep(converter->source, clang_getCursorSpelling(callee)), "__builtin_");
    pw_c_inlining call = {NULL, cursor, clang_getCursorDefinition(callee),
                          .object = clang_getNullCursor()};
    if (is_method && !read_method_call(converter, callee, &call))
        return NULL;
    if (is_method && is_library) {
        call.function = callee;
        return pw_cxx_library_method(converter, &call);
    }
    if (is_library)
        return callee.kind == CXCursor_FunctionDecl ? pw_cxx_library_function(converter, cursor)
                                                    : NULL;
    return convert_own_call(converter, &call, is_method);
}

static const char *describe_call(pw_c_converter *converter, CXCursor callee)
{
    pw_arena *arena = &converter->source->arena;
    const char *name = pw_c_keep(converter->source, clang_getCursorSpelling(callee));
    if (callee.kind == CXCursor_Constructor)
        return pw_arena_format(arena, "the construction of a %s", name);
    if (callee.kind != CXCursor_FunctionDecl && callee.kind != CXCursor_CXXMethod)
        return "a call through a pointer";
    const char *class =
        callee.kind == CXCursor_CXXMethod
            ? pw_c_keep(converter->source,
                        clang_getCursorSpelling(clang_getCursorSemanticParent(callee)))
            : "";
    if (!pw_c_is_identifier(class))
        return pw_arena_format(arena, "a call to %s", *class ? "a lambda" : name);
    return pw_arena_format(arena, "a call to %s::%s%s", class, name,
                           clang_CXXMethod_isVirtual(callee) ? ", which is virtual"
                           : pw_starts_with(name, "operator") || pw_equal(name, "at")
                               ? ", which checks its arguments or is more than one plain subscript"
                               : "");
}

static enum CXChildVisitResult find_escape(CXCursor cursor, CXCursor parent, CXClientData data)
{
    (void)parent;
    (void)data;
    bool escapes = cursor.kind == CXCursor_CallExpr || cursor.kind == CXCursor_CXXThrowExpr ||
                   cursor.kind == CXCursor_CXXNewExpr || cursor.kind == CXCursor_CXXConstCastExpr ||
                   clang_getCursorUnaryOperatorKind(cursor) == CXUnaryOperator_AddrOf;
    return escapes ? CXChildVisit_Break : CXChildVisit_Recurse;
}

/* A formula such as `T sign(const T &a, const T &b)` keeps no reference to its arguments. */
static bool only_loads_arguments(pw_c_converter *converter, CXCursor cursor, CXCursor callee)
{
    pw_c_inlining call = {NULL, cursor, clang_getCursorDefinition(callee)};
    return call.function.kind == CXCursor_FunctionDecl &&
           pw_c_convert_type(converter, clang_getCursorResultType(callee))->kind == PW_C_NUMBER &&
           !clang_Cursor_isNull(pw_c_accessor_expression(converter, &call)) &&
           !clang_visitChildren(call.function, find_escape, NULL);
}

static pw_c_node *convert_unknown_call(pw_c_converter *converter, CXCursor cursor, CXCursor callee)
{
    pw_c_node *node =
        pw_c_convert_all(converter, cursor, PW_C_OTHER, describe_call(converter, callee));
    if (only_loads_arguments(converter, cursor, callee))
        for (int at = 0; at < node->count; at++)
            if (node->children[at]->type->kind == PW_C_NUMBER)
                pw_cxx_mark_loaded(node->children[at]);
    return node;
}

pw_c_node *pw_cxx_convert_call(pw_c_converter *converter, CXCursor cursor)
{
    CXCursor callee = clang_getCursorReferenced(cursor);
    pw_c_node *node = convert_known_call(converter, cursor, callee);
    if (!node)
        return convert_unknown_call(converter, cursor, callee);
    const char *text = converter->inlining ? "" : pw_cxx_text_of(converter, cursor);
    if (*text && !strchr(text, '\n'))
        node->spelling = text;
    return node;
}
