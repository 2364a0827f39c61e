// Puts into a HIP object what its compile was spared: its id, its source's name and its fat binary.
#pragma once

#include "plan/plan.h"

// Objects are compiled with this id, so that their steps' keys are free of the real one, which
// changes with every option. The hash of this one has 16 decimal digits, and so ends no other name.
#define STAND_IN_ID "gpumake-1117"
// Input: such an object, whose source may have been called CLANG_STAND_IN. Output: the object as if
// compiled from the step's source, with the id that is its second word.
Builtin hip_set_id;

// Writes a stand-in for the fat binary.
Builtin hip_outline;
// Inputs: an object that was compiled with the stand-in, and the fat binary. Output: the object as
// if it had been compiled with that.
Builtin hip_embed;
