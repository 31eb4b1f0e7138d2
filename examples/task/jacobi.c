/* Jacobi's iteration in two dimensions. A task reads a tile and writes its next value into a
 * private buffer, so the program needs no second grid. */
#include <stdlib.h>

#include "tiles.h"

static void jacobi(const pw_task *task)
{
    tiles_relax(task, task->data[TILE], task->data[TILE + 1]);
}

static pw_task_buffer **spawn(pw_task_runtime *runtime, example_size size)
{
    /* Neighbours must see the edges of the step before, so these alternate. */
    pw_task_buffer **edges[2] = {tiles_create_edges(runtime, size),
                                 tiles_create_edges(runtime, size)};
    pw_task_buffer **tiles = tiles_create(runtime, size, edges[0]);
    for (size_t step = 0; step < size.steps; step++) {
        for (example_block tile = {size, 0}; tile.index < size.blocks * size.blocks; tile.index++) {
            pw_task_access accesses[TILE + 2];
            tiles_list_edges(tile, edges[step % 2], edges[(step + 1) % 2], accesses);
            accesses[TILE] = pw_task_read(tiles[tile.index]);
            accesses[TILE + 1] = pw_task_write(tiles[tile.index]);
            pw_task_spawn(runtime, "jacobi", jacobi, &tile, sizeof tile, accesses, TILE + 2);
        }
    }
    free(edges[0]);
    free(edges[1]);
    return tiles;
}

static bool check(pw_task_buffer *const *tiles, example_size size)
{
    return tiles_check(tiles, size, false);
}

const example jacobi_example = {"jacobi", {.blocks = 12, .width = 128, .steps = 40}, spawn, check};
