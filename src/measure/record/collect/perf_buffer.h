/* The kernel's ring of perf records for one CPU. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#include "base/containers/buffer.h"

typedef struct pw_perf_buffer {
    struct perf_event_mmap_page *page; /* NULL until it is mapped */
    size_t size;                       /* of the data */
    int descriptor;
    pw_buffer joined; /* a record that wraps round the end */
    const struct perf_event_header *next;
} pw_perf_buffer;

/* Maps `size` bytes, or as much as the limit on locked memory allows. The buffer takes the
 * descriptor; on failure errno is set. */
bool pw_perf_buffer_map(pw_perf_buffer *buffer, int descriptor, size_t size);
void pw_perf_buffer_unmap(pw_perf_buffer *buffer);

/* The oldest record, or NULL. It lasts until it is consumed. */
const struct perf_event_header *pw_perf_buffer_peek(pw_perf_buffer *buffer);
void pw_perf_buffer_consume(pw_perf_buffer *buffer);

/* The size for each of `cpu_count` buffers that this user may lock. */
size_t pw_perf_buffer_size(size_t cpu_count);

/* The monotonic time of a record's stamp, for which the kernel ignores time namespaces. */
uint64_t pw_perf_time_ns(uint64_t stamp_ns);
