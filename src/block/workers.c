/* Starts and joins threads. A job whose thread cannot be started runs on the caller's. */
#include "block/workers.h"

#include <pthread.h>
#include <sched.h>

#include "base/memory.h"

typedef struct {
    void (*work)(void *item);
    void *item;
    pthread_t thread;
    bool has_thread;
    bool succeeded;
} worker;

size_t pw_usable_cpu_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
}

static bool do_work(void *argument, pw_error *error)
{
    (void)error;
    worker *self = argument;
    self->work(self->item);
    return true;
}

static void *run_worker(void *argument)
{
    worker *self = argument;
    self->succeeded = pw_guard(do_work, self, NULL);
    return NULL;
}

void pw_run_side_by_side(void (*work)(void *item), void *items, size_t count, size_t item_size)
{
    worker *workers = PW_NEW(worker, count);
    for (size_t i = 0; i < count; i++) {
        workers[i] = (worker){.work = work, .item = (char *)items + i * item_size};
        workers[i].has_thread =
            i > 0 && pthread_create(&workers[i].thread, NULL, run_worker, &workers[i]) == 0;
    }
    bool succeeded = true;
    for (size_t i = 0; i < count; i++) {
        if (workers[i].has_thread)
            pthread_join(workers[i].thread, NULL);
        else
            run_worker(&workers[i]);
        succeeded &= workers[i].succeeded;
    }
    free(workers);
    if (!succeeded)
        pw_out_of_memory();
}
