/* Writes the block that takes a region's place, in the style of the code around it. */
#include "act/compiler/backends/c.h"
#include "act/compiler/raise/raising.h"
#include "base/text/strings.h"

static const char *margin_at(pw_ir *ir, const char *text, size_t offset)
{
    const char *line = text + pw_line_start(text, offset);
    return pw_arena_strndup(&ir->arena, line, strspn(line, " \t"));
}

/* What the region's first deeper line adds to the margin. */
static const char *indentation_step(pw_ir *ir, const char *text, const pw_c_extent *extent,
                                    const char *margin)
{
    for (size_t at = extent->start; at < extent->end; at++) {
        const char *deeper = text[at] == '\n' ? margin_at(ir, text, at + 1) : "";
        if (strlen(deeper) > strlen(margin) && pw_starts_with(deeper, margin) &&
            strlen(deeper) <= strlen(margin) + 8)
            return deeper + strlen(margin);
    }
    return strchr(margin, '\t') ? "\t" : "    ";
}

/* The original text, two steps further in. Directives and continued lines are left as they are. */
static const char *indented_original(const pw_c_writer *writer, const pw_c_source *source,
                                     const pw_c_extent *extent)
{
    const char *text = source->text.bytes;
    pw_buffer out = {0};
    unsigned line = pw_c_line_to_keep(source, extent->start, extent->end);
    if (line)
        pw_buffer_printf(&out, "#line %u%s", line, writer->newline);
    if (text[extent->start] != '#')
        pw_buffer_printf(&out, "%s%s%s", writer->margin, writer->step, writer->step);
    for (size_t at = extent->start; at < extent->end; at++) {
        pw_buffer_add_char(&out, text[at]);
        bool is_continued =
            at >= 2 && (text[at - 1] == '\\' || (text[at - 1] == '\r' && text[at - 2] == '\\'));
        if (text[at] == '\n' && !is_continued && !strchr("#\r\n", text[at + 1]))
            pw_buffer_printf(&out, "%s%s", writer->step, writer->step);
    }
    const char *result = pw_ir_format(writer->ir, "%s", pw_buffer_text(&out));
    pw_buffer_free(&out);
    return result;
}

static void write_instance(pw_c_writer *writer, const pw_attempt *attempt, const char *flag)
{
    if (attempt->other_instance)
        write_instance(writer, attempt->other_instance, flag);
    const pw_program *const *versions = (const pw_program *const *)attempt->versions;
    writer->ir = versions[0]->ir;
    pw_c_line(writer, "if constexpr (%s) {", attempt->region.function->instance_test);
    writer->depth++;
    pw_c_write_declarations(writer, versions, attempt->version_count);
    pw_c_write_versions(writer, versions, attempt->version_count, flag);
    writer->depth--;
    pw_c_line(writer, "}");
}

static void write_choice(pw_c_writer *writer, const pw_attempt *attempt, const char *fallback)
{
    const pw_program *const *versions = (const pw_program *const *)attempt->versions;
    if (!attempt->region.function->instance_test) {
        pw_c_write_declarations(writer, versions, attempt->version_count);
        pw_c_write_guarded(writer, versions, attempt->version_count, fallback);
        return;
    }
    const char *flag = pw_ir_unused_name(writer->ir, "is_raised");
    pw_c_line(writer, "int %s = 0;", flag);
    write_instance(writer, attempt, flag);
    pw_c_line(writer, "if (!%s) {", flag);
    pw_buffer_printf(writer->out, "%s%s", fallback, writer->newline);
    pw_c_line(writer, "}");
}

/* The new code declares BLAS where it calls it, and compares reals exactly. A build that asks for
 * warnings of that may make them errors. Returns whether a `pop` must follow. */
static bool silence_warnings(pw_c_writer *writer, const pw_c_flags *flags)
{
    static const char *const provoked[] = {"nested-externs", "redundant-decls", "float-equal",
                                           NULL};
    bool is_pushed = false;
    PW_EACH (name, &flags->warnings) {
        if (!pw_matches_any(*name, provoked))
            continue;
        if (!is_pushed)
            pw_c_line(writer, "#pragma GCC diagnostic push");
        is_pushed = true;
        pw_c_line(writer, "#pragma GCC diagnostic ignored \"-W%s\"", *name);
    }
    return is_pushed;
}

static const char *comment_on(pw_attempt *attempt, const pw_nest *nest)
{
    pw_ir *ir = &attempt->ir;
    const pw_raise_backend *backend = attempt->raising->options.backend;
    const char *names = backend ? backend->summary : "";
    for (int at = 0; at < nest->operation_count; at++)
        names = pw_ir_join(ir, names, ", ", nest->operations[at].operation);
    return pw_ir_format(ir, "Raised to %s; %s.", names,
                        nest->reorders_sums ? "sums may be reordered"
                                            : "the results are the same to the bit");
}

static const char *write_replacement(pw_attempt *attempt, const pw_nest *nest, bool is_checked)
{
    pw_ir *ir = &attempt->ir;
    pw_c_source *source = &attempt->raising->source;
    const char *comment = comment_on(attempt, nest);
    if (source->fortran)
        return pw_write_fortran_replacement(attempt, comment, is_checked);
    const char *text = pw_buffer_text(&source->text);
    const pw_c_extent *extent = &attempt->extent;
    const char *margin = margin_at(ir, text, attempt->region.statements[0]->start);
    const char *first_end = strchr(text, '\n');
    pw_buffer out = {0};
    pw_c_writer writer = {ir,
                          &out,
                          margin,
                          indentation_step(ir, text, extent, margin),
                          first_end && first_end > text && first_end[-1] == '\r' ? "\r\n" : "\n",
                          1,
                          source->flags.is_c89,
                          source->flags.language == PW_SOURCE_CXX};
    const pw_raise_backend *backend = attempt->raising->options.backend;
    writer.write_named = backend ? backend->write_named : NULL;
    if (is_checked)
        writer.checked_against =
            pw_arena_strndup(&ir->arena, text + extent->start, extent->end - extent->start);
    pw_buffer_printf(&out, "%s{%s",
                     pw_line_start(text, extent->start) == extent->start ? margin : "",
                     writer.newline);
    pw_c_line(&writer, "/* %s */", comment);
    bool is_silenced = silence_warnings(&writer, &source->flags);
    write_choice(&writer, attempt, indented_original(&writer, source, extent));
    if (is_silenced)
        pw_c_line(&writer, "#pragma GCC diagnostic pop");
    pw_buffer_printf(&out, "%s}", margin);
    unsigned line = pw_c_line_to_keep(source, extent->end, SIZE_MAX);
    if (line)
        pw_buffer_printf(&out, "%s#line %u%s", writer.newline, line, writer.newline);
    const char *result = pw_ir_format(ir, "%s", pw_buffer_text(&out));
    pw_buffer_free(&out);
    return result;
}

void pw_write_replacements(pw_attempt *attempt, pw_nest *nest)
{
    nest->attempt = attempt;
    nest->replacement = write_replacement(attempt, nest, false);
    if (attempt->raising->options.writes_checks)
        nest->checked_replacement = write_replacement(attempt, nest, true);
}
