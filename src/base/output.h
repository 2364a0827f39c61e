// Writing a file that a user named or that a build makes.
#pragma once

#include <glib.h>
#include <stdbool.h>

// As file_update(), but a new file gets `mode` and is not synced to disk, an old one keeps its
// mode, and a device or a pipe is written to instead of being replaced.
bool output_write(const char *path, const void *data, size_t length, int mode, GError **error);

// Makes a symbolic link and its folder, in place of any file there. The same link is left alone.
bool output_link(const char *path, const char *target, GError **error);
