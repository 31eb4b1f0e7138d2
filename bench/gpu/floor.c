/* The least that any tracer with calling contexts costs: CUPTI's kernel records, thrown away, and
 * an empty callback at each launch. The driver loads it through CUDA_INJECTION64_PATH. */
#if __has_include(<cupti.h>)
#include <cupti.h>
#include <stdlib.h>

enum {
    BUFFER_BYTES = 4 * 1024 * 1024
};

static void give(uint8_t **bytes, size_t *size, size_t *most_records)
{
    *bytes = malloc(BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *most_records = 0;
}

static void take(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size, (void)used;
    free(bytes);
}

static void ignore(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)user, (void)domain, (void)id, (void)data;
}

int InitializeInjection(void)
{
    CUpti_SubscriberHandle subscriber;
    if (cuptiSubscribe(&subscriber, ignore, NULL) ||
        cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                            CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel) ||
        cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                            CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx) ||
        cuptiActivityRegisterCallbacks(give, take) ||
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL))
        abort(); /* a floor that traced nothing would be no floor */
    return 1;
}
#endif
