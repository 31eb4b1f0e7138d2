/* Judges the system calls that x86-64 code makes by instructions of its own. */
#pragma once

#include "inject/unwind/table.h"

typedef struct pw_section {
    pw_bytes bytes;
    uint64_t address;             /* of the first byte, as the file counts */
    const pw_unwind_table *table; /* for code */
} pw_section;

/* Whether a `syscall` instruction that starts within `piece` of the code may install a seccomp
 * filter. Any may whose number cannot be traced to constants. */
bool pw_code_may_filter(const pw_section *code, pw_bytes piece);
