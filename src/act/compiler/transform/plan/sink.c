/* Moves a loop inwards. That is interchange where it holds one loop, and distribution too where it
 * holds more. It moves in tiles if variables must become arrays, or if it leaves arrays strided. */
#include "act/compiler/transform/plan/plan.h"

enum {
    WIDE_TILE = 256, /* long enough for vectors and prefetching, and small on the stack */
    NARROW_TILE = 8, /* as many rows as a cache set holds, should they all fall into one */
};

typedef struct sinking {
    pw_plan *plan;
    const pw_counted_loop *loop;
    bool changes_bounds;
    bool has_failed;
} sinking;

/* Signed counters take any signed sum. Unsigned ones take those that cannot be negative. */
static bool can_spell(const pw_outline *outline, const pw_counted_loop *loop, const pw_poly *poly)
{
    const pw_type_facts *counter = &pw_types[loop->counter->type];
    for (const pw_monomial *term = poly->terms; term < poly->terms + poly->count; term++) {
        if (term->degree > 1 || (!counter->is_signed && term->coefficient < 0))
            return false;
        if (!term->degree)
            continue;
        const pw_type_facts *type = &pw_types[pw_integer_of(outline, term->factors[0])->type];
        if (counter->is_signed ? !type->is_signed || type->bytes > counter->bytes : type != counter)
            return false;
    }
    return counter->is_signed || !loop->descending;
}

bool pw_header_can_take(const pw_outline *outline, const pw_counted_loop *loop,
                        const pw_poly *lower, const pw_poly *upper)
{
    const pw_poly *last = pw_poly_plus(outline->ir, upper, -loop->includes_limit);
    return loop->first.end && loop->limit.end &&
           (pw_poly_equal(lower, loop->lower) || can_spell(outline, loop, lower)) &&
           (pw_poly_equal(upper, loop->upper) || can_spell(outline, loop, last));
}

const pw_expansion *pw_expansion_of(const pw_plan *plan, const pw_reference *reference)
{
    const pw_expansion *each = plan->expansions;
    while (each && (each->reference->element.storage != reference->element.storage ||
                    each->reference->home != reference->home))
        each = each->next;
    return each;
}

static pw_piece *new_loop(sinking *state, const pw_counted_loop *loop, const pw_poly *lower,
                          const pw_poly *upper)
{
    pw_outline *outline = state->plan->outline;
    if (!pw_poly_equal(lower, loop->lower) || !pw_poly_equal(upper, loop->upper)) {
        state->changes_bounds = true;
        state->has_failed |= !pw_header_can_take(outline, loop, lower, upper);
    }
    pw_piece *piece = PW_IR_NEW(outline->ir, pw_piece);
    *piece = (pw_piece){.loop = loop, lower, upper};
    return piece;
}

static const pw_poly *with_counter(pw_ir *ir, const pw_poly *poly, const pw_counted_loop *loop,
                                   const pw_poly *value)
{
    return pw_poly_substitute(ir, poly, 1, &loop->counter->symbol, &value);
}

/* Finds the ranges of the two loops when `inner` goes outside `outer`. In a triangle, the inner
 * loop's bound becomes one of the outer's, and must then imply the bound that it replaces. */
static pw_piece *swap(sinking *state, const pw_piece *outer, const pw_piece *inner, pw_piece **sunk)
{
    pw_outline *outline = state->plan->outline;
    pw_ir *ir = outline->ir;
    const pw_symbol *counter = outer->loop->counter->symbol;
    state->has_failed |= inner->loop->stays_inside;
    bool moves_lower = pw_poly_uses(inner->lower, counter);
    const pw_poly *edge = moves_lower ? inner->lower : pw_poly_plus(ir, inner->upper, -1);
    if (!pw_poly_uses(edge, counter)) {
        *sunk = new_loop(state, outer->loop, outer->lower, outer->upper);
        return new_loop(state, inner->loop, inner->lower, inner->upper);
    }
    const pw_poly *slope = pw_poly_coefficient(ir, edge, counter);
    int sign = pw_poly_is(slope, 1) - pw_poly_is(slope, -1);
    state->has_failed |= !sign || (moves_lower && pw_poly_uses(inner->upper, counter));
    bool limits_from_above = moves_lower == (sign > 0);
    const pw_poly *last = pw_poly_plus(ir, outer->upper, -1);
    const pw_poly *widest =
        with_counter(ir, edge, outer->loop, limits_from_above ? outer->lower : last);
    pw_piece *swapped =
        moves_lower ? new_loop(state, inner->loop, widest, inner->upper)
                    : new_loop(state, inner->loop, inner->lower, pw_poly_plus(ir, widest, 1));
    const pw_poly *offset = with_counter(ir, edge, outer->loop, pw_poly_constant(ir, 0));
    const pw_poly *solved = pw_poly_times(
        ir, pw_poly_subtract(ir, pw_poly_symbol(ir, inner->loop->counter->symbol), offset), sign);
    const pw_poly *margin = limits_from_above ? pw_poly_subtract(ir, last, solved)
                                              : pw_poly_subtract(ir, solved, outer->lower);
    state->has_failed |= !pw_holds_in_piece(outline, swapped, margin);
    *sunk = limits_from_above
                ? new_loop(state, outer->loop, outer->lower, pw_poly_plus(ir, solved, 1))
                : new_loop(state, outer->loop, solved, outer->upper);
    return swapped;
}

static void expand(sinking *state, const pw_reference *reference)
{
    pw_plan *plan = state->plan;
    pw_expansion *expansion = (pw_expansion *)pw_expansion_of(plan, reference);
    if (!expansion) {
        expansion = PW_IR_NEW(plan->outline->ir, pw_expansion);
        *expansion = (pw_expansion){plan->expansions, reference};
        plan->expansions = expansion;
    }
    expansion->is_declared_inside |= reference->is_declaration;
    state->has_failed |=
        !reference->text.end || reference->is_pointer || reference->element.storage->is_index;
}

/* A variable of the loop whose body was cut up can stay one only within one of the new loops. */
static void expand_variables(sinking *state, const pw_counted_loop *home, pw_piece *parts)
{
    const pw_outline *outline = state->plan->outline;
    pw_link_pieces(parts, NULL);
    PW_EACH (each, &outline->references) {
        if ((*each)->home != home)
            continue;
        const pw_piece *part = parts;
        while (!pw_piece_makes(part, *each))
            part = part->next;
        bool stays = part->loop == state->loop;
        PW_EACH (other, &outline->references)
            if ((*other)->home == home && (*other)->element.storage == (*each)->element.storage)
                stays &= pw_piece_makes(part, *other);
        if (!stays)
            expand(state, *each);
    }
}

/* What becomes of `outer` around the body of `holder`. */
static pw_piece *sink_into(sinking *state, const pw_piece *outer, const pw_piece *holder,
                           unsigned chosen)
{
    pw_piece *parts = NULL;
    pw_piece **link = &parts;
    pw_piece **open_body = NULL; /* of the last part, while that can take more pieces */
    for (const pw_piece *piece = holder->body; piece; piece = piece->next) {
        bool enters = piece->loop && chosen & 1;
        chosen >>= piece->loop != NULL;
        if (enters) {
            pw_piece *sunk;
            *link = swap(state, outer, piece, &sunk);
            (*link)->body = sink_into(state, sunk, piece, ~0u);
            open_body = NULL;
        } else {
            if (!open_body) {
                *link = new_loop(state, outer->loop, outer->lower, outer->upper);
                open_body = &(*link)->body;
            }
            *open_body = pw_piece_copy(state->plan->outline->ir, piece);
            open_body = &(*open_body)->next;
        }
        link = *link ? &(*link)->next : link;
    }
    if (parts && parts->next)
        pw_take_step(state->plan, PW_STEP_DISTRIBUTION);
    expand_variables(state, holder->loop, parts);
    return parts;
}

/* `for j { for k < j: A; B(j) }`, as in a triangular solve, becomes `for k { B(k); for j > k: A }`.
 */
static pw_piece *sink_triangle(sinking *state, const pw_piece *root)
{
    pw_outline *outline = state->plan->outline;
    pw_ir *ir = outline->ir;
    const pw_piece *inner = root->body;
    if (!inner->loop || !inner->next || !pw_piece_is_innermost(inner) || root->loop->descending ||
        inner->loop->descending || inner->loop->counter->type != root->loop->counter->type ||
        !pw_poly_equal(inner->lower, root->lower) ||
        pw_poly_as_symbol(inner->upper) != root->loop->counter->symbol)
        return NULL;
    PW_EACH (each, &outline->references)
        if ((*each)->home == root->loop || ((*each)->is_declaration && (*each)->loop == root->loop))
            return NULL;
    PW_EACH (use, &outline->counter_uses)
        if (use->statement->loop == root->loop && !use->text.end)
            return NULL;
    for (const pw_piece *piece = inner->next; piece; piece = piece->next)
        if (piece->loop)
            return NULL;
    pw_piece *outer = new_loop(state, inner->loop, root->lower, root->upper);
    pw_piece **link = &outer->body;
    for (const pw_piece *piece = inner->next; piece; piece = piece->next) {
        *link = pw_piece_copy(ir, piece);
        (*link)->moved_to = inner->loop;
        link = &(*link)->next;
    }
    const pw_poly *next = pw_poly_plus(ir, pw_poly_symbol(ir, inner->loop->counter->symbol), 1);
    *link = new_loop(state, root->loop, next, root->upper);
    (*link)->body = pw_piece_copy(ir, inner)->body;
    return outer;
}

/* A declaration of several variables turns into assignments only as a whole. */
static bool splits_declaration(const pw_plan *plan)
{
    PW_EACH (one, &plan->outline->references)
        PW_EACH (other, &plan->outline->references)
            if ((*one)->is_declaration && (*other)->is_declaration &&
                (*one)->statement == (*other)->statement && pw_expansion_of(plan, *one) &&
                !pw_expansion_of(plan, *other))
                return true;
    return false;
}

static bool leaves_strides(const pw_plan *plan, const pw_counted_loop *loop)
{
    PW_EACH (each, &plan->outline->references)
        if ((*each)->loop != loop && pw_is_strided(plan, *each, loop->counter->symbol))
            return true;
    return false;
}

static void put_in_tiles(sinking *state, int size)
{
    pw_plan *plan = state->plan;
    const pw_counted_loop *loop = state->loop;
    bool can_be_written = loop->binding || (loop->first.end && loop->limit.end);
    state->has_failed |= state->changes_bounds || loop->descending || !can_be_written;
    pw_piece *tiles = new_loop(state, loop, loop->lower, loop->upper);
    tiles->tile = size;
    tiles->body = plan->pieces;
    plan->pieces = tiles;
    pw_link_pieces(tiles, NULL);
    for (pw_piece *piece = tiles->body; piece; piece = pw_next_piece(piece, NULL))
        piece->in_tile = piece->loop == loop ? tiles : NULL;
    pw_take_step(plan, PW_STEP_TILING);
}

bool pw_sink_loop(pw_plan *plan, unsigned chosen)
{
    const pw_piece *root = plan->outline->pieces;
    sinking state = {plan, root->loop};
    plan->pieces = sink_triangle(&state, root);
    if (!plan->pieces)
        plan->pieces = sink_into(&state, root, root, chosen);
    pw_link_pieces(plan->pieces, NULL);
    pw_take_step(plan, PW_STEP_INTERCHANGE);
    if (leaves_strides(plan, root->loop) && !state.changes_bounds)
        put_in_tiles(&state, NARROW_TILE);
    else if (plan->expansions)
        put_in_tiles(&state, WIDE_TILE);
    return !state.has_failed && !splits_declaration(plan);
}

bool pw_distribute_loop(pw_plan *plan, int position)
{
    const pw_piece *root = plan->outline->pieces;
    sinking state = {plan, root->loop};
    pw_piece *first = plan->pieces = pw_piece_copy(plan->outline->ir, root);
    pw_piece **cut = &first->body;
    for (; position > 0; position--)
        cut = &(*cut)->next;
    first->is_intact = false;
    first->next = new_loop(&state, root->loop, root->lower, root->upper);
    first->next->body = *cut;
    *cut = NULL;
    expand_variables(&state, root->loop, first);
    pw_take_step(plan, PW_STEP_DISTRIBUTION);
    return !plan->expansions && !root->loop->skips;
}
