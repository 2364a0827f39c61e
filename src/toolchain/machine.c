#include "toolchain/machine.h"

#include <string.h>

#include "base/files.h"
#include "base/paths.h"
#include "base/settings.h"

#define SITE_PACKAGES "lib/python3*/site-packages lib/python3*/dist-packages"

enum { SMALL_FILE_LIMIT = 1 << 20 };

const char *machine_root(void) {
    const char *root = setting("GPUMAKE_SYSTEM_ROOT");
    return root ? root : "/.";
}

bool machine_has(const char *patterns) {
    g_autofree char *path = path_matching(machine_root(), patterns);
    return path != NULL;
}

char *read_below(const char *folder, const char *patterns) {
    g_autofree char *path = path_matching(folder, patterns);
    char *text = path ? file_read_text(path, SMALL_FILE_LIMIT, NULL, NULL) : NULL;
    return text ? g_strstrip(text) : NULL;
}

bool machine_searches(const char *folder) {
    return g_strv_contains(VECTOR("/usr/include", "/usr/include/" MULTIARCH, "/usr/lib",
                                  "/usr/lib64", "/usr/lib/" MULTIARCH),
                           folder);
}

static bool visit_each(const Strings *folders, const char *reason, PlaceVisitor *visit,
                       void *data) {
    for (guint i = 0; i < folders->len; i++)
        if (visit(strings_at(folders, i), reason, data))
            return true;
    return false;
}

static bool visit_site_packages(const char *prefix, const char *reason, PlaceVisitor *visit,
                                void *data) {
    g_autoptr(Strings) sites = paths_matching(prefix, SITE_PACKAGES);
    return visit_each(sites, reason, visit, data);
}

// The prefix of the python3 on PATH. Its link is not followed, for it leads out of a venv.
static char *python_prefix(void) {
    g_autofree char *python = g_find_program_in_path("python3");
    g_autofree char *bin = python ? g_path_get_dirname(python) : NULL;
    return bin ? g_path_get_dirname(bin) : NULL;
}

bool machine_visit_environments(PlaceVisitor *visit, void *data) {
    const char *conda = g_getenv("CONDA_PREFIX"), *venv = g_getenv("VIRTUAL_ENV");
    g_autoptr(Strings) python_path = search_path("PYTHONPATH");
    g_autoptr(Strings) cmake_path = search_path("CMAKE_PREFIX_PATH");
    g_autofree char *python = python_prefix();
    g_autofree char *user = g_build_filename(g_get_home_dir(), ".local", NULL);
    return visit_each(python_path, "on PYTHONPATH", visit, data) ||
           (venv && *venv && visit_site_packages(venv, "in VIRTUAL_ENV", visit, data)) ||
           (conda && *conda &&
            (visit(conda, "in CONDA_PREFIX", data) ||
             visit_site_packages(conda, "in CONDA_PREFIX", visit, data))) ||
           visit_each(cmake_path, "on CMAKE_PREFIX_PATH", visit, data) ||
           visit_site_packages(python, "among the packages of python3", visit, data) ||
           visit_site_packages(user, "among the user's Python packages", visit, data);
}

bool is_launcher_link(const char *path) {
    g_autofree char *real = path_real(path);
    return real &&
           g_strv_contains(VECTOR("ccache", "sccache", "distcc", "icecc", "gpumake", "gpumake-cc"),
                           strrchr(real, '/') + 1);
}

char *script_text(const char *path) {
    char *text = path ? file_read_text(path, SMALL_FILE_LIMIT, NULL, NULL) : NULL;
    if (text && !g_str_has_prefix(text, "#!"))
        g_clear_pointer(&text, g_free);
    return text;
}
