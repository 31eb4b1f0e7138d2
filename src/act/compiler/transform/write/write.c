/* Writes a plan's pieces. */
#include "act/compiler/transform/write/writer.h"

static void write_piece(pw_plan_writer *writer, const pw_piece *piece, bool is_alone);

static const char *remark(pw_plan_writer *writer, pw_text_range comment)
{
    return comment.end ? pw_ir_format(writer->ir, " %s", pw_edited_text(writer, comment)) : "";
}

static void write_comment(pw_plan_writer *writer, pw_text_range comment)
{
    if (comment.end)
        pw_write_line(writer, "%s", pw_edited_text(writer, comment));
}

static const pw_comments *comments_of(const pw_piece *piece)
{
    return piece->loop ? &piece->loop->comments : &piece->statement->comments;
}

/* The comment after a loop's last statement lies outside the loop's text, if no brace follows. */
static const char *remark_after(pw_plan_writer *writer, const pw_piece *loop)
{
    for (const pw_piece *piece = loop; piece; piece = pw_next_piece(piece, loop))
        if (comments_of(piece)->beside.start >= loop->loop->whole.end)
            return remark(writer, comments_of(piece)->beside);
    return "";
}

static void add_edit(pw_plan_writer *writer, pw_text_range range, const char *text)
{
    pw_array_push(&writer->edits, (pw_text_edit){range, text});
}

static void edit_header(pw_plan_writer *writer, const pw_piece *piece, const pw_poly *lower,
                        const pw_poly *upper)
{
    pw_ir *ir = writer->ir;
    const pw_counted_loop *loop = piece->loop;
    if (loop->preset.end)
        add_edit(writer, loop->preset_with_comma, "");
    if (piece->in_tile) {
        add_edit(writer, loop->first,
                 ir->is_fortran ? writer->tile_start
                                : pw_ir_format(ir, "(%s)%s", loop->type_name, writer->tile_start));
        add_edit(writer, loop->limit,
                 pw_ir_format(ir, loop->includes_limit ? "%s - 1" : "%s", writer->tile_end));
        return;
    }
    bool down = loop->descending;
    if (!pw_poly_equal(lower, loop->lower))
        add_edit(writer, down ? loop->limit : loop->first,
                 pw_poly_text(ir, pw_poly_plus(ir, lower, -(down && !loop->includes_limit))));
    if (!pw_poly_equal(upper, loop->upper))
        add_edit(writer, down ? loop->first : loop->limit,
                 pw_poly_text(ir, pw_poly_plus(ir, upper, -(down || loop->includes_limit))));
}

static bool always_encloses(const pw_outline *outline)
{
    for (const pw_piece *piece = outline->pieces; piece; piece = pw_next_piece(piece, NULL))
        if (piece->loop && !piece->loop->has_braces)
            return false;
    return true;
}

static bool needs_enclosing(const pw_outline *outline, const pw_piece *loop)
{
    const pw_piece *only = loop->body;
    const pw_comments *comments = comments_of(only);
    return always_encloses(outline) || only->next || only->tuning || only->fused ||
           comments->above.end || comments->beside.end;
}

/* Each of the loops that were fused declares its own variable, in a block of its own. */
static void write_with_counter(pw_plan_writer *writer, const pw_piece *piece, const char *header)
{
    const pw_dialect *dialect = writer->dialect;
    dialect->begin(writer, PW_CONSTRUCT_LOOP, header, true,
                   remark(writer, piece->loop->comments.beside));
    for (const pw_piece *first = piece->body, *end; first; first = end) {
        const pw_counted_loop *range = first->fused ? first->fused : piece->loop;
        for (end = first->next; end && !end->fused;)
            end = end->next;
        bool is_fused = end || first->fused;
        if (is_fused)
            dialect->begin(writer, PW_CONSTRUCT_BLOCK, NULL, true, "");
        if (!range->assigns_variable && pw_uses_range(writer->plan->outline, range, first, end))
            pw_write_line(writer, "%s;", range->binding);
        for (const pw_piece *each = first; each != end; each = each->next)
            write_piece(writer, each, first->next == end);
        if (is_fused)
            dialect->end(writer, PW_CONSTRUCT_BLOCK, true);
    }
    dialect->end(writer, PW_CONSTRUCT_LOOP, true);
}

static void write_range(pw_plan_writer *writer, const pw_piece *piece, const pw_poly *lower,
                        const pw_poly *upper)
{
    const pw_counted_loop *loop = piece->loop;
    size_t kept = writer->edits.count;
    edit_header(writer, piece, lower, upper);
    const char *header = loop->is_concurrent ? pw_concurrent_header(writer, piece)
                                             : pw_edited_text(writer, loop->header);
    const char *whole = pw_edited_text(writer, loop->whole);
    writer->edits.count = kept;
    pw_write_directive(writer, piece);
    const char *counted = pw_counted_header(writer, piece);
    if (counted) {
        write_with_counter(writer, piece, counted);
        return;
    }
    if (piece->is_intact && !(loop->is_concurrent && pw_has_directive(piece))) {
        pw_write_line(writer, "%s%s", whole, remark_after(writer, piece));
        return;
    }
    bool encloses = needs_enclosing(writer->plan->outline, piece);
    writer->dialect->begin(writer, PW_CONSTRUCT_LOOP, header, encloses,
                           remark(writer, loop->comments.beside));
    pw_write_pieces(writer, piece->body);
    writer->dialect->end(writer, PW_CONSTRUCT_LOOP, encloses);
}

static const char *source_of(const pw_plan_writer *writer, const pw_temporary *temporary)
{
    return pw_outline_text(writer->plan->outline, temporary->term->text);
}

static void write_store(pw_plan_writer *writer, const pw_temporary *accumulator)
{
    const pw_dialect *dialect = writer->dialect;
    const char *element = source_of(writer, accumulator);
    if (accumulator->may_stay) {
        char sign = accumulator->reduction == PW_REDUCE_MINIMUM ? '<' : '>';
        dialect->begin(writer, PW_CONSTRUCT_IF,
                       pw_ir_format(writer->ir, "%s %c %s", accumulator->name, sign, element), true,
                       "");
    }
    pw_write_line(writer, dialect->assignment, element, accumulator->name);
    if (accumulator->may_stay)
        dialect->end(writer, PW_CONSTRUCT_IF, true);
}

/* C++ would work out a call for a constant while compiling, and may round it otherwise than libm.
 */
static bool is_constant(const pw_temporary *temporary)
{
    return !temporary->reduction && !temporary->is_reloaded && temporary->term->reference;
}

static void write_with_temporaries(pw_plan_writer *writer, const pw_piece *piece)
{
    const pw_dialect *dialect = writer->dialect;
    const pw_loop_tuning *tuning = piece->tuning;
    if (dialect->declares_apart)
        dialect->begin(writer, PW_CONSTRUCT_BLOCK, NULL, true, "");
    for (const pw_temporary *each = tuning->temporaries; each; each = each->next)
        dialect->declare(writer, writer->instance_test ? "auto" : each->term->type_name, each->name,
                         source_of(writer, each), is_constant(each));
    for (const pw_temporary *each = tuning->temporaries; each; each = each->next)
        if (dialect->declares_apart)
            pw_write_line(writer, dialect->assignment, each->name, source_of(writer, each));
    const pw_poly *lower = piece->lower;
    if (tuning->split) {
        lower = pw_poly_plus(writer->ir, tuning->split, 1);
        write_range(writer, piece, piece->lower, lower);
    }
    for (const pw_temporary *each = tuning->temporaries; each; each = each->next)
        if (each->is_reloaded)
            pw_write_line(writer, dialect->assignment, each->name, source_of(writer, each));
    write_range(writer, piece, lower, piece->upper);
    for (const pw_temporary *each = tuning->temporaries; each; each = each->next)
        if (each->reduction)
            write_store(writer, each);
    if (dialect->declares_apart)
        dialect->end(writer, PW_CONSTRUCT_BLOCK, true);
}

static bool has_temporaries(const pw_piece *piece)
{
    return piece->tuning && piece->tuning->temporaries;
}

static void write_loop(pw_plan_writer *writer, const pw_piece *piece, bool has_own_scope)
{
    const pw_dialect *dialect = writer->dialect;
    if (piece->tile) {
        dialect->begin_tiles(writer, piece);
        pw_write_pieces(writer, piece->body);
        dialect->end(writer, PW_CONSTRUCT_LOOP, true);
        if (dialect->declares_apart)
            dialect->end(writer, PW_CONSTRUCT_BLOCK, true);
    } else if (!has_temporaries(piece)) {
        write_range(writer, piece, piece->lower, piece->upper);
    } else if ((has_own_scope || dialect->declares_apart) && !piece->tuning->needs_entry_test) {
        write_with_temporaries(writer, piece);
    } else {
        pw_ir *ir = writer->ir;
        const pw_poly *spare =
            pw_poly_subtract(ir, piece->upper, pw_poly_plus(ir, piece->lower, 1));
        pw_construct kind = piece->tuning->needs_entry_test ? PW_CONSTRUCT_IF : PW_CONSTRUCT_BLOCK;
        dialect->begin(writer, kind, dialect->nonnegative(writer, spare), true, "");
        write_with_temporaries(writer, piece);
        dialect->end(writer, kind, true);
    }
}

static void write_piece(pw_plan_writer *writer, const pw_piece *piece, bool is_alone)
{
    if (piece->fused) {
        write_comment(writer, piece->fused->comments.above);
        write_comment(writer, piece->fused->comments.beside);
    }
    write_comment(writer, comments_of(piece)->above);
    if (piece->loop)
        write_loop(writer, piece, is_alone && (writer->depth > 0 || writer->layout.needs_block));
    else if (piece->statement->text.end)
        pw_write_line(writer, "%s%s%s", pw_edited_text(writer, piece->statement->text),
                      piece->statement->is_preset ? ";" : "",
                      remark(writer, piece->statement->comments.beside));
    else if (piece->statement->loop->binding)
        pw_write_line(writer, "%s;", piece->statement->loop->binding);
}

void pw_write_pieces(pw_plan_writer *writer, const pw_piece *list)
{
    for (const pw_piece *piece = list; piece; piece = piece->next)
        write_piece(writer, piece, !list->next);
}
