/* What the stages of finding a job's delays share. They work on one stretch of time at once, on all
 * ranks, so that memory stays bounded and the stretches can go to different machines. */
#pragma once

#include "run/analysis/mpi/delays.h"
#include "run/analysis/mpi/trace.h"
#include "run/analysis/waits/landmarks.h"

/* A thread that calls MPI. */
typedef struct pw_mpi_party {
    pw_mpi_thread tracks;
    size_t file;
    int64_t rank;
    uint32_t host;
    int64_t shift_ns;      /* to the job's clock, roughly */
    int64_t host_shift_ns; /* the part of that which makes up for a wrong clock */
    bool is_chosen;        /* its waits are asked for */
} pw_mpi_party;

/* A function of MPI and the program's place that calls it. It is interned, and so is its text. */
typedef struct pw_mpi_caller {
    const char *call; /* NULL outside MPI */
    pw_wait_place place;
    uint32_t site; /* a number for the place alone */
} pw_mpi_caller;

/* Times are on the job's clock. */
typedef struct pw_mpi_slice {
    int64_t start_ns;
    int64_t end_ns;
    int64_t skipped_ns; /* -1 unless it was kept as a sample */
    uint32_t party;
    uint32_t caller;
} pw_mpi_slice;

typedef struct pw_mpi_part {
    uint64_t id;
    int64_t ready_ns;
    uint32_t slice;
    uint32_t party_count; /* that the message or the collective has */
    uint8_t kind;         /* a pw_mpi_mark_kind */
    bool holds_all;
} pw_mpi_part;

/* All the waits at one call, for one late party. */
typedef struct pw_mpi_group {
    uint32_t caller;
    uint32_t late_party;
    const char *why;      /* "late sender", ... */
    uint32_t late_caller; /* of the call that ended the longest wait */
    double longest_ns;
    double all_ns;
    double wait_ns; /* this and the rest count only the chosen parties */
    double count;
    double occasions;
    size_t approaches_end; /* just past its latest two; 0 if it has none */
} pw_mpi_group;

/* The time that a late party, or the one that waited for it, took to get to the meeting. */
typedef struct pw_mpi_approach {
    int64_t from_ns;
    int64_t to_ns;
    uint32_t party;
    uint32_t group;
    float weight; /* how many like it this one stands for */
    bool is_late;
} pw_mpi_approach;

typedef struct pw_mpi_job {
    pw_run *run; /* or else it is in the files at `paths` */
    char *const *paths;
    size_t file_count;
    PW_ARRAY(pw_mpi_party) parties; /* by file */
    pw_intern_table hosts;
    int64_t rank_count;
    uint64_t event_count;
    pw_intern_table texts;
    pw_intern_table callers;
    pw_intern_table sites;

    /* The rest is of the present stretch, which owns the calls that end in it. */
    int64_t from_ns;
    int64_t to_ns;
    PW_ARRAY(int64_t) host_offsets_ns; /* added to `shift_ns` */
    PW_ARRAY(pw_mpi_slice) slices;
    PW_ARRAY(pw_mpi_part) parts; /* by id, and then by `ready_ns` */
    PW_ARRAY(pw_mpi_group) groups;
    PW_ARRAY(pw_mpi_approach) approaches;
    pw_map main_groups; /* by party and site: the group in which it waits longest there */
} pw_mpi_job;

static inline const pw_mpi_caller *pw_mpi_caller_at(const pw_mpi_job *job, uint32_t caller)
{
    return (const pw_mpi_caller *)pw_intern_text(&job->callers, caller);
}

static inline bool pw_mpi_makes_party(const pw_mpi_part *part)
{
    return part->kind <= PW_MPI_MARK_COLLECTIVE;
}

/* ---- read.c */

/* Leaves the job with no parties if the files are not those of one job's ranks. */
bool pw_mpi_find_parties(pw_mpi_job *job, pw_error *error);
/* Calls `visit` for each party in order, with its run open. */
bool pw_mpi_visit_parties(pw_mpi_job *job,
                          bool (*visit)(pw_mpi_job *job, pw_run *run, uint32_t party, void *data,
                                        pw_error *error),
                          void *data, pw_error *error);
/* Fills `count` - 1 times that cut the job into stretches with about as many calls. */
bool pw_mpi_find_cuts(pw_mpi_job *job, int64_t *cuts_ns, size_t count, pw_error *error);
bool pw_mpi_read_stretch(pw_mpi_job *job, pw_error *error);
/* The index just past the parts that have the id of the one at `first`. */
size_t pw_mpi_end_of_parts(const pw_mpi_job *job, size_t first);
void pw_mpi_sort_parts(pw_mpi_job *job);
/* The outermost MPI function on a stack, if any, and the program's own place above it. */
uint32_t pw_mpi_caller_of(pw_mpi_job *job, pw_stack_guide *guide, pw_id context);
const char *pw_mpi_keep_text(pw_mpi_job *job, const char *text);
void pw_mpi_job_free(pw_mpi_job *job);

/* ---- The later stages, in order */

void pw_mpi_align_clocks(pw_mpi_job *job);                                  /* clocks.c */
void pw_mpi_match(pw_mpi_job *job);                                         /* match.c */
bool pw_mpi_blame(pw_mpi_job *job, pw_mpi_delays *delays, pw_error *error); /* blame.c */
