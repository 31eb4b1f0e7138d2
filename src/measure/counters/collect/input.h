/* Gives each run of a program the same standard input. A file is read again from the same place.
 * What comes down a pipe is kept as the first run takes it, and played again for the others. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

typedef struct pw_repeated_input {
    off_t start; /* in a file; -1 otherwise */
    int spool;   /* what the pipe has given so far; -1 for other input */
    int ends[2]; /* of the pipe to the current run */
    int stop;    /* becomes readable when the run has ended */
    int failure; /* the errno with which the spool could not be made or written, or 0 */
    bool feeding;
    pthread_t feeder;
} pw_repeated_input;

void pw_input_open(pw_repeated_input *input);
/* Returns the descriptor that the next run should read, or 0 for ours. */
int pw_input_begin_run(pw_repeated_input *input);
void pw_input_end_run(pw_repeated_input *input);
/* Between runs. Fails if a run would not get, or did not get, all of the input. */
bool pw_input_check(const pw_repeated_input *input, pw_error *error);
void pw_input_close(pw_repeated_input *input);
