// Patterns for paths: *, ? and [a-z] within a name, and ** for any number of folders.
#pragma once

#include "base/strings.h"

bool glob_match(const char *pattern, const char *path);
bool glob_match_any(const Strings *patterns, const char *path);

// Adds the files under `root` that match, sorted and spelt as the pattern is. Wildcards pass over
// names that start with a dot and folders that hold CACHEDIR.TAG, and ** follows no link.
// `folders` gets each folder in which a new or removed entry could change the result.
void glob_expand(const char *root, const char *pattern, Strings *files, Strings *folders);
