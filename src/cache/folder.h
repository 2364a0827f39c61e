// Where the cache lives, and how large it may grow.
#pragma once

#include <glib.h>
#include <stdbool.h>

// The folder that the user chose, or the default.
const char *cache_root(void);

// The path of `name` in the cache, which is made on first use. NULL if the cache cannot be used,
// as when it belongs to another user; cache_problem() then says why.
char *cache_path(const char *name);
const char *cache_problem(void);

guint64 cache_size_limit(void);

// Makes a folder that only this user can enter, or checks that it is one.
bool private_folder(const char *path, GError **error);
