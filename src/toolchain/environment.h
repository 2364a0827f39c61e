// The settings that point other tools at a toolchain.
#pragma once

#include "toolchain/toolchain.h"

// The formats are "sh", "fish", "cmake" (an initial cache) and "spack" (packages.yaml).
bool environment_has_format(const char *format);
char *environment_text(Toolchain *toolchain, Strings *archs, const char *format);
