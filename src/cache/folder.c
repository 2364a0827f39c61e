#include "cache/folder.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/settings.h"

static char *folder;
static GError *problem;

const char *cache_root(void) {
    static char *root;
    const char *chosen = setting("GPUMAKE_CACHE_DIR");
    if (root)
        return root;
    if (!chosen)
        root = g_build_filename(g_get_user_cache_dir(), "gpumake", NULL);
    else if (g_str_has_prefix(chosen, "~/"))
        root = g_build_filename(g_get_home_dir(), chosen + 2, NULL);
    else if (g_path_is_absolute(chosen))
        root = g_strdup(chosen);
    else
        root = g_canonicalize_filename(chosen, NULL);
    return root;
}

bool private_folder(const char *path, GError **error) {
    struct stat info;
    if (lstat(path, &info) != 0 && (g_mkdir_with_parents(path, 0700) != 0 || lstat(path, &info)))
        return fail_errno(error, "cannot make %s", path);
    if (!S_ISDIR(info.st_mode) || info.st_uid != geteuid())
        return fail(error, "%s is not a folder of this user", path);
    return !(info.st_mode & 077) || chmod(path, info.st_mode & 0700) == 0 ||
           fail_errno(error, "cannot make %s private", path);
}

char *cache_path(const char *name) {
    if (!folder) {
        // All that gpumake makes or removes is below this one name.
        folder = g_build_filename(cache_root(), "gpumake-data", NULL);
        private_folder(folder, &problem);
    }
    return problem ? NULL : g_build_filename(folder, name, NULL);
}

const char *cache_problem(void) {
    g_free(cache_path(""));
    return problem ? problem->message : NULL;
}

guint64 cache_size_limit(void) {
    static guint64 limit;
    if (!limit)
        limit = setting_number("GPUMAKE_CACHE_SIZE", 10ULL << 30);
    return limit;
}
