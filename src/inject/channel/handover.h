/* How a thread asks the recorder to sample it from outside, with all that it starts. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    PW_HANDOVER_REQUESTS = 128
};

typedef enum pw_handover_scope {
    PW_HANDOVER_THREAD,
    PW_HANDOVER_PROCESS, /* all its threads */
    PW_HANDOVER_EXEC,    /* from the next exec, of the thread or of a child */
} pw_handover_scope;

typedef struct pw_handover_request {
    int32_t tid; /* as the thread's own PID namespace numbers it */
    pw_handover_scope scope;
} pw_handover_request;

/* In shared memory. All zeros is an empty desk. */
typedef struct pw_handover_desk {
    _Atomic uint32_t bell;          /* a futex that changes to wake the recorder */
    _Atomic uint32_t is_unattended; /* a request timed out, so others do not wait */
    _Atomic uint32_t requests[PW_HANDOVER_REQUESTS]; /* futexes; 0 where free */
} pw_handover_desk;

/* Returns when the recorder has answered, or after a second if it is stopped or dead. It changes
 * no private memory but errno, so the child of a vfork() may call it. */
void pw_handover_ask(pw_handover_desk *desk, pw_handover_request request);

/* For the recorder. `*position` starts at 0; each request must be answered before the next call. */
bool pw_handover_next(pw_handover_desk *desk, unsigned *position, pw_handover_request *request);
void pw_handover_answer(pw_handover_desk *desk, unsigned *position);

/* A sleep that is not the program's, and so no wait of its profile. */
void pw_sleep_unseen(int64_t duration_ns);

void pw_handover_ring(pw_handover_desk *desk);

/* Sleeps unless the bell has rung since `*heard` was set, and sets it anew. */
void pw_handover_listen(pw_handover_desk *desk, uint32_t *heard, int64_t timeout_ns);
