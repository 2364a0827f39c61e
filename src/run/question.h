// Asks a compiler for its steps, and caches the answer like any step's result.
#pragma once

#include "plan/plan.h"

Ask ask_compiler;
