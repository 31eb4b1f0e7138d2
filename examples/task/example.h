/* What the examples have in common, so that one main function and the simulator can run each. */
#pragma once

#include <perfwright/task.h>

typedef struct example_size {
    size_t blocks; /* for a matrix, along one side */
    size_t width;  /* elements in a block; for a matrix, along one side */
    size_t steps;
} example_size;

typedef struct example {
    const char *name;
    example_size default_size;
    /* Spawns the tasks, and returns the buffers that will hold the result, to be freed. */
    pw_task_buffer **(*spawn)(pw_task_runtime *runtime, example_size size);
    /* Whether they hold what plain sequential code gives. */
    bool (*check)(pw_task_buffer *const *result, example_size size);
} example;

/* The argument of a task that works on one block. */
typedef struct example_block {
    example_size size;
    size_t index;
} example_block;

extern const example bitonic_example;
extern const example cholesky_example;
extern const example jacobi_example;
extern const example kmeans_example;
extern const example seidel_example;
extern const example shifting_example;

/* Zeroed memory. Ends the program if there is none. */
void *example_allocate(size_t count, size_t size_bytes);

/* A new array of new buffers. */
pw_task_buffer **example_buffers(pw_task_runtime *runtime, size_t count, size_t size_bytes);

/* Input data that any task can make for itself: noise that depends only on `index`. */
static inline uint64_t example_hash(uint64_t index)
{
    uint64_t mixed = (index + 1) * 0x9e3779b97f4a7c15u;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9u;
    return mixed ^ (mixed >> 31);
}

/* The same, from 0 to 1. */
static inline double example_noise(uint64_t index)
{
    return (double)(example_hash(index) >> 11) * 0x1p-53;
}
