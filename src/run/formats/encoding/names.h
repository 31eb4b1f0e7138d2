/* Makes the names in other tools' files into UTF-8 that can be compared. */
#pragma once

#include "base/containers/arena.h"
#include "base/containers/bytes.h"

/* A copy of UTF-8 text in Unicode's composed form (NFC), for the caller to free. */
char *pw_compose_unicode(const char *text);
/* Takes a terminal's colour codes out of `text`, in place, and returns it. */
char *pw_remove_colors(char *text);
/* A string of a binary file. What is not UTF-8 becomes U+FFFD. */
char *pw_name_from_bytes(pw_bytes bytes, pw_arena *storage);
