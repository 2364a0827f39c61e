// Libraries from outside the project: a toolchain's components, and what pkg-config knows.
#include <string.h>

#include "base/error.h"
#include "base/paths.h"
#include "base/process.h"
#include "project/resolve.h"
#include "toolchain/requirement.h"

// The system's own libraries, which have no pkg-config file.
static const struct {
    const char *name, *cflag, *lib;
} system_libraries[] = {
    {"m", NULL, "-lm"},
    {"dl", NULL, "-ldl"},
    {"rt", NULL, "-lrt"},
    {"pthread", "-pthread", "-pthread"},
    {"openmp", "-fopenmp", "-fopenmp"},
};

// Adds the words of pkg-config's answer. Returns false if it has none.
static bool ask_pkg_config(const char *question, const char *name, Strings *words) {
    const char *program = g_getenv("PKG_CONFIG") ? g_getenv("PKG_CONFIG") : "pkg-config";
    g_auto(ProcessResult) result = {0};
    if (!process_capture(VECTOR(program, question, "--", name), NULL, 0, &result, NULL) ||
        result.status != 0)
        return false;
    g_auto(GStrv) answer = NULL;
    g_shell_parse_argv(result.out->str, NULL, &answer, NULL);
    strings_add_all(words, (const char *const *)answer);
    return true;
}

static void watch_pkg_config(Project *project, const char *name) {
    g_autoptr(Strings) folders = search_path("PKG_CONFIG_PATH");
    g_ptr_array_extend_and_steal(folders, search_path("PKG_CONFIG_LIBDIR"));
    g_autoptr(Strings) standard = strings_new();
    if (ask_pkg_config("--variable=pc_path", "pkg-config", standard) && standard->len > 0) {
        g_auto(GStrv) more = g_strsplit(strings_at(standard, 0), ":", -1);
        strings_add_all(folders, (const char *const *)more);
    }
    for (guint i = 0; i < folders->len; i++)
        strings_addf(project->watched, "%s/%.*s.pc", strings_at(folders, i),
                     (int)strcspn(name, " "), name);
}

static void find_component(Project *project, const char *name, Package *package) {
    Toolchain *toolchain = project->toolchain;
    const char *own = toolchain ? component_name_for(name, toolchain->platform) : NULL;
    const Component *component = own ? component_find(toolchain, own) : NULL;
    if (!component)
        return;
    package->found = component->found;
    component_add_cflags(toolchain, component, package->cflags);
    component_add_libs(toolchain, component, package->libs);
    strings_add_all(project->watched, strings_vector(component->searched));
    strings_add_all(project->watched, strings_vector(component->libraries));
}

static void find_other(Project *project, const char *name, Package *package) {
    for (size_t i = 0; i < G_N_ELEMENTS(system_libraries); i++) {
        if (strcmp(name, system_libraries[i].name) == 0) {
            strings_add_all(package->cflags, VECTOR(system_libraries[i].cflag));
            strings_add(package->libs, system_libraries[i].lib);
            package->found = true;
            return;
        }
    }
    if (*name == '-' || strchr(name, '/')) {
        const char *word = *name == '-' ? name : project_absolute(project, name);
        strings_add(package->libs, word);
        package->found = *name == '-' || g_file_test(word, G_FILE_TEST_IS_REGULAR);
        return;
    }
    package->found = ask_pkg_config("--cflags", name, package->cflags) &&
                     ask_pkg_config("--libs", name, package->libs);
    watch_pkg_config(project, name);
}

static Package *new_package(Project *project, const char *name) {
    Package *package = project_own(project, g_new(Package, 1), g_free);
    *package = (Package){false, project_strings(project), project_strings(project)};
    g_hash_table_insert(project->packages, (char *)project_text(project, "%s", name), package);
    return package;
}

const Package *package_find(Project *project, const char *name) {
    Package *package = g_hash_table_lookup(project->packages, name);
    if (!package)
        (catalog_entry(name) ? find_component : find_other)(project, name,
                                                            package = new_package(project, name));
    return package;
}

bool package_fail(Project *project, const Node *name, GError **error) {
    if (catalog_entry(name->text)) {
        const char *own = component_name_for(name->text, project->toolchain->platform);
        if (own && !requirement_check(project->toolchain, own, error))
            return node_blame(name, error);
        return node_fail(name, error,
                         "%s has no counterpart on %s; link it under the other vendor's key",
                         name->text, platform_name(project->toolchain->platform));
    }
    Strings *names = project_strings(project);
    for (guint i = 0; i < project->targets->len; i++)
        strings_add(names, ((const Target *)project->targets->pdata[i])->name);
    for (const CatalogEntry *entry = catalog; entry->name; entry++)
        strings_add(names, entry->name);
    g_autofree char *hint = suggest_name(name->text, strings_vector(names));
    return node_fail(name, error, "'%s' is no target, component, pkg-config package or file%s",
                     name->text, hint);
}

bool condition_check(Project *project, const Node *name, bool *holds, GError **error) {
    const Package *package = g_hash_table_lookup(project->optional, name->text);
    bool is_vendor = g_strv_contains(VECTOR("cuda", "hip", "stub"), name->text);
    *holds =
        is_vendor ? strcmp(name->text, project_vendor(project)) == 0 : package && package->found;
    if (is_vendor || package)
        return true;
    g_autofree const char **names =
        (const char **)g_hash_table_get_keys_as_array(project->optional, NULL);
    g_autofree char *hint = suggest_name(name->text, names);
    return node_fail(name, error, "'%s' is not cuda, hip, stub or a name under 'optional'%s",
                     name->text, hint);
}

static bool check_requirement(Project *project, const Node *text, GError **error) {
    const CatalogEntry *entry = requirement_parse(text->text, error);
    if (!entry)
        return node_blame(text, error);
    if (!project_is_for(project, entry->platform))
        return true;
    package_find(project, entry->name);
    return requirement_check(project->toolchain, text->text, error) || node_blame(text, error);
}

const char *optional_name(Project *project, const Node *text) {
    return project_text(project, "%.*s", (int)strcspn(text->text, " <>=!"), text->text);
}

// One that is older than asked for counts as missing.
static bool find_optional(Project *project, const Node *text, const char *const *without,
                          GError **error) {
    const char *name = optional_name(project, text);
    const CatalogEntry *entry = catalog_entry(name);
    if (entry && !requirement_parse(text->text, error))
        return node_blame(text, error);
    const Package *package = package_find(project, entry ? name : text->text);
    bool suits = !entry || !project_is_for(project, entry->platform) ||
                 requirement_check(project->toolchain, text->text, NULL);
    if (!suits || g_strv_contains(without, name))
        package = new_package(project, name);
    g_hash_table_insert(project->packages, (char *)name, (Package *)package);
    g_hash_table_insert(project->optional, (char *)name, (Package *)package);
    return true;
}

bool packages_resolve(Project *project, GError **error) {
    const GPtrArray *required = project_texts(project, project->manifest, "requires");
    for (guint i = 0; i < required->len; i++)
        if (!check_requirement(project, required->pdata[i], error))
            return false;
    const char *choice = project->folder->choices[CHOICE_WITHOUT];
    g_auto(GStrv) without = g_strsplit(choice ? choice : "", ",", -1);
    const GPtrArray *optional = project_texts(project, project->manifest, "optional");
    for (guint i = 0; i < optional->len; i++)
        if (!find_optional(project, optional->pdata[i], (const char *const *)without, error))
            return false;
    for (char **name = without; *name; name++)
        if (!g_hash_table_contains(project->optional, *name))
            return fail(
                error,
                "--without names '%s', which is not under 'optional'; --without '' forgets it",
                *name);
    return true;
}
