/* Reads an outline from the loops level of the IR, whichever front end made that. */
#pragma once

#include <setjmp.h>

#include "act/compiler/c/tree.h"
#include "act/compiler/transform/outline/outline.h"

/* What the reader must ask of the text, in the language's own terms. Each function gets `source`.
 */
typedef struct pw_text_reader {
    void *source;
    const char *text;
    bool wraps; /* signed overflow is defined */
    bool types_separate;
    /* Returns why the statement has no text of its own, or NULL. */
    const char *(*locate)(void *source, const pw_c_function *function, const pw_c_node *statement,
                          pw_text_range *range);
    /* The comments between an offset and the code before it, or an empty range at that code's end.
     */
    pw_text_range (*gap_before)(void *source, unsigned offset);
    /* From a declaration's type to its name; empty unless its initialiser follows an `=`. */
    pw_text_range (*declarator)(void *source, const pw_c_node *declaration);
    /* Optional: whether a loop's text can be used as a whole. */
    bool (*is_movable)(void *source, pw_text_range loop);
} pw_text_reader;

/* Fills a zeroed outline from a region of adjacent loops. Returns why it cannot, or NULL. Call
 * pw_outline_free either way. */
const char *pw_read_outline(pw_outline *outline, pw_ir *ir, const pw_c_region *region,
                            const pw_text_reader *text);

/* The rest serves the reader's own files. */

typedef struct pw_open_loop {
    const struct pw_open_loop *outer;
    const pw_c_node *node;
    const pw_c_variable *variable;
    pw_counted_loop *loop;
    const pw_c_node *binding; /* of a range-for whose variable is only a name for the element */
} pw_open_loop;

typedef struct pw_outline_reader {
    pw_ir *ir;
    pw_outline *outline;
    const pw_c_region *region;
    const pw_text_reader *text;
    jmp_buf escape;
    const char *reason;

    const pw_open_loop *open; /* the innermost */
    const pw_c_node *around;  /* the statement or the loop that is being read */
    pw_loop_statement *statement;
    int conditions;           /* above 0, what is being read may not be evaluated */
    int fixing;               /* above 0, what is read must not change */
    int steps_left;           /* temporaries that use each other can multiply the work */
    bool met_risk;            /* see pw_risky_text */
    int *assignments;         /* how often the region assigns each variable */
    bool *counts;             /* whether each variable is the counter of one of its loops */
    pw_reduction *reductions; /* for each node of the region: what it accumulates */
    pw_comments *last_comments;
} pw_outline_reader;

/* read_loops.c */
_Noreturn void pw_refuse_outline(pw_outline_reader *reader, const pw_c_node *node,
                                 const char *format, ...) PW_PRINTF(3);
const pw_counted_loop *pw_current_loop(const pw_outline_reader *reader);
/* NULL unless the variable counts an open loop. */
const pw_outline_integer *pw_open_counter(const pw_outline_reader *reader,
                                          const pw_c_variable *variable);

/* The open loop whose `binding` declares the variable; or NULL. */
const pw_open_loop *pw_open_range(const pw_outline_reader *reader, const pw_c_variable *variable);

/* read_headers.c */

typedef struct pw_loop_header {
    const pw_c_variable *variable;
    const pw_c_node *compared; /* the counter, in the test */
    const pw_c_node *first;
    const pw_c_node *limit;
    bool descending;
    bool includes_limit;
    bool declares_counter;
    const pw_c_node *preset; /* `s = 0` in `for (s = 0, i = 0; ...)`; or NULL */
} pw_loop_header;

/* The part of a loop's header that starts its counter. */
const pw_c_node *pw_counter_start(const pw_c_node *loop, const pw_c_node **preset);
/* Whether the loop counts a variable in steps of 1 that its body leaves alone. */
bool pw_match_header(const pw_c_function *function, const pw_c_node *loop, pw_loop_header *header);
/* Fills the loop's counter and bounds. */
void pw_read_header(pw_outline_reader *reader, const pw_loop_header *header, pw_counted_loop *loop);
/* Fills the rest of a range-for, once it is open. */
void pw_read_range(pw_outline_reader *reader, pw_open_loop *open);
/* Gathers the facts that the loops around the region give. */
void pw_read_surroundings(pw_outline_reader *reader);

/* read_integers.c */
bool pw_is_integer_node(const pw_c_node *node);
/* Whether no pointer can reach it. */
bool pw_is_register(const pw_c_variable *variable);
/* Finds or adds one: by `variable` or, if that is NULL, by its text. */
pw_outline_integer *pw_add_integer(pw_outline_reader *reader, const char *text, pw_type type,
                                   const pw_c_variable *variable, bool is_counter);
/* The value of an integer expression; NULL if it is no polynomial. */
const pw_poly *pw_read_index(pw_outline_reader *reader, const pw_c_node *node);
/* What was assigned to a temporary, if that certainly happened in this iteration; or NULL. */
const pw_c_node *pw_definition_of(pw_outline_reader *reader, const pw_c_node *use);
/* Notes text that will stand for a load or a quotient. Fails if it may never be evaluated. */
bool pw_take_risk(pw_outline_reader *reader, const char *text);

/* read_memory.c */
pw_storage *pw_storage_of_variable(pw_outline_reader *reader, const pw_c_variable *variable);
pw_element pw_read_element(pw_outline_reader *reader, const pw_c_node *lvalue);
/* The element that an expression of pointer or array type points to. */
pw_element pw_read_pointer(pw_outline_reader *reader, const pw_c_node *node);
pw_reference *pw_add_reference(pw_outline_reader *reader, const pw_c_node *node,
                               const pw_element *element, bool is_write);
/* Text for an element that stays the same throughout, which is then relied on; otherwise NULL. */
const char *pw_fix_element(pw_outline_reader *reader, const pw_c_node *lvalue);
bool pw_is_lvalue(const pw_c_node *node);

/* read_statements.c */
void pw_read_statement(pw_outline_reader *reader, const pw_c_node *node);
void pw_read_value(pw_outline_reader *reader, const pw_c_node *node);

/* read_text.c */
/* The text that is this expression and nothing more, or an empty range. */
pw_text_range pw_own_text(const pw_outline_reader *reader, const pw_c_node *node);
bool pw_same_expression(const pw_c_node *a, const pw_c_node *b);
/* Whether the expression uses the name for a constant or a member, or inside `sizeof`. */
bool pw_names_no_variable(const pw_outline_reader *reader, const pw_c_node *node, const char *name);
const char *pw_type_name_of(const pw_c_node *node);
/* Hands the comments before `start` to the piece before, and to `next`, which may be NULL. */
void pw_read_comments(pw_outline_reader *reader, unsigned start, pw_comments *next);

/* reductions.c: marks the accumulator, if the statement is a sum, a minimum or a maximum. */
void pw_mark_reduction(pw_outline_reader *reader, const pw_c_node *statement);
