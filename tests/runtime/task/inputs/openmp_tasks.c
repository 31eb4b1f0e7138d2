/* An ordinary OpenMP program. Its argument picks the shape of its tasks. */
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
static void diamond(void)
{
    int a = 0, b = 0, c = 0, d = 0;
#pragma omp task depend(out : a) shared(a) /* top */
    a = 1;
#pragma omp task depend(in : a) depend(out : b) shared(a, b) /* slow */
    b = a + 1, usleep(100000);
#pragma omp task depend(in : a) depend(out : c) shared(a, c) /* quick */
    c = a + 2;
#pragma omp task depend(in : b, c) depend(out : d) shared(b, c, d) /* bottom */
    d = b + c;
#pragma omp task depend(out : a) shared(a) /* overwrite */
    a = 0;
#pragma omp taskwait
    printf("%d\n", d);
}

static long fibonacci(int n)
{
    long x, y;
    if (n < 2)
        return n;
#pragma omp task shared(x)
    x = fibonacci(n - 1);
#pragma omp task shared(y) untied
    y = fibonacci(n - 2);
#pragma omp taskwait
    return x + y;
}

static void mixture(void)
{
    int sum = 0;
#pragma omp taskloop num_tasks(100) shared(sum) /* loop */
    for (int i = 0; i < 1000; i++) {
#pragma omp atomic
        sum++;
    }
#pragma omp taskgroup
    {
#pragma omp task if (0) depend(inout : sum) shared(sum)
        sum++;
#pragma omp task shared(sum)
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp task final(1)
        {
#pragma omp taskyield
            sum++;
        }
    }
#pragma omp taskwait depend(in : sum)
    printf("%d\n", sum);
}

static void some_undeferred(void)
{
    int links = 0;
    for (int i = 0; i < 10; i++) {
#pragma omp task depend(inout : links) shared(links) if (i % 2)
        links++;
    }
#pragma omp taskwait
    printf("%d\n", links);
}

#include <signal.h> /* here, since tests know the lines above by number */
#include <sys/wait.h>

/* The outer task follows a grandchild by a taskgroup, and a child by a taskwait's clause. */
static void indirect(void)
{
    int link = 0;
#pragma omp task shared(link)
    {
#pragma omp taskgroup
#pragma omp task
#pragma omp task
        usleep(1000);
#pragma omp task depend(out : link)
        usleep(1000);
#pragma omp taskwait depend(in : link)
    }
#pragma omp taskwait
}

/* The worker goes from task to task without a rest, until the hundredth kills the program. */
static void killed(void)
{
#pragma omp task
    for (int i = 2; i <= 100; i++) {
#pragma omp task if (0)
        if (i == 100)
            kill(getpid(), SIGKILL);
    }
}

static void one_task_in_each_thread(void)
{
#pragma omp parallel num_threads(2)
#pragma omp task if (0)
    usleep(1);
}

int main(int argc, char **argv)
{
    const char *shape = argc > 1 ? argv[1] : "";
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        if (strcmp(shape, "diamond") == 0)
            diamond();
        else if (strcmp(shape, "fibonacci") == 0)
            printf("%ld\n", fibonacci(15));
        else if (strcmp(shape, "mixture") == 0)
            mixture();
        else if (strcmp(shape, "undeferred") == 0)
            some_undeferred();
        else if (strcmp(shape, "indirect") == 0)
            indirect();
        else if (strcmp(shape, "cpus") == 0)
            printf("%d\n", omp_get_num_procs());
        else if (strcmp(shape, "killed") == 0)
            killed();
    }
    if (strcmp(shape, "forked") == 0) {
        one_task_in_each_thread();
        if (fork() == 0)
            one_task_in_each_thread();
        wait(NULL);
    }
    /* The other thread sleeps, so the opener runs these tasks in the region's last barrier. */
    if (strcmp(shape, "last-barrier") == 0) {
#pragma omp parallel num_threads(2)
        {
#pragma omp master
            for (int i = 0; i < 8; i++) {
#pragma omp task
                fibonacci(3);
            }
            if (omp_get_thread_num() == 1)
                usleep(50000);
        }
    }
    return 0;
}
