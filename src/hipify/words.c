// Words that no naming rule covers, and calls whose HIP form differs.
#include "hipify/dictionary.h"

static const char version_hint[] =
    "became a macro that counts AMD's releases; check the number that it is compared with";
static const char both_hint[] = "is in a file that tests __CUDACC__ and __HIPCC__ apart, and both "
                                "are now __HIPCC__; check which branch HIP takes";
static const char nvcc_hint[] = "is only defined by nvcc; test __HIPCC__ or __clang_major__ too";
static const char lanes_hint[] =
    "assumes 32 lanes, but a wavefront may have 64; use warpSize, or pass 32 as the width";
static const char mask_hint[] =
    "loses its mask, since all active lanes take part in HIP. A "
    "wavefront may have 64 lanes: pass 32 as the width, or use warpSize";
static const char vote_hint[] = "loses its mask, since all active lanes take part in HIP. A "
                                "wavefront may have 64 lanes, and a ballot has 64 bits";
static const char wide_hint[] = "has 64-bit masks in HIP, where a wavefront may have 64 lanes";
static const char all_lanes_hint[] = "asks all lanes, and a wavefront may have 64";
static const char capability_hint[] = "counts AMD's generations in HIP, where gfx90a is 9.0; check "
                                      "what it is compared with, or test gcnArchName";
static const char operator_hint[] =
    "is one that HIP's vector types have already, so its uses are ambiguous; keep this and its "
    "like under #ifndef __HIP_PLATFORM_AMD__";
static const char paste_hint[] = "is pasted into names that are not translated; write them whole, "
                                 "or map the prefix with --map";
static const char own_hint[] = "is taken to be CUDA's, and rewritten with min or max; if it is the "
                               "program's own, keep it with --map NAME=NAME";
static const char ptx_hint[] =
    "holds inline PTX, which AMD GPUs cannot run; add a C++ form under #ifdef __HIP_PLATFORM_AMD__";

const Word special_words[] = {
    // Compilers
    {"__CUDACC__", "__HIPCC__", 0, WORD_COMPILER, both_hint},
    {"__HIPCC__", NULL, 0, WORD_COMPILER, both_hint},
    {"__CUDACC_RTC__", "__HIPCC_RTC__", 0, WORD_MACRO},
    {"__CUDA_ARCH__", "__HIP_DEVICE_COMPILE__", 0, WORD_ARCH,
     "is not defined in HIP, so tests of it read 0 on every AMD GPU; test a feature, such as "
     "__HIP_ARCH_HAS_DOUBLES__, or __HIP_DEVICE_COMPILE__"},
    {"__NVCC__", NULL, 0, WORD_MACRO, nvcc_hint},
    {"__CUDACC_VER_MAJOR__", NULL, 0, WORD_MACRO, nvcc_hint},
    {"__CUDACC_VER_MINOR__", NULL, 0, WORD_MACRO, nvcc_hint},
    {"__CUDA_NO_HALF_OPERATORS__", "__HIP_NO_HALF_OPERATORS__", 0, WORD_MACRO},
    {"__CUDA_NO_HALF_CONVERSIONS__", "__HIP_NO_HALF_CONVERSIONS__", 0, WORD_MACRO},
    {"CUDA_API_PER_THREAD_DEFAULT_STREAM", "HIP_API_PER_THREAD_DEFAULT_STREAM", 0, WORD_MACRO},

    // Versions
    {"CUDA_VERSION", "HIP_VERSION", 0, WORD_VERSION, version_hint},
    {"CUDART_VERSION", "HIP_VERSION", 0, WORD_VERSION, version_hint},
    {"CUB_VERSION", "HIPCUB_VERSION", 0, WORD_VERSION, version_hint},
    {"CURAND_VERSION", "HIPRAND_VERSION", 0, WORD_VERSION, version_hint},
    {"CUBLAS_VER_MAJOR", "hipblasVersionMajor", 0, WORD_VERSION, version_hint},
    {"CUFFT_VER_MAJOR", "hipfftVersionMajor", 0, WORD_VERSION, version_hint},
    {"CUSPARSE_VER_MAJOR", "hipsparseVersionMajor", 0, WORD_VERSION, version_hint},
    {"CUSOLVER_VER_MAJOR", "hipsolverVersionMajor", 0, WORD_VERSION, version_hint},
    {"CUBLAS_VERSION", NULL, 0, WORD_MACRO},
    {"CUFFT_VERSION", NULL, 0, WORD_MACRO},
    {"CUSPARSE_VERSION", NULL, 0, WORD_MACRO},
    {"CUSOLVER_VERSION", NULL, 0, WORD_MACRO},

    // Compute capabilities
    {"major", .kind = WORD_CAPABILITY, .hint = capability_hint},
    {"cudaDevAttrComputeCapabilityMajor", "hipDeviceAttributeComputeCapabilityMajor", 0, WORD_NAME,
     capability_hint},
    {"CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR", "hipDeviceAttributeComputeCapabilityMajor", 0,
     WORD_NAME, capability_hint},

    // Guards, by which helpers ask whether a header was included
    {"__CUDA_RUNTIME_H__", "HIP_INCLUDE_HIP_HIP_RUNTIME_H", 0, WORD_MACRO},
    {"__CUDA_RUNTIME_API_H__", "HIP_INCLUDE_HIP_HIP_RUNTIME_API_H", 0, WORD_MACRO},
    {"__DRIVER_TYPES_H__", "HIP_INCLUDE_HIP_HIP_RUNTIME_API_H", 0, WORD_MACRO},
    {"__cuda_cuda_h__", "HIP_INCLUDE_HIP_HIP_RUNTIME_API_H", 0, WORD_MACRO},
    {"__VECTOR_TYPES_H__", "HIP_INCLUDE_HIP_HIP_VECTOR_TYPES_H", 0, WORD_MACRO},
    {"__CUDA_FP16_H__", "HIP_INCLUDE_HIP_HIP_FP16_H", 0, WORD_MACRO},
    {"__CUDA_BF16_H__", "HIP_INCLUDE_HIP_HIP_BF16_H", 0, WORD_MACRO},
    {"CU_COMPLEX_H_", "HIP_INCLUDE_HIP_HIP_COMPLEX_H", 0, WORD_MACRO},
    {"CUBLAS_API_H_", "HIPBLAS_H", 0, WORD_MACRO},
    {"CUBLAS_V2_H_", "HIPBLAS_H", 0, WORD_MACRO},
    {"_CUFFT_H_", "HIPFFT_H_", 0, WORD_MACRO},
    {"CURAND_H_", "HIPRAND_H_", 0, WORD_MACRO},
    {"CURAND_KERNEL_H_", "HIPRAND_KERNEL_H_", 0, WORD_MACRO},
    {"CUSPARSE_H_", "HIPSPARSE_EXPORT", 0, WORD_MACRO},
    {"CUSPARSEAPI", "HIPSPARSE_EXPORT", 0, WORD_MACRO},
    {"CUSOLVER_COMMON_H_", "HIPSOLVER_H", 0, WORD_MACRO},

    // Marks that mean nothing on Linux or on AMD GPUs
    {"CUDART_CB", "", 0, WORD_MACRO},
    {"CUDA_CB", "", 0, WORD_MACRO},
    {"CUDARTAPI", "", 0, WORD_MACRO},
    {"CUDAAPI", "", 0, WORD_MACRO},
    {"__grid_constant__", "", 0, WORD_MACRO},

    // The language
    {"__global__", .kind = WORD_GLOBAL},
    {"blockIdx", .kind = WORD_KERNEL},
    {"threadIdx", .kind = WORD_THREAD, .hint = lanes_hint},
    {"__device__", .kind = WORD_DEVICE},
    {"__host__", .kind = WORD_BUILTIN},
    {"__constant__", .kind = WORD_BUILTIN},
    {"__managed__", .kind = WORD_BUILTIN},
    {"dim3", .kind = WORD_BUILTIN},
    {"umin", .kind = WORD_BUILTIN},
    {"umax", .kind = WORD_BUILTIN},
    {"llmin", .kind = WORD_BUILTIN},
    {"llmax", .kind = WORD_BUILTIN},
    {"ullmin", .kind = WORD_BUILTIN},
    {"ullmax", .kind = WORD_BUILTIN},
    {"operator", .kind = WORD_OPERATOR, .hint = operator_hint},
    {"meta_group_rank", "meta_group_rank", 507, WORD_MEMBER},
    {"meta_group_size", "meta_group_size", 507, WORD_MEMBER},
    {"__cluster_dims__"},
    {"asm", .kind = WORD_ASM, .hint = ptx_hint},
    {"__asm", .kind = WORD_ASM, .hint = ptx_hint},
    {"__asm__", .kind = WORD_ASM, .hint = ptx_hint},
    {"__has_include", .kind = WORD_HAS_INCLUDE},
    {"WARP_SIZE", .kind = WORD_WARP_SIZE, .hint = lanes_hint},
    {"WARPSIZE", .kind = WORD_WARP_SIZE, .hint = lanes_hint},
    {"WARP_THREADS", .kind = WORD_WARP_SIZE, .hint = lanes_hint},
    {"kWarpSize", .kind = WORD_WARP_SIZE, .hint = lanes_hint},
    {"warp_size", .kind = WORD_WARP_SIZE, .hint = lanes_hint},
    {"warpSize", .kind = WORD_WARP_SIZE, .hint = lanes_hint},
    {"__shfl", .kind = WORD_LANES, .hint = lanes_hint},
    {"__shfl_up", .kind = WORD_LANES, .hint = lanes_hint},
    {"__shfl_down", .kind = WORD_LANES, .hint = lanes_hint},
    {"__shfl_xor", .kind = WORD_LANES, .hint = lanes_hint},
    {"__all", .kind = WORD_LANES, .hint = all_lanes_hint},
    {"__any", .kind = WORD_LANES, .hint = all_lanes_hint},
    {"__ballot", "__ballot", 0, WORD_NAME, wide_hint},
    {"__match_any_sync", "__match_any_sync", 602, WORD_NAME, wide_hint},
    {"__match_all_sync", "__match_all_sync", 602, WORD_NAME, wide_hint},
    {"nvcuda", .hint = "is NVIDIA's namespace for tensor cores; port its uses to rocWMMA"},

    // CUB and Thrust
    {"cub", "hipcub", 0, WORD_NAMESPACE},
    {"cuda", "hip", 0, WORD_BACK_END, paste_hint},
    {"CubDebug", "HipcubDebug"},
    {"_CubLog", "_HipcubLog"},
    {"CUB_STDERR", "HIPCUB_STDERR", 0, WORD_MACRO},
    {"CUB_PTX_ARCH", "HIPCUB_ARCH", 0, WORD_VERSION, version_hint},
    {"CUB_PTX_WARP_THREADS", "HIPCUB_WARP_THREADS"},
    {"CUB_RUNTIME_FUNCTION", "HIPCUB_RUNTIME_FUNCTION"},
    {"CUB_NAMESPACE_BEGIN", "BEGIN_HIPCUB_NAMESPACE"},
    {"CUB_NAMESPACE_END", "END_HIPCUB_NAMESPACE"},
    {"THRUST_DEVICE_SYSTEM_CUDA", "THRUST_DEVICE_SYSTEM_HIP", 0, WORD_MACRO},

    // Prefixes before ##
    {"cublas", .kind = WORD_PREFIX, .hint = paste_hint},
    {"cufft", .kind = WORD_PREFIX, .hint = paste_hint},
    {"cusparse", .kind = WORD_PREFIX, .hint = paste_hint},
    {"cusolverDn", .kind = WORD_PREFIX, .hint = paste_hint},
    {NULL},
};

// A wavefront runs in lockstep, so only the compiler and the memory system need holding back.
static const char wave_barrier[] =
    "(__builtin_amdgcn_fence(__ATOMIC_RELEASE, \"wavefront\"), __builtin_amdgcn_wave_barrier(), "
    "__builtin_amdgcn_fence(__ATOMIC_ACQUIRE, \"wavefront\"))";

// Rows of one name stand together.
const CallForm call_forms[] = {
    // CUDA has templates that take any kernel, where HIP takes an address.
    {"cudaFuncSetCacheConfig", 2, 1, "hipFuncSetCacheConfig((const void *)($1), $2)"},
    {"cudaFuncSetSharedMemConfig", 2, 1, "hipFuncSetSharedMemConfig((const void *)($1), $2)"},
    {"cudaFuncSetAttribute", 3, 1, "hipFuncSetAttribute((const void *)($1), $2, $3)"},
    {"cudaFuncGetAttributes", 2, 2, "hipFuncGetAttributes($1, (const void *)($2))"},
    {"cudaLaunchKernel", 4, 0, "hipLaunchKernel((const void *)($1), $2, $3, $4, 0, 0)"},
    {"cudaLaunchKernel", 5, 0, "hipLaunchKernel((const void *)($1), $2, $3, $4, $5, 0)"},
    {"cudaLaunchKernel", 6, 1, "hipLaunchKernel((const void *)($1), $2, $3, $4, $5, $6)"},

    // Overloads and default arguments that HIP lacks
    {"cudaLaunchCooperativeKernel", 4, 0, "hipLaunchCooperativeKernel($1, $2, $3, $4, 0, 0)"},
    {"cudaLaunchCooperativeKernel", 5, 0, "hipLaunchCooperativeKernel($1, $2, $3, $4, $5, 0)"},
    {"cudaMallocHost", 2, 0, "hipHostMalloc($1, $2, hipHostMallocDefault)"},
    {"cudaHostAlloc", 3, 0, "hipHostMalloc($1, $2, $3)"},
    {"cudaHostGetDevicePointer", 3, 0, "hipHostGetDevicePointer((void **)($1), $2, $3)"},
    {"cudaMallocPitch", 4, 0, "hipMallocPitch((void **)($1), $2, $3, $4)"},
    {"cudaEventCreate", 2, 0, "hipEventCreateWithFlags($1, $2)"},
    {"cudaStreamWaitEvent", 2, 0, "hipStreamWaitEvent($1, $2, 0)"},
    {"cudaGraphInstantiate", 2, 0, "hipGraphInstantiateWithFlags($1, $2, 0)"},
    {"cudaGraphInstantiate", 3, 0, "hipGraphInstantiateWithFlags($1, $2, $3)"},
    {"cuCtxCreate", 4, 0, "hipCtxCreate($1, $3, $4)",
     "loses its second argument: HIP's contexts take no parameters"},

    // HIP has the _sync forms only from 6.2, and refuses a 32-bit mask in them.
    {"__shfl_sync", 2, 2, "__shfl($2)", mask_hint},
    {"__shfl_up_sync", 2, 2, "__shfl_up($2)", mask_hint},
    {"__shfl_down_sync", 2, 2, "__shfl_down($2)", mask_hint},
    {"__shfl_xor_sync", 2, 2, "__shfl_xor($2)", mask_hint},
    {"__all_sync", 2, 2, "__all($2)", vote_hint},
    {"__any_sync", 2, 2, "__any($2)", vote_hint},
    {"__ballot_sync", 2, 2, "__ballot($2)", vote_hint},
    {"__activemask", 0, 0, "__ballot(1)", wide_hint},
    {"__syncwarp", 0, 0, wave_barrier},
    {"__syncwarp", 1, 1, wave_barrier, vote_hint},
    {"__trap", 0, 0, "__builtin_trap()"},

    // HIP has only the overloaded min and max.
    {"umin", 2, 0, "min((unsigned)($1), (unsigned)($2))", own_hint},
    {"umax", 2, 0, "max((unsigned)($1), (unsigned)($2))", own_hint},
    {"llmin", 2, 0, "min((long long)($1), (long long)($2))", own_hint},
    {"llmax", 2, 0, "max((long long)($1), (long long)($2))", own_hint},
    {"ullmin", 2, 0, "min((unsigned long long)($1), (unsigned long long)($2))", own_hint},
    {"ullmax", 2, 0, "max((unsigned long long)($1), (unsigned long long)($2))", own_hint},

    // Cache hints that have no bearing on what other threads see
    {"__ldca", 1, 1, "(*($1))"},
    {"__ldcs", 1, 1, "(*($1))"},
    {"__ldlu", 1, 1, "(*($1))"},
    {"__stcs", 2, 0, "(void)(*($1) = ($2))"},
    {"__stwb", 2, 0, "(void)(*($1) = ($2))"},
    {NULL},
};
