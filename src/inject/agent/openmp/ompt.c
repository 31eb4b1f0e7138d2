/* The OMPT callbacks. If memory runs out they all fall silent, and the program goes on. */
#include <omp-tools.h>
#include <stdatomic.h>

#include "inject/agent/api.h"
#include "inject/agent/openmp/gomp_binding.h"
#include "inject/agent/openmp/sites.h"
#include "inject/agent/openmp/tasks.h"

/* Sets OpenMP's labels apart from those of a data-flow runtime in the same process. */
#define ROOT_LABEL (UINT64_MAX - 1)

static const pw_task_tool *tool;
static _Atomic bool has_given_up;
static _Thread_local pw_openmp_thread this_thread;

/* The arguments of whichever callback is being guarded. */
typedef struct event {
    ompt_data_t *data;
    const void *address;
    const ompt_dependence_t *dependences;
    uint64_t number;
    unsigned index;
    bool flag;
} event;

static void guard(bool (*handle)(void *argument, pw_error *error), event *arguments)
{
    pw_error error;
    if (!pw_guard(handle, arguments, &error) && !atomic_exchange(&has_given_up, true)) {
        const pw_agent_api *agent = pw_agent_find();
        if (agent)
            agent->warn("memory ran out, so the later OpenMP tasks are missing");
    }
}

static bool is_following(void)
{
    return this_thread.tool && !atomic_load_explicit(&has_given_up, memory_order_relaxed);
}

static bool is_in_task(void)
{
    return is_following() && this_thread.current;
}

static void on_thread_begin(ompt_thread_t kind, ompt_data_t *data)
{
    (void)kind;
    (void)data;
    static _Atomic uint32_t thread_count;
    const pw_task_worker_info info = {.runtime = "openmp",
                                      .index = atomic_fetch_add(&thread_count, 1),
                                      .cpu = -1,
                                      .node = PW_TASK_NODE_UNKNOWN,
                                      .cache = -1};
    this_thread =
        (pw_openmp_thread){.tool = tool,
                           .worker = tool->worker_begin ? tool->worker_begin(&info) : NULL,
                           .state = PW_TASK_STATE_COUNT};
}

static void on_thread_end(ompt_data_t *data)
{
    (void)data;
    if (this_thread.tool && tool->worker_end)
        tool->worker_end(this_thread.worker);
    pw_map_free(&this_thread.sites);
    pw_map_free(&this_thread.true_sites);
    this_thread = (pw_openmp_thread){0};
}

static void on_parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *region,
                              unsigned thread_count, int flags, const void *return_address)
{
    (void)task, (void)frame, (void)thread_count, (void)flags, (void)return_address;
    region->value = is_in_task() ? pw_openmp_next_label(&this_thread) : ROOT_LABEL;
}

static bool enter_implicit(void *argument, pw_error *error)
{
    (void)error;
    const event *begun = argument;
    pw_openmp_enter_implicit(&this_thread, begun->number, begun->index);
    return true;
}

/* An implicit task's data must stay NULL: in a region's last barrier libomp lends a copy of it to
 * waits with `depend` clauses, and aborts unless that is empty. */
static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *region, ompt_data_t *task,
                             unsigned thread_count, unsigned index, int flags)
{
    (void)task, (void)thread_count;
    static _Atomic unsigned initial_count;
    if (!is_following())
        return;
    if (endpoint != ompt_scope_begin) {
        pw_openmp_leave_implicit(&this_thread);
    } else if (flags & ompt_task_initial) {
        index = atomic_fetch_add(&initial_count, 1);
        guard(enter_implicit, &(event){.number = ROOT_LABEL, .index = index});
    } else {
        guard(enter_implicit, &(event){.number = region->value, .index = index});
    }
}

/* In the last barrier of a region of GCC's, the runtime may give the address of the region's call.
 * So an address is believed only once the stack has borne it out. */
static const char *check_site(const char *site)
{
    if (pw_map_find(&this_thread.true_sites, (uintptr_t)site))
        return site;
    const char *found = pw_openmp_calling_site(&this_thread.sites);
    if (found != site && found != pw_openmp_unknown_site)
        return found;
    pw_map_put(&this_thread.true_sites, (uintptr_t)site, 1);
    return site;
}

/* The runtime gives its own address for the tasks of a taskloop, some of which it creates from
 * inside others, and for an undeferred task that waited for its dependences. */
static const char *type_of_new_task(const void *return_address)
{
    const pw_openmp_task *parent = this_thread.current;
    if (parent->loop_site)
        return parent->loop_site;
    const char *site = pw_openmp_site(&this_thread.sites, return_address);
    if (site)
        return site == parent->info.type ? site : check_site(site);
    bool is_of_loop = return_address && !parent->is_implicit && parent->awaited.count == 0;
    return is_of_loop ? parent->info.type : pw_openmp_calling_site(&this_thread.sites);
}

static bool create_task(void *argument, pw_error *error)
{
    (void)error;
    const event *created = argument;
    created->data->ptr =
        pw_openmp_create_task(&this_thread, type_of_new_task(created->address), created->flag);
    return true;
}

static void on_task_create(ompt_data_t *parent, const ompt_frame_t *frame, ompt_data_t *task,
                           int flags, int has_dependences, const void *return_address)
{
    (void)parent, (void)frame, (void)has_dependences;
    if (is_in_task() && (flags & ompt_task_taskwait)) {
        pw_openmp_begin_wait(&this_thread);
    } else if (is_in_task() && (flags & ompt_task_explicit)) {
        guard(create_task, &(event){.data = task,
                                    .address = return_address,
                                    .flag = flags & ompt_task_undeferred});
    }
}

static pw_depend_kind kind_of(ompt_dependence_type_t type)
{
    switch (type) {
    case ompt_dependence_type_in:
        return PW_DEPEND_IN;
    case ompt_dependence_type_mutexinoutset:
        return PW_DEPEND_MUTUALLY_EXCLUSIVE;
    case ompt_dependence_type_inoutset:
        return PW_DEPEND_SET;
    default:
        return PW_DEPEND_OUT;
    }
}

static bool add_dependences(void *argument, pw_error *error)
{
    (void)error;
    const event *declared = argument;
    for (uint64_t i = 0; i < declared->number; i++) {
        const ompt_dependence_t *dependence = &declared->dependences[i];
        const pw_openmp_clause clause = {dependence->variable.ptr,
                                         kind_of(dependence->dependence_type)};
        pw_openmp_declare(&this_thread, declared->data->ptr, clause);
    }
    return true;
}

/* Ordered loops report their dependences too, for the task that is running. Those of a wait come
 * with a stand-in that was never created here. */
static void on_dependences(ompt_data_t *task, const ompt_dependence_t *dependences, int count)
{
    const bool is_ordered_loop =
        count > 0 && (dependences[0].dependence_type == ompt_dependence_type_source ||
                      dependences[0].dependence_type == ompt_dependence_type_sink);
    if (is_in_task() && tool->wants_transfers && !is_ordered_loop) {
        guard(add_dependences,
              &(event){.data = task, .dependences = dependences, .number = (uint64_t)count});
    }
}

static bool end_wait(void *argument, pw_error *error)
{
    (void)error;
    pw_openmp_end_wait(&this_thread, (pw_openmp_wait)((const event *)argument)->index);
    return true;
}

static void on_task_schedule(ompt_data_t *prior, ompt_task_status_t status, ompt_data_t *next)
{
    if (status == ompt_taskwait_complete && is_in_task() && this_thread.current->is_waiting)
        guard(end_wait, &(event){.index = PW_OPENMP_CLAUSES});
    const bool has_finished =
        status == ompt_task_complete || status == ompt_task_cancel || status == ompt_task_detach;
    const bool is_switch = has_finished || status == ompt_task_switch || status == ompt_task_yield;
    if (!is_following() || !is_switch || !next)
        return;
    /* A task that is cancelled before it starts ends without having been switched to. */
    if (has_finished && prior->ptr && prior->ptr != this_thread.current)
        pw_openmp_switch_task(&this_thread, prior->ptr, false);
    pw_openmp_task *resumed = next->ptr ? next->ptr : this_thread.implicit;
    pw_openmp_switch_task(&this_thread, resumed, has_finished && prior->ptr);
    if (has_finished)
        prior->ptr = NULL;
}

static void on_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *region,
                    ompt_data_t *task, const void *return_address)
{
    (void)region, (void)task, (void)return_address;
    if (!is_in_task())
        return;
    if (endpoint == ompt_scope_begin) {
        pw_openmp_begin_wait(&this_thread);
        return;
    }
    const pw_openmp_wait wait = kind == ompt_sync_region_taskwait    ? PW_OPENMP_CHILDREN
                                : kind == ompt_sync_region_taskgroup ? PW_OPENMP_GROUP
                                                                     : PW_OPENMP_BARRIER;
    guard(end_wait, &(event){.index = wait});
}

static bool begin_group(void *argument, pw_error *error)
{
    (void)argument, (void)error;
    pw_openmp_begin_group(&this_thread);
    return true;
}

static void on_sync_region(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint,
                           ompt_data_t *region, ompt_data_t *task, const void *return_address)
{
    (void)region, (void)task, (void)return_address;
    if (kind == ompt_sync_region_taskgroup && endpoint == ompt_scope_begin && is_in_task())
        guard(begin_group, NULL);
}

static bool find_loop_site(void *argument, pw_error *error)
{
    (void)argument, (void)error;
    this_thread.current->loop_site = pw_openmp_calling_site(&this_thread.sites);
    return true;
}

static void on_work(ompt_work_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *region,
                    ompt_data_t *task, uint64_t count, const void *return_address)
{
    (void)region, (void)task, (void)count, (void)return_address;
    const bool is_begin = endpoint == ompt_scope_begin;
    if (!is_in_task())
        return;
    if (kind == ompt_work_taskloop) {
        this_thread.current->loop_site = NULL;
        if (is_begin)
            guard(find_loop_site, NULL);
    } else if (is_begin && (kind == ompt_work_single_executor || kind == ompt_work_single_other)) {
        pw_openmp_meet_single(&this_thread, kind == ompt_work_single_executor);
    }
}

static int initialise(ompt_function_lookup_t look_up, int device, ompt_data_t *data)
{
    (void)device, (void)data;
    const ompt_set_callback_t set = (ompt_set_callback_t)look_up("ompt_set_callback");
    if (!set)
        return 0;
    pw_openmp_sites_start((const void *)look_up);
    set(ompt_callback_thread_begin, (ompt_callback_t)on_thread_begin);
    set(ompt_callback_thread_end, (ompt_callback_t)on_thread_end);
    set(ompt_callback_parallel_begin, (ompt_callback_t)on_parallel_begin);
    set(ompt_callback_implicit_task, (ompt_callback_t)on_implicit_task);
    set(ompt_callback_task_create, (ompt_callback_t)on_task_create);
    set(ompt_callback_dependences, (ompt_callback_t)on_dependences);
    set(ompt_callback_task_schedule, (ompt_callback_t)on_task_schedule);
    set(ompt_callback_sync_region, (ompt_callback_t)on_sync_region);
    set(ompt_callback_sync_region_wait, (ompt_callback_t)on_wait);
    set(ompt_callback_work, (ompt_callback_t)on_work);
    return 1;
}

static void finalise(ompt_data_t *data)
{
    (void)data;
}

__attribute__((visibility("default"))) ompt_start_tool_result_t *
ompt_start_tool(unsigned openmp_version, const char *runtime_version);

ompt_start_tool_result_t *ompt_start_tool(unsigned openmp_version, const char *runtime_version)
{
    (void)openmp_version, (void)runtime_version;
    static ompt_start_tool_result_t result = {.initialize = initialise, .finalize = finalise};
    pw_openmp_undo_gomp_binding();
    tool = pw_task_tool_load();
    return tool ? &result : NULL;
}
