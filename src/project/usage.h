// What a target gets from the targets and packages that it links.
#pragma once

#include "project/project.h"

typedef enum { FOR_COMPILING, FOR_LINKING } Purpose;

typedef struct {
    GPtrArray *targets; // the target itself first, and each before those that it depends on
    Strings *include;   // the project's own folders
    Strings *flags;     // definitions and packages' flags, or packages' libraries
} Reach;

// For a user from outside, the target is like any that it depends on: its private part counts only
// where a static library is linked.
Reach target_reach(Project *project, const Target *target, Purpose purpose, bool from_outside);
