// What one run of `gpumake cc` builds with: the vendor, the toolchain and the architectures.
#pragma once

#include "driver/command.h"
#include "driver/jobs.h"
#include "toolchain/host.h"

typedef struct {
    Command *command;
    Toolchain *toolchain; // NULL if there is none and only host code is built
    HostCompiler *host;
    Strings *archs;      // empty if none was asked for, or nvcc's own options name them
    Toolchain *hip;      // HIP's headers, for .hip sources on NVIDIA; else NULL
    Workspace workspace; // for what is made on the way
} Context;

// `linked` is the vendor whose code is in the objects to link, or PLATFORM_ANY.
bool context_prepare(Context *context, Platform linked, GError **error);
void context_clear(Context *context);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Context, context_clear)

static inline Platform context_platform(const Context *context) {
    return context->toolchain ? context->toolchain->platform : PLATFORM_ANY;
}
