#include "base/scan.h"

#include <string.h>
#include <sys/mman.h>

#include "base/error.h"

enum { BLOCK_SIZE = 1 << 20, RELEASE_SIZE = 8 << 20 };

bool scan_open(Scan *scan, const char *path, GError **error) {
    *scan = (Scan){.file = g_mapped_file_new(path, FALSE, error)};
    if (!scan->file)
        return false;
    const char *contents = g_mapped_file_get_contents(scan->file);
    scan->start = scan->at = scan->released = contents ? contents : "";
    scan->end = scan->start + g_mapped_file_get_length(scan->file);
    return true;
}

static bool advance(Scan *scan, const char *to, Span *span) {
    *span = (Span){scan->at, to - scan->at};
    if (scan->at - scan->released > RELEASE_SIZE) {
        madvise((void *)scan->released, RELEASE_SIZE, MADV_DONTNEED);
        scan->released += RELEASE_SIZE;
    }
    scan->at = to;
    return span->size > 0;
}

static const char *line_end(const Scan *scan, const char *from) {
    const char *newline = memchr(from, '\n', scan->end - from);
    return newline ? newline + 1 : scan->end;
}

bool scan_line(Scan *scan, Span *line) {
    return advance(scan, line_end(scan, scan->at), line);
}

bool scan_block(Scan *scan, Span *block) {
    if (scan->at == scan->end || *scan->at == '#')
        return scan_line(scan, block);
    const char *limit = scan->at + MIN(scan->end - scan->at, BLOCK_SIZE);
    for (const char *at = scan->at; (at = memchr(at, '#', limit - at)); at++)
        if (at[-1] == '\n')
            return advance(scan, at, block);
    return advance(scan, line_end(scan, limit - 1), block);
}

void scan_close(Scan *scan) {
    g_clear_pointer(&scan->file, g_mapped_file_unref);
}

bool span_is(Span span, const char *text) {
    return span.size == strlen(text) && span_starts_with(span, text);
}

bool spans_equal(Span a, Span b) {
    return a.size && a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

bool span_holds(Span span, const char *text) {
    return memmem(span.data, span.size, text, strlen(text)) != NULL;
}

bool span_is_blank(Span span) {
    for (size_t i = 0; i < span.size; i++)
        if (!g_ascii_isspace(span.data[i]))
            return false;
    return true;
}

size_t span_count(Span span, char byte) {
    size_t count = 0;
    const char *end = span.data + span.size;
    for (const char *at = span.data; at < end && (at = memchr(at, byte, end - at)); at++)
        count++;
    return count;
}

FILE *writer_open(const char *path, GError **error) {
    static char buffer[1 << 18]; // so only one writer is open at a time
    FILE *writer = fopen(path, "we");
    if (writer)
        setvbuf(writer, buffer, _IOFBF, sizeof buffer);
    else
        fail_errno(error, "cannot write %s", path);
    return writer;
}

void writer_span(FILE *writer, Span span) {
    fwrite_unlocked(span.data, 1, span.size, writer);
}

void writer_replacing(FILE *writer, Span span, const char *common, const char *const *pairs) {
    const char *end = span.data + span.size;
    for (const char *at; (at = memmem(span.data, end - span.data, common, strlen(common)));) {
        const char *const *pair = pairs;
        while (*pair && !span_starts_with((Span){at, end - at}, *pair))
            pair += 2;
        writer_span(writer, (Span){span.data, at - span.data});
        fputs_unlocked(*pair ? pair[1] : common, writer);
        span.data = at + strlen(*pair ? *pair : common);
    }
    writer_span(writer, (Span){span.data, end - span.data});
}

bool writer_close(FILE *writer, GError **error) {
    bool intact = !ferror(writer);
    return (fclose(writer) == 0 && intact) || fail_errno(error, "cannot write a temporary file");
}
