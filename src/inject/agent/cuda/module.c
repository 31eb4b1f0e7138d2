/* Starts when the CUDA driver does, notes the program's calls to it, and runs the monitor thread,
 * which empties CUPTI's buffers. */
#if __has_include(<cupti.h>)
#include "inject/agent/cuda/module.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/system/clock.h"

enum {
    NS_PER_SECOND = 1000 * 1000 * 1000,
    DRAIN_PERIOD_NS = 100 * 1000 * 1000, /* about what a crash or SIGKILL loses */
    LONGEST_EXIT_SECONDS = 120,
    LONGEST_IMMEDIATE_EXIT_SECONDS = 5, /* the leaving thread may hold a lock of the driver's */
    MOST_CALLBACK_IDS = 2048,
};

static struct {
    bool is_sampling;
    bool is_serialized;
    _Atomic pid_t monitored_pid; /* 0 unless the monitor runs */
    atomic_bool has_context;
    sem_t stop;
    sem_t stopped;
} state;

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Whether the driver's function starts work on a GPU, waits for some, or allocates memory. */
static bool is_traced(const char *name)
{
    static const char *const prefixes[] = {"cuMemcpy",      "cuMemset",       "cuMemAlloc",
                                           "cuMemFree",     "cuMemCreate",    "cuMemMap",
                                           "cuArrayCreate", "cuArray3DCreate"};
    for (size_t i = 0; i < PW_COUNT_OF(prefixes); i++)
        if (starts_with(name, prefixes[i]))
            return true;
    return pw_cuda_launches_kernels(name) || strstr(name, "Synchronize");
}

/* False if the time ran out. */
static bool wait_for(sem_t *event, int64_t longest_ns)
{
    int64_t end_ns = pw_now_ns() + longest_ns;
    struct timespec deadline = {end_ns / NS_PER_SECOND, end_ns % NS_PER_SECOND};
    while (sem_clockwait(event, CLOCK_MONOTONIC, &deadline) != 0)
        if (errno != EINTR)
            return false;
    return true;
}

static void *monitor(void *unused)
{
    pw_cuda_agent->ignore_thread();
    for (bool is_last = false; !is_last;) {
        is_last = wait_for(&state.stop, DRAIN_PERIOD_NS);
        /* Until there is a context, the driver may still be starting. Pairs with note_resource().
         */
        if (!atomic_load(&state.has_context) || pw_cupti_is_given_up())
            continue;
        if (is_last)
            pw_cuda_sampling_stop_all();
        else
            pw_cuda_sampling_make_due();
        pw_cuda_activity_drain(is_last);
        pw_cuda_send_sensors();
    }
    sem_post(&state.stopped);
    return unused;
}

/* True once. A forked child inherits the handlers, but neither the monitor nor a usable CUDA. */
static bool claim_finishing(void)
{
    pid_t self = getpid();
    /* Pairs with the store in start_monitor(). */
    return atomic_compare_exchange_strong(&state.monitored_pid, &self, 0);
}

static void stop_monitor(int64_t longest_seconds)
{
    sem_post(&state.stop);
    wait_for(&state.stopped, longest_seconds * NS_PER_SECOND);
}

static void finish(void)
{
    if (!claim_finishing())
        return;
    pw_cuda_sampling_stop_all();
    stop_monitor(LONGEST_EXIT_SECONDS);
}

/* Python's forked workers leave this way, as does a job that is cancelled. It is safe in a signal
 * handler. */
static void finish_immediately(void)
{
    if (claim_finishing())
        stop_monitor(LONGEST_IMMEDIATE_EXIT_SECONDS);
}

static bool start_monitor(void)
{
    sem_init(&state.stop, 0, 0);
    sem_init(&state.stopped, 0, 0);
    sigset_t all;
    sigset_t before;
    sigfillset(&all); /* so that none of the program's signals lands there */
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, monitor, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure) {
        pw_cuda_warn("GPU work is not traced: cannot start a thread: %s", strerror(failure));
        return false;
    }
    pthread_setname_np(thread, "perfwright-gpu");
    pthread_detach(thread);
    atomic_store(&state.monitored_pid, getpid()); /* pairs with claim_finishing() */
    atexit(finish);
    pw_cuda_agent->on_immediate_exit(finish_immediately);
    return true;
}

static void note_call(const CUpti_CallbackData *data)
{
    const pw_agent_api *agent = pw_cuda_agent;
    bool is_paused = !agent->is_recording();
    uint64_t stack = is_paused ? 0 : agent->capture_stack(0);
    pw_cuda_call *call = agent->reserve(PW_CUDA_CALL, sizeof *call);
    if (!call)
        return;
    *call = (pw_cuda_call){pw_agent_ticks(agent), stack, data->correlationId, is_paused};
    memcpy(call->name, data->functionName, strnlen(data->functionName, sizeof call->name - 1));
    agent->commit();
}

static void note_return(const CUpti_CallbackData *data)
{
    uint64_t *ticks = pw_cuda_agent->reserve(PW_CUDA_RETURN, sizeof *ticks);
    if (ticks) {
        *ticks = pw_agent_ticks(pw_cuda_agent);
        pw_cuda_agent->commit();
    }
    if (state.is_serialized && pw_cuda_launches_kernels(data->functionName))
        pw_cuda_sampling_drain(data->context);
    else if (state.is_sampling && !state.is_serialized)
        pw_cuda_sampling_drain_if_due(data->context);
}

static void note_resource(CUpti_CallbackId id, const CUpti_ResourceData *data)
{
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
        /* Handlers run last first, and this one must come before those that the driver added. */
        atexit(finish);
        atomic_store(&state.has_context, true); /* pairs with the monitor's load */
        if (state.is_sampling)
            pw_cuda_sampling_start(data->context, state.is_serialized);
    } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING && state.is_sampling) {
        pw_cuda_sampling_stop(data->context);
    } else if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED && state.is_sampling) {
        const CUpti_ModuleResourceData *module = data->resourceDescriptor;
        pw_cuda_keep_binary(module->pCubin, module->cubinSize);
        pw_cuda_sampling_drain(data->context);
    } else if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING && state.is_sampling) {
        /* The next module may take this one's addresses. */
        pw_cuda_sampling_drain(data->context);
    }
}

/* CUPTI shuts itself down after such an error. */
static void note_fatal_error(const CUpti_StateData *data)
{
    const char *message = data->notification.message;
    pw_cupti_give_up(message ? message : "CUPTI had a fatal error");
}

static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *data)
{
    (void)unused;
    if (pw_cupti_is_given_up())
        return;
    int saved_errno = errno;
    const CUpti_CallbackData *call = data;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        note_resource(id, data);
    else if (domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR)
        note_fatal_error(data);
    else if (domain == CUPTI_CB_DOMAIN_DRIVER_API && call->callbackSite == CUPTI_API_ENTER)
        note_call(call);
    else if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        note_return(call);
    errno = saved_errno;
}

/* Functions are chosen by name, which also finds those that a later driver adds. */
static CUptiResult enable_callbacks(CUpti_SubscriberHandle subscriber)
{
    static const CUpti_CallbackId resources[] = {
        CUPTI_CBID_RESOURCE_CONTEXT_CREATED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
        CUPTI_CBID_RESOURCE_MODULE_LOADED, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING};
    for (uint32_t id = 1; id < MOST_CALLBACK_IDS; id++) {
        const char *name = NULL;
        if (pw_cupti.GetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS &&
            name && is_traced(name))
            pw_cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
    /* An older CUPTI refuses this one, and reports no fatal errors. */
    pw_cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);
    CUptiResult result = CUPTI_SUCCESS;
    for (size_t i = 0; result == CUPTI_SUCCESS && i < PW_COUNT_OF(resources); i++)
        result = pw_cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, resources[i]);
    return result;
}

static void start(void)
{
    if (!pw_cuda_connect())
        return;
    pw_cuda_find_driver();
    if (!pw_cupti_load())
        return;
    const char *mode = getenv(PW_CUDA_SAMPLING_VARIABLE);
    state.is_sampling = mode && *mode && pw_cupti_can_sample();
    state.is_serialized = state.is_sampling && strcmp(mode, "serialized") == 0;
    CUpti_SubscriberHandle subscriber = NULL;
    CUptiResult result = pw_cupti.Subscribe(&subscriber, on_callback, NULL);
    bool has_subscribed = result == CUPTI_SUCCESS;
    if (result == CUPTI_SUCCESS)
        result = enable_callbacks(subscriber);
    if (result == CUPTI_SUCCESS)
        result = pw_cuda_activity_start();
    if (result == CUPTI_SUCCESS && start_monitor()) {
        uint64_t path = pw_cuda_send_name(pw_cupti_path());
        pw_cuda_agent->send(PW_CUDA_LIBRARY, &path, sizeof path);
        return;
    }
    if (result != CUPTI_SUCCESS)
        pw_cuda_warn("GPU work is not traced with %s: %s", pw_cupti_path(),
                     pw_cupti_explain(result));
    if (has_subscribed)
        pw_cupti.Unsubscribe(subscriber);
    else
        pw_cupti_unload();
}

/* The driver calls this in the library that CUDA_INJECTION64_PATH names. It always succeeds, since
 * the program must run whatever becomes of its profile. */
PW_EXPORT int InitializeInjection(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return 1;
}
#endif
