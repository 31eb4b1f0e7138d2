/* Asks isl whether two references can meet, and in which order. This is the one place that decides
 * what is legal. Different storages are taken not to overlap, which the guard then ensures. */
#include <math.h>

#include "act/compiler/transform/plan/plan.h"
#include "base/text/strings.h"

enum {
    DEEPEST_PLAN = PW_DEEPEST_OUTLINE + 1,
    REAL_ADDITION_CYCLES = 3,
};

/* Two executions that touch the same element. The second has twins for its counters. */
typedef struct meeting {
    pw_outline *outline;
    const pw_reference *first;
    const pw_reference *second;
    pw_system system;
} meeting;

static const pw_poly *in_second(const meeting *pair, const pw_poly *poly)
{
    pw_ir *ir = pair->outline->ir;
    for (const pw_counted_loop *loop = pair->second->loop; loop; loop = loop->parent) {
        const pw_poly *twin = pw_poly_symbol(ir, loop->counter->twin);
        poly = pw_poly_substitute(ir, poly, 1, &loop->counter->symbol, &twin);
    }
    return poly;
}

/* How many iterations the second is ahead, by each one's counter. */
static const pw_poly *lead(const meeting *pair, const pw_outline_integer *first,
                           const pw_outline_integer *second, bool descending)
{
    pw_ir *ir = pair->outline->ir;
    const pw_poly *ahead =
        pw_poly_subtract(ir, pw_poly_symbol(ir, second->twin), pw_poly_symbol(ir, first->symbol));
    return pw_poly_times(ir, ahead, descending ? -1 : 1);
}

static bool can_conflict(const pw_reference *a, const pw_reference *b)
{
    if (a->element.storage != b->element.storage || !(a->is_write || b->is_write) ||
        a->home != b->home || !a->statement || !b->statement)
        return false;
    for (int at = 0; at < PW_MIN(a->element.rank, b->element.rank); at++)
        if (a->element.members[at] && b->element.members[at] && !a->element.has_sections &&
            !pw_equal(a->element.members[at], b->element.members[at]))
            return false;
    return true;
}

static meeting meet(pw_outline *outline, const pw_reference *first, const pw_reference *second)
{
    pw_ir *ir = outline->ir;
    meeting pair = {outline, first, second};
    PW_EACH (fact, &outline->facts)
        pw_array_push(&pair.system, *fact);
    for (const pw_counted_loop *loop = first->loop; loop; loop = loop->parent)
        pw_add_range(outline, &pair.system, loop->counter->symbol, loop->lower, loop->upper);
    for (const pw_counted_loop *loop = second->loop; loop; loop = loop->parent)
        pw_add_range(outline, &pair.system, loop->counter->twin, in_second(&pair, loop->lower),
                     in_second(&pair, loop->upper));
    for (int at = 0; at < PW_MIN(first->element.rank, second->element.rank); at++) {
        const pw_poly *left = first->element.subscripts[at];
        const pw_poly *right = second->element.subscripts[at];
        if (left && right)
            pw_system_add_zero(ir, &pair.system,
                               pw_poly_subtract(ir, in_second(&pair, right), left));
    }
    for (const pw_counted_loop *loop = first->home; loop; loop = loop->parent)
        pw_system_add_zero(ir, &pair.system, lead(&pair, loop->counter, loop->counter, false));
    return pair;
}

/* Whether the system has a row that plainly says `poly` <= 0. That spares isl most questions. */
static bool says_not_positive(const meeting *pair, const pw_poly *poly)
{
    pw_ir *ir = pair->outline->ir;
    PW_EACH (row, &pair->system) {
        int64_t sum;
        if ((*row)->count && abs((*row)->count - poly->count) <= 1 &&
            !pw_monomial_compare((*row)->terms, poly->terms) &&
            pw_poly_is_constant(pw_poly_add(ir, *row, poly), &sum) && sum <= 0)
            return true;
    }
    return false;
}

static bool can_be_positive(meeting *pair, const pw_poly *poly)
{
    if (poly->count && says_not_positive(pair, poly))
        return false;
    pw_array_push(&pair->system, pw_poly_plus(pair->outline->ir, poly, -1));
    bool can = pw_outline_allows(pair->outline, &pair->system);
    pair->system.count--;
    return can;
}

/* Where a statement lies in a tree: its loops from the outermost, and last its own piece. */
typedef struct place {
    const pw_piece *path[DEEPEST_PLAN + 1];
    int depth;
} place;

static place place_of(const pw_piece *tree, const pw_loop_statement *statement)
{
    const pw_piece *piece = tree;
    while (piece->statement != statement)
        piece = pw_next_piece(piece, NULL);
    place found = {0};
    for (const pw_piece *outer = piece->parent; outer; outer = outer->parent)
        found.depth++;
    for (int at = found.depth; piece; piece = piece->parent)
        found.path[at--] = piece;
    return found;
}

static const pw_outline_integer *counter_at(const place *where, int level)
{
    const pw_piece *own = where->path[where->depth];
    const pw_counted_loop *loop = where->path[level]->loop;
    return own->moved_to == loop ? own->statement->loop->counter : loop->counter;
}

static const pw_poly *lead_at(const meeting *pair, const place places[2], int level)
{
    return lead(pair, counter_at(&places[0], level), counter_at(&places[1], level),
                places[0].path[level]->loop->descending);
}

static int shared_loops(const place places[2])
{
    int level = 0;
    while (level < places[0].depth && places[0].path[level] == places[1].path[level])
        level++;
    return level;
}

/* Within one iteration of the loops that they share. */
static bool stands_before(const place *first, const place *second, int shared)
{
    const pw_piece *piece = first->path[shared]->next;
    while (piece && piece != second->path[shared])
        piece = piece->next;
    return piece != NULL;
}

/* Executions in different tiles and in the same are both possible whatever their counters. */
static bool can_be_reversed(meeting *pair, const place places[2])
{
    pw_ir *ir = pair->outline->ir;
    size_t kept = pair->system.count;
    int shared = shared_loops(places);
    bool reversed = false;
    for (int level = 0; level < shared && !reversed; level++) {
        const pw_poly *ahead = lead_at(pair, places, level);
        reversed = can_be_positive(pair, pw_poly_times(ir, ahead, -1));
        if (!places[0].path[level]->tile)
            pw_system_add_zero(ir, &pair->system, ahead);
    }
    if (!reversed && stands_before(&places[1], &places[0], shared))
        reversed = pw_outline_allows(pair->outline, &pair->system);
    pair->system.count = kept;
    return reversed;
}

/* Whether an execution of `first` that came before one of `second` can now come after it. */
static bool is_broken(const pw_plan *plan, const pw_reference *first, const pw_reference *second)
{
    pw_outline *outline = plan->outline;
    const place before[] = {place_of(outline->pieces, first->statement),
                            place_of(outline->pieces, second->statement)};
    const place after[] = {place_of(plan->pieces, first->statement),
                           place_of(plan->pieces, second->statement)};
    meeting pair = meet(outline, first, second);
    int shared = shared_loops(before);
    bool broken = false;
    for (int level = 0; level < shared && !broken; level++) {
        const pw_poly *ahead = lead_at(&pair, before, level);
        if (!says_not_positive(&pair, ahead)) {
            pw_array_push(&pair.system, pw_poly_plus(outline->ir, ahead, -1));
            broken = can_be_reversed(&pair, after);
            pair.system.count--;
        }
        pw_system_add_zero(outline->ir, &pair.system, ahead);
    }
    broken =
        broken || (stands_before(&before[0], &before[1], shared) && can_be_reversed(&pair, after));
    pw_array_free(&pair.system);
    return broken;
}

static bool reduce_alike(const pw_reference *a, const pw_reference *b)
{
    return a->reduction && a->reduction == b->reduction;
}

bool pw_keeps_dependences(pw_plan *plan)
{
    PW_EACH (first, &plan->outline->references) {
        PW_EACH (second, &plan->outline->references) {
            if (!can_conflict(*first, *second))
                continue;
            bool is_real = pw_types[(*first)->type].is_real;
            bool commutes = reduce_alike(*first, *second);
            if ((commutes && !is_real) || !is_broken(plan, *first, *second))
                continue;
            if (!commutes || (*first)->reduction != PW_REDUCE_SUM || plan->options->strict)
                return false;
            plan->reorders_sums = true;
        }
    }
    return true;
}

/* Limits a meeting to one execution of the loop, and returns the second's lead in it. */
static const pw_poly *within_one_execution(meeting *pair, const pw_piece *loop)
{
    const pw_piece *root = loop;
    while (root->parent)
        root = root->parent;
    const place places[] = {place_of(root, pair->first->statement),
                            place_of(root, pair->second->statement)};
    int level = 0;
    for (; places[0].path[level] != loop; level++)
        if (!places[0].path[level]->tile)
            pw_system_add_zero(pair->outline->ir, &pair->system, lead_at(pair, places, level));
    return lead_at(pair, places, level);
}

static bool is_carried(pw_outline *outline, const pw_piece *loop, const pw_reference *first,
                       const pw_reference *second)
{
    meeting pair = meet(outline, first, second);
    bool carried = can_be_positive(&pair, within_one_execution(&pair, loop));
    pw_array_free(&pair.system);
    return carried;
}

static void note_cycle(const pw_plan *plan, const pw_piece *loop, const pw_reference *write,
                       const pw_reference *read, pw_carried *carried)
{
    const pw_symbol *counter = loop->loop->counter->symbol;
    bool is_steady = !pw_element_varies(&write->element, counter);
    carried->has_cycle |= is_steady || !pw_element_varies(&read->element, counter);
    if (!write->is_write || read->is_write || read->statement->number > write->statement->number)
        return;
    carried->has_cycle = true;
    double cycles = 0;
    for (const pw_piece *piece = loop->body; piece; piece = piece->next)
        if (piece->statement && piece->statement->number >= read->statement->number &&
            piece->statement->number <= write->statement->number)
            cycles += pw_statement_latency(plan, piece->statement);
    if (reduce_alike(write, read))
        cycles = !is_steady ? 0 : pw_types[write->type].is_real ? REAL_ADDITION_CYCLES : 1;
    if (is_steady != pw_element_varies(&read->element, counter))
        carried->chain_cycles = fmax(carried->chain_cycles, cycles);
}

static void note_reduction(const pw_reference *reference, pw_carried *carried)
{
    bool is_real = pw_types[reference->type].is_real;
    carried->reduces = true;
    carried->sums_reals |= is_real && reference->reduction == PW_REDUCE_SUM;
    carried->compares_reals |= is_real && reference->reduction != PW_REDUCE_SUM;
    carried->chain_cycles = fmax(carried->chain_cycles, is_real ? REAL_ADDITION_CYCLES : 1);
}

/* A register is judged by its home alone, since a directive gives each iteration a copy. */
pw_carried pw_find_carried(const pw_plan *plan, const pw_piece *loop)
{
    pw_carried carried = {0};
    PW_ARRAY(const pw_reference *) made = {0};
    PW_EACH (each, &plan->outline->references) {
        if (!pw_piece_makes(loop, *each) || pw_counts_with((*each)->home, loop->loop->counter))
            continue;
        const pw_temporary *temporary = pw_temporary_at(plan, loop, (*each)->position);
        if (!temporary)
            pw_array_push(&made, *each);
        else if (temporary->reduction && (*each)->is_write)
            note_reduction(*each, &carried);
    }
    PW_EACH (first, &made) {
        PW_EACH (second, &made) {
            bool is_register = (*first)->element.storage->is_register;
            if (!can_conflict(*first, *second) ||
                (!is_register && !is_carried(plan->outline, loop, *first, *second)))
                continue;
            if (is_register && reduce_alike(*first, *second) && !pw_expansion_of(plan, *first)) {
                note_reduction(*first, &carried);
            } else {
                carried.obstacle = carried.obstacle ? carried.obstacle : *first;
                note_cycle(plan, loop, *first, *second, &carried);
            }
        }
    }
    pw_array_free(&made);
    return carried;
}

bool pw_can_overwrite(const pw_plan *plan, const pw_piece *loop, const pw_reference *write,
                      const pw_reference *read, const pw_poly *unless_at)
{
    if (!can_conflict(write, read))
        return false;
    pw_ir *ir = plan->outline->ir;
    meeting pair = meet(plan->outline, write, read);
    within_one_execution(&pair, loop);
    bool can;
    if (unless_at) {
        const pw_poly *gap =
            pw_poly_subtract(ir, pw_poly_symbol(ir, loop->loop->counter->symbol), unless_at);
        can = can_be_positive(&pair, gap) || can_be_positive(&pair, pw_poly_times(ir, gap, -1));
    } else {
        can = pw_outline_allows(plan->outline, &pair.system);
    }
    pw_array_free(&pair.system);
    return can;
}
