/* How a file is compiled: the call of the user's compiler, wherever that was learnt from, and what
 * that compiler says about the file. */
#pragma once

#include "act/compiler/language.h"
#include "act/compiler/raise/raise.h"
#include "base/containers/intern.h"
#include "base/containers/map.h"
#include "base/containers/words.h"

typedef struct pw_c_flags {
    int call_number; /* the caller says which of the calls that compile the file it wants, from 0 */

    /* pw_c_flags_find fills these. */
    pw_source_language language; /* never that of a header */
    const char *compiler;
    const char *path;        /* of the file, as the call names it: see pw_named_path_in */
    pw_words given;          /* those of the compiler's flags that bear on what the text means */
    pw_words warnings;       /* the names of those that are asked for, such as "float-equal" */
    const char *folder;      /* that relative paths start from, or NULL */
    bool knows_compiler;     /* otherwise `compiler` is only the system's default */
    bool knows_flags;        /* otherwise the real build may have others */
    const char *unused_flag; /* one that may matter, and was not understood or not trusted */
    bool wraps;              /* signed overflow is defined */
    bool has_next_call;
    const char *identity; /* the same for calls that read a file alike */
    pw_words other_files; /* the rest of the compilation database */

    /* pw_c_preprocess fills these. */
    pw_words words;          /* for libclang */
    pw_words command_macros; /* the names that -D defines */
    bool is_c89;
    long cxx_standard; /* __cplusplus */
    bool is_clang;
    pw_intern_table files; /* the real paths of those that the compiler read */
    pw_map live_lines;     /* pairs of a file and a line that no #if hid from the compiler */
} pw_c_flags;

/* `path` comes from pw_named_path_in. Call pw_c_flags_free either way. */
bool pw_c_flags_find(pw_c_flags *flags, pw_arena *arena, const char *path,
                     const pw_raise_options *options, pw_error *error);
void pw_c_flags_free(pw_c_flags *flags);

/* Such as "-xc". */
const char *pw_c_language_flag(const pw_c_flags *flags);
/* Runs the compiler with the file's flags and then `request`, which ends with NULL. `folder` may be
 * NULL for that of the flags. Returns its status, or -1 if it could not be started. */
int pw_run_compiler(const pw_c_flags *flags, const char *const *request, const char *folder,
                    pw_buffer *output, pw_buffer *errors, pw_error *error);

/* Runs the compiler's preprocessor on the file, and writes nothing. If the compiler objects, its
 * messages go to `diagnostics`, which may be NULL. */
bool pw_c_preprocess(pw_c_flags *flags, pw_arena *arena, const char *path, pw_buffer *diagnostics,
                     pw_error *error);

/* trust.c: for a call that the user did not give. `value` is the flag's second word, or NULL. */
bool pw_is_installed_compiler(pw_arena *arena, const char *program);
bool pw_is_harmless_flag(const char *flag, const char *value);

/* project.c: adds the paths of the sources, in C and its kin, of the project around a file. */
void pw_c_list_project(pw_arena *arena, const char *path, pw_words *sources);
/* The same for its objects, archives and shared libraries. */
void pw_c_list_binaries(pw_arena *arena, const char *path, pw_words *binaries);
/* The other names that links give a file there. */
void pw_c_list_aliases(pw_arena *arena, const char *path, pw_words *aliases);
/* Those of its sources and headers that include a file, themselves or through other headers. */
void pw_c_list_includers(pw_arena *arena, const char *path, pw_words *includers);
/* The first C++ file among those, or NULL. */
const char *pw_c_find_includer(pw_arena *arena, const char *header);

/* Whether a word matches one of a list of fnmatch patterns, which ends with NULL. */
bool pw_matches_any(const char *word, const char *const *patterns);
/* The real path of `path`, taken from `folder` unless that is NULL; as it is, if there is none. */
const char *pw_real_path_in(pw_arena *arena, const char *folder, const char *path);
/* The same, but a link to a file keeps its own name, since compilers look for headers beside it. */
const char *pw_named_path_in(pw_arena *arena, const char *folder, const char *path);
bool pw_is_same_source(pw_arena *arena, const char *one, const char *other);
