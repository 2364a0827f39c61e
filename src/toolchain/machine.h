// The places on this machine that installs and drivers are looked for in.
#pragma once

#include "base/strings.h"

#if defined(__aarch64__)
#define CPU_NAME "aarch64"
#define CUDA_TARGETS "targets/aarch64-linux targets/sbsa-linux"
#elif defined(__powerpc64__)
#define CPU_NAME "powerpc64le"
#define CUDA_TARGETS "targets/ppc64le-linux"
#else
#define CPU_NAME "x86_64"
#define CUDA_TARGETS "targets/x86_64-linux"
#endif
#define MULTIARCH CPU_NAME "-linux-gnu"
#define SYSTEM_LIBRARY_FOLDERS "usr/lib/" MULTIARCH " usr/lib64 usr/lib usr/local/lib"

// "/", or the GPUMAKE_SYSTEM_ROOT setting: what /usr, /opt, /dev, /proc and /sys are read below.
const char *machine_root(void);

// Whether any of the patterns, written with no leading slash, exists below machine_root().
bool machine_has(const char *patterns);

// The text of the first small file that matches, without the space around it; or NULL.
char *read_below(const char *folder, const char *patterns);

// Whether the compiler, the linker and the loader search this folder unasked.
bool machine_searches(const char *folder);

// Returns true to end the walk.
typedef bool PlaceVisitor(const char *folder, const char *reason, void *data);

// Visits the prefixes and the site-packages folders of the active Python, conda and Spack
// environments. Returns true if the visitor ended the walk.
bool machine_visit_environments(PlaceVisitor *visit, void *data);

// Whether a program on PATH is really ccache, gpumake or the like, under a compiler's name.
bool is_launcher_link(const char *path);

// The text of a file that starts with "#!"; NULL for any other.
char *script_text(const char *path);
