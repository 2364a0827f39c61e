// The jobs for a folder: which files are taken, and what they and their includes are then called.
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/glob.h"
#include "base/paths.h"
#include "hipify/jobs.h"

typedef struct {
    GPtrArray *jobs;
    const Porting *porting;
    const char *folder;
    char *name;          // the folder's own, with which includes may start
    struct stat output;  // the output folder, which may lie inside this one
    GHashTable *renamed; // see Job
    GHashTable *taken;   // each output, to the input that it comes from
} Tree;

static char *hip_path(const Porting *porting, const char *path) {
    GString *new = g_string_new("");
    for (const char *p = path; *p; p++) {
        // "barracuda" and "BARRACUDA" hold no word of ours, but "MyCUDAKernel" does.
        char before = (char)(p > path ? p[-1] : '/');
        const char *word = g_str_has_prefix(p, "cuda") && !g_ascii_isalpha(before)   ? "hip"
                           : g_str_has_prefix(p, "CUDA") && !g_ascii_isupper(before) ? "HIP"
                                                                                     : NULL;
        if (word && porting->hip_paths) {
            g_string_append(new, word);
            p += strlen("cuda") - 1;
        } else {
            g_string_append_c(new, *p);
        }
    }
    if (g_str_has_suffix(path, ".cu"))
        g_string_append(g_string_truncate(new, new->len - strlen("cu")), "hip");
    return g_string_free(new, FALSE);
}

static const char *without_dots(const char *path) {
    while (g_str_has_prefix(path, "./") || g_str_has_prefix(path, "../"))
        path = strchr(path, '/') + 1;
    return path;
}

// The include folders are unknown, so an include is taken to name any file whose path ends with it.
char *tree_rename_include(const Job *job, const Porting *porting, const char *name) {
    const char *rest = without_dots(name);
    gsize kept = GPOINTER_TO_SIZE(g_hash_table_lookup(job->renamed, rest));
    if (!kept)
        return NULL;
    rest += kept - 1;
    g_autofree char *new = hip_path(porting, rest);
    return g_strdup_printf("%.*s%s", (int)(rest - name), name, new);
}

// The value for an ending is 1, plus the length of its part that lies outside the tree.
static void note_renamed(Tree *tree, const char *path) {
    g_hash_table_insert(tree->renamed, g_build_filename(tree->name, path, NULL),
                        GSIZE_TO_POINTER(strlen(tree->name) + 2));
    for (const char *ending = path; ending; ending = strchr(ending, '/')) {
        ending += *ending == '/';
        g_hash_table_insert(tree->renamed, g_strdup(ending), GSIZE_TO_POINTER(1));
    }
}

// A pattern with no slash is matched against the name alone, as in .gitignore.
static bool matches_any(const char *const *patterns, const char *path) {
    const char *slash = strrchr(path, '/');
    for (; patterns && *patterns; patterns++) {
        g_autofree char *pattern = g_strdup(without_dots(*patterns));
        if (g_str_has_suffix(pattern, "/"))
            pattern[strlen(pattern) - 1] = '\0';
        if (glob_match(pattern, slash && !strchr(*patterns, '/') ? slash + 1 : path))
            return true;
    }
    return false;
}

static char *link_target(const Tree *tree, const char *link) {
    g_autofree char *target = g_file_read_link(link, NULL);
    g_autofree char *root = realpath(tree->folder, NULL), *end = realpath(link, NULL);
    bool inside = end && path_is_within(end, root);
    if (inside && !g_path_is_absolute(target))
        return hip_path(tree->porting, target);
    return g_strdup(end ? end : target);
}

static bool add_file(Tree *tree, const char *path, const char *input, bool is_link,
                     GError **error) {
    const Porting *porting = tree->porting;
    bool is_source = is_source_name(path);
    if (!porting->output) {
        if (is_source && !is_link)
            porting_jobs_add(tree->jobs, input, porting->in_place ? input : NULL);
        return true;
    }
    g_autofree char *new = hip_path(porting, path);
    const char *other = g_hash_table_lookup(tree->taken, new);
    g_autofree char *output = g_build_filename(porting->output, new, NULL);
    if (other)
        return fail(error, "%s and %s would both become %s; leave one out with --exclude", other,
                    input, output);
    if (strcmp(new, path) != 0)
        note_renamed(tree, path);
    Job *job = porting_jobs_add(tree->jobs, input, output);
    g_hash_table_insert(tree->taken, g_steal_pointer(&new), job->input);
    job->is_source = is_source;
    job->renamed = g_hash_table_ref(tree->renamed);
    if (is_link)
        job->link_target = link_target(tree, input);
    // A link that leaves the tree would lead to untranslated code, so its file is translated.
    if (is_link && is_source && g_path_is_absolute(job->link_target) && access(input, F_OK) == 0)
        g_clear_pointer(&job->link_target, g_free);
    return true;
}

static bool add_folder(Tree *tree, const char *folder, bool included, GError **error) {
    static const char *const history[] = {".git", ".hg", ".svn", NULL};
    g_autofree char *full = g_build_filename(tree->folder, folder, NULL);
    if (access(full, R_OK | X_OK) != 0)
        return fail_errno(error, "cannot read the folder %s", full);
    g_autoptr(GPtrArray) names = folder_names(full);
    bool ok = true;
    for (guint i = 0; ok && i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        g_autofree char *input = g_build_filename(tree->folder, path, NULL);
        struct stat info;
        if (g_strv_contains(history, names->pdata[i]) ||
            matches_any(tree->porting->exclude, path) || lstat(input, &info) != 0 ||
            (info.st_dev == tree->output.st_dev && info.st_ino == tree->output.st_ino))
            continue;
        bool wanted = included || matches_any(tree->porting->include, path);
        if (S_ISDIR(info.st_mode))
            ok = add_folder(tree, path, wanted, error);
        else if (wanted && (S_ISREG(info.st_mode) || S_ISLNK(info.st_mode)))
            ok = add_file(tree, path, input, S_ISLNK(info.st_mode), error);
    }
    return ok;
}

// With the input inside the output folder, an output could land on an input.
static bool check_output(Tree *tree, const char *root, GError **error) {
    const char *output = tree->porting->output;
    if (!output || stat(output, &tree->output) != 0)
        return true;
    if (!S_ISDIR(tree->output.st_mode))
        return fail(error, "%s is not a folder", output);
    g_autofree char *real = realpath(output, NULL);
    if (strcmp(real, root) == 0)
        return fail(error, "%s is the input itself; use --inplace for that", output);
    return !path_is_within(root, real) ||
           fail(error, "%s holds the input %s; name another folder", output, tree->folder);
}

bool porting_jobs_add_tree(GPtrArray *jobs, const Porting *porting, const char *folder,
                           GError **error) {
    g_autofree char *root = realpath(folder, NULL);
    if (!root)
        return fail_errno(error, "cannot read the folder %s", folder);
    g_autofree char *name = g_path_get_basename(root);
    g_autoptr(GHashTable) renamed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Tree tree = {jobs, porting, folder, name, .renamed = renamed, .taken = taken};
    return check_output(&tree, root, error) && add_folder(&tree, "", !porting->include, error);
}
