/* Hands threads to the outside sampler. Following one too many costs a little time and nothing
 * else, since samples that the agent has a claim on are dropped. */
#include "measure/record/collect/watch.h"

#include <sys/stat.h>
#include <time.h>

#include "base/system/clock.h"
#include "base/text/strings.h"

#define MILLISECOND INT64_C(1000000)
/* The CPU time after which the agent should have begun on a thread, or been mapped in a program. */
#define STARTING_CPU_NS (3 * MILLISECOND)
/* The same for a program that has mapped the agent, and whose libraries are still being loaded. */
#define LOADING_CPU_NS (50 * MILLISECOND)
#define SHORTEST_SCAN_INTERVAL_NS (8 * MILLISECOND)
#define LEISURELY_SCAN_INTERVAL_NS (35 * MILLISECOND) /* where the kernel tells of new threads */

enum {
    SCAN_COST_FRACTION = 50, /* scans slow down so as to take this fraction of a CPU */
    ENDING_WAITS = 10,       /* for processes that are on their way out as the command ends */
};

static const struct timespec ENDING_WAIT = {0, 5 * MILLISECOND};

static void scan(pw_watch *watch)
{
    const pw_sampling_plan *plan = watch->outside->plan;
    bool is_in_window = (uint64_t)pw_now_ns() >= plan->window_start_ns;
    pw_process_tree_scan(&watch->tree);
    if (!is_in_window || (uint64_t)pw_now_ns() >= plan->window_end_ns)
        return;
    uint64_t cpu_ns = pw_process_tree_cpu_ns(&watch->tree);
    if (!watch->window_has_opened && plan->window_start_ns != 0)
        watch->cpu_before_window_ns = cpu_ns;
    watch->window_has_opened = true;
    watch->findings.cpu_ns = cpu_ns - PW_MIN(watch->cpu_before_window_ns, cpu_ns);
}

bool pw_watch_attach(pw_watch *watch, int pid, pw_error *error)
{
    pw_process_tree_add(&watch->tree, pid);
    pw_process_tree_scan(&watch->tree);
    PW_EACH (member, &watch->tree.members)
        PW_EACH (tid, &member->threads)
            if (!pw_outside_follow(watch->outside, member->pid, *tid, false, error) &&
                member->pid == pid)
                return pw_fail_within(error, "cannot sample process %d: ", pid);
    return true;
}

/* A refusal is reported when a scan meets the thread. */
static void grant(pw_watch *watch, const pw_tree_member *member, int requester,
                  pw_handover_scope scope)
{
    PW_EACH (tid, &member->threads)
        if (*tid == requester || scope == PW_HANDOVER_PROCESS)
            pw_outside_follow(watch->outside, member->pid, *tid, scope == PW_HANDOVER_EXEC,
                              &watch->findings.refusal);
}

/* Returns whether any thread has that id. */
static bool follow_requester(pw_watch *watch, pw_handover_request request, bool by_inner_id)
{
    bool found = false;
    PW_EACH (member, &watch->tree.members) {
        PW_EACH (tid, &member->threads) {
            if ((by_inner_id ? pw_inner_thread_id(*tid) : *tid) == request.tid) {
                grant(watch, member, *tid, request.scope);
                found = true;
            }
        }
    }
    return found;
}

void pw_watch_serve(pw_watch *watch, pw_handover_desk *desk)
{
    pw_handover_request request;
    for (unsigned at = 0; pw_handover_next(desk, &at, &request); pw_handover_answer(desk, &at)) {
        if (request.scope != PW_HANDOVER_PROCESS && pw_outside_follows(watch->outside, request.tid))
            continue;
        pw_calls_withdraw(&watch->outside->calls);
        scan(watch);
        if (!follow_requester(watch, request, false))
            follow_requester(watch, request, true);
    }
}

typedef struct agent_search {
    const char *path;
    bool found;
} agent_search;

static void look_for_agent(const pw_code_mapping *mapping, void *data)
{
    agent_search *search = data;
    search->found |= pw_starts_with(mapping->path, search->path);
}

/* Whether the process runs a program without the agent. It may have come to that by an exec that
 * the agent did not see, which leaves the old program's claims standing. */
static bool has_lost_agent(const pw_watch *watch, pw_tree_member *member)
{
    char *link = pw_format("/proc/%d/exe", member->pid);
    struct stat program;
    bool is_visible = stat(link, &program) == 0;
    free(link);
    if (!is_visible)
        return false;
    if (program.st_ino != member->program_inode) {
        member->program_start_cpu_ns = member->program_inode != 0 ? member->status.cpu_ns : 0;
        member->program_inode = program.st_ino;
        member->has_agent = false;
    }
    if (member->has_agent || member->status.cpu_ns < member->program_start_cpu_ns + STARTING_CPU_NS)
        return false;
    agent_search search = {watch->outside->remotes.agent_path};
    pw_visit_code_mappings(member->pid, look_for_agent, &search);
    member->has_agent = search.found;
    return !member->has_agent;
}

static uint64_t thread_cpu_ns(const pw_tree_member *member, int tid)
{
    return pw_read_schedule_totals(member->pid, tid).running_ns;
}

static bool lacks_sampler(const pw_watch *watch, pw_tree_member *member, int tid)
{
    pw_outside *outside = watch->outside;
    if (pw_outside_follows(outside, tid) || pw_map_find(&watch->refused_threads, (uint64_t)tid))
        return false;
    if (outside->plan->agent_sampler == PW_SAMPLER_NONE)
        return member->status.cpu_ns >= STARTING_CPU_NS;
    if (tid == member->pid && has_lost_agent(watch, member))
        return true;
    if (pw_claims_cover(outside->claims, tid, 0, (uint64_t)pw_now_ns()))
        return false;
    bool may_be_loading = tid == member->pid && !outside->plan->outside_leads;
    return thread_cpu_ns(member, tid) >= (may_be_loading ? LOADING_CPU_NS : STARTING_CPU_NS);
}

/* A main thread may have been sampled in an earlier program. */
static void mark_late_start(pw_watch *watch, const pw_tree_member *member, int tid, pw_batch *batch)
{
    const pw_sampling_plan *plan = watch->outside->plan;
    pw_cpu_time_record record = {.time_ns = (uint64_t)pw_now_ns(), .tid = tid};
    if (tid == member->pid || !plan->event.is_clock || !pw_plan_covers(plan, record.time_ns) ||
        pw_claims_know(watch->outside->claims, tid))
        return;
    record.cpu_ns = thread_cpu_ns(member, tid);
    record.flags = PW_STACK_UNSAMPLED;
    memcpy(pw_batch_add_record(batch, member->pid, tid, PW_RECORD_CPU_TIME, sizeof record), &record,
           sizeof record);
}

static void follow_stray(pw_watch *watch, const pw_tree_member *member, int tid, pw_batch *batch)
{
    pw_error cause;
    if (pw_outside_follow(watch->outside, member->pid, tid, false, &cause)) {
        /* A thread that is ending gets no event, and may have been sampled all its life. */
        if (pw_outside_follows(watch->outside, tid))
            mark_late_start(watch, member, tid, batch);
        return;
    }
    pw_map_put(&watch->refused_threads, (uint64_t)tid, true);
    pw_error_add_prefix(&cause, "%s cannot be sampled here: ", member->status.name);
    pw_batch_add_notice(batch, "%s", cause.message);
    watch->findings.refusal = cause;
}

static void report_resident_memory(const pw_watch *watch, uint64_t now_ns, pw_batch *batch)
{
    PW_EACH (member, &watch->tree.members) {
        pw_resident_record record = {now_ns, member->status.resident_bytes};
        if (record.bytes > 0 && pw_plan_covers(watch->outside->plan, now_ns))
            memcpy(pw_batch_add_record(batch, member->pid, member->pid, PW_RECORD_RESIDENT,
                                       sizeof record),
                   &record, sizeof record);
    }
}

void pw_watch_patrol(pw_watch *watch, pw_batch *batch)
{
    int64_t now_ns = pw_now_ns();
    if (now_ns < watch->scan_due_ns || (uint64_t)now_ns >= watch->outside->plan->window_end_ns)
        return;
    int64_t cpu_ns = pw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    scan(watch);
    int64_t cost_ns = pw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    int64_t shortest_ns = watch->outside->plan->outside_leads ? LEISURELY_SCAN_INTERVAL_NS
                                                              : SHORTEST_SCAN_INTERVAL_NS;
    watch->scan_due_ns = now_ns + PW_MAX(cost_ns * SCAN_COST_FRACTION, shortest_ns);
    report_resident_memory(watch, (uint64_t)now_ns, batch);
    PW_EACH (member, &watch->tree.members) {
        if (member->status.is_held_by_tracer && watch->outside->calls.channel != NULL)
            watch->outside->calls.channel->traced_pid = member->pid; /* it guards no data */
        PW_EACH (tid, &member->threads)
            if (lacks_sampler(watch, member, *tid))
                follow_stray(watch, member, *tid, batch);
    }
}

void pw_watch_regroup(pw_watch *watch, pw_batch *batch)
{
    if (pw_outside_needs_regrouping(watch->outside)) {
        scan(watch);
        pw_outside_regroup(watch->outside, &watch->tree, batch);
    }
}

static void count_running(pw_watch *watch)
{
    pw_watch_findings *findings = &watch->findings;
    findings->running_count = 0;
    PW_EACH (member, &watch->tree.members)
        if (member->status.is_running && findings->running_count++ == 0)
            memcpy(findings->running_name, member->status.name, sizeof findings->running_name);
}

void pw_watch_finish(pw_watch *watch)
{
    /* Only a command has an agent's path; a process that was attached to is meant to go on. */
    bool ran_command = watch->outside->remotes.agent_path != NULL;
    watch->findings.missed_kernel =
        ran_command && watch->outside->families.count > 0 && !watch->outside->sees_kernel;
    scan(watch);
    if (ran_command)
        count_running(watch);
    for (int i = 0; i < ENDING_WAITS && watch->findings.running_count > 0; i++) {
        nanosleep(&ENDING_WAIT, NULL);
        pw_process_tree_scan(&watch->tree);
        count_running(watch);
    }
}

void pw_watch_free(pw_watch *watch)
{
    pw_process_tree_free(&watch->tree);
    pw_map_free(&watch->refused_threads);
}
