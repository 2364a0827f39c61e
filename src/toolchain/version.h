// Dotted version numbers. A missing part counts as 0, and NULL as no parts at all.
#pragma once

#include <stdbool.h>

int version_part(const char *version, int index);

// The count of parts: 2 for "12.4".
int version_length(const char *version);

// Below, at or above 0 as `a` is older than, the same as or newer than `b` in its first `parts`.
int version_compare_parts(const char *a, const char *b, int parts);
int version_compare(const char *a, const char *b);

// The dotted number that follows the first `marker` in `text`, or NULL.
char *version_after(const char *text, const char *marker);
