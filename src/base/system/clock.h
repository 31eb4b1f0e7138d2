/* The clocks, in integer nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

/* It is defined here, and weak, since some users of this header link no library. */
__attribute__((weak)) int (*pw_read_clock)(clockid_t clock, struct timespec *now) = clock_gettime;

static inline int64_t pw_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    pw_read_clock(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* The monotonic clock. */
static inline int64_t pw_now_ns(void)
{
    return pw_clock_ns(CLOCK_MONOTONIC);
}
