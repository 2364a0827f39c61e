// What the files that turn nvcc's listing into a plan share.
#pragma once

#include "plan/nvcc_options.h"
#include "plan/plan.h"

typedef struct {
    Plan *plan;
    const NvccRequest *request;
    Strings *sources;
    GPtrArray *preprocessed; // artifacts since the last dependency file
} Builder;

extern const Tool nvcc_preprocessor, nvcc_cudafe, nvcc_cicc, nvcc_ptxas, nvcc_fatbinary,
    nvcc_host_compiler;

// nvcc_steps.c

// The tool that these words run, or NULL if they are no step of a compile.
const Tool *nvcc_tool_of(const Builder *builder, Strings *words);
// Adds the step for one listed command, and any that gpumake puts around it.
bool nvcc_add_step(Builder *builder, const Tool *tool, Strings *words, GError **error);
// Puts a step in the plan as work for the same source as `sibling`.
Step *nvcc_add_beside(Builder *builder, Step *step, const Step *sibling);
// Makes the artifact for an output that nvcc lists under `name`; NULL if there is one already.
Artifact *nvcc_add_listed(Builder *builder, const char *name, bool in_place, GError **error);

// nvcc_host.c: takes the step that compiles what cudafe++ wrote, whose input is already attached.
bool nvcc_add_host_compile(Builder *builder, Step *step, GError **error);

// host_flags.c

typedef enum {
    HOST_DEBUG = 1,   // the object describes declarations, the device code's array among them
    HOST_LINES = 2,   // the object holds line numbers
    HOST_LITERAL = 4, // the object, or other files, depend on the output's name or are not ELF code
    HOST_MARKERS = 8, // it warns of each line marker
    HOST_FATBIN = 16, // it warns of the text around the device code, with its length
} HostTraits;

HostTraits host_traits(const Strings *argv);

// nvcc_dependencies.c
bool nvcc_add_dependency_file(Builder *builder, const char *path, GError **error);

// host_source.c. Inputs: cudafe++'s output and cicc's stub. Outputs: the same under nvcc's names.
// Its second word says whether line numbers matter.
Builtin host_source_prepare;
#define HOST_SOURCE_WITH_LINES "with-lines"

// fatbin.c. The outline of a fatbin is its C text with data of the same size, all zero.
Builtin fatbin_outline;
// Inputs: an object, the outline that it was compiled with, and the real fatbin. Output: the object
// as if it had been compiled with that.
Builtin fatbin_embed;
