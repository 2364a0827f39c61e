// Reads the directives and comments with which a source starts, without a preprocessor. Whoever
// relies on the result has the compiler check its count of lines.
#pragma once

#include "base/scan.h"
#include "base/strings.h"

enum { CUT_LIMIT = 32 };

// A cut is the start of a line after an #include, outside all conditions. The first is before all.
typedef struct {
    size_t at[CUT_LIMIT];
    guint count;
    guint system;   // the last with only the system's headers before it
    guint nameless; // the last before which no directive can tell its file's name or its line
    // If the first directive to number lines is a plain #line, as in translated sources: the start
    // of the next line, and its number.
    size_t renumbered;
    guint new_number;
} Cuts;

// Before this offset are at most a byte order mark and comments that no compiler would warn of.
size_t opening_comment_end(const char *text);

// `argv` is a command with the project's include folders.
Cuts find_cuts(const char *text, const Strings *argv);
// The number of the line at `offset`, unless another directive has changed it.
guint line_at(const Cuts *cuts, const char *text, size_t offset);

// Whether a preprocessor counts this text's lines as gpumake does, and a trailer cannot join it.
bool has_plain_lines(Span text);
// The text after the '#' of a directive, or NULL.
const char *directive_of(const char *line);
