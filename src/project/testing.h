// Running a project's test targets.
#pragma once

#include "project/project.h"

// Adds the target to project->tests.
bool testing_plan(Project *project, const Target *target, GError **error);

// The names in the folder's list "tests".
Strings *testing_names(const BuildFolder *folder);

// Runs those tests one at a time in the project's root, and prints a summary. Returns whether none
// failed.
bool testing_run(const BuildFolder *folder, const Strings *names);
