/* What the probe, inside the counted program, and the counting process say to each other.
 *
 * Each request is one connection to a Unix socket: one message, one reply. The counting process
 * opens every counter and owns every log, so a program that crashes loses nothing. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* The environment variable that holds the socket's name in the abstract name space. */
#define PW_PROBE_SOCKET_VARIABLE "PERFWRIGHT_COUNT_SOCKET"

enum {
    PW_PROBE_LOG_WORDS = 32 * 1024,
    /* The kernel refuses a group that reads as more than 16 KiB. */
    PW_GROUP_EVENT_LIMIT = 2000
};

typedef enum pw_probe_request_kind {
    PW_PROBE_ATTACH = 1, /* The reply carries the thread's log and its group of counters. */
    PW_PROBE_DRAIN,      /* The thread waits for its log to be emptied. */
    PW_PROBE_REOPEN,     /* The reply carries the group again, since the program closed it. */
    PW_PROBE_GOODBYE     /* The process is exiting. */
} pw_probe_request_kind;

typedef struct pw_probe_request {
    uint32_t kind;
    uint32_t thread_id;
} pw_probe_request;

/* What read() gives for a group: the CPU time that leads it, then its events. */
typedef struct pw_group_reading {
    uint64_t count_total;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t counts[PW_GROUP_EVENT_LIMIT + 1];
} pw_group_reading;

/* How much of one counter's count is the probe's doing. */
typedef struct pw_probe_overhead {
    uint64_t last_reading;
    uint64_t per_note;
    uint64_t total;
} pw_probe_overhead;

/* One thread's notes, in memory shared by both sides. */
typedef struct pw_probe_log {
    _Atomic uint64_t used_bytes;
    uint32_t count_total;     /* Readings in each note that begins or ends something. */
    uint32_t multiplexed;     /* Then the probe drains at each such note, and we fill them in. */
    uint32_t lost_counters;   /* Set by the probe, which then logs no more. */
    pw_group_reading reading; /* The probe's, kept off the thread's stack. */
    pw_probe_overhead overheads[PW_GROUP_EVENT_LIMIT + 1]; /* The notes' readings lack these. */
    uint64_t notes[PW_PROBE_LOG_WORDS];
} pw_probe_log;
