/* Writes a plan as source text. The user's own statements and headers are reused, so a language
 * supplies only the few lines that go around them, as a pw_dialect. */
#pragma once

#include "act/compiler/transform/plan/plan.h"

typedef struct pw_plan_writer pw_plan_writer;

typedef enum pw_construct {
    PW_CONSTRUCT_LOOP,
    PW_CONSTRUCT_IF,
    PW_CONSTRUCT_BLOCK,
} pw_construct;

typedef struct pw_dialect {
    /* Formats for printf. */
    const char *comment;
    const char *directive;  /* of OpenMP */
    const char *assignment; /* target, value */
    const char *in_tile;  /* an element of an expansion: its name, the counter, the tile's start */
    const char *parallel; /* the directive that shares out a loop */
    const char *both;     /* between two tests */
    bool declares_apart;  /* at the start of a block of their own, and with no values */

    /* `head` is a loop's header, a condition, or NULL. Without `encloses`, the body is one plain
     * statement. `remark` is a comment for the end of the line, or "". */
    void (*begin)(pw_plan_writer *, pw_construct, const char *head, bool encloses,
                  const char *remark);
    void (*otherwise)(pw_plan_writer *);
    void (*end)(pw_plan_writer *, pw_construct, bool encloses);
    void (*declare)(pw_plan_writer *, const char *type, const char *name, const char *value,
                    bool is_constant);
    /* Begins a loop over tiles with its directive, and declares the tile's end and the plan's
     * expansions. */
    void (*begin_tiles)(pw_plan_writer *, const pw_piece *tiles);
    /* Tests. */
    const char *(*nonnegative)(pw_plan_writer *, const pw_poly *);
    const char *(*apart)(pw_plan_writer *, const pw_range_pair *);
    const char *(*is_number)(pw_plan_writer *, const char *value);
    /* Gives the writer's flag the value of the guard, whose tests of rows `tests` lacks. */
    void (*set_flag)(pw_plan_writer *, const char *tests);
    /* Optional: code that goes before the plan, between it and the original, and after that. */
    void (*check)(pw_plan_writer *, int stage);
} pw_dialect;

extern const pw_dialect pw_c_dialect;
extern const pw_dialect pw_fortran_dialect;

/* The habits of the text around the loops. */
typedef struct pw_layout {
    const char *margin;
    const char *step;
    const char *newline;
    bool brace_starts_line;
    bool is_fixed_form;
    bool needs_block; /* the loops are the whole body of something, or do not start their line */
    bool gets_block;  /* the caller puts that block around them */
} pw_layout;

typedef enum pw_plan_form {
    PW_FORM_PATCH,
    PW_FORM_PROBE,   /* without the original loops, for asking the compiler about the new ones */
    PW_FORM_CHECKED, /* runs both and compares them; see pw_c_write_checked_ops */
} pw_plan_form;

typedef struct pw_text_edit {
    pw_text_range range;
    const char *text;
} pw_text_edit;

struct pw_plan_writer {
    const pw_dialect *dialect;
    pw_layout layout;
    const pw_plan *plan;
    const pw_plan_guard *guard;
    const char *comment;
    const char *premise;       /* a test that the plan relies on, apart from its guard; or NULL */
    const char *instance_test; /* in a template: the plan holds only where this constant does */
    pw_plan_writer *other_instance; /* the same loops, in another instantiation */

    pw_ir *ir;
    pw_buffer out;
    int depth;
    PW_ARRAY(pw_text_edit) edits;
    const char *tile_start; /* the names of three variables */
    const char *tile_end;
    const char *flag;      /* whether the guard holds, where one condition cannot say; or NULL */
    const char *next_test; /* what comes between two long tests */
};

/* guarded.c: the text that replaces the outline's loops. Fill in the writer's first five fields. */
const char *pw_write_plan(pw_plan_writer *writer, pw_plan_form form);

/* write.c */
void pw_write_pieces(pw_plan_writer *writer, const pw_piece *list);

/* range_for.c */

/* A header with a counter, for a range-for whose own header cannot serve; otherwise NULL. */
const char *pw_counted_header(pw_plan_writer *writer, const pw_piece *loop);
/* Whether the pieces from `first` up to `end` name the variable of a range-for. */
bool pw_uses_range(const pw_outline *outline, const pw_counted_loop *range, const pw_piece *first,
                   const pw_piece *end);

/* text.c */
pw_layout pw_layout_of(pw_ir *ir, const char *text, pw_text_range range);
/* Further lines of the text are indented as the first. */
void pw_write_line(pw_plan_writer *writer, const char *format, ...) PW_PRINTF(2);
/* Source text with the writer's edits made, and without the margin of its first line. */
const char *pw_edited_text(pw_plan_writer *writer, pw_text_range range);

/* names.c: names the plan's new variables, and adds the edits that put them in. */
void pw_name_variables(pw_plan_writer *writer);

/* directives.c */
void pw_write_directive(pw_plan_writer *writer, const pw_piece *loop);

/* fortran_dialect.c: with the writer's edits made. */
const char *pw_concurrent_header(pw_plan_writer *writer, const pw_piece *piece);

/* c_dialect.c: goes on to the next branch of an `if`. `head` is the next `if`, or NULL. */
void pw_write_c_else(pw_plan_writer *writer, const char *head);

/* c_check.c */
void pw_write_c_check(pw_plan_writer *writer, int stage);
