/* Programs with one known GPU bottleneck each.
 *
 *     nvcc -O2 -g -lineinfo -arch=native -Xcompiler=-fno-optimize-sibling-calls \
 *         bottlenecks.cu -o bottlenecks
 *     perfwright record --pc-sampling -- ./bottlenecks strided
 *
 * The second argument is the number of rounds. It prints the mean time of one. */
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

#include <nvtx3/nvToolsExt.h>

constexpr int COUNT = 1 << 26;
constexpr int BLOCK = 256;
constexpr int STRIDE = 4099;

static float *data;

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        std::fprintf(stderr, "bottlenecks: %s\n", cudaGetErrorString(status));
        std::exit(1);
    }
}

__global__ void increment(float *values)
{
    values[threadIdx.x] += 1;
}

__global__ void gather(float *values)
{
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = values[COUNT / 2 + i * STRIDE % (COUNT / 2)] + 1; // each read has its own sector
}

__global__ void iterate(float *values, int steps)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = values[i];
    for (int step = 0; step < steps; step++)
        value = value * 0.999f + 1;
    values[i] = value;
}

static void tiny()
{
    increment<<<1, BLOCK>>>(data);
}

static void waiting()
{
    iterate<<<1024, BLOCK>>>(data, 2000);
    check(cudaDeviceSynchronize());
}

static void pageable()
{
    static std::vector<float> host(COUNT / 16);
    check(cudaMemcpy(data, host.data(), host.size() * sizeof(float), cudaMemcpyHostToDevice));
    check(cudaMemset(data, 0, BLOCK * sizeof(float)));
    tiny();
}

static void few_blocks()
{
    iterate<<<2, BLOCK>>>(data, 200000);
}

static void strided()
{
    gather<<<COUNT / 2 / BLOCK, BLOCK>>>(data);
}

__attribute__((noinline)) static void prepare_batch()
{
    for (volatile int i = 0; i < 2000000;)
        i = i + 1;
}

static void starved()
{
    prepare_batch();
    nvtxMarkA("batch ready");
    nvtxRangePushA("step");
    tiny();
    nvtxRangePop();
}

/* Three kernels a round. */
static void graph()
{
    static cudaStream_t stream;
    static cudaGraphExec_t executable;
    if (!executable) {
        cudaGraph_t captured;
        check(cudaStreamCreate(&stream));
        check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        for (int i = 0; i < 3; i++)
            increment<<<1, BLOCK, 0, stream>>>(data);
        check(cudaStreamEndCapture(stream, &captured));
        check(cudaGraphInstantiate(&executable, captured));
    }
    check(cudaGraphLaunch(executable, stream));
}

/* Four kernels a round. */
static void threads()
{
    std::vector<std::thread> workers;
    for (int i = 0; i < 4; i++)
        workers.emplace_back([i] {
            increment<<<1, BLOCK, 0, cudaStreamPerThread>>>(data + i * BLOCK);
            check(cudaStreamSynchronize(cudaStreamPerThread));
        });
    for (std::thread &worker : workers)
        worker.join();
}

static const struct Example {
    const char *name;
    void (*round)();
} examples[] = {
    {"tiny", tiny},       {"waiting", waiting}, {"pageable", pageable}, {"few_blocks", few_blocks},
    {"strided", strided}, {"starved", starved}, {"graph", graph},       {"threads", threads}};

/* One round more than it is asked for runs first, untimed. */
static void run(const Example &example, int rounds)
{
    check(cudaMalloc(&data, COUNT * sizeof(float)));
    example.round();
    check(cudaDeviceSynchronize());
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < rounds; i++)
        example.round();
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
    std::printf("{\"round_ns\": %.1f}\n", taken.count() / rounds);
}

int main(int argc, char **argv)
{
    int rounds = argc > 2 ? std::atoi(argv[2]) : 1000;
    for (const Example &example : examples) {
        if (argc > 1 && rounds > 0 && std::strcmp(argv[1], example.name) == 0) {
            run(example, rounds);
            return 0;
        }
    }
    std::fputs("Usage: bottlenecks NAME [ROUNDS]\nNames:", stderr);
    for (const Example &example : examples)
        std::fprintf(stderr, " %s", example.name);
    std::fputs("\n", stderr);
    return 2;
}
