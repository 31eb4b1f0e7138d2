/* Compiled to a real GPU binary for the tests, which know these line numbers. */
__device__ __forceinline__ float inner(const float *values)
{
    return sqrtf(values[threadIdx.x * 33]);
}

__device__ __forceinline__ float outer(const float *values)
{
    return inner(values) / values[1];
}

extern "C" __global__ void nested(float *values)
{
    values[blockIdx.x] = outer(values);
}

extern "C" __global__ void flat(float *values)
{
    values[threadIdx.x] *= 3;
}
