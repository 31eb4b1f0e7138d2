/* The expressions in which C++ differs from C, apart from calls. */
#include "act/compiler/cxx/cxx.h"
#include "base/text/strings.h"

static pw_c_node *unknown(pw_c_converter *converter, CXCursor place, const char *what,
                          pw_c_node *operand)
{
    const pw_c_type *type = pw_c_convert_type(converter, clang_getCursorType(place));
    pw_c_node *node = pw_cxx_node(converter, place, PW_C_OTHER, NULL, type, operand, NULL);
    node->name = what;
    return node;
}

static pw_c_node *convert_this(pw_c_converter *converter, CXCursor place)
{
    const pw_c_inlining *call = converter->inlining;
    if (!call) {
        const pw_c_type *class =
            pw_c_convert_type(converter, clang_getCursorType(converter->owner));
        if (!converter->self)
            converter->self =
                pw_c_add_variable(converter, "this", pw_c_pointer_to(converter, class));
        return pw_cxx_use(converter, place, converter->self);
    }
    if (call->stand_ins)
        return pw_cxx_use(converter, place, call->stand_ins);
    converter->inlining = call->outer;
    pw_c_node *node = pw_cxx_convert_object(converter, call->call,
                                            call->is_lambda ? clang_getNullCursor() : call->object);
    if (node->type->kind != PW_C_POINTER)
        node = pw_cxx_address_of(converter, call->call, node);
    converter->inlining = call;
    return node;
}

pw_c_node *pw_cxx_convert_object(pw_c_converter *converter, CXCursor place, CXCursor cursor)
{
    return clang_Cursor_isNull(cursor) ? convert_this(converter, place)
                                       : pw_c_convert(converter, cursor);
}

bool pw_cxx_declares(const pw_c_node *holder, CXCursor member)
{
    const pw_c_type *type = holder->type->element ? holder->type->element : holder->type;
    return type->identity ==
           clang_getCanonicalCursor(clang_getCursorSemanticParent(member)).data[0];
}

static enum CXChildVisitResult find_qualifier(CXCursor cursor, CXCursor parent, CXClientData data)
{
    (void)parent;
    (void)data;
    return clang_isReference(cursor.kind) ? CXChildVisit_Break : CXChildVisit_Continue;
}

bool pw_cxx_is_qualified(CXCursor member_access)
{
    return clang_visitChildren(member_access, find_qualifier, NULL) != 0;
}

static bool may_name(const pw_c_converter *converter, const pw_c_node *holder, CXCursor field)
{
    CXCursor class = clang_getCanonicalCursor(clang_getCursorSemanticParent(field));
    return pw_cxx_declares(holder, field) &&
           (clang_getCXXAccessSpecifier(field) == CX_CXXPublic ||
            clang_equalCursors(class, clang_getCanonicalCursor(converter->owner)));
}

pw_c_node *pw_cxx_convert_member(pw_c_converter *converter, CXCursor cursor)
{
    CXCursor field = clang_getCursorReferenced(cursor);
    if (field.kind != CXCursor_FieldDecl || pw_cxx_is_qualified(cursor))
        return pw_c_convert_all(converter, cursor, PW_C_OTHER, "a static or qualified member");
    pw_c_node *holder = pw_cxx_convert_object(converter, cursor, pw_c_only_child(cursor, 0));
    if (converter->inlining && !converter->inlining->is_lambda)
        converter->met_hidden |= !may_name(converter, holder, field);
    const pw_c_type *type = pw_c_convert_type(converter, clang_getCursorType(cursor));
    const char *name = pw_c_keep(converter->source, clang_getCursorSpelling(field));
    if (!*name || strchr(name, '('))
        return unknown(converter, cursor, "a member of an anonymous struct or union", holder);
    if (clang_getCanonicalType(clang_getCursorType(field)).kind != CXType_LValueReference)
        return pw_cxx_member(converter, cursor, holder, name, type);
    pw_c_node *pointer = pw_cxx_computed(
        converter, cursor, holder, pw_arena_format(&converter->source->arena, "(&@.%s)", name),
        pw_c_pointer_to(converter, type));
    return pw_cxx_node(converter, cursor, PW_C_PREFIX, "*", type, pointer, NULL);
}

/* The scopes around a declaration, from `::` on; or NULL. */
static const char *scope_text(pw_c_source *source, CXCursor declaration)
{
    CXCursor scope = clang_getCursorSemanticParent(declaration);
    if (scope.kind == CXCursor_TranslationUnit)
        return "::";
    if (scope.kind != CXCursor_Namespace && scope.kind != CXCursor_LinkageSpec) {
        const char *class = pw_cxx_type_text(source, clang_getCursorType(scope));
        return class ? pw_arena_format(&source->arena, "%s::", class) : NULL;
    }
    const char *outer = scope_text(source, scope);
    const char *name = pw_c_keep(source, clang_getCursorSpelling(scope));
    return outer && *name ? pw_arena_format(&source->arena, "%s%s::", outer, name) : outer;
}

static bool is_written_with_scope(CXCursor use)
{
    return !clang_equalLocations(clang_getCursorLocation(use),
                                 clang_getRangeStart(clang_getCursorExtent(use)));
}

static bool has_template_arguments(CXCursor use)
{
    CXSourceRange arguments = clang_getCursorReferenceNameRange(
        use, CXNameRange_WantTemplateArgs | CXNameRange_WantSinglePiece, 0);
    return !clang_equalRanges(
        arguments, clang_getCursorReferenceNameRange(use, CXNameRange_WantSinglePiece, 0));
}

/* What the function itself declares may be out of scope before the loop. */
static enum CXChildVisitResult find_local_name(CXCursor cursor, CXCursor parent, CXClientData data)
{
    (void)parent;
    const pw_c_converter *converter = data;
    CXCursor target = clang_getCursorReferenced(cursor);
    unsigned offset = pw_c_offset_of(clang_getCursorLocation(target));
    return offset > pw_c_offset_of(clang_getCursorLocation(converter->definition)) &&
                   offset < pw_c_offset_of(clang_getCursorLocation(cursor)) &&
                   clang_File_isEqual(pw_cxx_file_of(target), converter->source->file)
               ? CXChildVisit_Break
               : CXChildVisit_Recurse;
}

static bool is_from_macro(CXSourceLocation location)
{
    unsigned offset;
    clang_getSpellingLocation(location, NULL, NULL, NULL, &offset);
    return offset != pw_c_offset_of(location);
}

/* An integer such as `Traits<T>::value` or `width<T>`, named as it is written; or NULL. */
static pw_c_node *convert_scoped_constant(pw_c_converter *converter, CXCursor cursor)
{
    bool is_enumerator = clang_getCursorReferenced(cursor).kind == CXCursor_EnumConstantDecl;
    if (converter->inlining || !(is_written_with_scope(cursor) || has_template_arguments(cursor)) ||
        !(is_enumerator || clang_isConstQualifiedType(clang_getCursorType(cursor))))
        return NULL;
    pw_c_node *node = pw_c_convert_constant(converter, cursor);
    const char *text = pw_cxx_text_of(converter, cursor);
    if (strlen(text) == node->end - node->start && !strpbrk(text, "\n/") &&
        !is_from_macro(clang_getRangeStart(clang_getCursorExtent(cursor))) &&
        !clang_visitChildren(cursor, find_local_name, converter))
        node->name = text;
    return node->kind == PW_C_INTEGER && (node->name || is_enumerator) ? node : NULL;
}

pw_c_node *pw_cxx_finish_use(pw_c_converter *converter, CXCursor cursor, pw_c_node *use)
{
    pw_c_source *source = converter->source;
    pw_c_variable *variable = use->variable;
    CXCursor target = clang_getCursorReferenced(cursor);
    const char *name = pw_c_keep(source, clang_getCursorSpelling(target));
    if (is_written_with_scope(cursor) || has_template_arguments(cursor)) {
        const char *scope = scope_text(source, target);
        if (!scope || has_template_arguments(cursor))
            return unknown(converter, cursor, "a variable of a template", use);
        variable->name = pw_arena_format(&source->arena,
                                         variable->is_reference ? "(&%s%s)" : "%s%s", scope, name);
    }
    if (!variable->is_reference)
        return use;
    use->is_loaded = true;
    pw_c_node *node =
        pw_cxx_node(converter, cursor, PW_C_PREFIX, "*", variable->type->element, use, NULL);
    node->spelling = name;
    return node;
}

/* libclang does not say what an implicit cast does. One that binds a reference adds `const`. */
pw_c_node *pw_cxx_convert_cast(pw_c_converter *converter, CXCursor cursor, pw_c_node *operand)
{
    CXType written = clang_getCanonicalType(clang_getCursorType(cursor));
    const pw_c_type *type = pw_c_convert_type(converter, written);
    bool is_implicit = cursor.kind == CXCursor_UnexposedExpr;
    bool is_scalar = type->kind != PW_C_RECORD && type->kind != PW_C_ARRAY;
    if (is_implicit && is_scalar && !clang_isConstQualifiedType(written))
        pw_cxx_mark_loaded(operand);
    if (is_implicit && type->kind == PW_C_POINTER && operand->type->kind == PW_C_RECORD)
        return unknown(converter, cursor, "an unusual conversion", operand);
    bool keeps_object = pw_cxx_is_lvalue(operand) || operand->kind == PW_C_CHOICE;
    if (!is_implicit && type->kind != PW_C_VOID &&
        ((keeps_object && !operand->is_loaded) || !is_scalar))
        return unknown(converter, cursor, "a cast to a reference or a class", operand);
    if (type->kind != PW_C_BOOLEAN || operand->type->kind == PW_C_BOOLEAN)
        return NULL;
    if (operand->kind == PW_C_INTEGER && !operand->integer && !operand->name)
        return pw_cxx_integer(converter, cursor, type, 0); /* as in `while (0)` */
    return pw_cxx_node(converter, cursor, PW_C_PREFIX, "!", type,
                       pw_cxx_node(converter, cursor, PW_C_PREFIX, "!", type, operand, NULL), NULL);
}

typedef struct capturing {
    pw_c_converter *converter;
    CXCursor lambda;
    PW_ARRAY(pw_c_node *) uses;
} capturing;

static enum CXChildVisitResult add_capture(CXCursor cursor, CXCursor parent, CXClientData data)
{
    (void)parent;
    capturing *state = data;
    CXCursor target = clang_getCursorReferenced(cursor);
    if ((cursor.kind == CXCursor_VariableRef || cursor.kind == CXCursor_DeclRefExpr) &&
        (target.kind == CXCursor_VarDecl || target.kind == CXCursor_ParmDecl) &&
        clang_getCursorLinkage(target) == CXLinkage_NoLinkage &&
        pw_c_offset_of(clang_getCursorLocation(target)) <
            pw_c_offset_of(clang_getCursorLocation(state->lambda))) {
        pw_c_variable *variable = pw_c_convert_variable(state->converter, target);
        pw_c_node *use = pw_cxx_use(state->converter, state->lambda, variable);
        use->is_loaded = variable->is_reference;
        pw_array_push(&state->uses, use);
    }
    /* libclang does not visit the initialiser of a capture such as `&x = y`. */
    bool has_initializer =
        cursor.kind == CXCursor_VariableRef &&
        clang_equalLocations(clang_getCursorLocation(target), clang_getCursorLocation(cursor));
    if (has_initializer)
        clang_visitChildren(target, add_capture, state);
    return CXChildVisit_Recurse;
}

/* Its loops are those of a function of its own. Here it only lets out the variables that it names.
 */
static pw_c_node *convert_lambda(pw_c_converter *converter, CXCursor cursor)
{
    capturing state = {converter, cursor};
    clang_visitChildren(cursor, add_capture, &state);
    pw_c_node *node = pw_c_new_node(converter, cursor, PW_C_OTHER, (int)state.uses.count);
    node->name = "a lambda";
    for (int at = 0; at < node->count; at++)
        node->children[at] = state.uses.items[at];
    pw_array_free(&state.uses);
    return node;
}

/* `T{x}`, `T{}`, `T()`, a default argument, or the argument of a template. */
static pw_c_node *convert_simple_value(pw_c_converter *converter, CXCursor cursor)
{
    const pw_c_type *type = pw_c_convert_type(converter, clang_getCursorType(cursor));
    pw_cursor_list children = pw_c_children(cursor);
    pw_c_node *node = NULL;
    if (type->kind != PW_C_NUMBER && type->kind != PW_C_BOOLEAN)
        node = NULL;
    else if (cursor.kind == CXCursor_InitListExpr && children.count == 1)
        node = pw_cxx_node(converter, cursor, PW_C_CAST, NULL, type,
                           pw_c_convert(converter, children.items[0]), NULL);
    else if (cursor.kind == CXCursor_InitListExpr && !children.count)
        node = pw_cxx_node(converter, cursor, PW_C_CAST, NULL, type,
                           pw_cxx_integer(converter, cursor, pw_cxx_long(true), 0), NULL);
    else if (!children.count || cursor.kind == CXCursor_DeclRefExpr)
        node = pw_c_convert_constant(converter, cursor);
    pw_array_free(&children);
    return node;
}

pw_c_node *pw_cxx_convert_expression(pw_c_converter *converter, CXCursor cursor)
{
    switch (cursor.kind) {
    case CXCursor_CallExpr:
        return pw_cxx_convert_call(converter, cursor);
    case CXCursor_CXXThisExpr:
        return convert_this(converter, cursor);
    case CXCursor_LambdaExpr:
        return convert_lambda(converter, cursor);
    case CXCursor_CXXThrowExpr:
        return pw_c_convert_all(converter, cursor, PW_C_OTHER, "a throw");
    case CXCursor_CXXNewExpr:
    case CXCursor_CXXDeleteExpr:
        return pw_c_convert_all(converter, cursor, PW_C_OTHER, "a new or a delete");
    case CXCursor_CXXNullPtrLiteralExpr:
    case CXCursor_GNUNullExpr:
        return pw_cxx_integer(converter, cursor, pw_cxx_long(true), 0);
    case CXCursor_DeclRefExpr:
        return clang_Cursor_isNull(clang_getCursorReferenced(cursor))
                   ? convert_simple_value(converter, cursor)
                   : convert_scoped_constant(converter, cursor);
    case CXCursor_InitListExpr:
    case CXCursor_UnexposedExpr:
        return convert_simple_value(converter, cursor);
    default:
        return NULL;
    }
}
