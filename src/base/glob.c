#include "base/glob.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"

static bool is_any_depth(const char *part) {
    return part && strcmp(part, "**") == 0;
}

// Going back only to the last ** is enough, so the time stays polynomial.
bool glob_match(const char *pattern, const char *path) {
    g_auto(GStrv) parts = g_strsplit(pattern, "/", -1);
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    char **part = parts, **name = names, **retry_part = NULL, **retry_name = NULL;
    while (*name) {
        if (is_any_depth(*part)) {
            retry_part = ++part;
            retry_name = name;
        } else if (*part && fnmatch(*part, *name, 0) == 0) {
            part++;
            name++;
        } else if (retry_part) {
            part = retry_part;
            name = ++retry_name;
        } else {
            return false;
        }
    }
    while (is_any_depth(*part))
        part++;
    return !*part;
}

typedef struct {
    const char *root;
    Strings *files;
    Strings *folders;
    GHashTable *visited; // a folder with a place in the pattern, which several ** can reach again
} Walk;

static char *locate(const Walk *walk, const char *path) {
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(walk->root, path, NULL);
}

static bool is_a(const Walk *walk, const char *path, GFileTest test) {
    g_autofree char *full = locate(walk, path);
    return g_file_test(full, test);
}

static void expand(Walk *walk, const char *prefix, char **part);

static void expand_entry(Walk *walk, const char *prefix, const char *name, char **part, bool wild) {
    g_autofree char *path = g_strconcat(prefix, name, NULL);
    if (!*part) {
        if (is_a(walk, path, G_FILE_TEST_IS_REGULAR))
            strings_add(walk->files, path);
    } else if (is_a(walk, path, G_FILE_TEST_IS_DIR)) {
        g_autofree char *folder = g_strconcat(path, "/", NULL);
        g_autofree char *tag = g_strconcat(folder, "CACHEDIR.TAG", NULL);
        if (!wild || !is_a(walk, tag, G_FILE_TEST_EXISTS))
            expand(walk, folder, part);
    }
}

static void expand(Walk *walk, const char *prefix, char **part) {
    if (!g_hash_table_add(walk->visited, g_strdup_printf("%p %s", (void *)part, prefix)))
        return;
    g_autofree char *folder = locate(walk, prefix);
    if (!strpbrk(*part, "*?[\\")) {
        g_autofree char *path = g_strconcat(prefix, *part, NULL);
        if (!part[1] || !is_a(walk, path, G_FILE_TEST_IS_DIR))
            strings_add(walk->folders, folder);
        expand_entry(walk, prefix, *part, part + 1, false);
        return;
    }
    strings_add(walk->folders, folder);
    g_autoptr(GPtrArray) names = folder_names(folder);
    if (is_any_depth(*part) && part[1])
        expand(walk, prefix, part + 1);
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        if (fnmatch(*part, name, FNM_PERIOD) != 0)
            continue;
        if (!is_any_depth(*part) || !part[1])
            expand_entry(walk, prefix, name, part + 1, true);
        g_autofree char *path = g_strconcat(prefix, name, NULL);
        if (is_any_depth(*part) && !is_a(walk, path, G_FILE_TEST_IS_SYMLINK))
            expand_entry(walk, prefix, name, part, true);
    }
}

void glob_expand(const char *root, const char *pattern, Strings *files, Strings *folders) {
    g_auto(GStrv) parts = g_strsplit(pattern, "/", -1);
    g_autoptr(GHashTable) visited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Walk walk = {root, files, folders, visited};
    if (*parts)
        expand(&walk, "", parts);
}
