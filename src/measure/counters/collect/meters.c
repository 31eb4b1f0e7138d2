/* Keeps totals exact while counters move from the whole program to its threads. */
#include "measure/counters/collect/meters.h"

#include <errno.h>
#include <math.h>
#include <string.h>

typedef struct thread_meter {
    pw_group group;
    pw_rotor *rotor;
} thread_meter;

struct pw_meters {
    const pw_event_list *events;
    const pw_event_set *set;
    const pw_plan *turns;
    pw_event_set steady; /* the members of `set` that do not take turns */
    pid_t root;
    pw_group inherited; /* while it is open, threads' own groups add nothing to the totals */
    bool fits_twice;
    bool started; /* the root has been let go on to its exec */
    pw_tracer tracer;
    pw_map thread_indices;
    PW_ARRAY(thread_meter) threads;
    double *totals;     /* by event, from the groups that have been closed */
    double *counted_ns; /* by event, when multiplexing */
    double cpu_ns;
    double missed_ns; /* for which a group was enabled and not counting */
    const char *trouble;
    int trouble_errno;
};

static void add_to_totals(pw_meters *meters, const pw_group *group, pw_rotor *rotor)
{
    pw_group_reading reading;
    if (!pw_group_read(group, &reading)) {
        meters->trouble = "the kernel took the counters away; another profiler may be using them";
        return;
    }
    meters->cpu_ns += (double)reading.counts[0];
    meters->missed_ns += (double)(reading.enabled_ns - reading.running_ns);
    for (size_t i = 0; i < meters->steady.count; i++)
        meters->totals[meters->steady.items[i]] += (double)reading.counts[i + 1];
    if (!rotor)
        return;
    pw_rotor_update(rotor, reading.counts[0]);
    PW_EACH (event, meters->set) {
        double during_ns = 0;
        meters->totals[*event] += pw_rotor_counted(rotor, *event, &during_ns);
        meters->counted_ns[*event] += during_ns;
    }
}

static thread_meter *find_meter(const pw_meters *meters, pid_t thread)
{
    const uint64_t *index = pw_map_find(&meters->thread_indices, (uint64_t)thread);
    return index ? &meters->threads.items[*index] : NULL;
}

static void close_meter(pw_meters *meters, thread_meter *meter)
{
    if (meter->group.count > 0 && meters->inherited.count == 0)
        add_to_totals(meters, &meter->group, meter->rotor);
    pw_group_close(&meter->group);
    pw_rotor_destroy(meter->rotor);
    meter->rotor = NULL;
}

void pw_meters_forget_thread(pw_meters *meters, pid_t thread)
{
    thread_meter *meter = find_meter(meters, thread);
    if (meter)
        close_meter(meters, meter);
    pw_map_remove(&meters->thread_indices, (uint64_t)thread);
}

static bool open_meter(pw_meters *meters, pid_t thread)
{
    pw_meters_forget_thread(meters, thread);
    pw_group_scope scope = meters->started ? PW_GROUP_THREAD : PW_GROUP_THREAD_FROM_EXEC;
    thread_meter meter = {0};
    if (!pw_group_open(&meter.group, meters->events, &meters->steady, thread, scope))
        return false;
    if (meters->turns)
        meter.rotor = pw_rotor_create(meters->events, meters->turns, thread, scope);
    pw_map_put(&meters->thread_indices, (uint64_t)thread, meters->threads.count);
    pw_array_push(&meters->threads, meter);
    return true;
}

static void on_thread_begin(void *context, pid_t thread)
{
    pw_meters *meters = context;
    if (!open_meter(meters, thread) && errno != ESRCH) {
        meters->trouble = "cannot give counters to one of the program's threads";
        meters->trouble_errno = errno;
    }
}

static void on_thread_end(void *context, pid_t thread)
{
    pw_meters_forget_thread(context, thread);
}

static void close_inherited(void *context)
{
    pw_meters *meters = context;
    if (meters->inherited.count > 0)
        add_to_totals(meters, &meters->inherited, NULL);
    pw_group_close(&meters->inherited);
}

static bool take_over(pw_meters *meters, pw_error *error)
{
    return pw_tracer_seize(&meters->tracer, meters->root, close_inherited) ||
           pw_fail_errno(error, "these events need ptrace to follow the program's threads, which "
                                "a debugger or kernel.yama.ptrace_scope may prevent");
}

pw_meters *pw_meters_create(const pw_event_list *events, const pw_event_set *set,
                            const pw_plan *turns, pid_t root, pw_error *error)
{
    pw_meters *meters = PW_NEW(pw_meters, 1);
    *meters = (pw_meters){.events = events,
                          .set = set,
                          .turns = turns,
                          .root = root,
                          .fits_twice = !turns && pw_group_fits(events, set, 2),
                          .tracer = {meters, on_thread_begin, on_thread_end},
                          .totals = PW_NEW(double, events->count),
                          .counted_ns = PW_NEW(double, events->count)};
    PW_EACH (event, set)
        if (!turns || events->items[*event].unlimited)
            pw_array_push(&meters->steady, *event);
    /* With no events the program is only timed, which needs no permission at all. */
    bool attached =
        turns ? take_over(meters, error)
              : set->count == 0 ||
                    pw_group_open(&meters->inherited, events, set, root, PW_GROUP_PROGRAM) ||
                    pw_fail_errno(error, "cannot open the counters");
    meters->started = true;
    if (attached)
        return meters;
    pw_meters_destroy(meters);
    return NULL;
}

void pw_meters_destroy(pw_meters *meters)
{
    if (!meters)
        return;
    pw_group_close(&meters->inherited);
    PW_EACH (meter, &meters->threads) {
        pw_group_close(&meter->group);
        pw_rotor_destroy(meter->rotor);
    }
    pw_array_free(&meters->threads);
    pw_array_free(&meters->steady);
    pw_map_free(&meters->thread_indices);
    pw_tracer_free(&meters->tracer);
    free(meters->totals);
    free(meters->counted_ns);
    free(meters);
}

pw_tracer *pw_meters_tracer(pw_meters *meters)
{
    return &meters->tracer;
}

int pw_meters_for_thread(pw_meters *meters, pid_t thread, pw_error *error)
{
    if (meters->inherited.count > 0 && !meters->fits_twice && !take_over(meters, error))
        return -1;
    bool traced = pw_map_find(&meters->tracer.threads, (uint64_t)thread) != NULL;
    if ((!traced || !find_meter(meters, thread)) && !open_meter(meters, thread)) {
        pw_error_set_errno(error, "cannot open counters for thread %d", thread);
        return -1;
    }
    return pw_meters_descriptor(meters, thread);
}

int pw_meters_descriptor(const pw_meters *meters, pid_t thread)
{
    const thread_meter *meter = find_meter(meters, thread);
    return meter ? meter->group.items[0] : -1;
}

void pw_meters_turn(pw_meters *meters)
{
    pw_group_reading reading;
    PW_EACH (meter, &meters->threads)
        if (meter->rotor && pw_group_read(&meter->group, &reading))
            pw_rotor_turn(meter->rotor, reading.counts[0]);
}

void pw_meters_estimate(pw_meters *meters, pid_t thread, uint64_t *counts)
{
    const thread_meter *meter = find_meter(meters, thread);
    pw_group_reading reading;
    if (!meter || !meter->rotor || !pw_group_read(&meter->group, &reading))
        return;
    pw_rotor_update(meter->rotor, reading.counts[0]);
    const uint64_t *steady = reading.counts;
    *counts++ = *steady++;
    PW_EACH (event, meters->set) {
        bool exact = meters->events->items[*event].unlimited;
        *counts++ = exact ? *steady++ : (uint64_t)llround(pw_rotor_estimate(meter->rotor, *event));
    }
}

static double scaled_total(const pw_meters *meters, size_t event)
{
    if (!meters->turns || meters->events->items[event].unlimited)
        return meters->totals[event];
    if (meters->counted_ns[event] > 0)
        return round(meters->totals[event] * meters->cpu_ns / meters->counted_ns[event]);
    pw_warn("the program ended before '%s' had a turn, so its count of 0 means nothing",
            meters->events->items[event].name);
    return 0;
}

bool pw_meters_totals(pw_meters *meters, double *totals, pw_error *error)
{
    PW_EACH (meter, &meters->threads)
        close_meter(meters, meter);
    close_inherited(meters);
    if (meters->trouble)
        return pw_fail(error, PW_ERROR_SYSTEM, "%s%s%s", meters->trouble,
                       meters->trouble_errno ? ": " : "",
                       meters->trouble_errno ? strerror(meters->trouble_errno) : "");
    if (meters->missed_ns > 0.01 * meters->cpu_ns)
        return pw_fail(
            error, PW_ERROR_SYSTEM,
            "the counters missed %.0f%% of the run, because the program moved to another "
            "kind of core; do not let it set its own CPU affinity",
            100 * meters->missed_ns / (meters->missed_ns + meters->cpu_ns));
    for (size_t i = 0; i < meters->set->count; i++)
        totals[i] = scaled_total(meters, meters->set->items[i]);
    return true;
}
