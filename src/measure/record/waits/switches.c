/* Reads perf's context-switch records, from one idle event for each thread on each CPU. */
#include "measure/record/waits/switches.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/system/perf_event.h"

enum {
    BUFFER_BYTES = 256 << 10 /* 10,000 switches */
};

/* Ends every record, and begins those of forks and exits in the same way but for their parents. */
typedef struct identity {
    uint32_t pid;
    uint32_t tid;
    uint64_t stamp_ns;
} identity;

typedef struct task_record {
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t tid;
} task_record;

static bool follow_on(pw_switches *switches, int tid, int cpu, bool at_exec)
{
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
                                         .disabled = at_exec,
                                         .enable_on_exec = at_exec,
                                         .inherit = 1,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1,
                                         .task = 1,
                                         .context_switch = 1,
                                         .sample_id_all = 1,
                                         .use_clockid = 1,
                                         .clockid = CLOCK_MONOTONIC};
    int descriptor = pw_perf_open(attributes, tid, cpu, -1);
    if (descriptor < 0)
        return errno == ESRCH || errno == ENODEV; /* the thread has ended, or the CPU is offline */
    pw_perf_buffer *buffer = &switches->buffers.items[cpu];
    if (!buffer->page && pw_perf_buffer_map(buffer, descriptor, BUFFER_BYTES))
        return true;
    pw_array_push(&switches->descriptors, descriptor);
    return buffer->page && ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, buffer->descriptor) == 0;
}

bool pw_switches_follow(pw_switches *switches, int tid, bool at_exec)
{
    pw_array_resize(&switches->buffers, (size_t)sysconf(_SC_NPROCESSORS_CONF));
    for (int cpu = 0; cpu < (int)switches->buffers.count; cpu++)
        if (!follow_on(switches, tid, cpu, at_exec))
            return false;
    return true;
}

static const identity *identity_of(const struct perf_event_header *record)
{
    return (const identity *)((const char *)record + record->size) - 1;
}

static uint64_t time_of(const struct perf_event_header *record)
{
    return pw_perf_time_ns(identity_of(record)->stamp_ns);
}

static pw_perf_buffer *oldest_buffer(pw_switches *switches, uint64_t until_ns)
{
    pw_perf_buffer *oldest = NULL;
    PW_EACH (buffer, &switches->buffers) {
        const struct perf_event_header *record = pw_perf_buffer_peek(buffer);
        if (record && time_of(record) <= until_ns) {
            oldest = buffer;
            until_ns = time_of(record);
        }
    }
    return oldest;
}

static bool translate(const struct perf_event_header *record, pw_switch *next)
{
    const identity *who = identity_of(record);
    if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
        const task_record *task = (const task_record *)(record + 1);
        *next = (pw_switch){record->type == PERF_RECORD_FORK ? PW_SWITCH_QUEUES : PW_SWITCH_ENDS,
                            (int)task->pid, (int)task->tid, time_of(record)};
        return true;
    }
    *next = (pw_switch){PW_SWITCH_RUNS, (int)who->pid, (int)who->tid, time_of(record)};
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
        next->kind = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? PW_SWITCH_QUEUES
                                                                        : PW_SWITCH_BLOCKS;
    return record->type == PERF_RECORD_SWITCH && next->tid > 0;
}

bool pw_switches_next(pw_switches *switches, uint64_t until_ns, pw_switch *next)
{
    bool found = false;
    for (pw_perf_buffer *buffer; !found && (buffer = oldest_buffer(switches, until_ns));) {
        const struct perf_event_header *record = pw_perf_buffer_peek(buffer);
        switches->has_lost_some |= record->type == PERF_RECORD_LOST;
        found = translate(record, next);
        pw_perf_buffer_consume(buffer);
    }
    return found;
}

void pw_switches_close(pw_switches *switches)
{
    PW_EACH (descriptor, &switches->descriptors)
        close(*descriptor);
    PW_EACH (buffer, &switches->buffers)
        pw_perf_buffer_unmap(buffer);
    pw_array_free(&switches->descriptors);
    pw_array_free(&switches->buffers);
}
