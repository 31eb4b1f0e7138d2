/* Two threads that each run 20 regions, which retire 100,000 instructions times 1 to 20. */
#include <perfwright/annotate.h>
#include <pthread.h>

static void *run_regions(void *unused)
{
    for (long size = 1; size <= 20; size++) {
        pw_iteration_begin("loop", size);
#ifdef __aarch64__
        long turns = size * 50000;
        __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(turns) : : "cc");
#endif
        pw_iteration_end();
    }
    return unused;
}

int main(void)
{
    run_regions(NULL);
    pthread_t thread;
    return pthread_create(&thread, NULL, run_regions, NULL) || pthread_join(thread, NULL);
}
