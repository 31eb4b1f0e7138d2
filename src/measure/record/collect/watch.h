/* Sees to it that every thread of the recording has a sampler, and finds what the run misses.
 *
 * The agent asks for a thread to be followed from outside wherever it can foresee the need. The
 * watch also scans the process tree for threads that use the CPU with no sampler on them. */
#pragma once

#include "measure/record/collect/outside.h"
#include "measure/record/collect/process_tree.h"

/* What the recording should have covered. */
typedef struct pw_watch_findings {
    uint64_t cpu_ns;    /* that the whole tree used within the window; it errs only by being low */
    pw_error refusal;   /* why a thread could not be followed; its code is 0 if all were */
    bool missed_kernel; /* the outside sampler was needed, and could not see the kernel */
    size_t running_count;  /* of processes that outlive the command */
    char running_name[16]; /* of the first of those */
} pw_watch_findings;

/* Zeroed but for `outside`, it is ready. */
typedef struct pw_watch {
    pw_outside *outside;
    pw_process_tree tree;
    pw_map refused_threads;
    int64_t scan_due_ns;
    bool window_has_opened;
    uint64_t cpu_before_window_ns;
    pw_watch_findings findings;
} pw_watch;

/* Follows a running process, with its present threads and descendants. */
bool pw_watch_attach(pw_watch *watch, int pid, pw_error *error);

/* Answers the agent's requests. */
void pw_watch_serve(pw_watch *watch, pw_handover_desk *desk);

/* Scans the tree if that is due. Warnings and resident memory go into `batch`. */
void pw_watch_patrol(pw_watch *watch, pw_batch *batch);

/* Has the outside sampler regroup, if it needs to. */
void pw_watch_regroup(pw_watch *watch, pw_batch *batch);

/* Completes the findings. */
void pw_watch_finish(pw_watch *watch);

void pw_watch_free(pw_watch *watch);
