/* Finds the OMPT module and LLVM's OpenMP runtime. */
#include "measure/task_launch/environment.h"

#include <link.h>
#include <unistd.h>

#include "base/files/paths.h"
#include "base/memory.h"
#include "inject/agent/openmp/guard/calls.h"
#include "runtime/task/tool.h"

/* The loader knows where libraries are. The runtime does nothing until it is called. */
static char *find_libomp(void)
{
    static const char *const names[] = {PW_LIBOMP_NAMES};
    for (size_t i = 0; i < PW_COUNT_OF(names); i++) {
        void *library = dlopen(names[i], RTLD_LAZY | RTLD_LOCAL);
        struct link_map *file;
        if (library && dlinfo(library, RTLD_DI_LINKMAP, &file) == 0)
            return pw_strdup(file->l_name);
    }
    return NULL;
}

char *pw_task_tool_environment(const char *tool_path, pw_task_variable_setter *set, void *context)
{
    set(context, PW_TASK_TOOL_VARIABLE, tool_path);
    char *module = pw_module_path("openmp.so");
    const bool follows_openmp = access(module, R_OK) == 0;
    if (follows_openmp) {
        set(context, "OMP_TOOL", "enabled");
        set(context, "OMP_TOOL_LIBRARIES", module);
    }
    free(module);
    return follows_openmp ? find_libomp() : NULL;
}
