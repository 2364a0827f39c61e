#include "base/glob.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>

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

bool glob_match_any(const Strings *patterns, const char *path) {
    for (guint i = 0; i < patterns->len; i++)
        if (glob_match(strings_at(patterns, i), path))
            return true;
    return false;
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

typedef struct {
    const char *path;
    int type; // from the folder's listing, which mostly spares a stat; or DT_UNKNOWN
} Entry;

static bool entry_is(const Walk *walk, Entry entry, int type, GFileTest test) {
    bool is_known = entry.type != DT_UNKNOWN && (entry.type != DT_LNK || type == DT_LNK);
    return is_known ? entry.type == type : is_a(walk, entry.path, test);
}

static void expand(Walk *walk, const char *prefix, char **part);

// `part` is what is left of the pattern after the entry.
static void expand_entry(Walk *walk, Entry entry, char **part, bool is_wild) {
    if (!*part) {
        if (entry_is(walk, entry, DT_REG, G_FILE_TEST_IS_REGULAR))
            strings_add(walk->files, entry.path);
    } else if (entry_is(walk, entry, DT_DIR, G_FILE_TEST_IS_DIR)) {
        g_autofree char *folder = g_strconcat(entry.path, "/", NULL);
        g_autofree char *tag = g_strconcat(folder, "CACHEDIR.TAG", NULL);
        if (!is_wild || !is_a(walk, tag, G_FILE_TEST_EXISTS))
            expand(walk, folder, part);
    }
}

static void expand_wild(Walk *walk, const char *prefix, const char *folder, char **part) {
    DIR *listing = opendir(folder);
    for (const struct dirent *item; listing && (item = readdir(listing));) {
        if (fnmatch(*part, item->d_name, FNM_PERIOD) != 0 ||
            g_strv_contains(VECTOR(".", ".."), item->d_name))
            continue;
        g_autofree char *path = g_strconcat(prefix, item->d_name, NULL);
        Entry entry = {path, item->d_type};
        if (!is_any_depth(*part) || !part[1])
            expand_entry(walk, entry, part + 1, true);
        if (is_any_depth(*part) && !entry_is(walk, entry, DT_LNK, G_FILE_TEST_IS_SYMLINK))
            expand_entry(walk, entry, part, true);
    }
    if (listing)
        closedir(listing);
    if (is_any_depth(*part) && part[1])
        expand(walk, prefix, part + 1);
}

static void expand(Walk *walk, const char *prefix, char **part) {
    if (!g_hash_table_add(walk->visited, g_strdup_printf("%p %s", (void *)part, prefix)))
        return;
    g_autofree char *folder = locate(walk, prefix), *path = g_strconcat(prefix, *part, NULL);
    bool is_wild = strpbrk(*part, "*?[\\");
    if (is_wild || !part[1] || !is_a(walk, path, G_FILE_TEST_IS_DIR))
        strings_add(walk->folders, folder);
    if (is_wild)
        expand_wild(walk, prefix, folder, part);
    else
        expand_entry(walk, (Entry){path, DT_UNKNOWN}, part + 1, false);
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void glob_expand(const char *root, const char *pattern, Strings *files, Strings *folders) {
    g_auto(GStrv) parts = g_strsplit(pattern, "/", -1);
    g_autoptr(GHashTable) visited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Walk walk = {root, files, folders, visited};
    if (*parts)
        expand(&walk, "", parts);
    g_ptr_array_sort(files, compare_paths);
}
