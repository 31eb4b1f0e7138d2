/* The monotonic clock, at the cost of reading the cycle counter. Each thread reads the real clock
 * about once a millisecond, and goes by the counter in between. */
#include "inject/agent/mpi/tracer.h"

enum {
    TICKS_A_READING = 1 << 22,
    /* A longer one met cold caches or an interrupt. Times that went by it could be wrong by more
     * than a message takes between two ranks of one host. */
    LONGEST_READING_TICKS = 384,
};

typedef struct reading {
    uint64_t ticks;
    uint64_t ns;
} reading;

static PW_MPI_THREAD_LOCAL struct {
    reading first;
    reading last;
    double ns_a_tick; /* 0 until it is known */
    uint64_t latest_ns;
} counter;

static __attribute__((noinline)) uint64_t read_clock(uint64_t ticks)
{
    reading now = {ticks, pw_mpi_agent->clock_ns(CLOCK_MONOTONIC)};
    if (!pw_mpi_agent->ticks_are_cycles ||
        pw_agent_ticks(pw_mpi_agent) - ticks > LONGEST_READING_TICKS)
        return now.ns;
    if (counter.first.ticks == 0)
        counter.first = now;
    if (ticks - counter.first.ticks >= TICKS_A_READING)
        counter.ns_a_tick =
            (double)(now.ns - counter.first.ns) / (double)(ticks - counter.first.ticks);
    counter.last = now;
    return now.ns;
}

uint64_t pw_mpi_now_ns(void)
{
    uint64_t ticks = pw_mpi_agent->ticks_are_cycles ? pw_agent_ticks(pw_mpi_agent) : 0;
    uint64_t since = ticks - counter.last.ticks;
    uint64_t now_ns = since < TICKS_A_READING && counter.ns_a_tick > 0
                          ? counter.last.ns + (uint32_t)((uint32_t)since * counter.ns_a_tick)
                          : read_clock(ticks);
    return counter.latest_ns = PW_MAX(now_ns, counter.latest_ns);
}
