/* What the steps that rebuild and rerun the user's program share. They all use the advice's
 * experiment, which pw_observe_build opens. */
#pragma once

#include "act/advise/steps.h"

/* What the patch needs of the build, after the flags `first`. */
pw_compiler_changes pw_changes_for_patch(pw_advice *advice, const char *first);

/* Changes a source, and makes sure that a header's change is built. */
bool pw_write_hot_source(pw_variant *variant, const pw_hot_source *source, const pw_buffer *text,
                         pw_error *error);

/* Builds a variant in which a few sources were changed. `what` names it in a message. */
bool pw_rebuild(pw_advice *advice, pw_variant *variant, pw_compiler_changes changes,
                const char *what, pw_error *error);

typedef struct pw_hook_writer {
    const pw_advice *advice;
    const pw_hot_source *source;
    pw_buffer *out;
} pw_hook_writer;

void pw_write_hook(const pw_hook_writer *writer, pw_hook hook, const char *value);

/* Code to add to the program's sources. Its definitions go at the end of each file. They may
 * include no header, and add to the report with `perfwright_report(const void *, unsigned long
 * bytes)`. */
typedef struct pw_instrument {
    const char *what; /* names the instrumented program in a message */
    const char *declarations;
    const char *definitions;
    const pw_placed_nests *nests; /* some of which may be NULL */
    /* Appends statements to take the nest's place. `number` is its position in `nests`. */
    void (*write)(const pw_nest *nest, size_t number, const char *original, pw_buffer *out);
    /* Fortran cannot hold the definitions, so they are linked in, with this body for the function
     * `perfwright_hook(int pw_what, double *pw_value)`. It can read `pw_number`, the loop's. */
    const char *hook;
    /* Appends the lines that follow the hook's first call. */
    void (*write_fortran)(const pw_hook_writer *writer, const pw_nest *nest, const char *original);
    bool holds_patch;
} pw_instrument;

/* Builds the instrumented program and runs it once. Returns NULL on failure. */
pw_execution *pw_run_instrumented(pw_advice *advice, const pw_instrument *instrument,
                                  pw_error *error);
/* The same, keeping only the outcome and what the program reported. */
bool pw_collect_report(pw_advice *advice, const pw_instrument *instrument, pw_buffer *report,
                       pw_outcome *outcome, pw_error *error);

/* delay.c: adds to the original's executions one in which the patched loops are slow. */
bool pw_add_delayed_run(pw_advice *advice, pw_entrant *original, pw_error *error);

/* self_check.c: runs each patched loop both ways, on the same data in one process. Fills in the
 * verification's `loop_error`, and its `mismatch` if a loop differs or does not run. */
bool pw_check_patched_loops(pw_advice *advice, pw_error *error);
