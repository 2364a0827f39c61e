// Renaming the symbols and sections of an object that LLVM wrote.
#pragma once

#include "base/scan.h"

// Writes the object that LLVM would have written with `to` for `from` in every name. Fails if
// `from` is anywhere else in it.
bool elf_rename(Span object, const char *from, const char *to, FILE *out, GError **error);
