// Files with equal contents. For `#pragma once`, clang takes two as one if they have one inode, and
// GCC if they have one date. The facts say only which go together, so they hold on other machines.
#pragma once

#include "cache/facts.h"
#include "preload/channel.h"

typedef GHashTable Copies;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Copies, g_hash_table_unref)

Copies *copies_new(void);
// Notes that a file was read. The path must outlive `copies`.
void copies_add(Copies *copies, const char *path, const Digest *contents, const Stamp *stamp);

// `kind` is FACT_COPIES or FACT_COPY_DATES.

// Adds a fact for each set of paths that had the same contents.
void copies_note(Copies *copies, FactKind kind, Facts *facts);
// The value of such a fact.
Digest copies_now(FactKind kind, const char *paths);
