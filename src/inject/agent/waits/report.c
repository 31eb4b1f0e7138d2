/* Connects the wrappers to the agent, and sends what they saw. */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>

#include "inject/agent/waits/waits.h"

enum {
    /* No thread leaves the CPU and comes back in less. */
    SHORTEST_WAIT_NS = 3000,
    /* Of one object's releases by one thread, those that follow sooner are not reported. */
    RELEASE_INTERVAL_NS = 20000,
};

extern pw_hidden_function first_hidden[] __asm__("__start_pw_hidden_functions");
extern pw_hidden_function end_of_hidden[] __asm__("__stop_pw_hidden_functions");

static const pw_agent_api *agent;

void *pw_find_hidden(pw_hidden_function *function)
{
    int saved_errno = errno;
    void *address = pw_find_next(function->name);
    /* In some versions of glibc, dlsym() gives the oldest definition. */
    if (!pw_has_older_libc() &&
        strncmp(function->name, "pthread_cond_", strlen("pthread_cond_")) == 0 &&
        strcmp(function->name, "pthread_cond_clockwait") != 0 &&
        address == dlvsym(RTLD_NEXT, function->name, "GLIBC_2.2.5"))
        address = dlvsym(RTLD_NEXT, function->name, "GLIBC_2.3.2");
    atomic_store_explicit(&function->address, address, memory_order_relaxed); /* see pw_hidden() */
    errno = saved_errno;
    return address;
}

/* All are found now, since dlsym() is unsafe after vfork() and in signal handlers. */
__attribute__((constructor)) static void on_load(void)
{
    for (pw_hidden_function *function = first_hidden; function < end_of_hidden; function++)
        pw_hidden(function);
    agent = pw_has_older_libc() ? NULL : pw_agent_find();
}

uint64_t pw_waits_now_ns(void)
{
    return agent != NULL ? agent->clock_ns(CLOCK_MONOTONIC) : 0;
}

/* Since this was last asked. */
static bool has_left_cpu(bool by_blocking)
{
    static PW_WAITS_THREAD_LOCAL long last_counts[2];
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    long count = by_blocking ? usage.ru_nvcsw : usage.ru_nivcsw;
    bool has_left = count != last_counts[by_blocking];
    last_counts[by_blocking] = count;
    return has_left;
}

static void name_descriptor(int descriptor, pw_descriptor_name *name)
{
    static const char folder[] = "/proc/thread-self/fd/";
    *name = (pw_descriptor_name){0};
    if (descriptor < 0 || pw_name_socket(descriptor, name))
        return;
    char link[sizeof folder + 10] = "";
    char *start = link + sizeof link - 1;
    do
        *--start = (char)('0' + descriptor % 10);
    while ((descriptor /= 10) > 0);
    start = memcpy(start - (sizeof folder - 1), folder, sizeof folder - 1);
    if (readlink(start, name->path, sizeof name->path - 1) < 0)
        name->path[0] = '\0';
}

/* A signal handler that waits in the middle of a report, as a garbage collector's does, makes none
 * of its own. Its record would count as one that the recorder was too slow for. */
static PW_WAITS_THREAD_LOCAL volatile sig_atomic_t is_reporting;

static bool begin_report(void)
{
    if (is_reporting || !agent->begin_system_calls())
        return false;
    is_reporting = 1;
    return true;
}

static void end_report(void)
{
    is_reporting = 0;
    agent->end_system_calls();
}

static void send_call(pw_blocked_call *call, const void *function)
{
    bool has_name = call->awaited == PW_AWAITS_FILE;
    call->stack_id = agent->capture_stack_warily();
    call->function = agent->locate(function);
    pw_blocked_call *record =
        agent->reserve(PW_WAITS_CALL, sizeof *call + (has_name ? sizeof *call->name : 0));
    if (record == NULL)
        return;
    *record = *call;
    if (has_name)
        name_descriptor((int)call->object, record->name);
    agent->commit();
}

void pw_waits_end_call(uint64_t start_ns, const void *function, pw_awaited awaited, uint64_t object,
                       bool timed_out)
{
    uint64_t end_ns = start_ns != 0 ? pw_waits_now_ns() : 0;
    if (end_ns < start_ns + SHORTEST_WAIT_NS || !begin_report())
        return;
    int saved_errno = errno;
    if (has_left_cpu(awaited != PW_AWAITS_CPU) && agent->is_recording())
        send_call(&(pw_blocked_call){start_ns, end_ns, .object = object, .awaited = awaited,
                                     .timed_out = timed_out},
                  function);
    errno = saved_errno;
    end_report();
}

void pw_waits_report_release(uint64_t time_ns, const void *object, const void *acquirer)
{
    static PW_WAITS_THREAD_LOCAL uint64_t last_ns;
    static PW_WAITS_THREAD_LOCAL const void *last_object;
    if (time_ns == 0 || (object == last_object && time_ns - last_ns < RELEASE_INTERVAL_NS) ||
        !agent->is_recording() || !begin_report())
        return;
    last_ns = time_ns;
    last_object = object;
    pw_release release = {time_ns, agent->capture_stack_warily(), (uintptr_t)object};
    if (acquirer != NULL)
        release.acquirer = agent->locate((const char *)acquirer - 1);
    pw_release *record = agent->reserve(PW_WAITS_RELEASE, sizeof release);
    if (record != NULL) {
        *record = release;
        agent->commit();
    }
    end_report();
}
