/* Takes one region from the loops level to calls, once for each version that it needs. */
#include "act/compiler/affine/solver.h"
#include "act/compiler/fortran/fortran.h"
#include "act/compiler/passes/passes.h"
#include "act/compiler/raise/raising.h"
#include "base/text/strings.h"

static const struct {
    const char *name;
    bool (*run)(pw_affine *affine);
} affine_passes[] = {{"delinearize", pw_delinearize}, {"privatize", pw_privatize}};

const char *pw_raise_pass_name(size_t position)
{
    static const char *const early[] = {"parse", "lift", "delinearize", "privatize", "distribute"};
    if (position < PW_COUNT_OF(early))
        return early[position];
    position -= PW_COUNT_OF(early);
    for (const pw_ir_pass *pass = pw_passes; pass->name; pass++)
        if (position-- == 0)
            return pass->name;
    return position == 0 ? "calls" : NULL;
}

static bool name_is_taken(void *scope, const char *name)
{
    const pw_attempt *attempt = scope;
    const pw_c_region *region = &attempt->region;
    if (attempt->ir.is_fortran)
        name = pw_fortran_lowered(&attempt->raising->source.arena, name);
    const pw_c_name *known = pw_c_find_name(&attempt->raising->source, name);
    /* Outside C, a name may come from any class, namespace or module. */
    if (known->text && attempt->raising->source.flags.language != PW_SOURCE_C)
        return true;
    if (known->macro || (known->position && known->position <= region->function->position))
        return true;
    for (const pw_c_variable *variable = region->function->variables; variable;
         variable = variable->next) {
        const pw_c_node *block = variable->declaration;
        /* From the declaration, out through the blocks that only group declarators. */
        while (block && block->parent &&
               (block->kind == PW_C_DECLARE || block->is_declaration_list))
            block = block->parent;
        if (pw_equal(variable->name, name) &&
            !pw_c_region_contains(region, variable->declaration) &&
            (!block || pw_c_contains(block, region->statements[0])))
            return true;
    }
    return false;
}

static bool is_macro(void *scope, const char *name)
{
    return pw_c_is_object_macro(&((const pw_attempt *)scope)->raising->source, name);
}

/* Whether a call by this name would reach anything but the library's function. */
static bool defines_function(void *scope, const char *name)
{
    const pw_attempt *attempt = scope;
    const pw_c_name *known = pw_c_find_name(&attempt->raising->source, name);
    for (const pw_c_variable *variable = attempt->region.function->variables; variable;
         variable = variable->next)
        if (pw_equal(variable->name, name))
            return true;
    return known->is_defined_function || known->is_variable || known->macro;
}

static bool starts_printing(pw_attempt *attempt, const char *pass)
{
    const pw_raise_options *options = &attempt->raising->options;
    if (!options->should_print || !options->should_print(options->state, pass))
        return false;
    pw_buffer_printf(&attempt->printed, "# %s, line %d, after %s\n", attempt->region.function->name,
                     attempt->region.statements[0]->line, pass);
    return true;
}

static void observe(void *state, const char *pass, const pw_program *program)
{
    pw_attempt *attempt = state;
    const pw_raise_backend *backend = attempt->raising->options.backend;
    if (!starts_printing(attempt, pass))
        return;
    pw_program_print(program, &attempt->printed);
    if (backend)
        backend->print_plan(program, &attempt->printed);
}

static bool is_disabled(void *state, const char *pass)
{
    const pw_raise_options *options = &((const pw_attempt *)state)->raising->options;
    return options->is_disabled && options->is_disabled(options->state, pass);
}

static const char *internal_failure(pw_attempt *attempt, const pw_error *error)
{
    if (attempt->ir.overflowed)
        return PW_TOO_COSTLY;
    return pw_ir_format(&attempt->ir, "%s", error->message);
}

static bool passed(pw_attempt *attempt, pw_affine *affine, const char *pass)
{
    pw_error error;
    if (starts_printing(attempt, pass))
        pw_affine_print(affine, &attempt->printed);
    if (!pw_affine_verify(affine, &error))
        affine->reason = internal_failure(attempt, &error);
    return !affine->reason;
}

/* Under a flag such as -fdefault-real-8, the BLAS would be handed reals of another size. */
static void require_kinds(pw_program *program)
{
    pw_ir *ir = program->ir;
    const char *tests = "";
    for (const pw_tensor *tensor = program->tensors; tensor; tensor = tensor->next) {
        const pw_type_facts *type = &pw_types[tensor->type];
        if (!type->is_real || tensor->role == PW_TENSOR_TEMPORARY)
            continue;
        const char *object = pw_addressed_object(ir, tensor->address);
        const char *name = object ? object : tensor->address;
        tests =
            pw_ir_join(ir, tests, " .and. ", pw_ir_format(ir, "kind(%s) == %d", name, type->bytes));
    }
    if (*tests)
        pw_program_require_text(program, tests);
}

/* Up to generic operations. */
static bool lift(pw_attempt *attempt, pw_affine *affine, unsigned decisions)
{
    const pw_raise_options *options = &attempt->raising->options;
    bool stands_alone = options->target == PW_RAISE_TENSORS;
    pw_lift_options lifting = {options->strict,
                               stands_alone,
                               attempt->raising->source.flags.wraps,
                               decisions,
                               stands_alone ? NULL : is_macro,
                               .allows_integers = stands_alone || options->backend};
    affine->program = pw_program_create(&attempt->ir, attempt->region.function->name);
    affine->program->has_fallback = !stands_alone;
    attempt->ir.overflowed = false;
    if (!pw_lift(affine, &attempt->region, &lifting) || decisions >> affine->decision_count ||
        !passed(attempt, affine, "lift"))
        return false;
    if (attempt->extent.premise)
        pw_program_require_text(affine->program, attempt->extent.premise);
    const pw_c_source *source = &attempt->raising->source;
    if (source->fortran && !source->flags.knows_flags)
        require_kinds(affine->program);
    for (size_t at = 0; at < PW_COUNT_OF(affine_passes); at++)
        if (!affine_passes[at].run(affine) || !passed(attempt, affine, affine_passes[at].name))
            return false;
    if (attempt->extent.is_parallel && affine->writes_back_state) {
        affine->reason = "a variable that OpenMP may keep private is used after the loop; declare "
                         "it inside the loop";
        return false;
    }
    if (!pw_distribute(affine))
        return false;
    observe(attempt, "distribute", affine->program);
    return true;
}

static const char *check_conditions(pw_program *program)
{
    const pw_ir_condition *impossible = pw_simplify_conditions(program);
    if (!impossible)
        return NULL;
    if (pw_poly_is_constant(impossible->poly, NULL))
        return "a loop of it never runs, a counter wraps around, or its rows overlap";
    return pw_ir_format(program->ir, "it could be raised only if %s, which its own bounds rule out",
                        pw_poly_condition(program->ir, impossible->poly, false));
}

/* Whether packing a window for each iteration of the outermost loop would do as well. */
static bool packs_whole_batch(const pw_attempt *attempt, const pw_affine *affine)
{
    const pw_op *op = pw_main_operation(affine->program);
    const pw_affine_loop *path[PW_MAX_INDICES];
    if (!op || !op->named->tactic->window || attempt->region.count > 1 ||
        !pw_loop_path(affine->statements->loop, path))
        return false;
    return pw_access_uses(&op->named->meaning->output, path[0]->counter);
}

static void note_memory(pw_attempt *attempt, const pw_affine *affine)
{
    attempt->suits_inner_loops |=
        affine->privatized_depth > 1 || packs_whole_batch(attempt, affine);
    for (const pw_affine_note *note = affine->notes; note; note = note->next)
        attempt->drops_scratch |= !pw_program_writes(affine->program, note->tensor) &&
                                  !pw_program_reads(affine->program, note->tensor);
}

static const char *lower_by_backend(pw_attempt *attempt, pw_program *program,
                                    pw_pass_options *passes)
{
    const pw_raise_options *options = &attempt->raising->options;
    if (attempt->raising->source.flags.is_c89)
        return "the code for this target is C99; compile the file with -std=c99 or later";
    pw_require_disjoint(program);
    const char *reason = options->backend->lower(options->state, program, passes);
    return reason ? reason : check_conditions(program);
}

/* From generic operations to calls. Returns why not, or NULL. */
static const char *optimize(pw_attempt *attempt, const pw_affine *affine, pw_pass_options *passes)
{
    const pw_raise_options *options = &attempt->raising->options;
    pw_program *program = affine->program;
    pw_error error;
    if (options->backend)
        return lower_by_backend(attempt, program, passes);
    pw_op *before = NULL;
    for (const pw_op *op = program->ops; op; op = op->next)
        if (pw_op_reduces(op) && (!before || op->index_count > before->index_count))
            before = pw_op_copy(program->ir, op);
    pw_require_disjoint(program);
    if (!pw_run_passes(program, passes, &error))
        return internal_failure(attempt, &error);
    const char *reason = options->strict
                             ? pw_judge_interchange(program, before, options)
                             : pw_judge_program(program, options, &attempt->reason_code);
    if (reason)
        return reason;
    passes->observe = NULL;
    if (!pw_lower_to_calls(program, passes, &error))
        return internal_failure(attempt, &error);
    reason = program->ir->is_fortran ? pw_fortran_objection(program) : NULL;
    reason = reason ? reason : check_conditions(program);
    if (!reason) {
        observe(attempt, "calls", program);
        note_memory(attempt, affine);
    }
    return reason;
}

/* Adds the versions for one set of answers to the invariant conditions, and returns how many such
 * conditions there are. */
static int add_versions(pw_attempt *attempt, unsigned decisions)
{
    const pw_raise_options *options = &attempt->raising->options;
    pw_affine affine = {0};
    for (int choice = 0, choice_count = 1; choice < choice_count; choice++) {
        pw_pass_options passes = {options->tactics,
                                  {.defines_function = defines_function},
                                  options->strict,
                                  options->target == PW_RAISE_CUBLAS,
                                  .is_disabled = is_disabled,
                                  .observe = observe,
                                  .state = attempt,
                                  .choice = choice};
        bool is_lifted = lift(attempt, &affine, decisions);
        const char *reason = is_lifted ? optimize(attempt, &affine, &passes) : affine.reason;
        choice_count = PW_MAX(choice_count, passes.choice_count);
        attempt->reason = attempt->reason ? attempt->reason : reason;
        if (is_lifted && !reason && attempt->version_count < PW_MAX_VERSIONS)
            attempt->versions[attempt->version_count++] = affine.program;
    }
    return affine.decision_count;
}

static void add_tensor_program(pw_attempt *attempt)
{
    pw_affine affine = {0};
    pw_error error;
    attempt->reason = lift(attempt, &affine, 0) ? check_conditions(affine.program) : affine.reason;
    if (!attempt->reason && !pw_program_verify(affine.program, &error))
        attempt->reason = internal_failure(attempt, &error);
    if (attempt->reason)
        return;
    attempt->reason = "it sums no products, so it is not linear algebra";
    for (const pw_op *op = affine.program->ops; op; op = op->next)
        if (op->update == PW_UPDATE_SUM && (pw_op_reduces(op) || op->index_count > 1))
            attempt->version_count = 1;
    attempt->versions[0] = affine.program;
    attempt->original = attempt->ir.is_fortran ? NULL : pw_wrap_original(attempt, affine.program);
    pw_make_stand_alone(affine.program);
}

static const char *check_region(pw_attempt *attempt)
{
    pw_error error;
    if (attempt->region.function->obstacle)
        return attempt->region.function->obstacle;
    if (attempt->region.function->is_too_deep)
        return "its function is too long, or nests statements or expressions too deeply, to "
               "analyse";
    if (!pw_c_verify(&attempt->region, &error))
        return internal_failure(attempt, &error);
    if (starts_printing(attempt, "parse"))
        pw_c_print(&attempt->ir, &attempt->region, &attempt->printed);
    return NULL;
}

/* A counter whose name was taken has gained underscores, which the user never wrote. */
static const char *in_own_names(pw_attempt *attempt, const char *reason)
{
    const pw_c_source *source = &attempt->raising->source;
    pw_arena *arena = &attempt->ir.arena;
    char *text = pw_arena_strdup(arena, reason);
    const char *rest = text;
    for (const char *word; (word = pw_fortran_next_word(arena, &rest));) {
        size_t length = strlen(word);
        size_t kept = length;
        while (word[kept - 1] == '_' && kept > 1 &&
               !pw_c_find_name(source, pw_arena_strndup(arena, word, kept))->text)
            kept--;
        char *end = text + (rest - text) - (length - kept);
        memmove(end, rest, strlen(rest) + 1);
        rest = end;
    }
    return text;
}

pw_attempt *pw_attempt_create(pw_raising *raising, const pw_c_region *region)
{
    pw_attempt *attempt = PW_NEW(pw_attempt, 1);
    *attempt = (pw_attempt){{.name_is_taken = name_is_taken, .scope = attempt}, raising, *region};
    attempt->ir.is_fortran = raising->source.fortran != NULL;
    attempt->reason = check_region(attempt);
    if (attempt->reason)
        return attempt;
    const char *obstacle = NULL;
    if (raising->options.target == PW_RAISE_TENSORS) {
        add_tensor_program(attempt);
    } else {
        obstacle = pw_c_locate(&raising->source, region, &attempt->extent);
        int decision_count = 0;
        for (unsigned decisions = 0; !(decisions >> decision_count); decisions++) {
            int met = add_versions(attempt, decisions);
            decision_count = PW_MAX(decision_count, met);
        }
    }
    /* An obstacle in the text is worth telling of only if it is all that stands in the way. */
    if (attempt->version_count) {
        size_t end = PW_MAX(attempt->extent.end, pw_c_region_last(region)->end);
        attempt->reason = obstacle ? obstacle : pw_c_check_reliance(&raising->source, region, end);
        attempt->reason_code = PW_REASON_TEXT;
    } else if (attempt->reason) {
        attempt->reason = in_own_names(attempt, attempt->reason);
    }
    return attempt;
}

void pw_attempt_destroy(pw_attempt *attempt)
{
    pw_buffer_free(&attempt->printed);
    pw_ir_free(&attempt->ir);
    free(attempt);
}
