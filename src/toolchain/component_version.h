// Reading a component's version once its header is found.
#pragma once

#include "toolchain/component.h"

// Sets the version, the code and the revision. `header` and `include_dir` may be NULL.
void component_read_version(Component *component, const char *header, const char *include_dir,
                            const Strings *library_dirs, const char *root);
