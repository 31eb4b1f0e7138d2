/* Which kind of x86 core a machine has. */
#pragma once

#include "base/system/cpu.h"

enum {
    PW_CPU_IDENTITY_SIZE = 48
};

typedef struct {
    const char *name;      /* "zen5" */
    const char *llvm_name; /* "znver5" */
    const char *stand_in;  /* the shipped model that is most like it */
    /* No-ops a cycle that it surely sustains with the core to itself. That is one fewer than the
     * manuals give for cores wider than four, and what was measured for Zen 5. */
    unsigned issue_width;
} pw_core_kind;

/* This CPU's vendor, family and model, as in "AuthenticAMD-26-2". */
void pw_host_cpu_identity(char identity[PW_CPU_IDENTITY_SIZE]);

/* The name of the identity's kind of core, or the identity itself if the kind is unknown. */
const char *pw_core_name(const char *identity);

/* NULL if unknown. A name may be Perfwright's or LLVM's. */
const pw_core_kind *pw_core_kind_by_name(const char *name);

/* That of its kind or, for a CPU with no name, of its generation; 0 if neither is known. */
unsigned pw_core_issue_width(pw_cpu_signature cpu);
