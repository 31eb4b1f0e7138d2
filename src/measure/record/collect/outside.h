/* Samples processes with nothing loaded into them: the kernel copies their registers and the top
 * of their stacks, and the recorder walks the copies. Closing it leaves them as they were. */
#pragma once

#include "measure/record/collect/calls.h"
#include "measure/record/collect/claims.h"
#include "measure/record/collect/perf_buffer.h"
#include "measure/record/collect/process_tree.h"
#include "measure/record/collect/remote.h"
#include "measure/record/plan.h"

typedef struct pw_outside_event {
    int descriptor;
    uint64_t id; /* by which the kernel's records name it and its heirs */
} pw_outside_event;

/* The events that were opened on one thread, and that all it starts inherits: a family. */
typedef struct pw_family {
    PW_ARRAY(pw_outside_event) events; /* one for each CPU; none once its last thread has ended */
    int first_tid;
    bool waits_for_exec;
    int last_pid;   /* the process that was last seen running */
    bool is_shared; /* the agent or another family has sampled some of its time */
    bool has_ended;
    uint64_t lost;
    uint64_t lost_reported;
    uint64_t counted_ns;
    uint64_t explained_ns; /* of the time that it has counted */
} pw_family;

/* Zeroed but for `plan`, `claims`, `calls.channel` and `remotes.agent_path`, it is ready. */
typedef struct pw_outside {
    const pw_sampling_plan *plan;
    pw_claims *claims;
    pw_calls calls;
    pw_remotes remotes;
    PW_ARRAY(pw_perf_buffer) buffers; /* by CPU */
    PW_ARRAY(pw_family) families;
    /* These give indexes into `families`. A thread may have the events of several, and then only
     * the first to report it counts. */
    pw_map families_by_event;
    pw_map families_by_thread;
    pw_map waiting_families_by_thread;
    pw_batch news; /* about threads that were running already; the next drain sends it */
    size_t buffer_bytes;
    uint32_t copy_bytes; /* of each stack, in the families that are opened from now on */
    /* Samples since the families were last opened: those left to the agent, and those that were cut
     * short with no agent to call on. */
    uint64_t wasted_samples;
    uint64_t cut_samples;
    uint32_t regroupings;
    bool sees_kernel;
    bool counts_lost;  /* reading an event also gives how many records it has lost */
    bool names_builds; /* a mapping's record has the file's build id */
} pw_outside;

/* Follows a thread and all that it starts: at once, or from the next exec of each. Following a
 * thread again does nothing. */
bool pw_outside_follow(pw_outside *outside, int pid, int tid, bool at_exec, pw_error *error);
bool pw_outside_follows(const pw_outside *outside, int tid);

/* Follows a command from its exec, with a copy of the stack that is small enough for the buffers to
 * last. Where that would cost too much, or on a refusal, it returns false and holds nothing. */
bool pw_outside_lead(pw_outside *outside, int pid);

/* A thread cannot leave its family, or change the size of its copy. So where either is called for,
 * this gives every thread a new family, which for one of the agent's begins only at an exec. */
bool pw_outside_needs_regrouping(const pw_outside *outside);
bool pw_outside_can_afford_larger_copy(const pw_outside *outside);
bool pw_outside_needs_larger_copy(const pw_outside *outside); /* which should not wait */
void pw_outside_regroup(pw_outside *outside, const pw_process_tree *tree, pw_batch *batch);

/* If the family's process has the agent, its ticks account for the time in the kernel. */
void pw_outside_note_agent(const pw_outside *outside, pw_family *family, const pw_remote *process);

/* Reads the records so far. The claims must be up to date. */
void pw_outside_drain(pw_outside *outside, pw_batch *batch);

/* Reads the events' counts, for a call of pw_outside_settle() after the next drain. */
void pw_outside_take_counts(pw_outside *outside);

/* Adds the CPU time that gave no samples, and the samples that were lost. Forgets processes and
 * families that have ended. */
void pw_outside_settle(pw_outside *outside, pw_batch *batch);
void pw_outside_close_family(pw_outside *outside, pw_family *family);

/* How long the buffers may be left unread. */
int64_t pw_outside_patience_ns(const pw_outside *outside);

void pw_outside_close(pw_outside *outside);
