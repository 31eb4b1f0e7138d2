/* Fortran as the loops level. gfortran parses the file and prints its syntax tree, with
 * -fdump-fortran-original. That has no positions, so it is given a copy in which statements have
 * labels, and those lead back to the text. */
#pragma once

#include "act/compiler/c/source.h"

/* What the raiser calls, in place of the functions of c/source.h. */

bool pw_fortran_open(pw_c_source *source, pw_buffer *diagnostics, pw_error *error);
void pw_fortran_close(pw_c_source *source);
const char *pw_fortran_check(pw_c_source *source, const pw_buffer *text, size_t *offset);
const char *pw_fortran_locate(pw_c_source *source, const pw_c_region *region, pw_c_extent *extent);

/* The line that keeps the region's undeclared variables out of a new BLOCK, or NULL if none is
 * needed. */
const char *pw_fortran_claim_variables(pw_c_source *source, const pw_c_region *region);
#define PW_FORTRAN_CLAIM_COMMENT "This keeps undeclared variables outside the block."

/* The rest serves the front end's own files. */

typedef struct pw_fortran_statement {
    unsigned label_start; /* where its label is, or could be */
    unsigned start;
    unsigned end;
    int line;
    int label;               /* its own, or 0 */
    int mark;                /* the one that the copy gives it, or 0 */
    const char *text;        /* without label, blanks, comments and the contents of strings */
    const unsigned *offsets; /* of each letter of that */
    bool starts_line;
    bool ends_line;
    bool is_seen; /* in the tree */
    bool opens_loop;
} pw_fortran_statement;

/* A line of the tree. */
typedef struct pw_tree_line {
    int label;
    int indent;
    const char *text;
} pw_tree_line;

typedef struct pw_fortran_symbol {
    struct pw_fortran_symbol *next;
    struct pw_fortran_scope *scope;
    const char *name;     /* as the source has it */
    const char *original; /* as the tree has it, which differs after `use m, a => b` */
    const char *type;
    const char *attributes;
    const char *shape; /* "" for a scalar */
    const char *value;
    size_t first_line; /* of its entry, which lists the components of a type */
    size_t end_line;
} pw_fortran_symbol;

/* A program unit or a block. */
typedef struct pw_fortran_scope {
    struct pw_fortran_scope *next;
    struct pw_fortran_scope *parent;
    const char *name; /* NULL for a block */
    int indent;
    pw_fortran_symbol *symbols;
    const char *equivalences;
    size_t first_code;
    size_t end_code;
    const struct pw_fortran_scope *newest; /* of those inside it, which stand just before it */
} pw_fortran_scope;

/* Each scope inside one, and last that itself. */
#define PW_EACH_SCOPE(scope, outer)                                                                \
    for (const pw_fortran_scope *(scope) = (outer)->newest; (scope) != (outer)->next;              \
         (scope) = (scope)->next)

typedef struct pw_fortran_file {
    char *scratch; /* the folder that the compiler runs in, since it writes modules */
    bool is_fixed_form;
    bool is_preprocessed;
    size_t line_length; /* of fixed form */
    char *movable_text; /* see movable.c; NULL until it is needed */
    pw_type default_integer;
    bool has_wide_doubles;
    PW_ARRAY(pw_fortran_statement) statements;
    pw_map marks;    /* to positions among the statements */
    pw_words macros; /* each is "NAME VALUE" */
    PW_ARRAY(pw_tree_line) lines;
    pw_fortran_scope *scopes;
} pw_fortran_file;

/* statements.c */

void pw_fortran_split(pw_c_source *source);
bool pw_fortran_write_marked(pw_c_source *source, pw_buffer *out);
/* The first statement that ends after an offset; the count if there is none. */
size_t pw_fortran_statement_at(const pw_fortran_file *file, size_t offset);
/* The next name in some text, in its own letter case; NULL if there is none. */
const char *pw_fortran_next_word(pw_arena *arena, const char **text);
const char *pw_fortran_lowered(pw_arena *arena, const char *text);
/* The start, end or step of a DO statement, if that is a single name; otherwise NULL. */
const char *pw_fortran_named_bound(pw_arena *arena, const pw_fortran_statement *statement,
                                   int part);

/* movable.c */

/* Stand-ins for a letter that is left out, and for the C that starts a comment in fixed form. */
#define PW_FORTRAN_DROPPED "\1"
#define PW_FORTRAN_COMMENT "\2"

const char *pw_fortran_movable_text(pw_c_source *source);
/* Makes lines of the file's own form from lines of that text, which end with `newline`. */
const char *pw_fortran_lay_out(pw_c_source *source, const char *text, const char *newline,
                               bool in_capitals);

/* symbols.c */

void pw_fortran_read_tree(pw_c_source *source, char *tree);
bool pw_fortran_has(const pw_fortran_symbol *symbol, const char *attribute);
/* Whether the language lets it be another name for any target. */
bool pw_fortran_is_alias(const pw_fortran_symbol *symbol);
/* By its name in the source, from a scope outwards. */
pw_fortran_symbol *pw_fortran_find(const pw_fortran_scope *scope, const char *name);
/* By the two halves of `scope:name` in the tree; NULL if it is unknown or ambiguous. */
pw_fortran_symbol *pw_fortran_resolve(const pw_fortran_scope *scope, const char *owner,
                                      const char *name);
/* A symbol named `holder%name`, or NULL. */
pw_fortran_symbol *pw_fortran_component(pw_c_source *source, const pw_fortran_symbol *holder,
                                        const char *name);
int pw_fortran_rank(const pw_fortran_symbol *symbol);
/* Whether a lower or upper bound is a plain number. */
bool pw_fortran_bound(const pw_fortran_symbol *symbol, int dimension, bool is_upper,
                      int64_t *value);

/* A place where the tree names a variable. */
typedef struct pw_fortran_mention {
    const pw_fortran_statement *statement;
    const char *name;
    const char *position; /* in the tree */
    pw_c_node *node;      /* with its subscripts */
} pw_fortran_mention;

/* The conversion of one procedure. */
typedef struct pw_fortran_converter {
    pw_c_source *source;
    pw_c_function *function;
    pw_fortran_scope *procedure;
    pw_fortran_scope *scope;
    size_t next_line;
    pw_fortran_statement *place; /* the last statement that a label has led to */
    pw_map jump_targets;
    PW_ARRAY(const pw_fortran_scope *) variable_scopes; /* by the variable's id */
    PW_ARRAY(pw_fortran_mention) mentions;
    int depth;
} pw_fortran_converter;

/* variables.c */

const pw_c_type *pw_fortran_number(pw_type type);
const pw_c_type *pw_fortran_other_type(void);
pw_c_variable *pw_fortran_variable(pw_fortran_converter *converter,
                                   const pw_fortran_symbol *symbol);
/* An integer that the loops cannot change, such as `size(a, 1)`. */
pw_c_variable *pw_fortran_inquiry(pw_fortran_converter *converter, const char *text, pw_type type);
pw_c_variable *pw_fortran_temporary(pw_fortran_converter *converter, const char *name,
                                    const pw_c_type *type);
/* Nodes, at the converter's place. */
pw_c_node *pw_fortran_new_node(pw_fortran_converter *converter, pw_c_kind kind,
                               const pw_c_type *type, int count);
pw_c_node *pw_fortran_node(pw_fortran_converter *converter, pw_c_kind kind, const char *sign,
                           const pw_c_type *type, pw_c_node *first, pw_c_node *second);
pw_c_node *pw_fortran_use(pw_fortran_converter *converter, pw_c_variable *variable);
pw_c_node *pw_fortran_integer(pw_fortran_converter *converter, pw_type type, int64_t value);
/* Something that is not understood. It reads each variable that the text of the tree names. */
pw_c_node *pw_fortran_unknown(pw_fortran_converter *converter, const char *what, const char *text);

/* expressions.c */

/* Reads one expression of the tree, and moves past it. If it cannot, returns NULL and says why. */
pw_c_node *pw_fortran_read_expression(pw_fortran_converter *converter, const char **text,
                                      const char **problem);
/* Takes what follows ASSIGN. Array sections and their sums become loops. */
pw_c_node *pw_fortran_read_assignment(pw_fortran_converter *converter, const char *text);
/* Whether no other name can stand for it, so that it can count or index. */
bool pw_fortran_is_plain(const pw_c_variable *variable);

/* places.c: sets the written range of the nodes whose text can be told. */
void pw_fortran_place_expressions(pw_fortran_converter *converter);

/* code.c: NULL if the procedure has no loop. */
pw_c_function *pw_fortran_convert(pw_c_source *source, pw_fortran_scope *procedure);
