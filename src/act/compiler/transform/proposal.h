/* What the files share that try transformations on a source file. */
#pragma once

#include "act/compiler/raise/raising.h"
#include "act/compiler/transform/outline/reader.h"
#include "act/compiler/transform/write/writer.h"

/* One region with its best plan. It owns its IR. */
typedef struct pw_proposal {
    pw_ir ir;
    pw_raising *raising;
    pw_c_region region;
    pw_transform_options options;
    pw_compiler_habits habits;
    const char *reason; /* NULL if it has a plan that can be written */
    pw_outline outline;
    pw_plan original;
    pw_plan plan;
    pw_plan_guard guard;
    pw_c_extent extent;       /* of the text that is replaced */
    const char *outer_margin; /* if that starts at the end of a header, which then gets a brace */
    double gain;
    bool needs_this_cpu;   /* the compiler vectorises it only with -march=native */
    bool needs_vectoriser; /* which the build does not turn on */
    bool is_confirmed;
    struct pw_proposal *other_instance; /* it owns that too: the same loops, with other types */
} pw_proposal;

typedef PW_ARRAY(pw_proposal *) pw_proposal_list;

/* proposal.c */
pw_proposal *pw_proposal_create(pw_raising *raising, const pw_c_region *region,
                                const pw_transform_options *options,
                                const pw_compiler_habits *habits);
void pw_proposal_destroy(pw_proposal *proposal);
/* The flags that it and its other instances need and the build lacks, separated by spaces. */
const char *pw_proposal_flags(pw_proposal *proposal);
const char *pw_write_proposal(pw_proposal *proposal, pw_plan_form form);
size_t pw_count_lines(const char *text, size_t size);
/* Whether its gain rests on nothing else. */
bool pw_only_vectorises(const pw_plan *plan);
/* Fills a nest whose place is set. Its text is moved to the source's arena. */
void pw_describe_proposal(pw_proposal *proposal, pw_nest *nest);

/* c_family.c */
pw_text_reader pw_c_text_reader(pw_c_source *source);
pw_compiler_habits pw_habits_of(const pw_c_flags *flags);
/* Whether the file, or the project around it, may look at the errors that libm leaves there. */
bool pw_may_read_errno(pw_c_source *source);
bool pw_can_take_threads(pw_c_source *source, const pw_c_function *function);
/* Whether the statement is one of a list in braces, so that several may take its place. */
bool pw_stands_in_braces(const pw_c_node *statement);
/* Returns why the region's text must stay as it is, or NULL. */
const char *pw_check_c_text(pw_proposal *proposal);

/* fortran.c: these return why the region's text, or its plan, rules it out; or NULL. */
pw_text_reader pw_fortran_text_reader(pw_c_source *source);
const char *pw_check_fortran_text(pw_proposal *proposal);
const char *pw_check_fortran_plan(pw_proposal *proposal);
/* Whether the project has lines such as `!$ use omp_lib`. They are comments in a serial build, but
 * -fopenmp-simd turns them into code. */
bool pw_fortran_has_openmp_code(pw_c_source *source);
/* Makes whole lines in the file's form from what a plan's writer gave. */
const char *pw_finish_fortran_text(pw_proposal *proposal, const pw_layout *layout,
                                   const char *text);

/* probe.c: has the user's compiler confirm that the proposals compile, and are vectorised where
 * they count on that. Each of the others is replaced by a lesser one, or is given a reason. They
 * must be in the order of the source. */
void pw_confirm_proposals(pw_raising *raising, pw_proposal_list *proposals);
