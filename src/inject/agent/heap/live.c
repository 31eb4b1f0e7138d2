/* The set of sampled blocks, with no locks. One word holds a block's address, its stratum, whether
 * it stands for itself alone, and its weight as a short float. */
#include <string.h>

#include "inject/agent/heap/heap.h"

enum {
    FILTER_ENTRIES = 1 << 20,
    /* A page fault costs as much as several samples. So a block goes in a small table, and in the
     * large one only if its bucket there is full. */
    SMALL_BUCKETS = 1 << 10,
    LARGE_BUCKETS = 1 << 15,
    BUCKET_SLOTS = 16,
    WEIGHT_BITS = 11,
    WEIGHT_SHIFT = 18,
    FLOAT_BITS_OF_ONE = 127 << 23,
    EXACT_FLAG = 1 << WEIGHT_BITS,
    STRATUM_SHIFT = WEIGHT_BITS + 1,
    TAG_BITS = STRATUM_SHIFT + 8,
    ALIGNMENT_BITS = 3,
    VARIANCE_UNIT_BYTES = 256,
};

static _Atomic uint8_t empty_filter;
_Atomic uint8_t *pw_heap_filter = &empty_filter;
uintptr_t pw_heap_filter_mask;

static _Atomic uint64_t *slots;
/* These guard no data. Whatever gives a block to another thread orders the flag too. */
static _Atomic bool has_overflowed[SMALL_BUCKETS];
static _Atomic uint64_t live_bytes;
static _Atomic uint64_t live_variance; /* in square units */

bool pw_live_start(void)
{
    /* Every free reads the filter, and has no time to hold it. */
    _Atomic uint8_t *filter = pw_heap_agent->map_lasting_memory(FILTER_ENTRIES);
    slots =
        pw_heap_agent->map_memory(sizeof *slots * BUCKET_SLOTS * (SMALL_BUCKETS + LARGE_BUCKETS));
    if (filter == NULL || slots == NULL)
        return false;
    pw_heap_filter = filter;
    pw_heap_filter_mask = FILTER_ENTRIES - 1;
    return true;
}

static size_t hash_of(uint64_t key)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t mixed = key * golden_ratio;
    return (mixed ^ mixed >> 32) * golden_ratio >> 32;
}

/* The place of a block's slot number `index`. Those of its large bucket follow its small one's. */
static _Atomic uint64_t *slot_at(size_t hash, size_t index)
{
    size_t bucket =
        index < BUCKET_SLOTS ? hash % SMALL_BUCKETS : SMALL_BUCKETS + hash % LARGE_BUCKETS;
    return &slots[bucket * BUCKET_SLOTS + index % BUCKET_SLOTS];
}

static uint64_t shorten_weight(uint64_t weight)
{
    uint32_t bits;
    memcpy(&bits, &(float){(float)(weight | 1)}, sizeof bits);
    return (bits - FLOAT_BITS_OF_ONE) >> WEIGHT_SHIFT;
}

static uint64_t weight_in(uint64_t entry)
{
    uint32_t bits = ((uint32_t)(entry % (1 << WEIGHT_BITS)) << WEIGHT_SHIFT) + FLOAT_BITS_OF_ONE;
    float weight;
    memcpy(&weight, &bits, sizeof weight);
    return (uint64_t)weight;
}

static void change_totals(uint64_t entry, int change)
{
    uint64_t units = (entry & EXACT_FLAG) != 0 ? 0 : weight_in(entry) / VARIANCE_UNIT_BYTES;
    live_bytes += (uint64_t)change * weight_in(entry);
    live_variance += (uint64_t)change * units * units;
}

/* Returns the count as it was. One that reaches the top stays there. The exchange pairs with itself
 * in other threads. */
static uint8_t change_filter(const void *block, int change)
{
    _Atomic uint8_t *entry = pw_heap_filter_entry(block);
    uint8_t count = change > 0 ? 0 : 1;
    while (!atomic_compare_exchange_weak(entry, &count, (uint8_t)(count + change)) &&
           count != UINT8_MAX) {
    }
    return count;
}

bool pw_live_add(const void *block, uint8_t stratum, uint64_t weight, bool is_exact)
{
    /* An entry may be left from a block that was freed by a function that is not wrapped. */
    if (change_filter(block, 1) != 0)
        pw_live_remove(block, &(uint8_t){0});
    uint64_t key = (uintptr_t)block >> ALIGNMENT_BITS;
    uint64_t entry = key << TAG_BITS | (uint64_t)stratum << STRATUM_SHIFT |
                     (is_exact ? EXACT_FLAG : 0) | shorten_weight(weight);
    size_t hash = hash_of(key);
    for (size_t i = 0; i < 2 * BUCKET_SLOTS && entry >> TAG_BITS == key; i++) {
        if (i == BUCKET_SLOTS)
            has_overflowed[hash % SMALL_BUCKETS] = true;
        /* Pairs with the load and the store in pw_live_remove(). */
        if (*slot_at(hash, i) == 0 &&
            atomic_compare_exchange_strong(slot_at(hash, i), &(uint64_t){0}, entry)) {
            change_totals(entry, 1);
            return true;
        }
    }
    change_filter(block, -1);
    return false;
}

bool pw_live_remove(const void *block, uint8_t *stratum)
{
    uint64_t key = (uintptr_t)block >> ALIGNMENT_BITS;
    size_t hash = hash_of(key);
    size_t count = has_overflowed[hash % SMALL_BUCKETS] ? 2 * BUCKET_SLOTS : BUCKET_SLOTS;
    for (size_t i = 0; i < count && key != 0; i++) {
        uint64_t entry = atomic_load_explicit(slot_at(hash, i), memory_order_acquire);
        if (entry >> TAG_BITS == key) {
            atomic_store_explicit(slot_at(hash, i), 0, memory_order_release);
            change_filter(block, -1);
            change_totals(entry, -1);
            *stratum = (uint8_t)(entry >> STRATUM_SHIFT);
            return true;
        }
    }
    return false;
}

uint64_t pw_live_bytes(void)
{
    return live_bytes;
}

double pw_live_variance(void)
{
    return (double)live_variance * VARIANCE_UNIT_BYTES * VARIANCE_UNIT_BYTES;
}
