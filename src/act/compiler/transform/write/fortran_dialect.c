/* The lines that a plan adds, in Fortran. They are put into the file's form afterwards. */
#include "act/compiler/backends/fortran.h"
#include "act/compiler/c/tree.h"
#include "act/compiler/transform/write/writer.h"

static void begin(pw_plan_writer *writer, pw_construct kind, const char *head, bool encloses,
                  const char *remark)
{
    (void)encloses;
    if (kind == PW_CONSTRUCT_BLOCK)
        pw_write_line(writer, "block");
    else
        pw_write_line(writer, kind == PW_CONSTRUCT_IF ? "if (%s) then%s" : "%s%s", head, remark);
    writer->depth++;
}

static void otherwise(pw_plan_writer *writer)
{
    writer->depth--;
    pw_write_line(writer, "else");
    writer->depth++;
}

static void end(pw_plan_writer *writer, pw_construct kind, bool encloses)
{
    static const char *const words[] = {
        [PW_CONSTRUCT_LOOP] = "do", [PW_CONSTRUCT_IF] = "if", [PW_CONSTRUCT_BLOCK] = "block"};
    (void)encloses;
    writer->depth--;
    pw_write_line(writer, "end %s", words[kind]);
}

static void declare(pw_plan_writer *writer, const char *type, const char *name, const char *value,
                    bool is_constant)
{
    (void)value;
    (void)is_constant;
    pw_write_line(writer, "%s :: %s", type, name);
}

static void begin_tiles(pw_plan_writer *writer, const pw_piece *tiles)
{
    pw_ir *ir = writer->ir;
    const char *start = writer->tile_start;
    const char *end = writer->tile_end;
    begin(writer, PW_CONSTRUCT_BLOCK, NULL, true, "");
    pw_write_line(writer, "%s :: %s, %s", tiles->loop->type_name, start, end);
    for (const pw_expansion *each = writer->plan->expansions; each; each = each->next)
        pw_write_line(writer, "%s :: %s(0:%d)", each->reference->type_name, each->name,
                      tiles->tile - 1);
    pw_write_directive(writer, tiles);
    begin(writer, PW_CONSTRUCT_LOOP,
          pw_ir_format(ir, "do %s = %s, %s, %d", start, pw_poly_text(ir, tiles->lower),
                       pw_poly_text(ir, pw_poly_plus(ir, tiles->upper, -1)), tiles->tile),
          true, "");
    pw_write_line(writer, "%s = %s", end, pw_poly_text(ir, tiles->upper));
    pw_write_line(writer, "if (%1$s - %2$s > %3$d) %1$s = %2$s + %3$d", end, start, tiles->tile);
}

/* It stays concurrent if its iterations are still independent, and no directive needs a plain DO.
 */
const char *pw_concurrent_header(pw_plan_writer *writer, const pw_piece *piece)
{
    const pw_counted_loop *loop = piece->loop;
    pw_carried carried = pw_find_carried(writer->plan, piece);
    bool stays = !carried.obstacle && !carried.reduces && !pw_has_directive(piece);
    const char *step = !loop->descending ? "" : stays ? ":-1" : ", -1";
    return pw_ir_format(writer->ir, stays ? "do concurrent (%s = %s:%s%s)" : "do %s = %s, %s%s",
                        loop->counter->symbol->name, pw_edited_text(writer, loop->first),
                        pw_edited_text(writer, loop->limit), step);
}

static bool was_tested(const pw_plan_guard *guard, const pw_range_pair *pair,
                       const pw_storage *storage)
{
    while (pair-- > guard->apart.items)
        if (pair->sides[0].storage == storage || pair->sides[1].storage == storage)
            return true;
    return false;
}

static const char *apart(pw_plan_writer *writer, const pw_range_pair *pair)
{
    pw_ir *ir = writer->ir;
    const pw_c_variable *sides[2];
    const char *text = "";
    for (int side = 0; side < 2; side++) {
        sides[side] = pair->sides[side].storage->variable;
        if (sides[side]->ascent && !was_tested(writer->guard, pair, pair->sides[side].storage))
            text = pw_ir_join(ir, text, writer->next_test, sides[side]->ascent);
    }
    const char *line_break =
        pw_ir_format(ir, writer->layout.is_fixed_form ? "%s&" : " &%s", writer->layout.newline);
    return pw_ir_join(ir, text, writer->next_test,
                      pw_ir_format(ir, "%s < %s .or.%s    %s < %s", sides[0]->addresses[1],
                                   sides[1]->addresses[0], line_break, sides[1]->addresses[1],
                                   sides[0]->addresses[0]));
}

static const char *nonnegative(pw_plan_writer *writer, const pw_poly *poly)
{
    return pw_wide_condition(writer->plan->outline, poly);
}

static const char *is_number(pw_plan_writer *writer, const char *value)
{
    return pw_ir_format(writer->ir, "%s == %s", value, value);
}

static void set_flag(pw_plan_writer *writer, const char *tests)
{
    if (writer->ir->name_is_taken(writer->ir->scope, "loc"))
        pw_write_line(writer, "intrinsic :: loc");
    declare(writer, "logical", writer->flag, NULL, false);
    pw_write_line(writer, "%s = %s", writer->flag, tests);
}

static void visit_element(pw_c_writer *out, const pw_element *element, pw_output_visit kind)
{
    pw_ir *ir = out->ir;
    const char *list = "";
    for (int at = element->rank; at-- > 0;) {
        const char *range = element->members[at];
        const char *subscript = range ? pw_ir_format(ir, "perfwright_at%d", at)
                                      : pw_poly_c(ir, element->subscripts[at]);
        if (range) {
            pw_c_line(out, "block");
            pw_c_line(out, "integer(8) :: %s", subscript);
            pw_c_line(out, "do %s = %s", subscript, range);
        }
        list = pw_ir_join(ir, list, ", ", subscript);
    }
    pw_fortran_visit(out, pw_ir_format(ir, *list ? "%s(%s)" : "%s%s", element->storage->text, list),
                     kind, false);
    for (int at = 0; at < element->rank; at++)
        if (element->members[at]) {
            pw_c_line(out, "end do");
            pw_c_line(out, "end block");
        }
}

/* A loop that only repeats the same writes is run once. */
static void visit_in_loops(pw_c_writer *out, const pw_reference *write, const pw_counted_loop *done,
                           pw_output_visit kind)
{
    pw_ir *ir = out->ir;
    const pw_counted_loop *loop = write->loop;
    if (loop == done) {
        visit_element(out, &write->written, kind);
        return;
    }
    while (loop->parent != done)
        loop = loop->parent;
    const pw_symbol *counter = loop->counter->symbol;
    bool matters = write->written.has_sections || pw_element_varies(&write->written, counter);
    for (const pw_counted_loop *inner = write->loop; inner != loop; inner = inner->parent)
        matters |= pw_poly_uses(inner->lower, counter) || pw_poly_uses(inner->upper, counter);
    pw_c_line(out, "do %s = %s, %s", counter->name, pw_poly_c(ir, loop->lower),
              pw_poly_c(ir, pw_poly_plus(ir, loop->upper, -1)));
    visit_in_loops(out, write, loop, kind);
    if (!matters)
        pw_c_line(out, "exit");
    pw_c_line(out, "end do");
}

static void visit_writes(pw_plan_writer *writer, pw_c_writer *out, pw_output_visit kind)
{
    PW_EACH (each, &writer->plan->outline->references)
        if ((*each)->is_write && !(*each)->home)
            visit_in_loops(out, *each, NULL, kind);
}

static void check(pw_plan_writer *writer, int stage)
{
    pw_c_writer out = {writer->ir, &writer->out, writer->layout.margin,
                       .newline = writer->layout.newline,
                       .is_fixed_form = writer->layout.is_fixed_form};
    pw_c_line(&out, "block");
    pw_fortran_declare_hook(&out);
    visit_writes(writer, &out, stage == 2 ? PW_VISIT_COMPARE : PW_VISIT_SAVE);
    if (stage == 1)
        visit_writes(writer, &out, PW_VISIT_RESTORE);
    if (stage == 2)
        pw_fortran_call_hook(&out, PW_HOOK_CONCLUDE, "0");
    pw_c_line(&out, "end block");
}

const pw_dialect pw_fortran_dialect = {
    .comment = "! %s",
    .directive = "!$omp %s",
    .assignment = "%s = %s",
    .in_tile = "%s(%s - %s)",
    .parallel = "parallel do",
    .both = " .and.",
    .declares_apart = true,
    .begin = begin,
    .otherwise = otherwise,
    .end = end,
    .declare = declare,
    .begin_tiles = begin_tiles,
    .nonnegative = nonnegative,
    .apart = apart,
    .is_number = is_number,
    .set_flag = set_flag,
    .check = check,
};
