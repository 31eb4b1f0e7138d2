/* A version of the program as three files that work without Perfwright: a patch, a script that
 * builds, and a script that runs. Their text lasts as long as the optimizer's result. */
#pragma once

#include "act/optimize/optimizer.h"
#include "base/containers/buffer.h"

/* Each script begins so, which also shows that it may be replaced. */
#define PW_SCRIPT_HEAD "#!/bin/sh\n# Written by `perfwright optimize`. "
/* What is in the folder or the arguments of a call by which a build only tests the compiler. */
#define PW_PROBE_PATTERNS "*conftest*|*/CMakeFiles/CMake[ST]*|*/CompilerId*|*meson-private*"

const char *pw_recipe_patch(pw_optimizer *optimizer, pw_remedy_set set);
const char *pw_recipe_build_script(pw_optimizer *optimizer, pw_remedy_set set);
const char *pw_recipe_run_script(pw_optimizer *optimizer, pw_remedy_set set);
/* A script that runs the program as the script `build` does to train the compiler. */
const char *pw_recipe_training_run(pw_optimizer *optimizer);

/* A member's flags for the compiler that the set uses; NULL if it has none. */
const char *pw_recipe_flags(const pw_optimizer *optimizer, pw_remedy_set set,
                            const pw_remedy *remedy);
/* Whether it stops gfortran from calling glibc's vector functions, in some files at least. */
bool pw_recipe_keeps_scalar_maths(const pw_optimizer *optimizer, pw_remedy_set set);
/* Whether it is built for this CPU alone. */
bool pw_recipe_is_native(const pw_optimizer *optimizer, pw_remedy_set set);

/* Fails if writing a recipe there would replace anything but an earlier one. */
bool pw_check_recipe_folder(const char *folder, pw_error *error);
/* Writes the best version's. */
bool pw_write_recipe(pw_optimizer *optimizer, pw_error *error);

/* The rest serves the module itself. */

/* Appends each of the words, which may be NULL, after a space and quoted for a shell. */
void pw_add_shell_words(pw_optimizer *optimizer, pw_buffer *script, const char *words);
/* Appends a line that exports each NAME=VALUE. */
void pw_add_exports(pw_optimizer *optimizer, pw_buffer *script, const char *settings);
/* Moves the text to the optimizer's storage. */
const char *pw_keep_text(pw_optimizer *optimizer, pw_buffer *text);
