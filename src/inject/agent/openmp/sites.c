/* Finds the file and the offset of an address, so that a name is the same in every run. */
#include "inject/agent/openmp/sites.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

#define MOST_FRAMES 24

const char pw_openmp_unknown_site[] = "OpenMP task";

static const struct link_map *runtime_file;
static const struct link_map *own_file;
static char program_path[PATH_MAX];

static const struct link_map *file_of(const void *address)
{
    Dl_info info;
    void *file = NULL;
    return dladdr1(address, &info, &file, RTLD_DL_LINKMAP) ? file : NULL;
}

void pw_openmp_sites_start(const void *runtime_address)
{
    runtime_file = file_of(runtime_address);
    own_file = file_of(program_path);
    if (readlink("/proc/self/exe", program_path, sizeof program_path - 1) < 0)
        program_path[0] = '\0';
    /* The first call loads the unwinder, which the program may forbid later. */
    void *frame;
    backtrace(&frame, 1);
}

/* Names outlast their thread, and a leak checker in the program must still find them in use. */
static char *keep(char *name)
{
    typedef struct kept_name {
        char *name;
        struct kept_name *next;
    } kept_name;
    static _Atomic(kept_name *) newest; /* each exchange pairs with the one before it */
    kept_name *kept = PW_NEW(kept_name, 1);
    kept->name = name;
    kept->next = atomic_exchange(&newest, kept);
    return name;
}

static char *name_site(const void *return_address)
{
    const struct link_map *file = file_of(return_address);
    if (!file || file == runtime_file || file == own_file)
        return NULL;
    /* The call itself lies just before the address that it returns to. */
    return keep(pw_format("%s+0x%zx", *file->l_name ? file->l_name : program_path,
                          (size_t)((uintptr_t)return_address - 1 - file->l_addr)));
}

const char *pw_openmp_site(pw_map *cache, const void *return_address)
{
    union {
        uint64_t number;
        const char *name;
    } site = {.number = pw_map_get(cache, (uintptr_t)return_address, UINT64_MAX)};
    if (site.number == UINT64_MAX) {
        site.name = name_site(return_address);
        pw_map_put(cache, (uintptr_t)return_address, site.number);
    }
    return site.name;
}

const char *pw_openmp_calling_site(pw_map *cache)
{
    void *frames[MOST_FRAMES];
    const int count = backtrace(frames, MOST_FRAMES);
    for (int i = 0; i < count; i++) {
        const char *name = pw_openmp_site(cache, frames[i]);
        if (name && !strstr(name, "/gomp_guard.so+")) /* it creates some tasks for the program */
            return name;
    }
    return pw_openmp_unknown_site;
}
