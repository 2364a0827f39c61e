#include "base/staged.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

Staged *staged_new(const char *path, int mode) {
    Staged *staged = g_new0(Staged, 1);
    staged->path = g_strdup(path);
    struct stat old;
    staged->direct = stat(path, &old) == 0 && !S_ISREG(old.st_mode);
    g_autofree char *folder = g_path_get_dirname(path);
    staged->fd = staged->direct ? open(path, O_WRONLY | O_CLOEXEC)
                                : open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
    if (staged->fd < 0 && !staged->direct && (errno == EOPNOTSUPP || errno == EISDIR)) {
        staged->temporary = g_build_filename(folder, ".gpumake-XXXXXX", NULL);
        staged->fd = g_mkstemp_full(staged->temporary, O_RDWR | O_CLOEXEC, mode);
    }
    if (staged->fd >= 0)
        return staged;
    int reason = errno;
    g_clear_pointer(&staged->temporary, g_free);
    staged_free(staged);
    errno = reason;
    return NULL;
}

bool staged_commit(Staged *staged) {
    if (staged->direct)
        return true;
    if (staged->temporary) {
        // A network file system reports a full disk only as a file is closed.
        if (close(dup(staged->fd)) != 0 || rename(staged->temporary, staged->path) != 0)
            return false;
        g_clear_pointer(&staged->temporary, g_free);
        return true;
    }
    char self[32];
    g_snprintf(self, sizeof self, "/proc/self/fd/%d", staged->fd);
    while (linkat(AT_FDCWD, self, AT_FDCWD, staged->path, AT_SYMLINK_FOLLOW) != 0)
        if (errno != EEXIST || (unlink(staged->path) != 0 && errno != ENOENT))
            return false;
    return true;
}

void staged_free(Staged *staged) {
    if (!staged)
        return;
    if (staged->fd >= 0)
        close(staged->fd);
    if (staged->temporary)
        unlink(staged->temporary);
    g_free(staged->temporary);
    g_free(staged->path);
    g_free(staged);
}

bool fd_append_file(int fd, const char *path) {
    int from = open(path, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return false;
    ssize_t count;
    while ((count = sendfile(fd, from, NULL, 1 << 30)) > 0)
        continue;
    close(from);
    return count == 0;
}
