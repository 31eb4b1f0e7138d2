/* Drains the channel. */
#include "measure/record/collect/rings.h"

#include <errno.h>
#include <signal.h>

/* A ring that gains this share of its capacity in one round calls for shorter rounds. */
enum {
    BUSY_FRACTION = 64
};

static int compare_readers(const void *left_reader, const void *right_reader)
{
    const pw_segment *left = &((const pw_ring_reader *)left_reader)->segment;
    const pw_segment *right = &((const pw_ring_reader *)right_reader)->segment;
    if (left->owner.image != right->owner.image)
        return PW_COMPARE(left->owner.image, right->owner.image);
    return PW_COMPARE(left->stream, right->stream);
}

static void find_new_rings(pw_ring_readers *readers, size_t bank_index)
{
    pw_bank *bank = &readers->channel->shared->banks[bank_index];
    uint8_t *bytes = readers->channel->bank_bytes[bank_index];
    /* These loads pair with the stores of a thread that claims a ring. */
    uint32_t used = atomic_load(&bank->slots_used);
    for (uint32_t i = 0; bytes && i < PW_MIN(used, bank->slot_count); i++) {
        pw_slot *slot = &readers->channel->shared->slots[bank->first_slot + i];
        if (atomic_load(&slot->state) < PW_SLOT_OPEN ||
            pw_map_find(&readers->known_slots, (uintptr_t)slot))
            continue;
        pw_map_put(&readers->known_slots, (uintptr_t)slot, 1);
        pw_ring_reader reader = {
            .slot = slot,
            .view = {&slot->ring, bytes + i * bank->ring_bytes, bank->ring_bytes},
            .segment = {
                .owner = slot->owner, .stream = ++readers->last_stream, .kind = bank->kind}};
        pw_array_push(&readers->open, reader);
    }
}

/* After an exec, the process lives on but its old program does not. */
static bool writer_is_gone(pw_ring_readers *readers, const pw_ring_owner *owner)
{
    return !owner->in_other_namespace &&
           (pw_map_get(&readers->newest_images, (uint64_t)owner->pid, 0) > owner->image ||
            (kill(owner->pid, 0) != 0 && errno == ESRCH));
}

static void drain(pw_ring_readers *readers, pw_ring_reader *reader, pw_batch *batch, bool is_last,
                  bool is_last_round)
{
    pw_segment segment = reader->segment;
    bool is_final = is_last || is_last_round;
    uint32_t draft_size = 0;
    uint64_t head =
        is_final ? pw_ring_draft(&reader->view, &draft_size) : pw_ring_head(&reader->view);
    uint64_t draft_offset = head - reader->view.position;
    head += draft_size ? pw_record_bytes(draft_size) : 0;
    reader->segment.dropped = atomic_load(&reader->slot->ring.dropped); /* a statistic */
    segment.dropped = reader->segment.dropped - segment.dropped;
    pw_last_record last = is_final ? reader->slot->ring.last : (pw_last_record){0};
    bool has_last = last.header.size > 0 && last.header.size <= sizeof last.payload;
    size_t last_bytes = has_last ? pw_record_bytes(last.header.size) : 0;
    segment.size = head - reader->view.position + last_bytes;
    segment.is_last = is_last;
    if (segment.size > 0 || segment.dropped > 0 || is_last) {
        uint8_t *records = pw_batch_add_segment(batch, &segment);
        pw_ring_take(&reader->view, head, records);
        if (draft_size)
            ((pw_record_header *)(records + draft_offset))->size = draft_size;
        memcpy(records + segment.size - last_bytes, &last, last_bytes);
    }
    readers->is_busy |= segment.size > reader->view.capacity / BUSY_FRACTION;
}

void pw_rings_drain(pw_ring_readers *readers, pw_batch *batch, bool check_writers,
                    bool is_last_round)
{
    size_t known = readers->open.count;
    for (size_t i = 0; i < PW_CHANNEL_BANKS; i++)
        find_new_rings(readers, i);
    if (readers->open.count > known)
        pw_array_sort(&readers->open, compare_readers);
    pw_map_clear(&readers->newest_images);
    PW_EACH (reader, &readers->open) {
        const pw_ring_owner *owner = &reader->segment.owner;
        if (!owner->in_other_namespace)
            pw_map_put(&readers->newest_images, (uint64_t)owner->pid, owner->image);
    }
    size_t kept = 0;
    readers->is_busy = false;
    pw_claims_begin_round(&readers->claims);
    PW_EACH (reader, &readers->open) {
        /* Pairs with pw_channel_close_ring(). It must be known before the head is read. */
        bool is_last = atomic_load(&reader->slot->state) == PW_SLOT_CLOSED ||
                       (check_writers && writer_is_gone(readers, &reader->segment.owner));
        drain(readers, reader, batch, is_last, is_last_round);
        pw_claims_add(&readers->claims, reader->slot, is_last);
        if (is_last) {
            pw_map_remove(&readers->known_slots, (uintptr_t)reader->slot);
            pw_channel_free_slot(readers->channel->shared, reader->slot);
        } else {
            readers->open.items[kept++] = *reader;
        }
    }
    readers->open.count = kept;
}

void pw_rings_free(pw_ring_readers *readers)
{
    pw_claims_free(&readers->claims);
    pw_array_free(&readers->open);
    pw_map_free(&readers->known_slots);
    pw_map_free(&readers->newest_images);
}
