/* Moves the user's text to another indentation, with edits, and learns how that text is laid out.
 */
#include "act/compiler/transform/write/writer.h"
#include "base/text/strings.h"

enum {
    TAB_COLUMNS = 8
};

static const char *line_at(const char *text, size_t offset)
{
    while (offset > 0 && text[offset - 1] != '\n')
        offset--;
    return text + offset;
}

static const char *margin_of(pw_ir *ir, const char *line)
{
    return pw_arena_strndup(&ir->arena, line, strspn(line, " \t"));
}

/* Whether the line that ends here runs on into the next, which must then stay as it is. */
static bool is_continued(const char *start, const char *end)
{
    end -= end > start && end[-1] == '\r';
    return end > start && end[-1] == '\\';
}

pw_layout pw_layout_of(pw_ir *ir, const char *text, pw_text_range range)
{
    const char *first = line_at(text, range.start);
    const char *first_end = strchr(text, '\n');
    pw_layout layout = {margin_of(ir, first), NULL,
                        first_end && first_end > text && first_end[-1] == '\r' ? "\r\n" : "\n"};
    size_t length = strlen(layout.margin);
    layout.needs_block = first + length != text + range.start;
    for (const char *at = text + range.start; at < text + range.end; at++) {
        if (*at != '\n')
            continue;
        const char *deeper = margin_of(ir, at + 1);
        layout.brace_starts_line |= at[1 + strlen(deeper)] == '{';
        if (!layout.step && strlen(deeper) > length && pw_starts_with(deeper, layout.margin))
            layout.step = deeper + length;
    }
    if (!layout.step || strlen(layout.step) > 8)
        layout.step = strchr(layout.margin, '\t') ? "\t" : length % 4 ? "  " : "    ";
    return layout;
}

static void add_margin(pw_plan_writer *writer)
{
    pw_buffer_add_text(&writer->out, writer->layout.margin);
    for (int level = 0; level < writer->depth; level++)
        pw_buffer_add_text(&writer->out, writer->layout.step);
}

void pw_write_line(pw_plan_writer *writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = pw_vformat(format, arguments);
    va_end(arguments);
    add_margin(writer);
    for (const char *at = text; *at; at++) {
        pw_buffer_add_char(&writer->out, *at);
        if (*at == '\n' && !is_continued(text, at) && at[1] != '\n' && at[1] != '\r')
            add_margin(writer);
    }
    pw_buffer_add_text(&writer->out, writer->layout.newline);
    free(text);
}

/* The longest edit that starts here and ends within the range; or NULL. */
static const pw_text_edit *edit_at(const pw_plan_writer *writer, unsigned start, unsigned end)
{
    const pw_text_edit *found = NULL;
    PW_EACH (edit, &writer->edits)
        if (edit->range.start == start && edit->range.end <= end &&
            (!found || edit->range.end > found->range.end))
            found = edit;
    return found;
}

static int columns_of(const char *line)
{
    int columns = 0;
    for (; *line == ' ' || *line == '\t'; line++)
        columns += *line == ' ' ? 1 : TAB_COLUMNS - columns % TAB_COLUMNS;
    return columns;
}

/* Returns how many bytes to drop from a line's start. Some editors turn every eight spaces into a
 * tab, and spaces then stand for what is left of it. */
static size_t drop_margin(const char *line, const char *first, pw_buffer *out)
{
    size_t margin = strspn(first, " \t");
    if (!strncmp(line, first, margin))
        return margin;
    pw_buffer_printf(out, "%*s", PW_MAX(columns_of(line) - columns_of(first), 0), "");
    return strspn(line, " \t");
}

const char *pw_edited_text(pw_plan_writer *writer, pw_text_range range)
{
    const char *text = writer->plan->outline->text;
    const char *first = line_at(text, range.start);
    pw_buffer out = {0};
    for (unsigned at = range.start; at < range.end;) {
        const pw_text_edit *edit = edit_at(writer, at, range.end);
        if (edit) {
            pw_buffer_add_text(&out, edit->text);
            at = edit->range.end;
            continue;
        }
        pw_buffer_add_char(&out, text[at++]);
        if (text[at - 1] == '\n' && !is_continued(text, text + at - 1))
            at += (unsigned)drop_margin(text + at, first, &out);
    }
    const char *result = pw_ir_format(writer->ir, "%s", pw_buffer_text(&out));
    pw_buffer_free(&out);
    return result;
}
