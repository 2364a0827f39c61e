// The record of a compile. `gpumake explain` prints it, and the next compile of the same output
// learns from it what changed and what took time.
#pragma once

#include <jansson.h>

#include "base/digest.h"
#include "base/json.h"

// The latest record for an output, or NULL. With `with_steps`, the latest that was not a full hit.
json_t *report_load(const char *output, bool with_steps);
// The latest record of all, or NULL.
json_t *report_load_latest(void);

// Stores the record: {"command", "folder", "output", "outcome", "reason", "started", "seconds"} and
// "steps", each {"label", "source", "how", "why", "started", "seconds"}.
void report_save(json_t *report);

// Adds the compile and its steps to the timeline that GPUMAKE_TRACE names, if it names one.
void timeline_add(const json_t *report);
