#include "base/paths.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/quoting.h"

char *path_real(const char *path) {
    return path ? realpath(path, NULL) : NULL;
}

bool path_is_within(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

static int highest_version_first(const void *a, const void *b) {
    return strverscmp(*(char *const *)b, *(char *const *)a);
}

static void add_existing(Strings *found, const char *path) {
    if (access(path, F_OK) == 0)
        g_ptr_array_add(found, g_canonicalize_filename(path, NULL));
}

static void add_matches(Strings *found, const char *root, const char *pattern) {
    if (!strpbrk(pattern, "*?[")) {
        g_autofree char *path = g_strconcat(root, "/", pattern, NULL);
        add_existing(found, path);
        return;
    }
    g_autofree char *literal = backslash_escape(root, "*?[\\");
    g_autofree char *whole = g_strconcat(literal, "/", pattern, NULL);
    glob_t matches;
    if (glob(whole, GLOB_NOSORT, NULL, &matches) == 0) {
        qsort(matches.gl_pathv, matches.gl_pathc, sizeof(char *), highest_version_first);
        for (size_t i = 0; i < matches.gl_pathc; i++)
            add_existing(found, matches.gl_pathv[i]);
    }
    globfree(&matches);
}

static Strings *match(const char *root, const char *patterns, bool first_only) {
    Strings *found = strings_new();
    if (!root || !patterns)
        return found;
    g_auto(GStrv) each = g_strsplit(patterns, " ", -1);
    for (int i = 0; each[i] && !(first_only && found->len); i++)
        add_matches(found, root, each[i]);
    return found;
}

Strings *paths_matching(const char *root, const char *patterns) {
    return match(root, patterns, false);
}

char *path_matching(const char *root, const char *patterns) {
    g_autoptr(Strings) found = match(root, patterns, true);
    return found->len ? g_ptr_array_steal_index(found, 0) : NULL;
}

char *path_below_any(const Strings *roots, const char *patterns, const char **root) {
    for (guint i = 0; i < roots->len; i++) {
        char *path = path_matching(strings_at(roots, i), patterns);
        if (path && root)
            *root = strings_at(roots, i);
        if (path)
            return path;
    }
    return NULL;
}

Strings *search_path(const char *variable) {
    Strings *entries = strings_new();
    const char *value = g_getenv(variable);
    g_auto(GStrv) parts = g_strsplit(value ? value : "", ":", -1);
    for (int i = 0; parts[i]; i++)
        if (*parts[i])
            strings_add(entries, parts[i]);
    return entries;
}
