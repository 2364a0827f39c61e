#include "exec/workspace.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/strings.h"
#include "cache/folder.h"

enum { TRIES = 20 };

struct Workspace {
    char *path;
    int lock; // held on the folder for as long as it is in use
    guint folders;
    bool crowded;
};

static int lock_folder(const char *path) {
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0) {
        close(fd);
        return -1;
    }
    return fd;
}

static guint own_count;

// The folders of all that use one cache start with this.
static char *kin_name(void) {
    return g_strdup_printf("%08x", g_str_hash(cache_root()));
}

// Returns how many of those in use have names that start with `kin`.
static guint sweep(const char *parent, const char *kin) {
    guint count = 0;
    g_autoptr(Strings) names = folder_names(parent);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(parent, strings_at(names, i), NULL);
        int lock = lock_folder(path);
        if (lock >= 0) {
            file_remove_tree(path);
            close(lock);
        }
        count += lock < 0 && g_str_has_prefix(strings_at(names, i), kin);
    }
    return count;
}

Workspace *workspace_new(GError **error) {
    g_autofree char *name = g_strdup_printf("gpumake-%u", geteuid());
    g_autofree char *parent = g_canonicalize_filename(
        name, g_path_is_absolute(g_get_tmp_dir()) ? g_get_tmp_dir() : "/tmp");
    g_autofree char *kin = kin_name();
    // Another process may remove the parent as it ends, or sweep a folder before it is locked.
    for (int i = 0; i < TRIES; i++) {
        if (!private_folder(parent, i == TRIES - 1 ? error : NULL))
            continue;
        bool crowded = sweep(parent, kin) > own_count;
        g_autofree char *path = g_strconcat(parent, "/", kin, "XXXXXX", NULL);
        int lock = g_mkdtemp(path) ? lock_folder(path) : -1;
        if (lock >= 0 && access(path, F_OK) == 0) {
            own_count++;
            return g_memdup2(&(Workspace){g_steal_pointer(&path), lock, 0, crowded},
                             sizeof(Workspace));
        }
        if (i == TRIES - 1)
            fail_errno(error, "cannot make a folder in %s", parent);
        if (lock >= 0)
            close(lock);
    }
    return NULL;
}

char *workspace_folder(Workspace *workspace, GError **error) {
    g_autofree char *path = g_strdup_printf("%s/%u", workspace->path, workspace->folders++);
    if (mkdir(path, 0700) == 0)
        return g_steal_pointer(&path);
    fail_errno(error, "cannot make a temporary folder");
    return NULL;
}

bool workspace_is_crowded(const Workspace *workspace) {
    return workspace->crowded;
}

bool workspace_stayed_alone(const Workspace *workspace) {
    g_autofree char *parent = g_path_get_dirname(workspace->path), *kin = kin_name();
    return !workspace->crowded && sweep(parent, kin) <= own_count;
}

void workspace_free(Workspace *workspace) {
    // A step that was just killed may still create a file.
    for (int i = 0; i < TRIES && !file_remove_tree(workspace->path); i++)
        g_usleep(1000);
    close(workspace->lock);
    own_count--;
    g_autofree char *parent = g_path_get_dirname(workspace->path);
    rmdir(parent);
    g_free(workspace->path);
    g_free(workspace);
}
