// Python extension modules: the interpreter's facts, and Cython with the toolkit's.
#pragma once

#include "project/project.h"

// Fills project->python.
bool python_resolve(Project *project, GError **error);

// ".c", or ".cpp" if the source starts with `# distutils: language = c++`.
const char *cython_output_suffix(Project *project, const char *source);

// The options of `gpumake cython` for a target's sources.
Strings *cython_options(Project *project, const Target *target);

// "CUDA_VERSION=13000,...,HIP_VERSION=0,...", for every component. `toolchain` may be NULL.
char *cython_constants(Toolchain *toolchain);

typedef struct {
    Toolchain *toolchain;          // NULL in stub mode
    const char *python;            // NULL for the program `cython`
    const char *const *directives; // NAME=VALUE, or several with commas
    const char *const *more;       // for Cython itself
    const char *source;
    const char *output;
} CythonRun;

// Returns Cython's status, or 1 with an error.
int cython_run(const CythonRun *run, GError **error);
