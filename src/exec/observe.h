// Turns the records that a job left into the facts that its result depends on.
#pragma once

#include "cache/facts.h"
#include "exec/job.h"
#include "plan/plan.h"

// The dynamic linker and libc read these without a call that can be watched.
extern const char *const unwatched_variables[];

typedef struct {
    GBytes *out, *err;
    GBytes *facts;     // NULL if the result may not be stored
    char *doubt;       // then, why not
    char *stray;       // a file that it wrote besides its outputs
    bool unseen;       // some of its work was done out of the preloaded library's sight
    bool cut_short;    // it could not write all of its files or messages
    bool outdated;     // a file that it read has changed since
    bool saw_stand_in; // it used a stand-in as a path
} Observation;

// `known` (which may be NULL) has facts of the caller's, and is taken over.
Observation observe_job(const Job *job, const Step *step, const FactContext *context, Facts *known);

void observation_clear(Observation *observation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Observation, observation_clear)
