/* Functions and statements, from libclang's cursors. */
#include <ctype.h>

#include "act/compiler/cxx/cxx.h"
#include "base/text/strings.h"

/* Everything that walks the tree recurses, so its depth is bounded here. */
enum {
    MAX_DEPTH = 300,
    MAX_NODES = 100000, /* each call that is inlined in another's argument doubles them */
};

pw_c_node *pw_c_new_node(pw_c_converter *converter, CXCursor cursor, pw_c_kind kind, int count)
{
    pw_c_source *source = converter->source;
    pw_c_node *node = PW_ARENA_NEW(&source->arena, pw_c_node, 1);
    node->kind = kind;
    node->count = count;
    node->children = PW_ARENA_NEW(&source->arena, pw_c_node *, count + 1);
    CXType type = clang_getCursorType(cursor);
    node->type = pw_c_convert_type(converter, type);
    if (node->type->kind == PW_C_NUMBER && !clang_equalTypes(type, clang_getCanonicalType(type)))
        node->type_name = pw_c_keep(source, clang_getTypeSpelling(type));
    for (const pw_c_inlining *call = converter->inlining; call; call = call->outer)
        cursor = call->call;
    CXSourceRange range = clang_getCursorExtent(cursor);
    CXFile file;
    unsigned line;
    clang_getExpansionLocation(clang_getRangeStart(range), &file, &line, NULL, &node->start);
    clang_getExpansionLocation(clang_getRangeEnd(range), NULL, NULL, NULL, &node->end);
    clang_getFileLocation(clang_getRangeStart(range), NULL, NULL, NULL, &node->written_start);
    clang_getFileLocation(clang_getRangeEnd(range), NULL, NULL, NULL, &node->written_end);
    node->line = (int)line;
    node->starts_elsewhere = !clang_File_isEqual(file, source->file);
    node->ends_in_argument = node->written_end != node->end;
    return node;
}

pw_c_node *pw_c_convert_all(pw_c_converter *converter, CXCursor cursor, pw_c_kind kind,
                            const char *name)
{
    pw_cursor_list children = pw_c_children(cursor);
    pw_c_node *node = pw_c_new_node(converter, cursor, kind, (int)children.count);
    node->name = name;
    for (int at = 0; at < node->count; at++)
        node->children[at] = pw_c_convert(converter, children.items[at]);
    pw_array_free(&children);
    return node;
}

unsigned pw_c_header_parts(pw_c_converter *converter, CXCursor cursor)
{
    CXFile file;
    unsigned offset;
    size_t size = 0;
    clang_getSpellingLocation(clang_getCursorLocation(cursor), &file, NULL, NULL, &offset);
    const char *text = file ? clang_getFileContents(converter->source->unit, file, &size) : NULL;
    unsigned present = 0;
    int part = 0;
    int depth = 0;
    for (size_t at = offset; text && at + 1 < size && part < 3; at++) {
        if (text[at] == '/' && (text[at + 1] == '*' || text[at + 1] == '/')) {
            const char *close = text[at + 1] == '*' ? "*/" : "\n";
            const char *end = memmem(text + at + 2, size - at - 2, close, strlen(close));
            at = end ? (size_t)(end - text) + strlen(close) - 1 : size;
        } else if (depth == 1 && (text[at] == ';' || text[at] == ')')) {
            part = text[at] == ';' ? part + 1 : 3;
        } else {
            if (depth && !isspace((unsigned char)text[at]) && text[at] != '\\')
                present |= 1u << part;
            depth += (text[at] == '(') - (text[at] == ')');
        }
    }
    return present;
}

/* libclang leaves out the parts that a `for` lacks, so the text must say which it has. */
static pw_c_node *convert_loop(pw_c_converter *converter, CXCursor cursor)
{
    pw_c_node *written = pw_c_convert_all(converter, cursor, PW_C_DO, NULL);
    unsigned present = 7;
    if (written->count != 4)
        present = cursor.kind == CXCursor_WhileStmt ? 2 : pw_c_header_parts(converter, cursor);
    pw_c_node *loop = pw_c_new_node(converter, cursor, PW_C_LOOP, 4);
    /* If the parts cannot be told apart, they all go into a condition that nothing can read. */
    if (__builtin_popcount(present) + 1 != written->count) {
        pw_c_node *header = pw_c_new_node(converter, cursor, PW_C_OTHER, written->count - 1);
        header->name = "a loop header that macros leave incomplete";
        memcpy(header->children, written->children, header->count * sizeof *header->children);
        written->children[1] = written->children[written->count - 1];
        written->children[0] = header;
        present = 2;
    }
    pw_c_node **next = written->children;
    for (int part = 0; part < 4; part++)
        loop->children[part] =
            (present | 8) >> part & 1 ? *next++ : pw_c_new_node(converter, cursor, PW_C_EMPTY, 0);
    return loop;
}

static pw_c_node *convert_declaration(pw_c_converter *converter, CXCursor cursor)
{
    pw_c_variable *variable = pw_c_convert_variable(converter, cursor);
    CXCursor initializer = clang_Cursor_getVarDeclInitializer(cursor);
    pw_c_node *node =
        pw_c_new_node(converter, cursor, PW_C_DECLARE, !clang_Cursor_isNull(initializer));
    node->variable = variable;
    variable->declaration = node;
    if (node->count)
        node->children[0] = pw_c_convert(converter, initializer);
    if (node->count && variable->is_reference)
        node->children[0] = pw_cxx_address_of(converter, cursor, node->children[0]);
    if (variable->is_automatic && !variable->dimension_count)
        return node;
    /* The sizes of a variable-length array are read where it is declared. */
    pw_c_node *sizes = pw_c_new_node(converter, cursor, PW_C_BLOCK, variable->dimension_count + 1);
    for (int at = 0; at < variable->dimension_count; at++)
        sizes->children[at] = (pw_c_node *)variable->dimensions[at];
    sizes->children[variable->dimension_count] = node;
    sizes->is_declaration_list = true;
    return sizes;
}

static pw_c_node *convert_statement(pw_c_converter *converter, CXCursor cursor)
{
    static const struct {
        enum CXCursorKind from;
        pw_c_kind to;
        const char *name;
    } plain[] = {
        {CXCursor_CompoundStmt, PW_C_BLOCK},
        {CXCursor_DeclStmt, PW_C_BLOCK},
        {CXCursor_IfStmt, PW_C_IF},
        {CXCursor_DoStmt, PW_C_DO},
        {CXCursor_ContinueStmt, PW_C_CONTINUE},
        {CXCursor_BreakStmt, PW_C_BREAK, "a break"},
        {CXCursor_LabelStmt, PW_C_LABEL, "a label"},
        {CXCursor_NullStmt, PW_C_EMPTY},
        {CXCursor_ReturnStmt, PW_C_OTHER, "a return"},
        {CXCursor_GotoStmt, PW_C_OTHER, "a goto"},
        {CXCursor_SwitchStmt, PW_C_OTHER, "a switch"},
        {CXCursor_CaseStmt, PW_C_LABEL, "a case label"},
        {CXCursor_DefaultStmt, PW_C_LABEL, "a case label"},
        {CXCursor_CXXCatchStmt, PW_C_LABEL, "a handler of exceptions"},
        {CXCursor_CXXTryStmt, PW_C_OTHER, "a try block"},
        {CXCursor_UnexposedDecl, PW_C_OTHER, "a structured binding"},
        {CXCursor_GCCAsmStmt, PW_C_OTHER, "inline assembly"},
        {CXCursor_TypedefDecl, PW_C_OTHER, "a typedef"},
    };
    pw_c_node *special =
        pw_c_is_cxx(converter) ? pw_cxx_convert_statement(converter, cursor) : NULL;
    if (special)
        return special;
    if (cursor.kind == CXCursor_ForStmt || cursor.kind == CXCursor_WhileStmt)
        return convert_loop(converter, cursor);
    if (cursor.kind == CXCursor_VarDecl)
        return convert_declaration(converter, cursor);
    for (size_t at = 0; at < PW_COUNT_OF(plain); at++) {
        if (plain[at].from != cursor.kind)
            continue;
        pw_c_node *node = pw_c_convert_all(converter, cursor, plain[at].to, plain[at].name);
        node->is_declaration_list = cursor.kind == CXCursor_DeclStmt;
        if (node->kind == PW_C_LABEL) {
            node->children += node->count - 1;
            node->count = 1;
        }
        return node;
    }
    const char *what = clang_isDeclaration(cursor.kind) ? "a declaration that is not of a variable"
                                                        : "an unusual statement";
    pw_c_node *node = pw_c_convert_all(converter, cursor, PW_C_OTHER, what);
    /* A loop under a pragma such as `unroll`. */
    return node->count && pw_c_is_loop(node->children[node->count - 1])
               ? node->children[node->count - 1]
               : node;
}

pw_c_node *pw_c_convert(pw_c_converter *converter, CXCursor cursor)
{
    if (converter->depth >= MAX_DEPTH || ++converter->node_count > MAX_NODES) {
        converter->function->is_too_deep = true;
        return pw_c_new_node(converter, cursor, PW_C_OTHER, 0);
    }
    converter->depth++;
    pw_c_node *node = clang_isExpression(cursor.kind) ? pw_c_convert_expression(converter, cursor)
                                                      : convert_statement(converter, cursor);
    converter->depth--;
    return node;
}

static enum CXChildVisitResult find_loop(CXCursor cursor, CXCursor parent, CXClientData data)
{
    (void)parent;
    (void)data;
    bool is_loop = cursor.kind == CXCursor_ForStmt || cursor.kind == CXCursor_WhileStmt ||
                   cursor.kind == CXCursor_DoStmt || cursor.kind == CXCursor_CXXForRangeStmt;
    return is_loop ? CXChildVisit_Break : CXChildVisit_Recurse;
}

pw_c_function *pw_c_convert_function(pw_c_source *source, CXCursor function, CXCursor named)
{
    if (!clang_visitChildren(function, find_loop, NULL))
        return NULL;
    pw_c_function *result = PW_ARENA_NEW(&source->arena, pw_c_function, 1);
    pw_c_converter converter = {source, result, function, !clang_equalCursors(function, named),
                                clang_getCursorSemanticParent(named)};
    result->name = pw_c_keep(source, clang_getCursorSpelling(named));
    result->origin = pw_arena_copy(&source->arena, &function, sizeof function);
    for (int at = 0; at < clang_Cursor_getNumArguments(function); at++)
        pw_c_convert_variable(&converter, clang_Cursor_getArgument(function, at));
    pw_cursor_list children = pw_c_children(function);
    result->body = pw_c_convert(&converter, pw_array_last(&children));
    pw_c_link_function(&source->arena, result);
    if (pw_c_is_cxx(&converter))
        pw_cxx_finish_function(result);
    pw_array_free(&children);
    pw_array_free(&converter.declarations);
    pw_array_free(&converter.variables);
    pw_map_free(&converter.types);
    return result;
}
