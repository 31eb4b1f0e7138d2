/* Transformations of loops that call no library: what a caller can ask for, and is told. */
#pragma once

#include <stdbool.h>

typedef enum pw_loop_step {
    PW_STEP_FUSION,
    PW_STEP_DISTRIBUTION,
    PW_STEP_INTERCHANGE,
    PW_STEP_TILING,
    PW_STEP_HOISTING,
    PW_STEP_ACCUMULATOR,
    PW_STEP_VERSIONING,
    PW_STEP_SIMD,
    PW_STEP_SIMD_REDUCTION,
    PW_STEP_PARALLEL,
    PW_STEP_COUNT,
} pw_loop_step;

typedef struct pw_transform_options {
    bool strict;           /* change no bit of any result */
    bool parallel;         /* loops may be shared among OpenMP threads */
    bool waits_for_memory; /* a profile shows that the data does not fit the cache */
    bool runs_scalar;      /* and that the loop is not vectorised, whatever the compiler says */
    bool runs_briefly;     /* and that the innermost loop of the machine code has few iterations */
    bool takes_any_gain;   /* however small or doubtful */
} pw_transform_options;

typedef struct pw_transformation {
    int step_count;
    const char *steps[PW_STEP_COUNT]; /* fixed words: "interchange", "simd_reduction", ... */
    const char *summary;              /* "interchange the loops and vectorise" */
    const char *flags;                /* that it needs and the build lacks; or NULL */
    const char *link_flags;
    double gain; /* of the nest, by a rough model */
    bool interchanges;
    bool only_vectorises; /* so it gains nothing if the loop is vectorised already */
} pw_transformation;
