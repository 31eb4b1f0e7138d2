/* What the files of the raiser share. */
#pragma once

#include "act/compiler/c/source.h"
#include "act/compiler/raise/raise.h"

enum {
    PW_MAX_VERSIONS = 12
};

/* One try at raising a region, which owns its IR. */
typedef struct pw_attempt {
    pw_ir ir;
    pw_raising *raising;
    pw_c_region region;
    pw_c_extent extent;
    const char *reason; /* NULL if it succeeded */
    int version_count;
    pw_program *versions[PW_MAX_VERSIONS]; /* the first whose conditions hold runs */
    pw_reason_code reason_code;
    bool suits_inner_loops; /* one loop further in, the same calls would need less memory */
    bool drops_scratch;     /* one of the user's work arrays is no longer needed */
    const struct pw_attempt *other_instance; /* the same loops, in another instantiation */
    const char *original;
    pw_buffer printed;
} pw_attempt;

typedef PW_ARRAY(const pw_nest *) pw_nest_list;

struct pw_raising {
    pw_raise_options options;
    pw_c_source source;
    pw_tactic_set own_tactics;
    PW_ARRAY(pw_nest) nests;
    PW_ARRAY(pw_nest *) transformed;
    PW_ARRAY(pw_attempt *) attempts;       /* those that succeeded */
    PW_ARRAY(pw_raising *) other_readings; /* of the same file, as other calls compile it */
    bool is_read;
};

/* raise.c: reads the file as one call compiles it. Destroy the result even if it is not read. */
pw_raising *pw_read_raising(const pw_raise_options *options, int call_number, pw_error *error);
/* Makes a nest one that was left. */
void pw_undo_nest(pw_nest *nest, const char *reason);

/* readings.c: the first fills `other_readings`. The second undoes each nest, raised or transformed,
 * for which one of them would write something else. */
void pw_add_other_readings(pw_raising *raising);
void pw_undo_disputed_nests(pw_raising *raising);

/* attempt.c: takes a region through every level of the IR. */
pw_attempt *pw_attempt_create(pw_raising *raising, const pw_c_region *region);
void pw_attempt_destroy(pw_attempt *attempt);

/* judge.c: whether a raised program is worth having. These return why not, or NULL. */
const char *pw_judge_program(pw_program *program, const pw_raise_options *options,
                             pw_reason_code *code);
const char *pw_judge_interchange(pw_program *program, const pw_op *before,
                                 const pw_raise_options *options);
/* The named operation with the most loops, or NULL. */
const pw_op *pw_main_operation(const pw_program *program);

/* search.c: decides which regions to raise, and adds a nest for each loop. */
void pw_search_function(pw_raising *raising, const pw_c_function *function);
/* A nest that has only its place. */
pw_nest pw_locate_nest(const pw_c_source *source, const pw_c_region *region);

/* rewrite.c: the text that replaces a region. */
void pw_write_replacements(pw_attempt *attempt, pw_nest *nest);
/* rewrite_fortran.c */
const char *pw_write_fortran_replacement(pw_attempt *attempt, const char *comment, bool is_checked);

/* edits.c: the new source, with the conditionals that the user's compiler decided left out. */
void pw_raising_write_as_parsed(const pw_raising *raising, pw_buffer *out);

/* clashes.c: these return why the user's names rule out the BLAS, or a nest's new code; or NULL. */
const char *pw_check_blas_names(pw_raising *raising);
const char *pw_check_new_names(pw_raising *raising, const pw_nest *nest);

/* kernel.c */
void pw_describe_operations(pw_nest *nest);
void pw_write_workload(const pw_nest_list *nests, const char *name, pw_buffer *out);

/* original.c: the file with the function pw_original added, or NULL. */
const char *pw_wrap_original(pw_attempt *attempt, const pw_program *program);

/* stand_alone.c */
void pw_make_stand_alone(pw_program *program);
