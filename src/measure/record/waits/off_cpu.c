/* Turns context switches, or else the scheduler's totals, into stretches. */
#include "measure/record/waits/off_cpu.h"

#include "base/system/clock.h"
#include "base/system/system_files.h"

enum {
    /* With many threads, reading /proc slows down so as to take this fraction of a CPU. */
    COST_FRACTION = 10,
    /* A shorter wait for a CPU at the end of a blocked stretch is left as part of it. */
    SHORTEST_WAKING_NS = 50000,
};

static pw_scheduled_thread *thread_of(pw_off_cpu *watcher, int pid, int tid)
{
    bool is_new;
    uint64_t *index = pw_map_slot(&watcher->threads_by_tid, (uint64_t)tid, &is_new);
    if (is_new) {
        *index = watcher->threads.count;
        pw_array_push(&watcher->threads, (pw_scheduled_thread){pid, tid});
    }
    return &watcher->threads.items[*index];
}

static bool read_totals(const pw_scheduled_thread *thread, pw_schedule_totals *totals)
{
    pw_schedule_totals now = pw_read_schedule_totals(thread->pid, thread->tid);
    if (now.read_ns != 0)
        *totals = now;
    return now.read_ns != 0;
}

static void send_stretch(const pw_scheduled_thread *thread, pw_stretch stretch, pw_batch *batch)
{
    if (stretch.end_ns > stretch.start_ns || stretch.kind == PW_STRETCH_END)
        *(pw_stretch *)pw_batch_add_record(batch, thread->pid, thread->tid,
                                           (pw_record_type)PW_WAITS_STRETCH, sizeof stretch) =
            stretch;
}

static bool is_blocked(const pw_scheduled_thread *thread)
{
    return thread->open.start_ns != 0 && thread->open.kind == PW_STRETCH_BLOCKED;
}

static void look_at(pw_off_cpu *watcher, pw_scheduled_thread *thread, uint64_t since_ns,
                    pw_batch *batch)
{
    if (thread->glimpse == PW_GLIMPSE_FINAL)
        return;
    pw_glimpse_result result =
        pw_blocked_glimpse(&watcher->blocked, thread->pid, thread->tid, since_ns, batch);
    thread->glimpse = PW_MAX(thread->glimpse, result);
}

/* ---- With the kernel's records */

static void read_switches(pw_off_cpu *watcher)
{
    uint64_t until_ns = (uint64_t)pw_now_ns();
    for (pw_switch next; pw_switches_next(&watcher->switches, until_ns, &next);) {
        pw_scheduled_thread *thread = thread_of(watcher, next.pid, next.tid);
        pw_stretch stretch = {next.time_ns, next.time_ns, .is_measured = true};
        thread->open.end_ns = next.time_ns;
        if (next.kind == PW_SWITCH_RUNS && thread->open.start_ns != 0)
            pw_array_push(&thread->closed, thread->open);
        stretch.kind = next.kind == PW_SWITCH_BLOCKS ? PW_STRETCH_BLOCKED : PW_STRETCH_QUEUED;
        thread->has_ended = next.kind == PW_SWITCH_ENDS;
        thread->open = next.kind == PW_SWITCH_RUNS || thread->has_ended ? (pw_stretch){0} : stretch;
        thread->open.end_ns = next.time_ns;
        thread->glimpse = PW_GLIMPSE_NOT_BLOCKED;
    }
}

/* A thread that is woken may wait for a CPU, of which no record tells. That is what its total of
 * queued time holds beyond the stretches that are known, and it is shared among the blocked ones.
 */
static double waking_share(pw_scheduled_thread *thread, size_t count, uint64_t *waking_ns)
{
    const pw_stretch *stretches = thread->closed.items;
    for (size_t i = 0; i < count; i++)
        if (stretches[i].kind == PW_STRETCH_QUEUED)
            thread->explained_queued_ns += stretches[i].end_ns - stretches[i].start_ns;
    /* The total also covers the time before the first record and after the last. */
    if (count > 0 && (thread->began_unseen || thread->has_ended)) {
        thread->explained_queued_ns = thread->totals.queued_ns;
        thread->began_unseen = false;
    }
    *waking_ns =
        thread->totals.queued_ns - PW_MIN(thread->explained_queued_ns, thread->totals.queued_ns);
    uint64_t room_ns = 0;
    for (size_t i = 0; i < count; i++)
        if (stretches[i].kind == PW_STRETCH_BLOCKED)
            room_ns += PW_MIN(stretches[i].end_ns - stretches[i].start_ns, *waking_ns);
    if (room_ns == 0)
        return 0;
    thread->explained_queued_ns += *waking_ns;
    return PW_MIN((double)*waking_ns / (double)room_ns, 1);
}

static void send_closed(pw_scheduled_thread *thread, bool sends_all, pw_batch *batch)
{
    size_t count = 0;
    while (count < thread->closed.count &&
           (sends_all || thread->closed.items[count].end_ns <= thread->totals.read_ns))
        count++;
    uint64_t waking_ns;
    double share = waking_share(thread, count, &waking_ns);
    for (pw_stretch *stretch = thread->closed.items; count-- > 0; stretch++) {
        uint64_t own_ns =
            (uint64_t)(share * (double)PW_MIN(stretch->end_ns - stretch->start_ns, waking_ns));
        if (stretch->kind != PW_STRETCH_BLOCKED || own_ns < SHORTEST_WAKING_NS)
            own_ns = 0;
        uint64_t woken_ns = stretch->end_ns - own_ns;
        send_stretch(thread, (pw_stretch){stretch->start_ns, woken_ns, stretch->kind, true}, batch);
        send_stretch(thread, (pw_stretch){woken_ns, stretch->end_ns, PW_STRETCH_QUEUED, true},
                     batch);
        stretch->end_ns = 0;
    }
    size_t kept = 0;
    PW_EACH (stretch, &thread->closed)
        if (stretch->end_ns != 0)
            thread->closed.items[kept++] = *stretch;
    thread->closed.count = kept;
}

static void measure(pw_off_cpu *watcher, pw_batch *batch, bool is_last)
{
    PW_EACH (thread, &watcher->threads) {
        if (is_blocked(thread))
            look_at(watcher, thread, thread->open.start_ns, batch);
        if (thread->closed.count && !read_totals(thread, &thread->totals))
            thread->totals.read_ns = (uint64_t)pw_now_ns();
    }
    read_switches(watcher);
    PW_EACH (thread, &watcher->threads)
        send_closed(thread, thread->has_ended || is_last, batch);
}

/* ---- Without them. Time in which a thread neither ran nor was queued is blocked time. */

/* The thread has had a CPU since its totals were last read. */
static void account(pw_scheduled_thread *thread, const pw_schedule_totals *now, pw_batch *batch)
{
    uint64_t running_ns = now->running_ns - thread->totals.running_ns;
    uint64_t queued_ns = now->queued_ns - thread->totals.queued_ns;
    uint64_t next_ns = thread->explained_until_ns;
    if (is_blocked(thread)) {
        uint64_t latest_ns = PW_MAX(next_ns, now->read_ns - running_ns - queued_ns);
        uint64_t earliest_ns = PW_MAX(next_ns, thread->totals.read_ns - queued_ns);
        /* If it is blocked again, nothing says how the two stretches share the time. */
        next_ns =
            thread->glimpse && earliest_ns < latest_ns ? (earliest_ns + latest_ns) / 2 : latest_ns;
        send_stretch(thread, (pw_stretch){thread->open.start_ns, next_ns, PW_STRETCH_BLOCKED},
                     batch);
    }
    uint64_t end_ns = PW_MIN(next_ns + queued_ns, now->read_ns);
    send_stretch(thread, (pw_stretch){next_ns, end_ns, PW_STRETCH_QUEUED}, batch);
    thread->explained_until_ns = PW_MIN(end_ns + running_ns, now->read_ns);
}

static void estimate_thread(pw_off_cpu *watcher, pw_scheduled_thread *thread, pw_batch *batch)
{
    pw_schedule_totals now;
    if (!read_totals(thread, &now))
        return;
    thread->has_ended = false;
    if (thread->totals.read_ns == 0) {
        thread->totals = now;
        thread->explained_until_ns = now.read_ns;
    }
    bool is_same_stretch = is_blocked(thread) && now.turns == thread->totals.turns;
    if (!is_same_stretch)
        thread->glimpse = PW_GLIMPSE_NOT_BLOCKED;
    look_at(watcher, thread, is_same_stretch ? thread->open.start_ns : now.read_ns, batch);
    if (!is_same_stretch) {
        account(thread, &now, batch);
        thread->open = (pw_stretch){thread->glimpse ? thread->explained_until_ns : 0};
    }
    thread->totals = now;
    thread->open.end_ns = now.read_ns;
}

static void estimate(pw_off_cpu *watcher, const pw_process_tree *tree, pw_batch *batch)
{
    PW_EACH (thread, &watcher->threads)
        thread->has_ended = true;
    pw_id_list tids = {0};
    PW_EACH (member, &tree->members) {
        tids.count = 0;
        pw_list_threads(member->pid, &tids);
        PW_EACH (tid, &tids)
            estimate_thread(watcher, thread_of(watcher, member->pid, *tid), batch);
    }
    pw_array_free(&tids);
}

/* ---- Either way */

static void retire_threads(pw_off_cpu *watcher, pw_batch *batch, bool retires_all)
{
    for (size_t i = watcher->threads.count; i-- > 0;) {
        pw_scheduled_thread *thread = &watcher->threads.items[i];
        if (!thread->has_ended && !retires_all)
            continue;
        uint64_t end_ns = thread->has_ended ? thread->open.end_ns : (uint64_t)pw_now_ns();
        thread->open.end_ns = end_ns;
        if (is_blocked(thread) && thread->glimpse)
            send_stretch(thread, thread->open, batch);
        if (!watcher->has_switches) /* it may have lived until now */
            end_ns = (uint64_t)pw_now_ns();
        send_stretch(thread, (pw_stretch){end_ns, end_ns, PW_STRETCH_END, watcher->has_switches},
                     batch);
        pw_array_free(&thread->closed);
        pw_map_put(&watcher->threads_by_tid, (uint64_t)pw_array_last(&watcher->threads).tid, i);
        pw_map_remove(&watcher->threads_by_tid, (uint64_t)thread->tid);
        *thread = pw_array_pop(&watcher->threads);
    }
}

static bool follow_thread(pw_off_cpu *watcher, int pid, int tid, bool at_exec)
{
    pw_scheduled_thread *thread = thread_of(watcher, pid, tid);
    thread->began_unseen = true;
    if (!at_exec) /* if it is running, its first record will say so */
        thread->open = (pw_stretch){(uint64_t)pw_now_ns(), .is_measured = true};
    return pw_switches_follow(&watcher->switches, tid, at_exec);
}

static void forget_threads(pw_off_cpu *watcher)
{
    pw_switches_close(&watcher->switches);
    PW_EACH (thread, &watcher->threads)
        pw_array_free(&thread->closed);
    pw_array_free(&watcher->threads);
    pw_map_free(&watcher->threads_by_tid);
}

void pw_off_cpu_follow(pw_off_cpu *watcher, const pw_process_tree *tree, bool at_exec)
{
    bool follows = !at_exec || follow_thread(watcher, tree->members.items[0].pid,
                                             tree->members.items[0].pid, true);
    PW_EACH (member, &tree->members)
        PW_EACH (tid, &member->threads)
            follows = follows && (at_exec || follow_thread(watcher, member->pid, *tid, false));
    watcher->has_switches = follows;
    if (!follows)
        forget_threads(watcher);
}

void pw_off_cpu_round(pw_off_cpu *watcher, const pw_process_tree *tree, pw_batch *batch,
                      bool is_last)
{
    read_switches(watcher);
    int64_t now_ns = pw_now_ns();
    if (now_ns < watcher->due_ns && !is_last)
        return;
    int64_t cpu_ns = pw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (watcher->has_switches)
        measure(watcher, batch, is_last);
    else
        estimate(watcher, tree, batch);
    retire_threads(watcher, batch, is_last);
    if (is_last && watcher->switches.has_lost_some)
        pw_batch_add_notice(batch,
                            "threads switched too often to follow, so some waits are missing "
                            "or are joined to the next");
    watcher->due_ns = now_ns + (pw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) * COST_FRACTION;
}

void pw_off_cpu_free(pw_off_cpu *watcher)
{
    forget_threads(watcher);
    pw_blocked_free(&watcher->blocked);
}
