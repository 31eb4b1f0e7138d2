/* A C or C++ file as libclang reads it: its functions, its names and its text. */
#pragma once

#include <clang-c/Index.h>

#include "act/compiler/c/flags.h"
#include "act/compiler/c/tree.h"
#include "base/containers/intern.h"
#include "base/containers/map.h"

/* A branch of an #if that the real build may or may not take. */
typedef struct pw_c_doubt {
    const struct pw_c_doubt *outer;
    const char *cause; /* the macro that decides */
} pw_c_doubt;

/* A #define or #undef in such a branch. */
typedef struct pw_c_open_definition {
    const struct pw_c_open_definition *next;
    const pw_c_doubt *doubt;
    bool is_size; /* a plain whole number */
} pw_c_open_definition;

typedef struct pw_c_token {
    const char *word;
    unsigned start;
    unsigned end;
    unsigned line;
    bool starts_directive;
    bool in_directive;
    bool is_decided;         /* it starts a branch whose fate the user's compiler has told */
    const pw_c_doubt *doubt; /* the innermost around it, or NULL */
} pw_c_token;

typedef PW_ARRAY(pw_c_token) pw_c_token_list;

/* The file that is raised, or a header that is not the system's. */
typedef struct pw_c_file {
    const char *path;
    CXFile handle; /* NULL if it is no longer included */
    const char *text;
    char *decided_text; /* what libclang reads instead, or NULL; see conditionals.c */
    size_t size;
    pw_c_token_list tokens; /* of every branch */
    const struct pw_c_file *includer;
    unsigned included_at;
    bool has_loops; /* known only for the other files of C++ */
} pw_c_file;

typedef struct pw_c_macro {
    CXCursor cursor;
    CXFile file;
    unsigned start;
    unsigned end;
    int previous; /* the definition of the same name before it, counting from 1; or 0 */
} pw_c_macro;

/* What an identifier means at file scope. */
typedef struct pw_c_name {
    const char *text; /* NULL if the name is nowhere to be seen */
    int position;     /* of its first declaration among the file's; 0 if there is none */
    int macro;        /* its last definition as a macro, counting from 1; or 0 */
    bool is_variable;
    bool is_defined_function;
    CXCursor definition; /* of that function */
    bool is_own_macro;   /* the user's files define it, in some branch */
    bool asks_compiler;  /* a macro whose value differs from compiler to compiler */
    bool gives_line;     /* one that holds __LINE__, in some branch */
    bool is_settled;     /* a macro that the text defines, whatever the flags */
    bool is_open;        /* one that an #if cannot rely on */
    const pw_c_open_definition *open_definitions;
} pw_c_name;

typedef struct pw_c_source {
    pw_arena arena;
    const char *path; /* as the user gave it */
    const char *full_path;
    const char
        *unit_path; /* the file that is compiled: `full_path` itself, or one that includes it */
    pw_buffer text;
    pw_c_flags flags;
    struct pw_fortran_file *fortran; /* for Fortran, which leaves libclang's parts empty */
    CXIndex index;
    CXTranslationUnit unit;
    CXFile file;
    pw_c_function *functions;    /* those of this file that hold a loop */
    PW_ARRAY(pw_c_file *) files; /* this one first */
    pw_c_token_list tokens;      /* this one's, which `files` owns */
    PW_ARRAY(pw_c_macro) macros;
    PW_ARRAY(CXCursor) methods;   /* that the user's files define */
    bool uses_line_numbers;       /* anywhere, as far as can be told */
    PW_ARRAY(unsigned) line_uses; /* or else at these offsets */
    bool retargets;               /* a pragma changes the compiler's own macros */
    bool skips_unused_templates;  /* clang finds errors in those, and only in those */
    bool knows_errno_users;
    bool has_errno_users; /* among the project's other files */
    pw_map expansions;    /* from the start of each use of a macro to its end */
    pw_intern_table identifiers;
    PW_ARRAY(pw_c_name) names; /* by identifier */
} pw_c_source;

/* Parses `path` with `source->flags`, which the caller has filled in. If it does not compile,
 * its compiler's diagnostics go to `diagnostics`. Call pw_c_source_close either way. */
bool pw_c_source_open(pw_c_source *source, pw_buffer *diagnostics, pw_error *error);
void pw_c_source_close(pw_c_source *source);
/* Parses other text in the file's place. If that fails, returns clang's first error and its offset.
 */
const char *pw_c_source_check(pw_c_source *source, const pw_buffer *text, size_t *offset);
/* Parses a C file of the program as well as it can. The caller disposes of the result. */
CXTranslationUnit pw_c_parse_other(pw_c_source *source, const char *path);

/* The result lasts until the next name is added. */
pw_c_name *pw_c_add_name(pw_c_source *source, const char *name);
/* Never NULL. */
const pw_c_name *pw_c_find_name(const pw_c_source *source, const char *name);
bool pw_c_is_object_macro(const pw_c_source *source, const char *name);
/* The macro whose whole definition is the literal that starts here, or NULL. */
const char *pw_c_macro_of_literal(pw_c_source *source, CXSourceLocation location);
/* The tokens of a definition, its name first. The caller frees the list. */
pw_words pw_c_macro_words(pw_c_source *source, const pw_c_macro *macro);
/* Those that replace its name, with "" for each of its parameters. */
pw_words pw_c_macro_body(pw_c_source *source, const pw_c_macro *macro);
/* Whether `name` is `word`, or a macro whose expansion holds it or could paste it together. */
bool pw_c_macro_holds(pw_c_source *source, const char *name, const char *word);
/* The value of __LINE__ at `start`, if the text from there to `end` may use it; otherwise 0. */
unsigned pw_c_line_to_keep(const pw_c_source *source, size_t start, size_t end);
void pw_c_find_line_uses(pw_c_source *source);
/* Moves one of libclang's strings into the source's arena. */
const char *pw_c_keep(pw_c_source *source, CXString text);

/* files.c */

/* Brings `files` up to date with the last parse. */
void pw_c_read_files(pw_c_source *source);
/* NULL for a system header. */
pw_c_file *pw_c_find_file(const pw_c_source *source, CXFile handle);
/* The first token that starts at `offset` or later. */
size_t pw_c_token_at(const pw_c_token_list *tokens, size_t offset);
/* "" past the end. */
const char *pw_c_word(const pw_c_token_list *tokens, size_t at);
bool pw_c_is_identifier(const char *word);
/* The name of the directive that starts at a token, such as "define"; otherwise "". */
const char *pw_c_directive(const pw_c_token_list *tokens, size_t at);
size_t pw_c_directive_end(const pw_c_token_list *tokens, size_t at);
/* 1 at the start of an #if and its kin, -1 at that of an #endif, and otherwise 0. */
int pw_c_nesting(const pw_c_token_list *tokens, size_t at);
/* The #elif, #else or #endif that ends the branch which starts at a token. */
size_t pw_c_branch_end(const pw_c_token_list *tokens, size_t at);

/* conditionals.c */

bool pw_c_asks_compiler(const pw_c_source *source, const char *word);
/* Returns whether the file must be parsed again. */
bool pw_c_decide_conditionals(pw_c_source *source);

/* mentions.c */

void pw_c_find_mentions(pw_c_source *source, pw_c_function *function);

/* doubts.c and reliance.c */

void pw_c_mark_doubts(pw_c_source *source);
/* Whether the real build may see code in the function that we do not. */
bool pw_c_may_hide_code(pw_c_source *source, const pw_c_function *function);
/* Why the region, whose text ends at `end`, may mean something else in the real build; or NULL. */
const char *pw_c_check_reliance(pw_c_source *source, const pw_c_region *region, size_t end);

/* NULL if the function has no loop. `named` is the same cursor, or the function around a lambda. */
pw_c_function *pw_c_convert_function(pw_c_source *source, CXCursor function, CXCursor named);

/* The text that a region takes up, with the pragmas above it. */
typedef struct pw_c_extent {
    size_t start;
    size_t end;
    bool is_parallel; /* under an OpenMP pragma, which may keep variables from the code around */
    bool has_private;
    const char *premise; /* in Fortran: a test of the constants that were folded; or NULL */
    bool shares_end;     /* in Fortran: its last statement also ends the loop around it */
    bool is_governed;    /* by a pragma such as `omp single`, so it must remain one statement */
} pw_c_extent;

/* Returns why the region's text cannot be replaced, or NULL if it can. */
const char *pw_c_locate(pw_c_source *source, const pw_c_region *region, pw_c_extent *extent);
