/* Types and variables, from libclang's. */
#include "act/compiler/c/converter.h"

static enum CXChildVisitResult gather(CXCursor cursor, CXCursor parent, CXClientData list)
{
    /* Whatever a statement declares counts, since code outside its block cannot use the name. */
    bool declares = parent.kind == CXCursor_DeclStmt && cursor.kind != CXCursor_StaticAssert;
    if (declares || clang_isExpression(cursor.kind) || clang_isStatement(cursor.kind) ||
        cursor.kind == CXCursor_VarDecl || cursor.kind == CXCursor_TypedefDecl ||
        cursor.kind == CXCursor_UnexposedDecl)
        pw_array_push((pw_cursor_list *)list, cursor);
    return CXChildVisit_Continue;
}

pw_cursor_list pw_c_children(CXCursor cursor)
{
    pw_cursor_list list = {0};
    clang_visitChildren(cursor, gather, &list);
    return list;
}

CXCursor pw_c_only_child(CXCursor cursor, enum CXCursorKind kind)
{
    pw_cursor_list children = pw_c_children(cursor);
    CXCursor child = children.count == 1 ? children.items[0] : clang_getNullCursor();
    pw_array_free(&children);
    return (kind ? child.kind == kind : clang_isExpression(child.kind)) ? child
                                                                        : clang_getNullCursor();
}

unsigned pw_c_offset_of(CXSourceLocation location)
{
    unsigned offset;
    clang_getExpansionLocation(location, NULL, NULL, NULL, &offset);
    return offset;
}

const pw_c_type *pw_c_pointer_to(pw_c_converter *converter, const pw_c_type *element)
{
    pw_arena *arena = &converter->source->arena;
    pw_c_type pointer = {PW_C_POINTER, .element = element,
                         .spelling = pw_arena_format(arena, "%s *", element->spelling)};
    return pw_arena_copy(arena, &pointer, sizeof pointer);
}

static bool is_reference(CXType type)
{
    type = clang_getCanonicalType(type);
    return type.kind == CXType_LValueReference || type.kind == CXType_RValueReference;
}

static void convert_number(CXType type, pw_c_type *result)
{
    if (type.kind == CXType_Enum)
        type = clang_getCanonicalType(clang_getEnumDeclIntegerType(clang_getTypeDeclaration(type)));
    bool is_real = type.kind == CXType_Float || type.kind == CXType_Double;
    bool is_signed = is_real || (type.kind >= CXType_Char_S && type.kind <= CXType_LongLong);
    bool is_unsigned = type.kind >= CXType_Char_U && type.kind <= CXType_ULongLong;
    for (pw_type number = 0; (is_signed || is_unsigned) && number < PW_TYPE_COUNT; number++) {
        const pw_type_facts *facts = &pw_types[number];
        if (facts->is_real == is_real && facts->is_signed == is_signed &&
            facts->bytes == clang_Type_getSizeOf(type)) {
            result->kind = PW_C_NUMBER;
            result->number = number;
        }
    }
}

const pw_c_type *pw_c_convert_type(pw_c_converter *converter, CXType type)
{
    type = clang_getCanonicalType(type);
    uint64_t key = (uintptr_t)type.data[0];
    const uint64_t *known = pw_map_find(&converter->types, key);
    if (known)
        return (const pw_c_type *)(uintptr_t)*known;
    pw_c_type *result = PW_ARENA_NEW(&converter->source->arena, pw_c_type, 1);
    pw_map_put(&converter->types, key, (uintptr_t)result);
    result->kind = PW_C_OTHER_TYPE;
    result->is_volatile = clang_isVolatileQualifiedType(type);
    result->spelling = pw_c_keep(converter->source, clang_getTypeSpelling(type));
    if (type.kind == CXType_Pointer || is_reference(type)) {
        result->kind = PW_C_POINTER;
        result->element = pw_c_convert_type(converter, clang_getPointeeType(type));
    } else if (type.kind == CXType_ConstantArray || type.kind == CXType_IncompleteArray ||
               type.kind == CXType_VariableArray) {
        result->kind = PW_C_ARRAY;
        result->element = pw_c_convert_type(converter, clang_getArrayElementType(type));
        result->count = clang_getArraySize(type);
    } else if (type.kind == CXType_Record) {
        result->kind = PW_C_RECORD;
        result->identity = clang_getCanonicalCursor(clang_getTypeDeclaration(type)).data[0];
    } else if (type.kind == CXType_Bool) {
        result->kind = PW_C_BOOLEAN;
    } else if (type.kind == CXType_Void) {
        result->kind = PW_C_VOID;
    } else {
        convert_number(type, result);
    }
    return result;
}

/* libclang shows an array parameter as the array that it was written as. */
static const pw_c_type *as_pointer(pw_c_converter *converter, const pw_c_type *array)
{
    pw_c_type *pointer = pw_arena_copy(&converter->source->arena, array, sizeof *array);
    pointer->kind = PW_C_POINTER;
    return pointer;
}

static void read_dimensions(pw_c_converter *converter, CXCursor declaration,
                            pw_c_variable *variable)
{
    const pw_c_type *type = variable->type;
    if (variable->is_reference || !type->element ||
        (type->kind != PW_C_ARRAY && type->element->kind != PW_C_ARRAY))
        return;
    CXCursor initializer = clang_Cursor_getVarDeclInitializer(declaration);
    pw_cursor_list children = pw_c_children(declaration);
    children.count -= children.count && !clang_Cursor_isNull(initializer);
    for (size_t at = 0; at < children.count && at < PW_C_MAX_DIMENSIONS; at++)
        variable->dimensions[variable->dimension_count++] =
            pw_c_convert(converter, children.items[at]);
    pw_array_free(&children);
}

static void read_value(CXCursor declaration, pw_c_variable *variable)
{
    if (declaration.kind != CXCursor_VarDecl || variable->type->kind != PW_C_NUMBER ||
        !(variable->is_local || clang_isConstQualifiedType(clang_getCursorType(declaration))))
        return;
    CXEvalResult result = clang_Cursor_Evaluate(declaration);
    variable->has_value = result && clang_EvalResult_getKind(result) == CXEval_Int;
    if (variable->has_value)
        variable->value = clang_EvalResult_getAsLongLong(result);
    if (result)
        clang_EvalResult_dispose(result);
}

pw_c_variable *pw_c_add_variable(pw_c_converter *converter, const char *name, const pw_c_type *type)
{
    pw_c_function *function = converter->function;
    pw_c_variable *variable = PW_ARENA_NEW(&converter->source->arena, pw_c_variable, 1);
    *variable = (pw_c_variable){
        function->variables,  function->variable_count++, name, type, .is_local = true,
        .is_automatic = true, .written_name = name};
    function->variables = variable;
    return variable;
}

/* A variable of the function around a lambda can be read after the lambda has returned. */
static bool is_captured(const pw_c_converter *converter, CXCursor declaration)
{
    if (!converter->is_lambda)
        return false;
    pw_cursor_list parts = pw_c_children(converter->definition);
    CXSourceRange body = clang_getCursorExtent(pw_array_last(&parts));
    pw_array_free(&parts);
    CXSourceRange range =
        declaration.kind == CXCursor_ParmDecl ? clang_getCursorExtent(converter->definition) : body;
    return pw_c_offset_of(clang_getCursorLocation(declaration)) <
           pw_c_offset_of(clang_getRangeStart(range));
}

/* A reference is a pointer that never changes. A name from a structured binding counts as one. */
static void read_reference(pw_c_converter *converter, CXCursor declaration, pw_c_variable *variable)
{
    if (!is_reference(clang_getCursorType(declaration)))
        variable->type = pw_c_pointer_to(converter, variable->type);
    variable->is_reference = true;
    variable->is_automatic = variable->is_local;
    variable->is_address_taken = false;
    variable->name = pw_arena_format(&converter->source->arena, "(&%s)", variable->name);
}

pw_c_variable *pw_c_convert_variable(pw_c_converter *converter, CXCursor declaration)
{
    CXCursor canonical = clang_getCanonicalCursor(declaration);
    for (size_t at = converter->declarations.count; at-- > 0;)
        if (clang_equalCursors(converter->declarations.items[at], canonical))
            return converter->variables.items[at];
    pw_c_variable *variable = pw_c_add_variable(
        converter, pw_c_keep(converter->source, clang_getCursorSpelling(declaration)),
        pw_c_convert_type(converter, clang_getCursorType(declaration)));
    pw_array_push(&converter->declarations, canonical);
    pw_array_push(&converter->variables, variable);
    if (declaration.kind == CXCursor_ParmDecl && variable->type->kind == PW_C_ARRAY)
        variable->type = as_pointer(converter, variable->type);
    variable->is_local = clang_getCursorLinkage(declaration) == CXLinkage_NoLinkage &&
                         !is_captured(converter, declaration);
    variable->is_automatic =
        variable->is_local && clang_Cursor_hasVarDeclGlobalStorage(declaration) != 1;
    /* An attribute such as `cleanup` reaches the variable with no sign in the code. */
    variable->is_address_taken =
        clang_Cursor_hasAttrs(declaration) && variable->type->kind != PW_C_ARRAY;
    if (is_reference(clang_getCursorType(declaration)) ||
        declaration.kind == CXCursor_UnexposedDecl)
        read_reference(converter, declaration, variable);
    read_dimensions(converter, declaration, variable);
    read_value(declaration, variable);
    return variable;
}
