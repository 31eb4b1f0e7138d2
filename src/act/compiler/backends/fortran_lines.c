/* Lines of Fortran in either source form, and the declarations that several writers need. */
#include "act/compiler/backends/fortran.h"
#include "base/text/strings.h"

enum {
    FIXED_WIDTH = 72,
    FREE_WIDTH = 100,
    CODE_COLUMN = 6,
    DEEPEST_INDENT = 30,
};

static const char *const intrinsics[] = {
    "size",          "lbound",  "ubound", "loc", "int",  "real", "min", "max", "mod", "merge",
    "is_contiguous", "present", "kind",   "abs", "sqrt", "exp",  "log", "sin", "cos", "tanh"};

/* At a blank outside as many brackets as can be, and best after a logical operator or a comma. */
static size_t find_break(const char *text, size_t room)
{
    size_t best = room;
    int best_rank = INT32_MIN;
    int depth = 0;
    for (size_t at = room / 4; at < room; at++) {
        depth += (text[at] == '(') - (text[at] == ')');
        int rank = (text[at - 1] == '.' ? 4 : text[at - 1] == ',') - 2 * depth;
        if (text[at] == ' ' && rank >= best_rank) {
            best = at;
            best_rank = rank;
        }
    }
    return best;
}

void pw_fortran_line(pw_c_writer *writer, const char *text)
{
    pw_buffer *out = writer->out;
    const char *newline = writer->newline ? writer->newline : "\n";
    bool is_fixed = writer->is_fixed_form;
    int least = is_fixed ? CODE_COLUMN : 0;
    int step = writer->step ? (int)strlen(writer->step) : 2;
    int indent =
        PW_MAX((int)strlen(writer->margin ? writer->margin : ""), least) + step * writer->depth;
    indent = PW_MIN(indent, DEEPEST_INDENT);
    pw_buffer_printf(out, "%*s", indent, "");
    indent += 4;
    size_t room = (size_t)((is_fixed ? FIXED_WIDTH : FREE_WIDTH - 3) - indent);
    while (*text != '!' && strlen(text) > room) {
        size_t length = find_break(text, room);
        bool is_at_blank = text[length] == ' ';
        pw_buffer_add(out, text, length);
        if (is_fixed)
            pw_buffer_printf(out, "%s     &%*s", newline, indent - CODE_COLUMN, "");
        else
            pw_buffer_printf(out, is_at_blank ? " &%s%*s" : "&%s%*s&", newline, indent, "");
        text += length + is_at_blank;
    }
    pw_buffer_printf(out, "%s%s", text, newline);
}

bool pw_fortran_needs_intrinsic(const char *name)
{
    for (size_t at = 0; at < PW_COUNT_OF(intrinsics); at++)
        if (pw_equal(name, intrinsics[at]))
            return true;
    return false;
}

void pw_fortran_write_intrinsics(pw_c_writer *writer, const char *code)
{
    const char *list = "";
    for (size_t at = 0; at < PW_COUNT_OF(intrinsics); at++)
        if (strstr(code, pw_ir_format(writer->ir, "%s(", intrinsics[at])))
            list = pw_ir_join(writer->ir, list, ", ", intrinsics[at]);
    if (*list)
        pw_c_line(writer, "intrinsic :: %s", list);
}

void pw_fortran_declare_hook(pw_c_writer *writer)
{
    static const char *const lines[] = {"interface",
                                        "pure subroutine perfwright_hook(what, x) bind(c)",
                                        "use, intrinsic :: iso_c_binding",
                                        "integer(c_int), value :: what",
                                        "real(c_double), intent(inout) :: x",
                                        "end subroutine",
                                        "end interface",
                                        "real(8) :: perfwright_value"};
    for (size_t at = 0; at < PW_COUNT_OF(lines); at++)
        pw_fortran_line(writer, lines[at]);
}

void pw_fortran_call_hook(pw_c_writer *writer, pw_hook hook, const char *value)
{
    pw_c_line(writer, "perfwright_value = %s", value);
    pw_c_line(writer, "call perfwright_hook(%d_4, perfwright_value)", hook);
}

void pw_fortran_visit(pw_c_writer *writer, const char *element, pw_output_visit kind,
                      bool is_ignored)
{
    bool takes = kind == PW_VISIT_RESTORE || (kind == PW_VISIT_COMPARE && is_ignored);
    pw_hook hook = kind == PW_VISIT_SAVE ? PW_HOOK_SAVE : PW_HOOK_COMPARE;
    pw_fortran_call_hook(writer, takes ? PW_HOOK_TAKE : hook, takes ? "0" : element);
    if (kind == PW_VISIT_RESTORE)
        pw_c_line(writer, "%s = perfwright_value", element);
}
