// Runs a step on one of the workers in DISTCC_HOSTS.
#pragma once

#include "cache/entry.h"
#include "exec/observe.h"

// A step that reads the source is first surveyed: run here as far as preprocessing, for the facts
// that say which files its worker needs.
typedef enum { ROUTE_HERE, ROUTE_SURVEY, ROUTE_WORKER } Route;

typedef struct {
    Route route; // of the step's next or present job
    const Step *step;
    const FactContext *context;
    GBytes *lent; // facts
    gint64 sent;  // when, in microseconds
} Errand;

Errand errand_new(const Step *step, const FactContext *context);
// The step then runs here, as it must if any of the following fails.
void errand_clear(Errand *errand);

// Starts the survey, or distcc, as the process of a job that is ready for the step's own tool.
bool distcc_start(Errand *errand, Job *job, GError **error);
// Reads an ended survey, and moves on to ROUTE_WORKER.
bool distcc_survey(Errand *errand, const Job *job, GError **error);
// The answer to an ended job, with the facts that the step has on this machine.
Entry *distcc_answer(const Errand *errand, const Job *job, GBytes **facts, GError **error);
