/* Writes a loop's OpenMP directive, with the clauses that its variables need. */
#include "act/compiler/transform/write/writer.h"

static const char *const operators[] = {
    [PW_REDUCE_SUM] = "+", [PW_REDUCE_MINIMUM] = "min", [PW_REDUCE_MAXIMUM] = "max"};

/* The names in each clause. Those with no reduction are private. */
typedef struct clauses {
    pw_ir *ir;
    const char *names[PW_COUNT_OF(operators)];
} clauses;

static void add_name(clauses *state, pw_reduction reduction, const char *name)
{
    const char *list = state->names[reduction];
    if (!strstr(pw_ir_format(state->ir, " %s,", list), pw_ir_format(state->ir, " %s,", name)))
        state->names[reduction] = pw_ir_join(state->ir, list, ", ", name);
}

static bool declares(const pw_plan *plan, const pw_piece *loop, const pw_storage *storage)
{
    PW_EACH (each, &plan->outline->references)
        if ((*each)->is_declaration && (*each)->element.storage == storage &&
            pw_piece_makes(loop, *each))
            return true;
    return false;
}

static void gather_names(const pw_plan *plan, const pw_piece *loop, clauses *state)
{
    for (const pw_piece *piece = loop->body; piece; piece = pw_next_piece(piece, loop))
        if (piece->loop && !piece->loop->declares_counter)
            add_name(state, PW_NO_REDUCTION, piece->loop->counter->symbol->name);
    for (const pw_temporary *each = loop->tuning->temporaries; each; each = each->next)
        if (each->reduction)
            add_name(state, each->reduction, each->name);
    PW_EACH (each, &plan->outline->references) {
        const pw_storage *storage = (*each)->element.storage;
        if (!storage->is_register || !(*each)->is_write || !pw_piece_makes(loop, *each) ||
            pw_expansion_of(plan, *each) || declares(plan, loop, storage))
            continue;
        bool is_private = pw_counts_with((*each)->home, loop->loop->counter);
        add_name(state, is_private ? PW_NO_REDUCTION : (*each)->reduction, storage->text);
    }
}

static bool is_uneven(const pw_piece *loop)
{
    const pw_symbol *counter = loop->loop->counter->symbol;
    for (const pw_piece *piece = loop->body; piece; piece = pw_next_piece(piece, loop))
        if (piece->loop &&
            (pw_poly_uses(piece->lower, counter) || pw_poly_uses(piece->upper, counter)))
            return true;
    return false;
}

void pw_write_directive(pw_plan_writer *writer, const pw_piece *loop)
{
    pw_ir *ir = writer->ir;
    const pw_loop_tuning *tuning = loop->tuning;
    if (!pw_has_directive(loop))
        return;
    const char *text = tuning->is_parallel ? writer->dialect->parallel : "";
    if (tuning->is_simd)
        text = pw_ir_join(ir, text, " ", "simd");
    clauses state = {ir, {"", "", "", ""}};
    gather_names(writer->plan, loop, &state);
    if (loop->tile && writer->dialect->declares_apart) {
        add_name(&state, PW_NO_REDUCTION, writer->tile_end);
        for (const pw_expansion *each = writer->plan->expansions; each; each = each->next)
            add_name(&state, PW_NO_REDUCTION, each->name);
    }
    if (*state.names[PW_NO_REDUCTION])
        text = pw_ir_format(ir, "%s private(%s)", text, state.names[PW_NO_REDUCTION]);
    for (size_t kind = PW_REDUCE_SUM; kind < PW_COUNT_OF(operators); kind++)
        if (*state.names[kind])
            text =
                pw_ir_format(ir, "%s reduction(%s:%s)", text, operators[kind], state.names[kind]);
    if (tuning->is_parallel && is_uneven(loop))
        text = pw_ir_format(ir, "%s schedule(dynamic)", text);
    if (tuning->spare_work)
        text = pw_ir_format(ir, "%s if(%s)", text,
                            writer->dialect->nonnegative(writer, tuning->spare_work));
    pw_write_line(writer, writer->dialect->directive, text);
}
