/* Raising the loops of a C, C++ or Fortran file. This is the library pw_raise, which needs libclang
 * and isl.
 *
 *     pw_raising *raising = pw_raise_file(&(pw_raise_options){.path = "a.c", .line = 12}, &error);
 *     const pw_nest *nest = pw_raising_nest_at_line(raising, 12);
 *     if (nest && !nest->reason)
 *         pw_raising_write_diff(raising, nest, "a.c", &patch);
 *     pw_raising_destroy(raising); */
#pragma once

#include "act/compiler/backends/fortran.h"
#include "act/compiler/passes/passes.h"
#include "act/compiler/transform/transform.h"

typedef enum pw_raise_target {
    PW_RAISE_BLAS,
    PW_RAISE_CUBLAS,
    /* No C is rewritten. Each run of adjacent nests becomes a generic tensor program that stands
     * alone: integers are allowed, sizes and tensors have plain names, and macros are numbers. */
    PW_RAISE_TENSORS,
    PW_RAISE_LOOPS, /* transformed loops, which call no library */
} pw_raise_target;

/* Takes the place of tactics and BLAS in rewritten C. It is given integers too, and writes C99. */
typedef struct pw_raise_backend {
    const char *summary;  /* for the comment on each replacement */
    const char *preamble; /* for the top of the file */
    /* Takes a generic program to the named level. Returns why it cannot, or NULL. */
    const char *(*lower)(void *state, pw_program *program, pw_pass_options *passes);
    void (*print_plan)(const pw_program *program, pw_buffer *out);
    void (*write_named)(pw_c_writer *writer, const pw_op *op);
} pw_raise_backend;

/* A call of the compiler that builds the file. */
typedef struct pw_c_call {
    const char *const *arguments; /* the compiler and its arguments, ending with NULL */
    const char *folder;           /* that it ran in; NULL for ours */
} pw_c_call;

/* The file is read as its compiler reads it. That compiler's call is one that `observed_call`
 * gives, or else one in a compilation database, and `flags` are added to it. With none of the three
 * the flags are unknown, and loops whose meaning could depend on them are left. A file that is
 * compiled in several ways is read in each, and only what suits them all is replaced. */
typedef struct pw_raise_options {
    const char *path;
    const char *includer; /* of a C++ header; NULL to look for one in its project */
    /* Optional: of the calls that were seen to compile `path`, the one at a position, if any. */
    bool (*observed_call)(void *state, const char *path, int position, pw_c_call *call);
    pw_c_call partial_call;   /* optional: the last resort, since flags may be missing from it */
    const char *database;     /* compile_commands.json or its folder; NULL to look near the file */
    const char *const *flags; /* optional: the user's, perhaps after a compiler, ending with NULL */
    /* Optional: the built program and its own libraries, ending with NULL. Their symbols are
     * checked against the BLAS's. Otherwise those of the sources around the file are. */
    const char *const *binaries;
    const pw_tactic_set *tactics; /* NULL for the shipped ones */
    pw_raise_target target;
    const pw_raise_backend *backend; /* optional, in place of PW_RAISE_BLAS */
    bool strict;                     /* change no bit of any result */
    bool parallel;                   /* for PW_RAISE_LOOPS: OpenMP's threads may be used */
    int64_t minimum_work; /* multiplications below which loops stay; 0 for each tactic's own */
    const char *function; /* only this one; NULL for all */
    int line;             /* only nests around this line; 0 for all */
    pw_buffer
        *diagnostics; /* optional: receives the compiler's own, if the file does not compile */
    /* Optional: says after which passes to append the IR of each nest to `printed`. */
    bool (*should_print)(void *state, const char *pass);
    bool (*is_disabled)(void *state, const char *pass); /* optional */
    void *state;
    pw_buffer *printed;
    bool writes_checks; /* also write each replacement so that it checks itself */
} pw_raise_options;

typedef struct pw_raised_size {
    const char *name;       /* "m" */
    const char *expression; /* C that is valid just before the nest */
    bool is_known;
    int64_t value;
} pw_raised_size;

/* The work of one operation, in the words of `accel`. */
typedef struct pw_raised_kernel {
    const char *kernel; /* gemm, gemv, dot or axpy: a syrk is half a gemm, a ger many axpys */
    const char *dtype;  /* f32 or f64 */
    int size_count;
    pw_raised_size sizes[4]; /* batch, m, n and k, of which it has some */
} pw_raised_kernel;

typedef struct pw_raised_operation {
    const char *operation; /* the tactic's name: gemm, ttgt, convolution, ... */
    const char *function;  /* what is called, or NULL */
    int line;              /* of the statement that it comes from */
    pw_raised_kernel kernel;
} pw_raised_operation;

/* The kind of reason for which a nest was left, so that no caller has to read its words. */
typedef enum pw_reason_code {
    PW_REASON_OTHER,       /* it could not be analysed, or no routine fits it; or it was raised */
    PW_REASON_NO_PRODUCTS, /* it sums nothing, so it is not linear algebra */
    PW_REASON_TOO_SMALL,   /* a routine fits, but there is too little work */
    PW_REASON_TEXT,        /* it could be raised, but its text cannot safely be replaced */
} pw_reason_code;

/* A loop with all that is inside it, or several adjacent ones that were raised as one. */
typedef struct pw_nest {
    const char *function;
    int line;
    int last_line;
    const char *reason; /* why it was left alone; NULL if it was raised */
    pw_reason_code reason_code;
    int operation_count;
    const pw_raised_operation *operations;
    bool reorders_sums;
    pw_program *program;  /* if raised; where there are several versions, the first */
    const char *workload; /* YAML for `accel predict`, with unknown sizes left open; or NULL */
    size_t start;         /* the bytes that `replacement` takes the place of */
    size_t end;
    const char *replacement;
    const char *original; /* for pw_raising_build_original; NULL if that is not possible */
    const struct pw_attempt *attempt;        /* the raiser's own */
    const char *checked_replacement;         /* with `writes_checks`: see pw_c_write_checked_ops */
    const pw_transformation *transformation; /* if it was transformed, and so has no `program` */
} pw_nest;

typedef struct pw_raising pw_raising;

/* Fails, returning NULL, if the file cannot be read or does not compile. */
pw_raising *pw_raise_file(const pw_raise_options *options, pw_error *error);
void pw_raising_destroy(pw_raising *raising);
/* Keeps any output of this process from replacing the file or a header that it includes. */
void pw_raising_protect_sources(const pw_raising *raising);

/* The real paths of the project's own C++ headers that the file includes and that have loops; NULL
 * past the last. Each can be raised by itself, with this file as its `includer`. */
const char *pw_raising_header(const pw_raising *raising, size_t position);

/* In the order of the source. A loop that was left comes before those inside it. */
size_t pw_raising_nest_count(const pw_raising *raising);
const pw_nest *pw_raising_nest(const pw_raising *raising, size_t position);
/* The raised nest around a line, or else the innermost that was left; or NULL. */
const pw_nest *pw_raising_nest_at_line(const pw_raising *raising, int line);

/* Tries transformations on the loops that reach into some lines, or with 0 on all. What they give,
 * and the loops that they leave, are listed apart from the nests above. They are written too, so a
 * caller must set to NULL the `replacement` of those that it does not want, or that overlap. */
void pw_raising_transform(pw_raising *raising, int first_line, int last_line,
                          const pw_transform_options *options);
/* In the order of the source; NULL past the last. */
pw_nest *pw_raising_transformed(const pw_raising *raising, size_t position);

/* Leaves a raised nest out of the source and the diff that are written. */
void pw_raising_keep_original(pw_raising *raising, size_t position);

/* These append to `out`, for one nest or, if `only` is NULL, for all. One of pw_raising_transformed
 * stands for them all, since patches of adjacent loops would not apply one after the other. */

void pw_raising_write_source(const pw_raising *raising, const pw_nest *only, pw_buffer *out);
/* What must stand at the top of the file for the replacements to compile. */
void pw_raising_write_preamble(const pw_raising *raising, const pw_nest *only, pw_buffer *out);
/* Lines of Fortran that tell the hook of an instrumented program a value. */
void pw_raising_write_hook(const pw_raising *raising, pw_hook hook, const char *value,
                           pw_buffer *out);
/* A unified diff from a/`path` to b/`path`; nothing if nothing changes. */
void pw_raising_write_diff(const pw_raising *raising, const pw_nest *only, const char *path,
                           pw_buffer *out);
/* One YAML document for `accel predict`. Fails if nothing was raised. */
bool pw_raising_write_workload(const pw_raising *raising, const pw_nest *only, pw_buffer *out,
                               pw_error *error);

/* For PW_RAISE_TENSORS: builds the nest's own text into a shared object with the function
 * `int pw_original(void **data)`, which takes the program's tensors and returns 0 if it ran.
 * `sizes` has a number and a comma for each size that the program had at first. Fails if the nest's
 * inputs cannot be set from outside, as when a size is computed. */
bool pw_raising_build_original(pw_raising *raising, const pw_nest *nest, const char *sizes,
                               const char *library);

/* An identifier for a C expression: `m->rows` gives m_rows. */
const char *pw_identifier_for(pw_ir *ir, const char *text);

/* The passes that `should_print` is asked about, in order; NULL past the last. */
const char *pw_raise_pass_name(size_t position);
