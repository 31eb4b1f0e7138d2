/* Whole programs as Fortran: their declarations, their conditions, and the loops to fall back on.
 */
#include "act/compiler/backends/fortran.h"
#include "base/text/strings.h"

typedef struct block_writer {
    pw_c_writer *writer;
    const pw_fortran_block *block;
    const char *flag;
    const char *status;
    const char *integers; /* to declare, as a list */
} block_writer;

/* MERGE may evaluate both its values, and a comparison is no number. */
static bool is_arithmetic(const pw_ir_value *value)
{
    for (int at = 0; at < value->operand_count; at++)
        if (!is_arithmetic(value->operands[at]))
            return false;
    return value->kind != PW_IR_SELECT && value->kind < PW_IR_SHIFT_LEFT;
}

const char *pw_fortran_objection(const pw_program *program)
{
    for (const pw_op *op = program->ops; op; op = op->next) {
        const pw_named *named = op->named;
        if (named ? !is_arithmetic(named->alpha) || !is_arithmetic(named->beta)
                  : !is_arithmetic(op->value))
            return pw_ir_format(program->ir,
                                "line %d chooses between two values; give that a loop of its own",
                                op->line);
    }
    return NULL;
}

static void open_if(const block_writer *state, const char *format)
{
    pw_c_line(state->writer, "if (%s) then", pw_ir_format(state->writer->ir, format, state->flag));
    state->writer->depth++;
}

static void close_if(const block_writer *state)
{
    state->writer->depth--;
    pw_c_line(state->writer, "end if");
}

static bool lists(pw_ir *ir, const char *list, const char *name)
{
    return strstr(pw_ir_format(ir, " %s,", list), pw_ir_format(ir, " %s,", name)) != NULL;
}

static void add_integer(block_writer *state, const char *name)
{
    if (!lists(state->writer->ir, state->integers, name))
        state->integers = pw_ir_join(state->writer->ir, state->integers, ", ", name);
}

static bool is_plain_text(const char *text)
{
    for (const char *at = text; (at = strchr(at, '(')); at++)
        if (at - text < 3 || strncmp(at - 3, "int", 3) != 0)
            return false;
    return !strchr(text, '%');
}

/* Whether evaluating it is harmless even if the conditions before it fail. */
static bool is_harmless(const pw_poly *poly)
{
    for (const pw_monomial *term = poly->terms; term < poly->terms + poly->count; term++)
        for (int at = 0; at < term->degree; at++)
            if (!term->factors[at]->is_harmless && !is_plain_text(term->factors[at]->name))
                return false;
    return true;
}

/* Fortran may evaluate both sides of .and., so what needs protection gets a statement of its own.
 */
static void write_conditions(block_writer *state, const pw_program *program)
{
    pw_c_writer *writer = state->writer;
    const char *start = pw_ir_format(writer->ir, "%s = ", state->flag);
    const char *later = pw_ir_format(writer->ir, "if (%s) %s", state->flag, start);
    const char *list = "";
    for (const pw_ir_condition *test = program->conditions;; test = test->next) {
        if (test && test->scan)
            continue;
        const char *text = !test        ? NULL
                           : test->poly ? pw_poly_condition(writer->ir, test->poly, true)
                                        : test->text;
        if (!test || test->declares || (*list && !(test->poly && is_harmless(test->poly)))) {
            if (*list || start != later)
                pw_c_line(writer, "%s%s", start, *list ? list : ".true.");
            start = later;
            list = "";
        }
        if (!test)
            return;
        if (test->declares) {
            add_integer(state, test->declares);
            pw_c_line(writer, "%s = 0", test->declares);
            pw_c_line(writer, "if (%s) %s = %s", state->flag, test->declares, test->value);
        }
        list = pw_ir_join(writer->ir, list, " .and. ", text);
    }
}

static bool is_allocated(const pw_program *program, const pw_tensor *tensor)
{
    return tensor->role == PW_TENSOR_TEMPORARY && pw_program_writes(program, tensor);
}

static void write_late_checks(block_writer *state, const pw_program *program)
{
    pw_c_writer *writer = state->writer;
    pw_ir *ir = writer->ir;
    for (const pw_tensor *tensor = program->tensors; tensor; tensor = tensor->next) {
        if (!is_allocated(program, tensor))
            continue;
        const pw_poly *count = tensor->rank
                                   ? pw_poly_multiply(ir, tensor->extents[0], tensor->strides[0])
                                   : pw_poly_constant(ir, 1);
        add_integer(state, state->status);
        open_if(state, "%s");
        pw_c_line(writer, "allocate(%s(0:%s), stat=%s)", tensor->name,
                  pw_poly_c(ir, pw_poly_plus(ir, count, -1)), state->status);
        pw_c_line(writer, "%s = %s == 0", state->flag, state->status);
        close_if(state);
    }
    for (const pw_ir_condition *test = program->conditions; test; test = test->next) {
        if (!test->scan)
            continue;
        open_if(state, "%s");
        int opened = pw_c_open_loops(writer, test->scan, false);
        pw_c_line(writer, "%s = %s .and. %s", state->flag, state->flag, test->text);
        pw_c_close_loops(writer, test->scan, opened, false);
        close_if(state);
    }
}

static void write_version(block_writer *state, int position)
{
    pw_c_writer *writer = state->writer;
    const pw_program *program = state->block->programs[position];
    bool is_checked = state->block->is_checked;
    write_conditions(state, program);
    write_late_checks(state, program);
    open_if(state, "%s");
    if (is_checked)
        pw_c_visit_outputs(writer, program, PW_VISIT_SAVE);
    for (const pw_op *op = program->ops; op; op = op->next)
        pw_c_write_op(writer, op);
    if (is_checked) {
        pw_c_visit_outputs(writer, program, PW_VISIT_SAVE);
        pw_c_visit_outputs(writer, program, PW_VISIT_RESTORE);
        pw_c_line(writer, "perfwright_version = %d", position + 1);
    }
    for (const char *line = is_checked ? NULL : program->epilogue; line && *line;
         line += strcspn(line, "\n") + 1)
        pw_c_line(writer, "%.*s", (int)strcspn(line, "\n"), line);
    writer->depth--;
    pw_c_line(writer, is_checked || state->block->count > 1 ? "end if" : "else");
}

/* `format` takes an integer's name and then its position. */
static void for_each_integer(const block_writer *state, const char *format)
{
    for (int at = 0; at < state->block->integer_count; at++)
        pw_c_line(state->writer, format, state->block->integers[at], at + 1);
}

/* The original stands only once, since it may have labels. */
static void write_comparison(const block_writer *state)
{
    pw_c_writer *writer = state->writer;
    for_each_integer(state, "perfwright_first(%2$d) = %1$s");
    pw_buffer_printf(writer->out, "%s%s", state->block->original, writer->newline);
    for_each_integer(state, "perfwright_last(%2$d) = %1$s");
    for_each_integer(state, "%s = perfwright_first(%d)");
    for (int at = 0; at < state->block->count; at++) {
        pw_c_line(writer, "if (perfwright_version == %d) then", at + 1);
        pw_c_visit_outputs(writer, state->block->programs[at], PW_VISIT_COMPARE);
        pw_c_line(writer, "end if");
    }
    pw_fortran_call_hook(writer, PW_HOOK_CONCLUDE, "0");
    for_each_integer(state, "%s = perfwright_last(%d)");
}

static void write_statements(block_writer *state)
{
    const pw_fortran_block *block = state->block;
    if (block->is_checked)
        pw_c_line(state->writer, "perfwright_version = 0");
    for (int at = 0; at < block->count; at++) {
        if (at)
            open_if(state, ".not. %s");
        write_version(state, at);
        if (at)
            close_if(state);
    }
    if (block->is_checked)
        write_comparison(state);
}

static void add_counters(block_writer *state, const pw_op *op, const char *code)
{
    for (int at = 0; op && at < op->index_count; at++)
        if (strstr(code, pw_ir_format(state->writer->ir, "do %s =", op->indices[at].symbol->name)))
            add_integer(state, op->indices[at].symbol->name);
}

static void declare_own(block_writer *state, const pw_program *program, const char *code,
                        const char **done)
{
    pw_c_writer *writer = state->writer;
    for (const pw_ir_condition *test = program->conditions; test; test = test->next)
        add_counters(state, test->scan, code);
    for (const pw_op *op = program->ops; op; op = op->next) {
        add_counters(state, op, code);
        add_counters(state, op->named ? op->named->scaling : NULL, code);
        for (const pw_op *part = op->named ? op->named->meaning : NULL; part; part = part->next)
            add_counters(state, part, code);
        if (!op->call || lists(writer->ir, *done, op->call->function))
            continue;
        *done = pw_ir_join(writer->ir, *done, ", ", op->call->function);
        pw_c_line(writer, "interface");
        writer->depth++;
        pw_fortran_write_interface(writer, op);
        writer->depth--;
        pw_c_line(writer, "end interface");
    }
    for (const pw_tensor *tensor = program->tensors; tensor; tensor = tensor->next) {
        const pw_type_facts *type = &pw_types[tensor->type];
        const char *key = pw_ir_format(writer->ir, "%s %s", type->name, tensor->name);
        if (!is_allocated(program, tensor) || lists(writer->ir, *done, key))
            continue;
        *done = pw_ir_join(writer->ir, *done, ", ", key);
        pw_c_line(writer, "%s(%d), allocatable :: %s(:)", type->is_real ? "real" : "integer",
                  type->bytes, tensor->name);
    }
}

void pw_fortran_write_block(pw_c_writer *writer, const pw_fortran_block *block)
{
    pw_ir *ir = writer->ir;
    pw_buffer *out = writer->out;
    pw_buffer statements = {0};
    block_writer state = {writer, block, pw_ir_unused_name(ir, "is_raised"),
                          pw_ir_unused_name(ir, "allocation_status"), ""};
    writer->out = &statements;
    write_statements(&state);
    writer->out = out;
    const char *code = pw_buffer_text(&statements);
    const char *done = "";
    for (int at = 0; at < block->count; at++)
        declare_own(&state, block->programs[at], code, &done);
    if (block->is_checked) {
        pw_fortran_declare_hook(writer);
        pw_c_line(writer,
                  "integer(8) :: perfwright_version, perfwright_first(%1$d), perfwright_last(%1$d)",
                  block->integer_count);
    } else {
        pw_fortran_write_intrinsics(writer, code);
    }
    if (*state.integers)
        pw_c_line(writer, "integer(8) :: %s", state.integers);
    pw_c_line(writer, "logical :: %s", state.flag);
    pw_buffer_add_text(out, code);
    pw_buffer_free(&statements);
    if (block->is_checked)
        return;
    if (block->count > 1)
        pw_c_line(writer, "if (.not. %s) then", state.flag);
    pw_buffer_printf(out, "%s%s", block->original, writer->newline);
    pw_c_line(writer, "end if");
}
