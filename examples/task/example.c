/* Allocation for the examples. */
#include "example.h"

#include <stdio.h>
#include <stdlib.h>

void *example_allocate(size_t count, size_t size_bytes)
{
    void *memory = calloc(count, size_bytes);
    if (!memory) {
        fputs("out of memory; choose a smaller size\n", stderr);
        exit(1);
    }
    return memory;
}

pw_task_buffer **example_buffers(pw_task_runtime *runtime, size_t count, size_t size_bytes)
{
    pw_task_buffer **buffers = example_allocate(count, sizeof(pw_task_buffer *));
    pw_task_buffer_create_many(runtime, size_bytes, buffers, count);
    return buffers;
}
