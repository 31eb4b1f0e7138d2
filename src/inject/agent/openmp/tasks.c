/* Follows what one OpenMP thread runs, and tells the tool. */
#include "inject/agent/openmp/tasks.h"

#include <stdatomic.h>

/* Sets a region's `single` blocks apart from its threads. */
#define FIRST_SINGLE_RANK ((uint64_t)1 << 32)

/* The children that a member had not waited for when it ended. */
typedef struct orphans {
    struct orphans *next;
    pw_openmp_family family;
} orphans;

/* The owner and each member that has not ended hold a reference. Each release of one pairs with
 * the last, which frees it, and each addition to `orphans` with the owner's taking them. */
struct pw_openmp_group {
    _Atomic size_t references;
    _Atomic(orphans *) orphans;
    pw_openmp_group *outer; /* the owner's before */
    uint64_t first_rank;    /* of the owner's children in it */
};

static void set_state(pw_openmp_thread *thread, pw_task_state state)
{
    if (state != thread->state && thread->tool->state_change)
        thread->tool->state_change(thread->worker, state);
    thread->state = state;
}

static void end_piece(pw_openmp_thread *thread, bool has_finished)
{
    if (!thread->is_in_piece)
        return;
    pw_openmp_task *task = thread->current;
    pw_task_info info = task->info;
    info.finished = has_finished;
    info.transfers = task->transfers.items;
    info.transfer_count = task->transfers.count;
    if (thread->tool->task_end)
        thread->tool->task_end(thread->worker, &info);
    task->transfers.count = 0;
    task->info.piece++;
    thread->is_in_piece = false;
}

static void resume(pw_openmp_thread *thread, pw_openmp_task *task)
{
    thread->current = task;
    if (!task) {
        set_state(thread, PW_TASK_STATE_SLEEPING);
    } else if (task->is_waiting) {
        set_state(thread, PW_TASK_STATE_WAITING);
    } else if (task->is_implicit) {
        set_state(thread, PW_TASK_STATE_PROGRAM);
    } else {
        set_state(thread, PW_TASK_STATE_WORKING);
        thread->is_in_piece = true;
        if (thread->tool->task_begin)
            thread->tool->task_begin(thread->worker, &task->info);
    }
}

static void release_group(pw_openmp_group *group)
{
    if (group && atomic_fetch_sub(&group->references, 1) == 1)
        free(group);
}

static void destroy_task(pw_openmp_task *task)
{
    /* A failure must not unwind here, so without memory the arrows are left out. */
    bool leaves_orphans = task->group && task->own.joined_count < task->own.child_count;
    orphans *left = leaves_orphans ? malloc(sizeof *left) : NULL;
    if (left) {
        *left = (orphans){atomic_load(&task->group->orphans), task->own};
        while (!atomic_compare_exchange_weak(&task->group->orphans, &left->next, left)) {
        }
    }
    release_group(task->group);
    pw_dependences_free(&task->children);
    pw_array_free(&task->transfers);
    pw_array_free(&task->awaited);
    free(task);
}

static pw_openmp_family *family_of(pw_openmp_task *task)
{
    return task->is_in_single ? &task->single : &task->own;
}

uint64_t pw_openmp_next_label(pw_openmp_thread *thread)
{
    pw_openmp_family *family = family_of(thread->current);
    return pw_task_label(family->label, family->child_count++);
}

void pw_openmp_enter_implicit(pw_openmp_thread *thread, uint64_t region_label, unsigned index)
{
    pw_openmp_task *task = PW_NEW(pw_openmp_task, 1);
    task->is_implicit = true;
    task->region_label = region_label;
    task->own.label = pw_task_label(region_label, index);
    task->outer = thread->current;
    task->outer_implicit = thread->implicit;
    thread->implicit = task;
    end_piece(thread, false);
    resume(thread, task);
}

void pw_openmp_leave_implicit(pw_openmp_thread *thread)
{
    pw_openmp_task *task = thread->current;
    if (task && task->is_implicit) {
        thread->implicit = task->outer_implicit;
        resume(thread, task->outer);
        destroy_task(task);
    }
}

void pw_openmp_meet_single(pw_openmp_thread *thread, bool runs_it)
{
    pw_openmp_task *task = thread->current;
    const uint64_t rank = FIRST_SINGLE_RANK + task->single_count++;
    task->is_in_single = runs_it;
    task->single = (pw_openmp_family){.label = pw_task_label(task->region_label, rank)};
}

void pw_openmp_declare(pw_openmp_thread *thread, pw_openmp_task *child, pw_openmp_clause clause)
{
    if (child) {
        pw_dependences_add(&thread->current->children, child->info.label, clause.address,
                           clause.kind, &child->transfers);
    } else {
        pw_array_push(&thread->current->awaited, clause);
        if (thread->current->is_waiting && !thread->current->is_implicit)
            pw_dependences_await(&thread->current->children, clause.address, clause.kind,
                                 &thread->current->transfers);
    }
}

pw_openmp_task *pw_openmp_create_task(pw_openmp_thread *thread, const char *type,
                                      bool is_undeferred)
{
    const pw_openmp_family *family = family_of(thread->current);
    pw_openmp_task *task = PW_NEW(pw_openmp_task, 1);
    task->info = (pw_task_info){.type = type,
                                .parent = family->label,
                                .rank = family->child_count,
                                .has_spawner = thread->is_in_piece};
    task->info.label = pw_openmp_next_label(thread);
    task->own.label = task->info.label;
    task->group = thread->current->group;
    if (task->group)
        atomic_fetch_add(&task->group->references, 1);
    for (size_t i = 0; is_undeferred && i < thread->current->awaited.count; i++)
        pw_openmp_declare(thread, task, thread->current->awaited.items[i]);
    thread->current->awaited.count = 0;
    if (thread->is_in_piece && thread->tool->task_spawn)
        thread->tool->task_spawn(thread->worker, task->info.label);
    return task;
}

void pw_openmp_switch_task(pw_openmp_thread *thread, pw_openmp_task *next, bool has_finished)
{
    pw_openmp_task *prior = thread->current;
    end_piece(thread, has_finished);
    if (has_finished && prior && !prior->is_implicit)
        destroy_task(prior);
    resume(thread, next);
}

void pw_openmp_begin_group(pw_openmp_thread *thread)
{
    pw_openmp_task *task = thread->current;
    if (task->is_implicit)
        return;
    pw_openmp_group *group = PW_NEW(pw_openmp_group, 1);
    *group = (pw_openmp_group){1, NULL, task->group, task->own.child_count};
    task->group = group;
}

void pw_openmp_begin_wait(pw_openmp_thread *thread)
{
    end_piece(thread, false);
    thread->current->is_waiting = true;
    resume(thread, thread->current);
}

/* A task's next piece follows the tasks that it waited for. */
static void follow_family(pw_openmp_task *task, const pw_openmp_family *family, uint64_t first_rank)
{
    for (uint64_t rank = PW_MAX(first_rank, family->joined_count); rank < family->child_count;
         rank++)
        pw_array_push(&task->transfers, pw_dependence_on(pw_task_label(family->label, rank)));
}

static void join_children(pw_openmp_thread *thread)
{
    pw_openmp_task *task = thread->current;
    pw_openmp_family *family = family_of(task);
    if (!task->is_implicit)
        follow_family(task, family, 0);
    else if (family->joined_count < family->child_count && thread->tool->join)
        thread->tool->join(thread->worker);
    family->joined_count = family->child_count;
}

static void end_group(pw_openmp_task *task)
{
    pw_openmp_group *group = task->group;
    follow_family(task, &task->own, group->first_rank);
    if (task->own.joined_count >= group->first_rank)
        task->own.joined_count = task->own.child_count;
    for (orphans *left = atomic_exchange(&group->orphans, NULL), *next; left; left = next) {
        next = left->next;
        follow_family(task, &left->family, 0);
        free(left);
    }
    task->group = group->outer;
    release_group(group);
}

void pw_openmp_end_wait(pw_openmp_thread *thread, pw_openmp_wait wait)
{
    pw_openmp_task *task = thread->current;
    if (wait == PW_OPENMP_GROUP && task->group)
        end_group(task);
    else if (wait != PW_OPENMP_CLAUSES)
        join_children(thread);
    if (wait == PW_OPENMP_BARRIER) {
        /* GCC's code does not say where a `single` block ends. */
        task->is_in_single = false;
        pw_dependences_free(&task->children);
    }
    task->is_waiting = false;
    resume(thread, task);
}
