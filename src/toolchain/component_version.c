#include "toolchain/component_version.h"

#include <string.h>

#include "base/paths.h"
#include "base/process.h"
#include "toolchain/library.h"
#include "toolchain/machine.h"
#include "toolchain/macros.h"
#include "toolchain/version.h"

enum { GIT_TIMEOUT_MS = 3000 };

static bool any_value(Macros *macros, const char *spellings, gint64 *value) {
    g_auto(GStrv) names = g_strsplit(spellings ? spellings : "", "|", -1);
    for (int i = 0; names[i]; i++)
        if (macros_value(macros, names[i], value))
            return *value >= 0;
    return false;
}

// The separate macros come first, because some codes are ambiguous once the minor reaches 10.
static char *from_parts(const CatalogEntry *entry, Macros *macros) {
    g_auto(GStrv) parts = g_strsplit(entry->parts ? entry->parts : "", " ", -1);
    GString *version = g_string_new("");
    gint64 value;
    for (int i = 0; parts[i] && any_value(macros, parts[i], &value); i++)
        g_string_append_printf(version, "%s%" G_GINT64_FORMAT, i ? "." : "", value);
    return g_string_free(version, version->len == 0);
}

static char *from_code(const CatalogEntry *entry, gint64 code) {
    if (code < 0 || code > G_MAXINT || !entry->minor_unit)
        return NULL;
    int major = (int)code / entry->major_unit, rest = (int)code % entry->major_unit;
    return g_strdup_printf("%d.%d.%d", major, rest / entry->minor_unit, rest % entry->minor_unit);
}

// Either a bare version, or HIP's KEY=value lines.
static char *from_file(const CatalogEntry *entry, const char *root) {
    g_autofree char *text = read_below(root, entry->version_files);
    g_autofree char *major = version_after(text, "HIP_VERSION_MAJOR=");
    g_autofree char *minor = version_after(text, "HIP_VERSION_MINOR=");
    g_autofree char *patch = version_after(text, "HIP_VERSION_PATCH=");
    return major ? g_strjoin(".", major, minor, patch, NULL) : version_after(text, "");
}

static char *from_library(const CatalogEntry *entry, const Strings *library_dirs) {
    if (!entry->version_library)
        return NULL;
    g_autofree char *library = library_find(library_dirs, entry->version_library, NULL);
    return library_version(library);
}

static char *git_revision(const char *include_dir) {
    // No higher, or a copy within some other project would take that project's commit.
    bool is_nested = g_str_has_suffix(include_dir, "/include");
    g_autofree char *git = path_matching(include_dir, is_nested ? ".git ../.git" : ".git");
    if (!git)
        return NULL;
    g_auto(ProcessResult) result = {0};
    bool ran = process_capture(VECTOR("git", "--git-dir", git, "describe", "--tags", "--always"),
                               NULL, GIT_TIMEOUT_MS, &result, NULL);
    return ran && result.status == 0 ? g_strdup(g_strchomp(result.out->str)) : NULL;
}

void component_read_version(Component *component, const char *header, const char *include_dir,
                            const Strings *library_dirs, const char *root) {
    const CatalogEntry *entry = component->entry;
    g_autofree char *other_header = path_matching(include_dir, entry->version_header);
    g_autoptr(Macros) macros = macros_open(other_header ? other_header : header);
    if (!any_value(macros, entry->code, &component->code))
        component->code = -1;
    char *version = from_parts(entry, macros);
    version = version ? version : from_code(entry, component->code);
    version = version ? version : from_file(entry, root);
    version = version ? version : from_library(entry, library_dirs);
    while (version && entry->traits & HAS_NO_PATCH && version_length(version) > 2)
        *strrchr(version, '.') = '\0';
    component->version = version;
    if (version && component->code < 0)
        component->code = (gint64)version_part(version, 0) * entry->major_unit +
                          (gint64)version_part(version, 1) * entry->minor_unit +
                          version_part(version, 2);
    if (!version && include_dir && entry->traits & MAY_BE_CHECKOUT)
        component->revision = git_revision(include_dir);
}

char *component_version_in(const Toolchain *toolchain, const char *name) {
    Component component = {catalog_entry(name)};
    const char *include_dir = NULL;
    g_autofree char *header =
        path_below_any(toolchain->include_dirs, component.entry->headers, &include_dir);
    component_read_version(&component, header, include_dir, toolchain->library_dirs,
                           toolchain->root);
    g_free(component.revision);
    return component.version;
}
