#include "project/install.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/output.h"

static const char *const kind_names[] = {"data", "program", "link"};

void install_plan(Strings *installs, InstallKind kind, const char *from, const char *to) {
    strings_add_all(installs, VECTOR(kind_names[kind], from, to));
}

// A running program keeps the old file, since the new one is renamed into its place.
static bool install_file(const char *from, const char *to, int mode, GError **error) {
    g_autoptr(GMappedFile) file = g_mapped_file_new(from, FALSE, error);
    if (!file)
        return false;
    size_t length = g_mapped_file_get_length(file);
    return output_write(to, length ? g_mapped_file_get_contents(file) : "", length, mode, error) &&
           (chmod(to, mode) == 0 || fail_errno(error, "cannot set the mode of %s", to));
}

bool install_run(const BuildFolder *folder, const char *prefix, GError **error) {
    g_autoptr(Strings) list = build_folder_load(folder, "installs");
    g_autofree char *absolute = g_canonicalize_filename(prefix, NULL);
    const char *stage = g_getenv("DESTDIR");
    umask(022);
    for (guint i = 0; i + 2 < list->len; i += 3) {
        const char *kind = strings_at(list, i);
        g_autofree char *from = g_build_filename(folder->path, strings_at(list, i + 1), NULL);
        g_autofree char *to =
            g_build_filename(stage ? stage : "", absolute, strings_at(list, i + 2), NULL);
        int mode = strcmp(kind, kind_names[INSTALL_PROGRAM]) == 0 ? 0755 : 0644;
        if (strcmp(kind, kind_names[INSTALL_LINK]) == 0
                ? !output_link(to, strings_at(list, i + 1), error)
                : !install_file(from, to, mode, error))
            return false;
        puts(to);
    }
    return true;
}
