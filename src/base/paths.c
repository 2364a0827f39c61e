#include "base/paths.h"

#include <elf.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/quoting.h"

char *path_real(const char *path) {
    return path ? realpath(path, NULL) : NULL;
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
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

bool path_is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

char *program_on_path(const char *name, const char *path, const char *except) {
    if (strchr(name, '/'))
        return g_strdup(name);
    g_auto(GStrv) folders = g_strsplit(path ? path : "/usr/bin:/bin", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *program = g_strconcat(**folder ? *folder : ".", "/", name, NULL);
        if (access(program, X_OK) == 0 && !g_file_test(program, G_FILE_TEST_IS_DIR) &&
            !(except && path_is_same_file(program, except)))
            return g_steal_pointer(&program);
    }
    return NULL;
}

bool program_is_native(const char *path) {
    char start[SELFMAG];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool native = read(fd, start, SELFMAG) == SELFMAG && memcmp(start, ELFMAG, SELFMAG) == 0;
    close(fd);
    return native;
}
