/* Creating and attaching the shared segments, and handing out their rings. */
#include "inject/channel/channel.h"

#include "inject/channel/status.h"
#include "inject/unwind/image.h"
#include "inject/unwind/x86_64.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/shm.h>

static const struct {
    pw_ring_kind kind;
    uint32_t slot_count;
} bank_shapes[PW_CHANNEL_BANKS] = {
    {PW_RING_SAMPLES, PW_FIRST_SAMPLE_RINGS},
    {PW_RING_EVENTS, 4},
    {PW_RING_SAMPLES, 256},
    {PW_RING_EVENTS, 32},
    {PW_RING_SAMPLES, 4096},
    {PW_RING_EVENTS, 512},
};

static void *attach_segment(int segment, size_t size)
{
    void *bytes = shmat(segment, NULL, 0);
    if ((intptr_t)bytes == -1)
        return NULL;
    madvise(bytes, size, MADV_DONTDUMP);
    return bytes;
}

static void *create_segment(size_t size, int32_t *segment)
{
    *segment = shmget(IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | 0600);
    if (*segment < 0)
        return NULL;
    void *bytes = attach_segment(*segment, size);
    int cause = errno;
    shmctl(*segment, IPC_RMID, NULL);
    errno = cause;
    if (bytes == NULL)
        *segment = -1;
    return bytes;
}

/* Under `ulimit -v`, a large bank would take room that the recorder and the program need. */
bool pw_fits_address_limit(uint64_t size, uint64_t limit_bytes)
{
    return size <= limit_bytes / 8;
}

bool pw_fits_address_space(uint64_t size)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) != 0 || pw_fits_address_limit(size, limit.rlim_cur);
}

bool pw_channel_fits_address_space(void)
{
    return pw_fits_address_space((uint64_t)bank_shapes[0].slot_count * PW_SAMPLE_RING_BYTES);
}

bool pw_channel_create(pw_channel *channel, uint64_t event_ring_bytes,
                       char address[PW_CHANNEL_ADDRESS_BYTES])
{
    int32_t segment;
    *channel = (pw_channel){.shared = create_segment(sizeof *channel->shared, &segment)};
    pw_channel_shared *shared = channel->shared;
    if (shared == NULL)
        return false;
    shared->version = PW_CHANNEL_VERSION;
    shared->settings.segment = segment;
    if (getrandom(&shared->token, sizeof shared->token, GRND_NONBLOCK) < 0)
        shared->token = (uintptr_t)shared;
    uint32_t first_slot = 0;
    for (size_t i = 0; i < PW_CHANNEL_BANKS; i++) {
        pw_bank *bank = &shared->banks[i];
        bank->segment = -1;
        bank->kind = bank_shapes[i].kind;
        bank->first_slot = first_slot;
        bank->slot_count = bank_shapes[i].slot_count;
        bank->ring_bytes = bank->kind == PW_RING_SAMPLES ? PW_SAMPLE_RING_BYTES : event_ring_bytes;
        uint64_t size = bank->ring_bytes * bank->slot_count;
        if (i == 0 || pw_fits_address_space(size))
            channel->bank_bytes[i] = create_segment(size, &bank->segment);
        if (channel->bank_bytes[0] == NULL) {
            pw_channel_detach(channel);
            return false;
        }
        first_slot += bank->slot_count;
    }
    snprintf(address, PW_CHANNEL_ADDRESS_BYTES, "%" PRId32 ":%" PRIu64 ":%" PRIu32, segment,
             shared->token, pw_read_own_status().filters);
    return true;
}

uint32_t pw_channel_filters(const char *address)
{
    for (int skipped = 0; skipped < 2; skipped++) {
        pw_read_decimal(&address);
        address += *address == ':';
    }
    return (uint32_t)pw_read_decimal(&address);
}

bool pw_channel_attach(pw_channel *channel, const char *address)
{
    int segment = (int)pw_read_decimal(&address);
    struct shmid_ds status;
    *channel = (pw_channel){0};
    if (*address++ != ':' || shmctl(segment, IPC_STAT, &status) != 0 ||
        status.shm_segsz != sizeof *channel->shared)
        return false;
    channel->hides_creator = status.shm_cpid == 0;
    channel->shared = attach_segment(segment, sizeof *channel->shared);
    if (channel->shared != NULL && (channel->shared->token != pw_read_decimal(&address) ||
                                    channel->shared->version != PW_CHANNEL_VERSION))
        pw_channel_detach(channel);
    return channel->shared != NULL;
}

void pw_channel_detach(pw_channel *channel)
{
    for (size_t i = 0; i < PW_CHANNEL_BANKS; i++)
        if (channel->bank_bytes[i] != NULL)
            shmdt(channel->bank_bytes[i]);
    if (channel->shared != NULL)
        shmdt(channel->shared);
    *channel = (pw_channel){0};
}

static uint8_t *bank_bytes(pw_channel *channel, size_t index)
{
    const pw_bank *bank = &channel->shared->banks[index];
    /* Pairs with the exchange below, in a thread that came first. */
    uint8_t *bytes = atomic_load(&channel->bank_bytes[index]);
    size_t size = bank->ring_bytes * bank->slot_count;
    struct shmid_ds status;
    if (bytes != NULL || channel->is_sealed || !pw_fits_address_space(size) ||
        shmctl(bank->segment, IPC_STAT, &status) != 0 || status.shm_segsz != size ||
        (status.shm_perm.mode & SHM_DEST) == 0)
        return bytes;
    channel->has_attached[index] = true; /* the seal publishes it */
    uint8_t *attached = attach_segment(bank->segment, size);
    if (attached == NULL ||
        atomic_compare_exchange_strong(&channel->bank_bytes[index], &bytes, attached))
        return attached;
    shmdt(attached);
    return bytes;
}

void pw_channel_attach_banks(pw_channel *channel, pw_ring_kind kind, uint32_t most_slots)
{
    int saved_errno = errno;
    for (size_t i = 0; i < PW_CHANNEL_BANKS; i++)
        if (bank_shapes[i].kind == kind && bank_shapes[i].slot_count <= most_slots)
            bank_bytes(channel, i);
    errno = saved_errno;
}

uint64_t pw_channel_attached_bytes(const pw_channel *channel)
{
    uint64_t size = 0;
    for (size_t i = 0; i < PW_CHANNEL_BANKS; i++)
        if (channel->bank_bytes[i] != NULL)
            size += channel->shared->banks[i].ring_bytes * channel->shared->banks[i].slot_count;
    return size;
}

void pw_channel_unmap_banks(pw_channel *channel, pw_ring_kind kind)
{
    for (size_t i = 0; i < PW_CHANNEL_BANKS; i++) {
        const pw_bank *bank = &channel->shared->banks[i];
        if (bank_shapes[i].kind != kind)
            continue;
        /* Pairs with the load in bank_bytes(). Filters forbid shmdt() more often than munmap(). */
        uint8_t *bytes = atomic_exchange(&channel->bank_bytes[i], NULL);
        if (bytes != NULL)
            munmap(bytes, bank->ring_bytes * bank->slot_count);
    }
}

void pw_channel_unmap_unused(pw_channel *channel)
{
    size_t kept = PW_CHANNEL_BANKS;
    while (kept > 1 && !channel->has_attached[kept - 1])
        kept--;
    const pw_bank *last = &channel->shared->banks[kept - 1];
    uintptr_t start = (uintptr_t)&channel->shared->slots[last->first_slot + last->slot_count];
    start = (start + PW_PAGE_BYTES - 1) / PW_PAGE_BYTES * PW_PAGE_BYTES;
    munmap((void *)pw_memory_at(start), (uintptr_t)(channel->shared + 1) - start);
}

void pw_channel_seal(pw_channel *channel)
{
    channel->is_sealed = true; /* a flag that guards no data */
}

bool pw_channel_is_mapped_at(const pw_channel *channel, const void *address)
{
    for (size_t i = 0; i < PW_CHANNEL_BANKS; i++)
        if (channel->bank_bytes[i] == address)
            return true;
    return channel->shared == address;
}

static void note_slots_used(pw_bank *bank, uint32_t count)
{
    /* Pairs with the reader's load before it looks at the slots. */
    uint32_t seen = atomic_load(&bank->slots_used);
    while (seen < count && !atomic_compare_exchange_weak(&bank->slots_used, &seen, count)) {
    }
}

static bool claim_in_bank(pw_channel *channel, size_t index, pw_ring_owner owner,
                          pw_ring_view *writer)
{
    pw_bank *bank = &channel->shared->banks[index];
    if (channel->is_sealed && !channel->has_attached[index])
        return false;
    /* A growing crowd of threads has left no slot free behind it. */
    uint32_t used = bank->slots_used;
    for (uint32_t i = bank->slots_taken >= used ? used : 0; i < bank->slot_count; i++) {
        pw_slot *slot = &channel->shared->slots[bank->first_slot + i];
        uint32_t expected = PW_SLOT_FREE;
        /* Both pair with the store in pw_channel_free_slot(). */
        if (atomic_load(&slot->state) != PW_SLOT_FREE)
            continue;
        uint8_t *bytes = bank_bytes(channel, index);
        if (bytes == NULL)
            return false;
        if (atomic_compare_exchange_strong(&slot->state, &expected, PW_SLOT_CLAIMED)) {
            slot->owner = owner;
            *writer = (pw_ring_view){.ring = &slot->ring,
                                     .bytes = bytes + i * bank->ring_bytes,
                                     .capacity = bank->ring_bytes};
            bank->slots_taken++;
            note_slots_used(bank, i + 1);
            /* Pairs with the reader's load of the state. */
            atomic_store(&slot->state, PW_SLOT_OPEN);
            return true;
        }
    }
    return false;
}

bool pw_channel_claim(pw_channel *channel, pw_ring_kind kind, pw_ring_owner owner,
                      pw_ring_view *writer)
{
    for (size_t i = 0; i < PW_CHANNEL_BANKS; i++)
        if (bank_shapes[i].kind == kind && claim_in_bank(channel, i, owner, writer))
            return true;
    /* Where perf events work, a thread with no ring for samples is sampled from outside. */
    if (kind == PW_RING_EVENTS || channel->shared->settings.sampler == PW_SAMPLER_TIMER)
        channel->shared->refused_claims++; /* a statistic: it orders nothing */
    return false;
}

static pw_slot *slot_of(const pw_ring_view *writer)
{
    return (void *)((uint8_t *)writer->ring - offsetof(pw_slot, ring));
}

void pw_channel_mark_sampling(const pw_ring_view *writer, bool is_sampling, uint64_t time_ns)
{
    if (writer->ring == NULL)
        return;
    /* These pair with the loads by which the recorder notes its claims. */
    pw_slot *slot = slot_of(writer);
    if (is_sampling && atomic_load(&slot->sampled_from_ns) == 0)
        atomic_store(&slot->sampled_from_ns, time_ns);
    atomic_store(&slot->sampled_until_ns, is_sampling ? 0 : time_ns);
}

void pw_channel_set_on_call(pw_channel_shared *shared, int32_t tid, bool is_on_call)
{
    _Atomic uint8_t *byte = &shared->threads_on_call[(uint32_t)tid % PW_THREAD_IDS / 8];
    uint8_t bit = (uint8_t)(1U << (uint32_t)tid % 8);
    /* Both pair with the load below. */
    if (is_on_call)
        atomic_fetch_or(byte, bit);
    else
        atomic_fetch_and(byte, (uint8_t)~bit);
}

bool pw_channel_is_on_call(const pw_channel_shared *shared, int32_t tid)
{
    uint8_t byte = atomic_load(&shared->threads_on_call[(uint32_t)tid % PW_THREAD_IDS / 8]);
    return (byte >> (uint32_t)tid % 8 & 1) != 0;
}

void pw_channel_close_ring(pw_ring_view *writer)
{
    /* Pairs with the reader's load of the state, after which it sees every record. */
    if (writer->ring != NULL)
        atomic_store(&slot_of(writer)->state, PW_SLOT_CLOSED);
    *writer = (pw_ring_view){0};
}

void pw_channel_free_slot(pw_channel_shared *shared, pw_slot *slot)
{
    for (pw_bank *bank = shared->banks; bank < shared->banks + PW_CHANNEL_BANKS; bank++)
        if ((uint32_t)(slot - shared->slots) - bank->first_slot < bank->slot_count)
            bank->slots_taken--;
    /* The last store publishes the others to claim_in_bank(). */
    atomic_store(&slot->sampled_from_ns, 0);
    atomic_store(&slot->sampled_until_ns, 0);
    atomic_store(&slot->ring.head, 0);
    atomic_store(&slot->ring.tail, 0);
    atomic_store(&slot->ring.draft_end, 0);
    atomic_store(&slot->ring.dropped, 0);
    slot->ring.last.header.size = 0;
    atomic_store(&slot->state, PW_SLOT_FREE);
}
