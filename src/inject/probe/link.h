/* The probe's link to the counting process: one log and one group of counters for each thread. */
#pragma once

#include "inject/probe/protocol.h"

#include <stdbool.h>

typedef struct pw_probe_thread {
    pw_probe_log *log; /* Null until the thread is attached. */
    int group;         /* A descriptor. */
    bool refused;      /* Attaching failed, and is not tried again. */
    bool is_calibrated;
    bool is_calibrating;
} pw_probe_thread;

/* Returns false if the program is not being counted. May be called many times. */
bool pw_probe_link_start(void);

/* The calling thread's state, attached on first use, or null if it cannot be. Keeps errno. */
pw_probe_thread *pw_probe_link_thread(void);

/* Has the counting process empty the calling thread's log. Keeps errno. */
bool pw_probe_link_drain(void);

/* Gets a new descriptor for the calling thread's group. Keeps errno. */
bool pw_probe_link_reopen(void);
