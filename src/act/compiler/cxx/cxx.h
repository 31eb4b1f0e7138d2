/* C++ as the loops level. References become pointers, and what a container's or a matrix class's
 * methods compute becomes pointers and sizes that its public interface gives. */
#pragma once

#include "act/compiler/c/converter.h"

static inline bool pw_c_is_cxx(const pw_c_converter *converter)
{
    return converter->source->flags.language == PW_SOURCE_CXX;
}

/* nodes.c: each new node is at the place of the cursor. */

const pw_c_type *pw_cxx_long(bool is_signed);
pw_c_node *pw_cxx_node(pw_c_converter *converter, CXCursor place, pw_c_kind kind, const char *sign,
                       const pw_c_type *type, pw_c_node *first, pw_c_node *second);
pw_c_node *pw_cxx_integer(pw_c_converter *converter, CXCursor place, const pw_c_type *type,
                          int64_t value);
pw_c_node *pw_cxx_use(pw_c_converter *converter, CXCursor place, pw_c_variable *variable);
pw_c_node *pw_cxx_address_of(pw_c_converter *converter, CXCursor place, pw_c_node *object);
/* `holder` is a record or a pointer to one. */
pw_c_node *pw_cxx_member(pw_c_converter *converter, CXCursor place, pw_c_node *holder,
                         const char *name, const pw_c_type *type);
pw_c_node *pw_cxx_computed(pw_c_converter *converter, CXCursor place, pw_c_node *holder,
                           const char *name, const pw_c_type *type);
pw_c_node *pw_cxx_element(pw_c_converter *converter, CXCursor place, pw_c_node *pointer,
                          pw_c_node *index);
void pw_cxx_mark_loaded(pw_c_node *node);
bool pw_cxx_is_lvalue(const pw_c_node *node);

/* expressions.c: the first two return NULL for what is read as in C. */

pw_c_node *pw_cxx_convert_expression(pw_c_converter *converter, CXCursor cursor);
pw_c_node *pw_cxx_convert_cast(pw_c_converter *converter, CXCursor cursor, pw_c_node *operand);
pw_c_node *pw_cxx_convert_member(pw_c_converter *converter, CXCursor cursor);
/* Takes the node of a variable, and returns what its name stands for. */
pw_c_node *pw_cxx_finish_use(pw_c_converter *converter, CXCursor cursor, pw_c_node *use);
/* The object of a method: `cursor`, or `this` if that is the null cursor. */
pw_c_node *pw_cxx_convert_object(pw_c_converter *converter, CXCursor place, CXCursor cursor);
/* Whether the holder's own class declares the member, so that no other can hide its name. */
bool pw_cxx_declares(const pw_c_node *holder, CXCursor member);
bool pw_cxx_is_qualified(CXCursor member_access);

/* statements.c */

/* NULL for what is read as in C. */
pw_c_node *pw_cxx_convert_statement(pw_c_converter *converter, CXCursor cursor);
/* Notes the variables to which references are bound, once the nodes are linked. */
void pw_cxx_finish_function(pw_c_function *function);

/* calls.c */

/* The bytes of a cursor, if they lie in one file; otherwise "". */
const char *pw_cxx_text_of(pw_c_converter *converter, CXCursor cursor);
pw_c_node *pw_cxx_convert_call(pw_c_converter *converter, CXCursor cursor);

/* library.c: these return NULL for what is not a known part of the standard library. */

/* The name of a class or a function, if it is in the namespace std. */
const char *pw_cxx_standard_name(pw_c_converter *converter, CXCursor declaration);
/* A pointer to the elements of an object of that class. */
pw_c_node *pw_cxx_container_data(pw_c_converter *converter, CXCursor place, CXCursor class,
                                 pw_c_node *object);
pw_c_node *pw_cxx_library_method(pw_c_converter *converter, const pw_c_inlining *call);
pw_c_node *pw_cxx_library_function(pw_c_converter *converter, CXCursor call);

/* opaque.c: a call to an accessor whose members are private, in terms of calls to it; or NULL. */
pw_c_node *pw_cxx_opaque_call(pw_c_converter *converter, const pw_c_inlining *call);

/* functions.c */

CXFile pw_cxx_file_of(CXCursor cursor);
/* Converts the functions, lambdas and instantiations of the file that have loops. */
void pw_cxx_read_functions(pw_c_source *source);

/* templates.c */

/* Fills in `instance` and `instance_test`, or else `obstacle`. `pattern` is the template's own
 * definition. */
void pw_cxx_describe_instance(pw_c_source *source, CXCursor pattern, CXCursor instance,
                              pw_c_function *description);
/* The same for a lambda's `operator()`. `description` starts as that of the function around it. */
void pw_cxx_describe_generic_lambda(pw_c_source *source, CXCursor instance,
                                    pw_c_function *description);
/* A type as it can be written in any namespace, without its qualifiers; or NULL. */
const char *pw_cxx_type_text(pw_c_source *source, CXType type);
