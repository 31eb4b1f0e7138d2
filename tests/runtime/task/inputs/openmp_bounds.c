/* Prints sums that LLVM's runtime, left to itself, gets wrong in code built by GCC. */
#include <stdio.h>

static long sum_of_loop(long start, long end, long step)
{
    long sum = 0;
#pragma omp taskloop num_tasks(3) reduction(+ : sum)
    for (long i = start; i < end; i += step)
        sum += i * i + 1;
#pragma omp taskloop grainsize(3) reduction(+ : sum)
    for (long i = end; i > start; i -= step)
        sum += i * i + 1;
    return sum;
}

static long sum_of_copies(int count)
{
    int values[count];
    long sum = 0;
    for (int i = 0; i < count; i++)
        values[i] = i;
#pragma omp task if (0) firstprivate(values) shared(sum)
    sum += values[count - 1]++;
#pragma omp taskloop firstprivate(values) reduction(+ : sum)
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

int main(int count, char **arguments)
{
    (void)arguments;
    unsigned long sum = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : sum)
    for (unsigned long i = 10UL * count; i > 0; i--)
        sum += i;
#pragma omp parallel for schedule(dynamic) reduction(+ : sum)
    for (unsigned long i = 20UL * count; i < 30; i += (1UL << 63) + 1)
        sum += i;
#pragma omp parallel num_threads(2)
#pragma omp single
    printf("%lu %ld %ld %ld\n", sum, sum_of_loop(-5, 5, 1), sum_of_loop(5, 0, 2), sum_of_copies(9));
    return 0;
}
