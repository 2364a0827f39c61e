#include "cache/at_a_glance.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/paths.h"
#include "cache/copies.h"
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
    Stamp stamp;
    if (paths->len < WORTH_REMEMBERING || !folder_stamp(folder, &stamp))
        return none_exists(paths);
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

// The last path looked at. Most of a stat() is the walk to a folder, so a second file opens it.
typedef struct {
    const char *path;
    struct stat info;
    size_t length; // of its folder's name
    int fd;        // of its folder
} Look;

static void look_clear(Look *look) {
    if (look->fd >= 0)
        close(look->fd);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Look, look_clear)

static bool look_at(Look *last, const char *path) {
    size_t length = folder_length(path);
    if (!is_beside(path, last->path, last->length)) {
        look_clear(last);
        *last = (Look){.length = length, .fd = -1};
    } else if (*path && strcmp(path, last->path) == 0) {
        return true;
    } else if (last->fd < 0 && length) {
        g_autofree char *folder = g_strndup(path, length);
        last->fd = open(folder, O_PATH | O_CLOEXEC);
    }
    last->path = path;
    return (last->fd < 0 || !path[length] ? stat(path, &last->info)
                                          : fstatat(last->fd, path + length, &last->info, 0)) == 0;
}

bool is_about_files(FactKind kind) {
    return kind == FACT_FILE || kind == FACT_TYPE || kind == FACT_COPIES || kind == FACT_COPY_DATES;
}

// With `verify`, the stamp is that of a file with the expected contents.
static bool stamp_file(Look *last, const FactCursor *fact, bool verify, Stamp *stamp) {
    Digest actual;
    if (verify)
        return memo_file_digest(fact->name, &actual, stamp) && digest_equal(&actual, &fact->value);
    if (!look_at(last, fact->name))
        return false;
    *stamp = stamp_of(&last->info);
    return true;
}

// Checks the types, and hashes the files' stamps with the facts that follow from them: a fact about
// copies names only files that have a fact of their own. With `verify`, those facts must hold.
static bool stamps_key(GBytes *stored, bool verify, bool *settled, Digest *key) {
    gint64 now = file_clock();
    Hasher hasher = hasher_new("contents hold");
    g_auto(Look) last = {"", .fd = -1};
    for (FactCursor fact = facts_cursor(stored); facts_next(&fact);) {
        Digest actual = fact.value;
        Stamp stamp;
        if (fact.kind == FACT_FILE) {
            if (!stamp_file(&last, &fact, verify, &stamp))
                return false;
            *settled &= stamp_is_before(&stamp, now);
            hasher_value(&hasher, stamp);
            hasher_value(&hasher, fact.value);
        } else if (fact.kind == FACT_TYPE) {
            actual = look_at(&last, fact.name) ? type_of(&last.info) : (Digest){0};
        } else if (is_about_files(fact.kind)) {
            actual = verify ? copies_now(fact.kind, fact.name) : actual;
            hasher_string(&hasher, fact.name);
            hasher_value(&hasher, fact.value);
        }
        if (!digest_equal(&actual, &fact.value))
            return false;
    }
    *key = hasher_digest(&hasher);
    return true;
}

bool files_hold(GBytes *stored) {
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
