/* Finds the text of variables, elements and the bounds of loops. The tree has no columns, but it
 * names a variable in the same order as the statement does. Where it does so less often, because
 * the compiler has folded something, none of those uses gets a text. */
#include <ctype.h>

#include "act/compiler/fortran/fortran.h"
#include "base/text/strings.h"

typedef struct matcher {
    const char *source;
    const pw_fortran_statement *statement;
    const char *text; /* the statement's, in lower case */
} matcher;

static bool is_in_name(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_' || letter == '%' || letter == '$';
}

/* The separator or bracket that ends the item which starts here, or the end of the text. */
static const char *end_of_item(const char *at, const char *ends)
{
    for (int depth = 0; *at && (depth || !strchr(ends, *at)); at++)
        depth += (*at == '(') - (*at == ')');
    return at;
}

static void place(const matcher *state, pw_c_node *node, const char *start, const char *end)
{
    unsigned first = state->statement->offsets[start - state->text];
    unsigned last = state->statement->offsets[end - 1 - state->text];
    bool is_one_line = !memchr(state->source + first, '\n', last - first);
    node->written_start = is_one_line ? first : 0;
    node->written_end = is_one_line ? last + 1 : 0;
}

static const char *find_name(const matcher *state, const char *from, const char *name)
{
    for (const char *at = from; (at = strstr(at, name)); at++)
        if ((at == state->text || !is_in_name(at[-1])) && !is_in_name(at[strlen(name)]))
            return at;
    return NULL;
}

/* The mentions are those of one name, in the order of the tree, which may have read some twice. */
static void place_name(const matcher *state, const pw_fortran_mention *first,
                       const pw_fortran_mention *end)
{
    int surplus = 0;
    for (const char *at = state->text; (at = find_name(state, at, first->name)); at++)
        surplus++;
    for (const pw_fortran_mention *each = first; each < end; each++)
        surplus -= each == first || each->position != each[-1].position;
    const char *start = NULL;
    for (const pw_fortran_mention *each = first; each < end && !surplus; each++) {
        if (each == first || each->position != each[-1].position)
            start = find_name(state, start ? start + 1 : state->text, first->name);
        const char *stop = start + strlen(first->name);
        while (*stop == '(' || (*stop == ',' && stop > start + strlen(first->name)))
            stop = end_of_item(stop + 1, ",)");
        stop += *stop == ')' && stop > start + strlen(first->name);
        place(state, each->node, start, stop);
    }
}

/* The compiler puts such arguments into its own order. */
static bool has_keywords(const char *text)
{
    int depth = 0;
    for (const char *at = text; *at; at++) {
        depth += (*at == '(') - (*at == ')');
        if (depth && *at == '=' && is_in_name(at[-1]) && at[1] != '=')
            return true;
    }
    return false;
}

static matcher matcher_for(pw_c_source *source, const pw_fortran_statement *statement)
{
    return (matcher){source->text.bytes, statement,
                     pw_fortran_lowered(&source->arena, statement->text)};
}

static int by_statement_and_name(const void *left, const void *right)
{
    const pw_fortran_mention *a = left;
    const pw_fortran_mention *b = right;
    int order = PW_COMPARE(a->statement, b->statement);
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : PW_COMPARE(a->position, b->position);
}

static void place_bounds(pw_c_source *source, const pw_c_node *loop)
{
    const pw_fortran_file *file = source->fortran;
    matcher state =
        matcher_for(source, &file->statements.items[pw_fortran_statement_at(file, loop->start)]);
    const pw_c_node *setting = loop->children[0];
    const char *start = strchr(state.text, '=');
    if (setting->kind == PW_C_DECLARE) {
        const char *item = strchr(state.text, '(');
        const char *head = pw_arena_format(&source->arena, "%s=", setting->variable->name);
        while (item && *item && !pw_starts_with(item + 1, head))
            item = end_of_item(item + 1, ",)");
        start = item ? strchr(item, '=') : NULL;
    }
    const char *middle = start ? end_of_item(++start, ",:)") : "";
    if (!*middle || *middle == ')')
        return;
    place(&state, setting->children[setting->count - 1], start, middle);
    place(&state, loop->children[1]->children[1], middle + 1, end_of_item(middle + 1, ",:)"));
}

void pw_fortran_place_expressions(pw_fortran_converter *converter)
{
    pw_array_sort(&converter->mentions, by_statement_and_name);
    const pw_fortran_mention *last = converter->mentions.items + converter->mentions.count;
    for (const pw_fortran_mention *first = converter->mentions.items, *end; first < last;
         first = end) {
        for (end = first;
             end < last && end->statement == first->statement && pw_equal(end->name, first->name);)
            end++;
        matcher state = matcher_for(converter->source, first->statement);
        if (!has_keywords(state.text))
            place_name(&state, first, end);
    }
    for (int at = 0; at < converter->function->node_count; at++) {
        const pw_c_node *node = converter->function->nodes[at];
        if (node->kind == PW_C_LOOP && !node->is_section && node->children[0]->count &&
            (!node->is_synthetic || node->children[0]->kind == PW_C_DECLARE))
            place_bounds(converter->source, node);
    }
}
