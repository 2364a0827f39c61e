// Runs a step on one of the workers in DISTCC_HOSTS.
#pragma once

#include "cache/entry.h"
#include "cache/facts.h"
#include "exec/job.h"
#include "plan/plan.h"

// Whether there are workers, and they take this step.
bool distcc_takes(const Step *step, const FactContext *context);

// Starts distcc as the process of a job that is ready for the step's own tool.
bool distcc_start(Job *job, const Step *step, const FactContext *context, GError **error);

// The answer to an ended job, with the facts that the step has on this machine. Without one, the
// step must run here.
Entry *distcc_answer(const Job *job, const Step *step, const FactContext *context, GBytes **facts,
                     GError **error);
