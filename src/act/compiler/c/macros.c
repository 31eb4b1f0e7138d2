/* What a file's macros stand for. */
#include "act/compiler/c/source.h"
#include "base/text/strings.h"

pw_words pw_c_macro_words(pw_c_source *source, const pw_c_macro *macro)
{
    pw_words words = {0};
    CXToken *tokens;
    unsigned count;
    clang_tokenize(source->unit, clang_getCursorExtent(macro->cursor), &tokens, &count);
    for (unsigned at = 0; at < count; at++)
        if (clang_getTokenKind(tokens[at]) != CXToken_Comment)
            pw_array_push(&words,
                          pw_c_keep(source, clang_getTokenSpelling(source->unit, tokens[at])));
    clang_disposeTokens(source->unit, tokens, count);
    return words;
}

pw_words pw_c_macro_body(pw_c_source *source, const pw_c_macro *macro)
{
    pw_words words = pw_c_macro_words(source, macro);
    pw_words body = {0};
    size_t start = 1;
    if (clang_Cursor_isMacroFunctionLike(macro->cursor))
        while (start < words.count && !pw_equal(words.items[start - 1], ")"))
            start++;
    for (size_t at = start; at < words.count; at++) {
        const char *word = words.items[at];
        for (size_t parameter = 2; parameter < start && pw_c_is_identifier(word); parameter++)
            word = pw_equal(word, words.items[parameter]) ? "" : word;
        pw_array_push(&body, word);
    }
    pw_array_free(&words);
    return body;
}

bool pw_c_is_object_macro(const pw_c_source *source, const char *name)
{
    int macro = pw_c_find_name(source, name)->macro;
    return macro && !clang_Cursor_isMacroFunctionLike(source->macros.items[macro - 1].cursor);
}

static bool is_command_macro(const pw_c_source *source, const char *name)
{
    PW_EACH (each, &source->flags.command_macros)
        if (pw_equal(*each, name))
            return true;
    return false;
}

const char *pw_c_macro_of_literal(pw_c_source *source, CXSourceLocation location)
{
    CXFile file;
    unsigned offset;
    if (clang_Location_isFromMainFile(location))
        return NULL;
    clang_getSpellingLocation(location, &file, NULL, NULL, &offset);
    PW_EACH (macro, &source->macros) {
        if (offset < macro->start || offset >= macro->end || !clang_File_isEqual(macro->file, file))
            continue;
        pw_words words = pw_c_macro_words(source, macro);
        /* In `F(x) 1`, the third word is not the literal and the fourth not the last. */
        bool is_literal = words.count == 2 || (words.count == 4 && pw_equal(words.items[1], "(") &&
                                               pw_equal(words.items[3], ")"));
        const char *name = is_literal ? words.items[0] : NULL;
        pw_array_free(&words);
        /* A literal that ## or __LINE__ made is in no file either, and its offset can be that of
         * one of the compiler's own macros, which come before those of the command. */
        return file || is_command_macro(source, name) ? name : NULL;
    }
    return NULL;
}

static bool holds(pw_c_source *source, const char *name, const char *word, pw_map *seen)
{
    bool is_found = pw_equal(name, word);
    bool is_new = true;
    for (int macro = pw_c_find_name(source, name)->macro; macro && !is_found;
         macro = source->macros.items[macro - 1].previous) {
        pw_map_slot(seen, macro, &is_new);
        if (!is_new)
            break;
        pw_words words = pw_c_macro_words(source, &source->macros.items[macro - 1]);
        for (size_t at = 1; at < words.count && !is_found; at++)
            is_found = holds(source, words.items[at], word, seen);
        pw_array_free(&words);
    }
    return is_found;
}

/* The compiler's command may supply a piece, as -DSTART=__LI does. */
static bool is_piece(pw_c_source *source, const char *text, size_t length)
{
    char *piece = pw_format("%.*s", (int)length, text);
    pw_map seen = {0};
    bool is_known = pw_c_find_name(source, piece)->text != NULL;
    PW_EACH (name, &source->flags.command_macros)
        is_known = is_known || holds(source, *name, piece, &seen);
    pw_map_free(&seen);
    free(piece);
    return is_known;
}

/* Whether two or more of the user's tokens spell the text. */
static bool can_be_pasted(pw_c_source *source, const char *text)
{
    for (size_t length = 1; text[length]; length++)
        if (is_piece(source, text, length) &&
            (is_piece(source, text + length, strlen(text + length)) ||
             can_be_pasted(source, text + length)))
            return true;
    return false;
}

static bool reaches(pw_c_source *source, const char *name, const char *word)
{
    pw_map seen = {0};
    bool is_found = holds(source, name, word, &seen);
    pw_map_free(&seen);
    return is_found;
}

bool pw_c_macro_holds(pw_c_source *source, const char *name, const char *word)
{
    return reaches(source, name, word) ||
           (reaches(source, name, "##") && can_be_pasted(source, word));
}

/* Marks each macro that a #define of the user's gives a line number. Returns whether any is new. */
static bool spread_lines(pw_c_source *source, const pw_c_token_list *tokens)
{
    bool has_spread = false;
    for (size_t start = 0; start < tokens->count; start++) {
        if (!pw_equal(pw_c_directive(tokens, start), "define"))
            continue;
        pw_c_name *name = pw_c_add_name(source, pw_c_word(tokens, start + 2));
        for (size_t at = start + 3, end = pw_c_directive_end(tokens, start);
             at < end && !name->gives_line; at++)
            if (pw_c_find_name(source, tokens->items[at].word)->gives_line)
                has_spread = name->gives_line = true;
    }
    return has_spread;
}

/* Branches that are not taken count too, as does `assert` under NDEBUG, so that the patch is also
 * right for the program's other builds. */
static void mark_line_macros(pw_c_source *source)
{
    pw_map seen = {0};
    bool is_new;
    PW_EACH (file, &source->files) {
        PW_EACH (token, &(*file)->tokens) {
            pw_map_slot(&seen, pw_intern_find(&source->identifiers, token->word), &is_new);
            if (is_new && pw_c_is_identifier(token->word) &&
                (pw_equal(token->word, "assert") ||
                 pw_c_macro_holds(source, token->word, "__LINE__")))
                pw_c_add_name(source, token->word)->gives_line = true;
        }
    }
    pw_map_free(&seen);
    for (bool has_spread = true; has_spread;) {
        has_spread = false;
        PW_EACH (file, &source->files)
            has_spread |= spread_lines(source, &(*file)->tokens);
    }
}

void pw_c_find_line_uses(pw_c_source *source)
{
    mark_line_macros(source);
    /* As a default argument, either of these makes any call a use. */
    source->uses_line_numbers = pw_c_find_name(source, "__builtin_LINE")->text ||
                                pw_c_find_name(source, "source_location")->text;
    const pw_c_token_list *tokens = &source->tokens;
    for (size_t at = 0; at < tokens->count; at++) {
        const char *directive = pw_c_directive(tokens, at);
        if (pw_equal(directive, "define") || pw_equal(directive, "include"))
            at = pw_c_directive_end(tokens, at) - 1;
        else if (pw_c_find_name(source, tokens->items[at].word)->gives_line)
            pw_array_push(&source->line_uses, tokens->items[at].start);
    }
}

unsigned pw_c_line_to_keep(const pw_c_source *source, size_t start, size_t end)
{
    bool is_used = source->uses_line_numbers;
    PW_EACH (use, &source->line_uses)
        is_used |= start <= *use && *use < end;
    unsigned line = 0;
    for (size_t at = 0; is_used && source->fortran && at <= start; at++)
        line += !at || source->text.bytes[at - 1] == '\n';
    if (is_used && !source->fortran)
        clang_getPresumedLocation(clang_getLocationForOffset(source->unit, source->file, start),
                                  NULL, &line, NULL);
    return line;
}
