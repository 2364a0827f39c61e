// What the files that turn clang's commands into a plan share.
#pragma once

#include "plan/plan.h"

// hip_steps.c

// Adds the steps for one of the driver's commands: clang -cc1, lld or the bundler.
bool hip_add_command(Plan *plan, Strings *words, bool writes_dependencies, GError **error);
bool hip_is_step(Strings *words);

// hip_flags.c

typedef enum {
    CLANG_UNSPLIT = 1,   // code generation on its own might give other code or messages
    CLANG_COLD = 2,      // the output depends on the source's size or bytes, so it cannot be padded
    CLANG_OWN_ID = 4,    // the id goes into more than the names of symbols
    CLANG_WHOLE = 8,     // the fat binary goes into more than its section
    CLANG_OWN_NAME = 16, // the source's name goes into more than the names of symbols
    CLANG_REFUSED = 32,
} ClangTraits;

// The traits of a -cc1 command. `refused` receives a flag that has CLANG_REFUSED.
ClangTraits clang_traits(const Strings *argv, const char **refused);
