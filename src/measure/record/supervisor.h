/* The thread that waits for the end of the recording, and passes signals on to the program. */
#pragma once

#include <pthread.h>

#include "base/system/relay.h"
#include "measure/record/collect/collector.h"
#include "measure/record/usage.h"

typedef struct pw_supervisor {
    int pid;
    bool is_child; /* if not, a signal or the end of the window ends the recording */
    uint64_t window_end_ns;
    pw_collector *collector; /* is stopped at the end */
    pw_relay relay;
    pthread_t thread;
    bool started;
    /* Once it has been joined: */
    int wait_status;
    int64_t end_ns;
    pw_usage usage;
    int64_t queued_ns; /* for which its main thread waited for a CPU; 0 if unknown */
} pw_supervisor;

/* Blocks the signals that it handles, and those by which a failed write would end the recorder.
 * Call it before any thread is started. */
void pw_supervisor_take_signals(bool is_child, pw_signal_state *original);

bool pw_supervisor_start(pw_supervisor *supervisor, pw_error *error);

/* Waits for its end, if it was started. */
void pw_supervisor_join(pw_supervisor *supervisor);
