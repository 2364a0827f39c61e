// The lexical rules of C++ that translation depends on. The text needs no terminator.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <string.h>

typedef struct {
    const char *begin; // after any byte order mark
    const char *end;
    char newline; // CR only in a file that has no LF
} Text;

Text text_of(const char *bytes, size_t length);

// The byte at p, or 0 outside the text.
static inline char text_at(const Text *text, const char *p) {
    return (char)(p >= text->begin && p < text->end ? *p : 0);
}

static inline bool is_one_of(char c, const char *set) {
    return c && strchr(set, c);
}

extern const bool word_chars[256];

static inline bool is_word_char(char c) {
    return word_chars[(guchar)c];
}

size_t count_line_ends(const Text *text, const char *from, const char *to);

// Each returns the position after what it skips, which is p if that is not there.
const char *skip_word(const Text *text, const char *p);
const char *skip_splice(const Text *text, const char *p); // a backslash that ends a line
const char *skip_comment(const Text *text, const char *p);
const char *skip_literal(const Text *text, const char *p); // from a quote; also the rest of 1'000
const char *skip_blanks(const Text *text, const char *p);  // with comments, within the logical line
const char *skip_space(const Text *text, const char *p);   // the same, over line ends too

// The position after `token` if it is next, blanks aside; else NULL, as also when p is NULL.
const char *skip_token(const Text *text, const char *p, const char *token);

// The next comment, literal or single byte.
const char *skip_piece(const Text *text, const char *p);

// The line end that closes the logical line, which comments and splices may carry over several.
const char *logical_line_end(const Text *text, const char *p);

// The start of `token` if it comes just before p on the same line, blanks aside; else NULL.
const char *token_before(const Text *text, const char *p, const char *token);

// The position after the last byte before p on its line that is not blank.
const char *back_over_blanks(const Text *text, const char *p);
