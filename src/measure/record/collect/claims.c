/* Indexes the times that the agent writes beside each ring. */
#include "measure/record/collect/claims.h"

#include "measure/record/procfs.h"

static void add(pw_claims *claims, pw_claim claim)
{
    claim.previous = pw_map_get(&claims->last_by_thread, claim.thread, 0);
    pw_array_push(&claims->all, claim);
    pw_map_put(&claims->last_by_thread, claim.thread, claims->all.count);
}

void pw_claims_begin_round(pw_claims *claims)
{
    size_t count = claims->all.count;
    claims->all.count = 0;
    pw_map_clear(&claims->last_by_thread);
    for (size_t i = 0; i < count; i++) {
        pw_claim claim = claims->all.items[i];
        if (claim.ring_has_ended)
            add(claims, (pw_claim){claim.thread, claim.from_ns, claim.until_ns});
    }
}

void pw_claims_add(pw_claims *claims, const pw_slot *slot, bool ring_has_ended)
{
    /* These pair with the stores in pw_channel_mark_sampling(). */
    uint64_t from_ns = atomic_load(&slot->sampled_from_ns);
    uint64_t until_ns = atomic_load(&slot->sampled_until_ns);
    bool is_inner = slot->owner.in_other_namespace != 0;
    if (from_ns == 0)
        return;
    claims->span_namespaces |= is_inner;
    add(claims, (pw_claim){pw_map_pair(is_inner, (uint32_t)slot->owner.tid), from_ns,
                           until_ns != 0 ? until_ns : UINT64_MAX, ring_has_ended});
}

static int inner_id(pw_claims *claims, int tid)
{
    if (!claims->span_namespaces)
        return 0;
    bool is_new;
    uint64_t *inner = pw_map_slot(&claims->inner_ids, (uint64_t)tid, &is_new);
    if (is_new)
        *inner = (uint64_t)pw_inner_thread_id(tid);
    return (int)*inner;
}

bool pw_claims_cover(pw_claims *claims, int tid, uint64_t program_start_ns, uint64_t time_ns)
{
    int inner = inner_id(claims, tid);
    uint64_t thread = inner > 0 ? pw_map_pair(true, (uint32_t)inner) : (uint64_t)tid;
    size_t next = pw_map_get(&claims->last_by_thread, thread, 0);
    /* A thread that ended before its namespace was known may be any of the inner ones. */
    if (inner < 0 && next == 0)
        return true;
    for (; next != 0; next = claims->all.items[next - 1].previous) {
        const pw_claim *claim = &claims->all.items[next - 1];
        if (claim->from_ns >= program_start_ns && time_ns >= claim->from_ns &&
            time_ns < claim->until_ns)
            return true;
    }
    return false;
}

bool pw_claims_know(const pw_claims *claims, int tid)
{
    return claims->span_namespaces || pw_map_find(&claims->last_by_thread, (uint64_t)tid) != NULL;
}

void pw_claims_free(pw_claims *claims)
{
    pw_array_free(&claims->all);
    pw_map_free(&claims->last_by_thread);
    pw_map_free(&claims->inner_ids);
}
