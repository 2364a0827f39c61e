// Copying a finished build into a prefix.
#pragma once

#include "project/folder.h"

typedef enum { INSTALL_DATA, INSTALL_PROGRAM, INSTALL_LINK } InstallKind;

// `from` is relative to the build folder, or is a link's target. `to` is relative to the prefix.
void install_plan(Strings *installs, InstallKind kind, const char *from, const char *to);

// Installs the folder's list "installs", below DESTDIR if that is set, and prints each path.
bool install_run(const BuildFolder *folder, const char *prefix, GError **error);
