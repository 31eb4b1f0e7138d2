/* The shared memory between a recorder and every process that it watches: the settings, and
 * banks of rings that threads claim.
 *
 * It is System V memory, marked for removal from the start. That needs no descriptor, which a
 * program could close; no file, which limits on /dev/shm or on file size could refuse; and no
 * clean-up after a kill. Banks grow in size, so a small process maps little. */
#pragma once

#include "inject/channel/handover.h"
#include "inject/channel/ring.h"

/* Holds "SEGMENT:TOKEN:FILTERS" in the environment of watched processes. */
#define PW_CHANNEL_VARIABLE "PERFWRIGHT_CHANNEL"

enum {
    PW_CHANNEL_VERSION = 1, /* of this layout and of records.h */
    PW_CHANNEL_BANKS = 6,
    PW_FIRST_SAMPLE_RINGS = 16, /* in the first bank */
    PW_CHANNEL_SLOTS = (PW_FIRST_SAMPLE_RINGS + 256 + 4096) + (4 + 32 + 512),
    PW_CHANNEL_ADDRESS_BYTES = 48,
    PW_CHANNEL_VERDICTS = 1021,
    PW_CHANNEL_CALLED_PROGRAMS = 61,
    PW_CHANNEL_PATH_BYTES = 4096,
    PW_CHANNEL_ENVIRONMENT_BYTES = 32 * 1024,
    PW_SAMPLE_RING_BYTES = 1024 * 1024,
    PW_THREAD_IDS = 1 << 22, /* the kernel's limit */
    /* The kernel stops and starts a perf event at each sleep, which in a virtual machine takes up
     * to 10 microseconds. A timer costs nothing there, so a thread that sleeps more gets one. */
    PW_MOST_SLEEPS_A_SECOND = 5000,
};

/* A thread's signal handler and its ordinary code each write a ring of their own. */
typedef enum pw_ring_kind {
    PW_RING_SAMPLES,
    PW_RING_EVENTS,
    PW_RING_KINDS
} pw_ring_kind;

typedef enum pw_slot_state {
    PW_SLOT_FREE,
    PW_SLOT_CLAIMED,
    PW_SLOT_OPEN,
    PW_SLOT_CLOSED,
} pw_slot_state;

typedef enum pw_sampler {
    PW_SAMPLER_NONE,
    PW_SAMPLER_PERF,
    PW_SAMPLER_TIMER,
} pw_sampler;

typedef struct pw_ring_owner {
    uint32_t image; /* a number for each program that a process runs: fork and exec renew it */
    int32_t pid;
    int32_t tid;
    uint32_t in_other_namespace; /* the recorder knows this process by another pid */
    uint64_t start_ns;           /* when the agent began in this program */
} pw_ring_owner;

typedef struct pw_slot {
    _Atomic uint32_t state;
    pw_ring_owner owner;
    /* When the agent began and ceased to sample the thread; 0 until it has. The recorder samples
     * the thread from outside at all other times. */
    _Atomic uint64_t sampled_from_ns;
    _Atomic uint64_t sampled_until_ns;
    pw_ring ring;
} pw_slot;

typedef struct pw_bank {
    int32_t segment; /* -1 if the system refused it */
    uint32_t kind;
    uint32_t first_slot;
    uint32_t slot_count;
    uint64_t ring_bytes;
    _Atomic uint32_t slots_used;  /* no slot beyond this many was ever claimed */
    _Atomic uint32_t slots_taken; /* now; a hint that guards no data */
} pw_bank;

/* A perf event, as in struct perf_event_attr. */
typedef struct pw_sampled_event {
    uint32_t type;
    uint32_t is_clock; /* its period is CPU time, in nanoseconds */
    uint64_t config[3];
    uint64_t period;
} pw_sampled_event;

typedef struct pw_channel_settings {
    uint32_t sampler;
    uint32_t outside_leads; /* see pw_sampling_plan */
    uint32_t start_paused;
    uint32_t language_frames;
    uint32_t ticks_are_cycles;
    uint32_t has_kernel_ticks; /* see pw_sampling_plan */
    uint32_t sees_kernel;
    uint32_t preloads_lead; /* the recording's libraries go before the program's in LD_PRELOAD */
    pw_sampled_event event;
    uint64_t window_start_ns; /* on the monotonic clock */
    uint64_t window_end_ns;
    uint64_t pid_namespace;
    uint64_t time_namespace;
    int64_t unix_offset_ns; /* how far that time is ahead of the monotonic clock */
    int32_t recorder_pid;
    uint32_t recorder_is_traced;
    int32_t segment; /* that holds these settings */
    uint64_t loader; /* the recorder's, by pw_loader_identity() */
    /* "NAME=VALUE" strings, ended by an empty one, that must survive every exec. */
    char environment[PW_CHANNEL_ENVIRONMENT_BYTES];
    char agent_path[PW_CHANNEL_PATH_BYTES];
} pw_channel_settings;

typedef struct pw_channel_shared {
    uint64_t token; /* tells this segment from one with its number in another namespace */
    uint32_t version;
    _Atomic uint32_t stopped;
    _Atomic int32_t traced_pid; /* the process that was last seen held by a debugger */
    _Atomic uint32_t last_image;
    _Atomic uint32_t refused_claims;
    _Atomic uint32_t crashed_children;
    pw_handover_desk desk;
    /* The identities of programs that have needed the agent, each at its remainder. */
    _Atomic uint64_t called_programs[PW_CHANNEL_CALLED_PROGRAMS];
    pw_bank banks[PW_CHANNEL_BANKS];
    pw_channel_settings settings; /* every program reads this far, at a page fault for each page */
    _Atomic uint64_t verdicts[PW_CHANNEL_VERDICTS]; /* of hazards.h */
    pw_slot slots[PW_CHANNEL_SLOTS];
    _Atomic uint8_t threads_on_call[PW_THREAD_IDS / 8]; /* a bit for each id */
} pw_channel_shared;

/* One process's attachment. */
typedef struct pw_channel {
    pw_channel_shared *shared;
    _Atomic(uint8_t *) bank_bytes[PW_CHANNEL_BANKS];
    _Atomic bool has_attached[PW_CHANNEL_BANKS]; /* ever, so it may hold slots there */
    _Atomic bool is_sealed;
    bool hides_creator; /* as the kernel does from another PID namespace, since Linux 4.17 */
} pw_channel;

/* Makes a channel, and writes the value for PW_CHANNEL_VARIABLE. `event_ring_bytes` is a power of
 * two. On failure returns false with errno set. */
bool pw_channel_create(pw_channel *channel, uint64_t event_ring_bytes,
                       char address[PW_CHANNEL_ADDRESS_BYTES]);

/* Whether that would leave a program most of the address space that it is allowed. */
bool pw_fits_address_limit(uint64_t size, uint64_t limit_bytes);
bool pw_fits_address_space(uint64_t size);
bool pw_channel_fits_address_space(void); /* the same for the first bank */

bool pw_channel_attach(pw_channel *channel, const char *address);
void pw_channel_detach(pw_channel *channel);

/* The filters in the recorder's pw_own_status. It makes no system call. */
uint32_t pw_channel_filters(const char *address);

/* Banks are attached when they are first needed. Where that would do harm, attach those with up to
 * `most_slots` now, and seal the channel: it then makes no more system calls. */
void pw_channel_attach_banks(pw_channel *channel, pw_ring_kind kind, uint32_t most_slots);
void pw_channel_seal(pw_channel *channel);
/* No thread may write to a ring of that kind again. */
void pw_channel_unmap_banks(pw_channel *channel, pw_ring_kind kind);
/* Once, after the seal: unmaps the slots that this process cannot hold, and `threads_on_call`. */
void pw_channel_unmap_unused(pw_channel *channel);

/* The address space that its rings take. */
uint64_t pw_channel_attached_bytes(const pw_channel *channel);

/* Whether one of its segments starts at `address`. */
bool pw_channel_is_mapped_at(const pw_channel *channel, const void *address);

/* Takes a free ring for writing. Safe in a signal handler. */
bool pw_channel_claim(pw_channel *channel, pw_ring_kind kind, pw_ring_owner owner,
                      pw_ring_view *writer);

/* Tells the recorder that from `time_ns` on, the agent does or does not sample the ring's thread.
 */
void pw_channel_mark_sampling(const pw_ring_view *writer, bool is_sampling, uint64_t time_ns);

/* A thread is on call while the agent would begin to sample it at a signal from the recorder. */
void pw_channel_set_on_call(pw_channel_shared *shared, int32_t tid, bool is_on_call);
bool pw_channel_is_on_call(const pw_channel_shared *shared, int32_t tid);

/* Ends the writing; the reader frees the ring when it has read the rest. */
void pw_channel_close_ring(pw_ring_view *writer);

/* For the reader, once a ring is closed or its writer is dead. */
void pw_channel_free_slot(pw_channel_shared *shared, pw_slot *slot);
