#include "toolchain/library.h"

#include <string.h>

#include "base/paths.h"
#include "toolchain/machine.h"
#include "toolchain/version.h"

char *library_find(const Strings *folders, const char *name, const char *version) {
    if (strpbrk(name, " */?["))
        return NULL;
    g_autoptr(GString) patterns = g_string_new("");
    g_string_printf(patterns, "libN.so libN.so.%d libN.so.[0-9]* libN.a libN_static.a",
                    version_part(version, 0));
    g_string_replace(patterns, "N", name, 0);
    return path_below_any(folders, patterns->str, NULL);
}

char *library_version(const char *path) {
    g_autofree char *real = path_real(path);
    return real ? version_after(strrchr(real, '/'), ".so.") : NULL;
}

bool is_stubs_folder(const char *folder) {
    g_autofree char *real = path_real(folder);
    g_autofree char *name = g_path_get_basename(real ? real : folder);
    return strcmp(name, "stubs") == 0;
}

void library_add_run_path(const char *path, Strings *flags) {
    g_autofree char *folder = g_path_get_dirname(path);
    // The loader knows where the driver is, and what stands for it here may be a link to a stub.
    const char *name = path + strlen(folder);
    bool is_driver = g_str_has_prefix(name, "/libcuda.") || g_str_has_prefix(name, "/libnvidia-");
    if (is_driver || g_str_has_suffix(path, ".a") || machine_searches(folder) ||
        g_str_has_suffix(folder, "/stubs"))
        return;
    g_autofree char *flag = g_strconcat("-Wl,-rpath,", folder, NULL);
    if (!strchr(folder, ','))
        strings_add_new(flags, flag);
    else if (strings_find(flags, folder) < 0)
        strings_add_all(flags, VECTOR("-Xlinker", "-rpath", "-Xlinker", folder));
}
