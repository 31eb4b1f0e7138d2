/* Finds what must be tested at run time for a plan to be right. */
#include "act/compiler/transform/plan/plan.h"

/* More would make a patch that nobody could review. */
enum {
    MOST_TESTS = 16
};

typedef PW_ARRAY(pw_storage_range) range_list;

typedef struct touch {
    const pw_reference *reference;
    pw_storage_range range;
} touch;

typedef PW_ARRAY(touch) touch_list;

static const pw_poly *end_of(const touch *each, int side)
{
    return side ? each->range.end : each->range.first;
}

/* An end of one of the ranges that lies beyond all those that are really touched; or NULL. */
static const pw_poly *outermost_end(pw_outline *outline, const touch_list *touches, int side)
{
    pw_ir *ir = outline->ir;
    PW_EACH (candidate, touches) {
        bool is_outermost = true;
        PW_EACH (other, touches) {
            const pw_poly *gap = pw_poly_subtract(ir, end_of(candidate, side), end_of(other, side));
            is_outermost = is_outermost && pw_holds_in_loop(outline, other->reference->loop,
                                                            pw_poly_times(ir, gap, side ? 1 : -1));
        }
        if (is_outermost)
            return end_of(candidate, side);
    }
    return NULL;
}

/* Ranges count whole rows, but programs do run from a[0][0] through all of an array, and past the
 * end of a structure's last member. */
static bool stays_in_row(pw_outline *outline, const pw_reference *reference, pw_system *conditions)
{
    const pw_element *element = &reference->written;
    if (element->rank < 2 || element->row_length < 1 ||
        (element->row_length > 1 && !pw_poly_is(element->subscripts[0], 0)))
        return true;
    const pw_poly *column = element->subscripts[element->rank - 1];
    column = column ? pw_extreme_in_loop(outline, reference->loop, column, true, conditions) : NULL;
    if (!column)
        return false;
    const pw_poly *last = pw_poly_constant(outline->ir, element->row_length - 1);
    return pw_require_before(outline, pw_poly_subtract(outline->ir, last, column), conditions) ||
           (element->row_length > 1 && !pw_poly_is_constant(column, NULL));
}

static bool add_touch(pw_outline *outline, const pw_reference *reference, touch_list *touches,
                      pw_system *conditions)
{
    const pw_poly *offset = reference->written.subscripts[0];
    const pw_poly *first =
        offset ? pw_extreme_in_loop(outline, reference->loop, offset, false, conditions) : NULL;
    const pw_poly *last =
        first ? pw_extreme_in_loop(outline, reference->loop, offset, true, conditions) : NULL;
    if (!last || !stays_in_row(outline, reference, conditions))
        return false;
    const pw_poly *end = pw_poly_plus(outline->ir, last, 1);
    PW_EACH (known, touches)
        if (known->reference->loop == reference->loop && pw_poly_equal(known->range.first, first) &&
            pw_poly_equal(known->range.end, end))
            return true;
    pw_array_push(touches, (touch){reference, {reference->element.storage, first, end}});
    return true;
}

/* Conditions that every loop down to this one has an iteration. Each counter is taken at the end of
 * its range that leaves the loops inside the most room. */
static void require_entry(pw_outline *outline, const pw_counted_loop *loop, pw_system *conditions)
{
    pw_ir *ir = outline->ir;
    const pw_counted_loop *path[PW_DEEPEST_OUTLINE];
    int depth = 0;
    for (const pw_counted_loop *each = loop; each; each = each->parent)
        depth++;
    for (int at = depth; loop; loop = loop->parent)
        path[--at] = loop;
    const pw_symbol *counters[PW_DEEPEST_OUTLINE];
    const pw_poly *values[PW_DEEPEST_OUTLINE];
    for (int at = 0; at < depth; at++) {
        const pw_poly *lower = pw_poly_substitute(ir, path[at]->lower, at, counters, values);
        const pw_poly *last =
            pw_poly_plus(ir, pw_poly_substitute(ir, path[at]->upper, at, counters, values), -1);
        pw_require_before(outline, pw_poly_subtract(ir, last, lower), conditions);
        counters[at] = path[at]->counter->symbol;
        values[at] = lower;
        for (int inner = at + 1; inner < depth; inner++)
            if (pw_poly_uses(path[inner]->upper, counters[at]))
                values[at] = last;
    }
}

/* A Fortran array is tested as a whole, once the loops are sure to use one of its elements. */
static bool take_whole(pw_outline *outline, const pw_storage *storage, range_list *ranges,
                       pw_system *conditions)
{
    PW_EACH (each, &outline->references) {
        if ((*each)->element.storage != storage || (*each)->is_conditional)
            continue;
        require_entry(outline, (*each)->loop, conditions);
        pw_array_push(ranges, (pw_storage_range){storage});
        return true;
    }
    return false;
}

/* One range for all that is touched of the storage, or else one for each reference. */
static bool find_ranges(pw_outline *outline, const pw_storage *storage, range_list *ranges,
                        pw_system *conditions)
{
    if (outline->ir->is_fortran)
        return take_whole(outline, storage, ranges, conditions);
    touch_list touches = {0};
    bool is_known = true;
    PW_EACH (each, &outline->references)
        if (is_known && (*each)->element.storage == storage && (*each)->written.rank)
            is_known = add_touch(outline, *each, &touches, conditions);
    /* The conditions so far are tested first, so they may help to join the ranges. */
    size_t facts = outline->facts.count;
    PW_EACH (condition, conditions)
        pw_array_push(&outline->facts, *condition);
    pw_storage_range whole = {storage, outermost_end(outline, &touches, 0),
                              outermost_end(outline, &touches, 1)};
    outline->facts.count = facts;
    if (!touches.count || (whole.first && whole.end))
        pw_array_push(ranges, whole);
    else
        PW_EACH (each, &touches)
            pw_array_push(ranges, each->range);
    pw_array_free(&touches);
    return is_known;
}

static bool can_interfere(const pw_outline *outline, const pw_storage *a, const pw_storage *b)
{
    PW_EACH (left, &outline->references)
        PW_EACH (right, &outline->references)
            if ((*left)->element.storage == a && (*right)->element.storage == b &&
                ((*left)->is_write || (*right)->is_write) && pw_may_overlap(outline, *left, *right))
                return true;
    return false;
}

static bool keep_apart(pw_outline *outline, const pw_storage *a, const pw_storage *b,
                       pw_plan_guard *guard)
{
    range_list left = {0};
    range_list right = {0};
    bool is_known = find_ranges(outline, a, &left, &guard->conditions) &&
                    find_ranges(outline, b, &right, &guard->conditions);
    PW_EACH (one, &left)
        PW_EACH (other, &right)
            pw_array_push(&guard->apart, (pw_range_pair){{*other, *one}});
    pw_array_free(&left);
    pw_array_free(&right);
    return is_known;
}

static const char *remedy_for_overlap(const pw_outline *outline)
{
    return outline->ir->is_fortran ? "passing them as plain arguments" : "`restrict` on parameters";
}

static const char *separate_storages(pw_outline *outline, pw_plan_guard *guard)
{
    for (const pw_storage *a = outline->storages; a; a = a->next)
        for (const pw_storage *b = a->next; b && guard->apart.count <= MOST_TESTS; b = b->next)
            if (can_interfere(outline, a, b) && !keep_apart(outline, a, b, guard))
                return pw_ir_format(outline->ir,
                                    "%s may overlap %s, and that cannot be tested before the loop; "
                                    "%s would rule it out",
                                    b->text, a->text, remedy_for_overlap(outline));
    return NULL;
}

static bool mentions(const pw_outline *outline, const pw_poly *poly, const char *text)
{
    return poly && strstr(pw_poly_text(outline->ir, poly), text);
}

static bool tests_mention(const pw_plan *plan, const pw_plan_guard *guard, const char *text)
{
    const pw_outline *outline = plan->outline;
    bool found = false;
    for (const pw_piece *root = plan->pieces; root; root = root->next)
        found = found || (root->tuning && mentions(outline, root->tuning->spare_work, text));
    PW_EACH (condition, &guard->conditions)
        found = found || mentions(outline, *condition, text);
    PW_EACH (pair, &guard->apart)
        for (const pw_storage_range *range = pair->sides; range < pair->sides + 2; range++)
            found = found || strstr(range->storage->text, text) ||
                    mentions(outline, range->first, text) || mentions(outline, range->end, text);
    return found;
}

/* The new code must not evaluate a load or a quotient that the source would never have reached. */
static void protect(const pw_plan *plan, pw_plan_guard *guard)
{
    pw_outline *outline = plan->outline;
    pw_system conditions = {0};
    for (const pw_piece *piece = outline->pieces; piece; piece = pw_next_piece(piece, NULL))
        if (piece->loop && piece->loop->has_risky_bounds && pw_moves_pieces(plan))
            require_entry(outline, piece->loop->parent, &conditions);
    const pw_piece *root = plan->pieces;
    bool has_tests = guard->conditions.count || guard->apart.count || guard->numbers.count;
    if (has_tests && root->tuning && root->tuning->needs_entry_test && !root->next) {
        require_entry(outline, root->loop, &conditions);
        root->tuning->needs_entry_test = false;
    }
    PW_EACH (risk, &outline->risks)
        if (tests_mention(plan, guard, risk->text))
            require_entry(outline, risk->loop, &conditions);
    PW_EACH (condition, &guard->conditions)
        pw_require_before(outline, *condition, &conditions);
    pw_array_free(&guard->conditions);
    guard->conditions = conditions;
}

/* A loop that only accumulates into variables needs no knowledge of its subscripts. */
static bool relies_on_subscripts(const pw_plan *plan)
{
    bool relies = pw_moves_pieces(plan) || pw_took_step(plan, PW_STEP_HOISTING);
    for (const pw_piece *piece = plan->pieces; piece; piece = pw_next_piece(piece, NULL))
        relies |= piece->loop && piece->loop->converts_counter;
    PW_EACH (each, &plan->outline->references)
        relies |= (*each)->is_write && !(*each)->element.storage->is_register;
    return relies;
}

static bool meet_assumptions(const pw_plan *plan, pw_system *conditions)
{
    pw_outline *outline = plan->outline;
    pw_ir *ir = outline->ir;
    PW_EACH (each, &outline->assumptions)
        if (!pw_require_in_loop(outline, each->loop, each->nonnegative, conditions))
            return false;
    for (const pw_piece *root = plan->pieces; root; root = root->next) {
        const pw_poly *split = root->tuning ? root->tuning->split : NULL;
        if (split &&
            !(pw_require_before(outline, pw_poly_subtract(ir, split, root->lower), conditions) &&
              pw_require_before(outline,
                                pw_poly_subtract(ir, root->upper, pw_poly_plus(ir, split, 1)),
                                conditions)))
            return false;
    }
    return true;
}

/* OpenMP leaves open what a minimum or a maximum makes of a NaN. */
static void require_numbers(const pw_plan *plan, pw_plan_guard *guard)
{
    const pw_piece *root = plan->pieces;
    if (!root->tuning || !root->tuning->is_simd)
        return;
    PW_EACH (each, &plan->outline->references)
        if ((*each)->is_write && (*each)->reduction > PW_REDUCE_SUM && !(*each)->home &&
            pw_types[(*each)->type].is_real && pw_piece_makes(root, *each) &&
            !pw_element_varies(&(*each)->element, root->loop->counter->symbol))
            pw_array_push(&guard->numbers, *each);
}

const char *pw_find_guard(const pw_plan *plan, pw_plan_guard *guard)
{
    if (relies_on_subscripts(plan) && !meet_assumptions(plan, &guard->conditions))
        return "a counter or a subscript may wrap around, or rows may overlap";
    const char *reason = separate_storages(plan->outline, guard);
    if (reason)
        return reason;
    require_numbers(plan, guard);
    protect(plan, guard);
    if (guard->conditions.count + guard->apart.count > MOST_TESTS)
        return pw_ir_format(plan->outline->ir,
                            "too many of its arrays may overlap for a short test; %s would rule "
                            "that out",
                            remedy_for_overlap(plan->outline));
    return plan->outline->ir->overflowed ? PW_TOO_COSTLY : NULL;
}

void pw_plan_guard_free(pw_plan_guard *guard)
{
    pw_array_free(&guard->conditions);
    pw_array_free(&guard->apart);
    pw_array_free(&guard->numbers);
}
