/* Every way for OpenMP tasks to wait for one another. Most run during a region's last barrier, where
 * the runtime treats its threads differently. Each line that it prints ends in 36. */
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

enum { ROUNDS = 3, TASKS = 12 };

static int produce(void)
{
    usleep(100);
    return 1;
}

static int wait_on_dependence(void)
{
    int value = 0;
#pragma omp task depend(out : value) shared(value)
    value = produce();
#pragma omp taskwait depend(in : value)
    return value;
}

static int undeferred_dependence(void)
{
    int value = 0, result = 0;
#pragma omp task depend(out : value) shared(value)
    value = produce();
#pragma omp task if (0) depend(in : value) shared(value, result)
    result = value;
    return result;
}

static int group_of_descendants(void)
{
    int value = 0;
#pragma omp taskgroup
#pragma omp task shared(value)
#pragma omp task shared(value)
    value = produce();
    return value;
}

static int group_reduction(void)
{
    int value = 0;
#pragma omp taskgroup task_reduction(+ : value)
    for (int i = 0; i < 4; i++) {
#pragma omp task in_reduction(+ : value)
        value += produce();
    }
    return value / 4;
}

static int loop(void)
{
    int values[40];
#pragma omp taskloop grainsize(1) shared(values)
    for (int i = 0; i < 40; i++)
        values[i] = i % 39 ? 0 : wait_on_dependence();
    return values[0] * values[39];
}

static int exclusive_updates(void)
{
    int value = 0;
    for (int i = 0; i < 3; i++) {
#pragma omp task depend(mutexinoutset : value) shared(value)
        value += produce();
    }
#pragma omp taskwait
    return value / 3;
}

static int untied_and_final(void)
{
    int value = 0;
#pragma omp task untied shared(value)
    {
#pragma omp taskyield
#pragma omp task final(1) mergeable shared(value)
        value = produce();
#pragma omp taskwait
    }
#pragma omp taskwait
    return value;
}

static int nested_region(void)
{
    int value = 0;
#pragma omp parallel num_threads(2) shared(value)
#pragma omp master
#pragma omp task shared(value)
    value = undeferred_dependence();
    return value;
}

static int cancelled_group(void)
{
#pragma omp taskgroup
    for (int i = 0; i < 6; i++) {
#pragma omp task
        {
#pragma omp cancel taskgroup
        }
    }
    return 1;
}

static int ordered_loop(void)
{
    int values[8] = {1};
#ifndef __clang__ /* GCC's code for the other form would keep the whole program on libgomp */
#pragma omp parallel for ordered num_threads(2) shared(values)
    for (int i = 1; i < 8; i++) {
#pragma omp ordered
        values[i] = values[i - 1];
    }
#else
#pragma omp parallel for ordered(1) num_threads(2) shared(values)
    for (int i = 1; i < 8; i++) {
#pragma omp ordered depend(sink : i - 1)
        values[i] = values[i - 1];
#pragma omp ordered depend(source)
    }
#endif
    return values[7];
}

static void run(const char *name, int (*construct)(void))
{
    int sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp parallel num_threads(3)
#pragma omp master
        for (int i = 0; i < TASKS; i++) {
#pragma omp task shared(sum)
            {
                int value = construct();
#pragma omp atomic
                sum += value;
            }
        }
    }
    printf("%s %d\n", name, sum);
    fflush(stdout);
}

#define RUN(construct) run(#construct, construct)

int main(void)
{
    omp_set_max_active_levels(2);
    RUN(wait_on_dependence);
    RUN(undeferred_dependence);
    RUN(group_of_descendants);
    RUN(group_reduction);
    RUN(loop);
    RUN(exclusive_updates);
    RUN(untied_and_final);
    RUN(nested_region);
    RUN(cancelled_group);
    RUN(ordered_loop);
    return 0;
}
