/* Writes a plan under its tests, with the original loops for when they fail. */
#include "act/compiler/transform/write/writer.h"
#include "base/text/strings.h"

/* Short tests share a line. NULL if there are none. */
static const char *guard_text(pw_plan_writer *writer)
{
    pw_ir *ir = writer->ir;
    const pw_dialect *dialect = writer->dialect;
    const char *newline = writer->layout.newline;
    bool goes_in_steps = writer->flag && ir->is_fortran;
    writer->next_test = goes_in_steps
                            ? pw_ir_format(ir, "%1$sif (%2$s) %2$s = ", newline, writer->flag)
                            : pw_ir_format(ir, "%s%s    ", dialect->both, newline);
    const char *space = goes_in_steps && writer->plan->outline->risks.count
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
        pw_write_pieces(writer, writer->plan->outline->pieces);
}

static void write_checked(pw_plan_writer *writer)
{
    const pw_dialect *dialect = writer->dialect;
    dialect->check(writer, 0);
    dialect->begin(writer, PW_CONSTRUCT_BLOCK, NULL, true, "");
    pw_write_pieces(writer, writer->plan->pieces);
    dialect->end(writer, PW_CONSTRUCT_BLOCK, true);
    dialect->check(writer, 1);
    write_original(writer);
    dialect->check(writer, 2);
}

/* Without `falls_back`, the caller sees to the original loops. */
static void write_guarded(pw_plan_writer *writer, pw_plan_form form, bool falls_back)
{
    const pw_dialect *dialect = writer->dialect;
    const char *guard = guard_text(writer);
    pw_write_line(writer, dialect->comment, writer->comment);
    pw_text_range preset = writer->plan->outline->pieces->loop->preset;
    if (preset.end)
        pw_write_line(writer, "%s;", pw_outline_text(writer->plan->outline, preset));
    bool opens_block = writer->flag && !writer->layout.needs_block;
    if (opens_block)
        dialect->begin(writer, PW_CONSTRUCT_BLOCK, NULL, true, "");
    if (writer->flag) {
        dialect->set_flag(writer, guard);
        guard = pw_has_tests(writer->guard) ? writer->flag : NULL;
    }
    if (guard)
        dialect->begin(writer, PW_CONSTRUCT_IF, guard, true, "");
    if (form == PW_FORM_CHECKED)
        write_checked(writer);
    else
        pw_write_pieces(writer, writer->plan->pieces);
    if (guard && falls_back) {
        dialect->otherwise(writer);
        write_original(writer);
    }
    if (guard)
        dialect->end(writer, PW_CONSTRUCT_IF, true);
    if (opens_block)
        dialect->end(writer, PW_CONSTRUCT_BLOCK, true);
}

static void start_text(pw_plan_writer *writer)
{
    writer->ir = writer->plan->outline->ir;
    pw_name_variables(writer);
}

/* Without the margin before it and the line end after it, which the source keeps. */
static const char *finish_text(pw_plan_writer *writer)
{
    size_t margin = strlen(writer->layout.margin);
    const char *text = pw_arena_strndup(&writer->ir->arena, writer->out.bytes + margin,
                                        writer->out.size - margin - strlen(writer->layout.newline));
    pw_buffer_free(&writer->out);
    pw_array_free(&writer->edits);
    return text;
}

typedef struct branch {
    const char *test;
    const char *text;
} branch;

typedef PW_ARRAY(branch) branch_list;

/* Instantiations that get the same text share it. */
static void add_branch(branch_list *branches, const pw_plan_writer *instance, const char *flag,
                       pw_plan_form form)
{
    pw_plan_writer own = *instance;
    own.layout.margin = "";
    own.layout.needs_block = true;
    own.flag = flag;
    start_text(&own);
    write_guarded(&own, form, false);
    const char *text = finish_text(&own);
    bool is_compound = instance->other_instance || branches->count;
    const char *test = pw_ir_format(
        own.ir, is_compound && strstr(own.instance_test, "&&") ? "(%s)" : "%s", own.instance_test);
    PW_EACH (each, branches) {
        if (pw_equal(each->text, text)) {
            each->test = pw_ir_join(own.ir, each->test, " || ", test);
            return;
        }
    }
    pw_array_push(branches, (branch){test, text});
}

static void write_branches(pw_plan_writer *writer, const branch_list *branches, pw_plan_form form)
{
    const pw_dialect *dialect = writer->dialect;
    if (writer->flag)
        pw_write_line(writer, "int %s = 0;", writer->flag);
    PW_EACH (each, branches) {
        const char *head = pw_ir_format(writer->ir, "if constexpr (%s)", each->test);
        if (each == branches->items)
            dialect->begin(writer, PW_CONSTRUCT_LOOP, head, true, "");
        else
            pw_write_c_else(writer, head);
        pw_write_line(writer, "%s", each->text);
    }
    if (writer->flag) {
        dialect->end(writer, PW_CONSTRUCT_IF, true);
        dialect->begin(writer, PW_CONSTRUCT_IF, pw_ir_format(writer->ir, "!%s", writer->flag), true,
                       "");
    } else {
        dialect->otherwise(writer);
    }
    if (form != PW_FORM_PROBE)
        write_original(writer);
    dialect->end(writer, PW_CONSTRUCT_IF, true);
}

/* Fortran may evaluate both sides of `.and.`, so tests that protect later ones are made one at a
 * time. In a template, a flag lets every failure lead to one copy of the original loops. */
static bool needs_flag(const pw_plan_writer *writer)
{
    const pw_outline *outline = writer->plan->outline;
    if (outline->ir->is_fortran)
        return writer->guard->apart.count ||
               (outline->risks.count && writer->guard->conditions.count > 1);
    bool needs = pw_tests_rows(writer->guard);
    for (; writer && writer->instance_test; writer = writer->other_instance)
        needs |= pw_has_tests(writer->guard);
    return needs;
}

const char *pw_write_plan(pw_plan_writer *writer, pw_plan_form form)
{
    if (needs_flag(writer))
        writer->flag = pw_ir_unused_name(writer->plan->outline->ir, "is_safe");
    branch_list branches = {0};
    if (writer->instance_test)
        for (const pw_plan_writer *each = writer; each; each = each->other_instance)
            add_branch(&branches, each, writer->flag, form);
    bool opens_block = (writer->layout.needs_block || (writer->flag && branches.count)) &&
                       !writer->layout.gets_block;
    start_text(writer);
    if (opens_block)
        writer->dialect->begin(writer, PW_CONSTRUCT_BLOCK, NULL, true, "");
    if (branches.count)
        write_branches(writer, &branches, form);
    else
        write_guarded(writer, form, form != PW_FORM_PROBE);
    if (opens_block)
        writer->dialect->end(writer, PW_CONSTRUCT_BLOCK, true);
    pw_array_free(&branches);
    return finish_text(writer);
}
