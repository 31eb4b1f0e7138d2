/* What a program asks of GCC's OpenMP runtime. `program` is an executable, as PATH finds it. */
#pragma once

#include "inject/agent/openmp/guard/calls.h"

bool pw_program_has_gomp_tasks(const char *program);

/* A function of libgomp's that the program would get wrong on the library at `libomp_path`,
 * for the caller to free; or NULL. */
char *pw_program_needs_libgomp_for(const char *program, const char *libomp_path);

/* What LD_PRELOAD needs for GCC's code to run on that library where it can; the caller frees it. */
char *pw_libgomp_replacement(void);
