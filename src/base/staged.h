// A file that is written out of sight and appears whole, or not at all.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    int fd;
    char *path;
    char *temporary; // its name meanwhile, on file systems that have no nameless files
    bool direct;     // the path is a device such as /dev/null, and is written as it is
} Staged;

// NULL with errno set if the file cannot be made. The umask applies to `mode`.
Staged *staged_new(const char *path, int mode);
bool staged_commit(Staged *staged);
// Discards the file unless it was committed.
void staged_free(Staged *staged);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Staged, staged_free)

// Appends a whole file to an open one.
bool fd_append_file(int fd, const char *path);
