/* Writes the BLOCK that takes the place of a region of Fortran. The original lines keep their
 * columns, which have a meaning in fixed form and a limit in free form. */
#include "act/compiler/backends/fortran.h"
#include "act/compiler/fortran/fortran.h"
#include "act/compiler/raise/raising.h"

static pw_c_writer writer_at(pw_ir *ir, const pw_c_source *source, size_t offset, pw_buffer *out)
{
    const char *text = source->text.bytes;
    size_t start = offset;
    while (start > 0 && text[start - 1] != '\n')
        start--;
    return (pw_c_writer){ir,
                         out,
                         pw_ir_format(ir, "%*s", (int)(offset - start), ""),
                         "  ",
                         strstr(text, "\r\n") ? "\r\n" : "\n",
                         .is_fixed_form = source->fortran->is_fixed_form,
                         .doubts_kinds = !source->flags.knows_flags};
}

static void list_integers(pw_attempt *attempt, pw_fortran_block *block)
{
    const pw_c_region *region = &attempt->region;
    const char **names =
        PW_ARENA_NEW(&attempt->ir.arena, const char *, region->function->variable_count + 1);
    block->integers = names;
    for (const pw_c_variable *variable = region->function->variables; variable;
         variable = variable->next) {
        bool is_assigned = false;
        for (const pw_c_node *use = variable->uses; use; use = use->next_use)
            is_assigned |= pw_c_region_contains(region, use) &&
                           pw_c_assigned_variable(use->parent) == variable;
        if (is_assigned && !variable->declaration && !pw_types[variable->type->number].is_real)
            names[block->integer_count++] = variable->name;
    }
}

/* A jump to the loop's own label must reach the new code, so that label moves. */
static const char *original_text(pw_c_writer *writer, const pw_c_source *source,
                                 const pw_c_extent *extent, const pw_fortran_statement *first)
{
    char *text = pw_arena_strndup(&writer->ir->arena, source->text.bytes + extent->start,
                                  extent->end - extent->start);
    for (size_t at = first->label_start; first->label && at < first->start; at++)
        if (text[at - extent->start] != '\t')
            text[at - extent->start] = ' ';
    if (first->label)
        pw_buffer_printf(writer->out, "%5d continue%s", first->label, writer->newline);
    unsigned line = pw_c_line_to_keep(source, extent->start, extent->end);
    return line ? pw_ir_format(writer->ir, "#line %u%s%s", line, writer->newline, text) : text;
}

const char *pw_write_fortran_replacement(pw_attempt *attempt, const char *comment, bool is_checked)
{
    const pw_c_source *source = &attempt->raising->source;
    const pw_fortran_file *file = source->fortran;
    const pw_fortran_statement *first =
        &file->statements
             .items[pw_fortran_statement_at(file, attempt->region.statements[0]->start)];
    pw_buffer out = {0};
    pw_c_writer writer = writer_at(&attempt->ir, source, first->start, &out);
    pw_fortran_block block = {(const pw_program *const *)attempt->versions, attempt->version_count,
                              original_text(&writer, source, &attempt->extent, first), is_checked};
    list_integers(attempt, &block);
    const char *claim = pw_fortran_claim_variables(&attempt->raising->source, &attempt->region);
    if (claim) {
        pw_c_line(&writer, "! %s", PW_FORTRAN_CLAIM_COMMENT);
        pw_c_line(&writer, "%s", claim);
    }
    pw_c_line(&writer, "! %s", comment);
    pw_c_line(&writer, "block");
    writer.depth++;
    pw_fortran_write_block(&writer, &block);
    writer.depth--;
    pw_c_line(&writer, "end block");
    unsigned line = pw_c_line_to_keep(source, attempt->extent.end, SIZE_MAX);
    if (line)
        pw_buffer_printf(&out, "#line %u%s", line + 1, writer.newline);
    const char *result =
        pw_arena_strndup(&attempt->ir.arena, out.bytes, out.size - strlen(writer.newline));
    pw_buffer_free(&out);
    return result;
}

void pw_raising_write_hook(const pw_raising *raising, pw_hook hook, const char *value,
                           pw_buffer *out)
{
    pw_ir ir = {.is_fortran = true};
    pw_c_writer writer = writer_at(&ir, &raising->source, 0, out);
    pw_c_line(&writer, "block");
    pw_fortran_declare_hook(&writer);
    pw_fortran_call_hook(&writer, hook, value);
    pw_c_line(&writer, "end block");
    pw_ir_free(&ir);
}
