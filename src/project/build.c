#include "project/build.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/output.h"
#include "project/resolve.h"
#include "project/restored.h"
#include "project/steps.h"

static const char *in_folder(Project *project, const char *name) {
    return project_text(project, "%s/%s", project->folder->path, name);
}

static bool write_generated(Project *project, GError **error) {
    GHashTableIter iterator;
    const GeneratedFile *file;
    g_hash_table_iter_init(&iterator, project->generated);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&file)) {
        const char *path = in_folder(project, file->path);
        // These are made again if someone removes them.
        if (!g_str_has_prefix(file->path, OWN_FOLDER))
            strings_add(project->watched, path);
        if (file->is_link ? !output_link(path, file->text, error)
                          : !output_write(path, file->text, strlen(file->text), 0666, error))
            return false;
    }
    return true;
}

// Nothing of the user's is replaced, as it could be if the build folder is also a prefix.
static bool check_products(Project *project, GError **error) {
    g_autoptr(Strings) known = build_folder_load(project->folder, "products");
    for (guint i = 0; i < project->products->len; i++) {
        const char *name = strings_at(project->products, i);
        if (!g_str_has_prefix(name, OWN_FOLDER "/") &&
            access(in_folder(project, name), F_OK) == 0 && strings_find(known, name) < 0)
            return fail(error,
                        "%s was not made by gpumake; move it, or name another build folder with -B",
                        in_folder(project, name));
    }
    return true;
}

// A change of version can turn a library's link into the library, which would be written through
// it.
static void remove_former_links(Project *project) {
    for (guint i = 0; i < project->targets->len; i++) {
        const Target *target = project->targets->pdata[i];
        if (target->file && g_file_test(in_folder(project, target->file), G_FILE_TEST_IS_SYMLINK))
            unlink(in_folder(project, target->file));
    }
}

static Strings *target_names(Project *project) {
    Strings *names = project_strings(project);
    for (guint i = 0; i < project->targets->len; i++) {
        const Target *target = project->targets->pdata[i];
        if (target->enabled)
            strings_add(names, target->name);
    }
    return names;
}

static bool write_folder(Project *project, const Ninja *ninja, GError **error) {
    const BuildFolder *folder = project->folder;
    const char *ninja_file = in_folder(project, "build.ninja");
    strings_add_all(project->products, VECTOR("build.ninja", "compile_commands.json"));
    // If this is cut short, the next build must not take the folder for current.
    unlink(in_folder(project, OWN_FOLDER "/stamp"));
    if (!check_products(project, error) ||
        !build_folder_set_products(folder, project->products, error))
        return false;
    remove_former_links(project);
    strings_add(project->watched, ninja_file);
    return write_generated(project, error) &&
           output_write(ninja_file, ninja->text->str, ninja->text->len, 0666, error) &&
           output_write(in_folder(project, "compile_commands.json"), ninja->commands->str,
                        ninja->commands->len, 0666, error) &&
           build_folder_save(folder, "installs", project->installs, error) &&
           build_folder_save(folder, PLAIN_INPUTS, project->plain_inputs, error) &&
           build_folder_save(folder, "tests", project->tests, error) &&
           build_folder_save(folder, "targets", target_names(project), error);
}

static const char *description(Project *project) {
    const Toolchain *toolchain = project->toolchain;
    const char *type = project->folder->choices[CHOICE_TYPE];
    g_autofree char *archs = g_strjoinv(", ", (char **)strings_vector(project->archs));
    const char *text =
        !toolchain ? "stubs, with no toolkit"
                   : project_text(project, "%s %s in %s, for %s", project_vendor(project),
                                  toolchain->version ? toolchain->version : "of unknown version",
                                  toolchain->root, *archs ? archs : "nvcc's default architecture");
    text = project_text(project, "%s, %s: %s", project->name, type ? type : "release", text);
    const GPtrArray *optional = project_texts(project, project->manifest, "optional");
    for (guint i = 0; i < optional->len; i++) {
        const char *name = optional_name(project, optional->pdata[i]);
        const Package *package = g_hash_table_lookup(project->optional, name);
        text = project_text(project, "%s; %s %s", text, package->found ? "with" : "without", name);
    }
    return text;
}

// Says what the folder builds for, when that is new.
static bool announce(Project *project, GError **error) {
    g_autoptr(Strings) old = build_folder_load(project->folder, "description");
    g_autoptr(Strings) new = strings_from(VECTOR(description(project)));
    if (strings_find(old, strings_at(new, 0)) >= 0)
        return true;
    complain("%s", strings_at(new, 0));
    if (project->toolchain)
        toolchain_print_warnings(project->toolchain);
    return build_folder_save(project->folder, "description", new, error);
}

bool build_refresh(BuildFolder *folder, bool environment_counts, GError **error) {
    if (build_folder_is_current(folder, environment_counts)) {
        restored_remove_outputs(folder);
        return true;
    }
    gint64 started = g_get_real_time();
    g_autoptr(Project) project = project_new(folder);
    g_auto(Ninja) ninja = ninja_start(folder->path);
    if (!project_resolve(project, error) || !steps_write(project, &ninja, error) ||
        !write_folder(project, &ninja, error))
        return false;
    restored_remove_outputs(folder);
    g_free(folder->choices[CHOICE_VENDOR]);
    folder->choices[CHOICE_VENDOR] = g_strdup(project_vendor(project));
    return announce(project, error) &&
           build_folder_mark_current(folder, project->watched, started, error);
}

bool build_add_goals(const BuildFolder *folder, const char *const *targets, Strings *words,
                     GError **error) {
    g_autoptr(Strings) known = *targets ? build_folder_load(folder, "targets") : NULL;
    for (; *targets; targets++) {
        if (strings_find(known, *targets) < 0) {
            g_autofree char *hint = suggest_name(*targets, strings_vector(known));
            return fail(error, "this build has no target '%s'%s", *targets, hint);
        }
        strings_addf(words, TARGET_GOAL "%s", *targets);
    }
    return true;
}

bool build_run_ninja(const BuildFolder *folder, Strings *words, bool last, GError **error) {
    // From "Entering directory", editors learn where the paths in messages start.
    g_autoptr(Strings) command = strings_from(VECTOR("ninja", "-C", folder->path));
    strings_add_all(command, strings_vector(words));
    char **argv = (char **)strings_vector(command);
    pid_t pid = last ? 0 : fork();
    if (pid == 0) {
        dup2(STDERR_FILENO, STDOUT_FILENO);
        execvp(argv[0], argv);
        complain("cannot run ninja: %s; install it, as with 'pip install ninja'",
                 g_strerror(errno));
        _exit(1);
    }
    int status = 0;
    if (pid < 0 || waitpid(pid, &status, 0) < 0)
        return fail_errno(error, "cannot run ninja");
    return status == 0;
}
