/* Marks the text that the real build may read otherwise: the branches of each #if that tests a
 * macro which unknown flags, or an unknown compiler, could set. */
#include <stdio.h>

#include "act/compiler/c/source.h"
#include "base/files/files.h"
#include "base/text/strings.h"

/* No flag changes these for a C file on Linux. */
static const char *const fixed_words[] = {
    "defined",    "__cplusplus",  "c_plusplus", "__STDC__",    "_WIN[36][24]",
    "WIN32",      "_MSC_VER",     "__APPLE__",  "__MACH__",    "__MINGW*",
    "__CYGWIN__", "__*BSD__",     "__linux*",   "__unix*",     "__sun",
    "_AIX",       "__CUDACC__",   "__x86_64__", "__aarch64__", "__i386__",
    "__LP64__",   "__BORLANDC__", NULL};

/* Those with an underscore tell of the flags, and others such as M_PI do not. */
static bool is_system_macro(const pw_c_source *source, const pw_c_name *name)
{
    CXFile file = name->macro ? source->macros.items[name->macro - 1].file : NULL;
    return file && !pw_c_find_file(source, file) && *name->text != '_';
}

/* Whether a word of a condition may have another value in the real build. */
static bool is_open(const pw_c_source *source, const pw_c_token_list *tokens, size_t at,
                    bool is_decided)
{
    const pw_c_flags *flags = &source->flags;
    const char *word = pw_c_word(tokens, at);
    const pw_c_name *name = pw_c_find_name(source, word);
    const char *before = pw_c_word(tokens, at - 1 - pw_equal(pw_c_word(tokens, at - 1), "("));
    if (pw_equal(word, "__cplusplus") && flags->language == PW_SOURCE_CXX && !strstr(before, "def"))
        return !flags->knows_flags;
    if (!pw_c_is_identifier(word) || pw_matches_any(word, fixed_words))
        return false;
    if (name->is_open || (source->retargets && *word == '_' && !name->is_own_macro))
        return true;
    if (pw_starts_with(word, "__has_include"))
        return !is_decided || !flags->knows_flags;
    /* All compilers for Linux define __GNUC__, though each to its own number. */
    if (pw_equal(word, "__GNUC__") && strstr(before, "def"))
        return false;
    if (pw_c_asks_compiler(source, word))
        return !is_decided || !flags->knows_compiler;
    return !flags->knows_flags && !name->is_settled && !is_system_macro(source, name);
}

static const char *find_open_word(const pw_c_source *source, const pw_c_token_list *tokens,
                                  size_t directive, size_t skipped, bool is_decided)
{
    for (size_t at = directive + skipped, end = pw_c_directive_end(tokens, directive); at < end;
         at++)
        if (is_open(source, tokens, at, is_decided))
            return pw_c_word(tokens, at);
    return NULL;
}

static const pw_c_doubt *add_doubt(pw_c_source *source, const pw_c_doubt *outer, const char *cause)
{
    return pw_arena_copy(&source->arena, &(pw_c_doubt){outer, cause}, sizeof(pw_c_doubt));
}

static void add_open_definition(pw_c_source *source, const char *word, const pw_c_doubt *doubt,
                                bool is_size)
{
    pw_c_name *name = pw_c_add_name(source, word);
    pw_c_open_definition definition = {name->open_definitions, doubt, is_size};
    name->open_definitions = pw_arena_copy(&source->arena, &definition, sizeof definition);
}

/* Whether a definition could only be advice to the compiler, such as `restrict` or `inline`. */
static bool is_decoration(const pw_c_token_list *tokens, size_t first, size_t end)
{
    static const char *const words[] = {
        "restrict", "__restrict*",  "inline",   "__inline*",       "__forceinline", "static",
        "extern",   "const",        "register", "__attribute*",    "__declspec",    "dll??port",
        "[()]",     "*visibility*", "\"*\"",    "*always_inline*", "*noinline*",    "*unused*",
        NULL};
    for (size_t at = first; at < end; at++)
        if (!pw_matches_any(pw_c_word(tokens, at), words))
            return false;
    return true;
}

static void note_definition(pw_c_source *source, const pw_c_file *file, size_t at,
                            const pw_c_doubt *doubt)
{
    const pw_c_token_list *tokens = &file->tokens;
    size_t end = pw_c_directive_end(tokens, at);
    if (at + 2 >= end)
        return;
    const char *word = pw_c_word(tokens, at + 2);
    const char *value = pw_c_word(tokens, at + 3);
    if (doubt) {
        bool is_size = end == at + 4 && strspn(value, "0123456789") == strlen(value);
        if (pw_equal(pw_c_directive(tokens, at), "undef") || !is_decoration(tokens, at + 3, end)) {
            add_open_definition(source, word, doubt, is_size);
            /* Pasting can form any name. */
            add_open_definition(source, "##", doubt, false);
        }
        pw_c_add_name(source, word)->is_open = true;
        return;
    }
    CXSourceLocation place =
        clang_getLocationForOffset(source->unit, file->handle, tokens->items[at + 2].start);
    if (clang_getCursor(source->unit, place).kind != CXCursor_MacroDefinition)
        return;
    bool has_open_word = find_open_word(source, tokens, at, 3, true) != NULL;
    pw_c_name *name = pw_c_add_name(source, word);
    name->is_settled = true;
    name->is_open |= has_open_word;
}

/* The text between the quotes of a token, or "". */
static const char *quoted(pw_c_source *source, const char *word)
{
    return *word == '"' ? pw_arena_strndup(&source->arena, word + 1, strcspn(word + 1, "\"")) : "";
}

static void note_pragma(pw_c_source *source, const pw_c_token_list *tokens, size_t at,
                        const pw_c_doubt *doubt)
{
    const char *name = pw_c_word(tokens, at + 2);
    const char *next = pw_c_word(tokens, at + 3);
    /* These change GCC's own macros when it compiles, but not when it only preprocesses. */
    if (pw_equal(name, "GCC") && (pw_equal(next, "target") || pw_equal(next, "optimize")))
        source->retargets = true;
    if (doubt && pw_equal(name, "pack"))
        add_open_definition(source, "sizeof", doubt, false);
    if (doubt && pw_ends_with(name, "_macro"))
        add_open_definition(source, quoted(source, pw_c_word(tokens, at + 4)), doubt, false);
}

/* A header that we did not enter may replace macros in the real build. */
static void note_unread_header(pw_c_source *source, const pw_c_file *includer, const char *name,
                               const pw_c_doubt *doubt)
{
    char *folder = pw_folder_of(includer->path);
    const char *path = pw_real_path_in(&source->arena, folder, quoted(source, name));
    free(folder);
    PW_EACH (file, &source->files)
        if ((*file)->handle && pw_equal((*file)->path, path))
            return;
    pw_buffer text = {0};
    if (pw_is_regular_file(path))
        pw_read_file(path, &text, NULL);
    for (char *rest = pw_buffer_text(&text), *line; (line = strsep(&rest, "\n"));) {
        char macro[256];
        if (sscanf(line, " # define %255[A-Za-z0-9_]", macro) == 1) {
            add_open_definition(source, macro, doubt, false);
            pw_c_add_name(source, macro)->is_open = true;
        }
    }
    pw_buffer_free(&text);
}

/* `#ifndef X` and `#define X`, around all of a header. */
static bool is_include_guard(const pw_c_source *source, const pw_c_file *file, size_t at)
{
    const pw_c_token_list *tokens = &file->tokens;
    size_t next = pw_c_directive_end(tokens, at);
    size_t end = pw_c_branch_end(tokens, at);
    size_t name = next - 1 - pw_equal(pw_c_word(tokens, next - 1), ")");
    bool is_first = at == 0 || (at == 3 && pw_equal(pw_c_word(tokens, 2), "once"));
    return (file != source->files.items[0] ||
            pw_source_language_of(file->path) == PW_SOURCE_HEADER) &&
           is_first && next - at <= 7 && pw_equal(pw_c_directive(tokens, next), "define") &&
           pw_equal(pw_c_word(tokens, next + 2), pw_c_word(tokens, name)) &&
           pw_c_nesting(tokens, end) < 0 && pw_c_directive_end(tokens, end) == tokens->count;
}

static void mark_range(pw_c_source *source, pw_c_file *file, size_t at, size_t end,
                       const pw_c_doubt *doubt);

/* Returns the token after the #endif. */
static size_t mark_conditional(pw_c_source *source, pw_c_file *file, size_t at,
                               const pw_c_doubt *outer)
{
    const pw_c_token_list *tokens = &file->tokens;
    bool is_guard = is_include_guard(source, file, at);
    const char *cause = NULL;
    while (at < tokens->count && pw_c_nesting(tokens, at) >= 0) {
        if (!cause)
            cause = find_open_word(source, tokens, at, 2, tokens->items[at].is_decided);
        const pw_c_doubt *doubt = cause ? add_doubt(source, outer, cause) : outer;
        size_t first = pw_c_directive_end(tokens, at);
        /* What looks like a guard may be a header that only gives one macro a default. */
        if (is_guard)
            note_definition(source, file, first, doubt);
        at = pw_c_branch_end(tokens, at);
        mark_range(source, file, first, at, is_guard ? outer : doubt);
    }
    return pw_c_directive_end(tokens, at);
}

static void mark_included(pw_c_source *source, const pw_c_file *includer, size_t start, size_t end,
                          const pw_c_doubt *doubt)
{
    for (size_t at = !source->files.items[0]->includer; at < source->files.count; at++) {
        pw_c_file *file = source->files.items[at];
        if (file->handle && file->includer == includer &&
            (!includer || (start <= file->included_at && file->included_at <= end)))
            mark_range(source, file, 0, file->tokens.count, doubt);
    }
}

static void mark_range(pw_c_source *source, pw_c_file *file, size_t at, size_t end,
                       const pw_c_doubt *doubt)
{
    pw_c_token_list *tokens = &file->tokens;
    while (at < end) {
        const char *directive = pw_c_directive(tokens, at);
        if (pw_c_nesting(tokens, at) > 0) {
            at = mark_conditional(source, file, at, doubt);
            continue;
        }
        if (pw_equal(directive, "define") || pw_equal(directive, "undef"))
            note_definition(source, file, at, doubt);
        if (pw_starts_with(directive, "include"))
            mark_included(source, file, tokens->items[at].start,
                          tokens->items[pw_c_directive_end(tokens, at) - 1].end, doubt);
        if (doubt && pw_equal(directive, "include"))
            note_unread_header(source, file, pw_c_word(tokens, at + 2), doubt);
        if (pw_equal(directive, "pragma"))
            note_pragma(source, tokens, at, doubt);
        tokens->items[at++].doubt = doubt;
    }
}

void pw_c_mark_doubts(pw_c_source *source)
{
    static const char *const set_by_flags[] = {
        "__BIGGEST_ALIGNMENT__", "__STDC_VERSION__", "_OPENMP",
        "__OPTIMIZE__",          "CHAR_MIN",         "CHAR_MAX"};
    pw_words *names = &source->flags.command_macros;
    for (size_t at = 0; at < PW_COUNT_OF(set_by_flags); at++)
        pw_array_push(names, set_by_flags[at]);
    if (!source->flags.knows_flags)
        PW_EACH (name, names)
            add_open_definition(source, *name, add_doubt(source, NULL, *name), false);
    mark_included(source, NULL, 0, 0, NULL);
    if (!source->files.items[0]->includer)
        mark_range(source, source->files.items[0], 0, source->tokens.count, NULL);
}
