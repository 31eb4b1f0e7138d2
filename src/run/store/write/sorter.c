/* Sorts any number of events in bounded memory. */
#include "run/store/write/sorter.h"

#include "base/system/parallel.h"

enum {
    BLOCK_BYTES = 96 * 1024,
    EVENTS_WORTH_SHARING = 32 * 1024,
    EVENTS_WORTH_KEEPING = 8 * 1024,
    MOST_SHARES = 8,
    PREFETCH_DISTANCE = 48,
    PREFETCH_BYTES = 192,
    PADDING_BYTES = 4 * PW_LONGEST_NUMBER_BYTES, /* for the numbers that every event has */
    SHORT_EVENT_BYTES = 16,
    FEW_ENTRIES = 32,
    MOST_BUCKET_BITS = 16,
    /* An event's first number is its kind, with these bits for the fields that follow. */
    KIND_MASK = 7,
    HAS_PARENT = 8,
    HAS_LINK = 16,
    HAS_LINKED_FROM = 32,
    HAS_ATTRIBUTES = 64,
};

typedef struct entry {
    int64_t start_ns;
    int64_t rank; /* the higher comes first among those that start together */
    uint32_t offset;
    uint32_t size;
} entry;

struct pw_batch {
    PW_ARRAY(entry) entries;
    bool unsorted;
    bool linked;
};

/* The part of a drain that one thread does. */
struct pw_drain_share {
    PW_ARRAY(uint32_t) series;
    PW_ARRAY(uint32_t) kept; /* the series that kept their storage after the last drain */
    PW_ARRAY(entry) spare;   /* for sorting */
    pw_buffer block;
    pw_log_packer packer;
    char apart[64]; /* from the cache lines of the next */
};

typedef struct block_reader {
    pw_buffer contents;
    pw_bytes rest;
    pw_logged_event event;
    int64_t position; /* of the block in its log */
} block_reader;

static int64_t rank_of(const pw_logged_event *event)
{
    return event->kind == PW_LOGGED_SLICE ? event->other_ns : INT64_MAX;
}

static bool has_other_time(pw_logged_kind kind)
{
    return kind == PW_LOGGED_SLICE || kind == PW_LOGGED_FLOW;
}

static __attribute__((noinline)) void encode_details(pw_buffer *out, const pw_logged_event *event)
{
    size_t attribute_bytes = pw_bytes_left(&event->attributes);
    if (event->kind == PW_LOGGED_POINT)
        pw_put_number(out, event->value);
    if (event->parent)
        pw_put_unsigned(out, event->parent);
    if (event->link)
        pw_put_unsigned(out, event->link);
    if (event->linked_from)
        pw_put_unsigned(out, event->linked_from);
    if (attribute_bytes) {
        pw_put_unsigned(out, attribute_bytes);
        pw_buffer_add(out, event->attributes.next, attribute_bytes);
    }
}

static inline void encode(pw_buffer *out, const pw_logged_event *event)
{
    size_t attribute_bytes = pw_bytes_left(&event->attributes);
    char *to = pw_buffer_room(out, PADDING_BYTES);
    unsigned flags = event->kind | (event->parent ? HAS_PARENT : 0) | (event->link ? HAS_LINK : 0) |
                     (event->linked_from ? HAS_LINKED_FROM : 0) |
                     (attribute_bytes ? HAS_ATTRIBUTES : 0);
    *to++ = (char)flags;
    to = pw_store_unsigned(to, event->id);
    if (has_other_time(event->kind))
        to = pw_store_unsigned(to, pw_zigzag(event->other_ns - event->start_ns));
    out->size = (size_t)(to - out->bytes);
    if (flags > KIND_MASK || flags == PW_LOGGED_POINT)
        encode_details(out, event);
}

/* Reads a number without checking for the end, which padding stands in for. */
static inline uint64_t load_unsigned(const uint8_t **at)
{
    uint32_t groups;
    memcpy(&groups, *at, sizeof groups);
    uint32_t lasts = ~groups & 0x80808080;
    if (!lasts) {
        pw_bytes in = pw_bytes_over(*at, PW_LONGEST_NUMBER_BYTES);
        uint64_t value = pw_bytes_uleb(&in);
        *at = in.next;
        return value;
    }
    *at += (unsigned)__builtin_ctz(lasts) / 8 + 1;
    groups &= lasts ^ (lasts - 1);
    groups = (groups & 0x007f007f) | (groups & 0x7f007f00) >> 1;
    return (groups & 0x3fff) | groups >> 16 << 14;
}

/* Damage may give a time that is out of range. */
static inline int64_t load_time(const uint8_t **at, int64_t base_ns)
{
    return (int64_t)((uint64_t)base_ns + (uint64_t)pw_unzigzag(load_unsigned(at)));
}

static inline bool is_in_range(int64_t time_ns)
{
    return time_ns >= -PW_LATEST_NS && time_ns <= PW_LATEST_NS;
}

static void decode_details(pw_bytes *in, unsigned flags, pw_logged_event *event)
{
    if (event->kind == PW_LOGGED_POINT)
        event->value = pw_get_number(in);
    if (flags & HAS_PARENT)
        event->parent = (pw_id)pw_bytes_uleb(in);
    if (flags & HAS_LINK)
        event->link = pw_bytes_uleb(in);
    if (flags & HAS_LINKED_FROM)
        event->linked_from = pw_bytes_uleb(in);
    if (flags & HAS_ATTRIBUTES)
        event->attributes = pw_bytes_take(in, pw_bytes_uleb(in));
}

/* `event` holds the one before. PADDING_BYTES follow `in`. Returns false for damage. */
static inline bool decode(pw_bytes *in, pw_logged_event *event)
{
    const uint8_t *at = in->next;
    __builtin_prefetch((const void *)((uintptr_t)at + PREFETCH_BYTES));
    int64_t start_ns = load_time(&at, event->start_ns);
    unsigned flags = *at++;
    pw_logged_kind kind = flags & KIND_MASK;
    pw_id id = (pw_id)load_unsigned(&at);
    int64_t other_ns = has_other_time(kind) ? load_time(&at, start_ns) : 0;
    if (at > in->end || start_ns < event->start_ns || !is_in_range(start_ns) ||
        !is_in_range(other_ns))
        return false;
    in->next = at;
    event->kind = kind;
    event->start_ns = start_ns;
    event->other_ns = other_ns;
    event->value = 0;
    event->id = id;
    event->parent = 0;
    event->link = 0;
    event->linked_from = 0;
    event->attributes = (pw_bytes){0};
    if (flags > KIND_MASK || kind == PW_LOGGED_POINT)
        decode_details(in, flags, event);
    return !in->failed;
}

static int compare_entries(const void *left, const void *right)
{
    const entry *a = left;
    const entry *b = right;
    if (a->start_ns != b->start_ns)
        return PW_COMPARE(a->start_ns, b->start_ns);
    return a->rank != b->rank ? PW_COMPARE(b->rank, a->rank) : PW_COMPARE(a->offset, b->offset);
}

static inline bool comes_after(const entry *a, const entry *b)
{
    return a->start_ns != b->start_ns ? a->start_ns > b->start_ns : compare_entries(a, b) > 0;
}

/* `from` may be `to`. */
static void insertion_sort(const entry *from, entry *to, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        entry moved = from[i];
        size_t place = i;
        for (; place > 0 && comes_after(&to[place - 1], &moved); place--)
            to[place] = to[place - 1];
        to[place] = moved;
    }
}

/* Deals the entries by start into about as many buckets as there are entries, which leaves little
 * to do. qsort would be the largest cost of an unsorted import. `spare` is as long as `entries`. */
static void sort_entries(entry *entries, entry *spare, size_t count)
{
    if (count <= FEW_ENTRIES) {
        insertion_sort(entries, entries, count);
        return;
    }
    int64_t first_ns = INT64_MAX;
    int64_t last_ns = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        first_ns = PW_MIN(first_ns, entries[i].start_ns);
        last_ns = PW_MAX(last_ns, entries[i].start_ns);
    }
    if (first_ns == last_ns) {
        pw_sort(entries, count, sizeof *entries, compare_entries);
        return;
    }
    int bits = PW_MIN(64 - __builtin_clzll(count), MOST_BUCKET_BITS);
    int shift = PW_MAX(64 - __builtin_clzll(last_ns - first_ns) - bits, 0);
    size_t bucket_count = (size_t)((last_ns - first_ns) >> shift) + 1;
    uint32_t *ends = PW_NEW(uint32_t, bucket_count + 1);
    for (size_t i = 0; i < count; i++)
        ends[((entries[i].start_ns - first_ns) >> shift) + 1]++;
    for (size_t bucket = 1; bucket < bucket_count; bucket++)
        ends[bucket] += ends[bucket - 1];
    for (size_t i = 0; i < count; i++)
        spare[ends[(entries[i].start_ns - first_ns) >> shift]++] = entries[i];
    for (size_t bucket = 0, start = 0; start < count; start = ends[bucket++])
        if (ends[bucket] - start > FEW_ENTRIES)
            sort_entries(spare + start, entries, ends[bucket] - start);
    free(ends);
    insertion_sort(spare, entries, count);
}

void pw_sorter_add(pw_sorter *sorter, uint32_t series, const pw_logged_event *event)
{
    if (series >= sorter->batches.count)
        pw_array_resize(&sorter->batches, (size_t)series + 1);
    struct pw_batch *batch = &sorter->batches.items[series];
    entry added = {event->start_ns, rank_of(event), (uint32_t)sorter->bytes.size, 0};
    encode(&sorter->bytes, event);
    added.size = (uint32_t)sorter->bytes.size - added.offset;

    if (!batch->entries.count)
        pw_array_push(&sorter->filled, series);
    else if (!batch->unsorted)
        batch->unsorted = comes_after(&pw_array_last(&batch->entries), &added);
    batch->linked |= event->linked_from != 0;
    pw_array_push(&batch->entries, added);
    sorter->event_count++;
}

void pw_sorter_add_flow(pw_sorter *sorter, const pw_flow *flow)
{
    pw_sorter_add(sorter, pw_series_of(flow->from_track, PW_SERIES_LEAVING),
                  &(pw_logged_event){.kind = PW_LOGGED_FLOW,
                                     .start_ns = flow->from_ns,
                                     .other_ns = flow->to_ns,
                                     .id = flow->to_track});
    pw_sorter_add(sorter, pw_series_of(flow->to_track, PW_SERIES_ARRIVING),
                  &(pw_logged_event){.kind = PW_LOGGED_FLOW,
                                     .start_ns = flow->to_ns,
                                     .other_ns = flow->from_ns,
                                     .id = flow->from_track});
}

/* A copy of a fixed size needs no call, and both buffers have room for it. */
static inline void add_to_block(pw_buffer *block, int64_t gap_ns, const char *event, size_t size)
{
    char *to = pw_store_unsigned(pw_buffer_room(block, PADDING_BYTES + size), pw_zigzag(gap_ns));
    if (size <= SHORT_EVENT_BYTES)
        memcpy(to, event, SHORT_EVENT_BYTES);
    else
        memcpy(to, event, size);
    block->size = (size_t)(to - block->bytes) + size;
}

/* What is copied often lies across two cache lines. */
static inline void prefetch_event(const char *bytes, const entry *event)
{
    __builtin_prefetch(bytes + event->offset);
    __builtin_prefetch(bytes + event->offset + PW_MAX(event->size, SHORT_EVENT_BYTES) - 1);
}

static void pack_batch(const pw_sorter *sorter, struct pw_drain_share *share, uint32_t series,
                       const pw_log *log)
{
    struct pw_batch *batch = &sorter->batches.items[series];
    if (batch->unsorted)
        sort_entries(batch->entries.items, pw_array_reserve(&share->spare, batch->entries.count),
                     batch->entries.count);
    const char *bytes = sorter->bytes.bytes;
    pw_buffer *block = &share->block;
    const entry *next = batch->entries.items;
    const entry *end = next + batch->entries.count;
    while (next < end) {
        const entry *first = next;
        int64_t first_ns = first->start_ns;
        block->size = 0;
        for (int64_t previous_ns = first_ns; next < end && block->size < BLOCK_BYTES; next++) {
            if (end - next > PREFETCH_DISTANCE)
                prefetch_event(bytes, next + PREFETCH_DISTANCE);
            add_to_block(block, next->start_ns - previous_ns, bytes + next->offset, next->size);
            previous_ns = next->start_ns;
        }
        bool is_dense = block->size < (size_t)(next - first) * SHORT_EVENT_BYTES;
        pw_log_pack(log, &share->packer, series + (batch->linked ? PW_SERIES_LINKED_EVENTS : 0),
                    first_ns, block, is_dense);
    }
    /* Fresh memory costs a page fault for each 170 events, so a busy series keeps its own. */
    if (batch->entries.count < PW_MAX(EVENTS_WORTH_KEEPING, batch->entries.capacity / 4))
        pw_array_free(&batch->entries);
    else
        pw_array_push(&share->kept, series);
    batch->entries.count = 0;
    batch->unsorted = false;
    batch->linked = false;
}

typedef struct drain {
    pw_sorter *sorter;
    const pw_log *log;
} drain;

static void pack_share(size_t index, void *data)
{
    const drain *work = data;
    struct pw_drain_share *share = &work->sorter->shares.items[index];
    PW_EACH (series, &share->series)
        pack_batch(work->sorter, share, *series, work->log);
}

/* Gives each series to the share that has the fewest events so far. */
static void deal_series(pw_sorter *sorter, size_t share_count)
{
    size_t events[MOST_SHARES] = {0};
    if (sorter->shares.count < share_count)
        pw_array_resize(&sorter->shares, share_count);
    PW_EACH (series, &sorter->filled) {
        size_t least = 0;
        for (size_t i = 1; i < share_count; i++)
            if (events[i] < events[least])
                least = i;
        events[least] += sorter->batches.items[*series].entries.count;
        pw_array_push(&sorter->shares.items[least].series, *series);
    }
}

static void free_idle_storage(pw_sorter *sorter)
{
    PW_EACH (share, &sorter->shares) {
        PW_EACH (series, &share->kept) {
            struct pw_batch *batch = &sorter->batches.items[*series];
            if (!batch->entries.count)
                pw_array_free(&batch->entries);
        }
        share->kept.count = 0;
    }
}

void pw_sorter_drain(pw_sorter *sorter, pw_log *log)
{
    /* A measurement's log keeps to one thread, so as not to disturb the program. */
    bool is_shared = log->is_scratch && sorter->event_count >= EVENTS_WORTH_SHARING;
    size_t share_count = is_shared ? PW_MIN(MOST_SHARES, pw_cpu_count()) : 1;
    free_idle_storage(sorter);
    deal_series(sorter, share_count);
    pw_for_each_in_parallel(share_count, pack_share, &(drain){sorter, log});
    PW_EACH (share, &sorter->shares) {
        pw_log_append_packed(log, &share->packer);
        share->series.count = 0;
    }
    sorter->filled.count = 0;
    sorter->bytes.size = 0;
    sorter->event_count = 0;
}

void pw_sorter_free(pw_sorter *sorter)
{
    PW_EACH (batch, &sorter->batches)
        pw_array_free(&batch->entries);
    PW_EACH (share, &sorter->shares) {
        pw_array_free(&share->series);
        pw_array_free(&share->kept);
        pw_array_free(&share->spare);
        pw_buffer_free(&share->block);
        pw_log_packer_free(&share->packer);
    }
    pw_array_free(&sorter->batches);
    pw_array_free(&sorter->filled);
    pw_array_free(&sorter->shares);
    pw_buffer_free(&sorter->bytes);
}

static inline bool reader_is_before(const void *left, const void *right)
{
    const block_reader *a = left;
    const block_reader *b = right;
    if (a->event.start_ns != b->event.start_ns)
        return a->event.start_ns < b->event.start_ns;
    if (rank_of(&a->event) != rank_of(&b->event))
        return rank_of(&a->event) > rank_of(&b->event);
    return a->position < b->position;
}

static int compare_blocks(const void *left, const void *right)
{
    const pw_log_block *a = left;
    const pw_log_block *b = right;
    return PW_COMPARE(a->block.first_ns, b->block.first_ns);
}

pw_merger pw_merger_start(pw_log_blocks *blocks)
{
    pw_array_sort(blocks, compare_blocks);
    return (pw_merger){.blocks = blocks, .readers = {.before = reader_is_before}};
}

static void destroy_reader(block_reader *reader)
{
    pw_buffer_free(&reader->contents);
    free(reader);
}

static inline bool advance(pw_merger *merger, block_reader *reader)
{
    if (!pw_bytes_left(&reader->rest))
        return false;
    if (decode(&reader->rest, &reader->event))
        return true;
    merger->damaged = true;
    return false;
}

static __attribute__((noinline)) void open_block(pw_merger *merger, const pw_log_block *source)
{
    block_reader *reader = PW_NEW(block_reader, 1);
    reader->position = source->block.offset;
    reader->event.start_ns = source->block.first_ns;
    if (pw_log_read(source->log, &source->block, &reader->contents)) {
        memset(pw_buffer_room(&reader->contents, PADDING_BYTES), 0, PADDING_BYTES);
        reader->rest = pw_bytes_of(&reader->contents);
    } else {
        merger->damaged = true;
    }
    if (advance(merger, reader))
        pw_heap_push(&merger->readers, reader);
    else
        destroy_reader(reader);
}

const pw_logged_event *pw_merger_next(pw_merger *merger)
{
    block_reader *first = pw_heap_first(&merger->readers);
    if (first && merger->has_given) {
        if (advance(merger, first)) {
            pw_heap_sink_first(&merger->readers, reader_is_before);
        } else {
            pw_heap_remove_first(&merger->readers);
            destroy_reader(first);
        }
    }
    /* A block is read only once its time has come, so few are in memory at once. */
    for (first = pw_heap_first(&merger->readers); merger->opened < merger->blocks->count;
         first = pw_heap_first(&merger->readers)) {
        const pw_log_block *next = &merger->blocks->items[merger->opened];
        if (first && first->event.start_ns < next->block.first_ns)
            break;
        open_block(merger, next);
        merger->opened++;
    }
    merger->has_given = true;
    return first ? &first->event : NULL;
}

void pw_merger_free(pw_merger *merger)
{
    PW_EACH (reader, &merger->readers.entries)
        destroy_reader(*reader);
    pw_heap_free(&merger->readers);
}
