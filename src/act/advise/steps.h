/* The steps of advising, in the order in which they are taken. */
#pragma once

#include "act/advise/rule.h"

#define PW_HOST_DEVICE "host"

/* sources.c: reads a source file once, with the flags that it was built with as far as is known. */
pw_hot_source *pw_advice_source(pw_advice *advice, const char *path, const char *module);

/* loops/machine.c: fills the advice's `code`. */
void pw_read_machine_code(pw_advice *advice);

/* loops/gather.c */
void pw_find_hot_loops(pw_advice *advice);
bool pw_is_hot(const pw_advice *advice, double time_ns);

/* clock.c: the first fills the advice's times, and the second each loop's `elapsed_ns`. */
bool pw_find_times(pw_advice *advice, pw_error *error);
bool pw_find_loop_times(pw_advice *advice, pw_error *error);
/* Of the whole program, if the loop took `seconds`. */
double pw_speedup_if(const pw_advice *advice, const pw_hot_loop *loop, double seconds);

/* loops/machine.c: fills each loop's `code`, `machine` and `multiply_adds`. */
void pw_explain_machine_code(pw_advice *advice);

/* loops/remarks.c: fills each loop's `vector_remark`, if there is a build command. */
void pw_ask_compiler(pw_advice *advice);

/* blas/stand_in.c: how long a multiply-add takes here, in a loop like this one over such a matrix.
 */
double pw_time_multiply_add_ns(const pw_machine_loop *machine, double rows, double columns);

/* verify/rebuild.c: opens the experiment on the advice's folder, and builds the program in it. */
bool pw_observe_build(pw_advice *advice, pw_error *error);

/* blas/sizes.c and verify/probes.c: fill the `work` of the loops that were raised. */
bool pw_estimate_sizes(pw_advice *advice, pw_hot_loop *loop, pw_error *error);
bool pw_measure_sizes(pw_advice *advice, pw_error *error);
/* A whole number; 1 if the operation has no such size. */
double pw_size_named(const pw_sized_operation *sized, const char *name);

/* blas/devices.c */
bool pw_predict_devices(pw_advice *advice, pw_error *error);

/* loops/transform.c: adds to `patched` the nests that gain by being transformed. */
void pw_transform_loops(pw_advice *advice);

/* patch.c */
void pw_choose_folder(pw_advice *advice);
/* Relative to the advice's folder; NULL if it lies outside. */
const char *pw_path_in_project(const pw_advice *advice, const char *path);
/* Whether BLAS on this CPU gains enough for the loop to be replaced. */
bool pw_blas_gains(const pw_hot_loop *loop);
void pw_write_patch(pw_advice *advice);
/* The patch for one raised nest, or for all the transformed ones of a file, with its flags. */
pw_change pw_change_of(pw_advice *advice, const pw_hot_source *source, const pw_nest *nest);

/* rules.c: fills and ranks the findings. */
bool pw_apply_rules(pw_advice *advice, pw_error *error);

/* loops/describe.c: a finding with no advice. */
pw_finding pw_describe_loop(pw_advice *advice, const pw_hot_loop *loop);
/* A sentence, or NULL. It speaks of BLAS only for a loop that resembles linear algebra. */
const char *pw_why_not_patched(pw_advice *advice, const pw_hot_loop *loop);

/* verify/verify.c */
bool pw_verify_patch(pw_advice *advice, pw_error *error);

/* Whether its file was given to the raiser, with whatever outcome. */
static inline bool pw_loop_has_c_source(const pw_hot_loop *loop)
{
    return loop->source && loop->source->was_read;
}

static inline bool pw_loop_is_raised(const pw_hot_loop *loop)
{
    return loop->nest && !loop->nest->reason && !loop->refusal && !loop->gives_way;
}
