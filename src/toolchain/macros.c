#include "toolchain/macros.h"

#include <string.h>

#include "base/binary.h"

// Real version macros take under 30 terms. The limit ends loops and runaway expansions.
enum { TERM_LIMIT = 500 };

struct Macros {
    GBytes *bytes;
    const char *next, *end;
    GHashTable *bodies;
    GString *line;
};

Macros *macros_from_bytes(GBytes *text) {
    Macros *macros = g_new0(Macros, 1);
    gsize size;
    macros->bytes = g_bytes_ref(text);
    macros->next = g_bytes_get_data(text, &size);
    macros->end = size ? macros->next + size : macros->next;
    if (size >= 3 && memcmp(macros->next, "\xEF\xBB\xBF", 3) == 0)
        macros->next += 3;
    macros->bodies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    macros->line = g_string_new("");
    return macros;
}

Macros *macros_open(const char *path) {
    g_autoptr(GBytes) text = file_map(path);
    return text ? macros_from_bytes(text) : NULL;
}

void macros_free(Macros *macros) {
    g_bytes_unref(macros->bytes);
    g_hash_table_unref(macros->bodies);
    g_string_free(macros->line, TRUE);
    g_free(macros);
}

static bool take(Macros *macros, const char *text) {
    size_t length = strlen(text);
    if ((size_t)(macros->end - macros->next) < length || memcmp(macros->next, text, length) != 0)
        return false;
    macros->next += length;
    return true;
}

static void skip_to(Macros *macros, const char *text) {
    const char *found = memmem(macros->next, macros->end - macros->next, text, strlen(text));
    macros->next = found ? found : macros->end;
}

static bool is_special(char c) {
    return c == '\n' || c == '\\' || c == '/' || c == '"';
}

// The next line, with continuations joined and comments made spaces.
static const char *read_line(Macros *macros) {
    g_string_truncate(macros->line, 0);
    bool quoted = false;
    while (macros->next < macros->end && !take(macros, "\n")) {
        if (take(macros, "\\\n") || take(macros, "\\\r\n"))
            continue;
        if (!quoted && take(macros, "//")) {
            skip_to(macros, "\n");
        } else if (!quoted && take(macros, "/*")) {
            skip_to(macros, "*/");
            take(macros, "*/");
            g_string_append_c(macros->line, ' ');
        } else {
            const char *start = macros->next++;
            quoted ^= *start == '"';
            while (macros->next < macros->end && !is_special(*macros->next))
                macros->next++;
            g_string_append_len(macros->line, start, macros->next - start);
        }
    }
    return macros->line->str;
}

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t\r\f\v");
}

static size_t name_length(const char *text) {
    size_t length = 0;
    while (g_ascii_isalnum(text[length]) || text[length] == '_')
        length++;
    return length;
}

static void note_definition(Macros *macros, const char *line) {
    line = skip_spaces(line);
    if (*line != '#')
        return;
    line = skip_spaces(line + 1);
    if (name_length(line) != strlen("define") || !g_str_has_prefix(line, "define"))
        return;
    line = skip_spaces(line + strlen("define"));
    size_t length = name_length(line);
    g_autofree char *name = g_strndup(line, length);
    if (line[length] != '(' && !g_hash_table_contains(macros->bodies, name))
        g_hash_table_insert(macros->bodies, g_steal_pointer(&name), g_strdup(line + length));
}

static const char *body_of(Macros *macros, const char *name) {
    while (!g_hash_table_contains(macros->bodies, name) && macros->next < macros->end)
        note_definition(macros, read_line(macros));
    return g_hash_table_lookup(macros->bodies, name);
}

// Expands as text, as the preprocessor does, since some bodies are sums with no brackets.
static bool expand(Macros *macros, const char *text, GString *out, int *terms_left) {
    for (text = skip_spaces(text); *text; text = skip_spaces(text)) {
        size_t length = name_length(text);
        if (--*terms_left < 0)
            return false;
        if (length && !g_ascii_isdigit(*text)) {
            g_autofree char *name = g_strndup(text, length);
            const char *body = body_of(macros, name);
            if (!body || !expand(macros, body, out, terms_left))
                return false;
        } else {
            length = MAX(length, 1);
            g_string_append_len(out, text, length);
            g_string_append_c(out, ' ');
        }
        text += length;
    }
    return true;
}

static bool parse_sum(const char **text, gint64 *value);

static char take_operator(const char **text, const char *operators) {
    *text = skip_spaces(*text);
    return **text && strchr(operators, **text) ? *(*text)++ : '\0';
}

static bool parse_operand(const char **text, gint64 *value) {
    if (take_operator(text, "("))
        return parse_sum(text, value) && take_operator(text, ")");
    char *end;
    guint64 number = g_ascii_strtoull(*text, &end, 0);
    if (!g_ascii_isdigit(**text) || number > G_MAXINT64)
        return false;
    *value = (gint64)number;
    *text = end + strspn(end, "uUlL");
    return true;
}

static bool apply(char sign, gint64 *left, gint64 right) {
    if (sign == '+')
        return !__builtin_add_overflow(*left, right, left);
    if (sign == '-')
        return !__builtin_sub_overflow(*left, right, left);
    if (sign == '*')
        return !__builtin_mul_overflow(*left, right, left);
    if (right == 0 || *left == G_MININT64)
        return false;
    *left = sign == '/' ? *left / right : *left % right;
    return true;
}

static bool parse_chain(const char **text, gint64 *value, const char *operators,
                        bool (*parse_item)(const char **, gint64 *)) {
    if (!parse_item(text, value))
        return false;
    for (char sign; (sign = take_operator(text, operators));) {
        gint64 right;
        if (!parse_item(text, &right) || !apply(sign, value, right))
            return false;
    }
    return true;
}

static bool parse_product(const char **text, gint64 *value) {
    return parse_chain(text, value, "*/%", parse_operand);
}

static bool parse_sum(const char **text, gint64 *value) {
    return parse_chain(text, value, "+-", parse_product);
}

bool macros_value(Macros *macros, const char *name, gint64 *value) {
    g_autoptr(GString) expression = g_string_new("");
    int terms_left = TERM_LIMIT;
    if (!macros || !name || !expand(macros, name, expression, &terms_left))
        return false;
    const char *text = expression->str;
    gint64 result;
    if (!parse_sum(&text, &result) || *text)
        return false;
    *value = result;
    return true;
}
