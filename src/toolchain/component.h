// The libraries of a toolchain, their versions, and the flags that use them. All is read from
// files; nothing is compiled.
#pragma once

#include "toolchain/catalog.h"

typedef struct {
    const CatalogEntry *entry; // entry->name is its name
    bool found;
    char *version;  // NULL if unknown
    gint64 code;    // -1 if unknown
    char *revision; // the git tag or commit of a checkout with no version macro, or NULL
    char *source;   // why this copy was chosen; if not found, what was found instead, or NULL
    Strings *include_dirs;
    Strings *libraries; // whole paths
    Strings *searched;  // the folders looked in
} Component;

// Looks for a component once; the toolchain owns the result. NULL if the name is not in the
// catalog. The other vendor's components are never found.
const Component *component_find(Toolchain *toolchain, const char *name);

// The name to use on a platform: "cufft" is "hipfft" on AMD. NULL if it has no such component.
const char *component_name_for(const char *name, Platform platform);

// Add what a GCC-style compiler needs to use a component that was found, and those that it needs,
// one argument an item. What the list has already is not repeated. The link flags include run
// paths, but never one to a stub.
void component_add_cflags(Toolchain *toolchain, const Component *component, Strings *flags);
void component_add_libs(Toolchain *toolchain, const Component *component, Strings *flags);

// The version of a component within the toolchain's own folders, even if half of it is missing.
char *component_version_in(const Toolchain *toolchain, const char *name);
