/* A list of strings that belong to someone else, such as the words of a command. */
#pragma once

#include "base/containers/array.h"

typedef PW_ARRAY(const char *) pw_words;

/* Appends the words of `more`, which ends with NULL or is NULL itself. */
static inline void pw_add_words(pw_words *words, const char *const *more)
{
    for (; more && *more; more++)
        pw_array_push(words, *more);
}
