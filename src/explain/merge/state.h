/* The state of a merge, shared by its parts. */
#pragma once

#include "explain/merge/merge.h"
#include "run/analysis/compare/call_paths.h"
#include "run/analysis/mpi/trace.h"
#include "run/store/writer.h"

/* How a call path's total varies over the ranks that have it. */
typedef struct pw_tally {
    double sum;
    double minimum;
    double maximum;
    uint32_t present;
    int32_t maximum_rank;
} pw_tally;

typedef struct pw_merged_metric {
    const char *unit;
    PW_ARRAY(double) sums;      /* by context, where threads are not kept */
    PW_ARRAY(pw_tally) tallies; /* by call path */
} pw_merged_metric;

/* Items that every input so far has had, with the same value. */
typedef PW_ARRAY(pw_attribute) pw_common_items;

typedef struct pw_merger_state {
    const pw_merge_options *options;
    pw_writer *writer;
    bool keeps_timeline;
    size_t inputs_done;
    pw_arena storage;

    pw_call_paths paths;
    PW_ARRAY(uint32_t) path_of_context;
    PW_ARRAY(pw_id) first_context_of_path;
    PW_ARRAY(pw_merged_metric) metrics; /* by number less one */
    PW_ARRAY(double) rank_totals;       /* by call path; all 0 between ranks */

    pw_common_items provenance;
    pw_common_items metadata;
    pw_common_items combined; /* provenance that is summed over the inputs, or their highest */
    pw_intern_table notes;
    pw_intern_table code_keys; /* the functions whose code was copied, and the modules' builds */
    uint64_t rank_count;
    uint64_t incomplete_count;
    pw_run_info first_clock; /* only its start and its offset */

    bool has_mpi_calls;
    int64_t *clock_corrections_ns; /* by input; NULL where none are needed */
    pw_mpi_arrows arrows;
} pw_merger_state;

/* One input, with what its numbers become in the output. */
typedef struct pw_merge_input {
    pw_run *run;
    const pw_run_info *info;
    int64_t number;
    bool is_merged;
    PW_ARRAY(int64_t) ranks;  /* that it holds, if it is not merged */
    uint32_t *rank_of_thread; /* an index into `ranks` */
    pw_id *metrics;
    pw_id *frames;
    pw_id *contexts;
    pw_id *threads;
    pw_id *tracks;
    int64_t shift_ns;
} pw_merge_input;

/* facts.c: provenance, metadata, notes and the result that lists the ranks. */
bool pw_merge_facts(pw_merger_state *state, pw_merge_input *input, pw_error *error);
void pw_merge_conclude_facts(pw_merger_state *state);

/* mpi_calls.c: what ties the ranks of an MPI job together. */
bool pw_merge_mpi_clocks(pw_merger_state *state, pw_error *error);
bool pw_merge_mpi(pw_merger_state *state, const pw_merge_input *input, pw_error *error);
bool pw_merge_conclude_mpi(pw_merger_state *state, pw_error *error);

/* values.c: sums and spread. */
bool pw_merge_values(pw_merger_state *state, const pw_merge_input *input, pw_error *error);
void pw_merge_conclude_values(pw_merger_state *state);

/* timeline.c: processes, threads, tracks and events. Fills the input's `threads` and `tracks`. */
bool pw_merge_timeline(pw_merger_state *state, pw_merge_input *input, pw_error *error);
