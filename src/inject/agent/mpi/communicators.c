/* Gives communicators, messages and collectives ids on which the ranks agree without talking. All
 * members make communicators and call collectives in the same order, and messages with the same
 * communicator, ends and tag never overtake one another. */
#include "base/containers/hash.h"
#include "base/containers/map.h"
#include "inject/agent/mpi/tracer.h"

/* Some programs use a new tag for each message. Those need no count. */
enum {
    MOST_COUNTED_CHANNELS = 1 << 16
};

static pw_map by_handle;
static pw_map counts_by_members;
static pw_map counts_by_channel;

static uint64_t mix(uint64_t id, uint64_t part)
{
    return pw_hash_integer(pw_hash_integer(id) ^ part);
}

pw_mpi_communicator *pw_mpi_add_communicator(pw_word handle)
{
    pw_mpi_forget_communicator(handle);
    pw_mpi_communicator *added = PW_NEW(pw_mpi_communicator, 1);
    added->references = 1;
    added->is_inter = pw_mpi_is_intercommunicator(handle);
    uint64_t members = 0;
    for (int remote = 0; remote <= added->is_inter; remote++) {
        free(added->peers);
        added->peers = pw_mpi_members_of(handle, remote, &added->size);
        members += pw_hash_bytes(added->peers, (size_t)added->size * sizeof(int));
    }
    added->id = mix(members, (*pw_map_slot(&counts_by_members, members, NULL))++);
    pw_map_put(&by_handle, handle, (uintptr_t)added);
    return added;
}

pw_mpi_communicator *pw_mpi_communicator_of(pw_word handle)
{
    const uint64_t *found = pw_map_find(&by_handle, handle);
    return found != NULL ? pw_mpi_pointer(*found) : pw_mpi_add_communicator(handle);
}

void pw_mpi_release_communicator(pw_mpi_communicator *communicator)
{
    if (communicator != NULL && --communicator->references == 0) {
        free(communicator->peers);
        free(communicator);
    }
}

void pw_mpi_forget_communicator(pw_word handle)
{
    pw_mpi_release_communicator(pw_mpi_pointer(pw_map_get(&by_handle, handle, 0)));
    pw_map_remove(&by_handle, handle);
}

int pw_mpi_peer_of(const pw_mpi_communicator *communicator, int rank)
{
    bool is_member = rank >= 0 && rank < communicator->size;
    return is_member ? PW_MAX(communicator->peers[rank], PW_MPI_NO_PEER) : PW_MPI_NO_PEER;
}

uint64_t pw_mpi_message_id(uint64_t communicator_id, const pw_mpi_step *step, int advance)
{
    bool sends = step->kind == PW_MPI_STEP_SEND;
    uint64_t ends = sends ? pw_map_pair((uint32_t)pw_mpi.rank, (uint32_t)step->peer)
                          : pw_map_pair((uint32_t)step->peer, (uint32_t)pw_mpi.rank);
    uint64_t channel = mix(communicator_id + (uint32_t)step->tag, ends);
    /* A rank that sends to itself counts both ends. */
    uint64_t *count = counts_by_channel.count < MOST_COUNTED_CHANNELS
                          ? pw_map_slot(&counts_by_channel, channel + sends, NULL)
                          : pw_map_find(&counts_by_channel, channel + sends);
    /* Some programs count their messages in the tag. */
    if (advance > 0)
        pw_mpi_reach_number((count != NULL ? *count : 0) + (uint32_t)step->tag);
    if (count == NULL)
        return channel;
    *count += (uint64_t)advance;
    return channel + *count - (uint64_t)advance;
}

uint64_t pw_mpi_next_collective_id(pw_mpi_communicator *communicator)
{
    pw_mpi_reach_number(communicator->collective_count);
    return communicator->id + communicator->collective_count++;
}
