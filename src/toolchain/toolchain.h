// One coherent CUDA or ROCm install. The order of the search is in docs/toolchains.md.
//
//     g_autoptr(Toolchain) toolchain = toolchain_resolve(PLATFORM_ANY, NULL, error);
//
// See also component.h (libraries, requirements, flags), arch.h (architectures and `native`),
// gpu.h (the cards in this machine) and host.h (the host compiler).
#pragma once

#include "base/strings.h"

typedef enum { PLATFORM_ANY, PLATFORM_CUDA, PLATFORM_HIP } Platform;

// "cuda" or "hip"; NULL for PLATFORM_ANY.
const char *platform_name(Platform platform);
// Takes those names, and "nvidia", "amd" and "rocm". NULL is PLATFORM_ANY.
bool platform_parse(const char *name, Platform *platform, GError **error);

// How the install was made, which decides the commands that mend it.
typedef enum {
    PACKAGER_VENDOR,
    PACKAGER_SYSTEM,
    PACKAGER_CONDA,
    PACKAGER_PIP,
    PACKAGER_SPACK
} Packager;

typedef struct {
    Platform platform;
    Packager packager;
    const char *layout; // for people, such as "conda"
    char *root;         // with links resolved, like every path here
    char *reason;       // why this install was chosen
    char *version;      // CUDA's, such as "13.0", or HIP's; NULL if unknown
    char *compiler;     // nvcc or clang++; NULL if the install has none
    char *bitcode;      // the folder of the device libraries, or NULL
    Strings *include_dirs;
    Strings *library_dirs; // never a folder of stubs
    Strings *warnings;     // for the command to print; looking for components may add more

    // ROCm only. Each may be NULL.
    char *hip_root;   // differs from `root` before ROCm 5.2
    char *llvm_root;  // the prefix of `compiler`
    char *hipcc;      // not needed to compile
    char *hipcc_path; // the folder in which hipcc finds that compiler

    GHashTable *components; // those already looked for
} Toolchain;

// The install to use. PLATFORM_ANY follows the GPUMAKE_PLATFORM setting, else the GPU that is
// present. A NULL `root` follows GPUMAKE_ROOT, else the search. Returns NULL with an error if there
// is none; toolchain_is_absent() tells that from a wrong root or setting. It normally starts no
// process.
Toolchain *toolchain_resolve(Platform platform, const char *root, GError **error);
bool toolchain_is_absent(const GError *error);

// Every install that the search reaches, in its order.
GPtrArray *toolchain_list(Platform platform);

void toolchain_free(Toolchain *toolchain);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Toolchain, toolchain_free)

// Fails, saying how to get one, if the install has no compiler.
bool toolchain_require_compiler(const Toolchain *toolchain, GError **error);

// The compiler's own version, such as "13.0.88", or NULL. This may run the compiler.
char *toolchain_compiler_version(const Toolchain *toolchain);

// What clang needs to compile HIP with this install and no environment.
void toolchain_add_clang_flags(const Toolchain *toolchain, Strings *flags);

// The -D that HIP's headers need from any compiler but clang in HIP mode.
const char *toolchain_hip_macro(const Toolchain *toolchain);

// Prints and forgets the warnings.
void toolchain_print_warnings(Toolchain *toolchain);
