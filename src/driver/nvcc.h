// gcc's options in nvcc's spelling.
#pragma once

#include "driver/context.h"

// The start of any nvcc command: the compiler, its host compiler and these architectures.
Strings *nvcc_command(const Context *context, const Strings *archs);

// `ending` has the source, the output and the names for dependencies, in gcc's spelling.
Strings *nvcc_compile_command(const Context *context, const Argument *source, const char *standard,
                              const Strings *ending, GError **error);

// nvcc puts file names between double quotes for a shell, and has no way to escape these.
#define NVCC_UNSAFE "$`\"\\"
