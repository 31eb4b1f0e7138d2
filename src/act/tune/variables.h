/* The environment variables that change what a program does, or how fast. They are named as in a
 * shell, "$NAME", and a name may be a pattern. */
#pragma once

#include "base/containers/arena.h"
#include "base/files/files.h"

/* Appends those that compilers, the loader and common runtimes read. */
void pw_list_runtime_variables(pw_path_list *names);
/* Appends those that a shell script or a command's word uses. */
void pw_list_variables_in(const char *script, pw_path_list *names);
/* Stands for the values of all the variables that match. Nothing of a secret goes into it. */
const char *pw_digest_variables(const char *name, pw_arena *storage);
