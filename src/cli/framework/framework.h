/* The parts of the framework that main.c uses and commands do not. */
#pragma once

#include "cli/command.h"

/* Sends the libraries' warnings, progress and lack of memory to standard error. */
void pw_console_start(void);

/* Parses the words after the command's name and runs it, or a subcommand, or shows its help. */
int pw_command_dispatch(const pw_command *command, const char *full_name, char **words);

void pw_print_help(const pw_command *command, const char *full_name);
