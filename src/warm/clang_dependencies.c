// clang fills the lines of a dependency file, so a name of another length moves their breaks.
#include "warm/clang_dependencies.h"

#include "warm/method.h"

static const char BREAK[] = " \\\n ";
enum { COLUMNS = 75, INDENT = 2 };

// clang counts a name's length before it is escaped.
static size_t unescaped_length(const char *name) {
    size_t length = 0;
    for (; *name; name++, length++)
        name += (*name == '\\' || *name == '$') && name[1];
    return length;
}

static char *write_rule(const char *target, const Strings *names, const char *rest) {
    GString *text = g_string_new(target);
    g_string_append_c(text, ':');
    const char *last_break = strrchr(target, '\n');
    size_t column = strlen(last_break ? last_break + 1 : target) + strlen(":");
    for (guint i = 0; i < names->len; i++) {
        size_t width = unescaped_length(strings_at(names, i)) + 1;
        if (column + width + strlen(" \\") > COLUMNS) {
            g_string_append(text, BREAK);
            column = INDENT;
        }
        g_string_append_printf(text, " %s", strings_at(names, i));
        column += width;
    }
    return g_string_free(g_string_append(text, rest), FALSE);
}

// Returns what follows the last name.
static const char *read_names(const char *at, Strings *names) {
    while (*at == ' ') {
        at += strncmp(at, BREAK, strlen(BREAK)) == 0 ? strlen(BREAK) : 0;
        const char *start = at += *at == ' ';
        while (*at && *at != ' ' && *at != '\n')
            at += *at == '\\' && at[1] ? 2 : 1;
        g_ptr_array_add(names, g_strndup(start, at - start));
    }
    return at;
}

char *clang_rename_dependencies(const char *text, const char *target, const char *name) {
    if (!g_str_has_prefix(text, STAND_IN ":"))
        return NULL;
    g_autoptr(Strings) names = strings_new();
    const char *rest = read_names(text + strlen(STAND_IN ":"), names);
    g_autofree char *again = write_rule(STAND_IN, names, rest);
    if (strcmp(again, text) != 0 || strstr(rest, STAND_IN))
        return NULL;
    for (guint i = 0; i < names->len; i++) {
        if (!g_str_has_suffix(strings_at(names, i), CLANG_STAND_IN))
            continue;
        g_autoptr(GString) source = g_string_new(strings_at(names, i));
        g_string_replace(source, CLANG_STAND_IN, name, 0);
        if (strings_find(names, source->str) >= 0) // a header asked for it
            return NULL;
        strings_set(names, i, source->str);
    }
    return write_rule(target, names, rest);
}

// Returns what follows the last target, or NULL.
static const char *refill_targets(const char *at, const Strings *argv, GString *targets) {
    size_t column = 0;
    for (guint i = 1; i < argv->len; i++) {
        const char *target = strings_at(argv, i);
        if (strcmp(strings_at(argv, i - 1), "-MT") != 0)
            continue;
        if (targets->len) {
            at += g_str_has_prefix(at, BREAK) ? strlen(BREAK) : 0;
            at += *at == ' ';
            bool fits = column + strlen(target) + strlen(" \\") <= COLUMNS;
            g_string_append_printf(targets, "%s ", fits ? "" : BREAK);
            column = fits ? column + 1 : INDENT;
        }
        if (!g_str_has_prefix(at, target))
            return NULL;
        g_string_append(targets, target);
        at += strlen(target);
        column += strlen(target);
    }
    return at;
}

char *clang_refill_dependencies(const char *text, const Strings *argv) {
    g_autoptr(GString) targets = g_string_new("");
    const char *at = refill_targets(text, argv, targets);
    if (!at || *at != ':')
        return NULL;
    g_autoptr(Strings) names = strings_new();
    const char *rest = read_names(at + 1, names);
    return write_rule(targets->str, names, rest);
}
