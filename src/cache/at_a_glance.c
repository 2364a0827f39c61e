#include "cache/at_a_glance.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/paths.h"
#include "cache/facts.h"
#include "cache/memo.h"

enum { WORTH_REMEMBERING = 4 };

// A broken link does not count: its target could appear without a change to this folder.
static bool none_exists(const GPtrArray *paths) {
    struct stat info;
    for (guint i = 0; i < paths->len; i++)
        if (lstat(paths->pdata[i], &info) == 0 || (errno != ENOENT && errno != ENOTDIR))
            return false;
    return true;
}

static size_t folder_length(const char *path) {
    return path_name(path) - path;
}

static bool is_beside(const char *path, const char *other, size_t length) {
    return folder_length(path) == length && memcmp(path, other, length) == 0;
}

// The paths are in one folder, whose name is their first `length` bytes.
static bool folder_lacks(const GPtrArray *paths, size_t length) {
    g_autofree char *folder = g_strndup(paths->pdata[0], length);
    gint64 now = file_clock();
    struct stat info;
    // The kernel's own file systems do not date their folders, and give them no size.
    if (paths->len < WORTH_REMEMBERING || stat(folder, &info) != 0 || !info.st_size)
        return none_exists(paths);
    Stamp stamp = stamp_of(&info);
    Hasher hasher = hasher_new("absent");
    hasher_value(&hasher, stamp);
    for (guint i = 0; i < paths->len; i++)
        hasher_string(&hasher, (const char *)paths->pdata[i] + length);
    Digest key = hasher_digest(&hasher);
    if (memo_number(&key))
        return true;
    bool lacks = none_exists(paths);
    if (lacks && stamp_is_before(&stamp, now))
        memo_put_number(&key, 1);
    return lacks;
}

bool absences_hold(GBytes *stored) {
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    size_t length = 0;
    for (FactCursor fact = facts_cursor(stored); facts_next(&fact);) {
        if (fact.kind != FACT_MISSING)
            continue;
        if (paths->len && !is_beside(fact.name, paths->pdata[0], length)) {
            if (!folder_lacks(paths, length))
                return false;
            g_ptr_array_set_size(paths, 0);
        }
        length = folder_length(fact.name);
        g_ptr_array_add(paths, (char *)fact.name);
    }
    return !paths->len || folder_lacks(paths, length);
}

// The folder of the last file. Most of a stat() is the walk to it, so a second file opens it.
typedef struct {
    const char *path;
    size_t length;
    int fd;
} Folder;

static void folder_clear(Folder *folder) {
    if (folder->fd >= 0)
        close(folder->fd);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Folder, folder_clear)

static bool stat_next(Folder *last, const char *path, struct stat *info) {
    size_t length = folder_length(path);
    if (!is_beside(path, last->path, last->length)) {
        folder_clear(last);
        *last = (Folder){path, length, -1};
    } else if (last->fd < 0 && length) {
        g_autofree char *folder = g_strndup(path, length);
        last->fd = open(folder, O_PATH | O_CLOEXEC);
    }
    return (last->fd < 0 ? stat(path, info) : fstatat(last->fd, path + length, info, 0)) == 0;
}

// Hashes each file's stamp with its expected digest. With `verify`, the two must belong together.
static bool stamps_key(GBytes *stored, bool verify, bool *settled, Digest *key) {
    gint64 now = file_clock();
    Hasher hasher = hasher_new("contents hold");
    g_auto(Folder) last = {"", 0, -1};
    for (FactCursor fact = facts_cursor(stored); facts_next(&fact);) {
        if (fact.kind != FACT_FILE)
            continue;
        struct stat info;
        Stamp stamp;
        Digest actual;
        if (verify ? !memo_file_digest(fact.name, &actual, &stamp) ||
                         !digest_equal(&actual, &fact.value)
                   : !stat_next(&last, fact.name, &info))
            return false;
        if (!verify)
            stamp = stamp_of(&info);
        *settled &= stamp_is_before(&stamp, now);
        hasher_value(&hasher, stamp);
        hasher_value(&hasher, fact.value);
    }
    *key = hasher_digest(&hasher);
    return true;
}

bool contents_hold(GBytes *stored) {
    Digest key;
    bool settled = true;
    if (stamps_key(stored, false, &settled, &key) && memo_number(&key))
        return true;
    if (!stamps_key(stored, true, &settled, &key))
        return false;
    if (settled)
        memo_put_number(&key, 1);
    return true;
}
