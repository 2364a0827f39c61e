// CUDA's headers and HIP's.
#include <string.h>

#include "hipify/dictionary.h"

static const char runtime[] = "hip/hip_runtime.h";
static const char runtime_api[] = "hip/hip_runtime_api.h";

// The first row that matches wins.
static const Word headers[] = {
    {"cuda_runtime.h", runtime},
    {"cuda.h", runtime},
    {"builtin_types.h", runtime},
    {"common_functions.h", runtime},
    {"crt/host_defines.h", runtime},
    {"cuda_device_runtime_api.h", runtime},
    {"cuda_texture_types.h", runtime},
    {"device_atomic_functions.h", runtime},
    {"device_double_functions.h", runtime},
    {"device_functions.h", runtime},
    {"device_launch_parameters.h", runtime},
    {"host_defines.h", runtime},
    {"math_functions.h", runtime},
    {"sm_*_intrinsics.h", runtime},
    {"sm_*_atomic_functions.h", runtime},
    {"surface_functions.h", runtime},
    {"texture_fetch_functions.h", runtime},
    {"cuda_runtime_api.h", runtime_api},
    {"cuda_profiler_api.h", runtime_api},
    {"cudaProfiler.h", runtime_api},
    {"channel_descriptor.h", runtime_api},
    {"driver_functions.h", runtime_api},
    {"driver_types.h", runtime_api},
    {"surface_types.h", runtime_api},
    {"texture_types.h", runtime_api},
    {"library_types.h", "hip/library_types.h"},
    {"vector_types.h", runtime},
    {"vector_functions.h", runtime},
    {"math_constants.h", "hip/hip_math_constants.h", 503},
    {"cuda_fp16.h", "hip/hip_fp16.h"},
    {"cuda_bf16.h", "hip/hip_bf16.h", 507},
    {"cuda_fp8.h", "hip/hip_fp8.h", 602},
    {"cuda_gl_interop.h", "hip/hip_gl_interop.h", 507},
    {"cudaGL.h", "hip/hip_gl_interop.h", 507},
    {"cuComplex.h", "hip/hip_complex.h"},
    {"cooperative_groups.h", "hip/hip_cooperative_groups.h"},
    {"nvrtc.h", "hip/hiprtc.h"},

    {"cublas_v2.h", "hipblas/hipblas.h", 502},
    {"cublas_api.h", "hipblas/hipblas.h", 502},
    {"cublas.h", "hipblas/hipblas.h", 502,
     .hint = "is the first cuBLAS interface; hipBLAS has only the one with handles"},
    {"cublasLt.h", "hipblaslt/hipblaslt.h", 505},
    {"cufft.h", "hipfft/hipfft.h", 502},
    {"cufftXt.h", "hipfft/hipfftXt.h", 502},
    {"curand.h", "hiprand/hiprand.h"},
    {"curand_mtgp32_host.h", "hiprand/hiprand_mtgp32_host.h"},
    {"curand_mtgp32dc_p_11213.h", "rocrand/rocrand_mtgp32_11213.h"},
    {"curand_kernel.h", "hiprand/hiprand_kernel.h"},
    {"curand_normal.h", "hiprand/hiprand_kernel.h"},
    {"curand_uniform.h", "hiprand/hiprand_kernel.h"},
    {"curand_philox4x32_x.h", "hiprand/hiprand_kernel.h"},
    {"cusparse.h", "hipsparse/hipsparse.h", 502},
    {"cusparse_v2.h", "hipsparse/hipsparse.h", 502},
    {"cusolverDn.h", "hipsolver/hipsolver.h", 502},
    {"cusolverRf.h", "hipsolver/hipsolver.h", 506},
    {"cusolverSp.h", "hipsolver/hipsolver.h", 601},
    {"cusolver_common.h", "hipsolver/hipsolver.h", 502},
    {"cub/*.cuh", "hipcub/hipcub.hpp"},
    {"thrust/system/cuda/*", "thrust/system/hip/*"},
    {"nccl.h", "rccl/rccl.h", 502},
    {"nvToolsExt.h", "roctracer/roctx.h"},
    {"nvtx3/nvToolsExt.h", "roctracer/roctx.h"},

    {"cudnn.h", .hint = "is cuDNN, which has no one-to-one form in HIP; port its uses to MIOpen"},
    {"cudnn_frontend.h", .hint = "is cuDNN, which has no one-to-one form in HIP"},
    {"mma.h", .hint = "is for NVIDIA's tensor cores; port its uses to rocWMMA"},
    {"cuda/std/*", .hint = "is from libcu++; use the standard header, or install libhipcxx"},
    {"cuda/atomic", .hint = "is from libcu++; use HIP's atomic functions, or install libhipcxx"},
    {"cooperative_groups/*.h", .hint = "has no form in HIP; hipCUB has reductions and scans"},
    {"nvml.h", .hint = "has no form in HIP; port its uses to AMD SMI"},
    {"cuda_awbarrier.h"},
    {"cuda_pipeline.h"},
    {"cuda_occupancy.h"},
    {"cuda_fp4.h"},
    {"cuda_fp6.h"},
    {"cudaTypedefs.h"},
    {"cudaEGL.h"},
    {"cublasXt.h"},
    {"cufftw.h"},
    {"cufile.h"},
    {"cupti.h"},
    {"cusolverSp_LOWLEVEL_PREVIEW.h"},
    {"cusparseLt.h"},
    {"cutensor.h"},
    {"npp.h"},
    {"nppcore.h"},
    {"nppdefs.h"},
    {"nppi*.h"},
    {"npps*.h"},
    {"nvjpeg.h"},
    {"nvJitLink.h"},
    {"nvToolsExtCuda*.h"},
    {"nvtx3/*"},
    {NULL},
};

const Word *header_find(const char *name) {
    for (const Word *row = headers; row->cuda; row++) {
        if (*row->cuda != *name)
            continue;
        const char *star = strchr(row->cuda, '*');
        if (star ? strncmp(name, row->cuda, star - row->cuda) == 0 &&
                       g_str_has_suffix(name, star + 1)
                 : strcmp(name, row->cuda) == 0)
            return row;
    }
    // A program's own headers in a folder of this name have a suffix.
    static const Word libcudacxx = {"cuda/*"};
    return g_str_has_prefix(name, "cuda/") && !strchr(name, '.') ? &libcudacxx : NULL;
}
