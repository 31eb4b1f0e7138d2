/* Finds the product's own files. */
#include "base/files/paths.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#include "base/files/files.h"

/* The executable or shared library that this code is part of. */
static char *own_file(void)
{
    Dl_info info;
    struct link_map *object = NULL;
    dladdr1((void *)own_file, &info, (void **)&object, RTLD_DL_LINKMAP);
    char path[PATH_MAX];
    bool found = realpath(object && object->l_name[0] ? object->l_name : "/proc/self/exe", path);
    return pw_strdup(found ? path : "/usr/bin/perfwright");
}

/* The nearest folder above that file that holds share/perfwright. */
static char *find_prefix(void)
{
    char *prefix = own_file();
    for (char *slash; (slash = strrchr(prefix, '/'));) {
        *slash = '\0';
        char *data = pw_format("%s/share/perfwright", prefix);
        bool found = pw_is_folder(data);
        free(data);
        if (found)
            return prefix;
    }
    free(prefix);
    return pw_strdup("/usr");
}

static char *under_prefix(const char *folder, const char *relative)
{
    char *prefix = find_prefix();
    char *path = pw_format("%s/%s%s", prefix, folder, relative);
    free(prefix);
    return path;
}

char *pw_prefix_path(const char *relative)
{
    return under_prefix("", relative);
}

char *pw_data_path(const char *relative)
{
    return under_prefix("share/perfwright/", relative);
}

char *pw_module_path(const char *file_name)
{
    return under_prefix("lib/perfwright/", file_name);
}

static void *load_symbol(const char *path, const char *symbol, pw_error *error)
{
    if (access(path, F_OK) != 0) {
        pw_error_set(error, PW_ERROR_UNSUPPORTED,
                     "this build has no %s: the library it needs was absent at build time", path);
        return NULL;
    }
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *address = module ? dlsym(module, symbol) : NULL;
    if (!address)
        pw_error_set(error, PW_ERROR_UNSUPPORTED, "cannot load %s: %s", path, dlerror());
    return address;
}

void *pw_module_symbol(const char *name, const char *symbol, pw_error *error)
{
    char *file_name = pw_format("%s.so", name);
    char *path = pw_module_path(file_name);
    void *address = load_symbol(path, symbol, error);
    free(path);
    free(file_name);
    return address;
}

char *pw_loadable_path(const char *path)
{
    int descriptor = strpbrk(path, " :$") ? open(path, O_PATH | O_CLOEXEC) : -1;
    return descriptor < 0 ? pw_strdup(path) : pw_format("/proc/%d/fd/%d", getpid(), descriptor);
}

char *pw_preload_name(const char *file_name)
{
    char *folder = pw_prefix_path("lib/perfwright");
    char *loadable = pw_loadable_path(folder);
    /* The agent's CMakeLists.txt says why the name holds a token of the loader's. */
    char *name = pw_format("%s/${PLATFORM}/%s", loadable, file_name);
    free(loadable);
    free(folder);
    return name;
}

/* AddressSanitizer refuses to run behind another library. Its leak checker also crashes on some
 * thread-local variables of libraries from dlopen(), unless it leaves them to the loader. */
char *pw_asan_options_for_modules(void)
{
    const char *present = getenv("ASAN_OPTIONS");
    return pw_format("%s%sverify_asan_link_order=0:intercept_tls_get_addr=0",
                     present ? present : "", present && *present ? ":" : "");
}
