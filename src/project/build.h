// Keeping a build folder's ninja file current, and running ninja on it.
#pragma once

#include "project/folder.h"

// Writes the folder's files again if anything that they come from has changed. `install` lets the
// environment be, since sudo changes it.
bool build_refresh(BuildFolder *folder, bool environment_counts, GError **error);

// Adds the ninja goals for some targets, and fails on a name that is none.
bool build_add_goals(const BuildFolder *folder, const char *const *targets, Strings *words,
                     GError **error);

// Runs ninja with these words, its output on standard error. With `last`, ninja takes this
// process's place. Returns false with no error if ninja has already said what failed.
bool build_run_ninja(const BuildFolder *folder, Strings *words, bool last, GError **error);
