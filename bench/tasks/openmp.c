/* The stencil in OpenMP. GCC builds it for libgomp, and Clang for libomp. */
#include "stencil.h"

void stencil_start(void)
{
}

void stencil_run(long steps, long spins)
{
    static double cells[2][WIDTH];
#pragma omp parallel num_threads(WORKERS)
#pragma omp single
    for (long step = 0; step < steps; step++) {
        __attribute__((unused)) double *in = cells[step % 2];
        __attribute__((unused)) double *out = cells[(step + 1) % 2];
        for (int i = 0; i < WIDTH; i++) {
#pragma omp task depend(in : in[stencil_left(i)], in[i], in[stencil_right(i)]) depend(out : out[i])
            stencil_work(spins);
        }
    }
}

void stencil_stop(void)
{
}
