/* Calls on the agent to sample a thread that is better not sampled from outside. The call is a perf
 * event that signals once, while the thread runs its own code, so it interrupts no sleep. */
#pragma once

#include "base/containers/map.h"
#include "inject/channel/channel.h"
#include "measure/record/collect/process_tree.h"

/* Zeroed but for `channel`, it is ready. */
typedef struct pw_calls {
    pw_channel_shared *channel; /* NULL where there is no agent */
    pw_map events;              /* by thread, a descriptor */
    pw_map turns; /* how often each thread that is on call had been given a CPU, at this time: */
    int64_t turns_counted_ns;
} pw_calls;

/* Does nothing unless the thread is on call, and a signal is sure to do it no harm. */
void pw_call_agent(pw_calls *calls, int tid);

bool pw_is_called(const pw_calls *calls, int tid);

/* Withdraws all calls. A thread that has gone to sleep may no longer be on call when it wakes. */
void pw_calls_withdraw(pw_calls *calls);

/* Calls on the threads that sleep too often for a perf event. Where the kernel may be sampled, they
 * have no ticks by which the agent would notice that itself. */
void pw_call_if_restless(pw_calls *calls, const pw_process_tree *tree, int64_t now_ns);
