/* Small questions about an outline, and walks over its pieces. */
#include "act/compiler/transform/outline/outline.h"

#include "act/compiler/c/tree.h"
#include "base/text/strings.h"

void pw_outline_free(pw_outline *outline)
{
    pw_array_free(&outline->references);
    pw_array_free(&outline->terms);
    pw_array_free(&outline->counter_uses);
    pw_array_free(&outline->assumptions);
    pw_array_free(&outline->risks);
    pw_array_free(&outline->guesses);
    pw_array_free(&outline->facts);
}

const char *pw_outline_text(const pw_outline *outline, pw_text_range range)
{
    return pw_arena_strndup(&outline->ir->arena, outline->text + range.start,
                            range.end - range.start);
}

const pw_outline_integer *pw_integer_of(const pw_outline *outline, const pw_symbol *symbol)
{
    const pw_outline_integer *integer = outline->integers;
    while (integer->symbol != symbol)
        integer = integer->next;
    return integer;
}

static const pw_poly *with_signed_symbols(const pw_outline *outline, const pw_poly *poly)
{
    pw_ir *ir = outline->ir;
    for (const pw_outline_integer *each = outline->integers; each; each = each->next) {
        if (pw_types[each->type].is_signed || !pw_poly_uses(poly, each->symbol))
            continue;
        const char *name = pw_ir_format(ir, "(long)%s", each->symbol->name);
        const pw_poly *cast = pw_poly_symbol(ir, pw_symbol_create(ir, name, false));
        poly = pw_poly_substitute(ir, poly, 1, &each->symbol, &cast);
    }
    return poly;
}

/* A size plus or minus a little needs no cast, as the source computes such sums itself. */
static bool is_small(const pw_poly *poly)
{
    int symbols = 0;
    for (const pw_monomial *term = poly->terms; term < poly->terms + poly->count; term++)
        symbols += term->degree ? term->degree * (int)PW_MIN(llabs(term->coefficient), 2)
                                : 2 * (llabs(term->coefficient) > 2);
    return symbols <= 1;
}

const char *pw_wide_text(const pw_outline *outline, const pw_poly *poly)
{
    poly = with_signed_symbols(outline, poly);
    return is_small(poly) ? pw_poly_text(outline->ir, poly) : pw_poly_c(outline->ir, poly);
}

const char *pw_wide_condition(const pw_outline *outline, const pw_poly *poly)
{
    return pw_poly_condition(outline->ir, with_signed_symbols(outline, poly), true);
}

const char *pw_row_text(pw_ir *ir, const char *table, const char *row)
{
    const char *place = strstr(table, PW_ANY_ROW);
    bool follows_cast = place[-1] == ')' && strpbrk(row, " -");
    return pw_ir_format(ir, follows_cast ? "%.*s(%s)%s" : "%.*s%s%s", (int)(place - table), table,
                        row, place + strlen(PW_ANY_ROW));
}

const char *pw_element_text(const pw_outline *outline, const pw_element *element, int open)
{
    pw_ir *ir = outline->ir;
    const char *text = element->storage->text;
    for (int at = 0; at < element->rank; at++) {
        const pw_poly *subscript = element->subscripts[at];
        const char *member = element->members[at];
        if (member) {
            text = pw_c_member_text(ir, &(pw_c_node){.name = member}, text, false);
            continue;
        }
        if (!subscript)
            return NULL;
        const char *index = at == open                     ? PW_ANY_ROW
                            : pw_poly_as_symbol(subscript) ? pw_poly_text(ir, subscript)
                                                           : pw_wide_text(outline, subscript);
        const char *object = pw_equal(index, "0") ? pw_addressed_object(ir, text) : NULL;
        if (!at && element->storage->is_table)
            text = pw_row_text(ir, text, index);
        else
            text = object ? object : pw_ir_format(ir, "%s[%s]", text, index);
    }
    return text;
}

pw_piece *pw_piece_copy(pw_ir *ir, const pw_piece *piece)
{
    pw_piece *copy = pw_arena_copy(&ir->arena, piece, sizeof *piece);
    copy->next = NULL;
    pw_piece **link = &copy->body;
    for (const pw_piece *inner = piece->body; inner; inner = inner->next) {
        *link = pw_piece_copy(ir, inner);
        link = &(*link)->next;
    }
    return copy;
}

void pw_link_pieces(pw_piece *list, pw_piece *parent)
{
    for (; list; list = list->next) {
        list->parent = parent;
        pw_link_pieces(list->body, list);
    }
}

pw_piece *pw_next_piece(const pw_piece *piece, const pw_piece *within)
{
    if (piece->body)
        return piece->body;
    while (piece && piece != within && !piece->next)
        piece = piece->parent;
    return piece && piece != within ? piece->next : NULL;
}

const pw_piece *pw_find_statement(const pw_piece *piece, const pw_loop_statement *statement)
{
    for (const pw_piece *each = piece; each && statement; each = pw_next_piece(each, piece))
        if (each->statement == statement)
            return each;
    return NULL;
}

bool pw_piece_is_innermost(const pw_piece *piece)
{
    for (const pw_piece *inner = piece->body; inner; inner = inner->next)
        if (inner->loop)
            return false;
    return piece->loop != NULL;
}

bool pw_loop_is_within(const pw_counted_loop *loop, const pw_counted_loop *outer)
{
    while (loop && loop != outer)
        loop = loop->parent;
    return loop == outer;
}

bool pw_counts_with(const pw_counted_loop *loop, const pw_outline_integer *counter)
{
    while (loop && loop->counter != counter)
        loop = loop->parent;
    return loop != NULL;
}

int pw_list_nest(const pw_counted_loop *loop, const pw_counted_loop *path[PW_DEEPEST_OUTLINE])
{
    if (!loop)
        return 0;
    int depth = pw_list_nest(loop->parent, path);
    path[depth] = loop;
    return depth + 1;
}

bool pw_same_element(const pw_element *a, const pw_element *b)
{
    if (a->storage != b->storage || a->rank != b->rank || a->storage->is_unknown)
        return false;
    for (int at = 0; at < a->rank; at++) {
        if (a->members[at] || b->members[at]) {
            if (!pw_equal(a->members[at], b->members[at]))
                return false;
        } else if (!a->subscripts[at] || !b->subscripts[at] ||
                   !pw_poly_equal(a->subscripts[at], b->subscripts[at])) {
            return false;
        }
    }
    return true;
}

bool pw_element_varies(const pw_element *element, const pw_symbol *counter)
{
    for (int at = 0; at < element->rank; at++)
        if (!element->members[at] &&
            (!element->subscripts[at] || pw_poly_uses(element->subscripts[at], counter)))
            return true;
    return element->storage->is_unknown;
}

static bool is_character(const pw_reference *reference)
{
    return !reference->is_pointer && pw_types[reference->type].bytes == 1;
}

static bool types_differ(const pw_reference *a, const pw_reference *b)
{
    if (is_character(a) || is_character(b))
        return false;
    if (a->is_pointer || b->is_pointer)
        return a->is_pointer != b->is_pointer;
    return pw_types[a->type].is_real != pw_types[b->type].is_real ||
           pw_types[a->type].bytes != pw_types[b->type].bytes;
}

static const pw_storage *outermost(const pw_storage *storage)
{
    while (storage->owner)
        storage = storage->owner;
    return storage;
}

/* Whether they lie in different members of one structure. */
static bool are_different_members(const pw_storage *a, const pw_storage *b)
{
    for (const pw_storage *left = a; left->owner; left = left->owner)
        for (const pw_storage *right = b; right->owner; right = right->owner)
            if (left->owner == right->owner)
                return left != right;
    return false;
}

/* Any other pointer might have been made from the exclusive one. */
static bool excludes(const pw_storage *exclusive, const pw_storage *other)
{
    return exclusive != other && exclusive->is_exclusive && (other->is_parameter || other->object);
}

bool pw_may_overlap(const pw_outline *outline, const pw_reference *a, const pw_reference *b)
{
    const pw_storage *left = a->element.storage;
    const pw_storage *right = b->element.storage;
    if (left == right || left->is_register || right->is_register || left->is_computed ||
        right->is_computed)
        return false;
    if (left->object && right->object && left->object != right->object &&
        !(left->is_alias && right->is_target) && !(right->is_alias && left->is_target))
        return false;
    return !are_different_members(left, right) && !excludes(outermost(left), outermost(right)) &&
           !excludes(outermost(right), outermost(left)) &&
           !(outline->types_separate && types_differ(a, b));
}
