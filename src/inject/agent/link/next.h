/* Finds the functions that a preloaded module's wrappers hide.
 *
 * A static program may pass a module on to one with an older glibc, where nothing is recorded and
 * wrappers only pass calls on. There, what newer_symbols.h names may be missing, dlsym() too. */
#pragma once

#include <stdbool.h>

bool pw_has_older_libc(void);

/* As dlsym() with RTLD_NEXT, but it leaves no error for the program to find. */
void *pw_find_next(const char *name);
