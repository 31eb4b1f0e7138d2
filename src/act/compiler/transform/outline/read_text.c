/* Finds the text of expressions, and the comments between statements. */
#include <ctype.h>

#include "act/compiler/transform/outline/reader.h"
#include "base/text/strings.h"

bool pw_same_expression(const pw_c_node *a, const pw_c_node *b)
{
    if (a->kind != b->kind || a->count != b->count || a->variable != b->variable ||
        a->integer != b->integer || a->real != b->real || !pw_equal(a->sign, b->sign) ||
        !pw_equal(a->name, b->name) || a->type->kind != b->type->kind ||
        a->type->number != b->type->number)
        return false;
    for (int at = 0; at < a->count; at++)
        if (!pw_same_expression(a->children[at], b->children[at]))
            return false;
    return true;
}

const char *pw_type_name_of(const pw_c_node *node)
{
    const pw_c_type *type = node->variable ? node->variable->type : node->type;
    /* `typeof` and a library's templates may name what is out of scope; Fortran's `kind` cannot. */
    const char *name = node->type_name;
    if (!name || (strpbrk(name, "(<") && !strstr(name, "(kind(")))
        name = type->spelling;
    return name + (pw_starts_with(name, "const ") ? strlen("const ") : 0);
}

/* A range that starts in one argument of a macro and ends elsewhere is not. */
static bool is_balanced(const char *text, pw_text_range range)
{
    int depth = 0;
    for (unsigned at = range.start; at < range.end && depth >= 0; at++) {
        if (text[at] == ',' && !depth)
            return false;
        depth += (text[at] == '(' || text[at] == '[') - (text[at] == ')' || text[at] == ']');
    }
    return depth == 0;
}

static bool lies_in(const pw_c_node *node, pw_text_range range)
{
    return range.start <= node->written_start && node->written_start < range.end &&
           node->written_end <= range.end;
}

/* A macro may use its argument several times, and each use is then a copy of the expression. */
pw_text_range pw_own_text(const pw_outline_reader *reader, const pw_c_node *node)
{
    static const pw_text_range none;
    while (node->is_implicit)
        node = node->children[0];
    pw_text_range range = {node->written_start, node->written_end};
    if (reader->ir->is_fortran) /* Its macros are only numbers. */
        return pw_c_contains(reader->around, node) ? range : none;
    if (range.start >= range.end || node->starts_elsewhere ||
        !pw_c_contains(reader->around, node) || !is_balanced(reader->text->text, range))
        return none;
    for (int at = node->number; at <= node->last_number; at++)
        if (!lies_in(reader->region->function->nodes[at], range))
            return none;
    for (int at = reader->around->number; at <= reader->around->last_number; at++) {
        const pw_c_node *other = reader->region->function->nodes[at];
        if (other->is_implicit || !lies_in(other, range))
            continue;
        if (!pw_same_expression(other, node))
            return none;
        at = other->last_number;
    }
    return range;
}

bool pw_names_no_variable(const pw_outline_reader *reader, const pw_c_node *node, const char *name)
{
    const char *text = reader->text->text;
    size_t length = strlen(name);
    bool is_reference = pw_c_is(node, PW_C_PREFIX, "*") && node->children[0]->variable;
    if (node->variable || is_reference || node->is_computed || node->kind == PW_C_CAST ||
        node->starts_elsewhere)
        return false;
    if (node->kind != PW_C_INTEGER && node->written_start + length != node->written_end)
        return false;
    for (size_t at = node->written_start; at + length <= node->written_end; at++)
        if (pw_starts_with(text + at, name) && !pw_is_in_identifier(text[at - 1]) &&
            !pw_is_in_identifier(text[at + length]))
            return true;
    return pw_equal(node->name, name);
}

static pw_text_range trimmed(const char *text, pw_text_range range)
{
    while (range.start < range.end && isspace((unsigned char)text[range.start]))
        range.start++;
    while (range.start < range.end && isspace((unsigned char)text[range.end - 1]))
        range.end--;
    return range.start < range.end ? range : (pw_text_range){0};
}

void pw_read_comments(pw_outline_reader *reader, unsigned start, pw_comments *next)
{
    const char *text = reader->text->text;
    pw_text_range gap = trimmed(text, reader->text->gap_before(reader->text->source, start));
    pw_comments *last = reader->last_comments;
    if (next)
        reader->last_comments = next;
    if (!gap.end)
        return;
    unsigned code_end = reader->text->gap_before(reader->text->source, start).start;
    bool starts_line = memchr(text + code_end, '\n', gap.start - code_end);
    bool is_one_line = !memchr(text + gap.start, '\n', gap.end - gap.start);
    bool fits_beside = last && !last->beside.end;
    if (fits_beside && next && !starts_line && !is_one_line && reader->ir->is_fortran) {
        unsigned line_end = gap.start + (unsigned)strcspn(text + gap.start, "\r\n");
        last->beside = (pw_text_range){gap.start, line_end};
        next->above = trimmed(text, (pw_text_range){line_end, gap.end});
    } else if (fits_beside && (!next || (!starts_line && is_one_line)))
        last->beside = gap;
    else if (next)
        next->above = gap;
    else
        reader->outline->has_loose_comments = true;
}
