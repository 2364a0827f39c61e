// Splitting a listed command into the words that a shell would give its program.
#pragma once

#include "base/strings.h"

// Reads quotes, backslashes, and variables of `env` inside double quotes. Refuses whatever else a
// shell would act on, such as a pattern or a redirection.
Strings *shell_split(const char *line, char **env, GError **error);
