#include <wave/wave.h>

#include "buffer.h"

Buffer::Buffer(size_t bytes) {
    if (cudaMalloc(&data, bytes) != cudaSuccess)
        data = nullptr;
}

Buffer::~Buffer() {
    (void)cudaFree(data);
}

static __global__ void sine(float *samples, int count, int cycles) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        samples[i] = sinpif(2.0f * cycles * i / count);
}

const char *wave_version(void) {
    return WAVE_VERSION;
}

int wave_gpu_count(void) {
    int count = 0;
    return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

int wave_sine(float *samples, int count, int cycles) {
    size_t bytes = count * sizeof(float);
    Buffer device(bytes);
    if (!device.data)
        return -1;
    sine<<<(count + 255) / 256, 256>>>((float *)device.data, count, cycles);
    if (cudaGetLastError() != cudaSuccess)
        return -1;
    return cudaMemcpy(samples, device.data, bytes, cudaMemcpyDeviceToHost) == cudaSuccess ? 0 : -1;
}
