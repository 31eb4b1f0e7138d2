/* The C back end: loops for generic operations, and CBLAS or cuBLAS for calls. */
#pragma once

#include "act/compiler/ir/program.h"

#define PW_BLAS_NAMESPACE "raised_blas"

/* Start one with `pw_c_writer writer = {ir, &out};`. */
typedef struct pw_c_writer {
    pw_ir *ir;
    pw_buffer *out;
    const char *margin;  /* before every line; NULL for none */
    const char *step;    /* of indentation; NULL for four spaces */
    const char *newline; /* NULL for "\n" */
    int depth;
    bool is_c89;        /* no declarations inside `for` */
    bool is_cxx;        /* CBLAS is declared at the top of the file */
    bool is_fixed_form; /* of Fortran, if that is the language of the IR */
    bool doubts_kinds;  /* Fortran must compile even if flags change the kinds of its reals */
    bool has_stdlib;    /* malloc and free are declared */
    const char *first_parameter; /* of each function, before its sizes; or NULL */
    /* Optional: writes an operation that is at the named level, for another target. Otherwise such
     * an operation is written as the loops that it stands for. */
    void (*write_named)(struct pw_c_writer *writer, const pw_op *op);
    const char *checked_against; /* optional: C to check a program by; see pw_c_write_checked_ops */
} pw_c_writer;

/* One indented line, broken after commas and logical operators if it is long. */
void pw_c_line(pw_c_writer *writer, const char *format, ...) PW_PRINTF(2);
/* Opens the loops and tests of an operation, and closes them again. Between the two goes one
 * statement, or any number if `braces`. */
int pw_c_open_loops(pw_c_writer *writer, const pw_op *op, bool braces);
void pw_c_close_loops(pw_c_writer *writer, const pw_op *op, int opened, bool braces);
/* An operation of any level. */
void pw_c_write_op(pw_c_writer *writer, const pw_op *op);
void pw_c_write_call(pw_c_writer *writer, const pw_op *op);

typedef enum pw_output_visit {
    PW_VISIT_SAVE,
    PW_VISIT_RESTORE,
    PW_VISIT_COMPARE,
} pw_output_visit;

/* Goes through the elements that the program writes; see below. */
void pw_c_visit_outputs(pw_c_writer *writer, const pw_program *program, pw_output_visit kind);

/* The program's operations, and then `checked_against` on the same data. The code goes through the
 * elements that the program writes, in one order, with functions that its user must define:
 * perfwright_save before the operations and again after them, perfwright_take to get the saved
 * values back, first to last, and perfwright_compare to take one and hold it against the right
 * value. It ends with perfwright_conclude. Each gets the address of `perfwright_values`. */
void pw_c_write_checked_ops(pw_c_writer *writer, const pw_program *program);

/* The value of a constant such as CblasTrans, or 0. */
int pw_cblas_constant(const char *name);
bool pw_beta_may_be_zero(const pw_named *named);
/* The element of a view that BLAS is given the address of. */
const char *pw_c_operand_text(pw_ir *ir, const pw_op *op, const pw_ir_view *view);

/* Declares the CBLAS functions and constants that the programs call, except those whose names the
 * IR's scope has. No header is included, as cblas.h defines `I` and trips over macros like `N`. */
void pw_c_write_declarations(pw_c_writer *writer, const pw_program *const *programs, int count);
/* C++ cannot declare a C function in a block. This appends a line for each that `prototypes` lacks,
 * to go in the namespace PW_BLAS_NAMESPACE. */
void pw_cxx_add_prototypes(pw_ir *ir, const pw_program *program, pw_buffer *prototypes);
/* The includes and helpers that cuBLAS calls need, for the top of a file. */
void pw_c_write_cublas_preamble(pw_c_writer *writer);
bool pw_program_uses_cublas(const pw_program *program);

/* Statements that run the first of the programs whose conditions hold and whose temporaries can be
 * had, and otherwise the C statement `fallback`, which must be indented one step. They start with
 * declarations, so they need a block of their own. */
void pw_c_write_guarded(pw_c_writer *writer, const pw_program *const *programs, int count,
                        const char *fallback);

/* The same with no fallback. The variable `flag` is left saying whether any of them ran. */
void pw_c_write_versions(pw_c_writer *writer, const pw_program *const *programs, int count,
                         const char *flag);

/* The function `int NAME(SIZES..., TENSORS...)`. Its sizes are those of pw_program_symbols, as
 * long, and must be identifiers. Its tensors are all but temporaries, in order: pointers, or values
 * for variables that it only reads. It returns 0, or -1 if a condition fails or memory runs out. */
void pw_c_write_function(pw_c_writer *writer, const pw_program *program);
