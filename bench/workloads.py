"""Sources for the launcher's benchmarks. KERNEL and HOST mark the numbers that edits change."""

THRUST = """\
#include <cstdio>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

__global__ void fill(float *values, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        values[i] = (count - i) * KERNEL.0f;
}

int main() {
    thrust::device_vector<float> values(4096);
    fill<<<16, 256>>>(values.data().get(), 4096);
    thrust::sort(values.begin(), values.end());
    thrust::inclusive_scan(values.begin(), values.end(), values.begin());
    std::printf("%f\\n", thrust::reduce(values.begin(), values.end()) / HOST);
}
"""

TORCH = """\
#include <torch/extension.h>

__global__ void shift_kernel(float *values, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        values[i] += KERNEL.0f;
}

torch::Tensor shift(torch::Tensor values) {
    int count = values.numel();
    shift_kernel<<<(count + HOST) / 256, 256>>>(values.data_ptr<float>(), count);
    return values;
}

PYBIND11_MODULE(shift, module) { module.def("shift", &shift); }
"""

COMMON_HEADER = """\
#pragma once
#include <cstdio>
#include <cuda_fp16.h>
#include <iostream>
#include <string>
#include <vector>

inline void check(cudaError_t status, const std::string &what) {
    if (status != cudaSuccess)
        std::cerr << what << ": " << cudaGetErrorString(status) << '\\n';
}
"""

STANDARD_HEADERS = [
    "algorithm",
    "array",
    "bitset",
    "chrono",
    "complex",
    "deque",
    "fstream",
    "functional",
    "iomanip",
    "list",
    "map",
    "memory",
    "numeric",
    "queue",
    "random",
    "set",
    "sstream",
    "stack",
    "tuple",
    "unordered_map",
]


def small(number: int, include: str = '"common.h"') -> str:
    return f"""\
#include {include}

__global__ void step{number}(float *values, int count) {{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        values[i] = values[i] * {number + 2}.0f + sinf(values[i]);
}}

int launch{number}(float *values, int count) {{
    step{number}<<<(count + 255) / 256, 256>>>(values, count);
    return cudaGetLastError();
}}
"""


def with_common_header(count: int) -> dict[str, str]:
    return {"common.h": COMMON_HEADER} | {f"part{i}.cu": small(i) for i in range(count)}


def sharing_nothing() -> dict[str, str]:
    return {f"own{i}.cu": small(i, f"<{name}>") for i, name in enumerate(STANDARD_HEADERS)}


def optimiser_bound() -> dict[str, str]:
    kernel = """\
template <int N> __global__ void mix(double *values) {
    double v[16];
#pragma unroll
    for (int i = 0; i < 16; i++)
        v[i] = values[threadIdx.x * 16 + i];
#pragma unroll
    for (int round = 0; round < 6; round++)
#pragma unroll
        for (int i = 0; i < 16; i++)
            v[i] = sqrt(v[(i + N) % 16] + round) / (v[i] + N);
#pragma unroll
    for (int i = 0; i < 16; i++)
        values[threadIdx.x * 16 + i] = v[i];
}
"""
    launches = "".join(f"    mix<{n}><<<1, 32>>>(values);\n" for n in range(1, 25))
    return {"mix.cu": f"{kernel}\nvoid launch(double *values) {{\n{launches}}}\n"}


def preprocessed_to(megabytes: int) -> dict[str, str]:
    lines = megabytes * 1000
    table = "".join(f'extern const char text{i}[sizeof "{"x" * 966}"];\n' for i in range(lines))
    return {"table.h": table, "large.cu": small(0, '"table.h"')}
