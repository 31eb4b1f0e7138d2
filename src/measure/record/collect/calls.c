/* Opens an event on the thread that is to be signalled. */
#include "measure/record/collect/calls.h"

#include <unistd.h>

#include "base/memory.h"
#include "inject/channel/status.h"
#include "measure/record/capabilities.h"

enum {
    CALL_DELAY_NS = 50 * 1000
};

/* The thread may have installed a filter, or blocked the signal, where the agent did not see it. */
static bool can_take_signal(int tid)
{
    char *path = pw_format("/proc/%d/status", tid);
    pw_own_status status = pw_read_status(path);
    free(path);
    return status.filters == pw_read_own_status().filters && !status.is_traced &&
           !status.blocks_sample_signal;
}

static int open_call(int tid)
{
    pw_sampled_event clock = pw_clock_event(CALL_DELAY_NS);
    struct perf_event_attr attributes = pw_event_attributes(&clock, false);
    attributes.disabled = 1;
    int event = pw_perf_open(attributes, tid, -1, -1);
    if (event < 0 || pw_signal_on_overflow(event, tid, 1))
        return event;
    close(event);
    return -1;
}

bool pw_is_called(const pw_calls *calls, int tid)
{
    return pw_map_find(&calls->events, (uint64_t)tid) != NULL;
}

void pw_call_agent(pw_calls *calls, int tid)
{
    if (pw_is_called(calls, tid) || !pw_channel_is_on_call(calls->channel, tid) ||
        !can_take_signal(tid))
        return;
    int event = open_call(tid);
    if (event >= 0)
        pw_map_put(&calls->events, (uint64_t)tid, (uint64_t)event);
}

void pw_call_if_restless(pw_calls *calls, const pw_process_tree *tree, int64_t now_ns)
{
    int64_t elapsed_ns = now_ns - calls->turns_counted_ns;
    uint64_t most = (uint64_t)(elapsed_ns / (INT64_C(1000000000) / PW_MOST_SLEEPS_A_SECOND));
    pw_map turns = {0};
    PW_EACH (member, &tree->members) {
        PW_EACH (tid, &member->threads) {
            if (!pw_channel_is_on_call(calls->channel, *tid))
                continue;
            uint64_t count = pw_read_schedule_totals(member->pid, *tid).turns;
            pw_map_put(&turns, (uint64_t)*tid, count);
            if (count > pw_map_get(&calls->turns, (uint64_t)*tid, 0) + most)
                pw_call_agent(calls, *tid);
        }
    }
    pw_map_free(&calls->turns);
    calls->turns = turns;
    calls->turns_counted_ns = now_ns;
}

void pw_calls_withdraw(pw_calls *calls)
{
    pw_map_entry entry;
    for (size_t at = 0; pw_map_next(&calls->events, &at, &entry);)
        close((int)entry.value);
    pw_map_free(&calls->events);
}
