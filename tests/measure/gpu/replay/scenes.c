/* Programs with known behaviour on the stand-in GPU: `gpu_scenes NAME [COUNT]`. NVTX is real. */
#if __has_include(<cupti.h>)
#include <alloca.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/memory.h"
#include "base/system/clock.h"
#include "stand_in.h"

enum {
    MICROSECOND = 1000,
    MILLISECOND = 1000 * 1000,
    THREADS = 4,
    GLOO_ROUNDS = 5,
    MANY_BLOCKS = 1024
};

static const stand_in_kernel scale = {"_Z5scalePfi", 100 * MICROSECOND, MANY_BLOCKS};
static long count = 500;

static void compute(int64_t duration_ns)
{
    int64_t end_ns = pw_clock_ns(CLOCK_THREAD_CPUTIME_ID) + duration_ns;
    while (pw_clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
        for (volatile int i = 0; i < 5000; i++)
            continue;
}

static void forward(void)
{
    for (int i = 0; i < 3; i++)
        stand_in_launch(&scale, 1);
}

static void backward(void)
{
    stand_in_launch(&scale, 1);
}

static void mixed(void)
{
    stand_in_copy(4000000, MILLISECOND, true);
    stand_in_set(1000, MICROSECOND);
    forward();
    backward();
    stand_in_launch(&(stand_in_kernel){"node", 10 * MICROSECOND, MANY_BLOCKS}, 5);
    stand_in_synchronize();
}

static void *worker(void *number)
{
    uint32_t index = *(uint32_t *)number;
    for (long i = 0; i < count; i++)
        stand_in_launch(&(stand_in_kernel){"tiny", 100 + i % 64, 1, index % 2, index}, 1);
    return NULL;
}

static void threads(void)
{
    pthread_t started[THREADS];
    uint32_t numbers[THREADS];
    for (uint32_t i = 0; i < THREADS; i++) {
        numbers[i] = i;
        pthread_create(&started[i], NULL, worker, &numbers[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(started[i], NULL);
}

static void paced(void)
{
    for (long i = 0; i < count; i++) {
        stand_in_launch(&(stand_in_kernel){"tiny", 1000 + random() % 256, 1}, 1);
        for (int64_t end_ns = pw_now_ns() + 4 * MICROSECOND; pw_now_ns() < end_ns;)
            continue;
    }
}

static void load_batch(void)
{
    compute(30 * MILLISECOND);
}

static void starved(void)
{
    for (int i = 0; i < 4; i++) {
        load_batch();
        backward();
    }
}

/* Calls the tool's hooks as Kokkos does. */
static void kokkos_loop(const char *label)
{
    void *tool = dlopen(getenv("KOKKOS_TOOLS_LIBS"), RTLD_NOW);
    bool fences = true;
    uint64_t id = 0;
    ((void (*)(uint32_t, bool *))dlsym(tool, "kokkosp_request_tool_settings"))(1, &fences);
    ((void (*)(const char *, uint32_t, uint64_t *))dlsym(tool, "kokkosp_begin_parallel_for"))(
        label, 0, &id);
    stand_in_launch(&scale, 1);
    ((void (*)(uint64_t))dlsym(tool, "kokkosp_end_parallel_for"))(id);
    if (fences)
        abort();
}

static void labels(void)
{
    nvtxRangeId_t epoch = nvtxRangeStartA("epoch");
    nvtxRangePushA("step");
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t event = {NVTX_VERSION, sizeof event,
                                   .messageType = NVTX_MESSAGE_TYPE_REGISTERED};
    event.message.registered = nvtxDomainRegisterStringA(domain, "layer");
    nvtxDomainRangePushEx(domain, &event);
    forward();
    nvtxMarkA("checkpoint");
    nvtxRangePop();
    backward();
    nvtxDomainRangePop(domain);
    nvtxRangePop(); /* one too many */
    nvtxRangeEnd(epoch);
    kokkos_loop("3D sweep");
    kokkos_loop("N4mesh3DotE");
}

static void product(void) __asm__("_ZN2at4_ops2mm4callEv");
static void add_in_place(void) __asm__("_ZN2at4_ops11add__Tensor4callEv");

static void product(void)
{
    stand_in_launch(&(stand_in_kernel){"gemm", 100 * MICROSECOND, MANY_BLOCKS}, 1);
}

static void add_in_place(void)
{
    compute(40 * MILLISECOND);
    stand_in_launch(&scale, 1);
}

/* PyTorch's dispatcher, and the ranges of its emit_nvtx. */
static void operators(void)
{
    nvtxRangePushA(
        "aten::mm, seq = 1, op_id = 7, sizes = [[100, 200], [200, 50]], input_op_ids = [(0,0)]");
    product();
    nvtxRangePop();
    nvtxRangePushA("aten::mm, op_id = 8, sizes = [[100, 200], [200, 50]]");
    product();
    nvtxRangePop();
    add_in_place();
}

/* A call's range as NCCL makes it, which before version 2.26 had no communicator. */
static void push_nccl(const char *name, uint64_t bytes, bool is_old)
{
    const uint64_t payload[] = {0xabc, bytes};
    const nvtxPayloadSchemaEntry_t entries[] = {
        {0, NVTX_PAYLOAD_ENTRY_TYPE_UINT64, "NCCL communicator ID"},
        {0, NVTX_PAYLOAD_ENTRY_TYPE_SIZE, "Message size [bytes]", .offset = is_old ? 0 : 8}};
    nvtxPayloadSchemaAttr_t schema = {.entries = entries + is_old,
                                      .numEntries = 2 - is_old,
                                      .schemaId = NVTX_PAYLOAD_SCHEMA_ID_STATIC_START + is_old};
    nvtxPayloadSchemaRegister(nvtxDomainCreateA("NCCL"), &schema);
    nvtxEventAttributes_t event = {NVTX_VERSION, sizeof event,
                                   .messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = name};
    const nvtxPayloadData_t data = {schema.schemaId, 8 * schema.numEntries, payload + is_old};
    event.payloadType = NVTX_PAYLOAD_TYPE_EXT;
    event.reserved0 = 1; /* how many payloads */
    event.payload.ullValue = (uintptr_t)&data;
    nvtxDomainRangePushEx(nvtxDomainCreateA("NCCL"), &event);
}

static void call_nccl(const char *name, uint64_t bytes, bool is_old, bool launches)
{
    if (bytes)
        push_nccl(name, bytes, is_old);
    else
        nvtxDomainRangePushEx(nvtxDomainCreateA("NCCL"),
                              &(nvtxEventAttributes_t){NVTX_VERSION, sizeof(nvtxEventAttributes_t),
                                                       .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                                       .message.ascii = name});
    if (launches) {
        stand_in_launch(&(stand_in_kernel){"ncclDevKernel_Generic", MILLISECOND, 8}, 1);
        stand_in_synchronize();
    }
    nvtxDomainRangePop(nvtxDomainCreateA("NCCL"));
}

static void collectives(void)
{
    nvtxRangePushA("step");
    call_nccl("ncclAllReduce", 4000, false, true);
    call_nccl("ncclAllGather", 500, false, true);
    call_nccl("ncclGroupStart", 0, true, false);
    call_nccl("ncclBroadcast", 300, true, false);
    call_nccl("ncclGroupEnd", 0, true, true);
    call_nccl("ncclGroupStart", 0, true, false);
    call_nccl("ncclReduce", 10, true, false);
    call_nccl("ncclReduce", 20, true, false);
    call_nccl("ncclGroupEnd", 0, true, true);
    nvtxRangePop();
}

/* A thread like Gloo's, which rests between collectives, and a host that waits for each. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_asked;
} gloo_work = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static void *gloo_loop(void *unused) __asm__("_ZN4c10d16ProcessGroupGloo7runLoopEi");
static void gloo_wait(void) __asm__("_ZN4gloo9transport3tcp13UnboundBuffer8waitRecvEv");
static void gloo_ring(void) __asm__("_ZN4gloo12_GLOBAL__N_14ringEv");
static void gloo_broadcast(void) __asm__("_ZN4gloo9broadcastEv");
static void gloo_receive(void) __asm__("_ZN4c10d16ProcessGroupGloo8RecvWork4waitEv");

static void gloo_wait(void)
{
    usleep(100 * 1000);
}

static void gloo_ring(void)
{
    gloo_wait();
}

static void gloo_broadcast(void)
{
    gloo_wait();
}

static void gloo_receive(void)
{
    gloo_wait();
}

static void *gloo_loop(void *unused)
{
    pthread_mutex_lock(&gloo_work.lock);
    for (int i = 0; i < GLOO_ROUNDS; i++) {
        while (!gloo_work.is_asked)
            pthread_cond_wait(&gloo_work.changed, &gloo_work.lock);
        pthread_mutex_unlock(&gloo_work.lock);
        if (i == GLOO_ROUNDS - 1)
            gloo_ring();
        gloo_broadcast();
        pthread_mutex_lock(&gloo_work.lock);
        gloo_work.is_asked = false;
        pthread_cond_signal(&gloo_work.changed);
    }
    pthread_mutex_unlock(&gloo_work.lock);
    return unused;
}

static void gloo(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, gloo_loop, NULL);
    for (int i = 0; i < GLOO_ROUNDS; i++) {
        load_batch();
        pthread_mutex_lock(&gloo_work.lock);
        gloo_work.is_asked = true;
        pthread_cond_signal(&gloo_work.changed);
        while (gloo_work.is_asked)
            pthread_cond_wait(&gloo_work.changed, &gloo_work.lock);
        pthread_mutex_unlock(&gloo_work.lock);
    }
    pthread_join(thread, NULL);
    gloo_receive();
}

static void inlined(void)
{
    stand_in_launch(&(stand_in_kernel){"nested", MILLISECOND, MANY_BLOCKS}, 1);
    stand_in_launch(&(stand_in_kernel){"flat", MICROSECOND, MANY_BLOCKS}, 1);
}

static void loops(void)
{
    stand_in_launch(&(stand_in_kernel){"looped", MILLISECOND, .sampled_bytes = 1024}, 1);
    stand_in_launch(&(stand_in_kernel){"calling", MILLISECOND, .sampled_bytes = 384}, 1);
}

/* The samples are in a function that was compiled separately. */
static void separate(void)
{
    stand_in_launch(&(stand_in_kernel){"calling", MILLISECOND, .sampled_symbol = "_Z5apartf"}, 1);
    stand_in_launch(&(stand_in_kernel){"flat", MILLISECOND}, 1);
}

/* The cost of a launch beneath 16 frames, as in a plain CUDA program. */
static void launch_deeply(int depth)
{
    if (depth > 0)
        launch_deeply(depth - 1);
    else
        stand_in_launch(&(stand_in_kernel){"tiny", 1, 1}, 1);
}

static void cost(void)
{
    int64_t start_ns = pw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (long i = 0; i < count; i++) {
        launch_deeply(6);
        if (i % 1000 == 0)
            usleep(5000);
    }
    printf("%ld ns a launch\n", (pw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / count);
}

/* Launches at one depth of the stack from frames whose sizes vary, over stale return addresses. */
static void padded(size_t bytes)
{
    volatile char *padding = alloca(bytes);
    padding[0] = 0;
    stand_in_launch(&scale, 1);
}

static void far_caller(size_t bytes)
{
    volatile char padding[512];
    padding[0] = 0;
    padded(bytes + padding[0]);
}

static void shifting(void)
{
    for (size_t bytes = 256; bytes < 1024; bytes += 16) {
        far_caller(bytes % 32 + 16);
        padded(bytes);
    }
}

/* A kernel with many instructions, launched from three contexts for a while. */
static void launch_wide(int depth)
{
    if (depth > 0)
        launch_wide(depth - 1);
    stand_in_launch(&(stand_in_kernel){"wide", 1000, 1, .sampled_bytes = 16 * 5000}, 1);
}

static void wide(void)
{
    for (long i = 0; i < count; i++) {
        stand_in_hold_records(true);
        launch_wide(2);
        stand_in_hold_records(false);
        usleep(100 * 1000);
    }
}

static void abrupt(void)
{
    forward();
    _exit(0);
}

/* The GPU is never idle, and the process dies. */
static void busy(void)
{
    for (int i = 0; i < 1000; i++) {
        stand_in_launch(&(stand_in_kernel){"long", 100 * MILLISECOND, MANY_BLOCKS}, 1);
        usleep(200);
    }
    usleep(300 * 1000);
    raise(SIGKILL);
}

static void forks(void)
{
    forward();
    if (fork() == 0)
        exit(0);
    wait(NULL);
    backward();
}

static void killed(void)
{
    forward();
    sleep(1);
    raise(SIGKILL);
}

static void end_by_default(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

/* Ended by the signal `count`, which for SIGINT goes by way of a handler, as in Python. */
static void cancelled(void)
{
    stand_in_hold_records(true);
    forward();
    struct sigaction present;
    sigaction(SIGTERM, NULL, &present);
    if (present.sa_handler != SIG_DFL || signal(SIGINT, end_by_default) != SIG_DFL)
        abort();
    raise((int)count);
}

/* Two contexts, of which one is destroyed and made again, and a module that is replaced. */
static void churn(void)
{
    stand_in_kernel other = scale;
    other.device = 1;
    stand_in_launch(&other, 1);
    forward();
    stand_in_destroy_context(1);
    stand_in_reload_module();
    stand_in_launch(&other, 1);
    backward();
    stand_in_load_module();
}

/* It lasts for several of the monitor's periods. */
static void steady(void)
{
    for (int i = 0; i < 8; i++) {
        backward();
        usleep(50 * 1000);
    }
}

/* More instructions than CUPTI's default scratch buffer holds, and than its last read can give. */
static void huge(void)
{
    stand_in_launch(&(stand_in_kernel){"huge", 1000, 1, .sampled_bytes = 16 * 33000}, 1);
}

static void load_weights(void)
{
    stand_in_allocate(0x1000, 5000);
}

static void make_scratch(uint64_t bytes)
{
    stand_in_allocate(0x9000, bytes);
    backward();
    stand_in_release(0x9000);
}

static void memory(void)
{
    load_weights();
    make_scratch(300);
    make_scratch(700);
    stand_in_release(0x1000);
    stand_in_allocate(0x1000, 2000);
}

/* As the runtime's inner functions are named when it is linked statically. */
static void libcudart_static_4d8b33a1(void)
{
    stand_in_launch(&scale, 1);
}

static void linked(void)
{
    libcudart_static_4d8b33a1();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"mixed", mixed},         {"threads", threads},     {"paced", paced},
                  {"starved", starved},     {"labels", labels},       {"forks", forks},
                  {"inlined", inlined},     {"killed", killed},       {"loops", loops},
                  {"separate", separate},   {"abrupt", abrupt},       {"busy", busy},
                  {"cancelled", cancelled}, {"cost", cost},           {"wide", wide},
                  {"shifting", shifting},   {"churn", churn},         {"steady", steady},
                  {"huge", huge},           {"memory", memory},       {"linked", linked},
                  {"gloo", gloo},           {"operators", operators}, {"collectives", collectives}};
    signal(SIGINT, SIG_DFL); /* which a shell has a background job ignore */
    count = argc > 2 ? strtol(argv[2], NULL, 10) : count;
    stand_in_start();
    for (size_t i = 0; argc > 1 && i < PW_COUNT_OF(scenes); i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].play();
    puts("done");
    return 0;
}
#endif
