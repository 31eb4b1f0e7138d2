/* Decides whether a raised program would gain, and explains to the user when it would not. */
#include <inttypes.h>

#include "act/compiler/ir/term.h"
#include "act/compiler/raise/raising.h"

enum {
    /* Below this, loops in the wrong order still fit the cache. */
    LEAST_WORK_TO_INTERCHANGE = 32768,
    /* A product with a smaller result is slower with BLAS, however long its sums. One row or one
     * column still gains if the other side is long, so the two sides are limited together. */
    FEWEST_ROWS_AND_COLUMNS = 5,
};

static int loop_count(const pw_op *op)
{
    int count = op->named ? 0 : op->index_count;
    for (const pw_op *part = op->named ? op->named->meaning : NULL; part; part = part->next)
        count = PW_MAX(count, part->index_count);
    return count;
}

const pw_op *pw_main_operation(const pw_program *program)
{
    const pw_op *best = NULL;
    for (const pw_op *op = program->ops; op; op = op->next)
        if (op->named && (!best || loop_count(op) > loop_count(best)))
            best = op;
    return best;
}

static const char *explain_factor(pw_ir *ir, const pw_op *op, const pw_term *term,
                                  const pw_ir_value *factor)
{
    const char *output = op->output.tensor->name;
    if (factor->kind == PW_IR_READ && factor->type != term->type)
        return pw_ir_format(ir,
                            "%s holds %s and %s %s, and BLAS needs one type; give them the same",
                            factor->access->tensor->name, pw_types[factor->type].name, output,
                            pw_types[term->type].name);
    if (factor->kind == PW_IR_MULTIPLY)
        return pw_ir_format(
            ir,
            "the products are computed as %s and summed as %s, which BLAS cannot do; "
            "sum in the operands' type, or cast an operand to the sum's",
            pw_types[factor->type].name, pw_types[term->type].name);
    /* Index notation has a Fortran array's subscripts in reverse, and from 0. */
    if (factor->kind != PW_IR_READ && ir->is_fortran)
        return pw_ir_format(ir, "what is added to %s is not a product of array elements", output);
    if (factor->kind != PW_IR_READ)
        return pw_ir_format(ir, "what is summed, %.120s, is not a product of array elements",
                            pw_ir_value_text(ir, factor, false));
    if (factor->access->tensor == op->output.tensor && op->overlap != PW_OVERLAP_NONE)
        return pw_ir_format(ir, "%s is both an operand and the result; write to another array",
                            output);
    return NULL;
}

static const char *explain_sum(pw_program *program, const pw_op *op)
{
    pw_ir *ir = program->ir;
    const pw_tensor *output = op->output.tensor;
    pw_term term;
    if (!pw_types[output->type].is_real)
        return pw_ir_format(ir, "%s sums integers, and BLAS has only float and double",
                            output->name);
    if (op->overlap == PW_OVERLAP_ORDERED)
        return pw_ir_format(ir,
                            "an iteration may use an element of %s that an earlier one wrote, so "
                            "they must run in order",
                            output->name);
    if (!pw_term_of(ir, op->value, output->type, &term))
        return "the product has too many factors";
    unsigned used = pw_op_access_mask(op, &op->output);
    for (int at = 0; at < term.factor_count; at++) {
        const char *reason = explain_factor(ir, op, &term, term.factors[at]);
        if (reason)
            return reason;
        used |= pw_op_value_mask(op, term.factors[at]);
    }
    if (used != pw_op_full_mask(op))
        return "one of its loops only repeats the same work, so it stays around the others";
    if (term.factor_count < 2)
        return "it sums without multiplying two arrays, which compilers do as well as BLAS";
    if (pw_program_changes(program, pw_term_scale(ir, &term)))
        return "the loop changes the array that a scale factor comes from; read the factor into a "
               "variable first";
    return pw_ir_format(
        ir,
        "no tactic matches %.200s; BLAS needs a stride of 1 in each matrix and rectangular or "
        "triangular bounds, and --tactics adds others",
        ir->is_fortran ? pw_ir_format(ir, "the sum into %s", output->name) : pw_op_text(ir, op));
}

static const char *explain_no_match(pw_program *program, pw_reason_code *code)
{
    const pw_op *best = NULL;
    for (const pw_op *op = program->ops; op; op = op->next)
        if (op->update == PW_UPDATE_SUM && op->index_count &&
            (!best || op->index_count > best->index_count))
            best = op;
    for (const pw_op *op = program->ops; op && !best; op = op->next)
        if (pw_op_reduces(op) && pw_op_reads(op, op->output.tensor))
            return pw_ir_format(
                program->ir,
                "line %d: each step scales or rounds %s, so it is no plain sum; "
                "add the products in float or double, and do the rest after the loop",
                op->line, op->output.tensor->name);
    if (!best) {
        *code = PW_REASON_NO_PRODUCTS;
        return "it sums no products, so there is nothing for BLAS to do";
    }
    return pw_ir_format(program->ir, "line %d: %s", best->line, explain_sum(program, best));
}

static int largest_temporary_rank(const pw_program *program)
{
    int rank = 0;
    for (const pw_tensor *tensor = program->tensors; tensor; tensor = tensor->next)
        if (tensor->role == PW_TENSOR_TEMPORARY && pw_program_writes(program, tensor))
            rank = PW_MAX(rank, tensor->rank);
    return rank;
}

/* Loops that are left must not cost as much as the call saves. */
static const char *weigh_remainder(pw_program *program, const pw_op *main)
{
    int loops = loop_count(main);
    bool is_cheap_to_split =
        loops > 1 && pw_op_reduces(main->named->meaning) && largest_temporary_rank(program) < loops;
    for (const pw_op *op = program->ops; op; op = op->next) {
        if (op->named || op->index_count < loops ||
            (op->index_count == loops && (is_cheap_to_split || main->named->tactic->window)))
            continue;
        if (op->update == PW_UPDATE_SUM && pw_op_reduces(op))
            return pw_ir_format(program->ir, "line %d: %s", op->line, explain_sum(program, op));
        return pw_ir_format(program->ir,
                            "line %d would stay a loop that costs as much as the %s beside it, so "
                            "splitting them would not gain",
                            op->line, main->named->tactic->name);
    }
    return NULL;
}

static const char *require_work(pw_program *program, const pw_poly *work, int64_t least,
                                const pw_raise_options *options)
{
    least = options->minimum_work ? options->minimum_work : least;
    bool is_known = true;
    double estimate = pw_poly_estimate(work, &is_known);
    if (is_known && estimate < (double)least)
        return pw_ir_format(program->ir,
                            "it does %.0f multiplications at a time, too few to gain; --min-work "
                            "lowers the limit of %" PRId64,
                            estimate, least);
    pw_program_require(program, pw_poly_plus(program->ir, work, -least));
    return NULL;
}

static const char *require_sides(pw_program *program, const pw_named *named)
{
    const pw_poly *rows = pw_named_size_of(named, "i");
    const pw_poly *columns = pw_named_size_of(named, "j");
    if (!rows || !columns || !pw_named_size_of(named, "k"))
        return NULL;
    const pw_poly *sides = pw_poly_add(program->ir, rows, columns);
    bool is_known = true;
    if (pw_poly_estimate(sides, &is_known) < FEWEST_ROWS_AND_COLUMNS && is_known)
        return "its result has too few rows and columns to gain";
    pw_program_require(program, pw_poly_plus(program->ir, sides, -FEWEST_ROWS_AND_COLUMNS));
    return NULL;
}

const char *pw_judge_program(pw_program *program, const pw_raise_options *options,
                             pw_reason_code *code)
{
    pw_ir *ir = program->ir;
    const pw_op *main = pw_main_operation(program);
    if (!main)
        return explain_no_match(program, code);
    const char *reason = weigh_remainder(program, main);
    if (reason)
        return reason;
    /* What counts is the work of each call, summed over the calls of the largest kind. */
    const pw_poly *work = pw_poly_constant(ir, 0);
    for (const pw_op *op = program->ops; op; op = op->next) {
        const pw_poly *one_call =
            pw_poly_constant(ir, op->named && loop_count(op) == loop_count(main));
        for (int at = 0; op->named && at < op->named->size_count; at++)
            one_call = pw_poly_multiply(ir, one_call, op->named->sizes[at].size);
        work = pw_poly_add(ir, work, one_call);
    }
    reason = require_work(program, work, main->named->tactic->minimum_work, options);
    if (!reason && !options->minimum_work)
        reason = require_sides(program, main->named);
    *code = reason ? PW_REASON_TOO_SMALL : *code;
    return reason;
}

const char *pw_judge_interchange(pw_program *program, const pw_op *before,
                                 const pw_raise_options *options)
{
    bool has_moved = false;
    for (const pw_op *op = program->ops; op && before; op = op->next)
        if (op->value == before->value && op->index_count > 1)
            has_moved = op->indices[op->index_count - 1].symbol !=
                        before->indices[op->index_count - 1].symbol;
    if (!has_moved || largest_temporary_rank(program) >= before->index_count)
        return "--strict allows only a better loop order, and there is none; without it, sums may "
               "be "
               "reordered and BLAS called";
    return require_work(program, pw_op_volume(program->ir, before), LEAST_WORK_TO_INTERCHANGE,
                        options);
}
