// The steps that build a resolved project.
#pragma once

#include "project/ninja.h"
#include "project/project.h"

// The ninja target for all that `install` copies.
#define INSTALL_GOAL OWN_FOLDER "/installable"

// A target's name after this is the ninja target for it.
#define TARGET_GOAL "target/"

bool steps_write(Project *project, Ninja *ninja, GError **error);

// exports.c: plans the CMake package and the pkg-config files.
void exports_plan(Project *project);
