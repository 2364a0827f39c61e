#include "project/project.h"

#include <string.h>

#include "base/glob.h"
#include "base/paths.h"

typedef struct {
    void *data;
    GDestroyNotify destroy;
} Owned;

void *project_own(Project *project, void *data, GDestroyNotify destroy) {
    if (data)
        g_array_append_vals(project->owned, &(Owned){data, destroy}, 1);
    return data;
}

static GHashTable *own_table(Project *project) {
    return project_own(project, g_hash_table_new(g_str_hash, g_str_equal),
                       (GDestroyNotify)g_hash_table_unref);
}

static GPtrArray *own_list(Project *project, GPtrArray *list) {
    return project_own(project, list, (GDestroyNotify)g_ptr_array_unref);
}

Strings *project_strings(Project *project) {
    return own_list(project, strings_new());
}

GPtrArray *project_list(Project *project) {
    return own_list(project, g_ptr_array_new());
}

GPtrArray *project_texts(Project *project, const Node *map, const char *key) {
    return own_list(project, node_texts(node_get(map, key)));
}

static const char *keep_text(Project *project, char *text) {
    const char *kept = g_string_chunk_insert(project->texts, text);
    g_free(text);
    return kept;
}

const char *project_text(Project *project, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return keep_text(project, text);
}

char *relative_path(const char *path, const char *folder) {
    GString *result = g_string_new("");
    g_autofree char *base = g_strdup(strcmp(folder, "/") == 0 ? "" : folder);
    while (!path_is_within(path, base)) {
        *strrchr(base, '/') = '\0';
        g_string_append(result, "/..");
    }
    g_string_append(result, path + strlen(base));
    g_string_erase(result, 0, MIN(result->len, 1));
    return g_string_free(result->len ? result : g_string_assign(result, "."), FALSE);
}

Project *project_new(const BuildFolder *folder) {
    Project *project = g_new0(Project, 1);
    project->folder = folder;
    project->texts = g_string_chunk_new(1 << 16);
    project->owned = g_array_new(FALSE, FALSE, sizeof(Owned));
    project->up = keep_text(project, relative_path(folder->root, folder->path));
    project->targets = project_list(project);
    project->by_name = own_table(project);
    project->packages = own_table(project);
    project->optional = own_table(project);
    project->variables = own_table(project);
    project->generated = own_table(project);
    project->archs = project_strings(project);
    project->watched = project_strings(project);
    project->products = project_strings(project);
    project->installs = project_strings(project);
    project->plain_inputs = project_strings(project);
    project->tests = project_strings(project);
    return project;
}

void project_free(Project *project) {
    for (guint i = 0; i < project->owned->len; i++) {
        const Owned *owned = &g_array_index(project->owned, Owned, i);
        owned->destroy(owned->data);
    }
    g_array_unref(project->owned);
    g_string_chunk_free(project->texts);
    g_free(project);
}

const char *project_absolute(Project *project, const char *path) {
    return keep_text(project, g_canonicalize_filename(path, project->folder->root));
}

// Most paths come from a glob, and are as plain as can be already.
static bool is_plain(const char *path) {
    return *path && *path != '.' && *path != '/' && !strstr(path, "/.") && !strstr(path, "//") &&
           !g_str_has_suffix(path, "/");
}

const char *project_relative(Project *project, const char *path) {
    return keep_text(project, is_plain(path) ? g_strdup(path)
                                             : relative_path(project_absolute(project, path),
                                                             project->folder->root));
}

const char *project_from_build(Project *project, const char *path) {
    return keep_text(project, is_plain(path) ? g_strconcat(project->up, "/", path, NULL)
                                             : relative_path(project_absolute(project, path),
                                                             project->folder->path));
}

Strings *project_glob(Project *project, const char *pattern) {
    Strings *files = project_strings(project);
    g_autoptr(Strings) folders = strings_new();
    glob_expand(project->folder->root, pattern, files, folders);
    for (guint i = 0; i < folders->len; i++)
        if (!path_is_within(strings_at(folders, i), project->folder->path))
            strings_add(project->watched, strings_at(folders, i));
    return files;
}

bool project_generate(Project *project, const char *path, const char *text, bool is_link) {
    const GeneratedFile *other = g_hash_table_lookup(project->generated, path);
    if (other)
        return strcmp(other->text, text) == 0;
    GeneratedFile *file = project_own(project, g_new(GeneratedFile, 1), g_free);
    *file = (GeneratedFile){project_text(project, "%s", path), project_text(project, "%s", text),
                            is_link};
    g_hash_table_insert(project->generated, (char *)file->path, file);
    strings_add(project->products, path);
    return true;
}

const char *project_macro_name(Project *project, const char *name) {
    return keep_text(project, g_strcanon(g_ascii_strup(name, -1), G_CSET_A_2_Z G_CSET_DIGITS, '_'));
}
