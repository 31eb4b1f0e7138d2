/* Products of three tensors or more, written as one statement or as a chain through scratch
 * tensors, are taken two at a time in the order that needs the fewest multiplications. */
#include <math.h>

#include "act/compiler/passes/passes.h"
#include "act/compiler/passes/rewrite.h"
#include "act/compiler/tactics/match.h"

/* With sizes unknown, each order is a version of the code. Four matrices have five orders. */
enum {
    MAX_UNKNOWN_FACTORS = 4,
    MAX_ORDERS = 5,
    SUBSETS = 1 << PW_MAX_FACTORS
};

/* Sets of factors are bit sets. */
typedef struct chain {
    pw_program *program;
    pw_op *op;
    pw_term term;
    unsigned splits[SUBSETS]; /* the left half of each set, in the order chosen */
} chain;

static bool read_product(pw_ir *ir, const pw_op *op, pw_term *term)
{
    if (op->level != PW_LEVEL_GENERIC || op->update != PW_UPDATE_SUM || op->fresh ||
        op->overlap != PW_OVERLAP_NONE || pw_op_reads(op, op->output.tensor) ||
        !pw_term_of(ir, op->value, op->output.tensor->type, term))
        return false;
    unsigned used = 0;
    for (int at = 0; at < term->factor_count; at++) {
        if (term->factors[at]->kind != PW_IR_READ ||
            pw_types[term->factors[at]->type].bytes > pw_types[term->type].bytes)
            return false;
        used |= pw_op_value_mask(op, term->factors[at]);
    }
    return term->factor_count > 1 && used == pw_op_full_mask(op);
}

static bool sizes_are_known(pw_ir *ir, const pw_op *op)
{
    bool known = true;
    pw_poly_estimate(pw_op_volume(ir, op), &known);
    return known;
}

static const pw_symbol *new_index(const pw_program *program, const char *name)
{
    return pw_symbol_create(program->ir, pw_program_unused_name(program, name), true);
}

/* Replaces a factor by the product that defines it, if nothing else needs that product. */
static bool inline_factor(chain *state, int at, bool may_choose)
{
    pw_program *program = state->program;
    pw_ir *ir = program->ir;
    pw_op *op = state->op;
    const pw_ir_access *read = state->term.factors[at]->access;
    const pw_tensor *tensor = read->tensor;
    pw_op *start = pw_next_writer(program->ops, tensor);
    pw_op *sum = start ? pw_next_writer(start->next, tensor) : NULL;
    pw_term inner;
    const pw_poly *values[PW_MAX_INDICES];
    if (!sum || !tensor->is_scratch || tensor->type != state->term.type ||
        !read_product(ir, sum, &inner) || pw_next_writer(sum->next, tensor) ||
        pw_only_reader(program, tensor) != op || pw_ir_value_reads(op->value, tensor) != 1 ||
        op->constraint_count || sum->constraint_count ||
        !pw_is_pointwise(start, PW_UPDATE_ASSIGN) || !pw_ir_value_is(start->value, 0) ||
        !pw_is_unchanged(sum->value, sum, op) || pw_op_reads(sum, op->output.tensor) ||
        !pw_domain_same_elements(ir, start, &start->output, sum, &sum->output, NULL) ||
        !pw_domain_same_elements(ir, start, &start->output, op, read, NULL) ||
        !pw_domain_solve(ir, sum, &sum->output, read, values))
        return false;
    bool is_known = sizes_are_known(ir, op) && sizes_are_known(ir, sum);
    int limit = is_known ? PW_MAX_FACTORS : may_choose ? MAX_UNKNOWN_FACTORS : 0;
    unsigned summed = pw_op_full_mask(sum) & ~pw_op_access_mask(sum, &sum->output);
    if (state->term.factor_count - 1 + inner.factor_count > limit ||
        state->term.scalar_count + inner.scalar_count > PW_MAX_FACTORS ||
        op->index_count + __builtin_popcount(summed) > PW_MAX_DEGREE)
        return false;
    for (int index = 0; index < sum->index_count; index++) {
        if (!(summed >> index & 1))
            continue;
        const pw_symbol *symbol = new_index(program, sum->indices[index].symbol->name);
        pw_op_add_index(ir, op, symbol, sum->indices[index].extent);
        values[index] = pw_poly_symbol(ir, symbol);
    }
    const pw_symbol *symbols[PW_MAX_INDICES];
    pw_domain_symbols(sum, symbols);
    state->term.factors[at] =
        pw_ir_value_substitute(ir, pw_term_value(ir, &inner), sum->index_count, symbols, values);
    op->value = pw_term_value(ir, &state->term);
    pw_program_remove(program, start);
    pw_program_remove(program, sum);
    return pw_term_of(ir, op->value, state->term.type, &state->term);
}

/* The indices that are left once a set of factors has been multiplied and summed. */
static unsigned kept_indices(const chain *state, unsigned set)
{
    unsigned inside = 0;
    unsigned outside = pw_op_access_mask(state->op, &state->op->output);
    for (int at = 0; at < state->op->constraint_count; at++)
        outside |= pw_op_poly_mask(state->op, state->op->constraints[at]);
    for (int at = 0; at < state->term.factor_count; at++)
        *(set >> at & 1 ? &inside : &outside) |=
            pw_op_value_mask(state->op, state->term.factors[at]);
    return set & (set - 1) ? inside & outside : inside;
}

static const pw_ir_value *multiply(const chain *state, const pw_ir_value *a, const pw_ir_value *b,
                                   unsigned set)
{
    pw_term pair = {state->term.type, .factor_count = 2, .factors = {a, b}};
    return pw_materialize(state->program, state->op, "partial",
                          pw_term_value(state->program->ir, &pair), kept_indices(state, set));
}

/* Stores the term, and drops the indices that have been summed away. */
static void update_op(chain *state)
{
    pw_ir *ir = state->program->ir;
    pw_op *op = state->op;
    op->value = pw_term_value(ir, &state->term);
    pw_op *rest = pw_op_project(ir, op, pw_op_value_mask(op, op->value));
    rest->next = op->next;
    *op = *rest;
}

/* A factor whose indices another has too, such as a vector, is always worth taking first. */
static bool absorb_subset(chain *state, bool must_sum)
{
    pw_term *term = &state->term;
    for (int large = 0; large < term->factor_count; large++) {
        unsigned indices = kept_indices(state, 1u << large);
        for (int small = 0; small < term->factor_count; small++) {
            unsigned set = 1u << large | 1u << small;
            if (small == large || kept_indices(state, 1u << small) & ~indices)
                continue;
            bool sums = kept_indices(state, set) != indices;
            if (!sums && (must_sum || indices == pw_op_full_mask(state->op)))
                continue;
            term->factors[large] = multiply(state, term->factors[large], term->factors[small], set);
            pw_term_remove_factor(term, small);
            update_op(state);
            return true;
        }
    }
    return false;
}

/* Steps through the ways to cut a set in two halves that share an index. Start with `left` 0. */
static bool next_split(const chain *state, unsigned set, unsigned *left)
{
    while ((*left = (*left - set) & set) != set)
        if (*left & set & -set && kept_indices(state, *left) & kept_indices(state, set ^ *left))
            return true;
    return false;
}

static const pw_poly *step_cost(const chain *state, unsigned set, unsigned left)
{
    pw_ir *ir = state->program->ir;
    unsigned indices = kept_indices(state, left) | kept_indices(state, set ^ left);
    return pw_op_volume(ir, pw_op_project(ir, state->op, indices));
}

static bool choose_by_estimate(chain *state, unsigned all)
{
    double costs[SUBSETS] = {0};
    for (unsigned set = 1; set <= all; set++) {
        costs[set] = set & (set - 1) ? INFINITY : 0;
        for (unsigned left = 0; next_split(state, set, &left);) {
            double cost = costs[left] + costs[set ^ left];
            cost += cost < costs[set] ? pw_poly_estimate(step_cost(state, set, left), NULL) : 0;
            if (cost < costs[set]) {
                costs[set] = cost;
                state->splits[set] = left;
            }
        }
    }
    return costs[all] < INFINITY;
}

static int count_orders(const chain *state, unsigned set)
{
    int count = !(set & (set - 1));
    for (unsigned left = 0; next_split(state, set, &left);)
        count += count_orders(state, left) * count_orders(state, set ^ left);
    return count;
}

/* Chooses order number `order` of a set, and returns its cost. */
static const pw_poly *choose_by_number(chain *state, unsigned set, int order)
{
    pw_ir *ir = state->program->ir;
    for (unsigned left = 0; next_split(state, set, &left);) {
        int on_left = count_orders(state, left);
        int count = on_left * count_orders(state, set ^ left);
        if (order >= count || !on_left) {
            order -= count;
            continue;
        }
        state->splits[set] = left;
        const pw_poly *halves = pw_poly_add(ir, choose_by_number(state, left, order % on_left),
                                            choose_by_number(state, set ^ left, order / on_left));
        return pw_poly_add(ir, halves, step_cost(state, set, left));
    }
    return pw_poly_constant(ir, 0);
}

static bool choose_at_run_time(chain *state, unsigned all, pw_pass_options *options)
{
    pw_ir *ir = state->program->ir;
    int count = state->term.factor_count > MAX_UNKNOWN_FACTORS ? 0 : count_orders(state, all);
    if (count < 2 || count > MAX_ORDERS)
        return false;
    const pw_poly *costs[MAX_ORDERS];
    bool differ = false;
    for (int order = 0; order < count; order++) {
        costs[order] = choose_by_number(state, all, order);
        differ |= !pw_poly_equal(costs[order], costs[0]);
    }
    if (!differ || options->choice >= count)
        return false;
    for (int later = options->choice + 1; later < count; later++)
        pw_program_require(state->program,
                           pw_poly_subtract(ir, costs[later], costs[options->choice]));
    choose_by_number(state, all, options->choice);
    options->choice_count = count;
    return true;
}

static const pw_ir_value *build(const chain *state, unsigned set)
{
    if (!(set & (set - 1)))
        return state->term.factors[__builtin_ctz(set)];
    const pw_ir_value *left = build(state, state->splits[set]);
    return multiply(state, left, build(state, set ^ state->splits[set]), set);
}

/* A factor that lacks a summed index may be taken out of that sum. An infinity times a sum is not
 * the sum of those products, so the factor is tested, which must be done before anything runs. */
static bool require_finite_outer_factors(const chain *state)
{
    const pw_op *op = state->op;
    unsigned summed = pw_op_full_mask(op) & ~pw_op_access_mask(op, &op->output);
    for (int at = 0; state->program->has_fallback && at < state->term.factor_count; at++) {
        const pw_ir_access *read = state->term.factors[at]->access;
        if (!(summed & ~pw_op_access_mask(op, read)))
            continue;
        for (const pw_op *earlier = state->program->ops; earlier != op; earlier = earlier->next)
            if (pw_op_output_tensor(earlier) == read->tensor)
                return false;
        pw_require_finite(state->program, op, read);
    }
    return true;
}

static void order_op(pw_program *program, pw_op *op, pw_pass_options *options)
{
    chain state = {program, op};
    if (!read_product(program->ir, op, &state.term) || !pw_has_only_triangles(op) ||
        !(options->matching.any_type || pw_types[state.term.type].is_real))
        return;
    bool may_choose = program->has_fallback && options->choice_count <= 1;
    /* Integer hardware wants the narrow operands that the user's own order gives it. */
    for (int at = 0; pw_types[state.term.type].is_real && at < state.term.factor_count; at++)
        at = pw_op_reduces(op) && inline_factor(&state, at, may_choose) ? -1 : at;
    if (state.term.factor_count < 3 || !require_finite_outer_factors(&state))
        return;
    while (state.term.factor_count > 2 &&
           (absorb_subset(&state, true) || absorb_subset(&state, false)))
        continue;
    if (state.term.factor_count < 3 || op->constraint_count || !pw_op_reduces(op))
        return;
    unsigned all = (1u << state.term.factor_count) - 1;
    bool is_chosen =
        may_choose && !sizes_are_known(program->ir, op) && choose_at_run_time(&state, all, options);
    if (!is_chosen && !choose_by_estimate(&state, all))
        return;
    const pw_ir_value *left = build(&state, state.splits[all]);
    const pw_ir_value *right = build(&state, all ^ state.splits[all]);
    state.term.factors[0] = left;
    state.term.factors[1] = right;
    state.term.factor_count = 2;
    update_op(&state);
}

void pw_ir_pass_chains(pw_program *program, pw_pass_options *options)
{
    /* From the last, so that a whole chain is gathered before any of it is ordered. */
    PW_ARRAY(pw_op *) ops = {0};
    for (pw_op *op = program->ops; op; op = op->next)
        pw_array_push(&ops, op);
    while (ops.count) {
        pw_op *wanted = pw_array_pop(&ops);
        const pw_op *op = program->ops;
        while (op && op != wanted)
            op = op->next;
        if (op)
            order_op(program, wanted, options);
    }
    pw_array_free(&ops);
}
