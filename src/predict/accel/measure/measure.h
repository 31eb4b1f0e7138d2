/* Times a suite of kernels on this machine, for calibration. */
#pragma once

#include <signal.h>
#include <stdio.h>

#include "predict/accel/calibrate/timings.h"
#include "predict/accel/measure/backend.h"

typedef struct pw_measure_options {
    bool on_gpu;
    int choice;                        /* threads on a CPU (0 for all), or the index of the GPU */
    double seconds;                    /* for the whole suite */
    const char *kernels;               /* names parted by commas; NULL for all */
    const volatile sig_atomic_t *stop; /* ends the suite early once it is set; may be NULL */
} pw_measure_options;

typedef struct pw_measurement {
    pw_case what;
    pw_kernel_timing timing;
    double fastest_seconds; /* of any call, even one that waited for a CPU; 0 until it is tried */
} pw_measurement;

typedef struct pw_measurements {
    pw_backend_device device;
    int threads; /* that were asked for, or 0 */
    PW_ARRAY(pw_measurement) rows;
    bool is_complete;
    size_t disturbed_count; /* of rows left out, since other work always kept them waiting */
} pw_measurements;

/* `results` starts zeroed. After a failure it holds what was measured before. */
bool pw_measure_suite(const pw_measure_options *options, pw_measurements *results, pw_error *error);

/* As a table of timings that calibration reads. */
void pw_measurements_write(const pw_measurements *results, FILE *file);
