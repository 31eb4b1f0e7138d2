/* Walks the calling thread's stack and sends it, after whatever its frames refer to. */
#pragma once

#include "inject/channel/records.h"
#include "inject/channel/ring.h"
#include "inject/unwind/local.h"

enum {
    PW_SENT_OWNERS = 2048,
    PW_SENT_STACKS = 8192,
    PW_RECENT_CAPTURES = 32,
};

typedef struct pw_recent_capture {
    uint64_t id;
    unsigned skip;
    pw_trail trail;
} pw_recent_capture;

/* What one ring's reader already knows, and the caches for walking. Mapped, and so mostly
 * untouched. */
typedef struct pw_stack_sender {
    pw_local_space local;
    pw_ring_view *ring;
    bool lost_owner;  /* a description did not fit, so the stack must not be sent */
    bool interrupted; /* so the pointers of a language runtime cannot be trusted */
    uint32_t unloads_seen;
    uint32_t debug_frames_seen;
    size_t last_count;
    uint64_t sent_owners[PW_SENT_OWNERS];
    pw_walker walker;
    pw_stack stack;
    pw_code_location last_frames[PW_STACK_MOST_FRAMES]; /* outermost first */
    pw_code_location merged_frames[PW_STACK_MOST_FRAMES];
    bool has_sent_stacks;
    uint64_t sent_stacks[PW_SENT_STACKS];
    size_t recent_count;      /* ever, since they were last forgotten */
    bool was_in_runtime;      /* of a language, whose frames lie elsewhere than any trail */
    uint32_t language_stacks; /* that this ring has had */
    pw_recent_capture recent[PW_RECENT_CAPTURES];
} pw_stack_sender;

/* Makes `*sender` if need be, and tells it where the thread's stack is. NULL without memory. */
pw_stack_sender *pw_stack_sender_prepare(pw_stack_sender **sender, uint64_t stack_low,
                                         uint64_t stack_high);

/* For a new ring, whose reader knows nothing yet. Accepts NULL. */
void pw_stack_sender_restart(pw_stack_sender *sender);
void pw_stack_sender_clear(pw_stack_sender *sender); /* forgets its caches too */

/* The place that holds `identity` once the owner has been described to the reader. */
static inline uint64_t *pw_sent_owner(pw_stack_sender *sender, uint64_t identity)
{
    return &sender->sent_owners[identity % PW_SENT_OWNERS];
}

void pw_remember_program_path(void); /* for when the gate is shut */

bool pw_send_record(pw_ring_view *ring, pw_record_type type, const void *payload, uint32_t size);
bool pw_send_module(pw_ring_view *ring, const pw_image *image, uint64_t identity);
bool pw_send_sample(pw_stack_sender *sender, pw_ring_view *ring, pw_registers *registers,
                    pw_stack_record record);

/* Returns the stack's id, or 0. A stack that the reader has is not sent again. */
uint64_t pw_send_capture(pw_stack_sender *sender, pw_ring_view *ring, pw_registers *registers,
                         unsigned skip);
