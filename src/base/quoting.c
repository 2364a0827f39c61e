#include "base/quoting.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

char *shell_word(const char *word) {
    bool safe = *word && !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=/.,:@%")];
    return safe ? g_strdup(word) : g_shell_quote(word);
}

char *shell_join(const char *const *words) {
    GString *line = g_string_new("");
    for (; *words; words++) {
        g_autofree char *word = shell_word(*words);
        g_string_append_printf(line, "%s%s", line->len ? " " : "", word);
    }
    return g_string_free(line, FALSE);
}

char *backslash_escape(const char *text, const char *special) {
    GString *out = g_string_new("");
    for (; *text; text++) {
        if (strchr(special, *text))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *text);
    }
    return g_string_free(out, FALSE);
}
