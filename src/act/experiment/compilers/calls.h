/* The calls that a build makes to C, C++ and Fortran compilers, and how to change them. */
#pragma once

#include "base/containers/arena.h"
#include "base/containers/buffer.h"

typedef enum pw_compiler_language {
    PW_COMPILES_C,
    PW_COMPILES_CXX,
    PW_COMPILES_FORTRAN,
    PW_COMPILER_LANGUAGE_COUNT,
} pw_compiler_language;

/* Each list ends with NULL, or is NULL. Flags follow the build's own, and so win over them. */
typedef struct pw_compiler_changes {
    const char *const *flags;                          /* for every call that has an input */
    const char *const *link_flags;                     /* for those of them that link */
    const char *compilers[PW_COMPILER_LANGUAGE_COUNT]; /* full paths to run instead, or NULL */
} pw_compiler_changes;

/* A call as the build made it, before any change. */
typedef struct pw_observed_call {
    const char *program; /* the compiler's full path, with no link in it */
    const char *folder;
    const char **arguments; /* from the compiler's name to NULL, with response files read */
} pw_observed_call;

typedef struct pw_compiler_calls {
    PW_ARRAY(pw_observed_call) list; /* in the order in which they began */
    pw_arena storage;
} pw_compiler_calls;

/* Whether one of the call's arguments names the file `source`, a path with no link in it. */
bool pw_observed_call_reads(const pw_observed_call *call, const char *source);
void pw_compiler_calls_free(pw_compiler_calls *calls);

/* The rest serves the module itself. */

/* Whether the executable is a compiler's driver. Wrappers such as ccache and mpicc are not: the
 * driver that they start is. */
bool pw_is_compiler(const char *program);
/* Fills in the arguments from the words that the compiler got, reading each @FILE among them.
 * The folders of headers that its environment names become flags. */
void pw_observed_call_set_arguments(pw_observed_call *call, const char *const *words,
                                    const char *const *environment, pw_arena *storage);
/* `words` with the changes made; NULL if they stay as they are. May replace `*program`. */
const char **pw_change_compiler_call(const pw_observed_call *call, const char *const *words,
                                     const pw_compiler_changes *changes, const char **program,
                                     pw_arena *storage);

/* As bytes, to pass from one process to another. */
void pw_observed_call_pack(const pw_observed_call *call, pw_buffer *packed);
void pw_compiler_calls_unpack(pw_compiler_calls *calls, const pw_buffer *packed);
