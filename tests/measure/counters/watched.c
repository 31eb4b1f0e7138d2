/* A program that knows its own true counts: it writes twelve variables, for breakpoints to watch.
 * A unit of work of size n writes variable i exactly n * (i + 1) times.
 *
 *     watched events                the list of events to count
 *     watched plain                 one unit of size 10
 *     watched regions [SEED]        24 regions of sizes 1 to 6, in an order that SEED fixes
 *     watched threads               regions and bare work in threads and in a child process
 *     watched tasks                 12 tasks of sizes 1 to 12
 *     watched grow FILE             8 regions that are larger in each run
 *     watched input                 one unit of the size that standard input gives
 *     watched small                 a region that holds 10,000 empty ones and one system call
 *     watched crash                 a region, then another in which it dies */
#include <perfwright/annotate.h>
#include <perfwright/task.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    VARIABLES = 12,
    TASKS = 12
};

static volatile int variables[VARIABLES];

static void work(long size)
{
    for (int i = 0; i < VARIABLES; i++)
        for (long left = size * (i + 1); left > 0; left--)
            variables[i] = 1;
}

static void region(const char *name, long size)
{
    PW_REGION(name);
    work(size);
}

static void regions(const char *seed)
{
    long sizes[24];
    unsigned state = seed ? (unsigned)strtoul(seed, NULL, 10) : (unsigned)getpid();
    for (int i = 0; i < 24; i++) {
        int other = rand_r(&state) % (i + 1);
        sizes[i] = other < i ? sizes[other] : 0;
        sizes[other] = 1 + i % 6;
    }
    work(1);
    pw_region_begin("outer");
    work(2);
    for (int i = 0; i < 24; i++) {
        pw_iteration_begin("step", i);
        pw_metadata_set_integer("size", sizes[i]);
        work(sizes[i]);
        pw_iteration_end();
    }
    pw_region_end();
}

static void *annotated_thread(void *unused)
{
    work(1);
    region("thread", 2);
    work(1);
    return unused;
}

static void *bare_thread(void *unused)
{
    work(3);
    return unused;
}

/* One thread starts before the first annotation and two after; 19 units in all. */
static void threads(void)
{
    pthread_t started[3];
    pthread_create(&started[0], NULL, bare_thread, NULL);
    region("main", 1);
    pthread_create(&started[1], NULL, annotated_thread, NULL);
    pthread_create(&started[2], NULL, bare_thread, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(started[i], NULL);
    pid_t child = fork();
    region(child ? "main" : "child", child ? 3 : 5);
    if (child)
        waitpid(child, NULL, 0);
}

static void sized_task(const pw_task *task)
{
    region("inside", *(const long *)task->argument);
}

static void tasks(void)
{
    pw_task_runtime *runtime = pw_task_runtime_create(
        &(pw_task_options){.size = sizeof(pw_task_options), .worker_count = 2}, NULL);
    for (long size = 1; size <= TASKS; size++)
        pw_task_spawn(runtime, "sized", sized_task, &size, sizeof size, NULL, 0);
    pw_task_wait(runtime, NULL);
    pw_task_runtime_destroy(runtime);
}

static void grow(const char *path)
{
    FILE *file = fopen(path, "a");
    if (!file)
        return;
    fputs("run", file);
    for (int i = 0; i < 8; i++)
        region("grown", ftell(file));
    fclose(file);
}

static void small_regions(void)
{
    PW_REGION("parent");
    for (int i = 0; i < 10000; i++)
        region("empty", 0);
    getppid();
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    char line[32] = "";
    if (strcmp(mode, "events") == 0) {
        for (int i = 0; i < VARIABLES; i++)
            printf("mem:%p:w:u\n", (void *)&variables[i]);
    } else if (strcmp(mode, "regions") == 0) {
        regions(argv[2]);
    } else if (strcmp(mode, "threads") == 0) {
        threads();
    } else if (strcmp(mode, "tasks") == 0) {
        tasks();
    } else if (strcmp(mode, "grow") == 0) {
        grow(argv[2]);
    } else if (strcmp(mode, "input") == 0) {
        work(fgets(line, sizeof line, stdin) ? strtol(line, NULL, 10) : 0);
    } else if (strcmp(mode, "small") == 0) {
        small_regions();
    } else if (strcmp(mode, "close") == 0) {
        region("before", 2);
        closefrom(3);
        region("after", 2);
    } else if (strcmp(mode, "crash") == 0) {
        region("before", 2);
        pw_region_begin("during");
        raise(SIGKILL);
    } else {
        work(10);
    }
    return 0;
}
