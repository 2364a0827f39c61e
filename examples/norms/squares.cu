#include "squares.h"

static __global__ void add_squares(const float *values, size_t count, float *sum) {
    float own = 0;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        own += values[i] * values[i];
    atomicAdd(sum, own);
}

const char *sum_of_squares(const float *values, size_t count, float *sum) {
    float *device = nullptr; // the sum, then the values
    cudaError_t status = cudaMalloc(&device, (count + 1) * sizeof(float));
    if (status == cudaSuccess)
        status = cudaMemset(device, 0, sizeof(float));
    if (status == cudaSuccess)
        status = cudaMemcpy(device + 1, values, count * sizeof(float), cudaMemcpyHostToDevice);
    if (status == cudaSuccess) {
        add_squares<<<32, 128>>>(device + 1, count, device);
        status = cudaGetLastError();
    }
    if (status == cudaSuccess)
        status = cudaMemcpy(sum, device, sizeof(float), cudaMemcpyDeviceToHost);
    (void)cudaFree(device);
    return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}
