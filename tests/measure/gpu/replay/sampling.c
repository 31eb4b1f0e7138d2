/* The stand-in's PC sampling. Each microsecond of a kernel gives three samples stalled on memory
 * at its second instruction, and one that issues at its third. As a GPU was seen to, it keeps the
 * last kernel's samples back until sampling is disabled. */
#if __has_include(<cupti.h>)
#include <cupti_pcsampling.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "stand_in.h"

#define ATTRIBUTE(name) CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##name

enum {
    MOST_KERNELS = 4096,
    KERNELS_A_READ = 2,
    INSTRUCTION_BYTES = 16,
    STALLS = 4,
    FIRST_INDEX = 10,
    CHECKSUM = 77,
    DEFAULT_SCRATCH_BYTES = 1024 * 1024,
    SCRATCH_BYTES_AN_INSTRUCTION = 64,
    DROPPED_SAMPLES = 30,
    SAMPLES_IN_DRIVER = 12,
};

static const char *const stalls[STALLS] = {
    "smsp__pcsamp_sample_count", "smsp__pcsamp_warps_issue_stalled_long_scoreboard",
    "smsp__pcsamp_warps_issue_stalled_long_scoreboard_not_issued",
    "smsp__pcsamp_warps_issue_stalled_selected"};

/* Of one context. */
typedef struct sampling {
    bool is_enabled;
    bool is_serialized;
    bool has_overflowed; /* after which reading fails until sampling is enabled again */
    CUpti_PCSamplingData *configured;
    size_t scratch_bytes;
    size_t unread_instructions;
    stand_in_kernel kernels[MOST_KERNELS];
    uint32_t correlations[MOST_KERNELS];
    size_t kernel_count;
    size_t ripe_count; /* of those, that can be read */
    size_t read_count;
    size_t next_instruction; /* of the first that is unread */
} sampling;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sampling samplings[STAND_IN_DEVICES];
static atomic_bool is_being_read[STAND_IN_DEVICES];

static size_t instructions_of(const stand_in_kernel *kernel)
{
    return kernel->sampled_bytes ? kernel->sampled_bytes / INSTRUCTION_BYTES : 2;
}

void stand_in_sample(const stand_in_kernel *kernel, uint32_t correlation)
{
    sampling *state = &samplings[kernel->device];
    pthread_mutex_lock(&lock);
    if (state->configured && state->kernel_count < MOST_KERNELS) {
        state->ripe_count = state->kernel_count;
        state->correlations[state->kernel_count] = state->is_serialized ? correlation : 0;
        state->kernels[state->kernel_count++] = *kernel;
        state->unread_instructions += instructions_of(kernel);
        state->has_overflowed |=
            state->unread_instructions * SCRATCH_BYTES_AN_INSTRUCTION > state->scratch_bytes ||
            (correlation == 1 && stand_in_has_fault("overflow"));
    }
    pthread_mutex_unlock(&lock);
}

void stand_in_ripen_samples(void)
{
    samplings[0].ripe_count = samplings[0].kernel_count;
}

void stand_in_require_no_samples(void)
{
    stand_in_require(!samplings[0].unread_instructions, "samples are read when the modules change");
}

void stand_in_require_disabled(uint32_t device)
{
    stand_in_require(!samplings[device].is_enabled, "sampling ends before its context does");
}

static void read_instruction(sampling *state, CUpti_PCSamplingData *data)
{
    const stand_in_kernel *kernel = &state->kernels[state->read_count];
    size_t index = state->next_instruction++;
    bool waits = kernel->sampled_bytes || index == 0;
    uint32_t count = kernel->sampled_bytes ? 1 : kernel->duration_ns / 1000 * (waits ? 3 : 1);
    CUpti_PCSamplingPCData *place = &data->pPcData[data->totalNumPcs++];
    stand_in_require(place->size == sizeof *place, "each record has its size");
    place->cubinCrc = CHECKSUM;
    place->pcOffset = (index + !kernel->sampled_bytes) * INSTRUCTION_BYTES;
    place->functionName =
        (char *)(kernel->sampled_symbol ? kernel->sampled_symbol : kernel->symbol);
    place->correlationId = state->correlations[state->read_count];
    place->stallReasonCount = waits ? 3 : 2;
    place->stallReason[0] = (CUpti_PCSamplingStallReason){FIRST_INDEX, count};
    place->stallReason[1] = (CUpti_PCSamplingStallReason){FIRST_INDEX + (waits ? 1 : 3), count};
    place->stallReason[2] = (CUpti_PCSamplingStallReason){FIRST_INDEX + 2, count};
    state->unread_instructions--;
    if (state->next_instruction == instructions_of(kernel)) {
        state->next_instruction = 0;
        state->read_count++;
    }
}

static void read_until(sampling *state, size_t kernel_count, CUpti_PCSamplingData *data)
{
    data->totalNumPcs = 0;
    while (state->read_count < kernel_count && data->totalNumPcs < data->collectNumPcs)
        read_instruction(state, data);
}

static sampling *sampling_of(CUcontext context)
{
    stand_in_require_cupti();
    stand_in_require(context->exists, "a destroyed context is not used");
    stand_in_require(context == stand_in_current_context, "the calling thread has the context");
    return &samplings[context->device];
}

CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams *request)
{
    sampling *state = sampling_of(request->ctx);
    atomic_bool *is_busy = &is_being_read[request->ctx->device];
    stand_in_require(!atomic_exchange(is_busy, true), "one thread at a time reads a context");
    CUpti_PCSamplingData *data = request->pcSamplingData;
    pthread_mutex_lock(&lock);
    CUptiResult result = !state->is_enabled      ? CUPTI_ERROR_INVALID_OPERATION
                         : state->has_overflowed ? CUPTI_ERROR_OUT_OF_MEMORY
                                                 : CUPTI_SUCCESS;
    if (result == CUPTI_SUCCESS) {
        size_t most = state->read_count + KERNELS_A_READ;
        read_until(state, most < state->ripe_count ? most : state->ripe_count, data);
        data->remainingNumPcs = !state->is_serialized && state->read_count < state->ripe_count;
    }
    pthread_mutex_unlock(&lock);
    *is_busy = false;
    return result;
}

CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams *request)
{
    if (request->size != CUpti_PCSamplingEnableParamsSize || !request->ctx)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (stand_in_has_fault("refused"))
        return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
    sampling *state = sampling_of(request->ctx);
    pthread_mutex_lock(&lock);
    stand_in_require(!state->is_enabled, "sampling is disabled before it is enabled again");
    memset(state, 0, sizeof *state);
    state->is_enabled = true;
    state->scratch_bytes = DEFAULT_SCRATCH_BYTES;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

/* What does not fit in the configured buffer is discarded. */
CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams *request)
{
    sampling *state = sampling_of(request->ctx);
    pthread_mutex_lock(&lock);
    CUpti_PCSamplingData *data = state->configured;
    if (data && !state->has_overflowed) {
        read_until(state, state->kernel_count, data);
        data->remainingNumPcs = state->unread_instructions;
        data->droppedSamples = stand_in_has_fault("lossy") ? DROPPED_SAMPLES : 0;
        data->nonUsrKernelsTotalSamples = stand_in_has_fault("lossy") ? SAMPLES_IN_DRIVER : 0;
    }
    state->configured = NULL;
    state->is_enabled = false;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams *request)
{
    *request->numStallReasons = STALLS;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams *request)
{
    for (uint32_t i = 0; i < request->numStallReasons; i++) {
        request->stallReasonIndex[i] = FIRST_INDEX + i;
        memcpy(request->stallReasons[i], stalls[i], strlen(stalls[i]) + 1);
    }
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiPCSamplingSetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams *request)
{
    sampling *state = sampling_of(request->ctx);
    CUptiResult result = CUPTI_SUCCESS;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < request->numAttributes; i++) {
        const CUpti_PCSamplingConfigurationInfo *setting =
            &request->pPCSamplingConfigurationInfo[i];
        if (setting->attributeType == ATTRIBUTE(SAMPLING_DATA_BUFFER))
            state->configured = setting->attributeData.samplingDataBufferData.samplingDataBuffer;
        if (setting->attributeType == ATTRIBUTE(SCRATCH_BUFFER_SIZE))
            state->scratch_bytes = setting->attributeData.scratchBufferSizeData.scratchBufferSize;
        if (setting->attributeType == ATTRIBUTE(COLLECTION_MODE))
            state->is_serialized = setting->attributeData.collectionModeData.collectionMode ==
                                   CUPTI_PC_SAMPLING_COLLECTION_MODE_KERNEL_SERIALIZED;
        if (setting->attributeType == ATTRIBUTE(SAMPLING_PERIOD) && stand_in_has_fault("blackwell"))
            result = CUPTI_ERROR_INVALID_OPERATION;
    }
    pthread_mutex_unlock(&lock);
    return result;
}

CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams *request)
{
    request->cubinCrc = memcmp(request->cubin, "\177ELF", 4) == 0 ? CHECKSUM : 0;
    return CUPTI_SUCCESS;
}
#endif
