/* A ring of batches between two threads. A stage that has to sleep is woken only once it has
 * several batches to work on, since waking costs about as much as a batch. */
#include "base/system/pipeline.h"

#include <sched.h>

#include "base/ledger.h"
#include "base/system/parallel.h"

enum {
    BATCHES_BEFORE_THREAD = 8,
    BATCHES_WORTH_WAKING = PW_PIPELINE_BATCHES / 4,
};

struct pw_pipeline {
    const pw_pipeline_stages *stages;
    pw_ledger *ledger;
    bool has_thread;
    pthread_t thread;
    size_t last_pending_count; /* as the first stage saw it */

    pthread_mutex_t lock; /* for the rest, once there is a thread */
    pthread_cond_t has_work;
    pthread_cond_t has_room;
    size_t sent_count;
    size_t consumed_count;
    int producer_cpu; /* where each stage last ran, or -1 */
    int consumer_cpu;
    bool is_closed; /* nothing more will be sent */
    bool is_stopped;
    bool is_out_of_memory;
};

static size_t pending_count(const pw_pipeline *pipeline)
{
    return pipeline->sent_count - pipeline->consumed_count;
}

/* Linux likes to wake a thread on the CPU of its waker, above all in a virtual machine. The stages
 * would then take turns on one CPU, so each sleeps with the other's CPU forbidden. */
static void sleep_apart(pw_pipeline *pipeline, pthread_cond_t *condition, int other_cpu)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        CPU_ZERO(&allowed);
    cpu_set_t others = allowed;
    CPU_CLR(other_cpu, &others);
    bool is_narrowed = sched_setaffinity(0, sizeof others, &others) == 0;
    pthread_cond_wait(condition, &pipeline->lock);
    if (is_narrowed)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

static bool consume_next(void *argument, pw_error *error)
{
    (void)error;
    const pw_pipeline *pipeline = argument;
    return pipeline->stages->consume(pipeline->consumed_count % PW_PIPELINE_BATCHES,
                                     pipeline->stages->data);
}

static void *consume_all(void *argument)
{
    pw_pipeline *pipeline = argument;
    pw_ledger_use(pipeline->ledger);
    pw_error error = {0};
    pthread_mutex_lock(&pipeline->lock);
    while (!pipeline->is_stopped && (pending_count(pipeline) || !pipeline->is_closed)) {
        if (!pending_count(pipeline)) {
            sleep_apart(pipeline, &pipeline->has_work, pipeline->producer_cpu);
            continue;
        }
        pipeline->consumer_cpu = sched_getcpu();
        pthread_mutex_unlock(&pipeline->lock);
        bool goes_on = pw_guard(consume_next, pipeline, &error);
        pthread_mutex_lock(&pipeline->lock);
        pipeline->consumed_count++;
        pipeline->is_stopped = !goes_on;
        pipeline->is_out_of_memory = error.code == PW_ERROR_MEMORY;
        if (!goes_on || pending_count(pipeline) <= PW_PIPELINE_BATCHES - BATCHES_WORTH_WAKING)
            pthread_cond_signal(&pipeline->has_room);
    }
    pthread_mutex_unlock(&pipeline->lock);
    return NULL;
}

/* Call it with the lock, which it releases. Returns false if the pipeline has stopped. */
static bool wait_until_pending(pw_pipeline *pipeline, size_t most)
{
    while (!pipeline->is_stopped && pending_count(pipeline) > most)
        sleep_apart(pipeline, &pipeline->has_room, pipeline->consumer_cpu);
    pipeline->producer_cpu = sched_getcpu();
    pipeline->last_pending_count = pending_count(pipeline);
    bool goes_on = !pipeline->is_stopped;
    bool is_out_of_memory = pipeline->is_out_of_memory;
    pthread_mutex_unlock(&pipeline->lock);
    if (is_out_of_memory)
        pw_out_of_memory();
    return goes_on;
}

size_t pw_pipeline_batch(const pw_pipeline *pipeline)
{
    return pipeline->sent_count % PW_PIPELINE_BATCHES;
}

bool pw_pipeline_is_behind(const pw_pipeline *pipeline)
{
    return pipeline->last_pending_count > PW_PIPELINE_BATCHES / 2;
}

static bool consume_here(pw_pipeline *pipeline)
{
    pipeline->is_stopped = pipeline->is_stopped || !consume_next(pipeline, NULL);
    pipeline->consumed_count = ++pipeline->sent_count;
    if (pipeline->is_stopped)
        return false;
    if (pipeline->sent_count == BATCHES_BEFORE_THREAD && pw_cpu_count() > 1)
        pipeline->has_thread = pthread_create(&pipeline->thread, NULL, consume_all, pipeline) == 0;
    return true;
}

bool pw_pipeline_send(pw_pipeline *pipeline)
{
    if (!pipeline->has_thread)
        return consume_here(pipeline);
    pthread_mutex_lock(&pipeline->lock);
    pipeline->sent_count++;
    if (pending_count(pipeline) >= BATCHES_WORTH_WAKING)
        pthread_cond_signal(&pipeline->has_work);
    return wait_until_pending(pipeline, PW_PIPELINE_BATCHES - 1);
}

void pw_pipeline_wait(pw_pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->lock);
    pthread_cond_signal(&pipeline->has_work);
    wait_until_pending(pipeline, 0);
}

static bool produce_all(void *argument, pw_error *error)
{
    (void)error;
    pw_pipeline *pipeline = argument;
    pipeline->stages->produce(pipeline, pipeline->stages->data);
    return true;
}

bool pw_pipeline_run(const pw_pipeline_stages *stages)
{
    pw_pipeline pipeline = {.stages = stages,
                            .ledger = pw_ledger_current(),
                            .producer_cpu = -1,
                            .consumer_cpu = -1,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .has_work = PTHREAD_COND_INITIALIZER,
                            .has_room = PTHREAD_COND_INITIALIZER};
    bool had_memory = pw_guard(produce_all, &pipeline, NULL);
    if (pipeline.has_thread) {
        pthread_mutex_lock(&pipeline.lock);
        pipeline.is_closed = true;
        pthread_cond_signal(&pipeline.has_work);
        pthread_mutex_unlock(&pipeline.lock);
        pthread_join(pipeline.thread, NULL);
    }
    if (!had_memory || pipeline.is_out_of_memory)
        pw_out_of_memory();
    return !pipeline.is_stopped;
}
