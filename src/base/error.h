// Lower layers return a GError; the command decides whether it is fatal.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Sets *error and returns false, for `return fail(error, ...)`.
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

// The same, with ": " and the system's reason from errno added.
bool fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Prints "gpumake: MESSAGE" on standard error, byte for byte in any locale.
void complain(const char *format, ...) G_GNUC_PRINTF(1, 2);
