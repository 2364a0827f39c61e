#include "base/settings.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"

enum { SETTINGS_SIZE_LIMIT = 1 << 20 };

// "cache_size" and "GPUMAKE_CACHE_SIZE" name the same setting.
static char *canonical_key(const char *key) {
    static const char prefix[] = "GPUMAKE_";
    bool prefixed = g_ascii_strncasecmp(key, prefix, strlen(prefix)) == 0;
    return g_ascii_strdown(prefixed ? key + strlen(prefix) : key, -1);
}

// GKeyFile would refuse values that are not UTF-8 and read backslashes in paths as escapes.
static void load(GHashTable *values, const char *path) {
    g_autoptr(GError) error = NULL;
    g_autofree char *text = file_read_text(path, SETTINGS_SIZE_LIMIT, NULL, &error);
    if (!text) {
        complain("settings ignored: %s", error->message);
        return;
    }
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (int i = 0; lines[i]; i++) {
        char *line = g_strstrip(lines[i]);
        char *equals = strchr(line, '=');
        if (!*line || *line == '#')
            continue;
        if (!equals) {
            complain("%s:%d: line ignored: expected KEY = VALUE", path, i + 1);
            continue;
        }
        *equals = '\0';
        g_hash_table_insert(values, canonical_key(g_strchomp(line)),
                            g_strdup(g_strchug(equals + 1)));
    }
}

static GHashTable *file_values(void) {
    static GHashTable *values;
    if (!values) {
        values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        g_autofree char *path = g_build_filename(g_get_user_config_dir(), "gpumake/settings", NULL);
        if (access(path, F_OK) == 0)
            load(values, path);
    }
    return values;
}

const char *setting(const char *variable) {
    const char *value = g_getenv(variable);
    if (!value) {
        g_autofree char *key = canonical_key(variable);
        value = g_hash_table_lookup(file_values(), key);
    }
    return value && *value ? value : NULL;
}

bool setting_is_on(const char *variable) {
    static const char *const off[] = {"0", "false", "no", "off", NULL};
    const char *value = setting(variable);
    g_autofree char *lower = value ? g_ascii_strdown(value, -1) : NULL;
    return lower && !g_strv_contains(off, lower);
}

bool parse_size(const char *text, guint64 *size) {
    static const char units[] = "KMGT";
    char *end;
    double number = g_ascii_strtod(text, &end);
    if (!g_ascii_isdigit(*text))
        return false;
    end += strspn(end, " ");
    const char *unit = *end ? strchr(units, g_ascii_toupper(*end)) : NULL;
    if (unit) {
        number *= (double)(1ULL << (10 * (unit - units + 1)));
        end += end[1] == 'i' ? 2 : 1;
    }
    if (g_ascii_toupper(*end) == 'B')
        end++;
    if (*end || number >= 0x1p63)
        return false;
    *size = (guint64)number;
    return true;
}

guint64 setting_number(const char *variable, guint64 fallback) {
    const char *value = setting(variable);
    guint64 number = fallback;
    if (value && !parse_size(value, &number))
        complain("%s ignored: '%s' is not a number such as 8, 500M or 5G", variable, value);
    return number;
}
