// Where each component is looked for. Its header and its library must come from one place.
#include "toolchain/component.h"

#include <string.h>

#include "base/paths.h"
#include "toolchain/component_version.h"
#include "toolchain/library.h"
#include "toolchain/machine.h"
#include "toolchain/macros.h"
#include "toolchain/version.h"

// Below a component's own prefix. $M is the major version of CUDA.
#define PREFIX_INCLUDES "include include/" MULTIARCH " build/include ."
#define PREFIX_LIBRARIES "lib/" MULTIARCH "/lib$N/$M lib/$M lib/" MULTIARCH " lib lib64 build/lib"
#define DRIVER_PLACES                                                                              \
    SYSTEM_LIBRARY_FOLDERS " usr/lib/wsl/lib usr/lib/*-gnu/tegra usr/lib/*-gnu/nvidia"

typedef struct {
    Toolchain *toolchain;
    Component *component;
} Lookup;

static void component_free(void *data) {
    Component *component = data;
    g_free(component->version);
    g_free(component->revision);
    g_free(component->source);
    g_ptr_array_unref(component->include_dirs);
    g_ptr_array_unref(component->libraries);
    g_ptr_array_unref(component->searched);
    g_free(component);
}

// $N is the component's name, $M the toolchain's major version and $V the name of its root.
static Strings *folders_below(const Lookup *lookup, const char *root, const char *patterns) {
    g_autofree char *major = g_strdup_printf("%d", version_part(lookup->toolchain->version, 0));
    g_autoptr(GString) text = g_string_new(patterns);
    g_string_replace(text, "$N", lookup->component->entry->name, 0);
    g_string_replace(text, "$M", major, 0);
    g_string_replace(text, "$V", strrchr(lookup->toolchain->root, '/') + 1, 0);
    return paths_matching(root, text->str);
}

// Remembers the first near miss, for the message if no better copy turns up.
static bool pass_over(Component *component, const char *header, const char *why) {
    if (!component->source)
        component->source = g_strdup_printf("%s %s", header, why);
    g_clear_pointer(&component->version, g_free);
    g_clear_pointer(&component->revision, g_free);
    component->code = -1;
    return false;
}

// The toolkit's stub is the driver library to link against; the real one does as well.
static Strings *driver_folders(const Strings *library_dirs) {
    Strings *folders = strings_new();
    for (guint i = 0; i < library_dirs->len; i++)
        g_ptr_array_extend_and_steal(folders, paths_matching(strings_at(library_dirs, i), "stubs"));
    g_ptr_array_extend_and_steal(folders, paths_matching(machine_root(), DRIVER_PLACES));
    return folders;
}

static bool find_libraries(Component *component, const Strings *folders) {
    const CatalogEntry *entry = component->entry;
    if (entry->traits & IS_DRIVER) {
        g_autoptr(Strings) places = driver_folders(folders);
        char *driver = path_below_any(places, "libcuda.so libcuda.so.1", NULL);
        if (driver)
            g_ptr_array_add(component->libraries, driver);
        return true;
    }
    g_auto(GStrv) libraries = g_strsplit(entry->libraries ? entry->libraries : "", " ", -1);
    for (int i = 0; libraries[i]; i++) {
        g_auto(GStrv) names = g_strsplit(libraries[i], "|", -1);
        char *path = NULL;
        for (int j = 0; names[j] && !path; j++)
            path = library_find(folders, names[j], component->version);
        if (path)
            g_ptr_array_add(component->libraries, path);
        else if (i == 0)
            return false;
    }
    return true;
}

static void add_companions(Component *component, const Strings *include_dirs) {
    const char *companions = component->entry->companions;
    g_auto(GStrv) headers = g_strsplit(companions ? companions : "", " ", -1);
    for (int i = 0; headers[i]; i++) {
        const char *folder;
        g_autofree char *header = path_below_any(include_dirs, headers[i], &folder);
        if (header)
            strings_add_new(component->include_dirs, folder);
    }
}

static bool try_folders(const Lookup *lookup, const Strings *include_dirs,
                        const Strings *library_dirs, const char *source) {
    Component *component = lookup->component;
    const char *include_dir = NULL;
    g_autofree char *header = path_below_any(include_dirs, component->entry->headers, &include_dir);
    if (!header && !(component->entry->traits & HEADER_IS_OPTIONAL))
        return false;
    component_read_version(component, header, include_dir, library_dirs, lookup->toolchain->root);
    if (!header && !component->version)
        return false;
    if (!find_libraries(component, library_dirs))
        return pass_over(component, header, "has no library with it");
    if (include_dir)
        strings_add(component->include_dirs, include_dir);
    add_companions(component, include_dirs);
    g_free(component->source);
    component->source = g_strdup(source);
    return component->found = true;
}

// Wheels and conda say in file names which CUDA a library was built for. Elsewhere, a library
// among the headers of another CUDA release is taken to be that release's.
static bool suits_toolchain(const Lookup *lookup, const char *prefix, const char *header) {
    static const struct {
        const char *any, *ours;
    } labels[] = {
        {"../*$N_cu[0-9]*.dist-info ../../*$N_cu[0-9]*.dist-info",
         "../*$N_cu$M-*.dist-info ../../*$N_cu$M-*.dist-info"},
        {"conda-meta/cuda-version-*", "conda-meta/cuda-version-$M.*"},
    };
    if (lookup->toolchain->platform != PLATFORM_CUDA)
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
        g_autoptr(Strings) any = folders_below(lookup, prefix, labels[i].any);
        g_autoptr(Strings) ours = folders_below(lookup, prefix, labels[i].ours);
        if (any->len)
            return ours->len > 0;
    }
    g_autofree char *real = path_real(header);
    g_autofree char *folder = g_path_get_dirname(real);
    g_autofree char *neighbour = path_matching(folder, "cuda.h ../cuda.h");
    g_autoptr(Macros) macros = macros_open(neighbour);
    gint64 code;
    return machine_searches(folder) || !macros_value(macros, "CUDA_VERSION", &code) ||
           code / 1000 == version_part(lookup->toolchain->version, 0);
}

static bool try_prefix(const Lookup *lookup, const char *prefix, const char *source, bool named) {
    strings_add_new(lookup->component->searched, prefix);
    g_autoptr(Strings) include_dirs = paths_matching(prefix, PREFIX_INCLUDES);
    g_autofree char *header = path_below_any(include_dirs, lookup->component->entry->headers, NULL);
    if (!header)
        return false;
    if (!named && !suits_toolchain(lookup, prefix, header))
        return pass_over(lookup->component, header, "is for another major version of CUDA");
    g_autoptr(Strings) library_dirs = folders_below(lookup, prefix, PREFIX_LIBRARIES);
    return try_folders(lookup, include_dirs, library_dirs, source);
}

static bool try_prefixes(const Lookup *lookup, const char *root, const char *patterns,
                         const char *source) {
    g_autoptr(Strings) prefixes = folders_below(lookup, root, patterns);
    for (guint i = 0; i < prefixes->len; i++)
        if (try_prefix(lookup, strings_at(prefixes, i), source, false))
            return true;
    return false;
}

static bool try_variables(const Lookup *lookup) {
    const char *name = lookup->component->entry->name;
    g_autofree char *upper = g_ascii_strup(name, -1);
    for (const char *const *suffix = VECTOR("_ROOT", "_HOME", "_PATH"); *suffix; suffix++) {
        g_autofree char *variable = g_strconcat(upper, *suffix, NULL);
        const char *value = g_getenv(variable);
        if (!value || !*value)
            continue;
        g_autofree char *source = g_strconcat("named by ", variable, NULL);
        if (try_prefix(lookup, value, source, true))
            return true;
        strings_addf(lookup->toolchain->warnings, "%s is ignored: %s does not hold %s", variable,
                     value, name);
    }
    return false;
}

static bool try_environment(const char *folder, const char *reason, void *data) {
    bool is_site = g_str_has_suffix(folder, "-packages") || strstr(reason, "PYTHONPATH");
    return try_prefixes(data, folder, is_site ? "nvidia/$N nvidia/cu$M $N" : ".", reason);
}

static bool try_spack(const Lookup *lookup) {
    g_autoptr(Strings) prefixes = search_path("CMAKE_PREFIX_PATH");
    for (guint i = 0; i < prefixes->len; i++)
        if (try_prefix(lookup, strings_at(prefixes, i), "on CMAKE_PREFIX_PATH", false))
            return true;
    return false;
}

// The places near the root that were installed together with it.
static const char *neighbours(const Toolchain *toolchain) {
    if (toolchain->platform == PLATFORM_HIP)
        return "$N roctracer";
    if (toolchain->packager == PACKAGER_PIP)
        return "$N ../$N ../../$N";
    return toolchain->packager == PACKAGER_CONDA ? ". lib/python3*/site-packages/nvidia/$N"
                                                 : "../../comm_libs/$V/$N ../../comm_libs/$N";
}

static bool look(Lookup *lookup) {
    Toolchain *toolchain = lookup->toolchain;
    int traits = lookup->component->entry->traits;
    bool is_rocm = toolchain->platform == PLATFORM_HIP;
    if (!(traits & IS_CORE) && try_variables(lookup))
        return true;
    strings_add_new(lookup->component->searched, toolchain->root);
    if (try_folders(lookup, toolchain->include_dirs, toolchain->library_dirs, "in the toolkit"))
        return true;
    if (!is_rocm && !(traits & IS_ADD_ON))
        return false;
    if (try_prefixes(lookup, toolchain->root, neighbours(toolchain), "installed with the toolkit"))
        return true;
    if (is_rocm)
        return toolchain->packager == PACKAGER_SPACK && try_spack(lookup);
    return machine_visit_environments(try_environment, lookup) ||
           try_prefixes(lookup, machine_root(), "usr/local usr", "in a system folder");
}

const Component *component_find(Toolchain *toolchain, const char *name) {
    const CatalogEntry *entry = catalog_entry(name);
    if (!entry)
        return NULL;
    if (!toolchain->components)
        toolchain->components = g_hash_table_new_full(NULL, NULL, NULL, component_free);
    Component *component = g_hash_table_lookup(toolchain->components, entry);
    if (!component) {
        component = g_new(Component, 1);
        *component = (Component){entry, .code = -1, .include_dirs = strings_new(),
                                 .libraries = strings_new(), .searched = strings_new()};
        g_hash_table_insert(toolchain->components, (void *)entry, component);
        if (entry->platform == toolchain->platform)
            look(&(Lookup){toolchain, component});
    }
    return component;
}

const char *component_name_for(const char *name, Platform platform) {
    const CatalogEntry *entry = catalog_entry(name);
    if (!entry)
        return NULL;
    return entry->platform == platform ? entry->name : entry->counterpart;
}
