/* Adds up the slices of many tracks at once. A pool stands in for its chunks where most of their
 * events match; what then does not match is taken away again. */
#include "store/pool.h"
#include "store/read/state.h"

typedef struct pool_query {
    pw_run *run;
    const bool *tracks;
    const pw_event_filter *filter;
    void (*visit)(const pw_slice_total *totals, size_t count, void *data);
    void *data;
    int64_t *savings; /* by pool: the events that using it saves reading */
    bool needs_self;
    pw_totals scratch;
    pw_chunk_events events;
    pw_slice_totals totals;
} pool_query;

/* Reading one of a pool's totals takes about as long as reading an event. */
enum {
    BYTES_OF_A_TOTAL = 8
};

static void load_pools(pw_run *run)
{
    if (run->pools_are_loaded)
        return;
    run->pools_are_loaded = true;
    sqlite3_stmt *query = NULL;
    sqlite3_prepare_v2(run->connection,
                       "SELECT start_ns, length(totals) FROM pools ORDER BY start_ns", -1, &query,
                       NULL);
    int status;
    while ((status = sqlite3_step(query)) == SQLITE_ROW)
        pw_array_push(&run->pools,
                      (pw_pool){sqlite3_column_int64(query, 0), sqlite3_column_int64(query, 1)});
    /* Pools only save time, so a run does without those that it cannot list. */
    if (status != SQLITE_DONE)
        run->pools.count = 0;
    sqlite3_finalize(query);
}

size_t pw_pool_of_chunk(const pw_run *run, const pw_node *chunk)
{
    size_t low = 0;
    for (size_t high = run->pools.count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(run->pools.items[middle].start_ns <= chunk->start_ns ? &low : &high) = middle;
    }
    return low;
}

bool pw_lane_has_pools(const pw_run *run, const pw_lane *lane)
{
    const pw_pyramid *pyramid = lane->pyramid;
    return run->pools.count &&
           pw_lane_is_pooled(lane->kind, pyramid->levels[pyramid->level_count - 1].items);
}

static bool read_pool(pw_run *run, size_t pool, bool keys_only, pw_slice_totals *totals)
{
    return pw_decode_pool(pw_fetch_blob(run, PW_BLOB_POOL, run->pools.items[pool].start_ns),
                          run->info.context_count, keys_only, totals);
}

static pw_match match_of(const pw_slice_total *total, const pw_event_filter *filter)
{
    return pw_total_match(&(pw_total){total->context, total->nested, total->duration_class},
                          filter);
}

/* Calls `work` on each lane of slices that is chosen, or that may be in a pool. */
static bool each_lane(pool_query *query, bool (*work)(pool_query *, pw_lane *, bool chosen))
{
    pw_run *run = query->run;
    for (pw_id track = 1; track <= run->info.track_count; track++) {
        bool chosen = query->tracks[track];
        for (uint32_t number = 0; number < pw_run_track(run, track)->lane_count; number++) {
            pw_lane *lane = chosen || run->pools.count ? pw_run_lane(run, track, number) : NULL;
            if (lane && lane->kind == PW_LANE_OF_SLICES &&
                !(pw_lane_load(run, lane) && work(query, lane, chosen)))
                return false;
        }
    }
    return true;
}

static bool weigh_lane(pool_query *query, pw_lane *lane, bool chosen)
{
    if (!pw_lane_has_pools(query->run, lane))
        return true;
    PW_EACH (chunk, &lane->pyramid->levels[0]) {
        int64_t *saving = &query->savings[pw_pool_of_chunk(query->run, chunk)];
        int64_t size = (int64_t)PW_MIN(chunk->event_count, PW_CHUNK_EVENTS);
        if (!chosen || !pw_node_overlaps(chunk, query->filter))
            *saving -= size;
        else if (pw_node_lies_inside(chunk, query->filter))
            *saving += size;
    }
    return true;
}

/* A pool that the filter's band of durations cuts through cannot be used after all. */
static bool visit_pool(pool_query *query, size_t pool)
{
    pw_slice_totals *totals = &query->totals;
    if (!read_pool(query->run, pool, false, totals))
        return false;
    size_t kept = 0;
    PW_EACH (total, totals) {
        pw_match match = match_of(total, query->filter);
        if (match == PW_MATCH_SOME) {
            query->savings[pool] = 0;
            return true;
        }
        if (match == PW_MATCH_ALL)
            totals->items[kept++] = *total;
    }
    query->visit(totals->items, kept, query->data);
    return true;
}

/* Visits what the chunk's events add to the answer, less what its pool has added for them. */
static bool visit_chunk(pool_query *query, const pw_lane *lane, const pw_node *chunk, bool chosen,
                        bool counted)
{
    if (!pw_node_events(query->run, lane, chunk, &query->events))
        return false;
    pw_event_filter filter = *query->filter;
    pw_event_filter at_any_time = filter;
    at_any_time.from_ns = INT64_MIN;
    at_any_time.to_ns = INT64_MAX;
    pw_slice_total *totals = pw_array_reserve(&query->totals, query->events.count);
    size_t count = 0;
    PW_EACH (event, &query->events) {
        if (!pw_event_matches(event, &at_any_time))
            continue;
        bool wanted = chosen && pw_event_matches(event, &filter);
        int64_t inside_ns = PW_MIN(event->start_ns + event->duration_ns, filter.to_ns) -
                            PW_MAX(event->start_ns, filter.from_ns);
        bool whole = wanted && inside_ns == event->duration_ns;
        if (counted ? whole : !wanted)
            continue;
        double share = whole ? 1 : wanted ? (double)inside_ns / (double)event->duration_ns : 0;
        pw_slice_total *total = &totals[count++];
        *total = pw_slice_total_of(event);
        total->count = (int)wanted - (int)counted;
        total->sum_ns = (double)((wanted ? inside_ns : 0) - (counted ? event->duration_ns : 0));
        total->self_ns *= share - counted;
    }
    query->visit(totals, count, query->data);
    return true;
}

static void pass_on(const pw_total *totals, size_t count, void *data)
{
    pool_query *query = data;
    pw_slice_total *converted = pw_array_reserve(&query->totals, count);
    for (size_t i = 0; i < count; i++)
        converted[i] = (pw_slice_total){totals[i].context,
                                        totals[i].nested,
                                        totals[i].duration_class,
                                        (int64_t)(totals[i].count & INT64_MAX),
                                        totals[i].sum,
                                        NAN};
    query->visit(converted, count, query->data);
}

static bool visit_lane(pool_query *query, pw_lane *lane, bool chosen)
{
    const pw_event_filter *filter = query->filter;
    bool has_pools = pw_lane_has_pools(query->run, lane);
    if (!has_pools && !query->needs_self)
        return !chosen || pw_lane_visit_totals(query->run, lane, filter, pass_on, query);
    PW_EACH (chunk, &lane->pyramid->levels[0]) {
        bool counted = has_pools && query->savings[pw_pool_of_chunk(query->run, chunk)] > 0;
        bool settled =
            counted ? chosen && pw_node_lies_inside(chunk, filter)
                    : !chosen || !pw_node_may_match(query->run, chunk, filter, &query->scratch);
        if (!settled && !visit_chunk(query, lane, chunk, chosen, counted))
            return false;
    }
    return true;
}

bool pw_run_visit_slice_totals(pw_run *run, const bool *tracks, const pw_event_filter *filter,
                               bool needs_self,
                               void (*visit)(const pw_slice_total *totals, size_t count,
                                             void *data),
                               void *data, pw_error *error)
{
    if (filter->from_ns >= filter->to_ns)
        return true;
    load_pools(run);
    pool_query query = {
        run, tracks, filter, visit, data, PW_NEW(int64_t, run->pools.count + 1), needs_self};
    bool sound = each_lane(&query, weigh_lane);
    for (size_t pool = 0; sound && pool < run->pools.count; pool++) {
        int64_t size = run->pools.items[pool].size;
        query.savings[pool] = size ? query.savings[pool] - size / BYTES_OF_A_TOTAL : 0;
        sound = query.savings[pool] <= 0 || visit_pool(&query, pool);
    }
    sound = sound && each_lane(&query, visit_lane);
    free(query.savings);
    pw_array_free(&query.events);
    pw_array_free(&query.totals);
    pw_array_free(&query.scratch);
    return sound || pw_run_damaged(run, "timeline", error);
}

bool *pw_run_find_barren_pools(pw_run *run, const pw_event_filter *filter)
{
    load_pools(run);
    bool *barren = PW_NEW(bool, run->pools.count + 1);
    pw_slice_totals totals = {0};
    for (size_t pool = 0; pool < run->pools.count; pool++) {
        barren[pool] = read_pool(run, pool, true, &totals);
        for (size_t i = 0; barren[pool] && i < totals.count; i++)
            barren[pool] = match_of(&totals.items[i], filter) == PW_MATCH_NONE;
    }
    pw_array_free(&totals);
    return barren;
}
