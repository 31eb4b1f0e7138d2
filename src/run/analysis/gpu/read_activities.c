/* Reads a rank's kernels, copies and collectives, with their launches. It knows the attributes of
 * our own recorder, of PyTorch's profiler and of Nsight Systems. */
#include <string.h>

#include "base/containers/search.h"
#include "run/analysis/gpu/reading.h"

enum {
    NSIGHT_PAGEABLE = 0
};

typedef struct activity_track {
    uint32_t stream;
    bool is_on_cpu;
    PW_ARRAY(pw_flow) launches; /* by arrival */
    size_t next_launch;
} activity_track;

typedef struct activity_reader {
    pw_rank_trace *trace;
    const pw_trace_source *source;
    PW_ARRAY(activity_track) tracks;
    pw_map stream_of_thread;
    pw_event_merge merge;
    pw_labels labels;
    pw_grids grids;
} activity_reader;

static bool is_pageable(const pw_site *site, const pw_event *event)
{
    return strstr(site->name, "Pageable") || pw_event_number(event, "srcKind") == NSIGHT_PAGEABLE ||
           pw_event_number(event, "dstKind") == NSIGHT_PAGEABLE;
}

static bool keep_launch(const pw_flow *flow, void *data)
{
    pw_array_push(&((activity_track *)data)->launches, *flow);
    return true;
}

static uint32_t stream_of(activity_reader *reader, pw_id track, bool is_on_cpu)
{
    const pw_trace_source *source = reader->source;
    pw_run *run = source->timeline->run;
    bool added;
    uint64_t *stream =
        pw_map_slot(&reader->stream_of_thread, pw_run_track(run, track)->thread, &added);
    if (added) {
        *stream = reader->trace->gpu_of_stream.count;
        pw_array_push(&reader->trace->gpu_of_stream,
                      is_on_cpu ? PW_NO_GPU : pw_gpu_of_track(run, source->tracks, track));
    }
    return (uint32_t)*stream;
}

/* `contexts` chooses the collectives of a CPU thread, and is NULL for a GPU's track. */
static bool add_track(activity_reader *reader, pw_id id, const bool *contexts, pw_error *error)
{
    const pw_trace_source *source = reader->source;
    pw_run *run = source->timeline->run;
    activity_track *track = pw_array_add(&reader->tracks);
    *track =
        (activity_track){stream_of(reader, id, contexts != NULL), .is_on_cpu = contexts != NULL};
    pw_event_merge_add(&reader->merge, source, id, contexts, true);
    int64_t shift_ns = source->timeline->shift_ns;
    return track->is_on_cpu ||
           pw_run_visit_flows(run, id, PW_FLOWS_ARRIVING,
                              source->from_ns == INT64_MIN ? INT64_MIN : source->from_ns - shift_ns,
                              source->to_ns == INT64_MAX ? INT64_MAX : source->to_ns - shift_ns,
                              keep_launch, track, error);
}

static bool add_tracks(activity_reader *reader, const bool *host_collectives, pw_error *error)
{
    PW_EACH (id, &reader->source->tracks->devices)
        if (!add_track(reader, *id, NULL, error))
            return false;
    PW_EACH (id, &reader->source->tracks->threads)
        if (host_collectives && !add_track(reader, *id, host_collectives, error))
            return false;
    return true;
}

/* NULL if the trace lacks it. */
static const pw_flow *take_launch(activity_track *track, const pw_event *event)
{
    const pw_flow *launches = track->launches.items;
    while (track->next_launch < track->launches.count &&
           launches[track->next_launch].to_ns < event->start_ns)
        track->next_launch++;
    bool is_there = track->next_launch < track->launches.count &&
                    launches[track->next_launch].to_ns == event->start_ns;
    return is_there ? &launches[track->next_launch++] : NULL;
}

static int64_t launch_on_gpu(const activity_reader *reader, const pw_flow *launch)
{
    if (!launch)
        return PW_NO_TIME;
    /* The two clocks can disagree by microseconds. */
    int64_t launch_ns = PW_MIN(launch->from_ns, launch->to_ns) + reader->source->timeline->shift_ns;
    return launch_ns < reader->source->from_ns ? PW_NO_TIME : launch_ns;
}

/* Nothing ties a CPU's collective to the call that asked for it, so the latest is taken. */
static int64_t launch_on_cpu(const activity_reader *reader, int64_t start_ns)
{
    const pw_host_calls *calls = &reader->trace->calls;
    size_t count = PW_COUNT_LEADING(i, calls->count, calls->items[i].start_ns <= start_ns);
    bool is_issue = count && reader->source->sites->list.items[calls->items[count - 1].site].role ==
                                 PW_SITE_ISSUE;
    return is_issue ? calls->items[count - 1].start_ns : start_ns;
}

static void add_collective(activity_reader *reader, pw_activity *activity, const pw_event *event)
{
    pw_collective collective =
        pw_describe_collective(&reader->labels, reader->source, event, activity->launch_ns);
    collective.start_ns = activity->start_ns;
    collective.end_ns = activity->end_ns;
    collective.launch_ns = activity->launch_ns;
    pw_array_push(&reader->trace->collectives, collective);
    activity->collective = (uint32_t)reader->trace->collectives.count;
}

static void add_activity(activity_reader *reader, activity_track *track, const pw_event *event)
{
    const pw_trace_source *source = reader->source;
    pw_rank_trace *trace = reader->trace;
    int64_t start_ns = event->start_ns + source->timeline->shift_ns;
    const pw_flow *launch = take_launch(track, event);
    pw_activity activity = {
        .start_ns = start_ns,
        .end_ns = start_ns + event->duration_ns,
        .launch_ns =
            track->is_on_cpu ? launch_on_cpu(reader, start_ns) : launch_on_gpu(reader, launch),
        .site = source->site_of_context[event->context],
        .track = event->track,
        .stream = track->stream,
        .fill = 1,
    };
    const pw_site *site = pw_site_of_event(source, event);
    if (activity.start_ns < source->from_ns || activity.end_ns > source->to_ns ||
        site->role == PW_SITE_STREAM_WAIT)
        return;
    if (site->role == PW_SITE_COPY) {
        activity.kind = PW_ACTIVITY_COPY;
        activity.is_pageable = is_pageable(site, event);
    } else if (site->role == PW_SITE_COLLECTIVE_KERNEL || track->is_on_cpu) {
        activity.kind = PW_ACTIVITY_COLLECTIVE;
        add_collective(reader, &activity, event);
    } else {
        activity.fill = pw_fill_of_kernel(&reader->grids, event, launch);
    }
    pw_array_push(&trace->activities, activity);
    trace->start_ns = PW_MIN(trace->start_ns, activity.start_ns);
    trace->end_ns = PW_MAX(trace->end_ns, activity.end_ns);
    trace->event_count++;
}

bool pw_read_activities(pw_rank_trace *trace, const pw_trace_source *source,
                        const pw_events *gloo_work, pw_error *error)
{
    activity_reader reader = {trace, source};
    bool *host_collectives = pw_contexts_in_roles(source, 1U << PW_SITE_HOST_COLLECTIVE);
    bool is_read = pw_read_labels(&reader.labels, source, error) &&
                   pw_read_grids(&reader.grids, source, error) &&
                   add_tracks(&reader, host_collectives, error);
    for (const pw_event_reader *next; is_read && (next = pw_event_merge_next(&reader.merge));)
        add_activity(&reader, &reader.tracks.items[next->number], next->event);
    PW_EACH (work, gloo_work)
        add_activity(&reader, &(activity_track){stream_of(&reader, work->track, true), true}, work);
    is_read &= pw_event_merge_close(&reader.merge, error);
    PW_EACH (track, &reader.tracks)
        pw_array_free(&track->launches);
    pw_array_free(&reader.tracks);
    pw_finish_labels(&reader.labels, &trace->collectives);
    pw_map_free(&reader.grids.few_blocks);
    pw_map_free(&reader.stream_of_thread);
    free(host_collectives);
    return is_read;
}
