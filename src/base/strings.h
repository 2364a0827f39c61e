// Lists of owned strings that are always usable as an argument vector.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef GPtrArray Strings;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Strings, g_ptr_array_unref)

Strings *strings_new(void);
// A copy of a NULL-terminated vector.
Strings *strings_from(const char *const *items);

void strings_add(Strings *list, const char *item);
void strings_addf(Strings *list, const char *format, ...) G_GNUC_PRINTF(2, 3);
void strings_add_all(Strings *list, const char *const *items);
// Adds the item unless the list has it already.
void strings_add_new(Strings *list, const char *item);
void strings_set(Strings *list, guint index, const char *item);
// Replaces the item after the first `flag`, if there is one.
void strings_set_after(Strings *list, const char *flag, const char *item);

// The position of the first equal item, or -1.
int strings_find(const Strings *list, const char *item);

// Whether the text matches one of a NULL-terminated vector of shell patterns.
bool fits_any(const char *const *patterns, const char *text);

// The list as a NULL-terminated vector, valid until the list changes.
const char *const *strings_vector(Strings *list);

static inline const char *strings_at(const Strings *list, guint index) {
    return list->pdata[index];
}

// A NULL-terminated vector written in place: VECTOR("gcc", "-v").
#define VECTOR(...) ((const char *const[]){__VA_ARGS__, NULL})
