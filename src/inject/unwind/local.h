/* The address space of this process. Everything here is safe in a signal handler. */
#pragma once

#include "inject/unwind/image.h"
#include "inject/unwind/space.h"

enum {
    PW_LOCAL_KNOWN_PAGES = 32
};

typedef struct pw_local_space pw_local_space;
struct pw_local_space {
    pw_unwind_space space;
    /* The thread's own stack, where known. Only the part in use need be mapped. */
    uint64_t thread_stack_low;
    uint64_t thread_stack_high;
    bool is_own_call; /* walks start in the walking code's own callers, not at a signal */
    /* If set, hears of each module that a walk finds. */
    void (*on_module)(pw_local_space *local, const pw_image *image, uint64_t identity);
    /* If set, gives a table for what the one in memory lacks, or NULL. */
    const pw_unwind_table *(*find_other_table)(uint64_t identity);
    uint64_t readable_pages[PW_LOCAL_KNOWN_PAGES];
};

/* Prepares for one walk from `stack_pointer`. */
void pw_local_space_begin(pw_local_space *local, uint64_t stack_pointer);

/* Copies memory, or fails where touching it would fault. It may change errno. */
bool pw_local_read(pw_local_space *local, uint64_t address, void *buffer, size_t size);

/* Without probes, which are system calls, that fails for all but the thread's own stack. */
void pw_local_allow_probes(bool is_allowed);

/* Finds the module that holds `address`, which the caller knows is not being unloaded. */
bool pw_local_image(uint64_t address, pw_image *image);

uint64_t pw_image_identity(const pw_image *image);

/* A path by which this process can open the module's file. */
const char *pw_local_image_path(const pw_image *image);
