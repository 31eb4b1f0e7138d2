/* Chooses what an innermost loop should keep in variables: accumulators, and loads and calls whose
 * values it does not change. */
#include "act/compiler/transform/plan/plan.h"
#include "base/text/strings.h"

bool pw_piece_makes(const pw_piece *piece, const pw_reference *reference)
{
    return pw_find_statement(piece, reference->statement) != NULL;
}

static bool covers(const pw_operand_term *term, int position)
{
    return term->position <= position && position <= term->last_position;
}

const pw_temporary *pw_temporary_at(const pw_plan *plan, const pw_piece *loop, int position)
{
    if (!loop->tuning || !loop->tuning->temporaries)
        return NULL;
    for (size_t at = 0; at < plan->outline->terms.count; at++)
        if (loop->tuning->stands_for[at] && covers(&plan->outline->terms.items[at], position))
            return loop->tuning->stands_for[at];
    return NULL;
}

static bool is_written_in(const pw_plan *plan, const pw_piece *loop, const pw_storage *storage)
{
    PW_EACH (each, &plan->outline->references)
        if ((*each)->is_write && (*each)->element.storage == storage && pw_piece_makes(loop, *each))
            return true;
    return false;
}

/* Whether the term's text can stand before the loop, and names the same elements there. */
static bool can_leave(const pw_plan *plan, const pw_piece *loop, const pw_operand_term *term)
{
    const pw_outline_integer *counter = loop->loop->counter;
    PW_EACH (use, &plan->outline->counter_uses)
        if (use->counter == counter && covers(term, use->position))
            return false;
    PW_EACH (each, &plan->outline->references) {
        const pw_element *element = &(*each)->element;
        if ((*each)->statement != term->statement || !covers(term, (*each)->position))
            continue;
        if (element->storage->is_register
                ? is_written_in(plan, loop, element->storage) || pw_expansion_of(plan, *each)
                : pw_element_varies(element, counter->symbol))
            return false;
    }
    return term->text.end && !term->is_conditional;
}

static pw_temporary *add_temporary(const pw_plan *plan, pw_piece *loop, const pw_operand_term *term)
{
    pw_temporary *temporary = PW_IR_NEW(plan->outline->ir, pw_temporary);
    *temporary = (pw_temporary){loop->tuning->temporaries, term};
    loop->tuning->temporaries = temporary;
    return temporary;
}

static bool is_accumulator(const pw_plan *plan, const pw_piece *loop, const pw_reference *own)
{
    const pw_reference *write = NULL;
    PW_EACH (each, &plan->outline->references) {
        if (!pw_piece_makes(loop, *each) || !pw_same_element(&(*each)->element, &own->element))
            continue;
        if ((*each)->reduction != own->reduction || !(*each)->text.end)
            return false;
        write = (*each)->is_write ? *each : write;
    }
    PW_EACH (each, &plan->outline->references)
        if (write && pw_piece_makes(loop, *each) &&
            !pw_same_element(&(*each)->element, &own->element) &&
            pw_can_overwrite(plan, loop, write, *each, NULL))
            return false;
    return write != NULL;
}

static bool is_always_stored(const pw_plan *plan, const pw_piece *loop, const pw_reference *own)
{
    PW_EACH (each, &plan->outline->references)
        if ((*each)->is_write && !(*each)->is_conditional && pw_piece_makes(loop, *each) &&
            pw_same_element(&(*each)->element, &own->element))
            return true;
    return false;
}

static void try_accumulator(const pw_plan *plan, pw_piece *loop, const pw_operand_term *term)
{
    const pw_reference *own = term->reference;
    bool may_stay = own->reduction != PW_REDUCE_SUM && !is_always_stored(plan, loop, own);
    /* The test before such a store cannot tell the two zeros apart. */
    if (!is_accumulator(plan, loop, own) ||
        (may_stay && pw_types[own->type].is_real && plan->options->strict))
        return;
    pw_temporary *temporary = add_temporary(plan, loop, term);
    temporary->reduction = own->reduction;
    temporary->may_stay = may_stay;
    PW_EACH (each, &plan->outline->terms)
        if (each->reference && pw_piece_makes(loop, each->reference) &&
            pw_same_element(&each->reference->element, &own->element))
            loop->tuning->stands_for[each - plan->outline->terms.items] = temporary;
}

/* The one iteration in which `write` can reach the element, if a subscript tells it. */
static const pw_poly *meeting_point(pw_ir *ir, const pw_symbol *counter, const pw_reference *write,
                                    const pw_reference *read)
{
    for (int at = 0; at < PW_MIN(write->element.rank, read->element.rank); at++) {
        const pw_poly *moving = write->element.subscripts[at];
        if (moving && read->element.subscripts[at] &&
            pw_poly_is(pw_poly_coefficient(ir, moving, counter), 1))
            return pw_poly_add(ir, pw_poly_subtract(ir, read->element.subscripts[at], moving),
                               pw_poly_symbol(ir, counter));
    }
    return NULL;
}

/* The guard can see to it only if the point and the bounds are the same throughout the region. */
static bool can_split_at(const pw_plan *plan, const pw_piece *loop, const pw_poly *point)
{
    pw_ir *ir = plan->outline->ir;
    const pw_poly *next = pw_poly_plus(ir, point, 1);
    if (loop->loop->descending || loop->in_tile ||
        !pw_header_can_take(plan->outline, loop->loop, loop->lower, next) ||
        !pw_header_can_take(plan->outline, loop->loop, next, loop->upper) ||
        (loop->tuning->split && !pw_poly_equal(loop->tuning->split, point)))
        return false;
    return !loop->parent || (pw_holds_in_piece(plan->outline, loop->parent,
                                               pw_poly_subtract(ir, point, loop->lower)) &&
                             pw_holds_in_piece(plan->outline, loop->parent,
                                               pw_poly_subtract(ir, loop->upper, next)));
}

static bool read_alike(const pw_plan *plan, const pw_operand_term *a, const pw_operand_term *b)
{
    return pw_equal(pw_outline_text(plan->outline, a->text),
                    pw_outline_text(plan->outline, b->text));
}

/* Whether the body reads the term again after the write, which would then have to see it. */
static bool is_read_after(const pw_plan *plan, const pw_piece *loop, const pw_operand_term *term,
                          pw_reference *const *write)
{
    const pw_outline *outline = plan->outline;
    for (pw_reference *const *later = write;
         later < outline->references.items + outline->references.count; later++)
        PW_EACH (each, &outline->terms)
            if (covers(each, (*later)->position) && pw_piece_makes(loop, *later) &&
                read_alike(plan, each, term))
                return true;
    return false;
}

/* If one iteration overwrites the term, as in Floyd and Warshall's algorithm, `*point` gets it. */
static bool keeps_value(const pw_plan *plan, const pw_piece *loop, const pw_operand_term *term,
                        const pw_poly **point)
{
    const pw_outline *outline = plan->outline;
    PW_EACH (read, &outline->references) {
        if ((*read)->statement != term->statement || !covers(term, (*read)->position))
            continue;
        PW_EACH (write, &outline->references) {
            if (!(*write)->is_write || !pw_piece_makes(loop, *write) ||
                !pw_can_overwrite(plan, loop, *write, *read, NULL))
                continue;
            const pw_poly *at =
                meeting_point(outline->ir, loop->loop->counter->symbol, *write, *read);
            if (!at || (*point && !pw_poly_equal(*point, at)) || !can_split_at(plan, loop, at) ||
                is_read_after(plan, loop, term, write) ||
                pw_can_overwrite(plan, loop, *write, *read, at))
                return false;
            *point = at;
        }
    }
    return true;
}

/* Otherwise the compiler hoists the load itself. */
static bool looks_changeable(const pw_plan *plan, const pw_piece *loop, const pw_reference *read)
{
    PW_EACH (write, &plan->outline->references)
        if ((*write)->is_write && pw_piece_makes(loop, *write) &&
            ((*write)->element.storage == read->element.storage ||
             pw_may_overlap(plan->outline, *write, read)))
            return true;
    return false;
}

static void try_hoisting(const pw_plan *plan, pw_piece *loop, const pw_operand_term *term)
{
    const pw_poly *point = NULL;
    if ((term->reference ? !looks_changeable(plan, loop, term->reference)
                         : pw_keeps_order_of_calls(plan)) ||
        !keeps_value(plan, loop, term, &point))
        return;
    pw_temporary *temporary = add_temporary(plan, loop, term);
    temporary->is_reloaded = point != NULL;
    loop->tuning->split = point ? point : loop->tuning->split;
    PW_EACH (each, &plan->outline->terms)
        if (pw_find_statement(loop, each->statement) && read_alike(plan, each, term) &&
            !pw_temporary_at(plan, loop, each->position))
            loop->tuning->stands_for[each - plan->outline->terms.items] = temporary;
}

void pw_choose_temporaries(const pw_plan *plan, pw_piece *loop)
{
    pw_outline *outline = plan->outline;
    pw_loop_tuning *tuning = loop->tuning;
    tuning->stands_for =
        PW_ARENA_NEW(&outline->ir->arena, pw_temporary *, outline->terms.count + 1);
    for (size_t at = outline->terms.count; at-- > 0;) {
        const pw_operand_term *term = &outline->terms.items[at];
        if (!pw_find_statement(loop, term->statement) ||
            pw_temporary_at(plan, loop, term->position) || !can_leave(plan, loop, term))
            continue;
        if (term->reference && term->reference->reduction)
            try_accumulator(plan, loop, term);
        else if (!term->reference || !term->reference->is_write)
            try_hoisting(plan, loop, term);
    }
    const pw_poly *spare =
        pw_poly_subtract(outline->ir, loop->upper, pw_poly_plus(outline->ir, loop->lower, 1));
    bool is_constant = true;
    bool is_entered = pw_poly_estimate(spare, &is_constant) >= 0 && is_constant;
    tuning->needs_entry_test = tuning->temporaries && !tuning->split && !loop->in_tile &&
                               !is_entered && !pw_holds_in_piece(outline, loop->parent, spare);
}
