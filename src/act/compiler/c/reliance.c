/* Finds whether a region's meaning rests on text that is in doubt: directly, or through the macros,
 * variables, types and functions that it names. */
#include "act/compiler/c/source.h"
#include "base/text/patterns.h"
#include "base/text/strings.h"

typedef struct search {
    pw_c_source *source;
    const pw_c_doubt *assumed; /* the branch that the region is in, which is taken if it runs */
    size_t start;
    size_t end;
    pw_map seen; /* names and declarations */
    const char *cause;
    /* A macro that is a plain number stays in the raised code, which is right for any value, unless
     * sizeof or an inlined function turns it into a constant. */
    const char *size_cause;
    bool folds_sizes;
} search;

static bool is_new(search *state, const void *key)
{
    bool added;
    pw_map_slot(&state->seen, (uintptr_t)key, &added);
    return added;
}

static bool is_in_doubt(const search *state, const pw_c_doubt *doubt)
{
    for (const pw_c_doubt *taken = state->assumed; taken; taken = taken->outer)
        if (taken == doubt)
            return false;
    return doubt != NULL;
}

static void follow_word(search *state, const char *word)
{
    pw_c_source *source = state->source;
    pw_c_name name = *pw_c_add_name(source, word);
    if (state->cause || !is_new(state, name.text))
        return;
    state->folds_sizes |= pw_equal(word, "sizeof");
    /* A character above 127 is negative, unless the build has -funsigned-char. */
    if (!source->flags.knows_flags && pw_matches("'\\\\@(x[89a-fA-F]?|[23][0-7][0-7])'", word))
        state->cause = "__CHAR_UNSIGNED__";
    if (!name.asks_compiler && pw_c_asks_compiler(source, word))
        state->cause = name.text;
    for (const pw_c_open_definition *open = name.open_definitions; open; open = open->next)
        if (is_in_doubt(state, open->doubt))
            *(open->is_size ? &state->size_cause : &state->cause) = open->doubt->cause;
    for (int macro = name.macro; macro; macro = source->macros.items[macro - 1].previous) {
        pw_words words = pw_c_macro_words(source, &source->macros.items[macro - 1]);
        PW_EACH (inner, &words)
            follow_word(state, *inner);
        pw_array_free(&words);
    }
}

static void follow_tokens(search *state, const pw_c_token_list *tokens, size_t first, size_t end)
{
    for (size_t at = first; at < end && !state->cause; at++) {
        const pw_c_token *token = &tokens->items[at];
        if (token->in_directive)
            continue;
        if (is_in_doubt(state, token->doubt))
            state->cause = token->doubt->cause;
        follow_word(state, token->word);
    }
}

static bool is_one_of(const pw_c_token *token, const char *marks)
{
    return !token->in_directive && !token->word[1] && strchr(marks, *token->word);
}

/* libclang's range leaves out macros that expand to nothing, and may end where a macro starts, so
 * it is widened to the punctuation around it. */
static void follow_text(search *state, const pw_c_file *file, unsigned start, unsigned end)
{
    const pw_c_token_list *tokens = &file->tokens;
    size_t first = pw_c_token_at(tokens, start);
    size_t last = pw_c_token_at(tokens, end);
    while (first > 0 && !is_one_of(&tokens->items[first - 1], ";{}(,"))
        first--;
    for (int depth = 0; last < tokens->count && !is_one_of(&tokens->items[last - 1], "}") &&
                        (depth || !is_one_of(&tokens->items[last], ";{}),="));
         last++)
        depth += is_one_of(&tokens->items[last], "(") - is_one_of(&tokens->items[last], ")");
    follow_tokens(state, tokens, first, last);
}

static enum CXChildVisitResult follow_references(CXCursor cursor, CXCursor parent,
                                                 CXClientData data);

static void follow_declaration(search *state, CXCursor declaration)
{
    CXSourceRange range = clang_getCursorExtent(declaration);
    CXFile handle;
    unsigned start;
    unsigned end;
    clang_getExpansionLocation(clang_getRangeStart(range), &handle, NULL, NULL, &start);
    const pw_c_file *file = handle ? pw_c_find_file(state->source, handle) : NULL;
    if (!file || !is_new(state, declaration.data[0]))
        return;
    /* A variable is read by its name, so its first value does not matter. */
    CXCursor value = clang_Cursor_getVarDeclInitializer(declaration);
    clang_getExpansionLocation(clang_Cursor_isNull(value)
                                   ? clang_getRangeEnd(range)
                                   : clang_getRangeStart(clang_getCursorExtent(value)),
                               NULL, NULL, NULL, &end);
    size_t before = pw_c_token_at(&file->tokens, end) - 1;
    if (pw_equal(pw_c_word(&file->tokens, before), "="))
        end = file->tokens.items[before].start;
    follow_text(state, file, start, PW_MAX(end, start + 1));
    state->folds_sizes |=
        declaration.kind == CXCursor_FunctionDecl || declaration.kind == CXCursor_CXXMethod;
    clang_visitChildren(declaration, follow_references, state);
}

static enum CXChildVisitResult follow_references(CXCursor cursor, CXCursor parent,
                                                 CXClientData data)
{
    search *state = data;
    CXCursor value = clang_Cursor_getVarDeclInitializer(parent);
    if (!clang_Cursor_isNull(value) &&
        clang_equalRanges(clang_getCursorExtent(value), clang_getCursorExtent(cursor)) &&
        clang_getCursorType(parent).kind != CXType_Auto)
        return CXChildVisit_Continue;
    CXCursor target = clang_getCursorReferenced(cursor);
    if (clang_isDeclaration(target.kind) && target.kind != CXCursor_Namespace) {
        CXCursor definition = clang_getCursorDefinition(target);
        follow_declaration(state, target);
        if (!clang_Cursor_isNull(definition))
            follow_declaration(state, definition);
        /* An enumerator's value, or a member's place, depends on those before it. */
        if (target.kind == CXCursor_EnumConstantDecl || target.kind == CXCursor_FieldDecl)
            follow_declaration(state, clang_getCursorSemanticParent(target));
    }
    return state->cause ? CXChildVisit_Break : CXChildVisit_Recurse;
}

static enum CXChildVisitResult follow_region(CXCursor cursor, CXCursor parent, CXClientData data)
{
    (void)parent;
    search *state = data;
    unsigned offset;
    clang_getExpansionLocation(clang_getCursorLocation(cursor), NULL, NULL, NULL, &offset);
    if (state->start <= offset && offset < state->end)
        follow_references(cursor, clang_getNullCursor(), state);
    return state->cause ? CXChildVisit_Break : CXChildVisit_Recurse;
}

static search search_text(pw_c_source *source, size_t start, size_t end)
{
    const pw_c_token_list *tokens = &source->tokens;
    size_t first = pw_c_token_at(tokens, start);
    search state = {source, first < tokens->count ? tokens->items[first].doubt : NULL, start, end};
    follow_tokens(&state, tokens, first, pw_c_token_at(tokens, end));
    return state;
}

bool pw_c_may_hide_code(pw_c_source *source, const pw_c_function *function)
{
    search state = search_text(source, function->body->start, function->body->end);
    pw_map_free(&state.seen);
    return state.cause != NULL;
}

const char *pw_c_check_reliance(pw_c_source *source, const pw_c_region *region, size_t end)
{
    if (source->fortran)
        return NULL;
    search state = search_text(source, region->statements[0]->start, end);
    clang_visitChildren(*(const CXCursor *)region->function->origin, follow_region, &state);
    pw_map_free(&state.seen);
    const char *cause = state.cause || !state.folds_sizes ? state.cause : state.size_cause;
    if (!cause)
        return NULL;
    const pw_c_flags *flags = &source->flags;
    if (!flags->knows_flags && flags->unused_flag)
        return pw_arena_format(&source->arena,
                               "its meaning depends on the macro %s, which the flag %s may change; "
                               "give the flags after --, in their short forms",
                               cause, flags->unused_flag);
    if (flags->knows_flags && flags->knows_compiler)
        return pw_arena_format(
            &source->arena,
            "its meaning depends on %s, and what the compiler makes of that cannot be told", cause);
    return pw_arena_format(&source->arena,
                           "its meaning depends on the macro %s, and %s not known; give the "
                           "build's compiler and flags after --, as in `-- gcc -O2`",
                           cause, flags->knows_flags ? "the compiler is" : "the flags are");
}
