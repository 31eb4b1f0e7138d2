/* The steps of reading a rank's trace, in the order in which trace.c takes them. */
#pragma once

#include "base/containers/heap.h"
#include "run/analysis/gpu/trace.h"
#include "run/store/timeline.h"
#include "run/store/value.h"

/* ---- trace.c: the events of several tracks, in order of start */

typedef struct pw_event_reader {
    pw_event_cursor *cursor;
    const pw_event *event;
    size_t number; /* in the order of adding */
} pw_event_reader;

typedef struct pw_event_merge {
    PW_ARRAY(pw_event_reader *) readers;
    pw_heap waiting;
    pw_event_reader *given;
} pw_event_merge;

/* Adds to a zeroed merge the track's events in the source's time. `contexts` may be NULL. */
void pw_event_merge_add(pw_event_merge *merge, const pw_trace_source *source, pw_id track,
                        const bool *contexts, bool with_attributes);
const pw_event_reader *pw_event_merge_next(pw_event_merge *merge);
bool pw_event_merge_close(pw_event_merge *merge, pw_error *error);

/* By context number, for the caller to free; NULL if no context has any of the roles, which are
 * bits numbered by pw_site_role. */
bool *pw_contexts_in_roles(const pw_trace_source *source, unsigned roles);

static inline const pw_site *pw_site_of_event(const pw_trace_source *source, const pw_event *event)
{
    return &source->sites->list.items[source->site_of_context[event->context]];
}

/* NaN if the event has no such number. */
static inline double pw_event_number(const pw_event *event, const char *key)
{
    return pw_value_number(pw_attributes_find(event->attributes, key));
}

/* ---- gloo.c */

typedef PW_ARRAY(pw_event) pw_events;

/* Gives the collectives in order of start. */
bool pw_find_gloo_work(const pw_trace_source *source, pw_events *work, pw_error *error);

/* ---- read_host.c */

bool pw_read_host(pw_rank_trace *trace, const pw_trace_source *source, pw_error *error);

/* ---- read_activities.c */

/* Adds the `gloo_work` of a rank that has no other activities. */
bool pw_read_activities(pw_rank_trace *trace, const pw_trace_source *source,
                        const pw_events *gloo_work, pw_error *error);

/* ---- grids.c */

typedef struct pw_grids {
    double multiprocessors; /* NaN if the run as a whole does not say */
    pw_map few_blocks;      /* of the launches that have fewer than that; for the caller to free */
} pw_grids;

bool pw_read_grids(pw_grids *grids, const pw_trace_source *source, pw_error *error);
/* The part of the multiprocessors that have a block of it; 1 if unknown. `launch` may be NULL. */
float pw_fill_of_kernel(const pw_grids *grids, const pw_event *kernel, const pw_flow *launch);

/* ---- collective_arguments.c */

#define PW_COLLECTIVE_NAME_KEY "Collective name"

/* The ranges of PyTorch and NCCL around the launches of a rank's collectives. */
typedef struct pw_labels {
    PW_ARRAY(struct pw_label) list; /* by start */
    PW_ARRAY(size_t) sized_by;      /* for each collective, the label that gave its size, from 1 */
    size_t open_groups;             /* of NCCL's calls */
} pw_labels;

bool pw_read_labels(pw_labels *labels, const pw_trace_source *source, pw_error *error);
/* The kind, size and group of the rank's next collective, from its event and its launch's label. */
pw_collective pw_describe_collective(pw_labels *labels, const pw_trace_source *source,
                                     const pw_event *event, int64_t launch_ns);
/* Shares each label's bytes equally among the collectives that it launched, and frees the labels.
 */
void pw_finish_labels(pw_labels *labels, pw_collectives *collectives);

/* ---- dependencies.c */

void pw_infer_dependencies(pw_rank_trace *trace, const pw_sites *sites);
