/* The parts of the growable array that are not macros. */
#include "base/containers/array.h"

#include <string.h>

enum {
    SMALLEST_CAPACITY = 4
};

void *pw_array_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
    size_t larger = PW_MAX(2 * *capacity, SMALLEST_CAPACITY);
    larger = PW_MAX(larger, needed);
    items = pw_resize(items, larger, size);
    *capacity = larger;
    return items;
}

void *pw_array_set_count(void *items, size_t *count, size_t *capacity, size_t new_count,
                         size_t size)
{
    char *bytes = pw_array_room(items, capacity, new_count, size);
    if (new_count > *count)
        memset(bytes + *count * size, 0, (new_count - *count) * size);
    *count = new_count;
    return bytes;
}

void pw_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    const char *bytes = items;
    size_t ordered = 1;
    while (ordered < count && compare(bytes + (ordered - 1) * size, bytes + ordered * size) <= 0)
        ordered++;
    if (ordered < count)
        qsort(items, count, size, compare);
}
