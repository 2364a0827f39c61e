// The options that build, test and install share, and the work that all three start with.
#pragma once

#include "project/folder.h"

typedef struct {
    BuildFolder folder;
    Strings *ninja; // its options so far
} Building;

// Reads the command line, with the command's own options in `more`, and brings the build folder up
// to date. Returns the exit status.
int building_start(Building *building, int *argc, char ***argv, const char *operands,
                   const char *summary, const GOptionEntry *more);
void building_clear(Building *building);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Building, building_clear)

// Runs ninja for these targets, or for the goals already added if there are none. Returns the
// status.
int building_run(Building *building, const char *const *targets, bool last);

// clang-format off
#define CLI_FOLDER_OPTIONS(start, folder)                                                          \
    {"directory", 'C', 0, G_OPTION_ARG_FILENAME, &(start), "Act as if started there", "DIR"},      \
    {"build-dir", 'B', 0, G_OPTION_ARG_FILENAME, &(folder), "The build folder (build)", "DIR"}
// clang-format on
