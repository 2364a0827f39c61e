// `gpumake cc`: one GCC-style compiler for both vendors.
#pragma once

#include <glib.h>

// Returns the status of the compiler that failed, or 0; or 1 with an error of the driver's own.
int driver_run(const char *const *words, GError **error);
