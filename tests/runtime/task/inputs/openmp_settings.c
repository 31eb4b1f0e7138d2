/* Prints what the runtime made of its settings. */
#define _GNU_SOURCE
#include <omp.h>
#include <pthread.h>
#include <stdio.h>

int (*volatile thread_number)(void) = omp_get_thread_num;

int main(void)
{
    omp_sched_t schedule;
    int chunk;
    omp_get_schedule(&schedule, &chunk);
    omp_set_nested(0);
    size_t stack_bytes = 0;
#pragma omp parallel num_threads(2)
    if (thread_number() == 1) {
        pthread_attr_t attributes;
        pthread_getattr_np(pthread_self(), &attributes);
        pthread_attr_getstacksize(&attributes, &stack_bytes);
        pthread_attr_destroy(&attributes);
#pragma omp task
        thread_number();
    }
    printf("%d threads, schedule %d, %zu MB\n", omp_get_max_threads(), schedule, stack_bytes >> 20);
    return 0;
}
