// Looking for files by pattern and along search paths.
#pragma once

#include "base/strings.h"

// The path with every link resolved, or NULL if it does not exist.
char *path_real(const char *path);

// What follows the path's last slash, or all of it.
const char *path_name(const char *path);

// Whether `path` is `folder` or lies below it, by their spelling alone.
bool path_is_within(const char *path, const char *folder);

// What exists below `root`, taken literally, of some glob patterns separated by spaces. The
// matches of one pattern come highest version first.
Strings *paths_matching(const char *root, const char *patterns);

// The first of paths_matching(), or NULL.
char *path_matching(const char *root, const char *patterns);

// The first match below any of `roots`, or NULL. `root` may be NULL, or receives the one it is in.
char *path_below_any(const Strings *roots, const char *patterns, const char **root);

// The entries of a variable such as PATH, without the empty ones.
Strings *search_path(const char *variable);

// The first program of this name along a value of PATH, as a shell would find it, but never the
// file `except` (which may be NULL). A name with a slash is not searched for.
char *program_on_path(const char *name, const char *path, const char *except);

// Whether two paths lead to one file.
bool path_is_same_file(const char *a, const char *b);

// Whether the file is machine code rather than a script.
bool program_is_native(const char *path);
