/* Gathers the repeats of benchmarks, from any number of files. The run gets each benchmark's mean,
 * the saved result PW_RESULT_BENCHMARKS with its uncertainty, and the result "repeats". */
#pragma once

#include "run/formats/import/importer.h"

typedef struct pw_repeat {
    const char *benchmark;
    const char *metric;
    const char *unit;
    double value; /* NaN is left out */
    /* Where the value is itself a mean, and as far as the source says: */
    double standard_error;
    double count;
    /* Where it gives the spread of the repeats, but not their number: */
    double deviation;
    double least_count;
} pw_repeat;

void pw_add_repeat(pw_import *import, pw_repeat repeat);
/* Fails with "holds no `what`" unless a repeat has been added. */
bool pw_require_repeats(const pw_import *import, const char *what, pw_error *error);
/* The `finish` of every importer that adds repeats. */
void pw_finish_repeats(pw_import *import);
