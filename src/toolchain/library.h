// Library files.
#pragma once

#include "base/strings.h"

// The file for -lNAME in these folders, whether or not it has an unversioned name; or NULL.
// Of several versioned names, that of `version`'s major number is preferred.
char *library_find(const Strings *folders, const char *name, const char *version);

// The version in the real name of a shared library, or NULL.
char *library_version(const char *path);

// Whether a folder holds NVIDIA's stand-ins for linking, which cannot run.
bool is_stubs_folder(const char *folder);

// Adds the run path for a library, if it needs one and may have one.
void library_add_run_path(const char *path, Strings *flags);
