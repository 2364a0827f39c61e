// ninja goes by the time of modification, so it misses a file that is replaced by an older one, as
// by mv, cp -p, tar or a package manager. The time of the last status change shows those.
#pragma once

#include "project/folder.h"

// The list of pairs, an output and an input, for steps that have no dependency file.
#define PLAIN_INPUTS "inputs"

// Removes each output that is older than the arrival of such an input.
void restored_remove_outputs(const BuildFolder *folder);
