// How installs are laid out on disk: from a folder to the toolchain that it holds.
#pragma once

#include "toolchain/toolchain.h"

// The install at, above or below a folder that a user might call its root; NULL if there is none.
Toolchain *layout_open(Platform platform, const char *folder);

// The install that an nvcc or hipcc belongs to, through links and wrapper scripts.
Toolchain *layout_open_program(Platform platform, const char *program);

// Finds the clang and the bitcode of a ROCm install.
void layout_complete_rocm(Toolchain *toolchain);
