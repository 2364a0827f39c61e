// A private temporary folder for one process. Those of killed processes are removed by the next.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Workspace Workspace;

Workspace *workspace_new(GError **error);
// Makes a new empty folder in it.
char *workspace_folder(Workspace *workspace, GError **error);
// Whether other compiles with the same cache were under way when it was made.
bool workspace_is_crowded(const Workspace *workspace);
// Whether none was then, and none is now.
bool workspace_stayed_alone(const Workspace *workspace);
void workspace_free(Workspace *workspace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workspace, workspace_free)
