// What the commands share. Each gets its own name in argv[0] and returns the exit status.
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "toolchain/toolchain.h"

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 };

// Takes `options` out of argv, and leaves the command's name and its operands. `--help` prints
// the help and exits. Returns false after reporting wrong usage.
bool cli_parse(int *argc, char ***argv, const char *operands, const char *summary,
               const GOptionEntry *options);

// Reports wrong usage of a command and returns EXIT_USAGE.
int cli_usage_error(const char *command, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Reports the error and returns EXIT_FAILED.
int cli_failure(const GError *error);

// The rows for --platform and --root, which fill two strings.
#define CLI_TOOLCHAIN_OPTIONS(platform, root)                                                      \
    {"platform", 0, 0, G_OPTION_ARG_STRING, &(platform), "The vendor's platform", "cuda|hip"}, {   \
        "root", 0, 0, G_OPTION_ARG_FILENAME, &(root), "The install to use", "DIR"                  \
    }

// Reads the value of --platform. Returns false after reporting wrong usage.
bool cli_platform(const char *command, const char *text, Platform *platform);
