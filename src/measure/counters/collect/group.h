/* A group of open counters. It is pinned, so the kernel counts all of it all the time or reports
 * a failure, and never multiplexes. The thread's CPU time leads it, before the events. */
#pragma once

#include <sys/types.h>

#include "inject/probe/protocol.h"
#include "measure/counters/events/event.h"

/* The leader's descriptor comes first. A zeroed group is closed. */
typedef PW_ARRAY(int) pw_group;

typedef enum pw_group_scope {
    PW_GROUP_THREAD,           /* one thread, from now */
    PW_GROUP_THREAD_FROM_EXEC, /* one thread, from its next exec */
    PW_GROUP_PROGRAM,          /* from the next exec, with every thread and process it starts */
} pw_group_scope;

/* On failure errno says why, and the group is closed. `thread` 0 is the caller. */
bool pw_group_open(pw_group *group, const pw_event_list *events, const pw_event_set *set,
                   pid_t thread, pw_group_scope scope);
/* Fails if the kernel could not keep the group on the counters. */
bool pw_group_read(const pw_group *group, pw_group_reading *reading);
void pw_group_close(pw_group *group);

/* Keeps a process on the kind of core on which the events count, if the processor has several.
 * `root` is as for pw_pmu_cpus_of. */
bool pw_group_confine(const char *root, const pw_event_list *events, const pw_event_set *set,
                      pid_t process, bool *was_confined, pw_error *error);

/* Tries whether `copies` groups of these events can all count one thread at once. */
bool pw_group_fits(const pw_event_list *events, const pw_event_set *set, size_t copies);
