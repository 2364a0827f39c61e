#include "hipify/scan.h"

#include <string.h>

enum { RAW_DELIMITER_LIMIT = 16 };

const bool word_chars[256] = {['0' ... '9'] = true, ['A' ... 'Z'] = true, ['a' ... 'z'] = true,
                              ['_'] = true,         ['$'] = true,         [0x80 ... 0xFF] = true};

Text text_of(const char *bytes, size_t length) {
    bool marked = length >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0;
    bool only_cr = !memchr(bytes, '\n', length) && memchr(bytes, '\r', length);
    return (Text){bytes + (marked ? 3 : 0), bytes + length, only_cr ? '\r' : '\n'};
}

size_t count_line_ends(const Text *text, const char *from, const char *to) {
    enum { BLOCK = 64 }; // compilers turn a loop of fixed length into vector instructions
    size_t count = 0;
    for (; to - from >= BLOCK; from += BLOCK) {
        guint8 in_block = 0;
        for (int i = 0; i < BLOCK; i++)
            in_block += from[i] == text->newline;
        count += in_block;
    }
    for (; from < to; from++)
        count += *from == text->newline;
    return count;
}

static bool is_blank(const Text *text, char c) {
    return c != text->newline && (c == ' ' || (c >= '\t' && c <= '\r'));
}

const char *skip_word(const Text *text, const char *p) {
    while (p < text->end && is_word_char(*p))
        p++;
    return p;
}

const char *back_over_blanks(const Text *text, const char *p) {
    while (p > text->begin && is_blank(text, p[-1]))
        p--;
    return p;
}

// Compilers allow blanks between the backslash and the line end.
const char *skip_splice(const Text *text, const char *p) {
    if (text_at(text, p) != '\\')
        return p;
    const char *next = p + 1;
    while (next < text->end && is_blank(text, *next))
        next++;
    return text_at(text, next) == text->newline ? next + 1 : p;
}

static const char *skip_line_comment(const Text *text, const char *p) {
    for (; (p = memchr(p, text->newline, text->end - p)); p++)
        if (back_over_blanks(text, p)[-1] != '\\')
            return p;
    return text->end;
}

static const char *skip_block_comment(const Text *text, const char *p) {
    for (p += 3; p < text->end && (p = memchr(p, '/', text->end - p)); p++)
        if (p[-1] == '*')
            return p + 1;
    return text->end;
}

const char *skip_comment(const Text *text, const char *p) {
    if (text->end - p < 2 || *p != '/')
        return p;
    return p[1] == '/' ? skip_line_comment(text, p) : p[1] == '*' ? skip_block_comment(text, p) : p;
}

// NULL if the quote at p starts no raw string.
static const char *skip_raw_string(const Text *text, const char *prefix, const char *p) {
    static const char *const prefixes[] = {"R", "LR", "uR", "UR", "u8R", NULL};
    char word[5] = "";
    memcpy(word, prefix, MIN(p - prefix, 4));
    const char *open = memchr(p, '(', MIN(text->end - p, RAW_DELIMITER_LIMIT + 2));
    if (!open || !g_strv_contains(prefixes, word))
        return NULL;
    size_t length = open - p - 1;
    for (const char *close = open; (close = memchr(close, ')', text->end - close)); close++)
        if (text_at(text, close + length + 1) == '"' && memcmp(close + 1, p + 1, length) == 0)
            return close + length + 2;
    return text->end;
}

const char *skip_literal(const Text *text, const char *p) {
    char quote = text_at(text, p);
    if (quote != '"' && quote != '\'')
        return p;
    const char *prefix = p;
    while (prefix > text->begin && is_word_char(prefix[-1]))
        prefix--;
    if (quote == '\'' && g_ascii_isdigit(*prefix) && is_word_char(text_at(text, p + 1))) {
        while (text_at(text, p) == '\'' && is_word_char(text_at(text, p + 1)))
            p = skip_word(text, p + 1);
        return p;
    }
    const char *raw_end = quote == '"' && prefix < p ? skip_raw_string(text, prefix, p) : NULL;
    if (raw_end)
        return raw_end;
    // One that is left open, as an apostrophe under `#if 0` is, ends with its line.
    for (p++; p < text->end && *p != text->newline; p++) {
        if (*p == quote)
            return p + 1;
        if (*p == '\\' && p + 1 < text->end) {
            const char *spliced = skip_splice(text, p);
            p = spliced > p ? spliced - 1 : p + 1;
        }
    }
    return p;
}

const char *skip_blanks(const Text *text, const char *p) {
    while (p < text->end) {
        const char *next = is_blank(text, *p) ? p + 1
                           : *p == '\\'       ? skip_splice(text, p)
                                              : skip_comment(text, p);
        if (next == p)
            break;
        p = next;
    }
    return p;
}

const char *skip_space(const Text *text, const char *p) {
    while (text_at(text, p = skip_blanks(text, p)) == text->newline)
        p++;
    return p;
}

const char *skip_token(const Text *text, const char *p, const char *token) {
    if (!p)
        return NULL;
    p = skip_blanks(text, p);
    size_t length = strlen(token);
    if ((size_t)(text->end - p) < length || memcmp(p, token, length) != 0)
        return NULL;
    return is_word_char(token[length - 1]) && is_word_char(text_at(text, p + length)) ? NULL
                                                                                      : p + length;
}

const char *token_before(const Text *text, const char *p, const char *token) {
    if (!p)
        return NULL;
    p = back_over_blanks(text, p);
    size_t length = strlen(token);
    if ((size_t)(p - text->begin) < length || memcmp(p - length, token, length) != 0)
        return NULL;
    p -= length;
    return is_word_char(*token) && p > text->begin && is_word_char(p[-1]) ? NULL : p;
}

const char *skip_piece(const Text *text, const char *p) {
    const char *next = *p == '/'    ? skip_comment(text, p)
                       : *p == '\\' ? skip_splice(text, p)
                                    : skip_literal(text, p);
    return next > p ? next : p + 1;
}

const char *logical_line_end(const Text *text, const char *p) {
    while (p < text->end && *p != text->newline)
        p = skip_piece(text, p);
    return p;
}
