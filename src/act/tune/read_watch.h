/* Sees which files in some folders are read or run, without tracing or slowing the reader. It
 * cannot tell who read them. Where the kernel refuses a watch, it sees nothing. */
#pragma once

#include "base/files/files.h"

typedef struct pw_read_watch pw_read_watch;

/* Watches the `roots` and, nearest first, as many of the folders in them as is cheap. Relative
 * names start from `base`. */
pw_read_watch *pw_read_watch_create(const char *base, const pw_path_list *roots);
/* Appends the names of the files that were read since the last call, some perhaps twice. */
void pw_read_watch_take(pw_read_watch *watch, pw_path_list *names);
void pw_read_watch_destroy(pw_read_watch *watch);
