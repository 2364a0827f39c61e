// Copies entries between the local store and the shared cache.
#pragma once

#include "cache/entry.h"
#include "cache/facts.h"
#include "plan/plan.h"

// One result, as this machine knows it and as all do.
typedef struct {
    Digest local_key, key;
    const FactContext *local, *context;
    guint file_count;
    // By file: the step that wrote it, if it is text whose paths follow the places. May be NULL.
    const Step *const *listers;
} Shared;

// Puts the entry that fits this machine into the local store. If there are only others, `why`
// receives how this machine differs from the latest.
bool shared_fetch(const Shared *shared, char **why);

// The entry will serve only machines that have the `fixed` places where this one has them.
void shared_publish(const Shared *shared, const EntryHead *head, const EntryFile *files,
                    PlaceSet fixed);
