/* One rank's events, in the one form that recorded runs and every imported trace are put into.
 * Times are on the job's clock. An index "from 1" is 0 for none. */
#pragma once

#include "run/analysis/gpu/sites.h"
#include "run/analysis/timelines.h"

#define PW_NO_TIME INT64_MIN
/* The device of a collective that runs on a CPU. */
#define PW_NO_GPU (-1)
/* A GPU that has its next work queued starts it within this. */
#define PW_LONGEST_HANDOVER_NS 30000
/* Work that is ready and does not start within this is held up by something outside the trace. */
#define PW_LONGEST_START_NS 1000000

typedef enum pw_activity_kind {
    PW_ACTIVITY_COMPUTE,
    PW_ACTIVITY_COPY,
    PW_ACTIVITY_COLLECTIVE,
} pw_activity_kind;

/* Work that the host starts and does not wait for at once: a kernel, a copy or a collective. */
typedef struct pw_activity {
    int64_t start_ns;
    int64_t end_ns;
    int64_t launch_ns; /* when the host asked for it; PW_NO_TIME if unknown */
    int64_t queued_ns; /* when the host had handed it over; the same */
    uint32_t site;
    pw_id track;
    uint32_t stream;
    uint32_t previous;   /* on its stream, from 1 */
    uint32_t after;      /* what it had to follow on another stream, from 1 */
    uint32_t collective; /* from 1 */
    float fill;          /* the part of the multiprocessors that have a block of it */
    uint8_t kind;
    bool is_pageable;
    bool was_held; /* by `after`, when it was otherwise ready */
} pw_activity;

/* What the host did, until the next segment starts. The threads that drive the rank count as one
 * host, since PyTorch's main thread and its backward thread take turns. */
typedef struct pw_host_segment {
    int64_t start_ns;
    uint32_t site;
    pw_id track : 31;
    bool is_waiting : 1;
} pw_host_segment;

typedef struct pw_host_call {
    int64_t start_ns;
    int64_t end_ns;
    uint32_t site;
    pw_id track;
    uint32_t awaited; /* for a wait: the activity, from 1 */
} pw_host_call;

typedef PW_ARRAY(pw_host_call) pw_host_calls;

/* One rank's part in a collective. Its texts are numbers in the sites' table. */
typedef struct pw_collective {
    int64_t start_ns;
    int64_t end_ns;
    int64_t launch_ns;
    double bytes;         /* 0 if unknown */
    double message_bytes; /* as NCCL counts them, which in a gather or scatter is for each rank */
    uint32_t kind;        /* "allreduce", "alltoall", ... */
    uint32_t group;
    uint32_t group_size; /* 0 if unknown */
    uint32_t match;      /* from 1; the same in each rank that took part */
    int64_t wait_ns;     /* for the last of those */
    uint32_t peer;       /* from 1: the rank at the other end of a send or a receive, if known */
} pw_collective;

typedef PW_ARRAY(pw_collective) pw_collectives;

typedef struct pw_step_mark {
    int64_t number;
    int64_t start_ns;
    int64_t end_ns;
} pw_step_mark;

typedef PW_ARRAY(pw_step_mark) pw_step_marks;

/* All lists are in order of start. */
typedef struct pw_rank_trace {
    int64_t start_ns;
    int64_t end_ns;
    uint64_t event_count;
    bool is_sampled; /* only samples show the host, and only waits the collectives */
    PW_ARRAY(int64_t) gpu_of_stream;
    PW_ARRAY(pw_activity) activities;
    PW_ARRAY(pw_host_segment) host; /* the last only ends the one before it */
    pw_host_calls calls;            /* to the GPU's runtime, and for collectives */
    pw_host_calls waits;            /* which never overlap */
    pw_collectives collectives;
    pw_step_marks steps;
} pw_rank_trace;

/* ---- rank_tracks.c */

typedef struct pw_rank_tracks {
    int64_t rank; /* -1 if the run does not say */
    int64_t pid;
    pw_id process;
    PW_ARRAY(pw_id) devices; /* kernels and copies */
    PW_ARRAY(pw_id) threads; /* the slices and samples of CPU threads */
    PW_ARRAY(pw_id) waits;
} pw_rank_tracks;

typedef PW_ARRAY(pw_rank_tracks) pw_rank_tracks_list;

/* Sorts a run's tracks by rank, or where there are no ranks by the process that launched them. */
void pw_find_rank_tracks(const pw_timeline *timeline, pw_rank_tracks_list *ranks);
void pw_rank_tracks_list_free(pw_rank_tracks_list *ranks);
int64_t pw_gpu_of_track(const pw_run *run, const pw_rank_tracks *rank, pw_id track);

/* ---- trace.c */

/* Where a trace is read from. */
typedef struct pw_trace_source {
    const pw_timeline *timeline;
    const pw_rank_tracks *tracks;
    pw_sites *sites;
    const uint32_t *site_of_context;
    int64_t from_ns; /* activities that reach outside this time are left out */
    int64_t to_ns;
} pw_trace_source;

/* Free the trace whatever the outcome. */
bool pw_rank_trace_read(pw_rank_trace *trace, const pw_trace_source *source, pw_error *error);
void pw_rank_trace_free(pw_rank_trace *trace);

/* Visits the host's segments within a time, cut to it. A segment with no site fills any rest. */
typedef void pw_host_visit(const pw_host_segment *segment, int64_t start_ns, int64_t end_ns,
                           void *data);
void pw_visit_host(const pw_rank_trace *trace, int64_t from_ns, int64_t to_ns, pw_host_visit *visit,
                   void *data);
