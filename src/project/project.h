// A manifest resolved for one build folder. The project owns all that its functions return.
//
// Paths of sources are relative to the project's root. Paths in commands are relative to the build
// folder, so that no object holds the place where it was built.
#pragma once

#include "project/folder.h"
#include "project/manifest.h"
#include "toolchain/component.h"

#define GENERATED_INCLUDE OWN_FOLDER "/include"

// A library from outside the project.
typedef struct {
    bool found;
    Strings *cflags;
    Strings *libs;
} Package;

// What compiling and linking against something takes.
typedef struct {
    Strings *include; // the project's own folders
    Strings *cflags;
    GPtrArray *packages;
    GPtrArray *targets;
} Usage;

typedef struct {
    const char *name;
    const Node *node; // its name in the manifest
    const Node *keys;
    TargetType type;
    bool enabled;
    Strings *sources;
    Strings *headers; // pairs: the source, and its path below the installed include folder
    Strings *generated_headers; // below GENERATED_INCLUDE, to be installed
    Strings *flags;
    Strings *link_flags;
    Usage public, private;
    const char *file; // what it is built as; NULL for a library of headers alone
    Strings *objects;
    enum { UNSEEN, ON_PATH, DONE } mark; // in the search for cycles
} Target;

typedef struct {
    const char *program;
    const char *include;
    const char *suffix; // of extension modules
    const char *site;   // lib/python3.11/site-packages
    const char *cython; // a file that changes with Cython's version
    bool has_cython;    // as a module, not only as a program
} Python;

// What is written into the build folder once the whole manifest has been found right.
typedef struct {
    const char *path;
    const char *text; // or, for a symbolic link, its target
    bool is_link;
} GeneratedFile;

typedef struct {
    const BuildFolder *folder;
    const char *up; // the root as seen from the build folder
    const Node *manifest;
    const char *name;
    const char *version;  // NULL if it has none
    Toolchain *toolchain; // NULL in stub mode
    Strings *archs;
    const char *host_compiler;
    Python python;

    GPtrArray *targets;    // in the manifest's order, with those that are switched off
    GHashTable *by_name;   // of Target
    GHashTable *packages;  // of Package, by the manifest's name
    GHashTable *optional;  // the same, for the names under `optional`
    GHashTable *variables; // for configured files
    GHashTable *generated; // of GeneratedFile, by path
    int mirror_depth;      // how far above the root the sources reach

    Strings *watched;      // absolute paths whose change calls for a new ninja file
    Strings *products;     // see build_folder_set_products()
    Strings *installs;     // see install.h
    Strings *tests;        // see testing.h
    Strings *plain_inputs; // see restored.h

    GStringChunk *texts;
    GArray *owned;
} Project;

Project *project_new(const BuildFolder *folder);
void project_free(Project *project);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Project, project_free)

void *project_own(Project *project, void *data, GDestroyNotify destroy);
const char *project_text(Project *project, const char *format, ...) G_GNUC_PRINTF(2, 3);
Strings *project_strings(Project *project);
GPtrArray *project_list(Project *project);
GPtrArray *project_texts(Project *project, const Node *map, const char *key);

const char *project_absolute(Project *project, const char *path);
// The plainest spelling of a path from the manifest, relative to the root.
const char *project_relative(Project *project, const char *path);
// The same file as seen from the build folder.
const char *project_from_build(Project *project, const char *path);

// The sorted files that match, whose folders are then watched.
Strings *project_glob(Project *project, const char *pattern);

// Plans a file, or a link. Returns false if another one is planned for that path.
bool project_generate(Project *project, const char *path, const char *text, bool is_link);

// WAVE_2D for wave-2d.
const char *project_macro_name(Project *project, const char *name);

static inline bool project_is_for(const Project *project, Platform platform) {
    return project->toolchain && project->toolchain->platform == platform;
}

static inline const char *project_vendor(const Project *project) {
    return project->toolchain ? platform_name(project->toolchain->platform) : "stub";
}

static inline bool target_is_library(const Target *target) {
    return target->type == TARGET_SHARED || target->type == TARGET_STATIC;
}

// `path` as seen from `folder`. Both are absolute and plain.
char *relative_path(const char *path, const char *folder);
