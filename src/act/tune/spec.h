/* A tuning problem, as its YAML file states it. docs/tune.md describes the file. */
#pragma once

#include "act/tune/template.h"

typedef enum pw_strategy {
    PW_STRATEGY_MODEL,
    PW_STRATEGY_RANDOM,
    PW_STRATEGY_EXHAUSTIVE,
} pw_strategy;

/* By pw_strategy; ends with NULL. */
extern const char *const pw_strategy_names[];

/* With nothing set it is the run command's elapsed time. */
typedef struct pw_objective {
    const char *counter; /* an event: of the region, if there is one */
    const char *region;  /* a name or a path: the sum over its instances */
    const char *value;   /* the last value of this annotated counter or metadata */
    const char *printed; /* the number that follows the last appearance of this text */
    bool maximize;
} pw_objective;

typedef struct pw_spec {
    const char *path;   /* of the file, or NULL */
    const char *folder; /* of the file: commands run there */
    pw_space space;     /* whose storage holds all the strings here */
    PW_ARRAY(pw_template) build;
    pw_template run;
    pw_template check;
    pw_template environment;     /* each NAME=VALUE */
    const char *expected_output; /* text that the output must contain, or NULL */
    pw_objective objective;
    pw_strategy strategy;
    int64_t seed;
    int64_t configuration_limit; /* 0 for the strategy's own */
    int64_t repeat_limit;
    double precision;    /* differences below this share are not worth settling */
    double time_limit_s; /* of the whole search; 0 for none */
    double timeout_s;    /* of one run or check; 0 to follow the trials so far */
    double build_timeout_s;
    uint64_t fingerprint; /* of the commands, the check and the objective, as the file has them */
} pw_spec;

/* The caller frees the spec even after a failure. */
bool pw_spec_load(pw_spec *spec, const char *path, pw_error *error);
bool pw_spec_read(pw_spec *spec, const pw_yaml *root, pw_error *error);
void pw_spec_free(pw_spec *spec);

/* "time", "cycles in solve", ...; for the caller to free. */
char *pw_objective_name(const pw_objective *objective);
