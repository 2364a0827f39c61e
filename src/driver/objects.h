// What GPU code an object file or an archive holds, read from its section headers.
#pragma once

#include "toolchain/toolchain.h"

typedef struct {
    GBytes *bytes;
    Platform platform;
    bool relocatable; // its device code still needs a device link
    bool linked;      // it is the result of a device link for AMD
    Strings *archs;   // for NVIDIA also "compute_90" for PTX and "lto_90"; may be empty
} GpuObject;

// The GpuObject of a file, or those of an archive's members. A file that is neither, or is
// damaged, or holds no GPU code, gives none: the linker has the last word on it.
GPtrArray *gpu_objects_in_file(const char *path, bool *is_archive);
GPtrArray *gpu_objects_in_bytes(GBytes *bytes, const char *folder, bool *is_archive);
