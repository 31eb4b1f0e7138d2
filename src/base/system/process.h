/* Runs another program to its end, with no shell in between. */
#pragma once

#include <stdint.h>

#include "base/containers/buffer.h"

typedef struct pw_process_options {
    const char *const *arguments;   /* ends with NULL; the first is looked up on PATH */
    const char *const *environment; /* "NAME=VALUE" to set or "NAME" to unset; ends with NULL */
    const char *folder;             /* NULL for ours */
    const char *input_path;         /* NULL for /dev/null */
    pw_buffer *output;              /* receives standard output; NULL leaves it ours */
    pw_buffer *errors;              /* the same for standard error; may be `output` */
    int64_t time_limit_ns;          /* 0 for none; past it the program and its children die */
    bool makes_no_files;            /* so it needs no TMPDIR of its own */
} pw_process_options;

typedef struct pw_process_result {
    int status; /* the exit status, or 128 plus the signal that ended it */
    bool timed_out;
    int64_t elapsed_ns;
} pw_process_result;

/* Fails only if the program could not be started. Its TMPDIR is a scratch folder, so it leaves
 * nothing there even if it is killed. */
bool pw_process_run(const pw_process_options *options, pw_process_result *result, pw_error *error);

/* Where PATH finds an executable, for the caller to free; NULL if nowhere. */
char *pw_find_program(const char *name);
/* The same for a command that the user typed: on failure, `error` says how to mend it. */
char *pw_require_program(const char *command, pw_error *error);
