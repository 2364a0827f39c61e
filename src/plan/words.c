#include "plan/words.h"

#include <string.h>

#include "base/error.h"

static const char *expand_variable(const char *at, char **env, GString *word) {
    const char *end = at;
    while (g_ascii_isalpha(*end) || *end == '_' || (end > at && g_ascii_isdigit(*end)))
        end++;
    g_autofree char *name = g_strndup(at, end - at);
    const char *value = g_environ_getenv(env, name);
    if (!value)
        return NULL; // the shell has variables of its own
    g_string_append(word, value);
    return end;
}

// Each reader takes the text after the opening quote, and returns that after the closing one.
static const char *read_double_quoted(const char *at, char **env, GString *word) {
    while (at && *at != '"') {
        if (!*at || *at == '`')
            return NULL;
        if (*at == '$') {
            at = expand_variable(at + 1, env, word);
            continue;
        }
        if (*at == '\\' && at[1] && strchr("\"\\$`", at[1]))
            at++;
        g_string_append_c(word, *at++);
    }
    return at ? at + 1 : NULL;
}

static const char *read_single_quoted(const char *at, GString *word) {
    const char *end = strchr(at, '\'');
    if (end)
        g_string_append_len(word, at, end - at);
    return end ? end + 1 : NULL;
}

static const char *read_word(const char *at, char **env, GString *word) {
    if (*at == '#' || *at == '~')
        return NULL;
    while (at && *at && *at != ' ' && *at != '\t') {
        if (*at == '"') {
            at = read_double_quoted(at + 1, env, word);
        } else if (*at == '\'') {
            at = read_single_quoted(at + 1, word);
        } else if (strchr("$`*?[{;&|<>()\n", *at) || (*at == '\\' && !*++at)) {
            return NULL;
        } else {
            g_string_append_c(word, *at++);
        }
    }
    return at;
}

Strings *shell_split(const char *line, char **env, GError **error) {
    g_autoptr(Strings) words = strings_new();
    g_autoptr(GString) word = g_string_new("");
    for (const char *at = line; *(at += strspn(at, " \t"));) {
        at = read_word(at, env, g_string_truncate(word, 0));
        if (!at) {
            fail(error, "a step has an argument that only a shell can read");
            return NULL;
        }
        strings_add(words, word->str);
    }
    return g_steal_pointer(&words);
}
