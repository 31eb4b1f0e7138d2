/* Twelve variables for hardware breakpoints to watch. A benchmark program writes one whenever it
 * does the thing that the variable is named for, and the processor counts the writes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    WATCHED_COUNT = 12
};

static volatile int watched[WATCHED_COUNT];

static inline void happen(int what)
{
    watched[what] = 1;
}

/* With the argument --events, prints the list to count. The program must not be relocatable. */
static inline bool print_events(int argc, char **argv)
{
    if (argc < 2 || strcmp(argv[1], "--events") != 0)
        return false;
    for (int i = 0; i < WATCHED_COUNT; i++)
        printf("%smem:%p:w:u", i ? "," : "", (void *)&watched[i]);
    return true;
}

/* Differs in every run. */
static inline uint64_t fresh_seed(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000007U + (uint64_t)now.tv_nsec;
}
