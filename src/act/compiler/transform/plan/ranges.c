/* Finds the part of an array, or of a table of rows, that an outline touches. */
#include "act/compiler/transform/plan/plan.h"

enum {
    DEEPEST_SEARCH = 5,
    MOST_IDLE_ROWS = 2, /* at each end of a triangle */
};

typedef enum edge {
    FIRST,
    END,
    FIRST_ROW,
    END_ROW,
    EDGE_COUNT
} edge;

typedef struct touch {
    const pw_reference *reference;
    const pw_poly *edges[EDGE_COUNT]; /* NULL where the storage has none */
} touch;

typedef PW_ARRAY(touch) touch_list;

/* An edge of one of the ranges that lies beyond all those that are really touched; or NULL. */
static const pw_poly *outermost(pw_outline *outline, const touch_list *touches, edge side)
{
    pw_ir *ir = outline->ir;
    int sign = side == END || side == END_ROW ? 1 : -1;
    PW_EACH (candidate, touches) {
        bool is_outermost = true;
        PW_EACH (other, touches) {
            const pw_poly *gap = pw_poly_subtract(ir, candidate->edges[side], other->edges[side]);
            is_outermost = is_outermost && pw_holds_in_loop(outline, other->reference->loop,
                                                            pw_poly_times(ir, gap, sign));
        }
        if (is_outermost)
            return candidate->edges[side];
    }
    return NULL;
}

/* Ranges count whole rows, but programs do run from a[0][0] through all of an array, and past the
 * end of a structure's last member. */
static bool stays_in_row(pw_outline *outline, const pw_reference *reference, pw_system *conditions)
{
    const pw_element *element = &reference->written;
    int level = element->storage->is_table;
    if (element->rank < level + 2 || element->row_length < 1 ||
        (element->row_length > 1 && !pw_poly_is(element->subscripts[level], 0)))
        return true;
    const pw_poly *column = element->subscripts[element->rank - 1];
    column = column ? pw_extreme_in_loop(outline, reference->loop, column, true, conditions) : NULL;
    if (!column)
        return false;
    const pw_poly *last = pw_poly_constant(outline->ir, element->row_length - 1);
    return pw_require_before(outline, pw_poly_subtract(outline->ir, last, column), conditions) ||
           (element->row_length > 1 && !pw_poly_is_constant(column, NULL));
}

/* Stores a bound below a subscript, and one just above it. Each may be drawn in by `most_idle`. */
static bool find_edges(pw_outline *outline, const pw_counted_loop *loop, const pw_poly *subscript,
                       int most_idle, const pw_poly *edges[2], pw_system *conditions)
{
    pw_ir *ir = outline->ir;
    for (int side = 0; side < 2; side++) {
        const pw_poly *bound =
            subscript ? pw_extreme_in_loop(outline, loop, subscript, side, conditions) : NULL;
        if (!bound)
            return false;
        int inwards = side ? -1 : 1;
        for (int idle = 0; idle < most_idle && pw_uses_counters(loop, subscript); idle++) {
            const pw_poly *next = pw_poly_plus(ir, bound, inwards);
            if (!pw_holds_in_loop(
                    outline, loop,
                    pw_poly_times(ir, pw_poly_subtract(ir, subscript, next), inwards)))
                break;
            bound = next;
        }
        edges[side] = pw_poly_plus(ir, bound, side);
    }
    return true;
}

static bool are_alike(const touch *a, const touch *b)
{
    for (edge side = 0; side < EDGE_COUNT; side++)
        if (a->edges[side] && !pw_poly_equal(a->edges[side], b->edges[side]))
            return false;
    return true;
}

/* The innermost loop around the reference that neither is ragged nor lies in one that is. */
static const pw_counted_loop *outside_ragged(const pw_reference *reference)
{
    const pw_counted_loop *found = reference->loop;
    for (const pw_counted_loop *loop = reference->loop; loop; loop = loop->parent)
        found = loop->is_ragged ? loop->parent : found;
    return found;
}

static bool add_touch(pw_outline *outline, const pw_reference *reference, touch_list *touches,
                      pw_system *conditions)
{
    const pw_counted_loop *loop = reference->loop;
    const pw_storage *storage = reference->element.storage;
    const pw_poly *const *subscripts = reference->written.subscripts;
    touch own = {reference};
    if (storage->is_table && pw_uses_counters(loop, subscripts[0]))
        pw_require_entry(outline, outside_ragged(reference), conditions);
    if (storage->is_table && !find_edges(outline, loop, subscripts[0], MOST_IDLE_ROWS,
                                         own.edges + FIRST_ROW, conditions))
        return false;
    if (!storage->owns_rows &&
        !(find_edges(outline, loop, subscripts[storage->is_table], 0, own.edges, conditions) &&
          stays_in_row(outline, reference, conditions)))
        return false;
    PW_EACH (known, touches)
        if (known->reference->loop == loop && are_alike(known, &own))
            return true;
    pw_array_push(touches, own);
    return true;
}

/* A search among the corners of a reference's loops for an iteration that is in one row. */
typedef struct search {
    pw_outline *outline;
    const pw_poly *distance; /* of the reference's row from the one that is wanted */
    pw_system *conditions;
    int depth;
    const pw_counted_loop *path[PW_DEEPEST_OUTLINE];
    const pw_symbol *counters[PW_DEEPEST_OUTLINE];
    const pw_poly *values[PW_DEEPEST_OUTLINE];
} search;

static const pw_poly *at_corner(const search *state, int level, const pw_poly *poly)
{
    return pw_poly_substitute(state->outline->ir, poly, level, state->counters, state->values);
}

static bool can_require(const search *state, const pw_poly *least, const pw_poly *greatest)
{
    pw_ir *ir = state->outline->ir;
    const pw_poly *gap = pw_poly_subtract(ir, greatest, least);
    return pw_require_before(state->outline, gap, state->conditions) &&
           !pw_holds_in_loop(state->outline, NULL,
                             pw_poly_plus(ir, pw_poly_times(ir, gap, -1), -1));
}

static bool require_corner(const search *state)
{
    size_t kept = state->conditions->count;
    bool exists = true;
    for (int at = 0; exists && at < state->depth; at++) {
        const pw_poly *last = pw_poly_plus(state->outline->ir, state->path[at]->upper, -1);
        exists =
            can_require(state, at_corner(state, at, state->path[at]->lower), state->values[at]) &&
            can_require(state, state->values[at], at_corner(state, at, last));
    }
    if (!exists)
        state->conditions->count = kept;
    return exists;
}

static bool find_corner(search *state, int level)
{
    pw_ir *ir = state->outline->ir;
    if (level == state->depth)
        return pw_poly_is(at_corner(state, level, state->distance), 0) && require_corner(state);
    const pw_counted_loop *loop = state->path[level];
    const pw_poly *lower = at_corner(state, level, loop->lower);
    const pw_poly *upper = at_corner(state, level, loop->upper);
    const pw_poly *values[] = {lower, pw_poly_plus(ir, upper, -1), pw_poly_plus(ir, lower, 1),
                               pw_poly_plus(ir, upper, -2)};
    state->counters[level] = loop->counter->symbol;
    for (size_t at = 0; at < PW_COUNT_OF(values) && !loop->is_ragged; at++) {
        state->values[level] = values[at];
        if (find_corner(state, level + 1))
            return true;
    }
    return false;
}

/* The tests load each row's pointer, so the loops must certainly reach the first and the last. */
static bool is_reached(pw_outline *outline, const pw_storage *table, const pw_poly *row,
                       pw_system *conditions)
{
    PW_EACH (each, &outline->references) {
        const pw_element *element = &(*each)->written;
        if ((element->storage != table && element->storage != table->holder) ||
            (*each)->is_conditional || !element->subscripts[0])
            continue;
        search state = {outline, pw_poly_subtract(outline->ir, element->subscripts[0], row),
                        conditions};
        state.depth = pw_list_nest((*each)->loop, state.path);
        if (state.depth <= DEEPEST_SEARCH && find_corner(&state, 0))
            return true;
    }
    return false;
}

static bool add_range(pw_outline *outline, const pw_storage *storage, const touch *part,
                      pw_range_list *ranges, pw_system *conditions)
{
    const pw_poly *const *edges = part->edges;
    pw_array_push(ranges, (pw_storage_range){storage, edges[FIRST], edges[END], edges[FIRST_ROW],
                                             edges[END_ROW]});
    return !edges[FIRST_ROW] ||
           (is_reached(outline, storage, edges[FIRST_ROW], conditions) &&
            is_reached(outline, storage, pw_poly_plus(outline->ir, edges[END_ROW], -1),
                       conditions));
}

/* The conditions so far are tested first, so they may help. */
static bool join(pw_outline *outline, const touch_list *touches, const pw_system *conditions,
                 touch *whole)
{
    size_t facts = outline->facts.count;
    PW_EACH (condition, conditions)
        pw_array_push(&outline->facts, *condition);
    bool is_joined = true;
    for (edge side = 0; touches->count && is_joined && side < EDGE_COUNT; side++)
        if (touches->items->edges[side])
            is_joined = (whole->edges[side] = outermost(outline, touches, side)) != NULL;
    outline->facts.count = facts;
    return is_joined;
}

/* A Fortran array is tested as a whole, once the loops are sure to use one of its elements. */
static bool take_whole(pw_outline *outline, const pw_storage *storage, pw_range_list *ranges,
                       pw_system *conditions)
{
    PW_EACH (each, &outline->references) {
        if ((*each)->element.storage != storage || (*each)->is_conditional)
            continue;
        pw_require_entry(outline, (*each)->loop, conditions);
        pw_array_push(ranges, (pw_storage_range){storage});
        return true;
    }
    return false;
}

bool pw_find_ranges(pw_outline *outline, const pw_storage *storage, pw_range_list *ranges,
                    pw_system *conditions)
{
    if (outline->ir->is_fortran)
        return take_whole(outline, storage, ranges, conditions);
    touch_list touches = {0};
    bool is_known = true;
    PW_EACH (each, &outline->references)
        if (is_known && (*each)->element.storage == storage && (*each)->written.rank)
            is_known = add_touch(outline, *each, &touches, conditions);
    touch whole = {0};
    if (is_known && join(outline, &touches, conditions, &whole))
        is_known = add_range(outline, storage, &whole, ranges, conditions);
    else
        PW_EACH (each, &touches)
            is_known = is_known && add_range(outline, storage, each, ranges, conditions);
    pw_array_free(&touches);
    return is_known;
}
