// A unified diff of a translation. Lines never move, so none has to be searched for.
#include <string.h>

#include "hipify/jobs.h"

enum { CONTEXT = 3 };

typedef struct {
    const char *p;
    const char *end;
} Lines;

static size_t line_length(Lines lines) {
    const char *newline = memchr(lines.p, '\n', lines.end - lines.p);
    return newline ? (size_t)(newline + 1 - lines.p) : (size_t)(lines.end - lines.p);
}

static void take_line(GString *out, char mark, Lines *lines) {
    size_t length = line_length(*lines);
    if (out && length > 0) {
        g_string_append_len(g_string_append_c(out, mark), lines->p, (gssize)length);
        if (lines->p[length - 1] != '\n')
            g_string_append(out, "\n\\ No newline at end of file\n");
    }
    lines->p += length;
}

// How many lines are the same on both sides from here, up to `most`; -1 if all the rest are.
static int same_lines(Lines old, Lines new, int most) {
    for (int count = 0; count < most; count++) {
        size_t length = line_length(old);
        if (length != line_length(new) || memcmp(old.p, new.p, length) != 0)
            return count;
        if (length == 0)
            return -1;
        old.p += length;
        new.p += length;
    }
    return most;
}

typedef struct {
    Lines old, new;
    int old_line, new_line;
} Cursor;

static void take_same(GString *out, Cursor *at) {
    take_line(out, ' ', &at->old);
    take_line(NULL, ' ', &at->new);
    at->old_line++;
    at->new_line++;
}

static void take_hunk(GString *out, Cursor *at, const char *prologue_end) {
    g_autoptr(GString) body = g_string_new("");
    Cursor start = *at;
    for (; at->new.p < prologue_end &&memchr(at->new.p, '\n', prologue_end - at->new.p);
         at->new_line++)
        take_line(body, '+', &at->new);
    for (int same;
         (same = same_lines(at->old, at->new, 2 * CONTEXT + 1)) >= 0 && same <= 2 * CONTEXT;) {
        while (same-- > 0)
            take_same(body, at);
        at->old_line += at->old.p < at->old.end;
        at->new_line += at->new.p < at->new.end;
        take_line(body, '-', &at->old);
        take_line(body, '+', &at->new);
    }
    for (int i = 0; i < CONTEXT && at->old.p < at->old.end; i++)
        take_same(body, at);
    g_string_append_printf(out, "@@ -%d,%d +%d,%d @@\n", start.old_line,
                           at->old_line - start.old_line, start.new_line,
                           at->new_line - start.new_line);
    g_string_append_len(out, body->str, (gssize)body->len);
}

void diff_append(GString *diff, const char *name, const char *bytes, size_t length,
                 const Translation *translation) {
    const GString *text = translation->text;
    Cursor at = {{bytes, bytes + length}, {text->str, text->str + text->len}, 1, 1};
    // The tab ends a name that has spaces.
    g_string_append_printf(diff, "--- %s\t\n+++ %s\t\n", name, name);
    if (translation->added)
        take_hunk(diff, &at,
                  text->str + (text_of(bytes, length).begin - bytes) + translation->added);
    for (int same; (same = same_lines(at.old, at.new, CONTEXT + 1)) >= 0;) {
        if (same > CONTEXT)
            take_same(NULL, &at);
        else
            take_hunk(diff, &at, text->str);
    }
}
