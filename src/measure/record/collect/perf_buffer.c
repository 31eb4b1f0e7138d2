/* Reads a perf ring, as perf_event_open(2) describes it. */
#include "measure/record/collect/perf_buffer.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/system/system_files.h"
#include "inject/unwind/x86_64.h"
#include "measure/record/procfs.h"

enum {
    SMALLEST_BYTES = 128 << 10,
    FREE_BYTES = 512 << 10, /* what perf_event_mlock_kb grants for each CPU by default */
    LARGEST_BYTES = 8 << 20,
    MOST_BYTES_IN_ALL = 128 << 20,
};

size_t pw_perf_buffer_size(size_t cpu_count)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    size_t total = geteuid() == 0 ? MOST_BYTES_IN_ALL : PW_MIN(limit.rlim_cur, MOST_BYTES_IN_ALL);
    size_t size = LARGEST_BYTES;
    while (size > FREE_BYTES && (size - FREE_BYTES) * cpu_count > total)
        size /= 2;
    return size;
}

bool pw_perf_buffer_map(pw_perf_buffer *buffer, int descriptor, size_t size)
{
    for (; size >= SMALLEST_BYTES; size /= 2) {
        void *pages =
            mmap(NULL, PW_PAGE_BYTES + size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
        if (pages != MAP_FAILED) {
            *buffer = (pw_perf_buffer){.page = pages, .size = size, .descriptor = descriptor};
            return true;
        }
    }
    return false;
}

void pw_perf_buffer_unmap(pw_perf_buffer *buffer)
{
    if (buffer->page) {
        munmap(buffer->page, PW_PAGE_BYTES + buffer->size);
        close(buffer->descriptor);
    }
    pw_buffer_free(&buffer->joined);
    buffer->page = NULL;
}

const struct perf_event_header *pw_perf_buffer_peek(pw_perf_buffer *buffer)
{
    struct perf_event_mmap_page *page = buffer->page;
    /* Pairs with the kernel's release of the head. */
    if (buffer->next || !page ||
        __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE) == page->data_tail)
        return buffer->next;
    const char *data = (const char *)page + PW_PAGE_BYTES;
    size_t offset = page->data_tail & (buffer->size - 1);
    size_t before_end = buffer->size - offset;
    buffer->next = (const void *)(data + offset);
    if (buffer->next->size > before_end) {
        buffer->joined.size = 0;
        pw_buffer_add(&buffer->joined, data + offset, before_end);
        pw_buffer_add(&buffer->joined, data, buffer->next->size - before_end);
        buffer->next = (const void *)buffer->joined.bytes;
    }
    return buffer->next;
}

void pw_perf_buffer_consume(pw_perf_buffer *buffer)
{
    /* Pairs with the kernel's read of the tail before it writes. */
    __atomic_store_n(&buffer->page->data_tail, buffer->page->data_tail + buffer->next->size,
                     __ATOMIC_RELEASE);
    buffer->next = NULL;
}

static int64_t namespace_offset_ns;

static void read_namespace_offset(void)
{
    /* The file describes the namespace for children, which before Linux 6.1 may be another. */
    if (pw_namespace_id("time") != pw_namespace_id("time_for_children"))
        return;
    char *text = pw_system_text("/proc/self/timens_offsets");
    char *rest = text ? strchr(text, ' ') : NULL; /* the monotonic clock comes first */
    if (rest) {
        namespace_offset_ns = strtoll(rest, &rest, 10) * 1000 * 1000 * 1000;
        namespace_offset_ns += strtoll(rest, NULL, 10);
    }
    free(text);
}

uint64_t pw_perf_time_ns(uint64_t stamp_ns)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_namespace_offset);
    return stamp_ns + (uint64_t)namespace_offset_ns;
}
