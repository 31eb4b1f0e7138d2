/* Ranks what is worth changing in a run by the gain to the whole program. */
#pragma once

#include "act/advise/findings.h"
#include "act/advise/modules/modules.h"
#include "act/experiment/race.h"
#include "perfwright/accel.h"
#include "perfwright/run.h"
#include "predict/loops/loops.h"

/* A smaller gain of the whole program is not worth a change. */
#define PW_WORTHWHILE_SPEEDUP 1.05
/* No finding rests on fewer. */
#define PW_FEWEST_SAMPLES 20

typedef struct pw_advise_options {
    const char *const *compiler_flags; /* ends with NULL; NULL to find them */
    const char *folder;                /* of the project; NULL for where it was built */
    /* Nothing is built without the first of these, or run without one of the two flags. */
    const char *build_command; /* for a shell */
    const char *run_command;   /* NULL for the recorded one */
    const char *input_path;    /* for its standard input: "-" for ours, NULL for none */
    bool allows_network;
    bool measure_sizes;
    bool verify;
    bool parallel;    /* the patch may share loops among OpenMP threads */
    double tolerance; /* relative, for numbers in the output */
} pw_advise_options;

/* Whether it computes on one number at a time, and memory is not what holds it up. */
static inline bool pw_is_scalar_arithmetic(const pw_machine_loop *machine)
{
    return machine->is_plain && !machine->vector_bits && machine->additions > 0 &&
           !machine->waits_for_memory && !machine->walks_columns;
}

/* All but the first take the flags of GCC and Clang. */
typedef enum pw_language {
    PW_LANGUAGE_OTHER,
    PW_LANGUAGE_C,
    PW_LANGUAGE_CXX,
    PW_LANGUAGE_FORTRAN,
    PW_LANGUAGE_COUNT,
} pw_language;

typedef enum pw_size_origin {
    PW_SIZES_UNKNOWN,
    PW_SIZES_FROM_SOURCE, /* constants, with the number of calls from the loop's time */
    PW_SIZES_FROM_TIME,   /* a guess, good enough to choose the patch but not to print its gain */
    PW_SIZES_FROM_RERUN,
    PW_SIZES_FROM_SAMPLES, /* the trip counts that their registers showed */
} pw_size_origin;

enum {
    PW_SIZES_A_KERNEL = 4
};

/* One of a nest's operations at one size. */
typedef struct pw_sized_operation {
    const pw_raised_operation *operation;
    double sizes[PW_SIZES_A_KERNEL]; /* in the order of its kernel's */
    double calls;
} pw_sized_operation;

typedef struct pw_device_time {
    const char *device; /* "host" is this CPU with BLAS */
    pw_prediction time; /* of all the calls, transfers included */
    double speedup;     /* of the whole program */
} pw_device_time;

typedef struct pw_hot_source {
    const char *path;
    const char *named_path;   /* as the debug data has it, perhaps through links */
    const char *includer;     /* for a header, a C++ file that includes it; otherwise NULL */
    const char *build_folder; /* NULL if unknown */
    pw_raising *raising;      /* NULL if it could not be read */
    const char *reason;       /* why not */
    bool was_read;
    bool is_outside; /* it has a hot loop, but no patch in the advice's folder can reach it */
    bool is_patched;
} pw_hot_source;

/* The time that one instruction took, in a hot loop. */
typedef struct pw_hot_address {
    uint64_t address;
    double value_ns;
} pw_hot_address;

typedef struct pw_maths_call {
    pw_id caller; /* a context */
    double time_ns;
} pw_maths_call;

typedef struct pw_hot_loop {
    const char *name; /* of its function */
    const char *module;
    pw_hot_source *source; /* NULL without debug data */
    const pw_nest *nest;   /* NULL if the source shows no loop there */
    const char *refusal;   /* why the nest must not be replaced, though it was raised */
    pw_language language;
    uint32_t line;
    uint32_t last_line;
    bool is_loop;       /* or else it is what a function does outside its loops */
    double time_ns;     /* on all CPUs together */
    double elapsed_ns;  /* on the clock */
    double heaviest_ns; /* of its contexts */
    PW_ARRAY(pw_hot_address) addresses;
    PW_ARRAY(pw_id) contexts;
    PW_ARRAY(pw_maths_call) maths_calls;
    double maths_ns;           /* spent in those, and not part of `time_ns` */
    const pw_loop *code;       /* the machine loop in which most of its time went, or NULL */
    pw_machine_loop machine;   /* that loop's; all false without one */
    double machine_ns;         /* the part of `time_ns` that it took */
    const char *vector_remark; /* the compiler's reason for not vectorising it, or NULL */

    double multiply_adds; /* estimated from its time, if it has floating-point arithmetic */
    pw_size_origin size_origin;
    PW_ARRAY(pw_sized_operation) work;
    PW_ARRAY(pw_device_time) devices; /* the host, then the others, quickest first */

    const pw_nest *transformed; /* the first transformed nest in which it spends time, or NULL */
    double transform_saves_ns;  /* of `time_ns` and `maths_ns`, roughly, by all such nests */
    const char *why_kept;       /* why its nest was not transformed, if that was tried */
    bool gives_way;             /* to one of those, though it could call BLAS */
    bool is_patched;
} pw_hot_loop;

typedef struct pw_placed_nest {
    const pw_hot_source *source;
    const pw_nest *nest;
} pw_placed_nest;

typedef PW_ARRAY(pw_placed_nest) pw_placed_nests;

static inline pw_limit_kind pw_limit_of(const pw_hot_loop *loop)
{
    return loop->code ? loop->code->verdict.kind : PW_LIMIT_UNKNOWN;
}

/* Whether its times with BLAS and on accelerators rest on sizes that were seen. */
static inline bool pw_has_sound_times(const pw_hot_loop *loop)
{
    return loop->devices.count && loop->size_origin != PW_SIZES_FROM_TIME;
}

typedef struct pw_verification {
    bool is_done;
    pw_race_gain gain;
    pw_comparison results; /* the exit status, the output and the files */
    size_t file_count;     /* that the original writes or removes */
    double loop_error;     /* the greatest, relative, between a patched loop and its original */
    const char *mismatch;  /* why the patch is withheld; NULL if it is verified */
    bool is_undecided;     /* it was not shown to be wrong either */
} pw_verification;

typedef struct pw_advice {
    pw_run *run;
    const pw_advise_options *options;

    /* The sampled CPU time. These are all 0 for a run that has none. */
    double *cpu_ns;      /* of each context */
    double total_ns;     /* on all CPUs together */
    double sample_count; /* 0 if unknown */
    double busy_ns;      /* on the clock, while anything ran */
    double elapsed_ns;   /* on the clock, with the time that the program spent waiting */
    double *span_cpu_ns; /* in each span of 2^`span_shift` ns */
    unsigned span_shift;

    bool has_matched_collectives; /* so it is known which rank waited for which */

    const pw_raiser_module *raiser; /* NULL if it is absent or was not needed */
    bool lacks_raiser;
    bool lacks_block_model;
    pw_loop_profile code;
    PW_ARRAY(pw_hot_source *) sources;
    PW_ARRAY(pw_hot_loop) loops;

    /* Only if the program is to be built and run. */
    pw_experiment *experiment;
    pw_variant *original;
    pw_build build; /* of the original, with the compiler calls that were seen */

    const char *folder; /* in which the patch applies */
    pw_placed_nests patched;
    pw_buffer patch;
    pw_change patch_needs; /* the flags that go with it */
    double patch_speedup;  /* predicted for all of it; 1 if a part has no prediction */
    pw_verification verification;
    pw_findings findings; /* also the storage of all text here */
} pw_advice;

#define pw_advice_text(advice, ...) pw_arena_format(&(advice)->findings.storage, __VA_ARGS__)

/* Fills a zeroed `advice`, which must be freed whatever the outcome, and before the run is closed.
 */
bool pw_advise(pw_run *run, const pw_advise_options *options, pw_advice *advice, pw_error *error);
/* The same with only the rules that need nothing but the run. It is quick, and loads no module. */
bool pw_advise_from_run(pw_run *run, pw_advice *advice, pw_error *error);
/* Writes those rules' findings as the array "findings" of an open object. */
bool pw_write_run_findings(pw_run *run, pw_json *json, pw_error *error);
/* Saves it in the run, for the viewer. */
bool pw_advice_save(const pw_advice *advice, pw_error *error);
void pw_advice_free(pw_advice *advice);

/* "source", "time", "rerun" or "samples"; NULL if unknown. */
const char *pw_size_origin_name(pw_size_origin origin);
