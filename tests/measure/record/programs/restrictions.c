/* Cases that restrict themselves: with seccomp filters, or by locking their memory. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

#define LOAD_NUMBER BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))
#define ON_CALL(name, action)                                                                      \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET | BPF_K, action)
#define FORBID(name) ON_CALL(name, SECCOMP_RET_KILL_PROCESS)
#define ALLOW(name) ON_CALL(name, SECCOMP_RET_ALLOW)
#define PROGRAM_OF(filter) (&(struct sock_fprog){sizeof(filter) / sizeof *(filter), filter})

enum {
    TURNS = 40 * 1000 * 1000,
    IDLE_THREADS = 20,
    SMALL_STACK_BYTES = 64 * 1024,
    MEGABYTE = 1000 * 1000,
    NOBODY = 65534
};

static struct sock_filter no_profiling[] = {
    LOAD_NUMBER,    FORBID(perf_event_open), FORBID(timer_create),
    FORBID(shmat),  FORBID(shmctl),          FORBID(sigaltstack),
    FORBID(getpid), FORBID(getrusage),       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};

static struct sock_filter only_output[] = {LOAD_NUMBER, ALLOW(write), ALLOW(exit_group),
                                           ALLOW(rt_sigreturn),
                                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};

static struct sock_filter only_memory[] = {
    LOAD_NUMBER,       ALLOW(write),
    ALLOW(exit_group), ALLOW(rt_sigreturn),
    ALLOW(brk),        ALLOW(mmap),
    ALLOW(munmap),     ALLOW(mlockall),
    ALLOW(futex),      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};

static void *run_work(void *unused)
{
    work(WORK_MS);
    return unused;
}

static void work_in_thread(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run_work, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

/* No search of a file finds this code, so the agent comes in and must notice the filter. */
static long install_by_generated_code(const struct sock_fprog *program)
{
    static const uint8_t code[] = {0x89, 0xc8, 0x0f, 0x05, 0xc3}; /* the number is in %ecx */
    void *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    long (*call)(long, long, const void *, long);
    *(void **)&call = memcpy(page, code, sizeof code);
    return call(SECCOMP_SET_MODE_FILTER, 0, program, SYS_seccomp);
}

static void install(const char *how, const struct sock_fprog *program)
{
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    if (strcmp(how, "prctl") == 0)
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program) == 0);
    else if (strcmp(how, "syscall") == 0)
        CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, program) ==
              0);
    else
        CHECK(install_by_generated_code(program) == 0);
}

/* Forbids what only a profiler needs. Then runs a command, or else a thread and a child. */
static void forbid_profiling(char **arguments)
{
    work(20);
    install(arguments[0], PROGRAM_OF(no_profiling));
    if (arguments[1])
        CHECK(execv(arguments[1], arguments + 1) == 0);
    work_in_thread();
    int status;
    if (fork() == 0)
        _exit(0);
    CHECK(wait(&status) > 0 && status == 0);
}

static void *spin_for_ever(void *started)
{
    ++*(_Atomic int *)started;
    for (;;)
        spin(TURNS);
    return NULL;
}

/* Forbids nearly everything, to threads that are being sampled too. */
static void allow_only_output(char **arguments __attribute__((unused)))
{
    static _Atomic int started;
    pthread_t thread;
    puts("started");
    for (int i = 0; i < 2; i++)
        CHECK(pthread_create(&thread, NULL, spin_for_ever, &started) == 0);
    while (started < 2)
        work(10);
    install("syscall", PROGRAM_OF(only_output));
    spin(TURNS);
}

static void strict_mode(char **arguments __attribute__((unused)))
{
    work(10);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    spin(TURNS);
    CHECK(write(STDOUT_FILENO, "done\n", 5) == 5);
    syscall(SYS_exit, 0);
}

static void *stay_idle(void *unused)
{
    pause();
    return unused;
}

static void start_small_threads(void *(*run)(void *), int count, pthread_t *last)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK_BYTES);
    for (int i = 0; i < count; i++)
        CHECK(pthread_create(last, &attributes, run, NULL) == 0);
}

static long status_kilobytes(const char *label)
{
    char line[256];
    long value = -1;
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status);
    while (fgets(line, sizeof line, status))
        if (strncmp(line, label, strlen(label)) == 0)
            value = strtol(line + strlen(label), NULL, 10);
    fclose(status);
    return value;
}

/* Locks its memory as a real-time server does, and prints what is locked and resident. */
static void lock_memory(char **arguments)
{
    pthread_t thread;
    start_small_threads(stay_idle, IDLE_THREADS / 2, &thread);
    work(20);
    if (arguments[0] && geteuid() == 0)
        CHECK(seteuid(NOBODY) == 0);
    CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    start_small_threads(stay_idle, IDLE_THREADS / 2, &thread);
    start_small_threads(run_work, 1, &thread);
    CHECK(pthread_join(thread, NULL) == 0);
    printf("%ld %ld\n", status_kilobytes("VmLck:"), status_kilobytes("VmRSS:"));
}

/* Runs out of lockable memory if the agent's rings count against it. */
static void lock_memory_in_sandbox(char **arguments __attribute__((unused)))
{
    work(20);
    if (geteuid() == 0)
        CHECK(seteuid(NOBODY) == 0);
    install("prctl", PROGRAM_OF(no_profiling));
    CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    pthread_t thread;
    start_small_threads(run_work, 1, &thread);
    CHECK(pthread_join(thread, NULL) == 0);
}

static SEPARATE void allocate_confined(void)
{
    static void *volatile kept;
    kept = malloc(MEGABYTE);
    CHECK(kept);
}

/* Gives up privileges, and perhaps all calls but those for memory. Then it allocates and locks. */
static void confine_memory(char **arguments)
{
    puts("started");
    CHECK(geteuid() != 0 || seteuid(NOBODY) == 0);
    if (arguments[0])
        install(arguments[0], PROGRAM_OF(only_memory));
    else
        CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    allocate_confined();
    CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    void *volatile late = malloc(1);
    free(late);
}

static _Atomic long allocations;

static void *keep_allocating(void *unused)
{
    for (;; allocations++) {
        void *volatile block = malloc((size_t)allocations % 1000);
        free(block);
    }
    return unused;
}

static void await_allocations(long count)
{
    for (long goal = allocations + count; allocations < goal;) {
    }
}

/* The other threads are in the profiler, or about to be, as its memory goes. */
static void confine_threads(char **arguments __attribute__((unused)))
{
    puts("started");
    pthread_t thread;
    mallopt(M_ARENA_MAX, 1); /* a second one alone would be too much to lock */
    start_small_threads(keep_allocating, 2, &thread);
    await_allocations(1000);
    CHECK(geteuid() != 0 || seteuid(NOBODY) == 0);
    install("syscall", PROGRAM_OF(only_memory));
    CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    await_allocations(100 * 1000);
}

const test_case restriction_cases[] = {{"forbid_profiling", forbid_profiling},
                                       {"allow_only_output", allow_only_output},
                                       {"strict_mode", strict_mode},
                                       {"lock_memory", lock_memory},
                                       {"lock_memory_in_sandbox", lock_memory_in_sandbox},
                                       {"confine_memory", confine_memory},
                                       {"confine_threads", confine_threads},
                                       {0}};
