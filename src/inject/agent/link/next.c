/* Asks the loader for the next definition, or in an older glibc searches its list of libraries. */
#include "inject/agent/link/next.h"

#include <dlfcn.h>
#include <link.h>

#include "inject/unwind/image.h"

#pragma weak _dl_find_object

typedef struct next_search {
    const char *name;
    bool has_passed_module;
    const void *found;
} next_search;

bool pw_has_older_libc(void)
{
    return _dl_find_object == NULL;
}

static bool is_this_module(const pw_image *image)
{
    const Elf64_Phdr *dynamic = pw_image_segment(image, PT_DYNAMIC);
    return dynamic != NULL && pw_memory_at(image->bias + dynamic->p_vaddr) == _DYNAMIC;
}

static int look_for_next(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    next_search *search = data;
    pw_image image = {info->dlpi_name, info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
    search->found = search->has_passed_module ? pw_image_function(&image, search->name) : NULL;
    search->has_passed_module |= is_this_module(&image);
    return search->found != NULL;
}

void *pw_find_next(const char *name)
{
    /* There libpthread may also come later, in a scope that dlsym() would not search. */
    if (pw_has_older_libc()) {
        next_search search = {name};
        dl_iterate_phdr(look_for_next, &search);
        return (void *)search.found;
    }
    void *found = dlsym(RTLD_NEXT, name);
    if (found == NULL)
        dlerror();
    return found;
}
