/* The MPI tracer: what its parts share. It sends no message of its own, so any subset of a job's
 * ranks can be traced. docs/internals/mpi.md explains the method. */
#pragma once

#include "base/containers/array.h"
#include "inject/agent/mpi/records.h"

#define PW_MPI_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

enum {
    PW_MPI_MOST_ARGUMENTS = 12,
    PW_MPI_UNDEFINED = -32766,
};

/* Every argument of a traced function is an integer or a pointer, and so is passed as one word. A
 * handle is an int in MPICH and a pointer in Open MPI; above an int, the word holds rubbish. */
typedef uintptr_t pw_word;
typedef int pw_mpi_function(pw_word, pw_word, pw_word, pw_word, pw_word, pw_word, pw_word, pw_word,
                            pw_word, pw_word, pw_word, pw_word);

typedef struct pw_mpi_invocation {
    pw_word arguments[1 + PW_MPI_MOST_ARGUMENTS]; /* by position; the first is 0 */
    pw_mpi_call call;
    bool has_large_counts;
    const void *given_handles; /* a copy of the handles that the call may overwrite */
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t bytes;
} pw_mpi_invocation;

static inline void *pw_mpi_pointer(pw_word word)
{
    return (void *)word; /* NOLINT(performance-no-int-to-ptr) */
}

extern const pw_mpi_signature pw_mpi_signatures[PW_MPI_CALL_COUNT];
extern const pw_agent_api *pw_mpi_agent;

/* ---- clock.c */

uint64_t pw_mpi_now_ns(void);

/* ---- library.c: the program's MPI library */

typedef struct pw_mpi_library {
    bool is_open_mpi; /* or else it has MPICH's interface */
    size_t handle_size;
    size_t status_size;
    pw_word world;
    pw_word no_communicator;
    pw_word status_ignore;
    pw_word in_place;
    int rank;
    bool has_threads; /* that may call at the same time */
} pw_mpi_library;

typedef struct pw_mpi_status {
    int source; /* negative if nothing was received */
    int tag;
    uint64_t bytes;
    bool is_cancelled;
} pw_mpi_status;

extern pw_mpi_library pw_mpi;

/* The definition that the program would have reached without this library, or NULL. */
void *pw_mpi_find_symbol(const char *name);
/* Fills pw_mpi, after MPI_Init. False for an MPI of another kind. */
bool pw_mpi_recognise_library(void);

static inline pw_word pw_mpi_handle(pw_word argument)
{
    return pw_mpi.is_open_mpi ? argument : (uint32_t)argument;
}

static inline pw_word pw_mpi_handle_at(const void *handles, size_t index)
{
    return pw_mpi.is_open_mpi ? ((const pw_word *)handles)[index]
                              : ((const uint32_t *)handles)[index];
}

pw_mpi_status pw_mpi_status_at(const void *statuses, size_t index);

/* Give these only handles that a call has just accepted: a bad one would end the program. */
uint64_t pw_mpi_bytes_of(int64_t count, pw_word type);
int pw_mpi_size_of(pw_word communicator);
bool pw_mpi_is_intercommunicator(pw_word communicator);
/* The world's ranks of the local or the remote group, for the caller to free. */
int *pw_mpi_members_of(pw_word communicator, bool remote, int *count);

/* ---- The rest is called by one thread at a time. */

/* ---- communicators.c */

typedef struct pw_mpi_communicator {
    uint64_t id;
    uint64_t collective_count;
    bool is_inter;
    int size;
    int *peers;
    unsigned references;
} pw_mpi_communicator;

pw_mpi_communicator *pw_mpi_add_communicator(pw_word handle);
/* Adds it if it is new. */
pw_mpi_communicator *pw_mpi_communicator_of(pw_word handle);
void pw_mpi_forget_communicator(pw_word handle);
void pw_mpi_release_communicator(pw_mpi_communicator *communicator);

/* PW_MPI_NO_PEER for a wildcard, MPI_PROC_NULL or a process of another job. */
int pw_mpi_peer_of(const pw_mpi_communicator *communicator, int rank);
/* The id of the next message between this rank and the step's peer with its tag. The count of such
 * messages then moves on by `advance`. */
uint64_t pw_mpi_message_id(uint64_t communicator_id, const pw_mpi_step *step, int advance);
uint64_t pw_mpi_next_collective_id(pw_mpi_communicator *communicator);

/* ---- receives.c, which takes probes too */

typedef PW_ARRAY(pw_mpi_step) pw_mpi_steps;

/* Gives the step its id, or else a ticket. With a ticket, one of the next two must follow. */
void pw_mpi_post_receive(uint64_t communicator_id, pw_mpi_step *step, bool is_wildcard);
/* For the last of the steps, which by now has its message's source and tag. */
void pw_mpi_end_receive(uint64_t communicator_id, pw_mpi_steps *steps);
void pw_mpi_withdraw_receive(const pw_mpi_step *step);
/* After each call: replaces the tickets that it can, in the call's steps or by sending a record. */
void pw_mpi_settle_receives(pw_mpi_steps *steps);

/* ---- steps.c */

/* Adds what a successful call did, and sets its `bytes`. False for a poll that found nothing. */
bool pw_mpi_find_steps(pw_mpi_invocation *call, pw_mpi_steps *steps);

/* ---- output.c */

void pw_mpi_start_output(void);
/* Says how far a series of messages or collectives has come, by a number that its parties share. */
void pw_mpi_reach_number(uint64_t number);
void pw_mpi_report_call(const pw_mpi_invocation *call, const pw_mpi_steps *steps, bool is_vain_poll,
                        uint64_t stack_id);
void pw_mpi_send_totals(void);
