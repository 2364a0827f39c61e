// The build folder: what it remembers, whether its ninja file is current, and cleaning it.
#pragma once

#include "base/strings.h"

// All but the products, build.ninja and compile_commands.json lies in this folder within it.
#define OWN_FOLDER "gpumake-files"

typedef enum {
    CHOICE_ARCH,
    CHOICE_PLATFORM, // also "stub"
    CHOICE_ROOT,
    CHOICE_TYPE, // "debug" or "release"
    CHOICE_PYTHON,
    CHOICE_WITHOUT,
    CHOICE_DIRECTIVES,
    CHOICE_VENDOR, // not the user's: the platform of the last build
    CHOICE_COUNT
} Choice;

typedef struct {
    char *root; // of the project; both are absolute, with links resolved
    char *path;
    char *choices[CHOICE_COUNT]; // NULL where none was made
} BuildFolder;

// Finds the manifest in `start` or above it. `path` may be NULL for the default.
bool build_folder_find(BuildFolder *folder, const char *start, const char *path, GError **error);
void build_folder_clear(BuildFolder *folder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BuildFolder, build_folder_clear)

// Makes the folder if need be, waits for any other build in it, and reads its choices. The lock
// lasts until the process ends, through an exec.
bool build_folder_open(BuildFolder *folder, GError **error);

// Applies new choices. NULL keeps the old one, and "" forgets it.
bool build_folder_choose(BuildFolder *folder, char *const *choices, GError **error);

// Whether nothing that the ninja file was made from has changed.
bool build_folder_is_current(const BuildFolder *folder, bool environment_counts);

// Records the choices, and the state of the watched paths. `started` is when they were first read.
bool build_folder_mark_current(const BuildFolder *folder, const Strings *watched, gint64 started,
                               GError **error);

// Records the files that gpumake makes, and removes those of an earlier list that are not in it.
bool build_folder_set_products(const BuildFolder *folder, Strings *products, GError **error);

bool build_folder_clean(const BuildFolder *folder, GError **error);

// Lists kept in the folder. An item may hold any byte but NUL; a missing list is empty.
Strings *build_folder_load(const BuildFolder *folder, const char *name);
bool build_folder_save(const BuildFolder *folder, const char *name, const Strings *list,
                       GError **error);
