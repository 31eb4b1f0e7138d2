/* Keeps a slip in the name of an output from destroying measurements. */
#pragma once

#include "cli/command.h"

/* A usage error if the file that `option` names is one of the operands, or an existing run. */
void pw_protect_inputs(const pw_arguments *arguments, const char *option);
