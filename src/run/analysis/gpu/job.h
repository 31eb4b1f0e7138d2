/* Where the time of a GPU job or a distributed training job goes: for each GPU, each step and each
 * collective, and along the critical path. docs/internals/gpu.md explains the methods. */
#pragma once

#include "base/syntax/json_writer.h"
#include "run/analysis/gpu/trace.h"

/* The number of the one step of a trace that marks none. */
#define PW_WHOLE_TRACE (-1)
#define PW_NO_RANK UINT32_MAX

typedef enum pw_idle_cause {
    PW_IDLE_HOST,    /* the next work had not been launched */
    PW_IDLE_STREAM,  /* it had, but waited for another stream */
    PW_IDLE_LAUNCH,  /* the short gap between two queued launches */
    PW_IDLE_UNKNOWN, /* the trace lacks the launch, or what held the work up after it */
    PW_IDLE_CAUSE_COUNT,
} pw_idle_cause;

/* One GPU of one rank, or the CPU of a rank that has none. Work that overlaps counts once. */
typedef struct pw_breakdown {
    uint32_t rank; /* an index into the job's */
    int64_t gpu;   /* or PW_NO_GPU */
    double span_ns;
    double compute_ns;
    double copy_ns;
    double communication_ns;
    double exposed_ns;   /* of that, while no other kernel ran */
    double peer_wait_ns; /* of that, until the last rank had arrived */
    double idle_ns;
    double idle_by_cause_ns[PW_IDLE_CAUSE_COUNT];
    double short_gaps_ns; /* the idle time between launches in quick succession */
} pw_breakdown;

/* Sums over all ranks, for one site. */
typedef enum pw_site_time {
    PW_TIME_KERNELS,
    PW_TIME_SMALL_GRIDS, /* of kernels with fewer blocks than the GPU has multiprocessors */
    PW_TIME_PAGEABLE_COPIES,
    PW_TIME_SYNCHRONIZATION,
    PW_TIME_GPU_IDLE, /* of the host, while a GPU had nothing to do */
    PW_TIME_CPU,      /* of all threads */
    PW_SITE_TIME_COUNT,
} pw_site_time;

typedef struct pw_site_times {
    double ns[PW_SITE_TIME_COUNT];
} pw_site_times;

/* The time that a rank worked in a site and beneath it during one step. */
typedef struct pw_site_work {
    uint32_t site;
    float host_ns; /* without its waits */
    float gpu_ns;  /* without collectives */
} pw_site_work;

typedef struct pw_job_rank {
    int64_t number;
    const char *process;     /* in words, if the run gives no rank and `number` only counts */
    size_t source;           /* its place among all that pw_find_rank_tracks gave */
    int64_t clock_offset_ns; /* added to its times, it makes them comparable with other ranks' */
    int64_t start_ns;
    int64_t end_ns;
    pw_step_marks steps; /* at least one; each owns the time until the next starts */
    pw_collectives collectives;
    PW_ARRAY(pw_site_work) work;  /* the notable sites, by step and then by site */
    PW_ARRAY(size_t) work_starts; /* for each step, and one more */
    pw_rank_trace trace;          /* the part that the critical path covers */
} pw_job_rank;

/* One collective, as several ranks took part in it. */
typedef struct pw_collective_match {
    int64_t step;
    int64_t all_arrived_ns; /* on the comparable clock */
    uint32_t last_rank;
} pw_collective_match;

/* All collectives of one kind, size and group. Times are the means over the ranks. */
typedef struct pw_collective_total {
    const char *kind;
    const char *group; /* "" if unknown */
    double bytes;
    double count;
    double matched_count;
    double wait_ns;
    double transfer_ns;
    double bytes_per_second;     /* 0 if unknown */
    double bus_bytes_per_second; /* as nccl-tests counts it; 0 if unknown */
} pw_collective_total;

typedef enum pw_piece_kind {
    PW_PIECE_HOST,
    PW_PIECE_LAUNCH, /* from when work could start until it did */
    PW_PIECE_KERNEL,
    PW_PIECE_COPY,
    PW_PIECE_COMMUNICATION,
    PW_PIECE_SYNCHRONIZATION, /* from when the awaited work ended until the host went on */
    PW_PIECE_UNKNOWN,         /* before work that was held up by something outside the trace */
    PW_PIECE_KIND_COUNT,
} pw_piece_kind;

/* A stretch of time in which one thing happened, which something else had to wait for. */
typedef struct pw_piece {
    pw_piece_kind kind;
    uint32_t rank;
    uint32_t site;
    pw_id track;
    int64_t start_ns;
    int64_t end_ns;
    const pw_activity *activity; /* NULL on the host */
    int64_t stretch_ns;          /* on the host: from the launch or wait before it to the next */
} pw_piece;

typedef struct pw_job_step {
    int64_t number;
    int64_t start_ns; /* of the last rank to start it, on the comparable clock */
    int64_t end_ns;   /* the next one's start */
    double time_ns;   /* of the slowest rank */
    uint32_t straggler;
    double delay_ns;  /* the mean over the ranks that depended on it */
    uint32_t cause;   /* the site in which it spent `excess_ns` more than the others */
    uint32_t detail;  /* the innermost site that has most of that */
    double excess_ns; /* 0 if nothing was found */
    bool is_cause_on_gpu;
    double others_work_ns; /* the median of the other ranks' work there, on the host or the GPU */
    double lead_ns;        /* how much less the straggler's is, without the excess */
    double path_ns[PW_PIECE_KIND_COUNT]; /* all 0 outside the part that the path covers */
} pw_job_step;

typedef struct pw_gpu_job {
    pw_sites sites;
    PW_ARRAY(pw_job_rank) ranks; /* in order of number */
    int64_t world_size;          /* 0 if unknown; it may be more than the ranks that are here */
    bool has_step_marks;
    bool is_sampled; /* as in pw_rank_trace */
    uint64_t kernel_count;
    pw_map cpus; /* a key for each that some rank was allowed to use; none if that is unknown */
    int64_t short_gap_ns; /* about what the host may need just to get from one launch to the next */
    PW_ARRAY(pw_breakdown) breakdowns;
    PW_ARRAY(pw_site_times) site_times;
    PW_ARRAY(pw_job_step) steps;
    PW_ARRAY(pw_collective_match) matches;
    PW_ARRAY(pw_collective_total) collective_totals; /* the longest first */

    struct pw_job_graph *graph;
    PW_ARRAY(pw_piece) path; /* the critical path, in order */
    double path_ns;
    bool is_path_partial; /* the job is large, and the path covers only some of its steps */
} pw_gpu_job;

typedef struct pw_gpu_job_options {
    int64_t from_ns; /* work that reaches outside this time is left out */
    int64_t to_ns;
    bool needs_path;
    int64_t path_step; /* where a partial path starts; PW_WHOLE_TRACE for the middle */
} pw_gpu_job_options;

#define PW_WHOLE_GPU_JOB ((pw_gpu_job_options){INT64_MIN, INT64_MAX, true, PW_WHOLE_TRACE})

/* A quick look at the names: whether the run has GPU work or collectives. */
bool pw_is_gpu_job(const pw_run *run);
/* A run with no GPU work, collectives or steps gives a job with no ranks. Free the job whatever the
 * outcome. */
bool pw_gpu_job_analyse(pw_gpu_job *job, pw_run *run, const pw_gpu_job_options *options,
                        pw_error *error);
void pw_gpu_job_free(pw_gpu_job *job);

/* ---- steps.c */

/* The index of the rank's step that owns a moment. */
size_t pw_rank_step_at(const pw_job_rank *rank, int64_t time_ns);
/* How much longer the rank worked in a site, during its step at `step_index`, than the median of
 * the other ranks. `own_ns` receives its own time there. */
double pw_excess_ns(const pw_gpu_job *job, uint32_t rank, size_t step_index, uint32_t site,
                    bool on_gpu, double *own_ns);

/* ---- path.c */

/* A change to the job, whose effect on the critical path is to be found. */
typedef struct pw_what_if {
    double (*share_removed)(const pw_piece *piece, void *data); /* from 0 to 1; may be NULL */
    void *data;
    bool drops_synchronization;
} pw_what_if;

/* Replays the job with the change, and gives how much shorter the critical path becomes. */
double pw_path_saved_ns(const pw_gpu_job *job, const pw_what_if *change);

/* The time on the path of each site, by kind of piece and rank. */
typedef struct pw_path_total {
    pw_piece_kind kind;
    uint32_t rank;
    uint32_t site; /* one of those that have the name and the caller in the user's code */
    double time_ns;
} pw_path_total;

typedef PW_ARRAY(pw_path_total) pw_path_totals;

/* Fills the empty `totals`, the longest first, for one step or with NULL for all. */
void pw_total_path(const pw_gpu_job *job, const pw_job_step *step, pw_path_totals *totals);
bool pw_piece_is_in_step(const pw_gpu_job *job, const pw_piece *piece, const pw_job_step *step);
const pw_job_step *pw_find_job_step(const pw_gpu_job *job, int64_t number);

/* ---- job_json.c. Each writes an array under `key`. */

const char *pw_piece_kind_name(pw_piece_kind kind);
void pw_write_breakdowns(const pw_gpu_job *job, pw_json *json, const char *key);
void pw_write_steps(const pw_gpu_job *job, pw_json *json, const char *key);
void pw_write_collectives(const pw_gpu_job *job, pw_json *json, const char *key);
void pw_write_path_totals(const pw_gpu_job *job, const pw_job_step *step, pw_json *json,
                          const char *key);

/* Whether most of the time in collectives is in ones that were found on other ranks too. */
bool pw_is_mostly_matched(const pw_gpu_job *job);

/* Sentences on what the trace lacks and how to record it, or NULL where it lacks nothing. */
const char *pw_steps_hint(const pw_gpu_job *job);
const char *pw_collectives_hint(const pw_gpu_job *job);
