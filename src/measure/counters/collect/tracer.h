/* Follows the threads that a program starts, with ptrace, so that each can be given counters of
 * its own before it runs.
 *
 * Counters that threads inherit can only be read as a sum, and hold their hardware all the same.
 * So where there is no room for a second set, this is the only way to have both each thread's
 * counts and exact totals. */
#pragma once

#include <sys/types.h>

#include "base/containers/array.h"
#include "base/containers/map.h"

/* Start one with the first three fields set and all else zero. */
typedef struct pw_tracer {
    void *context;
    /* Called for each new thread before it runs, and for each when it has ended. */
    void (*thread_begins)(void *context, pid_t thread);
    void (*thread_ends)(void *context, pid_t thread);
    pw_map threads; /* to whether it has been announced */
    int root_stop;  /* the signal that keeps the root stopped, or 0 */
    PW_ARRAY(struct pw_wait_report) postponed;
} pw_tracer;

/* Stops every thread of `root` and its descendants, calls `while_stopped`, announces them all and
 * lets them go on. Fails, with errno, if `root` cannot be traced. Then call pw_tracer_reap. */
bool pw_tracer_seize(pw_tracer *tracer, pid_t root, void (*while_stopped)(void *context));

/* Deals with all that has happened to traced threads, without waiting. Returns true, with the
 * status of waitpid, if `root` has ended. It serves an untraced `root` too. */
bool pw_tracer_reap(pw_tracer *tracer, pid_t root, int *status);

/* Stops tracing the threads of `process`, or all threads for 0. Then call pw_tracer_reap. */
void pw_tracer_release(pw_tracer *tracer, pid_t process);

void pw_tracer_free(pw_tracer *tracer);
