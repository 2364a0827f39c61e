// The commands that install what a toolchain lacks, with the package manager that made it.
#pragma once

#include "toolchain/toolchain.h"

typedef enum {
    NEED_COMPILER,
    NEED_RUNTIME,
    NEED_BITCODE,
    NEED_TOOLKIT,       // of the given version
    NEED_HOST_COMPILER, // g++ of the given major version
    NEED_CXX_HEADERS,   // libstdc++'s, of the given major version
    NEED_DRIVER,        // of the given major version
    NEED_NUMA,
    NEED_MATCHING_LIBRARY, // for the library at the given path, quoted for a shell
    NEED_PROGRAM,          // of the given name
} Need;

// A NULL `detail` is the toolchain's own version.
char *remedy(const Toolchain *toolchain, Need need, const char *detail);
