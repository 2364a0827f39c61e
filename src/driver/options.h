// The options of `gpumake cc`: how each is written, and which commands it goes to.
#pragma once

#include <stdbool.h>

typedef enum {
    FLAG,     // -pthread
    PREFIX,   // -O2: the value is the rest of the word, and may be empty
    VALUE,    // -Idir or -I dir; a name with two dashes is as EQUALS
    EQUALS,   // -ccbin=g++ or -ccbin g++
    SEPARATE, // -Xclang word
} OptionForm;

typedef enum {
    TO_HOST = 1 << 0,        // compiles by the host compiler
    TO_LINK = 1 << 1,        // the final link
    TO_NVCC = 1 << 2,        // nvcc itself
    TO_XCOMPILER = 1 << 3,   // the host compiler behind nvcc
    TO_CLANG = 1 << 4,       // clang, for HIP
    TO_CLANG_HOST = 1 << 5,  // only the host half of that, since clang refuses it for the device
    TO_DEVICE_LINK = 1 << 6, // also the device link, of the compiler that it goes to
} OptionRoute;

// What the driver itself makes of an option.
typedef enum {
    ROLE_NONE,
    ROLE_INPUT,
    ROLE_OUTPUT,
    ROLE_LANGUAGE,
    ROLE_STANDARD,
    ROLE_OPTIMIZE,
    ROLE_DEBUG,
    ROLE_ARITHMETIC, // changes floating-point results
    ROLE_MACRO,
    ROLE_INCLUDE_PATH,
    ROLE_ARCH,
    ROLE_NVCC_ARCH,
    ROLE_RDC,
    ROLE_NO_DEVICE_LINK,
    ROLE_HOST_COMPILER,
    ROLE_CUDA_ROOT,
    ROLE_ROCM_ROOT,
    ROLE_CUDART,
    ROLE_COMPILE,       // -c
    ROLE_COMPILE_RDC,   // -dc
    ROLE_TEXT,          // -E and -S
    ROLE_SYNTAX,        // -fsyntax-only
    ROLE_DEVICE_OUTPUT, // -ptx and the like
    ROLE_DEVICE_LINK,   // -dlink
    ROLE_ARCHIVE,       // -lib
    ROLE_ONLY_DEPENDENCIES,
    ROLE_DEPENDENCIES,
    ROLE_DEPENDENCY_FILE,
    ROLE_DEPENDENCY_TARGET,
    ROLE_LINKER_WORD, // one word for the linker, however it was written
    ROLE_LINKER_LIST, // -Wl,
    ROLE_LIBRARY,
    ROLE_LIBRARY_PATH,
    ROLE_COMPILER_LIST, // -Xcompiler
    ROLE_OPTIONS_FILE,
    ROLE_DRY_RUN,
    ROLE_VERBOSE,
    ROLE_COUNT,
} OptionRole;

typedef struct {
    const char *names; // separated by spaces; commands get the first
    OptionForm form;
    int routes;
    OptionRole role;
    const char *for_clang; // what clang calls an option of nvcc's; a value is appended
    const char *if_false;  // the same for =false. With this, `for_clang` is all that =true gives
} Option;

// Ends with a row that has no names.
extern const Option cc_options[];

// The row whose name is the longest match; an option that is in no row goes wherever the host
// compiler's options go. *value is the value within the word, or NULL if it has none.
const Option *option_find(const char *word, const char **value);
