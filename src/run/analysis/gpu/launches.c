/* Links what ran on a GPU to the operator of PyTorch that launched it. */
#include "run/analysis/gpu/launches.h"

#include <string.h>

#include "base/containers/map.h"
#include "base/containers/search.h"
#include "base/text/strings.h"
#include "run/analysis/gpu/sites.h"
#include "run/store/timeline.h"

#define NO_LAUNCH UINT64_MAX

/* Most operators have a namespace, as in "aten::mm". A kernel of torch.compile has none. */
bool pw_is_operator(const pw_function *function, const pw_event *event)
{
    if (!function || (function->kind != PW_FUNCTION_SLICE && function->kind != PW_FUNCTION_REGION))
        return false;
    if (strstr(function->name, "::"))
        return !pw_starts_with(function->name, "autograd::");
    const pw_value *category = pw_attributes_find(event->attributes, "cat");
    bool has_shapes = pw_attributes_find(event->attributes, "Input Dims") ||
                      pw_attributes_find(event->attributes, "Input dims");
    return (category && category->type == PW_VALUE_TEXT && pw_equal(category->text, "cpu_op")) ||
           pw_equal(function->name, PW_COLLECTIVE_RECORD) ||
           (has_shapes && function->kind == PW_FUNCTION_SLICE);
}

static uint32_t innermost(const pw_thread_owners *owners)
{
    return owners->open.count ? pw_array_last(&owners->open).owner : 0;
}

static void change_owner(pw_thread_owners *owners, int64_t time_ns)
{
    if (owners->changes.count)
        time_ns = PW_MAX(time_ns, pw_array_last(&owners->changes).time_ns);
    pw_array_push(&owners->changes, (pw_ownership){time_ns, innermost(owners)});
}

uint32_t pw_owners_advance(pw_thread_owners *owners, int64_t time_ns)
{
    while (owners->open.count && pw_array_last(&owners->open).time_ns <= time_ns)
        change_owner(owners, pw_array_pop(&owners->open).time_ns);
    return innermost(owners);
}

void pw_owners_enter(pw_thread_owners *owners, const pw_event *event, uint32_t owner)
{
    pw_array_push(&owners->open, (pw_ownership){event->start_ns + event->duration_ns, owner});
    change_owner(owners, event->start_ns);
}

pw_thread_owners *pw_owners_create(const pw_run *run)
{
    return PW_NEW(pw_thread_owners, (size_t)pw_run_about(run)->thread_count + 1);
}

void pw_owners_destroy(pw_thread_owners *threads, const pw_run *run)
{
    for (size_t thread = 0; thread <= pw_run_about(run)->thread_count; thread++) {
        pw_array_free(&threads[thread].changes);
        pw_array_free(&threads[thread].open);
    }
    free(threads);
}

uint32_t pw_owners_at(const pw_thread_owners *threads, const pw_run *run, pw_id track,
                      int64_t time_ns)
{
    const pw_track *about = pw_run_track(run, track);
    const pw_thread_owners *owners = &threads[about ? about->thread : 0];
    size_t count =
        PW_COUNT_LEADING(i, owners->changes.count, owners->changes.items[i].time_ns <= time_ns);
    return count ? owners->changes.items[count - 1].owner : 0;
}

typedef struct launch_owners {
    const pw_thread_owners *threads;
    const pw_run *run;
    pw_map owner_by_start;
} launch_owners;

static bool note_launch(const pw_flow *flow, void *data)
{
    launch_owners *launches = data;
    pw_map_put(&launches->owner_by_start, (uint64_t)flow->to_ns,
               pw_owners_at(launches->threads, launches->run, flow->from_track, flow->from_ns));
    return true;
}

bool pw_visit_launched(const pw_thread_owners *threads, pw_run *run, pw_id track,
                       bool with_attributes, pw_launched_visitor *visit, void *data,
                       pw_error *error)
{
    launch_owners launches = {threads, run};
    bool is_read = pw_run_visit_flows(run, track, PW_FLOWS_ARRIVING, INT64_MIN, INT64_MAX,
                                      note_launch, &launches, error);
    pw_event_cursor *cursor =
        pw_event_cursor_open(run, track, PW_ALL_LANES, &PW_ALL_EVENTS, with_attributes);
    for (const pw_event *event; is_read && (event = pw_event_cursor_next(cursor));) {
        uint64_t owner = pw_map_get(&launches.owner_by_start, (uint64_t)event->start_ns, NO_LAUNCH);
        visit(event, owner != NO_LAUNCH, owner == NO_LAUNCH ? 0 : (uint32_t)owner, data);
    }
    pw_map_free(&launches.owner_by_start);
    return pw_event_cursor_close(cursor, error) && is_read;
}
