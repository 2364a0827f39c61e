// For AMD, the project's sources and headers are translated into a tree of the same shape in the
// build folder, so that their includes find each other there.
#include <string.h>

#include "base/files.h"
#include "base/paths.h"
#include "hipify/translate.h"
#include "project/resolve.h"
#include "toolchain/version.h"

static int mirror_release(const Toolchain *toolchain) {
    return toolchain->version
               ? 100 * version_part(toolchain->version, 0) + version_part(toolchain->version, 1)
               : HIP_NEWEST_KNOWN;
}

char *mirror_text(const Toolchain *toolchain, const char *path, const char *text) {
    g_autoptr(Dictionary) dictionary = dictionary_new(mirror_release(toolchain));
    g_auto(Translation) result = {0};
    translate(dictionary, &(Source){path}, text, strlen(text), &result);
    return g_string_free(g_steal_pointer(&result.text), FALSE);
}

static int levels_up(const char *path) {
    int levels = 0;
    for (; path_is_within(path, ".."); path += path[2] ? 3 : 2)
        levels++;
    return levels;
}

// The tree starts as many levels above the root as any source or include folder lies.
const char *mirror_path(Project *project, const char *path) {
    if (!project_is_for(project, PLATFORM_HIP))
        return project_from_build(project, path);
    const char *top = project->folder->root;
    for (int i = 0; i < project->mirror_depth; i++)
        top = project_absolute(project, project_text(project, "%s/..", top));
    g_autofree char *below = relative_path(project_absolute(project, path), top);
    return project_text(project, OWN_FOLDER "/hip/%s", below);
}

typedef struct {
    Project *project;
    Strings *sources;
    GHashTable *seen;
} Mirror;

static bool holds_no_project_code(const GPtrArray *names) {
    static const char *const signs[] = {"CACHEDIR.TAG", OWN_FOLDER,   "CMakeCache.txt",
                                        "pyvenv.cfg",   "conda-meta", NULL};
    for (guint i = 0; i < names->len; i++)
        if (g_strv_contains(signs, names->pdata[i]))
            return true;
    return false;
}

static bool is_loop(Project *project, const char *link, const char *folder) {
    g_autofree char *target = path_real(link);
    g_autofree char *here = path_real(folder);
    return !target || !here || path_is_within(here, target) ||
           path_is_within(project->folder->root, target);
}

// A folder that the manifest names is taken whatever it holds.
static void add_folder(Mirror *mirror, const char *folder, bool is_named, int links) {
    enum { LINK_LIMIT = 4 };
    Project *project = mirror->project;
    const char *absolute = project_absolute(project, folder);
    if (g_hash_table_contains(mirror->seen, folder))
        return;
    g_autoptr(GPtrArray) names = folder_names(absolute);
    if (!is_named && holds_no_project_code(names))
        return;
    g_hash_table_add(mirror->seen, (char *)folder);
    strings_add(project->watched, absolute);
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    bool has_sources = false;
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        if (*name == '.' || strpbrk(name, "\r\n"))
            continue;
        const char *full = project_text(project, "%s/%s", absolute, name),
                   *path = project_relative(project, full);
        if (g_file_test(full, G_FILE_TEST_IS_DIR)) {
            bool is_link = g_file_test(full, G_FILE_TEST_IS_SYMLINK);
            if (!is_link || (links < LINK_LIMIT && !is_loop(project, full, absolute)))
                add_folder(mirror, path, false, links + is_link);
        } else if (!is_source_name(name) && !is_host_file(name)) {
            g_ptr_array_add(others, (char *)path);
        } else if (g_file_test(full, G_FILE_TEST_IS_REGULAR)) {
            if (g_hash_table_add(mirror->seen, (char *)path))
                strings_add(mirror->sources, path);
            has_sources = true;
        }
    }
    for (guint i = 0; has_sources && i < others->len; i++)
        project_generate(project, mirror_path(project, others->pdata[i]),
                         project_absolute(project, others->pdata[i]), true);
}

static void add_named(Project *project, Strings *folders, const char *folder) {
    project->mirror_depth = MAX(project->mirror_depth, levels_up(folder));
    if (folders->len == 0 || strcmp(strings_at(folders, folders->len - 1), folder) != 0)
        strings_add(folders, folder);
}

Strings *mirror_plan(Project *project, guint *compiled) {
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    Mirror mirror = {project, project_strings(project), seen};
    Strings *folders = project_strings(project);
    strings_add(folders, ".");
    for (guint i = 0; i < project->targets->len; i++) {
        const Target *target = project->targets->pdata[i];
        for (guint j = 0; j < target->sources->len; j++) {
            const char *source = strings_at(target->sources, j);
            g_autofree char *folder = g_path_get_dirname(source);
            add_named(project, folders, folder);
            if (!g_str_has_suffix(source, ".pyx") && g_hash_table_add(seen, (char *)source))
                strings_add(mirror.sources, source);
        }
        const Strings *lists[] = {target->public.include, target->private.include};
        for (size_t j = 0; j < G_N_ELEMENTS(lists); j++)
            for (guint k = 0; k < lists[j]->len; k++)
                add_named(project, folders, strings_at(lists[j], k));
    }
    *compiled = mirror.sources->len;
    for (guint i = 0; i < folders->len; i++)
        add_folder(&mirror, strings_at(folders, i), true, 0);
    return mirror.sources;
}
