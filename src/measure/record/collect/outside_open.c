/* Opens and closes the perf events of the outside sampler: one for each thread on each CPU, which
 * is the only kind that children inherit and that can be mapped. */
#include <errno.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/system/child.h"
#include "base/system/clock.h"
#include "base/system/system_files.h"
#include "measure/record/capabilities.h"
#include "measure/record/collect/outside.h"
#include "measure/record/collect/remote_python.h"

enum {
    LARGE_STACK_COPY_BYTES = 63 << 10, /* a record holds 64 KiB in all */
    SMALL_STACK_COPY_BYTES = 32 << 10,
    SMALLEST_STACK_COPY_BYTES = 8 << 10,
    ROOMY_BUFFER_BYTES = 1 << 20,
    /* How long the buffers should last, and must, if the outside sampler is to lead. */
    WANTED_CAPACITY_NS = 250 * 1000 * 1000,
    LEAST_CAPACITY_NS = 60 * 1000 * 1000,
    /* Each new thread gets an event for each CPU, and each rank of a job has its own buffers. */
    MOST_CPUS_TO_LEAD = 32,
    MOST_BYTES_TO_LEAD = 32 << 20,
    SAMPLES_BEFORE_REGROUPING = 16, /* twice as many each time */
    MOST_DOUBLINGS = 9,
    MOST_REGROUPED_EVENTS = 2048,
    READ_FORMAT_LOST = 1 << 4, /* PERF_FORMAT_LOST, which came with Linux 6.0 */
};

static uint32_t largest_copy_bytes(const pw_outside *outside)
{
    return outside->buffer_bytes >= ROOMY_BUFFER_BYTES ? LARGE_STACK_COPY_BYTES
                                                       : SMALL_STACK_COPY_BYTES;
}

static struct perf_event_attr describe_event(const pw_outside *outside, bool at_exec)
{
    struct perf_event_attr attributes =
        pw_event_attributes(&outside->plan->event, outside->sees_kernel);
    attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                             PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_type |= PERF_SAMPLE_CALLCHAIN;
    attributes.exclude_callchain_user = 1;
    attributes.exclude_callchain_kernel = !outside->sees_kernel;
    attributes.read_format = outside->counts_lost ? READ_FORMAT_LOST : 0;
    attributes.sample_regs_user = PW_PERF_REGISTER_MASK;
    attributes.sample_stack_user = outside->copy_bytes;
    attributes.disabled = at_exec;
    attributes.enable_on_exec = at_exec;
    attributes.inherit = 1;
    attributes.mmap = 1;
    attributes.mmap2 = 1;
    attributes.build_id = outside->names_builds;
    attributes.comm = 1;
    attributes.comm_exec = 1;
    attributes.task = 1;
    attributes.sample_id_all = 1;
    attributes.use_clockid = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    return attributes;
}

/* A buffer tells of its losses only before its next record, and there may never be one. */
static bool can_count_lost(const pw_sampled_event *event)
{
    struct perf_event_attr attributes = pw_event_attributes(event, false);
    attributes.read_format = READ_FORMAT_LOST;
    return pw_perf_try(attributes) == 0;
}

/* Since Linux 5.12. Without it, a file that is rebuilt in place may be taken for the old one. */
static bool can_name_builds(const pw_sampled_event *event)
{
    struct perf_event_attr attributes = pw_event_attributes(event, false);
    attributes.build_id = 1;
    return pw_perf_try(attributes) == 0;
}

/* A buffer belongs to an idle event of the recorder's own, so that it outlives every family. */
static bool map_buffer(pw_outside *outside, int cpu, pw_error *error)
{
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .disabled = 1,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1,
                                         .use_clockid = 1,
                                         .clockid = CLOCK_MONOTONIC};
    int descriptor = pw_perf_open(attributes, getpid(), cpu, -1);
    if (descriptor < 0)
        return pw_fail_perf_refused(error, &attributes, errno);
    if (pw_perf_buffer_map(&outside->buffers.items[cpu], descriptor, outside->buffer_bytes))
        return true;
    pw_error_set_errno(error, "cannot map a buffer for samples; raise `ulimit -l`");
    close(descriptor);
    return false;
}

static void prepare(pw_outside *outside)
{
    size_t cpu_count = (size_t)sysconf(_SC_NPROCESSORS_CONF);
    pw_array_resize(&outside->buffers, cpu_count);
    outside->buffer_bytes = pw_perf_buffer_size(cpu_count);
    outside->copy_bytes = largest_copy_bytes(outside);
    const pw_sampling_plan *plan = outside->plan;
    outside->sees_kernel = plan->outside_leads
                               ? plan->sees_kernel
                               : !plan->user_only && pw_can_sample(&plan->event, true, NULL);
    outside->counts_lost = can_count_lost(&plan->event);
    outside->names_builds = can_name_builds(&plan->event);
    pw_raise_descriptor_limit();
}

static bool open_event(pw_outside *outside, pw_family *family, int tid, int cpu, bool at_exec,
                       pw_error *error)
{
    struct perf_event_attr attributes = describe_event(outside, at_exec);
    pw_outside_event event = {pw_perf_open(attributes, tid, cpu, -1)};
    int refusal = event.descriptor < 0 ? errno : 0;
    if (refusal == ESRCH || refusal == ENODEV)
        return true; /* the thread has ended, or the CPU is offline */
    if ((refusal == EACCES || refusal == EPERM) &&
        pw_can_sample(&outside->plan->event, false, NULL))
        return pw_fail(error, PW_ERROR_SYSTEM,
                       "the process may not be watched by this user; run as its owner or as root");
    if (refusal != 0)
        return pw_fail_perf_refused(error, &attributes, refusal);
    ioctl(event.descriptor, PERF_EVENT_IOC_ID, &event.id);
    pw_array_push(&family->events, event);
    pw_map_put(&outside->families_by_event, event.id, (uint64_t)(family - outside->families.items));
    const pw_perf_buffer *buffer = &outside->buffers.items[cpu];
    if (!buffer->page && !map_buffer(outside, cpu, error))
        return false;
    return ioctl(event.descriptor, PERF_EVENT_IOC_SET_OUTPUT, buffer->descriptor) == 0 ||
           pw_fail_errno(error, "cannot connect a perf event to its buffer");
}

/* The kernel tells only of changes, so the present state comes from /proc. */
static void describe_running_thread(pw_outside *outside, int pid, int tid)
{
    if (!pw_remote_find(&outside->remotes, pid)) {
        pw_remote *process = pw_remote_of(&outside->remotes, pid);
        pw_remote_load_mappings(process);
        if (!process->has_agent) {
            pw_remote_look_for_python(process);
            process->program_start_ns = (uint64_t)process->loaded_ns;
            pw_batch_add_record(&outside->news, pid, pid, PW_RECORD_PROCESS,
                                sizeof(pw_process_record));
        }
    }
    char *name = pw_system_text("/proc/%d/task/%d/comm", pid, tid);
    if (name)
        pw_batch_add_thread_name(&outside->news, pid, tid, name);
    free(name);
}

static bool has_open_family(const pw_outside *outside, const pw_map *by_thread, int tid)
{
    const uint64_t *index = pw_map_find(by_thread, (uint64_t)tid);
    return index && outside->families.items[*index].events.count > 0;
}

bool pw_outside_follows(const pw_outside *outside, int tid)
{
    return has_open_family(outside, &outside->families_by_thread, tid);
}

static bool open_family(pw_outside *outside, int pid, int tid, bool at_exec, pw_error *error)
{
    pw_family *family = pw_array_add(&outside->families);
    family->first_tid = tid;
    family->waits_for_exec = at_exec;
    family->last_pid = pid;
    for (int cpu = 0; cpu < (int)outside->buffers.count; cpu++) {
        if (!open_event(outside, family, tid, cpu, at_exec, error)) {
            pw_outside_close_family(outside, family);
            return false;
        }
    }
    return true;
}

void pw_outside_note_agent(const pw_outside *outside, pw_family *family, const pw_remote *process)
{
    family->is_shared |= process->has_agent && outside->plan->outside_leads;
}

static void join_family(pw_outside *outside, size_t index)
{
    pw_family *family = &outside->families.items[index];
    pw_map_put(family->waits_for_exec ? &outside->waiting_families_by_thread
                                      : &outside->families_by_thread,
               (uint64_t)family->first_tid, index);
    if (family->waits_for_exec)
        return;
    describe_running_thread(outside, family->last_pid, family->first_tid);
    pw_outside_note_agent(outside, family, pw_remote_of(&outside->remotes, family->last_pid));
}

bool pw_outside_follow(pw_outside *outside, int pid, int tid, bool at_exec, pw_error *error)
{
    if (pw_outside_follows(outside, tid) ||
        (at_exec && has_open_family(outside, &outside->waiting_families_by_thread, tid)))
        return true;
    if (outside->buffers.count == 0)
        prepare(outside);
    if (!open_family(outside, pid, tid, at_exec, error))
        return false;
    join_family(outside, outside->families.count - 1);
    return true;
}

static uint64_t capacity_ns(const pw_outside *outside)
{
    size_t smallest = outside->buffer_bytes;
    PW_EACH (buffer, &outside->buffers)
        smallest = buffer->page ? PW_MIN(smallest, buffer->size) : smallest;
    return smallest / outside->copy_bytes * outside->plan->event.period;
}

static void close_events(pw_outside *outside)
{
    PW_EACH (buffer, &outside->buffers)
        pw_perf_buffer_unmap(buffer);
    PW_EACH (family, &outside->families)
        pw_outside_close_family(outside, family);
    pw_array_free(&outside->buffers);
}

bool pw_outside_lead(pw_outside *outside, int pid)
{
    prepare(outside);
    while (outside->buffer_bytes * outside->buffers.count > MOST_BYTES_TO_LEAD)
        outside->buffer_bytes /= 2;
    uint64_t fitting_bytes =
        outside->buffer_bytes / PW_MAX(WANTED_CAPACITY_NS / outside->plan->event.period, 1);
    fitting_bytes =
        PW_MAX(fitting_bytes / PW_PAGE_BYTES * PW_PAGE_BYTES, SMALLEST_STACK_COPY_BYTES);
    outside->copy_bytes = (uint32_t)PW_MIN(outside->copy_bytes, fitting_bytes);
    if (outside->buffers.count <= MOST_CPUS_TO_LEAD && capacity_ns(outside) >= LEAST_CAPACITY_NS &&
        pw_outside_follow(outside, pid, pid, true, NULL) &&
        capacity_ns(outside) >= LEAST_CAPACITY_NS)
        return true;
    close_events(outside);
    return false;
}

bool pw_outside_can_afford_larger_copy(const pw_outside *outside)
{
    uint32_t largest = largest_copy_bytes(outside);
    return outside->copy_bytes < largest &&
           capacity_ns(outside) * outside->copy_bytes / largest >= LEAST_CAPACITY_NS;
}

bool pw_outside_needs_larger_copy(const pw_outside *outside)
{
    return outside->cut_samples > 0 && outside->copy_bytes < largest_copy_bytes(outside);
}

bool pw_outside_needs_regrouping(const pw_outside *outside)
{
    uint64_t bearable = SAMPLES_BEFORE_REGROUPING << PW_MIN(outside->regroupings, MOST_DOUBLINGS);
    return outside->plan->outside_leads &&
           (outside->wasted_samples >= bearable || pw_outside_needs_larger_copy(outside));
}

static bool open_all_anew(pw_outside *outside, const pw_process_tree *tree)
{
    size_t event_count = 0;
    PW_EACH (member, &tree->members)
        event_count += member->threads.count * outside->buffers.count;
    if (event_count > MOST_REGROUPED_EVENTS)
        return false;
    PW_EACH (member, &tree->members) {
        const pw_remote *process = pw_remote_find(&outside->remotes, member->pid);
        PW_EACH (tid, &member->threads) {
            bool is_left =
                pw_claims_cover(outside->claims, *tid, process ? process->program_start_ns : 0,
                                (uint64_t)pw_now_ns());
            if (!open_family(outside, member->pid, *tid, is_left, NULL))
                return false;
        }
    }
    return true;
}

/* The old families count until the new ones are all open, and stay if one cannot be. */
void pw_outside_regroup(pw_outside *outside, const pw_process_tree *tree, pw_batch *batch)
{
    size_t first_new = outside->families.count;
    if (pw_outside_needs_larger_copy(outside))
        outside->copy_bytes = largest_copy_bytes(outside);
    bool opened = open_all_anew(outside, tree);
    pw_outside_drain(outside, batch);
    pw_outside_take_counts(outside);
    pw_outside_settle(outside, batch);
    for (size_t i = 0; i < outside->families.count; i++)
        if ((i >= first_new) != opened)
            pw_outside_close_family(outside, &outside->families.items[i]);
        else if (opened)
            join_family(outside, i);
    outside->wasted_samples = 0;
    outside->regroupings++;
}

void pw_outside_close_family(pw_outside *outside, pw_family *family)
{
    PW_EACH (event, &family->events) {
        pw_map_remove(&outside->families_by_event, event->id);
        close(event->descriptor);
    }
    pw_array_free(&family->events);
}

int64_t pw_outside_patience_ns(const pw_outside *outside)
{
    if (outside->families_by_event.count == 0)
        return INT64_MAX;
    return outside->plan->event.is_clock ? (int64_t)(capacity_ns(outside) / 8) : 0;
}

void pw_outside_close(pw_outside *outside)
{
    close_events(outside);
    pw_calls_withdraw(&outside->calls);
    pw_map_free(&outside->calls.turns);
    pw_array_free(&outside->families);
    pw_map_free(&outside->families_by_event);
    pw_map_free(&outside->families_by_thread);
    pw_map_free(&outside->waiting_families_by_thread);
    pw_buffer_free(&outside->news.bytes);
    pw_remotes_free(&outside->remotes);
}
