// The launcher: a compiler's result, sooner.
#pragma once

#include <stdbool.h>

// Whether a program of this name, or path, is a compiler that gpumake can speed up.
bool launch_knows(const char *program);

// Runs a compiler's command, from the cache and side by side where it is understood and plainly
// where it is not. Returns the compiler's status. It may be called several times in one process.
int launch(const char *const *argv);
