/* Finds and loads CUPTI. A process can have only one, so the one that it has already comes first.
 */
#if __has_include(<cupti.h>)
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/cuda/module.h"
#include "base/memory.h"

#define PATH_VARIABLE "PERFWRIGHT_CUPTI"
#define NOT_TRACED "GPU work is not traced: "

enum {
    VERSION_OF_CUDA_12 = 18,
    VERSION_OF_CUDA_14 = 140000
};

pw_cupti_functions pw_cupti;

static const char *const file_names[] = {"libcupti.so.13", "libcupti.so.12"};

static void *open_by_name(const char *prefix, const char *folder, int flags)
{
    for (size_t i = 0; prefix && i < PW_COUNT_OF(file_names); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%s%s", prefix, folder, file_names[i]);
        void *library = dlopen(path, RTLD_LAZY | flags);
        if (library)
            return library;
    }
    return NULL;
}

static void *find_library(void)
{
    void *library = open_by_name("", "", RTLD_NOLOAD);
    library = library ? library : open_by_name("", "", 0);
    const char *toolkits[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"};
    for (size_t i = 0; !library && i < PW_COUNT_OF(toolkits); i++) {
        library = open_by_name(toolkits[i], "/lib64/", 0);
        library = library ? library : open_by_name(toolkits[i], "/extras/CUPTI/lib64/", 0);
    }
    return library;
}

static void *open_library(void)
{
    const char *chosen = getenv(PATH_VARIABLE);
    void *library = chosen && *chosen ? dlopen(chosen, RTLD_LAZY) : find_library();
    const char *cause = dlerror();
    if (!library && chosen && *chosen)
        pw_cuda_warn(NOT_TRACED PATH_VARIABLE " names no usable library (%s)", cause);
    else if (!library)
        pw_cuda_warn(NOT_TRACED "no libcupti of CUDA 12 or 13 was found; set " PATH_VARIABLE
                                " to its path");
    return library;
}

#define ENTRY(name) {"cupti" #name, (void **)&pw_cupti.name},

bool pw_cupti_load(void)
{
    static const struct {
        const char *name;
        void **place;
    } entries[] = {PW_CUPTI_FUNCTIONS(ENTRY)};
    void *library = open_library();
    if (!library)
        return false;
    for (size_t i = 0; i < PW_COUNT_OF(entries); i++) {
        *entries[i].place = dlsym(library, entries[i].name);
        if (!*entries[i].place) {
            pw_cuda_warn(NOT_TRACED "%s; set " PATH_VARIABLE " to the libcupti of CUDA 12 or 13",
                         dlerror());
            return false;
        }
    }
    uint32_t version = 0;
    pw_cupti.GetVersion(&version);
    if (version >= VERSION_OF_CUDA_12 && version < VERSION_OF_CUDA_14)
        return true;
    pw_cuda_warn(NOT_TRACED "CUPTI has version %u; set " PATH_VARIABLE
                            " to the libcupti of CUDA 12 or 13",
                 version);
    return false;
}

const char *pw_cupti_explain(CUptiResult result)
{
    const char *text = NULL;
    switch (result) {
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
        return "another tool, such as torch.profiler or Nsight, is using CUPTI; run without it";
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
        return "the driver allows it to administrators only; `perfwright doctor` has the setting";
    case CUPTI_ERROR_UNKNOWN:
    case CUPTI_ERROR_NOT_INITIALIZED:
        return "CUPTI failed, as it does if the NVIDIA driver is absent or older than itself";
    default:
        pw_cupti.GetResultString(result, &text);
        return text ? text : "CUPTI gives no reason";
    }
}
#endif
