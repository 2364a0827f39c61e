#pragma once

#include <glib.h>

// Removes a folder's least recently used files until it holds at most `limit` bytes. Returns
// what it then holds.
guint64 prune_folder(const char *folder, guint64 limit);
// The same for the local store.
guint64 prune_store(guint64 limit);
