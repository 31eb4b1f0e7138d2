/* Gives the processor's time-stamp counter a meaning, from readings of it beside the monotonic
 * clock, whose rate the system keeps adjusting. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PW_TICK_ANCHORS = 4096
};

typedef struct pw_tick_anchor {
    uint64_t ticks;
    uint64_t monotonic_ns;
} pw_tick_anchor;

/* A zeroed scale is ready for its first anchor. When it is full, the older half is thinned. */
typedef struct pw_tick_scale {
    pw_tick_anchor anchors[PW_TICK_ANCHORS];
    size_t count;
    size_t interval;    /* the one last used */
    double ns_per_tick; /* in that interval, or 0 */
} pw_tick_scale;

/* Whether the counter runs evenly, and alike on all CPUs. If not, ticks are nanoseconds. */
bool pw_ticks_are_cycles(void);

pw_tick_anchor pw_tick_anchor_now(bool ticks_are_cycles);
/* How far Unix time is ahead of the monotonic clock. It is exact enough to align the ranks of one
 * host, whose messages may take under a microsecond. */
int64_t pw_unix_offset_ns(void);

void pw_tick_scale_add(pw_tick_scale *scale, pw_tick_anchor anchor);

/* More ticks never give an earlier time. */
uint64_t pw_tick_scale_convert(pw_tick_scale *scale, uint64_t ticks);
