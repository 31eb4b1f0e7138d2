/* The one place that calls isl. */
#include "act/compiler/affine/solver.h"

#include <isl/ctx.h>
#include <isl/mat.h>
#include <isl/options.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/val.h>
#include <limits.h>

/* Past this isl gives up, and the answer is the safe one. */
enum {
    MAX_OPERATIONS = 200000
};

typedef PW_ARRAY(const pw_monomial *) unknown_list;

static int column_of(unknown_list *unknowns, const pw_monomial *term)
{
    if (!term->degree)
        return 0;
    for (size_t at = 0; at < unknowns->count; at++)
        if (!pw_monomial_compare(unknowns->items[at], term))
            return (int)at + 1;
    pw_array_push(unknowns, term);
    return (int)unknowns->count;
}

/* A context keeps the blocks that it has freed, so one serves all of a thread's questions. */
static isl_ctx *ready_context(void)
{
    static _Thread_local isl_ctx *context;
    if (!context && !(context = isl_ctx_alloc()))
        pw_out_of_memory();
    isl_options_set_on_error(context, ISL_ON_ERROR_CONTINUE);
    isl_ctx_set_max_operations(context, MAX_OPERATIONS);
    isl_ctx_reset_operations(context);
    isl_ctx_reset_error(context);
    return context;
}

bool pw_system_is_feasible(const pw_system *system)
{
    unknown_list unknowns = {0};
    PW_EACH (row, system)
        for (int at = 0; at < (*row)->count; at++)
            column_of(&unknowns, &(*row)->terms[at]);
    isl_ctx *context = ready_context();
    isl_mat *rows =
        isl_mat_add_zero_rows(isl_mat_alloc(context, 0, unknowns.count + 1), system->count);
    for (size_t row = 0; row < system->count; row++) {
        const pw_poly *poly = system->items[row];
        for (const pw_monomial *term = poly->terms; term < poly->terms + poly->count; term++)
            rows = isl_mat_set_element_val(rows, (int)row, column_of(&unknowns, term),
                                           isl_val_int_from_si(context, term->coefficient));
    }
    isl_basic_set *points = isl_basic_set_from_constraint_matrices(
        isl_space_set_alloc(context, 0, unknowns.count),
        isl_mat_alloc(context, 0, unknowns.count + 1), rows, isl_dim_cst, isl_dim_set,
        isl_dim_param, isl_dim_div);
    bool is_empty = isl_basic_set_is_empty(points) == isl_bool_true;
    isl_basic_set_free(points);
    pw_array_free(&unknowns);
    return !is_empty;
}

void pw_system_add_zero(pw_ir *ir, pw_system *system, const pw_poly *zero)
{
    pw_array_push(system, zero);
    pw_array_push(system, pw_poly_times(ir, zero, -1));
}

void pw_system_add_domain(pw_ir *ir, pw_system *system, const pw_statement *statement)
{
    for (const pw_affine_loop *loop = statement->loop; loop; loop = loop->parent) {
        const pw_poly *counter = pw_poly_symbol(ir, loop->counter);
        pw_array_push(system, pw_poly_subtract(ir, counter, loop->lower));
        pw_array_push(system, pw_poly_subtract(ir, loop->upper, pw_poly_plus(ir, counter, 1)));
    }
    for (int at = 0; at < statement->guard_count; at++)
        pw_array_push(system, statement->guards[at]);
}

/* Whether the program requires plainly that the symbol be at least 1. */
static bool is_positive(pw_ir *ir, const pw_system *known, const pw_symbol *symbol)
{
    PW_EACH (fact, known) {
        int64_t rest;
        if ((*fact)->count <= 2 &&
            pw_poly_is_constant(pw_poly_subtract(ir, *fact, pw_poly_symbol(ir, symbol)), &rest) &&
            rest < 0)
            return true;
    }
    return false;
}

/* What isl cannot know: an int has 31 bits, and a product of positives is at least each part. */
static void add_arithmetic(pw_ir *ir, pw_system *system, const pw_poly *poly)
{
    for (const pw_monomial *term = poly->terms; term < poly->terms + poly->count; term++) {
        pw_monomial whole = *term;
        whole.coefficient = 1;
        bool all_positive = true;
        for (int at = 0; at < term->degree; at++)
            all_positive &= term->degree > 1 && is_positive(ir, system, term->factors[at]);
        for (int at = 0; at < term->degree && all_positive; at++) {
            const pw_poly *product = pw_poly_monomial(ir, &whole);
            const pw_poly *part = pw_poly_coefficient(ir, product, term->factors[at]);
            pw_array_push(system, pw_poly_subtract(ir, product, part));
            pw_array_push(system, pw_poly_plus(ir, part, -1));
        }
        if (term->degree == 1 && term->factors[0]->is_int)
            pw_array_push(system, pw_poly_subtract(ir, pw_poly_constant(ir, INT_MAX),
                                                   pw_poly_monomial(ir, &whole)));
    }
}

/* Whether the other conditions imply this one: those before it, and if `all` those after. */
static bool is_implied(const pw_program *program, const pw_ir_condition *test, bool all)
{
    pw_ir *ir = program->ir;
    pw_system system = {0};
    for (const pw_ir_condition *other = program->conditions; other && (all || other != test);
         other = other->next)
        if (other->poly && other != test)
            pw_array_push(&system, other->poly);
    add_arithmetic(ir, &system, test->poly);
    pw_array_push(&system, pw_poly_plus(ir, pw_poly_times(ir, test->poly, -1), -1));
    bool implied = !pw_system_is_feasible(&system);
    pw_array_free(&system);
    return implied;
}

static const pw_ir_condition *find_contradiction(const pw_program *program)
{
    pw_system system = {0};
    for (const pw_ir_condition *test = program->conditions; test; test = test->next)
        if (test->poly)
            pw_array_push(&system, test->poly);
    const pw_ir_condition *found = NULL;
    bool is_possible = pw_system_is_feasible(&system);
    system.count = 0;
    for (const pw_ir_condition *test = program->conditions; !is_possible && !found && test;
         test = test->next) {
        if (!test->poly)
            continue;
        pw_array_push(&system, test->poly);
        found = pw_system_is_feasible(&system) ? NULL : test;
    }
    pw_array_free(&system);
    return found;
}

const pw_ir_condition *pw_simplify_conditions(pw_program *program)
{
    const pw_ir_condition *contradiction = find_contradiction(program);

    for (pw_ir_condition **link = &program->conditions; *link && !contradiction;) {
        pw_ir_condition *test = *link;
        /* That a size is positive is kept even if a later product implies it, as it is what keeps
         * that product in range and reads best. An array's own extent needs no such help. */
        bool is_size = test->poly && test->poly->count == 2 &&
                       test->poly->terms[1].coefficient == -1 && !test->poly->terms[1].degree;
        bool may_go = is_size ? test->poly->terms[0].factors[0]->is_harmless : !test->protects;
        if (test->poly && is_implied(program, test, may_go))
            *link = test->next;
        else
            link = &test->next;
    }
    return contradiction;
}
