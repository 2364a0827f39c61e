#include <cufft.h>
#include <wave/wave.h>

#include <algorithm>
#include <vector>

#include "buffer.h"

int wave_peak(const float *samples, int count) {
    std::vector<cufftComplex> bins(count / 2 + 1);
    size_t in_bytes = count * sizeof(float), out_bytes = bins.size() * sizeof(cufftComplex);
    Buffer in(in_bytes), out(out_bytes);
    cufftHandle plan;
    if (!in.data || !out.data || cufftPlan1d(&plan, count, CUFFT_R2C, 1) != CUFFT_SUCCESS)
        return -1;
    bool ok = cudaMemcpy(in.data, samples, in_bytes, cudaMemcpyHostToDevice) == cudaSuccess &&
              cufftExecR2C(plan, (cufftReal *)in.data, (cufftComplex *)out.data) == CUFFT_SUCCESS &&
              cudaMemcpy(bins.data(), out.data, out_bytes, cudaMemcpyDeviceToHost) == cudaSuccess;
    cufftDestroy(plan);
    auto weaker = [](const cufftComplex &a, const cufftComplex &b) {
        return a.x * a.x + a.y * a.y < b.x * b.x + b.y * b.y;
    };
    return ok ? (int)(std::max_element(bins.begin(), bins.end(), weaker) - bins.begin()) : -1;
}
