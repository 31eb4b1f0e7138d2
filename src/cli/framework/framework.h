/* The parts of the framework that main.c uses and commands do not. */
#pragma once

#include "cli/command.h"

/* Sends the libraries' warnings, progress and lack of memory to standard error. */
void pw_console_start(void);

/* Parses the words after the command's name and runs it, or a subcommand, or shows its help. */
int pw_command_dispatch(const pw_command *command, const char *full_name, char **words);

/* Whether the option's value is one of a list of words. */
bool pw_option_has_choices(const pw_option *option);

void pw_print_help(const pw_command *command, const char *full_name);
const char *pw_usage_of(const pw_command *command);
/* "-o, --output RUN", for the caller to free. */
char *pw_option_term(const pw_option *option);

void pw_print_manual(const pw_command *command, const char *version);
void pw_manual_begin(const char *page, const char *summary, const char *version);
void pw_manual_entry(const char *term, const char *text);

/* Prints what the last of `words`, which follow the command's name, could become: a word, a tab and
 * its help on each line. Where it prints nothing, the shell completes file names. */
void pw_complete(const pw_command *command, char **words);
void pw_offer(const char *typed, const char *word, const char *help);
