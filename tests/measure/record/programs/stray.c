/* Works for 200 ms of CPU time in a place that the agent does not reach by itself. The first
 * argument names the place. */
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

enum {
    STRAY_MS = 200,
    TIMER_THREADS = 10,
    CLONE_STACK_BYTES = 64 * 1024
};

static sem_t finished;

SEPARATE void work(double milliseconds)
{
    burn(milliseconds);
}

SEPARATE static void work_beside(void)
{
    burn(STRAY_MS);
}

static void on_timer(union sigval unused)
{
    (void)unused;
    work((double)STRAY_MS / TIMER_THREADS);
    sem_post(&finished);
}

static void in_timer_threads(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer};
    timer_t timer;
    CHECK(sem_init(&finished, 0, 0) == 0 && timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    for (int i = 0; i < TIMER_THREADS; i++) {
        CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1000}}, NULL) == 0);
        CHECK(sem_wait(&finished) == 0);
    }
}

static int run_clone(void *unused)
{
    (void)unused;
    work(STRAY_MS);
    return 0;
}

static void await(long child)
{
    int status;
    CHECK(child > 0 && waitpid((pid_t)child, &status, 0) == child && status == 0);
}

static void in_clone(void)
{
    static _Alignas(16) char stack[CLONE_STACK_BYTES];
    await(clone(run_clone, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL));
}

/* libc's own name for clone(), which no wrapper has. */
int unwrapped_clone(int (*start)(void *), void *stack, int flags,
                    void *argument) __asm__("__clone");

static int run_raw_thread(void *unused)
{
    run_clone(unused);
    return sem_post(&finished);
}

static void in_raw_thread(void)
{
    static _Alignas(16) char stack[CLONE_STACK_BYTES];
    int flags = CLONE_VM | CLONE_SIGHAND | CLONE_THREAD;
    CHECK(sem_init(&finished, 0, 0) == 0);
    CHECK(unwrapped_clone(run_raw_thread, stack + sizeof stack, flags, NULL) > 0);
    CHECK(sem_wait(&finished) == 0);
}

static void in_raw_fork(void)
{
    long child = syscall(SYS_fork);
    if (child == 0)
        syscall(SYS_exit_group, run_clone(NULL));
    await(child);
}

static void without_cycle_counter(void)
{
    CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
    spin(50000000);
    CHECK(prctl(PR_SET_TSC, PR_TSC_ENABLE) == 0);
}

int main(int count, char **arguments)
{
    CHECK(count > 1);
    if (strcmp(arguments[1], "raw_exec") == 0)
        CHECK(syscall(SYS_execve, arguments[2], arguments + 2, environ) == 0);
    else if (strcmp(arguments[1], "timer_threads") == 0)
        in_timer_threads();
    else if (strcmp(arguments[1], "clone") == 0)
        in_clone();
    else if (strcmp(arguments[1], "raw_thread") == 0)
        in_raw_thread();
    else if (strcmp(arguments[1], "no_cycle_counter") == 0)
        without_cycle_counter();
    else
        in_raw_fork();
    work_beside();
    puts("done");
    return 0;
}
