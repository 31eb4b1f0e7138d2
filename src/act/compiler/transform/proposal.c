/* Takes one region from its outline to a guarded plan, and puts that plan into words. */
#include "act/compiler/transform/proposal.h"

#include <ctype.h>

#include "act/compiler/fortran/fortran.h"
#include "base/text/strings.h"

static const struct {
    const char *name;
    const char *done;
    const char *advice;
} step_words[PW_STEP_COUNT] = {
    [PW_STEP_FUSION] = {"fusion", "fused", "fuse the loops"},
    [PW_STEP_DISTRIBUTION] = {"distribution", "split", "split the loop"},
    [PW_STEP_INTERCHANGE] = {"interchange", "interchanged", "interchange the loops"},
    [PW_STEP_TILING] = {"tiling", "tiled", "work in tiles"},
    [PW_STEP_HOISTING] = {"hoisting", "invariants hoisted", "hoist what does not change"},
    [PW_STEP_ACCUMULATOR] = {"accumulator", "accumulated in a local", "accumulate in a variable"},
    [PW_STEP_VERSIONING] = {"versioning", NULL, "test once that the arrays do not overlap"},
    [PW_STEP_SIMD] = {"simd", "vectorised", "vectorise with `omp simd`"},
    [PW_STEP_SIMD_REDUCTION] = {"simd_reduction", "vectorised", "vectorise the reduction"},
    [PW_STEP_PARALLEL] = {"parallel", "run in parallel", "share the iterations among threads"},
};

static bool name_is_taken(void *scope, const char *name)
{
    const pw_proposal *proposal = scope;
    pw_c_source *source = &proposal->raising->source;
    name = source->fortran ? pw_fortran_lowered(&source->arena, name) : name;
    return pw_c_find_name(source, name)->text != NULL;
}

static const char *find_plan(pw_proposal *proposal)
{
    pw_c_source *source = &proposal->raising->source;
    pw_error error;
    if (proposal->region.function->obstacle)
        return proposal->region.function->obstacle;
    if (proposal->region.function->is_too_deep || !pw_c_verify(&proposal->region, &error))
        return "its function is too long, or too deeply nested, to analyse";
    proposal->ir.is_fortran = source->fortran != NULL;
    pw_text_reader text =
        source->fortran ? pw_fortran_text_reader(source) : pw_c_text_reader(source);
    const char *reason = source->fortran ? pw_check_fortran_text(proposal) : NULL;
    if (!reason)
        reason = pw_read_outline(&proposal->outline, &proposal->ir, &proposal->region, &text);
    if (reason)
        return reason;
    proposal->habits.reads_errno =
        (proposal->outline.may_set_edom || proposal->outline.may_set_erange) &&
        proposal->habits.sets_errno && pw_may_read_errno(source);
    proposal->original = (pw_plan){&proposal->outline, &proposal->options, &proposal->habits,
                                   proposal->outline.pieces};
    reason = pw_choose_plan(&proposal->original, &proposal->plan, &proposal->gain);
    if (!reason)
        reason = pw_find_guard(&proposal->plan, &proposal->guard);
    if (proposal->guard.apart.count || pw_tests_rows(&proposal->guard))
        pw_take_step(&proposal->plan, PW_STEP_VERSIONING);
    if (reason)
        return reason;
    return source->fortran ? pw_check_fortran_plan(proposal) : pw_check_c_text(proposal);
}

pw_proposal *pw_proposal_create(pw_raising *raising, const pw_c_region *region,
                                const pw_transform_options *options,
                                const pw_compiler_habits *habits)
{
    pw_proposal *proposal = PW_NEW(pw_proposal, 1);
    *proposal = (pw_proposal){
        {.name_is_taken = name_is_taken, .scope = proposal}, raising, *region, *options, *habits};
    proposal->options.parallel =
        options->parallel && pw_can_take_threads(&raising->source, region->function);
    proposal->reason = find_plan(proposal);
    return proposal;
}

void pw_proposal_destroy(pw_proposal *proposal)
{
    if (proposal->other_instance)
        pw_proposal_destroy(proposal->other_instance);
    pw_plan_guard_free(&proposal->guard);
    pw_outline_free(&proposal->outline);
    pw_ir_free(&proposal->ir);
    free(proposal);
}

static const char *add_flags(pw_proposal *proposal, const char *text)
{
    const pw_plan *plan = &proposal->plan;
    const pw_compiler_habits *habits = &proposal->habits;
    bool is_parallel = pw_took_step(plan, PW_STEP_PARALLEL);
    bool is_simd = pw_took_step(plan, PW_STEP_SIMD) || pw_took_step(plan, PW_STEP_SIMD_REDUCTION);
    const struct {
        const char *flag;
        bool is_needed;
    } flags[] = {
        {"-O2", !habits->optimises && !proposal->needs_vectoriser && !strstr(text, "-O3")},
        {"-O3", proposal->needs_vectoriser},
        {"-fopenmp", is_parallel && !habits->obeys_parallel},
        {"-fopenmp-simd", is_simd && !is_parallel && !habits->obeys_simd},
        {"-fno-math-errno", plan->needs_plain_roots},
        {"-march=native", proposal->needs_this_cpu},
    };
    pw_ir *ir = &proposal->ir;
    for (size_t at = 0; at < PW_COUNT_OF(flags); at++)
        if (flags[at].is_needed &&
            !strstr(pw_ir_format(ir, "%s ", text), pw_ir_format(ir, "%s ", flags[at].flag)))
            text = pw_ir_join(ir, text, " ", flags[at].flag);
    return text;
}

const char *pw_proposal_flags(pw_proposal *proposal)
{
    const char *text = "";
    for (; proposal; proposal = proposal->other_instance)
        text = add_flags(proposal, text);
    return text;
}

static const char *comment_on(pw_proposal *proposal)
{
    pw_ir *ir = &proposal->ir;
    const char *text = "";
    for (pw_loop_step step = 0; step < PW_STEP_COUNT; step++)
        if (pw_took_step(&proposal->plan, step) && step_words[step].done &&
            !strstr(text, step_words[step].done))
            text = pw_ir_join(ir, text, ", ", step_words[step].done);
    const char *flags = add_flags(proposal, "");
    return pw_ir_format(ir, "%c%s%s%s%s.", toupper((unsigned char)*text), text + 1,
                        *flags ? "; build with " : "", flags,
                        proposal->plan.reorders_sums ? "; sums are reordered" : "");
}

size_t pw_count_lines(const char *text, size_t size)
{
    size_t count = 0;
    for (size_t at = 0; at < size; at++)
        count += text[at] == '\n';
    return count;
}

static pw_plan_writer *writer_for(pw_proposal *proposal, const pw_layout *layout)
{
    if (!proposal)
        return NULL;
    pw_plan_writer *writer = PW_IR_NEW(&proposal->ir, pw_plan_writer);
    *writer = (pw_plan_writer){proposal->ir.is_fortran ? &pw_fortran_dialect : &pw_c_dialect,
                               *layout,
                               &proposal->plan,
                               &proposal->guard,
                               comment_on(proposal),
                               proposal->extent.premise,
                               proposal->region.function->instance_test,
                               writer_for(proposal->other_instance, layout)};
    return writer;
}

const char *pw_write_proposal(pw_proposal *proposal, pw_plan_form form)
{
    const pw_c_source *source = &proposal->raising->source;
    pw_text_range range = {proposal->outline.pieces->loop->whole.start,
                           (unsigned)proposal->extent.end};
    pw_layout layout = pw_layout_of(&proposal->ir, proposal->outline.text, range);
    layout.needs_block |=
        !pw_stands_in_braces(proposal->region.statements[0]) || proposal->extent.is_governed;
    layout.gets_block = proposal->outer_margin != NULL;
    const char *newline = layout.newline;
    layout.is_fixed_form = source->fortran && source->fortran->is_fixed_form;
    const char *text = pw_write_plan(writer_for(proposal, &layout), form);
    if (source->fortran)
        text = pw_finish_fortran_text(proposal, &layout, text);
    if (proposal->outer_margin)
        text = pw_ir_format(&proposal->ir, "%s{%s%s%s%s%s}",
                            layout.brace_starts_line ? pw_ir_format(&proposal->ir, "%s%s", newline,
                                                                    proposal->outer_margin)
                                                     : " ",
                            newline, layout.margin, text, newline, proposal->outer_margin);
    range.start = (unsigned)proposal->extent.start;
    unsigned line = pw_c_line_to_keep(source, range.end, SIZE_MAX);
    if (!line || form == PW_FORM_PROBE ||
        pw_count_lines(text, strlen(text)) ==
            pw_count_lines(source->text.bytes + range.start, range.end - range.start))
        return text;
    const char *rest = source->text.bytes + range.end;
    if (pw_starts_with(rest, newline))
        return pw_ir_format(&proposal->ir, "%s%s#line %u", text, newline, line + 1);
    return pw_ir_format(&proposal->ir, "%s%s#line %u%s", text, newline, line, newline);
}

bool pw_only_vectorises(const pw_plan *plan)
{
    if (plan->steps & ~(1u << PW_STEP_VERSIONING | 1u << PW_STEP_HOISTING | 1u << PW_STEP_SIMD))
        return false;
    for (const pw_piece *piece = plan->pieces; piece; piece = pw_next_piece(piece, NULL))
        for (const pw_temporary *each = piece->tuning ? piece->tuning->temporaries : NULL; each;
             each = each->next)
            if (each->is_reloaded || !each->term->reference)
                return false;
    return true;
}

void pw_describe_proposal(pw_proposal *proposal, pw_nest *nest)
{
    pw_arena *arena = &proposal->raising->source.arena;
    pw_plan all = proposal->plan;
    const pw_plan *plan = &all;
    bool only_vectorises = true;
    for (const pw_proposal *each = proposal; each; each = each->other_instance) {
        all.steps |= each->plan.steps;
        all.reorders_sums |= each->plan.reorders_sums;
        only_vectorises &= pw_only_vectorises(&each->plan);
    }
    pw_transformation *result = PW_ARENA_NEW(arena, pw_transformation, 1);
    const char *summary = "";
    for (pw_loop_step step = 0; step < PW_STEP_COUNT; step++) {
        if (!pw_took_step(plan, step))
            continue;
        result->steps[result->step_count++] = step_words[step].name;
        summary = pw_ir_join(&proposal->ir, summary, plan->steps >> (step + 1) ? ", " : " and ",
                             step_words[step].advice);
    }
    const char *flags = pw_proposal_flags(proposal);
    result->summary = pw_arena_strdup(arena, summary);
    result->flags = *flags ? pw_arena_strdup(arena, flags) : NULL;
    if (pw_took_step(plan, PW_STEP_PARALLEL) && !proposal->habits.obeys_parallel)
        result->link_flags = "-fopenmp";
    result->gain = proposal->gain;
    result->interchanges = pw_took_step(plan, PW_STEP_INTERCHANGE);
    result->only_vectorises = only_vectorises;
    nest->transformation = result;
    nest->reorders_sums = plan->reorders_sums;
    nest->start = proposal->extent.start;
    nest->end = proposal->extent.end;
    nest->replacement = pw_arena_strdup(arena, pw_write_proposal(proposal, PW_FORM_PATCH));
    if (proposal->raising->options.writes_checks)
        nest->checked_replacement =
            pw_arena_strdup(arena, pw_write_proposal(proposal, PW_FORM_CHECKED));
}
