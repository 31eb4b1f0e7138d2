/* MPI programs with known messages and planted causes of waiting. The argument picks one. */
#include <assert.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NAMED __attribute__((noipa)) static
#define WORLD MPI_COMM_WORLD

static int rank;
static int size;
static double numbers[1 << 17];

#define BURN(milliseconds)                                                                         \
    for (clock_t end = clock() + (milliseconds) * (CLOCKS_PER_SEC / 1000); clock() < end;)         \
        for (volatile int spin = 0; spin < 10000; spin++)

NAMED void read_input(void)
{
    usleep(10000);
}
NAMED void write_output(void)
{
    usleep(10000);
}
NAMED void load_table(void)
{
    usleep(10000);
}
NAMED void refine(void)
{
    BURN(5);
}
NAMED void common_work(void)
{
    usleep(25000);
}

NAMED void receive(int from)
{
    MPI_Recv(numbers, 1, MPI_DOUBLE, from, 7, WORLD, MPI_STATUS_IGNORE);
}
NAMED void send_large(void)
{
    MPI_Ssend(numbers, 1 << 17, MPI_DOUBLE, 1, 7, WORLD);
}
NAMED void reduce(void)
{
    MPI_Allreduce(MPI_IN_PLACE, numbers, 1, MPI_DOUBLE, MPI_SUM, WORLD);
}

NAMED void poll_for(void)
{
    MPI_Request request;
    MPI_Irecv(numbers, 1, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
    for (int done = 0; !done;)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

/* Each rank passes a message on to the next. */
static void chain(void)
{
    for (int i = 0; i < 24; i++) {
        for (int part = 0; rank == 0 && part < 3; part++)
            read_input();
        if (rank > 0)
            receive(rank - 1);
        if (rank + 1 < size)
            MPI_Send(numbers, 1, MPI_DOUBLE, rank + 1, 7, WORLD);
    }
}

static void kinds(void)
{
    for (int i = 0; i < 10; i++) {
        if (rank == 0) {
            send_large();
        } else {
            write_output();
            MPI_Recv(numbers, 1 << 17, MPI_DOUBLE, 0, 7, WORLD, MPI_STATUS_IGNORE);
        }
    }
    for (int i = 0; i < 10; i++) {
        if (rank == 0) {
            read_input();
            MPI_Send(numbers, 1, MPI_DOUBLE, 1, i, WORLD);
        } else {
            poll_for();
        }
    }
    /* While rank 0 waits, rank 1 is in common_work(), which is not what makes it late. */
    for (int i = 0; i < 10; i++) {
        if (rank == 1)
            load_table();
        common_work();
        reduce();
    }
}

static void uneven(void)
{
    for (int i = 0; i < 12; i++) {
        for (int part = 0; part < (rank == 1 ? 4 : 1); part++)
            refine();
        reduce();
    }
}

static void lopsided(void)
{
    for (int i = 0; i < 10; i++) {
        for (int part = 0; part < (rank == 1 ? 4 : 1); part++)
            common_work();
        reduce();
    }
}

static void few(void)
{
    for (int i = 0; i < 2; i++) {
        for (int part = 0; rank == 0 && part < 10; part++)
            read_input();
        reduce();
    }
}

/* Calls too many to keep, and then a wait. */
static void many(void)
{
    for (int i = 0; rank == 1 && i < 1000000; i++)
        MPI_Sendrecv(numbers, 1, MPI_DOUBLE, rank, 0, numbers + 1, 1, MPI_DOUBLE, rank, 0, WORLD,
                     MPI_STATUS_IGNORE);
    if (rank == 0) {
        /* After a barrier, rank 1 might lack a CPU until the message had come, and never wait. */
        MPI_Recv(numbers, 1, MPI_DOUBLE, 1, 7, WORLD, MPI_STATUS_IGNORE);
        for (int part = 0; part < 20; part++)
            read_input();
        MPI_Send(numbers, 1, MPI_DOUBLE, 1, 7, WORLD);
    } else {
        MPI_Send(numbers, 1, MPI_DOUBLE, 0, 7, WORLD);
        receive(0);
    }
}

/* One message, just after a round number of them, is larger than the rest. */
static void stream(void)
{
    for (int i = 0; i < 140000; i++)
        if (rank == 0)
            MPI_Send(numbers, i == (1 << 17) + 500 ? 2 : 1, MPI_DOUBLE, 1, 0, WORLD);
        else
            MPI_Recv(numbers, 2, MPI_DOUBLE, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

/* Between 2 ranks, each sends 12 messages with 312 bytes in all. */
static void forms(void)
{
    int in[4][16], out[16], other = 1 - rank, index, flag, count, indexes[4];
    for (int i = 0; i < 16; i++)
        out[i] = 100 * rank + i;
    MPI_Request requests[4];
    MPI_Status status;
    MPI_Comm reversed, copy;
    MPI_Comm_split(WORLD, 0, -rank, &reversed); /* in which the other has this one's number */
    MPI_Comm_dup(reversed, &copy);

    MPI_Irecv(in[0], 16, MPI_INT, other, 5, WORLD, &requests[0]);
    MPI_Cancel(&requests[0]);
    MPI_Wait(&requests[0], &status);
    MPI_Test_cancelled(&status, &flag);
    assert(flag);
    MPI_Barrier(WORLD);
    MPI_Sendrecv(out, 1, MPI_INT, other, 5, in[0], 16, MPI_INT, other, 5, WORLD, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    assert(status.MPI_SOURCE == other && count == 1);

    MPI_Irecv(in[0], 16, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, copy, &requests[0]);
    MPI_Irecv(in[1], 16, MPI_INT, rank, 1, reversed, &requests[1]);
    MPI_Isend(out, 2, MPI_INT, rank, 1, reversed, &requests[2]);
    MPI_Issend(out, 3, MPI_INT, rank, 1, copy, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    assert(in[0][2] == 100 * other + 2);
    MPI_Comm_free(&copy);

    for (int size = 4; size <= 6; size++) {
        MPI_Recv_init(in[0], 16, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, &requests[0]);
        MPI_Send_init(out, size, MPI_INT, other, 2, WORLD, &requests[1]);
        MPI_Startall(2, requests);
        for (int i = 0; i < 3; i++) /* the last finds them inactive */
            MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
        assert(index == MPI_UNDEFINED);
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
    }

    MPI_Send_init(out, 8, MPI_INT, other, 3, WORLD, &requests[0]);
    for (int i = 0; i < 3; i++) {
        MPI_Start(&requests[0]);
        MPI_Probe(other, 3, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(in[0], 16, MPI_INT, other, 3, WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&requests[0]);

    MPI_Message message;
    MPI_Isend(out, 10, MPI_INT, other, 4, WORLD, &requests[0]);
    MPI_Mprobe(MPI_ANY_SOURCE, 4, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in[0], 16, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Irecv(in[1], 16, MPI_INT, other, 6, WORLD, &requests[1]);
    MPI_Irecv(in[2], 16, MPI_INT, other, 6, WORLD, &requests[2]);
    MPI_Ibarrier(reversed, &requests[3]);
    MPI_Send(out, 11, MPI_INT, other, 6, WORLD);
    MPI_Send(out, 12, MPI_INT, other, 6, WORLD);
    for (count = 0; count != MPI_UNDEFINED;)
        MPI_Testsome(4, requests, &count, indexes, MPI_STATUSES_IGNORE);

    /* What a call ignores may be rubbish, and an error is the program's to handle. */
    MPI_Send(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Recv(in[0], 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Gather(rank ? out : MPI_IN_PLACE, 1, rank ? MPI_INT : MPI_DATATYPE_NULL, in[0], 1,
               rank ? MPI_DATATYPE_NULL : MPI_INT, 0, WORLD);
    int counts[] = {2, 2}, places[] = {0, 2};
    MPI_Alltoallv(out, counts, places, MPI_INT, in[0], counts, places, MPI_INT, WORLD);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    assert(MPI_Send(out, 1, MPI_DATATYPE_NULL, other, 0, WORLD) != MPI_SUCCESS);
    printf("rank %d is well\n", rank);
}

/* Rank 1 ends its receives in other orders than it posted them. Each message has its own size. */
static void wildcards(void)
{
    int data[4][16] = {{0}};
    MPI_Request requests[3];
    for (int round = 0; round < 3; round++) {
        for (int i = 0; rank == 0 && i < 4; i++)
            MPI_Send(data[0], 1 + 4 * round + i, MPI_INT, 1, 3, WORLD);
        if (rank == 0)
            continue;
        MPI_Request unused;
        MPI_Irecv(data[3], 16, MPI_INT, MPI_ANY_SOURCE, 9, WORLD, &unused);
        MPI_Irecv(data[0], 16, MPI_INT, MPI_ANY_SOURCE, 3, WORLD, &requests[2]);
        MPI_Irecv(data[1], 16, MPI_INT, 0, 3, WORLD, &requests[1]);
        MPI_Irecv(data[2], 16, MPI_INT, 0, MPI_ANY_TAG, WORLD, &requests[0]);
        MPI_Cancel(&unused);
        MPI_Wait(&unused, MPI_STATUS_IGNORE);
        if (round == 0)
            MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
        MPI_Recv(data[3], 16, MPI_INT, round == 1 ? MPI_ANY_SOURCE : 0, 3, WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < 3; i++)
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"chain", chain}, {"kinds", kinds}, {"uneven", uneven},    {"few", few},
                 {"many", many},   {"forms", forms}, {"lopsided", lopsided}, {"wildcards", wildcards},
                 {"stream", stream}};
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (strcmp(cases[i].name, arguments[1]) == 0)
            cases[i].run();
    MPI_Finalize();
}
