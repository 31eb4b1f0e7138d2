/* What the files that turn libclang's cursors into the loops level share. */
#pragma once

#include "act/compiler/c/source.h"

typedef PW_ARRAY(CXCursor) pw_cursor_list;

/* A call whose function's one expression is being put in its place. */
typedef struct pw_c_inlining {
    const struct pw_c_inlining *outer;
    CXCursor call;
    CXCursor function;
    int first_argument; /* 1 where the call's first argument is the object of an operator */
    CXCursor object;    /* of a method; the null cursor if that is the caller's `this` */
    bool is_lambda;     /* so `this` and the variables are the caller's */
    /* If set, these take the place of `this` and then of each parameter. */
    pw_c_variable *stand_ins;
} pw_c_inlining;

typedef struct pw_c_converter {
    pw_c_source *source;
    pw_c_function *function;
    CXCursor definition;
    bool is_lambda;              /* the definition is one, or an instantiation of a generic one */
    CXCursor owner;              /* the class whose private members the function may name */
    pw_c_variable *self;         /* `this` */
    bool met_hidden;             /* inlining has reached a member that the function cannot name */
    pw_cursor_list declarations; /* of each variable, by id */
    PW_ARRAY(pw_c_variable *) variables;
    pw_map types;
    const pw_c_inlining *inlining;
    int depth;
    int range_depth; /* how many range-for loops lie around what is being converted */
    int node_count;
} pw_c_converter;

/* The children that are statements, expressions or variables. The caller frees the list. */
pw_cursor_list pw_c_children(CXCursor cursor);
/* The only child of a cursor, if it is of that kind; any expression will do for a kind of 0. */
CXCursor pw_c_only_child(CXCursor cursor, enum CXCursorKind kind);
unsigned pw_c_offset_of(CXSourceLocation location);
/* For the text in brackets after a statement's keyword: a bit for each part between semicolons that
 * is not empty. */
unsigned pw_c_header_parts(pw_c_converter *converter, CXCursor cursor);
const pw_c_type *pw_c_pointer_to(pw_c_converter *converter, const pw_c_type *element);
const pw_c_type *pw_c_convert_type(pw_c_converter *converter, CXType type);
/* A variable that has no declaration of its own. */
pw_c_variable *pw_c_add_variable(pw_c_converter *converter, const char *name,
                                 const pw_c_type *type);
pw_c_variable *pw_c_convert_variable(pw_c_converter *converter, CXCursor declaration);

/* A node with room for `count` children, at the cursor's place and with its type. */
pw_c_node *pw_c_new_node(pw_c_converter *converter, CXCursor cursor, pw_c_kind kind, int count);
/* A node with all the cursor's children. */
pw_c_node *pw_c_convert_all(pw_c_converter *converter, CXCursor cursor, pw_c_kind kind,
                            const char *name);
pw_c_node *pw_c_convert(pw_c_converter *converter, CXCursor cursor);
pw_c_node *pw_c_convert_expression(pw_c_converter *converter, CXCursor cursor);
pw_c_node *pw_c_convert_constant(pw_c_converter *converter, CXCursor cursor);

/* accessors.c */

/* What a getter returns or a setter stores, if that is all it does; or the null cursor. */
CXCursor pw_c_accessor_expression(pw_c_converter *converter, const pw_c_inlining *call);
bool pw_c_has_effects(const pw_c_node *node);
/* The function's one expression, in the call's place; or NULL. `call->outer` is filled in. */
pw_c_node *pw_c_inline(pw_c_converter *converter, pw_c_inlining *call);
/* What a parameter of the function that is being inlined stands for; NULL for any other variable.
 */
pw_c_node *pw_c_convert_parameter(pw_c_converter *converter, CXCursor parameter);
