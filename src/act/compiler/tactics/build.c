/* Replacing what a tactic matched: by a named operation, or by other statements. */
#include <math.h>

#include "act/compiler/ir/domain.h"
#include "act/compiler/tactics/match.h"

static void require_finite_operands(const pw_tactic_match *match)
{
    const pw_tactic_pattern *pattern = &match->tactic->matches[0];
    const pw_line_match *found = &match->lines[0];
    unsigned left = match->tactic->finite;
    for (int at = 0; at < pattern->access_count; at++) {
        if (left >> pattern->accesses[at].tensor & 1)
            pw_require_finite(match->program, found->op, found->accesses[at]);
        left &= ~(1u << pattern->accesses[at].tensor);
    }
}

static void remove_matched(const pw_tactic_match *match)
{
    for (int line = 0; line < match->tactic->match_count; line++)
        pw_program_remove(match->program, match->lines[line].original);
}

static pw_op *first_matched(const pw_tactic_match *match)
{
    for (pw_op *op = match->program->ops; op; op = op->next)
        for (int line = 0; line < match->tactic->match_count; line++)
            if (match->lines[line].original == op)
                return op;
    return NULL;
}

/* The factor by which `op` scales its own output, or NULL if it does something else. */
static const pw_ir_value *scaling_factor(pw_ir *ir, const pw_op *op)
{
    const pw_tensor *output = op->output.tensor;
    if (op->update != PW_UPDATE_ASSIGN || op->overlap != PW_OVERLAP_NONE)
        return NULL;
    if (pw_ir_value_is(op->value, 0))
        return op->value;
    pw_term term;
    if (!pw_term_of(ir, op->value, output->type, &term) || term.factor_count != 1 ||
        term.factors[0]->kind != PW_IR_READ ||
        !pw_access_equal(term.factors[0]->access, &op->output))
        return NULL;
    const pw_ir_value *factor = pw_term_scale(ir, &term);
    /* A literal 0 times NaN is NaN, which a beta of 0 would lose. */
    return pw_ir_value_is(factor, 0) || pw_ir_value_reads(factor, output) ? NULL : factor;
}

/* Takes an earlier `C = 0` or `C *= beta` over the same elements into the named operation. */
static void absorb_scaling(const pw_tactic_match *match, const pw_op *position, pw_named *named)
{
    pw_ir *ir = match->program->ir;
    const pw_op *matched = match->lines[0].op;
    const pw_tensor *output = matched->output.tensor;
    pw_op *scaling = NULL;
    for (pw_op *op = match->program->ops; op != position; op = op->next)
        scaling = pw_op_touches(op, output) ? op : scaling;
    if (!scaling || scaling->level != PW_LEVEL_GENERIC || scaling->output.tensor != output)
        return;
    const pw_ir_value *beta = scaling_factor(ir, scaling);
    for (const pw_op *op = scaling; beta && op != position; op = op->next)
        beta = pw_ir_value_reads(beta, pw_op_output_tensor(op)) ? NULL : beta;
    if (!beta ||
        !pw_domain_same_elements(ir, scaling, &scaling->output, matched, &matched->output, NULL))
        return;
    named->beta = beta;
    named->scaling = pw_op_copy(ir, scaling);
    pw_program_remove(match->program, scaling);
}

/* BLAS applies the scale after it sums. Zero or infinity times a sum differs from the sum of those
 * products, and a scale near either is what keeps the products in range, as in a norm. */
static void require_ordinary_scale(pw_program *program, const pw_ir_value *scale)
{
    pw_ir *ir = program->ir;
    bool is_float = scale->type == PW_TYPE_FLOAT;
    int exponent = is_float ? 18 : 150;
    bool is_literal = scale->kind == PW_IR_CONSTANT && !scale->spelling;
    if (!pw_types[scale->type].is_real || (is_literal && fabs(log10(fabs(scale->real))) < exponent))
        return;
    const char *function = ir->is_fortran ? "abs" : is_float ? "__builtin_fabsf" : "__builtin_fabs";
    const char *size = pw_ir_format(ir, "%s(%s)", function, pw_ir_value_text(ir, scale, true));
    const char *one = ir->is_fortran && !is_float ? "1d" : "1e";
    const char *suffix = !ir->is_fortran && is_float ? "f" : "";
    pw_program_require_text(program, pw_ir_format(ir, "%s > %s-%d%s", size, one, exponent, suffix));
    pw_program_require_text(program, pw_ir_format(ir, "%s < %s%d%s", size, one, exponent, suffix));
}

pw_op *pw_match_build_named(pw_tactic_match *match, bool check_finite)
{
    pw_program *program = match->program;
    pw_ir *ir = program->ir;
    const pw_tactic *tactic = match->tactic;
    if (check_finite)
        require_finite_operands(match);
    if (match->packed)
        pw_match_pack(match);
    const pw_line_match *found = &match->lines[0];
    pw_named *named = PW_IR_NEW(ir, pw_named);
    *named = (pw_named){tactic, tactic->routine, tactic->routine->name, tactic->operand_count};
    memcpy(named->operands, match->views, sizeof named->operands);
    for (int index = 0; index < tactic->index_count; index++)
        named->sizes[named->size_count++] =
            (pw_named_size){tactic->indices[index], match->sizes[index]};
    named->alpha = pw_term_scale(ir, &found->term);
    named->beta = pw_ir_value_integer(ir, found->term.type, tactic->matches[0].form != PW_FORM_SET);
    if (program->has_fallback)
        require_ordinary_scale(program, named->alpha);
    for (int line = tactic->match_count - 1; line >= 0; line--) {
        pw_op *part = pw_op_copy(ir, match->lines[line].op);
        pw_domain_tighten(ir, part);
        part->next = named->meaning;
        named->meaning = part;
    }
    pw_op *position = first_matched(match);
    if (tactic->matches[0].form == PW_FORM_SCALE_AND_ADD)
        absorb_scaling(match, position, named);
    pw_op *op = pw_op_project(ir, found->op, found->batch);
    op->level = PW_LEVEL_NAMED;
    op->named = named;
    pw_program_insert(program, position, op);
    remove_matched(match);
    return op;
}

typedef struct builder {
    pw_tactic_match *match;
    const pw_index *loops[PW_MAX_INDICES]; /* of each index of the tactic */
    pw_tensor *temporaries[PW_MAX_TACTIC_TENSORS];
} builder;

static const pw_poly *built_subscript(const builder *build, const pw_pattern_access *access,
                                      int dimension)
{
    int index = __builtin_ctz(access->subscripts[dimension]);
    return pw_poly_symbol(build->match->program->ir, build->loops[index]->symbol);
}

/* A matched operand, subscripted as a 'build' line says. */
static pw_ir_access operand_access(const builder *build, const pw_pattern_access *wanted)
{
    const pw_tactic_match *match = build->match;
    for (int line = 0;; line++) {
        const pw_tactic_pattern *pattern = &match->tactic->matches[line];
        const pw_line_match *found = &match->lines[line];
        for (int at = 0; at < pattern->access_count; at++) {
            if (pattern->accesses[at].tensor != wanted->tensor)
                continue;
            const pw_symbol *symbols[PW_MAX_VIEW_RANK];
            const pw_poly *values[PW_MAX_VIEW_RANK];
            int rank = match->tactic->ranks[wanted->tensor];
            for (int dimension = 0; dimension < rank; dimension++) {
                int index = __builtin_ctz(pattern->accesses[at].subscripts[dimension]);
                symbols[dimension] = found->op->indices[__builtin_ctz(found->loops[index])].symbol;
                values[dimension] = built_subscript(build, wanted, dimension);
            }
            return pw_access_substitute(match->program->ir, found->accesses[at], rank, symbols,
                                        values);
        }
    }
}

static pw_ir_access built_access(builder *build, const pw_pattern_access *wanted)
{
    const pw_tactic_match *match = build->match;
    const pw_tactic *tactic = match->tactic;
    if (wanted->tensor < tactic->operand_count)
        return operand_access(build, wanted);
    pw_ir_access access;
    const pw_poly *extents[PW_MAX_VIEW_RANK];
    for (int dimension = 0; dimension < tactic->ranks[wanted->tensor]; dimension++) {
        access.subscripts[dimension] = built_subscript(build, wanted, dimension);
        extents[dimension] = match->sizes[__builtin_ctz(wanted->subscripts[dimension])];
    }
    if (!build->temporaries[wanted->tensor]) {
        const pw_tensor *output = match->views[0].tensor;
        const char *name = pw_ir_format(match->program->ir, "%s_%s", output->name,
                                        tactic->tensors[wanted->tensor]);
        build->temporaries[wanted->tensor] =
            pw_program_add_tensor(match->program, name, PW_TENSOR_TEMPORARY, output->type,
                                  tactic->ranks[wanted->tensor], extents);
    }
    access.tensor = build->temporaries[wanted->tensor];
    return access;
}

static pw_op *build_statement(builder *build, const pw_tactic_pattern *pattern)
{
    const pw_tactic_match *match = build->match;
    pw_ir *ir = match->program->ir;
    pw_op *op = pw_op_create(ir, match->lines[0].op->line);
    op->output = built_access(build, &pattern->accesses[0]);
    pw_term term = pattern->has_alpha ? match->lines[0].term : (pw_term){op->output.tensor->type};
    term.factor_count = 0;
    unsigned used = pw_pattern_indices(&pattern->accesses[0]);
    for (int at = 1; at < pattern->access_count; at++) {
        pw_ir_access factor = built_access(build, &pattern->accesses[at]);
        term.factors[term.factor_count++] = pw_ir_value_read(ir, &factor);
        used |= pw_pattern_indices(&pattern->accesses[at]);
        if (pattern->accesses[at].tensor == pattern->accesses[0].tensor &&
            !pw_access_equal(&factor, &op->output))
            op->overlap = PW_OVERLAP_OLD;
    }
    op->value = pw_term_value(ir, &term);
    for (int index = 0; index < match->tactic->index_count; index++)
        if (used >> index & 1)
            pw_op_add_index(ir, op, build->loops[index]->symbol, match->sizes[index]);
    for (int at = 0; at < pattern->constraint_count; at++) {
        const pw_pattern_constraint *constraint = &pattern->constraints[at];
        const pw_poly *difference =
            pw_poly_subtract(ir, pw_poly_symbol(ir, build->loops[constraint->greater]->symbol),
                             pw_poly_symbol(ir, build->loops[constraint->lesser]->symbol));
        pw_op_add_constraint(ir, op, pw_poly_plus(ir, difference, -constraint->strict));
    }
    bool sets = pattern->form == PW_FORM_SET;
    op->fresh = sets && (pw_op_reduces(op) || op->overlap != PW_OVERLAP_NONE);
    op->update = sets && !op->fresh ? PW_UPDATE_ASSIGN : PW_UPDATE_SUM;
    pw_domain_tighten(ir, op);
    return op;
}

pw_op *pw_match_build_statements(pw_tactic_match *match)
{
    const pw_tactic *tactic = match->tactic;
    builder build = {match};
    for (int line = tactic->match_count - 1; line >= 0; line--)
        for (int index = 0; index < tactic->index_count; index++)
            if (match->lines[line].loops[index])
                build.loops[index] =
                    &match->lines[line].op->indices[__builtin_ctz(match->lines[line].loops[index])];
    require_finite_operands(match);
    pw_op *position = first_matched(match);
    pw_op *first = NULL;
    for (int at = 0; at < tactic->build_count; at++) {
        pw_op *op = build_statement(&build, &tactic->builds[at]);
        pw_program_insert(match->program, position, op);
        first = first ? first : op;
    }
    remove_matched(match);
    return first;
}
