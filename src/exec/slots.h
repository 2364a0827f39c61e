// The budget of running steps that all of a user's gpumake processes on a machine share.
#pragma once

#include "exec/signals.h"

typedef struct Slots Slots;

// With `use_jobserver`, each slot after the first also takes a token from make. Call this before
// opening any file, while make's descriptors can still be told from one's own.
Slots *slots_new(bool use_jobserver);
void slots_free(Slots *slots);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Slots, slots_free)

guint slots_held(const Slots *slots);
// Takes one more if one is free.
bool slots_take(Slots *slots);
// Waits until it holds one. False if the process is asked to end meanwhile.
bool slots_wait(Slots *slots, Signals *signals);
// Gives back all but `count`.
void slots_keep(Slots *slots, guint count);
// Stops waiting for another.
void slots_rest(Slots *slots);

// Sleeps until it is worth trying again for a slot, or a signal comes, or one of `count` other
// descriptors can be read; for a second at most.
void slots_sleep(const Slots *slots, const Signals *signals, const int *others, guint count);
