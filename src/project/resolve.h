// From a manifest to a Project: its toolchain, packages, targets and configured files.
#pragma once

#include "project/project.h"

bool project_resolve(Project *project, GError **error);

// packages.c

// Checks `requires`, and looks for what is under `optional`.
bool packages_resolve(Project *project, GError **error);
// cudnn for "cudnn>=9".
const char *optional_name(Project *project, const Node *text);
// A component, a pkg-config name or a linker option. It is `found` or not, never NULL.
const Package *package_find(Project *project, const char *name);
// Says why a package that a target links is missing.
bool package_fail(Project *project, const Node *name, GError **error);
// Sets `holds` for cuda, hip, stub or a name under `optional`; any other name is an error.
bool condition_check(Project *project, const Node *name, bool *holds, GError **error);

// targets.c

bool targets_resolve(Project *project, GError **error);

bool is_gpu_file(const char *path);
bool is_host_file(const char *path);
// Adds the words of a key such as `flags`.
bool words_of_key(Project *project, const Node *map, const char *key, Strings *words,
                  GError **error);

// configure.c

void configure_set_variables(Project *project);
// Plans the result of a template below GENERATED_INCLUDE, and returns its path there.
const char *configure_file(Project *project, const Node *template, const Node *output,
                           GError **error);
// The same for NAME/export.h.
const char *configure_export_header(Project *project, const char *name);

// mirror.c

// A generated text in HIP.
char *mirror_text(const Toolchain *toolchain, const char *path, const char *text);
// The path that commands use for a source or a folder: on AMD, that of its translation.
const char *mirror_path(Project *project, const char *path);
// The files to translate, of which the first `compiled` are targets' sources. Plans a link for each
// other file that they might include.
Strings *mirror_plan(Project *project, guint *compiled);
