/* Knows the names that PyTorch, CUDA, HIP, NCCL and Gloo give to things. */
#include "run/analysis/gpu/sites.h"

#include <string.h>

#include "base/text/patterns.h"
#include "base/text/strings.h"
#include "run/analysis/own_code.h"

#define LIBRARY_FILES                                                                              \
    "@(*-packages/*|/usr/*|*/include/*|./*|../sysdeps*|<*|*.stub.c|*/lib/python3*)"
/* PyTorch's profiler cuts Python's search path from the start of a file's name. */
#define SHORTENED_LIBRARY_FILES                                                                    \
    "@(@(torch*|numpy|PIL|triton|transformers|accelerate|deepspeed|*lightning*|importlib|json|"    \
    "logging|multiprocessing|concurrent|collections|asyncio)/*|@(threading|queue|selectors|"       \
    "contextlib|random|copy|typing|functools|runpy|socket|subprocess|pickle|enum|abc).py)"
/* These are often built from a copy among the user's files. */
#define LIBRARY_FUNCTIONS "@(Kokkos|RAJA|thrust|cub)::*"
#define LIBRARY_LABELS "@(*::*|nccl*|NCCL*|gloo:*|Optimizer.*|DistributedDataParallel*|## *)"
/* ROCm and MTIA copy and set memory with kernels of their own, and MTIA waits with them too. */
#define COPYING_KERNELS "@(__amd_rocclr_@(copy|fill)*|Copy@(Host|Device)To*|dma_request)"
#define WAITING_KERNELS "event_@(wait|record)"
#define NCCL_CALLS "nccl@(Group@(Start|End)|All[RGTt]*|Reduce*|Broadcast|Send|Recv)"
#define STEP_LABELS "?(train?(ing)?([ _]))@(step|iter|iteration|batch)*([ _#:=-])*([0-9])"

static bool is_runtime_call(const char *name)
{
    return strchr("chzs", *name) && pw_matches("@(cuda|cu|hip|ze|synchronize)[[:upper:]]*", name);
}

bool pw_is_message(const char *kind)
{
    return pw_equal(kind, "send") || pw_equal(kind, "recv");
}

bool pw_is_collective_kernel(const char *name)
{
    return strcasestr(name, "nccl") || strcasestr(name, "rccl") || strcasestr(name, "msccl");
}

pw_site_role pw_role_of(const pw_function *function)
{
    const char *name = function->name;
    bool is_kernel = function->kind == PW_FUNCTION_GPU_KERNEL;
    if (function->kind == PW_FUNCTION_GPU_TRANSFER ||
        (is_kernel && pw_matches(COPYING_KERNELS, name)))
        return PW_SITE_COPY;
    if (is_kernel && pw_matches(WAITING_KERNELS, name))
        return PW_SITE_STREAM_WAIT;
    if (is_kernel)
        return pw_is_collective_kernel(name) ? PW_SITE_COLLECTIVE_KERNEL : PW_SITE_KERNEL;
    if (is_runtime_call(name))
        return strcasestr(name, "synchronize") ? PW_SITE_SYNCHRONIZATION : PW_SITE_RUNTIME_CALL;
    if (function->kind != PW_FUNCTION_SLICE && function->kind != PW_FUNCTION_REGION)
        return PW_SITE_PLAIN;
    static const struct {
        const char *prefix;
        pw_site_role role;
    } prefixes[] = {{"aten::", PW_SITE_OPERATOR},       {"c10d::", PW_SITE_ISSUE},
                    {"nccl:", PW_SITE_LABEL},           {PW_COLLECTIVE_RECORD, PW_SITE_LABEL},
                    {"gloo:", PW_SITE_HOST_COLLECTIVE}, {"mpi:", PW_SITE_HOST_COLLECTIVE},
                    {"ProfilerStep#", PW_SITE_STEP},    {"Optimizer.step#", PW_SITE_OPTIMIZER}};
    for (size_t i = 0; i < PW_COUNT_OF(prefixes); i++)
        if (pw_starts_with(name, prefixes[i].prefix))
            return prefixes[i].role;
    if (pw_matches(NCCL_CALLS, name))
        return PW_SITE_LABEL;
    bool is_step = function->kind == PW_FUNCTION_REGION && pw_matches_any_case(STEP_LABELS, name);
    return is_step ? PW_SITE_STEP : PW_SITE_PLAIN;
}

bool pw_is_users_frame(const pw_function *function, const char *file)
{
    bool is_ours = function->module && strstr(function->module, "/lib/perfwright/");
    return file && !is_ours && !pw_matches(LIBRARY_FILES, file) &&
           !pw_matches(LIBRARY_FUNCTIONS, function->name);
}

static const char *keep_text(pw_sites *sites, const char *text, size_t length)
{
    return pw_intern_text(&sites->texts, pw_intern_bytes(&sites->texts, text, length, NULL));
}

/* PyTorch's profiler names a Python function as in "train.py(12): main". */
static const char *take_python_place(pw_sites *sites, const char *name, pw_site *site)
{
    const char *end = strstr(name, "): ");
    const char *start = end ? memrchr(name, '(', (size_t)(end - name)) : NULL;
    if (!start)
        return name;
    site->file = keep_text(sites, name, (size_t)(start - name));
    site->line = (uint32_t)strtoul(start + 1, NULL, 10);
    return end + strlen("): ");
}

/* Without what differs between ranks or steps. */
static size_t lasting_length(const char *name, pw_site_role role)
{
    const char *address = strstr(name, " at 0x");
    if (role == PW_SITE_STEP)
        return strcspn(name, "0123456789");
    return address ? (size_t)(address - name) : strlen(name);
}

/* Gives the number of a description: a site with no parent. */
static uint32_t describe(pw_sites *sites, const pw_function *function, const char *file,
                         uint32_t line)
{
    pw_site site;
    memset(&site, 0, sizeof site); /* its padding is part of the key */
    site.role = pw_role_of(function);
    site.file = file ? keep_text(sites, file, strlen(file)) : NULL;
    site.line = line;
    const char *name = function->name;
    if (function->kind == PW_FUNCTION_PYTHON && !file)
        name = take_python_place(sites, name, &site);
    site.name_number = pw_intern_bytes(&sites->texts, name, lasting_length(name, site.role), NULL);
    site.name = pw_intern_text(&sites->texts, site.name_number);
    if (function->kind == PW_FUNCTION_REGION)
        site.is_users = site.role == PW_SITE_PLAIN && !pw_matches(LIBRARY_LABELS, name);
    else if (function->kind == PW_FUNCTION_PYTHON || function->kind == PW_FUNCTION_NATIVE)
        site.is_users = pw_is_users_frame(function, site.file) &&
                        !pw_matches(SHORTENED_LIBRARY_FILES, site.file);
    bool is_new;
    uint32_t number = pw_intern_bytes(&sites->descriptions, &site, sizeof site, &is_new);
    bool has_namesakes = !pw_equal(function->label, function->name);
    if (is_new)
        pw_array_push(&sites->labels,
                      has_namesakes ? keep_text(sites, function->label, strlen(function->label))
                                    : site.name);
    return number;
}

static uint32_t child_of(pw_sites *sites, uint32_t parent, uint32_t description)
{
    pw_site site = *(const pw_site *)pw_intern_text(&sites->descriptions, description);
    site.label = sites->labels.items[description];
    /* A step begins inside the profiler's own calls, and outlasts them. */
    site.parent = site.role == PW_SITE_STEP ? 0 : parent;
    uint64_t *number =
        pw_map_slot(&sites->by_parent_and_description, pw_map_pair(site.parent, description), NULL);
    if (!*number) {
        *number = sites->list.count;
        pw_array_push(&sites->list, site);
    }
    return (uint32_t)*number;
}

typedef struct frame_descriptions {
    bool is_known;
    uint32_t function;
    uint32_t line; /* the same as `function` for a frame with no line of its own */
} frame_descriptions;

static frame_descriptions describe_frame(pw_sites *sites, const pw_run *run, pw_id id)
{
    const pw_frame *frame = pw_run_frame(run, id);
    const pw_function *function = pw_run_function(run, frame->function);
    const char *file = function->file ? function->file : frame->file;
    uint32_t whole = describe(sites, function, file, function->line);
    return (frame_descriptions){
        true, whole, frame->line ? describe(sites, function, frame->file, frame->line) : whole};
}

uint32_t *pw_sites_add_run(pw_sites *sites, const pw_run *run)
{
    const pw_run_info *about = pw_run_about(run);
    if (!sites->list.count)
        pw_array_push(&sites->list,
                      (pw_site){0, pw_intern(&sites->texts, ""), "[unknown]", "[unknown]"});
    frame_descriptions *frames = PW_NEW(frame_descriptions, (size_t)about->frame_count + 1);
    uint32_t *site_of = PW_NEW(uint32_t, (size_t)about->context_count + 1);
    for (pw_id id = 1; id <= about->context_count; id++) {
        const pw_context *context = pw_run_context(run, id);
        const pw_function *function = pw_run_context_function(run, id);
        /* The interpreter takes other routes to the same function once it has warmed up. */
        if (function->kind == PW_FUNCTION_NATIVE && pw_is_python_interpreter(function->module)) {
            site_of[id] = site_of[context->parent];
            continue;
        }
        frame_descriptions *frame = &frames[context->frame];
        if (!frame->is_known)
            *frame = describe_frame(sites, run, context->frame);
        site_of[id] = child_of(sites, site_of[context->parent], frame->function);
        if (frame->line != frame->function)
            site_of[id] = child_of(sites, site_of[id], frame->line);
    }
    free(frames);
    return site_of;
}

/* nvcc gives a kernel a namesake on the CPU, whose line is not that of the launch. A label serves
 * only where no source line is known. */
uint32_t pw_users_site(const pw_sites *sites, uint32_t site)
{
    const pw_site *list = sites->list.items;
    const char *kernel = list[site].role == PW_SITE_KERNEL ? list[site].name : NULL;
    uint32_t label = 0;
    for (; site; site = list[site].parent) {
        if (!list[site].is_users || list[site].name == kernel)
            continue;
        if (list[site].file)
            return site;
        label = label ? label : site;
    }
    return label;
}

uint32_t pw_named_site(const pw_sites *sites, uint32_t site)
{
    return sites->list.items[site].role == PW_SITE_STEP ? 0 : site;
}

bool pw_site_is_within(const pw_sites *sites, uint32_t site, uint32_t outer)
{
    while (site > outer)
        site = sites->list.items[site].parent;
    return site == outer;
}

void pw_sites_free(pw_sites *sites)
{
    pw_array_free(&sites->list);
    pw_intern_free(&sites->texts);
    pw_intern_free(&sites->descriptions);
    pw_array_free(&sites->labels);
    pw_map_free(&sites->by_parent_and_description);
}
