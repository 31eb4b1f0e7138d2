/* The state of a search, and its steps in the order in which they are taken. */
#pragma once

#include "act/optimize/combine.h"
#include "act/optimize/optimize.h"
#include "base/containers/words.h"
#include "run/store/writer.h"

typedef enum pw_toolchain {
    PW_TOOLCHAIN_NONE,
    PW_TOOLCHAIN_GCC,
    PW_TOOLCHAIN_CLANG,
    PW_TOOLCHAIN_CARGO,
} pw_toolchain;

/* What the original's compiler calls show. */
typedef struct pw_build_facts {
    pw_toolchain toolchain;
    bool has_fortran;
    bool has_cxx;
    bool is_all_o3;
    bool is_native;
    bool has_fma; /* its flags allow fused multiply-adds already */
    bool has_lto;
    bool has_pic;
    bool has_openmp;
    pw_words sources;          /* full paths */
    const char *rust_profdata; /* a shell's word for the llvm-profdata that suits rustc */

    pw_words hot_files; /* the base names of the sources that are compiled with the hot code */
    bool hot_files_use_reals;
    bool hot_files_read_errors;  /* errno, or the floating-point flags */
    bool hot_files_have_pragmas; /* of OpenMP */
} pw_build_facts;

/* What a recording of the original shows. Shares are of the CPU time. */
typedef struct pw_profile_facts {
    bool is_well_sampled;
    bool calls_vector_maths;
    bool is_serial; /* one thread computes all the time, so its CPU time is the run's time */
    double own_share;
    double allocation_share;
    double kernel_share;
    double maths_share;
    double memory_share; /* in the hot loops that wait for memory */
    double reals_share;  /* in the hot loops that compute with floating point */
    double openmp_share;
    double blas_share;
    double java_share;
    pw_words hot_files;     /* base names */
    const char *hot_places; /* "relax, residual" */
    const char *advice;     /* the JSON that `advise` printed; NULL if it failed */
} pw_profile_facts;

typedef enum pw_clock_kind {
    PW_CLOCK_REAL,
    PW_CLOCK_STEPPING, /* it advances by a fixed step at each reading */
    PW_CLOCK_STOPPED,  /* for a runtime, such as the JVM, that reads it unpredictably itself */
    PW_CLOCK_KIND_COUNT,
} pw_clock_kind;

/* One of the user's commands, and how the original fares with it. */
typedef struct pw_reference {
    const char *const *command;
    pw_execution *execution; /* with which candidates are compared */
    pw_clock_kind clock;     /* only runs under this one can be compared */
    bool rounding_varies;    /* between the original's own runs */
    bool writes_files;
    const char *file_beyond_copy; /* one that it would write even in a copy of the project */
    bool seldom_sleeps;
    double seconds; /* on the clock */
    int64_t peak_bytes;
} pw_reference;

typedef struct pw_built_version {
    pw_remedy_set builds;
    pw_variant *variant; /* NULL if the build failed */
    uint64_t fingerprint;
    pw_duel failure; /* the fate and message of a build that failed */
} pw_built_version;

typedef struct pw_optimizer {
    const pw_optimize_options *options;
    pw_optimization *result; /* also the storage of all text here */
    const char *project;
    pw_experiment *experiment;
    pw_writer *journal;
    int64_t start_ns;
    int64_t deadline_ns;

    pw_outcome original_build;
    double build_seconds; /* of the original */
    PW_ARRAY(pw_reference) references;
    pw_build_facts build;
    pw_profile_facts profile;

    pw_remedies remedies;
    pw_remedy_set vector_flags; /* -O3 and -march=native, on which other remedies build */
    pw_remedy_set best;
    double best_speedup; /* as the search measured it, which flatters */
    int failed_count;    /* of candidates */
    int futile_count;    /* of combinations since the best last changed */
    pw_scores scores;
    PW_ARRAY(pw_built_version) versions;
    PW_ARRAY(pw_remedy_set) checked; /* versions whose results are known to be right */
    PW_ARRAY(double) jitters;        /* |log ratio| of successive times of one version */
} pw_optimizer;

#define pw_optimizer_text(optimizer, ...)                                                          \
    pw_arena_format(&(optimizer)->result->storage, __VA_ARGS__)
#define pw_optimizer_note(optimizer, ...)                                                          \
    pw_array_push(&(optimizer)->result->notes, pw_optimizer_text(optimizer, __VA_ARGS__))
#define pw_optimizer_tell(optimizer, ...)                                                          \
    (optimizer)->options->tell(pw_optimizer_text(optimizer, __VA_ARGS__))

/* Below, a function that takes a duel fails only where the fault is not the candidate's. Otherwise
 * it leaves the duel's fate alone if all is well, and sets it with a message if not. */

static inline bool pw_duel_has_failed(const pw_duel *duel)
{
    return duel->fate > PW_FATE_NO_GAIN;
}

/* running.c */
double pw_seconds_left(const pw_optimizer *optimizer);
/* From the start to the deadline. */
double pw_search_seconds(const pw_optimizer *optimizer);
/* For a step, which would take 0 to mean no limit. */
int64_t pw_time_limit_ns(double seconds);
bool pw_is_machine_busy(void);
void pw_duel_fail(pw_duel *duel, pw_fate fate, const char *format, ...) PW_PRINTF(3);

typedef struct pw_launch {
    pw_remedy_set set; /* which is built */
    const pw_reference *reference;
    const char *const *wrapper; /* words to put before the command, or NULL */
    pw_clock_kind clock;
} pw_launch;

pw_execution *pw_run_version(pw_optimizer *optimizer, pw_launch launch, pw_error *error);

/* building.c */
enum {
    PW_MOST_BUILDS_AT_ONCE = 4
};
/* Builds the original, and fills `build` even if that fails. */
bool pw_build_original(pw_optimizer *optimizer, pw_build *build, pw_error *error);
/* NULL if the version is not built. */
pw_variant *pw_variant_of(const pw_optimizer *optimizer, pw_remedy_set set);
/* An estimate, with the training. */
double pw_build_seconds(const pw_optimizer *optimizer, pw_remedy_set set);
/* How many the machine has room for; at least 1. */
size_t pw_builds_at_once(const pw_optimizer *optimizer);
/* Makes those of the builds that are new, side by side. pw_build_version tells how each fared. */
bool pw_build_ahead(pw_optimizer *optimizer, const pw_remedy_set *builds, size_t count,
                    pw_error *error);
bool pw_build_version(pw_optimizer *optimizer, pw_remedy_set set, pw_duel *duel, pw_error *error);
/* Whether two versions that are built have the same machine code and the same settings. */
bool pw_are_same_program(const pw_optimizer *optimizer, pw_remedy_set first, pw_remedy_set second);
/* Unless it is the original's or the best's. */
void pw_discard_build(pw_optimizer *optimizer, pw_remedy_set set);

/* results.c: runs the original until it is known how to compare results with it. */
bool pw_learn_results(pw_optimizer *optimizer, pw_reference *reference, pw_error *error);
/* Makes the runs that only serve to check a version, unless they were made before. */
bool pw_check_version(pw_optimizer *optimizer, pw_remedy_set set, pw_duel *duel, pw_error *error);
void pw_judge_execution(const pw_optimizer *optimizer, pw_launch launch, pw_execution *execution,
                        pw_duel *duel);
const char *pw_describe_results(pw_optimizer *optimizer);

/* profile.c: records the original and asks `advise`; or records the best for the result. */
bool pw_profile_original(pw_optimizer *optimizer, const pw_compiler_calls *calls, pw_error *error);
bool pw_profile_best(pw_optimizer *optimizer, pw_error *error);

/* toolchain.c: after the profile. */
void pw_read_compiler_calls(pw_optimizer *optimizer, const pw_compiler_calls *calls);
/* As the text of a compile_commands.json. */
const char *pw_compilation_database(pw_optimizer *optimizer, const pw_compiler_calls *calls);
bool pw_is_source_name(const char *path);
/* Whether the shell command succeeds, and writes no errors. */
bool pw_works_silently(const char *command);
void pw_add_word_once(pw_words *words, const char *word);

/* remedies/: each adds the remedies that apply, and a note for those that a package would add. */
void pw_add_build_remedies(pw_optimizer *optimizer);
/* Whether a recipe can safely repeat the run. If not, it adds a note. */
bool pw_can_train(pw_optimizer *optimizer);
void pw_add_cargo_remedies(pw_optimizer *optimizer);
void pw_add_setting_remedies(pw_optimizer *optimizer);
void pw_add_offered_remedies(pw_optimizer *optimizer);

/* journal.c: the first only checks that the run may be written. */
bool pw_check_journal_path(const pw_optimize_options *options, pw_error *error);
/* Replays an unfinished search of the same program, if the run holds one. */
bool pw_open_journal(pw_optimizer *optimizer, pw_error *error);
bool pw_journal_duel(pw_optimizer *optimizer, const pw_duel *duel, pw_error *error);
/* Saves the result too, if there is one. */
bool pw_finish_journal(pw_optimizer *optimizer, pw_error *error);

/* duel.c: builds and checks both sides, and times them until the fate is clear. */
bool pw_fight_duel(pw_optimizer *optimizer, pw_duel *duel, pw_error *error);
/* The same for about `seconds`, however the rounds turn out, so that the interval is a true one. */
bool pw_measure_duel(pw_optimizer *optimizer, const pw_reference *reference, double seconds,
                     pw_duel *duel, pw_error *error);
/* How long the proof should take, with the recording that follows it. */
double pw_proof_seconds(const pw_optimizer *optimizer);

/* lessons.c: takes in what a duel showed, whether it was fought now or by an earlier search. */
void pw_learn_from_duel(pw_optimizer *optimizer, const pw_duel *duel);

/* search.c: leaves its choice in `best`. */
bool pw_search_remedies(pw_optimizer *optimizer, pw_error *error);

/* proof.c: measures the best afresh for up to `seconds`, and fills the result. Sets `best` to 0 if
 * it shows no gain. */
bool pw_prove_best(pw_optimizer *optimizer, double seconds, pw_error *error);
