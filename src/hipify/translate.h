// CUDA source to HIP source, in one pass that keeps every line where it is.
#pragma once

#include "hipify/dictionary.h"

typedef struct {
    const char *path; // its ending tells what compiles it; NULL for standard input
    bool name_lines;  // starts the result with `#line 1 "path"`
    // The new spelling for an include of the program's own, or NULL to keep it.
    char *(*rename_include)(const char *name, const void *data);
    const void *data;
} Source;

typedef struct {
    guint line;
    int since; // not 0: the subject needs this HIP release
    const char *subject;
    const char *hint;
} Warning;

typedef struct {
    GString *text;
    size_t added;       // bytes put before the first line, after any byte order mark
    GArray *warnings;   // of Warning, by line
    GHashTable *counts; // const Word * to the number of times that it was translated
} Translation;

void translate(const Dictionary *dictionary, const Source *source, const char *bytes, size_t length,
               Translation *result);

void translation_clear(Translation *translation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Translation, translation_clear)

// Whether the file's name says that it is C, C++, CUDA or HIP.
bool is_source_name(const char *path);
