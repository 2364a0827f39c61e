// Reading binary files that may be damaged, and the sections of ELF files.
#pragma once

#include <elf.h>
#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *data; // NULL for a part that lies outside its whole
    gsize size;
} Span;

// A regular file mapped into memory, or NULL.
GBytes *file_map(const char *path);

// `bytes` may be NULL.
Span span_of(GBytes *bytes);
Span span_part(Span whole, guint64 offset, guint64 size);
bool span_starts_with(Span span, const char *prefix);

// Copies a structure out, since it may not be aligned. False if it does not lie within the whole.
bool span_copy(Span whole, guint64 offset, void *to, gsize size);

// The text from the first `marker` on, at most `length` bytes of it; or NULL.
char *span_find(Span span, const char *marker, gsize length);

typedef void SectionVisitor(const char *name, Span contents, void *data);

// Visits nothing unless the file is 64-bit ELF of this type. ET_NONE stands for any type.
void elf_visit_sections(Span file, int type, SectionVisitor *visit, void *data);
