/* Lets a command stand between the shell and a program: each signal that the command gets reaches
 * the program once, and the command stops when the program does. */
#pragma once

#include "base/system/child.h"
#include "base/system/witness.h"

typedef struct pw_relay {
    pid_t program; /* 0 unless it has begun */
    pw_witness witness;
    bool was_told_to_stop; /* and has not gone on since */
} pw_relay;

/* Blocks every signal for good. Call it before any thread is started. */
void pw_relay_take_signals(pw_signal_state *original);

/* Call it before the program is released. */
void pw_relay_begin(pw_relay *relay, pid_t program);

/* Waits for a signal, at most `patience` unless that is NULL, and passes on all that have come.
 * A change in a child's state ends the wait too. */
void pw_relay_pass_on(pw_relay *relay, const struct timespec *patience);

/* If the program has stopped, and a shell may need to know, stops until either is continued. Only a
 * tracer sees a traced program stop: it gives the signal in `*traced_stop`, which is then cleared.
 */
void pw_relay_stop_with_program(pw_relay *relay, int *traced_stop);

/* Drops the signals that came too late for the program. */
void pw_relay_end(pw_relay *relay);
