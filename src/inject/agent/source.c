/* Has the kernel signal a thread as it uses the CPU, by a perf event or else by a timer. Both fire
 * only while the thread runs its own code, so no sleep is ever interrupted. A perf event is blind
 * to the kernel, so beside it a timer signals at each tick. */
#include "inject/agent/agent.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum {
    SHORTEST_FIRST_PERIOD_NS = 100 * 1000, /* it repeats until the first sample is taken */
    /* A signal can abort a page fault, which then repeats: with a signal for each, for ever. */
    FEWEST_FIRST_EVENTS = 2,
    SHORTER_THAN_TICK_NS = 500 * 1000,
    ASSUMED_EVENT_INTERVAL_NS = 1000 * 1000, /* between signals that do not count time */
    TICKS_A_COUNT_OF_SLEEPS = 8,
};

/* The value that tells the agent's timer signals from the program's. */
static char timer_mark;

static _Atomic bool ticks_are_stopped; /* a flag that guards no data */

static const pw_channel_settings *settings(void)
{
    return &pw_agent.channel.shared->settings;
}

/* The mapping alone keeps the event alive, so the program has no descriptor to see or to close.
 * System calls are made directly, since libc's wrappers can act on a pending cancellation. */
static void *open_perf_event(pid_t tid, uint64_t period)
{
    const pw_sampled_event *event = &settings()->event;
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = event->type,
                                         .config = event->config[0],
                                         .config1 = event->config[1],
                                         .config2 = event->config[2],
                                         .sample_period = period,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1};
    int descriptor =
        (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    struct f_owner_ex owner = {F_OWNER_TID, tid};
    void *page = mmap(NULL, PW_PAGE_BYTES, PROT_READ, MAP_SHARED, descriptor, 0);
    if (page != MAP_FAILED && (syscall(SYS_fcntl, descriptor, F_SETOWN_EX, &owner) != 0 ||
                               syscall(SYS_fcntl, descriptor, F_SETSIG, PW_SAMPLE_SIGNAL) != 0 ||
                               syscall(SYS_fcntl, descriptor, F_SETFL, O_ASYNC) != 0)) {
        munmap(page, PW_PAGE_BYTES);
        page = MAP_FAILED;
    }
    syscall(SYS_close, descriptor);
    return page == MAP_FAILED ? NULL : page;
}

/* A random phase gives a thread that lives for less than a period its fair chance of a sample. */
static uint64_t first_period(pid_t tid)
{
    uint64_t period = settings()->event.period;
    uint64_t random = pw_identity_mix(pw_agent_clock_ns(CLOCK_MONOTONIC), (uint64_t)tid);
    uint64_t first = 1 + random % period;
    uint64_t least = settings()->event.is_clock ? SHORTEST_FIRST_PERIOD_NS : FEWEST_FIRST_EVENTS;
    uint64_t shortest = period < least ? period : least;
    return first < shortest ? shortest : first;
}

/* The kernel checks this timer at its tick. With a period shorter than that, the first tick that
 * finds the thread running must fire. */
static bool open_timer(pw_agent_thread *thread, uint64_t first, uint64_t period)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = PW_SAMPLE_SIGNAL,
                             .sigev_value.sival_ptr = &timer_mark};
    event._sigev_un._tid = thread->tid;
    int timer;
    if (syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0)
        return false;
    thread->sampler.timer_plus_one = timer + 1;
    const uint64_t second = UINT64_C(1000000000);
    struct itimerspec times = {{(time_t)(period / second), (long)(period % second)},
                               {(time_t)(first / second), (long)(first % second)}};
    return syscall(SYS_timer_settime, timer, 0, &times, NULL) == 0;
}

static bool open_sampling_timer(pw_agent_thread *thread)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    uint64_t period = settings()->event.period;
    bool is_every_tick = period <= (uint64_t)tick.tv_nsec;
    thread->sampler.signal_ns = is_every_tick ? (uint64_t)tick.tv_nsec : period;
    return open_timer(thread, is_every_tick ? 1 : first_period(thread->tid), period);
}

/* Each exchange pairs with the same one in another thread: one of them closes the source. */
static void close_perf_event(pw_thread_sampler *sampler)
{
    void *page = atomic_exchange(&sampler->perf_page, NULL);
    if (page != NULL)
        munmap(page, PW_PAGE_BYTES);
}

static void close_timer(pw_thread_sampler *sampler)
{
    int timer = atomic_exchange(&sampler->timer_plus_one, 0) - 1;
    if (timer >= 0)
        syscall(SYS_timer_delete, timer);
}

static void open_ticks(pw_agent_thread *thread)
{
    if (settings()->has_kernel_ticks && !ticks_are_stopped && thread->sampler.timer_plus_one == 0)
        open_timer(thread, 1, SHORTER_THAN_TICK_NS);
}

static void open_source(pw_agent_thread *thread, uint64_t period)
{
    pw_thread_sampler *sampler = &thread->sampler;
    const pw_sampled_event *event = &settings()->event;
    sampler->signal_ns = event->is_clock ? event->period : ASSUMED_EVENT_INTERVAL_NS;
    bool wants_event = settings()->sampler == PW_SAMPLER_PERF && !sampler->sleeps.is_often;
    sampler->perf_page = wants_event ? open_perf_event(thread->tid, period) : NULL;
    if (sampler->perf_page != NULL) {
        sampler->kind = PW_SAMPLER_PERF;
        open_ticks(thread);
    } else {
        close_timer(sampler);
        bool is_timed = event->is_clock && open_sampling_timer(thread);
        sampler->kind = is_timed ? PW_SAMPLER_TIMER : PW_SAMPLER_NONE;
    }
}

static void close_if_stood_down(pw_agent_thread *thread)
{
    /* Pairs with the exchange in pw_agent_stand_down(), which may have passed this thread. */
    if (atomic_load(&pw_agent.stood_down))
        pw_source_close(thread);
}

void pw_source_open_first(pw_agent_thread *thread)
{
    /* The outside sampler needs no help, or could not tell which thread it came from. */
    if (thread->is_on_call && (settings()->sees_kernel || pw_agent.owner.in_other_namespace))
        return;
    if (thread->is_one_of_many) /* it is new, so its counts are all still 0 */
        thread->sampler.kernel = (pw_kernel_watch){0};
    else
        pw_kernel_watch_start(&thread->sampler.kernel);
    if (thread->is_on_call) {
        /* The program may leave the recorder's IPC namespace before the first tick. */
        pw_channel_attach_banks(&pw_agent.channel, PW_RING_SAMPLES, PW_FIRST_SAMPLE_RINGS);
        open_ticks(thread);
    } else if (thread->is_one_of_many && open_sampling_timer(thread)) {
        thread->sampler.kind = PW_SAMPLER_TIMER;
    } else {
        open_source(thread, first_period(thread->tid));
    }
    close_if_stood_down(thread);
}

bool pw_source_reopen(pw_agent_thread *thread, uint32_t periods)
{
    pw_gate_look_for_filter();
    if (thread->sampler.kind == PW_SAMPLER_TIMER && thread->is_one_of_many)
        close_timer(&thread->sampler);
    else if (thread->sampler.kind != PW_SAMPLER_PERF)
        return false;
    thread->is_one_of_many = false;
    close_perf_event(&thread->sampler);
    open_source(thread, periods * settings()->event.period);
    close_if_stood_down(thread);
    if (thread->sampler.kind == PW_SAMPLER_PERF)
        thread->sampler.signal_ns *= periods;
    return true;
}

bool pw_source_is_unsuited(pw_agent_thread *thread)
{
    pw_sleep_watch *watch = &thread->sampler.sleeps;
    struct rusage usage;
    if (!settings()->has_kernel_ticks || watch->ticks++ % TICKS_A_COUNT_OF_SLEEPS != 0 ||
        getrusage(RUSAGE_THREAD, &usage) != 0)
        return false;
    pw_sleep_watch before = *watch;
    watch->count = (uint64_t)usage.ru_nvcsw;
    watch->counted_at_ns = pw_agent_clock_ns(CLOCK_MONOTONIC);
    /* The way back is lower, so that a thread near the limit does not go to and fro. */
    uint64_t most = before.is_often ? PW_MOST_SLEEPS_A_SECOND / 4 : PW_MOST_SLEEPS_A_SECOND;
    uint64_t allowed =
        (watch->counted_at_ns - before.counted_at_ns) / (UINT64_C(1000000000) / most);
    watch->is_often = before.counted_at_ns != 0 && watch->count - before.count > allowed;
    return watch->is_often != before.is_often;
}

void pw_source_renew(pw_agent_thread *thread)
{
    pw_gate_look_for_filter();
    pw_source_close(thread);
    if (!pw_agent.stood_down)
        open_source(thread, settings()->event.period);
    close_if_stood_down(thread);
}

void pw_source_close(pw_agent_thread *thread)
{
    thread->sampler.kind = PW_SAMPLER_NONE;
    close_perf_event(&thread->sampler);
    close_timer(&thread->sampler);
    pw_kernel_watch_close(&thread->sampler.kernel);
}

void pw_source_stop_ticks(void)
{
    if (atomic_exchange(&ticks_are_stopped, true))
        return;
    /* Pairs with the exchange that adds a thread to the list. */
    for (pw_agent_thread *thread = atomic_load(&pw_agent.threads); thread != NULL;
         thread = thread->next)
        if (thread->sampler.kind != PW_SAMPLER_TIMER)
            close_timer(&thread->sampler);
}

bool pw_source_sent(const siginfo_t *info)
{
    /* The recorder's call comes from an event that fires once, and so hangs up. */
    return info->si_code == POLL_IN || info->si_code == POLL_HUP ||
           (info->si_code == SI_TIMER && info->si_value.sival_ptr == &timer_mark);
}

void pw_source_discard_pending(const pw_agent_thread *thread)
{
    sigset_t ours;
    siginfo_t info;
    sigemptyset(&ours);
    sigaddset(&ours, PW_SAMPLE_SIGNAL);
    /* The event and the timer may each have one pending. */
    for (int i = 0; i < 2; i++) {
        if (syscall(SYS_rt_sigtimedwait, &ours, &info, &(struct timespec){0}, sizeof(uint64_t)) <=
            0)
            return;
        if (!pw_source_sent(&info)) {
            syscall(SYS_rt_tgsigqueueinfo, pw_agent.owner.pid, thread->tid, PW_SAMPLE_SIGNAL,
                    &info);
            return;
        }
    }
}
