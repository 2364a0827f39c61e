// Renaming the symbols and sections of an object that LLVM wrote.
#pragma once

#include "base/scan.h"

// Writes the object that LLVM would have written with each key of `pairs` (from, to, ..., NULL)
// replaced in every name. Fails if a key is anywhere else in it.
bool elf_rename(Span object, const char *const *pairs, FILE *out, GError **error);
