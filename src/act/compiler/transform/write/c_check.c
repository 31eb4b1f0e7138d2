/* Makes transformed C check itself, with the functions that pw_c_write_checked_ops describes. */
#include "act/compiler/transform/write/writer.h"

/* Each is given the element. What will be put back is kept as bits, which may not fit a double. */
#define BITS "union { double pw_bits; __typeof__(%1$s) pw_value; } pw_u = {0}; "
static const char SAVE_BITS[] =
    "{ " BITS "pw_u.pw_value = %1$s; perfwright_save(&perfwright_values, pw_u.pw_bits); }";
static const char RESTORE_BITS[] =
    "{ " BITS "pw_u.pw_bits = perfwright_take(&perfwright_values); %1$s = pw_u.pw_value; }";
static const char SAVE[] = "perfwright_save(&perfwright_values, %s);";
static const char COMPARE[] = "perfwright_compare(&perfwright_values, %s);";

/* A loop that only repeats the same writes is run once. */
static const char *within_loops(pw_plan_writer *writer, const pw_reference *write, const char *text)
{
    const pw_outline *outline = writer->plan->outline;
    for (const pw_counted_loop *loop = write->loop; loop; loop = loop->parent) {
        const pw_symbol *counter = loop->counter->symbol;
        bool matters = pw_element_varies(&write->written, counter);
        for (const pw_counted_loop *inner = write->loop; inner != loop; inner = inner->parent)
            matters |= inner->is_ragged || pw_poly_uses(inner->lower, counter) ||
                       pw_poly_uses(inner->upper, counter);
        text = pw_ir_format(writer->ir,
                            "{ long %1$s; for (%1$s = %2$s; %1$s < %3$s; %1$s++) { %4$s %5$s} }",
                            counter->name, pw_wide_text(outline, loop->lower),
                            pw_wide_text(outline, loop->upper), text, matters ? "" : "break; ");
    }
    return text;
}

static void visit_writes(pw_plan_writer *writer, const char *format)
{
    bool takes_numbers = format == SAVE || format == COMPARE;
    PW_EACH (each, &writer->plan->outline->references) {
        if (!(*each)->is_write || (*each)->home)
            continue;
        const char *element = pw_element_text(writer->plan->outline, &(*each)->written, -1);
        if (takes_numbers && (*each)->is_pointer)
            element = pw_ir_format(writer->ir, "(long)%s", element);
        pw_write_line(writer, "%s",
                      within_loops(writer, *each, pw_ir_format(writer->ir, format, element)));
    }
}

void pw_write_c_check(pw_plan_writer *writer, int stage)
{
    if (stage == 0) {
        visit_writes(writer, SAVE_BITS);
    } else if (stage == 1) {
        visit_writes(writer, SAVE);
        visit_writes(writer, RESTORE_BITS);
    } else {
        visit_writes(writer, COMPARE);
        pw_write_line(writer, "perfwright_conclude(&perfwright_values);");
    }
}
