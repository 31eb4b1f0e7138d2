/* Finds modules through glibc's lock-free _dl_find_object(), and asks the kernel before it reads
 * memory outside the thread's stack. */
#include "inject/unwind/local.h"

#include "inject/unwind/x86_64.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Atomic bool may_probe = true; /* a flag that guards no data */

void pw_local_allow_probes(bool is_allowed)
{
    may_probe = is_allowed;
}

/* The kernel copies the new mask before it looks at the request, so an invalid request tells
 * whether the address is readable and changes nothing. Most sandboxes allow this call. */
static bool probe_page(uint64_t page)
{
    const long invalid_request = -1;
    return page != 0 && may_probe &&
           syscall(SYS_rt_sigprocmask, invalid_request, page, NULL, sizeof(uint64_t)) == -1 &&
           errno == EINVAL;
}

static bool is_readable(pw_local_space *local, uint64_t page_number)
{
    uint64_t *known = &local->readable_pages[page_number % PW_LOCAL_KNOWN_PAGES];
    if (*known != page_number + 1) {
        if (!probe_page(page_number * PW_PAGE_BYTES))
            return false;
        *known = page_number + 1;
    }
    return true;
}

bool pw_local_read(pw_local_space *local, uint64_t address, void *buffer, size_t size)
{
    uint64_t end = address + size;
    if (end < address)
        return false;
    bool on_stack = address >= local->space.stack_low && end <= local->space.stack_high;
    for (uint64_t at = address; !on_stack && at < end; at = (at | (PW_PAGE_BYTES - 1)) + 1)
        if (!is_readable(local, at / PW_PAGE_BYTES))
            return false;
    pw_copy_unchecked(buffer, pw_memory_at(address), size);
    return true;
}

static bool read_memory(pw_unwind_space *space, uint64_t address, void *buffer, size_t size)
{
    return pw_local_read((pw_local_space *)space, address, buffer, size);
}

bool pw_local_image(uint64_t address, pw_image *image)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)pw_memory_at(address), &found) != 0)
        return false;
    image->name = found.dlfo_link_map->l_name;
    image->bias = found.dlfo_link_map->l_addr;
    if (image->name[0] == '\0') {
        image->segments = pw_memory_at(getauxval(AT_PHDR));
        image->segment_count = getauxval(AT_PHNUM);
        return true;
    }
    const Elf64_Ehdr *header = found.dlfo_map_start;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    /* Tools that edit libraries may move the program headers out of the first page. */
    uint64_t segments = (uintptr_t)header + header->e_phoff;
    uint64_t last_byte = segments + header->e_phnum * sizeof(Elf64_Phdr) - 1;
    image->segments = pw_memory_at(segments);
    image->segment_count = header->e_phnum;
    return last_byte - (uintptr_t)header < PW_PAGE_BYTES ||
           (last_byte < (uintptr_t)found.dlfo_map_end && probe_page(segments) &&
            probe_page(last_byte - sizeof(uint64_t)));
}

uint64_t pw_image_identity(const pw_image *image)
{
    const char *name = image->name[0] != '\0' ? image->name : pw_memory_at(getauxval(AT_EXECFN));
    uint64_t identity = pw_identity_mix_bytes(0, name, name == NULL ? 0 : strlen(name));
    pw_bytes build_id = pw_image_note(image, "GNU", NT_GNU_BUILD_ID);
    if (build_id.failed) {
        return pw_identity_mix_bytes(identity, image->segments,
                                     image->segment_count * sizeof(Elf64_Phdr));
    }
    return pw_identity_mix_bytes(identity, build_id.next, pw_bytes_left(&build_id));
}

const char *pw_local_image_path(const pw_image *image)
{
    if (image->name[0] != '\0')
        return image->name;
    /* Where the loader was run as a command, it is what the kernel takes for the program. */
    return getauxval(AT_BASE) != 0 ? "/proc/self/exe" : pw_memory_at(getauxval(AT_EXECFN));
}

static bool find_module(pw_unwind_space *space, uint64_t address, pw_unwind_module *module)
{
    pw_local_space *local = (pw_local_space *)space;
    pw_image image;
    if (!pw_local_image(address, &image))
        return false;
    *module = (pw_unwind_module){.identity = pw_image_identity(&image), .bias = image.bias};
    for (size_t i = 0; i < image.segment_count; i++) {
        const Elf64_Phdr *segment = &image.segments[i];
        uint64_t start = image.bias + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) != 0 &&
            address - start < segment->p_memsz) {
            module->start = start;
            module->end = start + segment->p_memsz;
        }
    }
    if (module->end == 0)
        return false;
    if (image.bias != 0 && image.bias == getauxval(AT_BASE))
        module->entry = ((const Elf64_Ehdr *)pw_memory_at(image.bias))->e_entry;
    pw_image_table(&image, &module->table);
    if (local->find_other_table != NULL)
        module->table.next = local->find_other_table(module->identity);
    if (local->on_module != NULL)
        local->on_module(local, &image, module->identity);
    return true;
}

void pw_local_space_begin(pw_local_space *local, uint64_t stack_pointer)
{
    bool on_own_stack =
        stack_pointer >= local->thread_stack_low && stack_pointer < local->thread_stack_high;
    /* After an overflow the stack pointer's own page may be a guard, so that page is probed. */
    uint64_t low = (stack_pointer | (PW_PAGE_BYTES - 1)) + 1;
    memset(local->readable_pages, 0, sizeof local->readable_pages);
    if (on_own_stack && (local->is_own_call || is_readable(local, stack_pointer / PW_PAGE_BYTES)))
        low -= PW_PAGE_BYTES;
    else
        on_own_stack = false;
    local->space.stack_low = low;
    local->space.stack_high = on_own_stack ? local->thread_stack_high : low;
    local->space.stack = pw_memory_at(low);
    local->space.read = read_memory;
    local->space.find_module = find_module;
}
