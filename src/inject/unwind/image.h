/* What can be read from the program headers of an ELF module that is loaded in this process. */
#pragma once

#include "inject/unwind/table.h"

#include <elf.h>

typedef struct pw_image {
    const char *name; /* as the loader has it: empty for the program itself */
    uint64_t bias;
    const Elf64_Phdr *segments;
    size_t segment_count;
} pw_image;

/* The memory at an address of this process. */
static inline const void *pw_memory_at(uint64_t address)
{
    return (const void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* Folds `value` into a running hash. The result is never 0. */
static inline uint64_t pw_identity_mix(uint64_t identity, uint64_t value)
{
    __uint128_t product = (__uint128_t)(identity ^ value ^ UINT64_C(0x2d358dccaa6c78a5)) *
                          UINT64_C(0x9e3779b97f4a7c15);
    return ((uint64_t)product ^ (uint64_t)(product >> 64)) | UINT64_C(1) << 63;
}

uint64_t pw_identity_mix_bytes(uint64_t identity, const void *bytes, size_t size);

/* The contents of a note among `notes`; `failed` is set if there is none. */
pw_bytes pw_notes_find(pw_bytes notes, size_t alignment, const char *owner, uint32_t type);

pw_bytes pw_image_note(const pw_image *image, const char *owner, uint32_t type);

/* The first of that type, or NULL. */
const Elf64_Phdr *pw_image_segment(const pw_image *image, uint32_t type);

/* Leaves the table empty if the image has none. */
void pw_image_table(const pw_image *image, pw_unwind_table *table);

/* For use before the agent is bound to libc: a sanitizer's strcmp() crashes until it has started.
 */
static inline bool pw_is_same_name(const char *first, const char *second)
{
    for (; *first == *second; first++, second++)
        if (*first == '\0')
            return true;
    return false;
}

/* What the image exports as `name`, or NULL. Unlike dlsym(), it is safe in a signal handler. */
const void *pw_image_symbol(const pw_image *image, const char *name);
const Elf64_Sym *pw_image_symbol_entry(const pw_image *image, const char *name);
const void *pw_image_function(const pw_image *image, const char *name); /* ready to be called */

/* The address of the pointer through which the image calls the function `name`, or 0. */
uint64_t pw_image_import_slot(const pw_image *image, const char *name);

/* Visits every such pointer, until `visit` returns false. */
typedef bool pw_import_visitor(const char *name, uint64_t slot, void *data);
void pw_image_visit_imports(const pw_image *image, pw_import_visitor *visit, void *data);

/* Also visits the pointers to symbols that the image's own variables start with. */
void pw_image_visit_references(const pw_image *image, pw_import_visitor *visit, void *data);

/* Whether the image is linked to a library whose name starts with `prefix`. */
bool pw_image_needs(const pw_image *image, const char *prefix);
