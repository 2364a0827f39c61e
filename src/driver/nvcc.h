// gcc's options in nvcc's spelling.
#pragma once

#include "driver/context.h"

// The start of any nvcc command: the compiler, its host compiler and these architectures.
Strings *nvcc_command(const Context *context, const Strings *archs);

// `ending` has the source, the output and the names for dependencies, in gcc's spelling.
Strings *nvcc_compile_command(const Context *context, const Argument *source, const char *standard,
                              const Strings *ending, GError **error);

// Fails for a file name that the shell behind nvcc would change.
bool nvcc_check_name(const char *name, GError **error);
