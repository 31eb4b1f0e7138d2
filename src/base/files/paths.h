/* Finds the product's own files, relative to wherever this code was loaded from. It works the
 * same in a build folder, an installation and an unpacked archive. */
#pragma once

#include "base/error.h"

/* These three return a path for the caller to free. It may not exist. */

/* PREFIX/`relative`, such as "include" or "lib". */
char *pw_prefix_path(const char *relative);
/* PREFIX/share/perfwright/`relative`, which is data/ in the source tree. */
char *pw_data_path(const char *relative);
/* PREFIX/lib/perfwright/`file_name`: modules and separate commands. */
char *pw_module_path(const char *file_name);

/* Marks what a module offers. */
#define PW_EXPORT __attribute__((visibility("default")))

/* Loads the module NAME.so, for good, and returns its `symbol`; NULL on failure. */
void *pw_module_symbol(const char *name, const char *symbol, pw_error *error);

/* The loader splits LD_PRELOAD at spaces and colons, and has no quoting. So a file or folder with
 * such a path is named through a descriptor that this process keeps open. For the caller to free.
 */
char *pw_loadable_path(const char *path);

/* What LD_PRELOAD calls a module that is made to be preloaded. */
char *pw_preload_name(const char *file_name);

/* The value of ASAN_OPTIONS with which a sanitized program puts up with modules, for the caller to
 * free. */
char *pw_asan_options_for_modules(void);
