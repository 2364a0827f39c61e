// Response files, and the comma-separated lists of nvcc's options.
#pragma once

#include "base/strings.h"

// Splits at any of `separators`, or white space if NULL, as gcc splits a response file: quotes of
// either kind group, and a backslash keeps the next character.
Strings *words_split(const char *text, const char *separators);

// A response file that gives these words.
char *words_to_response(const char *const *words);

// The words with each @FILE replaced by what it holds.
Strings *words_expand(const char *const *words, GError **error);
