// Plans for HIP compiles, by hipcc or by clang itself.
#pragma once

#include "plan/plan.h"

Planner hipcc_plan, clang_plan;
