/* Writes to a table of imports, which the loader may have protected. */
#include "inject/agent/link/redirect.h"

#include <sys/mman.h>

#include "inject/unwind/x86_64.h"

/* The loader protects the whole pages of this segment once it has filled them. */
static bool is_read_only(const pw_image *image, uint64_t page)
{
    const Elf64_Phdr *segment = pw_image_segment(image, PT_GNU_RELRO);
    uint64_t start = segment ? image->bias + segment->p_vaddr : 0;
    return segment && page + PW_PAGE_BYTES > start &&
           page + PW_PAGE_BYTES <= start + segment->p_memsz;
}

void pw_redirect(const pw_image *image, uint64_t slot, const void *address)
{
    uint64_t page = slot / PW_PAGE_BYTES * PW_PAGE_BYTES;
    bool is_protected = is_read_only(image, page);
    if (is_protected && mprotect((void *)pw_memory_at(page), PW_PAGE_BYTES, PROT_READ | PROT_WRITE))
        return;
    *(const void **)pw_memory_at(slot) = address;
    if (is_protected)
        mprotect((void *)pw_memory_at(page), PW_PAGE_BYTES, PROT_READ);
}
