// The words and headers that translation acts on.
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "hipify/scan.h"

// HIP releases are counted as 100 * major + minor. Names were checked against this range.
enum { HIP_OLDEST_KNOWN = 500, HIP_NEWEST_KNOWN = 603 };

typedef enum {
    WORD_NAME,        // an API name; `hip` is NULL if HIP lacks it
    WORD_MACRO,       // the same, where a use says nothing about needing the runtime's header
    WORD_MEMBER,      // of the device properties
    WORD_KERNEL,      // the same in HIP, and only found in files for the GPU compiler
    WORD_BUILTIN,     // the same in HIP, and from the header that nvcc includes by itself
    WORD_GLOBAL,      // __global__, a WORD_KERNEL that starts device code
    WORD_DEVICE,      // __device__, a WORD_BUILTIN that does
    WORD_THREAD,      // threadIdx, in arithmetic that may assume 32 lanes
    WORD_WARP_SIZE,   // a program's own name for the number of lanes
    WORD_LANES,       // a shuffle or vote from before the _sync forms
    WORD_CAPABILITY,  // the `major` of the device properties
    WORD_OPERATOR,    // a program's own, which HIP's vector types may have already
    WORD_COMPILER,    // __CUDACC__ and __HIPCC__
    WORD_ARCH,        // __CUDA_ARCH__
    WORD_VERSION,     // a version macro, whose numbers mean something else in HIP
    WORD_NAMESPACE,   // cub
    WORD_BACK_END,    // cuda, as in thrust::cuda
    WORD_PREFIX,      // the start of names that a macro pastes together
    WORD_ASM,         // inline assembly
    WORD_HAS_INCLUDE, // __has_include
} WordKind;

// How a call with so many arguments is written in HIP.
typedef struct {
    const char *name;
    int arguments;
    int wide;            // the argument, from 1, that takes any further commas, as in k<8, 4>; or 0
    const char *pattern; // $N is an argument; they keep their order, and may be left out
    const char *hint;
} CallForm;

typedef struct {
    const char *cuda;
    const char *hip;
    int since;
    WordKind kind;
    const char *hint;      // follows the name in a warning
    const CallForm *forms; // the first of this name's rows in call_forms
} Word;

extern const Word special_words[];
extern const CallForm call_forms[];

typedef struct Dictionary Dictionary;

Dictionary *dictionary_new(int hip_release);
void dictionary_free(Dictionary *dictionary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dictionary, dictionary_free)

int dictionary_release(const Dictionary *dictionary);

// A user's own mapping, which wins over gpumake's. What is no identifier names a header.
bool dictionary_add(Dictionary *dictionary, const char *old, const char *new, GError **error);

// The same from a JSON object, which may be wrapped in "custom_map" as for hipify_torch.
bool dictionary_add_file(Dictionary *dictionary, const char *path, GError **error);

const Word *dictionary_find(const Dictionary *dictionary, const char *word, size_t length);

// A user's mapping for the header, or NULL.
const Word *dictionary_own_header(const Dictionary *dictionary, const char *name);

// The next place from p where a comment, a literal, `#`, `<<` or a word in the dictionary may
// start, or the end of the text.
const char *dictionary_next(const Dictionary *dictionary, const Text *text, const char *p);

// The row for a CUDA header, whose `cuda` is a glob; or NULL. A * in `hip` stands for what matched.
const Word *header_find(const char *name);
