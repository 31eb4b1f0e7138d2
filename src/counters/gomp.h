/* Tells whether a program needs another OpenMP runtime for its tasks to be seen. */
#pragma once

#include <stdbool.h>

/* Whether the executable that PATH finds for `program` makes tasks through GCC's runtime. */
bool pw_program_has_gomp_tasks(const char *program);
