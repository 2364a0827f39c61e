// What a compile leaves: files at their destinations or ready for linking, and messages.
#pragma once

#include "cache/entry.h"
#include "run/task.h"

// The plan's whole result is stored under this, whatever its outputs are called.
// `places` is NULL for the local store.
Digest results_key(const Plan *plan, const Places *places);

// Files for linking go to `link_folder`, which may be NULL if the plan has no commands.

// Delivers a stored result, without its messages. `why` may receive what changed if there is none,
// or where it came from.
bool results_reuse(const Plan *plan, const Digest *key, const FactContext *context,
                   const char *link_folder, EntryHead *messages, char **why);

// The messages of the first `count` steps, in order and with the compiler's own file names.
EntryHead results_messages(const Run *run, guint count);
// Delivers what the first `count` steps made.
bool results_deliver(const Run *run, guint count, const char *link_folder, GError **error);
// Stores the result of a run whose steps all succeeded, if each of them allows it.
void results_save(const Run *run, const Digest *key, const EntryHead *messages);
