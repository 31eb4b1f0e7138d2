/* The loops level of the IR: a C function as a small typed tree, with macros expanded, implicit
 * conversions made explicit and one-line helper functions inlined. */
#pragma once

#include "act/compiler/ir/context.h"
#include "act/compiler/ir/type.h"
#include "base/containers/buffer.h"

typedef enum pw_c_type_kind {
    PW_C_NUMBER, /* one of pw_type */
    PW_C_BOOLEAN,
    PW_C_POINTER,
    PW_C_ARRAY,
    PW_C_RECORD,
    PW_C_VOID,
    PW_C_OTHER_TYPE, /* long double, complex, vector, atomic, function */
} pw_c_type_kind;

typedef struct pw_c_type {
    pw_c_type_kind kind;
    pw_type number;
    bool is_volatile;
    const char *spelling;
    const struct pw_c_type *element; /* of a pointer or an array */
    int64_t count;                   /* of an array; -1 if it is not constant */
    const void *identity;            /* of a record, whatever its qualifiers */
} pw_c_type;

typedef enum pw_c_kind {
    PW_C_INTEGER,   /* `integer`, and `name` if a macro or an enumerator stands for it */
    PW_C_REAL,      /* `real`, and `name` likewise */
    PW_C_VARIABLE,  /* `variable` */
    PW_C_MEMBER,    /* child 0, then `.` or `->` by its type, then `name` */
    PW_C_SUBSCRIPT, /* the pointer, then the index */
    PW_C_PREFIX,    /* `sign`, such as "-", "*" or "++" */
    PW_C_POSTFIX,
    PW_C_BINARY,
    PW_C_ASSIGN, /* `sign` is "" for =, "+" for += */
    PW_C_CHOICE,
    PW_C_CAST,
    PW_C_CALL, /* `name`, or NULL through a pointer; the children are the arguments */
    PW_C_ROW,  /* a pointer from a private table: a member with PW_ANY_ROW in its name, the row */
    PW_C_BLOCK,
    PW_C_DECLARE, /* `variable`, with a child if it has an initialiser */
    PW_C_LOOP,    /* start, condition, step, body: `for` and `while` */
    PW_C_DO,      /* body, condition */
    PW_C_IF,      /* condition, then, and perhaps else */
    PW_C_CONTINUE,
    PW_C_BREAK,
    PW_C_LABEL,
    PW_C_EMPTY,
    PW_C_OTHER, /* `name` describes it: "a return" */
} pw_c_kind;

/* Takes the place of a row's number in the text of the pointer to that row. */
#define PW_ANY_ROW "..."

typedef struct pw_c_node {
    pw_c_kind kind;
    const pw_c_type *type;
    const char *sign;
    const char *name;
    int64_t integer;
    double real;
    struct pw_c_variable *variable;
    const struct pw_c_node *jump; /* the label of a Fortran GOTO; in that label, one of its GOTOs */
    struct pw_c_node *next_use;   /* of the same variable */
    int count;
    struct pw_c_node **children;
    struct pw_c_node *parent;
    int number; /* in preorder; those inside it run up to `last_number` */
    int last_number;
    /* Where it stands in the file, or where the macro that it comes from does. */
    int line;
    unsigned start;
    unsigned end;
    /* The same, but inside a macro's argument if that is where it was written. Loop transformations
     * reuse and edit this text. */
    unsigned written_start;
    unsigned written_end;
    const char *type_name; /* the user's own name for a number's type; or NULL */
    const char *spelling;  /* for reasons: the user's text, where the tree looks otherwise */
    bool is_loaded;        /* its value is taken, so no reference is bound to it */
    bool is_synthetic;     /* it spells out what the source says another way, as in a range-for */
    bool is_computed;      /* a member that a call gives, such as `size()`; see pw_c_member_text */
    bool is_stride;        /* one that may be evaluated only if a second row exists */
    bool owns_elements;    /* the `data()` of a vector, which shares them with no other vector */
    bool is_captured;      /* a variable that an inlined lambda names */
    bool is_implicit;      /* a conversion that adds nothing to its operand's text */
    bool shares_storage;   /* a member of a union, or a bit-field */
    /* A subscript `first:last:step` of Fortran, or a loop that stands for the statement around it.
     * The subscript is a PW_C_OTHER. If it has no `name`, that loop is exact, and the third child
     * is the subscript of the present element. */
    bool is_section;
    bool is_declaration_list; /* a block that groups declarators, and is no scope */
    bool starts_elsewhere;    /* in an included file */
    bool ends_in_argument;    /* of a macro, in which case `end` is where that macro starts */
} pw_c_node;

enum {
    PW_C_MAX_DIMENSIONS = 8
};

typedef struct pw_c_variable {
    struct pw_c_variable *next;
    int id; /* from 0 within the function */
    const char *name;
    const pw_c_type *type;
    bool is_local;                /* only this function can name it */
    bool is_automatic;            /* a parameter, or local and not static */
    bool is_reference;            /* so it is a pointer here, and its name is `(&x)` */
    bool may_overlap;             /* in Fortran: another name may stand for its memory */
    bool is_alias;                /* and the language allows that, as for a pointer */
    bool is_always_there;         /* a Fortran array whose size may be asked at any time */
    bool has_small_rows;          /* and whose leading bounds are constants that fit an int */
    const char *preconditions[4]; /* that a Fortran array is there and dense; NULL ends them */
    const char *addresses[2];     /* of its first and last element; NULL if it has no known end */
    const char *ascent;           /* the test that all others lie between those, if one is needed */
    const char *record;           /* the derived type's variable that holds or allocates it */
    const struct pw_c_variable *hidden; /* by this index of a DO CONCURRENT */
    bool is_address_taken;
    bool is_assigned; /* apart from its initialiser */
    bool has_value;   /* it is initialised to the integer `value` and never assigned */
    int64_t value;
    const pw_c_node *declaration; /* NULL for a parameter or a global */
    pw_c_node *uses;
    unsigned first_mention; /* offsets of text that names it and is no node; 0 if there is none */
    unsigned last_mention;
    int dimension_count; /* array sizes as they were written, from the innermost */
    const pw_c_node *dimensions[PW_C_MAX_DIMENSIONS];
    const char *written_name; /* in C and C++: the identifier alone */
} pw_c_variable;

typedef struct pw_c_function {
    struct pw_c_function *next;
    const char *name;
    int position;         /* among the file's declarations */
    bool is_too_deep;     /* part of it is missing from the tree */
    bool may_hide_code;   /* unknown flags may add code that reads any of its variables */
    const void *origin;   /* the front end's own */
    const char *obstacle; /* why none of its loops can be rewritten; or NULL */
    /* Of an instantiation of a template: its arguments, and a constant that is true only for them.
     */
    const char *instance;
    const char *instance_test;
    pw_c_node *body;
    int node_count;
    pw_c_node **nodes; /* by number */
    int variable_count;
    pw_c_variable *variables;
} pw_c_function;

/* Adjacent statements of one block, or a single statement. */
typedef struct pw_c_region {
    const pw_c_function *function;
    pw_c_node *const *statements;
    int count;
} pw_c_region;

static inline const pw_c_node *pw_c_region_last(const pw_c_region *region)
{
    return region->statements[region->count - 1];
}

static inline bool pw_c_contains(const pw_c_node *outer, const pw_c_node *node)
{
    return node && node->number >= outer->number && node->number <= outer->last_number;
}

static inline bool pw_c_region_contains(const pw_c_region *region, const pw_c_node *node)
{
    return node && node->number >= region->statements[0]->number &&
           node->number <= pw_c_region_last(region)->last_number;
}

bool pw_c_is(const pw_c_node *node, pw_c_kind kind, const char *sign);
bool pw_c_is_loop(const pw_c_node *node);
bool pw_c_changes_operand(const pw_c_node *node);
/* The variable that a node assigns, increments or declares; or NULL. */
pw_c_variable *pw_c_assigned_variable(const pw_c_node *node);
const pw_c_node *pw_c_without_casts(const pw_c_node *node);
/* What is left of a statement inside braces that hold nothing else. */
pw_c_node *pw_c_without_braces(pw_c_node *node);

/* Whether the value that the region leaves in a variable may be read. */
bool pw_c_is_live_after(const pw_c_region *region, const pw_c_variable *variable);
/* Whether the variable is a local array, or points to memory of its own, that is used only here. */
bool pw_c_is_scratch(const pw_c_region *region, const pw_c_variable *variable);
/* For a scratch variable: whether its memory holds zeros whenever the region starts. */
bool pw_c_starts_as_zeros(const pw_c_region *region, const pw_c_variable *variable);
bool pw_c_region_uses(const pw_c_region *region, const pw_c_variable *variable);

/* Numbers the nodes of a function whose body is complete, and notes the uses of its variables. */
void pw_c_link_function(pw_arena *arena, pw_c_function *function);

/* The text of a member, given that of its record or of a pointer to that. In the name of a computed
 * member, each @ stands for the record. */
const char *pw_c_member_text(pw_ir *ir, const pw_c_node *member, const char *holder,
                             bool is_pointer);
/* An expression as C. */
const char *pw_c_text(pw_ir *ir, const pw_c_node *node);
void pw_c_print(pw_ir *ir, const pw_c_region *region, pw_buffer *out);
bool pw_c_verify(const pw_c_region *region, pw_error *error);
