/* Calls to CBLAS as Fortran. An operand is passed as its first element, which any array allows. */
#include "act/compiler/backends/fortran.h"
#include "base/text/strings.h"

static const char *argument_text(const pw_c_writer *writer, const pw_op *op,
                                 const pw_call_argument *argument)
{
    pw_ir *ir = writer->ir;
    if (argument->integer)
        return pw_fortran_wide(ir, argument->integer);
    if (argument->view)
        return pw_c_operand_text(ir, op, argument->view);
    if (!argument->scalar) {
        int value = pw_cblas_constant(argument->word);
        return value ? pw_ir_format(ir, "%d_4", value) : pw_ir_format(ir, "%s_8", argument->word);
    }
    const char *text = pw_ir_value_factor_text(ir, argument->scalar, true);
    int bytes = pw_types[argument->scalar->type].bytes;
    if (writer->doubts_kinds && argument->scalar->kind != PW_IR_CONSTANT)
        text = pw_ir_format(ir, "real(%s, kind(1.0_%d))", text, bytes);
    if (!pw_equal(argument->word, "beta") || !pw_beta_may_be_zero(op->named))
        return text;
    return pw_ir_format(ir, "merge(1.0_%d, %s, %s == 0)", bytes, text, text);
}

static void write_one_call(pw_c_writer *writer, const pw_op *op)
{
    pw_ir *ir = writer->ir;
    const pw_named *named = op->named;
    const char *list = "";
    bool is_scaled = !pw_ir_value_is(named->alpha, 1);
    for (int at = 0; at < op->call->argument_count; at++) {
        list = pw_ir_join(ir, list, ", ", argument_text(writer, op, &op->call->arguments[at]));
        is_scaled &= !pw_equal(op->call->arguments[at].word, "alpha");
    }
    if (!op->call->returns_sum) {
        pw_c_line(writer, "call %s(%s)", op->call->function, list);
        return;
    }
    const char *sum = pw_access_text(ir, &named->meaning->output, true);
    bool starts = !named->scaling && pw_ir_value_is(named->beta, 0);
    pw_c_line(writer, "%s = %s%s%s%s%s(%s)", sum, starts ? "" : sum, starts ? "" : " + ",
              is_scaled ? pw_ir_value_factor_text(ir, named->alpha, true) : "",
              is_scaled ? " * " : "", op->call->function, list);
}

void pw_fortran_write_call(pw_c_writer *writer, const pw_op *op)
{
    const pw_named *named = op->named;
    if (op->call->returns_sum && named->scaling) {
        pw_c_write_op(writer, named->scaling);
    } else if (pw_beta_may_be_zero(named)) {
        pw_c_line(writer, "! BLAS would overwrite a NaN that the loops keep.");
        pw_c_line(writer, "if (%s == 0) then",
                  pw_ir_value_factor_text(writer->ir, named->beta, true));
        writer->depth++;
        pw_c_write_op(writer, named->scaling);
        writer->depth--;
        pw_c_line(writer, "end if");
    }
    int opened = pw_c_open_loops(writer, op, false);
    write_one_call(writer, op);
    pw_c_close_loops(writer, op, opened, false);
}

enum {
    CONSTANTS,
    SIZES,
    SCALARS,
    INPUTS,
    OUTPUTS,
    GROUP_COUNT
};

static int group_of(const pw_op *op, const pw_call_argument *argument)
{
    if (argument->kind == PW_ARGUMENT_POINTER)
        return argument->view == op->named->operands ? OUTPUTS : INPUTS;
    if (argument->kind == PW_ARGUMENT_SCALAR)
        return SCALARS;
    return argument->kind == PW_ARGUMENT_WORD && pw_cblas_constant(argument->word) ? CONSTANTS
                                                                                   : SIZES;
}

/* It is pure, so that it may be called wherever the loops could stand. */
void pw_fortran_write_interface(pw_c_writer *writer, const pw_op *op)
{
    pw_ir *ir = writer->ir;
    const char *real =
        op->named->operands[0].tensor->type == PW_TYPE_FLOAT ? "real(c_float)" : "real(c_double)";
    const char *const types[GROUP_COUNT] = {"integer(c_int)", "integer(c_long)", real, real, real};
    const char *const uses[GROUP_COUNT] = {"value", "value", "value", "intent(in)",
                                           "intent(inout)"};
    const char *names[GROUP_COUNT] = {"", "", "", "", ""};
    const char *list = "";
    for (int at = 0; at < op->call->argument_count; at++) {
        int group = group_of(op, &op->call->arguments[at]);
        const char *name = pw_ir_format(ir, "x%d", at + 1);
        list = pw_ir_join(ir, list, ", ", name);
        names[group] = pw_ir_join(ir, names[group], ", ", name);
    }
    const char *kind = op->call->returns_sum ? "function" : "subroutine";
    pw_c_line(writer, "pure %s %s(%s) bind(c)", kind, op->call->function, list);
    writer->depth++;
    pw_c_line(writer, "use, intrinsic :: iso_c_binding");
    if (op->call->returns_sum)
        pw_c_line(writer, "%s :: %s", real, op->call->function);
    for (int group = 0; group < GROUP_COUNT; group++)
        if (*names[group])
            pw_c_line(writer, "%s, %s :: %s", types[group], uses[group], names[group]);
    /* The call is reached only if the kinds are right, but it must compile either way. */
    if (writer->doubts_kinds)
        pw_buffer_printf(writer->out, "!GCC$ ATTRIBUTES NO_ARG_CHECK :: %s%s%s%s", names[INPUTS],
                         *names[OUTPUTS] ? ", " : "", names[OUTPUTS], writer->newline);
    writer->depth--;
    pw_c_line(writer, "end %s", kind);
}
