/* Starts a program in two steps. Between them its process exists but has run nothing, so that perf
 * events can be attached to it. To just run a program, use base/system/process.h. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "base/error.h"

/* How a command found its signals before it took them over, and so how a program must find them. */
typedef struct pw_signal_state {
    sigset_t mask;
    struct sigaction child_action;
} pw_signal_state;

typedef struct pw_child_options {
    const char *const *arguments;   /* ends with NULL; the first is looked up on PATH */
    const char *const *environment; /* "NAME=VALUE" to set or "NAME" to unset; ends with NULL */
    const char *folder;             /* NULL for ours */
    int descriptors[3];             /* for its input, output and errors; 0 leaves each as ours */
    bool isolated;                  /* in a process group of its own, and killed if we die */
    const pw_signal_state *signals; /* NULL for ours */
} pw_child_options;

typedef struct pw_child {
    pid_t process; /* 0 if there is none */
    bool isolated;
    int gate; /* a socket: a byte releases it, and errno comes back if its exec fails */
    const char *name;
} pw_child;

/* Makes the process, and holds it. `options->arguments` must outlive `child`. */
bool pw_child_prepare(pw_child *child, const pw_child_options *options, pw_error *error);

/* Lets it run the program, and returns at once. */
void pw_child_release(const pw_child *child);

/* Call it once after the release. Waits for the exec, and fails if the program could not be
 * started. Either way the caller reaps the process, before or after. */
bool pw_child_confirm_start(pw_child *child, pw_error *error);

/* Kills and reaps a process whose start was not confirmed. Does nothing to any other. */
void pw_child_cancel(pw_child *child);

/* Leaves it to be reaped. */
bool pw_child_has_ended(pid_t process);

/* Sends the signal to the program, or to its whole group if it is isolated. A group that is still
 * at work gets SIGTERM a moment before SIGKILL, so that a compiler can remove its temporary files.
 */
void pw_child_signal(const pw_child *child, int signal_number);

/* Lets this process open as many files as it may. Children get the old limit back. */
void pw_raise_descriptor_limit(void);
