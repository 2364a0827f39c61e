// clang preprocesses and compiles in one step. These run the first part alone.
#pragma once

#include "plan/plan.h"

bool can_survey(const Step *step);
// The step's command with `action`, -E or -Eonly, in place of its own. It writes only `output`.
Strings *survey_command(const Step *step, const char *action, const char *output);
