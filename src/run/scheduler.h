// Runs a plan's steps side by side, to the result that running them in order would give.
#pragma once

#include "exec/signals.h"
#include "exec/slots.h"
#include "run/task.h"

Run *run_new(const Plan *plan, const FactContext *context, GError **error);
void run_free(Run *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)

// Runs until all steps are done, or all before the first that fails. `*reached` is then the number
// of steps that the compiler would have run. False if the run was interrupted or cannot be trusted.
bool run_steps(Run *run, Slots *slots, Signals *signals, guint *reached, GError **error);
