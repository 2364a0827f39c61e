// Fills a vector on the GPU, sorts it and adds it up. `make demo` edits the kernel's factor.
#include <cstdio>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>

__global__ void fill(int *values, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        values[i] = (count - i) * 2;
}

int main() {
    const int count = 1000;
    thrust::device_vector<int> values(count);
    fill<<<(count + 255) / 256, 256>>>(values.data().get(), count);
    thrust::sort(values.begin(), values.end());
    int factor = values[0], sum = thrust::reduce(values.begin(), values.end());
    bool right = sum == factor * count * (count + 1) / 2;
    std::printf("factor %d, sum %d: %s\n", factor, sum, right ? "right" : "wrong");
    return !right;
}
