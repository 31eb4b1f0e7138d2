/* Stands between GCC's code and those of libomp's functions that get some cases wrong. */
#pragma once

#include "inject/unwind/image.h"

/* Each gives what to call in place of libomp's `name`, or NULL if it has nothing for that name. */
const void *pw_task_adapter(const pw_image *libomp, const char *name);
const void *pw_loop_adapter(const pw_image *libomp, const char *name);
