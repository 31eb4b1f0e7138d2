/* Finds where a function's text names a variable though its tree shows no use of it, as in
 * `sizeof(char[i])` or a pragma's clause. Such text may read the variable. */
#include "act/compiler/c/converter.h"
#include "base/text/strings.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct search {
    pw_c_source *source;
    pw_c_function *function;
    pw_map known;    /* pairs of an offset and a name for which the tree has a node */
    pw_map expanded; /* pairs of an offset and a macro */
} search;

static uint64_t key_of(const search *state, unsigned offset, const char *name)
{
    return pw_map_pair(offset, pw_intern_find(&state->source->identifiers, name));
}

static void note_node(search *state, const pw_c_node *node)
{
    const pw_c_token_list *tokens = &state->source->tokens;
    unsigned last = node->kind == PW_C_DECLARE ? node->written_end : node->written_start;
    for (size_t at = pw_c_token_at(tokens, node->written_start);
         at < tokens->count && tokens->items[at].start <= last; at++)
        pw_map_put(&state->known, key_of(state, tokens->items[at].start, node->variable->name), 1);
}

/* Whether a word is a member, the operand of `sizeof`, or in a clause that reads nothing. */
static bool reads_nothing(const pw_words *words, size_t at)
{
    if (at && pw_matches_any(words->items[at - 1], LIST(".", "->", "::")))
        return true;
    size_t before = at;
    while (before && pw_matches_any(words->items[before - 1], LIST("(", "[*]")))
        before--;
    if (before && pw_matches_any(words->items[before - 1], LIST("sizeof", "*typeof*", "decltype")))
        return true;
    while (at >= 2 && pw_equal(words->items[at - 1], ","))
        at -= 2;
    return at >= 2 && pw_matches_any(words->items[at - 2], LIST("private", "shared"));
}

static void mention(pw_c_variable *variable, unsigned offset)
{
    variable->first_mention = variable->first_mention ? variable->first_mention : offset;
    variable->last_mention = offset;
}

/* Takes one word of the text at `offset`, or of a macro that is used there. */
static void check_word(search *state, const pw_words *words, size_t at, unsigned offset)
{
    const char *word = words->items[at];
    /* The operand of _Pragma is a string, which a macro may make from any text. */
    bool names_any = pw_equal(word, "_Pragma");
    if (!pw_c_is_identifier(word))
        return;
    for (pw_c_variable *each = state->function->variables; each; each = each->next)
        if (names_any || (pw_equal(each->name, word) && !reads_nothing(words, at) &&
                          !pw_map_find(&state->known, key_of(state, offset, word))))
            mention(each, offset);
    pw_c_source *source = state->source;
    for (int macro = pw_c_find_name(source, word)->macro; macro;
         macro = source->macros.items[macro - 1].previous) {
        bool is_new;
        pw_map_slot(&state->expanded, pw_map_pair(offset, macro), &is_new);
        if (!is_new)
            return;
        pw_words body = pw_c_macro_body(source, &source->macros.items[macro - 1]);
        for (size_t inner = 0; inner < body.count; inner++)
            check_word(state, &body, inner, offset);
        pw_array_free(&body);
    }
}

static bool is_skipped(const CXSourceRangeList *skipped, unsigned offset)
{
    for (unsigned at = 0; at < skipped->count; at++)
        if (pw_c_offset_of(clang_getRangeStart(skipped->ranges[at])) <= offset &&
            offset < pw_c_offset_of(clang_getRangeEnd(skipped->ranges[at])))
            return true;
    return false;
}

void pw_c_find_mentions(pw_c_source *source, pw_c_function *function)
{
    search state = {source, function};
    for (int at = 0; at < function->node_count; at++)
        if (function->nodes[at]->variable && !function->nodes[at]->starts_elsewhere)
            note_node(&state, function->nodes[at]);
    const pw_c_token_list *tokens = &source->tokens;
    CXSourceRangeList *skipped = clang_getSkippedRanges(source->unit, source->file);
    pw_words words = {0};
    for (size_t at = pw_c_token_at(tokens, function->body->start),
                end = pw_c_token_at(tokens, function->body->end);
         at < end; at++) {
        if (tokens->items[at].starts_directive && !pw_equal(pw_c_directive(tokens, at), "pragma")) {
            at = pw_c_directive_end(tokens, at) - 1;
        } else if (!is_skipped(skipped, tokens->items[at].start)) {
            pw_array_push(&words, tokens->items[at].word);
            check_word(&state, &words, words.count - 1, tokens->items[at].start);
        }
    }
    clang_disposeSourceRangeList(skipped);
    pw_array_free(&words);
    pw_map_free(&state.known);
    pw_map_free(&state.expanded);
}
