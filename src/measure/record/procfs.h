/* What /proc says about another process. */
#pragma once

#include <stdint.h>

#include "base/containers/array.h"

typedef struct pw_code_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t inode;
    const char *path;     /* empty for generated code */
    const char *build_id; /* where the kernel gives it, in place of the inode; or NULL */
} pw_code_mapping;

typedef PW_ARRAY(int) pw_id_list;

/* Visits the process's executable mappings, in order of address. */
void pw_visit_code_mappings(int pid, void (*visit)(const pw_code_mapping *mapping, void *data),
                            void *data);

/* These append to `ids`. */
void pw_list_threads(int pid, pw_id_list *ids);
void pw_list_children(int pid, int tid, pw_id_list *ids);
void pw_list_descriptors(int pid, pw_id_list *ids);

/* False once it has exited, even if its parent has not yet waited for it. */
bool pw_process_is_running(int pid);

typedef struct pw_process_status {
    char name[16];
    int parent;
    uint64_t start_ticks; /* tells it from a later process with the same id */
    bool is_running;
    bool is_held_by_tracer;
    uint64_t resident_bytes;
    uint64_t minor_faults;
    uint64_t major_faults;
    uint64_t cpu_ns;
    uint64_t children_cpu_ns; /* of those that it has waited for, rounded down to clock ticks */
} pw_process_status;

/* False if there is no such process. */
bool pw_read_process_status(int pid, pw_process_status *status);

/* The scheduler's totals for a thread. */
typedef struct pw_schedule_totals {
    uint64_t read_ns; /* when */
    uint64_t running_ns;
    uint64_t queued_ns;
    uint64_t turns;
} pw_schedule_totals;

/* All are 0 if there is no such thread. A process's last until it is reaped. */
pw_schedule_totals pw_read_schedule_totals(int pid, int tid);

/* The id that a thread has in its own PID namespace; 0 if that is ours, and -1 if it has ended. */
int pw_inner_thread_id(int tid);

/* That of this process, by its name under /proc/self/ns; 0 if there is no such kind. */
uint64_t pw_namespace_id(const char *kind);
