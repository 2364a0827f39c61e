// Running a program on the caller's own streams, as if the caller had run it.
#pragma once

#include "exec/signals.h"

// Returns its status as a shell would, or 127 after saying why it could not start. A signal that
// asks this process to end goes to the program too.
int foreground_run(const char *const *argv, char **env, Signals *signals);
