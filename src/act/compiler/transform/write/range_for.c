/* Decides when a range-for must be written with a counter. */
#include "act/compiler/transform/write/writer.h"
#include "base/text/strings.h"

bool pw_uses_range(const pw_outline *outline, const pw_counted_loop *range, const pw_piece *first,
                   const pw_piece *end)
{
    for (const pw_piece *piece = first; piece != end; piece = piece->next) {
        if (piece->loop &&
            (piece->loop->stays_inside || pw_uses_range(outline, range, piece->body, NULL)))
            return true;
        PW_EACH (use, &outline->counter_uses)
            if (use->statement == piece->statement && use->counter == range->counter)
                return true;
    }
    return false;
}

/* GCC takes no directive on a range-for, and compilers warn of a variable that is not used. */
static bool needs_counter(const pw_outline *outline, const pw_piece *loop)
{
    const pw_counted_loop *range = loop->loop;
    if (loop->in_tile || pw_has_directive(loop))
        return true;
    if (loop->is_intact)
        return false;
    for (const pw_piece *piece = loop->body; piece; piece = pw_next_piece(piece, loop)) {
        const pw_counted_loop *fused = piece->fused;
        bool tests_length =
            piece->tuning && piece->tuning->needs_entry_test && piece->loop->is_ragged;
        if (tests_length ||
            (fused && (fused->assigns_variable || !pw_equal(fused->binding, range->binding))))
            return true;
    }
    return range->assigns_variable || !pw_uses_range(outline, range, loop->body, NULL);
}

const char *pw_counted_header(pw_plan_writer *writer, const pw_piece *loop)
{
    const pw_counted_loop *range = loop->loop;
    if (!range->binding || !needs_counter(writer->plan->outline, loop))
        return NULL;
    return pw_ir_format(writer->ir, "for (%1$s %2$s = %3$s; %2$s < %4$s; %2$s++)", range->type_name,
                        range->counter->symbol->name, loop->in_tile ? writer->tile_start : "0",
                        loop->in_tile ? writer->tile_end : range->count);
}
