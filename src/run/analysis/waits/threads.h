/* The waits of threads, as `record --wall` keeps them: see markers.h. */
#pragma once

#include "run/analysis/waits/landmarks.h"
#include "run/analysis/waits/markers.h"

/* A wait in Python's `threading` module, and not for a lock that the program took itself. */
#define PW_OBJECT_PYTHON_EVENT "Python condition, event or queue"

pw_wait_source pw_find_thread_waits;

/* Fills in all of `row` but its figures, with text in `arena`. False for a context that is no wait,
 * or one that has no row: for a CPU, for another thread's end, inside MPI, or of an idle helper. */
bool pw_describe_wait(pw_stack_guide *guide, pw_id context, pw_arena *arena, pw_wait_row *row);

/* Whether the waiter needed the other thread to get somewhere, and not to let go of something. */
bool pw_wait_is_handover(const pw_wait_row *row);

/* For each context, how long its waits held up the end of a process, for the caller to free; NULL
 * on failure. */
double *pw_wait_clock_times(pw_run *run, pw_error *error);
