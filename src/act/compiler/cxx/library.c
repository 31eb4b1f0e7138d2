/* The containers, pointers and functions of the standard library that loops are written with. */
#include "act/compiler/cxx/cxx.h"
#include "base/text/strings.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

const char *pw_cxx_standard_name(pw_c_converter *converter, CXCursor declaration)
{
    CXCursor scope = clang_getCursorSemanticParent(declaration);
    while (scope.kind == CXCursor_LinkageSpec || clang_Cursor_isInlineNamespace(scope))
        scope = clang_getCursorSemanticParent(scope);
    /* A specialisation that the user wrote can do anything. */
    bool is_standard =
        scope.kind == CXCursor_Namespace &&
        clang_Location_isInSystemHeader(clang_getCursorLocation(declaration)) &&
        pw_equal(pw_c_keep(converter->source, clang_getCursorSpelling(scope)), "std");
    return is_standard ? pw_c_keep(converter->source, clang_getCursorSpelling(declaration)) : NULL;
}

static bool is_class(pw_c_converter *converter, CXCursor class, const char *const *names)
{
    const char *name = pw_cxx_standard_name(converter, class);
    return name && pw_matches_any(name, names);
}

static const pw_c_type *element_of(pw_c_converter *converter, CXCursor class)
{
    return pw_c_convert_type(converter,
                             clang_Type_getTemplateArgumentAsType(clang_getCursorType(class), 0));
}

pw_c_node *pw_cxx_container_data(pw_c_converter *converter, CXCursor place, CXCursor class,
                                 pw_c_node *object)
{
    if (!is_class(converter, class, LIST("vector", "array", "span", "valarray")))
        return NULL;
    const pw_c_type *element = element_of(converter, class);
    if (element->kind == PW_C_BOOLEAN)
        return NULL;
    const char *name = is_class(converter, class, LIST("valarray")) ? "(&@[0])" : "data()";
    pw_c_node *data =
        pw_cxx_computed(converter, place, object, name, pw_c_pointer_to(converter, element));
    data->owns_elements = is_class(converter, class, LIST("vector"));
    return data;
}

static pw_c_node *smart_pointer(pw_c_converter *converter, CXCursor place, CXCursor class,
                                pw_c_node *object)
{
    if (!is_class(converter, class, LIST("unique_ptr", "shared_ptr")))
        return NULL;
    const pw_c_type *element = element_of(converter, class);
    element = element->kind == PW_C_ARRAY ? element->element : element;
    return pw_cxx_computed(converter, place, object, "get()", pw_c_pointer_to(converter, element));
}

/* The class as the user's type has it, where a method may belong to a base of the library's own. */
static CXCursor class_of(CXCursor object)
{
    while (object.kind == CXCursor_UnexposedExpr &&
           !clang_Cursor_isNull(pw_c_only_child(object, 0)))
        object = pw_c_only_child(object, 0);
    CXType type = clang_getCanonicalType(clang_getCursorType(object));
    return clang_getTypeDeclaration(type.kind == CXType_Pointer ? clang_getPointeeType(type)
                                                                : type);
}

pw_c_node *pw_cxx_library_method(pw_c_converter *converter, const pw_c_inlining *call)
{
    CXCursor place = call->call;
    if (clang_Cursor_isNull(call->object))
        return NULL;
    CXCursor class = class_of(call->object);
    const char *name = pw_c_keep(converter->source, clang_getCursorSpelling(call->function));
    if (!pw_cxx_standard_name(converter, class))
        return NULL;
    pw_c_node *object = pw_c_convert(converter, call->object);
    const pw_c_type *held = object->type->element ? object->type->element : object->type;
    if (held->identity != clang_getCanonicalCursor(class).data[0])
        return NULL;
    pw_c_node *data = pw_cxx_container_data(converter, place, class, object);
    if (data && pw_equal(name, "size"))
        return pw_cxx_computed(converter, place, object, "size()", pw_cxx_long(false));
    data = data ? data : smart_pointer(converter, place, class, object);
    if (!data || pw_matches_any(name, LIST("data", "get", "operator->")))
        return data;
    if (pw_equal(name, "operator*"))
        return pw_cxx_node(converter, place, PW_C_PREFIX, "*", data->type->element, data, NULL);
    if (!pw_equal(name, "operator[]"))
        return NULL;
    pw_c_node *index =
        pw_c_convert(converter, clang_Cursor_getArgument(place, call->first_argument));
    return index->type->kind == PW_C_NUMBER ? pw_cxx_element(converter, place, data, index) : NULL;
}

/* `max(a, b)` is `a < b ? b : a`, and `min(a, b)` is `b < a ? b : a`. */
static pw_c_node *convert_extreme(pw_c_converter *converter, CXCursor call, bool is_maximum)
{
    pw_c_node *parts[4];
    for (int at = 0; at < 4; at++) {
        parts[at] = pw_c_convert(converter, clang_Cursor_getArgument(call, at % 2));
        if (pw_c_has_effects(parts[at]) || parts[at]->type->kind != PW_C_NUMBER)
            return NULL;
    }
    static const pw_c_type truth = {PW_C_BOOLEAN, .spelling = "bool"};
    pw_cxx_mark_loaded(parts[0]);
    pw_cxx_mark_loaded(parts[1]);
    pw_c_node *node = pw_c_new_node(converter, call, PW_C_CHOICE, 3);
    node->children[0] = pw_cxx_node(converter, call, PW_C_BINARY, "<", &truth, parts[!is_maximum],
                                    parts[is_maximum]);
    node->children[1] = parts[3];
    node->children[2] = parts[2];
    return node;
}

pw_c_node *pw_cxx_library_function(pw_c_converter *converter, CXCursor call)
{
    CXCursor callee = clang_getCursorReferenced(call);
    CXCursor scope = clang_getCursorSemanticParent(callee);
    const char *name = pw_c_keep(converter->source, clang_getCursorSpelling(callee));
    int count = clang_Cursor_getNumArguments(call);
    bool is_standard = pw_cxx_standard_name(converter, callee) != NULL;
    if (is_standard && count == 2 && pw_matches_any(name, LIST("min", "max")))
        return convert_extreme(converter, call, pw_equal(name, "max"));
    while (scope.kind == CXCursor_LinkageSpec)
        scope = clang_getCursorSemanticParent(scope);
    if (!is_standard && scope.kind != CXCursor_TranslationUnit)
        return NULL;
    pw_c_node *node = pw_c_new_node(converter, call, PW_C_CALL, count);
    bool is_real = node->type->kind == PW_C_NUMBER && pw_types[node->type->number].is_real;
    node->name = is_real && pw_equal(name, "abs") ? "fabs" : name;
    for (int at = 0; at < count; at++)
        node->children[at] = pw_c_convert(converter, clang_Cursor_getArgument(call, at));
    return node;
}
