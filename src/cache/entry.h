// A cache entry: the facts behind a result, its messages and its files, in one zstd frame.
#pragma once

#include "base/digest.h"

typedef struct {
    GBytes *facts; // in their stored form
    GBytes *out, *err;
} EntryHead;

void entry_head_clear(EntryHead *head);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EntryHead, entry_head_clear)

typedef struct {
    const char *path;
    Digest digest;
} EntryFile;

// Members of `head` may be NULL for empty.
bool entry_write(int fd, const Digest *key, const EntryHead *head, const EntryFile *files,
                 guint count);

typedef struct Entry Entry;

// Takes over `fd` and reads the head. NULL if this is no entry for the key from this version.
// Nothing that was read may be relied on until entry_extract() has succeeded.
Entry *entry_open(int fd, const Digest *key);
const EntryHead *entry_head(const Entry *entry);
// Appends the files to `fds`, and verifies the checksum. `digests` may be NULL.
bool entry_extract(Entry *entry, const int *fds, Digest *digests, guint count);
void entry_free(Entry *entry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Entry, entry_free)
