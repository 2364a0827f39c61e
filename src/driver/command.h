// A command line of `gpumake cc`, read into arguments that know where they go.
#pragma once

#include "base/strings.h"
#include "driver/options.h"

typedef enum { INPUT_FOR_LINKER, INPUT_C, INPUT_OTHER_HOST, INPUT_CUDA, INPUT_HIP } InputKind;

typedef struct {
    const Option *option;
    char *word;    // as it was written, without a separate value
    char *value;   // an input's path; NULL for a flag
    bool for_host; // it was given with -Xcompiler

    // Inputs only.
    InputKind kind;
    char *language; // for the host compiler's -x; NULL if the suffix says it
    char *object;   // what a source is compiled to on the way to a link
} Argument;

typedef struct {
    GPtrArray *arguments;
    const Argument *last[ROLE_COUNT]; // the last argument in each role, or NULL
} Command;

// Expands response files, -Xcompiler and -Wl lists.
Command *command_parse(const char *const *words, GError **error);
void command_free(Command *command);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Command, command_free)

#define FOR_EACH_ARGUMENT(argument, command)                                                       \
    for (Argument **next_ = (Argument **)(command)->arguments->pdata, *(argument);                 \
         next_ < (Argument **)(command)->arguments->pdata + (command)->arguments->len &&           \
         ((argument) = *next_, true);                                                              \
         next_++)

// The value of the last argument in a role, or NULL.
const char *command_value(const Command *command, OptionRole role);

// Whether an option was written as one of these words.
bool command_has(const Command *command, const char *const *words);

// Whether the sources are compiled only on the way to a program, a library or a device link.
bool command_links(const Command *command);
bool command_is_static(const Command *command);
bool command_wants_rdc(const Command *command);

static inline bool is_source(const Argument *argument) {
    return argument->option->role == ROLE_INPUT && argument->kind != INPUT_FOR_LINKER;
}

static inline bool is_gpu_source(const Argument *argument) {
    return is_source(argument) && argument->kind >= INPUT_CUDA;
}

// Adds an option as gcc, clang and nvcc all read it.
void argument_add(const Argument *argument, Strings *words);
