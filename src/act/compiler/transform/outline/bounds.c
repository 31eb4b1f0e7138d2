/* What can be proved of a polynomial within loops, and what must be tested before them. */
#include "act/compiler/transform/outline/outline.h"

bool pw_outline_allows(pw_outline *outline, const pw_system *system)
{
    if (outline->questions_left <= 0 || outline->ir->overflowed)
        return true;
    outline->questions_left--;
    return pw_system_is_feasible(system);
}

void pw_add_range(pw_outline *outline, pw_system *system, const pw_symbol *counter,
                  const pw_poly *lower, const pw_poly *upper)
{
    pw_ir *ir = outline->ir;
    const pw_poly *value = pw_poly_symbol(ir, counter);
    pw_array_push(system, pw_poly_subtract(ir, value, lower));
    pw_array_push(system, pw_poly_subtract(ir, upper, pw_poly_plus(ir, value, 1)));
}

/* Frees the system. */
static bool implies(pw_outline *outline, pw_system *system, const pw_poly *poly)
{
    int64_t value;
    bool holds = pw_poly_is_constant(poly, &value) && value >= 0;
    PW_EACH (fact, &outline->facts)
        pw_array_push(system, *fact);
    pw_array_push(system, pw_poly_plus(outline->ir, pw_poly_times(outline->ir, poly, -1), -1));
    holds = holds || !pw_outline_allows(outline, system);
    pw_array_free(system);
    return holds;
}

bool pw_holds_in_loop(pw_outline *outline, const pw_counted_loop *loop, const pw_poly *poly)
{
    pw_system system = {0};
    for (; loop; loop = loop->parent)
        pw_add_range(outline, &system, loop->counter->symbol, loop->lower, loop->upper);
    return implies(outline, &system, poly);
}

bool pw_holds_in_piece(pw_outline *outline, const pw_piece *piece, const pw_poly *poly)
{
    pw_system system = {0};
    for (; piece; piece = piece->parent)
        pw_add_range(outline, &system, piece->loop->counter->symbol, piece->lower, piece->upper);
    return implies(outline, &system, poly);
}

double pw_typical_value(const pw_outline *outline, const pw_poly *poly, bool *is_known)
{
    double sum = 0;
    for (const pw_monomial *term = poly->terms; term < poly->terms + poly->count; term++) {
        double product = (double)term->coefficient;
        for (int at = 0; at < term->degree; at++) {
            const pw_outline_integer *integer = pw_integer_of(outline, term->factors[at]);
            *is_known &= integer->has_middle || integer->symbol->has_hint;
            product *= integer->has_middle ? integer->middle : (double)integer->symbol->hint;
        }
        sum += product;
    }
    return sum;
}

bool pw_uses_counters(const pw_counted_loop *loop, const pw_poly *poly)
{
    while (loop && !pw_poly_uses(poly, loop->counter->symbol))
        loop = loop->parent;
    return loop != NULL;
}

const pw_poly *pw_extreme_in_loop(pw_outline *outline, const pw_counted_loop *loop,
                                  const pw_poly *poly, bool greatest, pw_system *conditions)
{
    pw_ir *ir = outline->ir;
    for (const pw_counted_loop *each = loop; each; each = each->parent) {
        const pw_symbol *counter = each->counter->symbol;
        if (!pw_poly_uses(poly, counter))
            continue;
        const pw_poly *slope = pw_poly_coefficient(ir, poly, counter);
        bool falls = pw_poly_looks_negative(slope);
        const pw_poly *size = pw_poly_times(ir, slope, falls ? -1 : 1);
        if (pw_uses_counters(loop, slope) || !pw_require_in_loop(outline, loop, size, conditions))
            return NULL;
        const pw_poly *end = greatest == falls ? each->lower : pw_poly_plus(ir, each->upper, -1);
        poly = pw_poly_substitute(ir, poly, 1, &counter, &end);
    }
    return poly;
}

/* Sizes are positive and large, so the terms of the highest degree decide, unless the test is
 * against the range of a type. */
static bool is_likely(const pw_poly *poly)
{
    bool is_known = true;
    double value = pw_poly_estimate(poly, &is_known);
    if (is_known)
        return value >= 0;
    for (const pw_monomial *term = poly->terms; term < poly->terms + poly->count; term++)
        if (term->coefficient >= (term->degree == poly->terms[0].degree ? 1 : INT16_MAX / 2))
            return true;
    return false;
}

bool pw_require_before(pw_outline *outline, const pw_poly *poly, pw_system *conditions)
{
    pw_system known = {0};
    PW_EACH (condition, conditions)
        pw_array_push(&known, *condition);
    if (implies(outline, &known, poly))
        return true;
    pw_array_push(conditions, poly);
    return is_likely(poly);
}

bool pw_require_in_loop(pw_outline *outline, const pw_counted_loop *loop, const pw_poly *poly,
                        pw_system *conditions)
{
    if (pw_holds_in_loop(outline, loop, poly))
        return true;
    if (pw_uses_counters(loop, poly))
        poly = pw_extreme_in_loop(outline, loop, poly, false, conditions);
    return poly && pw_require_before(outline, poly, conditions);
}

/* Each counter is taken at the end of its range that leaves the loops inside the most room. */
void pw_require_entry(pw_outline *outline, const pw_counted_loop *loop, pw_system *conditions)
{
    pw_ir *ir = outline->ir;
    const pw_counted_loop *path[PW_DEEPEST_OUTLINE];
    int depth = pw_list_nest(loop, path);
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
