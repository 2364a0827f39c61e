// File operations that GLib lacks.
#pragma once

#include <glib.h>
#include <stdbool.h>

// A whole file without its UTF-8 byte order mark. Files over `limit` bytes are refused unread.
char *file_read_text(const char *path, size_t limit, size_t *length, GError **error);

// Writes all the bytes, or returns false with errno set.
bool fd_write_all(int fd, const void *data, size_t length);

// Replaces a file atomically, making its folder first. One with these bytes already keeps its date.
bool file_update(const char *path, const void *data, size_t length, GError **error);

// Removes a file or a whole folder, following no link. A missing path counts as removed.
bool file_remove_tree(const char *path);

// The names in a folder, sorted; empty if it cannot be read.
GPtrArray *folder_names(const char *path);

// The running gpumake program, with links resolved.
const char *own_program_path(void);
