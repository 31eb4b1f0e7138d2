/* What the profiled programs share. Each case checks that it behaves as it would alone, and spends
 * a known CPU time in functions whose names the tests look for. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#if __has_attribute(noipa)
#define SEPARATE __attribute__((noipa))
#else
#define SEPARATE __attribute__((noinline))
#endif

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);                \
            exit(99);                                                                              \
        }                                                                                          \
    } while (0)

enum {
    WORK_MS = 120
};

static inline __attribute__((always_inline)) double clock_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static inline __attribute__((always_inline)) void spin(long turns)
{
    unsigned long value = 3;
    for (long i = 0; i < turns; i++) {
        value *= value;
        __asm__ volatile("" : "+r"(value));
    }
}

/* Uses this much CPU time in the calling function itself. It reads the CPU clock seldom: that lets
 * the scheduler switch between ticks, and on a busy machine no tick might then find the thread. */
static inline __attribute__((always_inline)) void burn(double milliseconds)
{
    double end = clock_ms(CLOCK_THREAD_CPUTIME_ID) + milliseconds;
    double left = milliseconds;
    while (left > 0) {
        double until = clock_ms(CLOCK_MONOTONIC) + left;
        while (clock_ms(CLOCK_MONOTONIC) < until)
            spin(100000);
        left = end - clock_ms(CLOCK_THREAD_CPUTIME_ID);
    }
}

typedef struct test_case {
    const char *name;
    void (*run)(char **arguments);
} test_case;

/* Each ends with {0}. */
extern const test_case stack_cases[], signal_cases[], process_cases[], time_cases[];
extern const test_case signal_stack_cases[], restriction_cases[];

void work(double milliseconds);
