// What steps.c, compile_steps.c and link_steps.c share.
#pragma once

#include "project/steps.h"

// Commands reach gpumake through links, so that moving or updating it compiles nothing again.
#define GPUMAKE (OWN_FOLDER "/gpumake")
#define CC OWN_FOLDER "/gpumake-cc"
// Each holds the facts that a kind of step depends on, and changes when they do.
#define HOST_FACTS OWN_FOLDER "/host-compiler"
#define GPU_FACTS OWN_FOLDER "/gpu-compiler"
#define CYTHON_FACTS OWN_FOLDER "/cython"
#define OWN_FACTS OWN_FOLDER "/translator"
#define TRANSLATED OWN_FOLDER "/translated"

#define SHOWN(verb) "  description = " verb " $label\n"

typedef struct {
    Project *project;
    Ninja *ninja;
    Strings *everything;  // what a plain build makes
    Strings *installable; // the steps' outputs that are installed
    GError **error;
} Steps;

// steps.c

// Host code is not given the architectures, so that a change of them leaves it alone.
Strings *cc_command(Project *project, bool has_gpu_code);
void add_user_flags(const Project *project, const Strings *flags, Strings *words);
bool add_from_environment(Strings *words, const char *variable, GError **error);
// A file of the target's own that is made from a source.
const char *derived_path(Project *project, const Target *target, const char *source,
                         const char *suffix);

// compile_steps.c

// Adds their outputs to the target's objects.
bool write_compiles(Steps *steps, Target *target);

// link_steps.c

// NULL for a target with no sources.
const char *file_of(Project *project, const Target *target);
// `inputs` go through a response file, since there may be thousands.
void write_from_list(Steps *steps, const char *output, const char *rule, Strings *inputs,
                     const char *const *implicit);
bool write_link(Steps *steps, const Target *target);
void plan_library_links(Project *project, const Target *target);
const char *write_linked_archive(Steps *steps, const Target *target);
