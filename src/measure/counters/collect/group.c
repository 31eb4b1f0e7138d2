/* Opens and reads groups of counters with perf_event_open. */
#include "measure/counters/collect/group.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/system/perf_event.h"
#include "measure/counters/events/catalog.h"

static bool add_counter(pw_group *group, struct perf_event_attr attributes, pid_t thread,
                        pw_group_scope scope)
{
    attributes.inherit = scope == PW_GROUP_PROGRAM;
    int descriptor = pw_perf_open(attributes, thread, -1, group->count ? group->items[0] : -1);
    if (descriptor >= 0)
        pw_array_push(group, descriptor);
    return descriptor >= 0;
}

bool pw_group_open(pw_group *group, const pw_event_list *events, const pw_event_set *set,
                   pid_t thread, pw_group_scope scope)
{
    /* The clock runs in the kernel too, whatever is excluded; excluding needs no privilege. */
    struct perf_event_attr leader = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = 1,
        .pinned = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .enable_on_exec = scope != PW_GROUP_THREAD,
    };
    bool opened = add_counter(group, leader, thread, scope);
    for (size_t i = 0; opened && i < set->count; i++)
        opened = add_counter(group, events->items[set->items[i]].attributes, thread, scope);
    if (opened && scope == PW_GROUP_THREAD)
        opened = ioctl(group->items[0], PERF_EVENT_IOC_ENABLE, 0) == 0;
    if (!opened) {
        int cause = errno;
        pw_group_close(group);
        errno = cause;
    }
    return opened;
}

bool pw_group_read(const pw_group *group, pw_group_reading *reading)
{
    size_t wanted = offsetof(pw_group_reading, counts) + group->count * sizeof(uint64_t);
    ssize_t got = -1;
    /* ECHILD means that a thread is just now being given its copy of an inherited group. */
    for (int attempt = 0; group->count > 0 && attempt < 1000; attempt++) {
        got = read(group->items[0], reading, wanted);
        if (got >= 0 || errno != ECHILD)
            break;
        usleep(100);
    }
    return got == (ssize_t)wanted;
}

void pw_group_close(pw_group *group)
{
    while (group->count > 0)
        close(pw_array_pop(group));
    pw_array_free(group);
}

/* Opening proves little: a group may be accepted and then never get the counters, as when a
 * watchdog holds one. */
static bool is_counting(const pw_group *group)
{
    pw_group_reading reading;
    return pw_group_read(group, &reading) && reading.running_ns > 0;
}

/* On a hybrid CPU a group counts only while its thread is on the right kind of core. */
static bool find_cores(const char *root, const pw_event_list *events, const pw_event_set *set,
                       cpu_set_t *cores)
{
    PW_EACH (member, set)
        if (pw_pmu_cpus_of(root, &events->items[*member].attributes, cores))
            return true;
    return false;
}

bool pw_group_confine(const char *root, const pw_event_list *events, const pw_event_set *set,
                      pid_t process, bool *was_confined, pw_error *error)
{
    cpu_set_t cores;
    cpu_set_t allowed;
    *was_confined = false;
    if (!find_cores(root, events, set, &cores) ||
        sched_getaffinity(process, sizeof allowed, &allowed) != 0)
        return true;
    CPU_AND(&cores, &cores, &allowed);
    *was_confined = !CPU_EQUAL(&cores, &allowed);
    return !*was_confined || sched_setaffinity(process, sizeof cores, &cores) == 0 ||
           pw_fail(error, PW_ERROR_USAGE,
                   "these events count on a kind of core that the program may not use; change its "
                   "CPU affinity, or name the kind of core, as in cpu_atom/cycles/");
}

/* Gives whether this thread was moved, and then in `before` where it was allowed to run. */
static bool move_to_cores_of(const pw_event_list *events, const pw_event_set *set,
                             cpu_set_t *before)
{
    cpu_set_t cores;
    return find_cores(NULL, events, set, &cores) &&
           sched_getaffinity(0, sizeof *before, before) == 0 &&
           sched_setaffinity(0, sizeof cores, &cores) == 0;
}

bool pw_group_fits(const pw_event_list *events, const pw_event_set *set, size_t copies)
{
    if (set->count > PW_GROUP_EVENT_LIMIT)
        return false;
    pw_event_set limited = {0};
    PW_EACH (member, set)
        if (!events->items[*member].unlimited)
            pw_array_push(&limited, *member);
    cpu_set_t allowed;
    bool has_moved = move_to_cores_of(events, &limited, &allowed);
    pw_group *groups = PW_NEW(pw_group, copies);
    bool fits = true;
    for (size_t i = 0; fits && i < copies; i++)
        fits = pw_group_open(&groups[i], events, &limited, 0, PW_GROUP_THREAD);
    for (size_t i = 0; fits && i < copies; i++)
        fits = is_counting(&groups[i]);
    for (size_t i = 0; i < copies; i++)
        pw_group_close(&groups[i]);
    if (has_moved)
        sched_setaffinity(0, sizeof allowed, &allowed);
    free(groups);
    pw_array_free(&limited);
    return fits;
}
