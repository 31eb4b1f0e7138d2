/* Builds and runs variants of a user's project, so that nothing they write reaches the user's
 * files.
 *
 *     pw_experiment *experiment = pw_experiment_open(&options, &error);
 *     pw_variant *faster = pw_variant_create(experiment, &error);
 *     pw_variant_write(faster, "/home/me/app/solve.c", text, size, &error);
 *     pw_variant_build(faster, &(pw_build_settings){.compilers.flags = flags}, &build, &error);
 *     pw_execution *run = pw_variant_run(faster, &(pw_execution_settings){0}, &error);
 *
 * Any number of variants can exist at once. race.h times variants against each other, and
 * compare.h says whether they did the same. Paths are always the user's. A function fails only
 * where the fault is not the command's: how that fared is in its outcome. */
#pragma once

#include "act/experiment/sandbox/sandbox.h"
#include "act/experiment/step.h"

typedef struct pw_experiment pw_experiment;
typedef struct pw_variant pw_variant;

/* What these point to must outlive the experiment. */
typedef struct pw_experiment_options {
    const char *project;        /* a folder */
    const char *build_command;  /* for a shell in that folder; NULL if nothing is to be built */
    const char *const *command; /* ends with NULL */
    const char *run_folder;     /* NULL for the project */
    const char *input_path;     /* every run's standard input: "-" for all of ours, NULL for none */
    bool allows_network; /* lets commands reach other programs, whose work cannot be undone */
} pw_experiment_options;

/* Fails, returning NULL, where the kernel offers no way to protect the user's files. */
pw_experiment *pw_experiment_open(const pw_experiment_options *options, pw_error *error);
/* Destroy its variants and executions first. */
void pw_experiment_close(pw_experiment *experiment);
/* A sentence on how the sandbox can make a command fail that works outside it. */
const char *pw_experiment_limits(const pw_experiment *experiment);
/* If not, a build must be finished before any other command starts. */
bool pw_experiment_can_build_several(const pw_experiment *experiment);

/* The project as it is now, with whatever the user has built in it. */
pw_variant *pw_variant_create(pw_experiment *experiment, pw_error *error);
void pw_variant_destroy(pw_variant *variant);
/* Replaces or adds a file, at a full path in the project. */
bool pw_variant_write(pw_variant *variant, const char *path, const void *bytes, size_t size,
                      pw_error *error);
/* Makes a file look changed, so that the next build compiles it. */
bool pw_variant_touch(pw_variant *variant, const char *path, pw_error *error);
/* A hash of the code and data in the programs and shared libraries that its builds wrote, without
 * their debug data; 0 if there are none. */
uint64_t pw_variant_fingerprint(const pw_variant *variant);

typedef struct pw_build_settings {
    pw_compiler_changes compilers;
    /* A build system cannot know of new flags, so every source file is touched first. This leaves
     * that out, where only the files that were written or touched need compiling. */
    bool keeps_objects;
    const char *const *environment; /* "NAME=VALUE" to set or "NAME" to unset; ends with NULL */
    int64_t time_limit_ns;          /* 0 for none */
    const char *command;            /* NULL for the experiment's */
} pw_build_settings;

/* A command that has been started in the sandbox. */
typedef struct pw_started_command {
    pw_visit visit;
    pw_keeper keeper;
    int errors; /* the file that receives them */
} pw_started_command;

typedef struct pw_build {
    pw_outcome outcome;
    char *log; /* the end of its output and errors */
    pw_compiler_calls calls;
    pw_started_command started;
} pw_build;

/* Runs the build command. What it writes stays in the variant. Free `build` whatever the outcome.
 */
bool pw_variant_build(pw_variant *variant, const pw_build_settings *settings, pw_build *build,
                      pw_error *error);
/* The same in two halves. A build that has started must be finished. */
bool pw_variant_start_build(pw_variant *variant, const pw_build_settings *settings, pw_build *build,
                            pw_error *error);
bool pw_finish_build(pw_build *build, pw_error *error);
void pw_build_free(pw_build *build);

typedef struct pw_execution_settings {
    const char *const *command; /* NULL for the experiment's */
    const char *const *environment;
    int64_t time_limit_ns;
    /* Its waits for the disk are not being timed, so fsync may do nothing. That also saves the
     * sandbox a flush of the file system after the run, which can take longer than the run. */
    bool may_skip_flushes;
} pw_execution_settings;

/* One run of a variant, and all that it left. */
typedef struct pw_execution {
    pw_outcome outcome;
    const char *output_path;
    const char *errors_path;
    char *errors_tail;
    pw_changed_files files;
    char *folder; /* that holds all of this */
} pw_execution;

/* What the run writes is kept apart, so every run finds the variant as it was built. To carry a
 * file on, such as a profile for the compiler, read it from `files` and write it to a variant. */
pw_execution *pw_variant_run(pw_variant *variant, const pw_execution_settings *settings,
                             pw_error *error);
void pw_execution_destroy(pw_execution *execution);
