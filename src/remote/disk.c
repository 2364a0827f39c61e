// A call on a network disk can block for ever, so a thread makes the calls, and may be abandoned.
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/staged.h"
#include "remote/transfer.h"

typedef struct {
    char *root, *path;
    int fd;
    bool put;
    GAsyncQueue *events;
    int failure; // an errno
} Copy;

enum { PROGRESS = 1, ENDED, CHUNK = 1 << 16 };

static void copy_clear(void *data) {
    Copy *copy = data;
    g_free(copy->root);
    g_free(copy->path);
    close(copy->fd);
    g_async_queue_unref(copy->events);
}

static bool pump(const Copy *copy, int from, int to) {
    char buffer[CHUNK];
    ssize_t count;
    while ((count = read(from, buffer, sizeof buffer)) > 0 && fd_write_all(to, buffer, count))
        g_async_queue_push(copy->events, GINT_TO_POINTER(PROGRESS));
    return count == 0;
}

static bool get(const Copy *copy) {
    int from = open(copy->path, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return errno == ENOENT;
    bool ok = pump(copy, from, copy->fd);
    close(from);
    return ok;
}

static bool make_folders_for(const char *path, mode_t mode) {
    g_autofree char *folder = g_path_get_dirname(path);
    if (access(folder, F_OK) == 0)
        return true;
    if (!make_folders_for(folder, mode))
        return false;
    if (mkdir(folder, mode) != 0)
        return errno == EEXIST;
    chmod(folder, mode);
    return true;
}

// The root's permissions, not each writer's umask, say who shares the cache.
static bool put(const Copy *copy) {
    struct stat root;
    if (g_mkdir_with_parents(copy->root, 0777) != 0 || stat(copy->root, &root) != 0 ||
        !make_folders_for(copy->path, root.st_mode & 02777))
        return false;
    g_autoptr(Staged) staged = staged_new(copy->path, 0600);
    if (!staged)
        return false;
    if (!staged->direct)
        fchmod(staged->fd, root.st_mode & 0666);
    return pump(copy, copy->fd, staged->fd) && staged_commit(staged);
}

static void *work(void *data) {
    Copy *copy = data;
    copy->failure = (copy->put ? put(copy) : get(copy)) ? 0 : errno ? errno : EIO;
    g_async_queue_push(copy->events, GINT_TO_POINTER(ENDED));
    g_atomic_rc_box_release_full(copy, copy_clear);
    return NULL;
}

static bool wait_for(Copy *copy, int patience, GError **error) {
    int event = PROGRESS;
    while (event == PROGRESS)
        event = GPOINTER_TO_INT(
            g_async_queue_timeout_pop(copy->events, (guint64)patience * G_USEC_PER_SEC));
    if (event != ENDED)
        return fail(error, "its folder does not answer");
    if (!copy->failure)
        return true;
    if (!copy->put)
        return fail(error, "%s", g_strerror(copy->failure));
    g_set_error_literal(error, TRANSFER_REFUSED, 0, g_strerror(copy->failure));
    return false;
}

bool disk_transfer(const Transfer *transfer, GError **error) {
    Copy *copy = g_atomic_rc_box_new(Copy);
    *copy = (Copy){g_strdup(transfer->location),
                   g_build_filename(transfer->location, transfer->name, NULL),
                   fcntl(transfer->fd, F_DUPFD_CLOEXEC, 0), transfer->put, g_async_queue_new()};
    GThread *thread = g_thread_try_new("shared cache", work, g_atomic_rc_box_acquire(copy), error);
    bool ok = thread && wait_for(copy, transfer->patience, error);
    if (thread)
        g_thread_unref(thread);
    else
        g_atomic_rc_box_release(copy);
    g_atomic_rc_box_release_full(copy, copy_clear);
    return ok;
}
