// Reading nvcc's command line, for what its list of steps does not tell.
#pragma once

#include "base/strings.h"

typedef enum {
    NVCC_LISTED, // all that it does shows in the steps
    NVCC_NOT_A_COMPILE,
    NVCC_REFUSED,     // nvcc acts on it in ways that it does not list
    NVCC_STOPS_EARLY, // there is no link
    NVCC_ARCHITECTURE,
    NVCC_OUTPUT,
    NVCC_OUTPUT_FOLDER,
    NVCC_LANGUAGE,
    NVCC_KEEP,
    NVCC_THREADS,
    NVCC_OPTIONS_FILE,
    NVCC_USER_DEPENDENCIES,
    NVCC_PHONY_DEPENDENCIES,
    NVCC_DEPENDENCY_TARGET,
    NVCC_ROLES
} NvccRole;

typedef struct {
    const char *name;       // after "--"
    const char *short_name; // after "-"; one letter may have its value joined to it
    bool takes_value;
    NvccRole role;
} NvccOption;

// The variables whose flags come before and after the arguments, and then NULL.
extern const char *const nvcc_flag_variables[];

// Ends with an empty row.
extern const NvccOption nvcc_options[];

typedef struct {
    // For each role, the last value given, or the last option if it takes none; else NULL.
    char *given[NVCC_ROLES];
    Strings *unknown;        // options that are in no row
    GPtrArray *thread_words; // the arguments themselves that ask for threads
    bool has_source;
    bool native; // it asks what hardware is present
} NvccRequest;

// Reads the arguments after the program's name, with options files and nvcc's variables.
bool nvcc_request_parse(NvccRequest *request, const char *const *args, GError **error);
void nvcc_request_clear(NvccRequest *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NvccRequest, nvcc_request_clear)
