/* The Gauss-Seidel iteration in two dimensions. Tiles are updated in place, and each sees this
 * step's values to its north and west, so the work moves over the grid in overlapping waves. */
#include <stdlib.h>

#include "tiles.h"

static void seidel(const pw_task *task)
{
    tiles_relax(task, task->data[TILE], task->data[TILE]);
}

static pw_task_buffer **spawn(pw_task_runtime *runtime, example_size size)
{
    pw_task_buffer **edges = tiles_create_edges(runtime, size);
    pw_task_buffer **tiles = tiles_create(runtime, size, edges);
    for (size_t step = 0; step < size.steps; step++) {
        for (example_block tile = {size, 0}; tile.index < size.blocks * size.blocks; tile.index++) {
            pw_task_access accesses[TILE + 1];
            tiles_list_edges(tile, edges, edges, accesses);
            accesses[TILE] = pw_task_update(tiles[tile.index]);
            pw_task_spawn(runtime, "seidel", seidel, &tile, sizeof tile, accesses, TILE + 1);
        }
    }
    free(edges);
    return tiles;
}

static bool check(pw_task_buffer *const *tiles, example_size size)
{
    return tiles_check(tiles, size, true);
}

const example seidel_example = {"seidel", {.blocks = 12, .width = 128, .steps = 40}, spawn, check};
