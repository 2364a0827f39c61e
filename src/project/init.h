// Starting a project.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Writes a manifest for the sources in the folder or, if it has none, a small working project.
// Prints the files that it writes, and replaces none.
bool project_init(const char *folder, GError **error);
