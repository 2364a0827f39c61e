// The command that compiles one source, with the host compiler, nvcc or clang.
#pragma once

#include "driver/context.h"

// Compiles to source->object if that is set, and otherwise as the command line says.
Strings *compile_command(Context *context, const Argument *source, GError **error);

// The -std that was given for a source's language, or NULL.
const char *standard_given(const Command *command, const Argument *source);

// Adds what lets host code include the toolchain's headers.
void add_host_preamble(const Context *context, Strings *words);

// The starts of a command for clang, with these architectures, and what an argument adds to one.
Strings *clang_command(const Context *context, const Strings *archs);
void clang_add_argument(const Argument *argument, Strings *words);
