/* What owns the IR. Everything made through a pw_ir lives until pw_ir_free, and is never freed by
 * itself. A zeroed pw_ir is empty and ready. */
#pragma once

#include <stdint.h>

#include "base/containers/arena.h"

/* A name for an integer: a loop index, or a size that does not change while the program runs. */
typedef struct pw_symbol {
    int id;           /* symbols are equal only if they are the same object */
    const char *name; /* a C expression, in brackets if a product would need them */
    bool is_index;
    bool is_int;      /* its C type is int or narrower, where the default is long */
    bool is_harmless; /* it may be evaluated before any condition, though it calls a function */
    bool has_hint;
    int64_t hint; /* its likely value: good for choosing what is fastest, never for correctness */
    /* If set, it is no size of its own but this quotient, of which neither part is negative. */
    const struct pw_poly *dividend;
    int64_t divisor;
} pw_symbol;

typedef struct pw_ir {
    pw_arena arena;
    int symbol_count;
    bool is_fortran; /* so "C" in this IR's texts and printers means Fortran */
    bool overflowed; /* a polynomial or a value grew too large, so results since are void */
    /* Optional: says which names the surrounding code uses, so that new names avoid them. */
    bool (*name_is_taken)(void *scope, const char *name);
    void *scope;
} pw_ir;

#define PW_IR_NEW(ir, type) PW_ARENA_NEW(&(ir)->arena, type, 1)
#define pw_ir_format(ir, ...) pw_arena_format(&(ir)->arena, __VA_ARGS__)

pw_symbol *pw_symbol_create(pw_ir *ir, const char *name, bool is_index);
/* `name`, with underscores added until the surrounding code does not use it. */
const char *pw_ir_unused_name(pw_ir *ir, const char *name);
/* `list` and `item` with `separator` between them, or `item` alone if `list` is empty. */
const char *pw_ir_join(pw_ir *ir, const char *list, const char *separator, const char *item);
/* An operand converted to a 64-bit integer, and the operator `!=`, in the IR's language. */
const char *pw_ir_widened(pw_ir *ir, const char *operand);
const char *pw_ir_unequal(const pw_ir *ir);
const char *pw_ir_both(const pw_ir *ir);
/* The x of a pointer's text that is `(&x)` as a whole; otherwise NULL. */
const char *pw_addressed_object(pw_ir *ir, const char *pointer);
void pw_ir_free(pw_ir *ir);
