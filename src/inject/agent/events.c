/* The table of inject/agent/api.h: each thread's ring of events. */
#include "inject/agent/agent.h"
#include "inject/agent/api.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    WAIT_STEP_NS = 1000 * 1000,
    MOST_WAIT_STEPS = 20 * 1000,
    CLAIM_RETRY_INTERVAL = 4096, /* refused records */
};

static PW_AGENT_THREAD_LOCAL pw_ring_view events;

/* Set from reserve() to commit(), so that a signal handler of the program that writes in between
 * loses its record and spoils no other. */
static PW_AGENT_THREAD_LOCAL volatile sig_atomic_t writing;

static PW_AGENT_THREAD_LOCAL struct {
    const void *owner;
    uint64_t end;
} draft;

static __attribute__((noinline)) bool open_ring(void)
{
    static PW_AGENT_THREAD_LOCAL uint32_t refusals;
    if (!pw_agent.gave_up_memory && refusals % CLAIM_RETRY_INTERVAL == 0) {
        int saved_errno = errno;
        bool claimed = pw_thread_adopt() != NULL && pw_agent_claim_ring(PW_RING_EVENTS, &events);
        errno = saved_errno;
        if (claimed)
            return true;
    }
    refusals++;
    return false;
}

static inline bool begin_writing(void)
{
    if (writing)
        return false;
    writing = 1;
    atomic_signal_fence(memory_order_seq_cst); /* pairs with the test above, in a handler */
    if ((events.ring == NULL && !open_ring()) || !pw_memory_hold(pw_this_thread)) {
        writing = 0;
        return false;
    }
    return true;
}

static inline void end_writing(void)
{
    pw_memory_release(pw_this_thread);
    atomic_signal_fence(memory_order_seq_cst); /* pairs with the test in begin_writing() */
    writing = 0;
}

static __attribute__((noinline)) void *drop(void)
{
    if (events.ring != NULL && !pw_agent.gave_up_memory)
        pw_ring_count_drop(&events);
    return NULL;
}

static void commit(void)
{
    pw_ring_commit(&events);
    end_writing();
}

static bool recorder_is_reading(void)
{
    const pw_channel_shared *shared = pw_agent.channel.shared;
    return !shared->stopped && (pw_agent.owner.in_other_namespace ||
                                kill(shared->settings.recorder_pid, 0) == 0 || errno != ESRCH);
}

static bool wait_for_recorder(void)
{
    if (!pw_gate_enter())
        return false;
    bool is_reading = recorder_is_reading();
    if (is_reading)
        syscall(SYS_nanosleep, &(struct timespec){0, WAIT_STEP_NS}, NULL);
    pw_gate_leave();
    return is_reading;
}

/* A recorder that has let one wait run out is not waited for again until it has made room. */
static __attribute__((noinline)) void *reserve_patiently(pw_record_header header)
{
    static PW_AGENT_THREAD_LOCAL int steps_waited;
    void *payload = pw_ring_reserve(&events, header);
    int saved_errno = errno;
    bool can_fit = pw_record_bytes(header.size) <= events.capacity / 2;
    while (payload == NULL && can_fit && steps_waited < MOST_WAIT_STEPS && wait_for_recorder()) {
        steps_waited++;
        payload = pw_ring_reserve(&events, header);
    }
    steps_waited = payload != NULL ? 0 : steps_waited;
    errno = saved_errno;
    return payload;
}

static void *reserve(uint16_t type, uint32_t size)
{
    if (!begin_writing())
        return drop();
    pw_record_header header = {size, type, 0};
    void *payload = pw_ring_reserve(&events, header);
    if (payload == NULL && (payload = reserve_patiently(header)) == NULL) {
        end_writing();
        return drop();
    }
    return payload;
}

static void *try_reserve(uint16_t type, uint32_t size)
{
    if (!begin_writing())
        return NULL;
    void *payload = pw_ring_reserve(&events, (pw_record_header){size, type, 0});
    if (payload == NULL)
        end_writing();
    return payload;
}

static void save_draft(const void *owner, void *payload, uint32_t size)
{
    pw_ring_save_draft(&events, payload, size);
    draft.owner = owner;
    draft.end = events.position;
    end_writing();
}

static bool resume_draft(const void *owner)
{
    if (draft.owner != owner || !begin_writing())
        return false;
    draft.owner = NULL;
    if (draft.end == events.position)
        return true;
    end_writing();
    return false;
}

static void set_last_record(uint16_t type, const void *payload, uint32_t size)
{
    if (events.ring == NULL || size > sizeof events.ring->last.payload)
        return;
    pw_last_record *last = &events.ring->last;
    last->header.size = 0;
    /* The thread may be killed between any two stores. */
    atomic_signal_fence(memory_order_seq_cst);
    memcpy(last->payload, payload, size);
    atomic_signal_fence(memory_order_seq_cst);
    last->header = (pw_record_header){size, type, 0};
}

static bool send_whole(uint16_t type, const void *payload, size_t size)
{
    if (!begin_writing()) {
        drop();
        return false;
    }
    size_t done = 0;
    void *place;
    do {
        bool is_last = size - done <= PW_AGENT_MOST_RESERVED_BYTES;
        uint32_t part = is_last ? (uint32_t)(size - done) : PW_AGENT_MOST_RESERVED_BYTES;
        int flags = (is_last ? 0 : PW_RECORD_CONTINUES) | (done == 0 ? 0 : PW_RECORD_CONTINUED);
        place = reserve_patiently((pw_record_header){part, type, (uint16_t)flags});
        if (place == NULL) {
            drop();
            break;
        }
        if (part > 0)
            memcpy(place, (const uint8_t *)payload + done, part);
        pw_ring_commit(&events);
        done += part;
    } while (done < size);
    end_writing();
    return place != NULL;
}

static uint64_t capture(unsigned skip, bool is_wary)
{
    if (!begin_writing())
        return 0;
    int saved_errno = errno;
    pw_agent_thread *thread = pw_this_thread;
    pw_stack_sender *sender =
        pw_stack_sender_prepare(&thread->captured_stacks, thread->stack_low, thread->stack_high);
    pw_registers registers = {0};
    pw_registers_here(&registers);
    uint64_t id = 0;
    if (sender != NULL) {
        sender->interrupted = is_wary;
        id = pw_send_capture(sender, &events, &registers, skip);
    }
    errno = saved_errno;
    end_writing();
    return id;
}

static uint64_t capture_stack(unsigned skip)
{
    return capture(skip, false);
}

static uint64_t capture_stack_warily(void)
{
    return capture(0, true);
}

static void hide_frames_of(const void *code)
{
    pw_image image;
    if (pw_local_image((uintptr_t)code, &image))
        pw_agent.hidden_identity = pw_image_identity(&image);
}

static void *map_memory(size_t size)
{
    int saved_errno = errno;
    void *pages = pw_agent_map(size);
    errno = saved_errno;
    return pages;
}

static void *thread_memory(size_t size)
{
    pw_agent_thread *thread = pw_thread_adopt();
    if (thread != NULL && thread->module_memory == NULL)
        thread->module_memory = map_memory(size);
    return thread != NULL ? thread->module_memory : NULL;
}

static pw_agent_location locate(const void *code)
{
    pw_image image;
    if (!pw_local_image((uintptr_t)code, &image))
        return (pw_agent_location){0};
    return (pw_agent_location){pw_image_identity(&image), (uintptr_t)code - image.bias};
}

static bool begin_system_calls(void)
{
    return pw_agent_is_own_process() && pw_gate_enter();
}

static void set_paused(bool paused)
{
    int saved_errno = errno;
    pw_agent_thread *thread = pw_this_thread;
    if (thread != NULL && !paused && pw_agent.paused)
        pw_sampler_skip_to_now(thread);
    /* A flag that guards no data. */
    if (atomic_exchange(&pw_agent.paused, paused) != paused) {
        pw_pause_record record = {pw_agent_clock_ns(CLOCK_MONOTONIC), paused};
        pw_agent_tell(PW_RECORD_PAUSE, &record, sizeof record);
    }
    errno = saved_errno;
}

static void pause_sampling(void)
{
    set_paused(true);
}

static void resume_sampling(void)
{
    set_paused(false);
}

static bool is_recording(void)
{
    const pw_channel_settings *settings = &pw_agent.channel.shared->settings;
    bool has_window = settings->window_start_ns != 0 || settings->window_end_ns != UINT64_MAX;
    return pw_agent_is_recording_at(has_window ? pw_agent_clock_ns(CLOCK_MONOTONIC) : 0);
}

static void warn(const char *message)
{
    send_whole(PW_RECORD_NOTICE, message, strlen(message));
}

static void ignore_thread(void)
{
    int saved_errno = errno;
    if (pw_this_thread != NULL)
        pw_sampler_ignore(pw_this_thread);
    errno = saved_errno;
}

static void on_immediate_exit(void (*hook)(void))
{
    atomic_store(&pw_agent.exit_hook, hook); /* pairs with pw_agent_end_abruptly() */
    pw_signals_watch_endings();
}

static bool hold_memory(void)
{
    return pw_memory_hold(pw_thread_adopt());
}

static void release_memory(void)
{
    pw_memory_release(pw_this_thread);
}

static void *map_lasting_memory(size_t size)
{
    int saved_errno = errno;
    void *pages = pw_agent_map_lasting(size);
    errno = saved_errno;
    return pages;
}

void pw_events_end_thread(void)
{
    draft.owner = NULL;
    pw_channel_close_ring(&events);
}

void pw_events_after_fork(void)
{
    draft.owner = NULL;
    events = (pw_ring_view){0};
}

const pw_agent_api *pw_agent_get(uint32_t version)
{
#define TABLE(cycles)                                                                              \
    {                                                                                              \
        PW_AGENT_API_VERSION, sizeof(pw_agent_api), cycles, reserve, commit, send_whole,           \
            capture_stack, pause_sampling, resume_sampling, is_recording, warn, ignore_thread,     \
            on_immediate_exit, capture_stack_warily, hide_frames_of, pw_agent_clock_ns,            \
            map_memory, thread_memory, locate, begin_system_calls, pw_gate_leave, try_reserve,     \
            set_last_record, hold_memory, release_memory, map_lasting_memory, save_draft,          \
            resume_draft                                                                           \
    }
    static const pw_agent_api tables[] = {TABLE(false), TABLE(true)};
    if (!pw_agent.attached || version != PW_AGENT_API_VERSION)
        return NULL;
    pw_agent.has_event_writers = true; /* a flag that guards no data */
    return &tables[pw_agent.channel.shared->settings.ticks_are_cycles != 0];
}
