/* Tells a signal that was sent to this process alone from one that the program got too.
 *
 * A terminal, `timeout` and job schedulers signal a whole group of processes; `kill` signals one.
 * The receiver cannot tell which. So an idle process stands in the same group, and is asked. */
#pragma once

#include <signal.h>

typedef struct pw_witness {
    int pid; /* 0 if there is none */
    int socket;
} pw_witness;

/* `signals` must be blocked. Without a witness, every signal counts as sent to this process alone.
 */
void pw_witness_start(pw_witness *witness, const sigset_t *signals);

/* Adds to `seen` how often the witness has had each signal since it was last asked. */
void pw_witness_ask(const pw_witness *witness, unsigned seen[NSIG]);

void pw_witness_stop(pw_witness *witness);
