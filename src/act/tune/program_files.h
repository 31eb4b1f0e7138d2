/* The files that make up the program being tuned, so that a later search can tell that it changed.
 * They are the files that the commands name, the source code and programs in their folders, and
 * the files that trials are seen to read. Some variables count as files. What the trials themselves
 * write is left out. */
#pragma once

#include <sys/stat.h>

#include "act/tune/read_watch.h"
#include "act/tune/spec.h"
#include "base/containers/intern.h"
#include "run/store/writer.h"

#define PW_RESULT_PROGRAM "program_files"

typedef struct pw_program_file {
    const char *name;   /* from the spec's folder; with no slash, on PATH; or "$VARIABLE" */
    const char *digest; /* NULL for a file that trials write */
    bool is_saved;      /* in the run that is being written */
    bool is_code;       /* so a change while the search runs is the user's, and not a build's */
    struct timespec changed;
} pw_program_file;

/* Start one with `spec` set and all else zero. */
typedef struct pw_program_files {
    const pw_spec *spec;
    pw_intern_table names;
    PW_ARRAY(pw_program_file) files; /* by the number of the name */
    bool has_run;
    pw_read_watch *watch;
    int64_t start_ns;          /* of the survey, in Unix time */
    pw_intern_table read_once; /* the names of files read during one trial, and not the first */
    pw_arena storage;
} pw_program_files;

/* Finds the files and reads them. Call it before any trial. */
void pw_program_files_survey(pw_program_files *program);
/* The name of a file that is not as it was for the trials in `earlier`, or NULL. */
const char *pw_program_files_find_change(pw_program_files *program, pw_run *earlier);
/* Adds the files that were read since the last call, leaves out those that were written, and saves
 * what `writer` lacks. Call it after each trial, and at the end. */
void pw_program_files_save(pw_program_files *program, pw_writer *writer);
void pw_program_files_free(pw_program_files *program);
