/* Decides which of a run's tracks belong to which rank. */
#include <string.h>

#include "base/text/strings.h"
#include "run/analysis/gpu/trace.h"
#include "run/analysis/waits/markers.h"
#include "run/store/names.h"

static bool counts(const pw_run *run, const pw_track *track, const char *name)
{
    const pw_metric *metric = pw_run_metric(run, track->metric);
    return metric && pw_equal(metric->name, name);
}

static bool is_device_track(const pw_run *run, const pw_track *track)
{
    return counts(run, track, PW_METRIC_GPU_TIME) ||
           counts(run, track, PW_METRIC_GPU_TRANSFER_TIME);
}

static pw_id process_of(const pw_run *run, pw_id track)
{
    const pw_thread *thread = pw_run_thread(run, pw_run_track(run, track)->thread);
    return thread ? thread->process : 0;
}

/* Our recorder and Nsight Systems keep the device above the stream's number. PyTorch's profiler
 * makes each device a process, and so does rocprof, which numbers it in its name. */
static int64_t gpu_of(const pw_run *run, pw_id track)
{
    const pw_thread *thread = pw_run_thread(run, pw_run_track(run, track)->thread);
    const pw_process *process = pw_run_process(run, thread->process);
    if (thread->tid > UINT32_MAX)
        return (thread->tid >> 32) - 1;
    if (pw_starts_with(process->name, "GPU"))
        return (int64_t)(strtoul(process->name + strlen("GPU"), NULL, 10) & INT32_MAX);
    return PW_MAX(process->pid, 0);
}

/* rocprof's timeline does not say which GPU a copy is for, so it goes with the first. */
int64_t pw_gpu_of_track(const pw_run *run, const pw_rank_tracks *rank, pw_id track)
{
    if (pw_starts_with(pw_run_process(run, process_of(run, track))->name, "COPY"))
        PW_EACH (other, &rank->devices)
            if (process_of(run, *other) != process_of(run, track))
                return gpu_of(run, *other);
    return gpu_of(run, track);
}

static bool keep_first_source(const pw_flow *flow, void *data)
{
    *(pw_id *)data = flow->from_track;
    return false;
}

/* Some tools give each GPU a process that has nothing else. */
static bool is_only_a_device(const pw_run *run, pw_id track)
{
    return pw_run_thread(run, pw_run_track(run, track)->thread)->tid <= UINT32_MAX &&
           pw_run_process(run, process_of(run, track))->rank < 0;
}

/* For each process, the one that launched its GPU work, or else itself. Devices whose launches are
 * not in the trace go with the first device. */
static pw_id *find_owners(pw_run *run)
{
    const pw_run_info *about = pw_run_about(run);
    pw_id *owners = PW_NEW(pw_id, (size_t)about->process_count + 1);
    for (pw_id id = 1; id <= about->process_count; id++)
        owners[id] = id;
    pw_id first_device = 0;
    for (pw_id id = 1; id <= about->track_count; id++) {
        pw_id process = process_of(run, id);
        if (!process || !is_device_track(run, pw_run_track(run, id)))
            continue;
        first_device = first_device ? first_device : process;
        pw_id launcher = 0;
        pw_run_visit_flows(run, id, PW_FLOWS_ARRIVING, INT64_MIN, INT64_MAX, keep_first_source,
                           &launcher, NULL);
        if (pw_run_track(run, launcher) && process_of(run, launcher))
            owners[process] = process_of(run, launcher);
        else if (owners[process] == process && is_only_a_device(run, id))
            owners[process] = owners[first_device];
    }
    return owners;
}

static pw_rank_tracks *tracks_for(const pw_timeline *timeline, pw_id owner, pw_map *known,
                                  pw_rank_tracks_list *ranks)
{
    const pw_process *process = pw_run_process(timeline->run, owner);
    int64_t rank = process->rank >= 0 ? process->rank : timeline->rank;
    bool added;
    uint64_t *index = pw_map_slot(known, (uint64_t)(rank >= 0 ? rank : -(int64_t)owner), &added);
    if (added) {
        *index = ranks->count;
        pw_array_push(ranks, (pw_rank_tracks){rank, process->pid, owner});
    }
    return &ranks->items[*index];
}

static int compare_ranks(const void *left, const void *right)
{
    const pw_rank_tracks *a = left;
    const pw_rank_tracks *b = right;
    if (a->rank != b->rank)
        return PW_COMPARE(a->rank, b->rank);
    return a->pid != b->pid ? PW_COMPARE(a->pid, b->pid) : PW_COMPARE(a->process, b->process);
}

/* Samples by the clock also say what a blocked thread was doing. */
static bool shows_host(const pw_run *run, const pw_track *track)
{
    if (pw_run_thread(run, track->thread)->kind != PW_THREAD_CPU)
        return false;
    if (track->kind != PW_TRACK_SAMPLES)
        return track->metric != 0;
    bool has_wall_time = pw_run_find_metric(run, PW_METRIC_WALL_TIME) != 0;
    return counts(run, track, has_wall_time ? PW_METRIC_WALL_TIME : PW_METRIC_CPU_TIME);
}

void pw_find_rank_tracks(const pw_timeline *timeline, pw_rank_tracks_list *ranks)
{
    pw_run *run = timeline->run;
    pw_id *owners = find_owners(run);
    pw_map known = {0};
    for (pw_id id = 1; id <= pw_run_about(run)->track_count; id++) {
        const pw_track *track = pw_run_track(run, id);
        pw_id owner = owners[process_of(run, id)];
        if (!owner || !track->event_count)
            continue;
        pw_rank_tracks *rank = tracks_for(timeline, owner, &known, ranks);
        if (is_device_track(run, track))
            pw_array_push(&rank->devices, id);
        else if (counts(run, track, PW_METRIC_WAIT_TIME))
            pw_array_push(&rank->waits, id);
        else if (shows_host(run, track))
            pw_array_push(&rank->threads, id);
    }
    pw_array_sort(ranks, compare_ranks);
    pw_map_free(&known);
    free(owners);
}

void pw_rank_tracks_list_free(pw_rank_tracks_list *ranks)
{
    PW_EACH (rank, ranks) {
        pw_array_free(&rank->devices);
        pw_array_free(&rank->threads);
        pw_array_free(&rank->waits);
    }
    pw_array_free(ranks);
}
