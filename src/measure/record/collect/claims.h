/* Which threads the agent samples, and when. The outside sampler leaves those times alone, so that
 * nothing is counted twice. */
#pragma once

#include "base/containers/array.h"
#include "base/containers/map.h"
#include "inject/channel/channel.h"

typedef struct pw_claim {
    uint64_t thread; /* its id, and whether that is of another PID namespace */
    uint64_t from_ns;
    uint64_t until_ns;
    bool ring_has_ended;
    size_t previous; /* the index plus 1 of another claim on the thread, or 0 */
} pw_claim;

/* A zeroed set is empty. */
typedef struct pw_claims {
    PW_ARRAY(pw_claim) all;
    pw_map last_by_thread; /* an index plus 1 */
    pw_map inner_ids;      /* remembers pw_inner_thread_id() */
    bool span_namespaces;
} pw_claims;

/* Forgets the claims, which each round adds anew. Those of rings that have just ended stay for one
 * more round, since the kernel's buffers may still hold samples from their time. */
void pw_claims_begin_round(pw_claims *claims);
void pw_claims_add(pw_claims *claims, const pw_slot *slot, bool ring_has_ended);

/* Whether the agent samples the thread at that time. A claim from before `program_start_ns` was
 * made in an earlier program, and does not count. */
bool pw_claims_cover(pw_claims *claims, int tid, uint64_t program_start_ns, uint64_t time_ns);

/* False only if the agent has never sampled the thread. */
bool pw_claims_know(const pw_claims *claims, int tid);

void pw_claims_free(pw_claims *claims);
