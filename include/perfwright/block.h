/* Predicts the cycles that an iteration of x86-64 code takes, with a learned model of a CPU; and
 * measures blocks and trains such models. Link with -lperfwright-block.
 *
 * Structs of options start with their own size, so that they can grow:
 *
 *     pw_block_predict_options options = {.size = sizeof options, .thread_count = 4};
 *
 * Zero gives each option its default, and so does passing NULL for them all. */
#ifndef PERFWRIGHT_BLOCK_H
#define PERFWRIGHT_BLOCK_H

#include <perfwright/error.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---- Models ---- */

/* The weights for one CPU. Many threads may use a model at once. */
typedef struct pw_block_model pw_block_model;

/* `cpu` is the name of a shipped or trained model, such as "skylake"; a weight file, as FILE or
 * FILE:NAME; or NULL for the model nearest to this machine's CPU. On failure returns NULL. */
pw_block_model *pw_block_model_open(const char *cpu, pw_error *error);
void pw_block_model_close(pw_block_model *model);

const char *pw_block_model_name(const pw_block_model *model);

/* Whether the model was trained on the kind of core that this machine has. */
bool pw_block_model_matches_host(const pw_block_model *model);

/* ---- Predicting many blocks ---- */

typedef struct pw_block_code {
    const uint8_t *bytes;
    size_t size;
} pw_block_code;

typedef enum pw_block_status {
    PW_BLOCK_OK = 0,
    PW_BLOCK_EMPTY = 1,       /* no instructions, or only jumps */
    PW_BLOCK_UNDECODABLE = 2, /* bytes that are no instruction */
    PW_BLOCK_TRUNCATED = 3,   /* the bytes end inside an instruction */
    PW_BLOCK_TOO_LONG = 4,    /* more than 65,535 instructions */
} pw_block_status;

typedef struct pw_block_prediction {
    double cycles; /* an iteration, with the block repeated end to end; NaN on failure */
    pw_block_status status;
    uint32_t unseen_count; /* instructions of a kind that the model never saw */
    size_t error_offset;   /* of the bytes at fault */
} pw_block_prediction;

/* The cycles between which the true figure very probably lies. It is wide for instructions that
 * the model never saw, and where loads meet stores in ways that cores handle unpredictably. */
typedef struct pw_block_interval {
    double low;
    double high;
} pw_block_interval;

typedef enum pw_block_kernels {
    PW_BLOCK_KERNELS_BEST = 0,
    PW_BLOCK_KERNELS_REFERENCE = 1,
    PW_BLOCK_KERNELS_AVX2 = 2,
    PW_BLOCK_KERNELS_AVX512 = 3,
} pw_block_kernels;

/* What to assume of pointers that the code does not relate to one another. It matters when a store
 * through one may feed a load through another. */
typedef enum pw_block_pointers {
    PW_BLOCK_POINTERS_DEFAULT = 0,  /* distinct in a loop, and otherwise equal */
    PW_BLOCK_POINTERS_EQUAL = 1,    /* as they are when a block is measured */
    PW_BLOCK_POINTERS_DISTINCT = 2, /* as they mostly are in a running program */
} pw_block_pointers;

typedef struct pw_block_predict_options {
    size_t size;
    unsigned thread_count; /* at most; by default one for each CPU, up to 8 */
    pw_block_kernels kernels;
    pw_block_pointers pointers;
    pw_block_interval *intervals; /* optional: receives one for each block, NaN on failure */
} pw_block_predict_options;

/* Fills one prediction for each block. A bad block gets a status, and the rest go on. Jumps, calls
 * and returns are left out of a block, but one that ends by jumping to its start is a loop, which
 * takes a cycle at the least. */
bool pw_block_predict(const pw_block_model *model, const pw_block_code *blocks, size_t count,
                      const pw_block_predict_options *options, pw_block_prediction *predictions,
                      pw_error *error);

/* ---- Explaining a block or a loop ---- */

typedef enum pw_block_operation {
    PW_BLOCK_OTHER = 0,
    PW_BLOCK_MOVE = 1, /* a load, a store or a copy */
    PW_BLOCK_ADD = 2,  /* or subtract */
    PW_BLOCK_MULTIPLY = 3,
    PW_BLOCK_MULTIPLY_ADD = 4,
    PW_BLOCK_DIVIDE = 5, /* or take a square root */
    PW_BLOCK_CONVERT = 6,
} pw_block_operation;

/* Only the library makes these, and later versions may add fields at the end. */
typedef struct pw_block_instruction {
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
    const char *text;
    double cycles;    /* its part of the block's; the parts add up to the whole */
    bool is_on_chain; /* the longest chain of dependences from one iteration to the next */
    bool is_unseen;   /* the model never saw its kind */
    bool is_ignored;  /* a jump, call or return */

    pw_block_operation operation;
    bool is_vector; /* it uses floating-point or vector registers */
    unsigned
        float_bits; /* of each number, if it works on floats or doubles in those; otherwise 0 */
    unsigned lanes; /* how many such numbers */
    bool has_immediate;
    int64_t immediate;
    /* Sets in which each register has one bit, whatever part of it is named. 0 is none. */
    uint64_t written_registers;
    uint64_t base_register; /* these two form the address that it loads from or stores to */
    uint64_t index_register;
    bool loads;
    bool stores;
    bool is_on_stack; /* that address is relative to the stack pointer */
} pw_block_instruction;

/* What can limit the speed of code whose data is in the nearest cache. */
typedef enum pw_block_resource {
    PW_BLOCK_NO_RESOURCE = 0,
    PW_BLOCK_CHAIN = 1,     /* of dependences from one iteration to the next */
    PW_BLOCK_FMA_UNITS = 2, /* which also multiply, and on some cores add */
    PW_BLOCK_ADDERS = 3,    /* of floating-point numbers */
    PW_BLOCK_SHUFFLE_UNITS = 4,
    PW_BLOCK_VECTOR_UNITS = 5, /* all that work on floating-point or vector registers, together */
    PW_BLOCK_INTEGER_UNITS = 6,
    PW_BLOCK_MULTIPLIER = 7, /* of integers */
    PW_BLOCK_DIVIDER = 8,
    PW_BLOCK_LOADS = 9,
    PW_BLOCK_STORES = 10,
    PW_BLOCK_FRONT_END = 11,
} pw_block_resource;

/* A word for scripts, such as "fma_units", and a phrase for people, such as "the FMA units". Both
 * are NULL for PW_BLOCK_NO_RESOURCE. */
const char *pw_block_resource_name(pw_block_resource resource);
const char *pw_block_resource_phrase(pw_block_resource resource);

/* The cycles that an iteration would take if only this resource limited it. They come from the
 * core's units and its instructions' costs, measured if the model has those, and not from the
 * network. */
typedef struct pw_block_bound {
    pw_block_resource resource;
    double cycles;
} pw_block_bound;

/* Only the library makes these, and later versions may add fields at the end. */
typedef struct pw_block_report {
    const char *name; /* of the function or the marked region, or NULL */
    uint64_t address; /* of the first instruction */
    uint64_t end_address;
    double cycles; /* an iteration */
    const pw_block_instruction *const *instructions;
    size_t instruction_count;
    size_t unseen_count;
    bool is_loop;         /* it ends by jumping back, which takes a cycle at the least */
    bool has_branches;    /* inside the body; the report is of its longest path */
    bool has_calls;       /* whose time is not counted */
    bool is_vectorized;   /* most of its work in vector registers is on several elements at once */
    unsigned vector_bits; /* the widest such work: 128, 256 or 512; 0 if there is none */
    size_t packed_count;  /* instructions that compute on or move whole vectors */
    size_t scalar_float_count;          /* instructions that compute on one floating-point number */
    bool is_marked;                     /* markers chose it */
    const struct pw_block_report *next; /* the next block of the same input, or NULL */
    /* The two highest bounds. Removing the first would at best bring `cycles` down to the second.
     * They name no resource where the first is too low to explain `cycles`. */
    pw_block_bound bottleneck;
    pw_block_bound next_bottleneck;
    /* With calls or inner loops, `cycles` is only part of an iteration. The interval is then NaN,
     * and no bottleneck is named. */
    pw_block_interval interval;
    bool has_inner_loops; /* of which one trip at most is counted */
} pw_block_report;

typedef struct pw_block_explain_options {
    size_t size;
    pw_block_kernels kernels;
    pw_block_pointers pointers;
    bool intel_syntax; /* for the disassembly, in place of AT&T's */
} pw_block_explain_options;

/* Each of these returns a list of one or more reports, or NULL on failure. */

pw_block_report *pw_block_explain(const pw_block_model *model, pw_block_code code,
                                  const pw_block_explain_options *options, pw_error *error);

/* `path` is assembly, or an ELF object, library or executable. Explains the innermost loops of
 * `function`, or all its code if it has no loop. Debug data finds an inlined one too. With a NULL
 * `function`, explains the regions that llvm-mca's or IACA's markers enclose; or failing those,
 * every innermost loop; or failing those, all the code. */
pw_block_report *pw_block_explain_file(const pw_block_model *model, const char *path,
                                       const char *function,
                                       const pw_block_explain_options *options, pw_error *error);

/* Explains the smallest loop around `address`, which is as in the symbol table of the ELF file at
 * `path`. Fails with PW_ERROR_NOT_FOUND if the address is in no loop. */
pw_block_report *pw_block_explain_loop_at(const pw_block_model *model, const char *path,
                                          uint64_t address, const pw_block_explain_options *options,
                                          pw_error *error);

/* Releases a whole list. */
void pw_block_report_free(pw_block_report *report);

/* ---- Measuring ---- */

typedef enum pw_block_outcome {
    PW_BLOCK_MEASURED = 0,
    PW_BLOCK_UNSTABLE = 1, /* repeated timings disagreed */
    PW_BLOCK_FAULTED = 2,  /* it crashed, or needs an instruction that this CPU lacks */
    PW_BLOCK_TIMED_OUT = 3,
    PW_BLOCK_FORBIDDEN = 4, /* it tried a system call */
    PW_BLOCK_INVALID = 5,   /* it could not be decoded, is empty, or is too long */
    PW_BLOCK_NOT_TRIED = 6,
    PW_BLOCK_SHARED = 7, /* the core was never seen to be quiet, so the time may be too high */
} pw_block_outcome;

typedef struct pw_block_measurement {
    double cycles; /* an iteration; NaN unless the outcome is PW_BLOCK_MEASURED or _SHARED */
    pw_block_outcome outcome;
} pw_block_measurement;

typedef enum pw_block_clock {
    PW_BLOCK_CLOCK_BEST = 0,
    PW_BLOCK_CLOCK_COUNTER = 1,   /* the hardware's count of core cycles */
    PW_BLOCK_CLOCK_TIMESTAMP = 2, /* rdtsc, calibrated by a chain of additions */
} pw_block_clock;

typedef struct pw_block_measure_options {
    size_t size;
    pw_block_clock clock;
    unsigned pass_count;   /* the most timings that a block gets; 8 by default */
    double tolerance;      /* within which two of them must agree; 0.03 by default */
    int64_t time_limit_ns; /* of CPU time for one timing; a second by default */
    /* The most time, in all, to wait for a quiet core. By default 3 s, and 5 ms more for each quiet
     * timing. Once it is spent, blocks are timed on the shared core. */
    int64_t patience_ns;
    /* Optional. Setting it, as a signal handler may, ends the work early: the blocks not yet
     * finished get PW_BLOCK_NOT_TRIED. */
    const volatile int *stop;
} pw_block_measure_options;

/* Times each block on this machine, in a child process that can make no system calls. */
bool pw_block_measure(const pw_block_code *blocks, size_t count,
                      const pw_block_measure_options *options, pw_block_measurement *measurements,
                      pw_error *error);

/* ---- Training ---- */

typedef enum pw_block_network {
    PW_BLOCK_NETWORK_HIERARCHICAL = 0, /* an LSTM over tokens, and one over instructions */
    PW_BLOCK_NETWORK_FLAT = 1,         /* one LSTM over all the tokens */
    PW_BLOCK_NETWORK_DAG = 2,          /* the second LSTM follows dependences, not program order */
} pw_block_network;

typedef struct pw_block_train_options {
    size_t size;
    /* CSV files with the columns `hex` and `cycles`, and the name of the CPU that each is for. */
    const char *const *label_paths;
    const char *const *cpu_names;
    size_t label_count;
    const char *output_path;
    const char *start_from;      /* a model to fine-tune, which then decides the network's shape */
    const char *checkpoint_path; /* written after each epoch, and removed at the end */
    bool resume;                 /* from the checkpoint */
    pw_block_network network;
    unsigned width;            /* a multiple of 16; 128 by default */
    unsigned token_width;      /* likewise; 64 by default */
    unsigned epoch_count;      /* 30 by default, or 15 when fine-tuning */
    unsigned batch_size;       /* 128 by default */
    unsigned thread_count;     /* by default one for each CPU, up to 4 */
    unsigned held_out_percent; /* of blocks, chosen by their bytes and never trained on */
    double learning_rate;      /* at its peak; 0.008 by default */
    double weight_decay;       /* 0.02 by default; negative for none */
    uint64_t seed;
    /* Optional. Errors are mean relative ones; `held_out_error` is NaN if nothing is held out.
     * Returning false stops the training, which then fails and keeps its checkpoint. */
    bool (*on_epoch)(void *context, unsigned epoch, double training_error, double held_out_error);
    void *context;
} pw_block_train_options;

/* Writes a weight file. The same options, thread count included, give the same file. */
bool pw_block_train(const pw_block_train_options *options, pw_error *error);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
