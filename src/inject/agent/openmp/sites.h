/* Names the type of an OpenMP task after the place that creates it, as "FILE+0xOFFSET". */
#pragma once

#include "base/containers/map.h"

/* The name for a return address, which lasts for good; NULL if it lies in the OpenMP runtime
 * itself. `cache` belongs to the calling thread. */
const char *pw_openmp_site(pw_map *cache, const void *return_address);

/* The same for the program's innermost call on this thread's stack. It takes microseconds. */
const char *pw_openmp_calling_site(pw_map *cache);
extern const char pw_openmp_unknown_site[]; /* what that gives if there is none */

/* Says which file is the runtime, by any address in it. */
void pw_openmp_sites_start(const void *runtime_address);
