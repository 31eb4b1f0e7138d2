/* Works out from their times what each activity and each wait of the host was held up by.
 *
 * Few traces name the event that a stream waited for, and none says what woke a CPU thread. But
 * work that was ready and did not start must have waited, and what it waited for is what ended last
 * before it did start. */
#include <string.h>

#include "base/containers/search.h"
#include "base/text/strings.h"
#include "run/analysis/gpu/reading.h"
#include "run/analysis/waits/markers.h"

enum {
    MOST_CANDIDATES = 64,
    SHORTEST_BLOCKED_CALL_NS = 100 * 1000,
    LEAST_AWAITED_PART = 20, /* one part in this many */
};

typedef PW_ARRAY(pw_activity *) activity_list;

static uint32_t number_of(const pw_rank_trace *trace, const pw_activity *activity)
{
    return (uint32_t)(activity - trace->activities.items) + 1;
}

static bool ends_sooner(const void *left, const void *right)
{
    return ((const pw_activity *)left)->end_ns < ((const pw_activity *)right)->end_ns;
}

/* A call that outlasts the start of its work blocks. It had handed that over at once if the stream
 * was busy, and otherwise was preparing it until the start. */
static int64_t find_queued_ns(const pw_rank_trace *trace, const pw_activity *activity,
                              int64_t stream_free_ns)
{
    const pw_host_calls *calls = &trace->calls;
    size_t at = PW_COUNT_LEADING(i, calls->count, calls->items[i].start_ns < activity->launch_ns);
    if (at == calls->count || calls->items[at].start_ns != activity->launch_ns)
        return activity->launch_ns;
    if (calls->items[at].end_ns <= activity->start_ns)
        return calls->items[at].end_ns;
    return activity->launch_ns < stream_free_ns ? activity->launch_ns : activity->start_ns;
}

/* A collective also follows the computation that was launched before it, late or not. */
static void find_other_stream(const pw_rank_trace *trace, pw_activity *activity, int64_t ready_ns,
                              const activity_list *ended)
{
    bool was_late = ready_ns < activity->start_ns - PW_LONGEST_HANDOVER_NS;
    bool is_collective = activity->kind == PW_ACTIVITY_COLLECTIVE;
    for (size_t back = 1; back <= PW_MIN(ended->count, MOST_CANDIDATES); back++) {
        const pw_activity *other = ended->items[ended->count - back];
        bool may_have_held = was_late && other->end_ns > ready_ns;
        if (!may_have_held && !is_collective)
            return;
        bool came_later =
            activity->launch_ns != PW_NO_TIME && other->launch_ns > activity->launch_ns;
        if (other->stream == activity->stream || came_later ||
            (!may_have_held && other->kind == PW_ACTIVITY_COLLECTIVE))
            continue;
        activity->after = number_of(trace, other);
        activity->was_held = may_have_held;
        return;
    }
}

static void retire_until(pw_heap *running, int64_t time_ns, activity_list *ended)
{
    for (pw_activity *first; (first = pw_heap_first(running)) && first->end_ns <= time_ns;) {
        pw_array_push(ended, first);
        pw_heap_remove_first(running);
    }
}

/* Leaves all activities in `ended`, in order of end. */
static void link_activities(pw_rank_trace *trace, activity_list *ended)
{
    uint32_t *last_of_stream = PW_NEW(uint32_t, trace->gpu_of_stream.count + 1);
    pw_heap running = {.before = ends_sooner};
    PW_EACH (activity, &trace->activities) {
        retire_until(&running, activity->start_ns, ended);
        activity->previous = last_of_stream[activity->stream];
        last_of_stream[activity->stream] = number_of(trace, activity);
        int64_t free_ns =
            activity->previous ? trace->activities.items[activity->previous - 1].end_ns : INT64_MIN;
        activity->queued_ns = find_queued_ns(trace, activity, free_ns);
        find_other_stream(trace, activity, PW_MAX(free_ns, activity->queued_ns), ended);
        pw_heap_push(&running, activity);
    }
    retire_until(&running, INT64_MAX, ended);
    pw_heap_free(&running);
    free(last_of_stream);
}

static const pw_activity *last_to_end(const activity_list *ended, int64_t time_ns)
{
    size_t count = PW_COUNT_LEADING(i, ended->count, ended->items[i]->end_ns <= time_ns);
    return count ? ended->items[count - 1] : NULL;
}

/* Other calls wait too: a copy to pageable memory, cudaFree, or a launch into a full queue. */
static void find_waits_for_gpu(pw_rank_trace *trace, const pw_sites *sites,
                               const activity_list *ended)
{
    PW_EACH (call, &trace->calls) {
        const pw_site *site = &sites->list.items[call->site];
        bool is_explicit = site->role == PW_SITE_SYNCHRONIZATION;
        bool is_long = site->role == PW_SITE_RUNTIME_CALL &&
                       call->end_ns - call->start_ns >= SHORTEST_BLOCKED_CALL_NS;
        const pw_activity *last = is_explicit || is_long ? last_to_end(ended, call->end_ns) : NULL;
        if (!last || (is_long && call->end_ns - last->end_ns > PW_LONGEST_HANDOVER_NS))
            continue;
        pw_host_call wait = *call;
        wait.awaited = number_of(trace, last);
        pw_array_push(&trace->waits, wait);
    }
}

/* Whether the host may be waiting for another thread. Stacks tell, and slices only rule it out. */
static bool may_be_waiting(const pw_rank_trace *trace, const pw_sites *sites, uint32_t site)
{
    const pw_site *list = sites->list.items;
    if (!trace->is_sampled)
        return list[site].role != PW_SITE_OPERATOR;
    if (pw_equal(list[site].name, PW_MARKER_QUEUED))
        return false;
    while (site && !pw_starts_with(list[site].name, "pthread_cond_"))
        site = list[site].parent;
    return site != 0;
}

/* The host's longest quiet stretch during a collective, of those that end no more than half their
 * length before it does. Gives the segment after that stretch, or 0 if there is none. */
static size_t find_resumption(const pw_rank_trace *trace, const pw_sites *sites,
                              const pw_activity *collective)
{
    const pw_host_segment *host = trace->host.items;
    size_t next = PW_COUNT_LEADING(i, trace->host.count, host[i].start_ns < collective->end_ns);
    int64_t longest_ns = SHORTEST_BLOCKED_CALL_NS;
    size_t found = 0;
    for (int64_t end_ns = collective->end_ns; next-- > 0 && end_ns > collective->start_ns;
         end_ns = host[next].start_ns) {
        int64_t length_ns = end_ns - PW_MAX(host[next].start_ns, collective->start_ns);
        if (length_ns > longest_ns && length_ns / 2 >= collective->end_ns - end_ns &&
            may_be_waiting(trace, sites, host[next].site)) {
            longest_ns = length_ns;
            found = next + 1;
        }
    }
    return found < trace->host.count ? found : 0;
}

static int compare_ends(const void *left, const void *right)
{
    return PW_COMPARE((*(pw_activity *const *)left)->end_ns,
                      (*(pw_activity *const *)right)->end_ns);
}

/* The slice of a send or a receive lasts until the host has waited for it. If the host hardly had
 * to, the message was through long before. `other_end_ns` is when it had waited for the last one.
 */
static int64_t end_of_message(const pw_rank_trace *trace, const pw_activity *message,
                              int64_t other_end_ns)
{
    const pw_host_segment *host = trace->host.items;
    size_t next = PW_COUNT_LEADING(i, trace->host.count, host[i].start_ns < message->end_ns);
    int64_t awaited_ns =
        message->end_ns - PW_MAX(other_end_ns, next ? host[next - 1].start_ns : message->start_ns);
    if (trace->is_sampled ||
        awaited_ns >= (message->end_ns - message->start_ns) / LEAST_AWAITED_PART)
        return message->end_ns;
    return PW_MIN(message->end_ns, message->start_ns + SHORTEST_BLOCKED_CALL_NS);
}

/* Gloo's thread wakes the host before it closes its own slice, and may lose its CPU in between. So
 * if no collective ended during a wait, the first to end after it had really ended with it. */
static void correct_ends(pw_rank_trace *trace, const pw_sites *sites)
{
    activity_list collectives = {0};
    PW_EACH (activity, &trace->activities)
        if (trace->gpu_of_stream.items[activity->stream] == PW_NO_GPU)
            pw_array_push(&collectives, activity);
    pw_array_sort(&collectives, compare_ends);
    size_t last_explained = 0;
    int64_t message_end_ns = INT64_MIN;
    PW_EACH (each, &collectives) {
        pw_activity *collective = *each;
        pw_collective *about = &trace->collectives.items[collective->collective - 1];
        if (pw_is_message(pw_intern_text(&sites->texts, about->kind))) {
            collective->end_ns = end_of_message(trace, collective, message_end_ns);
            message_end_ns = about->end_ns;
            about->end_ns = collective->end_ns;
            continue;
        }
        size_t resumption = find_resumption(trace, sites, collective);
        if (resumption <= last_explained)
            continue;
        last_explained = resumption;
        collective->end_ns = PW_MIN(collective->end_ns, trace->host.items[resumption].start_ns);
        about->end_ns = collective->end_ns;
    }
    pw_array_free(&collectives);
}

/* The host waits for a CPU's collective in no call of its own. It shows as a stretch with no events
 * that ends soon after the collective does. */
static void find_waits_for_collectives(pw_rank_trace *trace, const pw_sites *sites,
                                       const activity_list *ended)
{
    const pw_host_segment *host = trace->host.items;
    PW_EACH (each, ended) {
        const pw_activity *collective = *each;
        if (trace->gpu_of_stream.items[collective->stream] != PW_NO_GPU)
            continue;
        size_t next = PW_COUNT_LEADING(i, trace->host.count, host[i].start_ns < collective->end_ns);
        if (next == 0 || next == trace->host.count)
            continue;
        pw_host_call wait = {host[next - 1].start_ns, host[next].start_ns, host[next - 1].site,
                             host[next - 1].track, number_of(trace, collective)};
        if (may_be_waiting(trace, sites, wait.site) &&
            wait.end_ns - collective->end_ns <= collective->end_ns - wait.start_ns)
            pw_array_push(&trace->waits, wait);
    }
}

static int compare_waits(const void *left, const void *right)
{
    const pw_host_call *a = left;
    const pw_host_call *b = right;
    return a->end_ns != b->end_ns ? PW_COMPARE(a->end_ns, b->end_ns)
                                  : PW_COMPARE(b->awaited, a->awaited);
}

static void settle_waits(pw_rank_trace *trace)
{
    pw_array_sort(&trace->waits, compare_waits);
    size_t kept = 0;
    int64_t free_ns = INT64_MIN;
    PW_EACH (wait, &trace->waits) {
        wait->start_ns = PW_MAX(wait->start_ns, free_ns);
        if (wait->end_ns <= wait->start_ns)
            continue;
        free_ns = wait->end_ns;
        trace->waits.items[kept++] = *wait;
    }
    trace->waits.count = kept;
    size_t at = 0;
    PW_EACH (segment, &trace->host) {
        while (at < kept && trace->waits.items[at].end_ns <= segment->start_ns)
            at++;
        segment->is_waiting = at < kept && trace->waits.items[at].start_ns <= segment->start_ns;
    }
}

void pw_infer_dependencies(pw_rank_trace *trace, const pw_sites *sites)
{
    activity_list ended = {0};
    correct_ends(trace, sites);
    link_activities(trace, &ended);
    find_waits_for_gpu(trace, sites, &ended);
    find_waits_for_collectives(trace, sites, &ended);
    settle_waits(trace);
    pw_array_free(&ended);
}
