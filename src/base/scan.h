// Reading a large private file front to back in bounded memory, and writing one.
#pragma once

#include <stdio.h>

#include "base/binary.h"

// The file is mapped, so nobody else may shorten it meanwhile. Earlier spans stay valid.
typedef struct {
    GMappedFile *file;
    const char *start, *at, *end;
    const char *released; // the pages before this were handed back
} Scan;

bool scan_open(Scan *scan, const char *path, GError **error);
// The next line, with its newline. False at the end.
bool scan_line(Scan *scan, Span *line);
// Whole lines up to the next one that starts with '#', or that one line, or about a megabyte.
bool scan_block(Scan *scan, Span *block);
void scan_close(Scan *scan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scan, scan_close)

bool span_is(Span span, const char *text);
// An empty span equals nothing.
bool spans_equal(Span a, Span b);
bool span_holds(Span span, const char *text);
bool span_is_blank(Span span);
size_t span_count(Span span, char byte);

// A new private file with a large buffer.
FILE *writer_open(const char *path, GError **error);
void writer_span(FILE *writer, Span span);
// Writes the span with each key of `pairs` (from, to, ..., NULL) replaced; all start with `common`.
void writer_replacing(FILE *writer, Span span, const char *common, const char *const *pairs);
// Closes it, and fails if any write did.
bool writer_close(FILE *writer, GError **error);
