/* Brings libomp into the program, and gives libgomp back to code that libomp would break: a program
 * that a script starts, or any library. It does so by rewriting that code's table of imports.
 *
 * The files that are loaded together share one fate, so that they share one runtime. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "inject/agent/api.h"
#include "inject/agent/openmp/guard/calls.h"

#pragma weak dlopen

#define LIBGOMP "libgomp.so.1"

typedef struct relocation_table {
    const Elf64_Rela *entries;
    size_t size;
} relocation_table;

typedef struct loaded_file {
    const struct dl_phdr_info *info;
    const Elf64_Sym *symbols;
    const char *names;
    relocation_table tables[2];
    bool needs_libgomp;
} loaded_file;

typedef struct inspection {
    size_t files_to_skip; /* that were loaded earlier */
    void *libgomp;
    void (*visit)(struct inspection *state, const loaded_file *file, const char *name,
                  void **import);
    const char *obstacle;
} inspection;

static void *pointer_to(uintptr_t address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr): the loader gives numbers */
}

/* The value of an entry of the dynamic section, or 0. The loader has relocated those used here. */
static uintptr_t dynamic_value(const Elf64_Dyn *entry, Elf64_Sxword tag)
{
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

static const Elf64_Phdr *find_segment(const struct dl_phdr_info *info, uint32_t type)
{
    for (size_t i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == type)
            return &info->dlpi_phdr[i];
    return NULL;
}

static loaded_file describe(const struct dl_phdr_info *info)
{
    const Elf64_Phdr *segment = find_segment(info, PT_DYNAMIC);
    if (!segment || (segment->p_flags & PF_W) == 0)
        return (loaded_file){0};
    const Elf64_Dyn *dynamic = pointer_to(info->dlpi_addr + segment->p_vaddr);
    loaded_file file = {
        info,
        pointer_to(dynamic_value(dynamic, DT_SYMTAB)),
        pointer_to(dynamic_value(dynamic, DT_STRTAB)),
        {{pointer_to(dynamic_value(dynamic, DT_JMPREL)), dynamic_value(dynamic, DT_PLTRELSZ)},
         {pointer_to(dynamic_value(dynamic, DT_RELA)), dynamic_value(dynamic, DT_RELASZ)}}};
    for (; dynamic->d_tag != DT_NULL; dynamic++)
        if (dynamic->d_tag == DT_NEEDED && strcmp(file.names + dynamic->d_un.d_val, LIBGOMP) == 0)
            file.needs_libgomp = true;
    return file;
}

static void visit_table(inspection *state, const loaded_file *file, relocation_table table)
{
    for (size_t i = 0; i < table.size / sizeof *table.entries; i++) {
        const Elf64_Rela *entry = &table.entries[i];
        const Elf64_Sym *symbol = &file->symbols[ELF64_R_SYM(entry->r_info)];
        const char *name = file->names + symbol->st_name;
        uint64_t type = ELF64_R_TYPE(entry->r_info);
        if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
            symbol->st_shndx == SHN_UNDEF && pw_is_openmp_call(name))
            state->visit(state, file, name, pointer_to(file->info->dlpi_addr + entry->r_offset));
    }
}

static int visit_file(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    inspection *state = data;
    if (state->files_to_skip > 0) {
        state->files_to_skip--;
        return 0;
    }
    loaded_file file = describe(info);
    if (file.needs_libgomp && !state->libgomp)
        state->libgomp = dlopen(LIBGOMP, RTLD_LAZY | RTLD_NOLOAD);
    for (size_t i = 0; i < 2 && file.needs_libgomp && state->libgomp; i++)
        visit_table(state, &file, file.tables[i]);
    return 0;
}

static void look_for_obstacle(inspection *state, const loaded_file *file, const char *name,
                              void **import)
{
    (void)file, (void)import;
    void *own = dlsym(state->libgomp, name);
    void *first = dlsym(RTLD_DEFAULT, name); /* libomp's, if it has one */
    if (own && (pw_openmp_call_has_handle(name) || !first || first == own))
        state->obstacle = name;
}

/* The loader protects the whole pages of this segment once it has filled them. */
static bool is_read_only(const loaded_file *file, uintptr_t page, uintptr_t page_bytes)
{
    const Elf64_Phdr *segment = find_segment(file->info, PT_GNU_RELRO);
    uintptr_t start = segment ? file->info->dlpi_addr + segment->p_vaddr : 0;
    return segment && page + page_bytes > start && page + page_bytes <= start + segment->p_memsz;
}

static void bind_to_libgomp(inspection *state, const loaded_file *file, const char *name,
                            void **import)
{
    void *own = dlsym(state->libgomp, name);
    uintptr_t page_bytes = (uintptr_t)getpagesize();
    uintptr_t page = (uintptr_t)import / page_bytes * page_bytes;
    bool is_protected = is_read_only(file, page, page_bytes);
    if (!own || (is_protected && mprotect(pointer_to(page), page_bytes, PROT_READ | PROT_WRITE)))
        return;
    *import = own;
    if (is_protected)
        mprotect(pointer_to(page), page_bytes, PROT_READ);
}

static void warn_of(const char *obstacle)
{
    const pw_agent_api *agent = pw_agent_find();
    char message[512];
    snprintf(message, sizeof message, PW_GOMP_KEPT_WARNING, obstacle);
    if (agent)
        agent->warn(message);
}

typedef struct file_counts {
    size_t present;
    size_t ever_loaded;
} file_counts;

static int count_file(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    file_counts *counts = data;
    counts->present++;
    counts->ever_loaded = info->dlpi_adds;
    return 0;
}

/* The loader's lock is held whenever this runs. New files are at the end of the loader's list. */
__attribute__((constructor)) static void inspect_new_files(void)
{
    static size_t inspected;
    if (dlopen == NULL) /* an older glibc has it only where libomp, or another, asks for it */
        return;
    file_counts counts = {0};
    dl_iterate_phdr(count_file, &counts);
    size_t fresh = counts.ever_loaded - inspected;
    size_t older = counts.present > fresh ? counts.present - fresh : 0;
    inspected = counts.ever_loaded;
    inspection state = {.files_to_skip = older, .visit = look_for_obstacle};
    dl_iterate_phdr(visit_file, &state);
    if (state.obstacle) {
        state.files_to_skip = older;
        state.visit = bind_to_libgomp;
        dl_iterate_phdr(visit_file, &state);
        warn_of(state.obstacle);
    }
    if (state.libgomp)
        dlerror(); /* the program must not find an error that is not its own */
}

/* Every file's start-up code calls gprof's hook, if one exists, just before its constructors. So
 * this hears of each dlopen() in time. The agent starts even before libc, which is too early. */
__attribute__((visibility("default"))) void on_file_start(void) __asm__("__gmon_start__");

void on_file_start(void)
{
    if (environ)
        inspect_new_files();
}
