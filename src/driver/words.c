#include "driver/words.h"

#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/quoting.h"

#define WHITE_SPACE " \t\n\r\f\v"

enum { FILE_SIZE_LIMIT = 64 << 20, FILE_COUNT_LIMIT = 2000, DEPTH_LIMIT = 32 };

Strings *words_split(const char *text, const char *separators) {
    Strings *words = strings_new();
    separators = separators ? separators : WHITE_SPACE;
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        GString *word = g_string_new("");
        for (char quote = '\0'; *text && (quote || !strchr(separators, *text)); text++) {
            if (*text == '\\' && text[1])
                g_string_append_c(word, *++text);
            else if (quote ? *text == quote : *text == '"' || *text == '\'')
                quote = quote ? '\0' : *text;
            else
                g_string_append_c(word, *text);
        }
        g_ptr_array_add(words, g_string_free(word, FALSE));
    }
    return words;
}

char *words_to_response(const char *const *words) {
    GString *text = g_string_new("");
    for (; *words; words++) {
        g_autofree char *word = backslash_escape(*words, "\"\\");
        g_string_append_printf(text, "\"%s\"\n", word);
    }
    return g_string_free(text, FALSE);
}

static bool expand(const char *const *words, Strings *out, int depth, int *files, GError **error) {
    for (; *words; words++) {
        const char *path = *words + 1;
        // As in gcc, a word that names no file stays as it is: -Wl,-rpath @loader_path.
        if (**words != '@' || !g_file_test(path, G_FILE_TEST_EXISTS)) {
            strings_add(out, *words);
            continue;
        }
        if (depth == DEPTH_LIMIT || ++*files > FILE_COUNT_LIMIT)
            return fail(error, "%s: response files may nest %d deep and number %d", path,
                        DEPTH_LIMIT, FILE_COUNT_LIMIT);
        g_autofree char *text = file_read_text(path, FILE_SIZE_LIMIT, NULL, error);
        g_autoptr(Strings) inner = text ? words_split(text, NULL) : NULL;
        if (!inner || !expand(strings_vector(inner), out, depth + 1, files, error))
            return false;
    }
    return true;
}

Strings *words_expand(const char *const *words, GError **error) {
    g_autoptr(Strings) out = strings_new();
    int files = 0;
    return expand(words, out, 0, &files, error) ? g_steal_pointer(&out) : NULL;
}
