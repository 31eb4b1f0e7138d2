/* Rings and their slots, alone and between real threads and processes. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "inject/channel/channel.h"
#include "support/test.h"

enum {
    SMALL_RING_BYTES = 16384,
    RECORD_TYPE = 7,
    RECORDS = 10000,
    WRITERS = 3,
};

static uint32_t size_of_record(uint64_t number)
{
    return (uint32_t)(sizeof number + number * 7919 % 300);
}

static bool write_record(pw_ring_view *writer, uint64_t number)
{
    uint32_t size = size_of_record(number);
    uint8_t *payload = pw_ring_reserve(writer, (pw_record_header){size + 40, RECORD_TYPE, 0});
    if (!payload)
        return false;
    memset(payload, (int)(number % 256), size);
    memcpy(payload, &number, sizeof number);
    pw_ring_shrink(writer, payload, size);
    pw_ring_commit(writer);
    return true;
}

/* Checks that the records go on from `*next`. */
static void read_records(pw_ring_view *reader, uint64_t *next)
{
    _Alignas(8) uint8_t bytes[SMALL_RING_BYTES];
    uint64_t head = pw_ring_head(reader);
    size_t size = head - reader->position;
    size_t offset = 0;
    pw_ring_take(reader, head, bytes);
    for (const pw_record_header *header; (header = pw_record_next(bytes, size, &offset)); ++*next) {
        const uint8_t *payload = (const uint8_t *)(header + 1);
        require(header->type == RECORD_TYPE && header->size == size_of_record(*next));
        require(*(const uint64_t *)payload == *next);
        require(header->size == sizeof *next || payload[header->size - 1] == *next % 256);
    }
    assert_int_equal(offset, size);
}

TEST(a_full_ring_refuses_and_recovers)
{
    static pw_ring ring;
    static _Alignas(8) uint8_t bytes[SMALL_RING_BYTES];
    pw_ring_view writer = {&ring, bytes, sizeof bytes};
    pw_ring_view reader = writer;
    uint64_t written = 0;
    uint64_t read = 0;
    for (int round = 0; round < 200; round++) {
        while (write_record(&writer, written))
            written++;
        assert_true(writer.position - reader.position > SMALL_RING_BYTES - 800);
        read_records(&reader, &read);
        assert_int_equal(read, written);
    }
    assert_null(pw_ring_reserve(&writer, (pw_record_header){SMALL_RING_BYTES, RECORD_TYPE, 0}));
}

TEST(damage_stops_the_reader)
{
    static pw_ring ring;
    pw_ring_view reader = {&ring, NULL, SMALL_RING_BYTES};
    ring.head = SMALL_RING_BYTES + 8;
    assert_int_equal(pw_ring_head(&reader), 0);
    _Alignas(8) pw_record_header too_long[2] = {{UINT32_MAX, RECORD_TYPE, 0}};
    size_t offset = 0;
    assert_null(pw_record_next((const uint8_t *)too_long, sizeof too_long, &offset));
    assert_int_equal(offset, 0);
}

static void *write_all(void *channel)
{
    pw_ring_view writer;
    if (!pw_channel_claim(channel, PW_RING_EVENTS, (pw_ring_owner){.pid = getpid()}, &writer))
        abort();
    for (uint64_t number = 0; number < RECORDS; number++) {
        for (int tries = 0; !write_record(&writer, number); tries++)
            if (tries > 100)
                usleep(10);
    }
    pw_channel_close_ring(&writer);
    return NULL;
}

/* Reads one slot until its writer has closed it. Writers wait meanwhile, so none is used twice. */
static void read_all(pw_channel *channel, uint32_t index)
{
    const size_t bank_index = 1;
    const pw_bank *bank = &channel->shared->banks[bank_index];
    pw_slot *slot = &channel->shared->slots[bank->first_slot + index];
    pw_ring_view reader = {&slot->ring, channel->bank_bytes[bank_index] + index * bank->ring_bytes,
                           bank->ring_bytes};
    uint64_t next = 0;
    for (bool closed = false; !closed;) {
        closed = atomic_load(&slot->state) == PW_SLOT_CLOSED;
        read_records(&reader, &next);
        sched_yield();
    }
    assert_int_equal(next, RECORDS);
}

TEST(threads_lose_and_reorder_nothing)
{
    pw_channel channel;
    char address[PW_CHANNEL_ADDRESS_BYTES];
    require(pw_channel_create(&channel, SMALL_RING_BYTES, address));
    pthread_t writers[WRITERS];
    for (size_t i = 0; i < WRITERS; i++)
        require(pthread_create(&writers[i], NULL, write_all, &channel) == 0);
    for (uint32_t i = 0; i < WRITERS; i++)
        read_all(&channel, i);
    for (size_t i = 0; i < WRITERS; i++)
        pthread_join(writers[i], NULL);
    pw_channel_detach(&channel);
}

TEST(another_process_attaches_by_the_address)
{
    pw_channel channel;
    pw_channel other;
    char address[PW_CHANNEL_ADDRESS_BYTES];
    require(pw_channel_create(&channel, SMALL_RING_BYTES, address));
    pid_t child = fork();
    if (child == 0) {
        pw_channel_detach(&channel);
        if (pw_channel_attach(&other, address))
            write_all(&other);
        _exit(0);
    }
    read_all(&channel, 0);
    assert_int_equal(waitpid(child, NULL, 0), child);

    channel.shared->version++;
    assert_false(pw_channel_attach(&other, address));
    channel.shared->version--;
    channel.shared->token++;
    assert_false(pw_channel_attach(&other, address));
    pw_channel_detach(&channel);
}

TEST(slots_run_out_and_are_used_again)
{
    pw_channel channel;
    char address[PW_CHANNEL_ADDRESS_BYTES];
    require(pw_channel_create(&channel, SMALL_RING_BYTES, address));
    pw_ring_view writer;
    size_t claimed = 0;
    while (pw_channel_claim(&channel, PW_RING_EVENTS, (pw_ring_owner){0}, &writer))
        claimed++;
    assert_true(claimed > 500);
    assert_int_equal(channel.shared->refused_claims, 1);
    pw_slot *slot = &channel.shared->slots[channel.shared->banks[1].first_slot + 2];
    pw_channel_free_slot(channel.shared, slot);
    assert_true(pw_channel_claim(&channel, PW_RING_EVENTS, (pw_ring_owner){0}, &writer));
    assert_ptr_equal(writer.ring, &slot->ring);
    pw_channel_detach(&channel);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_ring_refuses_and_recovers),
        cmocka_unit_test(damage_stops_the_reader),
        cmocka_unit_test(threads_lose_and_reorder_nothing),
        cmocka_unit_test(another_process_attaches_by_the_address),
        cmocka_unit_test(slots_run_out_and_are_used_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
