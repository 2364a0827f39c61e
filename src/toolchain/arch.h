// GPU architectures: "sm_90", "compute_90" (PTX alone), "gfx90a", "gfx90a:xnack+" and "native".
#pragma once

#include "toolchain/toolchain.h"

// The architectures of a list separated by commas, semicolons or spaces, each once, with `native`
// replaced by those of this machine's GPUs. "90" and "9.0" become "sm_90". If *platform is
// PLATFORM_ANY it is set to their vendor; otherwise they must be that vendor's.
Strings *archs_parse(const char *list, Platform *platform, GError **error);

// What to build for when nothing is asked for: the GPUMAKE_ARCH setting, else the GPUs that are
// present, else an empty list. `platform` is as above.
Strings *archs_default(Platform *platform, GError **error);

// Fails, naming the version that is needed, if the toolchain cannot build for the architecture.
// `needed` may be NULL, or receives a version of CUDA that can.
bool arch_check(const Toolchain *toolchain, const char *arch, const char **needed, GError **error);

// "90a" for "sm_90a" or "compute_90a".
const char *arch_number(const char *arch);
