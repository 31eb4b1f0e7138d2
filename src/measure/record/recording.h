/* One recording under way: the state that the decoder's files and the sources share. Only the
 * thread that called pw_record() touches it. */
#pragma once

#include "base/containers/intern.h"
#include "base/containers/map.h"
#include "measure/record/collect/watch.h"
#include "measure/record/environment.h"
#include "measure/record/plan.h"
#include "measure/record/source.h"
#include "run/symbols/symbol_list.h"
#include "run/symbols/symbolizer.h"

#define PW_MARKER_UNKNOWN "[unknown]" /* code that is in no file and that nothing names */

/* One program in one process. It enters the run with its first event. */
typedef struct pw_image_state {
    uint32_t number;
    int32_t pid;
    int64_t rank;
    pw_id id;
    const char *name;
    const char *program;              /* the file name of its executable */
    PW_ARRAY(pw_pause_record) pauses; /* and resumptions */
    pw_id counter_thread;             /* holds the tracks of the process as a whole */
    pw_id resident_track;
    uint64_t resident_bytes;
} pw_image_state;

/* Where a thread was last seen in the kernel. */
typedef struct pw_kernel_state {
    pw_id context;
    /* The kernel's own stacks beneath that: each has its outermost function first, and then NULL.
     */
    PW_ARRAY(const char *) names;
    size_t next_name;
    bool has_fresh_stacks; /* they are for the sample that comes next */
} pw_kernel_state;

typedef enum pw_openmp_state {
    PW_OPENMP_OUTSIDE,
    PW_OPENMP_IN_REGION,
    PW_OPENMP_AT_BARRIER, /* or between regions */
    PW_OPENMP_AT_LOCK,
} pw_openmp_state;

/* The threads of one program that the timer samples, and that run the same routine. */
typedef struct pw_crew {
    pw_id context; /* where one of them was last seen */
    uint64_t unsampled_ns;
} pw_crew;

typedef struct pw_thread_state {
    pw_image_state *image;
    pw_origin origin;
    char name[PW_THREAD_NAME_BYTES];
    const char *own_name; /* that its language gave it; NULL for none */
    pw_id cpu_track;
    pw_id wall_track;
    pw_id wait_track;
    pw_openmp_state openmp; /* at its last sample */
    bool has_samples;
    pw_crew *crew; /* NULL if it is in none */
    pw_id last_context;
    bool is_tie_for_last_stack; /* a period midway between two samples goes to each in turn */
    pw_kernel_state kernel;
    uint64_t last_ns;       /* when its CPU time was last accounted for, on the monotonic clock */
    int64_t unexplained_ns; /* CPU time less the samples that stand for it */
} pw_thread_state;

/* The frames that the descriptions of generated code give to a level. */
typedef struct pw_jit_naming {
    uint32_t chain; /* the number of the list of them; 0 if there are none */
    uint16_t count;
    bool is_whole; /* if not, they are those of a caller, and the level's own code follows */
} pw_jit_naming;

typedef struct pw_stack_level {
    pw_code_location location;
    pw_code_module *module; /* NULL for a frame that is not native */
    pw_id frame;            /* of a native frame, the outermost of those at its address */
    pw_jit_naming jit;
    pw_id context;
} pw_stack_level;

/* The last stack of a ring, outermost frame first. */
typedef struct pw_last_stack {
    pw_id root; /* 0, or [incomplete] */
    uint64_t time_ns;
    PW_ARRAY(pw_stack_level) levels;
} pw_last_stack;

typedef struct pw_stream_state {
    pw_thread_state *thread;
    pw_last_stack stack;
    pw_buffer pieces; /* of a payload that spans records */
} pw_stream_state;

/* What a code location belongs to: a module, or else a function of a language runtime. */
typedef struct pw_code_owner {
    pw_code_module *module;
    bool is_hidden; /* Perfwright's own wrappers, whose frames get no context */
    pw_language_id language;
    pw_id function;
    const char *file;
    int32_t first_line;
    pw_bytes line_table;
} pw_code_owner;

typedef struct pw_captured_stack {
    const pw_stack_level *levels;
    size_t count;
    pw_id root;
} pw_captured_stack;

/* CPU time that has no stack. */
typedef enum pw_gap_kind {
    PW_GAP_KERNEL,
    PW_GAP_UNSAMPLED,
    PW_GAP_LOADING,
    PW_GAP_FORK_AND_EXIT,
    PW_GAP_KINDS
} pw_gap_kind;

typedef struct pw_tally {
    uint64_t samples;
    uint64_t crew_samples;
    uint64_t skipped_samples; /* of those: they repeat a stack that was too slow to walk again */
    double sampled_ns;        /* the weight of all samples */
    uint64_t hidden_ns;       /* of that, the time marked as not sampled */
    double tail_ns;           /* of that, what threads used after their last samples */
    bool was_paused;
    uint64_t timer_samples;
    double timer_ns; /* the CPU time that they stand for */
    uint64_t dropped[PW_RING_KINDS];
    uint64_t damaged;
    uint64_t threads_on_timer;
    uint64_t programs_with_agent;
    int64_t unexplained_ns[PW_GAP_KINDS]; /* left over by threads that have ended */
} pw_tally;

typedef struct pw_sample_metrics {
    pw_id weight;
    pw_id count;
    pw_id wall;
    pw_id blocked;
    pw_id queued;
    pw_id idle;
} pw_sample_metrics;

typedef struct pw_running_source {
    const pw_source *source;
    void *state;
} pw_running_source;

struct pw_recording {
    const pw_record_options *options;
    pw_sampling_plan plan;
    pw_environment environment;
    pw_writer *writer;
    pw_symbolizer *symbolizer;
    PW_ARRAY(pw_running_source) sources;
    uint64_t start_ns; /* on the monotonic clock; the run's time 0 */
    uint64_t ended_ns; /* when the program ended, for the sources as they finish; 0 until then */
    pw_tick_scale ticks;
    char *host;
    int64_t rank;

    pw_batch *held_batch;      /* the oldest of a list */
    bool must_keep_up;         /* decoding looks at processes that are still running */
    uint64_t samples_received; /* whether decoded or held */
    pw_stream_state outside_stream;
    PW_ARRAY(pw_image_state *) images;
    PW_ARRAY(pw_thread_state *) threads;
    PW_ARRAY(pw_stream_state *) streams; /* of open rings, with gaps */
    PW_ARRAY(pw_code_owner) owners;
    PW_ARRAY(pw_captured_stack) captures;
    /* These give indexes into those arrays. */
    pw_map images_by_agent_number;
    pw_map images_by_pid;
    pw_map threads_by_image_and_tid;
    pw_map streams_by_number;
    pw_map owners_by_identity;
    pw_map captures_by_id;
    pw_map crews;          /* pointers, by image and routine */
    pw_map cpu_ns_at_exec; /* by pid */
    pw_code_module *program;
    pw_symbol_list kernel_symbols;
    bool has_kernel_stacks;
    bool has_kernel_symbols; /* or is to do without */
    struct pw_openmp_regions *openmp_regions;
    struct pw_states *states;     /* NULL without --wall */
    struct pw_autograd *autograd; /* NULL until a GPU is used */
    struct pw_jit *jit;           /* NULL until generated code is seen */
    struct pw_hot_code *hot_code; /* NULL until the first sample */
    pw_intern_table warnings;
    pw_arena storage;
    pw_sample_metrics metrics;
    pw_tally tally;
};

/* decode/batches.c. Takes the batch; NULL says that there are no more. */
void pw_decode_batch(pw_recording *recording, pw_batch *batch);
void pw_decode_free(pw_recording *recording);

/* decode/threads.c */
pw_image_state *pw_image_of(pw_recording *recording, const pw_ring_owner *owner);
void pw_begin_image(pw_recording *recording, const pw_ring_owner *owner,
                    const pw_process_record *record);
bool pw_is_paused_at(const pw_image_state *image, uint64_t time_ns);
pw_thread_state *pw_thread_in(pw_recording *recording, pw_image_state *image, int32_t tid);
void pw_name_thread(pw_recording *recording, pw_thread_state *thread, const char *name);
void pw_give_thread_own_name(pw_recording *recording, pw_thread_state *thread, const char *name,
                             size_t size);
/* Enters the thread in the run, if it is not there yet. */
const pw_origin *pw_origin_of(pw_recording *recording, pw_thread_state *thread);
void pw_note_resident_memory(pw_recording *recording, int32_t pid,
                             const pw_resident_record *record);
void pw_threads_free(pw_recording *recording);

/* decode/stacks.c. `size` is the whole record's, and has been checked against its fixed part. */
void pw_define_module(pw_recording *recording, const pw_ring_owner *owner,
                      const pw_module_record *record, size_t size);
void pw_define_code(pw_recording *recording, const pw_code_record *record, size_t size);
void pw_define_capture(pw_recording *recording, pw_image_state *image, pw_last_stack *last,
                       const pw_stack_record *record, size_t size);
pw_id pw_decode_stack(pw_recording *recording, pw_image_state *image, pw_last_stack *last,
                      const pw_stack_record *record, size_t size);
void pw_load_modules_of(pw_recording *recording, const pw_stack_record *record, size_t size);
/* NULL if the owner is unknown, or is not a module. */
const pw_code_module *pw_module_of_owner(const pw_recording *recording, uint64_t identity);
/* Gives the level, whose location is set, its module and its context under `parent`. */
void pw_resolve_level(pw_recording *recording, pw_id parent, pw_stack_level *level);
pw_captured_stack pw_find_capture(pw_recording *recording, uint64_t stack_id);
pw_id pw_marker_context(pw_recording *recording, pw_id parent, const char *name);

/* decode/kernel.c */
void pw_add_kernel_stack(pw_recording *recording, pw_thread_state *thread,
                         const uint64_t *addresses, size_t count);
/* For a sample in the kernel with these flags. It becomes the thread's `kernel.context`. */
pw_id pw_kernel_context(pw_recording *recording, pw_thread_state *thread, uint32_t flags,
                        pw_id context);
/* That context, with the kernel's own stacks beneath it in turn. */
pw_id pw_next_kernel_leaf(pw_recording *recording, pw_thread_state *thread);

/* decode/samples.c */
void pw_declare_metrics(pw_recording *recording);
void pw_write_wall_sample(pw_recording *recording, pw_thread_state *thread, int64_t time_ns,
                          pw_id context, double weight);
void pw_add_sample(pw_recording *recording, pw_thread_state *thread, const pw_stack_record *record,
                   pw_id context);
void pw_join_crew(pw_recording *recording, pw_thread_state *thread, uint64_t routine);
/* CPU time of a thread in a crew, before its first sample or after its last. */
void pw_add_crew_time(pw_recording *recording, pw_thread_state *thread, uint64_t time_ns,
                      uint64_t cpu_ns);
/* CPU time up to `time_ns` that the last sample of the thread stands for too. */
void pw_add_skipped_time(pw_recording *recording, pw_thread_state *thread, uint64_t time_ns,
                         uint64_t cpu_ns);
/* CPU time up to `time_ns` that no sample of the thread will follow. */
void pw_add_gap(pw_recording *recording, pw_thread_state *thread, pw_gap_kind kind,
                uint64_t time_ns, uint64_t cpu_ns);
/* Accounts for the CPU time of the whole tree that went into starting and ending its threads. */
void pw_add_fork_and_exit_time(pw_recording *recording, const pw_watch_findings *findings);

/* sources.c */
bool pw_sources_start(pw_recording *recording, pw_error *error);
void pw_sources_finish(pw_recording *recording);

/* summary.c: what the run and the user are told at the end. */
void pw_summarize(pw_recording *recording, const pw_channel *channel);
/* Notes in the run whether it misses CPU time or leaves processes running. Returns the same as a
 * phrase, for the caller to free, or NULL if there is nothing to say. */
char *pw_note_shortfall(pw_recording *recording, const pw_watch_findings *findings);
