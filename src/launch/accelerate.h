// Carries out a plan: from the cache if it can, else step by step.
#pragma once

#include <jansson.h>

#include "exec/job.h"
#include "exec/signals.h"
#include "exec/slots.h"
#include "plan/plan.h"

typedef struct {
    Signals *signals;
    Slots *slots;
    json_t *report; // is filled in
} Launch;

// False, with nothing printed, if the command must be left to the plain compiler.
bool accelerate(Launch *launch, const Plan *plan, int *status, GError **error);
