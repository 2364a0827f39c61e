// Integer macros read from a C header with no compiler. Conditionals are not evaluated: the first
// definition of a name counts. The file is read only as far as the macros asked for.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Macros Macros;

// NULL if the file cannot be read.
Macros *macros_open(const char *path);
Macros *macros_from_bytes(GBytes *text);
void macros_free(Macros *macros);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Macros, macros_free)

// The value of a macro made of integers, other macros, brackets and + - * / %.
bool macros_value(Macros *macros, const char *name, gint64 *value);
