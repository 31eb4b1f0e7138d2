/* Looks among an executable's imports for calls of GCC's OpenMP runtime. */
#include "measure/task_launch/gomp.h"

#include <dlfcn.h>

#include "base/files/paths.h"
#include "base/system/process.h"
#include "base/text/strings.h"
#include "run/symbols/binary.h"
#include "run/symbols/elf_symbols.h"

typedef bool import_test(const char *name, void *context);

/* The first import that passes the test, for the caller to free, or NULL. */
static char *find_import(const char *program, import_test *test, void *context)
{
    char *path = pw_find_program(program);
    pw_binary *binary = path ? pw_binary_open(path) : NULL;
    free(path);
    if (!binary)
        return NULL;
    pw_elf_symbols each = pw_elf_symbols_of(binary->elf, SHT_DYNSYM);
    char *found = NULL;
    while (!found && pw_elf_symbols_next(&each))
        if (each.symbol.st_shndx == SHN_UNDEF && test(each.name, context))
            found = pw_strdup(each.name);
    pw_binary_close(binary);
    return found;
}

static bool has_prefix(const char *name, void *prefix)
{
    return pw_starts_with(name, prefix);
}

static bool imports_any(const char *program, const char *prefix)
{
    char *name = find_import(program, has_prefix, (void *)prefix);
    bool found = name != NULL;
    free(name);
    return found;
}

bool pw_program_has_gomp_tasks(const char *program)
{
    return imports_any(program, "GOMP_task");
}

static bool is_beyond_libomp(const char *name, void *libomp)
{
    return pw_is_openmp_call(name) && (pw_openmp_call_needs_libgomp(name) || !dlsym(libomp, name));
}

char *pw_program_needs_libgomp_for(const char *program, const char *libomp_path)
{
    void *libomp =
        imports_any(program, "GOMP_") ? dlopen(libomp_path, RTLD_LAZY | RTLD_LOCAL) : NULL;
    return libomp ? find_import(program, is_beyond_libomp, libomp) : NULL;
}

char *pw_libgomp_replacement(void)
{
    return pw_preload_name("gomp_guard.so");
}
