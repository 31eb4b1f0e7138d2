/* An outline describes loops in no particular language: counted loops, statements that are kept as
 * the user's own text, and the elements that each statement reads and writes. Transformations need
 * nothing else. An outline is read from the loops level of the IR; see reader.h. */
#pragma once

#include "act/compiler/affine/solver.h"

enum {
    PW_DEEPEST_OUTLINE = 8,
    PW_MOST_SUBSCRIPTS = 8,
};

/* Bytes of the source file. A span is empty if what it describes has no text of its own. */
typedef struct pw_text_range {
    unsigned start;
    unsigned end;
} pw_text_range;

/* A counter, or an integer that the loops do not change. */
typedef struct pw_outline_integer {
    struct pw_outline_integer *next;
    const pw_symbol *symbol;
    const pw_symbol *twin; /* of a counter: its value in a second iteration */
    pw_type type;
    const void *variable; /* the front end's, if it is one */
    double middle;        /* of a counter's range, if `has_middle` */
    bool has_middle;
} pw_outline_integer;

/* The comments above a loop or a statement, and those at the end of its line. */
typedef struct pw_comments {
    pw_text_range above;
    pw_text_range beside;
} pw_comments;

/* Its counter goes in steps of 1, and nobody reads it afterwards. Loops that lie side by side share
 * a counter if theirs have the same name and type. */
typedef struct pw_counted_loop {
    const struct pw_counted_loop *parent;
    const pw_outline_integer *counter;
    const char *type_name;
    const pw_poly *lower;
    const pw_poly *upper; /* one past the greatest value */
    bool descending;
    bool includes_limit;   /* the counter takes the value that `limit` names */
    bool declares_counter; /* in its header */
    bool converts_counter; /* its test, which OpenMP would do in the counter's own type */
    bool skips;            /* its body can end an iteration early, so it must stay in one piece */
    bool is_concurrent;    /* a DO CONCURRENT, whose header is written anew if it moves */
    bool shares_header;    /* with the loop around it */
    bool has_braces;
    bool has_risky_bounds; /* evaluating them sooner than the source does could crash */
    bool is_ragged;        /* its limit changes with the loops around; `upper` is the greatest */
    bool stays_inside;     /* its header names something that those loops change */
    /* Of a range-for, for writing it with a counter: its limit, and its variable's declaration.
     * That is a statement only if the variable is assigned, and otherwise an element's name. */
    const char *count;
    const char *binding;
    bool assigns_variable;
    pw_text_range whole;
    pw_text_range header;
    pw_text_range first; /* these two lie in the header */
    pw_text_range limit;
    pw_text_range preset; /* in it too: `s = 0`, which is written as a statement before the loop */
    pw_text_range preset_with_comma;
    pw_comments comments;
} pw_counted_loop;

/* A statement with no loop in it. An `if` with its branches is one. */
typedef struct pw_loop_statement {
    int number; /* from 0, in the order of the source */
    const pw_counted_loop *loop;
    pw_text_range text; /* empty for the variable of a range-for */
    pw_comments comments;
    int operations;
    int divisions;
    int roots;
    bool is_preset;      /* so its text lacks the semicolon */
    bool is_scalar_only; /* vector units cannot do it */
} pw_loop_statement;

/* A variable, or the memory that a pointer leads to. */
typedef struct pw_storage {
    struct pw_storage *next;
    const char *text;     /* an expression that is valid just before the loops */
    const void *variable; /* the front end's, if it is one or is reached through one */
    bool is_pointee;
    const void *object;             /* the declared object that it lies in, if that is known */
    const struct pw_storage *owner; /* the structure of which it is a member */
    bool is_alias;                  /* a Fortran pointer or the like, which may name any target */
    bool is_target;
    bool is_register;  /* a variable that no pointer reaches */
    bool is_index;     /* a register that subscripts are computed from */
    bool is_parameter; /* reached through a parameter that never changes */
    bool is_exclusive; /* and by no other way, as with `restrict` */
    bool is_computed;  /* a call gives it, and no element can be what it reads */
    bool is_unknown;   /* it is only read, and may be anywhere */
    /* A table is all the rows behind some pointers. Its `text` has PW_ANY_ROW in it, and its first
     * subscript picks the row. */
    bool is_table;
    const struct pw_storage *holder; /* its elements hold those pointers, one each; or NULL */
    bool owns_rows;                  /* they are vectors, so no two overlap */
    const char *table;               /* of one fixed row: the text that its table would have */
    const pw_poly *row;
} pw_storage;

typedef enum pw_reduction {
    PW_NO_REDUCTION,
    PW_REDUCE_SUM,
    PW_REDUCE_MINIMUM,
    PW_REDUCE_MAXIMUM,
} pw_reduction;

/* An element of some storage. Subscripts go from the slowest to the fastest. */
typedef struct pw_element {
    pw_storage *storage;
    int rank;
    const pw_poly *subscripts[PW_MOST_SUBSCRIPTS]; /* NULL where it is not known */
    const char *members[PW_MOST_SUBSCRIPTS];       /* where a member's name takes its place */
    bool has_sections;  /* its members are Fortran's `first, last, step`, and may overlap */
    int64_t row_length; /* declared for the last subscript; 0 or less if it is not known */
} pw_element;

typedef struct pw_reference {
    pw_element element; /* with the rows of a flat array recovered */
    pw_element written; /* as the source has it */
    const pw_counted_loop *loop;
    const pw_loop_statement *statement; /* NULL in a loop's header */
    int position;                       /* of its expression; see pw_operand_term */
    pw_type type;
    const char *type_name;
    bool is_pointer; /* in which case `type` means nothing */
    bool is_write;
    bool is_conditional;
    bool is_fixed; /* bounds or subscripts rely on it, so the loops must not change it */
    pw_reduction reduction;
    const pw_counted_loop *copied_by; /* a range-for makes it sooner, and must not change it */
    /* Of a register. */
    const pw_counted_loop *home; /* each iteration of this loop has a value of its own */
    bool is_declaration;
    pw_text_range text; /* in a declaration, from its type to its name */
} pw_reference;

/* An expression for which a variable could stand: an element of memory, or a call to a pure
 * function. The positions of what is inside it run from `position` to `last_position`. */
typedef struct pw_operand_term {
    const pw_loop_statement *statement;
    const pw_reference *reference; /* NULL for a call */
    int position;
    int last_position;
    pw_text_range text;
    const char *type_name;
    bool is_conditional;
} pw_operand_term;

/* A place where a statement names a counter, or the variable of a range-for. */
typedef struct pw_counter_use {
    const pw_loop_statement *statement;
    const pw_outline_integer *counter;
    int position;
    pw_text_range text;
} pw_counter_use;

/* The outline is true only if this is >= 0 in every iteration of `loop`. */
typedef struct pw_assumption {
    const pw_counted_loop *loop;
    const pw_poly *nonnegative;
} pw_assumption;

/* An expression that could crash if it were evaluated though `loop` has no iteration. */
typedef struct pw_risky_text {
    const char *text;
    const pw_counted_loop *loop;
} pw_risky_text;

/* A node of a tree of loops and statements. Transformations build new trees. */
typedef struct pw_piece {
    struct pw_piece *next;
    struct pw_piece *parent;
    struct pw_piece *body;
    const pw_loop_statement *statement; /* or else it is a loop */
    const pw_counted_loop *loop;
    const pw_poly *lower;
    const pw_poly *upper;
    bool is_intact;                  /* the source's text of it can be used as a whole */
    int tile;                        /* it goes over its loop's range in tiles of this size */
    const struct pw_piece *in_tile;  /* it goes over one tile of that piece */
    const pw_counted_loop *moved_to; /* a statement now runs with this loop's counter for its own */
    const pw_counted_loop *fused;    /* its body starts here, in the loop that it was fused into */
    struct pw_loop_tuning *tuning;   /* see plan/plan.h */
} pw_piece;

typedef struct pw_outline {
    pw_ir *ir;
    const char *text; /* of the file */
    pw_piece *pieces;
    pw_outline_integer *integers;
    pw_storage *storages;
    int statement_count;
    PW_ARRAY(pw_reference *) references; /* of memory, in the order of evaluation */
    PW_ARRAY(pw_operand_term) terms;     /* each after those inside it */
    PW_ARRAY(pw_counter_use) counter_uses;
    PW_ARRAY(pw_assumption) assumptions;
    PW_ARRAY(pw_risky_text) risks;
    pw_system guesses;       /* those of the facts that must be tested */
    pw_system facts;         /* from the loops around it */
    bool types_separate;     /* objects of different types never overlap */
    bool has_loose_comments; /* they belong to no piece, and would be lost if pieces moved */
    bool may_set_edom;       /* one of its calls to libm may */
    bool may_set_erange;
    int questions_left; /* for isl; after the last, every answer is the safe one */
} pw_outline;

/* outline.c */

void pw_outline_free(pw_outline *outline);
const char *pw_outline_text(const pw_outline *outline, pw_text_range range);
const pw_outline_integer *pw_integer_of(const pw_outline *outline, const pw_symbol *symbol);
/* A polynomial, and the test that it is >= 0, as C that computes in signed 64-bit integers. */
const char *pw_wide_text(const pw_outline *outline, const pw_poly *poly);
const char *pw_wide_condition(const pw_outline *outline, const pw_poly *poly);
/* The pointer to one row of a table. */
const char *pw_row_text(pw_ir *ir, const char *table, const char *row);
/* As C. The subscript at `open`, unless that is -1, is PW_ANY_ROW. NULL if one is unknown. */
const char *pw_element_text(const pw_outline *outline, const pw_element *element, int open);
pw_piece *pw_piece_copy(pw_ir *ir, const pw_piece *piece); /* with its body, but not its siblings */
/* Sets the parents in a list of pieces and below. */
void pw_link_pieces(pw_piece *list, pw_piece *parent);
/* The piece after this one, from the outside in; NULL after the last that lies inside `within`. */
pw_piece *pw_next_piece(const pw_piece *piece, const pw_piece *within);
/* The statement's piece, if it is `piece` or lies inside that; otherwise NULL. */
const pw_piece *pw_find_statement(const pw_piece *piece, const pw_loop_statement *statement);
bool pw_piece_is_innermost(const pw_piece *piece);
bool pw_loop_is_within(const pw_counted_loop *loop, const pw_counted_loop *outer);
/* Whether the loop, or one around it, has this counter. */
bool pw_counts_with(const pw_counted_loop *loop, const pw_outline_integer *counter);
/* Stores the loops around a loop from the outermost, and last itself. Returns how many. */
int pw_list_nest(const pw_counted_loop *loop, const pw_counted_loop *path[PW_DEEPEST_OUTLINE]);
bool pw_same_element(const pw_element *a, const pw_element *b);
/* True if a subscript is unknown, which is all that a NULL counter asks. */
bool pw_element_varies(const pw_element *element, const pw_symbol *counter);
/* Whether references to two different storages could reach the same bytes. */
bool pw_may_overlap(const pw_outline *outline, const pw_reference *a, const pw_reference *b);

/* bounds.c */

/* False only if there is provably no solution. */
bool pw_outline_allows(pw_outline *outline, const pw_system *system);
void pw_add_range(pw_outline *outline, pw_system *system, const pw_symbol *counter,
                  const pw_poly *lower, const pw_poly *upper);
/* Whether the polynomial is >= 0 in every iteration of a loop of the source, or of a piece. Either
 * may be NULL, for the place just before the loops. */
bool pw_holds_in_loop(pw_outline *outline, const pw_counted_loop *loop, const pw_poly *poly);
bool pw_holds_in_piece(pw_outline *outline, const pw_piece *piece, const pw_poly *poly);
/* A likely value, for costs. Clears `*is_known` if it depends on a size that has no hint. */
double pw_typical_value(const pw_outline *outline, const pw_poly *poly, bool *is_known);
bool pw_uses_counters(const pw_counted_loop *loop, const pw_poly *poly);
/* A bound on the polynomial over the iterations of a loop and those around it; NULL if there is no
 * simple one. What must be >= 0 for it to be right is added to `conditions`. */
const pw_poly *pw_extreme_in_loop(pw_outline *outline, const pw_counted_loop *loop,
                                  const pw_poly *poly, bool greatest, pw_system *conditions);
/* Adds what makes the polynomial >= 0 throughout the loop, unless that is provable. Fails if the
 * conditions cannot be found, or are unlikely to hold. */
bool pw_require_in_loop(pw_outline *outline, const pw_counted_loop *loop, const pw_poly *poly,
                        pw_system *conditions);
/* The same for a polynomial with none of the outline's counters in it. */
bool pw_require_before(pw_outline *outline, const pw_poly *poly, pw_system *conditions);

/* Conditions that every loop down to this one has an iteration. */
void pw_require_entry(pw_outline *outline, const pw_counted_loop *loop, pw_system *conditions);

/* rows.c */

/* Turns a[i * n + j] into a[i][j], where dependences need that. */
void pw_recover_rows(pw_outline *outline);
/* Makes each fixed row a part of its table, if other references go through that. */
void pw_join_tables(pw_outline *outline);
