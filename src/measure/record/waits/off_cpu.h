/* The collector's part of --wall: finds the stretches of time that each thread spends off the CPU,
 * and has a glimpse of each one that is long enough. */
#pragma once

#include "inject/agent/waits/records.h"
#include "measure/record/collect/blocked.h"
#include "measure/record/collect/process_tree.h"
#include "measure/record/procfs.h"
#include "measure/record/waits/switches.h"

typedef struct pw_scheduled_thread {
    int pid;
    int tid;
    pw_stretch open; /* its `start_ns` is 0 while the thread runs */
    pw_glimpse_result glimpse;
    bool has_ended;
    pw_schedule_totals totals;
    /* With the kernel's records. */
    PW_ARRAY(pw_stretch) closed;
    uint64_t explained_queued_ns;
    bool began_unseen; /* it was queued for an unknown time before its records began */
    /* Without them. */
    uint64_t explained_until_ns;
} pw_scheduled_thread;

/* Zeroed but for what `blocked` needs, it is ready. */
typedef struct pw_off_cpu {
    pw_blocked_sampler blocked;
    pw_switches switches;
    bool has_switches;
    PW_ARRAY(pw_scheduled_thread) threads;
    pw_map threads_by_tid;
    int64_t due_ns;
} pw_off_cpu;

/* Asks for the kernel's records of the tree's threads: from the next exec of a command that is
 * held, or else at once. If they are refused, stretches are estimated from totals. */
void pw_off_cpu_follow(pw_off_cpu *watcher, const pw_process_tree *tree, bool at_exec);
void pw_off_cpu_round(pw_off_cpu *watcher, const pw_process_tree *tree, pw_batch *batch,
                      bool is_last);
void pw_off_cpu_free(pw_off_cpu *watcher);
