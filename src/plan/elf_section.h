// Replacing the contents of one section of a relocatable object.
#pragma once

#include "base/scan.h"

// A copy of the table of sections, or NULL if this is no 64-bit relocatable object.
GArray *elf_read_sections(Span object, Elf64_Ehdr *header);

typedef struct {
    const char *name;
    size_t old_size; // what it must hold now
    size_t size;
    // Writes the new contents: exactly `size` bytes.
    void (*write)(FILE *out, void *data);
    void *data;
} SectionChange;

// Writes the object with the change. What follows the section is laid out as an assembler would.
bool elf_replace_section(Span object, const SectionChange *change, FILE *out, GError **error);
