/* Drives memristive crossbars: tiles that hold a matrix of 8-bit weights and multiply vectors by
 * it. `perfwright compile --target crossbar` writes programs against this header. The library
 * perfwright-crossbar implements it with a simulator; a driver could do so with hardware.
 *
 *     pw_crossbar_write(crossbar, 0, weights);
 *     pw_crossbar_gemm(crossbar, 0, inputs);
 *     pw_crossbar_barrier(crossbar);
 *     const int64_t *sums = pw_crossbar_results(crossbar, 0);
 *
 * Each tile takes its commands in order, and tiles work at the same time. Memory given to a command
 * must stay as it is until the next barrier. After a bad command the rest are ignored, and
 * pw_crossbar_close says what was wrong. One thread at a time may use a device. */
#ifndef PERFWRIGHT_CROSSBAR_H
#define PERFWRIGHT_CROSSBAR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "perfwright/error.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* How many results a tile's buffer holds. */
#define PW_CROSSBAR_MAX_VECTORS 64

typedef struct pw_crossbar pw_crossbar;

typedef struct pw_crossbar_options {
    size_t size;          /* of this struct */
    const char *device;   /* a shipped profile's name or a YAML file; NULL for "crossbar" */
    const char *run_path; /* a run to write, with one track a tile; or NULL */
    /* The rest makes the simulated device less than ideal. */
    double cell_noise; /* standard deviation of a written cell, as a share of its full range */
    double read_noise; /* that of each reading of a column, in steps of the converter */
    uint64_t seed;
    bool clips; /* readings saturate at the converter's width */
} pw_crossbar_options;

typedef enum pw_crossbar_type {
    PW_CROSSBAR_INT8,
    PW_CROSSBAR_UINT8,
    /* These are for inputs only, which go through the tile a byte at a time. */
    PW_CROSSBAR_INT16,
    PW_CROSSBAR_UINT16,
    PW_CROSSBAR_INT32,
    PW_CROSSBAR_UINT32,
} pw_crossbar_type;

/* Element (r, c) lies r * row_stride + c * column_stride elements from `data`. */
typedef struct pw_crossbar_matrix {
    const void *data;
    pw_crossbar_type type;
    long rows;
    long columns;
    long row_stride;
    long column_stride;
} pw_crossbar_matrix;

/* What the device has done so far. The host's own time and energy are not included. */
typedef struct pw_crossbar_counts {
    size_t size; /* of this struct; set it before the call */
    uint64_t tile_writes;
    uint64_t busiest_tile_writes;
    uint64_t weights_written;
    uint64_t reads; /* one for each byte of an element, for each vector */
    uint64_t multiply_adds;
    uint64_t bytes_moved;
    uint64_t barriers;
    uint64_t clipped_readings;
    double seconds;
    double joules;
    double lifetime_years; /* until the busiest cell wears out if this work repeats without pause */
} pw_crossbar_counts;

/* `options` may be NULL. On failure returns NULL and fills `error`. */
pw_crossbar *pw_crossbar_open(const pw_crossbar_options *options, pw_error *error);
/* Releases the device. Fails if a command was bad or the run could not be written. */
bool pw_crossbar_close(pw_crossbar *crossbar, pw_error *error);
/* The device of this thread's loops in C files that `compile` has rewritten: the one given to
 * pw_crossbar_use, or else one of the thread's own. That opens on first use, with the profile that
 * PERFWRIGHT_CROSSBAR names or the shipped one, and closes with the thread. NULL if it cannot. */
pw_crossbar *pw_crossbar_current(void);
/* Makes a device this thread's current one until it is closed, or until this is called with NULL.
 */
void pw_crossbar_use(pw_crossbar *crossbar);
/* Whether it has at least so many tiles, of at least this size. False for NULL. */
bool pw_crossbar_fits(const pw_crossbar *crossbar, int tiles, long rows, long columns);

/* Stores weights in a tile, in place of those it held. They may be smaller than the tile. */
void pw_crossbar_write(pw_crossbar *crossbar, int tile, pw_crossbar_matrix weights);
/* Multiplies each row of `inputs`, at most PW_CROSSBAR_MAX_VECTORS, by the tile's weights. */
void pw_crossbar_gemm(pw_crossbar *crossbar, int tile, pw_crossbar_matrix inputs);
/* The same for one vector, with an element for each row of the weights. */
void pw_crossbar_gemv(pw_crossbar *crossbar, int tile, const void *input, pw_crossbar_type type,
                      long stride);
/* Waits for all tiles. Returns false if a command so far was bad. */
bool pw_crossbar_barrier(pw_crossbar *crossbar);
/* After a barrier, the tile's last product: a dense row for each input, as wide as the weights.
 * Never NULL. */
const int64_t *pw_crossbar_results(pw_crossbar *crossbar, int tile);

void pw_crossbar_get_counts(const pw_crossbar *crossbar, pw_crossbar_counts *counts);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
