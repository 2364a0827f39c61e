#pragma once

#include "base/strings.h"

// The dependency file of this `clang -cc1` command, from one whose lines break elsewhere; or NULL.
char *clang_refill_dependencies(const char *text, const Strings *argv);
