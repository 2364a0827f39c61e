#include "base/output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"

static bool make_folder_for(const char *path, GError **error) {
    g_autofree char *folder = g_path_get_dirname(path);
    return g_mkdir_with_parents(folder, 0777) == 0 ||
           fail_errno(error, "cannot make the folder %s", folder);
}

static bool write_through(const char *path, const void *data, size_t length, GError **error) {
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool ok =
        (fd >= 0 && fd_write_all(fd, data, length)) || fail_errno(error, "cannot write %s", path);
    if (fd >= 0)
        close(fd);
    return ok;
}

bool output_write(const char *path, const void *data, size_t length, int mode, GError **error) {
    struct stat old;
    if (stat(path, &old) != 0)
        return make_folder_for(path, error) &&
               g_file_set_contents_full(
                   path, data, (gssize)length,
                   G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, mode, error);
    if (!S_ISREG(old.st_mode))
        return write_through(path, data, length, error);
    struct stat new;
    return file_update(path, data, length, error) &&
           ((stat(path, &new) == 0 && new.st_mode == old.st_mode) ||
            chmod(path, old.st_mode & 07777) == 0 ||
            fail_errno(error, "cannot keep the mode of %s", path));
}

bool output_link(const char *path, const char *target, GError **error) {
    g_autofree char *old = g_file_read_link(path, NULL);
    if (g_strcmp0(old, target) == 0)
        return true;
    unlink(path);
    return make_folder_for(path, error) &&
           (symlink(target, path) == 0 || fail_errno(error, "cannot make the link %s", path));
}
