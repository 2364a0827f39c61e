// The C++ compiler for host code, which nvcc accepts only up to some version.
#pragma once

#include "toolchain/toolchain.h"

typedef struct {
    char *path;
    bool is_clang;
    int major;          // 0 if it is neither gcc nor clang
    const char *source; // the variable that named it, or NULL if it was found
} HostCompiler;

// `named`, else the one that the user's variables name, else the first installed one that the
// toolchain accepts. `toolchain` and `named` may be NULL. A compiler that the user named is
// returned even if it is too new. The error names the package to install.
HostCompiler *host_compiler_choose(const Toolchain *toolchain, const char *named, GError **error);
void host_compiler_free(HostCompiler *compiler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostCompiler, host_compiler_free)

// The variable that names a host compiler, or NULL.
const char *host_compiler_variable(const Toolchain *toolchain);

// The newest major version of gcc or clang that the toolchain accepts; 0 if there is no limit.
int host_compiler_limit(const Toolchain *toolchain, bool is_clang);
bool host_compiler_suits(const Toolchain *toolchain, const HostCompiler *compiler);
