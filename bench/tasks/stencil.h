/* The 3-point stencil that every runtime is timed on: task (step, i) reads cells i - 1, i and i + 1
 * of one row, which is a ring, and writes cell i of the other. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    WIDTH = 64,
    WORKERS = 2
};

/* Each runtime's file defines these three. The run returns once every task has. */
void stencil_start(void);
void stencil_run(long steps, long spins);
void stencil_stop(void);

/* A task's body: `spins` dependent multiplications, so nothing at all for 0. */
void stencil_work(long spins);

static inline int stencil_left(int i)
{
    return (i + WIDTH - 1) % WIDTH;
}

static inline int stencil_right(int i)
{
    return (i + 1) % WIDTH;
}

#ifdef __cplusplus
}
#endif
