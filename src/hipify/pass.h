// The state of one translation, shared by the files that handle each kind of token.
#pragma once

#include "hipify/translate.h"

typedef struct {
    const Dictionary *dictionary;
    const Source *source;
    Text text;
    Translation *result;

    const char *copied;  // the result is complete up to here
    GArray *pending;     // edits further on, the last one first
    const char *counted; // line ends are counted up to here
    guint line;

    const char *condition_end; // of the #if being read
    bool arch_is_compared;     // in that #if
    bool both_are_tested;      // CUDA and HIP, in that #if, which is then right as it is
    const Word *compiler;      // the last WORD_COMPILER that was tested on its own
    const char *macro_name;    // in the last #define or #undef
    const char *macro_name_end;
    const char *macro_end;   // of its line, once that was needed
    const char *device_code; // how far the last declaration for the device has been read, or NULL
    int device_braces;       // that are open there
    const char *error_overload; // the last function that takes CUresult or cudaError_t first
    bool overload_is_drivers;   // it takes CUresult
    bool has_vector_operators;  // the first of which had the warning
    GPtrArray *own_words;       // with call forms, but declared by this file
    int depth;                  // of conditionals, an include guard aside
    int directives;

    bool for_gpu_compiler; // nvcc would have included its header by itself
    bool has_runtime;      // HIP's header comes early enough
    bool has_includes;     // other than the standard library's
    bool needs_runtime;
} Pass;

// edit.c

// Replaces from..to, which may lie ahead of the scan. Comments and line ends in it are kept.
void edit_later(Pass *pass, const char *from, const char *to, const char *text, size_t length);
// Makes the edits that start before `p`, or at it.
void edit_catch_up(Pass *pass, const char *p);
// Replaces a token at the scan's position.
void edit_now(Pass *pass, const char *from, const char *to, const char *text);
GArray *edit_list_new(void);

void pass_warn(Pass *pass, const char *p, const char *subject, const char *hint);
void pass_count(Pass *pass, const Word *word);
// Warns if HIP lacks the word, has it only in a later release, or gives it another meaning.
void pass_check(Pass *pass, const char *p, const char *subject, const Word *word);
// Notes a use of something from the runtime's header.
void pass_use_runtime(Pass *pass, bool is_kernel);

// hazards.c

// Whether this use of the word is one that its hint is about.
bool is_hazard(Pass *pass, const Word *word, const char *from, const char *to);
void pass_check_overload(Pass *pass, const Word *word, const char *from, const char *to);
// Whether `.` or `->` comes before p.
bool is_member(const Text *text, const char *p);

// directives.c and calls.c. Each returns where the scan goes on.

const char *pass_directive(Pass *pass, const char *hash);
const char *pass_header_name(Pass *pass, const char *p, bool is_included);
const char *pass_shift(Pass *pass, const char *p);
// Notes a __global__ or a __device__, so that a launch in its function is found.
void pass_start_device_code(Pass *pass, const char *p);
// Of the call whose name ends at p; -1 if there is none that can be read.
int count_arguments(const Text *text, const char *p);
// NULL if no form of the word fits.
const char *pass_call(Pass *pass, const Word *word, const char *from, const char *to);
