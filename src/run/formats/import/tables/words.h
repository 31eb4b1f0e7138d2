/* Splits a table's headings and labels into words, and looks for known ones among them. */
#pragma once

#include <stdbool.h>

#include "base/containers/arena.h"

/* Under these words "0:01:10" is a duration, and not a time of day. */
#define PW_DURATION_WORDS " elapsed duration runtime walltime wall real user sys cputime took "
#define PW_MEAN_WORDS " mean avg average "
#define PW_COUNT_WORDS " calls count samples iterations instances "

/* Text in lower case, with an underscore between its words. */
char *pw_words_of(pw_arena *storage, const char *text, bool splits_camel_case);
const char *pw_last_word(const char *words);
/* `list` has a space on both sides of each word. */
bool pw_has_word(const char *words, const char *list);
