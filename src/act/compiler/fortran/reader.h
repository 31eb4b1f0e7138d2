/* What the files share that read the expressions of gfortran's tree. They are written with the
 * operator first, as in `(+ p:s (* p:a(p:i , 1) __sqrt_r8[[((p:x))]]))`. */
#pragma once

#include <setjmp.h>

#include "act/compiler/fortran/fortran.h"

/* The loop that an assignment to an array section, or a sum over one, stands for. */
typedef struct pw_section_loop {
    pw_c_variable *counter;
    pw_c_node *extent; /* NULL until a section is met */
    pw_c_node *section;
} pw_section_loop;

typedef struct pw_tree_reader {
    pw_fortran_converter *converter;
    const char *at;
    jmp_buf escape;
    const char *problem;
    int depth;
    int steps;
    pw_section_loop *section; /* NULL where only scalars may stand */
    bool takes_sums;
    pw_c_node *before; /* a block of the sums that must be computed first; or NULL */
    /* A section that is assigned. Its loop is exact only if no other part of the array is read. */
    const pw_c_variable *target;
    pw_c_node *target_section;
    const char *target_text;
    size_t target_length;
} pw_tree_reader;

_Noreturn void pw_tree_refuse(pw_tree_reader *reader, const char *format, ...) PW_PRINTF(2);
bool pw_tree_accept(pw_tree_reader *reader, const char *text);
void pw_tree_expect(pw_tree_reader *reader, const char *text);
const char *pw_tree_name(pw_tree_reader *reader);
pw_c_node *pw_tree_expression(pw_tree_reader *reader);
/* Constants take the type of the other operand, since the tree prints a real zero as `0`. */
pw_c_node *pw_tree_binary(pw_tree_reader *reader, const char *sign, pw_c_node *left,
                          pw_c_node *right);
pw_c_node *pw_tree_cast(pw_tree_reader *reader, pw_type type, pw_c_node *operand);
const char *pw_tree_spelling(pw_tree_reader *reader, const pw_c_node *node);

/* references.c: these take what follows the name of a scope and its colon. */
const pw_fortran_symbol *pw_tree_symbol(pw_tree_reader *reader, const char *owner);
pw_c_node *pw_tree_reference(pw_tree_reader *reader, const char *owner);
/* `size`, `lbound` or `ubound`. A dimension of 0 means the whole array. */
pw_c_node *pw_tree_inquiry(pw_tree_reader *reader, const char *function,
                           const pw_fortran_symbol *array, int dimension, pw_type type);
pw_c_node *pw_close_section_loop(pw_tree_reader *reader, const pw_section_loop *loop,
                                 pw_c_node *body);

/* intrinsics.c: takes what follows the name and `[[(`. */
pw_c_node *pw_tree_intrinsic(pw_tree_reader *reader, const char *name);
