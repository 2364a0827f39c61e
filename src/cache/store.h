// The local store. One key has several entries, for the states that its facts have been in.
// Every failure here is silent: it only makes a miss.
#pragma once

#include "cache/entry.h"
#include "cache/facts.h"

// Uses an entry, normally through entry_extract(); false if that failed.
typedef bool EntryUser(Entry *entry, void *data);

// Gives `use` each entry whose facts hold until one serves. If none does and the key had entries,
// `why` (which may be NULL) receives what changed since the latest.
bool store_find(const Digest *key, const FactContext *context, EntryUser *use, void *data,
                char **why);
void store_save(const Digest *key, const EntryHead *head, const EntryFile *files, guint count);

// A note is the one latest value for a key, with no facts.
GBytes *store_read_note(const Digest *key);
void store_write_note(const Digest *key, const void *data, size_t size);

// The path for a large file that a tool must read as it is. It is pruned like an entry, by the
// time of last reading that the file system keeps, once store_count_file() has been called.
char *store_file_path(const Digest *key);
void store_count_file(const char *path);
