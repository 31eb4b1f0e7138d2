/* OpenMP's tasks in the terms of runtime/task/tool.h: labels, pieces, dependences and states.
 *
 * Only explicit tasks are reported. What an implicit task does counts as the program's own work.
 * Functions that allocate leave through pw_out_of_memory on failure. */
#pragma once

#include "inject/agent/openmp/dependences.h"

/* Gives labels to the children of a task, or of a `single` block. */
typedef struct pw_openmp_family {
    uint64_t label;
    uint64_t child_count;
    uint64_t joined_count; /* of those, how many it has waited for */
} pw_openmp_family;

typedef struct pw_openmp_clause {
    const void *address;
    pw_depend_kind kind;
} pw_openmp_clause;

/* A taskgroup of an explicit task. Its members are the task's descendants, on any thread. */
typedef struct pw_openmp_group pw_openmp_group;

typedef struct pw_openmp_task {
    pw_task_info info;
    pw_openmp_family own;
    pw_transfer_list transfers; /* for the piece that runs next, or now */
    pw_dependences children;
    PW_ARRAY(pw_openmp_clause) awaited; /* since it last created a task */
    pw_openmp_group *group;             /* the innermost that it is in or has opened, or NULL */
    bool is_waiting;
    const char *loop_site; /* within a taskloop */

    bool is_implicit;
    bool is_in_single;
    uint64_t single_count;
    pw_openmp_family single; /* the same whichever thread runs the block */
    uint64_t region_label;
    struct pw_openmp_task *outer; /* that the thread was running before */
    struct pw_openmp_task *outer_implicit;
} pw_openmp_task;

typedef struct pw_openmp_thread {
    const pw_task_tool *tool;
    void *worker;
    pw_task_state state;
    pw_openmp_task *current;
    pw_openmp_task *implicit; /* of the innermost region */
    bool is_in_piece;
    pw_map sites;
    pw_map true_sites; /* those that were seen on its stack when they created a task */
} pw_openmp_thread;

typedef enum pw_openmp_wait {
    PW_OPENMP_BARRIER,
    PW_OPENMP_CHILDREN,
    PW_OPENMP_GROUP,
    PW_OPENMP_CLAUSES, /* a taskwait with `depend` */
} pw_openmp_wait;

/* The label of the current task's next child, be that a task or a parallel region. */
uint64_t pw_openmp_next_label(pw_openmp_thread *thread);

void pw_openmp_enter_implicit(pw_openmp_thread *thread, uint64_t region_label, unsigned index);
void pw_openmp_leave_implicit(pw_openmp_thread *thread);
/* Every thread of a team meets each `single` block, and one runs it. */
void pw_openmp_meet_single(pw_openmp_thread *thread, bool runs_it);

/* The runtime shows an `if(0)` task as a wait for its `depend` clauses and then an undeferred task
 * with none. So such a task takes over the clauses that its parent has just waited for. */
pw_openmp_task *pw_openmp_create_task(pw_openmp_thread *thread, const char *type,
                                      bool is_undeferred);
/* A clause of the current task's child, or if that is NULL, of the current task's wait. */
void pw_openmp_declare(pw_openmp_thread *thread, pw_openmp_task *child, pw_openmp_clause clause);
/* `next` is NULL if the thread goes on to something that is not reported. */
void pw_openmp_switch_task(pw_openmp_thread *thread, pw_openmp_task *next, bool has_finished);

void pw_openmp_begin_group(pw_openmp_thread *thread);
void pw_openmp_begin_wait(pw_openmp_thread *thread);
void pw_openmp_end_wait(pw_openmp_thread *thread, pw_openmp_wait wait);
