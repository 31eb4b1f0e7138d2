/* Allocation that never returns NULL. Release what it gives with free().
 *
 * When memory runs out, control leaves for the innermost pw_guard of the thread, which is how a
 * public function turns it into an error; with no guard, for the handler that the command line
 * sets. Check a size that comes from input against a stated limit before asking for it. */
#pragma once

#include <stdarg.h>
#include <stdlib.h>

#include "base/error.h"

#define PW_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PW_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PW_MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for the comparators of qsort. */
#define PW_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define PW_NEVER_NULL __attribute__((returns_nonnull))

/* `count` zeroed objects of a type. */
#define PW_NEW(type, count) ((type *)pw_alloc(count, sizeof(type)))

void *pw_alloc(size_t count, size_t size) PW_NEVER_NULL;
/* Like realloc: what is added is not zeroed. */
void *pw_resize(void *memory, size_t count, size_t size) PW_NEVER_NULL;
char *pw_strdup(const char *text) PW_NEVER_NULL;
char *pw_strndup(const char *text, size_t length) PW_NEVER_NULL;
char *pw_format(const char *format, ...) PW_PRINTF(1) PW_NEVER_NULL;
char *pw_vformat(const char *format, va_list arguments) PW_NEVER_NULL;

_Noreturn void pw_out_of_memory(void);
/* The handler must not return. */
void pw_set_out_of_memory_handler(void (*handler)(void));

/* Returns work(argument, error), or false with PW_ERROR_MEMORY if it ran out of memory. What the
 * work had allocated is then lost, unless the caller can reach it through `argument`. */
bool pw_guard(bool (*work)(void *argument, pw_error *error), void *argument, pw_error *error);
