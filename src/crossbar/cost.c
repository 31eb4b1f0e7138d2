/* The time, energy and writes of the schedules that the compiler generates. */
#include "crossbar/cost.h"

#include <math.h>

#include "perfwright/crossbar.h"

int pw_crossbar_result_bytes(int input_bytes)
{
    return input_bytes == 1 ? 4 : 8;
}

pw_crossbar_cost pw_crossbar_job_cost(const pw_crossbar_profile *profile, pw_crossbar_job job)
{
    double rows = (double)profile->rows;
    double down = ceil(job.depth / rows);
    double across = ceil(job.width / (double)profile->columns);
    double passes = job.rewrites ? ceil(job.vectors / PW_CROSSBAR_MAX_VECTORS) : 1;
    /* Blocks are taken row by row, a tile each, and a round lasts as long as its tallest. */
    double rounds = ceil(down * across / (double)job.tiles);
    double full_rounds = ceil((down - 1) * across / (double)job.tiles);
    double rows_in_turn =
        full_rounds * rows + (rounds - full_rounds) * (job.depth - (down - 1) * rows);
    double weights = job.depth * job.width;
    double reads = job.vectors * job.input_bytes;
    double bytes = passes * weights + reads * job.depth * across +
                   job.vectors * job.width * down * pw_crossbar_result_bytes(job.input_bytes);
    double joules =
        passes * weights * profile->write_joules + reads * weights * profile->read_joules +
        reads * down * across * profile->converter_joules + bytes * profile->byte_joules;
    return (pw_crossbar_cost){
        .tile_writes = job.batch * passes * down * across,
        .write_seconds = job.batch * passes * rows_in_turn * profile->write_seconds,
        .read_seconds = job.batch * rounds * reads * profile->read_seconds,
        .joules = job.batch * joules,
    };
}

pw_crossbar_job pw_crossbar_job_swapped(pw_crossbar_job job)
{
    pw_crossbar_job swapped = job;
    swapped.vectors = job.width;
    swapped.width = job.vectors;
    return swapped;
}

bool pw_crossbar_job_should_swap(const pw_crossbar_profile *profile, pw_crossbar_job job)
{
    pw_crossbar_cost kept = pw_crossbar_job_cost(profile, job);
    pw_crossbar_cost swapped = pw_crossbar_job_cost(profile, pw_crossbar_job_swapped(job));
    if (swapped.tile_writes != kept.tile_writes)
        return swapped.tile_writes < kept.tile_writes;
    return swapped.write_seconds + swapped.read_seconds < kept.write_seconds + kept.read_seconds;
}
