#pragma once

#include <glib.h>

// Removes the store's least recently used files until it holds at most `limit` bytes. Returns
// what it then holds.
guint64 prune_store(guint64 limit);
