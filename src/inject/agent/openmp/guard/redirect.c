/* Writes to a table of imports, which the loader may have protected. */
#include "inject/agent/openmp/guard/redirect.h"

#include <sys/mman.h>
#include <unistd.h>

/* The loader protects the whole pages of this segment once it has filled them. */
static bool is_read_only(const pw_image *image, uint64_t page, uint64_t page_bytes)
{
    const Elf64_Phdr *segment = pw_image_segment(image, PT_GNU_RELRO);
    uint64_t start = segment ? image->bias + segment->p_vaddr : 0;
    return segment && page + page_bytes > start && page + page_bytes <= start + segment->p_memsz;
}

void pw_redirect(const pw_image *image, uint64_t slot, const void *address)
{
    uint64_t page_bytes = (uint64_t)getpagesize();
    uint64_t page = slot / page_bytes * page_bytes;
    bool is_protected = is_read_only(image, page, page_bytes);
    if (is_protected && mprotect((void *)pw_memory_at(page), page_bytes, PROT_READ | PROT_WRITE))
        return;
    *(const void **)pw_memory_at(slot) = address;
    if (is_protected)
        mprotect((void *)pw_memory_at(page), page_bytes, PROT_READ);
}
