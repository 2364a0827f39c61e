#include <string.h>

#include "toolchain/component.h"
#include "toolchain/library.h"
#include "toolchain/machine.h"

typedef void FlagAdder(Toolchain *toolchain, const Component *component, Strings *flags);

static void add_needs(Toolchain *toolchain, const Component *component, Strings *flags,
                      FlagAdder *add) {
    const char *needs = component->entry->needs;
    g_auto(GStrv) names = g_strsplit(needs ? needs : "", " ", -1);
    for (int i = 0; names[i]; i++)
        add(toolchain, component_find(toolchain, names[i]), flags);
}

static void add_joined(Strings *flags, const char *option, const char *value) {
    g_autofree char *flag = g_strconcat(option, value, NULL);
    strings_add_new(flags, flag);
}

void component_add_cflags(Toolchain *toolchain, const Component *component, Strings *flags) {
    if (!component->found)
        return;
    // -I/usr/include would break the #include_next in the C++ library's headers.
    for (guint i = 0; i < component->include_dirs->len; i++)
        if (!machine_searches(strings_at(component->include_dirs, i)))
            add_joined(flags, "-I", strings_at(component->include_dirs, i));
    if (strcmp(component->entry->name, "hip") == 0)
        strings_add_new(flags, toolchain_hip_macro(toolchain));
    add_needs(toolchain, component, flags, component_add_cflags);
}

static char *link_flag(const char *path) {
    const char *name = strrchr(path, '/') + 1;
    if (!g_str_has_suffix(name, ".so"))
        return g_strconcat("-l:", name, NULL);
    return g_strdup_printf("-l%.*s", (int)(strlen(name) - strlen("lib.so")), name + strlen("lib"));
}

static void add_library(const char *path, bool is_driver, Strings *flags) {
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *flag = link_flag(path);
    if (strings_find(flags, flag) >= 0)
        return;
    if (!machine_searches(folder))
        add_joined(flags, "-L", folder);
    if (is_driver) {
        // A program that never calls the driver must start on a machine that has none.
        strings_add_all(flags, VECTOR("-Wl,--push-state,--as-needed", flag, "-Wl,--pop-state"));
        return;
    }
    library_add_run_path(path, flags);
    strings_add(flags, flag);
    if (g_str_has_suffix(path, ".a"))
        strings_add_all(flags, VECTOR("-ldl", "-lrt", "-lpthread"));
}

void component_add_libs(Toolchain *toolchain, const Component *component, Strings *flags) {
    if (!component->found)
        return;
    for (guint i = 0; i < component->libraries->len; i++)
        add_library(strings_at(component->libraries, i), component->entry->traits & IS_DRIVER,
                    flags);
    if (strcmp(component->entry->name, "nvtx") == 0)
        strings_add_new(flags, "-ldl");
    add_needs(toolchain, component, flags, component_add_libs);
}
