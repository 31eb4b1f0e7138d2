/* Finds the waits that held up each process, by following its critical path back from its end. At a
 * join the path moves to the thread that ended. At a wait for a signal it visits the thread that
 * gave it, for as long as the wait lasted. */
#include "base/containers/map.h"
#include "base/containers/search.h"
#include "base/text/strings.h"
#include "run/analysis/waits/threads.h"
#include "run/store/value.h"

/* A shorter wait for a thread's end, of the whole run, is only for it to notice that it may stop.
 */
static const double LEAST_JOIN_SHARE = 0.02;

enum {
    MOST_SIGNALLERS = 3 /* that wait for one another in a chain */
};

typedef enum lead {
    LEADS_NOWHERE = 1,
    LEADS_TO_SIGNALLER,
    LEADS_TO_JOINED,
} lead;

typedef struct wait {
    pw_id context;
    pw_id waker; /* its track; 0 for none */
    int64_t start_ns;
    int64_t end_ns;
    bool is_join;
    bool is_queued;
} wait;

typedef PW_ARRAY(wait) wait_list;

typedef struct walk {
    pw_run *run;
    pw_stack_guide *guide;
    pw_map tracks_by_thread; /* by process and tid */
    pw_map leads_on;         /* by context */
    wait_list *waits;        /* by track */
    wait_list critical;
} walk;

static const pw_thread *thread_of(const pw_run *run, pw_id track)
{
    return pw_run_thread(run, pw_run_track(run, track)->thread);
}

/* Joins have no row. Behind a lock there is no other path, since the wait itself is the fault. */
static lead lead_of(walk *path, const pw_event *event)
{
    bool is_new;
    uint64_t *leads = pw_map_slot(&path->leads_on, event->context, &is_new);
    if (is_new) {
        pw_arena arena = {0};
        pw_wait_row row;
        *leads = !pw_describe_wait(path->guide, event->context, &arena, &row) ? LEADS_TO_JOINED
                 : pw_wait_is_handover(&row)                                  ? LEADS_TO_SIGNALLER
                                                                              : LEADS_NOWHERE;
        pw_arena_free(&arena);
    }
    return (lead)*leads;
}

static bool keep_wait(const pw_event *event, void *data)
{
    walk *path = data;
    wait kept = {event->context, 0, event->start_ns, event->start_ns + event->duration_ns};
    kept.is_queued =
        event->context &&
        pw_equal(pw_run_context_function(path->run, event->context)->name, PW_MARKER_QUEUED);
    const pw_value *tid = pw_attributes_find(event->attributes, PW_WAIT_KEY_WOKEN_BY);
    lead leads = tid && tid->type == PW_VALUE_INTEGER ? lead_of(path, event) : LEADS_NOWHERE;
    if (leads != LEADS_NOWHERE) {
        kept.is_join = leads == LEADS_TO_JOINED;
        uint64_t key =
            pw_map_pair(thread_of(path->run, event->track)->process, (uint32_t)tid->integer);
        kept.waker = (pw_id)pw_map_get(&path->tracks_by_thread, key, 0);
    }
    pw_array_push(&path->waits[event->track], kept);
    return true;
}

/* When the thread with that track began, as far as its events say. */
static int64_t start_of(const pw_run *run, pw_id track)
{
    int64_t start_ns = INT64_MAX;
    for (pw_id id = 1; id <= pw_run_about(run)->track_count; id++)
        if (pw_run_track(run, id)->thread == pw_run_track(run, track)->thread)
            start_ns = PW_MIN(start_ns, pw_run_track(run, id)->start_ns);
    return start_ns;
}

/* Time in which the joined thread had no CPU says nothing of how much it had left to do. */
static bool is_brief_join(const walk *path, const wait *join)
{
    const wait_list *list = &path->waits[join->waker];
    double left_ns = (double)join->end_ns - (double)join->start_ns;
    for (size_t at = PW_COUNT_LEADING(i, list->count, list->items[i].end_ns <= join->start_ns);
         at < list->count && list->items[at].start_ns < join->end_ns; at++)
        if (list->items[at].is_queued)
            left_ns -= (double)PW_MIN(list->items[at].end_ns, join->end_ns) -
                       (double)PW_MAX(list->items[at].start_ns, join->start_ns);
    const pw_run_info *info = pw_run_about(path->run);
    return left_ns < LEAST_JOIN_SHARE * ((double)info->end_ns - (double)info->start_ns);
}

/* Follows the path on `home` from `now_ns` back to `from_ns`. */
static void follow(walk *path, pw_id home, int64_t from_ns, int64_t now_ns, int depth)
{
    for (pw_id track = home; now_ns > from_ns;) {
        const wait_list *list = &path->waits[track];
        size_t earlier = PW_COUNT_LEADING(i, list->count, list->items[i].start_ns < now_ns);
        if (earlier == 0 && track == home)
            return;
        if (earlier == 0) {
            now_ns = PW_MIN(now_ns, start_of(path->run, track));
            track = home;
            continue;
        }
        wait last = list->items[earlier - 1];
        if (last.waker && last.is_join && is_brief_join(path, &last))
            last.waker = 0;
        bool moves = last.waker && last.is_join && last.end_ns <= now_ns;
        last.start_ns = PW_MAX(last.start_ns, from_ns);
        last.end_ns = PW_MIN(last.end_ns, now_ns);
        if (last.end_ns > last.start_ns)
            pw_array_push(&path->critical, last);
        if (last.waker && !moves && depth < MOST_SIGNALLERS)
            follow(path, last.waker, last.start_ns, last.end_ns, depth + 1);
        now_ns = moves ? last.end_ns - 1 : last.start_ns;
        track = moves ? last.waker : track;
    }
}

static int by_context_and_start(const void *left, const void *right)
{
    const wait *a = left;
    const wait *b = right;
    return a->context != b->context ? PW_COMPARE(a->context, b->context)
                                    : PW_COMPARE(a->start_ns, b->start_ns);
}

/* Processes that wait in the same place at the same time lose that time only once. */
static double *add_up(walk *path)
{
    double *times = PW_NEW(double, (size_t)pw_run_about(path->run)->context_count + 1);
    pw_array_sort(&path->critical, by_context_and_start);
    wait covered = {0};
    PW_EACH (each, &path->critical) {
        if (each->context != covered.context || each->start_ns > covered.end_ns)
            covered = (wait){each->context, .end_ns = each->start_ns};
        if (each->end_ns > covered.end_ns) {
            times[each->context] += (double)each->end_ns - (double)covered.end_ns;
            covered.end_ns = each->end_ns;
        }
    }
    return times;
}

double *pw_wait_clock_times(pw_run *run, pw_error *error)
{
    pw_id count = pw_run_about(run)->track_count;
    pw_id metric = pw_run_find_metric(run, PW_METRIC_WAIT_TIME);
    walk path = {run, pw_stack_guide_create(run), .waits = PW_NEW(wait_list, (size_t)count + 1)};
    PW_ARRAY(pw_id) tracks = {0};
    for (pw_id id = 1; metric && id <= count; id++) {
        const pw_thread *thread = thread_of(run, id);
        if (pw_run_track(run, id)->metric != metric || !thread)
            continue;
        pw_array_push(&tracks, id);
        pw_map_put(&path.tracks_by_thread, pw_map_pair(thread->process, (uint32_t)thread->tid), id);
    }
    bool is_read = true;
    PW_EACH (id, &tracks)
        is_read =
            is_read && pw_run_visit_events(run, *id, INT64_MIN, INT64_MAX, keep_wait, &path, error);
    PW_EACH (id, &tracks) {
        const pw_process *process = pw_run_process(run, thread_of(run, *id)->process);
        if (is_read && process && process->pid == thread_of(run, *id)->tid)
            follow(&path, *id, INT64_MIN, INT64_MAX, 0);
    }
    double *times = is_read ? add_up(&path) : NULL;
    PW_EACH (id, &tracks)
        pw_array_free(&path.waits[*id]);
    pw_array_free(&tracks);
    pw_array_free(&path.critical);
    pw_map_free(&path.tracks_by_thread);
    pw_map_free(&path.leads_on);
    pw_stack_guide_destroy(path.guide);
    free(path.waits);
    return times;
}
