/* Turns the kernel's records into the ones that the agent would have sent. */
#include <poll.h>
#include <unistd.h>

#include "base/system/clock.h"
#include "measure/record/collect/outside.h"
#include "measure/record/collect/remote_python.h"

/* The layouts that perf_event_open(2) gives for the attributes in outside_open.c. */
typedef struct record_origin {
    uint32_t pid;
    uint32_t tid;
    uint64_t stamp_ns;
    uint64_t event_id;
} record_origin;

typedef struct sample_record {
    struct perf_event_header header;
    record_origin origin;
    uint64_t kernel_count;
    uint64_t kernel_addresses[]; /* followed by a user_state */
} sample_record;

typedef struct user_state {
    uint64_t abi;
    uint64_t registers[PW_PERF_REGISTER_COUNT];
    uint64_t stack_room;
    uint8_t stack[]; /* followed by the number of bytes that were copied */
} user_state;

typedef struct mapping_record {
    struct perf_event_header header;
    uint32_t pid;
    uint32_t tid;
    uint64_t start;
    uint64_t size;
    uint64_t file_offset;
    union {
        struct {
            uint64_t device;
            uint64_t inode;
            uint64_t inode_generation;
        };
        struct {
            uint8_t build_id_size;
            uint8_t reserved[3];
            uint8_t build_id[20];
        };
    };
    uint64_t protection_and_flags;
    char path[];
} mapping_record;

typedef struct name_record {
    struct perf_event_header header;
    uint32_t pid;
    uint32_t tid;
    char name[];
} name_record;

typedef struct fork_record {
    struct perf_event_header header;
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t tid;
    uint32_t parent_tid;
} fork_record;

typedef struct lost_record {
    struct perf_event_header header;
    uint64_t id;
    uint64_t count;
} lost_record;

typedef struct event_reading {
    uint64_t count;
    uint64_t lost; /* only where `counts_lost` */
} event_reading;

/* It opens a sample, and closes any other record. */
static const record_origin *origin_of(const struct perf_event_header *header)
{
    if (header->type == PERF_RECORD_SAMPLE)
        return &((const sample_record *)header)->origin;
    return (const record_origin *)((const char *)header + header->size) - 1;
}

static uint64_t time_of(const record_origin *origin)
{
    return pw_perf_time_ns(origin->stamp_ns);
}

static bool is_left_to_agent(const pw_outside *outside, const pw_remote *process,
                             const record_origin *origin)
{
    return process->has_agent && pw_claims_cover(outside->claims, (int)origin->tid,
                                                 process->program_start_ns, time_of(origin));
}

static const pw_stack *walk(pw_remote *process, const user_state *sample, uint64_t copied,
                            pw_batch *batch)
{
    pw_registers registers;
    pw_registers_from_perf(&registers, sample->registers);
    if (sample->abi == PERF_SAMPLE_REGS_ABI_32)
        return pw_remote_walk_32_bit(process, &registers, sample->stack, copied, batch);
    return pw_remote_walk(process, &registers, sample->stack, copied, batch);
}

static uint64_t copied_bytes(const user_state *sample)
{
    return *(const uint64_t *)(sample->stack + sample->stack_room);
}

/* NULL if there is none. */
static const pw_stack *stack_of(const pw_outside *outside, pw_remote *process,
                                const user_state *sample, bool in_kernel, pw_batch *batch)
{
    if (sample->abi == PERF_SAMPLE_REGS_ABI_NONE || sample->stack_room == 0)
        return NULL;
    uint64_t copied = copied_bytes(sample);
    const pw_stack *stack = walk(process, sample, copied, batch);
    /* The kernel does not tell of libraries that the agent's threads load. */
    bool follows_all = outside->plan->outside_leads && outside->regroupings == 0;
    if (!stack->complete && process->has_agent && !follows_all && pw_remote_may_reload(process) &&
        pw_process_is_running(process->pid)) {
        pw_remote_load_mappings(process);
        stack = walk(process, sample, copied, batch);
    }
    /* During exec and exit, the registers belong to no program. */
    bool is_between_programs = in_kernel &&
                               (copied == 0 || stack->count == 0 || stack->frames[0].owner == 0) &&
                               !stack->complete;
    return is_between_programs ? NULL : stack;
}

/* Whether the stack goes on beyond the copy, or on another one, as after a signal. The kernel also
 * stops copying at a page that was never touched, as in a large local buffer. */
static bool is_cut_short(const pw_remote *process, const user_state *sample, const pw_stack *stack)
{
    if (stack->complete || stack->count == 0 || sample->abi != PERF_SAMPLE_REGS_ABI_64)
        return false;
    uint64_t walked_bytes = stack->stack_pointers[stack->count - 1] - stack->stack_pointers[0];
    return process->ran_off_copy || copied_bytes(sample) == sample->stack_room ||
           walked_bytes > copied_bytes(sample);
}

/* Reading an untouched page maps it, so the kernel's later copies go further. */
static void map_rest_of_copy(const pw_remote *process, const user_state *sample,
                             uint64_t stack_pointer)
{
    uint8_t rest[UINT16_MAX];
    uint64_t copied = copied_bytes(sample);
    if (copied < sample->stack_room)
        pw_remote_read(process, stack_pointer + copied, rest,
                       PW_MIN(sample->stack_room - copied, sizeof rest));
}

/* Its other threads are likely to go as deep, and each would lose some stacks before its call. */
static void call_all_threads(pw_outside *outside, pw_remote *process)
{
    pw_id_list threads = {0};
    pw_list_threads(process->pid, &threads);
    PW_EACH (tid, &threads)
        pw_call_agent(&outside->calls, *tid);
    pw_array_free(&threads);
    process->has_deep_stacks = true;
    outside->cut_samples = 0;
}

static bool is_passing_to_agent(const pw_outside *outside, const pw_remote *process, int tid)
{
    return process->has_deep_stacks &&
           (pw_is_called(&outside->calls, tid) ||
            pw_claims_cover(outside->claims, tid, process->program_start_ns,
                            (uint64_t)pw_now_ns()));
}

/* An interpreter that was loaded late is one that the agent did not see as it started. */
static void call_agent_if_needed(pw_outside *outside, pw_remote *process, int tid,
                                 const user_state *sample, const pw_stack *stack)
{
    bool is_cut = is_cut_short(process, sample, stack);
    pw_remote_look_for_python(process);
    process->cut_stacks += is_cut;
    /* One stack that just outgrows the copy, as when a JVM loads a class, is no reason to have
     * every thread take signals from then on. */
    bool tries_larger_copy = process->cut_stacks == 1 && pw_outside_can_afford_larger_copy(outside);
    if (process->has_agent && is_cut && !process->has_deep_stacks && !tries_larger_copy)
        call_all_threads(outside, process);
    else if (process->has_agent && (process->has_deep_stacks || process->python))
        pw_call_agent(&outside->calls, tid);
    /* Where there is no agent, or it has stood down, only a larger copy can help. */
    outside->cut_samples += is_cut && !is_passing_to_agent(outside, process, tid);
}

static void read_sample(pw_outside *outside, pw_family *family, const sample_record *sample,
                        pw_batch *batch)
{
    static const pw_stack no_stack = {.complete = true};
    const pw_sampling_plan *plan = outside->plan;
    const record_origin *origin = &sample->origin;
    pw_remote *process = pw_remote_of(&outside->remotes, (int)origin->pid);
    bool is_left = is_left_to_agent(outside, process, origin);
    family->explained_ns += plan->event.period;
    family->is_shared |= is_left;
    outside->wasted_samples += is_left;
    if (is_left || !pw_plan_covers(plan, time_of(origin)))
        return;
    bool in_kernel =
        (sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    const user_state *user = (const user_state *)(sample->kernel_addresses + sample->kernel_count);
    const pw_stack *stack = stack_of(outside, process, user, in_kernel, batch);
    /* That is none of the program's work, and no sign that its stacks outgrow the copy. */
    if (stack && process->was_in_handler)
        return;
    bool is_kernel_time = !stack || (in_kernel && plan->event.is_clock);
    pw_stack_record record = {.time_ns = time_of(origin),
                              .value = plan->event.period,
                              .flags = is_kernel_time ? PW_STACK_IN_KERNEL : 0};
    if (stack && plan->outside_leads)
        call_agent_if_needed(outside, process, (int)origin->tid, user, stack);
    if (stack) {
        pw_registers registers;
        pw_registers_from_perf(&registers, user->registers);
        bool is_cut = is_cut_short(process, user, stack);
        if (is_cut)
            map_rest_of_copy(process, user, registers.value[PW_REGISTER_SP]);
        /* Only the few samples from before the agent takes over are worth this. */
        if (is_cut && ((process->has_agent && process->cut_stacks == 1) ||
                       is_passing_to_agent(outside, process, (int)origin->tid)))
            stack =
                pw_remote_walk_further(process, &registers, user->stack, copied_bytes(user), batch);
        pw_remote_add_python_frames(process, (int)origin->tid, batch);
        memcpy(record.registers, registers.value, sizeof record.registers);
    }
    size_t kernel_bytes = sample->kernel_count * sizeof(uint64_t);
    if (is_kernel_time && kernel_bytes > 0)
        memcpy(pw_batch_add_record(batch, (int)origin->pid, (int)origin->tid,
                                   PW_RECORD_KERNEL_STACK, kernel_bytes),
               sample->kernel_addresses, kernel_bytes);
    pw_batch_add_stack(batch, (int)origin->pid, (int)origin->tid, record,
                       stack ? stack : &no_stack);
}

static void read_mapping(pw_outside *outside, pw_family *family, const mapping_record *record,
                         pw_batch *batch)
{
    pw_code_mapping mapping = {record->start, record->start + record->size, record->file_offset,
                               record->inode, record->path};
    char *build_id = NULL;
    if (record->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        size_t size = PW_MIN(record->build_id_size, sizeof record->build_id);
        mapping.build_id = build_id =
            pw_build_id_text((pw_bytes){record->build_id, record->build_id + size});
    }
    pw_remote *process = pw_remote_of(&outside->remotes, (int)record->pid);
    pw_remote_add_mapping(process, &mapping);
    pw_remote_announce_mapping(process, batch);
    pw_outside_note_agent(outside, family, process);
    free(build_id);
}

static void announce_process(pw_batch *batch, int pid, pw_process_record record)
{
    memcpy(pw_batch_add_record(batch, pid, pid, PW_RECORD_PROCESS, sizeof record), &record,
           sizeof record);
}

static void read_name(pw_outside *outside, const name_record *record, pw_batch *batch)
{
    if ((record->header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
        pw_remote *process = pw_remote_of(&outside->remotes, (int)record->pid);
        pw_remote_clear(process);
        uint32_t image = pw_remote_begin_program(process, time_of(origin_of(&record->header)));
        announce_process(batch, (int)record->pid, (pw_process_record){.outside_image = image});
    }
    pw_batch_add_thread_name(batch, (int)record->pid, (int)record->tid, record->name);
}

static void read_fork(pw_outside *outside, const fork_record *record, pw_batch *batch)
{
    if (record->pid != record->parent_pid) {
        uint64_t time_ns = time_of(origin_of(&record->header));
        const pw_remote *parent = pw_remote_of(&outside->remotes, (int)record->parent_pid);
        pw_remote *child = pw_remote_of(&outside->remotes, (int)record->pid);
        pw_remote_copy_mappings(child, parent);
        announce_process(
            batch, child->pid,
            (pw_process_record){.time_ns = time_ns,
                                .parent_pid = parent->pid,
                                .outside_image = pw_remote_begin_program(child, time_ns),
                                .forked = true});
    }
    /* Even a thread with no samples has its share of the time to start and end. */
    pw_batch_add_thread_name(batch, (int)record->pid, (int)record->tid, "");
}

static void read_record(pw_outside *outside, const struct perf_event_header *header,
                        pw_batch *batch)
{
    const record_origin *origin = origin_of(header);
    const uint64_t *found = pw_map_find(&outside->families_by_event, origin->event_id);
    if (!found)
        return;
    uint64_t index = *found;
    pw_family *family = &outside->families.items[index];
    if (header->type == PERF_RECORD_LOST) {
        family->lost += outside->counts_lost ? 0 : ((const lost_record *)header)->count;
        return;
    }
    if (!pw_outside_follows(outside, (int)origin->tid))
        pw_map_put(&outside->families_by_thread, origin->tid, index);
    if (pw_map_get(&outside->families_by_thread, origin->tid, 0) != index) {
        family->is_shared = true;
        return;
    }
    family->last_pid = (int)origin->pid;
    if (header->type == PERF_RECORD_SAMPLE) {
        read_sample(outside, family, (const sample_record *)header, batch);
    } else if (header->type == PERF_RECORD_MMAP2) {
        read_mapping(outside, family, (const mapping_record *)header, batch);
    } else if (header->type == PERF_RECORD_COMM) {
        read_name(outside, (const name_record *)header, batch);
    } else if (header->type == PERF_RECORD_FORK) {
        pw_map_put(&outside->families_by_thread, ((const fork_record *)header)->tid, index);
        read_fork(outside, (const fork_record *)header, batch);
    } else if (header->type == PERF_RECORD_EXIT) {
        pw_map_remove(&outside->families_by_thread, origin->tid);
        pw_map_remove(&outside->waiting_families_by_thread, origin->tid);
        if (outside->plan->outside_leads)
            pw_channel_set_on_call(outside->calls.channel, (int32_t)origin->tid, false);
    }
}

void pw_outside_drain(pw_outside *outside, pw_batch *batch)
{
    uint64_t until_ns = (uint64_t)pw_now_ns();
    pw_buffer *news = &outside->news.bytes;
    if (news->size > 0)
        pw_buffer_add(&batch->bytes, news->bytes, news->size);
    news->size = 0;
    /* A mapping must be read before the samples in it, whichever CPUs they were made on. */
    for (;;) {
        pw_perf_buffer *oldest = NULL;
        uint64_t oldest_ns = until_ns;
        PW_EACH (buffer, &outside->buffers) {
            const struct perf_event_header *header = pw_perf_buffer_peek(buffer);
            if (header && time_of(origin_of(header)) <= oldest_ns) {
                oldest = buffer;
                oldest_ns = time_of(origin_of(header));
            }
        }
        if (!oldest)
            return;
        read_record(outside, oldest->next, batch);
        pw_perf_buffer_consume(oldest);
    }
}

static void take_family_counts(const pw_outside *outside, pw_family *family)
{
    struct pollfd ending = {.fd = family->events.items[0].descriptor};
    family->has_ended = poll(&ending, 1, 0) == 1 && (ending.revents & POLLHUP) != 0;
    event_reading sum = {0};
    PW_EACH (event, &family->events) {
        event_reading reading = {0};
        if (read(event->descriptor, &reading, sizeof reading) > 0) {
            sum.count += reading.count;
            sum.lost += reading.lost;
        }
    }
    family->counted_ns = sum.count;
    family->lost = outside->counts_lost ? sum.lost : family->lost;
}

void pw_outside_take_counts(pw_outside *outside)
{
    PW_EACH (family, &outside->families)
        if (family->events.count > 0)
            take_family_counts(outside, family);
}

static void report_lost(const pw_outside *outside, pw_family *family, pw_batch *batch)
{
    if (family->lost <= family->lost_reported)
        return;
    uint64_t count = family->lost - family->lost_reported;
    family->lost_reported = family->lost;
    /* The kernel's figure includes its news of threads and mappings. */
    const pw_sampled_event *event = &outside->plan->event;
    if (event->is_clock) {
        uint64_t unexplained_ns =
            family->counted_ns - PW_MIN(family->explained_ns, family->counted_ns);
        count = PW_MIN(count, 1 + unexplained_ns / event->period);
    }
    family->explained_ns += count * event->period;
    pw_batch_add_segment(batch, &(pw_segment){.dropped = count, .kind = PW_RING_SAMPLES});
}

/* Where the kernel may not be sampled, its time is what the samples leave of the count. That is
 * one number for the whole family, so the process that ran last is charged. */
static void infer_kernel_time(const pw_outside *outside, pw_family *family, pw_batch *batch)
{
    if (!outside->plan->event.is_clock || outside->sees_kernel || family->is_shared ||
        family->counted_ns <= family->explained_ns)
        return;
    int pid = family->last_pid;
    pw_cpu_time_record record = {(uint64_t)pw_now_ns(), family->counted_ns - family->explained_ns,
                                 pid};
    family->explained_ns = family->counted_ns;
    if (pw_plan_covers(outside->plan, record.time_ns))
        memcpy(pw_batch_add_record(batch, pid, pid, PW_RECORD_CPU_TIME, sizeof record), &record,
               sizeof record);
}

void pw_outside_settle(pw_outside *outside, pw_batch *batch)
{
    PW_EACH (family, &outside->families) {
        report_lost(outside, family, batch);
        infer_kernel_time(outside, family, batch);
        if (family->has_ended)
            pw_outside_close_family(outside, family);
    }
    pw_remotes_forget_dead(&outside->remotes);
    pw_calls_withdraw(&outside->calls);
    outside->remotes.has_read_python &= !outside->plan->outside_leads; /* the agent may have come */
}
