/* The lines that a plan adds, in C and C++. */
#include <string.h>

#include "act/compiler/transform/write/writer.h"

static void open_brace(pw_plan_writer *writer, const char *head, const char *remark)
{
    if (writer->layout.brace_starts_line) {
        pw_write_line(writer, "%s%s", head, remark);
        pw_write_line(writer, "{");
    } else {
        pw_write_line(writer, "%s {%s", head, remark);
    }
}

static void begin(pw_plan_writer *writer, pw_construct kind, const char *head, bool encloses,
                  const char *remark)
{
    if (kind == PW_CONSTRUCT_BLOCK)
        pw_write_line(writer, "{");
    else if (kind == PW_CONSTRUCT_IF)
        open_brace(writer, pw_ir_format(writer->ir, "if (%s)", head), remark);
    else if (encloses)
        open_brace(writer, head, remark);
    else
        pw_write_line(writer, "%s%s", head, remark);
    writer->depth++;
}

void pw_write_c_else(pw_plan_writer *writer, const char *head)
{
    writer->depth--;
    if (writer->layout.brace_starts_line)
        pw_write_line(writer, "}");
    const char *start = writer->layout.brace_starts_line ? "else" : "} else";
    open_brace(writer, head ? pw_ir_join(writer->ir, start, " ", head) : start, "");
    writer->depth++;
}

static void otherwise(pw_plan_writer *writer)
{
    pw_write_c_else(writer, NULL);
}

static void end(pw_plan_writer *writer, pw_construct kind, bool encloses)
{
    (void)kind;
    writer->depth--;
    if (encloses)
        pw_write_line(writer, "}");
}

static void declare(pw_plan_writer *writer, const char *type, const char *name, const char *value,
                    bool is_constant)
{
    pw_write_line(writer, "%s%s %s = %s;", is_constant ? "const " : "", type, name, value);
}

/* Tiles are counted in a type that the last step cannot overflow. */
static void begin_tiles(pw_plan_writer *writer, const pw_piece *tiles)
{
    pw_ir *ir = writer->ir;
    const pw_outline *outline = writer->plan->outline;
    const char *start = writer->tile_start;
    const char *upper = pw_wide_text(outline, tiles->upper);
    pw_write_directive(writer, tiles);
    begin(writer, PW_CONSTRUCT_LOOP,
          pw_ir_format(ir, "for (long %s = %s; %s < %s; %s += %d)", start,
                       pw_wide_text(outline, tiles->lower), start, upper, start, tiles->tile),
          true, "");
    const char *type = tiles->loop->type_name;
    const char *full = pw_ir_format(ir, "%s + %d", start, tiles->tile);
    declare(writer, type, writer->tile_end,
            pw_ir_format(ir, "(%s)(%s < %s ? %s : %s)", type, full, upper, full, upper), true);
    for (const pw_expansion *each = writer->plan->expansions; each; each = each->next)
        pw_write_line(writer, "%s %s[%d];", each->reference->type_name, each->name, tiles->tile);
    bool keeps_original = pw_has_tests(writer->guard);
    for (const pw_expansion *each = writer->plan->expansions; each; each = each->next)
        if (!each->is_declared_inside && !keeps_original)
            pw_write_line(writer, "(void)%s;", each->reference->element.storage->text);
}

static const char *nonnegative(pw_plan_writer *writer, const pw_poly *poly)
{
    return pw_wide_condition(writer->plan->outline, poly);
}

/* As an integer, since pointers into different objects may not be compared. */
static const char *address(pw_plan_writer *writer, const pw_storage_range *range, const char *row,
                           bool is_end)
{
    const char *base = range->storage->text;
    const pw_poly *offset = is_end ? range->end : range->first;
    if (range->first_row)
        base = pw_row_text(writer->ir, base, row);
    if (range->storage->owns_rows)
        return is_end ? pw_ir_format(writer->ir, "(unsigned long)(%s + %.*scapacity())", base,
                                     (int)(strlen(base) - strlen("data()")), base)
                      : pw_ir_format(writer->ir, "(unsigned long)%s", base);
    if (!offset)
        return pw_ir_format(writer->ir, is_end ? "(unsigned long)(&%s + 1)" : "(unsigned long)&%s",
                            base);
    if (pw_poly_is(offset, 0))
        return pw_ir_format(writer->ir, "(unsigned long)%s", base);
    const char *text = pw_wide_text(writer->plan->outline, offset);
    return pw_ir_format(writer->ir,
                        offset->count > 1 || *text == '-' ? "(unsigned long)(%s + (%s))"
                                                          : "(unsigned long)(%s + %s)",
                        base, text);
}

/* The test that one side of a pair ends before the other starts. */
static const char *ends_before(pw_plan_writer *writer, const pw_range_pair *pair, int side,
                               const char *const rows[2])
{
    return pw_ir_format(writer->ir, "%s <= %s",
                        address(writer, &pair->sides[side], rows[side], true),
                        address(writer, &pair->sides[!side], rows[!side], false));
}

static const char *apart(pw_plan_writer *writer, const pw_range_pair *pair)
{
    static const char *const no_rows[2];
    const pw_plan_guard *guard = writer->guard;
    bool is_alone = guard->apart.count == 1 && !guard->conditions.count && !guard->numbers.count;
    return pw_ir_format(writer->ir, is_alone ? "%s ||%s    %s" : "(%s ||%s     %s)",
                        ends_before(writer, pair, 0, no_rows), writer->layout.newline,
                        ends_before(writer, pair, 1, no_rows));
}

static void test_each_row(pw_plan_writer *writer, const char *row, const pw_poly *first,
                          const pw_poly *end, const char *test)
{
    const pw_outline *outline = writer->plan->outline;
    begin(writer, PW_CONSTRUCT_LOOP,
          pw_ir_format(writer->ir, "for (long %1$s = %2$s; %3$s && %1$s < %4$s; %1$s++)", row,
                       pw_wide_text(outline, first), writer->flag, pw_wide_text(outline, end)),
          false, "");
    pw_write_line(writer, "%s = %s;", writer->flag, test);
    writer->depth--;
}

/* Both tables ascend, so they are walked side by side, as in a merge. */
static void test_two_tables(pw_plan_writer *writer, const pw_range_pair *pair,
                            const char *const rows[2])
{
    const pw_outline *outline = writer->plan->outline;
    const pw_storage_range *sides = pair->sides;
    begin(writer, PW_CONSTRUCT_LOOP,
          pw_ir_format(writer->ir,
                       "for (long %1$s = %2$s, %3$s = %4$s; %5$s && %1$s < %6$s && %3$s < %7$s;)",
                       rows[0], pw_wide_text(outline, sides[0].first_row), rows[1],
                       pw_wide_text(outline, sides[1].first_row), writer->flag,
                       pw_wide_text(outline, sides[0].end_row),
                       pw_wide_text(outline, sides[1].end_row)),
          true, "");
    pw_write_line(writer, "if (%s) %s++;", ends_before(writer, pair, 0, rows), rows[0]);
    pw_write_line(writer, "else if (%s) %s++;", ends_before(writer, pair, 1, rows), rows[1]);
    pw_write_line(writer, "else %s = 0;", writer->flag);
    end(writer, PW_CONSTRUCT_LOOP, true);
}

static void set_flag(pw_plan_writer *writer, const char *tests)
{
    pw_ir *ir = writer->ir;
    pw_write_line(writer, "%s%s = %s;", writer->instance_test ? "" : "int ", writer->flag,
                  tests ? tests : "1");
    const char *row = pw_ir_unused_name(ir, "row");
    const char *const neighbours[] = {pw_ir_format(ir, "%s - 1", row), row};
    const char *const rows[] = {row, pw_ir_unused_name(ir, "other_row")};
    PW_EACH (range, &writer->guard->ascending)
        test_each_row(writer, row, pw_poly_plus(ir, range->first_row, 1), range->end_row,
                      ends_before(writer, &(pw_range_pair){{*range, *range}}, 0, neighbours));
    PW_EACH (pair, &writer->guard->rows_apart) {
        if (pair->sides[1].first_row)
            test_two_tables(writer, pair, rows);
        else
            test_each_row(writer, row, pair->sides->first_row, pair->sides->end_row,
                          pw_ir_format(ir, "%s ||%s    %s", ends_before(writer, pair, 0, rows),
                                       writer->layout.newline, ends_before(writer, pair, 1, rows)));
    }
}

static const char *is_number(pw_plan_writer *writer, const char *value)
{
    return pw_ir_format(writer->ir, "!__builtin_isnan(%s)", value);
}

const pw_dialect pw_c_dialect = {
    .comment = "/* %s */",
    .directive = "#pragma omp %s",
    .assignment = "%s = %s;",
    .in_tile = "%s[%s - %s]",
    .parallel = "parallel for",
    .both = " &&",
    .begin = begin,
    .otherwise = otherwise,
    .end = end,
    .declare = declare,
    .begin_tiles = begin_tiles,
    .nonnegative = nonnegative,
    .apart = apart,
    .is_number = is_number,
    .set_flag = set_flag,
    .check = pw_write_c_check,
};
