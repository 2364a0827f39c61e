// Settings: an environment variable, else the same key in the user's settings file.
#pragma once

#include <glib.h>
#include <stdbool.h>

// The value for a variable such as "GPUMAKE_JOBS", or NULL if it is unset or empty.
const char *setting(const char *variable);

// True unless the value is missing, "0", "false", "no" or "off".
bool setting_is_on(const char *variable);

// A count, or a size such as "500M" or "5G" (powers of 1024). A malformed value is reported and
// gives `fallback`, so that it never fails a build.
guint64 setting_number(const char *variable, guint64 fallback);

bool parse_size(const char *text, guint64 *size);
