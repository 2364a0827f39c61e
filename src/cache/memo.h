// A fixed-size table of small things worth remembering, such as the digests of unchanged files.
// Any item may be forgotten at any time; a damaged one reads as missing.
#pragma once

#include "base/digest.h"
#include "preload/channel.h"

bool memo_get(const Digest *key, Digest *value);
void memo_put(const Digest *key, const Digest *value);

// The same for a number, which is 0 when missing.
guint64 memo_number(const Digest *key);
void memo_put_number(const Digest *key, guint64 number);

// The digest of a regular file, read only if its stamp is new. `stamp` may be NULL.
bool memo_file_digest(const char *path, Digest *digest, Stamp *stamp);

// Whether this folder has a stamp that changes with its names.
bool folder_stamp(const char *path, Stamp *stamp);

// The digest of the names in a folder, listed only if its stamp is new.
Digest memo_folder_digest(const char *path);

// The time by the clock that dates files, in nanoseconds.
gint64 file_clock(void);
