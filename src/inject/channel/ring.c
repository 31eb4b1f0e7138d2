/* The slow paths of the writer, and the reader. */
#include "inject/channel/ring.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

/* On a ring's first lap a page fault every hundred records would double their cost. So once a
 * large ring is in real use, the reader allocates pages ahead and the writer maps them in batches.
 */
enum {
    BATCH_BYTES = 128 * 1024,
    LARGE_RING_BYTES = 2 * 1024 * 1024,
    LEAD_FACTOR = 4,
};

static _Atomic bool may_populate = true; /* a flag that guards no data */

void pw_ring_stop_populating(void)
{
    may_populate = false;
}

/* Only a hint: where the kernel does not know it, the pages fault in one by one. */
static void populate(const pw_ring_view *view, uint64_t bytes)
{
    uint64_t start = view->position & ~(uint64_t)(BATCH_BYTES / 2 - 1);
    uint64_t end =
        view->position + bytes < view->capacity ? view->position + bytes : view->capacity;
    int saved_errno = errno;
    madvise(view->bytes + start, end - start, MADV_POPULATE_WRITE);
    errno = saved_errno;
}

static bool is_on_first_lap(const pw_ring_view *view)
{
    return may_populate && view->position < view->capacity && view->capacity >= LARGE_RING_BYTES;
}

bool pw_ring_make_room(pw_ring_view *writer, uint64_t bytes)
{
    /* Pairs with the release in pw_ring_take(). */
    uint64_t free_until =
        atomic_load_explicit(&writer->ring->tail, memory_order_acquire) + writer->capacity;
    uint64_t offset = writer->position & (writer->capacity - 1);
    uint64_t padding = offset + bytes > writer->capacity ? writer->capacity - offset : 0;
    if (bytes > writer->capacity / 2 || writer->position + padding + bytes > free_until)
        return false;
    if (padding > 0) {
        pw_record_header header = {(uint32_t)(padding - sizeof header), PW_RECORD_PADDING, 0};
        memcpy(writer->bytes + offset, &header, sizeof header);
        writer->position += padding;
    }
    uint64_t wrap = (writer->position | (writer->capacity - 1)) + 1;
    writer->limit = wrap < free_until ? wrap : free_until;
    if (is_on_first_lap(writer) && writer->position + bytes + BATCH_BYTES < writer->limit) {
        writer->limit = writer->position + bytes + BATCH_BYTES;
        if (writer->position >= BATCH_BYTES)
            populate(writer, bytes + BATCH_BYTES);
    }
    return true;
}

void pw_ring_count_drop(pw_ring_view *writer)
{
    /* A statistic: it orders nothing. */
    atomic_fetch_add_explicit(&writer->ring->dropped, 1, memory_order_relaxed);
}

uint64_t pw_ring_head(const pw_ring_view *reader)
{
    /* Pairs with the release in pw_ring_commit(). */
    uint64_t head = atomic_load_explicit(&reader->ring->head, memory_order_acquire);
    bool is_sane = head - reader->position <= reader->capacity && head % 8 == 0;
    return is_sane ? head : reader->position;
}

uint64_t pw_ring_draft(const pw_ring_view *reader, uint32_t *draft_size)
{
    /* Pairs with the release in pw_ring_save_draft(). */
    uint64_t end = atomic_load_explicit(&reader->ring->draft_end, memory_order_acquire);
    uint64_t head = pw_ring_head(reader);
    uint64_t payload = head + sizeof(pw_record_header);
    bool is_there = end > payload && end - reader->position <= reader->capacity;
    *draft_size = is_there ? (uint32_t)(end - payload) : 0;
    return head;
}

void pw_ring_take(pw_ring_view *reader, uint64_t head, uint8_t *destination)
{
    uint64_t size = head - reader->position;
    uint64_t offset = reader->position & (reader->capacity - 1);
    uint64_t before_wrap = size < reader->capacity - offset ? size : reader->capacity - offset;
    memcpy(destination, reader->bytes + offset, before_wrap);
    memcpy(destination + before_wrap, reader->bytes, size - before_wrap);
    reader->position = head;
    /* Pairs with the acquire in pw_ring_make_room(). */
    atomic_store_explicit(&reader->ring->tail, head, memory_order_release);
    if (is_on_first_lap(reader) && size >= BATCH_BYTES / LEAD_FACTOR)
        populate(reader, LEAD_FACTOR * size);
}

const pw_record_header *pw_record_next(const uint8_t *bytes, size_t size, size_t *offset)
{
    while (size - *offset >= sizeof(pw_record_header)) {
        const pw_record_header *header = (const void *)(bytes + *offset);
        if (pw_record_bytes(header->size) > size - *offset)
            return NULL;
        *offset += pw_record_bytes(header->size);
        if (header->type != PW_RECORD_PADDING)
            return header;
    }
    return NULL;
}
