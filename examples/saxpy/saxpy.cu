// y = a * x + y for a million numbers, checked on the host.
#include <cstdio>
#include <cstdlib>

__global__ void saxpy(int count, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        y[i] = a * x[i] + y[i];
}

static void check(cudaError_t status) {
    if (status != cudaSuccess) {
        std::fprintf(stderr, "saxpy: %s\n", cudaGetErrorString(status));
        std::exit(1);
    }
}

int main() {
    const int count = 1 << 20;
    float *x, *y;
    check(cudaMallocManaged(&x, count * sizeof(float)));
    check(cudaMallocManaged(&y, count * sizeof(float)));
    for (int i = 0; i < count; i++) {
        x[i] = i;
        y[i] = 1;
    }
    saxpy<<<count / 256, 256>>>(count, 2, x, y);
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    int wrong = 0;
    for (int i = 0; i < count; i++)
        wrong += y[i] != 2.0f * i + 1;
    std::printf("%d of %d wrong\n", wrong, count);
    return wrong != 0;
}
