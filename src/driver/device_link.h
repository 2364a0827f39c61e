// Finding the GPU code among the inputs of a link, and linking what is relocatable into one object.
#pragma once

#include "driver/context.h"

typedef struct {
    char *path;
    bool is_archive;
    GPtrArray *objects; // of GpuObject
} GpuInput;

// The GpuInput for each file that the link will read and that holds GPU code, each once. It follows
// -l and the linker's own words, and takes a source as the object that it was compiled to.
GPtrArray *gpu_inputs_find(const Command *command);

// Their vendor, or PLATFORM_ANY if there are none. Fails if they are of both.
bool gpu_inputs_platform(const GPtrArray *inputs, Platform *platform, GError **error);

bool device_link_is_needed(const Context *context, const GPtrArray *inputs);

// Makes the object `output`, and returns the status.
int device_link(Context *context, const GPtrArray *inputs, const char *output, GError **error);

// The file that the linker takes for -lNAME from these folders, or NULL.
char *linker_library(const Strings *folders, const char *name, bool only_static);

// The folders given with -L.
Strings *library_folders(const Command *command);
