#include "toolchain/catalog.h"

#include <stddef.h>

#define VER(prefix) prefix "_MAJOR " prefix "_MINOR " prefix "_PATCH"
#define CAMEL(prefix) prefix "VersionMajor " prefix "VersionMinor " prefix "VersionPatch"
#define CUDA PLATFORM_CUDA
#define HIP PLATFORM_HIP
#define VERSIONED LIBRARY_HAS_VERSION

// clang-format off
const CatalogEntry catalog[] = {
    {"cuda", CUDA, "cuda.h", NULL, "CUDA_VERSION", 1000, 10,
     "cuda", IS_CORE | HAS_NO_PATCH | IS_DRIVER, "cudart", "hip"},
    {"cudart", CUDA, "cuda_runtime_api.h", NULL, "CUDART_VERSION", 1000, 10,
     "cudart", IS_CORE | HAS_NO_PATCH | VERSIONED, NULL, "hip", .version_library = "cudart",
     .companions = "crt/host_config.h nv/target cuda/std/version"},
    {"nvrtc", CUDA, "nvrtc.h", NULL, NULL, 1000, 10,
     "nvrtc", HAS_NO_PATCH, NULL, "hip", .version_library = "nvrtc-builtins"},
    {"cublas", CUDA, "cublas_api.h", VER("CUBLAS_VER"), "CUBLAS_VERSION", 1000, 100,
     "cublas cublasLt", VERSIONED, "cudart", "hipblas"},
    {"cufft", CUDA, "cufft.h", VER("CUFFT_VER"), "CUFFT_VERSION", 1000, 100,
     "cufft", VERSIONED, "cudart", "hipfft"},
    {"cufftw", CUDA, "cufftw.h", VER("CUFFT_VER"), "CUFFT_VERSION", 1000, 100,
     "cufftw", VERSIONED, "cufft", .version_header = "cufft.h"},
    {"curand", CUDA, "curand.h", VER("CURAND_VER"), "CURAND_VERSION", 1000, 100,
     "curand", VERSIONED, "cudart", "hiprand"},
    {"cusolver", CUDA, "cusolver_common.h", VER("CUSOLVER_VER"), "CUSOLVER_VERSION", 1000, 100,
     "cusolver", VERSIONED, "cublas cusparse cudart"},
    {"cusparse", CUDA, "cusparse.h", VER("CUSPARSE_VER"), "CUSPARSE_VERSION", 1000, 100,
     "cusparse", VERSIONED, "cudart", "hipsparse"},
    {"cudnn", CUDA, "cudnn_version.h cudnn_version_v*.h cudnn.h cudnn_v[0-9].h",
     "CUDNN_MAJOR CUDNN_MINOR CUDNN_PATCHLEVEL", "CUDNN_VERSION", 1000, 100,
     "cudnn", IS_ADD_ON | VERSIONED, "cudart", "miopen"},
    {"nccl", CUDA, "nccl.h", VER("NCCL"), "NCCL_VERSION_CODE", 1000, 100,
     "nccl", IS_ADD_ON | VERSIONED, "cudart", "rccl"},
    {"cutensor", CUDA, "cutensor.h", VER("CUTENSOR"), "CUTENSOR_VERSION", 1000, 100,
     "cutensor", IS_ADD_ON | VERSIONED, "cublas cudart"},
    {"cusparselt", CUDA, "cusparseLt.h", VER("CUSPARSELT_VER"), "CUSPARSELT_VERSION", 1000, 100,
     "cusparseLt", IS_ADD_ON | VERSIONED, "cusparse cudart"},
    {"nvtx", CUDA, "nvtx3/nvToolsExt.h nvToolsExt.h", "NVTX_VERSION", "NVTX_VERSION", 1, 0,
     NULL, 0, NULL, "roctx"},
    {"thrust", CUDA, "thrust/version.h", NULL, "THRUST_VERSION", 100000, 100,
     NULL, 0, "cub cudart", "rocthrust"},
    {"cub", CUDA, "cub/version.cuh cub/cub.cuh", NULL, "CUB_VERSION", 100000, 100,
     NULL, IS_ADD_ON | MAY_BE_CHECKOUT, "cudart", "hipcub"},
    {"cccl", CUDA, "cuda/std/__cccl/version.h cuda/std/detail/libcxx/include/__cccl/version.h "
     "cuda/std/detail/__config", NULL, "CCCL_VERSION|_LIBCUDACXX_CUDA_API_VERSION", 1000000, 1000,
     NULL, 0, "thrust cub cudart"},
    {"jitify", CUDA, "jitify.hpp jitify2.hpp", NULL, NULL, 0, 0,
     NULL, IS_ADD_ON | MAY_BE_CHECKOUT, "nvrtc cuda"},

    {"hip", HIP, "hip/hip_version.h hip/hip_runtime.h", VER("HIP_VERSION"), "HIP_VERSION",
     10000000, 100000, "amdhip64|hip_hcc", IS_CORE | VERSIONED, NULL, "cudart",
     .version_files = "share/hip/version bin/.hipVersion hip/bin/.hipVersion",
     .version_library = "amdhip64"},
    {"rocm", HIP, "rocm-core/rocm_version.h rocm_version.h rocm/rocm_version.h",
     VER("ROCM_VERSION"), NULL, 10000, 100, NULL, IS_CORE | HEADER_IS_OPTIONAL, "hip", "cuda",
     .version_files = ".info/version .info/version-dev"},
    {"rccl", HIP, "rccl/rccl.h rccl.h", VER("NCCL"), "NCCL_VERSION_CODE", 1000, 100,
     "rccl", 0, "hip", "nccl"},
    {"hipcub", HIP, "hipcub/hipcub_version.hpp", VER("HIPCUB_VERSION"), "HIPCUB_VERSION",
     100000, 100, NULL, 0, "rocprim hip", "cub"},
    {"rocprim", HIP, "rocprim/rocprim_version.hpp", VER("ROCPRIM_VERSION"), "ROCPRIM_VERSION",
     100000, 100, NULL, 0, "hip"},
    {"rocthrust", HIP, "thrust/rocthrust_version.hpp", VER("ROCTHRUST_VERSION"),
     "ROCTHRUST_VERSION", 100000, 100, NULL, 0, "rocprim hip", "thrust"},
    {"hipblas", HIP, "hipblas/hipblas-version.h hipblas-version.h",
     "hipblasVersionMajor hipblasVersionMinor|hipblaseVersionMinor hipblasVersionPatch", NULL,
     10000, 100, "hipblas", 0, "hip", "cublas"},
    {"rocblas", HIP, "rocblas/internal/rocblas-version.h internal/rocblas-version.h "
     "rocblas-version.h", VER("ROCBLAS_VERSION"), NULL, 10000, 100, "rocblas", 0, "hip"},
    {"hipfft", HIP, "hipfft/hipfft-version.h hipfft-version.h", CAMEL("hipfft"), NULL,
     10000, 100, "hipfft", 0, "hip", "cufft"},
    {"hiprand", HIP, "hiprand/hiprand_version.h hiprand_version.h", NULL, "HIPRAND_VERSION",
     100000, 100, "hiprand", 0, "hip", "curand"},
    {"hipsparse", HIP, "hipsparse/hipsparse-version.h hipsparse-version.h", CAMEL("hipsparse"),
     NULL, 10000, 100, "hipsparse", 0, "hip", "cusparse"},
    {"miopen", HIP, "miopen/version.h", VER("MIOPEN_VERSION"), NULL, 10000, 100,
     "MIOpen", 0, "hip", "cudnn", .spack_name = "miopen-hip"},
    {"roctx", HIP, "roctracer/roctx.h roctx.h rocprofiler-sdk-roctx/version.h",
     VER("ROCTX_VERSION"), NULL, 10000, 100, "roctx64|rocprofiler-sdk-roctx", 0, NULL, "nvtx",
     .spack_name = "roctracer-dev"},
    {NULL},
};
// clang-format on

const CatalogEntry *catalog_entry(const char *name) {
    for (const CatalogEntry *entry = catalog; entry->name; entry++)
        if (g_ascii_strcasecmp(entry->name, name) == 0)
            return entry;
    return NULL;
}

const CatalogEntry *catalog_entry_for_library(Platform platform, const char *library) {
    for (const CatalogEntry *entry = catalog; entry->name; entry++) {
        if (entry->platform != platform || !entry->libraries)
            continue;
        g_auto(GStrv) names = g_strsplit_set(entry->libraries, " |", -1);
        if (g_strv_contains((const char *const *)names, library))
            return entry;
    }
    return NULL;
}
