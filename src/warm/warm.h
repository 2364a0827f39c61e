// Ways to spare a step the headers that it, or a step for another source, has been through before.
#pragma once

#include "exec/observe.h"

typedef struct Warm Warm;

// Starts a job whose inputs are in place, in the fastest way that is known to be safe. `attempt`
// is 0 at first. `*warm` is NULL for an ordinary run.
bool warm_start(Job *job, const Step *step, const FactContext *context, Workspace *workspace,
                guint attempt, Warm **warm, GError **error);

// Observes the ended job and completes its outputs. False if the step must be run again, with the
// new value of `attempt`.
bool warm_finish(Warm *warm, Observation *observation, guint *attempt);

// What was spared, in words; NULL if nothing was.
const char *warm_gain(const Warm *warm);

// Gets ready for the source's next edit. Memory goes to the first of these Warms first.
void warm_expect_edit(const GPtrArray *warms);

void warm_free(Warm *warm);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Warm, warm_free)

// The body of the background process that makes a precompiled header.
int pch_build_main(int argc, char **argv);
#define PCH_BUILD_COMMAND "--precompile-header"
