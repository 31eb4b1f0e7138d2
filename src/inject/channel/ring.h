/* A bounded ring of typed records with one writer and one reader, neither of which ever waits.
 * A record that does not fit is dropped and counted. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PW_RECORD_PADDING = 0,   /* the type that fills the end of the ring; readers skip it */
    PW_RECORD_CONTINUES = 1, /* flag: the next record holds more of this payload */
    PW_RECORD_CONTINUED = 2, /* flag: this is not the start of a payload */
};

typedef struct pw_record_header {
    uint32_t size; /* of the payload, which follows, padded to 8 bytes */
    uint16_t type;
    uint16_t flags;
} pw_record_header;

/* What the reader takes after all else, at the end. A size of 0 means nothing. */
typedef struct pw_last_record {
    pw_record_header header;
    uint8_t payload[56];
} pw_last_record;

/* The shared state. Positions count bytes from the start and never wrap. */
typedef struct pw_ring {
    _Alignas(64) _Atomic uint64_t head;
    _Atomic uint64_t dropped;
    _Atomic uint64_t draft_end; /* beyond `head` while a draft lies there */
    _Alignas(64) _Atomic uint64_t tail;
    _Alignas(64) pw_last_record last;
} pw_ring;

/* One side's private view of a ring. `capacity` is a power of two. */
typedef struct pw_ring_view {
    pw_ring *ring;
    uint8_t *bytes;
    uint64_t capacity;
    uint64_t position; /* where this side goes on */
    uint64_t limit;    /* the writer may fill up to here without looking at the reader */
} pw_ring_view;

static inline uint64_t pw_record_bytes(uint64_t payload_size)
{
    return sizeof(pw_record_header) + ((payload_size + 7) & ~UINT64_C(7));
}

/* Moves the writer's limit so that `bytes` fit in one piece, if the reader has made the room. */
bool pw_ring_make_room(pw_ring_view *writer, uint64_t bytes);

/* Making room maps pages ahead, by a system call. From now on it does not, in this process. */
void pw_ring_stop_populating(void);

void pw_ring_count_drop(pw_ring_view *writer);

/* Space for a payload, aligned to 8 bytes, or NULL if there is none. The reader sees it after
 * pw_ring_commit(). A payload must be smaller than half of the ring. */
static inline void *pw_ring_reserve(pw_ring_view *writer, pw_record_header header)
{
    uint64_t bytes = pw_record_bytes(header.size);
    if (writer->position + bytes > writer->limit && !pw_ring_make_room(writer, bytes))
        return NULL;
    pw_record_header *place = (void *)(writer->bytes + (writer->position & (writer->capacity - 1)));
    *place = header;
    writer->position += bytes;
    return place + 1;
}

/* Gives back the unused end of the payload that was last reserved. */
static inline void pw_ring_shrink(pw_ring_view *writer, void *payload, uint32_t size)
{
    pw_record_header *header = (pw_record_header *)payload - 1;
    writer->position -= pw_record_bytes(header->size) - pw_record_bytes(size);
    header->size = size;
}

static inline void pw_ring_commit(pw_ring_view *writer)
{
    /* Pairs with the acquire in pw_ring_head(). */
    atomic_store_explicit(&writer->ring->head, writer->position, memory_order_release);
}

/* Gives the payload that was last reserved a size up to the reserved one, and commits only what is
 * before it. Until it is committed itself, it is a draft and may be saved again. */
static inline void pw_ring_save_draft(pw_ring_view *writer, void *payload, uint32_t size)
{
    pw_ring_shrink(writer, payload, size);
    uint64_t start = writer->position - pw_record_bytes(size);
    /* These pair with the acquires in pw_ring_draft(). */
    atomic_store_explicit(&writer->ring->head, start, memory_order_release);
    atomic_store_explicit(&writer->ring->draft_end, start + sizeof(pw_record_header) + size,
                          memory_order_release);
}

/* The end of what is committed. It never claims more than the ring holds, even if the writer's
 * process has scribbled on it. */
uint64_t pw_ring_head(const pw_ring_view *reader);

/* pw_ring_head() for the last reading. `draft_size` receives the size of the payload of the draft
 * that lies there, or 0. The draft's own header may be ahead of that. */
uint64_t pw_ring_draft(const pw_ring_view *reader, uint32_t *draft_size);

/* Copies the bytes from the reader's position up to `head`, and gives their room back. */
void pw_ring_take(pw_ring_view *reader, uint64_t head, uint8_t *destination);

/* The record at `*offset` of bytes that were taken, moving `*offset` past it. NULL at the end, or
 * at damage, which leaves `*offset` short of `size`. */
const pw_record_header *pw_record_next(const uint8_t *bytes, size_t size, size_t *offset);
