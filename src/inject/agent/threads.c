/* Follows threads from their start to their end. */
#include "inject/agent/agent.h"

#include <errno.h>
#include <limits.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <threads.h>
#include <unistd.h>

/* An unlimited main stack is trusted this far; beyond, each page is checked. */
#define MOST_TRUSTED_STACK_BYTES (UINT64_C(256) << 20)

PW_AGENT_THREAD_LOCAL pw_agent_thread *pw_this_thread;

enum {
    SPARE_THREADS = 64,
    /* The kernel takes a thread's first sample after a whole period, which is unfair to short
     * threads. Once a few have ended, the agent samples the new ones. */
    MOST_SHORT_THREADS = 4,
    /* A crowd of threads may all start before any ends, and each loses half a period. */
    MOST_THREADS_ON_CALL = 32,
    SHORT_THREAD_PERIODS = 20,
    EMPTY_THREAD_NS = 150 * 1000, /* it takes up to this long just to start and end */
};

static pthread_key_t end_key;
/* Counts that guard no data. */
static _Atomic uint32_t short_threads;
static _Atomic uint64_t allocated_threads; /* the most that have lived at once */
static _Atomic int64_t idle_threads;       /* so that a growing crowd is not searched for each */

/* The first few need no system call, which a sandbox may forbid. */
static pw_agent_thread *allocate(void)
{
    static pw_agent_thread spares[SPARE_THREADS];
    uint64_t index = atomic_fetch_add(&allocated_threads, 1);
    return index < SPARE_THREADS ? &spares[index] : pw_agent_map_lasting(sizeof *spares);
}

static pw_agent_thread *acquire(void)
{
    /* The list only grows. Its head pairs with the exchange below, `in_use` with release(). */
    pw_agent_thread *thread = idle_threads > 0 ? atomic_load(&pw_agent.threads) : NULL;
    for (; thread != NULL; thread = thread->next) {
        if (!atomic_load(&thread->in_use) && !atomic_exchange(&thread->in_use, true)) {
            idle_threads--;
            return thread;
        }
    }
    thread = allocate();
    if (thread != NULL) {
        thread->in_use = true;
        thread->next = atomic_load(&pw_agent.threads);
        while (!atomic_compare_exchange_weak(&pw_agent.threads, &thread->next, thread)) {
        }
    }
    return thread;
}

static void release(pw_agent_thread *thread)
{
    thread->tid = 0;
    thread->shown_mask = 0;
    thread->is_on_call = false;
    thread->is_one_of_many = false;
    thread->inherits_event = false;
    thread->sampler.sleeps = (pw_sleep_watch){0};
    thread->start = NULL;
    thread->has_alternate_stack = false;
    thread->busy = 0;
    thread->memory_holds = 0;
    thread->stack_low = 0;
    thread->stack_high = 0;
    if (atomic_exchange(&thread->in_use, false))
        idle_threads++;
}

static void enter(pw_agent_thread *thread)
{
    thread->tid = pw_agent_tid();
    if (pw_gate_enter()) {
        pw_stack_sender_restart(thread->sample_stacks);
        pw_gate_leave();
    }
    if (pw_memory_hold(thread)) {
        pw_stack_sender_restart(thread->captured_stacks);
        pw_memory_release(thread);
    }
    pw_this_thread = thread;
    pthread_setspecific(end_key, thread);
}

static void begin(pw_agent_thread *thread)
{
    enter(thread);
    pw_gate_look_for_filter();
    if (pw_agent.gave_up_sample_rings)
        return;
    /* Each alternate stack counts against the limit on mappings, so they end where the rings do. */
    if (!thread->is_on_call && !pw_agent_claim_ring(PW_RING_SAMPLES, &thread->samples)) {
        thread->is_on_call = thread->inherits_event;
        pw_agent_hand_over(PW_HANDOVER_THREAD);
        return;
    }
    if (pw_agent.has_signal && !pw_agent.stood_down && pw_gate_enter()) {
        pw_signals_begin_thread(thread);
        pw_gate_leave();
    }
    pw_sampler_start(thread);
}

static bool was_short(void)
{
    uint64_t cpu_ns = pw_agent_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    return cpu_ns > EMPTY_THREAD_NS &&
           cpu_ns < SHORT_THREAD_PERIODS * pw_agent.channel.shared->settings.event.period;
}

static void end(void *value)
{
    /* Stay for all but the last round of destructors, so that the others are sampled. */
    static PW_AGENT_THREAD_LOCAL int rounds;
    if (++rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
        pthread_setspecific(end_key, value);
        return;
    }
    pw_agent_thread *thread = value;
    if (short_threads < MOST_SHORT_THREADS && was_short())
        short_threads++;
    pw_sampler_settle(thread);
    pw_sampler_stop(thread);
    if (pw_gate_enter()) {
        pw_signals_end_thread(thread);
        pw_gate_leave();
    }
    pw_this_thread = NULL;
    atomic_signal_fence(memory_order_seq_cst); /* pairs with the handler's read of the thread */
    pw_channel_close_ring(&thread->samples);
    pw_events_end_thread();
    release(thread);
}

bool pw_threads_start(bool is_on_call)
{
    pw_agent_thread *thread = acquire();
    struct rlimit limit;
    if (thread == NULL || pthread_key_create(&end_key, end) != 0)
        return false;
    if (gettid() == getpid() && getrlimit(RLIMIT_STACK, &limit) == 0) {
        /* The kernel leaves these bytes above the first frame. */
        thread->stack_high = getauxval(AT_RANDOM);
        thread->stack_low =
            thread->stack_high -
            (limit.rlim_cur < MOST_TRUSTED_STACK_BYTES ? limit.rlim_cur : MOST_TRUSTED_STACK_BYTES);
    }
    thread->is_on_call = is_on_call;
    begin(thread);
    return true;
}

void pw_threads_after_fork(void)
{
    /* Neither perf events nor timers are inherited, and the rings are the parent's. */
    pw_agent_thread *survivor = pw_this_thread;
    pw_this_thread = NULL;
    for (pw_agent_thread *thread = pw_agent.threads; thread != NULL; thread = thread->next) {
        thread->sampler = (pw_thread_sampler){0};
        thread->samples = (pw_ring_view){0};
        if (thread != survivor) {
            /* Its thread may have been halfway through a change to its caches. */
            pw_stack_sender_clear(thread->sample_stacks);
            pw_stack_sender_clear(thread->captured_stacks);
            release(thread);
        }
    }
    survivor = survivor != NULL ? survivor : acquire();
    if (survivor != NULL)
        begin(survivor);
}

pw_agent_thread *pw_thread_adopt(void)
{
    if (pw_this_thread == NULL) {
        pw_agent_thread *thread = acquire();
        if (thread != NULL)
            enter(thread);
    }
    return pw_this_thread;
}

static void begin_created(pw_agent_thread *thread)
{
    /* glibc keeps a thread's descriptor at the top of its stack. */
    int saved_errno = errno;
    thread->stack_high = (uint64_t)pthread_self();
    thread->stack_low = thread->stack_high - thread->stack_bytes + PW_PAGE_BYTES;
    begin(thread);
    errno = saved_errno;
}

static void *run_posix_thread(void *argument)
{
    pw_agent_thread *thread = argument;
    begin_created(thread);
    return thread->start(thread->argument);
}

static int run_standard_thread(void *argument)
{
    pw_agent_thread *thread = argument;
    begin_created(thread);
    return ((thrd_start_t)(void (*)(void))thread->start)(thread->argument);
}

/* NULL if the new thread is to be left alone. */
static pw_agent_thread *prepare(const pthread_attr_t *attributes, void *(*start)(void *),
                                void *argument)
{
    pw_agent_thread *thread = pw_agent.attached ? acquire() : NULL;
    if (thread == NULL)
        return NULL;
    pthread_attr_t defaults;
    sigset_t own_mask;
    pthread_attr_init(&defaults);
    attributes = attributes != NULL ? attributes : &defaults;
    pthread_attr_getstacksize(attributes, &thread->stack_bytes);
    if (pthread_attr_getsigmask_np(attributes, &own_mask) != 0 && pw_this_thread != NULL)
        thread->shown_mask = pw_this_thread->shown_mask;
    pthread_attr_destroy(&defaults);
    thread->is_one_of_many =
        pw_agent.channel.shared->settings.outside_leads &&
        (short_threads >= MOST_SHORT_THREADS || allocated_threads > MOST_THREADS_ON_CALL);
    thread->inherits_event = pw_this_thread != NULL && pw_this_thread->is_on_call;
    thread->is_on_call = thread->inherits_event && !thread->is_one_of_many;
    thread->start = start;
    thread->argument = argument;
    return thread;
}

PW_AGENT_EXPORT int pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
                                   void *(*start)(void *), void *argument)
{
    pw_agent_thread *thread = prepare(attributes, start, argument);
    if (thread == NULL)
        return PW_AGENT_NEXT(pthread_create)(handle, attributes, start, argument);
    int result = PW_AGENT_NEXT(pthread_create)(handle, attributes, run_posix_thread, thread);
    if (result != 0)
        release(thread);
    return result;
}

PW_AGENT_EXPORT int thrd_create(thrd_t *handle, thrd_start_t start, void *argument)
{
    pw_agent_thread *thread = prepare(NULL, (void *(*)(void *))(void (*)(void))start, argument);
    if (thread == NULL)
        return PW_AGENT_NEXT(thrd_create)(handle, start, argument);
    int result = PW_AGENT_NEXT(thrd_create)(handle, run_standard_thread, thread);
    if (result != thrd_success)
        release(thread);
    return result;
}
