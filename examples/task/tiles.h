/* A square grid cut into tiles, for the stencils. Each tile also has four thin buffers with copies
 * of its edges, so that a neighbour on another node reads only those. */
#pragma once

#include "example.h"

enum {
    NORTH,
    SOUTH,
    WEST,
    EAST,
    SIDES
};

/* A tile's accesses: its own edges to write, then its neighbours' to read, then the tile. */
enum {
    OWN_EDGES = 0,
    HALOS = SIDES,
    TILE = 2 * SIDES
};

/* SIDES buffers for each tile, and a last one of zeros for what lies outside the grid. */
pw_task_buffer **tiles_create_edges(pw_task_runtime *runtime, example_size size);

/* New tiles, and the tasks that give them and `edges` their first values. */
pw_task_buffer **tiles_create(pw_task_runtime *runtime, example_size size, pw_task_buffer **edges);

/* Fills the accesses before TILE. */
void tiles_list_edges(example_block tile, pw_task_buffer **to_read, pw_task_buffer **to_write,
                      pw_task_access *accesses);

/* Sets each point of `out` to the mean of its four neighbours in `in`, which may be the same
 * memory, and writes the task's edges. */
void tiles_relax(const pw_task *task, const double *in, double *out);

/* Whether the tiles equal the same sweeps made over one plain array. */
bool tiles_check(pw_task_buffer *const *tiles, example_size size, bool in_place);
