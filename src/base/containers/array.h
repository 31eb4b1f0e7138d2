/* The growable array. A zeroed one is empty and ready; growing may move the items.
 *
 *     PW_ARRAY(int) sizes = {0};
 *     pw_array_push(&sizes, 3);
 *     PW_EACH (size, &sizes)
 *         total += *size;
 *     pw_array_free(&sizes);
 *
 * Name the type with a typedef to pass it around. The macros evaluate `array` more than once. */
#pragma once

#include "base/memory.h"

#define PW_ARRAY(type)                                                                             \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Loops with `item` pointing at each element. The array must not grow meanwhile. */
#define PW_EACH(item, array)                                                                       \
    for (__typeof__(*(array)->items) *(item) = (array)->items;                                     \
         (item) && (item) < (array)->items + (array)->count; (item)++)

/* Makes room for `needed` elements in all. */
#define pw_array_reserve(array, needed)                                                            \
    ((array)->items =                                                                              \
         pw_array_room((array)->items, &(array)->capacity, needed, sizeof *(array)->items))

/* Appends a value, which may be a compound literal or another element. */
#define pw_array_push(array, ...)                                                                  \
    do {                                                                                           \
        __typeof__(*(array)->items) pushed_ = (__VA_ARGS__);                                       \
        pw_array_reserve(array, (array)->count + 1);                                               \
        (array)->items[(array)->count++] = pushed_;                                                \
    } while (0)

/* Sets the count. Added elements are zeroed. */
#define pw_array_resize(array, new_count)                                                          \
    ((array)->items = pw_array_set_count((array)->items, &(array)->count, &(array)->capacity,      \
                                         new_count, sizeof *(array)->items))

/* Appends a zeroed element and gives a pointer to it. */
#define pw_array_add(array) (pw_array_resize(array, (array)->count + 1), &pw_array_last(array))

#define pw_array_last(array) ((array)->items[(array)->count - 1])
#define pw_array_pop(array) ((array)->items[--(array)->count])
#define pw_array_sort(array, compare)                                                              \
    pw_sort((array)->items, (array)->count, sizeof *(array)->items, compare)
#define pw_array_free(array)                                                                       \
    (free((array)->items), (array)->items = NULL, (void)((array)->count = (array)->capacity = 0))

/* qsort that accepts an empty array with no storage, and is quick on one that is in order. */
void pw_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));

/* Smallest first. It is inline for the modules that do not link array.c. */
static inline int pw_compare_doubles(const void *left, const void *right)
{
    return PW_COMPARE(*(const double *)left, *(const double *)right);
}

/* The rest serves the macros. */
void *pw_array_grow(void *items, size_t *capacity, size_t needed, size_t size) PW_NEVER_NULL;
void *pw_array_set_count(void *items, size_t *count, size_t *capacity, size_t new_count,
                         size_t size) PW_NEVER_NULL;

PW_NEVER_NULL static inline void *pw_array_room(void *items, size_t *capacity, size_t needed,
                                                size_t size)
{
    return items && needed <= *capacity ? items : pw_array_grow(items, capacity, needed, size);
}
