// The targets of a manifest: their files, and what they get from each other.
#include <string.h>

#include "base/glob.h"
#include "base/paths.h"
#include "hipify/translate.h"
#include "project/resolve.h"

enum { TARGET_LIMIT = 10000 };

static bool has_suffix_of(const char *path, const char *const *suffixes) {
    const char *dot = strrchr(path, '.');
    return dot && g_strv_contains(suffixes, dot + 1);
}

bool is_gpu_file(const char *path) {
    return has_suffix_of(path, VECTOR("cu", "hip"));
}

bool is_host_file(const char *path) {
    return has_suffix_of(path, VECTOR("c", "cc", "cpp", "cxx", "c++", "C", "S"));
}

// The target's own keys, then those under each condition that holds.
static GPtrArray *active_parts(Project *project, const Target *target, GError **error) {
    GPtrArray *parts = project_list(project);
    g_ptr_array_add(parts, (Node *)target->keys);
    g_ptr_array_add(parts, (Node *)node_get(target->keys, project_vendor(project)));
    const Node *with = node_get(target->keys, "with");
    for (guint i = 0; i < node_pairs(with); i++) {
        bool holds;
        if (!condition_check(project, node_key(with, i), &holds, error))
            return NULL;
        if (holds)
            g_ptr_array_add(parts, (Node *)node_value(with, i));
    }
    return parts;
}

static GPtrArray *texts_in(Project *project, const GPtrArray *parts, const char *key) {
    GPtrArray *texts = project_list(project);
    for (guint i = 0; i < parts->len; i++)
        g_ptr_array_extend(texts, project_texts(project, parts->pdata[i], key), NULL, NULL);
    return texts;
}

typedef bool FileAdder(Project *project, Target *target, const Node *glob, const char *path,
                       GError **error);

static bool add_source(Project *project, Target *target, const Node *glob, const char *path,
                       GError **error) {
    bool is_cython = g_str_has_suffix(path, ".pyx");
    if (is_cython && target->type != TARGET_PYTHON)
        return node_fail(glob, error, "%s is Cython, which is only for a python target", path);
    if (is_cython || is_host_file(path) || (is_gpu_file(path) && project->toolchain))
        strings_add(target->sources, path);
    else if (!is_source_name(path) && !strchr(glob->text, '*'))
        return node_fail(glob, error, "%s is not a C, C++, CUDA, HIP or Cython source", path);
    return true;
}

static bool add_header(Project *project, Target *target, const Node *glob, const char *path,
                       GError **error) {
    const char *absolute = project_absolute(project, path);
    for (guint i = 0; i < target->public.include->len; i++) {
        const char *folder = project_absolute(project, strings_at(target->public.include, i));
        if (path_is_within(absolute, folder)) {
            strings_add_all(target->headers, VECTOR(path, absolute + strlen(folder) + 1));
            return true;
        }
    }
    return node_fail(glob, error, "%s is below none of the folders under 'include'", path);
}

static bool add_files(Project *project, Target *target, const GPtrArray *parts, const char *key,
                      FileAdder *add, GError **error) {
    const GPtrArray *globs = texts_in(project, parts, key),
                    *exclude = texts_in(project, parts, "exclude");
    Strings *excluded = project_strings(project);
    for (guint i = 0; i < exclude->len; i++)
        strings_addf(excluded, "%s/**",
                     project_relative(project, ((const Node *)exclude->pdata[i])->text));
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < globs->len; i++) {
        const Node *glob = globs->pdata[i];
        const Strings *files = project_glob(project, glob->text);
        if (files->len == 0)
            return node_fail(glob, error, "'%s' matches no file", glob->text);
        for (guint j = 0; j < files->len; j++) {
            const char *path = project_relative(project, strings_at(files, j));
            if (glob_match_any(excluded, path) || !g_hash_table_add(seen, (char *)path))
                continue;
            if (strpbrk(path, "\r\n"))
                return node_fail(glob, error, "ninja cannot take the line break in the name %s",
                                 path);
            if (!add(project, target, glob, path, error))
                return false;
        }
    }
    return true;
}

// One text is split as a shell would split it. The items of a list are taken as they are.
bool words_of_key(Project *project, const Node *map, const char *key, Strings *words,
                  GError **error) {
    const Node *node = node_get(map, key);
    if (node && *node->text) {
        g_auto(GStrv) split = NULL;
        if (!g_shell_parse_argv(node->text, NULL, &split, error))
            return node_blame(node, error);
        strings_add_all(words, (const char *const *)split);
        return true;
    }
    const GPtrArray *texts = project_texts(project, map, key);
    for (guint i = 0; i < texts->len; i++)
        strings_add(words, ((const Node *)texts->pdata[i])->text);
    return true;
}

static bool add_include(Project *project, Usage *usage, const Node *folder, GError **error) {
    const char *absolute = project_absolute(project, folder->text);
    if (!g_file_test(absolute, G_FILE_TEST_IS_DIR))
        return node_fail(folder, error, "'%s' is not a folder", folder->text);
    if (g_path_is_absolute(folder->text) && !path_is_within(absolute, project->folder->root))
        strings_addf(usage->cflags, "-I%s", absolute);
    else
        strings_add_new(usage->include, project_relative(project, folder->text));
    return true;
}

static bool add_define(G_GNUC_UNUSED Project *project, Usage *usage, const Node *macro,
                       GError **error) {
    strings_addf(usage->cflags, "-D%s", macro->text);
    return g_ascii_isalpha(*macro->text) || *macro->text == '_' ||
           node_fail(macro, error, "'%s' is not NAME or NAME=VALUE", macro->text);
}

static bool add_link(Project *project, Usage *usage, const Node *name, GError **error) {
    Target *other = g_hash_table_lookup(project->by_name, name->text);
    // A program may well have the name of a library that it uses.
    if (other && target_is_library(other)) {
        if (other->enabled)
            g_ptr_array_add(usage->targets, other);
        return true;
    }
    const Package *package = package_find(project, name->text);
    if (package->found)
        g_ptr_array_add(usage->packages, (Package *)package);
    if (package->found || g_hash_table_contains(project->optional, name->text) ||
        (!project->toolchain && catalog_entry(name->text)))
        return true;
    return other
               ? node_fail(name, error, "%s is not a library, so it cannot be linked", other->name)
               : package_fail(project, name, error);
}

static bool add_usage(Project *project, Target *target, Usage *usage, const Node *part,
                      GError **error) {
    static const struct {
        const char *key;
        bool (*add)(Project *project, Usage *usage, const Node *text, GError **error);
    } lists[] = {{"include", add_include}, {"defines", add_define}, {"link", add_link}};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        const GPtrArray *texts = project_texts(project, part, lists[i].key);
        for (guint j = 0; j < texts->len; j++)
            if (!lists[i].add(project, usage, texts->pdata[j], error))
                return false;
    }
    const Node *defines = node_get(part, "defines"), *configure = node_get(part, "configure");
    for (guint i = 0; i < node_pairs(defines); i++)
        strings_addf(usage->cflags, "-D%s%s%s", node_key(defines, i)->text,
                     node_value(defines, i)->is_null ? "" : "=", node_value(defines, i)->text);
    for (guint i = 0; i < node_pairs(configure); i++) {
        const char *header =
            configure_file(project, node_key(configure, i), node_value(configure, i), error);
        if (!header)
            return false;
        if (usage == &target->public)
            strings_add(target->generated_headers, header);
    }
    return true;
}

static bool fill_target(Project *project, Target *target, GError **error) {
    const GPtrArray *parts = active_parts(project, target, error);
    if (!parts)
        return false;
    for (guint i = 0; i < parts->len; i++) {
        const Node *part = parts->pdata[i];
        if (!add_usage(project, target, &target->public, part, error) ||
            !add_usage(project, target, &target->private, node_get(part, "private"), error) ||
            !words_of_key(project, part, "flags", target->flags, error) ||
            !words_of_key(project, part, "link_flags", target->link_flags, error))
            return false;
    }
    if (!add_files(project, target, parts, "sources", add_source, error) ||
        !add_files(project, target, parts, "headers", add_header, error))
        return false;
    return target_is_library(target) || target->sources->len > 0 ||
           node_fail(target->node, error, "%s has no source to compile", target->name);
}

static Usage new_usage(Project *project) {
    return (Usage){project_strings(project), project_strings(project), project_list(project),
                   project_list(project)};
}

static bool declare_target(Project *project, const Node *name, const Node *keys, GError **error) {
    Target *target = project_own(project, g_new(Target, 1), g_free);
    *target = (Target){name->text,
                       name,
                       keys,
                       manifest_target_type(keys),
                       .sources = project_strings(project),
                       .headers = project_strings(project),
                       .generated_headers = project_strings(project),
                       .flags = project_strings(project),
                       .link_flags = project_strings(project),
                       .objects = project_strings(project),
                       .public = new_usage(project),
                       .private = new_usage(project)};
    // With no toolkit, a program would lack its kernels.
    target->enabled =
        project->toolchain || target->type == TARGET_PYTHON || target_is_library(target);
    const GPtrArray *conditions = project_texts(project, keys, "when");
    for (guint i = 0; i < conditions->len; i++) {
        bool holds;
        if (!condition_check(project, conditions->pdata[i], &holds, error))
            return false;
        target->enabled &= holds;
    }
    g_ptr_array_add(project->targets, target);
    g_hash_table_insert(project->by_name, (char *)target->name, target);
    return project->targets->len <= TARGET_LIMIT ||
           node_fail(name, error, "a project can have %d targets", TARGET_LIMIT);
}

static bool check_cycles(Target *target, Strings *path, GError **error) {
    if (target->mark == DONE)
        return true;
    strings_add(path, target->name);
    if (target->mark == ON_PATH) {
        g_autofree char *cycle =
            g_strjoinv(" -> ", (char **)strings_vector(path) + strings_find(path, target->name));
        return node_fail(target->node, error, "these targets link each other in a cycle: %s",
                         cycle);
    }
    target->mark = ON_PATH;
    const GPtrArray *lists[] = {target->public.targets, target->private.targets};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (guint j = 0; j < lists[i]->len; j++)
            if (!check_cycles(lists[i]->pdata[j], path, error))
                return false;
    target->mark = DONE;
    g_ptr_array_remove_index(path, path->len - 1);
    return true;
}

bool targets_resolve(Project *project, GError **error) {
    const Node *targets = node_get(project->manifest, "targets");
    for (guint i = 0; i < node_pairs(targets); i++)
        if (!declare_target(project, node_key(targets, i), node_value(targets, i), error))
            return false;
    for (guint i = 0; i < project->targets->len; i++) {
        Target *target = project->targets->pdata[i];
        if (target->enabled && !fill_target(project, target, error))
            return false;
    }
    for (guint i = 0; i < project->targets->len; i++) {
        Target *target = project->targets->pdata[i];
        if (!check_cycles(target, project_strings(project), error))
            return false;
        if (target->enabled && target_is_library(target))
            strings_add_all(target->generated_headers,
                            VECTOR(configure_export_header(project, target->name),
                                   configure_export_header(project, project->name)));
    }
    return true;
}
