// Plans for nvcc.
#pragma once

#include "plan/plan.h"

Planner nvcc_plan;
