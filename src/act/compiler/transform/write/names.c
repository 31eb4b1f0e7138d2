/* Names the variables that a plan adds after what they stand for, as d_ik for d[i][k]. */
#include <ctype.h>

#include "act/compiler/transform/write/writer.h"
#include "base/text/strings.h"

enum {
    LONGEST_SUFFIX = 8
};

typedef struct namer {
    pw_plan_writer *writer;
    PW_ARRAY(const char *) taken;
} namer;

static const char *fresh_name(namer *state, const char *wanted)
{
    pw_ir *ir = state->writer->ir;
    for (int number = 1;; number++) {
        const char *name = number == 1 ? wanted : pw_ir_format(ir, "%s%d", wanted, number);
        bool is_taken = ir->name_is_taken(ir->scope, name);
        PW_EACH (other, &state->taken)
            is_taken |= !strcasecmp(*other, name);
        if (!is_taken) {
            pw_array_push(&state->taken, name);
            return name;
        }
    }
}

static const char *name_for(pw_ir *ir, const char *text)
{
    text += strspn(text, "(* \t");
    const char *end = text + strcspn(text, "[(");
    while (end > text && !pw_is_in_identifier(end[-1]))
        end--;
    const char *start = end;
    while (start > text && pw_is_in_identifier(start[-1]))
        start--;
    char suffix[LONGEST_SUFFIX + 1] = "";
    size_t length = 0;
    for (const char *at = end; *at && length < LONGEST_SUFFIX; at++)
        if (isalnum((unsigned char)*at))
            suffix[length++] = *at;
    if (!isalpha((unsigned char)*start))
        return "value";
    return pw_ir_format(ir, "%.*s_%s", (int)(end - start), start, length ? suffix : "value");
}

static void add_edit(pw_plan_writer *writer, pw_text_range range, const char *text)
{
    pw_array_push(&writer->edits, (pw_text_edit){range, text});
}

static void name_temporaries(namer *state, const pw_loop_tuning *tuning)
{
    pw_plan_writer *writer = state->writer;
    const pw_outline *outline = writer->plan->outline;
    size_t kept = state->taken.count;
    for (pw_temporary *each = tuning->temporaries; each; each = each->next)
        each->name =
            fresh_name(state, name_for(writer->ir, pw_outline_text(outline, each->term->text)));
    for (size_t at = 0; tuning->temporaries && at < outline->terms.count; at++)
        if (tuning->stands_for[at])
            add_edit(writer, outline->terms.items[at].text, tuning->stands_for[at]->name);
    state->taken.count = kept; /* Each loop's are in a block of their own. */
}

static void name_tiles(namer *state, const pw_piece *tiles)
{
    pw_plan_writer *writer = state->writer;
    pw_ir *ir = writer->ir;
    const char *counter = tiles->loop->counter->symbol->name;
    writer->tile_start = fresh_name(state, pw_ir_format(ir, "%s_start", counter));
    writer->tile_end = fresh_name(state, pw_ir_format(ir, "%s_end", counter));
    for (pw_expansion *each = writer->plan->expansions; each; each = each->next)
        each->name =
            fresh_name(state, pw_ir_format(ir, "%s_tile", each->reference->element.storage->text));
    PW_EACH (each, &writer->plan->outline->references) {
        const pw_expansion *expansion = pw_expansion_of(writer->plan, *each);
        if (expansion)
            add_edit(writer, (*each)->text,
                     pw_ir_format(ir, writer->dialect->in_tile, expansion->name, counter,
                                  writer->tile_start));
    }
}

void pw_name_variables(pw_plan_writer *writer)
{
    namer state = {writer};
    for (const pw_piece *piece = writer->plan->pieces; piece; piece = pw_next_piece(piece, NULL)) {
        if (piece->tile)
            name_tiles(&state, piece);
        if (piece->tuning)
            name_temporaries(&state, piece->tuning);
        PW_EACH (use, &writer->plan->outline->counter_uses)
            if (piece->moved_to && use->statement == piece->statement)
                add_edit(writer, use->text, piece->moved_to->counter->symbol->name);
    }
    pw_array_free(&state.taken);
}
