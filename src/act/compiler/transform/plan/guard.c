/* Finds what must be tested at run time for a plan to be right. */
#include "act/compiler/transform/plan/plan.h"

/* More would make a patch that nobody could review. */
enum {
    MOST_TESTS = 16
};

/* Of the plan's cycles, for the loops that test rows. */
static const double MOST_SPENT_ON_ROWS = 0.1;
static const double CYCLES_A_ROW = 4;

static bool can_interfere(const pw_outline *outline, const pw_storage *a, const pw_storage *b)
{
    PW_EACH (left, &outline->references)
        PW_EACH (right, &outline->references)
            if ((*left)->element.storage == a && (*right)->element.storage == b &&
                ((*left)->is_write || (*right)->is_write) && pw_may_overlap(outline, *left, *right))
                return true;
    return false;
}

static void keep_ascending(pw_plan_guard *guard, const pw_storage_range *range)
{
    PW_EACH (known, &guard->ascending)
        if (known->storage == range->storage && pw_poly_equal(known->first_row, range->first_row) &&
            pw_poly_equal(known->end_row, range->end_row) &&
            (!range->first ||
             (pw_poly_equal(known->first, range->first) && pw_poly_equal(known->end, range->end))))
            return;
    pw_array_push(&guard->ascending, *range);
}

static pw_storage_range vectors_of(const pw_storage_range *table)
{
    return (pw_storage_range){table->storage->holder, table->first_row, table->end_row};
}

static bool has_own_vectors(const pw_storage *storage, const pw_storage *other)
{
    return storage->owns_rows && storage->holder && storage->holder != other->holder;
}

static void add_pair(pw_plan_guard *guard, pw_storage_range a, pw_storage_range b)
{
    if (has_own_vectors(a.storage, b.storage) && has_own_vectors(b.storage, a.storage)) {
        a = vectors_of(&a);
        b = vectors_of(&b);
    }
    if (a.first_row && b.first_row) {
        keep_ascending(guard, &a);
        keep_ascending(guard, &b);
    }
    if (a.first_row)
        pw_array_push(&guard->rows_apart, (pw_range_pair){{a, b}});
    else if (b.first_row)
        pw_array_push(&guard->rows_apart, (pw_range_pair){{b, a}});
    else
        pw_array_push(&guard->apart, (pw_range_pair){{a, b}});
}

static bool keep_apart(pw_outline *outline, const pw_storage *a, const pw_storage *b,
                       pw_plan_guard *guard)
{
    pw_range_list left = {0};
    pw_range_list right = {0};
    bool is_known = pw_find_ranges(outline, a, &left, &guard->conditions) &&
                    pw_find_ranges(outline, b, &right, &guard->conditions);
    PW_EACH (one, &left)
        PW_EACH (other, &right)
            if (is_known)
                add_pair(guard, *other, *one);
    pw_array_free(&left);
    pw_array_free(&right);
    return is_known;
}

static const char *remedy_for_overlap(const pw_outline *outline)
{
    return outline->ir->is_fortran ? "passing them as plain arguments" : "`restrict` on parameters";
}

/* Dependences were found as if different subscripts meant different elements. */
static bool keep_rows_apart(pw_outline *outline, const pw_storage *table, pw_plan_guard *guard)
{
    bool is_written = false;
    PW_EACH (each, &outline->references)
        is_written |= (*each)->is_write && (*each)->element.storage == table;
    if (!is_written || table->owns_rows)
        return true;
    pw_range_list ranges = {0};
    bool is_known =
        pw_find_ranges(outline, table, &ranges, &guard->conditions) && ranges.count == 1;
    if (is_known)
        keep_ascending(guard, ranges.items);
    pw_array_free(&ranges);
    return is_known;
}

static size_t count_tests(const pw_plan_guard *guard)
{
    return guard->apart.count + 2 * (guard->ascending.count + guard->rows_apart.count);
}

static const char *explain_overlap(const pw_outline *outline, const pw_storage *a,
                                   const pw_storage *b)
{
    const char *text =
        pw_ir_format(outline->ir, "%s may overlap %s, and that cannot be tested before the loop",
                     a->text, b->text);
    return a->is_table || b->is_table ? text
                                      : pw_ir_format(outline->ir, "%s; %s would rule it out", text,
                                                     remedy_for_overlap(outline));
}

static const char *separate_storages(pw_outline *outline, pw_plan_guard *guard)
{
    for (const pw_storage *a = outline->storages; a; a = a->next) {
        if (a->is_table && !keep_rows_apart(outline, a, guard))
            return pw_ir_format(
                outline->ir, "the rows %s may overlap, and that cannot be tested before the loop",
                a->text);
        for (const pw_storage *b = a->next; b && count_tests(guard) <= MOST_TESTS; b = b->next)
            if (can_interfere(outline, a, b) && !keep_apart(outline, a, b, guard))
                return explain_overlap(outline, b, a);
    }
    return NULL;
}

static double cycles_for_rows(const pw_plan *plan, const pw_storage_range *range)
{
    pw_piece rows = {.lower = range->first_row, .upper = range->end_row};
    return CYCLES_A_ROW * pw_trip_count(plan, &rows, NULL);
}

static bool rows_are_cheap(const pw_plan *plan, const pw_plan_guard *guard)
{
    double cycles = 0;
    PW_EACH (range, &guard->ascending)
        cycles += cycles_for_rows(plan, range);
    PW_EACH (pair, &guard->rows_apart)
        cycles += cycles_for_rows(plan, pair->sides);
    return !cycles || plan->options->takes_any_gain ||
           cycles < MOST_SPENT_ON_ROWS * pw_plan_cycles(plan);
}

static bool mentions(const pw_outline *outline, const pw_poly *poly, const char *text)
{
    return poly && strstr(pw_poly_text(outline->ir, poly), text);
}

static bool range_mentions(const pw_outline *outline, const pw_storage_range *range,
                           const char *text)
{
    return strstr(range->storage->text, text) || mentions(outline, range->first, text) ||
           mentions(outline, range->end, text) || mentions(outline, range->first_row, text) ||
           mentions(outline, range->end_row, text);
}

static bool tests_mention(const pw_plan *plan, const pw_plan_guard *guard, const char *text)
{
    const pw_outline *outline = plan->outline;
    bool found = false;
    for (const pw_piece *root = plan->pieces; root; root = root->next)
        found = found || (root->tuning && mentions(outline, root->tuning->spare_work, text));
    PW_EACH (condition, &guard->conditions)
        found = found || mentions(outline, *condition, text);
    for (int side = 0; side < 2; side++) {
        PW_EACH (pair, &guard->apart)
            found = found || range_mentions(outline, &pair->sides[side], text);
        PW_EACH (pair, &guard->rows_apart)
            found = found || range_mentions(outline, &pair->sides[side], text);
    }
    PW_EACH (range, &guard->ascending)
        found = found || range_mentions(outline, range, text);
    return found;
}

/* A ragged limit has no value before the loops. */
static const char *check_limits(const pw_plan *plan, const pw_plan_guard *guard)
{
    pw_ir *ir = plan->outline->ir;
    for (const pw_piece *piece = plan->pieces; piece; piece = pw_next_piece(piece, NULL)) {
        if (!piece->loop || !piece->loop->is_ragged)
            continue;
        const char *limit = pw_poly_text(ir, piece->upper);
        if (tests_mention(plan, guard, limit))
            return pw_ir_format(
                ir,
                "what it touches depends on `%.60s`, so overlap cannot be tested before the loop",
                piece->loop->count ? piece->loop->count : limit);
    }
    return NULL;
}

/* The new code must not evaluate a load or a quotient that the source would never have reached. */
static void protect(const pw_plan *plan, pw_plan_guard *guard)
{
    pw_outline *outline = plan->outline;
    pw_system conditions = {0};
    PW_EACH (guess, &outline->guesses)
        pw_array_push(&conditions, *guess);
    for (const pw_piece *piece = outline->pieces; piece; piece = pw_next_piece(piece, NULL))
        if (piece->loop && piece->loop->has_risky_bounds && pw_moves_pieces(plan))
            pw_require_entry(outline, piece->loop->parent, &conditions);
    const pw_piece *root = plan->pieces;
    if (pw_has_tests(guard) && root->tuning && root->tuning->needs_entry_test && !root->next) {
        pw_require_entry(outline, root->loop, &conditions);
        root->tuning->needs_entry_test = false;
    }
    PW_EACH (risk, &outline->risks)
        if (tests_mention(plan, guard, risk->text))
            pw_require_entry(outline, risk->loop, &conditions);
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
    if (guard->conditions.count + count_tests(guard) > MOST_TESTS)
        return pw_ir_format(plan->outline->ir,
                            "too many of its arrays may overlap for a short test; %s would rule "
                            "that out",
                            remedy_for_overlap(plan->outline));
    if (!rows_are_cheap(plan, guard))
        return "to test that its rows do not overlap would take too much of its time";
    return plan->outline->ir->overflowed ? PW_TOO_COSTLY : check_limits(plan, guard);
}

void pw_plan_guard_free(pw_plan_guard *guard)
{
    pw_array_free(&guard->conditions);
    pw_array_free(&guard->apart);
    pw_array_free(&guard->numbers);
    pw_array_free(&guard->ascending);
    pw_array_free(&guard->rows_apart);
}
