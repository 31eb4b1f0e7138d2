/* The stand-in's driver calls, callbacks and activity buffers. */
#if __has_include(<cupti.h>)
#include <cupti.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/clock.h"
#include "stand_in.h"

enum {
    LAUNCH = 1,
    GRAPH,
    COPY,
    SET,
    SYNCHRONIZE,
    ALLOCATE,
    RELEASE,
    UNTRACED,
    CALL_COUNT
};
enum {
    SLOT_BYTES = 256,
    LAUNCHES_BEFORE_FAULT = 2,
    STREAMS = 16
};

static const char *const call_names[CALL_COUNT] = {NULL,
                                                   "cuLaunchKernel",
                                                   "cuGraphLaunch",
                                                   "cuMemcpyHtoD_v2",
                                                   "cuMemsetD8Async_ptsz",
                                                   "cuCtxSynchronize",
                                                   "cuMemAlloc_v2",
                                                   "cuMemFree_v2",
                                                   "cuCtxGetCurrent"};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_CallbackFunc subscriber;
static bool enabled[CALL_COUNT];
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static uint8_t *buffer;
static size_t capacity;
static size_t used;
static uint64_t free_at_ns[STAND_IN_DEVICES][STREAMS];
static uint64_t all_free_at_ns;
static bool holds_records;
static bool enabled_resources[CUPTI_CBID_RESOURCE_SIZE];
static bool reports_fatal_errors;
static bool traces_memory;
static atomic_bool has_shut_down;
static struct CUctx_st contexts[STAND_IN_DEVICES] = {{0}, {1}};

void stand_in_require_cupti(void)
{
    stand_in_require(!has_shut_down, "CUPTI is not called after its fatal error");
}

static uint64_t now_ns(void)
{
    return (uint64_t)pw_clock_ns(CLOCK_REALTIME);
}

static void hand_back(void)
{
    if (buffer)
        complete(NULL, 0, buffer, capacity, used);
    buffer = NULL;
    capacity = used = 0;
}

static void add_record(const void *record, size_t size)
{
    pthread_mutex_lock(&lock);
    if (request && used + SLOT_BYTES > capacity) {
        hand_back();
        request(&buffer, &capacity, &(size_t){0});
        if (buffer)
            memset(buffer, 0, capacity);
    }
    if (buffer) {
        memcpy(buffer + used, record, size);
        used += SLOT_BYTES;
    }
    pthread_mutex_unlock(&lock);
}

/* When work that is queued now starts. */
static uint64_t queue(uint32_t device, uint32_t stream, uint32_t duration_ns)
{
    pthread_mutex_lock(&lock);
    uint64_t *free_ns = &free_at_ns[device][stream];
    uint64_t start_ns = now_ns();
    start_ns = *free_ns > start_ns ? *free_ns : start_ns;
    *free_ns = start_ns + duration_ns;
    all_free_at_ns = *free_ns > all_free_at_ns ? *free_ns : all_free_at_ns;
    pthread_mutex_unlock(&lock);
    return start_ns;
}

static void call_back(int call, CUpti_ApiCallbackSite site, uint32_t correlation)
{
    CUpti_CallbackData data = {site, call_names[call], .context = stand_in_current_context,
                               .correlationId = correlation};
    if (subscriber && enabled[call] && !has_shut_down)
        subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, call, &data);
}

static uint32_t enter(int call)
{
    static _Atomic uint32_t calls;
    uint32_t correlation = ++calls;
    call_back(UNTRACED, CUPTI_API_ENTER, 0);
    call_back(call, CUPTI_API_ENTER, correlation);
    return correlation;
}

static CUpti_ModuleResourceData read_binary(void)
{
    static char bytes[1024 * 1024] = "\177ELF, but no more of one";
    const char *path = getenv("STAND_IN_BINARY");
    FILE *file = path ? fopen(path, "rb") : NULL;
    size_t size = file ? fread(bytes, 1, sizeof bytes, file) : sizeof bytes;
    if (file)
        fclose(file);
    return (CUpti_ModuleResourceData){1, size, bytes};
}

static void announce(CUpti_CallbackId id, CUcontext context)
{
    bool has_module = id == CUPTI_CBID_RESOURCE_MODULE_LOADED;
    CUpti_ModuleResourceData binary = has_module ? read_binary() : (CUpti_ModuleResourceData){1};
    CUpti_ResourceData resource = {context, .resourceDescriptor = &binary};
    stand_in_current_context = context;
    if (subscriber && enabled_resources[id])
        subscriber(NULL, CUPTI_CB_DOMAIN_RESOURCE, id, &resource);
}

static void use_device(uint32_t device)
{
    static pthread_mutex_t creation_lock = PTHREAD_MUTEX_INITIALIZER;
    CUcontext context = stand_in_current_context = &contexts[device];
    pthread_mutex_lock(&creation_lock);
    if (!context->exists) {
        context->exists = true;
        announce(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, context);
        announce(CUPTI_CBID_RESOURCE_MODULE_LOADED, context);
    }
    pthread_mutex_unlock(&creation_lock);
}

void stand_in_destroy_context(uint32_t device)
{
    announce(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, &contexts[device]);
    stand_in_require_disabled(device);
    contexts[device].exists = false;
    stand_in_current_context = NULL;
}

void stand_in_load_module(void)
{
    stand_in_ripen_samples();
    announce(CUPTI_CBID_RESOURCE_MODULE_LOADED, &contexts[0]);
    stand_in_require_no_samples();
}

void stand_in_reload_module(void)
{
    stand_in_ripen_samples();
    announce(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, &contexts[0]);
    stand_in_require_no_samples();
    stand_in_load_module();
}

/* A call that is already under way gets time to end. */
static void fail_fatally(void)
{
    CUpti_StateData state = {.notification = {CUPTI_ERROR_UNKNOWN, "the stand-in gave up"}};
    if (subscriber && reports_fatal_errors)
        subscriber(NULL, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &state);
    nanosleep(&(struct timespec){0, 50 * 1000 * 1000}, NULL);
    has_shut_down = true;
}

void stand_in_start(void)
{
    cuDeviceGet(&(CUdevice){0}, 0); /* so that the driver's library is loaded */
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *module = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialize)(void) = module ? (int (*)(void))dlsym(module, "InitializeInjection") : NULL;
    if (initialize && initialize() != 1)
        abort();
    use_device(0);
}

void stand_in_launch(const stand_in_kernel *kernel, int count)
{
    int call = count > 1 ? GRAPH : LAUNCH;
    use_device(kernel->device);
    uint32_t correlation = enter(call);
    if (correlation == LAUNCHES_BEFORE_FAULT + 1 && stand_in_has_fault("fatal"))
        fail_fatally();
    bool never_ends = correlation == LAUNCHES_BEFORE_FAULT + 1 && stand_in_has_fault("drops");
    for (int i = 0; i < count; i++) {
        uint64_t start_ns = queue(kernel->device, kernel->stream, kernel->duration_ns);
        CUpti_ActivityKernel10 record = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                         .registersPerThread = 64,
                                         .start = start_ns,
                                         .end = never_ends ? 0 : start_ns + kernel->duration_ns,
                                         .deviceId = kernel->device,
                                         .streamId = kernel->stream,
                                         .gridX = (int32_t)kernel->blocks,
                                         .gridY = 1,
                                         .gridZ = 1,
                                         .blockX = 256,
                                         .blockY = 1,
                                         .blockZ = 1,
                                         .correlationId = correlation,
                                         .name = kernel->symbol,
                                         .graphId = count > 1};
        add_record(&record, sizeof record);
        stand_in_sample(kernel, correlation);
    }
    call_back(call, CUPTI_API_EXIT, correlation);
}

void stand_in_hold_records(bool holds)
{
    pthread_mutex_lock(&lock);
    holds_records = holds;
    pthread_mutex_unlock(&lock);
}

void stand_in_copy(uint64_t bytes, uint32_t duration_ns, bool is_pageable)
{
    uint32_t correlation = enter(COPY);
    uint64_t start_ns = queue(0, 0, duration_ns);
    CUpti_ActivityMemcpy6 record = {CUPTI_ACTIVITY_KIND_MEMCPY,
                                    CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
                                    is_pageable ? CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE
                                                : CUPTI_ACTIVITY_MEMORY_KIND_PINNED,
                                    CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                                    .bytes = bytes,
                                    .start = start_ns,
                                    .end = start_ns + duration_ns,
                                    .correlationId = correlation};
    add_record(&record, sizeof record);
    call_back(COPY, CUPTI_API_EXIT, correlation);
}

void stand_in_set(uint64_t bytes, uint32_t duration_ns)
{
    uint32_t correlation = enter(SET);
    uint64_t start_ns = queue(0, 0, duration_ns);
    CUpti_ActivityMemset4 record = {CUPTI_ACTIVITY_KIND_MEMSET,
                                    .bytes = bytes,
                                    .start = start_ns,
                                    .end = start_ns + duration_ns,
                                    .correlationId = correlation,
                                    .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE};
    add_record(&record, sizeof record);
    call_back(SET, CUPTI_API_EXIT, correlation);
}

static void change_memory(int call, uint64_t address, uint64_t bytes)
{
    uint32_t correlation = enter(call);
    CUpti_ActivityMemory4 record = {CUPTI_ACTIVITY_KIND_MEMORY2,
                                    call == ALLOCATE
                                        ? CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION
                                        : CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE,
                                    CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                                    correlation,
                                    address,
                                    bytes,
                                    now_ns()};
    if (traces_memory)
        add_record(&record, sizeof record);
    call_back(call, CUPTI_API_EXIT, correlation);
}

void stand_in_allocate(uint64_t address, uint64_t bytes)
{
    change_memory(ALLOCATE, address, bytes);
}

void stand_in_release(uint64_t address)
{
    change_memory(RELEASE, address, 0);
}

void stand_in_synchronize(void)
{
    uint32_t correlation = enter(SYNCHRONIZE);
    while (now_ns() < all_free_at_ns)
        nanosleep(&(struct timespec){0, 100 * 1000}, NULL);
    call_back(SYNCHRONIZE, CUPTI_API_EXIT, correlation);
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    const char *chosen = getenv("STAND_IN_VERSION");
    *version = chosen ? (uint32_t)strtoul(chosen, NULL, 10) : CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
    *str = result ? "a failure of the stand-in" : "success";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp)
{
    *timestamp = now_ns();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *deviceId)
{
    *deviceId = context->device;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name)
{
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API || cbid >= CALL_COUNT)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *name = call_names[cbid];
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
                           void *userdata)
{
    if (stand_in_has_fault("subscribed"))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    *handle = userdata;
    subscriber = callback;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
    (void)handle;
    subscriber = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    (void)handle;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        enabled[cbid] = enable;
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        enabled_resources[cbid] = enable;
    else if (domain == CUPTI_CB_DOMAIN_STATE && cbid == CUPTI_CBID_STATE_FATAL_ERROR)
        reports_fatal_errors = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete)
{
    request = on_request;
    complete = on_complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    traces_memory |= kind == CUPTI_ACTIVITY_KIND_MEMORY2;
    return kind ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_KIND;
}

/* As CUPTI does, it keeps a buffer whose work has not all ended. */
CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    stand_in_require_cupti();
    if (stand_in_has_fault("flush"))
        return CUPTI_ERROR_INVALID_OPERATION;
    pthread_mutex_lock(&lock);
    if (flag == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED || (!holds_records && now_ns() >= all_free_at_ns))
        hand_back();
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *bytes, size_t size, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + SLOT_BYTES : bytes;
    *record = (CUpti_Activity *)next;
    return next < bytes + size ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped)
{
    (void)context, (void)stream;
    static bool has_told;
    *dropped = stand_in_has_fault("drops") && !has_told ? 2 : 0;
    has_told = true;
    return CUPTI_SUCCESS;
}
#endif
