// The GPUs in this machine, with no compile.
#pragma once

#include "toolchain/toolchain.h"

typedef struct {
    Platform platform;
    char *name;
    char *arch; // such as "sm_90" or "gfx90a"; NULL if the kernel does not say
} Gpu;

typedef struct {
    GPtrArray *list;      // of Gpu, NVIDIA's first
    char *driver_version; // NVIDIA's kernel module, such as "580.65.06", or NULL
    char *driver_cuda;    // the newest CUDA that NVIDIA's driver library supports, or NULL
    char *problem;        // why a GPU that seems to be there is not listed, or NULL
} Gpus;

// The vendor whose driver shows a device, NVIDIA if both do; PLATFORM_ANY if neither. It loads no
// driver, and takes microseconds.
Platform gpu_platform(void);

// NVIDIA's driver is asked in a child process, for at most GPUMAKE_DRIVER_TIMEOUT seconds, and its
// answer is kept until the machine restarts. `thorough` asks afresh, and through the library that
// programs use, which is slower.
Gpus *gpus_find(bool thorough);
void gpus_free(Gpus *gpus);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Gpus, gpus_free)

// The child's side, run as `gpumake find --ask-driver MODE`.
int gpu_ask_driver(const char *mode);
