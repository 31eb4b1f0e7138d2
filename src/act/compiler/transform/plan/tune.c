/* Adds what does not change the order of statements: temporaries, and OpenMP's directives. */
#include "act/compiler/transform/plan/plan.h"

/* For the changes to one loop to be worth their lines. */
static const double LEAST_GAIN = 1.15;

static const int64_t LEAST_WORK_FOR_THREADS = 20000;

static bool allows_reordering(const pw_plan *plan, const pw_carried *carried)
{
    return !carried->obstacle &&
           !((carried->sums_reals || carried->compares_reals) && plan->options->strict);
}

static bool takes_roots(const pw_piece *loop)
{
    for (const pw_piece *piece = loop->body; piece; piece = piece->next)
        if (piece->statement->roots)
            return true;
    return false;
}

static void tune(pw_plan *plan, pw_piece *loop)
{
    double cycles = pw_piece_cycles(plan, loop);
    pw_loop_tuning *tuning = loop->tuning = PW_IR_NEW(plan->outline->ir, pw_loop_tuning);
    pw_choose_temporaries(plan, loop);
    pw_carried carried = pw_find_carried(plan, loop);
    /* Only before the region can the guard see that a maximum does not start as NaN. */
    tuning->is_simd = !plan->habits->fails_with_directive && allows_reordering(plan, &carried) &&
                      pw_suits_vectors(plan, loop) &&
                      !(carried.compares_reals && (loop != plan->pieces || loop->next)) &&
                      !pw_compiler_vectorises(plan, loop, &carried);
    if (cycles < LEAST_GAIN * pw_piece_cycles(plan, loop) &&
        !(plan->options->takes_any_gain && (tuning->temporaries || tuning->is_simd))) {
        loop->tuning = NULL;
        return;
    }
    for (const pw_temporary *each = tuning->temporaries; each; each = each->next)
        pw_take_step(plan, each->reduction ? PW_STEP_ACCUMULATOR : PW_STEP_HOISTING);
    if (tuning->is_simd) {
        pw_take_step(plan, carried.reduces ? PW_STEP_SIMD_REDUCTION : PW_STEP_SIMD);
        plan->reorders_sums |= carried.sums_reals;
        plan->needs_plain_roots |= takes_roots(loop) && plan->habits->sets_errno;
    }
    for (pw_piece *outer = loop->parent; outer; outer = outer->parent)
        outer->is_intact = false;
}

void pw_tune_loops(pw_plan *plan)
{
    for (pw_piece *piece = plan->pieces; piece; piece = pw_next_piece(piece, NULL))
        if (pw_piece_is_innermost(piece))
            tune(plan, piece);
}

/* Roughly how often the deepest statements run. A triangle counts as a square. */
static const pw_poly *work_in(pw_ir *ir, const pw_piece *loop, const pw_poly *outer_trips)
{
    const pw_poly *trips =
        loop->loop->is_ragged ? outer_trips : pw_poly_subtract(ir, loop->upper, loop->lower);
    for (const pw_piece *outer = loop->parent; outer; outer = outer->parent)
        if (pw_poly_uses(trips, outer->loop->counter->symbol))
            trips = outer_trips;
    const pw_poly *inside = pw_poly_constant(ir, 1);
    for (const pw_piece *piece = loop->body; piece; piece = piece->next) {
        const pw_poly *own = piece->loop ? work_in(ir, piece, trips) : inside;
        inside = pw_poly_estimate(own, NULL) > pw_poly_estimate(inside, NULL) ? own : inside;
    }
    /* Without the constants, the test is short enough to read. */
    const pw_poly *leading = trips->count ? pw_poly_monomial(ir, trips->terms) : trips;
    return loop->tile
               ? inside
               : pw_poly_multiply(
                     ir, trips->count == 2 && !trips->terms[1].degree ? leading : trips, inside);
}

/* An innermost loop's temporaries hide their references, so it is asked after it has been tuned. */
bool pw_share_loops(pw_plan *plan)
{
    /* Each thread has an errno of its own. */
    for (pw_piece *root = plan->pieces; root && !plan->habits->reads_errno; root = root->next) {
        pw_carried carried = pw_find_carried(plan, root);
        if (!allows_reordering(plan, &carried) || carried.compares_reals ||
            (plan->pieces->next && pw_piece_is_innermost(root)))
            continue;
        pw_ir *ir = plan->outline->ir;
        int64_t least = plan->options->takes_any_gain ? 1 : LEAST_WORK_FOR_THREADS;
        const pw_poly *spare = pw_poly_plus(ir, work_in(ir, root, NULL), -least);
        bool is_known = true;
        if (pw_poly_estimate(spare, &is_known) < 0 && is_known)
            continue;
        root->tuning = root->tuning ? root->tuning : PW_IR_NEW(plan->outline->ir, pw_loop_tuning);
        root->tuning->is_parallel = true;
        root->tuning->spare_work = is_known ? NULL : spare;
        plan->reorders_sums |= carried.sums_reals;
        pw_take_step(plan, PW_STEP_PARALLEL);
    }
    return pw_took_step(plan, PW_STEP_PARALLEL);
}
