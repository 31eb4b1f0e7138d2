/* Writes a plan's pieces, and the guard that falls back on the original loops. */
#include "act/compiler/transform/write/writer.h"
#include "base/text/strings.h"

static void write_pieces(pw_plan_writer *writer, const pw_piece *list);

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
    if (piece->in_tile) {
        add_edit(writer, loop->first, writer->tile_start);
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
    return always_encloses(outline) || only->next || only->tuning || only->inherited ||
           comments->above.end || comments->beside.end;
}

/* GCC takes no directive on a range-for over a container, so that gets a counter. */
static bool write_with_counter(pw_plan_writer *writer, const pw_piece *piece, const char *header)
{
    pw_ir *ir = writer->ir;
    const char *colon = strchr(header, ':');
    while (colon && colon[1] == ':')
        colon = strchr(colon + 2, ':');
    if (!pw_has_directive(piece) || piece->body->loop || piece->body->statement->text.end || !colon ||
        !pw_starts_with(header, "for") || strchr(header, '/') ||
        pw_poly_is_constant(piece->upper, NULL))
        return false;
    const char *start = strchr(header, '(') + 1;
    const char *variable = pw_trim(pw_arena_strndup(&ir->arena, start, (size_t)(colon - start)));
    const char *range = pw_trim(pw_arena_strndup(&ir->arena, colon + 1, strlen(colon) - 2));
    const char *counter = piece->loop->counter->symbol->name;
    writer->dialect->begin(writer, PW_CONSTRUCT_LOOP,
                           pw_ir_format(ir, "for (std::size_t %1$s = 0; %1$s < %2$s; %1$s++)",
                                        counter, pw_poly_text(ir, piece->upper)),
                           true, remark(writer, piece->loop->comments.beside));
    pw_write_line(writer, *range == '*' ? "%s = (%s)[%s];" : "%s = %s[%s];", variable, range,
                  counter);
    write_pieces(writer, piece->body);
    writer->dialect->end(writer, PW_CONSTRUCT_LOOP, true);
    return true;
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
    if (write_with_counter(writer, piece, header))
        return;
    if (piece->is_intact && !(loop->is_concurrent && pw_has_directive(piece))) {
        pw_write_line(writer, "%s%s", whole, remark_after(writer, piece));
        return;
    }
    bool encloses = needs_enclosing(writer->plan->outline, piece);
    writer->dialect->begin(writer, PW_CONSTRUCT_LOOP, header, encloses,
                           remark(writer, loop->comments.beside));
    write_pieces(writer, piece->body);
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

static void write_with_temporaries(pw_plan_writer *writer, const pw_piece *piece)
{
    const pw_dialect *dialect = writer->dialect;
    const pw_loop_tuning *tuning = piece->tuning;
    if (dialect->declares_apart)
        dialect->begin(writer, PW_CONSTRUCT_BLOCK, NULL, true, "");
    for (const pw_temporary *each = tuning->temporaries; each; each = each->next)
        dialect->declare(writer, each->term->type_name, each->name, source_of(writer, each),
                         !each->reduction && !each->is_reloaded);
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
        write_pieces(writer, piece->body);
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

static void write_pieces(pw_plan_writer *writer, const pw_piece *list)
{
    for (const pw_piece *piece = list; piece; piece = piece->next) {
        if (piece->inherited) {
            write_comment(writer, piece->inherited->above);
            write_comment(writer, piece->inherited->beside);
        }
        write_comment(writer, comments_of(piece)->above);
        if (piece->loop)
            write_loop(writer, piece,
                       !list->next && (writer->depth > 0 || writer->layout.needs_block));
        else if (piece->statement->text.end)
            pw_write_line(writer, "%s%s", pw_edited_text(writer, piece->statement->text),
                          remark(writer, piece->statement->comments.beside));
    }
}

/* Short tests share a line. NULL if there are none. */
static const char *guard_text(pw_plan_writer *writer)
{
    pw_ir *ir = writer->ir;
    const pw_dialect *dialect = writer->dialect;
    const char *newline = writer->layout.newline;
    writer->next_test = writer->flag ? pw_ir_format(ir, "%1$sif (%2$s) %2$s = ", newline, writer->flag)
                                     : pw_ir_format(ir, "%s%s    ", dialect->both, newline);
    const char *space = writer->flag && writer->plan->outline->risks.count
                            ? writer->next_test
                            : pw_ir_format(ir, "%s ", dialect->both);
    const char *text = writer->premise ? writer->premise : "";
    PW_EACH (condition, &writer->guard->conditions)
        text = pw_ir_join(ir, text, space, dialect->nonnegative(writer, *condition));
    PW_EACH (each, &writer->guard->numbers) {
        const pw_storage *storage = (*each)->element.storage;
        const char *value = storage->is_register
                                ? storage->text
                                : pw_outline_text(writer->plan->outline, (*each)->text);
        text = pw_ir_join(ir, text, space, dialect->is_number(writer, value));
    }
    PW_EACH (pair, &writer->guard->apart)
        text = pw_ir_join(ir, text, writer->next_test, dialect->apart(writer, pair));
    return *text ? text : NULL;
}

static void write_original(pw_plan_writer *writer)
{
    const pw_piece *last = writer->plan->outline->pieces;
    pw_text_range range = last->loop->whole;
    bool is_intact = last->is_intact;
    for (; last->next; last = last->next)
        is_intact &= last->next->is_intact;
    range.end = last->loop->whole.end;
    writer->edits.count = 0;
    if (is_intact)
        pw_write_line(writer, "%s", pw_edited_text(writer, range));
    else
        write_pieces(writer, writer->plan->outline->pieces);
}

static void write_checked(pw_plan_writer *writer)
{
    const pw_dialect *dialect = writer->dialect;
    dialect->check(writer, 0);
    dialect->begin(writer, PW_CONSTRUCT_BLOCK, NULL, true, "");
    write_pieces(writer, writer->plan->pieces);
    dialect->end(writer, PW_CONSTRUCT_BLOCK, true);
    dialect->check(writer, 1);
    write_original(writer);
    dialect->check(writer, 2);
}

static void write_guarded(pw_plan_writer *writer, pw_plan_form form)
{
    const pw_dialect *dialect = writer->dialect;
    const char *guard = guard_text(writer);
    pw_write_line(writer, dialect->comment, writer->comment);
    if (writer->flag) {
        dialect->begin(writer, PW_CONSTRUCT_BLOCK, NULL, true, "");
        if (writer->ir->name_is_taken(writer->ir->scope, "loc"))
            pw_write_line(writer, "intrinsic :: loc");
        dialect->declare(writer, "logical", writer->flag, NULL, false);
        pw_write_line(writer, dialect->assignment, writer->flag, guard);
        guard = writer->flag;
    }
    if (guard)
        dialect->begin(writer, PW_CONSTRUCT_IF, guard, true, "");
    if (form == PW_FORM_CHECKED)
        write_checked(writer);
    else
        write_pieces(writer, writer->plan->pieces);
    if (guard && form != PW_FORM_PROBE) {
        dialect->otherwise(writer);
        write_original(writer);
    }
    if (guard)
        dialect->end(writer, PW_CONSTRUCT_IF, true);
    if (writer->flag)
        dialect->end(writer, PW_CONSTRUCT_BLOCK, true);
}

static void write_for_instance(pw_plan_writer *writer, pw_plan_form form)
{
    const pw_dialect *dialect = writer->dialect;
    dialect->begin(writer, PW_CONSTRUCT_LOOP,
                   pw_ir_format(writer->ir, "if constexpr (%s)", writer->instance_test), true, "");
    write_guarded(writer, form);
    if (form != PW_FORM_PROBE) {
        dialect->otherwise(writer);
        write_original(writer);
    }
    dialect->end(writer, PW_CONSTRUCT_IF, true);
}

const char *pw_write_plan(pw_plan_writer *writer, pw_plan_form form)
{
    pw_ir *ir = writer->ir = writer->plan->outline->ir;
    const pw_layout *layout = &writer->layout;
    bool opens_block = layout->needs_block && !layout->gets_block;
    pw_name_variables(writer);
    if (opens_block)
        writer->dialect->begin(writer, PW_CONSTRUCT_BLOCK, NULL, true, "");
    if (writer->instance_test)
        write_for_instance(writer, form);
    else
        write_guarded(writer, form);
    if (opens_block)
        writer->dialect->end(writer, PW_CONSTRUCT_BLOCK, true);
    /* The source keeps the margin before the loops and the line end after them. */
    size_t margin = strlen(layout->margin);
    const char *text = pw_arena_strndup(&ir->arena, writer->out.bytes + margin,
                                        writer->out.size - margin - strlen(layout->newline));
    pw_buffer_free(&writer->out);
    pw_array_free(&writer->edits);
    return text;
}
