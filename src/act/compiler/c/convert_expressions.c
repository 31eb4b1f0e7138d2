/* Expressions, from libclang's cursors. */
#include "act/compiler/cxx/cxx.h"
#include "base/text/strings.h"

pw_c_node *pw_c_convert_constant(pw_c_converter *converter, CXCursor cursor)
{
    CXEvalResult result = clang_Cursor_Evaluate(cursor);
    CXEvalResultKind kind = result ? clang_EvalResult_getKind(result) : CXEval_UnExposed;
    pw_c_node *node;
    if (kind == CXEval_Int || kind == CXEval_Float) {
        node = pw_c_new_node(converter, cursor, kind == CXEval_Int ? PW_C_INTEGER : PW_C_REAL, 0);
        node->integer = kind == CXEval_Int ? clang_EvalResult_getAsLongLong(result) : 0;
        node->real = kind == CXEval_Int ? 0 : clang_EvalResult_getAsDouble(result);
    } else {
        /* The operand of sizeof is no use of a variable. */
        node = pw_c_new_node(converter, cursor, PW_C_OTHER, 0);
        node->name = "the size of a variable-length array";
    }
    if (result)
        clang_EvalResult_dispose(result);
    bool is_literal =
        cursor.kind == CXCursor_IntegerLiteral || cursor.kind == CXCursor_FloatingLiteral;
    if (is_literal && node->kind != PW_C_OTHER && !converter->inlining)
        node->name = pw_c_macro_of_literal(converter->source, clang_getCursorLocation(cursor));
    return node;
}

/* An `alias` attribute or an assembler name can give two variables the same memory. */
static bool may_be_second_name(pw_c_converter *converter, CXCursor variable)
{
    if (!clang_Cursor_hasAttrs(variable) || clang_Cursor_hasVarDeclGlobalStorage(variable) != 1)
        return false;
    const char *text = pw_c_keep(converter->source, clang_getCursorPrettyPrinted(variable, NULL));
    return strstr(text, "alias(\"") || strstr(text, "asm(\"") || strstr(text, "weakref(");
}

static pw_c_node *convert_reference(pw_c_converter *converter, CXCursor cursor)
{
    CXCursor target = clang_getCursorReferenced(cursor);
    if (target.kind == CXCursor_EnumConstantDecl) {
        pw_c_node *node = pw_c_convert_constant(converter, cursor);
        if (!converter->inlining)
            node->name = pw_c_keep(converter->source, clang_getCursorSpelling(target));
        return node;
    }
    bool is_binding = target.kind == CXCursor_UnexposedDecl && pw_c_is_cxx(converter);
    if (target.kind != CXCursor_VarDecl && target.kind != CXCursor_ParmDecl && !is_binding)
        return pw_c_convert_all(converter, cursor, PW_C_OTHER, "a function's address");
    if (may_be_second_name(converter, target))
        return pw_c_convert_all(converter, cursor, PW_C_OTHER,
                                "a variable with an alias attribute or an assembler name");
    pw_c_node *node = converter->inlining ? pw_c_convert_parameter(converter, target) : NULL;
    if (node)
        return node;
    if (converter->inlining && !converter->inlining->is_lambda)
        return pw_c_convert_constant(converter, cursor);
    node = pw_c_new_node(converter, cursor, PW_C_VARIABLE, 0);
    node->variable = pw_c_convert_variable(converter, target);
    node->type = node->variable->type;
    node->is_captured = converter->inlining != NULL;
    return pw_c_is_cxx(converter) ? pw_cxx_finish_use(converter, cursor, node) : node;
}

static pw_c_node *convert_call(pw_c_converter *converter, CXCursor cursor)
{
    CXCursor callee = clang_getCursorReferenced(cursor);
    if (callee.kind != CXCursor_FunctionDecl)
        return pw_c_convert_all(converter, cursor, PW_C_OTHER, "a call through a pointer");
    pw_c_node *node =
        pw_c_new_node(converter, cursor, PW_C_CALL, clang_Cursor_getNumArguments(cursor));
    node->name = pw_c_keep(converter->source, clang_getCursorSpelling(callee));
    for (int at = 0; at < node->count; at++)
        node->children[at] = pw_c_convert(converter, clang_Cursor_getArgument(cursor, at));
    pw_c_node *inlined =
        pw_c_inline(converter, &(pw_c_inlining){NULL, cursor, clang_getCursorDefinition(callee)});
    if (inlined)
        return inlined;
    /* A function of the user's own is not the library's, whatever its name. */
    if (pw_c_find_name(converter->source, node->name)->is_defined_function) {
        node->kind = PW_C_OTHER;
        node->name = pw_arena_format(&converter->source->arena, "a call to %s", node->name);
    }
    return node;
}

static pw_c_node *convert_cast(pw_c_converter *converter, CXCursor cursor)
{
    CXCursor operand = pw_c_only_child(cursor, 0);
    if (clang_Cursor_isNull(operand) ||
        (cursor.kind == CXCursor_UnexposedExpr &&
         !clang_equalRanges(clang_getCursorExtent(cursor), clang_getCursorExtent(operand))))
        return pw_c_convert_all(converter, cursor, PW_C_OTHER, "an unusual expression");
    pw_c_node *inner = pw_c_convert(converter, operand);
    const pw_c_type *type = pw_c_convert_type(converter, clang_getCursorType(cursor));
    if (pw_c_is_cxx(converter) && cursor.kind != CXCursor_ParenExpr) {
        pw_c_node *special = pw_cxx_convert_cast(converter, cursor, inner);
        if (special)
            return special;
    }
    bool is_same = type->kind == inner->type->kind && type->number == inner->type->number;
    if (cursor.kind == CXCursor_ParenExpr ||
        (type->element ? cursor.kind == CXCursor_UnexposedExpr && inner->type->element &&
                             type->element->kind == inner->type->element->kind &&
                             type->element->number == inner->type->element->number
                       : is_same))
        return inner;
    pw_c_node *node = pw_c_new_node(converter, cursor, PW_C_CAST, 1);
    node->children[0] = inner;
    node->is_implicit = cursor.kind == CXCursor_UnexposedExpr && !converter->inlining;
    return node;
}

static pw_c_node *convert_operator(pw_c_converter *converter, CXCursor cursor)
{
    enum CXUnaryOperatorKind unary = clang_getCursorUnaryOperatorKind(cursor);
    enum CXBinaryOperatorKind binary = clang_getCursorBinaryOperatorKind(cursor);
    bool assigns = binary >= CXBinaryOperator_Assign && binary <= CXBinaryOperator_OrAssign;
    pw_c_kind kind = assigns ? PW_C_ASSIGN : PW_C_BINARY;
    if (unary)
        kind = unary <= CXUnaryOperator_PostDec ? PW_C_POSTFIX : PW_C_PREFIX;
    pw_c_node *node = pw_c_convert_all(converter, cursor, kind, NULL);
    const char *sign =
        pw_c_keep(converter->source, unary ? clang_getUnaryOperatorKindSpelling(unary)
                                           : clang_getBinaryOperatorKindSpelling(binary));
    node->sign = pw_arena_strndup(&converter->source->arena, sign, strlen(sign) - assigns);
    return node;
}

static bool shares_storage(CXCursor field)
{
    CXCursor holder = clang_getCursorSemanticParent(field);
    while (holder.kind == CXCursor_StructDecl && clang_Cursor_isAnonymousRecordDecl(holder))
        holder = clang_getCursorSemanticParent(holder);
    return holder.kind == CXCursor_UnionDecl || clang_Cursor_isBitField(field);
}

pw_c_node *pw_c_convert_expression(pw_c_converter *converter, CXCursor cursor)
{
    pw_c_node *node = pw_c_is_cxx(converter) ? pw_cxx_convert_expression(converter, cursor) : NULL;
    if (node)
        return node;
    switch (cursor.kind) {
    case CXCursor_IntegerLiteral:
    case CXCursor_FloatingLiteral:
    case CXCursor_CharacterLiteral:
    case CXCursor_CXXBoolLiteralExpr:
    case CXCursor_UnaryExpr:
        return pw_c_convert_constant(converter, cursor);
    case CXCursor_DeclRefExpr:
        return convert_reference(converter, cursor);
    case CXCursor_CallExpr:
        return convert_call(converter, cursor);
    case CXCursor_ParenExpr:
    case CXCursor_UnexposedExpr:
    case CXCursor_CStyleCastExpr:
    case CXCursor_CXXStaticCastExpr:
    case CXCursor_CXXFunctionalCastExpr:
        return convert_cast(converter, cursor);
    case CXCursor_UnaryOperator:
    case CXCursor_BinaryOperator:
    case CXCursor_CompoundAssignOperator:
        return convert_operator(converter, cursor);
    case CXCursor_ConditionalOperator:
        return pw_c_convert_all(converter, cursor, PW_C_CHOICE, NULL);
    case CXCursor_MemberRefExpr:
        node =
            pw_c_is_cxx(converter)
                ? pw_cxx_convert_member(converter, cursor)
                : pw_c_convert_all(converter, cursor, PW_C_MEMBER,
                                   pw_c_keep(converter->source, clang_getCursorSpelling(cursor)));
        node->kind = node->count == 1 || node->kind != PW_C_MEMBER ? node->kind : PW_C_OTHER;
        node->shares_storage = shares_storage(clang_getCursorReferenced(cursor));
        return node;
    case CXCursor_ArraySubscriptExpr:
        node = pw_c_convert_all(converter, cursor, PW_C_SUBSCRIPT, NULL);
        if (node->count == 2 && node->children[1]->type->element) {
            pw_c_node *pointer = node->children[1];
            node->children[1] = node->children[0];
            node->children[0] = pointer;
        }
        return node;
    case CXCursor_InitListExpr:
        return pw_c_convert_all(converter, cursor, PW_C_OTHER, "an initialiser in braces");
    default:
        return pw_c_convert_all(converter, cursor, PW_C_OTHER, "an unusual expression");
    }
}
